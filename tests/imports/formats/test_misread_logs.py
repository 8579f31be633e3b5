"""Logs in the shapes of real public ones that are easy to misread, and what readers guess."""

import json
from pathlib import Path

import pytest

from decisions.errors import BadInput
from decisions.imports.formats.archives import files_at
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Choices
from decisions.imports.plan import plan_import
from decisions.imports.run import locked_import, run_import

INPUTS = Path(__file__).parents[2] / "samples/inputs"
EXPECTED = {
    name: case["in_force"]
    for name, case in json.loads((INPUTS / "expected.json").read_text()).items()
    if "in_force" in case
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_leaves_the_right_decisions_in_force(project, name):
    imported = run_import(project, files_at(INPUTS / name), Choices(), user=None)
    if not EXPECTED[name]:
        with pytest.raises(BadInput, match="No decisions"):
            list(imported)
    list(imported)
    found = project.records.filter(type="decision", status="in_force")
    assert len(found) == len(EXPECTED[name])
    for wanted in EXPECTED[name]:
        days = [r.fields["timestamp"] for r in found if wanted["what"] in r.fields["what"]]
        assert days == [wanted["date"] or ""]


def read(files):
    return read_files({name: text.encode() for name, text in files.items()}, Choices())


def folder(text):
    return read({"1-buy.md": "# Buy vans", "2-rent.md": f"# Rent vans\n\n{text}\n"})


def suggestions(log):
    return [d.suggestion for r in log.records for d in r.doubts if d.field == "link"]


@pytest.mark.parametrize(
    "text",
    [
        "Prices rose. This decision **supersedes** [ADR-1](1-buy.md).",
        "This replaces ADR-1 (Buy vans) as of 5 March 2027.",
        "Supersedes: ADR-1 (too dear for us)",
        "| Supersedes | 001 |\n|-|-|\n| Superseded by | none |\n| Notes | ADR 1 |",
        "ADR-1 is superseded.",
    ],
)
def test_a_field_or_a_sentence_that_says_nothing_else_replaces(text):
    log = folder(text)
    assert [r.links for r in log.records] == [{}, {"supersedes": ["1-buy.md"]}]
    assert suggestions(log) == []


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("This replaces ADR-1's opt-out.", "amends 1-buy.md"),
        ("Status: Accepted. Replaces ADR-1's opt-out.", "amends 1-buy.md"),
        ("Replaces the opt-out in ADR-1.", "supersedes 1-buy.md"),
        ("This supersedes ADR-1 when the fleet is small.", "supersedes 1-buy.md"),
        ("Our first plan, since replaced by 001.", "superseded_by 1-buy.md"),
        ("ADR-1 is superseded on weekdays.", "supersedes 1-buy.md"),
    ],
)
def test_any_other_mention_is_a_link_to_confirm(text, suggestion):
    log = folder(text)
    assert [(r.status, r.links) for r in log.records] == [("in_force", {})] * 2
    assert suggestions(log) == [suggestion]


@pytest.mark.parametrize("text", ["This does not supersede ADR-1.", "This replaces 1 van."])
def test_some_sentences_suggest_no_link(text):
    log = folder(text)
    assert (suggestions(log), log.records[1].links) == ([], {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "ID,Decision,Notes\n001,Buy vans,Cheap but since replaced by 002\n002,Rent,\n"),
        (
            "a.yaml",
            "- {id: 001, title: Buy (since replaced by 002)}\n- {id: 002, title: Rent}",
        ),
    ],
)
def test_a_mention_in_a_row_is_a_link_to_confirm(name, text):
    log = read({name: text})
    assert [r.links for r in log.records] == [{}, {}]
    assert suggestions(log) == ["superseded_by 002"]


@pytest.mark.parametrize(
    "shown",
    [
        "![Status](https://img.shields.io/badge/status-rejected-red)",
        '<img src="a.svg" alt="Rejected">',
        "**Status:** <b>Rejected</b>",
        "Author: Ops · Status: Rejected",
        "> This ADR was rejected.",
    ],
)
def test_a_status_is_read_as_it_is_displayed(shown):
    assert folder(f"{shown}\n\n## Context\n\nDear.").records[1].status == "rejected"


@pytest.mark.parametrize(
    ("name", "text", "field"),
    [
        ("1-rent.md", "## Status\nAccepted\n## Decision\nWe rent.", "title"),
        ("1-rent.md", "# Rent vans\nLast updated: 2027-01-05", "date"),
        ("rejected/1-rent.md", "# Rent vans", "status"),
    ],
)
def test_a_guess_is_reported(name, text, field):
    log = read({name: text, "2-sell.md": "# Sell soup"})
    assert field in [d.field for r in log.records if r.ref == name for d in r.doubts]


def test_a_log_of_empty_sections_is_refused():
    text = "# Team decisions\n## Ground rules\nBe brief.\n## This year\n_No decisions yet._\n"
    with pytest.raises(BadInput, match="No decisions"):
        read({"log.md": text})


def test_a_better_reading_of_the_same_files_changes_nothing(project):
    text = "Decided by: Ops\n\nThis supersedes ADR-1, because vans \\- all of them \\- are dear."
    earlier = folder(text)
    rent = earlier.records[1]
    rent.fields["why"] = rent.fields["why"].replace(" - ", " \\- ")
    del rent.fields["owner"]
    rent.links, rent.doubts = {"supersedes": ["1-buy.md"]}, []
    with locked_import(project, earlier, Choices(), user=None) as prepared:
        list(prepared.entries.write())
    assert project.records.filter(status="superseded").count() == 1
    assert not plan_import(project, folder(text), Choices()).new
