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

from decisions.errors import Refusal, Stale
from decisions.jobs.heartbeats import Presence, living_workers
from decisions.jobs.registry import job_kinds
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
_SECONDS_TO_RETRY_SAVING = 600
_OUTAGES = (OperationalError, InterfaceError)
_UNEXPECTED = "Something went wrong on the server. Its log has the cause."


class Cancelled(Stale):
    pass


class Interrupted(BaseException):
    """Ends this attempt, so that the job is run again. `except Exception` does not catch it."""


def due_jobs() -> QuerySet[Job]:
    return Job.objects.filter(status=JobStatus.QUEUED, run_after__lte=timezone.now())


def claim(jobs: QuerySet[Job], worker: str) -> Job | None:
    """Marks the first of `jobs` as running on `worker`, and returns it."""
    if not jobs.exists():  # a read first, so that an idle worker takes no write lock
        return None
    in_order = jobs.order_by("-priority", "run_after", "created_at")
    with transaction.atomic():
        if job := in_order.select_for_update(skip_locked=True).first():
            job.status, job.worker, job.claimed_at = JobStatus.RUNNING, worker, timezone.now()
            job.attempts += 1
            job.save(update_fields=["status", "worker", "claimed_at", "attempts"])
        return job


def _current_attempt(job: Job) -> QuerySet[Job]:
    """The job's row. Empty once the job has been requeued, so a stale attempt writes nothing."""
    return Job.objects.filter(pk=job.pk, status=JobStatus.RUNNING, claimed_at=job.claimed_at)


def finish(job: Job, **outcome: Any) -> None:
    _current_attempt(job).update(**outcome, finished_at=timezone.now())


def requeue(job: Job, *, count_attempt: bool = True, after: timedelta = timedelta()) -> None:
    """Queues a claimed job again, or fails it if it has used all its attempts."""
    attempts = job.attempts if count_attempt else job.attempts - 1
    if attempts >= MOST_ATTEMPTS:
        finish(job, **_failure(_GIVEN_UP, 500))
        return
    _current_attempt(job).update(
        status=JobStatus.QUEUED,
        attempts=attempts,
        run_after=timezone.now() + after,
        percent=0,
        detail="",
    )


def abandoned(worker: str, *, under_way: Collection[UUID], others: bool) -> list[Job]:
    """Jobs that `worker` claimed and is not running and, with `others`, those of dead workers."""
    # Jobs are read first: a worker that starts between the two reads has claimed none of them.
    running = Job.objects.filter(status=JobStatus.RUNNING).exclude(pk__in=under_way)
    claimed = list(running.order_by("claimed_at").only("worker", "claimed_at", "attempts"))
    living = living_workers() if claimed else set()
    return [job for job in claimed if job.worker == worker or (others and job.worker not in living)]


class RunningJob:
    """What a job's function is given: its arguments, and a way to report progress."""

    def __init__(self, job: Job) -> None:
        self.id, self.user = job.id, job.user
        self.arguments: dict[str, Any] = job.arguments
        self._project, self._job = job.project, job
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
        if not _current_attempt(self._job).exists():
            raise Interrupted
        # Inside the project's transaction, progress would be invisible and would block Cancel.
        if not holds_lock():
            with _skipped_if_busy():
                wanted.update(percent=min(99, int(percent)), detail=detail)
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS


@contextmanager
def _skipped_if_busy() -> Iterator[None]:
    """Skips a write of progress while another connection holds SQLite's write lock."""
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


def _perform(claimed: Job) -> dict[str, Any]:
    """Calls the job's function. Returns the outcome, as values for the job's row."""
    job = _current_attempt(claimed).select_related("project", "user").first()
    if job is None:  # requeued, or deleted with its project
        raise Interrupted
    # Django sets the prefix only for its main thread and for requests, but jobs build URLs too.
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")
    try:
        if job.cancelled:
            raise Cancelled(CANCELLED)
        result = job_kinds()[job.kind].run(RunningJob(job))
    except Refusal as refusal:
        return _failure(str(refusal), refusal.status, refusal.code)
    except _OUTAGES:
        raise
    except Exception:
        logger.exception("The %s job %s failed.", job.kind, job.id)
        return _failure(_UNEXPECTED, 500)
    done = {"status": JobStatus.DONE, "percent": 100, "detail": "", "cancelled": False}
    return done | {"result": result}


def _failure(detail: str, status: int, code: str = "") -> dict[str, Any]:
    return {
        "status": JobStatus.FAILED,
        "detail": detail,
        "failure_status": status,
        "failure_code": code,
    }


def run_claimed(job: Job) -> None:
    """If this raises, the database is unavailable and the job is still claimed."""
    try:
        outcome = _perform(job)
    except Interrupted:
        requeue(job, count_attempt=False)
    except _OUTAGES as cause:
        logger.warning("The database interrupted job %s: %s", job.id, cause)
        requeue(job, after=_PAUSE_AFTER_OUTAGE)
    else:
        try:
            _save_outcome(job, outcome)
        except (DataError, TypeError, ValueError):
            logger.exception("The outcome of job %s cannot be stored.", job.id)
            _save_outcome(job, _failure(_UNEXPECTED, 500))


def _save_outcome(job: Job, outcome: dict[str, Any]) -> None:
    """Retries through an outage, so that finished work is not done again."""
    deadline = time.monotonic() + _SECONDS_TO_RETRY_SAVING
    while True:
        try:
            with transaction.atomic():  # a failed save must not break a caller's transaction
                return finish(job, **outcome)
        except _OUTAGES:
            if connection.in_atomic_block or time.monotonic() > deadline or stopping.wait(1):
                raise
            connection.close()


def run_job(job_id: UUID) -> None:
    """Runs one queued job in this thread, even a delayed one. Otherwise does nothing."""
    queued = Job.objects.filter(pk=job_id, status=JobStatus.QUEUED)
    with Presence() as presence:
        if job := claim(queued, presence.name):
            run_claimed(job)
