"""Corrections and reviews: which entry each one mends, and what it changes there."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import QuerySet

from decisions.ledger import payloads
from decisions.ledger.fields import CORRECTABLE
from decisions.ledger.payloads import Fields, key_of, text
from decisions.models import Project, Record, Status

MENDABLE_TYPES = ("decision", "proposal")


class Target(NamedTuple):
    key: str
    holder: int  # which of the confirmed entries with that id, from 1: imported ids can repeat


class Change(NamedTuple):
    mend: Record
    before: Fields
    after: Fields


def target_of(mend: Fields) -> Target:
    holder = mend.get("holder")
    is_given = isinstance(holder, int) and holder > 0
    return Target(key_of(text(mend["about"])), mend["holder"] if is_given else 1)


def changes_of(mend: Fields) -> Fields:
    allowed = CORRECTABLE if mend["type"] == "correction" else ("review_on",)
    return {name: value for name, value in mend["changes"].items() if name in allowed}


def _holders(project: Project, key: str) -> QuerySet[Record]:
    return project.records.holders().filter(key=key).exclude(status=Status.UNCONFIRMED)


def holder_number(record: Record) -> int:
    return _holders(record.project, record.key).filter(seq__lte=record.seq).count()


def mended_by(mend: Record) -> Record | None:
    """The entry that this one mends, which stands before it in the ledger."""
    if not payloads.is_mend(mend.fields):
        return None
    project, (key, holder) = mend.project, target_of(mend.fields)
    seqs = sorted(_holders(project, key).values_list("seq", flat=True))
    if holder > len(seqs) or seqs[holder - 1] >= mend.seq:
        return None
    record = project.records.readable().get(seq=seqs[holder - 1])
    return record if record.type in MENDABLE_TYPES else None


def changes_to(record: Record) -> Iterator[Change]:
    """Its corrections and reviews, oldest first."""
    if not record.mended:
        return
    project, own = record.project, Target(record.key, holder_number(record))
    links = project.links.filter(target=record.key, kind__in=payloads.MEND_LINKS.values())
    fields = record.recorded_fields
    for seq in sorted(seq for seq in links.values_list("seq", flat=True) if seq > record.seq):
        mend = project.records.readable().get(seq=seq)
        if target_of(mend.fields) == own:
            before, fields = fields, payloads.with_changes(fields, changes_of(mend.fields))
            yield Change(mend, before, fields)
