"""The list of a project's decisions, the search across projects, and answers to questions."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from conflicts.models import Conflict, Evidence
from conflicts.proposals.check_panel import is_client_connected
from decisions.accounts.access import Access, Level, list_projects
from decisions.accounts.people import Roster, signed_name
from decisions.bulk_edits import MOST_ENTRIES
from decisions.errors import BadInput, validated
from decisions.exports.files import FORMATS
from decisions.exports.selection import left_out_of_list
from decisions.formatting import url_for
from decisions.ledger.correction_entries import CORRECTABLE_TYPES
from decisions.ledger.corrections import is_correctable
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import PLAN_TYPES
from decisions.ml.language_model import LanguageModelFailed
from decisions.models import Project, Record, Status
from decisions.models.derived import REVIEW_NOTICE_DAYS
from decisions.queries import prepared
from decisions.search.cited_answer import can_answer, cited_answer
from decisions.search.filters import Filters, filters_from, owner_menu, roster_for
from decisions.search.index import FACETS, LedgerView, Positions
from decisions.search.ranking import Answer, answer, listed
from decisions.web.context import Lookups, lookups_of
from decisions.web.forms import filter_menu, on_screen
from decisions.web.guards import is_fragment, project_page, signed_in, user_of
from decisions.web.rows import RowRenderer
from irp_site.dashboard.bulk_edit import BulkEditForm, apply_edit, apply_undo

_PAGE_SIZE = MOST_ENTRIES  # so that a whole page can be changed at once
_GROUPS = ("In force", Status.PROPOSED.label, "Not in force")
_IN_FORCE, _WAITING, _OTHER = range(3)
_EXPORTS = ("xlsx", "csv", "markdown", "adr")
_VISIBLE_FILTERS = ("status", "domain", "owner")
_DATE_FILTERS = ("since", "until", "as_of")
_TYPES = [
    ("decision", "Decisions"),
    ("proposal", "Proposals"),
    ("note", "Notes"),
    ("correction", "Corrections"),
    ("review", "Reviews"),
]
_REVIEWS = [("due", "Review due"), ("soon", f"Review due within {REVIEW_NOTICE_DAYS} days")]

_RESULTS_PER_PROJECT = 5


class _Group(NamedTuple):
    label: str
    note: str
    rows: str


@project_page(Level.PUBLIC, methods=("GET", "POST"))
def decision_list(request: HttpRequest, access: Access) -> HttpResponse:
    """A POST changes the selected decisions, and returns to the same filters and page."""
    form = None
    if request.method == "POST":
        access.require(Level.CONTRIBUTE)
        if "undo" in request.POST:
            apply_undo(request, access.project)
        elif (form := BulkEditForm(request.POST)).is_valid():
            apply_edit(request, access.project, form)
        if form is None or not form.errors:
            return HttpResponseRedirect(request.get_full_path())
    context = _results(request, access, form)
    if is_fragment(request):
        return render(request, "dashboard/list.html#results", context)
    context |= _filter_menus(request, access)
    return render(request, "dashboard/list.html", context, status=400 if form else 200)


def _results(request: HttpRequest, access: Access, form: BulkEditForm | None) -> dict[str, Any]:
    project, lookups = access.project, lookups_of(request)
    try:
        filters = filters_from(request.GET)
        found, problem = listed(project, filters, for_member=access.is_member), ""
    except BadInput as refusal:
        filters, found, problem = Filters(), Answer(np.zeros(0, np.int64)), on_screen(refusal)
    view, question = lookups.view_of(project), filters.q.strip()
    seqs, counts = _by_status(view, found.seqs) if _is_grouped(filters) else (found.seqs, [])
    if filters.review and not question:
        seqs = _by_review_day(project, seqs)
    page = Paginator(range(len(seqs)), _PAGE_SIZE).get_page(request.GET.get("page"))
    records = briefs_at(project, [int(seqs[n]) for n in page])
    selected = form.cleaned_data.get("entry", []) if form else []
    rows = RowRenderer(
        project,
        lookups,
        lookups.roster,
        answer=found,
        conflict_numbers=open_conflict_numbers(project, records) if access.is_member else {},
        by_review=bool(filters.review),
        selected=selected if access.can_contribute else None,
    )
    query = {name: value for name in Filters.model_fields if (value := request.GET.get(name))}
    if counts:
        groups = [
            _Group(_GROUPS[n], f"{counts[n]:,}", rows.render(own))
            for n, own in groupby(records, _group_of)
        ]
    else:
        order = "best match first" if found.matcher else "" if question else "newest first"
        order = "earliest review first" if filters.review and not question else order
        groups = [_Group(f"{len(seqs):,} found", order, rows.render(records))] if records else []
    is_waiting_below = counts and records and _group_of(records[0]) != _WAITING
    context = {
        "page": page,
        "total": f"{len(seqs):,}",
        "records": records,
        "groups": groups,
        "answer": found,
        "query": dict.fromkeys(Filters.model_fields, "") | query,
        "question": question,
        "filtered": bool(query),
        "problem": problem,
        "can_answer": access.is_member and can_answer(project, question),
        "waiting": f"{counts[_WAITING]:,}" if is_waiting_below and counts[_WAITING] else "",
        "waiting_query": urlencode(query | {"status": Status.PROPOSED}),
        "exports": _export_links(project, query),
        "left_out": left_out_of_list(view, seqs, ("csv", "adr")),
        "can_edit": access.can_contribute,
    }
    if access.can_contribute and lookups.roster:
        members = [(each.get_username(), signed_name(each)) for each in lookups.roster.members]
        domains = sorted({*project.domain_names.values(), *view.labels("domain")})
        context |= {
            "form": form,
            "position": str(view.head),  # the rows were read after it, so they show it all
            "today": project.today().isoformat(),
            "selectable": ",".join(str(each.seq) for each in records if is_correctable(each)),
            "member_options": tuple(members),
            "domain_options": tuple(domains),
        }
    return context


def _is_grouped(filters: Filters) -> bool:
    """A search has its own order, and today's status does not divide the past or other entries."""
    is_of_decisions = set(filters.type.split(",")) <= set(CORRECTABLE_TYPES)
    return is_of_decisions and not (filters.q.strip() or filters.as_of or filters.review)


