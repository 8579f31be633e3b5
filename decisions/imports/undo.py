"""Finds the last import, and appends the entries that undo it.

Once undone, the import's links have no effect here, so a proposal that it accepted waits again.
irp-capture has no undo, and treats a replaced or retired id as out of force for good. So the undo
also `supersedes` the imported decisions, and a displaced decision comes back under a new id.
"""

from collections.abc import Iterator
from itertools import zip_longest

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from decisions import limits
from decisions.jobs.progress import Progress
from decisions.ledger import ids, payloads
from decisions.ledger.append import append
from decisions.ledger.correction_entries import holders_of
from decisions.ledger.lookup import (
    at_positions,
    batches,
    each_at,
    position_batches,
)
from decisions.ledger.payloads import Fields, key_of
from decisions.models import ImportSpan, Project, Record, Status
from decisions.models.derived import RecordQuerySet
from decisions.notifications.webhooks.handlers import announce_undo
from decisions.notifications.webhooks.outbox import unannounced

_ENTRIES_PER_LINE = 5000
# Each line must be short enough to import again, whatever its ids are made of.
_ID_CHARS_PER_LINE = limits.REQUEST_BYTES // 4
# These took effect when the decision was first recorded, so its restored copy leaves them out.
_NOT_COPIED = ("id", "supersedes", "successor", "accepts", "rejects", "reinstates", "completes")


def last_import(project: Project) -> ImportSpan | None:
    span = project.import_spans.order_by("pk").last()
    is_there = span and project.entries.filter(seq=span.last_seq, hash=span.last_hash).exists()
    return span if is_there else None


def is_undone(span: ImportSpan) -> bool:
    return span.project.records.filter(seq=span.last_seq, status=Status.UNDONE).exists()


def displaced_by(span: ImportSpan) -> QuerySet[Record]:
    """The earlier entries that it ended, except those that have since been reinstated."""
    project = span.project
    back = project.links.filter(kind="reinstates", seq__gt=span.last_seq).values("target")
    return _ended_by(span).exclude(key__in=back)


def _before(span: ImportSpan) -> RecordQuerySet:
    """Not `seq__lt`, with which SQLite would read them all instead of using a better index."""
    return span.project.records.exclude(seq__gte=span.first_seq)


def _ended_by(span: ImportSpan) -> QuerySet[Record]:
    # `changed_at` has an index, and is never before `left_at`.
    return _before(span).filter(changed_at__gte=span.first_seq, left_at__range=span.seqs)


def append_undo(
    span: ImportSpan, displaced: list[int], *, user: User | None, source: str, progress: Progress
) -> str:
    """Appends the entries that undo the import, and returns a summary. Needs the project's lock."""
    project = span.project
    ending, returning = _ids_to_end(span), _to_restore(span, displaced)
    lines = list(_undo_lines(span, ending, source))
    progress(0.1)
    with unannounced():
        append(project, lines, user=user)
        done = 0
        # Read only now, when the import's corrections no longer show in them.
        for seqs in position_batches(project, returning):
            progress(0.5 + 0.5 * done / len(returning))
            done += len(append(project, list(map(_copy, at_positions(project, seqs))), user=user))
    announce_undo(project, span.size)
    progress(1)
    restored = len({*displaced, *returning})
    return f"Undid {_entries(span.size)}, and restored {_entries(restored)}."


def _entries(count: int) -> str:
    return f"{count:,} entr{pluralize(count, 'y,ies')}"


def _to_restore(span: ImportSpan, displaced: list[int]) -> list[int]:
    """The displaced decisions, and whatever shares its id with a decision that the undo ends."""
    records = span.project.records
    decisions = records.filter(type="decision").values_list("seq", flat=True)
    seqs = [seq for batch in batches(displaced) for seq in decisions.filter(seq__in=batch)]
    imported = records.filter(seq__range=span.seqs).in_force().exclude(key="").values("key")
    same_id = _before(span).filter(left_at=0, key__in=imported).holders()
    seqs += same_id.exclude(status=Status.UNCONFIRMED).values_list("seq", flat=True)
    return sorted(seqs)


def _ids_to_end(span: ImportSpan) -> list[str]:
    """The ids that irp-capture must see as ended, or already does and so must stay ended here."""
    project, records = span.project, span.project.records
    endings = project.links.filter(seq__range=span.seqs, kind__in=("supersedes", "retires"))
    ended = list(endings.values_list("seq", "target"))
    held = holders_of(project, (key for _, key in ended))
    back = project.links.filter(kind="reinstates", seq__gt=span.last_seq).values("target")
    rows = [
        *records.filter(seq__range=span.seqs).in_force().values_list("seq", "key"),
        *_ended_by(span).filter(type="decision", key__in=back).values_list("seq", "key"),
        *((seq, key) for seq, key in ended if key not in held),
    ]
    # A key is its id, unless that was too long for an index.
    shortened = sorted({seq for seq, key in rows if "…" in key})
    whole = {
        key_of(id): id
        for record in each_at(project, shortened)
        for id in (record.id, *(id for _, id in payloads.links_of(record.fields)))
    }
    return list(dict.fromkeys(whole.get(key, key) for _, key in sorted(rows) if key))


def _undo_lines(span: ImportSpan, ending: list[str], source: str) -> Iterator[Fields]:
    imported = span.project.records.filter(seq__range=span.seqs).not_undone().order_by("seq")
    digests = list(imported.values_list("digest", flat=True))
    parts = [digests[n : n + _ENTRIES_PER_LINE] for n in range(0, len(digests), _ENTRIES_PER_LINE)]
    for entries, ended in zip_longest(parts, _id_lists(ending)):
        line = {
            "type": "undo",
            "schema": payloads.UNDO_SCHEMA,
            "what": f"Undid an import of {_entries(span.size)}",
            "timestamp": span.project.today().isoformat(),
            "source": source,
            "entries": entries or [],
        }
        yield line | {"supersedes": ended} if ended else line


def _id_lists(ending: list[str]) -> list[list[str]]:
    lists: list[list[str]] = [[]]
    chars = 0
    for id in ending:
        size = len(payloads.dump(id))
        if lists[-1] and (chars + size > _ID_CHARS_PER_LINE or len(lists[-1]) == _ENTRIES_PER_LINE):
            lists.append([])
            chars = 0
        lists[-1].append(id)
        chars += size
    return lists


def _copy(record: Record) -> Fields:
    """Keeps the date and import mark, so the copy sorts as before and still matches its log."""
    line = {name: value for name, value in record.fields.items() if name not in _NOT_COPIED}
    if not ids.is_ours(record.id):
        line.setdefault("original_id", record.id)
    return line | {"supersedes": [record.id], "reinstates": record.id}
