"""The worksheets of an xlsx file."""

import io
import re
import zipfile
from datetime import datetime, time

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from decisions.errors import BadInput, TooLarge
from decisions.formats.sheets.grid import MAX_CELLS, Grid

_EXPANDED_BYTES = 200 * 2**20
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)["']""")
_DECLARED = re.compile(rb"""dimension\s+ref\s*=\s*["'](?:\w+:)?([A-Za-z]+)(\d+)["']""")


def grids_of(data: bytes) -> list[Grid]:
    try:
        _require_modest(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            Grid(
                sheet.name,
                [
                    [_text(cell) for cell in row]
                    for row in book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                ],
                hidden=sheet.visible != SheetVisibleEnum.Visible,
            )
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
    except (BadInput, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise BadInput("This xlsx file is damaged: open it and save it again.") from error


def _require_modest(data: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _EXPANDED_BYTES:
            raise TooLarge("This file expands to more than 200 MB: save the log alone, as CSV.")
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput("This is not an xlsx file: save the log as CSV, TSV or xlsx.")
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as part:
                xml = part.read(member.file_size + 1)
            cells += _area(xml) if b"sheetData" in xml else 0
    if cells > MAX_CELLS:
        raise TooLarge(
            f"The worksheets span more than {MAX_CELLS:,} cells: "
            "delete the unused rows and columns, or save the log as CSV."
        )


def _area(xml: bytes) -> int:
    # The declared size can be false, so the cells' own addresses count too.
    height, letters = xml.count(b"<row"), set()
    for pattern in (_DECLARED, _CELL):
        for found in pattern.finditer(xml):
            letters.add(found[1].upper())
            height = max(height, int(found[2]))
    width = 0
    for letter in max(letters, key=lambda name: (len(name), name), default=b"")[:8]:
        width = width * 26 + letter - ord("A") + 1
    return height * max(width, 1)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\0", "\ufffd")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's precision, and no ".0" on a whole number
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)
