"""Records as a CSV or xlsx file that a person can read, and that imports again."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from decisions.imports.formats.records import Logged
from decisions.imports.formats.sheets.cells import guarded
from decisions.imports.formats.sheets.layout import Layout

_CELL_CHARS = 32_767
# XML cannot carry these, so xlsx spells them _x000B_. Text that looks so is escaped as well.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4})")
_BLANK = re.compile(r"\A[ \t\n](?=\s*\Z)")  # a cell of spaces alone would be read as empty
_NONCHARACTERS = re.compile("[\ufffe\uffff]")


def write_csv(records: Iterable[Logged]) -> bytes:
    return b"".join(csv_parts(list(records)))


def csv_parts(records: Iterable[Logged]) -> Iterator[bytes]:
    """It goes through `records` twice, since they decide the columns."""
    layout = Layout()
    for record in records:
        layout.make_room(record)
    headers = list(layout.widths)
    yield codecs.BOM_UTF8  # Excel needs it
    yield _csv_row(map(guarded, headers))
    for cells in map(layout.cells, records):
        yield _csv_row(guarded(cells.get(header, "")) for header in headers)


def _csv_row(cells: Iterable[str]) -> bytes:
    row = io.StringIO(newline="")
    # Quotes everywhere, or an Excel that splits at semicolons could find a formula after one.
    csv.writer(row, quoting=csv.QUOTE_ALL).writerow(cells)
    return row.getvalue().encode()


def write_xlsx(records: Iterable[Logged]) -> bytes:
    file = io.BytesIO()
    save_xlsx(list(records), file)
    return file.getvalue()


def save_xlsx(records: Iterable[Logged], file: IO[bytes]) -> None:
    """It goes through `records` twice, since the longest texts decide the columns."""
    # Imported here, as openpyxl is slow to load and only this needs it.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    layout, rows, most_parts = Layout(), 0, Counter[str]()
    for record in records:
        rows += 1
        layout.make_room(record)
        most_parts |= Counter({name: len(parts) for name, parts in _cells(layout, record).items()})
    # Text too long for one cell runs on in further columns, after the usual ones.
    widths = layout.widths
    places = [(header, 0) for header in widths]
    places += [(header, part) for header in widths for part in range(1, most_parts[header])]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Decisions")
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(places))}{rows + 1}"
    for number, (header, _) in enumerate(places, 1):
        sheet.column_dimensions[get_column_letter(number)].width = widths[header]
    wrapped, unwrapped = Alignment(vertical="top", wrap_text=True), Alignment(vertical="top")

    def cell(text: str, bold: bool = False) -> Any:
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # openpyxl takes "=…" for a formula
        made.number_format = "@"  # and so would Excel, once the cell is edited
        made.alignment = wrapped if len(text) < 600 else unwrapped
        if bold:
            made.font = Font(bold=True)
        return made

    sheet.append([cell(_header(header, part), bold=True) for header, part in places])
    try:
        for record in records:
            row = _cells(layout, record)
            sheet.append(
                [cell(row[h][at]) if at < len(row.get(h, ())) else None for h, at in places]
            )
    finally:
        book.save(file)  # also once cancelled: only saving deletes openpyxl's temporary file


def _cells(layout: Layout, record: Logged) -> dict[str, list[str]]:
    return {header: _pieces(text) for header, text in layout.cells(record).items()}


def _header(header: str, part: int) -> str:
    return _pieces(f"{header} (continued {part})" if part else header)[0]


def _escape(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"


def _pieces(text: str) -> list[str]:
    """The text, escaped, in as many cells as it needs."""
    if not text:
        return []
    if len(text) <= _CELL_CHARS:  # escaping only makes it longer
        escaped = _BLANK.sub(_escape, _UNWRITABLE.sub(_escape, text))
        if len(escaped.encode("utf-16-le")) // 2 <= _CELL_CHARS:  # Excel counts UTF-16 units
            return [_NONCHARACTERS.sub("\ufffd", escaped)]
    middle = len(text) // 2
    return _pieces(text[:middle]) + _pieces(text[middle:])
