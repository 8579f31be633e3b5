"""The list of domains, and each domain's page."""

import re
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.tuning.settings import DomainChange, change_domain
from decisions.accounts.access import Access, Level
from decisions.accounts.people import members_of
from decisions.errors import validated
from decisions.ledger.lock import locked
from decisions.ledger.payloads import key_of
from decisions.ledger.protection import protection_notice
from decisions.models import Status
from decisions.notifications.inbox import follow_only, followed_by
from decisions.projects import approver_names
from decisions.search.periods import RECENT_DAYS, recent
from decisions.web.forms import MembersField, PlainForm
from decisions.web.guards import project_page, user_of
from irp_site.dashboard.summary.changes import Changes
from irp_site.dashboard.summary.open_items import (
    in_force,
    open_conflicts,
    reviews_due,
    waiting_and_overdue,
)
from irp_site.dashboard.summary.sections import NAME_CHARS, Scope, one_line
from irp_site.dashboard.summary.views import summary_url

_DOMAINS_PER_PAGE = 50
_DECISIONS_PER_PAGE = 30
_SIDEBAR_ITEMS = 4

# Browsers and proxies drop or merge these: control characters, and a path's empty or dot segments.
_NEEDS_ESCAPING = re.compile(
    r"[\x00-\x1f\x7f\\]|%(?=[0-9A-Fa-f]{2})|^/|/(?=/|\Z)|(?<![^/])\.(?=\.?(?:/|\Z))"
)


class DomainCounts(NamedTuple):
    name: str
    in_force: int
    waiting: int
    reviews: int
    conflicts: int
    last_decided: date | None


def _counts_for(scope: Scope, domains: list[str]) -> list[DomainCounts]:
    view, conflicts = scope.view, open_conflicts(scope)
    in_force, waiting = view.in_force(), view.having("status", Status.PROPOSED)
    decisions, due = view.confirmed("decision"), view.mask_of(reviews_due(scope))
    figures = []
    for name in domains:
        seqs, _ = view.index.facets["domain"].lookup(name.casefold(), view.head)
        last_day = int(np.max(view.days[seqs[decisions[seqs]]], initial=0))
        figures.append(
            DomainCounts(
                name,
                in_force=int(in_force[seqs].sum()),
                waiting=int(waiting[seqs].sum()),
                reviews=int(due[seqs].sum()),
                conflicts=int(conflicts.in_domain(name, view.mask_of(seqs)).sum()),
                last_decided=date.fromordinal(last_day) if last_day else None,
            )
        )
    return figures


def _count_without_domain(scope: Scope) -> int:
    def count() -> int:
        left, postings = scope.view.in_force(), scope.view.index.facets["domain"]
        for key in postings.terms():
            left[postings.lookup(key, scope.view.head)[0]] = False
        return int(left.sum())

    return scope.view.remember("in force without a domain", count)


@project_page(Level.PUBLIC)
def domain_list(request: HttpRequest, access: Access) -> HttpResponse:
    scope = Scope(access)
    names, followed = scope.domain_names, _followed(access)
    page = Paginator(sorted(names), _DOMAINS_PER_PAGE).get_page(request.GET.get("page"))
    figures = _counts_for(scope, [names[key] for key in page])
    context = {
        "page": page,
        "domains": [(each, each.name.casefold() in followed) for each in figures],
        "without_domain": _count_without_domain(scope),
    }
    return render(request, "dashboard/summary/domains.html", context)


@project_page(Level.PUBLIC, methods=("GET", "POST"))
def domain_page(request: HttpRequest, access: Access, domain: str) -> HttpResponse:
    scope = Scope(access, domain)
    if request.method == "POST":
        return _follow(request, scope)
    decisions, lately = in_force(scope), recent(scope.today)
    page = Paginator(range(len(decisions)), _DECISIONS_PER_PAGE).get_page(request.GET.get("page"))
    changed = Changes(scope, lately).sections()
    context = {
        "domain": key_of(scope.domain),
        "page": page,
        "in_force": decisions.excerpt(_DECISIONS_PER_PAGE, (page.number - 1) * _DECISIONS_PER_PAGE),
        "waiting": [each.excerpt(_SIDEBAR_ITEMS) for each in waiting_and_overdue(scope) if each],
        "changed": [each.excerpt(_SIDEBAR_ITEMS) for each in changed if each],
        "recent_days": RECENT_DAYS,
        "address": summary_url(scope, lately),
        "protection": access.is_member and _protection(scope),
        "is_followed": scope.domain.casefold() in _followed(access),
        # A site admin may read a project without being one of its members.
        "can_follow": access.is_member and access.project.memberships.filter(user=access.user),
    }
    return render(request, "dashboard/summary/domain.html", context)


def _protection(scope: Scope) -> str:
    name = scope.project.protected_domain({"domain": scope.domain})
    return protection_notice(scope.project, [name] if name else [], "a change here")


@project_page(Level.ADMIN, methods=("GET", "POST"))
def domain_approvers_page(request: HttpRequest, access: Access, domain: str) -> HttpResponse:
    project, domain = access.project, Scope(access, domain).domain
    named = approver_names(project, domain)
    data = request.POST if request.method == "POST" else None
    form = PlainForm(data, initial={"approvers": named})
    form.fields["approvers"] = MembersField(project, label="Approvers", required=False)
    if form.is_valid():
        with form.catching_refusals():
            names = [user.get_username() for user in form.cleaned_data["approvers"]]
            change = validated(DomainChange, {"approvers": names})
            change_domain(project, domain, change, user=access.user)
            messages.success(request, "The approvers are saved." if names else "It is unprotected.")
            return redirect("domain", project.slug, domain)
    gone = set(named).difference(members_of(project).values_list("username", flat=True))
    context = {"domain": key_of(domain), "form": form, "gone": sorted(gone)}
    status = 400 if form.errors else 200
    return render(request, "dashboard/summary/domain_approvers.html", context, status=status)


def _followed(access: Access) -> list[str]:
    return followed_by(access.project, access.user) if access.user and access.is_member else []


def _follow(request: HttpRequest, scope: Scope) -> HttpResponse:
    """The form sends the wanted state, not a toggle, so sending it twice does no harm."""
    scope.access.require(Level.VIEW)
    project, user, key = scope.project, user_of(request), scope.domain.casefold()
    is_wanted, name = request.POST.get("follow") == "yes", one_line(scope.domain, NAME_CHARS)
    with locked(project):
        others = set(followed_by(project, user)) - {key}
        follow_only(project, user, others | {key} if is_wanted else others)
    if is_wanted:
        messages.success(request, f"You follow {name}. Its new decisions will appear in For me.")
    else:
        messages.success(request, f"You no longer follow {name}.")
    return redirect(request.get_full_path())


class DomainConverter:
    """A domain's name as the last part of a URL."""

    regex = ".+"

    def to_python(self, value: str) -> str:
        if not (name := unquote(value.rstrip("/"))):
            raise ValueError("An address that names no domain")
        return name

    def to_url(self, value: object) -> str:
        return _NEEDS_ESCAPING.sub(lambda found: f"%{ord(found[0]):02X}", key_of(str(value)))
