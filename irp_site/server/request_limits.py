"""Limits on a request's size, and on each caller's rate of requests."""

import math
import threading
import time
from io import BytesIO

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest

from decisions import limits
from decisions.errors import BadInput, NotSignedIn, Refusal, TooLarge

BODY_TOO_LARGE = f"Send at most {limits.REQUEST_BYTES:,} bytes of body."
_UPLOAD_TOO_LARGE = f"Upload at most {limits.UPLOAD_BYTES // 2**20} MB at once: send it in parts."
_CHUNK_BYTES = 2**16

_MINUTE = 60
_MOST_CALLERS = 10_000


class _LengthRequired(Refusal):
    status = 411


def require_bounded_body(request: HttpRequest) -> None:
    """Refuses a body that is too large before anything reads it."""
    if declared := request.META.get("CONTENT_LENGTH"):
        try:
            size = int(declared)
        except ValueError:
            size = -1
        if size < 0:
            raise BadInput("'Content-Length' must be a number of bytes.")
        _require_within_limit(request, size)
    elif "HTTP_TRANSFER_ENCODING" in request.META:
        _read_chunked_body(request)


def _require_within_limit(request: HttpRequest, size: int) -> None:
    if size <= limits.REQUEST_BYTES:
        return
    if request.content_type != "multipart/form-data" or request.path_info.startswith("/api/"):
        raise TooLarge(BODY_TOO_LARGE)
    if size > limits.UPLOAD_BYTES:
        raise TooLarge(_UPLOAD_TOO_LARGE)
    if not request.user.is_authenticated:
        raise NotSignedIn("Sign in, then upload it again.")


def _read_chunked_body(request: HttpRequest) -> None:
    """Django would take a body without a length to be empty."""
    if not request.META.get("wsgi.input_terminated"):
        raise _LengthRequired("Send the body with a 'Content-Length'.")
    body = BytesIO()
    try:
        while chunk := request.META["wsgi.input"].read(_CHUNK_BYTES):
            body.write(chunk)
            _require_within_limit(request, body.tell())
    except OSError:
        raise BadInput("The body was cut off, or its chunks are malformed.") from None
    request.META["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    vars(request)["_stream"] = body


class RateLimited(Refusal):
    status = 429

    def __init__(self, limit: int, seconds: int) -> None:
        super().__init__(f"Send at most {limit:,} requests a minute: try again in {seconds} s.")
        self.seconds = seconds


class RateLimiter:
    """Counts requests in this process's memory, in a window that starts at a caller's first."""

    def __init__(self, callers: int = _MOST_CALLERS) -> None:
        self._callers = callers
        self._windows: dict[int | str, tuple[float, int]] = {}
        self._lock = threading.Lock()

    def count(self, caller: int | str, limit: int, now: float) -> None:
        with self._lock:
            ends, used = self._windows.get(caller, (now, 0))
            if ends <= now:
                # Reinsert at the end, so that the oldest window is always the first to be evicted.
                self._windows.pop(caller, None)
                if len(self._windows) >= self._callers:
                    del self._windows[next(iter(self._windows))]
                ends, used = now + _MINUTE, 0
            if used >= limit:
                raise RateLimited(limit, min(_MINUTE, math.ceil(ends - now)))
            self._windows[caller] = ends, used + 1


# Separate, so that many addresses cannot evict the users' counts.
_users, _addresses = RateLimiter(), RateLimiter()


def count_request(request: HttpRequest, user: User | None) -> None:
    if not (limit := settings.RATE_LIMIT):
        return
    if user is None:
        _addresses.count(request.META.get("REMOTE_ADDR", ""), limit, time.monotonic())
    elif not user.is_superuser:
        _users.count(user.pk, limit, time.monotonic())
