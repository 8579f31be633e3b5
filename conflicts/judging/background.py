"""Background facts on a conflict's page, which help a person choose a verdict."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from conflicts.models import Conflict
from conflicts.plan.plan import Capacity, Item, Plan, plan_of
from decisions.ledger.identity import IdShortener, original_entry
from decisions.ledger.lookup import at_positions
from decisions.ledger.payloads import PLAN_TYPES, VERDICT_SOURCE, text
from decisions.models import Link, Project, Record, Status
from decisions.queries import prepared
from decisions.search.index import SEARCH_ONLY
from decisions.search.index_cache import ledger_view
from decisions.search.tokens import stems

_SHOWN = 5


class Cuts(NamedTuple):
    """Work that could be removed from an overfull milestone, with the days of each item."""

    items: list[tuple[Item, float]]
    together: bool  # False where any one of them is enough


class Rank(NamedTuple):
    """A side's place on the project's priority ladder."""

    side: Record
    category: str
    place: int


@dataclass
class Background:
    planned: list[Item]  # the sides that are in the plan
    work: list[Item]  # those of them that are no milestone
    milestones: list[Item]  # the sides that are one, or else those of the work
    capacity: Capacity | None = None
    cuts: Cuts | None = None
    # Related entries between the two sides, each with its title.
    between: list[tuple[Record, str]] = field(default_factory=list)
    ranks: list[Rank] = field(default_factory=list)  # the higher first


def background_of(conflict: Conflict, sides: list[Record]) -> Background:
    planned = [side for side in sides if side.type in PLAN_TYPES]
    plan = plan_of(conflict.project) if planned else Plan([], {})
    items = [item for side in planned if (item := plan.latest(side.id)) and item.holds]
    work = [item for item in items if item.type != "milestone"]
    named = [item for item in items if item.type == "milestone"]
    milestones = named or list(dict.fromkeys(filter(None, map(plan.milestone_of, work))))
    facts = Background(items, work, milestones)
    if conflict.kind == "scope" and milestones:
        facts.capacity = next(c for c in plan.capacities() if c.milestone in milestones)
        facts.cuts = cuts_for(facts.capacity)
    if sides and not planned:
        between = _between(conflict, *sides)
        shorten_ids = IdShortener(conflict.project, (record.title for record in between))
        facts.between = [(record, shorten_ids(record.title)) for record in between]
    facts.ranks = _ranks(conflict.project.priority_ladder, sides, plan)
    return facts


def cuts_for(capacity: Capacity) -> Cuts | None:
    """Each must-have that is enough alone; failing that, the fewest that are enough together."""
    if not (excess := capacity.excess):
        return None
    left = sorted(capacity.loads["must"], key=lambda load: load[1])
    if singles := [load for load in left if round(load[1], 2) >= excess]:
        return Cuts(singles, together=False)
    chosen = []
    while left and excess > 0:
        # The largest, until a smaller one finishes the job.
        enough = next((n for n, load in enumerate(left) if load[1] >= excess), -1)
        chosen.append(left.pop(enough))
        excess = round(excess - chosen[-1][1], 2)
    return Cuts(chosen, together=True)


@prepared
def _linked_between(project: Project, low: int, high: int, key: str) -> QuerySet[Link, int]:
    links = Link.objects.filter(project=project, target=key, seq__gt=low, seq__lt=high)
    return links.values_list("seq", flat=True)


def _similar_between(project: Project, low: int, high: int, words: str) -> list[int]:
    """The last few entries that have all these words, in any form."""
    if not (wanted := stems(words, project.language)):
        return []
    view = ledger_view(project)
    found = ~view.having("status", Status.UNCONFIRMED)
    for stem in wanted:
        postings = (view.index.words.lookup(term, view.head) for term in (stem, SEARCH_ONLY + stem))
        found &= view.mask_of(np.concatenate([seqs for seqs, _ in postings]))
    seqs: list[int] = (low + 1 + np.flatnonzero(found[low + 1 : high])[-_SHOWN:]).tolist()
    return seqs


def _between(conflict: Conflict, earlier: Record, newer: Record) -> list[Record]:
    one, other = original_entry(earlier), original_entry(newer)
    project, (low, high) = conflict.project, sorted((one.seq, other.seq))
    seqs = set(_linked_between(project, low, high, one.key))
    words = " ".join(conflict.matched_on) or conflict.subject
    seqs.update(_similar_between(project, low, high, words))
    # The sides' own versions are no background, and nor is a verdict's note on another conflict.
    return [
        record
        for record in at_positions(project, sorted(seqs)[-_SHOWN:])
        if record.title not in (earlier.title, newer.title)
        and not (record.type == "note" and record.fields["source"] == VERDICT_SOURCE)
    ]


def _ranks(ladder: list[str], sides: list[Record], plan: Plan) -> list[Rank]:
    places = {name.casefold(): place for place, name in enumerate(ladder)}
    ranks = []
    for side in sides:
        owners = [side.fields]
        if side.type == "task" and (task := plan.latest(side.id)):
            owners += [requirement.fields for requirement in plan.served_by(task)]
        categories = (text(fields.get("category")).casefold() for fields in owners)
        place = min((places[name] for name in categories if name in places), default=None)
        if place is None:
            return []
        ranks.append(Rank(side, ladder[place], place))
    return sorted(ranks, key=lambda rank: rank.place)
