"""A decision has one number, one address and one history, however many entries it takes."""

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext

from decisions.ledger.lookup import find
from decisions.notifications.inbox import follow_only
from irp_site.dashboard.undo_import import review_undo, undo_import
from tests.support.api import Api

PAGE, WHAT = "/p/acme/entries/1/", "Bill every customer monthly"


def soup(web, url=PAGE, **query):
    return BeautifulSoup(web.get(url, query).text, "lxml")


def rows(web, **query):
    found = soup(web, "/p/acme/decisions/", **query).select(".rows .row:has(.number:not(:empty))")
    return [(row.select_one(".number").text, row["class"][-1]) for row in found]


def ask(api, id, approver):
    api.ok("PUT", f"/decisions/{id}/approvers", {"users": [approver.user.username]})


def come_back(api, id, round=0):
    """Corrects, annotates, retires and reinstates a decision."""
    api.ok("POST", f"/decisions/{id}/corrections", {"why": f"Cash flow {round}"})
    api.decide(f"Finance agrees {round}", type="note", about=id)
    api.ok("POST", f"/decisions/{id}/retire", {"reason": "Paused"})
    return api.decide(WHAT, reinstates=id)


@pytest.fixture
def approver(project, member):
    return Api(project, member(project, "viewer"))


@pytest.fixture
def ids(api, approver):
    """The ids of #1, which is back in force. #2 rests on it, and #3 replaced it for a time."""
    draft = api.decide("Invoice fortnightly", type="proposal")
    ask(api, draft, approver)
    revised = api.decide(WHAT, type="proposal", supersedes=[draft])
    answer = {"verdict": "approve", "comment": "Fine by legal"}
    accepted = approver.ok("POST", f"/decisions/{revised}/approvals", answer)["decision"]["id"]
    api.decide("Hire an accountant", rests_on=[accepted])
    back = come_back(api, accepted)
    rival = api.decide("Charge once a year", supersedes=[back])
    return [draft, revised, accepted, back, api.decide(WHAT, reinstates=back, supersedes=[rival])]


def test_every_address_leads_to_the_one_page(ids, web, project):
    for id in (*ids, "1", "%231"):
        assert web.get(f"/p/acme/decisions/{id}").url == PAGE
    for id in ids[1:]:
        assert web.get(f"/p/acme/entries/{find(project, id).seq}/").url == PAGE
    assert web.get("/p/acme/decisions/99").status_code == 404
    page = soup(web)
    assert (page.h1.text, page.select_one("main .number").text) == (WHAT, "#1")
    assert page.select_one(".properties .badge").text == "In force"


def test_the_history_tells_its_whole_life(ids, web, owner, approver):
    events = soup(web).select(".history > li")
    assert [event.strong.text for event in events] == [
        *("Proposed", f"Sent to {approver.user.username} for approval", "Revised", "Approved"),
        *("Accepted", "Corrected", "Note", "Retired", "Reinstated", "Replaced", "Reinstated"),
    ]
    assert f"by {owner.username}" in events[0].text and "fortnightly" in events[2].text
    assert f"by {approver.user.username}" in events[3].text and "Fine by legal" in events[3].text
    assert "with #3" in events[9].text


def test_links_belong_to_the_decision(ids, web, project):
    def drawn(url):
        return [" ".join(node.text.split()) for node in soup(web, url).select(".lineage .node")]

    assert drawn(PAGE) == [
        "Replaces #3 Charge once a year Replaced",
        "Relied on by #2 Hire an accountant",
    ]
    dependant, rival = (project.records.get(number=n).get_absolute_url() for n in (2, 3))
    assert drawn(dependant) == [f"Rests on #1 {WHAT}"]
    assert drawn(rival) == [f"Replaced by #1 {WHAT}"]


def test_it_is_listed_and_counted_once(ids, web, api):
    for question in ("monthly", "fortnightly", "#1", ids[0], ids[2]):
        assert rows(web, q=question) == [("#1", "in_force")], question
    assert rows(web, q="why #2 then?")[0][0] == "#2"
    assert rows(web, q="#99") == []
    assert sorted(rows(web)) == [("#1", "in_force"), ("#2", "in_force"), ("#3", "superseded")]
    assert rows(web, status="superseded") == [("#3", "superseded")]
    assert [each["id"] for each in api.get("/search", q="#1")["entries"]] == ids[-1:]
    made = soup(web, "/p/acme/timeline/").select(".item-row:not(:has(.step)) .number")
    assert [each.text for each in made] == ["#3", "#2", "#1"]
    overview = web.get("/p/acme/").context
    assert (overview["replaced"], overview["months"][-1].decisions) == (1, 3)


