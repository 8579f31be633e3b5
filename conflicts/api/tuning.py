from typing import Any

from django.http import HttpRequest
from ninja import Router

from decisions.access import Level
from decisions.api.auth import access_of
from decisions.projects import SettingsChange, settings_of, update_project

router = Router(tags=["Settings"])


@router.get("/{slug}/settings")
def get_settings(request: HttpRequest, slug: str) -> dict[str, Any]:
    return settings_of(access_of(request, Level.VIEW).project)


@router.patch("/{slug}/settings")
def change_settings(request: HttpRequest, slug: str, body: SettingsChange) -> dict[str, Any]:
    """Change the settings given. They apply at once."""
    project = access_of(request, Level.ADMIN).project
    update_project(project, body)
    return settings_of(project)
