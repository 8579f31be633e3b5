import io
from datetime import date

import pytest
import xlwt

from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.archives import zipped
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Ambiguous, Choices
from tests.imports.formats.test_sheets import xlsx

SHEETS = {
    "Archive": [["Decision"], ["Buy vans"]],
    "Decisions": [["ID", "Decision", "Date"], [7, "Rent vans für Zoë", date(2027, 2, 3)]],
}


def xls(**sheets):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                sheet.write(y, x, value, *[day] * isinstance(value, date))
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods_cell(value):
    said = {
        date: f'"date" office:date-value="{value}"',
        int: f'"float" office:value="{value}"',
        str: '"string"',
    }[type(value)]
    return f"<table:table-cell office:value-type={said}><text:p>{value}</text:p></table:table-cell>"


def ods(last='<table:table-cell table:number-columns-repeated="1024"/>', **sheets):
    padding = f'<table:table-row table:number-rows-repeated="1048000">{last}</table:table-row>'
    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(ods_cell, r))}</table:table-row>" for r in rows)
        + f"{padding}</table:table>"
        for name, rows in sheets.items()
    )
    content = f"<office:spreadsheet>{tables}</office:spreadsheet>"
    return zipped(
        {
            "mimetype": b"application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": b"<manifest:manifest/>",
            "content.xml": f"<office:document-content>{content}</office:document-content>".encode(),
        }
    )


def log_of(data, **choices):
    return read_files({"log": data}, Choices(**choices))


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_the_likeliest_or_the_named_worksheet_is_read(save):
    data = save(**SHEETS)
    log = log_of(data)
    (record,) = log.records
    assert (log.sheet, log.sheets, record.id) == ("Decisions", list(SHEETS), "7")
    assert record.fields == {"what": "Rent vans für Zoë", "why": "", "timestamp": "2027-02-03"}
    assert log_of(data, sheet="archive").records[0].fields["what"] == "Buy vans"
    with pytest.raises(Ambiguous, match="'Archive', 'Decisions'"):
        log_of(data, sheet="Plans")


@pytest.mark.parametrize("save", [xls, ods])
def test_a_cut_workbook_is_refused(save):
    with pytest.raises(BadInput, match="damaged"):
        log_of(save(**SHEETS)[:600])


@pytest.mark.parametrize(
    "last",
    [
        '<table:table-cell table:number-columns-repeated="1024" office:value="1"/>',
        ods_cell("long " * 100),
        ods_cell('<text:s text:c="900"/>'),
    ],
)
def test_an_ods_that_repeats_beyond_the_limits_is_refused(last):
    with pytest.raises(TooLarge):
        log_of(ods(last, **SHEETS))


def test_a_question_keeps_what_was_settled():
    data = xlsx(Log=[["Decision", "Date", "Fate"], ["Rent vans", "03/04/2027", "Rejected"]])
    with pytest.raises(Ambiguous, match="month first") as asked:
        log_of(data, columns={"Fate": "status"})
    assert (asked.value.sheet, asked.value.columns[2].field) == ("Log", "status")
