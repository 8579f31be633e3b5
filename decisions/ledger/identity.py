"""A decision as one thing, across all its entries.

A decision's *versions* are its proposal, its revisions, its acceptance, a verdict's rewordings and
each return to force. They share `Record.number` and `Record.first_seq`, which `numbering` derives.
An entry of the plan has versions too, but no number. Any other entry is its own only version.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, QuerySet

from decisions.ledger.ids import ID_MENTION, is_ours
from decisions.ledger.lookup import (
    at,
    at_positions,
    batches,
    briefs_at,
    find,
    positions_named,
    positions_of,
)
from decisions.ledger.payloads import VERDICT_SOURCE, Fields, key_of, texts
from decisions.models import Entry, Link, Project, Record, Status
from decisions.queries import prepared

_LIVE = (Status.IN_FORCE, Status.PROPOSED)
_EXEMPTING_LINKS = ("amends", "supersedes", "would_supersede")
_MAX_NUMBER = 2**31 - 1
_MAX_MENTIONS = 500
# An id, or a `Record.reference`, which has the number before it.
_ID_OR_REFERENCE = re.compile(rf"#[0-9]+ \(({ID_MENTION.pattern})\)|({ID_MENTION.pattern})")


class Version(NamedTuple):
    """One entry of a decision, without its text."""

    seq: int
    key: str
    type: str
    status: str
    left_at: int
    corrected_at: int

    @classmethod
    def of(cls, record: Record) -> "Version":
        return cls(*(getattr(record, name) for name in cls._fields))

    @property
    def is_live(self) -> bool:
        return self.status in _LIVE


@prepared
def _version_rows_at(project: Project, seqs: Sequence[int]) -> QuerySet[Record, Any]:
    records = Record.objects.filter(project=project, seq__in=seqs)
    return records.values_list("first_seq", *Version._fields)


@prepared
def _version_rows_from(project: Project, first_seqs: Sequence[int]) -> QuerySet[Record, Any]:
    records = Record.objects.filter(project=project, first_seq__in=first_seqs)
    return records.values_list("first_seq", *Version._fields)


def versions_at(project: Project, seqs: Iterable[int]) -> dict[int, list[Version]]:
    """For each position, the versions of its decision in ledger order. It loads no text."""
    asked = [row for some in batches(list(set(seqs))) for row in _version_rows_at(project, some)]
    by_first: dict[int, list[Version]] = defaultdict(list)
    for some in batches(list({first for first, *_ in asked} - {0})):
        for first, *values in sorted(_version_rows_from(project, some)):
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
        return [Version.of(record)]
    rows = _version_rows_from(record.project, [record.first_seq])
    return sorted(Version(*values) for _, *values in rows)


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


@prepared
def _numbers(project: Project, keys: Sequence[str]) -> QuerySet[Record, tuple[str, int, int, str]]:
    holders = Record.objects.holders().filter(project=project, key__in=keys)
    return holders.values_list("key", "number", "seq", "status")


class IdShortener:
    """Shows a decision's long id as its number, such as "#51". What is stored keeps the id.

    It takes all the texts of a page, to look up their ids in one query.
    """

    def __init__(self, project: Project, texts: Iterable[str]) -> None:
        found = (id for text in texts if "IRP-" in text for id in ID_MENTION.findall(text))
        ids = {key_of(id): id for id in list(dict.fromkeys(found))[:_MAX_MENTIONS]}
        rows = _numbers(project, list(ids)) if ids else []
        # Of several entries with one id, it means the first that is confirmed.
        rows.sort(key=lambda row: (row[3] == Status.UNCONFIRMED, row[2]), reverse=True)
        numbers = {ids[key]: number for key, number, *_ in rows}
        self.names = {id: f"#{number}" for id, number in numbers.items() if number}

    def __call__(self, text: str) -> str:
        return _ID_OR_REFERENCE.sub(self._shortened, text) if self.names else text

    def _shortened(self, found: re.Match[str]) -> str:
        name = self.names.get(found[1] or found[2], found[0])
        if found[1] and not found[0].startswith(f"{name} "):  # the number is something else's
            return found[0].replace(found[1], self.names.get(found[1], found[1]))
        return name


def proposer_of(first: Record) -> int | None:
    """The account that may call a proposal its own. Pass its first version."""
    is_typed = not (first.is_agent_proposal or "imported" in first.fields)
    return first.entry.user_id if is_typed else None


@prepared
def _recorders(project: Project, seqs: Sequence[int]) -> QuerySet[Entry, tuple[int, int | None]]:
    return Entry.objects.filter(project=project, seq__in=seqs).values_list("seq", "user_id")


def withdrawn_among(project: Project, rejected: Sequence[Record]) -> set[int]:
    """The positions of those that their own proposer rejected."""
    firsts = {record.seq: record for record in rejected}
    if revised := {record.first_seq for record in rejected} - {0, *firsts}:
        firsts |= {first.seq: first for first in at_positions(project, list(revised))}
    proposers = {each: proposer_of(firsts[each.first_seq or each.seq]) for each in rejected}
    ends = [record.left_at for record, proposer in proposers.items() if proposer]
    recorders = dict(_recorders(project, ends)) if ends else {}
    return {each.seq for each, pk in proposers.items() if pk and recorders.get(each.left_at) == pk}


def reinstated_as(record: Record) -> Record | None:
    """The decision's current entry, if this one left force and was brought back."""
    returns = record.project.links.filter(kind="reinstates", target=record.key, seq__gt=record.seq)
    if record.is_live or not record.first_seq or not returns.exists():
        return None
    current = current_of(record)
    return current if current.seq != record.seq else None