def test_a_number_links_in_reasons_notes_and_comments(api, web):
    text = "See #1, not #99, C#1 or https://example.org/#1"
    api.decide(WHAT)
    id = api.decide("Hire an accountant", why=text)
    api.decide(text, type="note", about=id)
    api.ok("POST", f"/decisions/{id}/comments", {"text": text})
    links = soup(web, "/p/acme/entries/2/").select(f'main a[href="{PAGE}"]')
    assert [link.text for link in links] == ["#1"] * 3


def test_later_news_of_a_decision_replaces_the_earlier(api, project, member):
    author, follower = Api(project, member(project, "contributor")), member(project, "viewer")
    follow_only(project, follower, ["Billing"])
    id = author.decide(WHAT, domain="Billing")
    for round in range(2):
        id = come_back(api, id, round)
    for user in (author.user, follower):
        [item] = project.notifications.filter(user=user)
        assert ("reinstated" in item.text, item.url) == (True, PAGE)


def test_an_undone_import_is_part_of_the_history(api, web, load, project):
    id = api.decide(WHAT)
    rival = {"type": "decision", "id": "D-1", "what": "Charge once a year", "supersedes": id}
    load(rival | {"why": "Ticket #1", "imported": {"key": "row:1"}})
    assert "in an import" in soup(web).select(".history > li")[-1].text
    assert not soup(web, "/p/acme/entries/2/").select("article a")
    undo_import(project, review_undo(project).seen, user=None, source="web")
    assert [each.text for each in soup(web).select(".history strong")] == ["Recorded", "Restored"]
    assert not soup(web).select(".lineage")
    assert rows(web) == [("#1", "in_force")]
    assert soup(web, "/p/acme/entries/2/").select(".history strong")[-1].text == "Import undone"


def test_the_statement_shows_once_and_the_id_only_in_details(api, web):
    api.decide("The free trial lasts 14 days")
    id = api.decide(what := "The free trial lasts 30 days", confidence="medium")
    page = soup(web, "/p/acme/entries/2/").main
    for details in page.select("details"):
        details.clear()
    assert "Open conflict with #1 The free trial lasts 14 days" in page.text
    assert (page.text.count(what), id in page.text, "Confidence" in page.text) == (1, False, False)


def test_a_rejected_proposal_asks_for_no_verdict(api, web):
    api.decide("The free trial lasts 14 days")
    id = api.decide("The free trial lasts 30 days", type="proposal")
    assert soup(web, "/p/acme/entries/2/").select(".open-conflicts")
    api.decide("No", type="note", rejects=id)
    for url in (PAGE, "/p/acme/entries/2/"):
        assert not soup(web, url).select(".open-conflicts")


def test_comments_stand_among_the_events_in_order_of_time(api, web):
    id = api.decide(WHAT)
    api.ok("POST", f"/decisions/{id}/comments", {"text": "Who owns it?"})
    api.ok("POST", f"/decisions/{id}/corrections", {"owner": "Finance"})
    recorded, comment, corrected = (each.text for each in soup(web).select(".history > li"))
    assert "Recorded" in recorded and "Who owns it?" in comment and "Owner: Finance" in corrected


def test_an_owner_that_someone_else_typed_says_who_did(api, web, owner, project, member):
    other = Api(project, member(project, "contributor"))
    id = api.decide(WHAT, owner=owner.username)
    assert "Named by" not in soup(web).aside.text
    for name in ("Finance", owner.username):
        other.ok("POST", f"/decisions/{id}/corrections", {"owner": name})
        assert f"Named by {other.user.username}" in soup(web).aside.text


