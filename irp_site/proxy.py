"""Who a request came from, and over what, when proxies stand in front."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings


def see_past_proxies(environ: dict[str, Any]) -> None:
    base = urlsplit(settings.BASE_URL)
    if base.scheme == "https" and environ.get("HTTP_HOST") == base.netloc:
        environ["wsgi.url_scheme"] = "https"
    if not settings.PROXIES:
        return
    scheme = environ.get("HTTP_X_FORWARDED_PROTO", "").rpartition(",")[2].strip()
    if scheme in {"http", "https"}:
        environ["wsgi.url_scheme"] = scheme
    # Each proxy appends its caller. Whatever stands further left, the client made up.
    callers = environ.get("HTTP_X_FORWARDED_FOR", "").split(",")
    with suppress(IndexError, ValueError):
        environ["REMOTE_ADDR"] = str(ip_address(callers[-settings.PROXIES].strip()))
