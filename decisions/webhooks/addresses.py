"""Keeps webhooks off the network that the site itself is on."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2
from django.conf import settings

from decisions.errors import BadInput

_PORTS = {"http": 80, "https": 443}
_HIGHEST_PORT = 65_535
_IPV6_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons take most of this reserved block for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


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
    """Refuses what can be seen to be wrong without looking the name up."""
    host, port = _host_and_port(url)
    if _is_listed(host, port):
        return
    literal = _as_address(host)
    if host.rstrip(".").rpartition(".")[2] == "localhost" or (literal and not is_public(literal)):
        raise PrivateAddress


def allowed_routes(url: str) -> list[Route]:
    """The ways to reach `url`, in the order to try them.

    They hold the addresses that were checked, since a second look-up could give another answer.
    """
    host, port = _host_and_port(url)
    proxy, is_listed = settings.WEBHOOK_PROXY, _is_listed(host, port)
    try:
        answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError:
        if proxy and is_listed:  # on some networks only the proxy can look up outside names
            return [Route(None, proxy)]
        raise
    found = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    is_outside = all(map(is_public, found))
    if not (is_outside or is_listed):
        raise PrivateAddress
    if not (proxy and is_outside):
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
        is_sound = parts.scheme in _PORTS and 0 < port <= _HIGHEST_PORT and bool(parts.host)
        urlsplit(url)  # as the page will
    except (httpx2.InvalidURL, KeyError, ValueError):
        is_sound = False
    if not is_sound or any(character.isspace() for character in url):
        raise BadInput("Give a whole web address, starting with https:// or http://.")
    return host, port


def _is_listed(host: str, port: int) -> bool:
    written = f"[{host}]" if ":" in host else host
    listed = {name.lower() for name in settings.WEBHOOK_HOSTS}
    return not listed.isdisjoint((host, written, f"{written}:{port}"))


def _as_address(host: str) -> str | None:
    try:
        # The resolver also reads short, octal and hexadecimal forms, such as 127.1.
        return str(ip_address(host if ":" in host else socket.inet_aton(host)))
    except (OSError, ValueError):
        return None
