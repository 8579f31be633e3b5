"""Decides what a row's appearance means: merged rows, headings, errors, strike-through and links.

A reader takes these in at a glance, but most are only hints, so they become doubts.
"""

import re
from statistics import median

from decisions.imports.formats.records import Doubt, Log, LogRecord, Remark
from decisions.imports.formats.sheets.formatting import RowFormat
from decisions.imports.formats.statuses import chosen_status, parse_status
from decisions.ledger.payloads import WHERE_DECIDED, WHERE_DECIDED_ROW

Rows = dict[str, list[str]]  # by "row 12"

# Excel translates these, and a CSV file holds them as text.
_ERROR = re.compile(r"#(?:N/[AD]|NV|[¡¿]?[A-ZА-ЯÄÖÜ/0_]{3,12}[!?])|Err:5\d\d")
_DOUBTED_AS = {"status": "status", "timestamp": "date"}
_USUAL_CELLS = 3  # beside rows as full as this, a lone cell may be a heading
_HEADING_WORDS = 3
_QUOTED_CHARS = 300
_PLAIN = RowFormat()


class Appearance:
    """Call `prepare` before the rows become records, and `apply` on each record."""

    def __init__(self, log: Log, formats: dict[str, RowFormat]) -> None:
        self._log, self._formats = log, formats
        self._fields = [column.field for column in log.columns]
        self._what = self._fields.index("what")
        self._doubts: dict[str, list[Doubt]] = {}

    def prepare(self, rows: Rows) -> Rows:
        """The rows that may be records."""
        if hidden := [where for where in rows if self._format(where).is_hidden]:
            cause = "Some rows are hidden or filtered out in the sheet, and are read all the same."
            self._log.doubts.append(Doubt("text", cause, ", ".join(hidden)[:_QUOTED_CHARS]))
        rows = self._without_headings(self._join_merged(rows))
        return {where: row for where, row in rows.items() if self._clear_errors(where, row)}

    def _format(self, where: str) -> RowFormat:
        return self._formats.get(where, _PLAIN)

    def _doubt(self, where: str, field: str, cause: str, source: str, suggestion: str = "") -> None:
        doubt = Doubt(field, cause, source[:_QUOTED_CHARS], suggestion)
        self._doubts.setdefault(where, []).append(doubt)

    def _join_merged(self, rows: Rows) -> Rows:
        """A decision that is merged over rows is one record, unless they disagree on a field."""
        single = [n for n, f in enumerate(self._fields) if f in ("id", "status", "timestamp")]
        joined: Rows = {}
        added: dict[tuple[str, int], list[str]] = {}
        last = ""
        for where, row in rows.items():
            is_continued = self._format(where).merged >> self._what & 1
            if is_continued and not last:
                self._log.skipped.append(Remark(where, "It is part of the header."))
            elif is_continued and all(row[n] in ("", joined[last][n]) for n in single):
                for n, cell in enumerate(row):
                    if cell and cell != joined[last][n]:
                        added.setdefault((last, n), []).append(cell)
            else:
                joined[last := where] = row
        for (where, n), cells in added.items():
            joined[where][n] = "\n".join(dict.fromkeys([joined[where][n], *cells])).strip()
        return joined

    def _without_headings(self, rows: Rows) -> Rows:
        """A heading is one cell that is merged across the table."""
        filled = {where: len(row) - row.count("") for where, row in rows.items()}
        is_sheet = self._log.source == "spreadsheet"  # a page finds its own; a list has none
        is_full = is_sheet and bool(filled) and median(filled.values()) >= _USUAL_CELLS
        kept, heading = {}, ""
        for where, row in rows.items():
            lone = max(row) if filled[where] == 1 and len(row) > 1 else ""
            if lone and self._format(where).is_merged_across:
                heading = lone
                self._log.skipped.append(Remark(where, f"'{heading[:80]}' is a heading."))
                continue
            kept[where] = row
            if lone and not row[self._what]:
                heading = lone
            elif lone and is_full:
                cause = "The row has nothing but this text, so it may be a heading."
                self._doubt(where, "title", cause, lone)
            if heading and len(heading.split()) <= _HEADING_WORDS and not self._status_cell(row):
                status = parse_status(heading)
                if status and status != "in_force":
                    cause = "It has no status, but the heading above it may be one."
                    self._doubt(where, "status", cause, heading, status)
        return kept

    def _status_cell(self, row: list[str]) -> str:
        return row[self._fields.index("status")] if "status" in self._fields else ""

    def _clear_errors(self, where: str, row: list[str]) -> bool:
        """Empties the cells that show an error in place of a field. False if the decision does."""
        for n, cell in enumerate(row):
            if not (cell.startswith(("#", "Err:")) and self._fields[n] and _ERROR.fullmatch(cell)):
                continue
            field = self._fields[n]
            cause = f"Its '{self._log.columns[n].header}' cell shows an error in place of a value."
            if field == "what":
                self._log.skipped.append(Remark(where, cause))
                return False
            if field != "status":
                row[n] = ""
            if field != "status" or not chosen_status(self._log, cell):
                # An unreadable "Replaced by" may hide a successor.
                about = "status" if field == "superseded_by" else _DOUBTED_AS.get(field, "text")
                self._doubt(where, about, cause, cell)
        return True

    def apply(self, record: LogRecord, row: list[str]) -> None:
        format = self._format(record.where)
        for n, address in format.links.items():
            self._keep_link(record, n, row[n], address)
        if format.struck or format.revised:
            self._doubt_strike_through(record, row, format)
        # Only a decision can wait as a proposal.
        record.doubts += [
            doubt._replace(field="text", suggestion="") if "type" in record.fields else doubt
            for doubt in self._doubts.pop(record.where, [])
        ]

    def _keep_link(self, record: LogRecord, n: int, text: str, address: str) -> None:
        """After the text where that is prose, and otherwise in a row of the context."""
        field, header = self._fields[n], self._log.columns[n].header
        if not text or address.removeprefix("mailto:").rstrip("/") in text:
            return
        if field in ("why", "body"):
            record.fields[field] += f" ({address})"
        elif isinstance(context := record.fields.setdefault("context", {}), dict):
            name = {"": header, WHERE_DECIDED: WHERE_DECIDED_ROW}.get(field, f"{header} link")
            context[name] = f"{context[name]} ({address})" if name in context else address

    def _doubt_strike_through(self, record: LogRecord, row: list[str], format: RowFormat) -> None:
        where, is_doubted = record.where, False
        for n in (self._what, *(n for n in range(len(row)) if n != self._what)):
            field, header = self._fields[n], self._log.columns[n].header
            marked, is_struck = format.revised.get(n, ""), format.struck >> n & 1
            # Where most of a decision is struck, the rest is usually a remark on why.
            ends = is_struck or (field == "what" and len(marked) > 2 * len(row[n]))
            if ends and field in ("what", "status") and not is_doubted:
                is_doubted = True
                if record.status == "in_force":
                    cause = f"Its '{header}' cell is struck through, so it may no longer hold."
                    self._doubt(where, "status", cause, marked or row[n], "retired")
            if marked:
                cause = f"The struck-through words in its '{header}' cell are left out."
                self._doubt(where, "title" if field == "what" else "text", cause, marked)
            elif is_struck and field and field != "status" and not is_doubted:
                cause = f"Its '{header}' cell is struck through, and is read all the same."
                self._doubt(where, "date" if field == "timestamp" else "text", cause, row[n])
