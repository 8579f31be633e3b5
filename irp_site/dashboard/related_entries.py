"""Loads a decision's entries and those linked to them, in a fixed number of queries.

The page's history, lineage and sign-off are all worked out from this, in memory.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet, Value
from django.db.models.functions import NullIf

from decisions.errors import NotFound
from decisions.ledger.correction_entries import Change, Target, changes_to, replay_edits
from decisions.ledger.identity import Version, current_among
from decisions.ledger.lookup import batches, briefs_at
from decisions.ledger.payloads import EDIT_LINKS, SIGN_OFF_LINK
from decisions.ledger.sign_off import Loaded, is_imported
from decisions.models import Link, Project, Record, Status
from decisions.queries import prepared

# Of the entries that share an id, only so many are shown.
_MAX_HOLDERS = 20
_EDIT_KINDS = tuple(EDIT_LINKS.values())


class LinkRow(NamedTuple):
    pk: int
    seq: int
    kind: str
    source: str
    target: str
    is_imported: bool


def _with_flags(records: QuerySet[Record]) -> QuerySet[Record]:
    same_key = Record.objects.holders().filter(project=OuterRef("project"), key=OuterRef("key"))
    shares_id = Exists(same_key.exclude(seq=OuterRef("seq")))
    return records.annotate(is_imported=is_imported(), shares_id=shares_id)


@prepared
def _versions_from(project: Project, first_seq: int) -> QuerySet[Record]:
    return _with_flags(Record.objects.readable().filter(project=project, first_seq=first_seq))


@prepared
def _single_entry(project: Project, seq: int) -> QuerySet[Record]:
    return _with_flags(Record.objects.readable().filter(project=project, seq=seq))


@prepared
def _links(project: Project, keys: Sequence[str]) -> QuerySet[Link, Any]:
    links = Link.objects.filter(project=project).annotate(is_imported=is_imported())
    rows = links.values_list(*LinkRow._fields)
    # A union, since SQLite would scan the whole project for an OR.
    return rows.filter(source__in=keys).union(rows.filter(target__in=keys))


@prepared
def _versions_by_key(project: Project, keys: Sequence[str]) -> QuerySet[Record, Any]:
    """The entries with these keys, and the other versions of their decisions. It loads no text."""
    named = Record.objects.filter(project=project, key__in=keys)
    firsts = named.values_list(NullIf("first_seq", Value(0)))
    siblings = Record.objects.filter(project=project, first_seq__in=firsts)
    columns = ("first_seq", *Version._fields)
    return named.values_list(*columns).union(siblings.values_list(*columns))


def load_versions(project: Project, seq: int) -> list[Record]:
    """The versions of the decision that starts at this position, or else the one entry there."""
    found = (_versions_from(project, seq) or _single_entry(project, seq)) if seq else []
    if not found:
        raise NotFound(f"This project has no entry {seq}.")
    for record in found:
        record.break_cycle()
    return sorted(found, key=lambda record: record.seq)


def current_version(versions: Sequence[Record]) -> Record:
    states = list(map(Version.of, versions))
    return versions[states.index(current_among(states, versions[0].seq))]


class RelatedEntries:
    """`versions` come from `load_versions`. The entries at the positions `also` are loaded too."""

    def __init__(self, versions: list[Record], also: Iterable[int] = ()) -> None:
        self.versions, self.record = versions, current_version(versions)
        self.project = project = self.record.project
        keys = {version.key for version in versions}
        # An undo names thousands of ids, which only irp-capture needs.
        rows = [] if self.record.is_undo else sorted(_links(project, list(keys)))
        links = list(map(LinkRow._make, rows))
        own = {version.seq for version in versions}
        self.made = [
            link
            for link in links
            # A note can say that this decision replaces another.
            if link.seq in own or (link.kind == "supersedes" and link.source in keys - {""})
        ]
        self.incoming = [link for link in links if link.target in keys]
        flagged = [(each.seq, vars(each)["is_imported"]) for each in versions]
        flagged += [(link.seq, link.is_imported) for link in links]
        self.imported = {seq for seq, flag in flagged if flag}
        self._shares_id = any(each.key and vars(each)["shares_id"] for each in versions)

        edits = self._seqs_linked_by(_EDIT_KINDS)
        lines = self._seqs_linked_by([SIGN_OFF_LINK])
        whole = {*edits, *lines}
        named = {link.target for link in self.made}
        named |= {link.source for link in self.incoming if link.seq not in whole}
        self._load_holders(named | keys if self._shares_id else named - keys)

        seqs = {*also, *(link.seq for link in self.incoming)}
        seqs |= {each.left_at for each in versions if each.status == Status.UNDONE}
        for holders in self._holders.values():
            for holder in holders[:1] + self._sharing(holders):
                seqs |= {holder.seq, self._current_seq(holder.seq)}
        self._records = {version.seq: version for version in versions}
        others = briefs_at(
            project, sorted(seqs - self._records.keys()), unabridged=whole, with_times=True
        )
        self._records |= {record.seq: record for record in others}

        self.changes = self._changes([self.at(seq) for seq in edits])
        starts = {each.key: each.seq for each in versions if each.type == "proposal"}
        self.sign_off_lines = [
            self.at(link.seq)
            for link in sorted(self.incoming, key=lambda link: link.seq)
            if link.kind == SIGN_OFF_LINK and link.seq > starts.get(link.target, link.seq)
        ]
        own_lines = [line for line in self.sign_off_lines if line.seq not in self.imported]
        self.loaded = Loaded(versions, own_lines, self.changes)

    def _seqs_linked_by(self, kinds: Collection[str]) -> list[int]:
        return sorted({link.seq for link in self.incoming if link.kind in kinds})

    def _load_holders(self, keys: set[str]) -> None:
        found = (_versions_by_key(self.project, some) for some in batches(list(keys - {""})))
        own = [(each.first_seq, *Version.of(each)) for each in self.versions]
        by_first: dict[int, list[Version]] = defaultdict(list)
        self._siblings: dict[int, list[Version]] = {}
        self._holders: dict[str, list[Version]] = defaultdict(list)
        wanted = keys | {each.key for each in self.versions}
        for first, *values in sorted({*own, *(row for rows in found for row in rows)}):
            version = Version(*values)
            self._siblings[version.seq] = by_first[first or version.seq]
            self._siblings[version.seq].append(version)
            if version.key and version.key in wanted and version.type != "retirement":
                self._holders[version.key].append(version)
        for holders in self._holders.values():
            holders.sort(key=lambda each: (each.status == Status.UNCONFIRMED, each.seq))

    def _changes(self, edits: list[Record]) -> list[Change]:
        if self._shares_id:  # then an edit also says which of the holders it means
            return list(changes_to(*self.versions))
        edited = {Target(each.key, 1): each for each in self.versions if each.mended}
        return list(replay_edits(edited, edits))

    def _current_seq(self, seq: int) -> int:
        return current_among(self._siblings[seq], seq).seq if seq in self._siblings else seq

    @staticmethod
    def _sharing(holders: list[Version]) -> list[Version]:
        return [each for each in holders if each.status != Status.UNDONE][:_MAX_HOLDERS]

    def at(self, seq: int) -> Record:
        return self._records[seq]

    def holder(self, key: str) -> Record | None:
        """The entry that an id means: the first to have it, and a confirmed one if possible."""
        return self.at(holders[0].seq) if (holders := self._holders.get(key)) else None

    def holders(self, key: str) -> list[Record]:
        """The entries that have this id and are not undone. An import can leave several."""
        return [self.at(each.seq) for each in self._sharing(self._holders.get(key, []))]

    def current(self, record: Record) -> Record:
        """The current entry of the same decision."""
        return self._records.get(self._current_seq(record.seq), record)

    def keys_of(self, record: Record) -> list[str]:
        """The key of every id that its decision has had."""
        return [each.key for each in self._siblings.get(record.seq, ())]
