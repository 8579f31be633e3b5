"""Converts a table's rows into log records."""

import re
from bisect import bisect_left
from collections import Counter
from datetime import date, timedelta

from decisions import limits
from decisions.imports.formats.dates import depend_on_order, read_dates
from decisions.imports.formats.links import link_rows
from decisions.imports.formats.markdown import linked_name
from decisions.imports.formats.records import PLAN_LINKS, Column, Doubt, Log, LogRecord, Remark
from decisions.imports.formats.sheets.appearance import Appearance, Rows
from decisions.imports.formats.sheets.cells import (
    PLAN_FIELDS,
    parse_json_cell,
    split_list,
    take_plan_cell,
)
from decisions.imports.formats.sheets.columns import (
    KINDS,
    OTHER_FIELDS,
    answers_as_statuses,
    is_category,
    type_named,
)
from decisions.imports.formats.sheets.formatting import RowFormat
from decisions.imports.formats.statuses import (
    PARTLY,
    chosen_status,
    is_crossed_out,
    is_struck,
    parse_status,
    report_unknown,
    without_cross,
)
from decisions.imports.formats.vocabulary import in_english
from decisions.ledger.payloads import WHERE_DECIDED, WHERE_DECIDED_ROW

_PARTLY = re.compile(PARTLY, re.I)
_BY = re.compile(r"\bby:?\s+([^()]+)", re.I)


_NOT_DECISIONS = {"risk", "action", "action item", "assumption", "issue", "dependency", "task"}
_INITIALS = {"r": "risk", "a": "action", "i": "issue", "d": "decision"}
_SUCCESSOR = re.compile(r"(?:super[sc]ee?ded|replaced) by:?\s+([^()]+)", re.IGNORECASE)
_SERIAL = re.compile(r"([2-6]\d{4})(?:\.\d+)?")
_WHOLE = re.compile(r"^(\d+)\.0$")
_NOTION_PAGE = re.compile(r"([^/]+?)[ -][0-9a-f]{32}(?:\.md|\.html|\?.*)?$")
_EXCEL_EPOCH = date(1899, 12, 30)


def _is_partly_replaced(status: str) -> bool:
    return bool(_PARTLY.search(status[:200])) and parse_status(status) == "in_force"


def _link_partial_replacements(log: Log) -> None:
    """A row that is superseded only in part stays in force, and the newer row amends it."""
    header = next((column.header for column in log.columns if column.field == "status"), None)
    named = {name: record for record in log.records for name in (record.id, record.ref) if name}
    for record in log.records:
        context = record.fields.get("context")
        status = context.get(header) if isinstance(context, dict) else None
        if record.status != "in_force" or not isinstance(status, str):
            continue
        if not _is_partly_replaced(status):
            continue
        by = _BY.search(_PARTLY.sub("", in_english(status[:200])))
        names = record.links.pop("superseded_by", []) + (
            split_list(by[1].strip(), "link") if by else []
        )
        for newer in (named[name] for name in dict.fromkeys(names) if name in named):
            record.ref = record.ref or record.where
            if newer is not record and record.ref not in newer.links.setdefault("amends", []):
                newer.links["amends"].append(record.ref)


def add_records(
    log: Log, rows: Rows, formats: dict[str, RowFormat], date_order: str, exact: bool
) -> None:
    appearance = Appearance(log, formats)
    rows = rows if exact else appearance.prepare(rows)
    what = next(n for n, column in enumerate(log.columns) if column.field == "what")
    others = _other_rows(log, rows)
    _replace_yes_no(log, rows)
    typed = next((n for n, column in enumerate(log.columns) if column.field == "row_type"), None)
    default_type = type_named(log.columns[what].header)
    for where, row in rows.items():
        type_cell = "" if typed is None else row[typed]
        type = _type_of(type_cell, default_type)
        if where in others and not (type and others[where] == "task"):
            log.skipped.append(Remark(where, f"Its type is {others[where]}, not decision."))
        elif not row[what].strip():
            log.skipped.append(Remark(where, f"Its '{log.columns[what].header}' cell is empty."))
        elif len(row[what]) > limits.WHAT_CHARS:
            cause = f"The decision is longer than {limits.WHAT_CHARS:,} characters."
            log.skipped.append(Remark(where, cause))
        elif (record := _record(log, where, row, type)).status == "proposed" and type:
            log.skipped.append(Remark(where, f"The {type} is not agreed yet."))
        else:
            log.records.append(record)
            record.is_exported = exact
            appearance.apply(record, row)
            if not exact:
                _apply_cross_outs(log, record, row)
    _read_dates(log, date_order, exact)
    if not exact:
        _drop_decimal_zeros(log.records)
    _link_titles(log.records)
    _link_partial_replacements(log)
    if not exact:
        link_rows(log)


