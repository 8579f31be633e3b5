"""Asking for a job, and cancelling one."""

import hashlib
import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from decisions.errors import Stale
from decisions.jobs.kinds import GENERAL_LANE, KINDS
from decisions.jobs.presence import living_workers
from decisions.jobs.running import CANCELLED, perform
from decisions.models import Job, JobStatus, Project
from decisions.models.jobs import UNFINISHED

_TIME_FOR_A_WORKER_TO_START = timedelta(seconds=5)
_GIVES_WAY = -1  # a priority


def _digest(project: Project | None, kind: str, arguments: Mapping[str, Any]) -> str:
    request = [project and project.pk, kind, arguments]
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def latest_job(project: Project | None, kind: str, arguments: Mapping[str, Any]) -> Job | None:
    """However it ended. This writes nothing."""
    return Job.objects.filter(request_digest=_digest(project, kind, arguments)).first()


def start_job(
    project: Project | None,
    kind: str,
    arguments: Mapping[str, Any],
    *,
    user: User | None,
    reuse: bool = False,
    after: timedelta | None = None,
) -> Job:
    """Asking again gives the job that is under way or, with `reuse`, one that is done.

    It is queued in the caller's transaction. `after` delays the start of a new one.
    """
    digest = _digest(project, kind, arguments)
    good = [*UNFINISHED, JobStatus.DONE] if reuse else UNFINISHED
    same = Job.objects.filter(request_digest=digest)
    if job := same.filter(status__in=good).first():
        return job
    try:
        with transaction.atomic():
            job = Job.objects.create(
                project=project, user=user, kind=kind, arguments=arguments, request_digest=digest
            )
            _hand_over(job, after)
            return job
    except IntegrityError:  # someone asked at the same moment
        return same.latest("created_at")


def retry_job(project: Project, kind: str) -> Job:
    """Starts a job that the site repeats by itself. Only its latest failure stays on the list."""
    job = start_job(project, kind, {}, user=None)
    failed = Job.objects.filter(request_digest=job.request_digest, status=JobStatus.FAILED)
    if older := list(failed.order_by("-created_at").values_list("pk", flat=True)[1:]):
        Job.objects.filter(pk__in=older).delete()
    return job


def _hand_over(job: Job, after: timedelta | None) -> None:
    """Each project has a queue in each lane, so that a worker can share its threads out."""
    start, lane = timezone.now() + after if after else None, KINDS[job.kind].lane
    queue = f"{job.project_id or 'site'}{lane.suffix}"
    # A delayed delivery is usually a retry, which must not hold up those to healthy receivers.
    priority = _GIVES_WAY if after and lane != GENERAL_LANE else perform.priority
    perform.using(queue_name=queue, run_after=start, priority=priority).enqueue(str(job.id))


def has_worker() -> bool:
    """If not, `wait_for` runs its job itself, so that released routes answer on any site."""
    return bool(living_workers())


def is_unattended(job: Job) -> bool:
    """Whether it is stuck for want of a worker."""
    is_new = timezone.now() - job.created_at < _TIME_FOR_A_WORKER_TO_START
    return not (job.is_finished or is_new or has_worker())


def cancel_job(job: Job) -> None:
    """One that is running stops at its next report."""
    own = Job.objects.filter(pk=job.pk)
    own.filter(status=JobStatus.QUEUED).update(
        status=JobStatus.FAILED,
        cancelled=True,
        detail=CANCELLED,
        failure_status=Stale.status,
        finished_at=timezone.now(),
    )
    own.filter(status=JobStatus.RUNNING).update(cancelled=True)