class Return(NamedTuple):
    """A decision's return to force, by position."""

    former: int
    seq: int
    # Undoing an import puts back a copy of what it replaced. To people, that never left force.
    is_copy: bool


@prepared
def _reinstatements(project: Project) -> QuerySet[Link, Any]:
    links = Link.objects.filter(project=project)
    # Only a copy replaces the very entry that it reinstates.
    replaces_it = links.filter(kind="supersedes", target=OuterRef("target"), seq=OuterRef("seq"))
    return links.filter(kind="reinstates").values_list("seq", "target", Exists(replaces_it))


def returns_to_force(project: Project) -> list[Return]:
    """Every return in the project, in ledger order."""
    links = sorted(_reinstatements(project))
    versions = versions_at(project, (seq for seq, *_ in links))
    found = []
    for seq, key, is_copy in links:
        formers = [v.seq for v in versions[seq] if v.seq < seq and v.key == key]
        found += [Return(former, seq, is_copy) for former in formers[-1:]]
    return found


@prepared
def _links_to(project: Project, keys: Sequence[str]) -> QuerySet[Link, Any]:
    links = Link.objects.filter(project=project, target__in=keys)
    return links.values_list("seq", "kind", "source", "target")


class Successor(NamedTuple):
    id: str
    seq: int  # 0 if the project has no such entry
    named_at: int  # its own position, or that of the note that names it


def successors_at(project: Project, seqs: Sequence[int]) -> dict[int, list[Successor]]:
    """For each position, the entries that replaced it, oldest first. It loads no text."""
    keys = {row[1]: row[2] for some in batches(seqs) for row in _version_rows_at(project, some)}
    rows = (row for some in batches(list(set(keys.values()))) for row in _links_to(project, some))
    links = sorted(row for row in rows if row[1] == "supersedes")
    positions = positions_of(project, (source for _, _, source, _ in links))
    by_key: dict[str, list[Successor]] = defaultdict(list)
    for seq, _, source, target in links:
        by_key[target].append(Successor(source, positions.get(source, 0), seq))
    return {seq: by_key[key] for seq, key in keys.items()}


