"""A project's overview page, and its counts by month and by domain."""

import calendar
from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from conflicts.tuning.metrics import current_rate
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.ledger.lookup import briefs_at
from decisions.models import Notification, Project, Record, Status
from decisions.models.derived import RecordQuerySet
from decisions.notifications.inbox import open_items
from decisions.search.index import LedgerView, Mask
from decisions.search.index_cache import ledger_view
from decisions.web.guards import project_page

_MONTHS = 12

_NOTIFICATIONS_SHOWN = 5
_WAITING_SHOWN = 2  # of each kind
_LATEST_SHOWN = 8
_DOMAINS_SHOWN = 8


class Month(NamedTuple):
    first: date
    last: date
    decisions: int
    share: int  # of the busiest month, in percent

    @property
    def name(self) -> str:
        return f"{calendar.month_name[self.first.month]} {self.first.year}"


def _monthly_activity(project: Project) -> list[Month]:
    """The twelve months up to the latest decision, so that an old log still shows its shape."""
    view = ledger_view(project)
    days = view.days[view.decisions()]
    days = days[(days > 366) & (days <= project.today().toordinal())]
    if not len(days):
        return []
    latest = date.fromordinal(int(days.max()))
    end = latest.year * 12 + latest.month
    edges = [date(n // 12, n % 12 + 1, 1).toordinal() for n in range(end - _MONTHS, end + 1)]
    counts = np.histogram(days, bins=edges)[0].tolist()
    return [
        Month(
            date.fromordinal(edges[n]),
            min(date.fromordinal(edges[n + 1] - 1), project.today()),
            count,
            round(100 * count / max(counts)),
        )
        for n, count in enumerate(counts)
    ]


def by_domain(view: LedgerView, counted: Mask) -> list[tuple[str, int]]:
    """The domains that hold any of these entries, with how many, the busiest first."""
    postings, labels = view.index.facets["domain"], view.index.labels["domain"]
    counts = (
        (labels[key], int(np.count_nonzero(counted[postings.lookup(key, view.head)[0]])))
        for key in postings.terms()
    )
    return sorted((each for each in counts if each[1]), key=lambda each: -each[1])


class Totals(NamedTuple):
    project: Project
    in_force: int
    waiting: int


def totals_of(projects: Iterable[Project]) -> list[Totals]:
    """Counted by the database, so that listing projects loads the index of none."""
    projects = list(projects)
    records = Record.objects.filter(project__in=projects)
    in_force, waiting = _by_project(records.in_force()), _by_project(records.waiting())
    return [Totals(each, in_force.get(each.pk, 0), waiting.get(each.pk, 0)) for each in projects]


def _by_project(records: RecordQuerySet) -> dict[int, int]:
    return dict(records.order_by().values_list("project").annotate(count=Count("*")))


@project_page(Level.PUBLIC)
def overview(request: HttpRequest, access: Access) -> HttpResponse:
    project, view = access.project, ledger_view(access.project)
    decisions, proposals = view.decisions(), view.having("type", "proposal")
    in_force = decisions & view.having("status", Status.IN_FORCE)
    waiting = proposals & view.having("status", Status.PROPOSED)
    due = project.records.readable().review_due(project.today()).order_by("review_on", "seq")
    domains = view.remember("in force by domain", lambda: by_domain(view, in_force))
    context = _for_me(access)
    # The team's items would repeat the user's own, so only count them if the user has any.
    named = 0 if context["mine"] else _WAITING_SHOWN
    context |= {
        "is_empty": not (decisions | proposals).any(),
        "longest_question": limits.NAME_CHARS,
        "waiting": briefs_at(project, view.newest_first(waiting)[:named].tolist()),
        "waiting_count": int(waiting.sum()),
        "due": due[:named],
        "due_count": due.count(),
        "latest": briefs_at(project, view.newest_first(in_force, _LATEST_SHOWN).tolist()),
        "in_force": int(in_force.sum()),
        "replaced": int((decisions & view.having("status", Status.SUPERSEDED)).sum()),
        "domains": domains[:_DOMAINS_SHOWN],
        "months": _monthly_activity(project),
    }
    if access.is_member:
        conflicts = project.conflicts.needing_attention(project.today()).order_by("-number")
        context["conflicts"] = conflicts[:named]
    if access.is_admin:
        context["rate"] = current_rate(project)
    return render(request, "dashboard/overview.html", context)


def _for_me(access: Access) -> dict[str, Any]:
    """The user's open notifications, with tasks before news."""
    if access.user is None or not access.is_member:
        return {"mine": []}
    items = open_items(access.user, access.project)
    ranked = items.alias(is_news=~Q(kind__in=Notification.TASKS)).order_by("is_news", "-pk")
    mine = list(ranked[:_NOTIFICATIONS_SHOWN])
    return {"mine": mine, "mine_count": items.count() if mine else 0}