def _replace_yes_no(log: Log, rows: Rows) -> None:
    """Writes "Rejected" for a No under "Approved?", unless the user mapped No to a status."""
    for n, column in enumerate(log.columns):
        if column.field == "status":
            meant = answers_as_statuses(column.header, {row[n] for row in rows.values()})
            for row in rows.values():
                if row[n] in meant and not chosen_status(log, row[n]):
                    row[n] = meant[row[n]]


def _apply_cross_outs(log: Log, record: LogRecord, row: list[str]) -> None:
    what = record.fields["what"]
    if record.status != "in_force" or not (is_crossed_out(what) or is_struck(what)):
        return
    if any(cell for c, cell in zip(log.columns, row, strict=True) if c.field == "status"):
        cause = "It is crossed out, but its status says that it is in force."
        about = "text" if "type" in record.fields else "status"
        record.doubts.append(Doubt(about, cause, what, "retired" if about == "status" else ""))
    else:
        record.status = "retired" if is_struck(what) or "type" in record.fields else "rejected"
        record.fields["what"] = without_cross(what).replace("~~", "") or what


def _type_of(cell: str, default_type: str) -> str:
    """Empty for a decision."""
    return "" if cell.casefold() == "decision" else (cell and type_named(cell)) or default_type


def _other_rows(log: Log, rows: Rows) -> dict[str, str]:
    """The type of each row of a RAID sheet that is not a decision."""
    places = {column.field: n for n, column in enumerate(log.columns)}
    for field in ("row_type", "domain"):
        if field not in places:
            continue
        types = {w: row[places[field]].casefold().removesuffix("s") for w, row in rows.items()}
        if field == "row_type" and "d" in types.values():
            types = {where: _INITIALS.get(type, type) for where, type in types.items()}
        found = set(types.values()) - {""}
        # Beside "Pricing" and "Hiring", "Risk" is what a decision is about.
        mixed = found and (found <= _NOT_DECISIONS or any(map(type_named, found)))
        if "decision" in found or (field == "row_type" and mixed):
            return {where: type for where, type in types.items() if type in _NOT_DECISIONS}
    return {}


def _record(log: Log, where: str, row: list[str], type: str) -> LogRecord:
    record = LogRecord(where, {"what": "", "why": "", "timestamp": ""})
    record.fields |= {"type": type} if type else {}
    context = {}
    for column, cell in zip(log.columns, row, strict=True):
        if cell and not _take_as(type, log, record, column, cell):
            context[WHERE_DECIDED_ROW if column.field == WHERE_DECIDED else column.header] = cell
    if context:
        earlier = record.fields.get("context") or {}
        earlier = earlier if isinstance(earlier, dict) else {"Context": earlier}
        record.fields["context"] = earlier | context
    return record


def _take_as(type: str, log: Log, record: LogRecord, column: Column, cell: str) -> bool:
    """Category and Depends on mean one thing for a plan entry, and another for a decision."""
    field = column.field
    if field == "domain" and type == "requirement" and is_category(column.header):
        field = "category"
    elif field == "depends_on" and not type and column.header.casefold().startswith("depends"):
        field = "rests_on"
    if not type:
        return field not in PLAN_FIELDS and _take(log, record, field, cell)
    if field == "row_type":
        return bool(type_named(cell))
    if field in PLAN_FIELDS or (field == "status" and not _SUCCESSOR.search(cell)):
        return take_plan_cell(log, record, field, column.header, cell)
    return _take(log, record, field, cell)


