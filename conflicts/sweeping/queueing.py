"""Sweeps as jobs: on request, weekly, and again when one has been left unfinished.

A sweep's row is its lasting record. Until it is done, its job knows how far it is or why it failed.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Count, Max, Q
from django.utils import timezone

from conflicts.models import Sweep
from conflicts.sweeping.requesting import checked_since
from conflicts.sweeping.targets import cutoff
from conflicts.tuning.metrics import monday_of
from decisions.jobs.queue import start_job
from decisions.jobs.waiting import JobFailed, wait_for
from decisions.ledger.append import name_of
from decisions.ledger.chain import head_of
from decisions.ledger.lock import locked
from decisions.models import Job, JobStatus, Project

SWEEP = "sweep"
_UNFINISHED = (Sweep.Status.WAITING, Sweep.Status.RUNNING)
_SILENT_FOR = timedelta(minutes=2)
_WEEK_DAYS = 7


def job_of(sweep: Sweep) -> Job | None:
    jobs = Job.objects.filter(project_id=sweep.project_id, kind=SWEEP)
    return jobs.filter(arguments__sweep=sweep.pk).first()


def follow_job(sweep: Sweep) -> Job | None:
    """Gives an unfinished sweep its job's progress or failure, unsaved, and returns that job."""
    job = None if sweep.is_finished else job_of(sweep)
    if job and job.status == JobStatus.FAILED:
        sweep.status, sweep.problems = Sweep.Status.FAILED, [job.detail]
    elif job:
        sweep.percent = job.percent
    return job


def _sources(project: Project) -> list[object]:
    """Changes whenever the ledger or a document does."""
    documents = project.documents.aggregate(
        latest=Max("current"), held=Count("pk", filter=Q(removed=False))
    )
    return [head_of(project).hash, documents["latest"], documents["held"]]


def queue_sweep(sweep: Sweep) -> Job:
    """Takes no lock, so that a project's import cannot hold up a worker's look for what is due."""
    if (job := job_of(sweep)) and not job.is_finished:
        return job
    return start_job(sweep.project, SWEEP, {"sweep": sweep.pk}, user=None)


def start_sweep_job(
    project: Project,
    *,
    since: str = "",
    paths: Sequence[str] = (),
    same_tags: bool = False,
    user: User | None,
) -> Job:
    """Asking again gives the same job, unless it may have read what has changed since."""
    since = checked_since(project, since, paths)
    with locked(project):
        sources = _sources(project)
        for sweep in project.sweeps.filter(
            status__in=_UNFINISHED, since=since, same_tags=same_tags
        ):
            job = job_of(sweep) if set(sweep.paths) == set(paths) else None
            if job is None or job.is_finished or job.cancelled:
                continue
            if job.status == JobStatus.QUEUED or job.arguments.get("sources") == sources:
                return job
        sweep = project.sweeps.create(
            since=since, paths=list(paths), same_tags=same_tags, started_by=name_of(user)
        )
        return start_job(project, SWEEP, {"sweep": sweep.pk, "sources": sources}, user=user)


def wait_for_sweep(sweep: Sweep) -> None:
    """Brings it up to date. One that was refused or cancelled ends as failed, with the reason."""
    if sweep.is_finished:
        return
    try:
        wait_for(job_of(sweep) or queue_sweep(sweep))
    except JobFailed as failure:
        if failure.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
    sweep.refresh_from_db()
    follow_job(sweep)


def queue_due_sweeps() -> list[Job]:
    """The weekly ones, and any that a killed command, a backup or an older version left behind."""
    for project in Project.objects.filter(weekly_sweep=True):
        week = monday_of(project.today())
        if not project.sweeps.filter(week=week).exists():
            with suppress(IntegrityError), transaction.atomic():
                project.sweeps.create(
                    since=_since_last_weekly(project), week=week, started_by="the weekly sweep"
                )
    silent = Q(beat_at__lt=timezone.now() - _SILENT_FOR)
    weekly = Q(status=Sweep.Status.WAITING, week__isnull=False)
    due = Sweep.objects.filter(silent | weekly, status__in=_UNFINISHED).order_by("pk")
    return [queue_sweep(sweep) for sweep in due if job_of(sweep) is None]


def _since_last_weekly(project: Project) -> str:
    """A week that was missed, while the site or its models were down, is covered by the next."""
    last = project.sweeps.filter(week__isnull=False, status="done").order_by("-pk").first()
    start = last.started_at if last else None
    if last and last.coverage.get("lacked_models"):
        start = cutoff(last.since, last.started_at)
    days_since = (timezone.now() - start).days + 1 if start else 0
    return f"{max(_WEEK_DAYS, days_since)}d"


def close_failed_sweeps() -> None:
    """Keeps each failure in its sweep's row, as finished jobs are cleared away."""
    unfinished = Sweep.objects.filter(status__in=_UNFINISHED)
    for sweep in unfinished:
        if follow_job(sweep) and sweep.is_finished:
            unfinished.filter(pk=sweep.pk).update(status=sweep.status, problems=sweep.problems)
