"""Every way to write, tried against a protected domain and against a proposal's waiting words."""

import json
import re
from html import unescape

import pytest
from django.test import Client
from irp.core.resolver import active_decisions

from conflicts.proposals.notes.drafts import record_draft, start_drafts
from decisions.accounts.access import Access, Caller, Level
from decisions.accounts.members import set_role
from decisions.errors import Stale
from decisions.ledger import payloads
from decisions.ledger.append import BulkAppend, append
from decisions.ledger.derive import rebuild
from decisions.ledger.drafts import Draft
from decisions.ledger.guard import WriteGuard
from decisions.ledger.lock import locked
from decisions.ledger.lookup import find
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Project
from irp_site.dashboard.undo_import import review_undo, undo_import
from tests.proposals.test_carried_fields import send
from tests.support.api import Api

OLD, NEW = "The free trial lasts 14 days", "The free trial lasts 30 days"
OTHER, GONE = "Use blue buttons", "Invoices go out by post"


class Team:
    """OLD is in force in Pricing, GONE is retired there, and OTHER has no domain."""

    def __init__(self, project, admin, member, load):
        self.project, self.admin, self.load = project, admin, load
        self.author, self.approver, self.second = (
            Api(project, member(project, role)) for role in ("contributor", "viewer", "viewer")
        )
        self.web = Client()
        self.web.force_login(self.author.user)
        admin.ok("PUT", "/domains/Pricing", {})
        self.old = admin.decide(OLD, tags=["pricing"], why="Short.")
        self.other, self.gone = admin.decide(OTHER), admin.decide(GONE, domain="Pricing")
        admin.ok("POST", f"/decisions/{self.gone}/retire", {"reason": "Slow"})

    def protect(self, *approvers):
        names = [each.user.username for each in approvers]
        answer = self.admin.ok("PUT", "/domains/Pricing", {"approvers": names})
        self.project.refresh_from_db()
        return answer

    def state(self):
        return sorted((r.title, r.fields["why"], r.domain) for r in self.project.records.in_force())

    def capture(self, what=NEW, **fields):
        return self.author.send("POST", "/capture", {"what": what, **fields})

    def change(self, id, route, **body):
        return self.author.send("POST", f"/decisions/{id}/{route}", body)

    def form(self, what=NEW, **typed):
        return self.web.post("/p/acme/propose/", {"what": what, "record": "decision", **typed})

    def url(self, id, action):
        return f"/p/acme/entries/{find(self.project, id).seq}/{action}/"

    def correct_on_page(self, id, **typed):
        typed = {"what": find(self.project, id).title, "seen": 0, "record": "correction"} | typed
        return self.web.post(self.url(id, "correct"), typed)

    def judge(self, outcome, newer, **verdict):
        sides = [find(self.project, id) for id in (self.old, newer)]
        evidence = [{"quote": side.title, "source": side.id} for side in sides]
        report = {"kind": "rival", "question": "Which?", "evidence": evidence}
        self.author.send("POST", "/conflicts", report)  # unless the check has raised it
        name = self.project.conflicts.get(earlier_seq=sides[0].seq, newer_seq=sides[1].seq).name
        verdict |= {"outcome": outcome, "rationale": "Because"}
        return self.author.send("POST", f"/conflicts/{name}/judgments", verdict)

    def reword(self):
        return self.judge("reconcile", self.other, rewordings=[{"id": self.old, "what": NEW}])

    def edit_line(self, id, **changes):
        line = {"type": "correction", "id": "C", "schema": payloads.EDIT_SCHEMA}
        return line | {"about": id, "changes": changes}

    def undo_line(self, id):
        digests = [find(self.project, id).digest]
        return {"type": "undo", "id": "U", "schema": payloads.UNDO_SCHEMA, "entries": digests}

    def ask(self, id, *approvers):
        users = [each.user.username for each in approvers]
        return self.author.send("PUT", f"/decisions/{id}/approvers", {"users": users})

    def say(self, approver, id, verdict="approve"):
        return approver.ok("POST", f"/decisions/{id}/approvals", {"verdict": verdict})

    def asked(self, id):
        return {each.name for each in sign_off_of(find(self.project, id)).approvers}


