"""Limits on a request's size, and on how often each caller may ask."""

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
_PIECE = 2**16

_MINUTE = 60
_CALLERS = 10_000


# -- Refuses a body that is too large before anything reads it.


class _LengthRequired(Refusal):
    status = 411


def require_bounded_body(request: HttpRequest) -> None:
    if declared := request.META.get("CONTENT_LENGTH"):
        try:
            size = int(declared)
        except ValueError:
            size = -1
        if size < 0:
            raise BadInput("'Content-Length' must be a number of bytes.")
        _require_within_limit(request, size)
    elif "HTTP_TRANSFER_ENCODING" in request.META:
        _gather_chunks(request)


def _require_within_limit(request: HttpRequest, size: int) -> None:
    if size <= limits.REQUEST_BYTES:
        return
    if request.content_type != "multipart/form-data" or request.path_info.startswith("/api/"):
        raise TooLarge(BODY_TOO_LARGE)
    if size > limits.UPLOAD_BYTES:
        raise TooLarge(_UPLOAD_TOO_LARGE)
    if not request.user.is_authenticated:
        raise NotSignedIn("Sign in, then upload it again.")


def _gather_chunks(request: HttpRequest) -> None:
    """Django would take a body without a length to be empty."""
    if not request.META.get("wsgi.input_terminated"):
        raise _LengthRequired("Send the body with a 'Content-Length'.")
    body = BytesIO()
    try:
        while piece := request.META["wsgi.input"].read(_PIECE):
            body.write(piece)
            _require_within_limit(request, body.tell())
    except OSError:
        raise BadInput("The body was cut off, or its chunks are malformed.") from None
    request.META["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    vars(request)["_stream"] = body


# -- How often each caller may ask. Counted in this worker's memory, so it costs no query.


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
