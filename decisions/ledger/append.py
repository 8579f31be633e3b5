"""Appends to the ledger: `append` for a few entries, and `BulkAppend` for an import."""

from collections.abc import Generator, Sequence, Set
from datetime import datetime
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from decisions.imports.formats.records import Spool
from decisions.ledger import ids, payloads
from decisions.ledger.chain import Head, hash_of, hashes_after, head_of
from decisions.ledger.derive import (
    LINK_COLUMNS,
    apply_edits,
    apply_undos,
    derive,
    flag_sign_offs,
    insert_rows,
    update_statuses,
)
from decisions.ledger.derived_values import (
    RecordValues,
    ended_keys,
    link_values,
    record_values,
)
from decisions.ledger.guard import ImportGuard, WriteGuard, lines_for_waiting
from decisions.ledger.ids import unused_ids
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at_positions, batches, each_at, position_batches
from decisions.ledger.numbering import EntryFacts, Identity, Numbering, last_number
from decisions.ledger.payloads import Fields
from decisions.ledger.sign_off import Request
from decisions.ledger.signals import entries_imported, ledger_changed
from decisions.models import Entry, Link, Project, Record, Status
from decisions.queries import insert

COMMAND_LINE = "command line"

_ENTRY_COLUMNS = ("project_id", "recorded_at", "recorded_by", "user_id", "seq", "payload", "hash")
_RECORD_COLUMNS = ("entry_id", "project_id", "seq", "changed_at", "left_at", "left_day")
_KIND = LINK_COLUMNS.index("kind")
_KEY, _STATUS = map(RecordValues._fields.index, ("key", "status"))
_facts_of = itemgetter(*map(RecordValues._fields.index, EntryFacts._fields[1:]))


def name_of(user: User | None) -> str:
    return " ".join(user.get_username().split()) if user else COMMAND_LINE


def append(
    project: Project,
    lines: Sequence[Fields | str],
    *,
    user: User | None,
    request: Request | None = None,
    savepoint: bool = True,
) -> list[Record]:
    """Add entries at the next positions, with their derived state, all or none.

    A string is an imported line, stored unchanged. Fields without an `id` get the next one.
    `request` is what a proposal among them asks for, if that is not a new decision.
    `savepoint` is passed to `locked`.
    """
    with locked(project, savepoint=savepoint):
        seq, previous = head_of(project)
        values = (payloads.parse(line) if isinstance(line, str) else line for line in lines)
        guard = WriteGuard(project, seq, list(map(payloads.normalised, values)))
        now, name = timezone.now(), name_of(user)
        entries = []
        for payload in _as_payloads(project, lines):
            seq += 1
            entry = Entry(
                project=project,
                seq=seq,
                payload=payload,
                recorded_at=now,
                recorded_by=name,
                user=user,
            )
            entry.hash = previous = hash_of(entry, previous)
            entries.append(insert(entry))
        records = [record for batch in batches(entries) for record in derive(project, batch)]
        follow_ups = guard.check(records, request)
        ledger_changed.send(Project, project=project, records=records)
        if follow_ups:
            append(project, follow_ups, user=user, savepoint=False)
    return records


def _as_payloads(project: Project, lines: Sequence[Fields | str]) -> list[str]:
    ids = unused_ids(project)
    return [
        payloads.one_line(line)
        if isinstance(line, str)
        else payloads.dump(line if "id" in line else {"type": line["type"], "id": next(ids)} | line)
        for line in lines
    ]


class _Chain(NamedTuple):
    after: Head
    recorded_at: datetime
    hashes: Spool[str]


