"""The list of a project's conflicts, and its filters."""

from datetime import date
from typing import Any, Literal

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from pydantic import BaseModel

from conflicts.judging.forms import ReportForm
from conflicts.judging.outcomes import verdict_name
from conflicts.judging.recording import Actor
from conflicts.judging.reporting import report
from conflicts.judging.rows import ROW_FIELDS, rows_of
from conflicts.judging.verdicts import changed_sides, conflict_named, dismiss_all
from conflicts.kinds import SCHEDULING_KINDS, SEVERITIES, kind_choices
from conflicts.models import Conflict
from conflicts.models.conflicts import ConflictQuerySet
from conflicts.plan.plan import has_plan
from conflicts.sweeps.quotes import owed_edits
from conflicts.tuning.replay import MAX_REPLAYED_DECISIONS
from conflicts.tuning.settings import Domains, spellings_of
from conflicts.tuning.tasks import EXISTING
from conflicts.tuning.views import replay_context
from decisions.accounts.access import Access, Level
from decisions.errors import validated
from decisions.ledger.chain import head_of
from decisions.ledger.lock import locked
from decisions.models import Project
from decisions.queries import paginated
from decisions.web.context import lookups_of
from decisions.web.forms import filter_menu, row_id
from decisions.web.guards import is_fragment, project_page

_PAGE_SIZE = 30
_STATUSES = [
    ("attention", "To settle"),
    ("edit_owed", "Edit owed"),
    *(dict(Conflict.Status.choices) | {"dismissed": "Not a conflict"}).items(),
    ("all", "Any status"),
]


class InboxFilters(BaseModel):
    """Shared by the inbox page and the API."""

    # "attention" is those that are open, or deferred until today or earlier. "edit_owed" is those
    # that are resolved, but whose documents do not yet follow the verdict.
    status: Literal[
        "", "all", "attention", "edit_owed", "open", "deferred", "resolved", "dismissed"
    ] = ""
    kind: str = ""
    severity: str = ""
    domain: str = ""
    origin: str = ""


def _matching(
    project: Project,
    due_by: date | None,
    pks: list[int] | None,
    domains: list[str] | None,
    status: str | None,
    kind: str | None,
    severity: str | None,
    origin: str | None,
) -> ConflictQuerySet:
    """None stands for any."""
    wanted = {"pk__in": pks, "domain__in": domains, "status": status, "kind": kind}
    wanted |= {"severity": severity, "origin": origin}
    given = {name: value for name, value in wanted.items() if value is not None}
    conflicts = Conflict.objects.filter(project=project, **given)
    return conflicts if due_by is None else conflicts.needing_attention(due_by)


def _owing_edit(project: Project) -> list[int]:
    return list({quote.conflict_id for quote in owed_edits(project)})


def _conditions(project: Project, filters: InboxFilters) -> tuple[Any, ...]:
    """The arguments of `_matching`."""
    status = "" if filters.status in ("all", "attention", "edit_owed") else filters.status
    return (
        project,
        project.today() if filters.status == "attention" else None,
        _owing_edit(project) if filters.status == "edit_owed" else None,
        spellings_of(project, filters.domain) if filters.domain else None,
        *(value or None for value in (status, filters.kind, filters.severity, filters.origin)),
    )


def filtered(project: Project, filters: InboxFilters) -> ConflictQuerySet:
    return _matching(*_conditions(project, filters))


_page_at = paginated(
    lambda *conditions: _matching(*conditions).only(*ROW_FIELDS).order_by("-number"), _PAGE_SIZE
)


@project_page(Level.VIEW, methods=("GET", "POST"))
def inbox(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    if request.method == "POST":
        return _dismiss(request, access)
    filters = validated(InboxFilters, request.GET.dict())
    filters.status = filters.status or "attention"
    position = head_of(project).seq  # read first, so it is no newer than the page
    page = _page_at(request.GET.get("page"), *_conditions(project, filters))
    owing_edit = _owing_edit(project)
    context = {
        "owing_edit": owing_edit,
        "position": position,
        "page": page,
        "rows": rows_of(project, list(page), lookups_of(request), owing_edit),
        "filtered": filters != InboxFilters(status="attention"),
    }
    if is_fragment(request):
        return render(request, "judging/inbox.html#results", context)
    with_plan = has_plan(project) or filters.kind in SCHEDULING_KINDS or filters.origin == "plan"
    choices = {
        "status": _STATUSES,
        "kind": kind_choices(with_plan=with_plan),
        # For links that filter by it. The inbox itself does not rank conflicts.
        "severity": [(name, name.title()) for name in SEVERITIES if filters.severity],
        "domain": [(name, name) for name in Domains(project).names],
        "origin": [each for each in Conflict.Origin.choices if with_plan or each[0] != "plan"],
    }
    menus = [filter_menu(name, each, getattr(filters, name)) for name, each in choices.items()]
    return render(request, "judging/inbox.html", context | {"menus": menus})


def _dismiss(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Level.CONTRIBUTE)
    posted = request.POST
    seen = {
        number: row_id(posted, f"seen-{number}") if f"seen-{number}" in posted else 0
        for number in posted.getlist("number")
    }
    position = row_id(posted, "position") if "position" in posted else None
    with locked(access.project):
        ticked = {number: conflict_named(access.project, number) for number in seen}
        changed = {n: each for n, each in ticked.items() if changed_sides(each, position)}
        as_shown = {number: count for number, count in seen.items() if number not in changed}
        dismissed, left = dismiss_all(access.project, as_shown, Actor.now(access.user))
    for conflict in changed.values():
        messages.warning(request, f"{conflict.name} was left as it is: a side has since changed.")
    if dismissed:
        messages.success(request, f"Dismissed {len(dismissed)} warning{pluralize(len(dismissed))}.")
    for conflict in left:
        messages.warning(request, f"{conflict.name} was left as it is: {_what_changed(conflict)}.")
    if not seen:
        messages.info(request, "Select the warnings that are not conflicts first.")
    return redirect(request.get_full_path())


def _what_changed(conflict: Conflict) -> str:
    latest = conflict.judgments.last()
    if latest is None or conflict.closed_because:
        return "it has since closed by itself"
    if latest.is_undo:
        return f"{latest.judged_by} has since undone a verdict on it"
    label = verdict_name(conflict, latest.outcome, latest.until)
    return f"{latest.judged_by} has since judged it as “{label}”"


@project_page(Level.VIEW)
def existing(request: HttpRequest, access: Access) -> HttpResponse:
    context = replay_context(request, access, EXISTING, {"page": "existing_conflicts"})
    return render(request, "judging/existing.html", context | {"latest": MAX_REPLAYED_DECISIONS})


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def report_conflict(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    form = ReportForm.for_request(request, project, {"source_a": request.GET.get("source", "")})
    if form.is_valid():
        with form.catching_refusals():
            return redirect(report(project, form.as_report(project), user=access.user))
    return render(request, "judging/report.html", {"form": form})
