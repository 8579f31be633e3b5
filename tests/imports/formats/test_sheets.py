import io
import zipfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.records import Ambiguous, Choices
from decisions.imports.formats.sheets.reader import read_sheet

CLEAN = "ID,Decision,Date,Owner\n1,Rent vans,2027-02-23,Zoë\n2,Open at nine,,Ana\n"


def log_of(text, **choices):
    return read_sheet(text if isinstance(text, bytes) else text.encode(), Choices(**choices))


def contents(log):
    return [(record.id, record.status, record.fields) for record in log.records]


def xlsx(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


HEADERS = {
    "what": "Decision,Decision Made,Decision Description,Title,Outcome",
    "why": "Rationale,Reason,Why,Context,Background",
    "owner": "Owner,Decision Maker(s),Deciders,Made by,Approved By,Approver",
    "timestamp": "Date,Decision Date,Date Raised",
    "review_on": "Review Date",
    "domain": "Category,Domain,Decision Area",
}


@pytest.mark.parametrize(
    ("field", "header"), [(f, h) for f, headers in HEADERS.items() for h in headers.split(",")]
)
def test_common_headers(field, header):
    log = log_of(f"{header},{'Notes' if field == 'what' else 'Decision'}\n2027-02-23,Rent vans")
    assert log.records[0].fields[field] == "2027-02-23"
    assert log.columns[0].field == field


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("in_force", "Accepted,APPROVED,Active,Decided,Resolved,Implemented,Completed,✅ Done,"),
        ("proposed", "Proposed,Draft,Pending,Open,In review,Tentative"),
        ("rejected", "Rejected,Not approved"),
        ("superseded", "Superseded,superceded,Accepted then replaced"),
        ("retired", "Deprecated,Reversed"),
    ],
)
def test_status_words(status, words):
    log = log_of("Decision,Status\n" + "".join(f"Rent vans,{w}\n" for w in words.split(",")))
    assert {record.status for record in log.records} == {status}
    assert not log.warnings and not log.unknown_statuses


def test_unknown_statuses_dates_and_columns_are_kept():
    log = log_of("Decision,Status,Date,Impact\nRent vans,Amber,last spring,High\n")
    (record,) = log.records
    assert (record.status, record.fields["timestamp"]) == ("proposed", "last spring")
    assert record.fields["context"] == {"Status": "Amber", "Impact": "High"}
    assert [warning.where for warning in log.warnings] == ["row 2"]
    assert [(doubt.field, doubt.source) for doubt in record.doubts] == [("status", "Amber")]


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", ", ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n,,,\n\n")),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le")),
        *(title + CLEAN for title in ("Decisions\n\n", "Log,,,\nOwner:,Ana,,\n", "sep=,\n")),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("\n1,", "\n1.0,"),
        CLEAN.replace("vans", "vans\0"),
        CLEAN.replace("Decision,Date", "DECISION , date"),
    ],
)
def test_files_as_people_save_them(saved):
    assert contents(log_of(saved)) == contents(log_of(CLEAN))


def test_the_log_is_found_in_a_workbook():
    rows = [[], ["ID", "Decision", "Date", "Owner"], [1, "Rent vans", date(2027, 2, 23), "Zoë"]]
    risks = [["ID", "Title", "Date", "Owner", "Status"], [1, "Flood"]]
    log = log_of(xlsx(Risks=risks, Decisions=[*rows, [2, "Open at nine", None, "Ana"]]))
    assert contents(log) == contents(log_of(CLEAN))
    assert (log.records[0].where, log.skipped[0].where) == ("row 3", "sheet 'Risks'")


def test_rows_that_are_not_decisions_are_skipped():
    log = log_of(
        "Type,Description\nRisk,Flood\nAction,Call\nDecision,Rent vans\nDecision,\n"
        f"Decision,{'x' * 2001}\n"
    )
    assert [record.fields["what"] for record in log.records] == ["Rent vans"]
    assert [skipped.where for skipped in log.skipped] == ["row 2", "row 3", "row 5", "row 6"]
    assert len(log_of("Category,Decision\nRisk,Insure vans\nFleet,Rent vans").records) == 2


