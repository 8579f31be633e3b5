from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Router

from decisions.accounts.access import Level
from decisions.jobs.queue import job_in
from decisions.web import schemas
from decisions.web.api import access_of, shaped

router = Router(tags=["Jobs"])


@router.get("/{slug}/jobs/{job}", response=shaped(schemas.JobState))
def job_state(request: HttpRequest, slug: str, job: UUID) -> dict[str, Any]:
    """How far a job is. `detail` says what is under way, or why it failed."""
    found = job_in(access_of(request, Level.VIEW), job)
    return {name: getattr(found, name) for name in ("status", "percent", "detail", "result")}
