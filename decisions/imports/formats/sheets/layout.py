"""The columns of an export: ours, a plan's if there is one, then those that an import kept."""

from decisions import limits
from decisions.imports.formats.records import PLAN_LINKS, Logged
from decisions.imports.formats.sheets.cells import joined
from decisions.imports.formats.sheets.columns import EXPORTED, OTHER_FIELDS, TABLE, Field
from decisions.imports.formats.statuses import LABELS
from decisions.ledger import payloads

_PLANNED = [field for field in TABLE if not field.width]
_STATUSES = LABELS | {"done": "Done"}
_WIDTH = 20
_MOST_KEPT_COLUMNS = 200


def exported_fields(headers: list[str]) -> dict[str, str]:
    """What each column of our own export holds, so that a kept one is never taken for a field."""
    has_plan = _PLANNED[0].label in headers
    ours = {field.label: field.name for field in (TABLE if has_plan else EXPORTED)}
    return {header: ours.get(header, "") for header in headers}


class Layout:
    def __init__(self) -> None:
        self._fields = EXPORTED
        self._kept: dict[str, str] = {}  # each header, by its lower case
        self._reserved = {field.label.casefold() for field in (*EXPORTED, _PLANNED[0])}

    @property
    def widths(self) -> dict[str, int]:
        """By header, in order."""
        ours = {field.label: field.width or _WIDTH for field in self._fields}
        return ours | dict.fromkeys(self._kept.values(), _WIDTH)

    def make_room(self, record: Logged) -> None:
        if record.fields.get("type") in payloads.PLAN_TYPES and self._fields is EXPORTED:
            self._fields = EXPORTED + _PLANNED
            self._reserved = {field.label.casefold() for field in TABLE}
            self._kept = {key: h for key, h in self._kept.items() if key not in self._reserved}
        for header, value in _context(record).items():
            if (
                len(self._kept) < _MOST_KEPT_COLUMNS
                and _is_text(value)
                and self._reads_back(header)
            ):
                self._kept.setdefault(header.casefold(), header)

    def _reads_back(self, header: str) -> bool:
        return (
            0 < len(header) <= limits.NAME_CHARS
            and header.isprintable()
            and header == " ".join(header.split())
            and header.casefold() not in self._reserved
            and "(continued " not in header
        )

    def cells(self, record: Logged) -> dict[str, str]:
        """By header. Context that has no column goes under "Other fields"."""
        context = _context(record)
        kept = {
            h: v for h, v in context.items() if self._kept.get(h.casefold()) == h and _is_text(v)
        }
        other = {name: record.fields.get(name) for name in OTHER_FIELDS}
        if kept:
            other["context"] = {h: value for h, value in context.items() if h not in kept}
        other = {name: value for name, value in other.items() if value}
        cells = {field.label: _text(record, field, other) for field in self._fields}
        return cells | {header: str(value) for header, value in kept.items()}


def _context(record: Logged) -> payloads.Fields:
    context = record.fields.get("context")
    return context if isinstance(context, dict) else {}


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and payloads.text(value) == value


def _text(record: Logged, field: Field, other: payloads.Fields) -> str:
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
        return joined(payloads.texts(value), "link") if value else ""
    if field.kind in ("link", "words", "phrases"):
        return joined(payloads.texts(value), field.kind) if value else ""
    return ", ".join(payloads.texts(value)) if isinstance(value, list) else payloads.text(value)
