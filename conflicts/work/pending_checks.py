"""The job that has the model read what was recorded on rules alone, retried until it can."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from conflicts.models import PendingCheck
from conflicts.pending_checks import run_pending_checks
from decisions.access import Level
from decisions.errors import Unavailable
from decisions.installed import INSTALL_JOB, model_files_usable
from decisions.jobs.kinds import job_kind
from decisions.jobs.queue import latest_job, retry_job
from decisions.jobs.running import RunningJob
from decisions.jobs.schedule import every
from decisions.models import JobStatus, Project
from decisions.pretrained.errors import ModelsUnavailable

PENDING_CHECKS = "pending_checks"
RETRY_AFTER = timedelta(minutes=2)


@every(timedelta(seconds=10))
def start_pending_checks() -> None:
    waiting = Project.objects.filter(
        check_method="meaning", pk__in=PendingCheck.objects.values("project")
    )
    for project in waiting:
        if model_files_usable() and not _failed_just_now(project):
            retry_job(project, PENDING_CHECKS)


def _failed_just_now(project: Project) -> bool:
    last = latest_job(project, PENDING_CHECKS, {})
    if last is None or last.status != JobStatus.FAILED or last.finished_at is None:
        return False
    repair = latest_job(None, INSTALL_JOB, {})
    if repair and repair.finished_at and repair.finished_at > last.finished_at:
        return False
    return timezone.now() - last.finished_at < RETRY_AFTER


@job_kind(PENDING_CHECKS, title="Reading what was recorded on rules alone", level=Level.VIEW)
def read_pending_entries(job: RunningJob) -> dict[str, Any]:
    def progress(done: int, total: int) -> None:
        job.report(100 * done / total, f"Read {done:,} of {total:,} entries.")

    try:
        read = run_pending_checks(job.project, progress)
    except ModelsUnavailable as error:
        raise Unavailable(f"It stopped: {error} It will be tried again.") from error
    return {"summary": f"Read {read:,} entries."}
