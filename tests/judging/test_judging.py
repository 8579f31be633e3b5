from datetime import timedelta

import pytest

from conflicts.models import Judgment
from decisions.errors import AppendOnlyError

OLD, NEW = "The free trial lasts 14 days", "The free trial lasts 30 days"


def clash(api, **fields):
    old, new = api.decide(OLD, tags=["trial"]), api.capture(NEW, **fields)
    assert new["conflicts"] == ["CONFLICT-001"]
    return old, new["id"]


def judge(api, outcome, expect=201, **fields):
    body = {"outcome": outcome, "rationale": "Talked it through"} | fields
    reply = api.send("POST", "/conflicts/CONFLICT-001/judgments", body)
    assert reply.status_code == expect, reply.content
    return reply.json()


def test_a_capture_records_its_warning_and_typing_does_not(api):
    old, new = clash(api, domain="Pricing")
    api.check("The free trial lasts 60 days")
    [conflict] = api.get("/conflicts", status="open", domain="Pricing")["conflicts"]
    assert conflict["evidence"] == [
        {"position": "A", "quote": OLD, "source": old},
        {"position": "B", "quote": NEW, "source": new},
    ]
    assert conflict["question"] == "Free trial lasts: is it “14 days” or “30 days”?"
    stored = api.project.conflicts.get()
    assert (stored.position, stored.settings.values["sensitivity"]) == (1, "normal")


@pytest.mark.parametrize(
    ("outcome", "type", "status", "window"),
    [
        ("false_positive", "decision", "dismissed", [OLD, NEW]),
        ("confirmed", "decision", "open", [OLD, NEW]),
        ("document", "decision", "resolved", [OLD, NEW]),
        ("abandon", "decision", "resolved", [OLD]),
        ("abandon", "proposal", "resolved", [OLD]),
        ("withdraw", "decision", "resolved", [NEW]),
        ("withdraw", "proposal", "resolved", [NEW]),
    ],
)
def test_each_outcome_has_its_effect(api, web, command, outcome, type, status, window):
    clash(api, type=type)
    assert judge(api, outcome)["status"] == status
    assert (api.window(), api.found(status="proposed")) == (window, [])
    notes = [(n["outcome"], n["why"]) for n in api.get("/entries", type="note")["entries"]]
    assert notes == ([(outcome, "Talked it through")] if status == "resolved" else [])
    assert api.get("/conflicts")["count"] == 1
    assert api.user.username in web.get("/p/acme/conflicts/1/").text
    assert "verified" in command("verify_ledger", "acme")


def test_withdrawing_names_the_successor(api):
    old, new = clash(api)
    judge(api, "withdraw")
    assert api.get(f"/decisions/{old}")["superseded_by"] == new


@pytest.mark.parametrize(("outcome", "count"), [("reconcile", 1), ("compromise", 2)])
def test_rewording_supersedes_and_records_the_pair_once(api, outcome, count):
    ids = clash(api)
    texts = ["The free trial lasts 15 days", "The free trial lasts 29 days"]
    rewordings = [{"id": id, "what": what} for id, what in zip(ids, texts, strict=True)]
    judge(api, outcome, expect=400, rewordings=rewordings[: 3 - count])
    judge(api, outcome, rewordings=rewordings[:count])
    assert set(api.window()) == {texts[0], texts[1] if count == 2 else NEW}
    assert api.found(tag="trial", status="in_force") == [texts[0]]
    assert api.get("/conflicts")["count"] == 1


def test_accepting_a_proposal_carries_its_conflict_along(api):
    _, proposal = clash(api, type="proposal")
    assert api.capture(NEW, accepts=proposal)["conflicts"] == ["CONFLICT-001"]
    judge(api, "abandon")
    assert (api.window(), api.get("/conflicts")["count"]) == ([OLD], 1)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"outcome": "abandon", "rationale": " "}, "rationale"),
        ({"outcome": "defer"}, "revisit_on"),
        ({"outcome": "defer", "revisit_on": "2999-01-01", "blocks": ["X-1"]}, "X-1"),
        ({"outcome": "moot"}, "left force"),
        ({"outcome": "shrug"}, "outcome"),
    ],
)
def test_an_incomplete_verdict_changes_nothing(api, fields, named):
    clash(api)
    assert named in judge(api, expect=400, **fields)["detail"]
    assert (api.get("/entries")["count"], Judgment.objects.count()) == (2, 0)


