"""A decision as one thing, across all its entries.

A decision's *versions* are its proposal, its revisions, its acceptance and each return to force.
They share `Record.number` and `Record.first_seq`, which `numbering` derives. An entry of the plan
has versions too, but no number. Any other entry is its own only version.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from decisions.ledger.lookup import at, at_positions, batches
from decisions.models import Project, Record, Status

_LIVE = (Status.IN_FORCE, Status.PROPOSED)
_MAX_NUMBER = 2**31 - 1


class Version(NamedTuple):
    """One entry of a decision, without its text."""

    seq: int
    key: str
    type: str
    status: str

    @property
    def is_live(self) -> bool:
        return self.status in _LIVE


def versions_at(project: Project, seqs: Iterable[int]) -> dict[int, list[Version]]:
    """For each position, the versions of its decision in ledger order. It loads no text."""
    rows = project.records.values_list("first_seq", *Version._fields)
    asked = [row for some in batches(list(set(seqs))) for row in rows.filter(seq__in=some)]
    by_first: dict[int, list[Version]] = defaultdict(list)
    for some in batches(list({first for first, *_ in asked} - {0})):
        for first, *values in sorted(rows.filter(first_seq__in=some)):
            by_first[first].append(Version(*values))
    return {own[0]: by_first.get(first) or [Version(*own)] for first, *own in asked}


def current_among(versions: list[Version], seq: int = 0) -> Version:
    """The live version, or else the latest that is not undone, or else the latest.

    An imported ledger can leave several live. The one at `seq` then stands for itself.
    """
    return max(
        versions,
        key=lambda v: (v.is_live, v.is_live and v.seq == seq, v.status != Status.UNDONE, v.seq),
    )


def current_seqs(project: Project, seqs: Iterable[int]) -> dict[int, int]:
    """For each position, that of its decision's current entry. It loads no text."""
    return {seq: current_among(own, seq).seq for seq, own in versions_at(project, seqs).items()}


def _versions(record: Record) -> list[Version]:
    if not record.first_seq:
        return [Version(record.seq, record.key, record.type, record.status)]
    rows = record.project.records.filter(first_seq=record.first_seq)
    return sorted(map(Version._make, rows.values_list(*Version._fields)))


def seqs_of(record: Record) -> list[int]:
    """The positions of the decision's entries, in ledger order."""
    return [version.seq for version in _versions(record)]


def versions_of(record: Record) -> list[Record]:
    """The decision's entries in ledger order, including any that an undo took back."""
    seqs = seqs_of(record)
    return [record] if seqs == [record.seq] else at_positions(record.project, seqs)


def current_of(record: Record) -> Record:
    """The decision's live entry, or else its latest."""
    seq = current_among(_versions(record), record.seq).seq
    return record if seq == record.seq else at(record.project, seq)


def keys_of(record: Record) -> set[str]:
    """The key of every id that the decision has had."""
    return {version.key for version in _versions(record)} - {""}


def by_number(project: Project, number: int) -> Record | None:
    """The current entry of the decision with this number."""
    if not 0 < number <= _MAX_NUMBER:
        return None
    rows = project.records.filter(number=number).values_list(*Version._fields)
    versions = list(map(Version._make, rows))
    return at(project, current_among(versions).seq) if versions else None