@pytest.fixture
def team(project, api, member, load):
    return Team(project, api, member, load)


def decision(what=NEW, **fields):
    return {"type": "decision", "id": "D", "what": what, **fields}


PRICED, BLUE = (OLD, "Short.", "Pricing"), (OTHER, "", "")
ADDED, REPLACED = [PRICED, BLUE, (NEW, "", "Pricing")], [BLUE, (NEW, "", "")]
# Each way to ask: the response's status, and what holds after the approval.
ASKING = {
    "capture": (lambda t: t.capture(domain="pricing"), 201, ADDED),
    "capture by tag": (lambda t: t.capture(tags=["x", "PRICING"]), 201, ADDED),
    "an agent's proposal": (lambda t: t.capture(type="proposal", domain="Pricing"), 201, ADDED),
    "replace from outside": (lambda t: t.capture(supersedes=[t.old]), 201, REPLACED),
    "amend from outside": (lambda t: t.capture(amends=[t.old]), 201, [PRICED, BLUE, (NEW, "", "")]),
    "reinstate": (
        lambda t: t.capture(GONE, reinstates=t.gone),
        201,
        [PRICED, BLUE, (GONE, "", "Pricing")],
    ),
    "form": (lambda t: t.form(domain="Pricing"), 302, ADDED),
    "form's verdict": (
        lambda t: t.form(why="Kinder", owner="Sales", **{"outcome-1": "withdraw"}),
        302,
        [BLUE, (NEW, "Kinder", "Pricing")],
    ),
    "retire page": (lambda t: t.web.post(t.url(t.old, "retire"), {"what": "Dear"}), 302, [BLUE]),
    "reword page": (
        lambda t: t.correct_on_page(t.old, what=NEW),
        302,
        [BLUE, (NEW, "Short.", "Pricing")],
    ),
    "reason page": (
        lambda t: t.correct_on_page(t.old, why="Fair."),
        302,
        [BLUE, (OLD, "Fair.", "Pricing")],
    ),
    "move out page": (
        lambda t: t.correct_on_page(t.old, tags=""),
        302,
        [BLUE, (OLD, "Short.", "")],
    ),
    "move in page": (
        lambda t: t.correct_on_page(t.other, domain="Pricing"),
        302,
        [PRICED, (OTHER, "", "Pricing")],
    ),
}


@pytest.mark.parametrize("write, status, after", ASKING.values(), ids=ASKING)
def test_a_change_waits_for_the_domains_approvers(team, write, status, after):
    team.protect(team.approver, team.second)
    before, reply = team.state(), write(team)
    assert (reply.status_code, team.state()) == (status, before)
    proposal = team.project.records.waiting().get()
    if status == 201:
        assert reply.json()["entry"]["type"] == "proposal"
        assert "Pricing is protected" in reply.json()["notices"][0]
    assert "0 of 2 approved" in team.web.get(proposal.get_absolute_url(), follow=True).text
    team.say(team.approver, proposal.id)
    assert team.capture(proposal.title, accepts=proposal.id).status_code == 409
    assert team.state() == before
    team.say(team.second, proposal.id)
    rebuild(team.project)
    assert (team.state(), find(team.project, proposal.id).status) == (sorted(after), "accepted")
    for id in (proposal.id, team.old):
        page = team.web.get(find(team.project, id).get_absolute_url(), follow=True)
        assert page.status_code == 200
    ledger = [json.loads(entry.payload) for entry in team.project.entries.order_by("seq")]
    in_force = {record.id for record in team.project.records.in_force()}
    assert {entry["id"] for entry in active_decisions(ledger)[0]} == in_force


def accept_elsewhere(team, **fields):
    return team.capture(accepts=team.author.decide(NEW, type="proposal"), **fields)


