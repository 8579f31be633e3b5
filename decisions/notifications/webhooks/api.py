from typing import Any, Literal

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import BaseModel, ConfigDict, Field

from decisions import limits
from decisions.accounts.access import Level
from decisions.ledger.lock import locked
from decisions.models import Webhook
from decisions.notifications.webhooks.outbox import TOPICS
from decisions.notifications.webhooks.subscriptions import (
    URL_CHARS,
    add_webhook,
    remove_webhook,
    rename_webhook,
    resume_webhook,
    webhook_in,
    webhooks_of,
)
from decisions.notifications.webhooks.views import site_address
from decisions.web import schemas
from decisions.web.api import access_of, repeatable, shaped

router = Router(tags=["Webhooks"])


class NewWebhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(max_length=URL_CHARS)
    format: Literal["json", "slack"] = "json"
    events: list[str] | None = Field(None, min_length=1)
    label: str = Field("", max_length=limits.NAME_CHARS)


class WebhookChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: str | None = Field(None, max_length=limits.NAME_CHARS)
    active: Literal[True] | None = Field(
        None, description="Turns a disabled webhook on again, or keeps a paused one as yours."
    )


def _serialise(webhook: Webhook) -> dict[str, Any]:
    """For one from `webhooks_of`."""
    return {
        "id": webhook.pk,
        "url": webhook.url,
        "format": webhook.format,
        "events": webhook.events or sorted(TOPICS),
        "label": webhook.label,
        "made_by": webhook.made_by.get_username() if webhook.made_by else None,
        "health": webhook.health.value,
        "problem": webhook.problem,
        "waiting": vars(webhook)["waiting"],
        "failing_since": webhook.failing_since,
        "last_delivered_at": webhook.last_delivered_at,
    }


@router.get("/{slug}/webhooks", response=shaped(schemas.WebhookList))
def list_webhooks(request: HttpRequest, slug: str) -> dict[str, Any]:
    """The project's webhooks and their health, without their secrets."""
    listed = list(map(_serialise, webhooks_of(access_of(request, Level.ADMIN).project)))
    return {"count": len(listed), "webhooks": listed}


@router.post("/{slug}/webhooks", response={201: shaped(schemas.CreatedWebhook)})
@repeatable(Level.ADMIN)
def create_webhook(request: HttpRequest, slug: str, body: NewWebhook) -> Status:
    """Add a webhook. Only this answer holds the secret that signs its messages."""
    access = access_of(request, Level.ADMIN)
    added = add_webhook(
        access.project,
        url=body.url,
        format=body.format,
        events=body.events or [],
        label=body.label,
        site=site_address(request),
        by=access.user,
    )
    webhook = webhook_in(access.project, added.pk)
    return Status(201, _serialise(webhook) | {"secret": webhook.secret})


@router.patch("/{slug}/webhooks/{int:n}", response=shaped(schemas.ListedWebhook))
@repeatable(Level.ADMIN)
def change_webhook(request: HttpRequest, slug: str, n: int, body: WebhookChange) -> dict[str, Any]:
    """Change a webhook's label, or start one that is paused or disabled."""
    access = access_of(request, Level.ADMIN)
    with locked(access.project):
        if body.label is not None:
            rename_webhook(access.project, n, body.label)
        if body.active:
            resume_webhook(access.project, n, by=access.user)
        return _serialise(webhook_in(access.project, n))


@router.delete("/{slug}/webhooks/{int:n}", response=shaped(schemas.Done))
@repeatable(Level.ADMIN)
def delete_webhook(request: HttpRequest, slug: str, n: int) -> dict[str, Any]:
    """Remove a webhook, by its `id`."""
    remove_webhook(access_of(request, Level.ADMIN).project, n)
    return {"ok": True}
