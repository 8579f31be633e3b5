"""What the preview page shows of an import plan, as JSON whose size does not grow with the file."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from decisions.errors import Refusal
from decisions.imports.formats.records import Choices, Column, Log, Remark
from decisions.imports.formats.sheets.columns import FIELDS
from decisions.imports.id_clashes import IdClash
from decisions.imports.plan import Ending, ImportPlan, fingerprint
from decisions.imports.similarity import Question, Unclear
from decisions.imports.source import asks_date_order
from decisions.ledger import ids, payloads
from decisions.ledger.dates import day_of
from decisions.ledger.derived_values import first_status
from decisions.ledger.ids import own_number
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import Fields, key_of, text
from decisions.models import Project, Status
from decisions.search.questions import excerpt

PAGE = 100
_SHOWN_CHARS = 200
_LISTED_TYPES = ("decision", "proposal", *payloads.PLAN_TYPES)
# Fields that are too long to quote, so the preview only says that they changed.
_LONG_FIELDS = {"body": "full text", "context": "further information"}
Row = dict[str, Any]

LISTED_REMARKS = 100
_LISTED_COLUMNS = 200
_LISTED_MENUS = 100
_MAX_TEXT_CHARS = 600


def _cut(written: str) -> str:
    return written if len(written) <= _SHOWN_CHARS else f"{written[:_SHOWN_CHARS]}…"


def _row(project: Project, fields: Fields, status: str) -> Row:
    day = day_of(fields["timestamp"], project.zone)
    is_written_out = day is None or len(fields["timestamp"]) < len("2000-01-01")
    return {
        "what": _cut(fields["what"]) or "Untitled entry",
        "number": _cut(own_number(fields) or ("" if ids.is_ours(fields["id"]) else fields["id"])),
        "why": excerpt(fields["why"]),
        "type": fields["type"] if fields["type"] in payloads.PLAN_TYPES else "",
        "date": _cut(fields["timestamp"]) if is_written_out else str(day),
        "owner": _cut(payloads.owner_of(fields)),
        "status": str(status),
        "label": str(Status(status).label),
    }


class _Page:
    def __init__(self, start: int) -> None:
        self.start, self.count, self.rows = start, 0, list[Row]()

    def takes_next(self) -> bool:
        self.count += 1
        return self.start < self.count <= self.start + PAGE

    def as_json(self) -> dict[str, Any]:
        end = self.start + len(self.rows)
        return {
            "rows": self.rows,
            "count": self.count,
            "first": self.start + 1,
            "last": end,
            "previous": max(0, self.start - PAGE) if self.start else None,
            "next": end if end < self.count else None,
        }


def listings(project: Project, plan: ImportPlan, records_from: int, ended_from: int) -> Row:
    """`ended` has the project's own entries first, then the decisions that arrive out of force."""
    records, ended, corrections = _Page(records_from), _Page(ended_from), _Page(0)
    causes: list[tuple[Row, int, str]] = []
    shown = [displaced for displaced in plan.displaced if ended.takes_next()]
    for record, (_, ending) in zip(briefs_at(project, [d.seq for d in shown]), shown, strict=True):
        ended.rows.append(_row(project, record.fields, ending.status) | {"seq": record.seq})
        causes.append((ended.rows[-1], ending.line, ""))
    for number, line in enumerate(plan.new):
        if payloads.type_of(line.value) not in (*_LISTED_TYPES, "correction"):
            continue
        if payloads.is_edit(fields := payloads.normalised(line.value)):
            if corrections.takes_next():
                corrections.rows.append(_correction(line.where, fields))
        elif fields["type"] in _LISTED_TYPES:
            own = _ending(plan, fields)
            status = own.status if own else first_status(fields)
            if records.takes_next():
                records.rows.append(_row(project, fields, status) | {"where": _cut(line.where)})
            if own and fields["type"] == "decision" and ended.takes_next():
                ended.rows.append(_row(project, fields, status) | {"where": _cut(line.where)})
                itself = "It replaces itself, so it will be out of force." * (own.line == number)
                causes.append((ended.rows[-1], own.line, itself))
    cause_by_line = dict(_causes(plan, {line for _, line, _ in causes}))
    for row, number, known in causes:
        row["cause"] = known or cause_by_line[number]
    pages = {"records": records, "ended": ended, "corrections": corrections}
    others = len(plan.new) - records.count - corrections.count
    return {name: page.as_json() for name, page in pages.items()} | {"other_entries": others}


