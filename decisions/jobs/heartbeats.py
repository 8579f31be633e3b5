"""Which workers are alive.

On SQLite a long import blocks all other writes, so a missed heartbeat would prove nothing. There,
each worker locks a file beside the database, and the system releases the lock when the process
dies. On PostgreSQL, workers may run on other machines, so each updates a row instead.
"""

import fcntl
import logging
import threading
import time
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from django.db import Error, connection
from django.db.models.functions import Now

from decisions.models import Heartbeat

DEAD_AFTER = timedelta(seconds=20)
_SECONDS_BETWEEN_BEATS = 2
_LONGEST_STEADY_GAP = 3 * _SECONDS_BETWEEN_BEATS
_log = logging.getLogger(__name__)


def _lock_folder() -> Path | None:
    if connection.vendor != "sqlite" or connection.is_in_memory_db():  # type: ignore[attr-defined]
        return None
    return Path(f"{Path(connection.settings_dict['NAME']).resolve()}-workers")


def living_workers() -> set[str]:
    if folder := _lock_folder():
        return {file.stem for file in folder.glob("*.lock") if _is_held(file)}
    recent = Heartbeat.objects.filter(at__gt=Now() - DEAD_AFTER)  # the database's clock
    return set(recent.values_list("worker", flat=True))


def _is_held(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()  # left by a worker that was killed
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


class Presence:
    """A context manager that keeps `name` among `living_workers()`."""

    def __init__(self) -> None:
        self.name = uuid4().hex
        self._folder = _lock_folder()
        self._closed = threading.Event()
        self._last_beat = self._steady_since = time.monotonic()

    def __enter__(self) -> "Presence":
        self.announce()
        if not self._folder:
            threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        if self._folder:
            (self._folder / f"{self.name}.lock").unlink(missing_ok=True)
            self._file.close()
            return
        try:
            Heartbeat.objects.filter(worker=self.name).delete()
        except Error as cause:
            _log.warning("The worker could not sign off: %s", cause)

    def announce(self) -> None:
        if self._folder:
            self._folder.mkdir(exist_ok=True)
            # Lock it before the rename, or another worker could delete it as a dead worker's.
            draft = self._folder / self.name
            self._file = draft.open("w")
            fcntl.flock(self._file, fcntl.LOCK_EX)
            draft.rename(draft.with_suffix(".lock"))
        else:
            Heartbeat.objects.update_or_create(worker=self.name, defaults={"at": Now()})

    @property
    def can_detect_dead_workers(self) -> bool:
        """False just after an outage, when every heartbeat is old and workers need time to beat."""
        now = time.monotonic()
        steady = now - self._last_beat < _LONGEST_STEADY_GAP < now - self._steady_since
        return bool(self._folder) or steady

    def _beat(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_BEATS):
            try:
                Heartbeat.objects.filter(worker=self.name).update(at=Now())
            except Error:  # the worker's own loop logs the outage
                connection.close()
                continue
            now = time.monotonic()
            if now - self._last_beat >= _LONGEST_STEADY_GAP:
                self._steady_since = now
            self._last_beat = now
        connection.close()
