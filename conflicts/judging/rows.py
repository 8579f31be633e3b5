"""A conflict as one row of a list."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import zip_longest
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from conflicts.judging.outcomes import side_names
from conflicts.kinds import KINDS, PLAN_KINDS
from conflicts.models import Conflict, Evidence, Judgment
from conflicts.sweeps.quotes import is_edited_out, readable
from decisions.models import Project, Record
from decisions.queries import prepared
from decisions.templatetags.ledger import marked

_STATEMENT_CHARS = 180
_RECENT = timedelta(days=300)  # an older row shows its year in place of its day


class Listing(NamedTuple):
    """What the rows of a page need besides their conflicts."""

    evidence: Mapping[int, list[Evidence]]  # by conflict
    judgments: Mapping[int, int]  # how many, by conflict
    numbers: Mapping[int, int | None]  # of the decisions, by position


class Row(NamedTuple):
    sides: list[tuple[str, str]]  # each one's short name, and its statement as HTML
    note: str
    day: str
    is_unusual: bool  # anything but plainly open
    judgments: int


@prepared
def _evidence(pks: Sequence[int]) -> QuerySet[Evidence]:
    return Evidence.objects.filter(conflict__in=Conflict.objects.filter(pk__in=pks))


@prepared
def _judged(pks: Sequence[int]) -> QuerySet[Judgment, int]:
    judgments = Judgment.objects.filter(conflict__in=Conflict.objects.filter(pk__in=pks))
    return judgments.values_list("conflict", flat=True)


@prepared
def _numbers(project: Project, seqs: Sequence[int]) -> QuerySet[Record, tuple[int, int | None]]:
    return Record.objects.filter(project=project, seq__in=seqs).values_list("seq", "number")


def listing_of(project: Project, conflicts: Sequence[Conflict]) -> Listing:
    """Takes three queries, however many conflicts there are."""
    pks = [conflict.pk for conflict in conflicts]
    evidence = defaultdict(list)
    for row in _evidence(pks):
        evidence[row.conflict_id].append(row)
    seqs = list({row.seq for rows in evidence.values() for row in rows if row.seq})
    return Listing(evidence, Counter(_judged(pks)), dict(_numbers(project, seqs)))


def row_of(conflict: Conflict, listing: Listing) -> Row:
    evidence = listing.evidence[conflict.pk]
    # One quote from each side, preferring one that has not been edited out.
    by_side: dict[str, Evidence] = {}
    for row in sorted(evidence, key=lambda row: (row.position, is_edited_out(row))):
        by_side.setdefault(row.position, row)
    quotes = list(by_side.values())
    reworded = conflict.restated.get("quotes", [])  # the earlier side first
    if reworded and conflict.origin not in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):
        quotes.sort(key=lambda row: row.seq or 0)
    sides = []
    for row, title in zip_longest(quotes, reworded[: len(quotes)]):
        text, spans = (title, []) if title else readable(row)
        if len(text) > _STATEMENT_CHARS:
            text = Truncator(text).chars(_STATEMENT_CHARS)
        number = listing.numbers.get(row.seq or 0)
        name = f"#{number}" if number else "" if row.seq else side_names([row])[0]
        sides.append((name, marked(text, spans)))
    found = conflict.created_at.astimezone(conflict.project.zone)
    return Row(
        sides,
        _note(conflict, evidence, len(sides)),
        f"{found:%b %Y}" if timezone.now() - found > _RECENT else f"{found.day} {found:%b}",
        conflict.status != Conflict.Status.OPEN or bool(conflict.verdict),
        listing.judgments.get(conflict.pk, 0),
    )


def _note(conflict: Conflict, evidence: list[Evidence], sides: int) -> str:
    """What the two statements alone do not tell."""
    if not conflict.is_settled and any(map(is_edited_out, evidence)):
        return "A quoted line has been edited"
    if conflict.origin == Conflict.Origin.PERSON:
        return f"Reported by {conflict.created_by}"
    return KINDS[conflict.kind].name if sides < 2 or conflict.kind in PLAN_KINDS else ""