PROTECTED = {
    "retire": lambda t: t.change(t.old, "retire", reason="Dear"),
    "reword": lambda t: t.change(t.old, "corrections", what=NEW),
    "reason": lambda t: t.change(t.old, "corrections", why="Fair."),
    "out by domain": lambda t: t.change(t.old, "corrections", domain="Sales"),
    "out by tag": lambda t: t.change(t.old, "corrections", tags=[]),
    "in by domain": lambda t: t.change(t.other, "corrections", domain="PRICING"),
    "in by tag": lambda t: t.change(t.other, "corrections", tags=["pricing"]),
    "accept into it": lambda t: accept_elsewhere(t, domain="Pricing"),
    "accept to replace": lambda t: accept_elsewhere(t, supersedes=[t.old]),
    "verdict replaces": lambda t: t.judge("withdraw", t.other),
    "verdict accepts": lambda t: t.judge("withdraw", t.author.decide(NEW, type="proposal")),
    "verdict rewords": Team.reword,
}


@pytest.mark.parametrize("write", PROTECTED.values(), ids=PROTECTED)
def test_other_changes_to_a_protected_domain_are_refused(team, write):
    team.protect(team.approver)
    before, reply = team.state(), write(team)
    assert (reply.status_code, team.state()) == (409, before)
    assert f"needs a yes from {team.approver.user}" in reply.json()["detail"]


LINES = {
    "record": lambda t: decision(domain=" Pricing "),
    "replace": lambda t: decision(supersedes=t.old),
    "reinstate": lambda t: decision(reinstates=t.gone),
    "retire": lambda t: {"type": "retirement", "id": t.old, "reason": "Dear"},
    "note": lambda t: {"type": "note", "id": "N", "what": "Over", "supersedes": [t.old]},
    "reword": lambda t: t.edit_line(t.old, what=NEW),
    "move in": lambda t: t.edit_line(t.other, tags=["Pricing"]),
    "undo": lambda t: t.undo_line(t.old),
}


@pytest.mark.parametrize("name", LINES)
def test_no_entry_changes_a_protected_domain(team, name):
    team.protect(team.approver)
    before, line = team.state(), LINES[name](team)
    with pytest.raises(Stale, match="Pricing is protected"):
        append(team.project, [line], user=team.admin.user)
    bulk = BulkAppend(team.project, user=None)
    bulk.add(line)
    with pytest.raises(Stale, match="Pricing is protected"):
        list(bulk.write())
    if name != "undo":  # the preview cannot tell, so the whole import is refused
        assert "Pricing is protected" in team.load(line)
    assert team.state() == before


def test_undoing_an_import_leaves_a_protected_domain_alone(team):
    team.load(decision(domain="Pricing"))
    seen = review_undo(team.project).seen
    team.protect(team.approver)
    with pytest.raises(Stale, match="lift the protection"):
        undo_import(team.project, seen, user=team.admin.user, source="web")
    team.protect()
    undo_import(team.project, seen, user=team.admin.user, source="web")
    assert team.state() == sorted([PRICED, BLUE])


WORDS = {
    "capture": lambda t: t.capture("the FREE trial lasts 30 days!"),
    "form": Team.form,
    "correction": lambda t: t.change(t.old, "corrections", what=NEW),
    "correction page": lambda t: t.correct_on_page(t.old, what=NEW),
    "verdict rewords": Team.reword,
    "copy accepted": accept_elsewhere,
    "copy replaces": lambda t: t.judge("withdraw", t.author.decide(NEW, type="proposal")),
    "reinstate": lambda t: t.capture(reinstates=t.gone),
    "import": lambda t: t.load(decision()),
    "imported correction": lambda t: t.load(t.edit_line(t.old, what=NEW)),
}


@pytest.mark.parametrize("write", WORDS.values(), ids=WORDS)
def test_a_waiting_proposals_words_stay_out_of_force(team, write):
    id = team.author.decide(NEW, type="proposal")
    team.ask(id, team.approver)
    team.say(team.approver, id, "object")
    before, reply = team.state(), write(team)
    assert team.state() == before
    assert f"the text of the proposal {id}" in getattr(reply, "text", reply)


