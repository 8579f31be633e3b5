"""Reads CSV, TSV, xlsx, xls and ods files into grids of text."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice, pairwise
from typing import Any
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.archives import read_member, require_few_lines, require_text_size
from decisions.imports.formats.encodings import encoding_of
from decisions.imports.formats.records import Remark
from decisions.imports.formats.sheets.cells import unescape_formula
from decisions.imports.formats.sheets.columns import header_score
from decisions.imports.formats.sheets.formatting import (
    Formatter,
    OdsFormats,
    RowFormat,
    XlsxFormats,
    apply_xls_formats,
)

HEADER_ROWS = 50

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_SAMPLE_CHARS = 100_000

_CELLS = ("table:table-cell", "table:covered-table-cell")

_SHARED_TEXT = re.compile(rb"<(?:\w{1,50}:)?si[\s/>]")
_USES_SHARED_TEXT = re.compile(rb"""t\s*+=\s*+["']s["'](?:[^<]{0,200}<(?:\w+:)?v>(\d{1,9})<)?""")
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)["']""")
_DECLARED_SIZE = re.compile(rb"""dimension\s+ref\s*=\s*["'](?:\w+:)?([A-Za-z]+)(\d+)["']""")

_DAYS_TO_YEAR_9999 = 2_950_000


def require_few_cells(count: int) -> None:
    if count > limits.CELLS:
        raise TooLarge(
            f"The table spans more than {limits.CELLS:,} cells: "
            "delete the unused rows and columns, or split the file."
        )


def _require_expanded_size(size: int) -> None:
    if size > limits.EXPANDED_BYTES:
        megabytes = limits.EXPANDED_BYTES // 2**20
        raise TooLarge(
            f"This file expands to more than {megabytes} MB: save the log alone, as CSV."
        )


class _Budget:
    """Counts a workbook's text, as merged cells and links add to it."""

    def __init__(self, limit_memory: bool) -> None:
        self._size, self._limit_memory = 0, limit_memory

    def charge(self, size: int) -> None:
        self._size += size
        _require_expanded_size(self._size)
        if self._limit_memory:
            require_text_size(self._size, limits.WORKBOOK_BYTES)


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\0", "\ufffd")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's precision, and no ".0" on a whole number
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)


@dataclass
class Grid:
    """One sheet's cells, as text."""

    name: str
    rows: list[list[str]]
    hidden: bool = False
    warnings: list[Remark] = field(default_factory=list)
    encoding: str = ""
    default_fields: dict[str, str] = field(default_factory=dict)  # by header
    formats: Mapping[int, RowFormat] = field(default_factory=dict)  # by index in `rows`

    def header(self, chosen: Mapping[str, str]) -> int:
        """The index of the first row that names the most fields."""
        top = self.rows[:HEADER_ROWS]
        filled = [sum(bool(cell.strip()) for cell in row) for row in top]
        widest = max(filled, default=0)
        # A lone cell above a wide table is its title, even if it says "Decisions".
        titles = widest > 2
        return max(
            range(len(top)),
            key=lambda n: (
                filled[n] > titles,
                header_score(top[n], chosen),
                filled[n] * 2 > widest,
            ),
            default=0,
        )

    def fit(self, chosen: Mapping[str, str]) -> tuple[int, int]:
        """Higher for a grid that is more like a decision log."""
        header = self.rows[self.header(chosen)] if self.rows else []
        return header_score(header, chosen), len(header)


# csv's default of 128 kB is less than a decision's body may be.
csv.field_size_limit(max(csv.field_size_limit(), limits.UPLOAD_BYTES))


