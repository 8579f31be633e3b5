"""The project's write lock, and consistent reads that take no lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import connection, transaction
from django.db.models import QuerySet

from decisions.models import Project
from decisions.queries import prepared

_P = ParamSpec("_P")
_R = TypeVar("_R")

_held: ContextVar[dict[str, Any] | None] = ContextVar("held", default=None)
_PROJECT = "locked project"


def holds_lock() -> bool:
    """Whether this thread is inside `locked`, where nothing slow may run."""
    return _held.get() is not None


def requires_lock(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Makes the function raise RuntimeError when it is called outside `locked`."""

    @wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if not holds_lock():
            raise RuntimeError(f"{function.__qualname__} must be called inside locked(project).")
        return function(*args, **kwargs)

    return checked


def lock_cache() -> dict[str, Any]:
    """A cache that lasts until the outermost `locked` block ends."""
    cache = _held.get()
    return {} if cache is None else cache


@prepared
def _lock_row(pk: int) -> QuerySet[Project, tuple[int, int, bool]]:
    # NO KEY, so that a row that only points at the project, such as a job, can still be added.
    row = Project.objects.select_for_update(no_key=True).filter(pk=pk).order_by()
    return row.values_list("revision", "epoch", "has_sign_offs")


@contextmanager
def locked(project: Project, *, savepoint: bool = True) -> Iterator[None]:
    """A transaction in which nobody else writes to the project. `project` is brought up to date.

    SQLite takes its one write lock at BEGIN; PostgreSQL locks the project's row. A block inside
    another one costs nothing without its `savepoint`, but an error in it then undoes both.
    """
    if not savepoint and lock_cache().get(_PROJECT) is project:
        with transaction.atomic(savepoint=False):
            yield
        return
    with transaction.atomic():
        if _lock_row(project.pk) != [(project.revision, project.epoch, project.has_sign_offs)]:
            project.refresh_from_db()
            vars(project).pop("domain_names", None)
        token = _held.set(_held.get() or {_PROJECT: project})
        try:
            yield
        finally:
            _held.reset(token)


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads the database as it is at one moment, without blocking writers."""
    if connection.in_atomic_block:  # the caller's transaction decides what is seen
        yield
        return
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take the one write lock
            try:
                yield
            finally:
                connection.rollback()
        else:
            with transaction.atomic(), _streaming():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                cursor.execute("SET LOCAL statement_timeout = 0")
                yield


@contextmanager
def _streaming() -> Iterator[None]:
    """Enables server-side cursors, which are safe behind a pooler inside a transaction."""
    original = connection.settings_dict  # shared with other threads, so replaced and not changed
    connection.settings_dict = original | {"DISABLE_SERVER_SIDE_CURSORS": False}
    try:
        yield
    finally:
        connection.settings_dict = original
