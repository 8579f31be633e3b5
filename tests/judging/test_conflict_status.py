"""A conflict follows its sides, and a corrected verdict is undone whole."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from conflicts.models import Conflict
from decisions.ledger.lookup import find
from tests.judging.test_judging import NEW, OLD, clash, judge

PAGE = "/p/acme/conflicts/1/"
OTHER = "Invoices go out by post"
NARROWER = "Enterprise pilots are agreed case by case"


def standing(api):
    """The first conflict's status, once the inbox and the gate are seen to agree with it."""
    status = api.get("/conflicts/CONFLICT-001")["status"]
    waiting = [each["id"] for each in api.get("/conflicts", status="attention")["conflicts"]]
    assert waiting == ["CONFLICT-001"] * (status == "open")
    assert api.get("/gate")["passed"] is (status != "open")
    return status


def retire(api, id):
    api.ok("POST", f"/decisions/{id}/retire", {"reason": "Over"})


@pytest.mark.parametrize("how", ["reject", "replace", "retire", "import"])
def test_a_side_that_leaves_closes_it_outside_the_rate(api, web, load, how):
    old, new = clash(api, type="proposal")
    {
        "reject": lambda: api.capture("No", type="note", rejects=new),
        "replace": lambda: api.capture(OTHER, supersedes=old),
        "retire": lambda: retire(api, old),
        "import": lambda: load({"type": "decision", "id": "X", "what": OTHER, "supersedes": old}),
    }[how]()
    assert standing(api) == "resolved"
    assert "nothing left to settle" in web.get(PAGE).text
    assert judge(api, "moot")["closed_because"] == "side_left"
    assert api.get("/metrics")["judged"] == 0


@pytest.mark.parametrize("outcome", [None, "moot", "withdraw"])
def test_it_reopens_when_both_hold_again(api, web, outcome):
    old, _ = clash(api)
    if outcome != "withdraw":
        retire(api, old)
    if outcome:
        judge(api, outcome)
    back = api.decide(OLD, reinstates=old)
    assert standing(api) == "open"
    page = web.get(PAGE).text
    assert (f'"{find(api.project, back).get_absolute_url()}"' in page, "open again" in page) == (
        True,
        bool(outcome),
    )
    assert judge(api, "withdraw")["status"] == "resolved"
    assert api.window() == [NEW]


@pytest.mark.parametrize(
    ("outcome", "status"),
    [("document", "resolved"), ("false_positive", "dismissed"), ("defer", "deferred")],
)
def test_a_verdict_that_lets_both_stand_outlasts_a_side_s_absence(api, outcome, status):
    old, _ = clash(api)
    judge(api, outcome, revisit_on="2999-01-01")
    retire(api, old)
    assert api.get("/conflicts", status="deferred")["count"] == 0
    api.decide(OLD, reinstates=old)
    assert standing(api) == status


def test_accepting_what_was_marked_to_replace_resolves_it(api, web):
    api.decide(OLD)
    web.post("/p/acme/propose/", {"what": NEW, "record": "proposal", "outcome-1": "withdraw"})
    assert standing(api) == "open"
    api.decide(NEW, accepts=api.get("/entries", type="proposal")["entries"][0]["id"])
    assert (standing(api), api.window()) == ("resolved", [NEW])


def test_a_conflict_with_a_document_follows_its_entry(api):
    old = api.decide(OLD)
    api.ok("PUT", "/documents/terms.md", {"text": NEW})
    evidence = [{"quote": OLD, "source": old}, {"quote": NEW, "source": "terms.md"}]
    api.ok("POST", "/conflicts", {"kind": "number", "question": "Which?", "evidence": evidence})
    retire(api, old)
    assert standing(api) == "resolved"
    back = api.decide(OLD, reinstates=old)
    assert standing(api) == "open"
    retire(api, back)
    assert standing(api) == "resolved"


def test_migrating_mends_what_an_earlier_version_stored(api, command):
    old, _ = clash(api)
    retire(api, old)
    Conflict.objects.update(status="open", closed_because="")
    command("migrate")
    assert standing(api) == "resolved"


def test_closing_many_conflicts_takes_no_more_queries_than_closing_one(api):
    counts = []
    for what, rivals in (("The trial lasts {} days", 1), ("Backups are kept {} weeks", 6)):
        old = api.decide(what.format(99))
        for n in range(rivals):
            api.capture(what.format(n + 2), type="proposal")
        assert api.get("/conflicts", status="open")["count"] == rivals
        with CaptureQueriesContext(connection) as queries:
            retire(api, old)
        counts.append(len(queries))
        assert api.get("/gate")["passed"]
    assert counts[1] <= counts[0]


def test_undoing_an_acceptance_brings_back_all_that_it_replaced(api, web):
    other = api.decide(OTHER)
    clash(api, type="proposal", supersedes=other)
    assert "also replaces" in web.get(PAGE, {"choice": "withdraw"}).text
    judge(api, "withdraw")
    page = web.get(PAGE, {"choice": "confirmed"}).text
    assert (OTHER in page, "is a proposal again" in page) == (True, True)
    judge(api, "confirmed", reinstate=True)
    assert (set(api.window()), api.found(status="proposed")) == ({OLD, OTHER}, [NEW])
    assert standing(api) == "open"
    judge(api, "withdraw")
    assert api.window() == [NEW]


def test_a_rewording_changes_the_reason_and_can_be_undone(api, web):
    clash(api, why="People need a month")
    typed = {"what_0": OLD, "why_0": "", "what_1": NARROWER, "why_1": "They differ"}
    web.post(PAGE, typed | {"outcome": "reconcile", "rationale": "Two cases", "seen": 0})
    assert standing(api) == "resolved"
    page = web.get(PAGE, {"choice": "confirmed"}).text
    assert f'<p class="quote">{NARROWER}</p>' in page
    assert ("They differ" in page, "its former wording back" in page) == (True, True)
    judge(api, "confirmed", reinstate=True)
    active = {(each["what"], each["why"]) for each in api.get("/current.json")["active"]}
    assert (active, standing(api)) == ({(OLD, ""), (NEW, "People need a month")}, "open")


@pytest.mark.parametrize("type", ["decision", "proposal"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_rewording_that_still_clashes_leaves_it_open(api, web, type, side):
    ids = clash(api, type=type)
    rewordings = [{"id": ids[side], "what": "The free trial lasts 21 days"}]
    assert judge(api, "reconcile", rewordings=rewordings)["still_clashes"]
    assert (standing(api), "still finds" in web.get(PAGE).text) == ("open", True)
    assert judge(api, "document")["status"] == "resolved"


def test_bringing_back_the_first_wording_by_hand_reopens_it(api):
    _, new = clash(api)
    judge(api, "reconcile", rewordings=[{"id": new, "what": NARROWER}])
    [reworded] = api.get("/entries", q="pilots", type="decision")["entries"]
    api.decide(NEW, reinstates=new, supersedes=reworded["id"])
    assert standing(api) == "open"


def test_accepting_a_reconciled_proposal_in_words_that_clash_reopens_it(api):
    _, new = clash(api, type="proposal")
    judge(api, "reconcile", rewordings=[{"id": new, "what": NARROWER}])
    assert standing(api) == "resolved"
    [reworded] = api.get("/entries", status="proposed")["entries"]
    api.decide(NEW, accepts=reworded["id"])
    assert standing(api) == "open"
