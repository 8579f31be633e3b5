from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.cache import patch_vary_headers

from decisions.errors import BadInput, Refusal
from decisions.pretrained.client import person_waiting
from decisions.views.guards import caller_from
from irp_site.bodies import require_bounded_body
from irp_site.failures import failure, is_for_programs, refused
from irp_site.outages import outage_behind
from irp_site.rates import count_request


class RefusalMiddleware:
    """Turns a refusal raised anywhere into a reply that names its cause."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            _admit(request)
        except Exception as error:
            if refusal := self.process_exception(request, error):
                return refusal
            raise
        reply = self.get_response(request)
        if reply.status_code == 405 and is_for_programs(request):  # Django Ninja's is plain text
            allowed = reply["Allow"]
            reply = failure(request, 405, f"This address takes only {allowed}.")
            reply["Allow"] = allowed
        # One address serves a page and its fragment; Back must not show the wrong one.
        patch_vary_headers(reply, ["HX-Request"])
        return reply

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = error if isinstance(error, Refusal) else outage_behind(error)
        return refused(request, refusal) if refusal else None


class HeadMiddleware:
    """Answers HEAD wherever the API answers GET, and writes no stream that nobody will read."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "HEAD":
            return self.get_response(request)
        # Django Ninja routes only the methods that an operation lists.
        if is_for_programs(request):
            request.method = "GET"
        reply = self.get_response(request)
        request.method = "HEAD"
        if isinstance(reply, StreamingHttpResponse):
            reply.streaming_content = ()
        elif isinstance(reply, HttpResponse):
            reply.content = b""
        return reply


class ModelsTimeoutMiddleware:
    """Puts a request's calls to the models ahead of those of jobs, and limits their wait."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with person_waiting(settings.MODELS_TIMEOUT):
            return self.get_response(request)


def _admit(request: HttpRequest) -> None:
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        raise BadInput("The address holds a NUL character: remove it.")
    require_bounded_body(request)
    # The API counts a request once it has looked up the token.
    if not is_for_programs(request):
        count_request(request, caller_from(request).user)
