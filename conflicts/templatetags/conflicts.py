"""Formats conflicts, rates and capacity bars. Data comes from the view."""

from functools import lru_cache
from typing import Any, NamedTuple

from django import template
from django.forms import BaseForm, BoundField
from django.utils.html import format_html
from django.utils.safestring import SafeString

from conflicts.judging.outcomes import KEEPING
from conflicts.judging.rows import conflict_badge
from conflicts.kinds import KINDS
from conflicts.plan.plan import Capacity
from conflicts.proposals.check_panel import Card, Word, offered_choices
from conflicts.sweeps.passages import without_markup
from conflicts.sweeps.targets import period_in_words
from conflicts.tuning.metrics import Rate

register = template.Library()
_IN_VIEW = ("withdraw", "abandon", "false_positive")
_LABELS = {"must": "Must", "should": "Should", "could": "Could", "wont": "Won't"}
_WORD_MARKUP = {
    "shared": '<mark title="Shared, as “{stem}”">{written}</mark> ',
    "dropped": '<del title="Dropped as a stopword">{written}</del> ',
    "kept": '<span title="Kept, as “{stem}”">{written}</span> ',
}

register.filter(conflict_badge)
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


@register.simple_tag
def word_list(words: list[Word]) -> str:
    """Built here, since a check shows hundreds of words after every pause in typing."""
    return SafeString("".join(map(_word, words)))


@lru_cache(maxsize=4096)
def _word(word: Word) -> str:
    return format_html(_WORD_MARKUP[word.status], written=word.written, stem=word.stem)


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
    if card.record == context.get("successor"):  # the form already asks whether that one ends
        offered = [choice for choice in offered if choice.outcome not in KEEPING]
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
