"""Finding entries by id or position, in batches whose size in bytes is bounded."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Func, IntegerField, Manager, QuerySet

from decisions import limits
from decisions.errors import NotFound
from decisions.ledger.payloads import key_of
from decisions.models import Project, Record, Status
from decisions.queries import prepared

# Limits on the entries total in memory at once.
BATCH_ROWS = 2000
BATCH_BYTES = 4 * 2**20
# Up to this many rows always fit in memory, so their sizes are not queried.
_FEW_ROWS = 8

# Values in one `IN` clause, or rows in one insert.
BATCH = 2000

_LAST_POSITION = 2**31 - 1

# Of the entries that hold an id, any other comes before these.
_RANK_AS_NAMED: dict[str, int] = {Status.UNDONE: 1, Status.UNCONFIRMED: 2}

# Nearly every entry is shorter, so most lists load in one query.
_SHORT_BYTES = 16 * 2**10
_BRIEF_FIELDS = {
    *("type", "id", "what", "why", "reason", "timestamp", "confidence", "source", "tags"),
    *("owner", "confirmed_by", "domain", "rejects", "completes", "original_id", "source_ref"),
    "imported",
}

# UNION drops a row that it has seen, so a loop in an imported ledger ends too.
_REPLACEMENTS_SINCE = """
    WITH RECURSIVE later (seq, target, source) AS (
        SELECT seq, target, source FROM decisions_link
        WHERE project_id = %s AND kind = 'supersedes' AND target = %s
        UNION
        SELECT l.seq, l.target, l.source FROM later CROSS JOIN decisions_link l
        WHERE l.project_id = %s AND l.kind = 'supersedes' AND l.target = later.source
    )
    SELECT target, source FROM later ORDER BY seq DESC
