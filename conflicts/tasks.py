"""Periodic tasks: due reminders, checks that wait for the models, and clearing old notes."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from conflicts.judging.notifications import remind_of_deferral, remind_of_exception
from conflicts.models import Conflict, PastedNotes, PendingCheck
from conflicts.pending_checks import run_pending_checks
from conflicts.proposals.notes.drafts import NOTES_KEPT_FOR
from decisions.accounts.access import Level
from decisions.errors import ModelsUnavailable, Unavailable
from decisions.jobs.queue import latest_job, retry_job
from decisions.jobs.registry import every, job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.lock import locked
from decisions.ml.status import INSTALL_JOB, model_files_usable
from decisions.models import JobStatus, Project
from decisions.models.projects import METHODS_WITH_MEANING
from decisions.notifications.handlers import remind_of_reviews

PENDING_CHECKS = "pending_checks"
RETRY_AFTER = timedelta(minutes=2)


@every(timedelta(hours=1))
def send_due_reminders() -> None:
    """Send reminders of reviews, deferred conflicts and exceptions that have fallen due."""
    for project in Project.objects.all():
        remind_of_reviews(project)
        due = project.conflicts.filter(
            status=Conflict.Status.DEFERRED, revisit_on__lte=project.today()
        )
        for key in list(due.values_list("pk", flat=True)):
            with locked(project):
                remind_of_deferral(project.conflicts.get(pk=key))
        run_out = project.conflicts.filter(until__lte=project.today())
        for key in list(run_out.values_list("pk", flat=True)):
            with locked(project):
                remind_of_exception(project.conflicts.get(pk=key))


@every(timedelta(hours=1))
def clear_old_notes() -> None:
    for notes in PastedNotes.objects.filter(created_at__lt=timezone.now() - NOTES_KEPT_FOR):
        notes.delete()  # one at a time, to keep each transaction short


@every(timedelta(seconds=10))
def start_pending_checks() -> None:
    """Queue the job that runs pending checks, whenever the models are usable."""
    waiting = Project.objects.filter(
        check_method__in=METHODS_WITH_MEANING, pk__in=PendingCheck.objects.values("project")
    )
    for project in waiting:
        if model_files_usable() and not _failed_recently(project):
            retry_job(project, PENDING_CHECKS)


def _failed_recently(project: Project) -> bool:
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
