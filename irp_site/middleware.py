from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers

from decisions.errors import Refusal
from irp_site.failures import failure


class RefusalMiddleware:
    """Turns a refusal raised anywhere into a reply that names its cause."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return failure(request, 400, "The address holds a NUL character: remove it.")
        reply = self.get_response(request)
        # One address serves a page and its fragment; Back must not show the wrong one.
        patch_vary_headers(reply, ["HX-Request"])
        return reply

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return failure(request, error.status, str(error))
        return None
