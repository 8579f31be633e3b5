"""The general signs of a misreading: what each must flag, and what it must leave alone."""

import json

import pytest

from decisions.imports.formats.archives import files_at
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.doubts import add_doubts
from decisions.imports.formats.records import Choices, Column, Log, LogRecord


def record(what="Rent vans", id="", labels=None, **fields):
    return LogRecord("here", {"what": what} | fields, id=id, ref=id, labels=labels or {})


def doubted(*records, **parts):
    add_doubts(log := Log("log", list(records), **parts))
    return [doubt.field for doubt in (*log.doubts, *(d for r in records for d in r.doubts))]


@pytest.mark.parametrize(
    "field, misread",
    [
        *(("title", record(what)) for what in ("/12", "Context", "D-7", "Which van?", "Accepted")),
        ("title", record("Brew 20 litres \\- no more")),
        ("date", record(body="# Rent vans\n\n<p>Created: 2026-01-19</p>\n")),
        ("date", record(labels={"ratified at": "22 January 2026"})),
        ("status", record(body='# Rent vans\n\n<span class="pill">REJECTED</span>\n')),
        ("status", record(body="# Rent vans\n\n> Draft\n")),
        ("status", record(body="# Vans\n\n## Context\n\nThis decision was withdrawn in May.")),
        ("status", record(labels={"verdict": "Abgelehnt"})),
        ("status", record("Rent vans (deprecated)")),
        ("record", record("Hub - Decision record template")),
        ("record", record("{short title}")),
        ("record", record(labels={"date": "YYYY-MM-DD"})),
        ("record", record("Assumption: the road stays open")),
        ("record", record("The band may cancel", id="RISK-2")),
    ],
)
def test_a_sign_is_reported(field, misread):
    assert doubted(misread) == [field]
    assert misread.doubts[0].source


@pytest.mark.parametrize(
    "clean",
    [
        record("Use the MADR template"),
        record("Rejected parcels go back to the sender"),
        record("Write dates as YYYY-MM-DD", body="# Write dates as YYYY-MM-DD"),
        record("Risk reviews are monthly", id="R-1"),
        record(labels={"review date": "2027-01-01", "superseded by": "N/A"}),
        record(body="# Vans\n\n| Supersedes | Superseded by |\n| Superseded by | none |"),
        record(body="# Vans\n\n## Status\n\nProposed\n\nAccepted\n\n~~Rejected~~"),
        record(body="# Vans\n\n**Rejected:** drones\n\n## Options\n\nBikes: rejected"),
        record(body="# Vans\n\n## Context\n\nThe lease began on 2020-01-01."),
        record(context={"Option B": "Rejected", "Notes": "Superseded in part by 12"}),
    ],
)
def test_a_clean_record_raises_no_doubt(clean):
    assert doubted(clean) == []


def test_signs_that_compare_records():
    assert doubted(record(), record()) == ["title", "title"]
    assert doubted(record("Rain", id="R-1"), record(id="D-1")) == ["record"]
    assert doubted(record(), columns=[Column("Held", "", "14 March 2026")]) == ["date"]


def test_text_that_is_in_no_record_is_reported():
    page = "# Log\n\nWhat our depot has settled.\n\n- Rent vans\n"
    assert doubted(record(), split="bullet", text=page) == []
    missed = f"{page}\nLater we agreed to paint every gate black.\n"
    assert doubted(record(), split="bullet", text=missed) == ["text"]


@pytest.mark.parametrize("format", ["csv", "xlsx", "adr"])
def test_our_own_export_raises_no_doubt(api, command, tmp_path, format):
    for what in ("Text", "Risk: floods (rejected)"):
        api.decide(what)
    command("export_ledger", "acme", "--format", format, "--out", tmp_path / "out")
    assert "Unsure" not in command("import_ledger", "acme", tmp_path / "out", "--dry-run")


def test_no_sign_demotes_a_record_of_the_real_folders(real_adrs):
    for folder in json.loads((real_adrs / "expected.json").read_text())["folders"]:
        log = read_files(files_at(real_adrs / folder / "adr"), Choices())
        for each in log.records:
            each.doubts.clear()
        add_doubts(log)
        assert not [d for r in log.records for d in r.doubts if d.field in ("status", "record")]
