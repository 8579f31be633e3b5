"""Notes in a project that has chosen the language model, which a stand-in plays."""

import json
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest

from conflicts.proposals.notes import finder, reading
from tests.proposals.test_carried_fields import newest
from tests.proposals.test_from_notes import URL, Drafts
from tests.support.chat_stand_in import FAILURES

NOTES = """Sync, 12.1.26
Mia: could the trial be 30 days? buyers need longer

Tom: do it. Mia takes it
Decision: keep monthly billing
"""
TRIAL = {"what": "The trial lasts 30 days", "why": "Buyers need longer", "owner": "Mia"}
WRITTEN = TRIAL | {"lines": [4, 2], "quote": "do it", "retracted_on": None}
BILLING = WRITTEN | {"what": "Billing stays monthly", "lines": [5], "quote": "keep monthly"}


@pytest.fixture
def model(language_model, api):
    api.configure(check_method="language_model")
    language_model.reply = replying(WRITTEN)
    return language_model


def replying(*drafts, date="12 January 2026", line=1):
    return lambda request: {"date": date, "date_line": line, "drafts": list(drafts)}


def drafts_of(api, text=NOTES):
    return api.ok("POST", "/notes/drafts", {"text": text})


def test_drafts_have_a_reason_an_owner_a_date_and_their_lines(api, model):
    api.decide("Invoices are in euros")
    model.requests.clear()
    expected = {"date": "2026-01-12", "drafts": [TRIAL | {"lines": [2, 4]}], "retracted": []}
    assert drafts_of(api) == drafts_of(api) == expected
    [request] = model.requests
    assert json.loads(request.question)["notes"]["4"] == "Tom: do it. Mia takes it"
    assert "euros" not in request.text


def test_the_page_names_the_host_and_records_the_draft_as_text(api, web, model):
    assert "to the language model at 127.0.0.1" in web.get(URL).text
    model.reply = replying(WRITTEN | {"what": "</textarea><b>30 days</b>"})
    drafts = Drafts(web, NOTES)
    assert "<b>30 days" not in drafts.page
    assert "Line 4</a> Tom: do it" in drafts.page
    drafts.press("decision", drafts.ids[0])
    entry = newest(api)
    assert (entry["what"], entry["owner"]) == ("</textarea><b>30 days</b>", "Mia")
    assert entry["timestamp"].startswith("2026-01-12")


def test_nothing_is_sent_until_the_project_chooses_it(web, api, language_model):
    local = Drafts(web, NOTES)
    assert language_model.requests == []
    api.configure(check_method="language_model")
    language_model.reply = replying(WRITTEN)
    assert [row.what for row in local.rows] == ["Keep monthly billing"]
    assert [row.what for row in Drafts(web, NOTES).rows] == [TRIAL["what"]]


@pytest.mark.parametrize(
    "fault",
    [
        *({"lines": lines} for lines in ([], [2], [4, 3], [4, 99], [-1])),
        *({"quote": quote} for quote in (" ", "go ahead")),
        *({"what": what} for what in (" ", "x" * 2001)),
        {"retracted_on": 99},
    ],
)
def test_a_draft_that_does_not_match_its_lines_is_left_out(api, model, fault):
    model.reply = replying(WRITTEN | fault, BILLING)
    found = drafts_of(api)
    assert [each["what"] for each in found["drafts"]] == [BILLING["what"]]
    assert "Left out 1" in found["notice"]


@pytest.mark.parametrize("day", ["13 January 2026", "12 January 2025", "soon"])
def test_an_invented_owner_or_date_is_dropped(api, model, day):
    model.reply = replying(WRITTEN | {"owner": "Mi"}, date=day)
    found = drafts_of(api)
    assert (found["date"], found["drafts"][0]["owner"]) == (None, "")


def test_a_meeting_is_never_in_the_future(api, model):
    year = date.today().year + 2
    model.reply = replying(date=f"12 January {year}")
    assert drafts_of(api, f"Sync, 12 January {year}")["date"] is None


def test_a_retracted_decision_is_kept_apart(api, model):
    model.reply = replying(WRITTEN | {"retracted_on": 5})
    found = drafts_of(api)
    assert (found["drafts"], found["retracted"][0]["retracted_on"]) == ([], 5)


@pytest.mark.parametrize(
    "reply",
    [FAILURES["wrong key"], FAILURES["cut off"], replying(WRITTEN | {"quote": "invented"})(None)],
)
def test_a_failure_falls_back_to_the_local_reader(api, model, reply):
    model.reply = lambda request: reply
    found = drafts_of(api)
    assert [each["what"] for each in found["drafts"]] == ["Keep monthly billing"]
    assert found["notice"].startswith("The site read these notes itself: the language model")


def test_the_wait_for_a_failed_model_shortens_the_local_reading(api, model, monkeypatch):
    clock = SimpleNamespace(now=0)
    clock.monotonic = lambda: clock.now

    def time_out(request):
        clock.now += 30
        return FAILURES["prose"]

    def read_slowly(pairs):
        clock.now += 1
        return [None] * len(pairs)

    model.reply = time_out
    for module in (finder, reading):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(reading, "models_installed", lambda: True)
    monkeypatch.setattr(reading, "site_models", lambda: SimpleNamespace(states_of=read_slowly))
    # Every line is a likely decision, so that both readings use all their time.
    monkeypatch.setattr(
        finder, "role_scores", lambda read, *_: np.ones((len(read), len(finder.Role)))
    )
    monkeypatch.setattr(finder, "with_passages", lambda scores, *_: scores)
    found = drafts_of(api, "".join(f"We will open shop {n}.\n" for n in range(200)))
    assert "The site read these notes itself" in found["notice"]
    assert 40 <= clock.now <= 45


def test_the_notice_says_when_the_key_is_at_fault(api, model):
    model.reply = lambda request: FAILURES["wrong key"]
    assert "asked for a valid key" in drafts_of(api)["notice"]
