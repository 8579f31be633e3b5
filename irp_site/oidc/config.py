"""The settings for sign-in through OpenID Connect. Imports nothing from the extra."""

import os
from importlib.util import find_spec
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from irp_site import environment

PROVIDER_ID = "oidc"
APPS = [
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
_NAMES = ("IRP_OIDC_ISSUER", "IRP_OIDC_CLIENT_ID", "IRP_OIDC_CLIENT_SECRET")


def providers() -> dict[str, Any]:
    """Allauth's SOCIALACCOUNT_PROVIDERS: empty unless the operator has named a provider."""
    given = {name: os.environ.get(name, "").strip() for name in _NAMES}
    missing = [name for name, value in given.items() if not value]
    if len(missing) == len(given):
        return {}
    if missing:
        raise ImproperlyConfigured(f"Sign-in through OIDC also needs {' and '.join(missing)}.")
    if not all(map(find_spec, ("allauth", "jwt", "requests"))):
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
