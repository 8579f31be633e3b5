"""The API's root: authentication, parsing and errors for every route."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser

import conflicts.api
import decisions.api
from decisions import limits
from decisions.api.auth import BrowserOrAnyone, TokenAuth
from decisions.errors import BadInput, Refusal, TooLarge, refusal_from
from decisions.ledger.payloads import parse_request
from irp_site.failures import failure


class _StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        return parse_request(request.body)


api = NinjaAPI(
    title="irp-web",
    version="1",
    description="Read a team's decisions, check a proposal against them, and record new ones.",
    urls_namespace="api",
    auth=[TokenAuth(), BrowserOrAnyone()],
    parser=_StrictParser(),
)
for router in (*decisions.api.ROUTERS, *conflicts.api.ROUTERS):
    api.add_router("/projects", router)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, error: Refusal) -> HttpResponse:
    return failure(request, error.status, str(error))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # A location starts with where the value came from and, for a body, the argument's name.
    problems = [p | {"loc": p["loc"][2 if p["loc"][0] == "body" else 1 :]} for p in error.errors]
    return _refused(request, refusal_from(problems))


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, BadInput):
        return _refused(request, error.__cause__)
    return failure(request, error.status_code, str(error))


@api.exception_handler(RequestDataTooBig)
def _too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _refused(request, TooLarge(f"Send at most {limits.REQUEST_BYTES:,} bytes of body."))
