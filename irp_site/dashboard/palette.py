"""The command palette's results: the pages, domains, decisions and projects that fit some text."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from decisions.accounts.access import Access, Level, list_projects
from decisions.errors import BadInput, validated
from decisions.formatting import url_for
from decisions.ledger.lookup import briefs_at
from decisions.models import Project, Record
from decisions.search.filters import Filters
from decisions.search.index_cache import ledger_view
from decisions.search.ranking import answer
from decisions.web.forms import on_screen
from decisions.web.guards import is_fragment, project_page, signed_in, user_of
from irp_site.dashboard.decision_list import open_conflict_numbers
from irp_site.dashboard.navigation import Link, project_destinations, site_destinations

_DECISIONS_SHOWN = 7
_DESTINATIONS_SHOWN = 5


class _Found(NamedTuple):
    coverage: float
    project: Project
    seqs: list[int]


class _Match(NamedTuple):
    record: Record
    has_open_conflict: bool


@project_page(Level.PUBLIC)
def project_palette(request: HttpRequest, access: Access) -> HttpResponse:
    project, text = access.project, request.GET.get("q", "").strip()
    search = f"{url_for('decisions', project.slug)}?{urlencode({'q': text})}"
    if not is_fragment(request):
        return redirect(search)
    destinations = project_destinations(access)
    searches = [Link(f"Search this project for “{text}”", search, "search")]
    if text:
        destinations += [
            Link(name, url_for("domain", project.slug, name), "shapes")
            for name in ledger_view(project).labels("domain")
            if _fits(text, name)
        ]
    if access.user:
        destinations += _outside_projects(access.user, besides=project)
        searches.append(_site_search(text))
    return _results(request, text, destinations, searches, [project], access.is_member)


@signed_in
@require_safe
def site_palette(request: HttpRequest) -> HttpResponse:
    user, text = user_of(request), request.GET.get("q", "").strip()
    search = _site_search(text)
    if not is_fragment(request):
        return redirect(search.url)
    projects = list_projects(user) if text else []
    return _results(request, text, _outside_projects(user), [search], projects, is_member=True)


def _site_search(text: str) -> Link:
    url = f"{url_for('search')}?{urlencode({'q': text})}"
    return Link(f"Search all projects for “{text}”", url, "search")


def _outside_projects(user: User, besides: Project | None = None) -> list[Link]:
    others = (each for each in list_projects(user) if each != besides)
    projects = [Link(each.name, each.get_absolute_url(), "folder") for each in others]
    return projects + site_destinations(user)


def _fits(text: str, label: str) -> bool:
    """Each typed word must start a word of the label."""
    words = label.casefold().split()
    return all(any(word.startswith(typed) for word in words) for typed in text.casefold().split())


def _decisions(projects: Iterable[Project], text: str, is_member: bool) -> list[_Match]:
    """The best matches, those of the project that fits best first."""
    filters, found = validated(Filters, {"q": text}), []
    for project in projects:
        result = answer(project, filters, for_member=is_member)
        found.append(_Found(result.coverage, project, result.seqs[:_DECISIONS_SHOWN].tolist()))
    matches: list[_Match] = []
    for each in sorted(found, key=lambda each: -round(each.coverage, 2)):
        if seqs := each.seqs[: _DECISIONS_SHOWN - len(matches)]:
            records = briefs_at(each.project, seqs)
            disputed = open_conflict_numbers(each.project, records) if is_member else {}
            matches += [_Match(record, record.seq in disputed) for record in records]
    return matches


def _results(
    request: HttpRequest,
    text: str,
    destinations: list[Link],
    searches: list[Link],
    projects: Iterable[Project],
    is_member: bool,
) -> HttpResponse:
    if not text:
        return render(request, "dashboard/palette.html", {"destinations": destinations})
    try:
        matches, problem = _decisions(projects, text, is_member), ""
    except BadInput as refusal:
        matches, problem, searches = [], on_screen(refusal), []
    fitting = [link for link in destinations if _fits(text, link.label)]
    context = {
        "destinations": fitting[:_DESTINATIONS_SHOWN],
        "matches": matches,
        "searches": searches,
        "problem": problem,
    }
    return render(request, "dashboard/palette.html", context)
