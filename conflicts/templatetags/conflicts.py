"""Formats conflicts, rates and capacity bars. Data comes from the view."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import zip_longest
from typing import Any, NamedTuple

from django import template
from django.forms import BaseForm, BoundField
from django.utils import timezone
from django.utils.text import Truncator

from conflicts.judging.outcomes import side_names
from conflicts.kinds import KINDS, PLAN_KINDS
from conflicts.models import Conflict, Evidence
from conflicts.plan.plan import Capacity
from conflicts.proposals.check_panel import Card, offered_choices
from conflicts.sweeps.passages import without_markup
from conflicts.sweeps.quotes import is_edited_out, readable
from conflicts.sweeps.targets import period_in_words
from conflicts.tuning.metrics import Rate
from decisions.templatetags.ledger import marked

register = template.Library()
_IN_VIEW = ("withdraw", "abandon", "false_positive")
_ROW_CHARS = 180
_RECENT = timedelta(days=300)  # an older row shows its year in place of its day
_LABELS = {"must": "Must", "should": "Should", "could": "Could", "wont": "Won't"}

register.filter(readable)
register.filter(without_markup)


@register.filter
def kind_name(kind: str) -> str:
    return KINDS[kind].name


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def confidence(rate: Rate) -> str:
    return "{:.0%} to {:.0%}".format(*rate.interval) if rate.interval else "–"


class ListedSides(NamedTuple):
    sides: list[tuple[str, str]]  # each one's short name, and its statement as HTML
    note: str
    day: str


@register.simple_tag
def listed_sides(conflict: Conflict, numbers: Mapping[int, int | None] | None) -> ListedSides:
    """What a row shows of a conflict. `numbers` has the decisions' numbers, by position."""
    evidence = conflict.evidence.all()
    # One quote from each side, preferring one that has not been edited out.
    rows: dict[str, Evidence] = {}
    for row in sorted(evidence, key=lambda row: (row.position, is_edited_out(row))):
        rows.setdefault(row.position, row)
    sides = []
    ordered = list(rows.values())
    reworded = conflict.restated.get("quotes", [])  # the earlier side first
    if reworded and conflict.origin not in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):
        ordered.sort(key=lambda row: row.seq or 0)
    for row, title in zip_longest(ordered, reworded[: len(ordered)]):
        text, spans = (title, []) if title else readable(row)
        number = numbers.get(row.seq) if numbers else None
        name = f"#{number}" if number else "" if row.seq else side_names([row])[0]
        text = Truncator(text).chars(_ROW_CHARS) if len(text) > _ROW_CHARS else text
        sides.append((name, marked(text, spans)))
    found = timezone.localdate(conflict.created_at)
    day = f"{found:%b %Y}" if timezone.localdate() - found > _RECENT else f"{found.day} {found:%b}"
    return ListedSides(sides, _row_note(conflict, evidence, len(sides)), day)


def _row_note(conflict: Conflict, evidence: Iterable[Evidence], sides: int) -> str:
    """What the two statements alone do not tell."""
    if not conflict.is_settled and any(map(is_edited_out, evidence)):
        return "A quoted line has been edited"
    if conflict.origin == Conflict.Origin.PERSON:
        return f"Reported by {conflict.created_by}"
    return KINDS[conflict.kind].name if sides < 2 or conflict.kind in PLAN_KINDS else ""


@register.filter
def period(since: str) -> str:
    return period_in_words(since)


class Segment(NamedTuple):
    priority: str
    label: str
    days: float
    x: str
    width: str


class Bar(NamedTuple):
    segments: list[Segment]
    limit: str  # where the capacity falls; "" if the milestone has none


@register.simple_tag
def capacity_bar(capacity: Capacity) -> Bar:
    """Lays out a milestone's load as a bar, in percentages of its width."""
    loads = [(name, label, capacity.days(name)) for name, label in _LABELS.items()]
    if unranked := sum(capacity.days(name) for name in capacity.loads if name not in _LABELS):
        loads.append(("unranked", "No priority", round(unranked, 2)))
    limit = capacity.milestone.capacity
    scale = max(sum(days for *_, days in loads), limit or 0) or 1

    def share(days: float) -> str:
        return f"{100 * days / scale:.2f}%"

    segments, start = [], 0.0
    for name, label, days in loads:
        segments.append(Segment(name, label, days, share(start), share(days)))
        start += days
    return Bar(segments, "" if limit is None else share(limit))


@register.simple_tag(takes_context=True)
def choices_on(context: template.Context, card: Card) -> dict[str, Any]:
    """Splits the verdicts that a warning offers into those in view and those under More."""
    offered = offered_choices(
        card,
        context["plan_type"],
        context["is_accepting"],
        allows_exception=card.record.seq not in context["closed_to_exceptions"],
    )
    more = [choice for choice in offered if choice.outcome not in _IN_VIEW]
    return {
        "in_view": [choice for choice in offered if choice.outcome in _IN_VIEW],
        "more": more,
        "is_more_open": any(choice.outcome == card.typed["outcome"] for choice in more),
    }


@register.filter
def fields_at_fault(form: BaseForm) -> list[BoundField]:
    """Those with errors, except the ones at the top of the page, which are in view."""
    return [f for f in form.visible_fields() if f.errors and f.name not in ("what", "instead")]
