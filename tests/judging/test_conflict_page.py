"""A conflict's page says each statement once, offers what will work, and can undo a verdict."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from conflicts.kinds import KINDS, question_for
from tests.judging.test_choices import LONG, PAGE, SHORT, choices, everything, soup

INBOX = "/p/acme/conflicts/"
WORDY = "Whoever signs up on the web site or in either of the apps, the free trial lasts {} days"


def decisions(api, first=SHORT, second=LONG, **newer):
    api.decide(first), api.decide(second, **newer)


def documents(api):
    api.ok("PUT", "/documents/a.md", {"text": "Users can keep up to **30** memos."})
    api.ok("PUT", "/documents/b.md", {"text": "Users can keep\nup to 50 memos."})
    api.ok("POST", "/sweeps", {})


def decision_and_document(api):
    api.decide(SHORT)
    api.ok("PUT", "/documents/b.md", {"text": f"{LONG}."})
    api.ok("POST", "/sweeps", {})


def overfull_milestone(api):
    beta = api.decide("Public beta", type="milestone", due="2027-03-01", capacity_days=10)
    api.decide("Shoppers pay", type="requirement", priority="must", milestone=beta, effort_days=12)


def clashing_tasks(api):
    for what in ("Build accounts", "Draw the charts"):
        api.decide(what, type="task", files=["app.py"])


CASES = {
    "decisions": decisions,
    "long decisions": lambda api: decisions(api, WORDY.format(14), WORDY.format(30)),
    "proposal": lambda api: decisions(api, type="proposal"),
    "documents": documents,
    "decision and document": decision_and_document,
    "milestone": overfull_milestone,
    "tasks": clashing_tasks,
}


def assert_each_statement_once(web, **query):
    page = soup(web.get(PAGE, query))
    statements = [quote.text.removesuffix(".") for quote in page.select(".side .quote")]
    assert len(statements) == 2
    for statement in statements:
        assert page.main.text.count(statement) == 1
        assert statement[:40] not in page.h1.text


def give(web, outcome, seen=0, **typed):
    posted = {"outcome": outcome, "rationale": "We agreed", "seen": seen} | typed
    return web.post(PAGE, posted, follow=True)


@pytest.mark.parametrize("case", CASES)
def test_each_statement_appears_once_open_while_confirming_and_settled(api, web, case):
    CASES[case](api)
    assert_each_statement_once(web)
    in_view, more = choices(web)
    for key in in_view:
        assert_each_statement_once(web, choice=key)
    assert give(web, "withdraw" if "withdraw" in in_view + more else "abandon").status_code == 200
    assert_each_statement_once(web)
    assert_each_statement_once(web, choice="confirmed")


def test_no_kind_of_question_repeats_a_statement_or_hides_the_dismissal(api, web, project):
    decisions(api)
    for kind in KINDS:
        project.conflicts.update(kind=kind, question=question_for(kind, (SHORT, LONG), ("", "")))
        assert_each_statement_once(web)
        assert choices(web)[0] == ["abandon", "withdraw", "false_positive"]


def test_a_lapsed_warning_asks_for_no_verdict(api, web):
    api.decide(SHORT)
    api.ok("POST", f"/decisions/{api.decide(LONG)}/retire", {"reason": "Over"})
    assert "#2 is now retired" in web.get(PAGE).text and not choices(web)[0]
    assert_each_statement_once(web)


@pytest.mark.parametrize("outcome", ["false_positive", "abandon", "withdraw", "defer", "exception"])
def test_undo_leaves_the_conflict_open_and_unjudged(api, web, project, command, outcome):
    decisions(api)
    page = soup(give(web, outcome, revisit_on="2999-01-01", until="2999-01-01"))
    form = page.select_one(".confirmation form")
    posted = {each["name"]: each["value"] for each in form.select("input, button")}
    assert not soup(web.post(PAGE, posted, follow=True)).select(".confirmation")
    conflict = project.conflicts.get()
    assert (conflict.status, conflict.verdict, conflict.until) == ("open", "", None)
    assert set(api.window()) == {SHORT, LONG}
    assert web.post(PAGE, {"undo": "yes", "seen": 2}).status_code == 400
    assert soup(give(web, "abandon", seen=2)).select("[name=undo]")
    command("verify_ledger", "acme")


@pytest.mark.parametrize(
    ("outcome", "is_undone", "status"),
    [
        ("false_positive", True, "resolved"),
        ("confirmed", True, "resolved"),
        ("confirmed", False, "open"),
    ],
)
def test_an_undone_verdict_does_not_keep_a_warning_open(
    api, web, project, outcome, is_undone, status
):
    first = api.decide(SHORT)
    api.decide(LONG), api.decide("The free trial lasts 60 days")
    give(web, outcome)
    if is_undone:
        web.post(PAGE, {"undo": "yes", "seen": 1})
    other = project.conflicts.get(earlier_seq=1, newer_seq=3)
    rewording = {"id": first, "what": "Invoices are sent by mail"}
    verdict = {"outcome": "reconcile", "rationale": "So", "rewordings": [rewording]}
    api.ok("POST", f"/conflicts/{other.number}/judgments", verdict)
    assert project.conflicts.get(number=1).status == status


def test_undo_leaves_a_colleagues_later_verdict(api, web, project):
    decisions(api)
    give(web, "false_positive")
    api.ok("POST", "/conflicts/1/judgments", {"outcome": "abandon", "rationale": "So"})
    assert web.post(PAGE, {"undo": "yes", "seen": 1}).status_code == 409
    assert api.window() == [SHORT]


def test_the_confirmation_leads_to_the_next_open_conflict(api, web):
    decisions(api)
    decisions(api, "Keep audit logs for 14 days", "Keep audit logs for 30 days")
    confirmation = soup(give(web, "withdraw")).select_one(".confirmation")
    assert "Kept #2." in confirmation.text
    assert confirmation.find("a", string="Next conflict")["href"] == f"{INBOX}2/"


@pytest.mark.parametrize("type", ["decision", "proposal"])
def test_against_a_protected_rule_a_contributor_is_offered_only_what_works(
    api, project, owner, member, type
):
    api.decide(SHORT, domain="Pricing")
    api.ok("PUT", "/domains/Pricing", {"approvers": [owner.username]})
    api.decide(LONG, domain="Growth", type=type)
    web = Client()
    web.force_login(member(project, "contributor"))
    assert not {"withdraw", "exception", "compromise"} & {*everything(web)}
    assert f"Ask to {'replace' if type == 'proposal' else 'retire'} #1" in web.get(PAGE).text
    typed = {"what_1": "The free trial lasts 14 days for schools too", "revisit_on": "2999-01-01"}
    for n, outcome in enumerate(key for key in everything(web) if key != "ask"):
        assert give(web, outcome, seen=2 * n, **typed).status_code == 200, outcome
        assert web.post(PAGE, {"undo": "yes", "seen": 2 * n + 1}).status_code == 302, outcome


def test_a_verdict_that_only_approvers_can_reverse_offers_no_undo(api, web, owner):
    api.decide(SHORT, domain="Pricing"), api.decide(LONG, domain="Growth")
    give(web, "withdraw")
    api.ok("PUT", "/domains/Pricing", {"approvers": [owner.username]})
    page = soup(web.get(PAGE, {"choice": "false_positive"}))
    assert page.select(".step") and not page.select("[name=reinstate]")
    page = soup(web.get(PAGE))
    assert "Pricing is protected" in page.text and not page.select("[name=undo]")
    assert give(web, "false_positive", seen=1).status_code == 200


def test_more_conflicts_cost_the_inbox_no_more_queries(api, web):
    def queries():
        web.get(INBOX)
        with CaptureQueriesContext(connection) as captured:
            rows = soup(web.get(INBOX)).select("[data-row]")
        return len(rows), len(captured)

    decisions(api, domain="Pricing")
    rows, few = queries()
    decisions(api, "Keep audit logs for 14 days", "Keep audit logs for 30 days", domain="Audit")
    documents(api)
    assert (rows, queries()) == (1, (3, few))
