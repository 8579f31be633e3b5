"""What an admin does with webhooks."""

import base64
import secrets
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from decisions.errors import BadInput, NotFound, Stale
from decisions.ledger.lock import locked
from decisions.models import Delivery, Project, Webhook
from decisions.webhooks.addresses import check_url
from decisions.webhooks.events import TOPICS, Event, is_known
from decisions.webhooks.makers import pause_orphaned
from decisions.webhooks.outbox import TRIED_FOR, queue, start_next, waiting

URL_CHARS = 2000
MOST_WEBHOOKS = 20
_SECRET_BYTES = 32


def webhooks_of(project: Project) -> QuerySet[Webhook]:
    """Each has `waiting`, the number of its messages that are not sent yet."""
    pause_orphaned(project.webhooks.all())
    unsent = Count("deliveries", filter=Q(deliveries__status=Delivery.Status.WAITING))
    return project.webhooks.select_related("made_by").annotate(waiting=unsent).order_by("pk")


def add_webhook(
    project: Project,
    *,
    url: str,
    format: str,
    events: Sequence[str],
    label: str,
    site: str,
    by: User | None,
) -> Webhook:
    """With no `events`, it gets them all."""
    url = url.strip()
    check_url(url)
    if not all(map(is_known, events)):
        raise BadInput(f"'events' takes {', '.join(TOPICS)}, or the names of their events.")
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(_SECRET_BYTES)).decode()}"
    with locked(project):
        if project.webhooks.count() >= MOST_WEBHOOKS:
            raise BadInput(f"A project can have {MOST_WEBHOOKS} webhooks: remove one first.")
        return project.webhooks.create(
            url=url,
            format=format,
            events=list(dict.fromkeys(events)),
            secret=secret,
            site=site,
            label=_one_line(label),
            made_by=by,
        )


def rename_webhook(project: Project, id: int, label: str) -> None:
    with locked(project):
        webhook = webhook_in(project, id)
        webhook.label = _one_line(label)
        webhook.save(update_fields=["label"])


def resume_webhook(project: Project, id: int, *, by: User | None) -> None:
    """Turns it on again. If it is paused or has no known maker, `by` becomes its maker."""
    with locked(project):
        webhook, now = webhook_in(project, id), timezone.now()
        if not webhook.is_active:
            waiting(webhook).filter(created_at__lt=now - TRIED_FOR).update(
                status=Delivery.Status.FAILED, detail="It waited too long to be sent."
            )
            _end_wait(webhook)
        if webhook.is_paused or not webhook.made_by_id:
            webhook.made_by, webhook.kept_at, webhook.possible_makers = by, now, []
        if webhook.is_disabled:
            webhook.last_error, webhook.failing_since, webhook.last_delivered_at = "", None, None
        webhook.is_paused = webhook.is_disabled = False
        webhook.save()
        start_next(webhook)


def remove_webhook(project: Project, id: int) -> None:
    """What it has not been sent yet goes with it."""
    with locked(project):
        webhook_in(project, id).delete()


def send_test(project: Project, id: int) -> None:
    with locked(project):
        webhook = webhook_in(project, id)
        if not webhook.is_active:
            raise Stale(f"This webhook is {webhook.health.label.lower()}, so no test was sent.")
        _end_wait(webhook)
        text = "This is a test. The webhook works."
        queue(webhook, Event("webhook.test", text, project.get_absolute_url(), {}))


def _end_wait(webhook: Webhook) -> None:
    """The admin may have mended the receiver, so its next try need not wait."""
    now = timezone.now()
    waiting(webhook).filter(holds_up_others=True, due_at__gt=now).update(due_at=now)


def _one_line(label: str) -> str:
    return " ".join(label.split())


def webhook_in(project: Project, id: int) -> Webhook:
    if webhook := webhooks_of(project).filter(pk=id).first():
        return webhook
    raise NotFound("This project has no such webhook. It may have been removed.")
