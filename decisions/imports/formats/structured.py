"""Finds the list of decisions in a YAML or JSON document, and reads it as table rows."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.archives import Files
from decisions.imports.formats.encodings import decode
from decisions.imports.formats.records import Choices, Doubt, Log, Remark
from decisions.imports.formats.sheets.columns import MIN_HEADER_SCORE, header_score, names_field
from decisions.imports.formats.sheets.reader import NamedRows, mentions_decisions, read_rows
from decisions.imports.formats.statuses import parse_status
from decisions.ledger import payloads

YAML_SUFFIXES = (".yaml", ".yml")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # builds only text, lists and mappings

_MAX_LIST_DEPTH = 3
_NULLS = ("null", "~")


def _status_from_name(name: str) -> str:
    """The status that a list's name, such as `superseded_decisions`, gives its records."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    significant = [word for word in words if word.lower() not in ("decisions", "adrs")]
    return significant[0] if len(significant) == 1 and parse_status(significant[0]) else ""


def _other_lists(
    document: Any, name: str, records: list[Any], depth: int
) -> Iterator[tuple[str, list[Any]]]:
    """Each list of records, with its key, other than the main list `records` under `name`."""
    if not (name and depth and isinstance(document, dict)):
        return
    for key, value in document.items():
        if value is records or (key == name and isinstance(value, dict)):
            continue
        if isinstance(value, list):
            if value and (_status_from_name(key) or any(isinstance(item, dict) for item in value)):
                yield key, value
        elif isinstance(value, dict) and value:
            are_records = all(isinstance(inner, dict) for inner in value.values())
            if are_records and _status_from_name(key):
                yield key, [{"id": id} | inner for id, inner in value.items()]
            else:
                yield from _other_lists(value, name, records, depth - 1)


class _DocumentRows(NamedRows):
    """Rows, with a remark on each list in the document that was not read."""

    def __init__(self) -> None:
        super().__init__()
        self.unread: list[Remark] = []
        self.list_name = ""


