"""A project's overview page, and its counts by month and by domain."""

import calendar
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from conflicts.models import Conflict
from conflicts.tuning.metrics import current_rate
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.ledger.identity import IdShortener
from decisions.ledger.lookup import briefs_at
from decisions.models import Notification, Project, Record, Status
from decisions.notifications.inbox import open_items, tasks_first
from decisions.queries import count_of, prepared
from decisions.search.index import LedgerView, Mask
from decisions.web.context import lookups_of
from decisions.web.guards import project_page
from decisions.web.rows import hue_of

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


def _monthly_activity(view: LedgerView, today: date) -> tuple[Month, ...]:
    """The twelve months up to the latest decision, so that an old log still shows its shape."""
    days = view.days[view.decisions()]
    days = days[(days > 366) & (days <= today.toordinal())]
    if not len(days):
        return ()
    latest = date.fromordinal(int(days.max()))
    end = latest.year * 12 + latest.month
    edges = [date(n // 12, n % 12 + 1, 1).toordinal() for n in range(end - _MONTHS, end + 1)]
    counts = np.histogram(days, bins=edges)[0].tolist()
    return tuple(
        Month(
            date.fromordinal(edges[n]),
            min(date.fromordinal(edges[n + 1] - 1), today),
            count,
            round(100 * count / max(counts)),
        )
        for n, count in enumerate(counts)
    )


def by_domain(view: LedgerView, counted: Mask) -> list[tuple[str, int]]:
    """The domains that hold any of these entries, with how many, the busiest first."""
    postings, labels = view.index.facets["domain"], view.index.labels["domain"]
    counts = (
        (labels[key], int(np.count_nonzero(counted[postings.lookup(key, view.head)[0]])))
        for key in postings.terms()
    )
    return sorted((each for each in counts if each[1]), key=lambda each: -each[1])


class _Figures(NamedTuple):
    """What the overview takes from the index."""

    is_empty: bool
    in_force: int
    replaced: int
    waiting_count: int
    waiting: list[int]  # positions, the newest first
    latest: list[int]
    domains: list[tuple[str, int]]
    months: tuple[Month, ...]


def _figures(view: LedgerView, today: date) -> _Figures:
    decisions, proposals = view.decisions(), view.having("type", "proposal")
    in_force = decisions & view.having("status", Status.IN_FORCE)
    waiting = proposals & view.having("status", Status.PROPOSED)
    return _Figures(
        is_empty=not (decisions | proposals).any(),
        in_force=int(in_force.sum()),
        replaced=int((decisions & view.having("status", Status.SUPERSEDED)).sum()),
        waiting_count=int(waiting.sum()),
        waiting=view.newest_first(waiting)[:_WAITING_SHOWN].tolist(),
        latest=view.newest_first(in_force, _LATEST_SHOWN).tolist(),
        domains=by_domain(view, in_force)[:_DOMAINS_SHOWN],
        months=_monthly_activity(view, today),
    )


@prepared
def _first_due(project: Project, today: date) -> QuerySet[Record]:
    due = Record.objects.readable().filter(project=project).review_due(today)
    return due.order_by("review_on", "seq")[:_WAITING_SHOWN]


@prepared
def _due_count(project: Project, today: date) -> QuerySet[Record, int]:
    return count_of(Record.objects.filter(project=project).review_due(today))


@prepared
def _newest_conflicts(project: Project, today: date) -> QuerySet[Conflict]:
    conflicts = Conflict.objects.filter(project=project).needing_attention(today)
    return conflicts.defer("checked").order_by("-number")[:_WAITING_SHOWN]


@prepared
def _own_items(user: User, project: Project) -> QuerySet[Notification]:
    return tasks_first(open_items(user, project))[:_NOTIFICATIONS_SHOWN]


@prepared
def _own_count(user: User, project: Project) -> QuerySet[Notification, int]:
    return count_of(open_items(user, project))


@project_page(Level.PUBLIC)
def overview(request: HttpRequest, access: Access) -> HttpResponse:
    project, user, lookups = access.project, access.user, lookups_of(request)
    view, today = lookups.view_of(project), project.today()
    figures = view.remember(("overview", today), lambda: _figures(view, today))
    context: dict[str, Any] = figures._asdict() | {
        "longest_question": limits.NAME_CHARS,
        "due_count": _due_count(project, today)[0],
        "waiting": [],
        "latest": briefs_at(project, figures.latest),
        "domains": tuple((name, n, hue_of(lookups, project, name)) for name, n in figures.domains),
    }
    if user and access.is_member and (mine := _own_items(user, project)):
        shorten_ids = IdShortener(project, (item.text for item in mine))
        for item in mine:
            item.text = shorten_ids(item.text)  # for display: it is not saved
        context |= {"mine": mine, "mine_count": _own_count(user, project)[0]}
    else:  # beside the user's own items, the team's would repeat them
        context["waiting"] = briefs_at(project, figures.waiting)
        context["due"] = _first_due(project, today) if context["due_count"] else []
        context["conflicts"] = _newest_conflicts(project, today) if access.is_member else []
    if access.is_admin:
        context["rate"] = current_rate(project)
    return render(request, "dashboard/overview.html", context)
