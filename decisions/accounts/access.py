"""Who may do what in a project, and the API tokens that identify a caller."""

import hashlib
import secrets
from dataclasses import dataclass
from enum import IntEnum

from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery

from decisions.errors import Forbidden, NotFound, NotSignedIn
from decisions.models import Membership, Project, Role, Token
from decisions.queries import prepared


class Level(IntEnum):
    PUBLIC = 0
    VIEW = 1
    PROPOSE = 2
    CONTRIBUTE = 3
    ADMIN = 4


_ROLES: dict[str, Level] = {
    Role.VIEWER: Level.VIEW,
    Role.CONTRIBUTOR: Level.CONTRIBUTE,
    Role.ADMIN: Level.ADMIN,
}
_SCOPES: dict[str, Level] = {
    Token.Scope.READ: Level.VIEW,
    Token.Scope.PROPOSE: Level.PROPOSE,
    Token.Scope.FULL: Level.ADMIN,
}
_ROLE_NEEDED = {Level.VIEW: "a member", Level.ADMIN: "an admin"}
_SIGN_IN = "Sign in, or send a token as 'Authorization: Bearer TOKEN'."


@dataclass(frozen=True)
class Caller:
    user: User | None = None
    token: Token | None = None

    def require_superuser(self) -> User:
        if self.user is None:
            raise NotSignedIn(_SIGN_IN)
        token = self.token
        if not self.user.is_superuser or (token and (token.project_id or token.scope != "full")):
            raise Forbidden("Only a site admin can do this, and not with a narrowed token.")
        return self.user


@dataclass(frozen=True)
class Access:
    project: Project
    caller: Caller
    level: Level

    @property
    def user(self) -> User | None:
        return self.caller.user

    @property
    def is_member(self) -> bool:
        return self.level >= Level.VIEW

    @property
    def can_contribute(self) -> bool:
        return self.level >= Level.CONTRIBUTE

    @property
    def is_admin(self) -> bool:
        return self.level >= Level.ADMIN

    def require(self, level: Level) -> None:
        if self.level >= level:
            return
        if self.user is None:
            raise NotSignedIn(_SIGN_IN)
        token = self.caller.token
        if token and _SCOPES[token.scope] < level:
            raise Forbidden(f"This token is narrowed to '{token.scope}': use a wider one.")
        needed = _ROLE_NEEDED.get(level, "a contributor")
        raise Forbidden(f"Only {needed} of this project can do this: ask one of its admins.")


@prepared
def _project_with_role(slug: str, user: User | None) -> QuerySet[Project]:
    role = Membership.objects.filter(project=OuterRef("pk"), user=user).values("role")
    return Project.objects.filter(slug=slug).annotate(role=Subquery(role)).order_by()


def access_to(slug: str, caller: Caller, level: Level) -> Access:
    """A private project looks the same to an outsider as one that does not exist."""
    project = next(iter(_project_with_role(slug, caller.user)), None)
    granted = _level_in(project, caller) if project else Level.PUBLIC
    if project is None or (granted == Level.PUBLIC and not project.public):
        if caller.user is None:
            raise NotSignedIn(_SIGN_IN)
        raise NotFound("There is no such project, or you are not a member of it.")
    access = Access(project, caller, granted)
    access.require(level)
    return access


def _level_in(project: Project, caller: Caller) -> Level:
    user, token = caller.user, caller.token
    if user is None or (token and token.project_id not in (None, project.pk)):
        return Level.PUBLIC
    level = Level.ADMIN if user.is_superuser else _ROLES.get(vars(project)["role"], Level.PUBLIC)
    return min(level, _SCOPES[token.scope]) if token else level


def projects_of(user: User) -> QuerySet[Project]:
    if user.is_superuser:
        return Project.objects.all()
    return Project.objects.filter(memberships__user=user)


@prepared
def _projects_by_name(member: User | None) -> QuerySet[Project]:
    projects = Project.objects.order_by("name")
    return projects if member is None else projects.filter(memberships__user=member)


def list_projects(user: User, *, as_member: bool = False) -> list[Project]:
    """`projects_of` by name. With `as_member`, a site admin too gets only those they joined."""
    return _projects_by_name(None if user.is_superuser and not as_member else user)


def digest_of(secret: str) -> str:
    # The secret is random and long, so a fast hash is enough.
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()


def create_token(
    user: User, *, name: str, scope: str = Token.Scope.FULL, project: Project | None = None
) -> str:
    """Returns the secret. Only its hash is stored, so it can be shown just once."""
    secret = f"irp_{secrets.token_urlsafe(32)}"
    user.tokens.create(name=name, scope=scope, project=project, digest=digest_of(secret))
    return secret


@prepared
def _active_token(digest: str) -> QuerySet[Token]:
    tokens = Token.objects.filter(digest=digest, user__is_active=True).select_related("user")
    names = ("user__username", "user__first_name", "user__last_name")  # a write's notifications
    return tokens.only("scope", "project", "user__is_superuser", *names)


def token_for(secret: str) -> Token | None:
    return next(iter(_active_token(digest_of(secret))), None)
