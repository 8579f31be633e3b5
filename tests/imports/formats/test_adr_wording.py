"""Statuses, links and dates in the words that people use."""

import pytest
from markdown_it import MarkdownIt

from decisions.exports import adr
from decisions.imports.formats.adr import reader as adr_reader
from decisions.imports.formats.dates import read_dates
from decisions.imports.formats.markdown import split_front_matter
from decisions.imports.formats.records import Choices, LogRecord
from decisions.imports.formats.sheets import reader as sheets_reader
from decisions.imports.formats.statuses import parse_status


def read(files, **choices):
    return adr_reader.read_adrs(
        {path: text.encode() for path, text in files.items()}, Choices(**choices)
    )


def third(text):
    """The status of record 3 of four, and every link in the folder."""
    others = {"1-buy.md": "# Buy", "2-lease.md": "# Lease", "4-share.md": "# Share"}
    log = read(others | {"3-rent.md": f"# Rent\n\n{text}\n"})
    links = [
        f"{record.ref[0]} {kind} {other[0]}"
        for record in log.records
        for kind, names in record.links.items()
        for other in names
    ]
    assert (log.warnings, log.unknown_statuses) == ([], {})
    return log.records[2].status, ", ".join(links)


@pytest.mark.parametrize("form", ["## Status\n\n{}", "**Status**: {}"])
@pytest.mark.parametrize(
    ("said", "status", "links"),
    [
        ("Superseded in part by [ADR-4](4-share.md)", "in_force", "4 amends 3"),
        ("Partially superseded by ADR 4", "in_force", "4 amends 3"),
        ("Superseded (in part) by ADR 4", "in_force", "4 amends 3"),
        ("Superseded by ADR 4 (partially)", "in_force", "4 amends 3"),
        ("Superseded by ADR 4 for trucks only", "in_force", "4 amends 3"),
        ("Replaced in part by ADR 4", "in_force", "4 amends 3"),
        ("Accepted; section 2 is superseded by ADR 4", "in_force", "4 amends 3"),
        ("Accepted. Supersedes the fuel clause of ADR 1", "in_force", "3 amends 1"),
        ("Accepted. Supersedes ADR 1 in part", "in_force", "3 amends 1"),
        ("Partly supersedes ADR 1 and replaces ADR 2", "in_force", "3 amends 1, 3 supersedes 2"),
        ("Teilweise ersetzt durch ADR 4", "in_force", "4 amends 3"),
        ("Remplacé en partie par ADR 4", "in_force", "4 amends 3"),
        ("部分被ADR-4取代", "in_force", "4 amends 3"),
        ("Accepted. Builds on ADR 2, which replaces ADR 1.", "in_force", "3 rests_on 2"),
        ("Accepted (ADR 1 was superseded by ADR 2)", "in_force", ""),
        ("Accepted. The old plan is superseded by ADR 2.", "in_force", ""),
        ("Accepted, not superseded by ADR 4", "in_force", ""),
        ("Accepted, drops deprecated vans", "in_force", ""),
        ("Accepted. Supersedes ADR 1. See ADR 2 for prices.", "in_force", "3 supersedes 1"),
        ("Supersedes ADR 1 (itself replaced by ADR 2)", "in_force", "3 supersedes 1"),
        ("Supersedes ADR 1 (Buy) and ADR 2", "in_force", "3 supersedes 1, 3 supersedes 2"),
        ("Ersetzt ADR 1", "in_force", "3 supersedes 1"),
        ("Remplace [Buy](1-buy.md)", "in_force", "3 supersedes 1"),
        ("Accepted, later superseded by ADR 4", "superseded", "3 superseded_by 4"),
        ("Accepted, but it was superseded by ADR 4", "superseded", "3 superseded_by 4"),
        ("Superseded by ADR 4, which amends ADR 1", "superseded", "3 superseded_by 4"),
        ("Superseded by section 2 of ADR 4", "superseded", "3 superseded_by 4"),
        ("Superseded by ADR 4; kept for history only", "superseded", "3 superseded_by 4"),
        ("Superseded by [Partial sharing](4-share.md)", "superseded", "3 superseded_by 4"),
        ("Superseded by\n[ADR-4](4-share.md)", "superseded", "3 superseded_by 4"),
        ("Superseded\nby ADR 4", "superseded", "3 superseded_by 4"),
        ("Superseded by [Share\nthe vans](4-share.md)", "superseded", "3 superseded_by 4"),
        ("Superseded\nin part by ADR 4", "in_force", "4 amends 3"),
        ("Durch ADR 4 ersetzt", "superseded", "3 superseded_by 4"),
        ("Sustituida por ADR 4", "superseded", "3 superseded_by 4"),
        ("已被 ADR-4 取代", "superseded", "3 superseded_by 4"),
    ],
)
def test_what_a_status_says(form, said, status, links):
    assert third(form.format(said)) == (status, links)


