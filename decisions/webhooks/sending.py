"""One attempt at a delivery. What it says is in our words: a library's may hold the address."""

import time
from http import HTTPStatus
from typing import NamedTuple

import standardwebhooks
from django.conf import settings
from django.utils import timezone

from decisions import outbound
from decisions.errors import BadInput
from decisions.models import Delivery, Webhook
from decisions.webhooks import slack
from decisions.webhooks.addresses import allowed_routes

SECONDS_TO_ANSWER = 10
_BUSY = (429, 502, 503, 504)
_GONE = "It answered 410, which asks for no more messages. Turn it on again once it wants them."
_PROXY_REFUSED = (
    "This site's proxy would not pass the message on. "
    "Whoever runs the site can check IRP_WEBHOOK_PROXY, and that the proxy allows this host."
)


class Attempt(NamedTuple):
    detail: str
    is_delivered: bool = False
    is_hopeless: bool = False
    disables_webhook: bool = False
    is_receiver_away: bool = False  # so its other messages would fare no better
    retry_after: float = 0


def attempt(delivery: Delivery) -> Attempt:
    try:
        reply = _post(delivery)
    except BadInput as refusal:
        return Attempt(str(refusal), is_hopeless=True)
    except OSError:
        detail = "Its host name could not be found."
        if settings.WEBHOOK_PROXY:
            detail += " If only the proxy can look it up, list it in IRP_WEBHOOK_HOSTS."
    except outbound.TimedOut:
        detail = f"No answer came in {SECONDS_TO_ANSWER} seconds."
    except outbound.ProxyRefused:
        detail = _PROXY_REFUSED
    except outbound.NoReply:
        detail = "The connection failed, or its certificate is not trusted."
        if settings.WEBHOOK_PROXY:
            detail += " This site's proxy may be down."
    else:
        return _outcome_of(reply, delivery.webhook)
    return Attempt(detail, is_receiver_away=True)


def _outcome_of(reply: outbound.Reply, webhook: Webhook) -> Attempt:
    detail = f"It answered {reply.status}."
    if HTTPStatus.OK <= reply.status < HTTPStatus.MULTIPLE_CHOICES:
        return Attempt(detail, is_delivered=True)
    code = reply.body.decode(errors="replace").strip() if slack.is_slack(webhook) else ""
    if advice := slack.WEBHOOK_ERRORS.get(code):
        return Attempt(f"{advice} (Slack's code: {code})", is_hopeless=True, disables_webhook=True)
    if reply.status == HTTPStatus.GONE:
        return Attempt(_GONE, is_hopeless=True, disables_webhook=True)
    if advice := slack.MESSAGE_ERRORS.get(code):
        return Attempt(f"{advice} (Slack's code: {code})", is_hopeless=True)
    if reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return Attempt(_PROXY_REFUSED, is_receiver_away=True)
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
        is_receiver_away=reply.status in _BUSY or reply.retry_after is not None,
        retry_after=reply.retry_after or 0,
    )


def _post(delivery: Delivery) -> outbound.Reply:
    url = delivery.webhook.url
    deadline = time.monotonic() + SECONDS_TO_ANSWER
    for route in allowed_routes(url):
        try:
            return outbound.send(
                "POST",
                url,
                headers=_signed_headers(delivery),
                body=delivery.body.encode(),
                seconds=deadline - time.monotonic(),
                most_bytes=None,
                proxy=route.proxy,
                connect_to=route.address,
            )
        except outbound.NotConnected:
            continue
    raise outbound.NotConnected


def _signed_headers(delivery: Delivery) -> dict[str, str]:
    id, now = f"msg_{delivery.message_id.hex}", timezone.now()
    signer = standardwebhooks.Webhook(delivery.webhook.secret)
    return {
        "Content-Type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(id, now, delivery.body),
    }
