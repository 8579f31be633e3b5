"""The settings for sign-in through OpenID Connect. Loads without the `oidc` extra."""

import os
import re
from importlib.util import find_spec
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from irp_site import environment

PROVIDER_ID = "oidc"
APPS = ["allauth", "allauth.account", "allauth.socialaccount"]
PROVIDER_APP = "allauth.socialaccount.providers.openid_connect"
_NAMES = ("IRP_OIDC_ISSUER", "IRP_OIDC_CLIENT_ID", "IRP_OIDC_CLIENT_SECRET")


def is_installed() -> bool:
    return all(map(find_spec, ("allauth", "jwt", "requests")))


def providers() -> dict[str, Any]:
    """Allauth's SOCIALACCOUNT_PROVIDERS: empty unless the operator has named a provider."""
    given = {name: os.environ.get(name, "").strip() for name in _NAMES}
    missing = [name for name, value in given.items() if not value]
    if len(missing) == len(given):
        return {}
    if missing:
        raise ImproperlyConfigured(f"Sign-in through OIDC also needs {' and '.join(missing)}.")
    if not is_installed():
        raise ImproperlyConfigured(
            "Sign-in through OIDC needs the oidc extra: run `pip install '.[oidc]'` in the clone."
        )
    app = {
        "provider_id": PROVIDER_ID,
        "name": "Single sign-on",
        "client_id": given["IRP_OIDC_CLIENT_ID"],
        "secret": given["IRP_OIDC_CLIENT_SECRET"],
        "settings": {
            "server_url": environment.address("IRP_OIDC_ISSUER").geturl(),
            "oauth_pkce_enabled": True,
        },
    }
    return {"openid_connect": {"APPS": [app]}}


def sign_up_domains() -> list[str]:
    domains = [word.lower().removeprefix("@") for word in environment.words("IRP_OIDC_DOMAINS")]
    for domain in domains:
        if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain):
            raise ImproperlyConfigured(
                f"IRP_OIDC_DOMAINS takes whole domains, such as example.org, not {domain!r}."
            )
    return domains


def client_auth() -> str:
    method = (
        os.environ.get("IRP_OIDC_CLIENT_AUTH", "").strip().lower().removeprefix("client_secret_")
    )
    if method not in ("", "basic", "post"):
        raise ImproperlyConfigured(f"IRP_OIDC_CLIENT_AUTH must be basic or post, not {method!r}.")
    return method
