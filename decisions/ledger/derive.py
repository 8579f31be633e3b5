"""Works out records, links and statuses from entries, as they arrive or all over again."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from django.db.models import Case, F, Value, When

from decisions.ledger import ids, payloads
from decisions.ledger.chain import head_of
from decisions.ledger.derived_values import FIRST_STATUS, record_values
from decisions.ledger.derived_values import links_of as links_of
from decisions.ledger.derived_values import record_of as record_of
from decisions.ledger.endings import ENDINGS, apply_to_holders, endings_of
from decisions.ledger.endings import apply_endings as apply_endings
from decisions.ledger.lock import locked
from decisions.ledger.mends import changes_of, changes_to, mended_by
from decisions.ledger.payloads import Fields
from decisions.ledger.signals import ledger_changed
from decisions.ledger.sizes import spans
from decisions.ledger.tables import insert_rows
from decisions.ledger.undone import taken_back_by, undone_values
from decisions.models import Entry, Link, Project, Record, Status

BATCH = 2000

_MENDED_COLUMNS = ("day", "review_on", "terms", "facets", "haystack")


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


def batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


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
