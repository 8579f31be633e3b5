"""Reads edits: which entry each one targets, and what it changes there.

An edit is a correction or a review: an entry that changes fields of an earlier one.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from django.db.models import QuerySet

from decisions.ledger import payloads
from decisions.ledger.fields import CORRECTABLE
from decisions.ledger.lookup import each_at, states_of
from decisions.ledger.payloads import Fields, key_of, text
from decisions.models import Link, Project, Record, Status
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


def holders_of(project: Project, keys: Iterable[str]) -> dict[str, list[int]]:
    """For each key, the positions of the confirmed entries that have it, in order."""
    positions: dict[str, list[int]] = defaultdict(list)
    for state in sorted(states_of(project, set(keys)), key=attrgetter("seq")):
        if state.type != "retirement" and state.status != Status.UNCONFIRMED:
            positions[state.key].append(state.seq)
    return positions


def holder_number(record: Record) -> int:
    """The record's number, from 1, among the confirmed entries that share its id."""
    return bisect_right(holders_of(record.project, [record.key])[record.key], record.seq)


def with_targets(
    project: Project, edits: Sequence[Record]
) -> Iterator[tuple[Record, list[Record]]]:
    """Each earlier entry that these corrections and reviews change, with its own among them."""
    edits = [edit for edit in edits if payloads.is_edit(edit.fields)]
    targets = [target_of(edit.fields) for edit in edits]
    holders = holders_of(project, (target.key for target in targets))
    by_seq: dict[int, list[Record]] = defaultdict(list)
    for edit, (key, holder) in zip(edits, targets, strict=True):
        if holder <= len(holders[key]) and (seq := holders[key][holder - 1]) < edit.seq:
            by_seq[seq].append(edit)
    for record in each_at(project, list(by_seq)):
        if record.type in CORRECTABLE_TYPES:
            yield record, by_seq[record.seq]


def edited_by(edit: Record) -> Record | None:
    """The earlier entry that this correction or review changes, if any."""
    return next((record for record, _ in with_targets(edit.project, [edit])), None)


def changes_to(*records: Record) -> Iterator[Change]:
    """The corrections and reviews of these records, oldest first."""
    if not (edited := [record for record in records if record.mended]):
        return
    project, keys = edited[0].project, {record.key for record in edited}
    positions = holders_of(project, keys)
    targets = {Target(r.key, bisect_right(positions[r.key], r.seq)): r for r in edited}
    yield from replay_edits(targets, each_at(project, sorted(_edit_positions(project, keys))))


@prepared
def _edit_positions(project: Project, keys: Collection[str]) -> QuerySet[Link, int]:
    links = Link.objects.filter(project=project, kind__in=payloads.EDIT_LINKS.values())
    return links.filter(target__in=keys).values_list("seq", flat=True)


def replay_edits(targets: Mapping[Target, Record], edits: Iterable[Record]) -> Iterator[Change]:
    """What each edit changed, for those that name one of `targets`. Give the oldest first."""
    fields = {record.seq: record.recorded_fields for record in targets.values()}
    for edit in edits:
        record = targets.get(target_of(edit.fields))
        if record and record.seq < edit.seq:
            before = fields[record.seq]
            fields[record.seq] = payloads.with_changes(before, changes_of(edit.fields))
            yield Change(edit, before, fields[record.seq])
