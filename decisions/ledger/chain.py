"""The hash chain. docs/ledger.md gives the exact bytes."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import QuerySet

from decisions.models import Entry, Project
from decisions.queries import prepared

GENESIS = "0" * 64


class Head(NamedTuple):
    seq: int
    hash: str


@prepared
def _last_entry(project: Project) -> QuerySet[Entry, tuple[int, str]]:
    return Entry.objects.filter(project=project).order_by("-seq").values_list("seq", "hash")[:1]


def head_of(project: Project) -> Head:
    rows = _last_entry(project)
    return Head(*rows[0]) if rows else Head(0, GENESIS)


def hash_of(entry: Entry, previous: str) -> str:
    before = Head(entry.seq - 1, previous)
    return next(hashes_after(before, entry.recorded_at, entry.recorded_by, [entry.payload]))


def hashes_after(
    head: Head, recorded_at: datetime, recorded_by: str, payloads: Iterable[str]
) -> Iterator[str]:
    moment = recorded_at.astimezone(UTC).isoformat(timespec="microseconds")
    timestamp, previous = moment.replace("+00:00", "Z"), head.hash
    for seq, payload in enumerate(payloads, head.seq + 1):
        lines = (previous, str(seq), timestamp, recorded_by, payload)
        previous = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        yield previous
