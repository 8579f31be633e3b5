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
from django.urls import reverse
from django.utils.html import format_html

from conflicts.tuning.settings import DomainChange, change_domain
from decisions.accounts.access import Access, Level
from decisions.accounts.people import members_of
from decisions.errors import BadInput, validated
from decisions.formatting import listed
from decisions.ledger.lock import locked
from decisions.ledger.payloads import key_of, text
from decisions.ledger.protection import protection_notice
from decisions.ledger.sign_off import sign_offs_in
from decisions.models import Project, Status
from decisions.notifications.inbox import follow_only, followed_by
from decisions.projects import approver_names
from decisions.search.periods import RECENT_DAYS, recent
from decisions.web.forms import MembersField, PlainForm, on_screen
from decisions.web.guards import project_page, user_of
from irp_site.dashboard.summary.changes import Changes
from irp_site.dashboard.summary.open_items import (
    in_force,
    open_conflicts,
    reviews_due,
    still_open,
)
from irp_site.dashboard.summary.report import total_of
from irp_site.dashboard.summary.rows import item_rows
from irp_site.dashboard.summary.sections import NAME_CHARS, NO_DOMAIN, Excerpt, Scope, one_line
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


@project_page(Level.PUBLIC, methods=("GET", "POST"))
def domain_list(request: HttpRequest, access: Access) -> HttpResponse:
    scope = Scope(access)
    if request.method == "POST":
        return _create_domain(request, scope)
    names, followed = scope.domain_names, _followed(access)
    page = Paginator(sorted(names), _DOMAINS_PER_PAGE).get_page(request.GET.get("page"))
    protected = access.project.domain_approvers if access.is_member else {}
    figures = _counts_for(scope, [names[key] for key in page])
    context = {
        "page": page,
        "domains": [
            (each, each.name.casefold() in followed, each.name.casefold() in protected)
            for each in figures
        ],
        "without_domain": np.count_nonzero(
            scope.codes.of_entry[scope.view.in_force()] == NO_DOMAIN
        ),
    }
    return render(request, "dashboard/summary/domains.html", context)


def _create_domain(request: HttpRequest, scope: Scope) -> HttpResponse:
    scope.access.require(Level.ADMIN)
    project, typed = scope.project, " ".join(text(request.POST.get("domain")).split())
    is_new = typed.casefold() not in scope.domain_names
    try:
        name = change_domain(project, typed, DomainChange(), user=scope.access.user)["name"]
    except BadInput as refusal:
        messages.error(request, on_screen(refusal))
        return redirect("domains", project.slug)
    messages.success(request, f"{name} is {'now' if is_new else 'already'} a domain.")
    return redirect("domain", project.slug, name)


@project_page(Level.PUBLIC, methods=("GET", "POST"))
def domain_page(request: HttpRequest, access: Access, domain: str) -> HttpResponse:
    scope = Scope(access, domain)
    if request.method == "POST":
        return _follow(request, scope)
    conflicts, lately = open_conflicts(scope), recent(scope.today)
    decisions = in_force(scope, conflicts)
    page = Paginator(range(len(decisions)), _DECISIONS_PER_PAGE).get_page(request.GET.get("page"))
    shown = decisions.excerpt(_DECISIONS_PER_PAGE, (page.number - 1) * _DECISIONS_PER_PAGE)
    # What was decided lately is at the top of what is in force.
    _, *changes = Changes(scope).sections(lately)
    waiting = [each.excerpt(_SIDEBAR_ITEMS) for each in still_open(scope, conflicts) if each]
    changed = [each.excerpt(_SIDEBAR_ITEMS) for each in changes if each]
    context = {
        "domain": key_of(scope.domain),
        "hue": scope.codes.hues[scope.code or NO_DOMAIN],
        "page": page,
        "in_force": shown,
        "rows": item_rows(shown.items),
        "totals": [total_of(each.key, each.total) for each in waiting],
        "waiting": [_in_brief(each) for each in waiting],
        "changed": [_in_brief(each) for each in changed],
        "recent_days": RECENT_DAYS,
        "address": summary_url(scope, lately),
        "protection": access.is_member and _protection(scope),
        "is_followed": scope.domain.casefold() in _followed(access),
        # A site admin may read a project without being one of its members.
        "can_follow": access.is_member and access.user in scope.roster.members,
    }
    return render(request, "dashboard/summary/domain.html", context)


def _in_brief(excerpt: Excerpt) -> tuple[Excerpt, str]:
    """Under a heading of its own, an item needs no label."""
    items = (item._replace(label="") for item in excerpt.items)
    return excerpt, item_rows(items, with_reason=False)


def _protection(scope: Scope) -> str:
    name = scope.project.protected_domain({"domain": scope.domain})
    return protection_notice(
        scope.project, [name] if name else [], "a change here", for_members=True
    )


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
            if names:
                _warn_of_standing_objections(request, project, set(named) - set(names))
            return redirect("domain", project.slug, domain)
    gone = set(named).difference(members_of(project).values_list("username", flat=True))
    context = {"domain": key_of(domain), "form": form, "gone": sorted(gone)}
    status = 400 if form.errors else 200
    return render(request, "dashboard/summary/domain_approvers.html", context, status=status)


def _warn_of_standing_objections(request: HttpRequest, project: Project, removed: set[str]) -> None:
    """Someone who is taken off a domain stays on the proposals that they objected to."""
    for sign_off in sign_offs_in(project) if removed else []:
        proposal = sign_off.proposal
        objectors = (each.name for each in sign_off.approvers if each.last_verdict == "object")
        if proposal.is_live and (names := sorted(removed.intersection(objectors))):
            warning = format_html(
                '{} is still blocked by {}, who objected. <a href="{}">Change its approvers</a>',
                proposal.short_name,
                listed(names),
                reverse("approvers", args=[project.slug, proposal.seq]),
            )
            messages.warning(request, warning)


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
