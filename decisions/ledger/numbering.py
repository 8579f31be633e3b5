"""Decides which earlier entry a new entry continues, and so which number it gets.

The result depends only on entries up to the new one, as they were first recorded. So a capture, an
import and a rebuild all give the same numbers, and no later entry changes one.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from decisions.ledger import payloads
from decisions.ledger.lookup import batches, position_batches
from decisions.ledger.payloads import PLAN_TYPES, Fields, key_of, text, texts
from decisions.models import Project, Record, Status
from decisions.queries import prepared

NUMBERED_TYPES = ("decision", "proposal")
_VERSIONED_TYPES = frozenset((*NUMBERED_TYPES, *PLAN_TYPES))
# In order of precedence: an entry that brings one decision back may also replace another.
_CONTINUING_LINKS = ("reinstates", "accepts", "supersedes")
_WORD = re.compile(r"\w+")


class Identity(NamedTuple):
    """The columns of a record that say which decision it belongs to."""

    number: int = 0
    first_seq: int = 0


class EntryFacts(NamedTuple):
    """What numbering reads from a record. A correction changes none of what it uses."""

    seq: int
    key: str
    original_key: str
    import_key: str
    type: str
    digest: str
    facets: str

    @property
    def is_by_verdict(self) -> bool:
        *_, source, _ = json.loads(self.facets)
        return bool(source == payloads.VERDICT_SOURCE)

    @property
    def source_names(self) -> list[tuple[str, str]]:
        """The (column, value) pairs that find an earlier import of the same record."""
        names = [
            ("import_key", self.import_key),
            ("key", self.original_key),
            ("original_key", self.original_key),
            ("digest", "" if self.key else self.digest),
        ]
        return [name for name in names if name[1]]


@prepared
def _highest_number(project: Project) -> QuerySet[Record, int]:
    numbers = Record.objects.filter(project=project).values_list("number", flat=True)
    return numbers.order_by("-number")[:1]


def last_number(project: Project) -> int:
    return max(_highest_number(project), default=0)


class Numbering:
    """Gives identities to consecutive batches of entries.

    A batch's entries must be stored already, and so must the records of all earlier entries.
    """

    def __init__(self, project: Project, last_number: int) -> None:
        self._project, self._last_number = project, last_number

    def of_records(self, records: Sequence[Record]) -> list[Identity]:
        """For records that no link or undo has acted on yet."""
        confirmed = [
            EntryFacts(*(getattr(record, name) for name in EntryFacts._fields))
            for record in records
            if record.status != Status.UNCONFIRMED
        ]
        links = [
            (record.seq, kind, key_of(id))
            for record in records
            for kind, id in payloads.links_of(record.fields)
        ]
        identities = self.assign(confirmed, links)
        return [identities.get(record.seq, Identity()) for record in records]

    def assign(
        self, confirmed: Sequence[EntryFacts], links: Iterable[tuple[int, str, str]]
    ) -> dict[int, Identity]:
        """Identities by position. `links` are each (position, kind, target key)."""
        entries = [entry for entry in confirmed if entry.type in _VERSIONED_TYPES]
        if not entries:
            return {}
        earlier = _Predecessors(self._project, confirmed, links)
        identities = {}
        for entry in entries:
            if (identity := earlier.continued_by(entry)) is None:
                is_numbered = entry.type in NUMBERED_TYPES
                self._last_number += is_numbered
                identity = Identity(self._last_number if is_numbered else 0, entry.seq)
            earlier.add(entry, identity)
            identities[entry.seq] = identity
        return identities


class _Predecessors:
    """The earlier entries that a batch may continue. Most batches need no query."""

    def __init__(
        self, project: Project, batch: Sequence[EntryFacts], links: Iterable[tuple[int, str, str]]
    ) -> None:
        self._project, self._batch = project, batch
        self._identities: dict[int, Identity] = {}
        self._versions: dict[int, list[EntryFacts]] = defaultdict(list)  # by first position
        self._named: dict[tuple[str, str], list[EntryFacts]] = defaultdict(list)
        self._links: dict[int, list[tuple[str, str]]] = defaultdict(list)
        self._fields: dict[int, Fields] = {}
        entries = {entry.seq: entry for entry in batch}
        for seq, kind, target in links:
            if kind in _CONTINUING_LINKS and _may_continue(entries[seq], kind):
                self._links[seq].append((kind, target))
        self._wanted = {("key", target) for own in self._links.values() for _, target in own}
        is_imported = any(e.import_key or e.original_key or not e.key for e in batch)
        self._has_undos = is_imported and bool(self._undo_positions)
        if self._has_undos:
            self._wanted.update(name for entry in batch for name in entry.source_names)
        if self._wanted:
            self._load_stored()

    def _load_stored(self) -> None:
        stored = self._project.records.values_list(*EntryFacts._fields, *Identity._fields)
        firsts: set[int] = set()
        for column in {column for column, _ in self._wanted}:
            # These two conditions let the database use an index.
            hints = {"digest": {"key": ""}, "original_key": {"original_key__gt": ""}}
            rows = self._project.records.filter(**hints.get(column, {}))
            for values in batches([value for name, value in self._wanted if name == column]):
                found = rows.filter(**{f"{column}__in": values})
                firsts.update(found.values_list("first_seq", flat=True))
        versions = [
            row
            for some in batches(list(firsts - {0}))
            for row in stored.filter(first_seq__in=some)
            if row[0] < self._batch[0].seq  # when verifying, later records are stored too
        ]
        for *facts, number, first_seq in sorted(versions):
            self.add(EntryFacts(*facts), Identity(number, first_seq))

    def add(self, entry: EntryFacts, identity: Identity) -> None:
        if not self._wanted:
            return
        self._identities[entry.seq] = identity
        self._versions[identity.first_seq].append(entry)
        for column in ("key", "original_key", "import_key", "digest"):
            if (name := (column, getattr(entry, column))) in self._wanted:
                self._named[name].append(entry)

    def continued_by(self, entry: EntryFacts) -> Identity | None:
        if not self._wanted:
            return None
        former = self._linked(entry) or (self._undone(entry) if self._has_undos else None)
        return self._identities[former.seq] if former else None

    def _versions_of(self, entry: EntryFacts) -> list[EntryFacts]:
        return self._versions[self._identities[entry.seq].first_seq]

    def _linked(self, entry: EntryFacts) -> EntryFacts | None:
        """What the entry reinstates, accepts, revises, rewords, or edits in the same log."""
        links = self._links.get(entry.seq, ())
        for kind, target in sorted(links, key=lambda link: _CONTINUING_LINKS.index(link[0])):
            holders = [old for old in self._named["key", target] if self._fits(entry, kind, old)]
            if holders:
                # Where an id repeats, each of its holders is continued in turn.
                return next((h for h in holders if h is self._versions_of(h)[-1]), holders[0])
        return None

    def _fits(self, entry: EntryFacts, kind: str, former: EntryFacts) -> bool:
        if not _is_same_kind(entry, former):
            return False
        if kind == "accepts":
            return former.type == "proposal"
        if kind == "reinstates" or entry.type == former.type == "proposal":
            return True
        if entry.is_by_verdict and entry.type == former.type:
            # A verdict's decision replaces another only by an acceptance, which is a second link.
            return len(self._links[entry.seq]) == 1
        return self._is_same_record(entry, self._versions_of(former))

    def _is_same_record(self, entry: EntryFacts, versions: list[EntryFacts]) -> bool:
        """Whether an imported entry comes from the same row or file as one of these."""
        if not entry.import_key:
            return False
        if entry.original_key and any(entry.original_key == old.key for old in versions):
            return True
        import_keys = {old.import_key for old in versions} - {""}
        if not import_keys or entry.import_key in import_keys:
            return bool(import_keys)
        mark = self._read(entry)["imported"]
        return key_of(text(mark.get("was"))) in import_keys

    def _undone(self, entry: EntryFacts) -> EntryFacts | None:
        """An earlier import of the same record, if that was undone."""
        for former in (old for name in entry.source_names for old in self._named.get(name, ())):
            latest = self._versions_of(former)[-1]
            undos = self._undos_by_digest.get(latest.digest, ())
            if (
                any(latest.seq < undo < entry.seq for undo in undos)
                and _is_same_kind(entry, former)
                and (entry.digest == former.digest or self._read_alike(entry, former))
            ):
                return former
        return None

    def _read_alike(self, entry: EntryFacts, former: EntryFacts) -> bool:
        """An import is often undone for being the wrong file, whose D-3 is another decision."""
        ours, theirs = (
            set(_WORD.findall(self._read(each)["what"].casefold())) for each in (entry, former)
        )
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs))

    @cached_property
    def _undo_positions(self) -> list[int]:
        stored = self._project.records.filter(type="undo").values_list("seq", flat=True)
        return sorted({*stored, *(entry.seq for entry in self._batch if entry.type == "undo")})

    @cached_property
    def _undos_by_digest(self) -> dict[str, list[int]]:
        undos = defaultdict(list)
        for undo in self._undo_positions:
            [(_, value)] = self._stored_values([undo])
            for digest in texts(value["entries"]) if payloads.is_undo(value) else ():
                undos[digest].append(undo)
        return undos

    def _read(self, entry: EntryFacts) -> Fields:
        """Its statement and import mark. The first call loads those of all the candidates."""
        if not self._fields:
            seqs = sorted({*self._identities, *(each.seq for each in self._batch)})
            self._fields = {
                seq: {"what": payloads.normalised(value)["what"], "imported": value.get("imported")}
                for seq, value in self._stored_values(seqs)
            }
        return self._fields[entry.seq]

    def _stored_values(self, seqs: Sequence[int]) -> Iterator[tuple[int, Fields]]:
        lines = self._project.entries.values_list("seq", "payload")
        for some in position_batches(self._project, seqs):
            yield from ((seq, payloads.parse(line)) for seq, line in lines.filter(seq__in=some))


def _may_continue(entry: EntryFacts, kind: str) -> bool:
    if kind == "supersedes":
        is_edit = bool(entry.import_key) or entry.is_by_verdict
        return entry.type == "proposal" or (entry.type == "decision" and is_edit)
    return entry.type == "decision" if kind == "accepts" else entry.type in _VERSIONED_TYPES


def _is_same_kind(entry: EntryFacts, former: EntryFacts) -> bool:
    return entry.type == former.type or {entry.type, former.type} == set(NUMBERED_TYPES)