class BulkAppend:
    """Call `add` for each line, then `chain`, then `write`. The rows are the same as `append`'s.

    Only `write` takes the lock, so most of the work does not block other writers.
    """

    def __init__(self, project: Project, *, user: User | None) -> None:
        self._project, self._user = project, user
        self._payloads = Spool[str]()
        # Plain tuples load from a spool several times as fast as named ones.
        self._derived = Spool[tuple[tuple[Any, ...], list[tuple[Any, ...]]]]()
        self._names = Spool[tuple[str, str]]()
        self._chain: _Chain | None = None

    def add(self, value: Fields, line: str = "") -> None:
        """`line` is the value's original JSON text, if that must be stored unchanged."""
        payload = payloads.one_line(line) or payloads.dump(value)
        value = value if line else payloads.parse(payload)
        fields = payloads.normalised(value)
        record = record_values(self._project, value, fields)
        links = [tuple(link) for link in link_values(fields, record.key, record.day)]
        self._payloads.append(payload, len(payload))
        self._derived.append((tuple(record), links), len(payload))
        self._names.append((record.key, record.digest))
        self._chain = None

    def contains_any(self, names: Set[str]) -> bool:
        """Whether any added line has one of these keys or digests."""
        return not all(map(names.isdisjoint, self._names))

    def chain(self) -> _Chain:
        """The lines' hashes, chained from the ledger's head. Cached until the head moves."""
        head = head_of(self._project)
        if self._chain is None or self._chain.after != head:
            now = timezone.now()
            hashes = hashes_after(head, now, name_of(self._user), self._payloads)
            self._chain = _Chain(head, now, Spool(hashes))
        return self._chain

    def write(self) -> Generator[int, None, None]:
        """Yields the number written so far. Stopping early rolls everything back."""
        project = self._project
        with locked(project):
            head, now, hashes = self.chain()
            proposals, guard = ImportGuard(project), WriteGuard(project, head.seq, None)
            when = connection.ops.adapt_datetimefield_value(now)
            common = (project.pk, when, name_of(self._user), self._user and self._user.pk)
            # Existing links may already end an id that only arrives with this import.
            already_ended, changed_keys = ended_keys(project), set[str]()
            seq, digests, derived = head.seq, iter(hashes), iter(self._derived)
            for batch in self._payloads.batches():
                seqs = range(seq + 1, seq + 1 + len(batch))
                entries = [(*common, *own) for own in zip(seqs, batch, digests, strict=False)]
                insert_rows(Entry, _ENTRY_COLUMNS, entries)
                changed_keys |= self._write_derived(
                    seqs, list(islice(derived, len(batch))), already_ended
                )
                seq = seqs[-1]
                yield seq - head.seq
            edits = project.records.filter(type__in=payloads.EDIT_LINKS, seq__gt=head.seq)
            positions = sorted(edits.values_list("seq", flat=True))
            for some in position_batches(project, positions):
                changed_keys |= apply_edits(project, at_positions(project, some))
            undos = project.records.filter(type="undo", seq__gt=head.seq)
            positions = sorted(undos.values_list("seq", flat=True))
            changed_keys |= apply_undos(project, each_at(project, positions))
            update_statuses(project, changed_keys)
            if seq > head.seq:
                last_hash = head_of(project).hash
                project.import_spans.create(
                    first_seq=head.seq + 1, last_seq=seq, last_hash=last_hash
                )
            proposals.require_untouched(after=head.seq)
            guard.check([])
            ledger_changed.send(Project, project=project, records=None)
            if seq > head.seq:
                entries_imported.send(Project, project=project, after=head.seq, actor=self._user)
            if asking := lines_for_waiting(project, after=head.seq):
                append(project, asking, user=self._user)

    def _write_derived(self, seqs: range, derived: list[Any], already_ended: Set[str]) -> set[str]:
        """Returns the keys whose status may have changed."""
        project = self._project
        written = project.entries.filter(seq__gte=seqs[0]).order_by("seq")
        identities, unnumbered = self._identities(seqs, derived), Identity()
        records = []
        links: list[tuple[Any, ...]] = []
        for pk, seq, (record, own_links) in zip(
            written.values_list("pk", flat=True), seqs, derived, strict=True
        ):
            identity = identities.get(seq, unnumbered)
            records.append((pk, project.pk, seq, seq, 0, 0, *identity, *record))
            links += [(project.pk, seq, *link) for link in own_links]
        insert_rows(Record, _RECORD_COLUMNS + Identity._fields + RecordValues._fields, records)
        insert_rows(Link, LINK_COLUMNS, links)
        flag_sign_offs(project, (link[_KIND] for link in links))
        keys, targets = {record[_KEY] for record, _ in derived}, {link[-1] for link in links}
        ids.reserve(project, keys | targets)
        return targets | (keys & already_ended)

    def _identities(self, seqs: range, derived: list[Any]) -> dict[int, Identity]:
        unconfirmed, rows = Status.UNCONFIRMED.value, list(zip(seqs, derived, strict=True))
        confirmed = [
            EntryFacts(seq, *_facts_of(record))
            for seq, (record, _) in rows
            if record[_STATUS] != unconfirmed
        ]
        links = [(seq, kind, target) for seq, (_, own) in rows for _, kind, _, target in own]
        return Numbering(self._project, last_number(self._project)).assign(confirmed, links)
