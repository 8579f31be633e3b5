"""The method `language_model`, against a loopback stand-in for the model."""

import json
import re

import pytest
from django.test import Client

from conflicts import language_model_check
from conflicts.models import Conflict, PendingCheck
from decisions.ledger.lock import holds_lock
from decisions.ml import language_model as client
from decisions.models import LanguageModelSettings
from tests.support.chat_stand_in import FAILURES, chat_server

REGION, UK = "Sellers: US + Canada only", "Open up to UK brands"
TRIAL, LONGER_TRIAL = "The free trial lasts 14 days", "The free trial lasts 30 days"
REACT, SVELTE = "Use React for the core UI", "Rewrite the dashboard in Svelte"
REASON = "The UK is outside the US and Canada."
PROPOSE, SETTINGS = "/p/acme/propose/", "/p/acme/settings/"


def finding(**changes):
    return {
        "decision": 1,
        "decision_quote": "US + Canada only",
        "proposal_quote": "UK brands",
        "reason": REASON,
        "kind": "contradiction",
        "confidence": "certain",
    } | changes


def replying(*findings):
    return lambda request: {"findings": list(findings)}


@pytest.fixture
def model(api, language_model):
    """The project has three decisions, and a model that sees the clash in UK."""
    language_model.ids = [api.decide(what) for what in (REGION, TRIAL, REACT)]
    api.configure(check_method="language_model")
    language_model.reply = lambda request: {"findings": [finding()] * (UK in request.question)}
    return language_model


def warnings(answer):
    return [(m["what"], m["basis"]) for m in answer["matches"] if m["level"] == "conflict"]


def live(web, what, answer="", path=PROPOSE, **fields):
    data = {"what": what, "answer": answer, **fields}
    return web.post(path, data, headers={"HX-Request": "true"}).text


def test_a_warning_names_a_decision_and_quotes_both_sides(api, model):
    answer = api.check(UK)
    match = answer["matches"][0]
    assert (answer["method"], warnings(answer)) == ("language_model", [(REGION, "language_model")])
    assert (match["id"], match["reason"]) == (model.ids[0], REASON)
    assert match["quotes"] == {"proposal": "UK brands", "earlier": "US + Canada only"}
    assert UK[slice(*match["spans"]["proposal"][0])] == "UK brands"


@pytest.mark.parametrize(
    "wrong",
    [
        {"decision": 0},
        {"decision": 4},
        {"decision": 2},
        {"decision_quote": "US and Canada only"},
        {"proposal_quote": "British brands"},
        {"proposal_quote": " "},
    ],
)
def test_a_finding_that_does_not_hold_up_is_dropped(api, model, wrong):
    model.reply = replying(finding(**wrong))
    answer = api.check(UK)
    assert (answer["method"], warnings(answer)) == ("ranked", [])
    assert "not in the texts" in answer["notice"]
    model.reply = replying(finding(**wrong), finding())
    answer = api.check(UK, why="They ask for it")
    assert warnings(answer) == [(REGION, "language_model")]
    assert "left out" in answer["notice"]


def test_the_model_overrules_a_weak_rule_but_not_an_exact_one(api, model):
    assert warnings(api.check(SVELTE, method="ranked")) == [(REACT, "rule")]
    assert warnings(api.check(SVELTE)) == []
    assert warnings(api.check(LONGER_TRIAL)) == [(TRIAL, "rule")]
    api.configure(rivals=[["react", "svelte"]])
    assert warnings(api.check(SVELTE)) == [(REACT, "rule")]


def test_sensitivity_and_links_apply_to_the_stored_reply(api, model):
    model.reply = replying(finding(confidence="possible"))
    assert api.check(UK)["status"] == "clear"
    api.configure(sensitivity="high")
    assert api.check(UK)["status"] == "conflict"
    assert api.check(UK, supersedes=model.ids[:1])["status"] == "clear"
    assert len(model.requests) == 1


def test_the_request_has_synonyms_and_dismissals_but_no_names_or_comments(api, model):
    api.configure(synonyms=[["brand", "seller"]])
    made = api.capture(UK, owner="Zoe Quill")
    api.ok("POST", f"/decisions/{made['id']}/comments", {"text": "Between ourselves"})
    api.ok("POST", f"/conflicts/{made['conflicts'][0]}/judgments", {"outcome": "false_positive"})
    api.check("Ship on Fridays")
    context = json.loads(model.requests[-1].context)
    assert context["synonyms"] == [{"words": ["brand", "seller"]}]
    assert context["dismissed"] == [{"n": 1, "what": UK, "why": ""}]
    for private in ("Zoe", "ourselves", api.user.username):
        assert private not in model.requests[-1].text


def test_the_whole_ledger_is_sent_while_it_fits_and_then_the_closest(api, model, load, monkeypatch):
    lines = (
        {"type": "decision", "id": f"D-{n}", "what": f"Shelf {n} holds maps"} for n in range(450)
    )
    load(*(line | {"why": "Near the door. " * 15} for line in lines))
    assert "notice" not in api.check(UK)
    assert len(json.loads(model.requests[-1].context)["decisions"]) == 453
    monkeypatch.setattr(language_model_check, "LEDGER_CHARS", 3_000)
    answer = api.check("Let sellers from France in")
    sent = [each["what"] for each in json.loads(model.requests[-1].context)["decisions"]]
    assert sent[0] == REGION
    assert f"the {len(sent)} closest of 453" in answer["notice"]


