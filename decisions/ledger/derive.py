"""Derives records, links and statuses from entries, incrementally or in a full rebuild."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from django.db import connection, models
from django.db.models import Case, F, QuerySet, Value, When

from decisions.ledger import ids, payloads
from decisions.ledger.chain import head_of
from decisions.ledger.correction_entries import changes_of, changes_to, with_targets
from decisions.ledger.derived_values import (
    ENDINGS,
    FIRST_STATUS,
    LinkValues,
    apply_to_holders,
    endings_of,
    links_of,
    record_of,
    record_values,
)
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at_positions, batches, position_batches, spans
from decisions.ledger.numbering import Numbering, last_number
from decisions.ledger.payloads import Fields, texts
from decisions.ledger.signals import ledger_changed
from decisions.models import Entry, Link, Project, Record, Status
from decisions.queries import prepared_update

_DIGESTS_PER_QUERY = 5000

LINK_COLUMNS = ("project_id", "seq", *LinkValues._fields)
_RECORD_COLUMNS = tuple(field.attname for field in Record._meta.fields)
_EDITED_COLUMNS = ("day", "review_on", "terms", "facets", "haystack")
_SAVED_BY_EDITS = ("mended", "corrected_at", *_EDITED_COLUMNS)


def insert_rows(
    model: type[models.Model], columns: Iterable[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Faster than `bulk_create`, which prepares each value separately."""
    if not rows:
        return
    names = [f'"{column}"' for column in columns]
    table = f"{model._meta.db_table} ({', '.join(names)})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql" and len(rows) > 1:
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            values = ", ".join(["%s"] * len(names))
            cursor.executemany(f"INSERT INTO {table} VALUES ({values})", rows)


def undone_values(undo_seq: int) -> Fields:
    """An undone record's columns."""
    return {"status": Status.UNDONE, "left_at": undo_seq, "left_day": 0, "changed_at": undo_seq}


def undone_by(undo: Record) -> list[int]:
    """The positions that an undo reverts: the latest entry not yet undone, for each digest.

    An undo names entries by digest, because a digest survives an export and an import.
    """
    wanted = Counter(texts(undo.fields["entries"]))
    newest_first = undo.project.records.not_undone().order_by("-seq").values_list("seq", "digest")
    digests, seqs = list(wanted), []
    for start in range(0, len(digests), _DIGESTS_PER_QUERY):
        some, before = digests[start : start + _DIGESTS_PER_QUERY], undo.seq
        # Digests have no index. The limit ends the scan at the import, near the ledger's end.
        while missing := sum(wanted[digest] for digest in some):
            rows = list(newest_first.filter(seq__lt=before, digest__in=some)[:missing])
            for seq, digest in rows:
                if wanted[digest]:
                    wanted[digest] -= 1
                    seqs.append(seq)
            if len(rows) < missing:
                break
            some, before = [digest for digest in some if wanted[digest]], rows[-1][0]
    return sorted(seqs)


class Undone:
    """Tracks undone entries from the ledger alone, to verify the stored records."""

    def __init__(self) -> None:
        self._positions: dict[str, list[int]] = defaultdict(list)
        self.by: dict[int, int] = {}  # maps an undone position to the position of its undo

    def track(self, record: Record) -> None:
        """Call with every record, in ledger order."""
        if record.is_undo:
            for digest in texts(record.fields["entries"]):
                if seqs := self._positions.get(digest):
                    self.by[seqs.pop()] = record.seq
        self._positions[record.digest].append(record.seq)

    def mark(self, record: Record) -> None:
        if record.seq in self.by:
            if record.status == Status.UNCONFIRMED:
                record.key = ""
            vars(record).update(undone_values(self.by[record.seq]))


def derive(project: Project, entries: Sequence[Entry]) -> list[Record]:
    """Updates the derived state for these newly appended entries."""
    records = [record_of(project, entry) for entry in entries]
    identities = Numbering(project, last_number(project)).of_records(records)
    for record, identity in zip(records, identities, strict=True):
        record.number, record.first_seq = identity
    links = [link for record in records for link in links_of(record)]
    insert_rows(Record, _RECORD_COLUMNS, list(map(attrgetter(*_RECORD_COLUMNS), records)))
    insert_rows(Link, LINK_COLUMNS, list(map(attrgetter(*LINK_COLUMNS), links)))
    flag_sign_offs(project, (link.kind for link in links))
    keys = {record.key for record in records} | {link.target for link in links}
    ids.reserve(project, keys)
    keys |= apply_edits(project, records)
    update_statuses(project, keys | apply_undos(project, records), records)
    return records


def flag_sign_offs(project: Project, link_kinds: Iterable[str]) -> None:
    if not project.has_sign_offs and payloads.SIGN_OFF_LINK in link_kinds:
        project.has_sign_offs = True
        project.save(update_fields=["has_sign_offs"])


