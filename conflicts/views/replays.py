"""What a page shows of a replay: its result, or the job that is working it out."""

from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.http import HttpRequest

from conflicts.tuning.replay_jobs import ReplayKind, fell_back
from conflicts.tuning.results import Data
from decisions.access import Access
from decisions.models import Job, JobStatus


def named_job(request: HttpRequest, access: Access, kind: ReplayKind, page: str) -> Job | None:
    """The job in the address. A page asks for its job by id, as the ledger may have moved on."""
    try:
        id = UUID(request.GET.get("job", ""))
    except ValueError:
        return None
    return access.project.jobs.filter(pk=id, kind=kind.name, arguments__asked__page=page).first()


def replay_context(
    request: HttpRequest, access: Access, kind: ReplayKind, asked: Data
) -> dict[str, Any]:
    """For `tuning/replay.html`. A job that failed or was cancelled starts again only on request."""
    project, posted = access.project, request.method == "POST"
    job = named = None if posted else named_job(request, access, kind, asked["page"])
    if named is None or "again" in request.GET:
        if result := kind.at_once(project, asked):
            return {"result": result}
        job = kind.latest(project, asked)
        may_retry = job and (job.status == JobStatus.FAILED or fell_back(job))
        if job is None or (may_retry and (posted or job == named)):
            try:
                job = kind.start(project, asked, access.user)
            except OperationalError:  # the rest of the page needs no write, so it still shows
                return {"busy": True}
    assert job is not None
    return {
        "job": job,
        "result": job.result,
        "outdated": job.result and kind.is_outdated(project, job),
    }
