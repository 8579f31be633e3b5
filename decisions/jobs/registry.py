"""The kinds of job, and the periodic tasks."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from django.apps import apps
from django.db import Error, connection

from decisions.accounts.access import Level

if TYPE_CHECKING:
    from decisions.jobs.running import RunningJob

JobFunction = Callable[["RunningJob"], dict[str, Any]]

PeriodicTask = Callable[[], object]
_INTERVALS: dict[PeriodicTask, timedelta] = {}
_SECONDS_BEFORE_RETRY = 10
_log = logging.getLogger(__name__)


class Lane(NamedTuple):
    """A share of each worker's threads. A job never waits for the jobs of another lane."""

    name: str
    threads: int
    threads_per_project: int  # so that no project keeps the others waiting


GENERAL_LANE = Lane("general", threads=4, threads_per_project=3)
MAIL_LANE = Lane("mail", threads=1, threads_per_project=1)
# A webhook has one job at a time, so a silent receiver takes one of its project's threads.
WEBHOOK_LANE = Lane("webhooks", threads=8, threads_per_project=4)


class JobKind(NamedTuple):
    run: JobFunction
    title: str
    level: Level
    private: bool = False  # seen only by the person who started it
    lane: Lane = GENERAL_LANE
    transient: bool = False  # a page starts it for its own use, so it is not listed once done


_KINDS: dict[str, JobKind] = {}


def job_kind(
    name: str,
    *,
    title: str,
    level: Level,
    private: bool = False,
    lane: Lane = GENERAL_LANE,
    transient: bool = False,
) -> Callable[[JobFunction], JobFunction]:
    """Registers a job function. It may be killed and run again, so it must be idempotent."""

    def register(run: JobFunction) -> JobFunction:
        _KINDS[name] = JobKind(run, title, level, private, lane, transient)
        return run

    return register


@cache
def job_kinds() -> dict[str, JobKind]:
    """Imports every `tasks.py` of our apps, which registers its jobs and periodic tasks.

    It is not done at start-up, since the import formats are slow to load and few commands use them.
    """
    for label in ("decisions", "conflicts"):
        root = Path(apps.get_app_config(label).path)
        for file in sorted(root.rglob("tasks.py")):
            import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
    return _KINDS


def every(interval: timedelta) -> Callable[[PeriodicTask], PeriodicTask]:
    """Each worker calls the function as it starts, and then at this interval.

    It should only find what is due and call `start_job`, which ignores duplicates.
    """

    def register(task: PeriodicTask) -> PeriodicTask:
        _INTERVALS[task] = interval
        return task

    return register


class Schedule:
    """When one worker next runs each periodic task."""

    def __init__(self) -> None:
        job_kinds()  # registers the periodic tasks too
        self._due = dict.fromkeys(_INTERVALS, 0.0)

    def run_due(self) -> None:
        for task, due in self._due.items():
            if time.monotonic() < due:
                continue
            pause = _INTERVALS[task].total_seconds()
            try:
                task()
            except Error as cause:
                _log.warning("%s will be tried again: %s", task.__name__, cause)
                connection.close()
                pause = min(pause, _SECONDS_BEFORE_RETRY)
            except Exception:
                _log.exception("%s failed.", task.__name__)
            self._due[task] = time.monotonic() + pause
