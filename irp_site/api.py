"""The API's root: authentication, parsing and errors for every route."""

from collections.abc import Callable
from typing import Any

from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.parser import Parser
from pydantic import TypeAdapter

from conflicts.judging import api as judging_api
from conflicts.proposals import api as proposals_api
from conflicts.proposals.notes import api as notes_api
from conflicts.proposals.sign_off import api as sign_off_api
from conflicts.sweeps import api as sweeps_api
from conflicts.tuning import api as tuning_api
from decisions.accounts.access import Caller
from decisions.comments import api as comments_api
from decisions.documents import api as documents_api
from decisions.errors import BadInput, Refusal, refusal_from
from decisions.jobs import api as jobs_api
from decisions.ledger import api as ledger_api
from decisions.ledger.payloads import parse_request
from decisions.notifications import api as notifications_api
from decisions.notifications.webhooks import api as webhooks_api
from decisions.search import api as search_api
from decisions.web.api import BrowserOrAnyone, TokenAuth
from decisions.web.schemas import Failure
from irp_site.integrations import mcp_server
from irp_site.server.errors import failure, outage_behind, refused
from irp_site.server.request_limits import count_request


class _StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        return parse_request(request.body)


def _rate_limited(
    authenticate: Callable[[HttpRequest, Any], Caller], request: HttpRequest, key: Any
) -> Caller:
    try:
        caller = authenticate(request, key)
    except Refusal:
        count_request(request, None)
        raise
    count_request(request, caller.user)
    return caller


class Token(TokenAuth):
    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        return _rate_limited(super().authenticate, request, token)


class Session(BrowserOrAnyone):
    def authenticate(self, request: HttpRequest, key: Any) -> Caller:
        return _rate_limited(super().authenticate, request, key)


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Ninja's default includes the module's path, which changes whenever code moves."""
        return operation.view_func.__name__

    def get_openapi_schema(self, **where: Any) -> OpenAPISchema:
        """Any route may refuse, and all do so in one shape."""
        schema = super().get_openapi_schema(**where)
        schema["components"]["schemas"]["Failure"] = TypeAdapter(Failure).json_schema()
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}}
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["responses"]["default"] = {"description": "Refused", "content": content}
        return schema


api = _Api(
    title="irp-web",
    version="1",
    description="Read a team's decisions, check a proposal against them, and record new ones.",
    urls_namespace="api",
    auth=[Token(), Session()],
    parser=_StrictParser(),
)
# An id may hold slashes, so /decisions/{id} must come after the routes beneath it.
for router in (
    proposals_api.router,
    notes_api.router,
    sign_off_api.router,
    judging_api.router,
    sweeps_api.router,
    tuning_api.router,
    ledger_api.router,
    ledger_api.review_router,
    comments_api.router,
    search_api.router,
    documents_api.router,
    jobs_api.router,
    webhooks_api.router,
    mcp_server.router,
):
    api.add_router("/projects", router)
api.add_router("/notifications", notifications_api.router)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, error: Refusal) -> HttpResponse:
    return refused(request, error)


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


@api.exception_handler(DatabaseFailure)
def _database_failed(request: HttpRequest, error: DatabaseFailure) -> HttpResponse:
    if outage := outage_behind(error):
        return refused(request, outage)
    raise error
