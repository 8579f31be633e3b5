"""Delivers a webhook's messages, and retries those that fail."""

import time
from datetime import timedelta
from http import HTTPStatus
from typing import Any, NamedTuple

import standardwebhooks
from django.conf import settings
from django.utils import timezone

from decisions import http_client
from decisions.accounts.access import Level
from decisions.errors import BadInput
from decisions.jobs.registry import WEBHOOK_LANE, every, job_kind
from decisions.jobs.running import RunningJob
from decisions.ledger.lock import locked
from decisions.models import Delivery, Webhook
from decisions.notifications.webhooks import slack
from decisions.notifications.webhooks.outbox import (
    DELIVERY_JOB,
    RETRY_PERIOD,
    job_arguments,
    start_next,
    waiting,
)
from decisions.notifications.webhooks.subscriptions import allowed_routes, pause_orphaned

SECONDS_TO_ANSWER = 10
_BUSY = (429, 502, 503, 504)
_GONE = "It answered 410, which asks for no more messages. Turn it on again once it wants them."
_PROXY_REFUSED = (
    "This site's proxy would not pass the message on. "
    "Whoever runs the site can check IRP_WEBHOOK_PROXY, and that the proxy allows this host."
)

_SECONDS_BETWEEN_ATTEMPTS = (3, 6, 15, 60, 300, 900, 3600)  # the last one repeats
_LONGEST_RETRY_AFTER = 86_400
_FINISHED_KEPT = 100


class Attempt(NamedTuple):
    detail: str
    is_delivered: bool = False
    is_permanent: bool = False
    disables_webhook: bool = False
    is_receiver_down: bool = False  # so its other deliveries wait too
    retry_after: float = 0


def _attempt(delivery: Delivery) -> Attempt:
    """Sends once. Errors get our own wording, since a library's may contain the secret URL."""
    try:
        reply = _post(delivery)
    except BadInput as refusal:
        return Attempt(str(refusal), is_permanent=True)
    except OSError:
        detail = "Its host name could not be found."
        if settings.WEBHOOK_PROXY:
            detail += " If only the proxy can look it up, list it in IRP_WEBHOOK_HOSTS."
    except http_client.TimedOut:
        detail = f"No answer came in {SECONDS_TO_ANSWER} seconds."
    except http_client.ProxyRefused:
        detail = _PROXY_REFUSED
    except http_client.NoReply:
        detail = "The connection failed, or its certificate is not trusted."
        if settings.WEBHOOK_PROXY:
            detail += " This site's proxy may be down."
    else:
        return _outcome_of(reply, delivery.webhook)
    return Attempt(detail, is_receiver_down=True)


def _outcome_of(reply: http_client.Reply, webhook: Webhook) -> Attempt:
    detail = f"It answered {reply.status}."
    if HTTPStatus.OK <= reply.status < HTTPStatus.MULTIPLE_CHOICES:
        return Attempt(detail, is_delivered=True)
    code = reply.body.decode(errors="replace").strip() if slack.is_slack(webhook) else ""
    if advice := slack.WEBHOOK_ERRORS.get(code):
        return Attempt(f"{advice} (Slack's code: {code})", is_permanent=True, disables_webhook=True)
    if reply.status == HTTPStatus.GONE:
        return Attempt(_GONE, is_permanent=True, disables_webhook=True)
    if advice := slack.MESSAGE_ERRORS.get(code):
        return Attempt(f"{advice} (Slack's code: {code})", is_permanent=True)
    if reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return Attempt(_PROXY_REFUSED, is_receiver_down=True)
    if reply.status < HTTPStatus.BAD_REQUEST:
        detail += " Redirects are not followed."
    elif reply.status == HTTPStatus.TOO_MANY_REQUESTS:
        detail += " It asks for fewer messages, so they wait."
    elif reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        detail += " The fault is at the receiver's end."
    else:
        detail += " Check that the address is right, and that the receiver accepts this site."
    return Attempt(
        detail,
        is_receiver_down=reply.status in _BUSY or reply.retry_after is not None,
        retry_after=reply.retry_after or 0,
    )


