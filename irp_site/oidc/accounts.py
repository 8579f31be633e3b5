"""The account that belongs to a person whom the provider vouches for."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from decisions.errors import Forbidden, Stale
from irp_site.oidc.addresses import verified_address
from irp_site.oidc.details import fill_blanks

_LONGEST_STEM = 100
_MARK_DIGITS = 6
_NAME_CLAIMS = ("preferred_username", "email", "name", "upn")  # AD FS may send only the last
_GOOGLE = ("https://accounts.google.com", "accounts.google.com")


def account_for(issuer: str, subject: str, claims: dict[str, Any]) -> User:
    """Matched by issuer and subject alone: people can often choose their own name and e-mail."""
    user = _found_or_made(issuer, subject, claims)
    fill_blanks(user, claims)
    return user


def identifies_someone(claims: dict[str, Any]) -> bool:
    """Whether an ID token is enough to find an account, or to name a new one."""
    known = SocialAccount.objects.filter(provider=claims["iss"], uid=claims["sub"])
    return any(map(claims.get, _NAME_CLAIMS)) or bool(known.exists())


def _found_or_made(issuer: str, subject: str, claims: dict[str, Any]) -> User:
    identity = {"provider": issuer, "uid": subject}
    known = User.objects.filter(pk__in=SocialAccount.objects.filter(**identity).values("user"))
    if user := known.first():
        return user
    address = verified_address(claims)
    _require_welcome(issuer, address, claims)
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


def _require_welcome(issuer: str, address: str, claims: dict[str, Any]) -> None:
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
    wish = address or next(filter(None, map(claims.get, _NAME_CLAIMS)), "")
    wish = unicodedata.normalize("NFKC", str(wish)).partition("@")[0]
    stem = re.sub(r"[^\w.+-]+", "-", wish).strip("-")[:_LONGEST_STEM] or "user"
    marked = f"{stem}-{hashlib.sha256(identity.encode()).hexdigest()[:_MARK_DIGITS]}"
    yield marked
    yield from (f"{marked}-{n}" for n in count(2))
