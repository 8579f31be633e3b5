"""Validates and builds corrections and reviews, and detects concurrent edits."""

from copy import copy
from datetime import date
from typing import Annotated

from django.contrib.auth.models import User
from pydantic import BaseModel, ConfigDict, StringConstraints

from decisions.errors import BadInput, NotFound, Stale, validated
from decisions.ledger import payloads
from decisions.ledger.append import append
from decisions.ledger.changes import require_live
from decisions.ledger.correction_entries import CORRECTABLE_TYPES, changes_to, holder_number
from decisions.ledger.dates import day_of
from decisions.ledger.drafts import Body, Confidence, Day, Name, Names, Phrases, What, Why
from decisions.ledger.fields import CORRECTABLE, label_of
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at
from decisions.ledger.payloads import Fields, as_correctable, text, texts
from decisions.limits import ADDRESS_CHARS
from decisions.models import Project, Record

_LISTS = ("tags", "alternatives", "limits")
WhereDecided = Annotated[str, StringConstraints(strip_whitespace=True, max_length=ADDRESS_CHARS)]

_CHARS_SHOWN = 300


class Correction(BaseModel):
    """The fields to correct. One that is left out stays as it is, and null empties it."""

    model_config = ConfigDict(extra="forbid")

    what: What | None = None
    why: Why | None = None
    domain: Name | None = None
    tags: Names | None = None
    owner: Name | None = None
    confidence: Confidence | None = None
    timestamp: Name | None = None
    review_on: Day = None
    alternatives: Phrases | None = None
    limits: Phrases | None = None
    body: Body | None = None
    where_decided: WhereDecided | None = None
    reason: Why | None = None

    def changes(self) -> Fields:
        given = self.model_dump(mode="json", exclude_unset=True)
        return {name: given[name] or None for name in CORRECTABLE if name in given}


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")

    review_on: Day
    reason: Why | None = None


def is_correctable(record: Record) -> bool:
    return record.type in CORRECTABLE_TYPES and bool(record.id) and record.is_live


def require_correctable(record: Record) -> Record:
    if record.type not in CORRECTABLE_TYPES:
        advice = " To change it, replace it." if record.type in payloads.PLAN_TYPES else ""
        raise NotFound(f"{record.id or 'This entry'} is not a decision or a proposal.{advice}")
    if not record.id:
        raise BadInput("This entry was imported without an id, so nothing can refer to it.")
    require_live(record)
    return record


def differences(fields: Fields, changes: Fields) -> Fields:
    """The changes whose values differ from those in `fields`."""

    def comparable(name: str, values: Fields) -> object:
        return texts(values.get(name)) if name in _LISTS else text(values.get(name))

    after = payloads.with_changes(fields, changes)
    old, new = as_correctable(fields), as_correctable(after)
    return {n: value for n, value in changes.items() if comparable(n, old) != comparable(n, new)}


def correction_line(record: Record, correction: Correction, *, source: str) -> Fields:
    project = require_correctable(record).project
    changes = differences(record.fields, correction.changes())
    if not changes:
        raise BadInput("This correction changes nothing: edit at least one field.")
    if "what" in changes and not changes["what"]:
        raise BadInput(
            "cannot be emptied: retire the decision if it no longer holds.", field="what"
        )
    if "timestamp" in changes:
        day = day_of(changes["timestamp"] or "", project.zone)
        if day is None:
            raise BadInput("is not a date: write it as YYYY-MM-DD.", field="timestamp")
        if day > project.today():
            raise BadInput(
                "is in the future: give the day on which it was decided.", field="timestamp"
            )
    return _line("correction", record, changes, correction.reason, source)


def restoring_line(record: Record, earlier: Fields, *, source: str) -> Fields:
    """A correction back to earlier values. Imported ones may not pass as a `Correction`."""
    return _line("correction", require_correctable(record), earlier, None, source)


def record_review(
    project: Project,
    seq: int,
    review_on: date | None,
    *,
    reason: str | None,
    user: User | None,
    source: str,
) -> Record:
    """Records that the entry at this position still holds, and its next review date."""
    review = validated(Review, {"review_on": review_on, "reason": reason})
    with locked(project):
        record = require_correctable(at(project, seq))
        if review_on and review_on < project.today():
            past = "is in the past: give the day of the next review"
            refusal = BadInput(f"{past}, or null.", field="review_on")
            raise refusal.on_pages(f"{past}, or leave it empty.", field="review_on")
        changes = {"review_on": review_on and review_on.isoformat()}
        line = _line("review", record, changes, review.reason, source)
        return append(project, [line], user=user)[0]


def _line(type: str, record: Record, changes: Fields, reason: str | None, source: str) -> Fields:
    line: Fields = {"type": type, "schema": payloads.EDIT_SCHEMA, "about": record.id}
    if (holder := holder_number(record)) > 1:
        line["holder"] = holder
    line["changes"] = changes
    if reason:
        line["reason"] = reason
    payloads.require_storable(changes | {"reason": reason})
    return line | {"timestamp": record.project.today().isoformat(), "source": source}


def count_changes(record: Record) -> int:
    return len(list(changes_to(record)))


def as_seen(record: Record, seen: int | None) -> Record:
    """The entry as it was after `seen` corrections and reviews. Do not save the result."""
    later = [] if seen is None else list(changes_to(record))[seen:]
    if not later:
        return record
    former = copy(record)
    former.fields = later[0].before
    former.review_on = day_of(text(former.fields.get("review_on")), record.project.zone)
    return former


def require_as_seen(record: Record, seen: int | None) -> None:
    """Raises Stale if someone edited the entry while the user's form was open."""
    values = as_correctable(record.fields)
    now = {name: values.get(name) for name in CORRECTABLE}
    if changed := differences(as_seen(record, seen).fields, now):
        diff = " ".join(_describe_change(name, value) for name, value in changed.items())
        raise Stale(
            f"Someone changed {record.id} while your form was open. {diff} Nothing was recorded. "
            "The boxes that you left alone now hold their values. Look it over, and send it again."
        )


def _describe_change(name: str, value: object) -> str:
    shown = ", ".join(texts(value))[:_CHARS_SHOWN]
    return f"“{label_of(name)}” is now {f'“{shown}”' if shown else 'empty'}."
