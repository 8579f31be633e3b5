"""Records as a CSV or xlsx file that a person can read, and that imports again."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from decisions.formats.logged import Logged
from decisions.formats.sheets.cells import guarded, joined
from decisions.formats.sheets.columns import EXPORTED, OTHER_FIELDS, Field
from decisions.formats.statuses import LABELS
from decisions.ledger import payloads

_CELL_CHARS = 32_767
# XML cannot carry these, so xlsx spells them _x000B_. Text that looks so is escaped as well.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4})")
_BLANK = re.compile(r"\A[ \t\n](?=\s*\Z)")  # a cell of spaces alone would be read as empty
_NONCHARACTERS = re.compile("[\ufffe\uffff]")


def write_csv(records: Iterable[Logged]) -> bytes:
    text = io.StringIO(newline="")
    # Quotes everywhere, or an Excel that splits at semicolons could find a formula after one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(field.label for field in EXPORTED)
    writer.writerows([guarded(_text(record, field)) for field in EXPORTED] for record in records)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the BOM


def write_xlsx(records: Iterable[Logged]) -> bytes:
    # Imported here, as openpyxl is slow to load and only this needs it.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    rows = [[_pieces(_text(record, field)) for field in EXPORTED] for record in records]
    # Text too long for one cell runs on in further columns, after the usual ones.
    places = [(n, 0) for n in range(len(EXPORTED))]
    for n in range(len(EXPORTED)):
        places += [(n, part) for part in range(1, max((len(row[n]) for row in rows), default=0))]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Decisions")
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(places))}{len(rows) + 1}"
    for number, (n, _) in enumerate(places, 1):
        sheet.column_dimensions[get_column_letter(number)].width = EXPORTED[n].width
    wrapped, unwrapped = Alignment(vertical="top", wrap_text=True), Alignment(vertical="top")

    def cell(text: str, bold: bool = False) -> Any:
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # openpyxl takes "=…" for a formula
        made.number_format = "@"  # and so would Excel, once the cell is edited
        made.alignment = wrapped if len(text) < 600 else unwrapped
        if bold:
            made.font = Font(bold=True)
        return made

    sheet.append([cell(_header(EXPORTED[n], part), bold=True) for n, part in places])
    for row in rows:
        sheet.append([cell(row[n][part]) if part < len(row[n]) else None for n, part in places])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _header(field: Field, part: int) -> str:
    return f"{field.label} (continued {part})" if part else field.label


def _text(record: Logged, field: Field) -> str:
    if field.name == "id":
        return payloads.text(record.id)
    if field.name == "status":
        return LABELS[record.status]
    if field.name == "other":
        other = {name: record.fields[name] for name in OTHER_FIELDS if record.fields.get(name)}
        return payloads.dump(other) if other else ""
    value = (record.links if field.kind == "link" else record.fields).get(field.name)
    if field.kind in ("link", "words", "phrases"):
        return joined(payloads.texts(value), field.kind) if value else ""
    return ", ".join(payloads.texts(value)) if isinstance(value, list) else payloads.text(value)


def _escape(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"


def _pieces(text: str) -> list[str]:
    """The text, escaped, in as many cells as it needs."""
    escaped = _BLANK.sub(_escape, _UNWRITABLE.sub(_escape, text))
    if len(escaped.encode("utf-16-le")) // 2 <= _CELL_CHARS:  # Excel counts UTF-16 units
        return [_NONCHARACTERS.sub("\ufffd", escaped)] if text else []
    middle = len(text) // 2
    return _pieces(text[:middle]) + _pieces(text[middle:])
