import io

import pytest
import xlwt
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from decisions import limits
from decisions.errors import TooLarge
from decisions.imports.formats.archives import files_at, zipped
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Choices
from decisions.imports.formats.sheets.number_formats import format_number
from tests.imports.formats.test_workbooks import log_of, ods_cell

THREAD = "https://chat.example/t/1"
HEADERS = ["ID", "Decision", "Status", "Discount", "Link"]


def sheet_of(*rows):
    sheet = Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def doubts(record, field):
    return [doubt for doubt in record.doubts if doubt.field == field]


def styled_xlsx():
    sheet = sheet_of(
        HEADERS,
        [7, "Rent vans", "Rejected", 0.15, "Thread"],
        [8, "Buy bikes"],
        [9, "Open at nine", "#N/A"],
        [10, "Close on Mondays", "Approved"],
    )
    sheet["A2"].number_format, sheet["D2"].number_format = '"D-"000', "0%"
    sheet["E2"].hyperlink, sheet["B5"].font = THREAD, Font(strike=True)
    sheet.merge_cells("C2:C3")
    return saved(sheet.parent)


def styled_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Log")
    for x, header in enumerate(HEADERS):
        sheet.write(0, x, header)
    sheet.write(1, 0, 7, xlwt.easyxf(num_format_str='"D-"000'))
    for y, what in enumerate(["Rent vans", "Buy bikes", "Open at nine"], 1):
        sheet.write(y, 1, what)
    sheet.write_merge(1, 2, 2, 2, "Rejected")
    sheet.write(1, 3, 0.15, xlwt.easyxf(num_format_str="0%"))
    sheet.write(1, 4, f"Thread ({THREAD})")  # xlwt cannot write a link
    sheet.row(3).set_cell_error(2, 0x2A)
    sheet.write(4, 1, "Close on Mondays", xlwt.easyxf("font: struck_out on"))
    sheet.write(4, 2, "Approved")
    return saved(book)


def styled_ods():
    def cell(text, attributes='office:value-type="string"'):
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        map(ods_cell, HEADERS),
        [
            cell("D-007", 'office:value-type="float" office:value="7"'),
            cell("Rent vans"),
            cell("Rejected", 'office:value-type="string" table:number-rows-spanned="2"'),
            cell("15%", 'office:value-type="percentage" office:value="0.15"'),
            cell(f'<text:a xlink:href="{THREAD}">Thread</text:a>'),
        ],
        [ods_cell(8), cell("Buy bikes"), "<table:covered-table-cell/>"],
        [
            ods_cell(9),
            cell("Open at nine"),
            cell("#N/A", 'office:string-value="" calcext:value-type="error"'),
        ],
        [
            ods_cell(10),
            cell("Close on Mondays", 'office:value-type="string" table:style-name="ce1"'),
            cell("Approved"),
        ],
    ]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    content = (
        '<office:document-content><office:automatic-styles><style:style style:name="ce1">'
        '<style:text-properties style:text-line-through-style="solid"/></style:style>'
        '</office:automatic-styles><office:spreadsheet><table:table table:name="Log">'
        f"{table}</table:table></office:spreadsheet></office:document-content>"
    )
    return zipped(
        {
            "mimetype": b"application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": b"<manifest:manifest/>",
            "content.xml": content.encode(),
        }
    )


@pytest.mark.parametrize("save", [styled_xlsx, styled_xls, styled_ods])
def test_a_workbook_is_read_as_it_is_shown(save):
    vans, bikes, error, struck = log_of(save(), columns={"Link": "Where it was decided"}).records
    assert (vans.id, vans.status, bikes.status) == ("D-007", "rejected", "rejected")
    context = {"Discount": "15%", "Where it was decided": f"Thread ({THREAD})"}
    assert vans.fields["context"] == context
    assert (error.status, doubts(error, "status")[0].source) == ("proposed", "#N/A")
    assert [doubt.suggestion for doubt in doubts(struck, "status")] == ["retired"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.125, "0%", "13%"),
        (0.155, "0.00%", "15.50%"),
        (1234, r"\D\-000", "D-1234"),
        (7, '"ADR-"General', "ADR-7"),
        (1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "$1,234.50"),
        (-1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "($1,234.50)"),
        (-40, r"#,##0\ [$€-407]", "-40 €"),
        (0.5, "#,##0.00", "0.50"),
        (0, '0;-0;"none"', "none"),
        (2500000, '[>=1000000]0.0,,"M";0', "2.5M"),
        (2027001, "0000-000", "2027-001"),
        (2.5, '0.## "days"', "2.5 days"),
        (2.5, "# ?/?", "2.5"),
        (1e300, "0.0E+00", "1e+300"),
    ],
)
def test_number_formats(value, code, shown):
    assert format_number(value, code) == shown


