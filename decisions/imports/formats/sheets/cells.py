"""Reads and writes the text of one cell: lists, formula escapes and the fields of a plan."""

import re
from typing import Any

from decisions.errors import BadInput
from decisions.imports.formats.records import PLAN_LINKS, Log, LogRecord, Remark
from decisions.imports.formats.sheets.columns import Kind
from decisions.imports.formats.statuses import (
    LABELS,
    chosen_status,
    parse_plan_status,
    report_unknown,
)
from decisions.ledger import payloads

# Text that already starts with apostrophes gains one too, so that removing one is always right.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
_NOTION_LINK = re.compile(r" \((?:https://(?:www\.)?notion\.so/[^\s()]*|[^\s()]*\.(?:md|html))\)")
_NOTHING = {"-", "–", "—", "n/a", "none"}

FIELDS_OF = {
    "milestone": ("due", "capacity_days"),
    "requirement": ("priority", "category", "effort_days", "milestone"),
    "task": ("effort_days", "milestone", "serves", "depends_on", "files"),
}
PLAN_FIELDS = {name for names in FIELDS_OF.values() for name in names}
_PRIORITIES = {
    spelling: name
    for name in ("must", "should", "could", "wont")
    for spelling in (name, name[0], f"{name}have", f"{name}havethistime")
}
# "1,000" could be one or a thousand, so at most two digits follow the mark.
_DAYS = re.compile(r"(\d{1,5}(?:[.,]\d{1,2})?|\.\d{1,2})\s*(?:d|days?)?", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"\b(?:h|hrs?|hours?|weeks?|months?|points?|pts)\b", re.IGNORECASE)
# Braces hold a glob's own commas.
_PATH = re.compile(r"(?:\{[^{}]*\}|[^,;\n])+")


def escape_formula(text: str) -> str:
    """Prefixes an apostrophe to text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def join_list(items: list[str], kind: Kind) -> str:
    """Plain separators if `split_list` would give the same items back, and otherwise JSON."""
    plain = ("\n" if kind == "phrases" else ", ").join(items)
    return plain if split_list(plain, kind) == items else payloads.dump(items)


def split_list(text: str, kind: Kind) -> list[str]:
    if text.startswith("[") and isinstance(items := parse_json_cell(text), list):
        return payloads.texts(items)
    if kind != "phrases":
        items = re.split(r"[,;\n]", _NOTION_LINK.sub("", text))
    elif "\n" in text or ";" in text:
        items = [_BULLET.sub("", item) for item in text.split("\n" if "\n" in text else ";")]
    else:
        # Commas separate names, but not the clauses of a sentence.
        items = text.split(",")
        if re.search(r"\d,\d", text) or any(len(item.split()) > 3 for item in items):
            items = [text]
    return [
        stripped
        for item in items
        if (stripped := item.strip()) and stripped.casefold() not in _NOTHING
    ]


def parse_json_cell(text: str) -> Any:
    """None unless the text is JSON that the ledger can store."""
    try:
        value = payloads.parse(text)
        payloads.require_storable({"cell": value})
    except (ValueError, RecursionError, BadInput):
        return None
    return value


def take_plan_cell(log: Log, record: LogRecord, field: str, header: str, cell: str) -> bool:
    """Stores a cell of a milestone, requirement or task. False if it must be kept as context."""
    if field == "status":
        return _take_status(log, record, cell)
    if field not in FIELDS_OF[record.fields["type"]]:
        return False
    if not split_list(cell, "words"):
        return True  # a dash, or "n/a"
    value = _value(field, header, cell)
    if value is None:
        wanted = "must, should, could or won't" if field == "priority" else "a number of days"
        cause = f"'{cell[:80]}' under '{header[:40]}' is not {wanted}, so it is kept as context."
        log.warnings.append(Remark(record.where, cause))
        return False
    record.fields[field] = value
    return True


def _value(field: str, header: str, cell: str) -> object:
    if field == "priority":
        return _PRIORITIES.get(re.sub(r"[\W_]", "", cell.casefold()))
    if field.endswith("_days"):
        if _OTHER_UNIT.search(header) or not (match := _DAYS.fullmatch(cell.strip())):
            return None
        days = float(match[1].replace(",", "."))
        return int(days) if days.is_integer() else days
    if field == "files" and "{" in cell:
        return [path.strip() for path in _PATH.findall(cell) if path.strip()]
    return split_list(cell, "link") if field == "files" or field in PLAN_LINKS else cell


def _take_status(log: Log, record: LogRecord, cell: str) -> bool:
    chosen = chosen_status(log, cell)
    status = parse_plan_status(
        LABELS.get(chosen, chosen) if chosen else cell, record.fields["type"]
    )
    record.status = status or "in_force"
    if status is None:
        report_unknown(log, record, cell)
    # Moving from "To do" to "In progress" must not count as an edit.
    return status is not None