def _ending(plan: ImportPlan, fields: Fields) -> Ending | None:
    if not plan.endings or payloads.is_unconfirmed(fields):
        return None
    return plan.endings.of(key_of(fields["id"]), fields["type"])


def _correction(where: str, fields: Fields) -> Row:
    changes = (_change(name, value) for name, value in fields["changes"].items())
    return {
        "where": _cut(where),
        "about": _cut(text(fields["about"])),
        "changes": " ".join(islice(changes, len(FIELDS))),
    }


def _change(name: str, value: Any) -> str:
    label = _cut(text(_LONG_FIELDS.get(name) or FIELDS.get(name, name))).lower()
    if not value:
        return f"Its {label} is removed."
    if name in _LONG_FIELDS:
        return f"Its {label} is updated."
    return f"Its {label} becomes “{_cut(', '.join(payloads.texts(value)))}”."


def _causes(plan: ImportPlan, numbers: set[int]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(islice(plan.new, max(numbers, default=-1) + 1)):
        if number in numbers:
            fields = payloads.normalised(line.value)
            title = _cut(fields["what"] or text(fields.get("reason")))
            verb = "Accepted as" if fields.get("accepts") else "Replaced by"
            yield number, f"{verb} “{title}”" if fields["type"] in _LISTED_TYPES else title


def preview_of(plan: ImportPlan) -> dict[str, Any]:
    return {
        "new": len(plan.new),
        "types": list(plan.counts_by_type().items()),
        "repeats": plan.repeats,
        "lacks_status": plan.lacks_status,
        "displaced": len(plan.displaced),
        "displacing": fingerprint(plan.displaced),
        "skipped": _remarks(plan.skipped),
        "warnings": _remarks(plan.warnings),
        **_questions(plan.questions),
    }


def preview_of_refusal(refusal: Refusal) -> dict[str, Any]:
    """The problem, and the question whose answer would solve it, if there is one."""
    if isinstance(refusal, Unclear):
        problem = "It is unclear whether some records are edits or new decisions. Say which below."
        return {"problem": problem, **_questions(refusal.questions)}
    return {
        "problem": _short(refusal.page_text()),
        "asks_order": asks_date_order(refusal),
        "asks_rename": isinstance(refusal, IdClash),
    }


def reading_of(log: Log, choices: Choices) -> dict[str, Any]:
    """How the log was read, including all the user's choices, even invalid ones."""
    words = dict.fromkeys(choices.statuses, 0) | log.unknown_statuses
    return {
        "is_log": bool(log.source or log.columns),
        "uses_date_order": log.uses_date_order,
        "encoding": payloads.text(log.encoding),
        "sheet": _short(log.sheet),
        "sheets": [_short(name) for name in log.sheets[:_LISTED_MENUS]],
        "split": log.split,
        "splits": list(log.splits.items()),
        "statuses": [[_short(word), count] for word, count in words.items()][:_LISTED_MENUS],
        **_columns(log.columns, choices),
    }


def _short(text: str) -> str:
    return payloads.text(text if len(text) <= _MAX_TEXT_CHARS else f"{text[:_MAX_TEXT_CHARS]}…")


def _remarks(remarks: Sequence[Remark]) -> dict[str, Any]:
    listed = [[_short(where), _short(text)] for where, text in remarks[:LISTED_REMARKS]]
    return {"count": len(remarks), "listed": listed, "unlisted": len(remarks) - len(listed)}


def _questions(questions: Sequence[Question]) -> dict[str, Any]:
    listed = [
        {name: _short(text) for name, text in question._asdict().items()}
        for question in sorted(questions, key=lambda asked: bool(asked.answer))[:_LISTED_MENUS]
    ]
    return {"questions": listed, "unlisted_questions": len(questions) - len(listed)}


def _columns(columns: list[Column], choices: Choices) -> dict[str, Any]:
    # A choice names its column by the header, so one that is cut short cannot be offered.
    listed = [
        {
            "header": column.header,
            "field": choices.columns.get(column.header, column.field),
            "sample": _short(column.sample),
        }
        for column in columns[:_LISTED_COLUMNS]
        if _short(column.header) == column.header
    ]
    return {"columns": listed, "unlisted_columns": len(columns) - len(listed)}
