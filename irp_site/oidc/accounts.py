"""The account that belongs to a person whom the provider vouches for."""

import re
import unicodedata
from itertools import count
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction


def account_for(issuer: str, subject: str, claims: dict[str, Any]) -> User:
    """Matched by issuer and subject alone: people can often choose their own name and e-mail."""
    identity = {"provider": issuer, "uid": subject}
    known = User.objects.filter(pk__in=SocialAccount.objects.filter(**identity).values("user"))
    if user := known.first():
        return user
    try:
        with transaction.atomic():
            user = User.objects.create_user(_free_name(claims))
            SocialAccount.objects.create(user=user, **identity)
    except IntegrityError:  # the same person, in another tab
        return known.get()
    return user


def _free_name(claims: dict[str, Any]) -> str:
    wish = str(claims.get("preferred_username") or claims.get("email") or claims.get("name") or "")
    wish = unicodedata.normalize("NFKC", wish).partition("@")[0]
    stem = re.sub(r"[^\w.+-]+", "-", wish).strip("-")[:100] or "user"
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())
