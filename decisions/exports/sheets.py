"""Records as a CSV or xlsx file that a person can read, and that imports again."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO, Any

from decisions import limits
from decisions.imports.formats.records import PLAN_LINKS, LogRecord
from decisions.imports.formats.sheets.cells import escape_formula, join_list
from decisions.imports.formats.sheets.columns import (
    ALL_FIELDS,
    EXPORTED,
    OTHER_FIELDS,
    PLAN_COLUMNS,
    Field,
)
from decisions.imports.formats.statuses import LABELS
from decisions.ledger import payloads

_STATUSES = LABELS | {"done": "Done"}
_WIDTH = 20
_MAX_CONTEXT_COLUMNS = 200

_CELL_CHARS = 32_767
# XML cannot carry these, so xlsx spells them _x000B_. Text that looks so is escaped as well.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4})")
_BLANK = re.compile(r"\A[ \t\n](?=\s*\Z)")  # a cell of spaces alone would be read as empty
_NONCHARACTERS = re.compile("[\ufffe\uffff]")


class _Layout:
    """An export's columns: the standard ones, a plan's if needed, then imported context."""

    def __init__(self) -> None:
        self._fields = EXPORTED
        self._context_headers: dict[str, str] = {}  # each header, by its lower case
        self._reserved = {field.label.casefold() for field in (*EXPORTED, PLAN_COLUMNS[0])}

    @property
    def widths(self) -> dict[str, int]:
        """Each column's width by header, in column order."""
        ours = {field.label: field.width or _WIDTH for field in self._fields}
        return ours | dict.fromkeys(self._context_headers.values(), _WIDTH)

    def add_columns_for(self, record: LogRecord) -> None:
        if record.fields.get("type") in payloads.PLAN_TYPES and self._fields is EXPORTED:
            self._fields = EXPORTED + PLAN_COLUMNS
            self._reserved = {field.label.casefold() for field in ALL_FIELDS}
            self._context_headers = {
                key: h for key, h in self._context_headers.items() if key not in self._reserved
            }
        for header, value in _context(record).items():
            if (
                len(self._context_headers) < _MAX_CONTEXT_COLUMNS
                and _is_text(value)
                and self._is_importable(header)
            ):
                self._context_headers.setdefault(header.casefold(), header)

    def _is_importable(self, header: str) -> bool:
        return (
            0 < len(header) <= limits.NAME_CHARS
            and header.isprintable()
            and header == " ".join(header.split())
            and header.casefold() not in self._reserved
            and "(continued " not in header
        )

    def cells(self, record: LogRecord) -> dict[str, str]:
        """By header. Context that has no column goes under "Other fields"."""
        context = _context(record)
        kept = {
            h: v
            for h, v in context.items()
            if self._context_headers.get(h.casefold()) == h and _is_text(v)
        }
        other = {name: record.fields.get(name) for name in OTHER_FIELDS}
        if kept:
            other["context"] = {h: value for h, value in context.items() if h not in kept}
        other = {name: value for name, value in other.items() if value}
        cells = {field.label: _cell_text(record, field, other) for field in self._fields}
        return cells | {header: str(value) for header, value in kept.items()}


def _context(record: LogRecord) -> payloads.Fields:
    context = record.fields.get("context")
    return context if isinstance(context, dict) else {}


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and payloads.text(value) == value


def _cell_text(record: LogRecord, field: Field, other: payloads.Fields) -> str:
    if field.name == "id":
        return payloads.text(record.id)
    if field.name == "status":
        return _STATUSES[record.status]
    if field.name == "other":
        return payloads.dump(other) if other else ""
    if field.name == "row_type":
        return str(record.fields.get("type", "decision")).capitalize()
    value = (record.links if field.kind == "link" else record.fields).get(field.name)
    if field.name in (*PLAN_LINKS, "files"):
        return join_list(payloads.texts(value), "link") if value else ""
    if field.kind in ("link", "words", "phrases"):
        return join_list(payloads.texts(value), field.kind) if value else ""
    return ", ".join(payloads.texts(value)) if isinstance(value, list) else payloads.text(value)


