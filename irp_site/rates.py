"""How often each caller may ask. Counted in this worker's memory, so it costs no query."""

import math
import threading
import time

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest

from decisions.errors import Refusal

_MINUTE = 60
_CALLERS = 10_000


class TooFast(Refusal):
    status = 429

    def __init__(self, limit: int, seconds: int) -> None:
        super().__init__(f"Send at most {limit:,} requests a minute: try again in {seconds} s.")
        self.seconds = seconds


class Tally:
    """Each caller's minute starts with their first request."""

    def __init__(self, callers: int = _CALLERS) -> None:
        self._callers = callers
        self._minutes: dict[int | str, tuple[float, int]] = {}
        self._lock = threading.Lock()

    def count(self, caller: int | str, limit: int, now: float) -> None:
        with self._lock:
            ends, used = self._minutes.get(caller, (now, 0))
            if ends <= now:
                # Put last, so that the first caller is always the one with the oldest minute.
                self._minutes.pop(caller, None)
                if len(self._minutes) >= self._callers:
                    del self._minutes[next(iter(self._minutes))]
                ends, used = now + _MINUTE, 0
            if used >= limit:
                raise TooFast(limit, min(_MINUTE, math.ceil(ends - now)))
            self._minutes[caller] = ends, used + 1


# Apart, so that a crowd of addresses cannot push the users' counts out.
_users, _addresses = Tally(), Tally()


def count_request(request: HttpRequest, user: User | None) -> None:
    if not (limit := settings.RATE_LIMIT):
        return
    if user is None:
        _addresses.count(request.META.get("REMOTE_ADDR", ""), limit, time.monotonic())
    elif not user.is_superuser:
        _users.count(user.pk, limit, time.monotonic())
