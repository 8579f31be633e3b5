"""Acting on the inbox while others do, and reporting what the check missed."""

import re
from datetime import timedelta

import pytest

from decisions.documents.store import save_document

INBOX, REPORT = "/p/acme/conflicts/", "/p/acme/conflicts/report/"


@pytest.fixture
def clashes(api):
    for text in ("The free trial lasts {} days", "Keep audit logs for {} days"):
        api.decide(text.format(14))
        api.decide(text.format(30))


def judge(api, outcome, **fields):
    body = {"outcome": outcome, "rationale": "Talked it through"} | fields
    return api.send("POST", "/conflicts/1/judgments", body)


def all_ticked(web):
    seen = re.findall(r'name="(seen-\d+)" value="(\d+)"', web.get(INBOX).text)
    return dict(seen) | {"number": [name.removeprefix("seen-") for name, _ in seen]}


def statuses(api):
    return [each["status"] for each in api.get("/conflicts")["conflicts"]]


def offered(page, name):
    return re.findall(rf'type="radio" name="{name}" value="([^"]+)"( checked)?', page.text)


@pytest.mark.parametrize(
    ("outcome", "status"), [("confirmed", "open"), ("defer", "deferred"), ("document", "resolved")]
)
def test_a_stale_inbox_leaves_a_newer_verdict(api, web, owner, clashes, outcome, status):
    ticked = all_ticked(web)
    judge(api, outcome, revisit_on="2999-01-01")
    page = web.post(INBOX, ticked, follow=True)
    assert statuses(api) == [status, "dismissed"]
    assert f"CONFLICT-001 was left as it is: {owner.username} has since judged" in page.text


def test_a_verdict_that_was_on_show_can_be_overruled(api, web, clashes):
    judge(api, "confirmed")
    web.post(INBOX, all_ticked(web))
    assert statuses(api) == ["dismissed", "dismissed"]


def test_the_api_refuses_a_verdict_behind_unread_ones(api, clashes):
    assert judge(api, "confirmed", seen=0).status_code == 201
    codes = [judge(api, "false_positive", seen=seen).status_code for seen in (-1, 0, 1)]
    assert codes == [400, 409, 201]


def test_a_deferral_into_the_past_is_refused(api, web, clashes):
    yesterday = str(api.project.today() - timedelta(days=1))
    reply = judge(api, "defer", revisit_on=yesterday)
    assert (reply.status_code, "in the past" in reply.text) == (400, True)
    assert (statuses(api), api.project.entries.count()) == (["open", "open"], 4)


def test_a_decision_is_not_reported_against_itself(api):
    proposal = api.decide("Be fast", type="proposal", why="Speed sells")
    accepted = api.decide("Be fast", accepts=proposal, why="Speed sells")
    for other in (accepted, proposal):
        quotes = [{"source": accepted, "quote": "Be fast"}, {"source": other, "quote": "Speed"}]
        body = {"kind": "contradiction", "question": "Which?", "evidence": quotes}
        reply = api.send("POST", "/conflicts", body)
        assert (reply.status_code, "itself" in reply.text) == (400, True)


def test_a_miss_is_reported_by_searching_and_picking(api, web, load):
    fast, careful = api.decide("Be fast"), api.decide("Be <b>careful</b> always")
    api.ok("POST", f"/decisions/{api.decide('Careful hiring')}/retire", {"reason": "Over"})
    load(*({"type": "decision", "id": f"X-{n}", "what": f"Filler {n}"} for n in range(20)))
    assert offered(web.get(REPORT, {"source": fast}), "source_a")[0] == (fast, " checked")

    typed = {"source_a": fast, "source_b-search": "caref", "kind": "contradiction"}
    page = web.post(REPORT, typed | {"picker-search": "1", "question": "My question"})
    assert offered(page, "source_a")[0] == (fast, " checked")
    assert offered(page, "source_b") == [(careful, "")]
    assert "My question" in page.text
    assert "<b>" not in page.text
    assert "then pick it" not in page.text
    assert "then pick it" in web.post(REPORT, typed).text

    assert web.post(REPORT, typed | {"source_b": careful}).status_code == 302
    [conflict] = api.get("/conflicts")["conflicts"]
    assert [row["source"] for row in conflict["evidence"]] == [fast, careful]
    assert "Be fast" in conflict["question"]


def test_a_side_can_be_a_document(api, web):
    path = save_document(api.project, "wiki/pace.md", "We take our time.", user=None)[0].path
    typed = {"source_a": api.decide("Be fast"), "source_b-search": "pace", "kind": "contradiction"}
    assert offered(web.post(REPORT, typed | {"picker-search": "1"}), "source_b") == [(path, "")]
    assert "Copy the words" in web.post(REPORT, typed | {"source_b": path}).text
    assert web.post(REPORT, typed | {"source_b": path, "quote_b": "our time"}).status_code == 302
