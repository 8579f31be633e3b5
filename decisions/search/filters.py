"""Filters, and the search in which every word must match."""

from datetime import date, timedelta
from typing import Literal, NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.http import QueryDict
from pydantic import BaseModel, Field

from decisions import limits
from decisions.accounts.people import Roster, name_key, signed_name
from decisions.errors import validated
from decisions.ledger.drafts import Day
from decisions.ledger.ids import NUMBER_MENTION
from decisions.models import Project
from decisions.models.derived import REVIEW_NOTICE_DAYS
from decisions.search.index import FACETS, LedgerView, Mask, Positions
from decisions.search.index_cache import ledger_view
from decisions.search.tokens import is_plain_word, tokenise

# Up to this many entries are checked for a literal by position; more, by one scan.
_FEW = 900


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


def _in_care_of(project: Project, view: LedgerView, username: str) -> Mask:
    """What a member owns, and what they recorded that has no owner."""
    roster = Roster(project)
    if (member := roster.member_named(username)) is None:
        return ~view.everything()
    own = project.entries.filter(user=member, seq__lte=view.head).values_list("seq", flat=True)
    # Accepting a proposal makes someone the author, but rewording or reinstating does not.
    # So a decision counts from its first version that is a decision.
    origins = view.column("first_seq").copy()
    decisions = np.flatnonzero(view.having("type", "decision") & (origins > 0))
    _, earliest, groups = np.unique(origins[decisions], return_index=True, return_inverse=True)
    origins[decisions] = decisions[earliest][groups]
    recorded = view.mask_of(np.fromiter(own, np.int64))[origins]
    for label in list(view.index.labels["owner"].values()):
        recorded &= ~view.having("owner", label)
    return recorded | owned_by(view, roster, username)


def owner_menu(view: LedgerView, roster: Roster, chosen: str, *, for_member: bool) -> OwnerMenu:
    """One option per person. Non-members see only spellings that are already in the ledger."""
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
    """The most used owner names that match no member."""
    people = (person for label in view.labels("owner") for person in roster.people_in(label))
    return sorted({person for person in people if isinstance(person, str)}, key=str.casefold)


def _identity(person: User | str) -> User | str:
    return name_key(person) if isinstance(person, str) else person


class Filters(BaseModel):
    q: str = Field(default="", max_length=limits.NAME_CHARS)
    type: str = Field(
        default="", max_length=limits.NAME_CHARS, description="One, or several with commas."
    )
    status: str = ""
    domain: str = ""
    tag: str = ""
    owner: str = ""
    member: str = Field(
        default="",
        description="A username: what they own, or recorded with no owner. For members only.",
    )
    confidence: str = ""
    source: str = ""
    since: Day = None
    until: Day = None
    as_of: Day = Field(default=None, description="Only the decisions in force on that day.")
    review: Literal["", "due", "soon"] = Field(
        default="", description=f"`soon` adds those due within {REVIEW_NOTICE_DAYS} days."
    )


def search(project: Project, filters: Filters, *, for_member: bool = False) -> Positions:
    """The positions of the entries that pass, newest first."""
    view = ledger_view(project)
    passing = passing_filters(project, view, filters, for_member=for_member)
    if filters.q.strip():
        passing = _matching(project, view, filters.q, passing)
    return view.newest_first(passing)


def passing_filters(
    project: Project, view: LedgerView, filters: Filters, *, for_member: bool
) -> Mask:
    """Applies every filter except `q`. Only a member may filter by an owner's full name."""
    passing = view.everything()
    if filters.type:
        passing &= np.any([view.having("type", type) for type in filters.type.split(",")], axis=0)
    for name in ("status", *FACETS):
        if name != "owner" and (value := getattr(filters, name)):
            passing &= view.having(name, value)
    if filters.owner:
        passing &= owned_by(view, roster_for(project, view, for_member=for_member), filters.owner)
    if filters.member:
        passing &= for_member and _in_care_of(project, view, filters.member)
    if filters.since or filters.until:
        first, last = filters.since or date.min, filters.until or date.max
        passing &= (view.days >= first.toordinal()) & (view.days <= last.toordinal())
    if filters.as_of:
        passing &= view.in_force_on(filters.as_of.toordinal())
    if filters.review:
        ahead = timedelta(REVIEW_NOTICE_DAYS if filters.review == "soon" else 0)
        due = project.records.review_due(project.today() + ahead).values_list("seq", flat=True)
        passing &= view.mask_of(np.fromiter(due, np.int64))
    return passing


def with_numbers_in(project: Project, view: LedgerView, query: str) -> Mask:
    """The entries of the decisions that the query names by number, as in "#51"."""
    if not (numbers := [int(n) for n in NUMBER_MENTION.findall(query)]):
        return np.zeros(view.head + 1, np.bool_)
    records = project.records.filter(number__in=numbers)
    return view.mask_of(np.fromiter(records.values_list("seq", flat=True), np.int64))


def _matching(project: Project, view: LedgerView, query: str, passing: Mask) -> Mask:
    """Every term must match: a word by its stem or prefix, and anything else exactly."""
    terms = query.split()
    for word in filter(is_plain_word, terms):
        for token in tokenise(word, project.language):
            passing &= view.containing(token)
    for literal in (term for term in terms if not is_plain_word(term)):
        records = project.records.filter(haystack__contains=literal.casefold())
        if np.count_nonzero(passing) <= _FEW:
            records = records.filter(seq__in=np.flatnonzero(passing).tolist())
        holders = view.mask_of(np.fromiter(records.values_list("seq", flat=True), np.int64))
        passing &= holders | with_numbers_in(project, view, literal)
    return passing


def filters_from(query: QueryDict) -> Filters:
    """Browsing shows decisions and proposals; a search looks through every entry."""
    filters = validated(Filters, query.dict())
    if filters.type == "all":
        filters.type = ""
    elif not filters.type and not filters.q:
        filters.type = "decision,proposal"
    return filters