@pytest.mark.parametrize(
    ("role", "choices"),
    [("contributor", ["Approve", "Reject…", "Object…"]), ("viewer", ["Approve", "Object…"])],
)
def test_an_approver_answers_under_the_statement(api, client, project, member, role, choices):
    approver = Api(project, member(project, role))
    ask(api, api.decide(WHAT, type="proposal"), approver)
    client.force_login(approver.user)
    shown = soup(client).select(".entry-heading button, .entry-heading a.button")
    assert [each.text for each in shown] == choices
    more = [link.text for link in soup(client).select(".entry-actions .menu a")]
    assert more[0] == "Approve with a reason…" and (len(more) == 1) == (role == "viewer")
    asked = BeautifulSoup(client.get(shown[-1]["href"]).text, "lxml")
    assert [button["value"] for button in asked.select("main button")] == ["object"]
    form = shown[0].find_parent("form")
    client.post(form["action"], {each["name"]: each["value"] for each in form.select("[name]")})
    assert api.window() == [WHAT]


def queries_of(web, url):
    web.get(url)
    with CaptureQueriesContext(connection) as captured:
        assert web.get(url).status_code == 200
    return len(captured)


def test_a_plain_decision_takes_few_queries(api, web):
    api.decide(WHAT, domain="Billing", why="Cash flow")
    assert queries_of(web, PAGE) <= 14  # half of them are those of every page


def test_queries_are_the_same_for_one_and_for_many_of_everything(api, approver, web):
    def queries(count, subject):
        def what(days):
            return f"The {subject} lasts {days} days"

        id = first = api.decide(f"Draft of {subject}", type="proposal")
        url = find(api.project, first).get_absolute_url()
        ask(api, id, approver)
        for n in range(count):
            approver.ok("POST", f"/decisions/{id}/approvals", {"verdict": "object"})
            id = api.decide(what(n + 1), type="proposal", supersedes=[id])
            api.ok("POST", f"/decisions/{id}/corrections", {"why": f"Draft {n}"})
        waiting = queries_of(web, url)
        answer = approver.ok("POST", f"/decisions/{id}/approvals", {"verdict": "approve"})
        id = answer["decision"]["id"]
        for n in range(count):
            api.ok("POST", f"/decisions/{id}/corrections", {"why": f"Cash flow {n}"})
            api.ok("POST", f"/decisions/{id}/retire", {"reason": "Paused"})
            id = api.decide(what(count), reinstates=id)
        for n in range(count):
            review = {"reason": f"Fine {n}", "seen": n}
            web.post(f"/p/acme/entries/{find(api.project, id).seq}/review/", review)
            api.ok("POST", f"/decisions/{id}/comments", {"text": f"See #1, round {n}"})
            api.decide(f"Note {n}", type="note", about=id)
            api.decide(f"Hire {n} {subject} helpers", rests_on=[id])
            api.decide(f"Drop {subject} {n}", type="proposal", supersedes=[id])
            api.decide(what(100 + n))
        page = soup(web, url)
        assert len(page.select(".history > li")) == 4 + 9 * count
        assert len(page.select(".lineage .node")) == 2 * count
        assert len(page.select(".open-conflicts li")) >= count
        return waiting, queries_of(web, url)

    assert queries(1, "free trial") == queries(5, "refund window")


def test_activity_links_to_a_conflict_instead_of_giving_its_id(api, web):
    api.decide("The free trial lasts 14 days"), api.decide("The free trial lasts 30 days")
    api.ok("POST", "/conflicts/CONFLICT-001/judgments", {"outcome": "abandon", "rationale": "Law"})
    activity = web.get("/p/acme/entries/2/").text.partition('id="history"')[2]
    assert "over a conflict</a>" in activity and "Law" in activity and "CONFLICT" not in activity


def test_a_conflict_with_a_document_shows_on_the_page_and_in_the_list(api, web, project):
    api.decide("The free trial lasts 14 days")
    api.decide("Ship weekly")
    api.ok("PUT", "/documents/faq.md", {"text": "# FAQ\n\nThe free trial lasts 30 days.\n"})
    api.ok("POST", "/sweeps")

    def marks():
        paths = ("entries/1/", "entries/2/", "decisions/")
        return [web.get(f"/p/acme/{path}").text.count("Open conflict") for path in paths]

    assert marks() == [1, 0, 1]
    project.conflicts.update(status="dismissed")
    assert marks() == [0, 0, 0]
