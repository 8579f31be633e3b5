"""Runs sweeps and document checks as jobs: on request, weekly, and after an interruption.

A sweep's row is its permanent record. Until it is done, its job has the progress or error.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.contrib.auth.models import User
from django.core.serializers.json import DjangoJSONEncoder
from django.db import IntegrityError, transaction
from django.db.models import Count, F, Max, Q
from django.urls import reverse
from django.utils import timezone

from conflicts.models import Conflict, Sweep
from conflicts.sweeps import targets
from conflicts.sweeps.finder import clear_model_cache, findings_in
from conflicts.sweeps.sweep import Sweeper
from conflicts.sweeps.targets import cutoff
from conflicts.tuning.metrics import monday_of
from decisions.accounts.access import Level
from decisions.errors import Refusal, Stale
from decisions.jobs.queue import JobFailed, start_job, wait_for
from decisions.jobs.registry import every, job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.append import name_of
from decisions.ledger.chain import head_of
from decisions.ledger.lock import locked
from decisions.models import Job, JobStatus, Project

SWEEP = "sweep"
_UNFINISHED = (Sweep.Status.WAITING, Sweep.Status.RUNNING)
_HEARTBEAT_TIMEOUT = timedelta(minutes=2)
_WEEK_DAYS = 7

_JSON_FIELDS = ("id", "status", "since", "paths", "percent", "targets", "suppressed", "problems")

_POLL_INTERVAL = timedelta(seconds=10)

CHECK_DOCUMENT = "check_document"


def validate_request(project: Project, since: str, paths: Sequence[str]) -> str:
    """`since` in its usual form. Refuses a period or a path that means nothing."""
    since = since.strip().lower() or targets.DEFAULT_SINCE
    targets.cutoff(since, timezone.now())
    targets.named_documents(list(project.documents.all()) if paths else [], paths)
    return since


def request_sweep(
    project: Project,
    *,
    since: str = "",
    paths: Sequence[str] = (),
    same_tags: bool = False,
    user: User | None,
) -> Sweep:
    """Creates a sweep without a job, for `run_in_process`."""
    since = validate_request(project, since, paths)
    return project.sweeps.create(
        since=since, paths=list(paths), same_tags=same_tags, started_by=name_of(user)
    )


def claim(sweep: Sweep) -> bool:
    """Marks it as running, unless it has changed since it was read."""
    unclaimed = Sweep.objects.filter(pk=sweep.pk, attempts=sweep.attempts, status=sweep.status)
    claimed = unclaimed.update(
        status=Sweep.Status.RUNNING, beat_at=timezone.now(), attempts=F("attempts") + 1
    )
    if claimed:
        sweep.refresh_from_db()
    return bool(claimed)


def run_in_process(sweep: Sweep) -> bool:
    """False if another process has claimed it first."""
    if not claim(sweep):
        return False
    try:
        Sweeper(sweep).run()
    except Refusal as refusal:
        sweep.status, sweep.problems = Sweep.Status.FAILED, [str(refusal)]
        sweep.save(update_fields=["status", "problems"])
    return True


def job_of(sweep: Sweep) -> Job | None:
    jobs = Job.objects.filter(project_id=sweep.project_id, kind=SWEEP)
    return jobs.filter(arguments__sweep=sweep.pk).first()


def sync_with_job(sweep: Sweep) -> Job | None:
    """Copies the job's progress or error to an unfinished sweep, unsaved. Returns the job."""
    job = None if sweep.is_finished else job_of(sweep)
    if job and job.status == JobStatus.FAILED:
        sweep.status, sweep.problems = Sweep.Status.FAILED, [job.detail]
    elif job:
        sweep.percent = job.percent
    return job


def _fingerprint(project: Project) -> list[object]:
    """Changes whenever the ledger or a document does."""
    documents = project.documents.aggregate(
        latest=Max("current"), held=Count("pk", filter=Q(removed=False))
    )
    return [head_of(project).hash, documents["latest"], documents["held"]]


