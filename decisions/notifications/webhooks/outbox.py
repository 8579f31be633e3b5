"""Webhook events, their request bodies, and the queue of deliveries.

Only a webhook's next delivery has a job, so a webhook takes one thread however many are waiting.
"""

import html
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from decisions.jobs.queue import start_job
from decisions.ledger.lock import lock_cache, requires_lock
from decisions.models import Delivery, Project, Webhook
from decisions.queries import insert, prepared

# The names of the events, by topic. A webhook may ask for either.
TOPICS: dict[str, tuple[str, ...]] = {}

_LINE_CHARS = 600
# Slack leaves these alone, but chat tools that copy its format ping everyone.
_BROADCAST_MENTION = re.compile(r"@(?=(?:channel|here|everyone|all)\b)", re.IGNORECASE)

DELIVERY_JOB = "webhook"
RETRY_PERIOD = timedelta(days=3)
_muted: ContextVar[tuple[str, ...]] = ContextVar("muted", default=())


class Event(NamedTuple):
    name: str
    text: str  # one line, for people
    path: str  # its page on this site
    data: dict[str, Any]
    summarises: str = ""  # the name of the events that it replaces in a chat


def add_topic(topic: str, *events: str) -> None:
    TOPICS[topic] = events


def is_known(name: str) -> bool:
    return name in TOPICS or any(name in events for events in TOPICS.values())


def is_wanted(event: str, wanted: Sequence[str]) -> bool:
    return not wanted or any(event in TOPICS.get(name, (name,)) for name in wanted)


def line_of(event: Event) -> str:
    return Truncator(" ".join(event.text.split())).chars(_LINE_CHARS)


def body_of(event: Event, project: Project, webhook: Webhook) -> str:
    path = event.path.removeprefix(settings.FORCE_SCRIPT_NAME or "")
    url = (settings.BASE_URL or webhook.site) + path
    if webhook.format == Webhook.Format.SLACK:
        text = escape_for_slack(f"{project.name}: {line_of(event)}\n{url}")
        return json.dumps({"text": text, "mrkdwn": False, "unfurl_links": False})
    data = {"project": project.slug, "text": line_of(event), "url": url} | event.data
    return json.dumps({"type": event.name, "timestamp": timezone.now().isoformat(), "data": data})


def escape_for_slack(text: str) -> str:
    """Slack reads `&`, `<` and `>` as markup."""
    return _BROADCAST_MENTION.sub("@\N{ZERO WIDTH SPACE}", html.escape(text, quote=False))


@contextmanager
def unannounced(*formats: str) -> Iterator[None]:
    """Mutes the given formats, or all, during bulk writes that send one summary instead."""
    before = _muted.set(_muted.get() + (formats or tuple(Webhook.Format.values)))
    try:
        yield
    finally:
        _muted.reset(before)


@prepared
def _webhooks(project: Project) -> QuerySet[Webhook]:
    return Webhook.objects.filter(project=project)


def listening(project: Project) -> list[Webhook]:
    """The active webhooks that are not muted. Cached under the lock, so it costs one query."""
    muted = _muted.get()
    if muted and set(muted) == set(Webhook.Format.values):
        return []
    kept, key = lock_cache(), f"webhooks of {project.pk}"
    if key not in kept:
        kept[key] = [webhook for webhook in _webhooks(project) if webhook.is_active]
    return [webhook for webhook in kept[key] if webhook.format not in muted]


@requires_lock
def announce(project: Project, *events: Event) -> None:
    """Queues the events of one action. Slack gets only the first it wants: the rest repeat it."""
    for webhook in listening(project):
        wanted = [event for event in events if _wants(webhook, event)]
        for event in wanted[:1] if webhook.format == Webhook.Format.SLACK else wanted:
            queue(webhook, event)


def _wants(webhook: Webhook, event: Event) -> bool:
    if webhook.format == Webhook.Format.SLACK and is_wanted(event.summarises, webhook.events):
        return True
    return is_wanted(event.name, webhook.events)


@requires_lock
def queue(webhook: Webhook, event: Event) -> None:
    body = body_of(event, webhook.project, webhook)
    insert(Delivery(webhook=webhook, event=event.name, text=line_of(event), body=body))
    start_next(webhook)


def waiting(webhook: Webhook) -> QuerySet[Delivery]:
    """In the order of sending."""
    deliveries = Delivery.objects.filter(webhook=webhook, status=Delivery.Status.WAITING)
    return deliveries.order_by("-holds_up_others", "due_at", "pk")


@prepared
def _next_delivery(webhook: Webhook) -> QuerySet[Delivery]:
    return waiting(webhook)[:1]


def _send_at(delivery: Delivery) -> datetime:
    return max(delivery.due_at, delivery.webhook.next_send_at or delivery.due_at)


def job_arguments(delivery: Delivery) -> dict[str, int | str]:
    """They identify one attempt, so that a repeated or outdated job does nothing."""
    due = str(_send_at(delivery))
    return {"webhook": delivery.webhook_id, "delivery": delivery.pk, "due": due}


def start_next(webhook: Webhook) -> None:
    for delivery in _next_delivery(webhook) if webhook.is_active else ():
        wait = _send_at(delivery) - timezone.now()
        after = wait if wait.total_seconds() > 0 else None
        arguments = job_arguments(delivery)
        start_job(webhook.project, DELIVERY_JOB, arguments, user=None, after=after)
