"""Logs that are one page, a list of records, or ADRs in other markup."""

import json

import pytest

from decisions.errors import BadInput
from decisions.imports.formats.archives import files_at, zipped
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Ambiguous, Choices
from decisions.imports.run import preview_import, run_import

TWO = [
    ("Lend books for a month", "in_force", "2027-01-05"),
    ("Charge late fees", "rejected", "2027-02-16"),
]
HEADINGS = """# Library decisions

## L-1: Lend books for a month

**Date:** 2027-01-05
**Status:** Accepted
**Why:** Two weeks is too short.

## L-2: Charge late fees

**Date:** 2027-02-16
**Status:** Rejected
**Why:** They keep children away.
"""
TABLE = """| Date | Decision | Status |
|---|---|---|
| 2027-01-05 | **Lend books for a month** | Accepted |
| 2027-02-16 | Charge late fees | Rejected |
"""
RECORDS = [
    {"title": what, "status": status.replace("_", " "), "decisionDate": day}
    for what, status, day in TWO
]
YAML = "".join(
    f"- title: {r['title']}\n  status: {r['status']}\n  date: {r['decisionDate']}\n"
    for r in RECORDS
)
SHAPES = {
    "headings.md": HEADINGS,
    "pasted.txt": HEADINGS.replace("#", "").replace("*", "").replace("\n ", "\n"),
    "bold.md": "**1. Lend books for a month**\n\nDate: 2027-01-05\n\n**2. Charge late fees**\n\n"
    "Date: 2027-02-16 · Status: rejected\n",
    "ruled.md": HEADINGS.replace("short.\n\n", "short.\n---\n"),
    "dated.md": "## 2027-01-05 — Lend books for a month\nText.\n"
    "## Charge late fees (2027-02-16, rejected)\nText.\n",
    "german.md": HEADINGS.replace("Date:", "Datum:").replace("Rejected", "Abgelehnt"),
    "sections.md": "# Log\n## ADR-1 Lend books for a month\n### Date\n2027-01-05\n"
    "### Decision\nWe do.\n"
    "## ADR-2 Charge late fees\n### Date\n2027-02-16\n### Status\nRejected\n",
    "properties.md": "## Lend books for a month\n\n| Field | Value |\n|-|-|\n"
    "| Date | 2027-01-05 |\n\n"
    "## Charge late fees\n\n| Field | Value |\n|-|-|\n| Date | 2027-02-16 |\n"
    "| Status | Rejected |\n",
    "indexed.md": "# Log\n\n| ID | Title | Status | Date |\n|-|-|-|-|\n"
    "| L-1 | Loans | Accepted | 2027-01-05 |\n"
    "| L-2 | Fees | Rejected | 2027-02-16 |\n\n## L-1: Lend books for a month\nText.\n"
    "## L-2: Charge late fees\nText.\n",
    "table.md": f"# Notes\n\n{TABLE}",
    "table.txt": TABLE,
    "tabs.txt": "Date\tDecision\tStatus\n2027-01-05\tLend books for a month\tAccepted\n"
    "2027-02-16\tCharge late fees\tRejected\n",
    "bullets.md": "- 2027-01-05: Lend books for a month\n- **2027-02-16** Charge late fees\n"
    "  - Status: rejected\n",
    "lines.txt": "5 Jan 2027 - Lend books for a month\n16 Feb 2027 - Charge late fees (rejected)\n",
    "grouped.md": "# Decisions\n## Accepted\n- 2027-01-05: Lend books for a month\n"
    "## Rejected\n- 2027-02-16: Charge late fees\n",
    "days.md": "## 2027-01-05\n- Lend books for a month\n## February 16, 2027\n"
    "- [Rejected] Charge late fees\n",
    "labels.txt": "Date: 2027-01-05\nDecision: Lend books for a month\n\nDate: 2027-02-16\n"
    "Decision: Charge late fees\nStatus: rejected\n",
    "page.html": "<h1>Log</h1><h2>Lend books for a month</h2><p><b>Date:</b> 2027-01-05</p>"
    "<h2>Charge late fees</h2><p>Date: 2027-02-16<br>Status: Rejected</p>",
    "log.rst": "Log\n===\n\nLend books for a month\n----------------------\n\n:Date: 2027-01-05\n\n"
    "Charge late fees\n----------------\n\n:Date: 2027-02-16\n:Status: Rejected\n",
    "log.adoc": "= Log\n\n|===\n|Date |Decision |Status\n\n|2027-01-05\n"
    "|Lend books for a month\n|Accepted\n\n"
    "|2027-02-16\n|Charge late fees\n|Rejected\n|===\n",
    "unlabelled.md": HEADINGS.replace("**Status:** Rejected", "\n_Rejected_\n"),
    "choices.md": TABLE.replace("Decision", "Choice"),
    "coloured.md": HEADINGS.replace("## L-1", "\x1b[32m## L-1"),
    "fenced.json": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "fenced.yaml": f"```yaml\n{YAML}```\n",
    "log.yaml": YAML,
    "yaml.txt": YAML,
    "keyed.yml": "L-1:\n  title: Lend books for a month\n  date: 2027-01-05\n"
    "L-2:\n  <<: {status: rejected}\n  title: Charge late fees\n  date: 2027-02-16\n",
    "log.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps(
        {"title": "Ours", "date": "2027-03-01", "decisions": RECORDS}, indent=1
    ),
}