def queue_sweep(sweep: Sweep) -> Job:
    """Takes no lock, so that a long import cannot block the worker's periodic tasks."""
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
    """Reuses an identical unfinished sweep, unless its sources changed since it began."""
    since = validate_request(project, since, paths)
    with locked(project):
        sources = _fingerprint(project)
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
    """Waits, then refreshes it. A refused or cancelled sweep ends as failed."""
    if sweep.is_finished:
        return
    try:
        wait_for(job_of(sweep) or queue_sweep(sweep))
    except JobFailed as failure:
        if failure.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
    sweep.refresh_from_db()
    sync_with_job(sweep)


def queue_due_sweeps() -> list[Job]:
    """The weekly ones, and any that a killed command, a backup or an older version left behind."""
    for project in Project.objects.filter(weekly_sweep=True):
        week = monday_of(project.today())
        if not project.sweeps.filter(week=week).exists():
            with suppress(IntegrityError), transaction.atomic():
                project.sweeps.create(
                    since=_since_last_weekly(project), week=week, started_by="the weekly sweep"
                )
    abandoned = Q(beat_at__lt=timezone.now() - _HEARTBEAT_TIMEOUT)
    weekly = Q(status=Sweep.Status.WAITING, week__isnull=False)
    due = Sweep.objects.filter(abandoned | weekly, status__in=_UNFINISHED).order_by("pk")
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
    """Copies each failure to its sweep's row, because old jobs are deleted."""
    unfinished = Sweep.objects.filter(status__in=_UNFINISHED)
    for sweep in unfinished:
        if sync_with_job(sweep) and sweep.is_finished:
            unfinished.filter(pk=sweep.pk).update(status=sweep.status, problems=sweep.problems)


def sweep_as_json(sweep: Sweep) -> dict[str, Any]:
    """As JSON values, for the API and for its job's result."""
    return {name: getattr(sweep, name) for name in _JSON_FIELDS} | {
        "same_tags": sweep.same_tags,
        "method": sweep.coverage.get("method"),
        "compared": sweep.coverage.get("compared"),
        **{name: sweep.coverage.get(name, []) for name in ("left_out", "notices", "worth_a_look")},
        "started_at": DjangoJSONEncoder().default(sweep.started_at),
        "conflicts": [Conflict(number=number).name for number in sweep.found],
        "seen_again": [Conflict(number=number).name for number in sweep.seen_again],
    }


@job_kind(SWEEP, title="Sweep", level=Level.VIEW)
def run_sweep(job: RunningJob) -> dict[str, Any]:
    sweep = job.project.sweeps.get(pk=job.arguments["sweep"])
    # A run that was killed after it had filed its findings has nothing left to do.
    if sweep.status != "done":
        if not claim(sweep):
            raise Stale("Another process has taken over this sweep.")
        Sweeper(sweep, job.report).run()
    return sweep_as_json(sweep) | {"url": reverse("sweeps", args=[job.project.slug])}


@every(_POLL_INTERVAL)
def look_for_sweeps() -> None:
    close_failed_sweeps()
    queue_due_sweeps()


every(timedelta(days=1))(clear_model_cache)


def start_document_check(
    project: Project, path: str, text: str, *, user: User | None, reading_notes: Sequence[str] = ()
) -> Job:
    """Checks a document without saving it. Its text is deleted with the job."""
    # With the sender among the arguments, two people never share a job.
    arguments = {
        "path": path,
        "text": text,
        "sender": user and user.pk,
        "reading_notes": list(reading_notes),
    }
    return start_job(project, CHECK_DOCUMENT, arguments, user=user)


@job_kind(CHECK_DOCUMENT, title="Checking a document", level=Level.VIEW, private=True)
def run_document_check(job: RunningJob) -> dict[str, Any]:
    def progress(share: float) -> None:
        job.report(100 * share, "Comparing it with the decisions in force.")

    progress(0)
    found = findings_in(job.project, job.arguments["path"], job.arguments["text"], progress)
    return {
        "findings": [
            {"line": f.line, "quote": f.quote, "seq": f.seq, "kind": f.kind, "reason": f.reason}
            for f in found
        ],
        "statements": found.statements,
        "sections": found.sections,
        "notice": found.notice,
        "in_force": job.project.records.in_force().count(),
        "url": reverse("checked_document", args=[job.project.slug, job.id]),
    }