def apply_edits(project: Project, records: Sequence[Record]) -> set[str]:
    """Applies the corrections and reviews among these records, in order.

    Returns the keys whose status must be recomputed: an entry leaves force on the day of the
    one that replaces it, and that day may have been corrected.
    """
    changed_keys: set[str] = set()
    for record, edits in with_targets(project, [each for each in records if each.is_edit]):
        changed_keys |= _edit(record, edits)
    return changed_keys


@prepared_update
def _save_edited(pk: int, *values: Any) -> tuple[QuerySet[Record], dict[str, Any]]:
    return Record.objects.filter(pk=pk), dict(zip(_SAVED_BY_EDITS, values, strict=True))


def _edit(record: Record, edits: Iterable[Record], *, afresh: bool = False) -> set[str]:
    """Applies these edits and saves the record. `afresh` first drops all its earlier edits."""
    project = record.project
    former_day, former_wording = record.day, (record.fields["what"], record.fields["why"])
    if afresh:
        record.mended, record.corrected_at = "", 0
    apply_changes(record, edits)
    _save_edited(record.pk, *(getattr(record, name) for name in _SAVED_BY_EDITS))
    if former_wording != (record.fields["what"], record.fields["why"]):
        project.vectors.filter(pk=record.pk).delete()
    if former_day == record.day:
        return set()
    targets = {link.target for link in links_of(record)}
    for batch in batches(sorted(targets)):
        project.links.filter(target__in=batch, seq=record.seq).update(day=record.day)
    return targets


def apply_undos(project: Project, records: Iterable[Record]) -> set[str]:
    """Applies the undos among these records, in order. An undone entry loses all its effects.

    Returns the keys whose status must be recomputed.
    """
    changed_keys: set[str] = set()
    for undo in (record for record in records if record.is_undo):
        for seqs in batches(undone_by(undo)):
            rows, links = project.records.filter(seq__in=seqs), project.links.filter(seq__in=seqs)
            removed = list(links.values_list("seq", "kind", "target"))
            links.delete()
            # An unconfirmed entry does not own its id, and must not gain it by being undone.
            rows.filter(status=Status.UNCONFIRMED).update(key="")
            rows.update(**undone_values(undo.seq))
            project.vectors.filter(pk__in=rows.values("pk")).delete()
            changed_keys |= _reset_statuses(
                project, {key for _, kind, key in removed if kind in ENDINGS}
            )
            edits = {seq for seq, kind, _ in removed if kind in payloads.EDIT_LINKS.values()}
            for some in position_batches(project, sorted(edits)):
                for record, _ in with_targets(project, at_positions(project, some)):
                    kept = [change.edit for change in changes_to(record)]
                    changed_keys |= _edit(record, kept, afresh=True)
    return changed_keys


def _reset_statuses(project: Project, keys: set[str]) -> set[str]:
    """Resets these keys' records to their initial status."""
    first_status = Case(
        *(When(type=type, then=Value(status)) for type, status in FIRST_STATUS.items()),
        default=Value(Status.RECORDED),
    )
    for batch in batches(sorted(keys)):
        ended = project.records.filter(key__in=batch, left_at__gt=0).not_undone()
        ended.update(status=first_status, left_at=0, left_day=0, changed_at=F("seq"))
    return keys


def apply_changes(record: Record, edits: Iterable[Record]) -> None:
    """Applies these edits in order, and recomputes the record's columns. Does not save."""
    for edit in edits:
        changes = changes_of(edit.fields)
        record.mended = payloads.dump(payloads.parse(record.mended or "{}") | changes)
        if edit.type == "correction":  # a review changes nothing that is indexed
            record.corrected_at = max(record.corrected_at, edit.seq)
    record.fields = payloads.current_fields(record.entry.payload, record.mended)
    values = record_values(record.project, {}, record.fields)
    for name in _EDITED_COLUMNS:
        setattr(record, name, getattr(values, name))


def update_statuses(project: Project, keys: set[str], loaded: Sequence[Record] = ()) -> None:
    """Updates the statuses of these keys from their links, in the database and in `loaded`."""
    in_memory = {record.seq: record for record in loaded}
    for batch in batches(sorted(keys - {""})):
        if endings := endings_of(project, batch):
            apply_to_holders(project, endings, in_memory)


def entry_batches(project: Project, after: int = 0) -> Iterator[list[Entry]]:
    for span in spans(project.entries, "payload", after, head_of(project).seq):
        if entries := list(project.entries.filter(seq__range=span).order_by("seq")):
            yield entries


def rebuild(project: Project) -> int:
    """Recreate the records and links, then send `ledger_changed`. Returns the number of entries."""
    with locked(project):
        for table in (project.records, project.links, project.counters):
            table.all().delete()
        total = sum(len(derive(project, entries)) for entries in entry_batches(project))
        drop_indexes(project)
        ledger_changed.send(Project, project=project, records=None)
    return total


def drop_indexes(project: Project) -> None:
    """Makes every worker reload the project's index."""
    Project.objects.filter(pk=project.pk).update(epoch=F("epoch") + 1)
    project.refresh_from_db(fields=["epoch"])
