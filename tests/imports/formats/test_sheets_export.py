import csv
import io

import pytest
from openpyxl import load_workbook

from decisions.exports.sheets import csv_chunks, save_xlsx
from decisions.imports.formats.records import LINKS, Choices, LogRecord
from decisions.imports.formats.sheets.reader import read_sheet
from decisions.imports.formats.statuses import LABELS

FORMULAS = ["=SUM(A1)", "+1", "-1", "@A1", "\t=1", " =1"]
TEXTS = [
    *FORMULAS,
    *("'=1", "''-", "'tis", "007", "#N/A", "none", '["a"]', 'a, "b"; c | <script>', " a\r\nb\n"),
    *("a\x0b\x01\u2028b", "_x000B_ _x005F_x0041_ _x0041\x0b", "退款"),
]


def write_csv(records):
    return b"".join(csv_chunks(records))


def write_xlsx(records):
    file = io.BytesIO()
    save_xlsx(records, file)
    return file.getvalue()


def record_of(text, status="in_force", **more):
    fields = dict.fromkeys(("what", "why", "owner", "domain", "body"), text)
    fields |= {"tags": [text, "b"], "alternatives": [text], "context": {"Notes": text}}
    fields |= {"timestamp": "2027-03-01T10:00:00Z", "review_on": "2028-01-02", "confidence": "low"}
    links = {kind: [text, "D-2"] for kind in LINKS}
    return LogRecord("row 2", fields | more, status, text, text, links, is_exported=True)


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
@pytest.mark.parametrize(
    "record",
    [
        *map(record_of, TEXTS),
        *(record_of("Rent vans", status) for status in LABELS),
        record_of("Rent vans", body="😀 line\r\n" * 30_000 + " " * 70_000),
    ],
)
def test_an_export_reads_back_the_same(write, record):
    assert read_sheet(write([record]), Choices()).records == [record]


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_an_empty_export_reads_back(write):
    assert read_sheet(write([]), Choices()).records == []


def test_no_cell_is_a_formula():
    records = [record_of(text) for text in FORMULAS]
    rows = csv.reader(io.StringIO(write_csv(records).decode("utf-8-sig")))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    sheet = load_workbook(io.BytesIO(write_xlsx(records))).active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    assert (sheet.freeze_panes, sheet["A1"].font.bold) == ("A2", True)