def _post(delivery: Delivery) -> http_client.Reply:
    url = delivery.webhook.url
    deadline = time.monotonic() + SECONDS_TO_ANSWER
    for route in allowed_routes(url):
        try:
            return http_client.send(
                "POST",
                url,
                headers=_signed_headers(delivery),
                body=delivery.body.encode(),
                seconds=deadline - time.monotonic(),
                most_bytes=None,
                proxy=route.proxy,
                connect_to=route.address,
            )
        except http_client.NotConnected:
            continue
    raise http_client.NotConnected


def _signed_headers(delivery: Delivery) -> dict[str, str]:
    id, now = f"msg_{delivery.message_id.hex}", timezone.now()
    signer = standardwebhooks.Webhook(delivery.webhook.secret)
    return {
        "Content-Type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(id, now, delivery.body),
    }


# Private and started by no user, so it appears in no list of jobs.
@job_kind(
    DELIVERY_JOB, title="Sending a webhook", level=Level.ADMIN, private=True, lane=WEBHOOK_LANE
)
def deliver(job: RunningJob) -> dict[str, Any]:
    own = job.project.webhooks.filter(pk=job.arguments["webhook"])
    pause_orphaned(own)
    webhook = own.first()
    delivery = waiting(webhook).first() if webhook and webhook.is_active else None
    if delivery and job_arguments(delivery) == job.arguments:
        outcome = _attempt(delivery)
        with locked(job.project):
            if webhook := own.first():  # it may have been changed or removed meanwhile
                _record(delivery, outcome)
                _record_health(webhook, outcome)
                _prune_deliveries(webhook)
                start_next(webhook)
    return {}


@every(timedelta(seconds=15))
def resume_deliveries() -> None:
    """Restarts deliveries that have no job, such as after one was given up."""
    unsent = Delivery.objects.filter(status=Delivery.Status.WAITING).values("webhook")
    for webhook in Webhook.objects.filter(pk__in=unsent).select_related("project"):
        start_next(webhook)


def _record(delivery: Delivery, outcome: Attempt) -> None:
    now, status = timezone.now(), Delivery.Status.WAITING
    if outcome.is_delivered:
        status = Delivery.Status.DELIVERED
    elif outcome.is_permanent or now - delivery.created_at > RETRY_PERIOD:
        status = Delivery.Status.FAILED
    pause = _SECONDS_BETWEEN_ATTEMPTS[: delivery.attempts + 1][-1]
    asked = min(outcome.retry_after, _LONGEST_RETRY_AFTER)
    Delivery.objects.filter(pk=delivery.pk).update(
        status=status,
        attempts=delivery.attempts + 1,
        detail=outcome.detail,
        holds_up_others=outcome.is_receiver_down,
        due_at=now + timedelta(seconds=max(pause, asked)),
    )


def _record_health(webhook: Webhook, outcome: Attempt) -> None:
    now = timezone.now()
    if outcome.is_delivered:
        webhook.last_error, webhook.failing_since, webhook.last_delivered_at = "", None, now
    else:
        webhook.last_error, webhook.failing_since = outcome.detail, webhook.failing_since or now
    webhook.is_disabled |= outcome.disables_webhook
    if slack.is_slack(webhook):
        webhook.next_send_at = now + slack.TIME_BETWEEN_MESSAGES
    # Not the whole row, since a change of role pauses it without the project's lock.
    changed = ["last_error", "failing_since", "last_delivered_at", "is_disabled", "next_send_at"]
    webhook.save(update_fields=changed)


def _prune_deliveries(webhook: Webhook) -> None:
    finished = webhook.deliveries.exclude(status=Delivery.Status.WAITING)
    old = finished.order_by("-pk").values_list("pk", flat=True)[_FINISHED_KEPT:]
    finished.filter(pk__in=list(old)).delete()