def _by_review_day(project: Project, seqs: Positions) -> Positions:
    due = project.records.review_due(project.today() + timedelta(REVIEW_NOTICE_DAYS))
    ordered = np.fromiter(due.order_by("review_on", "seq").values_list("seq", flat=True), np.int64)
    return ordered[np.isin(ordered, seqs)]


def _by_status(view: LedgerView, seqs: Positions) -> tuple[Positions, list[int]]:
    """Orders the entries by group, keeping their order within each, and counts each group."""
    in_force, waiting = (view.having("status", s)[seqs] for s in (Status.IN_FORCE, Status.PROPOSED))
    groups = [seqs[in_force], seqs[waiting], seqs[~(in_force | waiting)]]
    return np.concatenate(groups), list(map(len, groups))


def _group_of(record: Record) -> int:
    if record.status == Status.IN_FORCE:
        return _IN_FORCE
    return _WAITING if record.status == Status.PROPOSED else _OTHER


def _export_links(project: Project, query: dict[str, str]) -> list[tuple[str, str]]:
    asked = urlencode(query | {"progress": 1, "question": 1})
    return [
        (FORMATS[name].label, f"{url_for('export', project.slug, name)}?{asked}")
        for name in _EXPORTS
    ]


def _filter_menus(request: HttpRequest, access: Access) -> dict[str, Any]:
    project, lookups = access.project, lookups_of(request)
    view = lookups.view_of(project)
    planned = PLAN_TYPES if any(view.having("type", type).any() for type in PLAN_TYPES) else ()
    unused = [Status.RECORDED, Status.UNDONE, *([] if planned else [Status.DONE])]
    choices = {"status": [c for c in Status.choices if c[0] not in unused]}
    choices |= {name: [(label, label) for label in view.labels(name)] for name in FACETS}
    choices["type"] = [*_TYPES, *((t, f"{t.title()}s") for t in planned), ("all", "Every entry")]
    choices["review"] = _REVIEWS
    chosen = {name: request.GET.get(name, "") for name in choices}
    roster = lookups.roster or roster_for(project, view, for_member=False)
    choices["owner"], chosen["owner"] = owner_menu(
        view, roster, chosen["owner"], for_member=access.is_member
    )
    menus = {name: filter_menu(name, options, chosen[name]) for name, options in choices.items()}
    shown = [menus.pop(name) for name in _VISIBLE_FILTERS]
    if member := request.GET.get("member"):  # set by a reminder's link
        shown.append(filter_menu("member", [(member, f"For {member}")], member))
    return {
        "menus": shown,
        "folded_menus": list(menus.values()),
        "is_unfolded": any(request.GET.get(name) for name in (*menus, *_DATE_FILTERS)),
    }