def test_struck_words_are_left_out_and_reported():
    def revised(old, new):
        return CellRichText(TextBlock(InlineFont(strike=True), old), new)

    sheet = sheet_of(
        ["Decision", "Status"],
        ["Rent vans", revised("Approved", " Rejected")],
        [revised("Monthly ", "Yearly billing for all"), "Approved"],
    )
    vans, billing = log_of(saved(sheet.parent)).records
    assert (vans.status, billing.fields["what"]) == ("rejected", "Yearly billing for all")
    assert doubts(billing, "title")[0].source == "~~Monthly ~~Yearly billing for all"
    assert not doubts(billing, "status")


def test_merged_decisions_headings_and_hidden_rows():
    sheet = sheet_of(
        ["Decision", "Options", "Owner"],
        ["Rent vans", "Buy", "Ana"],
        [None, "Lease"],
        ["Rejected ideas"],
        ["Open at night", "Stay shut", "Bo"],
    )
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("A4:C4")
    sheet.row_dimensions[5].hidden = True
    log = log_of(saved(sheet.parent))
    vans, night = log.records
    assert vans.fields["alternatives"] == ["Buy", "Lease"]
    assert doubts(night, "status")[0].suggestion == "rejected"
    assert [skipped.where for skipped in log.skipped] == ["row 4"]
    assert "row 5" in [doubt.source for doubt in log.doubts]


def test_formulas_without_results_and_links_on_other_fields():
    sheet = sheet_of(
        ["ID", "Decision", "Status"], [f'=HYPERLINK("{THREAD}","D-1")', "Rent vans", "=Z9"]
    )
    (record,) = log_of(saved(sheet.parent)).records
    assert (record.id, record.status) == ("D-1", "proposed")
    assert record.fields["context"]["ID link"] == THREAD


def test_errors_in_a_csv_never_become_fields():
    log = log_of(b"ID,Decision,Owner\n#REF!,Rent vans,#N/A\n2,#VALUE!,Ana\n")
    (record,) = log.records
    assert (record.id, record.fields.get("owner"), log.skipped[0].where) == ("", None, "row 3")


def test_a_merged_cell_cannot_expand_without_bound(monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 200_000)
    sheet = sheet_of(["Decision", "Why"], ["Rent vans", "long " * 2000], *[["Buy bikes"]] * 30)
    assert len(log_of(saved(sheet.parent)).records) == 31
    sheet.merge_cells("B2:B32")
    with pytest.raises(TooLarge):
        log_of(saved(sheet.parent))


def test_more_headers():
    log = log_of(b"Decision,decided_at,DRI,Team,Slack thread\nRent vans,2027-02-03,Ana,Fleet,x\n")
    fields = [column.field for column in log.columns]
    assert fields == ["what", "timestamp", "owner", "domain", "where_decided"]


def test_the_sample_sheets(samples):
    def read(name):
        return read_files(files_at(samples / "inputs" / name), Choices()).records

    merged = read("merged-cells.xlsx")
    assert [record.status for record in merged] == ["in_force"] * 2 + ["rejected"] * 2
    assert merged[1].fields["timestamp"] == "2026-03-14"
    assert read("headers.xlsx")[0].fields["what"] == "Knit with Shetland wool"
    old, new = read("notion-relation.csv")
    assert new.links == {"supersedes": [old.ref]}