def delimited_grid(data: bytes, chosen: Mapping[str, str], encoding: str = "") -> Grid:
    """Reads a CSV or TSV file."""
    codec = encoding_of(data, encoding)
    text = _cleaned_text(data.decode(codec, "replace"))
    if declared := _DECLARED.match(text):
        delimiters = declared[1] if declared[1] != '"' else ","
        text = text[declared.end() :]  # Excel does not count this line as a row
    else:
        delimiters = ",;\t|"
    # The right delimiter is the one that reveals a header: csv.Sniffer is misled by prose.
    sample = text[:_SAMPLE_CHARS]
    delimiter = max(
        delimiters, key=lambda d: Grid("", list(islice(_rows(sample, d), HEADER_ROWS))).fit(chosen)
    )
    require_few_lines([text])
    require_few_cells(text.count(delimiter))
    grid = Grid("", [], encoding=codec.removesuffix("-sig"))
    try:
        for row in _rows(text, delimiter, strict=True):
            grid.rows.append(row)
    except csv.Error as error:
        where = f"row {len(grid.rows) + 1}"
        if "end of data" in str(error):
            raise BadInput(f'A quote (") opens in {where} and never closes: close it.') from None
        grid.warnings.append(Remark(where, "A quote (\") is out of place: check this row's text."))
        grid.rows = list(_rows(text, delimiter))
    if "\ufffd" in text:
        grid.warnings.append(Remark("file", "Some characters are unreadable and show as \ufffd."))
    return grid


def _cleaned_text(text: str) -> str:
    if len(_BINARY.findall(text[:2000])) > 20:
        raise BadInput("This is not a spreadsheet: save it as CSV, TSV or xlsx.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\0", "")


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = (line[0] for line in _LINE.finditer(text))  # StringIO would copy it, 4 bytes each
    for row in csv.reader(
        lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict
    ):
        yield [unescape_formula(cell) for cell in row]


def _checked_ods_size(archive: zipfile.ZipFile) -> int:
    """The size with repeated rows and cells expanded. Calamine aborts if it cannot allocate it."""
    if b"spreadsheet" not in read_member(archive, archive.getinfo("mimetype")):
        raise BadInput("This OpenDocument file is no spreadsheet: save it as docx, ods or CSV.")
    extent, parser = _OdsExtent(), expat.ParserCreate()
    parser.StartElementHandler = extent.enter
    parser.CharacterDataHandler = lambda text: extent.add_text(len(text))
    parser.Parse(read_member(archive, archive.getinfo("content.xml")), True)
    return extent.size


@dataclass
class _OdsExtent:
    size: int = 0
    earlier_cells: int = 0  # in the sheets before this one
    # To the last filled cell: LibreOffice pads a sheet with a million empty rows.
    height: int = 0
    width: int = 0
    row: int = 0
    column: int = 0
    row_repeats: int = 1
    cell_repeats: int = 1

    def enter(self, name: str, attributes: dict[str, str]) -> None:
        def count(attribute: str) -> int:
            return max(1, int(attributes.get(attribute, 1)))

        if name == "table:table":
            self.earlier_cells += self.height * self.width
            self.height = self.width = self.row = 0
        elif name == "table:table-row":
            self.row_repeats, self.cell_repeats = count("table:number-rows-repeated"), 1
            self.row, self.column = self.row + self.row_repeats, 0
        elif name in _CELLS:
            self.cell_repeats = count("table:number-columns-repeated")
            self.column += self.cell_repeats
            if values := [v for key, v in attributes.items() if "value" in key or "formula" in key]:
                self.height, self.width = self.row, max(self.width, self.column)
                require_few_cells(self.earlier_cells + self.height * self.width)
                self.add_text(sum(map(len, values)))
        elif name == "text:s":
            self.add_text(count("text:c"))

    def add_text(self, length: int) -> None:
        is_filled = self.row == self.height and self.column <= self.width
        self.size += length * (self.row_repeats * self.cell_repeats if is_filled else 1)
        _require_expanded_size(self.size)