def original_entry(record: Record, versions: Sequence[Record] = ()) -> Record:
    """The entry that first said this, before any reinstatement. Pass `versions` if loaded."""
    if not record.fields.get("reinstates"):
        return record
    versions = versions or versions_of(record)
    earlier = [v for v in versions if v.seq < record.seq and v.type == record.type]
    return next((v for v in reversed(earlier) if not v.fields.get("reinstates")), record)


def author_entry(record: Record) -> Entry:
    """The entry of whoever made it. Rewording it or bringing it back makes nobody its author."""
    while True:
        if record.fields.get("reinstates") or (
            record.type == "proposal" and record.first_seq < record.seq
        ):
            record = next(v for v in versions_of(record) if v.type == record.type)
        # A verdict rewords an entry by superseding it.
        is_by_verdict = record.fields["source"] == VERDICT_SOURCE and "accepts" not in record.fields
        ids = texts(record.fields.get("supersedes")) if is_by_verdict else []
        former = find(record.project, ids[0]) if ids else None
        if former is None or former.seq >= record.seq:
            return record.entry
        record = former


def earlier_original(record: Record) -> Record | None:
    """The original of a reinstated decision, if it has an earlier date."""
    first = original_entry(record)
    return first if 0 < first.day < record.day else None


def versions_named(project: Project, names: Iterable[str]) -> dict[str, list[Version]]:
    """For each id, or number from an imported log, the versions of the decision that it means."""
    if not (positions := positions_named(project, names)):
        return {}
    versions = versions_at(project, positions.values())
    return {name: versions[seq] for name, seq in positions.items()}


def current_named(project: Project, names: Iterable[str]) -> dict[str, Record]:
    """For each id, or number from an imported log, its decision's current entry, abridged."""
    if not (positions := positions_named(project, names)):
        return {}
    current = current_seqs(project, positions.values())
    briefs = {brief.seq: brief for brief in briefs_at(project, sorted(set(current.values())))}
    return {name: briefs[current[seq]] for name, seq in positions.items()}


def all_keys(project: Project, names: Iterable[str]) -> set[str]:
    """The key of every id that these decisions have had."""
    return {v.key for own in versions_named(project, names).values() for v in own} - {""}


def log_numbers(project: Project) -> dict[str, str]:
    """The number, such as "D-3", that a decision has in its imported log, by each of its keys.

    It covers only decisions that have had another id since.
    """
    renamed = project.records.filter(original_key__gt="", number__gt=0).not_undone()
    later = project.records.filter(number__gt=0, seq__gt=F("first_seq"))
    candidates = set(renamed.values_list("original_key", flat=True))
    firsts = project.records.filter(seq__in=later.values("first_seq"))
    candidates.update(firsts.values_list("key", flat=True))
    # A key with an ellipsis is an id that was shortened.
    names = sorted(name for name in candidates if not is_ours(name) and "…" not in name)
    return {
        version.key: name
        for name, versions in versions_named(project, names).items()
        for version in versions
        if version.key == name or is_ours(version.key)
    }


def amendment_partners(project: Project, fields: Fields) -> set[str]:
    """Every key of what a new entry amends or replaces, and of what amends its own decision."""
    named = [id for kind in _EXEMPTING_LINKS for id in texts(fields.get(kind))]
    partners = all_keys(project, named)
    if own := all_keys(project, texts(fields.get("reinstates")) + texts(fields.get("accepts"))):
        amendments = project.links.filter(kind="amends", target__in=own)
        partners |= all_keys(project, amendments.values_list("source", flat=True))
    return partners


def amended_pairs(project: Project) -> set[tuple[str, str]]:
    """Each (amendment, decision), under every id that either has had."""
    pairs = set(project.links.filter(kind="amends").values_list("source", "target"))
    versions = versions_named(project, {key for pair in pairs for key in pair})
    return pairs | {
        (amendment.key, amended.key)
        for source, target in pairs
        for amendment in versions.get(source, ())
        for amended in versions.get(target, ())
    }