def test_a_proposal_of_a_new_reason_holds_up_only_that_reason(team):
    id = team.author.decide(OLD, type="proposal", why="Fair.", supersedes=[team.old])
    team.ask(id, team.approver)
    assert team.change(team.old, "corrections", why="Brief.").status_code == 201
    assert team.change(team.old, "corrections", why="fair").status_code == 409


@pytest.mark.parametrize("first, objects", [(0, False), (1, False), (0, True), (1, True)])
def test_of_two_proposals_with_one_text_exactly_one_comes_into_force(team, first, objects):
    twins = [(team.approver, team.author.decide(NEW, type="proposal"))]
    twins.append((team.second, team.author.decide(NEW, type="proposal")))
    for approver, id in twins:
        team.ask(id, approver)
    if objects:
        for twin in twins:
            team.say(*twin, "object")
    has_waited = team.say(*twins[first])["decision"] is None
    assert has_waited == (objects or first == 1)
    if has_waited:
        team.say(*twins[1 - first])
    assert team.admin.window().count(NEW) == 1
    assert not team.project.records.waiting().exists()


def test_details_notes_and_other_domains_need_no_approval(team):
    team.protect(team.approver)
    assert team.change(team.old, "corrections", owner="Sales").status_code == 201
    assert team.change(team.old, "reviews", review_on=None).status_code == 201
    assert team.capture("Ask sales", type="note", about=[team.old]).status_code == 201
    assert "notices" not in team.capture(domain="Design").json()
    assert not team.project.records.waiting().exists()


def test_forms_say_beforehand_that_approval_is_needed(team):
    urls = [f"/p/acme/propose/?supersedes={team.old}", "/p/acme/domains/Pricing"]
    urls += [team.url(team.old, "correct"), team.url(team.old, "retire")]
    assert not any("is protected" in team.web.get(url).text for url in urls)
    team.protect(team.approver)
    for url in urls:
        assert f"needs a yes from {team.approver.user}" in team.web.get(url).text, url


def test_the_form_offers_no_exception_that_would_be_refused(team):
    url = f"/p/acme/propose/?what={NEW}"
    assert "Make an exception" in team.web.get(url).text
    team.protect(team.approver)
    assert "Make an exception" not in team.web.get(url).text
    assert "Make an exception" in team.web.get(f"{url}&domain=Pricing").text


def test_proposals_keep_and_follow_the_domains_approvers(team):
    one, two = team.approver.user.username, team.second.user.username
    earlier = team.author.decide(NEW, type="proposal", domain="Pricing")
    assert team.protect(team.approver)["approvers"] == [one]
    team.load({"type": "proposal", "id": "P", "what": "Bill weekly", "tags": ["pricing"]})
    assert team.asked(earlier) == team.asked("P") == {one}
    assert team.ask(earlier, team.second).status_code == 409
    team.form("Bill yearly", domain="Pricing", approvers=[two])
    assert team.asked(team.project.records.waiting().latest("seq").id) == {one, two}
    team.protect(team.second)
    assert team.asked(earlier) == {two}


def test_a_yes_does_not_cover_moving_the_proposal_out(team):
    team.protect(team.approver, team.second)
    id = team.capture(domain="Pricing", supersedes=[team.old]).json()["id"]
    team.say(team.approver, id)
    team.change(id, "corrections", domain="Sales")
    assert team.say(team.second, id)["decision"] is None


def test_admins_stand_in_when_every_approver_has_left(team):
    team.protect(team.approver)
    set_role(team.project, team.approver.user.username, None)
    told = team.project.notifications.get(user=team.admin.user, kind="approver_left")
    assert "was an approver of Pricing" in told.text
    id = team.capture(domain="Pricing").json()["id"]
    assert team.say(team.admin, id)["decision"]


