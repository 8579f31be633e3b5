"""Reads edits: which entry each one targets, and what it changes there.

An edit is a correction or a review: an entry that changes fields of an earlier one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import QuerySet

from decisions.ledger import payloads
from decisions.ledger.fields import CORRECTABLE
from decisions.ledger.payloads import Fields, key_of, text
from decisions.models import Project, Record, Status

CORRECTABLE_TYPES = ("decision", "proposal")


class Target(NamedTuple):
    key: str
    holder: int  # which of the confirmed entries with that id, from 1: imported ids can repeat


class Change(NamedTuple):
    edit: Record
    before: Fields
    after: Fields


def target_of(edit: Fields) -> Target:
    holder = edit.get("holder")
    is_given = isinstance(holder, int) and holder > 0
    return Target(key_of(text(edit["about"])), edit["holder"] if is_given else 1)


def changes_of(edit: Fields) -> Fields:
    allowed = CORRECTABLE if edit["type"] == "correction" else ("review_on",)
    return {name: value for name, value in edit["changes"].items() if name in allowed}


def _holders(project: Project, key: str) -> QuerySet[Record]:
    return project.records.holders().filter(key=key).exclude(status=Status.UNCONFIRMED)


def holder_number(record: Record) -> int:
    """The record's number, from 1, among the confirmed entries that share its id."""
    return _holders(record.project, record.key).filter(seq__lte=record.seq).count()


def edited_by(edit: Record) -> Record | None:
    """The earlier entry that this correction or review changes, if any."""
    if not payloads.is_edit(edit.fields):
        return None
    project, (key, holder) = edit.project, target_of(edit.fields)
    seqs = sorted(_holders(project, key).values_list("seq", flat=True))
    if holder > len(seqs) or seqs[holder - 1] >= edit.seq:
        return None
    record = project.records.readable().get(seq=seqs[holder - 1])
    return record if record.type in CORRECTABLE_TYPES else None


def changes_to(record: Record) -> Iterator[Change]:
    """Its corrections and reviews, oldest first."""
    if not record.mended:
        return
    project, own = record.project, Target(record.key, holder_number(record))
    links = project.links.filter(target=record.key, kind__in=payloads.EDIT_LINKS.values())
    fields = record.recorded_fields
    for seq in sorted(seq for seq in links.values_list("seq", flat=True) if seq > record.seq):
        edit = project.records.readable().get(seq=seq)
        if target_of(edit.fields) == own:
            before, fields = fields, payloads.with_changes(fields, changes_of(edit.fields))
            yield Change(edit, before, fields)