def test_the_gate_fails_while_open_or_deferred_past_its_date(api, command):
    clash(api)
    assert [blocker["id"] for blocker in api.get("/gate")["blockers"]] == ["CONFLICT-001"]
    with pytest.raises(SystemExit, match="10"):
        command("gate", "acme")
    judge(api, "defer", revisit_on=str(api.project.today() + timedelta(days=1)))
    assert "passes" in command("gate", "acme")
    judge(api, "defer", revisit_on=str(api.project.today()))
    assert api.get("/gate")["passed"] is False
    assert api.get("/metrics")["judged"] == 0


def test_a_later_verdict_corrects_and_can_reinstate(api, web):
    clash(api)
    judge(api, "withdraw")
    assert "reinstate" in judge(api, "abandon", expect=409)["detail"]
    assert "comes back" in web.get("/p/acme/conflicts/1/?choice=confirmed").text
    judge(api, "abandon", reinstate=True)
    assert api.window() == [OLD]
    judge(api, "false_positive", reinstate=True)
    assert (api.window(), api.get("/metrics")["false_positive_rate"]) == ([OLD, NEW], 1)
    with pytest.raises(AppendOnlyError):
        Judgment.objects.all().delete()


def test_a_verdict_from_a_stale_page_is_refused_and_kept(api, web):
    clash(api)
    judge(api, "document")
    posted = {"outcome": "abandon", "rationale": "My long reason", "seen": 0}
    page = web.post("/p/acme/conflicts/1/", posted)
    assert (page.status_code, "My long reason" in page.text) == (409, True)
    assert api.window() == [OLD, NEW]


def test_a_side_that_left_force_closes_outside_the_rate(api, web):
    old, _ = clash(api)
    api.ok("POST", f"/decisions/{old}/retire", {"reason": "Moot"})
    assert "is now retired" in web.get("/p/acme/conflicts/1/").text
    web.post("/p/acme/conflicts/1/", {"outcome": "moot", "seen": 0})
    assert (api.get("/gate")["passed"], api.get("/metrics")["judged"]) == (True, 0)


def test_a_reported_conflict_needs_true_quotes_and_counts_as_a_miss(api):
    evidence = [{"quote": what, "source": api.decide(what)} for what in ("Be fast", "Be careful")]
    body = {"kind": "contradiction", "question": "Which?", "evidence": evidence}
    misquoted = body | {"evidence": [evidence[0], evidence[1] | {"quote": "Be slow"}]}
    assert api.send("POST", "/conflicts", misquoted).status_code == 400
    assert api.ok("POST", "/conflicts", body)["origin"] == "person"
    assert api.send("POST", "/conflicts", body).status_code == 409
    metrics = api.get("/metrics")
    assert (metrics["warnings"], metrics["missed"], metrics["false_positive_rate"]) == (0, 1, None)


@pytest.mark.parametrize(
    ("outcome", "status", "entry"),
    [
        ("", "open", "in_force"),
        ("false_positive", "dismissed", "in_force"),
        ("withdraw", "resolved", "in_force"),
        ("abandon", "resolved", "rejected"),
    ],
)
def test_judging_in_the_proposal_form(api, web, outcome, status, entry):
    old = api.decide(OLD)
    posted = {"what": NEW, "record": "decision", "outcome-1": outcome, "rationale-1": "Because"}
    assert web.post("/p/acme/propose/", posted).status_code == 302
    assert api.get("/conflicts/CONFLICT-001")["status"] == status
    assert api.get("/entries/2")["status"] == entry
    assert api.status(old) == ("superseded" if outcome == "withdraw" else "in_force")


def test_open_conflicts_show_on_the_overview_and_both_sides_to_members_only(api, web, client):
    clash(api)
    api.configure(public=True)
    paths = ("/p/acme/", "/p/acme/entries/1/", "/p/acme/entries/2/")
    assert all("/conflicts/1/" in web.get(path).text for path in paths)
    client.logout()
    assert not any("/conflicts/" in client.get(path).text for path in paths)


def test_whoever_loses_a_race_is_offered_the_undoing_as_on_a_fresh_page(api, web):
    clash(api)
    judge(api, "abandon")
    form, ticked = {"outcome": "withdraw", "rationale": "No"}, 'name="reinstate" checked'
    assert ticked in web.post("/p/acme/conflicts/1/", form | {"seen": 0}).text
    assert ticked not in web.post("/p/acme/conflicts/1/", form | {"seen": 1}).text
