"""Links that stand in for mail: the first admin's, invitations and password resets.

Each keeps its secret in the query string, which the site never logs.
"""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from decisions.accounts.tokens import digest_of
from decisions.errors import NotFound
from decisions.models import Invitation, Project

INVITATION_LIFE = timedelta(days=7)
_FIRST_ADMIN_LOCK = int.from_bytes(b"irp-admn")


def needs_first_admin() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def _first_admin_key() -> str:
    return salted_hmac("irp-web first admin", "", algorithm="sha256").hexdigest()[:40]


def first_admin_link() -> str | None:
    if not needs_first_admin():
        return None
    return reverse("first_admin", query={"key": _first_admin_key()})


def require_first_admin_key(key: str) -> None:
    if not (needs_first_admin() and constant_time_compare(key, _first_admin_key())):
        raise NotFound("This link has been used, or is not the one that the server printed.")


def save_first_admin(user: User, key: str) -> None:
    """Of several people who use the link at once, one becomes the admin."""
    user.is_superuser = user.is_staff = True
    with transaction.atomic():
        if connection.vendor != "sqlite":  # which has taken its one write lock already
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_FIRST_ADMIN_LOCK])
        require_first_admin_key(key)
        user.save()


def invitation_link(project: Project, *, role: str, invitee: str = "") -> str:
    secret = secrets.token_urlsafe(24)
    project.invitations.create(
        role=role,
        invitee=invitee,
        digest=digest_of(secret),
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    return reverse("join", query={"key": secret})


def invitation_for(key: str) -> Invitation:
    valid = Invitation.objects.filter(digest=digest_of(key), expires_at__gt=timezone.now())
    if invitation := valid.select_related("project").first():
        return invitation
    raise NotFound("This invitation has been used or has expired. Ask for a new one.")


def reset_link(user: User) -> str:
    key = default_token_generator.make_token(user)
    return reverse("reset_password", query={"user": user.get_username(), "key": key})


def user_to_reset(username: str, key: str) -> User:
    user = User.objects.filter(username=username, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, key):
        raise NotFound("This link has been used or has expired. Ask a site admin for a new one.")
    return user