def test_lists_and_links():
    (record,) = log_of(
        "Decision ID,Decision,Status,Tags,Alternatives Considered,Supersedes,Amends\n"
        'D3,Rent vans,Superseded by D4,"R&D, fleet",Buy; Lease,D1; D2,n/a\n'
    ).records
    assert (record.id, record.ref) == ("D3", "D3")
    assert record.links == {"superseded_by": ["D4"], "supersedes": ["D1", "D2"]}
    assert record.fields["tags"] == ["R&D", "fleet"]
    assert record.fields["alternatives"] == ["Buy", "Lease"]


def test_notion_and_confluence_exports():
    old, new = log_of(
        'Name,Date,Supersedes\nBuy vans,"March 3, 2027 4:00 PM",\n'
        "Rent vans,,Buy vans (https://www.notion.so/Buy-vans-1a?pvs=21)\n"
    ).records
    assert (old.fields["timestamp"], new.links) == ("2027-03-03", {"supersedes": [old.ref]})
    (page,) = log_of("Decision,Status,Outcome\nVans,NOT STARTED,Rent them").records
    assert (page.status, page.fields["context"]) == ("proposed", {"Outcome": "Rent them"})


@pytest.mark.parametrize("header", ["Title,Outcome", "Title,Decision", "Aihe,Tulos"])
def test_an_unclear_decision_column_is_asked_for(header):
    text, first = f"{header}\nRent vans,Approved\n", header.split(",")[0]
    with pytest.raises(Ambiguous, match='--column "HEADER=what"') as asked:
        log_of(text)
    assert [column.sample for column in asked.value.columns] == ["Rent vans", "Approved"]
    assert log_of(text, columns={first: "what"}).records[0].fields["what"] == "Rent vans"


@pytest.mark.parametrize("columns", [{"Absent": "why"}, {"Owner": "colour"}, {"Decision": ""}])
def test_a_wrong_mapping_is_refused(columns):
    with pytest.raises(BadInput):
        log_of(CLEAN, columns=columns)


def test_an_unclosed_quote_does_not_swallow_rows():
    with pytest.raises(BadInput, match="row 2"):
        log_of('Decision,Why\n"Rent vans,cheap\nOpen at nine,busy\n')


def test_oversized_workbooks_are_refused():
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "Decision"
    book.save(wide := io.BytesIO())
    with zipfile.ZipFile(big := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for n in range(21):
            file.writestr(f"xl/{n}.xml", bytes(10 * 2**20))
    for file in (wide, big):
        with pytest.raises(TooLarge):
            log_of(file.getvalue())


@settings(deadline=None)
@given(st.sampled_from([b"", b"PK\x03\x04", b"Decision,Date,Tags\n", b"sep="]), st.binary())
def test_garbage_is_read_or_refused(start, rest):
    try:
        log = log_of(start + rest)
    except BadInput:
        return
    assert all(record.fields["what"] for record in log.records)


@pytest.mark.parametrize("wrong", [{"Absent": "why"}, {"Note": "colour"}, {"Note": "owner"}])
def test_one_wrong_column_leaves_the_others_as_chosen(wrong):
    chosen = {"Who": "owner"} | wrong | {"Fate": "status"}
    with pytest.raises(Ambiguous) as asked:
        log_of("Who,Note,Fate,Decision\nAna,x,Rejected,Rent vans\n", columns=chosen)
    who, note, fate, what = asked.value.columns
    assert (who.field, fate.field, what.field) == ("owner", "status", "what")
    assert (bool(note.problem), fate.problem) == ("Note" in wrong, "")


def test_a_fields_own_name_outranks_its_other_headers():
    (record,) = log_of(
        "Decision,Approver,Owner,State,Status,Ref,ID,ts\nVans,Bo,Ana,Ohio,Rejected,x,7,2027-02-03\n"
    ).records
    assert (record.fields["owner"], record.status, record.id) == ("Ana", "rejected", "7")
    assert record.fields["timestamp"] == "2027-02-03"