def csv_chunks(records: Iterable[LogRecord]) -> Iterator[bytes]:
    """It iterates `records` twice, since they decide the columns."""
    layout = _Layout()
    for record in records:
        layout.add_columns_for(record)
    headers = list(layout.widths)
    yield codecs.BOM_UTF8  # Excel needs it
    yield _csv_row(map(escape_formula, headers))
    for cells in map(layout.cells, records):
        yield _csv_row(escape_formula(cells.get(header, "")) for header in headers)


def _csv_row(cells: Iterable[str]) -> bytes:
    row = io.StringIO(newline="")
    # Quotes everywhere, or an Excel that splits at semicolons could find a formula after one.
    csv.writer(row, quoting=csv.QUOTE_ALL).writerow(cells)
    return row.getvalue().encode()


def save_xlsx(records: Iterable[LogRecord], file: IO[bytes]) -> None:
    """It iterates `records` twice, since the longest texts decide the columns."""
    # Imported here, as openpyxl is slow to load and only this needs it.
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    layout, rows, most_parts = _Layout(), 0, Counter[str]()
    for record in records:
        rows += 1
        layout.add_columns_for(record)
        for header, text in layout.cells(record).items():
            if len(text) > _CELL_CHARS // len("_x000B_"):  # a shorter one fits even when escaped
                most_parts[header] = max(most_parts[header], len(_split_into_cells(text)))
    # Text too long for one cell continues in extra columns, after the usual ones.
    widths = layout.widths
    places = [(header, 0) for header in widths]
    places += [(header, part) for header in widths for part in range(1, most_parts[header])]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Decisions")
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(places))}{rows + 1}"
    for number, (header, _) in enumerate(places, 1):
        sheet.column_dimensions[get_column_letter(number)].width = widths[header]

    @cache
    def style(is_wrapped: bool, bold: bool) -> Any:
        """Setting these on each cell would take longer than writing it."""
        sample: Any = WriteOnlyCell(sheet)
        sample.number_format = "@"  # or Excel takes "=…" for a formula once the cell is edited
        sample.alignment = Alignment(vertical="top", wrap_text=is_wrapped or None)
        if bold:
            sample.font = Font(bold=True)
        return sample._style

    def cell(text: str, bold: bool = False) -> Any:
        made = Cell(sheet, row=1, column=1, value=text, style_array=style(len(text) < 600, bold))
        made.data_type = "s"  # openpyxl takes "=…" for a formula
        return made

    sheet.append([cell(_header(header, part), bold=True) for header, part in places])
    try:
        for record in records:
            row = _cells(layout, record)
            sheet.append(
                [cell(row[h][at]) if at < len(row.get(h, ())) else None for h, at in places]
            )
    finally:
        book.save(file)  # even when cancelled: only saving deletes openpyxl's temporary file


def _cells(layout: _Layout, record: LogRecord) -> dict[str, list[str]]:
    return {header: _split_into_cells(text) for header, text in layout.cells(record).items()}


def _header(header: str, part: int) -> str:
    return _split_into_cells(f"{header} (continued {part})" if part else header)[0]


def _escape(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"


def _split_into_cells(text: str) -> list[str]:
    """The text, escaped, in as many cells as it needs."""
    if not text:
        return []
    if len(text) <= _CELL_CHARS:  # escaping only makes it longer
        escaped = _BLANK.sub(_escape, _UNWRITABLE.sub(_escape, text))
        if len(escaped.encode("utf-16-le")) // 2 <= _CELL_CHARS:  # Excel counts UTF-16 units
            return [_NONCHARACTERS.sub("\ufffd", escaped)]
    middle = len(text) // 2
    return _split_into_cells(text[:middle]) + _split_into_cells(text[middle:])
