"""Messages that wait to be sent. Call under the project's lock.

Only a webhook's next message is ever sent, and a project's webhooks take turns on one thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db.models import QuerySet
from django.utils import timezone

from decisions.jobs.queue import start_job
from decisions.ledger.lock import kept_under_lock
from decisions.models import Delivery, Project, Webhook
from decisions.webhooks.bodies import body_of, line_of
from decisions.webhooks.events import Event, is_wanted

DELIVER = "webhook"
_silent = ContextVar("silent", default=False)


@contextmanager
def unannounced() -> Iterator[None]:
    """For many writes that one summary stands for."""
    before = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(before)


def listening(project: Project) -> list[Webhook]:
    """One query, however many events a write causes."""
    if _silent.get():
        return []
    kept, key = kept_under_lock(), f"webhooks of {project.pk}"
    if key not in kept:
        kept[key] = list(project.webhooks.all())
    return list(kept[key])


def announce(project: Project, *events: Event) -> None:
    """The events of one act. A chat gets only the first that it wants, as the rest repeat it."""
    for webhook in listening(project):
        wanted = [event for event in events if is_wanted(event, webhook.events)]
        for event in wanted[:1] if webhook.format == Webhook.Format.SLACK else wanted:
            queue(webhook, event)


def queue(webhook: Webhook, event: Event) -> None:
    body = body_of(event, webhook.project, webhook)
    webhook.deliveries.create(event=event.name, text=line_of(event), body=body)
    start_next(webhook)


def waiting(webhook: Webhook) -> QuerySet[Delivery]:
    """In the order of sending."""
    deliveries = webhook.deliveries.filter(status=Delivery.Status.WAITING)
    return deliveries.order_by("-holds_up_others", "due_at", "pk")


def job_arguments(delivery: Delivery) -> dict[str, int | str]:
    """They name one attempt, so a job that is run again or overtaken can tell."""
    return {"webhook": delivery.webhook_id, "delivery": delivery.pk, "due": str(delivery.due_at)}


def start_next(webhook: Webhook) -> None:
    if delivery := waiting(webhook).first():
        wait = delivery.due_at - timezone.now()
        after = wait if wait.total_seconds() > 0 else None
        arguments = job_arguments(delivery)
        start_job(webhook.project, DELIVER, arguments, user=None, after=after)