"""


class RecordState(NamedTuple):
    pk: int
    seq: int
    key: str
    type: str
    status: str
    left_at: int


class Bytes(Func):
    """The size of a text column. PostgreSQL knows it without reading the text."""

    template = "OCTET_LENGTH(%(expressions)s)"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


# The number of bytes that loading a record reads.
RECORD_BYTES = Bytes("entry__payload") + Bytes("mended")


@prepared
def _sizes_at(project: Project, seqs: Sequence[int]) -> QuerySet[Record, tuple[int, int]]:
    return Record.objects.filter(project=project, seq__in=seqs).values_list("seq", RECORD_BYTES)


@prepared
def _records_at(project: Project, seqs: Sequence[int]) -> QuerySet[Record]:
    return Record.objects.readable().filter(project=project, seq__in=seqs)


@prepared
def _short_records_at(project: Project, seqs: Sequence[int], with_times: bool) -> QuerySet[Record]:
    records = Record.objects.readable().alias(size=RECORD_BYTES)
    if not with_times:  # reading a time takes as long as the rest of the row
        records = records.defer("entry__recorded_at")
    return records.filter(project=project, seq__in=seqs, size__lte=_SHORT_BYTES)


@prepared
def _holders(project: Project, keys: Sequence[str]) -> QuerySet[Record]:
    return Record.objects.readable().holders().filter(project=project, key__in=keys)


@prepared
def _holder_positions(
    project: Project, keys: Sequence[str]
) -> QuerySet[Record, tuple[str, int, str]]:
    holders = Record.objects.holders().filter(project=project, key__in=keys)
    return holders.values_list("status", "seq", "key")


@prepared
def _states(project: Project, keys: Sequence[str]) -> QuerySet[Record, Any]:
    return Record.objects.filter(project=project, key__in=keys).values_list(*RecordState._fields)


def states_of(project: Project, keys: Iterable[str]) -> list[RecordState]:
    """The state of every entry with one of these keys. It loads no text.

    Filter the result in Python: with more conditions, SQLite may not use the index on keys.
    """
    return [RecordState(*row) for some in batches(list(keys)) for row in _states(project, some)]


def batch_by_size(sizes: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    """Groups positions, each given with its size. One that is over the limit goes alone."""
    batch: list[int] = []
    total = 0
    for seq, size in sizes:
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(seq)
        total += size
    if batch:
        yield batch


def position_batches(project: Project, seqs: Sequence[int]) -> Iterator[Sequence[int]]:
    """Splits positions into batches of bounded rows and bytes, keeping their order."""
    for start in range(0, len(seqs), BATCH_ROWS):
        some = seqs[start : start + BATCH_ROWS]
        if len(some) <= _FEW_ROWS:
            yield some
        else:
            sizes = dict(_sizes_at(project, some))
            yield from batch_by_size((seq, sizes.get(seq, 0)) for seq in some)


def spans(rows: Manager[Any], column: str, after: int, upto: int) -> Iterator[tuple[int, int]]:
    """Splits the rows with `after < seq <= upto` into batches, as (first, last) positions."""
    while upto - after > _FEW_ROWS:
        rest = rows.filter(seq__gt=after, seq__lte=upto).order_by("seq")
        if not (sizes := list(rest.values_list("seq", Bytes(column))[:BATCH_ROWS])):
            return
        yield from ((batch[0], batch[-1]) for batch in batch_by_size(sizes))
        after = sizes[-1][0]
    if after < upto:
        yield after + 1, upto


def fit_one_batch(project: Project, seqs: Sequence[int]) -> bool:
    return not seqs or len(next(position_batches(project, seqs))) == len(seqs)


def batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def find_all(project: Project, ids: Iterable[str]) -> dict[str, Record]:
    """The first entry with each id. A confirmed entry is preferred to an unconfirmed one."""
    wanted = {key_of(id): id for id in ids if id}
    holders = [record for keys in batches(list(wanted)) for record in _holders(project, keys)]
    holders.sort(key=lambda record: (record.status == Status.UNCONFIRMED, record.seq))
    return {wanted[record.key]: record for record in reversed(holders)}


def positions_of(project: Project, ids: Iterable[str]) -> dict[str, int]:
    """Where `find_all` would find each id, without reading any entry."""
    wanted = {key_of(id): id for id in ids if id}
    holders = [
        (status == Status.UNCONFIRMED, seq, key)
        for keys in batches(list(wanted))
        for status, seq, key in _holder_positions(project, keys)
    ]
    return {wanted[key]: seq for _, seq, key in sorted(holders, reverse=True)}


def find(project: Project, id: str) -> Record | None:
    return find_all(project, [id]).get(id)


def positions_named(project: Project, names: Iterable[str]) -> dict[str, int]:
    """Like `positions_of`, for names that people type.

    Once an import is undone, its ids stay taken. A log's own number, such as "D-3", then means the
    entry that was imported from it again.
    """
    wanted = {key_of(name): name for name in names if name}
    ranked = [
        (_RANK_AS_NAMED.get(status, 0), seq, key)
        for keys in batches(list(wanted))
        for status, seq, key in _holder_positions(project, keys)
    ]
    unheld = wanted.keys() - {key for rank, _, key in ranked if not rank}
    for keys in batches(list(unheld)):
        renamed = project.records.holders().filter(original_key__gt="").not_undone()
        rows = renamed.filter(original_key__in=keys).values_list("seq", "original_key")
        ranked += [(0, seq, key) for seq, key in rows]
    return {wanted[key]: seq for _, seq, key in sorted(ranked, reverse=True)}


def find_named(project: Project, name: str) -> Record | None:
    seq = positions_named(project, [name]).get(name)
    return at(project, seq) if seq else None


def require(project: Project, id: str) -> Record:
    if (record := find_named(project, id)) is None:
        raise NotFound(f"{id} is not in this project.")
    return record


def at(project: Project, seq: int) -> Record:
    found = at_positions(project, [seq]) if 0 < seq <= _LAST_POSITION else []
    if not found:
        raise NotFound(f"This project has no entry {seq}.")
    return found[0]


def at_positions(project: Project, seqs: Sequence[int]) -> list[Record]:
    """The records at these positions, in the order given."""
    found = {
        record.seq: record for batch in batches(seqs) for record in _records_at(project, batch)
    }
    for record in found.values():
        record.break_cycle()
    return [found[seq] for seq in seqs if seq in found]


def each_at(project: Project, seqs: Sequence[int]) -> Iterator[Record]:
    """Like `at_positions`, but reads a few megabytes at a time and leaves no query open."""
    for batch in position_batches(project, seqs):
        yield from at_positions(project, batch)


def successors_of(record: Record) -> list[str]:
    """The ids of the entries that replaced this one, oldest first."""
    if record.status != Status.SUPERSEDED:
        return []
    links = record.project.links.filter(kind="supersedes", target=record.key)
    return [link.source for link in sorted(links, key=lambda link: link.seq)]


def briefs_at(
    project: Project,
    seqs: Sequence[int],
    *,
    unabridged: Collection[int] = (),
    with_times: bool = False,
) -> list[Record]:
    """Records for a list, in the order given, without body, context or custom fields.

    Pass `with_times` to use `entry.recorded_at`, which would otherwise cost a query each.
    """

    def brief(record: Record) -> Record:
        return record if record.seq in unabridged else _abridged(record)

    found = {
        record.seq: brief(record)
        for batch in batches(seqs)
        for record in _short_records_at(project, batch, with_times)
    }
    long = [seq for seq in dict.fromkeys(seqs) if seq not in found]
    found |= {record.seq: brief(record) for record in each_at(project, long)}
    return [found[seq] for seq in seqs if seq in found]


def find_briefs(project: Project, ids: Iterable[str]) -> dict[str, Record]:
    seqs = positions_of(project, ids)
    briefs = {brief.seq: brief for brief in briefs_at(project, sorted(seqs.values()))}
    return {id: briefs[seq] for id, seq in seqs.items() if seq in briefs}


def _abridged(record: Record) -> Record:
    fields = {name: value for name, value in record.fields.items() if name in _BRIEF_FIELDS}
    for name in ("what", "why", "reason"):
        # Only an imported ledger can hold a longer one.
        if isinstance(written := fields.get(name), str) and len(written) > limits.WHY_CHARS:
            fields[name] = f"{written[: limits.WHY_CHARS]}…"
    if record.is_edit:
        fields |= {
            "schema": record.fields["schema"],
            "about": record.fields["about"],
            "changes": {},
        }
    elif record.is_sign_off:
        fields |= {name: record.fields.get(name) for name in ("schema", "about", "verdict")}
    record.fields = fields
    del record.entry.payload, record.mended  # Django reads them again if they are asked for
    record.break_cycle()
    return record


def latest_version(record: Record) -> Record:
    """Follow "replaced by" to its end. A loop or a missing entry ends the walk."""
    if record.status != Status.SUPERSEDED:
        return record
    project = record.project
    with connection.cursor() as cursor:
        cursor.execute(_REPLACEMENTS_SINCE, [project.pk, record.key, project.pk])
        first_successor: dict[str, str] = dict(cursor.fetchall())
    positions = positions_of(project, first_successor.values())
    states = states_of(project, positions)
    replaced = {record.seq, *(each.seq for each in states if each.status == Status.SUPERSEDED)}
    key, seq, seen = record.key, record.seq, {record.seq}
    while seq in replaced:
        key = first_successor.get(key, "")
        if key not in positions or positions[key] in seen:
            break
        seen.add(seq := positions[key])
    return record if seq == record.seq else at(project, seq)
