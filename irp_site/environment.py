"""Reads the settings that come from the environment, and the secret key. Errors name the fix."""

import hashlib
import os
import tempfile
from contextlib import suppress
from email.utils import getaddresses
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.utils.crypto import get_random_string

_DEFAULT_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtp+tls": 587, "smtps": 465}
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


class MailServer(NamedTuple):
    """With no host, the site sends no mail."""

    host: str = ""
    port: int = _DEFAULT_PORTS["smtp"]
    user: str = ""
    password: str = ""
    starttls: bool = False
    tls: bool = False
    sender: str = ""


def mail_server() -> MailServer:
    """From IRP_EMAIL_URL and IRP_EMAIL_FROM. Errors never quote the password."""
    if not (value := os.environ.get("IRP_EMAIL_URL", "").strip()):
        return MailServer()
    try:
        url = urlsplit(value)
        host, port = url.hostname, url.port or _DEFAULT_PORTS.get(url.scheme, 0)
    except ValueError:
        raise ImproperlyConfigured(_BAD_URL) from None
    user, password = unquote(url.username or ""), unquote(url.password or "")
    has_more = url.path.strip("/") or url.query or url.fragment
    can_sign_in = bool(user) == bool(password) and (user + password).isascii()
    if url.scheme not in _DEFAULT_PORTS or not host or has_more or not can_sign_in:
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


@cache
def secret_key(data_dir: Path) -> str:
    """IRP_SECRET_KEY, or one made on first use: in a file beside SQLite, or in PostgreSQL."""
    if given := os.environ.get("IRP_SECRET_KEY"):
        return given
    if connection.vendor != "sqlite":
        return _shared_key()
    path = data_dir / "secret_key"
    if not path.exists():
        _write_once(path, get_random_string(64))
    return path.read_text().strip()


def _shared_key() -> str:
    from irp_site.models import SharedSecret  # settings import this module before models load

    return SharedSecret.objects.get_or_create(pk=1, defaults={"key": get_random_string(64)})[0].key


def _write_once(path: Path, text: str) -> None:
    """Atomic, so that two processes that start together read the same whole key."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def static_version(folder: Path) -> str:
    """A digest of our static files, and of the versions of the packages that add their own."""
    digest = hashlib.sha256()
    for package in ("django", "django-htmx", "django-ninja"):
        digest.update(metadata.version(package).encode())
    for path in sorted(folder.rglob("*.*")):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:10]
