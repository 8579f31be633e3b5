"""Managing webhooks, and checking that their URLs are not on a private network (SSRF)."""

import base64
import secrets
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet
from django.db.models.signals import post_delete, post_save
from django.utils import timezone

from decisions.errors import BadInput, NotFound, Stale
from decisions.ledger.lock import locked
from decisions.ledger.payloads import single_spaced
from decisions.models import Delivery, Membership, Project, Role, Webhook
from decisions.notifications.webhooks.outbox import (
    RETRY_PERIOD,
    TOPICS,
    Event,
    is_known,
    queue,
    start_next,
    waiting,
)

_PORTS = {"http": 80, "https": 443}
_HIGHEST_PORT = 65_535
_IPV6_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons take most of this reserved block for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")

URL_CHARS = 2000
MOST_WEBHOOKS = 20
_SECRET_BYTES = 32


def pause_orphaned(webhooks: QuerySet[Webhook]) -> None:
    """Pauses webhooks whose maker is no longer an admin, and may still read their messages.

    They stay paused until an admin resumes them, even if the maker gets the role back. This is
    also called before sending and listing, since a bulk update of roles sends no signal.
    """
    admins: dict[int, set[int]] = {}
    running = webhooks.filter(is_paused=False)
    for webhook in running.only("project", "made_by", "possible_makers"):
        if webhook.project_id not in admins:
            admins[webhook.project_id] = _admin_ids(webhook.project_id)
        makers = {webhook.made_by_id} if webhook.made_by_id else set(webhook.possible_makers)
        if not makers or not makers <= admins[webhook.project_id]:
            # Unless another admin has taken it over since it was read.
            running.filter(pk=webhook.pk, made_by=webhook.made_by_id).update(is_paused=True)


def _admin_ids(project_id: int) -> set[int]:
    members = Membership.objects.filter(project=project_id, role=Role.ADMIN).values("user")
    admins = User.objects.filter(Q(is_superuser=True) | Q(pk__in=members), is_active=True)
    return set(admins.values_list("pk", flat=True))


def watch_roles() -> None:
    """By model signals, since roles and accounts also change in the Django admin."""
    for signal in (post_save, post_delete):
        for model in (Membership, User):
            signal.connect(_on_role_change, sender=model)


def _on_role_change(
    created: bool = False, update_fields: frozenset[str] | None = None, **signal: Any
) -> None:
    if not created and update_fields != frozenset({"last_login"}):
        pause_orphaned(Webhook.objects.all())


class PrivateAddress(BadInput):
    def __init__(self) -> None:
        super().__init__(
            "That address is on a private network. "
            "Whoever runs this site can allow its host with IRP_WEBHOOK_HOSTS."
        )


class Route(NamedTuple):
    address: str | None  # the IP address to connect to, or None if the proxy looks the name up
    proxy: str | None = None


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(str(IPv4Address(address.packed[-4:])))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        return address.is_global and address in _IPV6_UNICAST
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def check_url(url: str) -> None:
    """Refuses a URL that is malformed or plainly private, without a DNS lookup."""
    host, port = _host_and_port(url)
    if _is_allowed_host(host, port):
        return
    literal = _as_address(host)
    if host.rstrip(".").rpartition(".")[2] == "localhost" or (literal and not is_public(literal)):
        raise PrivateAddress


def allowed_routes(url: str) -> list[Route]:
    """The ways to reach `url`, in the order to try them.

    They hold the addresses that were checked, since a second DNS lookup could give others.
    """
    host, port = _host_and_port(url)
    proxy, is_allowed = settings.WEBHOOK_PROXY, _is_allowed_host(host, port)
    try:
        results = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError:
        if proxy and is_allowed:  # on some networks only the proxy can look up outside names
            return [Route(None, proxy)]
        raise
    found = list(dict.fromkeys(str(result[4][0]) for result in results))
    all_public = all(map(is_public, found))
    if not (all_public or is_allowed):
        raise PrivateAddress
    if not (proxy and all_public):
        return [Route(address) for address in found]
    # Proxies allow hosts by name. If the proxy's own look-up leads somewhere else, that server
    # lacks the host's certificate and is sent nothing. Plain HTTP has no such check.
    if httpx2.URL(url).scheme == "https":
        return [Route(None, proxy)]
    return [Route(min(found, key=lambda address: ip_address(address).version), proxy)]


def _host_and_port(url: str) -> tuple[str, int]:
    try:
        parts = httpx2.URL(url)
        host = parts.raw_host.decode("ascii").lower()
        host.encode("idna")  # as the resolver will
        port = _PORTS[parts.scheme] if parts.port is None else parts.port
        is_valid = parts.scheme in _PORTS and 0 < port <= _HIGHEST_PORT and bool(parts.host)
        urlsplit(url)  # as the page will
    except (httpx2.InvalidURL, KeyError, ValueError):
        is_valid = False
    if not is_valid or any(character.isspace() for character in url):
        raise BadInput("Give a whole web address, starting with https:// or http://.")
    return host, port


def _is_allowed_host(host: str, port: int) -> bool:
    written = f"[{host}]" if ":" in host else host
    listed = {name.lower() for name in settings.WEBHOOK_HOSTS}
    return not listed.isdisjoint((host, written, f"{written}:{port}"))


def _as_address(host: str) -> str | None:
    try:
        # The resolver also reads short, octal and hexadecimal forms, such as 127.1.
        return str(ip_address(host if ":" in host else socket.inet_aton(host)))
    except (OSError, ValueError):
        return None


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
        raise BadInput(f"takes {', '.join(TOPICS)}, or the names of their events.", field="events")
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
            label=single_spaced(label),
            made_by=by,
        )


def rename_webhook(project: Project, id: int, label: str) -> None:
    with locked(project):
        webhook = webhook_in(project, id)
        webhook.label = single_spaced(label)
        webhook.save(update_fields=["label"])


def resume_webhook(project: Project, id: int, *, by: User | None) -> None:
    """Turns it on again. If it is paused or has no known maker, `by` becomes its maker."""
    with locked(project):
        webhook, now = webhook_in(project, id), timezone.now()
        if not webhook.is_active:
            waiting(webhook).filter(created_at__lt=now - RETRY_PERIOD).update(
                status=Delivery.Status.FAILED, detail="It waited too long to be sent."
            )
            _retry_now(webhook)
        if webhook.is_paused or not webhook.made_by_id:
            webhook.made_by, webhook.kept_at, webhook.possible_makers = by, now, []
        if webhook.is_disabled:
            webhook.last_error, webhook.failing_since, webhook.last_delivered_at = "", None, None
        webhook.is_paused = webhook.is_disabled = False
        webhook.save()
        start_next(webhook)


def remove_webhook(project: Project, id: int) -> None:
    """Its pending deliveries are deleted too."""
    with locked(project):
        webhook_in(project, id).delete()


def send_test(project: Project, id: int) -> None:
    with locked(project):
        webhook = webhook_in(project, id)
        if not webhook.is_active:
            raise Stale(f"This webhook is {webhook.health.label.lower()}, so no test was sent.")
        _retry_now(webhook)
        text = "This is a test. The webhook works."
        queue(webhook, Event("webhook.test", text, project.get_absolute_url(), {}))


def _retry_now(webhook: Webhook) -> None:
    """The admin may have fixed the receiver, so retry at once."""
    now = timezone.now()
    waiting(webhook).filter(holds_up_others=True, due_at__gt=now).update(due_at=now)


def webhook_in(project: Project, id: int) -> Webhook:
    if webhook := webhooks_of(project).filter(pk=id).first():
        return webhook
    raise NotFound("This project has no such webhook. It may have been removed.")
