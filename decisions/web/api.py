"""What every API route shares: authentication, response schemas, idempotency keys and ETags."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from ninja import Status
from ninja.responses import NinjaJSONEncoder
from ninja.security import APIKeyCookie, HttpBearer
from ninja.utils import check_csrf
from pydantic import BaseModel, GetPydanticSchema
from pydantic_core import core_schema

from decisions.accounts.access import Access, Caller, Level, access_to, token_for
from decisions.errors import Forbidden, NotSignedIn
from decisions.ledger.idempotency import Answer, once
from decisions.models import Project

_DOCUMENT_ONLY = GetPydanticSchema(
    lambda shape, schema_of: core_schema.json_or_python_schema(
        json_schema=schema_of(shape), python_schema=core_schema.any_schema()
    )
)

Route = Callable[..., Status | Answer]


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        found = token_for(token.strip())
        if found is None:
            raise NotSignedIn("The token in 'Authorization' is unknown or revoked: make a new one.")
        return _authorise(request, Caller(found.user, found))


class BrowserOrAnyone(APIKeyCookie):
    """A signed-in browser, or nobody: each route then checks the role."""

    param_name = "sessionid"

    def __init__(self) -> None:
        # Checked below, and only for a session: a caller without one must get 401, not 403.
        super().__init__(csrf=False)

    def authenticate(self, request: HttpRequest, key: Any) -> Caller:
        if not request.user.is_authenticated:
            return _authorise(request, Caller())
        if check_csrf(request):
            raise Forbidden("Send the CSRF cookie's value as 'X-CSRFToken', or use a token.")
        return _authorise(request, Caller(request.user))


def _authorise(request: HttpRequest, caller: Caller) -> Caller:
    """Refuses outsiders before the request body is read or validated."""
    route = request.resolver_match
    if route and "slug" in route.kwargs:
        vars(request)["access"] = access_to(route.kwargs["slug"], caller, Level.PUBLIC)
    if caller.user is None and request.method not in ("GET", "HEAD"):
        raise NotSignedIn("Sign in, or send a token as 'Authorization: Bearer TOKEN'.")
    return caller


def caller_of(request: HttpRequest) -> Caller:
    caller: Caller = vars(request)["auth"]
    return caller


def access_of(request: HttpRequest, level: Level) -> Access:
    access: Access = vars(request)["access"]
    access.require(level)
    return access


def shaped(shape: type) -> Any:
    """A route's `response`. Documents `shape` in OpenAPI without validating it; tests do that.

    Validating it here would turn a write that succeeded into an error, as when a receipt that an
    earlier release stored is sent again.
    """
    return Annotated[shape, _DOCUMENT_ONLY]


def file_of(*media_types: str) -> dict[str, Any]:
    """For a route's `openapi_extra`, where the response is a download."""
    bare = sorted({media_type.partition(";")[0] for media_type in media_types})
    content = {name: {"schema": {"type": "string", "contentMediaType": name}} for name in bare}
    return {"responses": {200: {"content": content}}}


def answer_once(
    request: HttpRequest,
    project: Project | None,
    body: BaseModel | None,
    write: Callable[[], Status | Answer],
) -> Status:
    """Handles `Idempotency-Key`: a write that is sent again gets its first response.

    Check the caller's role first. With a key, `write` runs under the lock, so keep it short.
    """

    def stored_response() -> Answer:
        answer = write()
        response = answer if isinstance(answer, Status) else Status(200, answer)
        content = json.loads(json.dumps(response.value, cls=NinjaJSONEncoder))
        return {"status": response.status_code, "content": content}

    sent = body.model_dump(mode="json", exclude_unset=True) if body else None
    stored = once(
        project,
        user=caller_of(request).user,
        key=request.headers.get("Idempotency-Key", ""),
        request=[request.method, request.path_info, sent],
        write=stored_response,
    )
    return Status(stored["status"], stored["content"])


def repeatable(level: Level) -> Callable[[Route], Route]:
    """Makes a project's route idempotent, and requires `level`. It may all run under the lock."""

    def decorate(route: Route) -> Route:
        @wraps(route)
        def guarded(request: HttpRequest, **kwargs: Any) -> Status:
            project = access_of(request, level).project
            return answer_once(
                request, project, kwargs.get("body"), lambda: route(request, **kwargs)
            )

        return guarded

    return decorate


def unless_unchanged(
    request: HttpRequest, etag: str, write: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    """Responds 304, without calling `write`, to a client that already has this ETag."""
    headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
    if "HTTP_IF_NONE_MATCH" in request.META or "HTTP_IF_MATCH" in request.META:
        blank = HttpResponse(headers=headers)
        conditional = get_conditional_response(request, etag=etag, response=blank)
        if conditional is not None and conditional is not blank:
            return conditional
    response = write()
    for name, value in headers.items():
        response[name] = value
    return response
