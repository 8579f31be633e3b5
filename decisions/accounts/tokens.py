"""API tokens. Only a hash is stored, so a token can be shown once and never again."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.db import connection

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
    # Raw, and with the user's other fields deferred, as this is on every API call's path.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT u.id, u.is_superuser, u.username, t.id, t.scope, t.project_id "
            "FROM decisions_token t JOIN auth_user u ON u.id = t.user_id "
            "WHERE t.digest = %s AND u.is_active",
            [digest_of(secret)],
        )
        row = cursor.fetchone()
    if row is None:
        return None
    token = Token.from_db(connection.alias, ["id", "scope", "project_id"], row[3:])
    token.user = User.from_db(connection.alias, ["id", "is_superuser", "username"], row[:3])
    return token
