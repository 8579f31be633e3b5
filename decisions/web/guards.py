"""Access decorators for pages, and ways to save what was typed when a form cannot be accepted.

The site stores no drafts. `drafts.js` saves one in the browser, per account, as it is typed. A
signed cookie carries the proposal form through signing in, and the resend page returns any other
form to the browser. Neither of those needs JavaScript.
"""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.middleware.csrf import get_token
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_http_methods

from decisions.accounts.access import Caller, Level, access_to
from decisions.errors import NotSignedIn
from decisions.ledger import payloads
from decisions.ledger.idempotency import Answer, once
from decisions.web.resends import PROSE_FIELDS, TOKEN_FIELD, FormReceipt, handle_once

_COOKIE = "draft"
_COOKIE_BYTES = 2_048  # proxies refuse a response whose headers pass 4 kB
_MAX_DRAFT_CHARS = 20_000  # more would hardly ever compress to that
_COOKIE_MAX_AGE = 86_400
_KEY_CHARS = 16

View = Callable[..., HttpResponseBase]
_Secret = TypeVar("_Secret")


def prose_in(request: HttpRequest) -> list[str]:
    return [text for name in PROSE_FIELDS if (text := str(request.POST.get(name, "")).strip())]


def can_resend(request: HttpRequest) -> bool:
    """Never a form from another site, which the page would give a valid CSRF token."""
    is_same_origin = (
        getattr(request, "csrf_processing_done", False)
        or request.headers.get("Sec-Fetch-Site") == "same-origin"
        or request.headers.get("Origin") == f"{request.scheme}://{request.headers.get('Host')}"
    )
    return (
        is_same_origin
        and request.method == "POST"
        and request.content_type in ("application/x-www-form-urlencoded", "multipart/form-data")
        and "HX-Request" not in request.headers
        and not request.FILES
        and not any("password" in name or name.endswith("_token") for name in request.POST)
    )


def resend_page(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    context = {
        "title": title,
        "detail": detail,
        "must_sign_in": status == 401,
        "prose": prose_in(request),
        "fields": [each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"],
        "csrf_token": get_token(request),
    }
    # No request context: the page must render when the database is what failed.
    response = HttpResponse(render_to_string("web/resend.html", context), status=status)
    add_never_cache_headers(response)
    return response


def account_key(request: HttpRequest) -> str:
    """Includes the join date, since another site at this address would reuse account ids."""
    user = request.user
    if not user.is_authenticated:
        return ""
    return payloads.digest([user.pk, user.date_joined.isoformat()])[:_KEY_CHARS]


def draft_key(request: HttpRequest) -> str:
    return f"{account_key(request)}:{payloads.digest(request.get_full_path())[:_KEY_CHARS]}"


def keep_draft(request: HttpRequest) -> bool:
    """Saves the proposal form until its page is next opened. False if it does not fit."""
    route = request.resolver_match
    if "what" not in request.POST or (route and route.url_name != "propose"):
        return False
    typed = request.POST.copy()
    typed.pop("csrfmiddlewaretoken", None)
    if len(encoded := typed.urlencode()) > _MAX_DRAFT_CHARS:
        return False
    cookie = signing.dumps([request.path, encoded], salt=_COOKIE, compress=True)
    if len(cookie) > _COOKIE_BYTES:
        return False
    vars(request)["draft_cookie"] = cookie
    return True


def take_draft(request: HttpRequest) -> QueryDict | None:
    if _COOKIE not in request.COOKIES:
        return None
    try:
        path, encoded = signing.loads(
            request.COOKIES[_COOKIE], salt=_COOKIE, max_age=_COOKIE_MAX_AGE
        )
    except signing.BadSignature:
        return None
    typed = QueryDict(encoded)
    if path != request.path or not _is_own(request, typed):
        return None
    vars(request)["draft_cookie"] = ""
    return typed


def _is_own(request: HttpRequest, typed: QueryDict) -> bool:
    """A page that was opened before an upgrade names no account."""
    account = str(typed.get("draft_key", "")).partition(":")[0]
    return account in ("", account_key(request))


class DraftCookieMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        cookie, route = vars(request).get("draft_cookie"), request.resolver_match
        signs_out = route and route.url_name in ("sign_out", "logout") and request.method == "POST"
        if cookie:
            response.set_cookie(
                _COOKIE,
                cookie,
                max_age=_COOKIE_MAX_AGE,
                path=settings.SESSION_COOKIE_PATH,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        elif _COOKIE in request.COOKIES and (cookie == "" or signs_out):
            response.delete_cookie(_COOKIE, path=settings.SESSION_COOKIE_PATH, samesite="Lax")
        return response


def caller_from(request: HttpRequest) -> Caller:
    return Caller(request.user if request.user.is_authenticated else None)


def user_of(request: HttpRequest) -> User:
    if not request.user.is_authenticated:
        raise NotSignedIn("Sign in first.")
    return request.user


def is_fragment(request: HttpRequest) -> bool:
    htmx = vars(request).get("htmx")
    return bool(htmx and not htmx.history_restore_request)


def form_token(request: HttpRequest) -> str:
    """Identifies the page load that a posted form came from."""
    return str(request.POST.get(TOKEN_FIELD, ""))


def signed_in(view: View) -> View:
    """Sends a visitor to sign in, and handles a posted form only once.

    A fragment gets a bare 401: a sign-in page must not land in it.
    """

    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        respond = partial(view, request, **kwargs)
        try:
            if request.user.is_authenticated and form_token(request) and not is_fragment(request):
                return handle_once(request, request.user, respond, draft_key=draft_key(request))
            return respond()
        except NotSignedIn:
            if is_fragment(request):
                return HttpResponse(status=401)
            if not keep_draft(request) and prose_in(request) and can_resend(request):
                detail = "Nothing has been saved yet."
                return resend_page(request, NotSignedIn.status, "Your sign-in ran out", detail)
            return redirect_to_login(request.get_full_path())

    return guarded


def project_page(level: Level, methods: Sequence[str] = ("GET",)) -> Callable[[View], View]:
    """The view gets an `Access` in place of the slug, and runs in the project's time zone."""

    def decorate(view: View) -> View:
        allowed = require_http_methods([*methods, "HEAD"] if "GET" in methods else methods)(view)

        @signed_in
        @wraps(view)
        def guarded(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            access = vars(request)["access"] = access_to(slug, caller_from(request), level)
            with timezone.override(access.project.zone):
                return allowed(request, access, **kwargs)

        return guarded

    return decorate


def absolute_url(request: HttpRequest, path: str) -> str:
    if settings.BASE_URL:
        return settings.BASE_URL + path.removeprefix(settings.FORCE_SCRIPT_NAME or "")
    return request.build_absolute_uri(path)


def secret_once(request: HttpRequest, make: Callable[[], _Secret]) -> _Secret | None:
    """Makes a secret, or returns None if a reload resent the form. The secret is not stored."""
    made = []

    def write() -> Answer:
        made.append(make())
        return {}

    user = user_of(request)
    key = FormReceipt(request, user).key if form_token(request) else ""
    once(None, user=user, key=key, request=None, write=write)
    return made[0] if made else None
