"""Finds or creates the account for a provider's claims, and fills in its details."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, transaction

from decisions.accounts.people import checked_full_name
from decisions.errors import BadInput, Forbidden, Stale

# Entra has no `email_verified`; its `xms_edov` says that the address's domain is verified.
_VERIFIED_FLAGS = ("email_verified", "xms_edov")
_LONGEST_ADDRESS = 254

_NAME_PARTS = ("given_name", "family_name")

_LONGEST_STEM = 100
_SUFFIX_DIGITS = 6
_NAME_CLAIMS = ("preferred_username", "email", "name", "upn")  # AD FS may send only the last
_GOOGLE = ("https://accounts.google.com", "accounts.google.com")


def verified_address(claims: dict[str, Any]) -> str:
    """The verified e-mail address in lower case, or "". Some providers send the flag as text."""
    address = claims.get("email")
    verified = any(str(claims.get(flag)).lower() in ("true", "1") for flag in _VERIFIED_FLAGS)
    # ASCII alone, since letters of other scripts can pass for a colleague's.
    if not (verified and isinstance(address, str) and address.isascii()):
        return ""
    try:
        validate_email(address)
    except ValidationError:
        return ""
    return address.lower() if len(address) <= _LONGEST_ADDRESS else ""


def merged_claims(signed: dict[str, Any], userinfo: dict[str, Any]) -> dict[str, Any]:
    """One source's flag never verifies the other's address."""
    claims = {name: v for name, v in (userinfo | signed).items() if name not in _VERIFIED_FLAGS}
    address = verified_address(signed) or verified_address(userinfo)
    return claims | ({"email": address, "email_verified": True} if address else {})


def fill_blanks(user: User, claims: dict[str, Any]) -> None:
    """Fills in a missing full name or address. A name that would be refused is skipped."""
    parts = [claims.get("name")] if claims.get("name") else map(claims.get, _NAME_PARTS)
    name = " ".join(part for part in parts if isinstance(part, str))
    account = User.objects.filter(pk=user.pk)
    if name and not user.get_full_name():
        with suppress(BadInput):
            # Directories often add a department in brackets.
            user.first_name = checked_full_name(user, re.sub(r"\([^()]*\)", " ", name))
            account.update(first_name=user.first_name)
    if not user.email and (address := verified_address(claims)):
        user.email = address
        account.update(email=address)


def account_for(issuer: str, subject: str, claims: dict[str, Any]) -> User:
    """Matched by issuer and subject alone: people can often choose their own name and e-mail."""
    user = _get_or_create_user(issuer, subject, claims)
    fill_blanks(user, claims)
    return user


def identifies_someone(claims: dict[str, Any]) -> bool:
    """Whether an ID token is enough to find an account, or to name a new one."""
    known = SocialAccount.objects.filter(provider=claims["iss"], uid=claims["sub"])
    return any(map(claims.get, _NAME_CLAIMS)) or bool(known.exists())


def _get_or_create_user(issuer: str, subject: str, claims: dict[str, Any]) -> User:
    identity = {"provider": issuer, "uid": subject}
    known = User.objects.filter(pk__in=SocialAccount.objects.filter(**identity).values("user"))
    if user := known.first():
        return user
    address = verified_address(claims)
    _require_allowed_domain(issuer, address, claims)
    names = _names_for(address, claims, f"{issuer} {subject}")
    try:
        with transaction.atomic():
            name = next(n for n in names if not User.objects.filter(username__iexact=n).exists())
            user = User.objects.create_user(name, email=address)
            SocialAccount.objects.create(user=user, **identity)
    except IntegrityError:
        if user := known.first():  # the same person, in another tab
            return user
        raise Stale("Someone else took your name at the same moment. Sign in again.") from None
    return user


def _require_allowed_domain(issuer: str, address: str, claims: dict[str, Any]) -> None:
    if not settings.OIDC_DOMAINS:
        return
    advice = "Use your work account, or ask an admin for an invitation and choose a password."
    if not address:
        raise Forbidden(f"Your provider has not verified your e-mail address. {advice}")
    if (domain := address.rpartition("@")[2]) not in settings.OIDC_DOMAINS:
        raise Forbidden(f"Addresses at {domain} cannot sign up here. {advice}")
    # A personal Google account can be opened on any address, and outlasts the job that gave it.
    # `hd` names the organisation that manages an account. Gmail's own have none.
    is_managed = str(claims.get("hd")).lower() in settings.OIDC_DOMAINS
    if issuer in _GOOGLE and domain != "gmail.com" and not is_managed:
        raise Forbidden(f"This Google account is not managed by your organisation. {advice}")


def _names_for(address: str, claims: dict[str, Any], identity: str) -> Iterator[str]:
    """Best first. A bare name such as `ana` goes only to an address in the operator's domains."""
    if re.fullmatch(rf"[\w.+@-]{{1,{_LONGEST_STEM}}}", address):
        if settings.OIDC_DOMAINS:
            yield address.partition("@")[0]
        yield address
    preferred = address or next(filter(None, map(claims.get, _NAME_CLAIMS)), "")
    preferred = unicodedata.normalize("NFKC", str(preferred)).partition("@")[0]
    stem = re.sub(r"[^\w.+-]+", "-", preferred).strip("-")[:_LONGEST_STEM] or "user"
    with_suffix = f"{stem}-{hashlib.sha256(identity.encode()).hexdigest()[:_SUFFIX_DIGITS]}"
    yield with_suffix
    yield from (f"{with_suffix}-{n}" for n in count(2))