@pytest.mark.parametrize(
    ("text", "status", "links"),
    [
        ("Prices come from ADR 1, which was\nsuperseded by ADR 2.", "in_force", ""),
        ("We once had a plan to buy, long since\nreplaced by ADR 2.", "in_force", ""),
        ("Date: 2027-01-05\nsupersedes ADR 1", "in_force", "3 supersedes 1"),
        ("Superseded in part by:\n\n- ADR 4", "in_force", "4 amends 3"),
        ("## Partly supersedes\n\n- ADR 1", "in_force", "3 amends 1"),
        ("Vervangen door: ADR 4", "superseded", "3 superseded_by 4"),
        ("**Status:**\nRejected", "rejected", ""),
        ("## Data\n\nWe keep the mileage.", "in_force", ""),
    ],
)
def test_what_the_text_says(text, status, links):
    assert third(text) == (status, links)


@pytest.mark.parametrize(
    ("status", "rejected", "date", "day", "decision"),
    [
        ("Status", "Abgelehnt", "Datum", "5. März 2027", "Entscheidung"),
        ("Statut", "Rejetée", "Date", "vendredi 5 mars 2027", "Décision"),
        ("Estado", "Rechazada", "Fecha", "5 de marzo de 2027", "Decisión"),
        ("Situação", "REJEITADO", "Data", "5 de março de 2027", "Decisão"),
        ("Stato", "Respinta", "Data", "5 marzo 2027", "Decisione"),
        ("Status", "Afgewezen", "Datum", "5 mrt. 2027", "Besluit"),
        ("状态", "已拒绝", "日期", "2027年3月5日", "决策"),
        ("Status", "Won’t Do", "Date", "05/Mar/27 9:15 AM", "Decision"),
    ],
)
def test_each_language_as_a_page_and_as_a_sheet(status, rejected, date, day, decision):
    page = f"# Rent\n\n{date}: {day}\n\n## {status}\n\n{rejected}\n\n## {decision}\n\nWe rent."
    sheet = f"{decision};{status};{date}\nWe rent.;{rejected};{day}\n"
    (record,), (row,) = (
        read({"1.md": page}).records,
        sheets_reader.read_sheet(sheet.encode(), Choices()).records,
    )
    assert (record.fields["why"], row.fields["what"]) == ("We rent.", "We rent.")
    for found in (record, row):
        assert (found.status, found.fields["timestamp"]) == ("rejected", "2027-03-05")


def test_an_unknown_status_is_counted_until_a_person_says_what_it_means():
    said = ["Parked", "Parked", "❌", "Closed"]
    files = {f"{n}.md": f"# Rent {n}\nStatus: {word}" for n, word in enumerate(said)}
    sheet = "Decision,Status\n" + "".join(f"Rent {n},{word}\n" for n, word in enumerate(said))
    chosen = {"parked": "retired", "❌": "rejected", "Closed": "rejected"}
    for reader in (
        lambda **choices: read(files, **choices),
        lambda **choices: sheets_reader.read_sheet(sheet.encode(), Choices(**choices)),
    ):
        assert reader().unknown_statuses == {"Parked": 2, "❌": 1}
        assert [r.status for r in reader().records] == ["proposed"] * 3 + ["in_force"]
        log = reader(statuses=chosen)
        assert [r.status for r in log.records] == ["retired", "retired", "rejected", "rejected"]
        assert (log.unknown_statuses, log.warnings) == ({}, [])


