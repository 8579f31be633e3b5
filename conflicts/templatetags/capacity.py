"""Lays out a milestone's load as a bar, in percentages of its width."""

from typing import NamedTuple

from django import template

from conflicts.plan.plan import Capacity

register = template.Library()
_LABELS = {"must": "Must", "should": "Should", "could": "Could", "wont": "Won't"}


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
