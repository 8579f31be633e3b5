"""A proposal with approvers comes into force by their yes, and in no other way."""

import json
from datetime import timedelta

import pytest
from django.test import Client
from irp.core.resolver import active_decisions

from conflicts.proposals.sign_off.approvals import Approval, record_approval
from decisions.accounts.access import Access, Caller, Level
from decisions.accounts.members import set_role, switch_account
from decisions.errors import Stale
from decisions.ledger import payloads
from decisions.ledger.derive import rebuild
from decisions.ledger.lookup import find
from decisions.ledger.sign_off import approval_line, sign_off_of
from irp_site.dashboard.example import build_example
from tests.support.api import Api
from tests.support.server import Site

WHAT = "The free trial lasts 30 days"
RIVAL = "The free trial lasts 14 days"


@pytest.fixture
def team(project, member):
    return [Api(project, member(project, role)) for role in ("contributor",) * 2 + ("viewer",)]


@pytest.fixture
def proposal(team):
    id = team[0].decide(WHAT, type="proposal", why="Teams need time.")
    assert name(team[0], id, *team[1:]).status_code == 200
    return id


def name(caller, id, *approvers):
    users = [each.user.username for each in approvers]
    return caller.send("PUT", f"/decisions/{id}/approvers", {"users": users})


def say(caller, id, verdict="approve", comment=""):
    body = {"verdict": verdict, "comment": comment}
    return caller.send("POST", f"/decisions/{id}/approvals", body)


def browser(caller):
    client = Client()
    client.force_login(caller.user)
    return client


def page(caller, id):
    return browser(caller).get(find(caller.project, id).get_absolute_url()).text


def told(caller):
    items = caller.project.notifications.filter(user=caller.user)
    return [item.kind for item in items if item.kind in ("approval_wanted", "objection")]


def test_the_last_yes_puts_it_in_force_once(project, team, proposal):
    author, one, two = team
    assert [told(each) for each in team] == [[], ["approval_wanted"], ["approval_wanted"]]
    assert say(one, proposal).json()["decision"] is None
    say(two, proposal, "object", "Too <long>")
    assert [told(each) for each in team] == [["objection"], [], []]
    assert "1 of 2 approved" in page(author, proposal)
    assert "Accept…" not in page(author, proposal)

    decision = say(two, proposal).json()["decision"]
    assert decision["entry"]["confirmed_by"] == f"{one.user.username}, {two.user.username}"
    assert say(one, proposal).status_code == 409
    assert (author.window(), told(author)) == ([WHAT], [])
    ledger = [json.loads(entry.payload) for entry in project.entries.order_by("seq")]
    assert [entry["id"] for entry in active_decisions(ledger)[0]] == [decision["id"]]
    rebuild(project)
    shown = page(author, decision["id"])
    assert "2 of 2 approved" in shown
    assert "Too &lt;long&gt;" in shown
    for line in project.records.filter(type__in=("approval", "approvers")):
        assert proposal in browser(one).get(line.get_absolute_url()).text


def test_who_may_name_and_answer(project, api, member, team, proposal):
    author, one, two = team
    for caller in (author, api, Api(project, one.user, "propose"), Api(project, two.user, "read")):
        assert say(caller, proposal).status_code == 403
    assert name(one, proposal, one).status_code == 403
    assert name(Api(project, author.user, "propose"), proposal).status_code == 403
    assert name(author, proposal, Api(project, member(project, None))).status_code == 400
    assert say(one, proposal, "maybe").status_code == 400


def test_neither_a_capture_nor_the_form_nor_a_verdict_accepts_it(api, team):
    author, one, _ = team
    api.decide(RIVAL)
    made = author.capture(WHAT, type="proposal")
    id, judgments = made["id"], f"/conflicts/{made['conflicts'][0]}/judgments"
    name(author, id, one)
    assert api.send("POST", "/capture", {"what": WHAT, "accepts": id}).status_code == 409
    assert api.send("POST", "/capture", {"what": WHAT, "supersedes": [id]}).status_code == 400
    assert api.send("POST", "/capture", {"what": WHAT, "reinstates": id}).status_code == 400
    typed = {"what": WHAT, "accepts": id, "record": "decision"}
    assert browser(author).post(f"/p/acme/propose/?accepts={id}", typed).status_code == 409
    verdict = {"outcome": "withdraw", "rationale": "Mine"}
    assert author.send("POST", judgments, verdict).status_code == 409
    assert (api.window(), find(api.project, id).status) == ([RIVAL], "proposed")


def test_its_text_cannot_be_recorded_afresh(project, api, team, proposal):
    author, retyped = team[0], "the FREE-trial  lasts 30days!"
    refused = author.send("POST", "/capture", {"what": retyped})
    assert refused.status_code == 409 and proposal in refused.text
    form = browser(author).post("/p/acme/propose/", {"what": retyped, "record": "decision"})
    assert form.status_code == 409
    assert form.context["awaited"].id == proposal
    twin = author.decide(WHAT, type="proposal")
    assert author.send("POST", "/capture", {"what": WHAT, "accepts": twin}).status_code == 409
    assert api.window() == []
    author.decide("The free trial lasts 3.0 days")
    author.decide("Not now", type="note", rejects=proposal)
    author.decide(WHAT)


