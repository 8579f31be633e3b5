"""Error responses, as JSON for the API and as a page for people, including database outages."""

import shutil
import sqlite3
import sys
import time
from pathlib import Path
from typing import Any

from django.core.exceptions import (
    BadRequest,
    RequestDataTooBig,
    SuspiciousOperation,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.db import Error, InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string

from decisions import limits
from decisions.errors import Refusal
from decisions.web.forms import on_screen
from decisions.web.guards import can_resend, resend_page
from irp_site.server.request_limits import BODY_TOO_LARGE, RateLimited
from irp_site.server.write_queue import LockBusy

RETRY_SECONDS = 5
_BUSY = "The database is busy"
_FULL = "The database cannot write, and its disk may be full"
_UNREACHABLE = "The database is out of reach"
_SQLITE = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_PROTOCOL: _BUSY,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _FULL,
    sqlite3.SQLITE_READONLY: _FULL,
    sqlite3.SQLITE_CANTOPEN: _UNREACHABLE,
}
# By SQLSTATE, or by its class.
_POSTGRESQL = {
    "08": _UNREACHABLE,
    "25006": _FULL,
    "40": _BUSY,
    "53": _BUSY,
    "53100": _FULL,
    "55P03": _BUSY,
    "57": _UNREACHABLE,
    "57014": _BUSY,
    "58": _FULL,
}
_LEAST_FREE_BYTES = 2**20
_last_seen: dict[str, float] = {}

_TITLES = {
    401: "Please sign in",
    403: "You can't do that here",
    404: "Not found",
    409: "Someone got there first",
    413: "That is too large",
    429: "Too many tries",
    500: "Something went wrong",
    503: "The site is busy",
}
_TOO_LARGE: dict[type[Exception], str] = {
    RequestDataTooBig: BODY_TOO_LARGE,
    TooManyFieldsSent: f"Send at most {limits.FORM_FIELDS:,} fields.",
    TooManyFilesSent: f"There are more than {limits.FILES:,} files: send them in parts.",
}


class Outage(Refusal):
    status = 503

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}: try again shortly.")


def outage_behind(error: BaseException | None) -> Outage | None:
    """The outage that caused `error`, if any. Sessions, for one, wrap a database error."""
    while error is not None:
        if isinstance(error, Error) and (cause := _cause_of(error)):
            _last_seen[cause] = time.monotonic()
            return Outage(cause)
        error = error.__context__
    return None


def _cause_of(error: Error) -> str | None:
    if isinstance(error, LockBusy):
        return _BUSY
    driver = error.__cause__
    if isinstance(driver, sqlite3.Error):
        return _SQLITE.get(getattr(driver, "sqlite_errorcode", 0) & 0xFF)
    if state := getattr(driver, "sqlstate", None):
        return _POSTGRESQL.get(state) or _POSTGRESQL.get(state[:2])
    return _UNREACHABLE if isinstance(error, OperationalError | InterfaceError) else None


def require_healthy() -> None:
    """Raises if the database is full or absent. It takes no lock: a busy database is healthy."""
    # Only a write can show that writes fail, so go by the last one that did.
    if _FULL in _last_seen and time.monotonic() - _last_seen[_FULL] < 2 * RETRY_SECONDS:
        raise Outage(_FULL)
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    if connection.vendor == "sqlite":
        file = Path(connection.settings_dict["NAME"])
        if file.exists() and shutil.disk_usage(file).free < _LEAST_FREE_BYTES:
            raise Outage(_FULL)


def is_api_request(request: HttpRequest) -> bool:
    return request.path_info.startswith(("/api/", "/health"))


def failure(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if is_api_request(request):
        response: HttpResponse = JsonResponse({"detail": detail}, status=status)
        if status == 401:
            response["WWW-Authenticate"] = "Bearer"
        return response
    title = _TITLES.get(status, "That didn't work")
    if status == Outage.status and _can_resend(request):
        return resend_page(request, status, title, detail)
    context = {"title": title, "detail": detail}
    # No request context: the page must render when the database is what failed.
    return HttpResponse(render_to_string("server/failure.html", context), status=status)


def _can_resend(request: HttpRequest) -> bool:
    try:
        return can_resend(request)
    except (SuspiciousOperation, BadRequest, MultiPartParserError, OSError):  # an unreadable body
        return False


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    detail = str(refusal) if is_api_request(request) else on_screen(refusal)
    response = failure(request, refusal.status, detail)
    if isinstance(refusal, RateLimited):
        response["Retry-After"] = refusal.seconds
    elif refusal.status == Outage.status:
        response["Retry-After"] = RETRY_SECONDS
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if detail := _TOO_LARGE.get(type(exception)):
        return failure(request, 413, detail)
    if outage := outage_behind(exception):
        return refused(request, outage)
    return failure(
        request,
        400,
        "The request is malformed, or names a host that is not in IRP_BASE_URL or "
        "IRP_ALLOWED_HOSTS.",
    )


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 403, "Your account may not do this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    # What a middleware raises, such as on saving a session, comes straight here.
    if outage := outage_behind(sys.exc_info()[1]):
        return refused(request, outage)
    return failure(request, 500, "The site hit a fault. Its log has the details.")


def csrf_failed(request: HttpRequest, reason: str = "") -> HttpResponse:
    if not is_api_request(request) and _can_resend(request):
        return resend_page(request, 403, "This form has expired", "Nothing has been saved yet.")
    return failure(request, 403, "This form has expired. Go back, reload it and send it again.")


def locked_out(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
    response = failure(request, 429, "Too many failed sign-ins. Try again in 15 minutes.")
    response["Retry-After"] = "900"
    return response
