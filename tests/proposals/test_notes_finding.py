"""Which lines of notes and chats are taken for decisions. The examples are model-written."""

import json
from datetime import date
from itertools import count

import pytest

from conflicts.models import PastedNotes
from conflicts.proposals.notes import finder
from conflicts.proposals.notes.finder import find_drafts
from conflicts.proposals.notes.reading import meeting_date
from decisions.errors import ModelsUnavailable
from decisions.ml.loaded import models_in

KINDS = [
    *("conclusion", "links", "missed", "not-agreed", "verdict", "wrapped-link"),
    pytest.param("procedure", marks=pytest.mark.xfail(reason="The model misses the motion.")),
]
RETRACTED = """Ada: right, we're moving the stand-up to nine from Monday
Bo: sounds good
Cy: the Lisbon office isn't in until ten
Ada: oh, scrap that then, I take back the stand-up move
"""


def drafts_in(text, models=None):
    return find_drafts(text, models and models_in(models)).drafts


def ask(web, text):
    url = "/api/v1/projects/acme/notes/drafts"
    return web.post(url, {"text": text}, content_type="application/json").json()


@pytest.mark.parametrize(
    ("text", "why", "owner"),
    [
        ("RESOLVED: orders close at 6pm because bakers sleep.", "Bakers sleep", ""),
        ("Decisions:\n- Orders close at 6pm\n\nThe van is late", "", ""),
        ("DECISION: orders close at 6pm. Owner: Zoë", "", "Zoë"),
        ("Decision: orders close at 6pm\nWhy: bakers sleep\nOwner: @zoe", "Bakers sleep", "zoe"),
        ("|Decision|Why|Owner|\n|-|-|-|\n|Orders close at 6pm|Sleep|Zoë|", "Sleep", "Zoë"),
        ("Decision: orders close at 6pm\n  - Action: tell the shops\nOwner: Bo", "", ""),
        ("Decision: none\nDecision: orders close at 6pm\nAgreed: Orders close at 6pm", "", ""),
    ],
)
def test_an_explicit_label_needs_no_model(text, why, owner):
    found = [(each.what, each.why, each.owner) for each in drafts_in(text)]
    assert found == [("Orders close at 6pm", why, owner)]


def test_a_plain_cue_needs_no_model_and_the_page_says_so_first(web):
    notes = """- Agreed that refunds take 5 days
- Agreed that the room was cold
- Agreed to drop the fax line
- Agreed to disagree on the logo
- The supplier decided to raise prices
- We're going with Stripe because it is cheaper
- We're going with Adyen?
- Not agreed that we hire"""
    found = [each.what for each in drafts_in(notes)]
    assert found == [
        "Refunds take 5 days",
        "Agreed to drop the fax line",
        "We're going with Stripe",
    ]
    assert "finds lines that start like" in web.get("/p/acme/from-notes/").text


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_minutes_gives_its_decisions_and_no_more(models, samples, kind):
    name = f"notes-{kind}.txt"
    expected = json.loads((samples / "inputs/expected.json").read_text())[name]["decisions"]
    found = [each.what for each in drafts_in((samples / "inputs" / name).read_text(), models)]
    assert len(found) == len(expected), found
    for what, words in zip(found, expected, strict=True):
        assert words in what
        assert "http" not in what


def test_a_draft_keeps_the_speakers_words(models):
    chat = "Ada: should we cap the exports or leave them open?\nBo: Leave them open. No cap."
    [draft] = drafts_in(chat, models)
    assert (draft.what, sorted(draft.lines)) == ("Leave them open. No cap", [1, 2])


def test_a_question_keeps_its_answer_and_the_title_above_it_gives_the_date(models, web):
    notes = (
        "Pricing sync, 3 May 2024\n\nAnn: Should we cap the referral bonus?\n"
        "Bo: Yeah, do that. No cap.\nThere was no consensus on the name.\nAnn: Bye.\nBo: Bye."
    )
    reply = ask(web, notes)
    assert [each["what"] for each in reply["drafts"]] == [
        "Should we cap the referral bonus? Yeah, do that. No cap"
    ]
    assert reply["date"] == "2024-05-03"


def test_a_lack_of_agreement_is_no_decision(models):
    assert drafts_in("There was no consensus on the name.\nAda to send the deck.", models) == []


def test_an_objection_or_a_task_is_not_the_reason(models):
    notes = "- Decision: drop the fax line\n  - Bo thinks it is a mistake\n  - Ada to tell shops"
    assert [(each.what, each.why) for each in drafts_in(notes, models)] == [
        ("Drop the fax line", "")
    ]


def test_a_retraction_is_shown_with_its_draft(models, web):
    reply = ask(web, RETRACTED)
    assert (reply["drafts"], [each["retracted_on"] for each in reply["retracted"]]) == ([], [4])
    page = web.post("/p/acme/from-notes/", {"text": RETRACTED}, follow=True).text
    assert "Line 4 seems to take this back" in page


def test_the_api_counts_every_line_and_writes_nothing(web):
    reply = ask(web, "\nSync, 3 May 2024\r\n\fBo is away\nDecision: bill monthly")
    assert reply["drafts"] == [{"what": "Bill monthly", "why": "", "owner": "", "lines": [4]}]
    assert reply["date"] == "2024-05-03"
    assert "the models are not installed" in reply["notice"]
    assert not PastedNotes.objects.exists()


def test_labels_are_still_found_when_the_models_fail():
    class Busy:
        def states_of(self, pairs):
            raise ModelsUnavailable("the models are busy.")

    found = find_drafts("Hello\nDecision: bill monthly", Busy())
    assert [each.what for each in found.drafts] == ["Bill monthly"]
    assert found.notice.endswith("the models are busy.")


def test_long_notes_say_where_the_model_stopped(models, monkeypatch):
    clock = count(step=finder.READING_SECONDS * 0.6)
    monkeypatch.setattr(finder, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    found = find_drafts("Hello all.\n" * 9 + "Decision: bill monthly", models_in(models))
    assert [each.lines for each in found.drafts] == [[10]]
    assert found.notice.startswith("From line 5 on")


@pytest.mark.parametrize(
    ("top", "day"),
    [
        ("bakehouse catchup Tues 15 Dec", "2026-12-15"),
        ("#payments\n\nThursday, December 3rd", "2026-12-03"),
        ("Council\nMinutes of the meeting held on 12 February 2024", "2024-02-12"),
        ("Sync 25/11/2026", "2026-11-25"),
        ("Mon 15 Dec", "None"),
        ("Launch is on 20 Jan", "None"),
        ("Last meeting: 1 Dec 2026", "None"),
    ],
)
def test_the_date_is_found_near_the_top(top, day):
    assert str(meeting_date(top.splitlines(), date(2027, 1, 2))) == day


def test_a_draft_rests_on_nothing_under_another_heading():
    [draft] = drafts_in("# Billing\nDecision: bill monthly\n# Vans\nWhy: the old one broke")
    assert (draft.why, draft.lines) == ("", [2])