def parse_yaml(text: str) -> Any:
    if len(text) > limits.PAGE_LOG_CHARS:
        raise TooLarge("The YAML is too long to import at once: split it.")
    text = _unfenced(text)
    try:
        depth = 0
        for event in yaml.parse(text, Loader=_LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.JSON_DEPTH:
                raise BadInput("The YAML is nested too deeply to be a list of decisions.")
        documents = [document for document in yaml.load_all(text, Loader=_LOADER) if document]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", "") or "it holds a character that YAML forbids"
        raise BadInput(f"The YAML is broken{place}: {cause}.") from None
    return documents[0] if len(documents) == 1 else documents


def _unfenced(text: str) -> str:
    """Text copied from a chat or a wiki comes in a code fence."""
    fenced = re.fullmatch(r"```\w*(\r?\n.*)```", text.strip(), re.S)
    return fenced[1] if fenced else text


def yaml_decision_rows(text: str) -> NamedRows:
    """Empty unless the text is YAML, with fields that we know."""
    try:
        rows = document_rows(parse_yaml(text))
    except BadInput:
        return {}
    return rows if _are_decisions(rows) else {}


def yaml_folder_rows(files: Files, encoding: str) -> NamedRows:
    """A folder with a YAML file for each record. Empty unless they all hold decisions."""
    rows = _DocumentRows()
    for name, data in sorted(files.items()):
        if not (found := yaml_decision_rows(decode(data, encoding))):
            return {}
        rows |= {name if len(found) == 1 else f"{name}, {at}": row for at, row in found.items()}
        rows.unread += [Remark(f"{name}, {at}", cause) for at, cause in _unread(found)]
    return rows


def json_rows(text: str) -> NamedRows:
    """Empty for broken JSON, and for a ledger's entries, which are imported unchanged."""
    try:
        document = payloads.parse(_unfenced(text)) if len(text) <= limits.PAGE_LOG_CHARS else None
    except (ValueError, RecursionError) as error:
        # Read line by line, as a damaged ledger is, a list would give only fragments.
        if '"what"' not in text and re.search(r'\[\s*\{[^{}]{0,500}"title"', text):
            place = f" at line {line}" if (line := getattr(error, "lineno", 0)) else ""
            raise BadInput(f"The JSON is broken{place}: check its commas and quotes.") from None
        return {}
    if isinstance(document, dict) and ("active" in document or "type" in document):
        return {}
    if any(map(_is_entry, document if isinstance(document, list) else [document])):
        return {}
    rows = document_rows(document)
    return rows if isinstance(document, dict) or _are_decisions(rows) else {}


def _is_entry(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "status" in item and not {"type", "what"} <= item.keys():
        return False
    return "what" in item or ("title" not in item and payloads.type_of(item) in payloads.TYPES)


def document_rows(document: Any) -> NamedRows:
    """Empty where the document holds no records."""
    lists = list(_lists(document, "", _MAX_LIST_DEPTH))
    name, records = max(lists, key=_list_score, default=("", []))
    budget = [limits.EXPANDED_BYTES // 10]  # YAML's aliases can repeat a value without bound
    try:
        return _collect_rows(document, name, records, budget)
    except RecursionError:
        raise BadInput("The records are nested too deeply to be decisions.") from None


def _collect_rows(document: Any, name: str, records: list[Any], budget: list[int]) -> _DocumentRows:
    """A list that is named for a status joins the decisions, and gives its records that status."""
    rows = _DocumentRows()
    rows.list_name = name
    rows |= {f"item {n}": _row(record, budget) for n, record in enumerate(records, 1)}
    headers = list(dict.fromkeys(header for row in rows.values() for header in row))
    text = next((header for header in headers if names_field(header, "what")), "decision")
    status = next((header for header in headers if names_field(header, "status")), "status")
    if list_status := _status_from_name(name):
        for row in rows.values():
            row[status] = row.get(status) or list_status
    for key, items in islice(
        _other_lists(document, name, records, _MAX_LIST_DEPTH), limits.LIST_ITEMS
    ):
        list_status = _status_from_name(key)
        found = [
            _row(i if isinstance(i, dict) else {text: i}, budget) for i in items if list_status
        ]
        if not any(text in row for row in found):
            cause = f"It is not read: the decisions are taken from '{name[:80]}'."
            rows.unread.append(Remark(f"list '{key[:80]}'", cause))
            continue
        for row in found:
            rows[f"item {len(rows) + 1}"] = row | {status: row.get(status) or list_status}
    return rows


def _unread(rows: NamedRows) -> list[Remark]:
    return rows.unread if isinstance(rows, _DocumentRows) else []


def read(rows: NamedRows, choices: Choices, format: str, limit_memory: bool) -> Log:
    if not rows:
        raise BadInput(
            f"This {format} holds no list of decisions, each with a title and its fields."
        )
    log = read_rows(rows, choices, limit_memory=limit_memory)
    log.skipped += _unread(rows)
    name = rows.list_name if isinstance(rows, _DocumentRows) else ""
    if name and not (mentions_decisions(name) or _status_from_name(name)):
        message = "No list is named for decisions, so this one is taken to hold them."
        log.doubts.append(Doubt("record", message, name[:80]))
    return log


def _are_decisions(rows: NamedRows) -> bool:
    return (
        header_score(list({key: 0 for row in rows.values() for key in row}), {}) >= MIN_HEADER_SCORE
    )


def _list_score(named: tuple[str, list[Any]]) -> tuple[bool, bool, int, int]:
    name, records = named
    keys = {_header(key) for record in records[:50] if isinstance(record, dict) for key in record}
    fields = header_score(list(keys), {})
    is_named = bool(re.search(r"(?i)decision|adr", name))
    return is_named, fields >= MIN_HEADER_SCORE and bool(name), fields, len(records)


def _lists(value: Any, name: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list):
        if any(isinstance(item, dict) for item in value) or (value and "decision" in name.lower()):
            yield name, value
    elif isinstance(value, dict) and value:
        is_record = header_score([_header(k) for k, v in value.items() if isinstance(v, str)], {})
        if is_record >= MIN_HEADER_SCORE and not isinstance(value.get("decisions"), list | dict):
            yield "", [value]
        elif all(isinstance(inner, dict) for inner in value.values()):
            yield name, [{"id": key} | inner for key, inner in value.items()]
        if depth and (is_record < MIN_HEADER_SCORE or "decisions" in value):
            for key, inner in list(value.items())[: limits.LIST_ITEMS]:
                yield from _lists(inner, key, depth - 1)


def _header(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)


def _row(record: Any, budget: list[int]) -> dict[str, str]:
    if not isinstance(record, dict):
        return {"decision": _cell(record, budget)}
    merged = record.get("<<")
    fields = (merged if isinstance(merged, dict) else {}) | record
    row = {_header(key): _cell(value, budget) for key, value in fields.items() if key != "<<"}
    for key, value in fields.items():
        if isinstance(value, list) and names_field(header := _header(key), "owner"):
            row[header] = row[header].replace("\n", ", ")
    return row


def _cell(value: Any, budget: list[int]) -> str:
    if isinstance(value, dict):
        text = "; ".join(f"{key}: {_cell(inner, budget)}" for key, inner in value.items())
    elif isinstance(value, list):
        text = "\n".join(_cell(item, budget) for item in value)
    else:
        text = "" if value is None or value in _NULLS else str(value).strip()
    budget[0] -= len(text) + 20
    if budget[0] < 0:
        raise TooLarge("The records hold too much text to import at once: split the file.")
    return text
