"""Correcting a verdict gives back all that it took, and rewording takes nothing."""

import pytest

from decisions.accounts.people import responsible_for
from decisions.ledger.identity import current_of
from decisions.ledger.lookup import find
from decisions.ledger.sign_off import sign_off_of
from tests.judging.test_choices import DISMISS, KEEP, PAGE, REPLACE, everything, soup
from tests.judging.test_conflict_status import NARROWER, OTHER
from tests.judging.test_judging import NEW, OLD, clash, judge
from tests.support.api import Api

FILING = {"domain": "Pricing", "tags": ["trial"], "owner": "Sales", "review_on": "2099-01-01"}


@pytest.fixture
def team(project, member):
    return [Api(project, member(project, "contributor")) for _ in range(2)]


def now(api, id):
    return current_of(find(api.project, id))


def filing(record):
    return {name: value for name in FILING if (value := record.fields.get(name))}


def reword(api, id, what=NARROWER):
    return judge(api, "reconcile", rewordings=[{"id": id, "what": what}])


def name_approvers(api, id, approvers):
    api.ok("PUT", f"/decisions/{id}/approvers", {"users": [a.user.username for a in approvers]})


def approve(api, id):
    return api.ok("POST", f"/decisions/{id}/approvals", {"verdict": "approve"})


@pytest.mark.parametrize("how", ["abandon", "reword"])
def test_a_proposal_comes_back_with_its_approvals(api, web, team, how):
    _, id = clash(api, type="proposal")
    name_approvers(api, id, team)
    approve(team[0], id)
    if how == "reword":
        reword(api, id)
        assert not sign_off_of(now(api, id)).approved
    else:
        judge(api, how)
    judge(api, "confirmed", reinstate=True)
    assert "1 of 2 approved" in web.get(now(api, id).get_absolute_url(), follow=True).text
    assert approve(team[1], now(api, id).id)["decision"]["entry"]["what"] == NEW


@pytest.mark.parametrize("how", ["decision", "proposal", "in the form"])
def test_what_was_handed_over_is_given_back_unless_it_was_changed_since(api, web, project, how):
    old = api.decide(OLD, **FILING)
    if how == "in the form":
        web.post("/p/acme/propose/", {"what": NEW, "record": "decision", "outcome-1": "withdraw"})
    else:
        api.decide(NEW, type=how)
        judge(api, "withdraw", take_over=True)
    new = project.records.in_force().get()
    assert filing(new) == FILING
    api.ok("POST", f"/decisions/{new.id}/corrections", {"tags": ["mine"]})
    assert "gives back what it took over (Domain, Owner, Review on)" in everything(web)[DISMISS]
    judge(api, "false_positive", reinstate=True)
    assert (filing(now(api, old)), filing(now(api, new.id))) == (FILING, {"tags": ["mine"]})


def test_a_choice_is_described_with_the_undo_box_ticked_and_without(api, web):
    _, new = clash(api)
    reword(api, new)
    said = everything(web)[REPLACE]
    assert said.startswith(f"First “{NARROWER}” reads “{NEW}” again. “{NEW}” stands, and replaces")
    toggled = [each["data-toggled"] for each in soup(web.get(PAGE)).select("[data-toggled]")]
    assert toggled[0].startswith(f"“{NARROWER}” stands, and replaces")
    web.post(PAGE, {"outcome": "withdraw", "rationale": "So", "seen": 1, "reinstate": "on"})
    assert api.window() == [NEW]


def test_with_the_box_unticked_no_choice_says_that_an_ended_side_stands(api, web):
    clash(api)
    judge(api, "withdraw")
    page = soup(web.post(PAGE, {"outcome": "abandon", "rationale": "So", "seen": 1}))
    said = {o.select_one("button, .button").text: o.text for o in page.select(".option")}
    assert "only with the box ticked" in said[f"{KEEP}…"]
    assert all(f"“{OLD}” stays out of force" in said[name] for name in (DISMISS, "Keep both…"))


def report(api, *ids):
    evidence = [{"source": id, "quote": find(api.project, id).title} for id in ids]
    body = {"kind": "rival", "question": "Both?", "evidence": evidence}
    path = f"/conflicts/{api.ok('POST', '/conflicts', body)['id']}"
    api.ok("POST", f"{path}/judgments", {"outcome": "confirmed"})
    return path


@pytest.mark.parametrize("type", ["decision", "proposal"])
def test_rewording_for_one_conflict_leaves_a_reported_one_open(api, type):
    _, new = clash(api, type=type)
    reported = report(api, new, api.decide(OTHER))
    reword(api, new)
    assert api.get(reported)["status"] == "open"
    judge(api, "false_positive", reinstate=True)
    assert api.get(reported)["status"] == "open"


def test_a_correction_leaves_a_reported_conflict_open(api, load):
    load(*({"type": "decision", "id": id, "what": what} for id, what in (("A", OLD), ("B", NEW))))
    reported = report(api, "A", "B")
    api.ok("POST", "/decisions/B/corrections", {"what": "Newcomers pay nothing at first"})
    assert api.get(reported)["status"] == "open"


@pytest.mark.parametrize("how", ["verdict", "revision"])
@pytest.mark.parametrize("named", ["", "Finance"])
def test_a_colleague_who_rewords_a_proposal_does_not_own_it(api, team, how, named):
    _, id = clash(api, type="proposal", owner=named)
    name_approvers(api, id, team[1:])
    if how == "verdict":
        reword(team[0], id)
    else:
        team[0].decide(NARROWER, type="proposal", supersedes=id)
    assert responsible_for(now(api, id)) == (None if named else api.user)
    decision = approve(team[1], now(api, id).id)["decision"]
    assert decision["entry"]["owner"] == (named or api.user.username)


def test_a_colleague_who_rewords_an_unowned_decision_does_not_own_it(api, team, project):
    reword(team[0], clash(api)[1])
    assert {responsible_for(record) for record in project.records.in_force()} == {api.user}


@pytest.mark.parametrize("how", ["decision", "proposal", "in the form"])
def test_the_backtest_counts_only_the_verdict_that_stands(api, web, how):
    def counts():
        result = web.get("/p/acme/tuning/backtest/").context["result"]
        return result["replacements"], result["rewordings"], result["unlinked"]

    api.decide(OLD)
    if how == "in the form":
        web.post("/p/acme/propose/", {"what": NEW, "record": "decision", "outcome-1": "withdraw"})
    else:
        api.decide(NEW, type=how)
        judge(api, "withdraw")
    assert counts() == (1, 0, 1)
    judge(api, "confirmed", reinstate=True)
    unjudged = (0, 0, 1 if how == "proposal" else 2)
    assert counts() == unjudged
    judge(api, "withdraw")
    assert counts() == (1, 0, 1)


def test_the_backtest_leaves_out_a_rewording_that_was_undone(api, web):
    reword(api, clash(api)[1])
    judge(api, "confirmed", reinstate=True)
    result = web.get("/p/acme/tuning/backtest/").context["result"]
    assert (result["replayed"], result["rewordings"], result["replacements"]) == (2, 0, 0)
