"""API routes for projects, and for retiring and reviewing decisions."""

from typing import Any

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import BaseModel

from decisions.accounts.access import Level, projects_of
from decisions.errors import NotSignedIn
from decisions.ledger.changes import retire
from decisions.ledger.corrections import Review, record_review
from decisions.ledger.drafts import Name, Why
from decisions.ledger.lookup import at, require
from decisions.projects import create_project
from decisions.web import schemas
from decisions.web.api import access_of, answer_once, caller_of, repeatable, shaped

router = Router(tags=["Projects"])

review_router = Router(tags=["Ledger"])


class NewProject(BaseModel):
    slug: str
    name: Name = ""


class Retirement(BaseModel):
    reason: Why


@router.get("", response=shaped(schemas.ProjectList))
def list_projects(request: HttpRequest) -> dict[str, Any]:
    """The projects that the token can reach."""
    caller = caller_of(request)
    if caller.user is None:
        raise NotSignedIn("Sign in, or send a token as 'Authorization: Bearer TOKEN'.")
    projects = projects_of(caller.user)
    if caller.token and caller.token.project_id:
        projects = projects.filter(pk=caller.token.project_id)
    listed = list(projects.values("slug", "name"))
    return {"count": len(listed), "projects": listed}


@router.post("", response={201: shaped(schemas.ProjectName)})
def add_project(request: HttpRequest, body: NewProject) -> Status:
    """Create a project. For site admins."""
    owner = caller_of(request).require_superuser()

    def write() -> Status:
        project = create_project(slug=body.slug, name=body.name, owner=owner)
        return Status(201, {"slug": project.slug, "name": project.name})

    return answer_once(request, None, body, write)


@router.post(
    "/{slug}/decisions/{path:id}/retire", tags=["Ledger"], response={201: shaped(schemas.Retired)}
)
@repeatable(Level.CONTRIBUTE)
def retire_decision(request: HttpRequest, slug: str, id: str, body: Retirement) -> Status:
    """Take an entry out of force without replacing it."""
    access = access_of(request, Level.CONTRIBUTE)
    record = retire(access.project, id, reason=body.reason, user=access.user, source="api")
    return Status(201, {"ok": True, "id": record.id, "entry": record.fields})


@review_router.post("/{slug}/decisions/{path:id}/reviews", response={201: shaped(schemas.Reviewed)})
@repeatable(Level.CONTRIBUTE)
def review_decision(request: HttpRequest, slug: str, id: str, body: Review) -> Status:
    """Say that a decision still holds, and set the day of its next review, or null for none."""
    access = access_of(request, Level.CONTRIBUTE)
    project, seq = access.project, require(access.project, id).seq
    review = record_review(
        project, seq, body.review_on, reason=body.reason, user=access.user, source="api"
    )
    entry = at(project, seq).fields
    return Status(201, {"ok": True, "id": id, "seq": seq, "entry": entry, "review": review.fields})
