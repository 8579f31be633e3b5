"""What `conflicts` shows on the pages of `decisions`."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.db.models import Q

from conflicts.kinds import KINDS
from conflicts.models import Conflict, Evidence
from conflicts.sweeps.quotes import is_edited_out
from conflicts.sweeps.targets import period_in_words
from conflicts.tuning.metrics import Rate, current_rate
from decisions.models import Project, Record

register = template.Library()
_SHOWN = 5
_MOST_ON_AN_ENTRY = 50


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
def waiting_conflicts(project: Project) -> int:
    return project.conflicts.needing_attention(project.today()).count()


@register.inclusion_tag("judging/attention.html")
def conflicts_needing_attention(project: Project, shown: int = _SHOWN) -> dict[str, Any]:
    waiting = project.conflicts.needing_attention(project.today()).order_by("-number")
    return {"project": project, "count": waiting.count(), "conflicts": waiting[:shown]}


@register.simple_tag
def check_rate(project: Project) -> Rate:
    return current_rate(project)


@register.simple_tag
def conflicts_of(record: Record) -> list[Conflict]:
    """Those that wait for a person first."""
    found = record.project.conflicts.involving(record.seq).prefetch_related("evidence")
    is_settled = Q(status__in=(Conflict.Status.RESOLVED, Conflict.Status.DISMISSED))
    return list(found.alias(settled=is_settled).order_by("settled", "-number")[:_MOST_ON_AN_ENTRY])


@register.filter
def unsettled(conflicts: Iterable[Conflict] | None) -> list[Conflict]:
    return [conflict for conflict in conflicts or () if not conflict.is_settled]


@register.filter
def settled(conflicts: Iterable[Conflict] | None) -> list[Conflict]:
    return [conflict for conflict in conflicts or () if conflict.is_settled]


@register.filter
def one_of_each_side(evidence: Iterable[Evidence]) -> list[Evidence]:
    """A quote that still stands, where the side has one."""
    shown: dict[str, Evidence] = {}
    for row in sorted(evidence, key=lambda row: (row.position, is_edited_out(row))):
        shown.setdefault(row.position, row)
    return list(shown.values())


@register.filter
def period(since: str) -> str:
    return period_in_words(since)
