"""To the provider and back. Allauth speaks the protocol; none of its pages is routed."""

import logging
from typing import Any, cast

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, re_path
from django.views.decorators.http import require_GET, require_POST

from irp_site.failures import failure
from irp_site.oidc.accounts import account_for
from irp_site.oidc.config import PROVIDER_ID

_log = logging.getLogger(__name__)
# No answer from the provider, or one that is not the document that the standard describes.
_PROVIDER_FAULTS = (OSError, ValueError, KeyError)


class _Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def complete_login(self, request: HttpRequest, app: Any, token: Any, **kwargs: Any) -> Any:
        if not kwargs["response"].get("id_token"):
            raise OAuth2Error("The provider sent no ID token.")
        self.did_fetch_access_token = False  # otherwise allauth skips the token's signature
        return super().complete_login(request, app, token, **kwargs)


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Ends allauth's part before its sign-up and its linking of accounts can begin."""
        data = sociallogin.account.extra_data
        signed = data["id_token"]
        user = account_for(signed["iss"], str(signed["sub"]), data.get("userinfo", {}) | signed)
        if not user.is_active:
            detail = "This account is switched off. Ask a site admin."
            raise ImmediateHttpResponse(failure(request, 403, detail))
        login(request, user, backend="django.contrib.auth.backends.ModelBackend")
        raise ImmediateHttpResponse(redirect(sociallogin.get_redirect_url(request) or "home"))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> None:
        cause = why.get("exception") or request.GET.get("error") or "unknown or expired state"
        _log.warning("Single sign-on failed: %.200r", cause)
        detail = "Single sign-on was cancelled, ran out of time or was refused. Sign in again."
        raise ImmediateHttpResponse(failure(request, 401, detail))


def _unreachable(request: HttpRequest, error: Exception) -> HttpResponse:
    _log.error("The provider at IRP_OIDC_ISSUER did not answer properly: %r", error)
    return failure(request, 502, "The single sign-on provider is not answering. Try again shortly.")


@require_POST
def _start(request: HttpRequest) -> HttpResponse:
    try:
        away = _Protocol(request, PROVIDER_ID).get_provider().redirect_from_request(request)
    except _PROVIDER_FAULTS as error:
        return _unreachable(request, error)
    # The CSP's form-action binds every hop of a redirect after a form, and providers hop through
    # hosts that we cannot know. A page that refreshes starts a navigation of its own.
    reply = render(request, "accounts/to_provider.html", {"address": away.url})
    reply["Refresh"] = f"0; url={away.url}"
    return reply


@require_GET
def _callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(_Protocol(request, provider_id))
    try:
        return cast(HttpResponse, view(request))
    except _PROVIDER_FAULTS as error:
        return _unreachable(request, error)


urlpatterns = [
    path(f"sign-in/{PROVIDER_ID}/", _start, name="single_sign_on"),
    re_path(
        rf"^sign-in/(?P<provider_id>{PROVIDER_ID})/callback/$",
        _callback,
        name="openid_connect_callback",
    ),
]
