"""The hash chain. docs/ledger.md gives the exact bytes."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import connection

from decisions.models import Entry, Project

GENESIS = "0" * 64


class Head(NamedTuple):
    seq: int
    hash: str


def head_of(project: Project) -> Head:
    # Raw SQL: nearly every request runs this, and the ORM would take ten times as long.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT seq, hash FROM decisions_entry WHERE project_id = %s ORDER BY seq DESC LIMIT 1",
            [project.pk],
        )
        row = cursor.fetchone()
    return Head(*row) if row else Head(0, GENESIS)


def hash_of(entry: Entry, previous: str) -> str:
    before = Head(entry.seq - 1, previous)
    return next(hashes_after(before, entry.recorded_at, entry.recorded_by, [entry.payload]))


def hashes_after(
    head: Head, recorded_at: datetime, recorded_by: str, payloads: Iterable[str]
) -> Iterator[str]:
    timestamp, previous = recorded_at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"), head.hash
    for seq, payload in enumerate(payloads, head.seq + 1):
        lines = (previous, str(seq), timestamp, recorded_by, payload)
        previous = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        yield previous
