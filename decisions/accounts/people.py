"""A project's people: what they are called, and whom a typed name means.

Full names are for members' eyes. The ledger, JSON and public pages hold account names.
"""

import re
import unicodedata
from collections.abc import Collection

from django.contrib.auth.models import User
from django.db.models import QuerySet

from decisions.models import Project, Record


def full_name(user: User) -> str:
    return user.get_full_name() or user.get_username()


def signed_name(user: User) -> str:
    """For what an account did. People choose their full name, so it never stands alone."""
    name, account = full_name(user), user.get_username()
    return account if name == account else f"{name} ({account})"


def without_full_names(text: str) -> str:
    """Puts the account name in place of each `signed_name`."""
    if accounts := re.findall(r"\(([^\s()]+)\)", text):
        for user in User.objects.filter(username__in=accounts):
            text = text.replace(signed_name(user), user.get_username())
    return text


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("@")


def members_of(project: Project) -> QuerySet[User]:
    return User.objects.filter(memberships__project=project, is_active=True).order_by("username")


class Roster:
    """Every name of a project's members, read once for many look-ups.

    A visitor's roster is given `public_names`, the keys of the names that the ledger shows. It
    knows no full name and no other alias, so its answers cannot confirm a guess at one.
    """

    def __init__(self, project: Project, public_names: Collection[str] | None = None) -> None:
        self.members = list(members_of(project))
        self._accounts = {user.get_username(): user for user in self.members}
        full_names = [(user.get_full_name(), user) for user in self.members]
        aliases = list(project.aliases.select_related("user"))
        if public_names is not None:
            full_names = []
            aliases = [
                alias
                for alias in aliases
                if alias.key in public_names and alias.key != name_key(alias.user.get_full_name())
            ]
        # Later ones win, so a full name takes nothing that an admin or an account name gives.
        self._named = _unshared(full_names)
        self._named |= {name_key(alias.user.get_username()): alias.user for alias in aliases}
        self._named |= {alias.key: alias.user for alias in aliases}
        self._named |= _unshared(list(self._accounts.items()))

    def person_named(self, text: str) -> User | None:
        """An alias still holds for someone who has left, so this may be a former member."""
        return self._accounts.get(text.strip()) or self._named.get(name_key(text))

    def member_named(self, text: str) -> User | None:
        person = self.person_named(text)
        return person if person in self.members else None

    def people_in(self, owner: str) -> list[User | str]:
        """An owner may be several people with commas between. Outsiders stay as text."""
        if person := self.person_named(owner):
            return [person]
        parts = [self.person_named(part) or part.strip() for part in owner.split(",")]
        if any(isinstance(part, User) for part in parts):
            return list(dict.fromkeys(filter(None, parts)))
        return [owner] if owner else []

    def responsible_for(self, record: Record) -> User | None:
        if not record.owner:
            return next((user for user in self.members if user.pk == record.entry.user_id), None)
        owners = (each for each in self.people_in(record.owner) if isinstance(each, User))
        return next((user for user in owners if user in self.members), None)


def _unshared(names: list[tuple[str, User]]) -> dict[str, User | None]:
    """A name that two people have means neither."""
    named: dict[str, User | None] = {}
    for name, user in names:
        if key := name_key(name):
            named[key] = None if key in named else user
    return named


def member_named(project: Project, text: str) -> User | None:
    """By account name, else by an admin's alias, else by a full name that only one member has."""
    return Roster(project).member_named(text)


def responsible_for(record: Record) -> User | None:
    """Its owner, if a member. With no owner, the member who recorded it."""
    return Roster(record.project).responsible_for(record)
