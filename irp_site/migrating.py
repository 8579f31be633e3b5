"""Migrating when other nodes may be doing the same."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection

_LOCK = int.from_bytes(b"irp-migr")


def migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def migration_lock() -> Iterator[None]:
    """Held by one process of the site at a time, and let go if that process dies."""
    if connection.vendor == "sqlite":
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (settings.DATA_DIR / "migrate.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    # Asked over and over, so that no timeout of the database cuts a long wait short.
    while not _ask("pg_try_advisory_lock"):
        time.sleep(0.2)
    try:
        yield
    finally:
        if connection.is_usable():
            _ask("pg_advisory_unlock")


def _ask(function: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_LOCK])
        return bool(cursor.fetchone()[0])
