"""The sign-in redirect and callback. Allauth handles state and PKCE; its pages are not routed."""

import logging
from functools import cached_property
from typing import Any, cast

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, re_path
from django.views.decorators.http import require_GET, require_POST

from decisions.errors import Forbidden, Refusal
from irp_site.server.errors import failure, refused
from irp_site.sso.accounts import account_for, identifies_someone, merged_claims
from irp_site.sso.config import PROVIDER_ID
from irp_site.sso.provider import Document, discover, fetch, redeem, verified_claims

_log = logging.getLogger(__name__)
# No answer from the provider, or one that is not the document that the standard describes.
_PROVIDER_FAULTS = (OSError, ValueError, KeyError, TypeError)


class _Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    @cached_property
    def openid_config(self) -> Document:
        return discover(self.get_provider().server_url)

    def get_access_token_data(
        self, request: HttpRequest, app: Any, client: Any, pkce_code_verifier: str = ""
    ) -> Document:
        grant = {
            "grant_type": "authorization_code",
            "code": request.GET["code"],
            "redirect_uri": client.callback_url,
            "code_verifier": pkce_code_verifier,
        }
        return redeem(self.openid_config, app.client_id, app.secret, grant)

    def complete_login(self, request: HttpRequest, app: Any, token: Any, **kwargs: Any) -> Any:
        if not (id_token := kwargs["response"].get("id_token")):
            raise OAuth2Error("The provider sent no ID token.")
        signed = verified_claims(id_token, self.openid_config, app.client_id, app.secret)
        userinfo = self._userinfo(token.token, signed)
        if userinfo and str(userinfo.get("sub")) != signed["sub"]:
            raise OAuth2Error("The userinfo endpoint and the ID token name different people.")
        data = {"id_token": merged_claims(signed, userinfo)}
        return self.get_provider().sociallogin_from_response(request, data)

    def _userinfo(self, access_token: str, signed: Document) -> Document:
        """It only adds to the ID token. AD FS, for one, lists an endpoint that refuses the call."""
        if not (address := self.openid_config.get("userinfo_endpoint")):
            return {}
        try:
            return fetch(address, access_token=access_token)
        except (OSError, ValueError) as error:
            if not identifies_someone(signed):
                raise
            _log.warning(
                "The userinfo call failed, so the ID token is used alone: %.800r", str(error)
            )
            return {}


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Ends allauth's part before its sign-up and its linking of accounts can begin."""
        claims = sociallogin.account.extra_data["id_token"]
        try:
            user = account_for(claims["iss"], claims["sub"], claims)
            if not user.is_active:
                raise Forbidden("This account is switched off. Ask a site admin.")
        except Refusal as refusal:
            _log.warning("Single sign-on refused subject %.200r: %s", claims["sub"], refusal)
            raise ImmediateHttpResponse(refused(request, refusal)) from None
        login(request, user, backend=settings.USER_BACKEND)
        raise ImmediateHttpResponse(redirect(sociallogin.get_redirect_url(request) or "home"))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> None:
        error = why.get("exception")
        if isinstance(error, OSError):
            raise ImmediateHttpResponse(_unreachable(request, error))
        reported = " ".join(request.GET.get(name, "") for name in ("error", "error_description"))
        cause = str(error or reported).strip() or (
            "The browser came back with no code, or with a state that its session does not hold. "
            "It may have taken too long, or begun at another address of this site."
        )
        _log.warning("Single sign-on failed: %.800r", cause)
        detail = "Single sign-on was cancelled, ran out of time or was refused. Sign in again."
        raise ImmediateHttpResponse(failure(request, 401, detail))


def _unreachable(request: HttpRequest, error: Exception) -> HttpResponse:
    cause = f"Its answer lacks {error}." if isinstance(error, KeyError) else str(error)
    _log.error("The provider at IRP_OIDC_ISSUER did not answer properly: %.800r", cause)
    return failure(request, 502, "The single sign-on provider is not answering. Try again shortly.")


@require_POST
def _start(request: HttpRequest) -> HttpResponse:
    try:
        to_provider = _Protocol(request, PROVIDER_ID).get_provider().redirect_from_request(request)
    except _PROVIDER_FAULTS as error:
        return _unreachable(request, error)
    # The CSP's form-action binds every hop of a redirect after a form, and providers hop through
    # hosts that we cannot know. A page that refreshes starts a navigation of its own.
    response = render(request, "accounts/to_provider.html", {"address": to_provider.url})
    response["Refresh"] = f"0; url={to_provider.url}"
    return response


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