def test_approvals_do_not_pass_to_corrected_text(project, team, proposal):
    author, one, two = team
    say(one, proposal)
    id = say(two, proposal).json()["decision"]["id"]
    assert "Named by" not in page(author, id)
    news = project.notifications.filter(kind="replaced")
    author.ok("POST", f"/decisions/{id}/corrections", {"tags": ["trial"]})
    assert "earlier wording" not in page(author, id) and not news.exists()
    author.ok("POST", f"/decisions/{id}/corrections", {"what": RIVAL})
    assert "2 of 2 approved an earlier wording" in page(author, id)
    assert {item.user for item in news.all() if RIVAL in item.text} == {one.user, two.user}


def test_only_an_admin_leaves_the_proposer_to_decide_alone(api, team, proposal):
    author, one, two = team
    assert name(author, proposal, author, one).status_code == 200
    assert name(author, proposal, author).status_code == 409
    assert name(author, proposal).status_code == 409
    assert name(api, proposal, author).status_code == 200
    shown = page(one, proposal)
    assert f"{two.user} taken off the approvers" in shown
    assert f"{one.user} taken off the approvers" in shown


@pytest.mark.parametrize("is_removed", [True, False])
def test_the_proposer_hears_that_an_approver_has_left(project, api, team, proposal, is_removed):
    author, one, two = team
    say(one, proposal)
    if is_removed:
        set_role(project, two.user.username, None)
    else:
        switch_account(two.user, on=False, by=api.user)
    stuck = project.notifications.filter(user=author.user, kind="approver_left")
    assert f"{two.user}, who has left" in stuck.get().text
    name(author, proposal, one)
    assert not stuck.exists()
    assert "waits for a contributor to press" in page(author, proposal)


def test_an_objection_is_told_once_with_its_comment(project, team, proposal):
    items, seen = project.notifications.filter(kind="objection"), []
    for comment in ("Too long", "Too long", "", "Too dear"):
        say(team[1], proposal, "object", comment)
        seen.append(items.get())
    assert seen[0] == seen[1] == seen[2] != seen[3]
    assert "“Too long”" in seen[0].text and "“Too dear”" in seen[3].text


def test_a_new_version_keeps_the_approvers_and_the_proposer(team, proposal):
    author, one, two = team
    say(two, proposal)
    revised = one.decide("The free trial lasts 21 days", type="proposal", supersedes=[proposal])
    assert "0 of 2 approved" in page(author, revised)
    assert told(two) == ["approval_wanted"]
    assert one.send("POST", "/capture", {"what": WHAT, "accepts": revised}).status_code == 409
    assert name(one, revised).status_code == 403


def test_only_a_change_of_text_asks_again(team, proposal):
    author, one, _ = team
    say(one, proposal)
    corrections = f"/decisions/{proposal}/corrections"
    author.ok("POST", corrections, {"tags": ["trial"]})
    assert "1 of 2 approved" in page(author, proposal)
    author.ok("POST", corrections, {"what": RIVAL})
    author.ok("POST", corrections, {"what": WHAT})
    assert "0 of 2 approved" in page(author, proposal)
    assert told(one) == ["approval_wanted"]


def test_an_objector_is_dropped_only_by_an_admin(api, team, proposal):
    author, one, two = team
    say(two, proposal, "object")
    author.ok("POST", f"/decisions/{proposal}/corrections", {"why": "Other words."})
    assert name(author, proposal, one).status_code == 409
    say(one, proposal)
    two.user.memberships.all().delete()
    assert "has left the project" in page(api, proposal)
    assert name(api, proposal, one).status_code == 200
    assert author.send("POST", "/capture", {"what": RIVAL, "accepts": proposal}).status_code == 409
    author.capture(WHAT, accepts=proposal)


def test_an_import_neither_accepts_nor_answers(project, api, load, team, proposal):
    record = find(project, proposal)
    forged = approval_line(record, team[1].user.username, "approve", "", source="web")
    accepting = {"type": "decision", "id": "D", "what": WHAT, "accepts": proposal}
    said = load(
        forged | {"id": "F"}, accepting, {"type": "decision", "id": "E", "what": "Use blue"}
    )
    assert "has approvers here" in said
    assert (api.window(), sign_off_of(record).approved) == (["Use blue"], [])

    digests = [line.digest for line in sign_off_of(record).lines]
    with pytest.raises(Stale, match="has approvers here"):
        load({"type": "undo", "id": "U", "schema": payloads.UNDO_SCHEMA, "entries": digests})
    assert len(sign_off_of(record).missing) == 2


def test_imported_answers_are_shown_and_do_not_count(project, api, load):
    mark = {"schema": payloads.SIGN_OFF_SCHEMA, "about": "P"}
    load(
        {"type": "proposal", "id": "P", "what": WHAT},
        {"type": "approvers", "id": "A", "users": 7} | mark,
        {"type": "approval", "id": "B", "verdict": "approve", "by": "someone"} | mark,
    )
    name(api, "P", api)
    assert "0 of 1 approved" in page(api, "P")
    assert "came with an import" in page(api, "P")


