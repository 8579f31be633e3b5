"""The site's own middleware, and the handling of proxy headers."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import Resolver404, ResolverMatch, resolve
from django.utils.cache import patch_vary_headers
from django.views.decorators.gzip import gzip_page
from whitenoise.middleware import WhiteNoiseMiddleware

from decisions.errors import BadInput, Refusal
from decisions.ml.client import person_waiting
from decisions.web.guards import caller_from
from irp_site.server.errors import failure, is_api_request, outage_behind, refused
from irp_site.server.request_limits import count_request, require_bounded_body

# Django tries the routes one by one, and most requests are for the same few addresses.
_resolve = lru_cache(maxsize=256)(resolve)


class Handler(WSGIHandler):
    def resolve_request(self, request: HttpRequest) -> ResolverMatch:
        request.resolver_match = _resolve(request.path_info)
        return request.resolver_match


class StaticFilesMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    """Compresses text as it is sent: with no build step, there is no compressed copy to send."""

    _compressed = staticmethod(gzip_page(lambda request, response: response))

    def serve(self, static_file: Any, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = super().serve(static_file, request)
        is_text = response.get("Content-Type", "").startswith("text/")
        if is_text and response.status_code == 200 and request.method == "GET":
            response = self._compressed(request, response)
        return response


class ContentSecurityMiddleware:
    """Sends the one fixed policy. Django's own page for debugging needs inline styles."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if not (response.status_code in (404, 500) and settings.DEBUG):
            response["Content-Security-Policy"] = settings.CONTENT_SECURITY_POLICY
        return response


class TokenRequestMiddleware:
    """Sends an API call with a token straight to its view.

    The middleware after this one serves browsers: sessions, CSRF, messages and the like. A call
    with a token is accepted or refused by that token alone, so it needs none of them.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        has_token = request.META.get("HTTP_AUTHORIZATION", "").startswith("Bearer ")
        if not (has_token and request.path_info.startswith("/api/v1/projects/")):
            return self.get_response(request)
        try:
            route = request.resolver_match = _resolve(request.path_info)
        except Resolver404:
            return self.get_response(request)
        return _checked(request, lambda request: route.func(request, **route.kwargs))


class RefusalMiddleware:
    """Turns a refusal raised anywhere into a response that names its cause."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = _checked(request, self.get_response)
        # One address serves a page and its fragment; Back must not show the wrong one.
        patch_vary_headers(response, ["HX-Request"])
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _refusal_for(request, error)


def _checked(request: HttpRequest, respond: Callable[[HttpRequest], HttpResponse]) -> HttpResponse:
    try:
        _check_request(request)
        response = respond(request)
    except Exception as error:
        if refusal := _refusal_for(request, error):
            return refusal
        raise
    if response.status_code == 405 and is_api_request(request):  # Django Ninja's is plain text
        allowed = response["Allow"]
        response = failure(request, 405, f"This address takes only {allowed}.")
        response["Allow"] = allowed
    return response


def _refusal_for(request: HttpRequest, error: Exception) -> HttpResponse | None:
    refusal = error if isinstance(error, Refusal) else outage_behind(error)
    return refused(request, refusal) if refusal else None


class HeadMiddleware:
    """Answers HEAD wherever the API answers GET, without generating a streamed body."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "HEAD":
            return self.get_response(request)
        # Django Ninja routes only the methods that an operation lists.
        if is_api_request(request):
            request.method = "GET"
        response = self.get_response(request)
        request.method = "HEAD"
        if isinstance(response, StreamingHttpResponse):
            response.streaming_content = ()
        elif isinstance(response, HttpResponse):
            response.content = b""
        return response


class ModelsTimeoutMiddleware:
    """Puts a request's calls to the models ahead of those of jobs, and limits their wait."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with person_waiting(settings.MODELS_TIMEOUT):
            return self.get_response(request)


def _check_request(request: HttpRequest) -> None:
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        raise BadInput("The address holds a NUL character: remove it.")
    require_bounded_body(request)
    # The API counts a request once it has looked up the token.
    if not is_api_request(request):
        count_request(request, caller_from(request).user)


def apply_proxy_headers(environ: dict[str, Any]) -> None:
    """Sets the request's scheme and client address from trusted proxies' headers."""
    base = urlsplit(settings.BASE_URL)
    if base.scheme == "https" and environ.get("HTTP_HOST") == base.netloc:
        environ["wsgi.url_scheme"] = "https"
    if not settings.PROXIES:
        return
    scheme = environ.get("HTTP_X_FORWARDED_PROTO", "").rpartition(",")[2].strip()
    if scheme in {"http", "https"}:
        environ["wsgi.url_scheme"] = scheme
    # Each proxy appends its caller's address. Anything further left may be forged.
    callers = environ.get("HTTP_X_FORWARDED_FOR", "").split(",")
    with suppress(IndexError, ValueError):
        environ["REMOTE_ADDR"] = str(ip_address(callers[-settings.PROXIES].strip()))
