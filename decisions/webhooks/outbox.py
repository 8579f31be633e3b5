"""Messages that wait to be sent. Call under the project's lock.

Only a webhook's next message has a job, so a webhook takes one thread however many wait.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from decisions.jobs.queue import start_job
from decisions.ledger.lock import kept_under_lock
from decisions.models import Delivery, Project, Webhook
from decisions.webhooks.bodies import body_of, line_of
from decisions.webhooks.events import Event, is_wanted

DELIVER = "webhook"
TRIED_FOR = timedelta(days=3)
_muted: ContextVar[tuple[str, ...]] = ContextVar("muted", default=())


@contextmanager
def unannounced(*formats: str) -> Iterator[None]:
    """For many writes that one summary stands for. It mutes the given formats, or all."""
    before = _muted.set(_muted.get() + (formats or tuple(Webhook.Format.values)))
    try:
        yield
    finally:
        _muted.reset(before)


def listening(project: Project) -> list[Webhook]:
    """One query, however many events a write causes."""
    muted = _muted.get()
    if set(muted) == set(Webhook.Format.values):
        return []
    kept, key = kept_under_lock(), f"webhooks of {project.pk}"
    if key not in kept:
        kept[key] = [webhook for webhook in project.webhooks.all() if webhook.is_active]
    return [webhook for webhook in kept[key] if webhook.format not in muted]


def announce(project: Project, *events: Event) -> None:
    """The events of one act. A chat gets only the first that it wants, as the rest repeat it."""
    for webhook in listening(project):
        wanted = [event for event in events if _wants(webhook, event)]
        for event in wanted[:1] if webhook.format == Webhook.Format.SLACK else wanted:
            queue(webhook, event)


def _wants(webhook: Webhook, event: Event) -> bool:
    if webhook.format == Webhook.Format.SLACK and is_wanted(event.summarises, webhook.events):
        return True
    return is_wanted(event.name, webhook.events)


def queue(webhook: Webhook, event: Event) -> None:
    body = body_of(event, webhook.project, webhook)
    webhook.deliveries.create(event=event.name, text=line_of(event), body=body)
    start_next(webhook)


def waiting(webhook: Webhook) -> QuerySet[Delivery]:
    """In the order of sending."""
    deliveries = webhook.deliveries.filter(status=Delivery.Status.WAITING)
    return deliveries.order_by("-holds_up_others", "due_at", "pk")


def _send_at(delivery: Delivery) -> datetime:
    return max(delivery.due_at, delivery.webhook.next_send_at or delivery.due_at)


def job_arguments(delivery: Delivery) -> dict[str, int | str]:
    """They name one attempt, so a job that is run again or overtaken can tell."""
    due = str(_send_at(delivery))
    return {"webhook": delivery.webhook_id, "delivery": delivery.pk, "due": due}


def start_next(webhook: Webhook) -> None:
    if webhook.is_active and (delivery := waiting(webhook).first()):
        wait = _send_at(delivery) - timezone.now()
        after = wait if wait.total_seconds() > 0 else None
        arguments = job_arguments(delivery)
        start_job(webhook.project, DELIVER, arguments, user=None, after=after)
