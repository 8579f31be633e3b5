"""The owner filter, which takes all the spellings of a member for one person."""

from typing import NamedTuple

from django.contrib.auth.models import User

from decisions.accounts.people import Roster, name_key, signed_name
from decisions.models import Project
from decisions.text.index import Mask
from decisions.text.ledger_index import LedgerView


class OwnerMenu(NamedTuple):
    options: list[tuple[str, str]]
    chosen: str


def roster_for(project: Project, view: LedgerView, *, for_member: bool) -> Roster:
    if for_member:
        return Roster(project)
    labels = list(view.index.labels["owner"].values())
    return Roster(project, {name_key(name) for each in labels for name in (each, *each.split(","))})


def owned_by(view: LedgerView, roster: Roster, name: str) -> Mask:
    wanted = _identity(roster.person_named(name) or name)
    mask = view.having("owner", name)
    for label in list(view.index.labels["owner"].values()):
        if wanted in map(_identity, roster.people_in(label)):
            mask |= view.having("owner", label)
    return mask


def owner_menu(project: Project, view: LedgerView, chosen: str, *, for_member: bool) -> OwnerMenu:
    """Each person once. The public gets one of the spellings that the ledger already shows."""
    roster = roster_for(project, view, for_member=for_member)
    options: dict[User | str, tuple[str, str]] = {}
    for label in view.labels("owner"):
        for person in roster.people_in(label):
            if isinstance(person, str):
                option = person, person
            elif for_member:
                option = person.get_username(), signed_name(person)
            else:
                spellings = (part.strip() for part in (label, *label.split(",")))
                spelt = next(each for each in spellings if roster.person_named(each) == person)
                option = spelt, spelt
            options.setdefault(_identity(person), option)
    current = options.get(_identity(roster.person_named(chosen) or chosen))
    listed = sorted(options.values(), key=lambda option: option[1].casefold())
    return OwnerMenu(listed, current[0] if current else chosen)


def unmatched_owners(view: LedgerView, roster: Roster) -> list[str]:
    """The most used names that mean no member."""
    people = (person for label in view.labels("owner") for person in roster.people_in(label))
    return sorted({person for person in people if isinstance(person, str)}, key=str.casefold)


def _identity(person: User | str) -> User | str:
    return name_key(person) if isinstance(person, str) else person
