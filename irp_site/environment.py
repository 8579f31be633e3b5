"""Reads the operator's environment variables, with errors that name the fix."""

import os
from email.utils import getaddresses
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

_USUAL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtp+tls": 587, "smtps": 465}
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}
_BAD_URL = (
    "IRP_EMAIL_URL must look like smtp://host:25, smtp+starttls://user:password@host:587 or "
    "smtps://user:password@host:465. In the user and the password, write @ / ? # and other "
    "signs as %40 %2F %3F %23 and so on, and use only ASCII."
)
_BAD_SENDER = (
    "With IRP_EMAIL_URL, set IRP_EMAIL_FROM to the one address that mail comes from, "
    "such as decisions@example.org or 'Decisions <decisions@example.org>'."
)


def data_dir() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return folder("IRP_DATA_DIR", shared / "irp-web")


def folder(name: str, default: Path) -> Path:
    return Path(os.environ.get(name) or default).expanduser().resolve()


def flag(name: str) -> bool:
    return os.environ.get(name, "").lower() in {"1", "true", "yes", "on"}


def words(name: str) -> list[str]:
    return os.environ.get(name, "").replace(",", " ").split()


def number(name: str, default: int) -> int:
    value = os.environ.get(name, "").strip()
    if value and not value.isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number, not {value!r}.")
    return int(value) if value else default


def address(name: str) -> SplitResult:
    value = os.environ.get(name, "").strip().rstrip("/")
    parts = urlsplit(value)
    if value and (parts.scheme not in {"http", "https"} or not parts.hostname):
        raise ImproperlyConfigured(f"{name} must be a full address, such as https://example.org.")
    return parts


# -- Django's mail settings, from IRP_EMAIL_URL and IRP_EMAIL_FROM. No error repeats their values.


class MailServer(NamedTuple):
    """With no host, the site sends no mail."""

    host: str = ""
    port: int = _USUAL_PORTS["smtp"]
    user: str = ""
    password: str = ""
    starttls: bool = False
    tls: bool = False
    sender: str = ""


def mail_server() -> MailServer:
    if not (value := os.environ.get("IRP_EMAIL_URL", "").strip()):
        return MailServer()
    try:
        url = urlsplit(value)
        host, port = url.hostname, url.port or _USUAL_PORTS.get(url.scheme, 0)
    except ValueError:
        raise ImproperlyConfigured(_BAD_URL) from None
    user, password = unquote(url.username or ""), unquote(url.password or "")
    has_more = url.path.strip("/") or url.query or url.fragment
    can_sign_in = bool(user) == bool(password) and (user + password).isascii()
    if url.scheme not in _USUAL_PORTS or not host or has_more or not can_sign_in:
        raise ImproperlyConfigured(_BAD_URL)
    # A password never crosses a network in the clear.
    exposed = url.scheme == "smtp" and bool(password) and host not in _THIS_MACHINE
    starttls = exposed or url.scheme.startswith("smtp+")
    return MailServer(host, port, user, password, starttls, url.scheme == "smtps", _sender())


def _sender() -> str:
    value = os.environ.get("IRP_EMAIL_FROM", "").strip()
    addresses = [address for _, address in getaddresses([value])]
    if not value.isprintable() or len(addresses) != 1 or "@" not in addresses[0].strip("@"):
        raise ImproperlyConfigured(_BAD_SENDER)
    return value
