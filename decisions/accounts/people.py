"""A project's people: what they are called, and whom a typed name means.

Only members see full names. The ledger, JSON and public pages hold account names.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from decisions.errors import BadInput
from decisions.ledger.identity import author_entry
from decisions.models import MemberAlias, Project, Record
from decisions.queries import prepared

# The sizes of Django's columns. `first_name` holds the whole name, as not every name has two parts.
FULL_NAME_CHARS = 150
ADDRESS_CHARS = 254
_BRACKETS_AND_INVISIBLE = ("Ps", "Pe", "Cc", "Cf", "Cs")
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling
_ACCENTS = re.compile("[\u0300-\u036f]")


def full_name(user: User) -> str:
    return user.get_full_name() or user.get_username()


def signed_name(user: User) -> str:
    """Full name and account name, for attribution: people choose their own full name."""
    name, account = full_name(user), user.get_username()
    return account if name == account else f"{name} ({account})"


@prepared
def _accounts_named(names: Collection[str]) -> QuerySet[User]:
    return User.objects.filter(username__in=names)


def without_full_names(text: str) -> str:
    """Puts the account name in place of each `signed_name`."""
    if accounts := re.findall(r"\(([^\s()]+)\)", text):
        for user in _accounts_named(accounts):
            text = text.replace(signed_name(user), user.get_username())
    return text


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("@")


def members_of(project: Project) -> QuerySet[User]:
    return User.objects.filter(memberships__project=project, is_active=True).order_by("username")


@prepared
def list_members(project: Project) -> QuerySet[User]:
    return members_of(project).defer("password", "last_login", "date_joined")


@prepared
def _aliases(project: Project) -> QuerySet[MemberAlias]:
    return MemberAlias.objects.filter(project=project).select_related("user")


class Roster:
    """Every name of a project's members, read once for many look-ups.

    A visitor's roster is given `public_names`, the keys of the names that the ledger shows. It
    knows no full name and no other alias, so it cannot be used to confirm a guess at one.
    `including` counts as a member even if their account is switched off.
    """

    def __init__(
        self,
        project: Project,
        public_names: Collection[str] | None = None,
        *,
        including: User | None = None,
    ) -> None:
        self.members = list_members(project)
        if including and including not in self.members:
            self.members.append(including)
        self._accounts = {user.get_username(): user for user in self.members}
        self._project, self._public_names = project, public_names

    @cached_property
    def _named(self) -> dict[str, User | None]:
        full_names = [(user.get_full_name(), user) for user in self.members]
        aliases, public_names = _aliases(self._project), self._public_names
        if public_names is not None:
            full_names = []
            aliases = [
                alias
                for alias in aliases
                if alias.key in public_names and alias.key != name_key(alias.user.get_full_name())
            ]
        # Later ones win: account names override aliases, which override full names.
        named = _unambiguous(full_names)
        named |= {name_key(alias.user.get_username()): alias.user for alias in aliases}
        named |= {alias.key: alias.user for alias in aliases}
        return named | _unambiguous(list(self._accounts.items()))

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

    def full_names(self, owner: str) -> str:
        people = self.people_in(owner)
        return ", ".join(each if isinstance(each, str) else full_name(each) for each in people)

    def resolved_owner(self, typed: str) -> str:
        """Puts the account name in place of a first name that only one member has.

        This is for text that was just typed. A stored owner must not change with the members.
        """
        if self.person_named(typed):
            return typed
        by_first_name = _unambiguous(
            [(user.get_full_name().partition(" ")[0], user) for user in self.members]
        )
        parts = [part.strip() for part in typed.split(",")]
        meant = [None if self.person_named(p) else by_first_name.get(name_key(p)) for p in parts]
        names = (u.get_username() if u else part for part, u in zip(parts, meant, strict=True))
        # "Smith, Priya" is one outsider, so every part of a list must be someone known.
        is_known = all(u or self.person_named(p) for p, u in zip(parts, meant, strict=True))
        return ", ".join(names) if is_known and any(meant) else typed

    def responsible_for(self, record: Record) -> User | None:
        if not record.owner:
            author = author_entry(record).user_id
            return next((user for user in self.members if user.pk == author), None)
        owners = (each for each in self.people_in(record.owner) if isinstance(each, User))
        return next((user for user in owners if user in self.members), None)


def _unambiguous(names: list[tuple[str, User]]) -> dict[str, User | None]:
    """A name that two people have means neither."""
    named: dict[str, User | None] = {}
    for name, user in names:
        if key := name_key(name):
            named[key] = None if key in named else user
    return named


def member_named(project: Project, text: str) -> User | None:
    """By account name, else by an admin's alias, else by a full name that only one member has."""
    return Roster(project).member_named(text)


def resolved_owner(project: Project, typed: str) -> str:
    return typed and Roster(project).resolved_owner(typed)


def responsible_for(record: Record) -> User | None:
    """Its owner, if a member. With no owner, the member who recorded it."""
    return Roster(record.project).responsible_for(record)


def checked_full_name(user: User, typed: str, *, joining: Project | None = None) -> str:
    """The normalised name. Raises `BadInput` if it is invalid or resembles someone else's."""
    name = " ".join(typed.split())
    if not name or name == user.get_full_name():
        return name
    if len(name) > FULL_NAME_CHARS:
        raise BadInput(f"A name can have at most {FULL_NAME_CHARS} characters.")
    characters = set(unicodedata.normalize("NFKC", name)).difference(_JOINERS)
    if "@" in characters or any(
        unicodedata.category(char) in _BRACKETS_AND_INVISIBLE for char in characters
    ):
        raise BadInput("Leave out brackets, @ and invisible characters.")
    if not _letters(name):
        raise BadInput("A name needs at least one letter.")
    accounts = User.objects.exclude(pk=user.pk).values_list("username", flat=True)
    taken = _chosen_names(user, joining) | set(map(_letters, accounts))
    if any(_letters(part) in taken - {""} for part in (name, *name.split(","))):
        raise BadInput("Someone else here goes by that name. Add a middle name or an initial.")
    return name


def require_free_account_name(name: str, *, joining: Project | None = None) -> None:
    if _letters(name) in _chosen_names(User(), joining) - {""}:
        raise BadInput("Someone else here goes by that name. Choose another.")


def require_may_change_address(user: User, address: str, password: str) -> None:
    """Whoever holds the address can reset the password, so a session alone is not enough."""
    if address != user.email and user.has_usable_password() and not user.check_password(password):
        raise BadInput("To change your e-mail address, give your current password.")


def change_details(user: User, *, full_name: str, address: str, password: str = "") -> None:
    require_may_change_address(user, address, password)
    name = checked_full_name(user, full_name)
    if name != user.get_full_name():
        user.first_name, user.last_name = name, ""
    user.email = address
    user.save(update_fields=["first_name", "last_name", "email"])


def _chosen_names(user: User, joining: Project | None) -> set[str]:
    """Other people's full names, and their aliases in the projects that this person is in."""
    shared = Q(project__in=user.memberships.values("project") if user.pk else [])
    aliases = MemberAlias.objects.filter(shared | Q(project=joining)).exclude(user=user.pk)
    others = User.objects.exclude(pk=user.pk).values_list("first_name", "last_name")
    return set(map(_letters, [*map("".join, others), *aliases.values_list("name", flat=True)]))


def _letters(name: str) -> str:
    """What is left of a name without its case, accents, spaces and punctuation."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold())
    return "".join(char for char in plain if unicodedata.category(char)[0] in "LMN")
