import json

import pytest

from conflicts.sweeps import section_reader
from conflicts.sweeps.finder import findings_in
from conflicts.sweeps.section_reader import MAX_SECTION_CHARS, sections_of
from tests.support.chat_stand_in import FAILURES

DECIDED, SAID = "US + Canada only for launch", "We open up to UK brands in week one."
REASON = "The UK is outside <b>the US</b> and Canada."
PRD = f"""---
author: Maria Quill
---
# Launch

## Trials

The free trial lasts 30 days.

## Markets

Brands sign up online. {SAID}
"""


def finds_the_uk(request, **changes):
    lines = json.loads(request.question)["lines"]
    claim = {"quote": "UK brands", "decision": 1, "decision_quote": "US + Canada only"}
    claim |= {"kind": "contradiction", "reason": REASON}
    return {
        "conflicts": [claim | {"line": x["line"]} | changes for x in lines if "UK" in x["text"]]
    }


@pytest.fixture
def model(api, project, language_model, settings):
    settings.READER_PAIRS = 0
    for what in (DECIDED, "The free trial lasts 14 days."):
        api.ok("POST", "/capture", {"what": what})
    api.configure(check_method="language_model")
    project.refresh_from_db()
    language_model.reply = finds_the_uk
    return language_model


def sweep(api, text=PRD):
    api.ok("PUT", "/documents/PRD.md", {"text": text})
    return api.ok("POST", "/sweeps", {})


def test_a_checked_document_shows_the_models_finding_and_the_exact_rules(model, web, run_jobs):
    url = web.post("/p/acme/check-document/", {"text": PRD}).url
    run_jobs()
    page = web.get(url).text
    assert "2 possible conflicts" in page
    assert "<mark>UK brands</mark>" in page
    assert "outside &lt;b&gt;the US" in page
    assert len(model.requests) == 2
    assert not any("Maria" in request.text for request in model.requests)


def test_a_project_that_has_not_chosen_it_sends_nothing(model, api, project):
    api.configure(check_method="ranked")
    project.refresh_from_db()
    assert [found.line for found in findings_in(project, "PRD.md", PRD)] == [8]
    assert sweep(api)["method"] == "ranked"
    assert model.requests == []


def test_a_sweep_files_it_once_and_pays_only_for_changed_sections(model, api, project):
    first = sweep(api)
    assert (first["method"], first["compared"]["sections_read"]) == ("language_model", 2)
    conflict = project.conflicts.get(basis="language_model")
    assert conflict.reason == REASON
    assert list(conflict.evidence.values_list("line", "quote")) == [(0, DECIDED), (12, SAID)]
    second = sweep(api, PRD.replace("30 days.", "30 days.\n\nIt needs no card."))
    assert (second["conflicts"], second["seen_again"]) == ([], sorted(first["conflicts"]))
    assert len(model.requests) == 3
    assert conflict.evidence.get(position="B").line == 14


@pytest.mark.parametrize(
    "wrong",
    [
        {"quote": "British brands"},
        {"quote": " "},
        {"decision_quote": "US only"},
        {"decision": 0},
        {"decision": 2},
        {"decision": 3},
        {"line": 1},
        {"line": 99},
    ],
)
def test_a_claim_that_does_not_match_what_was_sent_is_dropped(model, project, wrong):
    model.reply = lambda request: finds_the_uk(request, **wrong)
    found = findings_in(project, "PRD.md", PRD)
    assert [each.line for each in found] == [8]
    assert "were dropped" in found.notice


@pytest.mark.parametrize("failure", ["wrong key", "prose", "declined"])
def test_a_failure_loses_no_other_finding_and_closes_nothing(model, api, project, failure):
    model.reply = lambda r: FAILURES[failure] if "trial" in r.question else finds_the_uk(r)
    first = sweep(api)
    assert len(first["conflicts"]) == 2
    assert "did not read 1 of 2 sections, in PRD.md" in first["notices"][0]
    model.reply = lambda request: FAILURES[failure]
    assert sweep(api, f"{PRD}\nSupport is by mail.\n")["compared"]["sections_unread"] == 2
    assert [each.status for each in project.conflicts.all()] == ["open", "open"]


def test_a_run_keeps_to_its_budget_and_the_next_goes_on(model, project, monkeypatch):
    monkeypatch.setattr(section_reader, "MAX_NEW_SECTIONS", 1)
    first, second = (findings_in(project, "PRD.md", PRD) for _ in range(2))
    assert "at most 1 new sections" in first.notice
    assert (len(first), len(second), second.notice, len(model.requests)) == (1, 2, "", 2)


def test_a_sweep_starts_with_what_the_last_one_left_unread(model, api, monkeypatch):
    monkeypatch.setattr(section_reader, "MAX_NEW_SECTIONS", 1)
    for name in "abc":
        api.ok("PUT", f"/documents/{name}.md", {"text": f"Plan {name} is simple."})
    for number in range(3):
        api.ok("POST", "/capture", {"what": f"Office {number} opens"})
        api.ok("POST", "/sweeps", {})
    asked = {request.question for request in model.requests if request.purpose == "document"}
    assert len(asked) == 3


def test_sections_are_bounded_and_hold_every_line():
    text = "# A\n\n```\n# not a heading\n```\n## B\n### C\n" + "It is so. " * 2000 + "\nEnd\n"
    sections, lines = sections_of(text), text.split("\n")
    assert [line.number for line in sections[0].lines] == [1, 3, 4, 5]
    assert sections[-1].headings == ["A", "B", "C"]
    assert sum(line.text.count("It is so.") for s in sections for line in s.lines) == 2000
    for section in sections:
        assert sum(len(line.text) for line in section.lines) <= MAX_SECTION_CHARS
        assert all(line.text in lines[line.number - 1] for line in section.lines)
