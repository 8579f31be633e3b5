"""The site's secret key, made on first use: in a file beside SQLite, or in PostgreSQL."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.db import connection
from django.utils.crypto import get_random_string


@cache
def secret_key(data_dir: Path) -> str:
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
    """Of two processes that start together one wins, and neither reads half a key."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
