"""Secret links: the first admin's, invitations and password resets.

Each keeps its secret in the query string, which the site never logs.
"""

import re
import secrets
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from decisions.accounts.access import digest_of
from decisions.errors import BadInput, NotFound
from decisions.models import Invitation, Membership, Project, Role

INVITATION_LIFE = timedelta(days=7)
_FIRST_ADMIN_LOCK = int.from_bytes(b"irp-admn")


def open_invitations(now: datetime | None = None) -> QuerySet[Invitation]:
    """Unexpired invitations whose maker is still an admin.

    The role is checked at each use, since it can also change in the Django admin.
    """
    is_project_admin = Membership.objects.filter(
        project=OuterRef("project"), user=OuterRef("made_by"), role=Role.ADMIN
    )
    may_invite = Q(made_by__is_active=True) & (
        Q(made_by__is_superuser=True) | Exists(is_project_admin)
    )
    return Invitation.objects.filter(
        may_invite | Q(made_by=None), expires_at__gt=now or timezone.now()
    )


def end_invitations_of(former_admin: User, projects: QuerySet[Project]) -> None:
    """Deletes their invitations, and those with no recorded maker, which may be theirs."""
    theirs = Q(made_by=former_admin) | Q(made_by=None)
    Invitation.objects.filter(theirs, project__in=projects).delete()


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
        if connection.vendor != "sqlite":  # SQLite already holds its write lock
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_FIRST_ADMIN_LOCK])
        require_first_admin_key(key)
        user.save()


def invitation_link(
    project: Project,
    *,
    role: str,
    invitee: str = "",
    address: str = "",
    made_by: User | None = None,
    is_shared: bool = False,
    life: timedelta = INVITATION_LIFE,
    mailed_secret: str = "",
) -> str:
    """A shared link admits any number of people, and any other link admits one."""
    if is_shared and role == Role.ADMIN:
        raise BadInput(
            "cannot be admin for a link that anyone can use. Invite admins one by one, "
            "or change their role once they have joined.",
            field="role",
        )
    secret = mailed_secret or secrets.token_urlsafe(24)
    project.invitations.create(
        role=role,
        invitee=invitee,
        address=address,
        by_mail=bool(mailed_secret),
        made_by=made_by,
        is_shared=is_shared,
        digest=digest_of(secret),
        expires_at=timezone.now() + life,
    )
    return reverse("join", query={"key": secret})


def invitation_for(key: str) -> Invitation:
    valid = open_invitations().filter(digest=digest_of(key))
    if invitation := valid.select_related("project", "made_by").first():
        return invitation
    raise NotFound("This invitation has been used or withdrawn, or has expired. Ask for a new one.")


def _reset_tokens(maker: User | None) -> PasswordResetTokenGenerator:
    """The maker is signed into the token, so a key cannot be passed off as another's."""
    tokens = PasswordResetTokenGenerator()
    if maker:
        tokens.key_salt += f" made by {maker.pk}"
    return tokens


def reset_link(user: User, *, made_by: User | None = None) -> str:
    if not user.is_active:
        raise BadInput(f"{user} is switched off: switch the account on first.")
    token = _reset_tokens(made_by).make_token(user)
    key = f"{made_by.pk}_{token}" if made_by else token
    return reverse("reset_password", query={"user": user.get_username(), "key": key})


def maker_of_reset(key: str) -> User | None:
    """The user whom the key names as its maker, if they are still a site admin."""
    named = re.match(r"([0-9]{1,9})_", key)
    site_admins = User.objects.filter(is_superuser=True, is_active=True)
    return site_admins.filter(pk=named[1]).first() if named else None


def user_to_reset(username: str, key: str) -> User:
    user = User.objects.filter(username=username, is_active=True).first()
    tokens = _reset_tokens(maker_of_reset(key))
    if user is None or not tokens.check_token(user, key.rpartition("_")[2]):
        advice = "Ask a site admin for a new one."
        if settings.EMAIL_HOST:
            advice = "For a new one, choose “Forgot your password?” on the sign-in page."
        raise NotFound(f"This link has been used or has expired. {advice}")
    return user