def test_recording_costs_nothing_and_records_what_was_shown(web, model):
    assert REASON in live(web, UK, "language_model", why="One\nTwo")
    model.reply = replying()
    web.post(PROPOSE, {"what": UK, "why": "One\r\nTwo", "owner": "Zoe", "record": "decision"})
    conflict = Conflict.objects.get()
    assert (conflict.basis, conflict.method) == ("language_model", "language_model")
    assert (conflict.reason, conflict.model_version) == (REASON, "stand-in")
    assert len(model.requests) == 1
    assert "the language model" in web.get(conflict.get_absolute_url()).text


def test_a_repeated_capture_makes_no_second_call(api, model):
    for _ in range(2):
        api.send("POST", "/capture", {"what": UK}, **{"Idempotency-Key": "one"})
    assert (len(model.requests), Conflict.objects.count()) == (1, 1)


def test_typing_and_opening_pages_make_no_call(web, model):
    assert 'data-reading="language_model"' in live(web, UK)
    assert 'data-reading="language_model"' in web.get("/p/acme/entries/1/correct/").text
    assert model.requests == []
    assert REASON in web.post(PROPOSE, {"what": UK, "check": "1"}).text  # without JavaScript
    assert "data-reading" not in live(web, UK)


def test_a_visitor_causes_no_call(api, model):
    api.configure(public=True)
    live(Client(), UK, "language_model")
    reply = Client().post(f"{api.base}/check", {"proposal": UK}, content_type="application/json")
    assert (reply.status_code, model.requests) == (401, [])


@pytest.mark.parametrize("failure", ["slow", "wrong key", "declined", "prose", "wrong shape"])
def test_a_failure_falls_back_and_never_stops_a_recording(api, model, settings, failure):
    settings.READER_TIMEOUT = 1
    model.reply = lambda request: FAILURES[failure]
    made = api.capture(LONGER_TRIAL)
    assert (made["check"]["method"], warnings(made["check"])) == ("ranked", [(TRIAL, "rule")])
    assert made["notices"][0].startswith("Only the local check ran: the language model")
    assert not PendingCheck.objects.exists()


def test_every_checked_write_asks_outside_the_lock(api, model, monkeypatch, command):
    ask = client.ask

    def ask_unlocked(*args, **kwargs):
        assert not holds_lock()
        return ask(*args, **kwargs)

    monkeypatch.setattr(client, "ask", ask_unlocked)
    proposed = api.capture(UK, type="proposal")
    accepted = api.capture(UK, accepts=proposed["id"])
    assert accepted["conflicts"] == proposed["conflicts"] == ["CONFLICT-001"]
    rewordings = [{"id": accepted["id"], "what": f"{UK} soon"}]
    verdict = {"outcome": "reconcile", "rationale": "Later", "rewordings": rewordings}
    api.ok("POST", "/conflicts/CONFLICT-001/judgments", verdict)
    assert "soon" in model.requests[-1].question
    other = api.decide("Open up to Ohio brands")
    corrected = api.ok("POST", f"/decisions/{other}/corrections", {"what": UK})
    assert (REGION, "language_model") in warnings(corrected["check"])
    api.ok("POST", f"/decisions/{other}/corrections", {"what": "Open up to Texan brands"})
    assert Conflict.objects.filter(is_corrected_away=True).count() == 1
    assert REASON in command("check_proposal", "acme", f"{UK} in May")


def test_the_models_words_are_shown_as_text(web, model):
    model.reply = replying(finding(reason="<script>alert(1)</script>"))
    assert "&lt;script&gt;alert(1)" in live(web, UK, "language_model")


def test_the_local_answer_is_by_meaning_where_installed(api, web, model, models, project):
    assert 'data-reading="full"' in live(web, UK)
    assert 'data-reading="language_model"' in live(web, UK, "full")
    model.reply = lambda request: FAILURES["prose"]
    made = api.capture(UK)
    assert made["check"]["method"] == "meaning"
    assert project.vectors.filter(seq=made["seq"]).exists()


def test_the_method_needs_a_model_to_be_set_up(api):
    for reply in (
        api.send("PATCH", "/settings", {"check_method": "language_model"}),
        api.send("POST", "/check", {"proposal": UK, "method": "language_model"}),
    ):
        assert (reply.status_code, "Site settings" in reply.text) == (400, True)


def test_nothing_is_sent_until_the_project_chooses(api, web, language_model):
    api.decide(REGION)
    assert (
        api.send("POST", "/check", {"proposal": UK, "method": "language_model"}).status_code == 400
    )
    live(web, UK, "language_model")
    assert language_model.requests == []
    assert f"text to {client.endpoint().host}" in web.get(SETTINGS).text


def test_a_new_host_gets_nothing_until_the_admin_agrees(api, web, model):
    old_host = client.endpoint().host
    with chat_server(model.reply) as moved:
        LanguageModelSettings.objects.update(url=moved.url)
        api.configure(window_size=5)
        assert "new host" in api.check(UK)["notice"]
        assert web.post(SETTINGS, {"agree_to_host": "1", "host_shown": old_host}).status_code == 409
        api.check(UK)
        assert moved.requests == []
        shown = re.search(r'name="host_shown" value="(.+?)"', web.get(SETTINGS).text)[1]
        web.post(SETTINGS, {"agree_to_host": "1", "host_shown": shown})
        assert warnings(api.check(UK)) == [(REGION, "language_model")]


@pytest.mark.parametrize(
    ("change", "can_help"),
    [({"daily_calls": 0}, False), ({"agreed": "former.example"}, False), ({}, True)],
)
def test_try_again_is_offered_only_where_it_can_help(web, project, model, change, can_help):
    model.reply = lambda request: FAILURES["prose"]
    if "agreed" in change:
        project.refresh_from_db()
        project.language_model_host = change["agreed"]
        project.save()
    else:
        LanguageModelSettings.objects.update(**change)
    page = live(web, UK, "language_model")
    assert "Only the local check ran" in page
    assert ("Try again" in page) == can_help
