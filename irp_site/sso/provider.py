"""Calls to the identity provider, and verification of its ID tokens."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import jwt
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from django.conf import settings

Document = dict[str, Any]
_CLIENT_REFUSED = (400, 401, 403)

_CLOCK_DRIFT_SECONDS = 120
# By the first two letters of an algorithm's name.
_KEY_TYPES = {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}
_CLOCK_FAULTS = (jwt.ImmatureSignatureError, jwt.ExpiredSignatureError)


def fetch(address: str, *, access_token: str = "") -> Document:
    headers = {"Authorization": f"Bearer {access_token}"} if access_token else {}
    with get_adapter().get_requests_session() as session:
        response = session.get(address, headers=headers)
    response.raise_for_status()
    if document := _document_in(response):
        return document
    raise ValueError(f"{address} did not answer with a JSON object.")


def discover(address: str) -> Document:
    discovery = fetch(address)
    if "{tenantid}" in str(discovery["issuer"]):
        raise ValueError(
            "This address serves every Entra tenant. Set IRP_OIDC_ISSUER to "
            "https://login.microsoftonline.com/TENANT-ID/v2.0, with your own tenant's id."
        )
    return discovery


def redeem(discovery: Document, client_id: str, secret: str, grant: dict[str, str]) -> Document:
    """Exchanges a code for tokens, trying each way that the secret may be expected."""
    causes = []
    for basic in _credentials_to_try(discovery, client_id, secret):
        form = grant if basic else grant | {"client_id": client_id, "client_secret": secret}
        with get_adapter().get_requests_session() as session:
            response = session.post(discovery["token_endpoint"], data=form, auth=basic)
        if response.status_code not in _CLIENT_REFUSED:
            response.raise_for_status()
        document = _document_in(response)
        if response.ok and document.get("access_token"):
            return document
        # Only these two keys are quoted, as the rest may hold tokens.
        cause = " ".join(
            str(document[key]) for key in ("error", "error_description") if key in document
        )
        causes.append(f"{'basic' if basic else 'post'}: {response.status_code} {cause:.200}")
        if response.ok or document.get("error") == "invalid_grant":
            break
    summary = "; ".join(causes).replace(grant["code"], "[hidden]")
    raise OAuth2Error(f"The provider gave no token ({summary}).")


def _credentials_to_try(
    discovery: Document, client_id: str, secret: str
) -> list[tuple[str, str] | None]:
    """Pairs for Basic authentication, and None for the secret in the form."""
    # OAuth wants the pair escaped, but not every provider unescapes it.
    escaped = (quote(client_id, safe=""), quote(secret, safe=""))
    basic: list[tuple[str, str] | None] = [*dict.fromkeys([escaped, (client_id, secret)])]
    if settings.OIDC_CLIENT_AUTH:
        return basic if settings.OIDC_CLIENT_AUTH == "basic" else [None]
    listed = discovery.get("token_endpoint_auth_methods_supported") or []
    if "client_secret_basic" in listed and "client_secret_post" not in listed:
        return basic
    return [None, *basic]


def _document_in(response: Any) -> Document:
    try:
        document = response.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def verified_claims(token: str, discovery: Document, client_id: str, secret: str) -> Document:
    """Verifies an ID token. Allauth's own check allows no clock drift and requires a `kid`."""
    try:
        header = jwt.get_unverified_header(token)
        algorithm = str(header.get("alg"))
        for key in _keys_for(algorithm, header.get("kid"), discovery, secret):
            with suppress(jwt.InvalidSignatureError):
                return _decoded(token, key, algorithm, discovery["issuer"], client_id)
    except jwt.PyJWTError as error:
        advice = " Compare the two clocks." if isinstance(error, _CLOCK_FAULTS) else ""
        raise OAuth2Error(f"The ID token is refused: {error}.{advice}") from error
    raise OAuth2Error(f"None of the provider's keys made the ID token's {algorithm:.10} signature.")


def _keys_for(algorithm: str, kid: str | None, discovery: Document, secret: str) -> Iterator[Any]:
    """Without a `kid`, any published key of the right type may be the one."""
    offered = discovery.get("id_token_signing_alg_values_supported") or []
    if algorithm.startswith("HS") and algorithm in offered:
        yield secret
    elif key_type := _KEY_TYPES.get(algorithm[:2]):
        for key in fetch(discovery["jwks_uri"])["keys"]:
            wanted = {"use": "sig", "alg": algorithm} | ({"kid": kid} if kid else {})
            if key["kty"] == key_type and all(key.get(n, v) == v for n, v in wanted.items()):
                yield jwt.PyJWK(key, algorithm).key


def _decoded(token: str, key: Any, algorithm: str, issuer: str, client_id: str) -> Document:
    claims: Document = jwt.decode(
        token,
        key,
        algorithms=[algorithm],
        issuer=issuer,
        audience=client_id,
        leeway=_CLOCK_DRIFT_SECONDS,
        options={"require": ["iss", "aud", "exp", "sub"]},
    )
    return claims