@pytest.mark.parametrize("said", ["Nicht gültig", "Partially accepted", "No aceptado"])
def test_a_qualified_acceptance_is_not_in_force(said):
    assert parse_status(said) is None


def test_the_reason_starts_with_the_decision_under_any_such_heading():
    text = (
        "# Vans\n## Context\nDemand varies.\n## Related decisions\nFuel.\n## Key decisions\nRent."
    )
    assert read({"1.md": text}).records[0].fields["why"] == "Rent.\n\nDemand varies."


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("2027-03-12 (amended 2027-04-01)", "2027-03-12"),
        ("12 March 2027, at the board meeting", "2027-03-12"),
        ("2027-03-12; revised in May", "2027-03-12"),
        ("March 12, 2027 9:00 AM → March 16, 2027", "2027-03-12"),
        ("2027-03-12/2027-03-16", "2027-03-12"),
        ("13.03.2027 bis 16.03.2027", "2027-03-13"),
        ("12–16 March 2027", "2027-03-12"),
        ("March 12-16, 2027", "2027-03-12"),
        ("Dec 28 to Jan 3, 2028", "2027-12-28"),
        ("March 2027 (roughly)", "2027-03"),
        ("2027-02-30 (guessed)", None),
        ("before 2027-03-12", None),
    ],
)
def test_a_remark_or_a_range_gives_the_first_day(written, day):
    assert read_dates([written], "") == [day]


def exported():
    fields = {"what": "Buy", "why": "Cheap.", "timestamp": "2027-01-05", "owner": "Fleet"}
    old = LogRecord("", fields | {"tags": ["van care", "cost"]}, "superseded", "A")
    new = LogRecord("", {"what": "Rent", "why": "Easy."}, id="B", links={"supersedes": ["A"]})
    return {name: data.decode() for name, data in adr.each_file([old, new])}


def test_an_export_gives_its_status_to_madr_and_to_log4brains():
    text = exported()["0001-buy.md"]
    assert split_front_matter(text)[0]["status"] == "superseded by ADR-0002"
    # log4brains renders the whole file, and reads the first list above any second-level heading.
    listed = MarkdownIt().render(text).partition("<h2>")[0].partition("<ul>")[2]
    assert listed.partition("</ul>")[0].strip().split("\n") == [
        '<li>Status: superseded by <a href="0002-rent.md">0002-rent</a></li>',
        "<li>Date: 2027-01-05</li>",
        "<li>Deciders: Fleet</li>",
        "<li>Tags: van-care, cost</li>",
    ]


def test_an_edit_wins_in_the_list_as_in_the_front_matter():
    files = exported() | {"0003-share.md": "# Share"}
    files["0001-buy.md"] = files["0001-buy.md"].replace("makers: Fleet", "makers: Depot")
    files["0002-rent.md"] = files["0002-rent.md"].replace(
        "- Status: accepted", "- Status: superseded by [0003-share](0003-share.md)"
    )
    old, new, _ = read(files).records
    assert (old.fields["owner"], old.fields["tags"]) == ("Depot", ["van care", "cost"])
    assert (new.status, new.links["superseded_by"]) == ("superseded", ["0003-share.md"])
    assert "body" not in new.fields


@pytest.mark.parametrize("cells", ["Superseded in part by D-2,", "Partly superseded,D-2"])
def test_a_row_that_is_superseded_in_part_is_amended(cells):
    sheet = f"ID,Decision,Status,Superseded by\nD-1,Buy,{cells}\nD-2,Rent,Accepted,\n"
    old, new = sheets_reader.read_sheet(sheet.encode(), Choices()).records
    assert (old.status, old.links, new.links) == ("in_force", {}, {"amends": ["D-1"]})
