from typing import Any

from django.http import HttpRequest
from ninja import Router

from conflicts.setups import snapshot_of
from conflicts.tuning.changes import ListsChange, ProjectChange, change_domain, change_project
from decisions.access import Level
from decisions.api.auth import access_of
from decisions.models import Project

router = Router(tags=["Settings"])


class DomainBody(ListsChange):
    name: str = ""  # so that what GET gives can be sent back; the address names the domain


def _settings(project: Project) -> dict[str, Any]:
    return {name: value for name, value in snapshot_of(project).items() if name != "domains"}


@router.get("/{slug}/settings")
def get_settings(request: HttpRequest, slug: str) -> dict[str, Any]:
    return _settings(access_of(request, Level.VIEW).project)


@router.patch("/{slug}/settings")
def change_settings(request: HttpRequest, slug: str, body: ProjectChange) -> dict[str, Any]:
    """Change the settings given. They apply at once."""
    access = access_of(request, Level.ADMIN)
    change_project(access.project, body, user=access.user)
    return _settings(access.project)


@router.get("/{slug}/domains")
def list_domains(request: HttpRequest, slug: str) -> dict[str, Any]:
    domains = snapshot_of(access_of(request, Level.VIEW).project)["domains"]
    return {"count": len(domains), "domains": [{"name": n} | own for n, own in domains.items()]}


@router.put("/{slug}/domains/{path:name}")
def put_domain(request: HttpRequest, slug: str, name: str, body: DomainBody) -> dict[str, Any]:
    """Create a domain, or replace the lists given."""
    access = access_of(request, Level.ADMIN)
    change = ListsChange(**body.model_dump(exclude_unset=True, exclude={"name"}))
    return change_domain(access.project, name, change, user=access.user)