def _take(log: Log, record: LogRecord, field: str, cell: str) -> bool:
    """Stores a cell in the record. False if it must be kept as context."""
    kind = KINDS.get(field)
    if field == "status":
        return _take_status(log, record, cell)
    if field == "id":
        record.id = record.ref = cell
    elif field == "confidence" and cell.casefold() in ("low", "medium", "high"):
        record.fields[field] = cell.casefold()
    elif kind in ("text", "date"):
        record.fields[field] = cell
    elif kind == "link":
        _link(record, field, cell)
    elif kind == "words" or kind == "phrases":
        earlier = record.fields.get(field, [])
        record.fields[field] = earlier + [
            item for item in split_list(cell, kind) if item not in earlier
        ]
    elif field == "other" and isinstance(other := parse_json_cell(cell), dict):
        record.fields |= {name: other[name] for name in OTHER_FIELDS if name in other}
        return other.keys() <= set(OTHER_FIELDS)
    else:
        return field == "row_type" and cell.casefold() in ("decision", "d")
    return True


def _take_status(log: Log, record: LogRecord, cell: str) -> bool:
    status = chosen_status(log, cell) or parse_status(cell)
    record.status = status or "proposed"
    if status is None:
        report_unknown(log, record, cell)
    elif status == "superseded" and (successor := _SUCCESSOR.search(cell)):
        _link(record, "superseded_by", successor[1])
    # More than a label, such as "Approved if legal agrees", is also kept as context.
    return status is not None and len(cell.split()) < 3 and not _is_partly_replaced(cell)


def _link(record: LogRecord, kind: str, cell: str) -> None:
    if names := split_list(cell, "link"):
        record.links[kind] = list(dict.fromkeys([*record.links.get(kind, []), *names]))


def _read_dates(log: Log, order: str, exact: bool) -> None:
    names = [name for name, kind in KINDS.items() if kind == "date"]
    places = [(r, name) for r in log.records for name in names if r.fields.get(name)]
    written = [_from_excel_serial(record.fields[name]) for record, name in places]
    dates = read_dates(written, order, [column.header for column in log.columns])
    log.uses_date_order = depend_on_order(written)
    for (record, name), iso in zip(places, dates, strict=True):
        if iso is None:
            cause = f"'{record.fields[name][:80]}' is not a full date, and is kept as written."
            log.warnings.append(Remark(record.where, cause))
        elif not (exact and "T" in iso):
            record.fields[name] = iso


def _from_excel_serial(cell: str) -> date | str:
    """A date cell that has lost its format shows Excel's count of days."""
    serial = _SERIAL.fullmatch(cell)
    return _EXCEL_EPOCH + timedelta(int(serial[1])) if serial else cell


def _drop_decimal_zeros(records: list[LogRecord]) -> None:
    """Some tools write 12 as 12.0. Beside an id such as 12.1, the point is meant."""
    if any(re.fullmatch(r"\d+\.0*[1-9]\d*", record.id) for record in records):
        return
    for record in records:
        record.id = record.ref = _WHOLE.sub(r"\1", record.id)
        for names in (*record.links.values(), *(record.fields.get(n, []) for n in PLAN_LINKS)):
            names[:] = [_WHOLE.sub(r"\1", name) for name in names]


def _link_titles(records: list[LogRecord]) -> None:
    """Notion's relations name a row by its title, or by its page's path or address."""
    ids = {record.id for record in records}
    counts = Counter(record.fields["what"] for record in records)
    titled = {r.fields["what"]: r for r in records if counts[r.fields["what"]] == 1}
    pages = sorted((_letters(title), title) for title in titled)
    for names in (names for record in records for names in record.links.values()):
        for n, name in enumerate(names):
            if name not in ids and (
                target := titled.get(name) or titled.get(_title_of(name, pages))
            ):
                names[n] = target.ref = target.ref or target.where


def _title_of(path: str, pages: list[tuple[str, str]]) -> str:
    """A page's name is its title without some punctuation, and cut short if it is long."""
    page = _NOTION_PAGE.search(linked_name(path[-500:]))
    if not page or not (name := _letters(page[1])):
        return ""
    at = bisect_left(pages, (name, ""))
    alike = [each for each in pages[at : at + 2] if each[0].startswith(name)]
    alike = [each for each in alike if each[0] == name] or alike
    return alike[0][1] if len(alike) == 1 else ""


def _letters(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())
