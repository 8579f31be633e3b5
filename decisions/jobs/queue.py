"""Starting, finding, cancelling and waiting for jobs."""

import hashlib
import json
import threading
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from decisions.accounts.access import Access
from decisions.errors import NotFound, Refusal, Stale
from decisions.jobs.heartbeats import living_workers
from decisions.jobs.registry import GENERAL_LANE, job_kinds
from decisions.jobs.running import CANCELLED, run_job
from decisions.ml.client import person_waiting
from decisions.models import Job, JobStatus, Project
from decisions.models.jobs import UNFINISHED
from decisions.queries import insert, prepared

_LOW_PRIORITY = -1

# Per web process. A request that waits for a job holds a thread, and pages need the rest.
MOST_WAITERS = 2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_SECONDS_WITHOUT_WORKER = 30
_waiter_slots = threading.BoundedSemaphore(MOST_WAITERS)

NO_SUCH_JOB = "There is no such job. A finished one is cleared after some days."


def _digest(project: Project | None, kind: str, arguments: Mapping[str, Any]) -> str:
    request = [project and project.pk, kind, arguments]
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


@prepared
def _newest_job(digest: str) -> QuerySet[Job]:
    return Job.objects.filter(request_digest=digest).select_related("project")[:1]


def latest_job(project: Project | None, kind: str, arguments: Mapping[str, Any]) -> Job | None:
    """The newest job for this request, whatever its status."""
    return next(iter(_newest_job(_digest(project, kind, arguments))), None)


@prepared
def _reusable_job(digest: str, even_if_done: bool) -> QuerySet[Job]:
    statuses = [*UNFINISHED, JobStatus.DONE] if even_if_done else UNFINISHED
    return Job.objects.filter(request_digest=digest, status__in=statuses)[:1]


def start_job(
    project: Project | None,
    kind: str,
    arguments: Mapping[str, Any],
    *,
    user: User | None,
    reuse: bool = False,
    after: timedelta | None = None,
) -> Job:
    """Queues a job in the caller's transaction, to start at once or `after` a delay.

    If the same job is unfinished or, with `reuse`, done, that one is returned instead.
    """
    digest = _digest(project, kind, arguments)
    if reusable := _reusable_job(digest, reuse):
        return reusable[0]
    # A delayed delivery is usually a retry, which must not hold up those to healthy receivers.
    is_retry = job_kinds()[kind].lane != GENERAL_LANE and after
    job = Job(
        project=project,
        user=user,
        kind=kind,
        arguments=arguments,
        request_digest=digest,
        run_after=timezone.now() + (after or timedelta()),
        priority=_LOW_PRIORITY if is_retry else 0,
    )
    try:
        with transaction.atomic():
            return insert(job)
    except IntegrityError:  # someone asked at the same moment
        return Job.objects.filter(request_digest=digest).latest("created_at")


def retry_job(project: Project, kind: str) -> Job:
    """Starts a job that the site repeats by itself. Only its latest failure stays on the list."""
    job = start_job(project, kind, {}, user=None)
    failed = Job.objects.filter(request_digest=job.request_digest, status=JobStatus.FAILED)
    if older := list(failed.order_by("-created_at").values_list("pk", flat=True)[1:]):
        Job.objects.filter(pk__in=older).delete()
    return job


def has_worker() -> bool:
    """Without a worker, `wait_for` runs the job in the request."""
    return bool(living_workers())


def cancel_job(job: Job) -> None:
    """A running job stops at its next report of progress."""
    own = Job.objects.filter(pk=job.pk)
    own.filter(status=JobStatus.QUEUED).update(
        status=JobStatus.FAILED,
        cancelled=True,
        detail=CANCELLED,
        failure_status=Stale.status,
        finished_at=timezone.now(),
    )
    own.filter(status=JobStatus.RUNNING).update(cancelled=True)


class TooManyWaiting(Refusal):
    status = 503


class NoWorker(Refusal):
    status = 503


class JobFailed(Refusal):
    def __init__(self, job: Job) -> None:
        super().__init__(job.detail)
        self.status = job.failure_status or 500


def wait_for(job: Job) -> Job:
    """For routes that respond only when their job is done. Raises `JobFailed` if it failed."""
    if not job.is_finished:
        if not _waiter_slots.acquire(blocking=False):
            raise TooManyWaiting("The site is busy with other long work. Try again in a moment.")
        try:
            _wait(job)
        finally:
            _waiter_slots.release()
    if job.status == JobStatus.FAILED:
        raise JobFailed(job)
    return job


def _wait(job: Job) -> None:
    pause, attended_at = _FIRST_PAUSE, time.monotonic()
    while not job.is_finished:
        if attended := has_worker():
            attended_at = time.monotonic()
        if job.status == JobStatus.QUEUED and not attended:
            with person_waiting(None):  # still a job, though it runs in a request
                run_job(job.id)
        elif time.monotonic() - attended_at > _SECONDS_WITHOUT_WORKER:
            raise NoWorker("This work was interrupted, and no worker is running to take it up.")
        else:
            time.sleep(pause)
            pause = min(_LONGEST_PAUSE, pause * 1.5)
        job.refresh_from_db()


def _jobs_for(access: Access) -> QuerySet[Job]:
    shared = ~Q(kind__in=[name for name, kind in job_kinds().items() if kind.private])
    return access.project.jobs.filter(shared | Q(user=access.user) if access.user else shared)


def visible_jobs(access: Access) -> QuerySet[Job]:
    allowed = [name for name, kind in job_kinds().items() if kind.level <= access.level]
    return _jobs_for(access).filter(kind__in=allowed)


def job_in(access: Access, id: UUID) -> Job:
    job = _jobs_for(access).filter(pk=id).first()
    if job is None:
        raise NotFound(NO_SUCH_JOB)
    access.require(job_kinds()[job.kind].level)
    return job


def may_cancel(access: Access, job: Job) -> bool:
    """A job is shared by all who asked for it, so only its starter or an admin may cancel it."""
    return access.is_admin or job.user == access.user