def test_the_last_approver_sees_what_has_arisen_since(project, api, team, proposal):
    _, one, two = team
    say(one, proposal)
    rival = api.capture(RIVAL)
    url, typed = f"{find(project, proposal).get_absolute_url()}approval/", {"verdict": "approve"}
    assert "Yours is the last yes" in page(two, proposal)
    assert browser(two).post(url, typed | {"wording": "another"}).status_code == 409
    asked = browser(two).post(url, typed | {"comment": "Go on"}).text
    assert all(words in asked for words in (RIVAL, "Go on", "Approve all the same"))
    assert find(api.project, proposal).status == "proposed"
    done = browser(two).post(url, typed | {"shown": rival["seq"]}, follow=True).text
    assert "Open conflict with" in done
    assert find(api.project, proposal).status == "accepted"


def test_the_last_yes_replaces_only_what_still_holds(api, team):
    author, one, _ = team
    kept, gone = api.decide(RIVAL), api.decide("Use blue")
    id = author.decide(WHAT, type="proposal", supersedes=[kept, gone])
    name(author, id, one)
    api.decide("Use green", supersedes=[gone])
    assert say(one, id).json()["decision"]["entry"]["supersedes"] == [kept]


def test_the_form_names_approvers_for_a_proposal_only(project, team):
    author, one, two = team
    day, web = project.today() + timedelta(days=3), browser(author)
    typed = {"what": WHAT, "approvers": [one.user.username], "decide_by": day.isoformat()}
    url = web.post("/p/acme/propose/", typed | {"record": "decision"})["Location"]
    assert "waiting for approval" in web.get(url).text
    assert not project.records.in_force().exists()
    assert "To be decided by" in web.get(url).text
    assert "approvers" not in json.loads(project.entries.get(seq=1).payload)
    assert "checked" in web.get(f"{url}approvers/").text
    both = {"approvers": [one.user.username, two.user.username]}
    assert "0 of 2 approved" in web.post(f"{url}approvers/", both, follow=True).text


def test_someone_alone_is_not_asked_for_approvers(web):
    assert "Approvers" not in web.get("/p/acme/propose/").text


def test_answers_that_start_from_the_same_state_make_one_decision(project, team, proposal):
    as_read, yes = find(project, proposal), Approval(verdict="approve")
    one, two = (Access(project, Caller(each.user), Level.VIEW) for each in team[1:])
    made = [record_approval(each, as_read, yes, source="api")["decision"] for each in (one, two)]
    with pytest.raises(Stale, match="already accepted"):
        record_approval(one, as_read, yes, source="api")
    assert (made[0], made[1]["seq"]) == (None, project.records.in_force().get().seq)


def test_a_verdicts_rewording_keeps_the_approvers(project, api, team):
    author, one, _ = team
    api.decide(RIVAL)
    made = author.capture(WHAT, type="proposal")
    name(author, made["id"], one)
    rewording = {"id": made["id"], "what": "Schools get a trial of 30 days"}
    verdict = {"outcome": "reconcile", "rationale": "Narrower", "rewordings": [rewording]}
    author.ok("POST", f"/conflicts/{made['conflicts'][0]}/judgments", verdict)
    reworded = project.records.waiting().get()
    assert reworded.title == rewording["what"]
    assert [each.name for each in sign_off_of(reworded).missing] == [one.user.username]


def test_the_example_waits_for_whoever_opened_it(admin_user):
    caller = Api(build_example(admin_user), admin_user)
    id = caller.project.notifications.get(kind="approval_wanted").entries[0]
    assert "1 of 2 approved" in page(caller, id)
    assert say(caller, id).json()["decision"]


@pytest.mark.slow
def test_answers_survive_a_restore(site, tmp_path):
    build = (
        "from irp_site.dashboard.example import build_example as build;"
        "from django.contrib.auth.models import User; build(User.objects.get())"
    )
    read = (
        "from decisions.ledger.sign_off import sign_offs_in; from decisions.models import Project;"
        "[found] = sign_offs_in(Project.objects.get(slug='example'));"
        "print([each.verdict for each in found.approvers])"
    )
    site.prepare().run("shell", "-c", build)
    site.run("backup", tmp_path / "site.backup")
    with Site(tmp_path / "restored") as restored:
        restored.run("restore", tmp_path / "site.backup")
        assert "['approve', '']" in restored.run("shell", "-c", read)


@pytest.mark.parametrize("owner", ["", "Sales"])
def test_approving_does_not_make_the_approver_the_owner(team, owner):
    id = team[0].decide(WHAT, type="proposal", owner=owner)
    name(team[0], id, team[1])
    decision = say(team[1], id).json()["decision"]
    assert decision["entry"]["owner"] == (owner or team[0].user.username)
    assert ("Named by" in page(team[0], decision["id"])) == bool(owner)
