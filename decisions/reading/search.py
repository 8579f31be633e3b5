"""Filters, and the search in which every word must match. `answering` takes a question."""

from datetime import date, timedelta
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from decisions import limits
from decisions.ledger.drafts import Day
from decisions.models import Project
from decisions.models.derived import REVIEW_NOTICE_DAYS
from decisions.reading.indexing import ledger_view
from decisions.reading.owners import owned_by, roster_for
from decisions.text.index import Mask, Positions
from decisions.text.ledger_index import FACETS, LedgerView
from decisions.text.tokens import is_plain_word, tokenise

# Up to this many entries are checked for a literal by position; more, by one scan.
_FEW = 900


class Filters(BaseModel):
    q: str = Field(default="", max_length=limits.NAME_CHARS)
    type: str = Field(
        default="", max_length=limits.NAME_CHARS, description="One, or several with commas."
    )
    status: str = ""
    domain: str = ""
    tag: str = ""
    owner: str = ""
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
    """By all but `q`. Only a member may name an owner by their full name."""
    passing = view.everything()
    if filters.type:
        passing &= np.any([view.having("type", type) for type in filters.type.split(",")], axis=0)
    for name in ("status", *FACETS):
        if name != "owner" and (value := getattr(filters, name)):
            passing &= view.having(name, value)
    if filters.owner:
        passing &= owned_by(view, roster_for(project, view, for_member=for_member), filters.owner)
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


def _matching(project: Project, view: LedgerView, query: str, passing: Mask) -> Mask:
    """Every piece must match: a word by its stem or its start, anything else to the letter."""
    pieces = query.split()
    for word in filter(is_plain_word, pieces):
        for token in tokenise(word, project.language):
            passing &= view.containing(token)
    for literal in (piece for piece in pieces if not is_plain_word(piece)):
        records = project.records.filter(haystack__contains=literal.casefold())
        if np.count_nonzero(passing) <= _FEW:
            records = records.filter(seq__in=np.flatnonzero(passing).tolist())
        passing &= view.mask_of(np.fromiter(records.values_list("seq", flat=True), np.int64))
    return passing
