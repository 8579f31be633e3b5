"""Reads edits: which entry each one targets, and what it changes there.

An edit is a correction or a review: an entry that changes fields of an earlier one.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from django.db.models import QuerySet

from decisions.ledger import payloads
from decisions.ledger.fields import CORRECTABLE
from decisions.ledger.lookup import at, each_at
from decisions.ledger.payloads import Fields, key_of, text
from decisions.models import Project, Record, Status
from decisions.queries import prepared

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


@prepared
def _holders(project: Project, key: str) -> QuerySet[Record, int]:
    """Unordered and not limited by position, or SQLite scans by position and ignores the key."""
    holders = Record.objects.holders().filter(project=project, key=key)
    return holders.exclude(status=Status.UNCONFIRMED).values_list("seq", flat=True)


def holder_number(record: Record) -> int:
    """The record's number, from 1, among the confirmed entries that share its id."""
    return sum(seq <= record.seq for seq in _holders(record.project, record.key))


def edited_by(edit: Record) -> Record | None:
    """The earlier entry that this correction or review changes, if any."""
    if not payloads.is_edit(edit.fields):
        return None
    project, (key, holder) = edit.project, target_of(edit.fields)
    seqs = sorted(_holders(project, key))
    if holder > len(seqs) or seqs[holder - 1] >= edit.seq:
        return None
    record = at(project, seqs[holder - 1])
    return record if record.type in CORRECTABLE_TYPES else None


def changes_to(*records: Record) -> Iterator[Change]:
    """The corrections and reviews of these records, oldest first."""
    if not (edited := [record for record in records if record.mended]):
        return
    project, keys = edited[0].project, {record.key for record in edited}
    holders = project.records.holders().filter(key__in=keys).exclude(status=Status.UNCONFIRMED)
    positions: dict[str, list[int]] = defaultdict(list)
    for key, seq in sorted(holders.values_list("key", "seq")):
        positions[key].append(seq)
    targets = {Target(r.key, bisect_right(positions[r.key], r.seq)): r for r in edited}
    links = project.links.filter(target__in=keys, kind__in=payloads.EDIT_LINKS.values())
    yield from replay_edits(targets, each_at(project, sorted(links.values_list("seq", flat=True))))


def replay_edits(targets: Mapping[Target, Record], edits: Iterable[Record]) -> Iterator[Change]:
    """What each edit changed, for those that name one of `targets`. Give the oldest first."""
    fields = {record.seq: record.recorded_fields for record in targets.values()}
    for edit in edits:
        record = targets.get(target_of(edit.fields))
        if record and record.seq < edit.seq:
            before = fields[record.seq]
            fields[record.seq] = payloads.with_changes(before, changes_of(edit.fields))
            yield Change(edit, before, fields[record.seq])
