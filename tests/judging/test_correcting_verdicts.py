"""Correcting a verdict gives back all that it took, and rewording takes nothing."""

import pytest
from django.core.management import call_command

from decisions.accounts.people import responsible_for
from decisions.ledger.identity import current_of
from decisions.ledger.lookup import find
from decisions.ledger.sign_off import sign_off_of
from tests.judging.test_choices import DISMISS, KEEP, PAGE, REPLACE, said, soup, step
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
    # The form asks who owns the replacement of someone else's decision, so that is not handed over.
    typed = {"owner": "Sales"} if how == "in the form" else {}
    if typed:
        posted = {"what": NEW, "why": "Kinder", "record": "decision", "outcome-1": "withdraw"}
        web.post("/p/acme/propose/", posted | typed)
    else:
        api.decide(NEW, type=how)
        judge(api, "withdraw", take_over=True)
    new = project.records.in_force().get()
    assert filing(new) == FILING
    api.ok("POST", f"/decisions/{new.id}/corrections", {"tags": ["mine"]})
    names = "Domain, Review on" if typed else "Domain, Owner, Review on"
    assert f"gives back what it took over ({names})" in said(web, DISMISS)
    judge(api, "false_positive", reinstate=True)
    assert filing(now(api, old)) == FILING
    assert filing(now(api, new.id)) == {"tags": ["mine"]} | typed


def test_a_choice_is_described_with_the_undo_box_ticked_and_without(api, web):
    _, new = clash(api)
    reword(api, new)
    effect = step(web, REPLACE).select_one(".effect")
    assert effect.text == f"First #2 gets its former wording back. {effect['data-toggled']}"
    assert effect["data-toggled"] == "#2 stands, and #1 will be replaced."
    web.post(PAGE, {"outcome": "withdraw", "rationale": "So", "seen": 1, "reinstate": "on"})
    assert api.window() == [NEW]


def test_with_the_box_unticked_no_choice_says_that_an_ended_side_stands(api, web):
    clash(api)
    judge(api, "withdraw")
    page = soup(web.post(PAGE, {"outcome": KEEP, "rationale": "So", "seen": 1}))
    assert "only with the box ticked" in page.select_one(".effect").text
    for key in (DISMISS, "document"):
        assert "#1 stays out of force" in step(web, key).select_one(".effect")["data-toggled"]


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


def test_a_reworded_decision_keeps_its_number_and_page(api, web, project):
    _, id = clash(api)
    reword(api, id)
    assert (now(api, id).title, now(api, id).number) == (NARROWER, 2)
    assert "Revised" in web.get("/p/acme/entries/2/").text
    judge(api, "confirmed", reinstate=True)
    assert (now(api, id).title, now(api, id).number) == (NEW, 2)
    before = sorted(project.records.values_list("seq", "number", "first_seq"))
    call_command("rebuild", "acme")
    assert sorted(project.records.values_list("seq", "number", "first_seq")) == before


def test_rewording_leaves_a_reported_conflict_with_a_document_open(api, project):
    _, id = clash(api)
    api.ok("PUT", "/documents/terms.md", {"text": "Everyone pays from the first day."})
    quotes = {id: NEW, "terms.md": "Everyone pays from the first day."}
    evidence = [{"source": source, "quote": quote} for source, quote in quotes.items()]
    body = {"kind": "contradiction", "question": "Is there a trial?", "evidence": evidence}
    reported = f"/conflicts/{api.ok('POST', '/conflicts', body)['id']}"
    api.ok("POST", f"{reported}/judgments", {"outcome": "confirmed"})
    reword(api, id)
    assert api.get(reported)["status"] == "open"


def test_two_wordings_of_a_decision_cannot_both_be_in_force(api, project):
    _, id = clash(api)
    reword(api, id)
    assert api.send("POST", "/capture", {"what": NEW, "reinstates": id}).status_code == 409
    assert project.records.in_force().filter(number=2).count() == 1


def test_the_form_names_the_number_that_it_recorded(web, project):
    page = web.post("/p/acme/propose/", {"what": NEW, "record": "decision"}, follow=True)
    assert "Recorded as #1." in page.text


def test_reinstating_twice_says_that_it_is_back(api, web):
    old = api.decide(OLD)
    new = api.decide(NEW, supersedes=[old])
    api.decide(OLD, reinstates=old, supersedes=[new])
    typed = {"what": OLD, "reinstates": old, "replacement": new, "record": "decision"}
    page = web.post(f"/p/acme/propose/?reinstates={old}", typed).text
    assert ("back in force</a> already" in page, "Since reinstated" in page) == (True, True)
