"""Reads what a worksheet shows beyond its values, from xlsx, ods and xls files.

That is merged cells, error values, number formats, links, strike-through and hidden rows. Calamine
gives almost none of it, so a second pass streams through the XML.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from decisions.imports.formats.archives import read_member
from decisions.imports.formats.markdown import script_text
from decisions.imports.formats.sheets.number_formats import changes_numbers, format_number

_CHUNK_BYTES = 2**16
_MAX_DEPTH = 100
_MAX_PARTS = 200_000  # of one cell
_CELL_BYTES = 40  # the least that filling a cell costs, which bounds overlapping ranges too
_MAX_COLUMNS = 16_384
_OFF = ("0", "false", "none")
_HYPERLINK = re.compile(r'HYPERLINK\(\s*"([^"#][^"]*)"\s*(?:\)|[,;]\s*(?:"([^"]*)"\s*\))?)', re.I)
# A sheet with none of these and no styles of interest needs no second pass.
_NOTABLE = re.compile(rb"""["']e["']|mergeCell|hyperlink|hidden=|strike|vertAlign|[<:]f[\s>]""")
_RICH_TEXT = re.compile(rb"strike|vertAlign")

Run = tuple[str, bool]  # a stretch of a cell's text, and whether it is struck through


@dataclass(slots=True)
class RowFormat:
    """How one row looks. `struck` and `merged` have a bit for each column, to stay small."""

    struck: int = 0
    merged: int = 0  # the cells that continue the one above
    links: dict[int, str] = field(default_factory=dict)
    revised: dict[int, str] = field(default_factory=dict)  # a partly struck cell, with ~~marks~~
    is_merged_across: bool = False
    is_hidden: bool = False

    def of_columns(self, kept: list[int]) -> "RowFormat":
        """The same, for a table that has only the `kept` columns."""
        return RowFormat(
            self.struck and sum((self.struck >> x & 1) << n for n, x in enumerate(kept)),
            self.merged and sum((self.merged >> x & 1) << n for n, x in enumerate(kept)),
            {n: self.links[x] for n, x in enumerate(kept) if x in self.links},
            {n: self.revised[x] for n, x in enumerate(kept) if x in self.revised},
            self.is_merged_across,
            self.is_hidden,
        )


class Formatter:
    """Rewrites a sheet's cells as they are shown, and collects each row's format.

    `charge` is told the size of all text that is added, and raises once there is too much.
    """

    def __init__(self, rows: list[list[str]], charge: Callable[[int], None]) -> None:
        self.rows, self.charge = rows, charge
        self.formats: defaultdict[int, RowFormat] = defaultdict(RowFormat)
        self.has_uncalculated = False
        self._is_filled = [any(row) for row in rows]

    def text(self, y: int, x: int) -> str:
        return self.rows[y][x] if y < len(self.rows) and x < len(self.rows[y]) else ""

    def show(self, y: int, x: int, text: str) -> None:
        if y >= len(self.rows) or x >= len(self.rows[y]):
            self.charge(_CELL_BYTES * (x + 1 + max(0, y - len(self.rows))))
            self.rows += ([] for _ in range(y + 1 - len(self.rows)))
            self.rows[y] += [""] * (x + 1 - len(self.rows[y]))
        self.charge(max(0, len(text) - len(self.rows[y][x])))
        self.rows[y][x] = text

    def cells(self, top: int, left: int, bottom: int, right: int) -> Iterator[tuple[int, int]]:
        """The positions of a range, as far as the sheet's values reach."""
        for y in range(top, min(bottom + 1, len(self.rows))):
            columns = range(left, min(right + 1, len(self.rows[y])))
            self.charge(_CELL_BYTES * (y > top) + len(columns))
            yield from ((y, x) for x in columns)

    def merge(self, top: int, left: int, bottom: int, right: int) -> None:
        """Repeats the value downwards, so that each row can be read alone."""
        if not (text := self.text(top, left)):
            return
        first = self.formats[top]
        first.is_merged_across |= right > left
        for y in range(top + 1, min(bottom + 1, len(self._is_filled))):
            self.charge(_CELL_BYTES)
            if self._is_filled[y]:
                self.show(y, left, text)
                self.formats[y].merged |= 1 << left
                self.formats[y].struck |= first.struck & 1 << left
                if left in first.links:
                    self.link(y, left, first.links[left])

    def link(self, y: int, x: int, address: str) -> None:
        if address and not address.startswith("#") and self.text(y, x):
            self.charge(_CELL_BYTES + len(address))
            self.formats[y].links[x] = address

    def strike(self, y: int, x: int) -> None:
        if self.text(y, x):
            self.formats[y].struck |= 1 << x

    def show_runs(self, y: int, x: int, runs: list[Run]) -> None:
        """Leaves out the struck words, unless all are struck."""
        kept = "".join(text for text, is_struck in runs if not is_struck)
        if not kept.strip():
            self.strike(y, x)
        elif any(is_struck and text.strip() for text, is_struck in runs):
            marked = "".join(f"~~{text}~~" if is_struck else text for text, is_struck in runs)
            self.charge(len(marked))
            self.formats[y].revised[x] = marked.replace("~~~~", "")
            self.show(y, x, re.sub(" {2,}", " ", kept).strip())
        else:
            self.show(y, x, kept)

    def hide(self, y: int) -> None:
        if y < len(self.rows):
            self.formats[y].is_hidden = True


def _elements(xml: bytes, whole: Container[str], bare: Container[str] = ()) -> Iterator[Element]:
    """Streams the `whole` elements with their content, and the `bare` ones without it.

    Tags lose their prefixes. Text becomes children tagged "", which keeps it in order.
    """
    found: list[Element] = []
    stack: list[Element] = []
    depth = parts = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, parts
        depth, parts, name = depth + 1, parts + 1 if stack else 0, name.rpartition(":")[2]
        if depth > _MAX_DEPTH or parts > _MAX_PARTS:
            raise ValueError("No spreadsheet program writes this.")
        if stack:
            stack.append(SubElement(stack[-1], name, attributes))
        elif name in whole:
            stack.append(Element(name, attributes))
        elif name in bare:
            found.append(Element(name, attributes))

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        if stack and (element := stack.pop()) is not None and not stack:
            found.append(element)

    def text(data: str) -> None:
        if stack:
            SubElement(stack[-1], "").text = data

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text
    for at in range(0, len(xml), _CHUNK_BYTES):
        parser.Parse(xml[at : at + _CHUNK_BYTES])
        yield from found
        found.clear()


def _text_of(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext())


class _Style(NamedTuple):
    number_format: str = ""
    is_struck: bool = False


_PLAIN = _Style()


@lru_cache(maxsize=256)
def _column_index(letters: str) -> int:
    return sum((ord(c) - ord("A") + 1) * 26**n for n, c in enumerate(letters.upper()[:-4:-1])) - 1


def _position(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    return max(0, int(address[len(letters) :] or 1) - 1), max(0, _column_index(letters))


def _range(element: Element) -> tuple[int, int, int, int]:
    first, _, last = element.get("ref", "").replace("$", "").partition(":")
    return *_position(first), *_position(last or first)


def _is_struck(font: Element) -> bool:
    return (strike := font.find("strike")) is not None and strike.get("val") not in _OFF


def _relationship(element: Element) -> str:
    return next((value for name, value in element.items() if name.endswith(":id")), "")


def _xlsx_runs(string: Element) -> list[tuple[str, bool | None]]:
    """None stands for a run that has the cell's own font."""
    runs = []
    for run in string.iterfind("r"):
        text, font = _text_of(run.find("t")).replace("_x000D_", ""), run.find("rPr")
        for script in run.iterfind("rPr/vertAlign"):
            if (position := script.get("val", "")[:3]) in ("sup", "sub"):
                text = script_text(text, position)
        runs.append((text, None if font is None else _is_struck(font)))
    return runs


class XlsxFormats:
    """A workbook's styles, to apply to each of its sheets."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        targets = self._targets("xl/workbook.xml")
        self._paths = {
            sheet.get("name"): posixpath.join("xl", targets.get(_relationship(sheet), ""))
            for sheet in _elements(self._part("xl/workbook.xml"), (), {"sheet"})
        }
        self._styles = self._read_styles()
        strings = self._part("xl/sharedStrings.xml")
        is_needed = any(s.is_struck for s in self._styles.values()) or _RICH_TEXT.search(strings)
        listed = enumerate(_elements(strings if is_needed else b"", {"si"}))
        self._rich_texts = {str(n): runs for n, string in listed if (runs := _xlsx_runs(string))}

    def _part(self, path: str) -> bytes:
        member = self._members.get(posixpath.normpath(path).lstrip("/").lower())
        return read_member(self._archive, member) if member else b""

    def _targets(self, path: str) -> dict[str, str]:
        folder, name = posixpath.split(path)
        listed = _elements(self._part(f"{folder}/_rels/{name}.rels"), (), {"Relationship"})
        return {each.get("Id", ""): each.get("Target", "") for each in listed}

    def _read_styles(self) -> dict[str, _Style]:
        """Only those that change how a cell reads, by index."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS  # slow to load

        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        fonts: dict[str, bool] = {}
        styles, section = [], ""
        sections = {"numFmts", "fonts", "cellStyleXfs", "cellXfs", "dxfs"}
        for each in _elements(self._part("xl/styles.xml"), {"numFmt", "font", "xf"}, sections):
            if each.tag in sections:
                section = each.tag
            elif section == "numFmts":
                codes[each.get("numFmtId", "")] = each.get("formatCode", "")
            elif section == "fonts":
                fonts[str(len(fonts))] = _is_struck(each)
            elif section == "cellXfs":
                code = codes.get(each.get("numFmtId", ""), "")
                is_struck = fonts.get(each.get("fontId", ""), False)
                styles.append(_Style(code if changes_numbers(code) else "", is_struck))
        return {str(n): style for n, style in enumerate(styles) if style != _PLAIN}

    def apply(self, name: str, sheet: Formatter) -> None:
        path = self._paths.get(name, "")
        xml = self._part(path)
        if not (self._styles or self._rich_texts or _NOTABLE.search(xml)):
            return
        targets, y, x = self._targets(path), -1, -1
        for each in _elements(xml, {"c"}, {"row", "mergeCell", "hyperlink"}):
            if each.tag == "c":
                y, x = _position(address) if (address := each.get("r")) else (max(y, 0), x + 1)
                if len(each):
                    self._apply_to_cell(each, sheet, y, x)
            elif each.tag == "row":
                y, x = int(each.get("r", y + 2)) - 1, -1
                if each.get("hidden", "0") not in _OFF:
                    sheet.hide(y)
            elif each.tag == "mergeCell":
                sheet.merge(*_range(each))
            elif target := targets.get(_relationship(each)):
                fragment = f"#{each.get('location')}" if each.get("location") else ""
                for position in sheet.cells(*_range(each)):
                    sheet.link(*position, target + fragment)

    def _apply_to_cell(self, cell: Element, sheet: Formatter, y: int, x: int) -> None:
        style, kind = self._styles.get(cell.get("s", "0"), _PLAIN), cell.get("t", "n")
        value = _text_of(cell.find("v"))
        if kind == "e":
            sheet.show(y, x, value or "#N/A")
        elif kind == "n" and value and style.number_format:
            sheet.show(y, x, format_number(float(value), style.number_format))
        if (formula := cell.find("f")) is not None:
            link = _HYPERLINK.match(_text_of(formula))
            if link and not value:
                sheet.show(y, x, link[2] or link[1])
            elif not value and kind == "n":
                sheet.show(y, x, "#N/A")
                sheet.has_uncalculated = True
            sheet.link(y, x, link[1] if link else "")
        runs = self._rich_texts.get(value) if kind == "s" else None
        if (inline := cell.find("is")) is not None:
            runs = _xlsx_runs(inline)
        if runs:
            sheet.show_runs(y, x, [(t, style.is_struck if s is None else s) for t, s in runs])
        elif style.is_struck:
            sheet.strike(y, x)


class OdsFormats:
    """An ods file stores each cell's text as it is shown, so no number is formatted here."""

    def __init__(self, sheets: dict[str, Formatter]) -> None:
        self._sheets = sheets
        self._struck_styles: dict[str, bool] = {}

    def apply(self, xml: bytes) -> None:
        sheet, merges = None, []
        column_styles: list[str] = []
        rows = columns = range(0)
        whole = {"style", "table-cell", "covered-table-cell"}
        for each in _elements(xml, whole, {"table", "table-column", "table-row"}):
            repeats = max(1, int(each.get("table:number-columns-repeated", 1)))
            if each.tag == "style":
                self._read_style(each)
            elif each.tag == "table":
                sheet, rows = self._sheets.get(each.get("table:name", "")), range(0)
                column_styles = []
            elif each.tag == "table-column":
                style = each.get("table:default-cell-style-name", "")
                column_styles += [style] * min(repeats, _MAX_COLUMNS - len(column_styles))
            elif sheet and each.tag == "table-row":
                count = max(1, int(each.get("table:number-rows-repeated", 1)))
                rows, columns = range(rows.stop, rows.stop + count), range(0)
                if each.get("table:visibility", "visible") != "visible":
                    sheet.hide(rows.start)
            elif sheet and rows:
                columns = range(columns.stop, columns.stop + repeats)
                if len(each):
                    self._apply_to_cells(each, sheet, rows, columns, column_styles)
                    down = int(each.get("table:number-rows-spanned", 1)) - 1
                    across = int(each.get("table:number-columns-spanned", 1)) - 1
                    merges += [(sheet, rows[0], columns[0], down, across)] * bool(down or across)
        for merged, y, x, down, across in merges:
            merged.merge(y, x, y + down, x + across)

    def _read_style(self, style: Element) -> None:
        for text in style.iterfind("text-properties"):
            if line := text.get("style:text-line-through-style"):
                self._struck_styles[style.get("style:name", "")] = line not in _OFF

    def _apply_to_cells(
        self, cell: Element, sheet: Formatter, rows: range, columns: range, defaults: list[str]
    ) -> None:
        paragraphs = cell.findall("p")
        addresses = (a.get("xlink:href", "") for p in paragraphs for a in p.iter("a"))
        formula = _HYPERLINK.search(cell.get("table:formula", ""))
        address = next(addresses, formula[1] if formula else "")
        is_number = cell.get("office:value-type") in ("float", "percentage", "currency")
        for y, x in sheet.cells(rows[0], columns[0], rows[-1], columns[-1]):
            style = cell.get("table:style-name") or "".join(defaults[x : x + 1])
            is_struck = self._struck_styles.get(style, False)
            runs = [run for p in paragraphs for run in (("\n", False), *self._runs(p, is_struck))]
            shown = "".join(text for text, _ in runs[1:])
            if shown and (is_number or cell.get("calcext:value-type") == "error"):
                sheet.show(y, x, shown)
            if any(struck for _, struck in runs):
                sheet.show_runs(y, x, runs[1:])
            sheet.link(y, x, address)

    def _runs(self, element: Element, is_struck: bool) -> Iterator[Run]:
        for child in element:
            if child.tag in ("", "s", "tab", "line-break"):
                yield child.text or ("\n" if child.tag == "line-break" else " "), is_struck
            else:
                style = child.get("text:style-name", "")
                yield from self._runs(child, self._struck_styles.get(style, is_struck))


def apply_xls_formats(source: Any, sheet: Formatter) -> None:
    """`source` is an xlrd sheet, opened with its formatting."""
    book = source.book
    for y, row in enumerate(sheet.rows):
        for x in (x for x, text in enumerate(row) if text):
            cell = source.cell(y, x)
            style = book.xf_list[cell.xf_index]
            if isinstance(cell.value, float) and style.format_key in book.format_map:
                code = book.format_map[style.format_key].format_str or ""
                if changes_numbers(code):
                    sheet.show(y, x, format_number(cell.value, code))
            starts = [(0, style.font_index), *source.rich_text_runlist_map.get((y, x), [])]
            if any(book.font_list[font].struck_out for _, font in starts):
                sheet.show_runs(y, x, list(_xls_runs(row[x], starts, book.font_list)))
    for (y, x), link in source.hyperlink_map.items():
        if link.type == "url":
            sheet.link(y, x, link.url_or_path + (f"#{link.textmark}" if link.textmark else ""))
    for top, below, left, beyond in source.merged_cells:
        sheet.merge(top, left, below - 1, beyond - 1)
    for y, info in source.rowinfo_map.items():
        if info.hidden:
            sheet.hide(y)


def _xls_runs(text: str, starts: list[tuple[int, int]], fonts: list[Any]) -> Iterable[Run]:
    ends = [*(start for start, _ in starts[1:]), len(text)]
    for (start, font), end in zip(starts, ends, strict=True):
        yield text[start:end], bool(fonts[font].struck_out)
