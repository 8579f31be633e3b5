"""Joining a project, and changing or ending a membership."""

from django.contrib.auth.models import User

from decisions.errors import BadInput, NotFound
from decisions.ledger.lock import locked
from decisions.models import Invitation, Project, Role


def accept_invitation(invitation: Invitation, user: User) -> None:
    """A member who follows an invitation keeps the higher of the two roles."""
    project = invitation.project
    with locked(project):
        if not project.invitations.filter(pk=invitation.pk).delete()[0]:
            raise NotFound("This invitation has just been used. Ask for a new one.")
        held = project.memberships.filter(user=user).values_list("role", flat=True)
        role = max([invitation.role, *held], key=Role.values.index)
        project.memberships.update_or_create(user=user, defaults={"role": role})


def set_role(project: Project, username: str, role: str | None) -> None:
    """Give an existing account a role, or with None remove it from the project."""
    if role is not None and role not in Role.values:
        raise BadInput(f"'role' must be one of {', '.join(Role.values)}.")
    user = User.objects.filter(username=username).first()
    if user is None:
        raise BadInput(f"Nobody here is called {username}: send them an invitation instead.")
    with locked(project):
        admins = project.memberships.filter(role=Role.ADMIN).values_list("user_id", flat=True)
        if list(admins) == [user.pk] and role != Role.ADMIN:
            raise BadInput("A project needs an admin: make someone else one first.")
        if role is None:
            project.memberships.filter(user=user).delete()
        else:
            project.memberships.update_or_create(user=user, defaults={"role": role})