def workbook_grids(data: bytes, *, limit_memory: bool = False) -> list[Grid]:
    """Reads the worksheets of an xlsx or ods file."""
    try:
        budget = _Budget(limit_memory)
        budget.charge(_checked_size(data))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = [
            Grid(
                sheet.name,
                [
                    [_cell_text(cell) for cell in row]
                    for row in book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                ],
                hidden=sheet.visible != SheetVisibleEnum.Visible,
            )
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        book.close()
        _apply_formats(data, grids, budget)
        return grids
    except (BadInput, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise BadInput("This workbook is damaged: open it and save it again.") from error


def _apply_formats(data: bytes, grids: list[Grid], budget: _Budget) -> None:
    sheets = {grid.name: Formatter(grid.rows, budget.charge) for grid in grids}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if {"content.xml", "mimetype"} <= set(archive.namelist()):
            OdsFormats(sheets).apply(read_member(archive, archive.getinfo("content.xml")))
        else:
            formats = XlsxFormats(archive)
            for name, sheet in sheets.items():
                formats.apply(name, sheet)
    for grid in grids:
        grid.formats = sheets[grid.name].formats
        if sheets[grid.name].has_uncalculated:
            cause = "Formulas without a saved result are read as #N/A: open it and save it again."
            grid.warnings.append(Remark("file", cause))


def _checked_size(data: bytes) -> int:
    """Calamine allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _require_expanded_size(sum(member.file_size for member in archive.infolist()))
        if {"content.xml", "mimetype"} <= set(archive.namelist()):
            return _checked_ods_size(archive)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput("This is not an xlsx file: save the log as CSV, TSV or xlsx.")
        parts = [(member.filename, read_member(archive, member)) for member in archive.infolist()]
    sheets = [xml for _, xml in parts if b"sheetData" in xml]
    require_few_cells(sum(map(_area, sheets)))
    shared = [xml for name, xml in parts if "sharedstrings" in name.lower()]
    copied = max((_copied_bytes(xml, sheets) for xml in shared), default=0)
    _require_expanded_size(copied)
    return max(copied, sum(map(len, sheets + shared)))


def _copied_bytes(shared: bytes, sheets: list[bytes]) -> int:
    """A shared string is stored once, but is copied into every cell that uses it."""
    starts = [found.start() for found in islice(_SHARED_TEXT.finditer(shared), limits.CELLS + 1)]
    require_few_cells(len(starts))
    sizes = [end - start for start, end in pairwise([*starts, len(shared)])]
    longest = max(sizes, default=0)
    return sum(
        sizes[int(use[1])] if use[1] and int(use[1]) < len(sizes) else longest
        for xml in sheets
        for use in _USES_SHARED_TEXT.finditer(xml)
    )


def _area(xml: bytes) -> int:
    # The declared size can be false, so the cells' own addresses count too.
    height, letters = xml.count(b"<row"), set()
    for pattern in (_DECLARED_SIZE, _CELL):
        for found in pattern.finditer(xml):
            letters.add(found[1].upper())
            height = max(height, int(found[2]))
    width = 0
    for letter in max(letters, key=lambda name: (len(name), name), default=b"")[:8]:
        width = width * 26 + letter - ord("A") + 1
    return height * max(width, 1)


def xls_grids(data: bytes, *, limit_memory: bool = False) -> list[Grid]:
    """Reads an xls file with xlrd, because a damaged one can make calamine abort the process."""
    import xlrd

    grids, cells, budget = [], 0, _Budget(limit_memory)
    try:
        with xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            on_demand=True,
            ragged_rows=True,
            formatting_info=True,
        ) as book:
            for number in range(book.nsheets):
                sheet = book.sheet_by_index(number)
                require_few_cells(cells := cells + sum(map(sheet.row_len, range(sheet.nrows))))
                rows = [
                    [_xls_cell_text(cell, book.datemode) for cell in row]
                    for row in sheet.get_rows()
                ]
                budget.charge(sum(sum(map(len, row)) for row in rows))
                apply_xls_formats(sheet, shown := Formatter(rows, budget.charge))
                grids.append(Grid(sheet.name, rows, bool(sheet.visibility), formats=shown.formats))
                book.unload_sheet(number)
    except (BadInput, MemoryError):
        raise
    except Exception as error:  # xlrd raises whatever a damaged record happens to cause
        raise BadInput(
            "This file has a password, is damaged or is no workbook: save it as plain xlsx or CSV."
        ) from error
    return grids


def _xls_cell_text(cell: Any, datemode: int) -> str:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_DATE and 1 <= cell.value < _DAYS_TO_YEAR_9999:
        return _cell_text(xlrd.xldate_as_datetime(cell.value, datemode))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return _cell_text(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    return _cell_text(cell.value)
