"""Open conflicts, counted for the list of projects."""

from datetime import date

from django import template
from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Count

from conflicts.models import Conflict
from decisions.accounts.access import projects_of
from decisions.models import Project

register = template.Library()


@register.simple_tag
def open_conflicts_by_project(user: User | AnonymousUser) -> dict[int, int]:
    """Only for the person's own projects: the public sees no conflicts."""
    if not isinstance(user, User):
        return {}
    # Projects in different time zones may disagree on the day, but on no more than three.
    by_day: dict[date, list[Project]] = {}
    for project in projects_of(user):
        by_day.setdefault(project.today(), []).append(project)
    counts: dict[int, int] = {}
    for today, projects in by_day.items():
        waiting = Conflict.objects.filter(project__in=projects).needing_attention(today)
        counts.update(waiting.order_by().values_list("project").annotate(count=Count("*")))
    return counts


@register.filter
def in_project(counts: dict[int, int], project: Project) -> int:
    return counts.get(project.pk, 0)
