"""Upgrades the database: its tables, one node at a time, and then the state derived from them."""

import fcntl
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.utils import CursorWrapper
from django.db.migrations.executor import MigrationExecutor

from conflicts.sweeps.known_list import apply_known_list
from decisions.ledger import derive
from decisions.ledger.derived_values import DERIVED_VERSION
from decisions.ledger.integrity import install_triggers
from decisions.ledger.lock import locked
from decisions.models import Project

_LOCK = int.from_bytes(b"irp-migr")
_SECONDS_BETWEEN_ATTEMPTS, _QUIET_ATTEMPTS = 0.2, 15
_log = logging.getLogger(__name__)


def migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0)


def after_migrate(using: str = DEFAULT_DB_ALIAS, **signal: Any) -> None:
    """The site's only `post_migrate` handler, so that the order of its steps is written here."""
    install_triggers(using)
    if _is_fully_migrated():
        for project in Project.objects.exclude(derived_version=DERIVED_VERSION):
            rebuild_project(project)


def rebuild_project(project: Project) -> int:
    """Recreate a project's derived state, all or nothing. Returns the number of entries.

    Each step reads what the steps before it wrote:

    1. Records, links and id counters, from the ledger.
    2. Conflicts' sides and statuses, and which notifications still apply, from the records.
       These are the receivers of `ledger_changed`, which `derive.rebuild` sends last.
    3. Which conflicts the list of known mismatches closes.
    """
    with locked(project):
        entries = derive.rebuild(project)
        apply_known_list(project)
        project.derived_version = DERIVED_VERSION
        project.save(update_fields=["derived_version"])
    return entries


def _is_fully_migrated() -> bool:
    """False after migrating only part of the way, when the tables may not match the models."""
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


@contextmanager
def migration_lock() -> Iterator[None]:
    """Held by one process of the site at a time, and released if that process dies."""
    if connection.vendor == "sqlite":
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (settings.DATA_DIR / "migrate.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    # A transaction's lock, on a connection of its own. A session's would outlive us behind a
    # pooler such as PgBouncer, which hands each transaction to another session.
    holder = connections.create_connection(DEFAULT_DB_ALIAS)
    try:
        with holder.cursor() as cursor:
            _acquire_advisory_lock(cursor)
            yield
    finally:
        holder.close()


def _acquire_advisory_lock(cursor: CursorWrapper) -> None:
    """Polls for the lock, so that no database timeout cuts a long wait short."""
    for attempt in count(1):
        cursor.execute("BEGIN")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_LOCK])
        if cursor.fetchone()[0]:
            return
        cursor.execute("ROLLBACK")
        if attempt == _QUIET_ATTEMPTS:
            _log.warning(
                "Waiting for another node to finish migrating. If none is, a pooled connection "
                "still holds advisory lock %s: restart the pooler.",
                _LOCK,
            )
        time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