@project_page(Level.VIEW, methods=("GET", "POST"))
def answer_question(request: HttpRequest, access: Access) -> HttpResponse:
    """Only a POST asks the language model, so that no link or prefetch can cause a call."""
    project = access.project
    if request.method != "POST":
        return redirect("decisions", project.slug)
    question = validated(Filters, {"q": request.POST.get("q", "")}).q.strip()
    if not can_answer(project, question):
        raise BadInput("Only a question is answered, in a project that uses a language model.")
    context: dict[str, Any] = {"question": question}
    try:
        wanted = partial(is_client_connected, request)
        context["cited"] = cited_answer(project, question, user=user_of(request), wanted=wanted)
    except LanguageModelFailed as error:
        context["failure"] = str(error)
    template = "dashboard/answer.html#answer" if is_fragment(request) else "dashboard/answer.html"
    return render(request, template, context)


class _ProjectResults(NamedTuple):
    project: Project
    total: int
    records: list[Record]
    answer: Answer
    rows: str
    can_answer: bool


@signed_in
@require_safe
def site_search(request: HttpRequest) -> HttpResponse:
    user, query = user_of(request), request.GET.get("q", "").strip()
    try:
        filters = validated(Filters, {"q": query})
        found = list(_in_each_project(user, filters, lookups_of(request))) if query else []
        problem = ""
    except BadInput as refusal:
        found, problem = [], on_screen(refusal)
    found.sort(key=lambda group: -round(group.answer.coverage, 2))
    total = sum(group.total for group in found)
    context = {"query": query, "found": found, "total": total, "problem": problem}
    return render(request, "dashboard/site_search.html", context)


def _in_each_project(user: User, filters: Filters, lookups: Lookups) -> Iterator[_ProjectResults]:
    for project in list_projects(user):
        found = answer(project, filters, for_member=True)
        if len(seqs := found.seqs):
            records = briefs_at(project, seqs[:_RESULTS_PER_PROJECT].tolist())
            conflicts = open_conflict_numbers(project, records)
            rows = RowRenderer(
                project, lookups, Roster(project), answer=found, conflict_numbers=conflicts
            ).render(records)
            yield _ProjectResults(
                project, len(seqs), records, found, rows, can_answer(project, filters.q)
            )


@prepared
def _unsettled(
    project: Project, seqs: Sequence[int], firsts: Sequence[int]
) -> QuerySet[Conflict, tuple[int, int | None, int | None]]:
    """Each conflict's number, and the positions of its two sides.

    A conflict with a document has no such pair, and may quote an earlier version of a decision.
    Its row has None, and the position of that decision's first entry.
    """
    unsettled, records = Conflict.objects.unsettled(), Record.objects.filter(project=project)
    paired = unsettled.involving(*seqs).filter(project=project).order_by()
    quotes = Evidence.objects.filter(
        seq__in=records.filter(first_seq__in=firsts).values("seq"),
        conflict__status__in=[Conflict.Status.OPEN, Conflict.Status.DEFERRED],
    )
    # Each "+ 0" makes SQLite start from the quotes, instead of reading all unpaired conflicts.
    quotes = quotes.alias(of=F("conflict__project") + 0, newer=F("conflict__newer_seq") + 0).filter(
        of=project, newer__isnull=True
    )
    first = Subquery(records.filter(seq=OuterRef("seq")).order_by().values("first_seq"))
    quoted = quotes.order_by().values_list("conflict__number", "conflict__newer_seq", first)
    return paired.values_list("number", "newer_seq", "earlier_seq").union(quoted, all=True)


def open_conflict_numbers(project: Project, records: Sequence[Record]) -> dict[int, int]:
    """Maps each entry's position to the number of its newest open conflict. For members only."""
    by_first = {record.first_seq or record.seq: record.seq for record in records}
    rows = _unsettled(project, [each.seq for each in records], list(by_first)) if records else []
    return {
        seq: number
        for number, newer, earlier in sorted(rows, key=lambda row: row[0])
        for seq in ((newer, earlier) if newer else (by_first.get(earlier or 0),))
        if seq
    }