def read(name, text, **choices):
    return read_files({name: text.encode()}, Choices(**choices))


def seen(log):
    return [(r.fields["what"], r.status, r.fields["timestamp"]) for r in log.records]


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("saved", ["utf-8", "utf-16"])
def test_each_shape_gives_the_same_decisions(name, saved):
    text = SHAPES[name].replace("\n", "\r\n") if saved == "utf-16" else SHAPES[name]
    assert seen(read_files({name: text.encode(saved)}, Choices())) == TWO


def test_a_word_file_is_split_like_any_page():
    lines = SHAPES["lines.txt"].splitlines()
    body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines)
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    word = zipped({"[Content_Types].xml": b"<Types/>", "word/document.xml": document.encode()})
    assert seen(read_files({"log.docx": word}, Choices())) == TWO


def test_an_entry_keeps_its_id_reason_text_and_links():
    old, new = read("log.md", HEADINGS.replace("Accepted", "Superseded by L-02")).records
    assert (old.id, old.where, old.fields["why"]) == ("L-1", "line 3", "Two weeks is too short.")
    assert (old.status, old.links) == ("superseded", {"superseded_by": [new.ref]})
    assert "late fees" not in old.fields["body"]


def test_a_log_that_grows_at_the_top_adds_only_what_is_new(project):
    text = HEADINGS.replace("Accepted", "Superseded by L-2").replace("Rejected", "Accepted")
    list(run_import(project, {"log.md": text.encode()}, Choices(), user=None))
    statuses = {record.id: record.status for record in project.records.all()}
    assert (statuses["L-1"], statuses["L-2"]) == ("superseded", "in_force")
    longer = text.replace("## L-1", "## L-3: Open on Sundays too\n\n## L-1")
    plan = preview_import(project, {"log.md": longer.encode()}, Choices())
    assert [line.value["id"] for line in plan.new] == ["L-3"]


def test_a_heading_that_names_a_subject_gives_way_to_the_decision():
    text = (
        "# Decisions\n## Loan length\n**Our choice:** A month\n**Why:** Slow readers.\n"
        "## Fees\n**Decision:**\n"
    )
    assert seen(read("a.md", text)) == [
        ("Loan length: A month", "in_force", ""),
        ("Fees", "proposed", ""),
    ]


def test_open_questions_are_proposals_and_templates_are_reported():
    text = (
        "# Decisions\n## Template\n- Decision:\n## Loans\n"
        "1. **Lend to St. Anne's school** because it asked.\n## Open questions\n- Sunday hours\n"
    )
    log = read("a.md", text)
    assert seen(log) == [
        ("Lend to St. Anne's school", "in_force", ""),
        ("Sunday hours", "proposed", ""),
    ]
    assert [str(remark) for remark in log.skipped] == [
        "line 2: The section 'Template' is not read."
    ]


@pytest.mark.parametrize(
    "inside",
    [
        "### 1. Books\n**Why:** Cheap.\n### 2. Discs\n**Why:** Popular.",
        "- 2027-01-05: start\n- 2027-02-16: finish",
        TABLE,
    ],
)
def test_one_adr_stays_one_decision(inside):
    text = (
        f"# Record our decisions\n## Status\nAccepted\n## Context\nWe forget.\n## Decision\n"
        f"{inside}\n"
    )
    log = read("a.md", text)
    assert (log.split, seen(log)) == ("whole", [("Record our decisions", "in_force", "")])


def test_a_pasted_list_is_split_and_a_pasted_adr_is_not():
    assert len(read("Pasted", "- Lend books\n- Open late\n").records) == 2
    pasted = "Charge fees\n\nStatus\nRejected\n\nContext\nBooks are late.\n\nDecision\nWe charge.\n"
    assert seen(read("Pasted", pasted)) == [("Charge fees", "rejected", "")]


