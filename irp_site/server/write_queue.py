"""Queues a request's writes for the database lock, first come first served, with a timeout.

The middleware wraps every query, including those of Django and other libraries. Jobs and commands
are not queued: no user is waiting for them, so they can wait longer.
"""

import re
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction
from django.http import HttpRequest, HttpResponse

WAIT_SECONDS = 3
THREADS = 16  # in each web worker
# The other threads are for readers. A writer beyond this number waits only while its queue
# moves, so a burst of short writes succeeds and a backlog behind a long write is refused.
MOST_WAITING = 11
STALLED_AFTER_SECONDS = 0.5

_WRITE = re.compile(r"\s*(BEGIN IMMEDIATE|INSERT|UPDATE|DELETE)", re.IGNORECASE)
_ROW_LOCK = re.compile(r" FOR (NO KEY )?UPDATE$")
# SQLite's own pauses grow to 100 ms, in which a newcomer from another process gets in first.
_SQLITE_ATTEMPT_MS = 20


class LockBusy(OperationalError):
    """A database error, so that it is handled like the database's own lock timeout."""


class _Queue:
    def __init__(self) -> None:
        self.tickets: deque[object] = deque()
        self.moved_at = time.monotonic()


class WriterQueues:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queues: dict[Hashable, _Queue] = {}
        self._full_waits = 0

    @contextmanager
    def turn(self, lock: Hashable) -> Iterator[float]:
        """Waits for this thread's turn, then yields the deadline for acquiring `lock`."""
        ticket, deadline = object(), time.monotonic() + WAIT_SECONDS
        with self._changed:
            queue = self._queues.setdefault(lock, _Queue())
            queue.tickets.append(ticket)
            may_wait_fully = self._full_waits < MOST_WAITING
            self._full_waits += may_wait_fully

        def limit() -> float:
            return (
                deadline
                if may_wait_fully
                else min(deadline, queue.moved_at + STALLED_AFTER_SECONDS)
            )

        try:
            with self._changed:
                while queue.tickets[0] is not ticket:
                    if (left := limit() - time.monotonic()) <= 0:
                        raise LockBusy("Waited too long behind other writers.")
                    self._changed.wait(left)
            yield limit()
            queue.moved_at = time.monotonic()
        finally:
            with self._changed:
                self._full_waits -= may_wait_fully
                queue.tickets.remove(ticket)
                if not queue.tickets:
                    del self._queues[lock]
                self._changed.notify_all()


_queues = WriterQueues()


class LockTimeoutMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        db = connections[DEFAULT_DB_ALIAS]
        with db.execute_wrapper(_on_sqlite if db.vendor == "sqlite" else _on_postgresql):
            return self.get_response(request)


def _on_sqlite(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    driver = context["connection"].connection
    if driver.in_transaction or not _WRITE.match(sql):
        return execute(sql, params, many, context)
    [usual] = driver.execute("PRAGMA busy_timeout").fetchone()
    driver.execute(f"PRAGMA busy_timeout = {_SQLITE_ATTEMPT_MS}")
    try:
        with _queues.turn("the database") as deadline:
            return _retrying(partial(execute, sql, params, many, context), deadline)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {usual}")


def _retrying(statement: Callable[[], Any], deadline: float) -> Any:
    while True:
        try:
            return statement()
        except OperationalError as error:
            code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
            if code != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                raise


def _on_postgresql(execute: Callable[..., Any], sql: str, params: Any, *rest: Any) -> Any:
    statement = partial(execute, sql, params, *rest)
    if connection.connection.info.transaction_status.name != "IDLE":
        return statement()  # its transaction has the limit already
    if not connection.in_atomic_block:
        if not _WRITE.match(sql):
            return statement()
        with transaction.atomic():
            return _on_postgresql(execute, sql, params, *rest)
    # Only writers to the same row share a queue, so one project never holds up another.
    lock = (sql, repr(params)) if _ROW_LOCK.search(sql) else object()
    with _queues.turn(lock) as deadline:
        _limit_lock_waits(deadline - time.monotonic())
        return statement()


def _limit_lock_waits(seconds: float) -> None:
    """For this transaction alone: behind a pooler, the session is not ours."""
    milliseconds = max(1, round(1000 * seconds))  # 0 would mean no limit
    with connection.wrap_database_errors:
        connection.connection.execute(f"SET LOCAL lock_timeout = {milliseconds}", prepare=False)