def test_saving_a_domains_approvers_names_the_proposal_that_an_objector_still_blocks(team, web):
    team.protect(team.approver)
    proposal = team.capture(domain="Pricing").json()
    team.say(team.approver, proposal["id"], "object")
    set_role(team.project, team.approver.user.username, None)
    approvers = {"approvers": [team.second.user.username]}
    saved = web.post("/p/acme/approvers/Pricing", approvers, follow=True).text
    url = f"/p/acme/entries/{proposal['seq']}/"
    link = f'<a href="{url}approvers/">'
    assert f"still blocked by {team.approver.user}" in saved and link in saved
    assert f"their objection still blocks this. {link}" in web.get(url).text
    web.post(f"{url}approvers/", approvers)
    assert team.say(team.second, proposal["id"])["decision"]


def test_an_approvers_own_proposal_is_on_their_list(team, web):
    team.protect(team.admin)
    values = {"what": "Students pay half", "why": "Fair", "domain": "Pricing", "record": "decision"}
    assert "needs a yes from you." in web.post("/p/acme/propose/", values, follow=True).text
    assert "Your approval is wanted: “Students pay half”" in web.get("/p/acme/").text


def test_an_admin_protects_a_domain_on_its_page_and_can_revert_that(team, web):
    name, url = team.approver.user.username, "/p/acme/approvers/Pricing"
    assert team.admin.send("PUT", "/domains/Pricing", {"approvers": ["nobody"]}).status_code == 400
    assert team.web.post(url, {"approvers": [name]}).status_code == 403
    assert web.post(url, {"approvers": [name]}).status_code == 302
    assert team.admin.get("/domains")["domains"][0]["approvers"] == [name]
    version = team.project.settings_versions.latest("revision")
    assert version.summary == f"Added approvers in Pricing: {name}."
    assert web.get("/p/acme/tuning/").context["changes"] == []
    unasked = web.post("/p/acme/tuning/", {"revert": version.pk}, follow=True)
    assert "Nothing was reverted" in unasked.text
    warning = web.get("/p/acme/tuning/history/").context["changes"][0].undoing.protection
    assert warning.startswith("Pricing will no longer be protected")
    web.post("/p/acme/tuning/", {"revert": version.pk, "confirmed": warning})
    assert team.change(team.old, "retire", reason="Dear").status_code == 201


def test_a_team_without_sign_off_pays_no_query_for_the_guard(team, django_assert_num_queries):
    lines = [decision(domain="Pricing"), team.edit_line(team.old, what=NEW)]
    with locked(team.project), django_assert_num_queries(0):
        WriteGuard(team.project, 0, list(map(payloads.normalised, lines))).check([])


def test_a_rebuild_turns_the_guard_on_for_a_ledger_from_before_the_flag(team):
    team.ask(team.author.decide(NEW, type="proposal"), team.approver)
    Project.objects.update(has_sign_offs=False)
    rebuild(team.project)
    assert team.capture().status_code == 409


def test_a_decision_from_meeting_notes_waits_too(team):
    team.protect(team.approver)
    access = Access(team.project, Caller(team.author.user), Level.CONTRIBUTE)
    notes = start_drafts(access, text=f"Decision: {NEW}", where_decided="", decided_on=None)
    notices = record_draft(access, notes.drafts.get(), Draft(what=NEW, domain="Pricing"))
    assert "saved as a proposal" in notices[0]
    assert team.state() == sorted([PRICED, BLUE])


def test_a_conflicts_page_says_which_choices_need_approval(team):
    team.protect(team.approver)
    name = team.capture().json()["conflicts"][0]
    page = team.web.get(f"/p/acme/conflicts/{int(name[-3:])}/").text
    assert f"needs a yes from {team.approver.user}" in page
    assert team.url(team.old, "retire") in page and "?choice=withdraw" not in page


def test_a_request_to_retire_is_shown_where_it_was_asked_and_is_made_once(team):
    team.protect(team.approver)
    team.capture()
    retire = team.url(team.old, "retire")
    request = team.web.post(retire, {"what": "Too short"}).url
    assert "Retire #1: " in team.web.get(request).text
    page = team.web.get("/p/acme/conflicts/1/").text
    assert "A request to retire #1 is waiting" in page and retire not in page
    assert "request to retire</a> this is waiting" in team.web.get("/p/acme/entries/1/").text
    assert team.web.get(retire).url == request
    assert "already waiting" in team.web.post(retire, {"what": "Far too short"}).text


