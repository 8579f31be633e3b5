"""Sends a webhook's next message, and decides what follows."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from decisions.access import Level
from decisions.jobs.kinds import WEBHOOK_LANE, job_kind
from decisions.jobs.running import RunningJob
from decisions.jobs.schedule import every
from decisions.ledger.lock import locked
from decisions.models import Delivery, Webhook
from decisions.webhooks import slack
from decisions.webhooks.makers import pause_orphaned
from decisions.webhooks.outbox import DELIVER, TRIED_FOR, job_arguments, start_next, waiting
from decisions.webhooks.sending import Attempt, attempt

_SECONDS_BETWEEN_ATTEMPTS = (3, 6, 15, 60, 300, 900, 3600)  # the last one repeats
_LONGEST_RETRY_AFTER = 86_400
_FINISHED_KEPT = 100


# It is private and nobody's, so it is in no list of jobs.
@job_kind(DELIVER, title="Sending a webhook", level=Level.ADMIN, private=True, lane=WEBHOOK_LANE)
def deliver(job: RunningJob) -> dict[str, Any]:
    own = job.project.webhooks.filter(pk=job.arguments["webhook"])
    pause_orphaned(own)
    webhook = own.first()
    delivery = waiting(webhook).first() if webhook and webhook.is_active else None
    if delivery and job_arguments(delivery) == job.arguments:
        outcome = attempt(delivery)
        with locked(job.project):
            if webhook := own.first():  # it may have been changed or removed meanwhile
                _record(delivery, outcome)
                _record_health(webhook, outcome)
                _forget_old(webhook)
                start_next(webhook)
    return {}


@every(timedelta(seconds=15))
def resume_deliveries() -> None:
    """For a message whose job was given up, or ended just as its turn came."""
    unsent = Delivery.objects.filter(status=Delivery.Status.WAITING).values("webhook")
    for webhook in Webhook.objects.filter(pk__in=unsent).select_related("project"):
        start_next(webhook)


def _record(delivery: Delivery, outcome: Attempt) -> None:
    now, status = timezone.now(), Delivery.Status.WAITING
    if outcome.is_delivered:
        status = Delivery.Status.DELIVERED
    elif outcome.is_hopeless or now - delivery.created_at > TRIED_FOR:
        status = Delivery.Status.FAILED
    pause = _SECONDS_BETWEEN_ATTEMPTS[: delivery.attempts + 1][-1]
    asked = min(outcome.retry_after, _LONGEST_RETRY_AFTER)
    Delivery.objects.filter(pk=delivery.pk).update(
        status=status,
        attempts=delivery.attempts + 1,
        detail=outcome.detail,
        holds_up_others=outcome.is_receiver_away,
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


def _forget_old(webhook: Webhook) -> None:
    finished = webhook.deliveries.exclude(status=Delivery.Status.WAITING)
    old = finished.order_by("-pk").values_list("pk", flat=True)[_FINISHED_KEPT:]
    finished.filter(pk__in=list(old)).delete()