def test_a_person_can_choose_another_split():
    assert read("a.md", HEADINGS).splits == {"heading": 2, "whole": 1}
    assert len(read("a.md", HEADINGS, split="whole").records) == 1
    with pytest.raises(Ambiguous, match="--split heading") as asked:
        read("a.md", HEADINGS, split="day")
    assert asked.value.splits == {"heading": 2, "whole": 1}


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("a.csv", b"%PDF-1.7\n", "a PDF"),
        ("a", b"\x89PNG\r\n", "an image"),
        ("a.doc", b"\xd0\xcf\x11\xe0\0\0", r"old Word file \(.doc\)"),
        ("a.txt", b"Decisions\nWe met on Monday, as ever.\nIt rained.\n", "prose"),
        ("a.md", b"# Decision log\n\nNothing yet.\n", "prose"),
        ("a.html", b"<p>Welcome, all.</p>", "prose"),
        ("a.json", b'[{"title": "Lend"},]', "JSON is broken at line 1"),
        ("a.yaml", b"port: 80\n", "YAML holds no list"),
        ("a.yaml", b"- title: a: b\n", "YAML is broken at line 1"),
        ("a.yaml", b"[" * 50, "nested too deeply"),
    ],
)
def test_a_refusal_names_what_it_was_given(name, data, said):
    with pytest.raises(BadInput, match=said):
        read_files({name: data}, Choices())


def test_folders_in_other_markup_keep_their_links_and_include_no_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("Not for the ledger")
    old = (
        f"1. Lend\n=======\n\nStatus\n------\n\nSuperseded by :doc:`0002-sell`\n\n"
        f".. include:: {other}\n"
    )
    new = "= 2. Sell\n:revdate: 2027-02-16\n\n== Status\n\nAccepted\n"
    first, second = read_files(
        {"0001-lend.rst": old.encode(), "0002-sell.adoc": new.encode()}, Choices()
    ).records
    assert first.links == {"superseded_by": [second.ref]}
    assert "Not for the ledger" not in first.fields["body"]
    assert (second.fields["source_ref"], second.fields["timestamp"]) == (
        "0002-sell.adoc",
        "2027-02-16",
    )


def test_a_log_in_a_folder_is_never_one_decision():
    files = {"DECISIONS.md": HEADINGS.encode(), "README.md": b"# Library"}
    assert seen(read_files(files, Choices())) == TWO
    log = read_files(files | {"0001-open.md": b"# Open late\nStatus: accepted"}, Choices())
    assert len(log.records) == 1
    assert "DECISIONS.md: a log of 2 decisions: import it by itself" in map(str, log.skipped)


def test_a_confluence_space_gives_only_its_decisions():
    def page(title, *properties):
        rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in properties)
        return (
            f'<span id="title-text">Library : {title}</span><div class="page-metadata">Created by '
            f'<span>A Clerk</span> on Feb 16, 2027</div><div id="main-content"><table>'
            f"{rows}</table>"
            "<p>Words.</p></div><p>Document generated by Confluence on Jun 01, 2027</p>"
        ).encode()

    files = {
        "1.html": page("Lend books for a month", ("Status", "DECIDED"), ("Date", "05 Jan 2027")),
        "2.html": page("Charge late fees", ("Status", "DECIDED"), ("Outcome", "Rejected")),
        "3.html": page("Staff picnic"),
    }
    log = read_files(files, Choices())
    assert seen(log) == TWO
    assert [remark.where for remark in log.skipped] == ["3.html"]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "log-headings.md": "superseded 01-12, in_force 02-03, in_force 03-20",
        "log-table.md": "in_force 01-12, rejected 02-03, in_force 03-20",
        "log-bullets.md": "in_force 01-12, in_force 02-03",
        "log-by-day.md": "in_force 01-12, in_force 01-12",
        "log.yaml": "in_force 01-12, rejected 02-03",
        "0001-slice-on-request.rst": "in_force 01-12",
        "0001-weigh-dough.adoc": "in_force 01-12",
        "rst-folder": "in_force 01-12, rejected 02-03",
        "confluence-markdown": "rejected 02-03, rejected 02-03, in_force 02-03",
        "confluence-html": "in_force 02-03",
    }.items(),
)
def test_the_shared_samples(samples, name, expected):
    found = seen(read_files(files_at(samples / "logs" / name), Choices()))
    assert ", ".join(f"{status} {day[5:]}" for _, status, day in found) == expected
