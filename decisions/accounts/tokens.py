"""API tokens. Only a hash is stored, so a token can be shown once and never again."""

import hashlib
import secrets

from django.contrib.auth.models import User

from decisions.models import Project, Token


def digest_of(secret: str) -> str:
    # The secret is random and long, so a fast hash is enough.
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()


def create_token(
    user: User, *, name: str, scope: str = Token.Scope.FULL, project: Project | None = None
) -> str:
    secret = f"irp_{secrets.token_urlsafe(32)}"
    user.tokens.create(name=name, scope=scope, project=project, digest=digest_of(secret))
    return secret


def token_for(secret: str) -> Token | None:
    tokens = Token.objects.select_related("user").filter(digest=digest_of(secret))
    return next((token for token in tokens if token.user.is_active), None)
