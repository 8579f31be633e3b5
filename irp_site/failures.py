"""Error replies: JSON for the API, a page for people."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from decisions.views.guards import keep_draft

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


def failure(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if request.path_info.startswith(("/api/", "/health")):
        reply: HttpResponse = JsonResponse({"detail": detail}, status=status)
        if status == 401:
            reply["WWW-Authenticate"] = "Bearer"
        return reply
    context = {"title": _TITLES.get(status, "That didn't work"), "detail": detail}
    # No request context: the page must render when the database is what failed.
    return HttpResponse(render_to_string("failure.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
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
    return failure(request, 500, "The site hit a fault. Its log has the details.")


def csrf_failed(request: HttpRequest, reason: str = "") -> HttpResponse:
    if request.headers.get("Sec-Fetch-Site") == "same-origin":
        keep_draft(request)
    return failure(request, 403, "This form has expired. Go back, reload it and send it again.")


def locked_out(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
    reply = failure(request, 429, "Too many failed sign-ins. Try again in 15 minutes.")
    reply["Retry-After"] = "900"
    return reply
