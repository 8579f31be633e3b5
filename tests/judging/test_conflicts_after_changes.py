"""Pages tell the truth about a conflict whose sides were corrected, replaced or brought back."""

from datetime import timedelta

import pytest

from conflicts.kinds import question_for
from tests.judging.test_conflict_status import OTHER, PAGE, standing
from tests.judging.test_judging import NEW, OLD, clash, judge
from tests.proposals.test_corrections import correct

LONGER = "The free trial lasts 45 days"


@pytest.mark.parametrize("type", ["decision", "proposal"])
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("agrees", [True, False])
def test_a_correction_closes_it_until_the_clash_returns(api, web, project, type, side, agrees):
    id = clash(api, type=type)[side]
    correct(api, id, what=(NEW, OLD)[side] if agrees else OTHER)
    correct(api, id, owner="Ada")
    assert standing(api) == "resolved"
    assert "A correction removed the clash" in web.get(PAGE).text
    assert api.get("/metrics")["judged"] == 0
    correct(api, id, what=LONGER)
    assert (standing(api), project.conflicts.count()) == ("open", 1)


def test_a_typo_does_not_close_what_the_check_never_saw(api):
    sides = {api.decide(what): what for what in (OLD, "Invoices go out by psot")}
    evidence = [
        {"position": letter, "source": id, "quote": what}
        for letter, (id, what) in zip("AB", sides.items(), strict=True)
    ]
    api.ok("POST", "/conflicts", {"kind": "rival", "question": "Both?", "evidence": evidence})
    correct(api, evidence[1]["source"], what=OTHER)
    assert (standing(api), api.get("/conflicts/1")["question"]) == ("open", "Both?")


@pytest.mark.parametrize("how", ["correct", "reword"])
def test_pages_ask_about_the_words_of_today(api, web, how):
    _, new = clash(api)
    if how == "correct":
        correct(api, new, what=LONGER)
    else:
        judge(api, "reconcile", rewordings=[{"id": new, "what": LONGER}])
    question = f"Which value holds: “{OLD}” or “{LONGER}”?"
    assert api.get("/conflicts/1")["question"] == question
    for url in (PAGE, "/p/acme/conflicts/", "/p/acme/entries/1/"):
        text = web.get(url).text
        assert LONGER in text and "“30 days”" not in text
    assert "30 days" not in web.get("/p/acme/conflicts/").text


@pytest.mark.parametrize("outcome", ["abandon", "withdraw", "reconcile"])
def test_undoing_a_verdict_puts_the_days_back(api, web, project, outcome):
    def days():
        between = {"as_of": project.today() - timedelta(5)}
        lists = (web.get("/p/acme/decisions/", query).context["records"] for query in ({}, between))
        listed = [[(each.number, each.title, each.day) for each in records] for records in lists]
        return listed, web.get("/p/acme/timeline/").context["months"]

    old = api.decide(OLD, timestamp=str(project.today() - timedelta(54)))
    api.decide(NEW, timestamp=str(project.today() - timedelta(18)))
    before = days()
    rewordings = [{"id": old, "what": OTHER}] if outcome == "reconcile" else []
    judge(api, outcome, rewordings=rewordings)
    judge(api, "confirmed", reinstate=True)
    assert days() == before
    page = web.get("/p/acme/entries/1/").text
    assert 'class="statement in_force"' in page


def test_accepting_mine_replaces_it_reads_as_resolved(api, web, project):
    api.decide(OLD)
    sent = {"what": NEW, "record": "proposal", "outcome-1": "withdraw", "rationale-1": "So"}
    web.post("/p/acme/propose/", sent)
    api.decide(NEW, accepts=project.records.readable().get(seq=2).id)
    text = web.get(PAGE).text
    assert "Resolved by replacement" in text and "No longer applies" not in text
    assert api.get("/conflicts/1")["closed_because"] == "replaced"


def test_a_proposal_says_that_its_acceptance_was_undone(api, web):
    clash(api, type="proposal")
    judge(api, "withdraw")
    judge(api, "confirmed", reinstate=True)
    text = web.get("/p/acme/entries/2/").text
    assert ">Proposed again<" in text and 'class="statement proposed"' in text


def test_a_question_without_a_subject_quotes_its_sides():
    asked = question_for("number", ("Teams of 12", "Teams of 8"), ("12", "8"))
    assert asked == "Which value holds: “Teams of 12” or “Teams of 8”?"


def test_a_label_has_one_spelling(api, web):
    api.decide(OLD, domain="Pricing", tags=["Trial"])
    api.decide(NEW, domain="pricing", tags=["trial"])
    for url in ("/p/acme/decisions/", "/p/acme/entries/2/", "/p/acme/conflicts/", PAGE):
        text = web.get(url).text
        assert ">Pricing<" in text and ">pricing<" not in text and ">trial</a>" not in text


@pytest.mark.parametrize(
    ("type", "action", "said"),
    [("decision", "retire", "Retired"), ("proposal", "reject", "Withdrew")],
)
def test_retiring_and_rejecting_say_what_they_did(api, web, type, action, said):
    api.decide(OLD, type=type)
    page = web.post(f"/p/acme/entries/1/{action}/", {"what": "Over"}, follow=True)
    assert f"{said} #1. It no longer" in page.text


@pytest.mark.parametrize("action", ["correct", "review"])
def test_a_milestone_says_how_to_change_it(api, web, action):
    api.decide("Beta", type="milestone")
    page = web.get(f"/p/acme/entries/1/{action}/", follow=True)
    assert page.status_code == 200 and "To change it, press “Replace…”" in page.text
