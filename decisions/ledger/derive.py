"""Works out records, links and statuses from entries, as they arrive or all over again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from django.db import connection, models
from django.db.models import Case, F, Value, When

from decisions.ledger import ids, payloads
from decisions.ledger.chain import head_of
from decisions.ledger.correction_entries import changes_of, changes_to, mended_by
from decisions.ledger.derived_values import (
    ENDINGS,
    FIRST_STATUS,
    apply_to_holders,
    endings_of,
    links_of,
    record_of,
    record_values,
)
from decisions.ledger.lock import locked
from decisions.ledger.lookup import batches, spans
from decisions.ledger.payloads import Fields, texts
from decisions.ledger.signals import ledger_changed
from decisions.models import Entry, Link, Project, Record, Status

_DIGESTS_A_QUERY = 5000

_MENDED_COLUMNS = ("day", "review_on", "terms", "facets", "haystack")


# -- Inserting many rows. bulk_create prepares each value by itself, at several times the cost.


def insert_rows(
    model: type[models.Model], columns: Iterable[str], rows: Sequence[Sequence[Any]]
) -> None:
    if not rows:
        return
    names = [connection.ops.quote_name(column) for column in columns]
    table = f"{model._meta.db_table} ({', '.join(names)})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql" and len(rows) > 1:
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            values = ", ".join(["%s"] * len(names))
            cursor.executemany(f"INSERT INTO {table} VALUES ({values})", rows)


# -- Which entries an `undo` line takes back, and what their records become.
#
# It names them by digest, which is the same wherever an export of the ledger is imported.


def undone_values(undo_seq: int) -> Fields:
    """With no key of its source left, no later import takes it for one of its own records."""
    left = {"left_at": undo_seq, "left_day": 0, "changed_at": undo_seq}
    return left | {"status": Status.UNDONE, "import_key": ""}


def taken_back_by(undo: Record) -> list[int]:
    """For each digest, the latest entry before the undo that has it and is not yet undone."""
    wanted = Counter(texts(undo.fields["entries"]))
    earlier = undo.project.records.filter(seq__lt=undo.seq).not_undone()
    digests, seqs = list(wanted), []
    for start in range(0, len(digests), _DIGESTS_A_QUERY):
        rows = earlier.filter(digest__in=digests[start : start + _DIGESTS_A_QUERY])
        for seq, digest in sorted(rows.values_list("seq", "digest"), reverse=True):
            if wanted[digest]:
                wanted[digest] -= 1
                seqs.append(seq)
    return sorted(seqs)


class Undone:
    """The same, worked out from the ledger alone."""

    def __init__(self) -> None:
        self._standing: dict[str, list[int]] = defaultdict(list)
        self.by: dict[int, int] = {}  # for each undone position, that of its undo

    def note(self, record: Record) -> None:
        """Give it every record, in order."""
        if record.is_undo:
            for digest in texts(record.fields["entries"]):
                if seqs := self._standing.get(digest):
                    self.by[seqs.pop()] = record.seq
        self._standing[record.digest].append(record.seq)

    def mark(self, record: Record) -> None:
        if record.seq in self.by:
            if record.status == Status.UNCONFIRMED:
                record.key = ""
            vars(record).update(undone_values(self.by[record.seq]))


def derive(project: Project, entries: Sequence[Entry]) -> list[Record]:
    """Bring the derived state up to these entries, the newest of the ledger."""
    records = [record_of(project, entry) for entry in entries]
    links = [link for record in records for link in links_of(record)]
    columns = [field.attname for field in Record._meta.fields]
    insert_rows(Record, columns, list(map(attrgetter(*columns), records)))
    Link.objects.bulk_create(links)
    keys = {record.key for record in records} | {link.target for link in links}
    ids.reserve(project, keys)
    keys |= apply_mends(project, records)
    settle_statuses(project, keys | apply_undos(project, records), records)
    return records


def apply_mends(project: Project, records: Iterable[Record]) -> set[str]:
    """Let the corrections and reviews among these act, in order.

    Returns the keys whose status must be settled again: an entry leaves force on the day of the
    one that replaces it, and that day may have been corrected.
    """
    unsettled: set[str] = set()
    for mend in records:
        if not mend.is_mend or (record := mended_by(mend)) is None:
            continue
        day, wording = record.day, (record.fields["what"], record.fields["why"])
        apply_changes(record, changes_of(mend.fields), mend.seq if mend.type == "correction" else 0)
        unsettled |= _store_mended(record, day, wording)
    return unsettled


def _store_mended(record: Record, former_day: int, former_wording: tuple[str, str]) -> set[str]:
    project = record.project
    record.save(update_fields=["mended", "corrected_at", *_MENDED_COLUMNS])
    if former_wording != (record.fields["what"], record.fields["why"]):
        project.vectors.filter(pk=record.pk).delete()
    if former_day == record.day:
        return set()
    targets = {link.target for link in links_of(record)}
    for batch in batches(sorted(targets)):
        project.links.filter(target__in=batch, seq=record.seq).update(day=record.day)
    return targets


def apply_undos(project: Project, records: Iterable[Record]) -> set[str]:
    """Let the undos among these act, in order: what they take back no longer acts on anything.

    Returns the keys whose status must be settled again.
    """
    unsettled: set[str] = set()
    for undo in (record for record in records if record.is_undo):
        for seqs in batches(taken_back_by(undo)):
            rows, links = project.records.filter(seq__in=seqs), project.links.filter(seq__in=seqs)
            made = list(links.values_list("seq", "kind", "target"))
            links.delete()
            # A guess never held its id, and must not come to.
            rows.filter(status=Status.UNCONFIRMED).update(key="")
            rows.update(**undone_values(undo.seq))
            project.vectors.filter(pk__in=rows.values("pk")).delete()
            unsettled |= _reopen(project, {key for _, kind, key in made if kind in ENDINGS})
            for seq in {seq for seq, kind, _ in made if kind in payloads.MEND_LINKS.values()}:
                if record := mended_by(project.records.readable().get(seq=seq)):
                    unsettled |= _mend_again(record)
    return unsettled


def _reopen(project: Project, keys: set[str]) -> set[str]:
    """As they were before any link acted on them."""
    first_status = Case(
        *(When(type=type, then=Value(status)) for type, status in FIRST_STATUS.items()),
        default=Value(Status.RECORDED),
    )
    for batch in batches(sorted(keys)):
        ended = project.records.filter(key__in=batch, left_at__gt=0).not_undone()
        ended.update(status=first_status, left_at=0, left_day=0, changed_at=F("seq"))
    return keys


def _mend_again(record: Record) -> set[str]:
    """From its own line, with the corrections and reviews that still act."""
    day, wording = record.day, (record.fields["what"], record.fields["why"])
    mends = [change.mend for change in changes_to(record)]
    record.mended, record.corrected_at = "", 0
    _read_again(record)
    for mend in mends:
        apply_changes(record, changes_of(mend.fields), mend.seq if mend.type == "correction" else 0)
    return _store_mended(record, day, wording)


def apply_changes(record: Record, changes: Fields, corrected_at: int) -> None:
    """In memory. `corrected_at` is 0 for a review, which changes nothing that is indexed."""
    record.mended = payloads.dump(payloads.parse(record.mended or "{}") | changes)
    record.corrected_at = max(record.corrected_at, corrected_at)
    _read_again(record)


def _read_again(record: Record) -> None:
    record.fields = payloads.current_fields(record.entry.payload, record.mended)
    values = record_values(record.project, {}, record.fields)
    for name in _MENDED_COLUMNS:
        setattr(record, name, getattr(values, name))


def settle_statuses(project: Project, keys: set[str], fresh: Sequence[Record] = ()) -> None:
    """Let the links that name these keys act, on the stored records and on `fresh`."""
    in_memory = {record.seq: record for record in fresh}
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
    """Make every worker load the project's index afresh."""
    Project.objects.filter(pk=project.pk).update(epoch=F("epoch") + 1)
    project.refresh_from_db(fields=["epoch"])
