"""Claims a job from the queue, runs it, and stores its progress and result."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import DataError, InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.urls import set_script_prefix
from django.utils import timezone
from django_tasks import TaskContext, TaskResultStatus
from django_tasks import task as queued_task
from django_tasks_db.models import DBTaskResult

from decisions.errors import Refusal, Stale
from decisions.jobs.heartbeats import Presence, living_workers
from decisions.jobs.registry import KINDS
from decisions.ledger.lock import holds_lock
from decisions.models import Job, JobStatus, Project

MOST_ATTEMPTS = 3
_GIVEN_UP = (
    f"It was interrupted {MOST_ATTEMPTS} times, and has been given up. "
    "The server may be short of memory or disk space: its log has the cause."
)

CANCELLED = "It was cancelled."
logger = logging.getLogger(__name__)
stopping = threading.Event()  # set when this process has been told to stop
_SECONDS_BETWEEN_REPORTS = 0.5
_PROGRESS_WAIT_MS = 20
_PAUSE_AFTER_OUTAGE = timedelta(seconds=3)
_SECONDS_TO_KEEP_AN_OUTCOME = 600
_OUTAGES = (OperationalError, InterfaceError)
_UNEXPECTED = "Something went wrong on the server. Its log has the cause."


# -- A job's task: its row in the queue of django-tasks-db, from when it is asked for until it ends.
#
# The library stores, delays, orders and hands out tasks. This adds what it lacks: a task whose run
# was interrupted goes back on the queue.


def job_id(task: DBTaskResult) -> str:
    return str(task.args_kwargs["args"][0])


def _job_of(task: DBTaskResult) -> QuerySet[Job]:
    return Job.objects.filter(pk=job_id(task))


def still_held(task: DBTaskResult) -> QuerySet[DBTaskResult]:
    """Empty once the task has been taken from the worker that claimed it."""
    return DBTaskResult.objects.running().filter(pk=task.pk, started_at=task.started_at)


def claim(tasks: QuerySet[DBTaskResult], worker: str) -> DBTaskResult | None:
    if not tasks.exists():  # looking first spares an idle worker the write lock
        return None
    with transaction.atomic():
        task: DBTaskResult | None = tasks.get_locked()  # type: ignore[attr-defined]
        if task:
            task.claim(worker)
            _job_of(task).filter(status=JobStatus.QUEUED).update(status=JobStatus.RUNNING)
        return task


def finish(task: DBTaskResult, **outcome: Any) -> None:
    with transaction.atomic():
        if still_held(task).delete()[0]:
            running = _job_of(task).filter(status=JobStatus.RUNNING)
            running.update(**outcome, finished_at=timezone.now())


def put_back(task: DBTaskResult, *, counts: bool = True, after: timedelta = timedelta()) -> None:
    """For another attempt, unless it has had them all. A clean stop does not count as one."""
    attempts = task.worker_ids if counts else task.worker_ids[:-1]
    if len(attempts) >= MOST_ATTEMPTS:
        finish(task, status=JobStatus.FAILED, detail=_GIVEN_UP, failure_status=500)
        return
    with transaction.atomic():
        if still_held(task).update(
            status=TaskResultStatus.READY, worker_ids=attempts, run_after=timezone.now() + after
        ):
            running = _job_of(task).filter(status=JobStatus.RUNNING)
            running.update(status=JobStatus.QUEUED, percent=0, detail="")


def abandoned(worker: str, *, under_way: Collection[Any], others: bool) -> list[DBTaskResult]:
    """Tasks that `worker` claimed and is not running and, with `others`, those of dead workers."""
    # Tasks first: a worker that starts in between has claimed none of these.
    claimed = list(DBTaskResult.objects.running().exclude(pk__in=under_way))
    living = living_workers() if claimed else set()
    return [
        task
        for task in claimed
        if task.worker_ids[-1] == worker or (others and task.worker_ids[-1] not in living)
    ]


# -- Runs one job, and keeps its progress and its outcome.


class Cancelled(Stale):
    pass


class Interrupted(BaseException):
    """This run must end, and the job goes on in another. No `except Exception` may stop it."""


class RunningJob:
    def __init__(self, job: Job, task: DBTaskResult) -> None:
        self.id, self.user = job.id, job.user
        self.arguments: dict[str, Any] = job.arguments
        self._project, self._task = job.project, task
        self._next_report = 0.0

    @property
    def project(self) -> Project:
        if self._project is None:
            raise LookupError("A job of the whole site has no project.")
        return self._project

    def report(self, percent: float, detail: str) -> None:
        """Cheap to call often. Raises `Cancelled` once someone has cancelled the job."""
        if stopping.is_set():
            raise Interrupted
        if time.monotonic() < self._next_report:
            return
        wanted = Job.objects.filter(pk=self.id, cancelled=False)
        if not wanted.exists():
            raise Cancelled(CANCELLED)
        if not still_held(self._task).exists():
            raise Interrupted
        # Under the lock nobody would see the progress, and the row would make a Cancel wait.
        if not holds_lock():
            with _skipped_if_busy():
                wanted.update(percent=min(99, int(percent)), detail=detail)
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS


@contextmanager
def _skipped_if_busy() -> Iterator[None]:
    """Progress is worth neither waiting nor failing for while another holds SQLite's lock."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {_PROGRESS_WAIT_MS}")
        try:
            with suppress(OperationalError):
                yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


