"""Memberships, roles and aliases, and deactivating an account."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.dispatch import Signal

from decisions.accounts.links import end_invitations_of, open_invitations
from decisions.accounts.people import member_named, members_of, name_key
from decisions.errors import BadInput, NotFound, Stale
from decisions.ledger.lock import locked
from decisions.models import Invitation, Project, Role

# Sent with `project` and `user`, once they are removed or their account is switched off.
member_left = Signal()


def add_alias(project: Project, name: str, member: User) -> None:
    """Records that a name in the ledger means this member. The ledger does not change."""
    if not (key := name_key(name)):
        raise BadInput("Give the name as it is written in the decisions.")
    with locked(project):
        members = list(members_of(project))
        if member not in members:
            raise BadInput(f"{member} is not a member of this project.")
        if any(name_key(each.get_username()) == key for each in members):
            raise BadInput(f"“{name}” is the name of a member's account, and always means them.")
        alias, _ = project.aliases.get_or_create(key=key, defaults={"name": name, "user": member})
        if alias.user != member:
            raise Stale(f"“{alias.name}” already means {alias.user}. Take that back first.")


def keep_full_name(project: Project, member: User) -> None:
    """Call before a member leaves, so that their full name still resolves to their account."""
    name = member.get_full_name()
    if name and member_named(project, name) == member:
        project.aliases.get_or_create(key=name_key(name), defaults={"name": name, "user": member})


def remove_alias(project: Project, number: int) -> None:
    project.aliases.filter(pk=number).delete()


def accept_invitation(invitation: Invitation, user: User) -> None:
    """A member keeps the higher of the two roles, except that a shared link promotes nobody."""
    project = invitation.project
    with locked(project):
        still_open = open_invitations().filter(pk=invitation.pk)
        if not still_open.exists():
            raise NotFound("This invitation has just been used or withdrawn. Ask for a new one.")
        current_roles = list(project.memberships.filter(user=user).values_list("role", flat=True))
        if not invitation.is_shared:
            still_open.delete()
        elif current_roles:
            return
        else:
            still_open.update(uses=F("uses") + 1)
        role = max([invitation.role, *current_roles], key=Role.values.index)
        project.memberships.update_or_create(user=user, defaults={"role": role})


def require_another_admin(project: Project, user: User) -> None:
    """Raises if the project would have no admin without this person."""
    admins = members_of(project).filter(
        pk__in=project.memberships.filter(role=Role.ADMIN).values("user")
    )
    if list(admins[:2]) == [user]:
        raise BadInput("A project needs an admin: make someone else one first.")


def set_role(project: Project, username: str, role: str | None) -> None:
    """Give an existing account a role, or with None remove it from the project."""
    if role is not None and role not in Role.values:
        raise BadInput(f"must be one of {', '.join(Role.values)}.", field="role")
    user = User.objects.filter(username=username).first()
    if user is None:
        raise BadInput(f"Nobody here is called {username}: send them an invitation instead.")
    with locked(project):
        admins = project.memberships.filter(role=Role.ADMIN)
        if role != Role.ADMIN and admins.filter(user=user).exists():
            require_another_admin(project, user)
            if not user.is_superuser:
                end_invitations_of(user, Project.objects.filter(pk=project.pk))
        if role is None:
            keep_full_name(project, user)
            if project.memberships.filter(user=user).delete()[0]:
                member_left.send(Project, project=project, user=user)
            project.notifications.filter(user=user).delete()
            project.followed_domains.filter(user=user).delete()
        else:
            project.memberships.update_or_create(user=user, defaults={"role": role})


def change_member(project: Project, username: str, role: str | None, *, seen: str = "") -> None:
    """`set_role` for someone who is a member now. `seen` is the role that the page showed."""
    with locked(project):
        member = project.memberships.filter(user__username=username)
        current_role = member.values_list("role", flat=True).first()
        if current_role == role:
            return
        if current_role is None:
            raise Stale(f"{username} is no longer a member. To bring them back, invite them.")
        if seen and seen != current_role:
            raise Stale(
                f"Someone has made {username} {current_role} here since you opened this page, "
                "so your change was not saved."
            )
        set_role(project, username, role)


def switch_account(person: User, *, on: bool, by: User) -> None:
    if person == by and not on:
        raise BadInput("You cannot switch off your own account.")
    with transaction.atomic():
        left = []
        if person.is_active and not on:
            left = list(Project.objects.filter(memberships__user=person))
            administered = Project.objects.all()
            if not person.is_superuser:
                administered = administered.filter(
                    memberships__user=person, memberships__role=Role.ADMIN
                )
            end_invitations_of(person, administered)
        for project in left:
            keep_full_name(project, person)
        person.is_active = on
        person.save(update_fields=["is_active"])
        for project in left:
            member_left.send(Project, project=project, user=person)
