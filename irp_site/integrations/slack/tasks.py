"""Queues "For me" for those who want it in Slack, and sends it at the pace that Slack allows.

The whole site has one such job at a time, in a lane of its own, so that nothing else waits for
Slack. Slack's libraries are an optional extra, so only that job imports them.
"""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from decisions.accounts.access import Level
from decisions.jobs.queue import start_job
from decisions.jobs.registry import Lane, every, job_kind
from decisions.jobs.running import RunningJob
from decisions.models import Notification
from decisions.notifications.inbox import open_items
from decisions.notifications.webhooks.slack import TIME_BETWEEN_MESSAGES
from decisions.queries import insert, prepared
from irp_site.integrations.slack.app import is_installed, web_client
from irp_site.models import DirectMessage, SlackConnection, SlackIdentity

if TYPE_CHECKING:
    from slack_sdk import WebClient

SLACK_LANE = Lane("slack", threads=1, threads_per_project=1)
FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=15)
KEPT_FOR = timedelta(days=3)
_MOST_DOUBLINGS = 10
# Errors of `chat.postMessage` that concern one message or its recipient, and that no retry mends.
_UNDELIVERABLE = {
    "cannot_dm_bot",
    "channel_not_found",
    "invalid_blocks",
    "is_archived",
    "msg_blocks_too_long",
    "msg_too_long",
    "user_disabled",
    "user_not_found",
}
_log = logging.getLogger(__name__)


@prepared
def _wanting_messages(users: Sequence[int]) -> QuerySet[SlackIdentity]:
    connected = SlackConnection.objects.values("team_id")
    return SlackIdentity.objects.filter(
        user__id__in=users, wants_direct_messages=True, team_id__in=connected
    )


def queue_direct_messages(notifications: Sequence[Notification], **signal: Any) -> None:
    """Receives `notified`, in the transaction that created the notifications."""
    items = {item.user_id: item for item in notifications}
    for identity in _wanting_messages(list(items)):
        insert(DirectMessage(identity=identity, notification=items[identity.user_id]))


def _due() -> QuerySet[DirectMessage]:
    now = timezone.now()
    is_paced = Q(identity__last_messaged_at__gt=now - TIME_BETWEEN_MESSAGES)
    return DirectMessage.objects.filter(due_at__lte=now).exclude(is_paced).order_by("pk")


@every(timedelta(seconds=1))
def start_sending_direct_messages() -> None:
    if _due().exists() and is_installed():
        start_job(None, "slack_messages", {}, user=None)


@job_kind("slack_messages", title="Sending Slack messages", level=Level.ADMIN, lane=SLACK_LANE)
def send_direct_messages(job: RunningJob) -> dict[str, Any]:
    if (client := web_client()) is None:  # Slack has been disconnected
        DirectMessage.objects.all().delete()
        return {"sent": 0}
    sent = 0
    while message := _due().select_related("identity__user").first():
        job.report(0, "Sending.")
        sent += _attempt(client, message)
    return {"sent": sent}


def _attempt(client: "WebClient", message: DirectMessage) -> bool:
    from slack_sdk.errors import SlackApiError

    from irp_site.integrations.slack.direct_messages import message_for

    identity, row = message.identity, DirectMessage.objects.filter(pk=message.pk)
    item = open_items(identity.user).filter(pk=message.notification_id).first()
    is_wanted = identity.wants_direct_messages and identity.user.is_active
    if not (item and is_wanted) or timezone.now() - item.created_at > KEPT_FOR:
        row.delete()
        return False
    # Postpone first, so that a message that crashes the job does not block the rest.
    pause = min(LONGEST_PAUSE, FIRST_PAUSE * (1 << min(message.attempts, _MOST_DOUBLINGS)))
    row.update(attempts=F("attempts") + 1, due_at=timezone.now() + pause)
    try:
        client.chat_postMessage(channel=identity.slack_user_id, **message_for(item))
    except SlackApiError as error:
        if (code := error.response.get("error")) in _UNDELIVERABLE:
            _log.warning("Slack refused a message to %s (%s).", identity.user, code)
            row.delete()
        else:
            _hold_all(max(pause, _retry_after(error.response.headers)), str(code))
        return False
    except OSError as error:
        _hold_all(pause, str(error))
        return False
    finally:
        SlackIdentity.objects.filter(pk=identity.pk).update(last_messaged_at=timezone.now())
    row.delete()
    return True


def _retry_after(headers: dict[str, Any]) -> timedelta:
    seconds = next(
        (str(each) for name, each in headers.items() if name.lower() == "retry-after"), ""
    )
    return timedelta(seconds=int(seconds) if seconds.isdecimal() else 0)


def _hold_all(pause: timedelta, cause: str) -> None:
    """The other messages would only meet the same fault, one after another."""
    _log.warning("Direct messages are waiting for Slack (%s).", cause)
    until = timezone.now() + pause
    DirectMessage.objects.filter(due_at__lt=until).update(due_at=until)
