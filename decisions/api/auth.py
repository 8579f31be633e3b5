"""Tells who is calling the API."""

from typing import Any

from django.http import HttpRequest
from ninja.security import APIKeyCookie, HttpBearer
from ninja.utils import check_csrf

from decisions.access import Access, Caller, Level, access_to
from decisions.accounts.tokens import token_for
from decisions.errors import Forbidden, NotSignedIn


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        found = token_for(token.strip())
        if found is None:
            raise NotSignedIn("The token in 'Authorization' is unknown or revoked: make a new one.")
        return _admitted(request, Caller(found.user, found))


class BrowserOrAnyone(APIKeyCookie):
    """A signed-in browser, or nobody: each route then says whether that is enough."""

    param_name = "sessionid"

    def __init__(self) -> None:
        # Checked below, and only for a session: a caller without one must hear 401, not 403.
        super().__init__(csrf=False)

    def authenticate(self, request: HttpRequest, key: Any) -> Caller:
        if not request.user.is_authenticated:
            return _admitted(request, Caller())
        if check_csrf(request):
            raise Forbidden("Send the CSRF cookie's value as 'X-CSRFToken', or use a token.")
        return _admitted(request, Caller(request.user))


def _admitted(request: HttpRequest, caller: Caller) -> Caller:
    """Turn outsiders away before their request's body is read or judged."""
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