def test_a_rejection_is_explained_at_the_top_and_can_be_asked_again(team, web, owner):
    owner.first_name = "Ada King"
    owner.save()
    team.protect(team.admin)
    sent = team.web.get(url := team.form("Students pay half", domain="Pricing").url)
    [banner] = map(str, sent.context["messages"])
    assert "needs a yes from Ada King" in banner and "Withdraw…" in sent.text
    assert "Reject…" in web.get(url).text
    web.post(f"{url}reject/", {"what": "Too generous"})
    page = team.web.get(url)
    top = page.text.partition('id="sign-off"')[0]
    assert "by Ada King" in top and "Too generous" in top and "No answer" not in page.text
    form = team.web.get(again := page.context["ask_again_url"]).text
    assert "Students pay half" in form and "Pricing is protected" in form
    typed = {"what": "Students pay 80%", "domain": "Pricing", "record": "proposal"}
    assert "<details open" not in form.partition("<main")[2]
    rejected, url = url, team.web.post(again, typed).url
    assert "is a revision of" in team.web.get(url).text
    page = team.web.get(rejected).text
    assert "See its revision" in page and "Revise and ask again" not in page
    assert "Withdrawn" in team.web.post(f"{url}reject/", {"what": "No need"}, follow=True).text


def test_a_waiting_proposal_can_be_made_to_replace_what_it_conflicts_with(team, web):
    team.protect(team.approver, team.admin)
    url = team.form(domain="Pricing", why="Rivals do.").url
    team.say(team.approver, team.project.records.waiting().get().id)
    page = web.get(url).text
    assert "both will be in force" in page
    query = unescape(re.search(r'(\?[^"]+)">Make it replace #1', page)[1])
    ticked = web.get(f"/p/acme/propose/{query}").context["form"]["supersedes"].value()
    sent = send(web, query, record="proposal", supersedes=ticked)
    assert "both will be in force" not in web.get(sent.url, follow=True).text
    revised = team.project.records.waiting().get()
    assert team.say(team.admin, revised.id)["decision"] is None  # the first yes was to less
    team.say(team.approver, revised.id)
    assert team.state() == [(NEW, "Rivals do.", "Pricing"), BLUE]
    assert team.project.conflicts.get().is_settled
    assert team.project.records.in_force().latest("seq").owner == team.author.user.username


def test_only_an_approver_makes_an_outside_exception_to_a_protected_rule(team):
    team.protect(team.approver)
    refused = team.judge("document", team.other, until="2099-01-01")
    assert (refused.status_code, "can make an exception" in refused.text) == (409, True)
    page = team.web.get("/p/acme/conflicts/1/").text
    offered = set(re.findall(r"\?choice=(\w+)", page))
    assert "abandon" in offered and offered.isdisjoint({"withdraw", "compromise", "exception"})
    team.protect(team.author)
    assert team.judge("document", team.other, until="2099-01-01").status_code == 201


@pytest.mark.parametrize("act", ["retire", "correct"])
def test_a_request_reads_as_one_and_leads_to_its_decision(project, api, member, act):
    team = Team(project, api, member, None)
    team.protect(team.approver)
    if act == "retire":
        team.web.post(team.url(team.old, "retire"), {"what": "Dear"})
    else:
        team.correct_on_page(team.old, what=NEW, why="Short.", tags="pricing")
    old, request = find(project, team.old), project.records.get(type="proposal")
    page = team.web.get(request.get_absolute_url()).text
    assert f'asks to {act} <a href="{old.get_absolute_url()}">#{old.number}</a>' in page
    assert "Would replace" not in page and 'class="number">#' not in page.split("<h1")[0]
    assert f"Request to {act}" in team.web.get(old.get_absolute_url()).text