@queued_task(takes_context=True)
def perform(context: TaskContext, job_id: str) -> dict[str, Any]:
    """What the queue calls. Returns the job's outcome, as values for its row."""
    job = Job.objects.filter(pk=job_id, status=JobStatus.RUNNING).first()
    if job is None:  # cancelled while it waited, or gone with its project
        return {}
    task = context.task_result.db_result  # type: ignore[attr-defined]
    # Django sets this for its main thread and for requests, and jobs make links too.
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")
    try:
        if job.cancelled:
            raise Cancelled(CANCELLED)
        result = KINDS[job.kind].run(RunningJob(job, task))
    except Refusal as refusal:
        return _failure(str(refusal), refusal.status)
    except _OUTAGES:
        raise
    except Exception:
        logger.exception("The %s job %s failed.", job.kind, job.id)
        return _failure(_UNEXPECTED, 500)
    done = {"status": JobStatus.DONE, "percent": 100, "detail": "", "cancelled": False}
    return done | {"result": result}


def _failure(detail: str, status: int) -> dict[str, Any]:
    return {"status": JobStatus.FAILED, "detail": detail, "failure_status": status}


def run_task(task: DBTaskResult) -> None:
    """Runs a claimed task. If this raises, the database is away and the task is still claimed."""
    try:
        outcome = task.task.call(TaskContext(task_result=task.task_result), job_id(task))
    except Interrupted:
        put_back(task, counts=False)
    except _OUTAGES as cause:
        logger.warning("The database interrupted job %s: %s", job_id(task), cause)
        put_back(task, after=_PAUSE_AFTER_OUTAGE)
    else:
        try:
            _store(task, outcome)
        except (DataError, TypeError, ValueError):
            logger.exception("The outcome of job %s cannot be stored.", job_id(task))
            _store(task, _failure(_UNEXPECTED, 500))


def _store(task: DBTaskResult, outcome: dict[str, Any]) -> None:
    """Waits out an outage, so that finished work is not done again."""
    deadline = time.monotonic() + _SECONDS_TO_KEEP_AN_OUTCOME
    while True:
        try:
            return finish(task, **outcome)
        except _OUTAGES:
            if connection.in_atomic_block or time.monotonic() > deadline or stopping.wait(1):
                raise
            connection.close()


def run_job(job_id: UUID) -> None:
    """Stands in for a worker, for one job. Does nothing if the job is taken, finished or gone."""
    own = DBTaskResult.objects.filter(
        status=TaskResultStatus.READY, args_kwargs__args__0=str(job_id)
    )
    with Presence() as presence:
        if task := claim(own, presence.name):
            run_task(task)
