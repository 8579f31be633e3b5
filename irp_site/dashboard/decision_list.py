"""The list of a project's decisions, the search across projects, and answers to questions."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from conflicts.proposals.check_panel import is_client_connected
from decisions.accounts.access import Access, Level, projects_of
from decisions.accounts.people import Roster
from decisions.errors import BadInput, validated
from decisions.exports.files import FORMATS
from decisions.exports.selection import left_out_of_list
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import PLAN_TYPES
from decisions.ml.language_model import LanguageModelFailed
from decisions.models import Project, Record, Status
from decisions.models.derived import REVIEW_NOTICE_DAYS
from decisions.search.cited_answer import can_answer, cited_answer
from decisions.search.filters import Filters, filters_from, owner_menu
from decisions.search.index import FACETS
from decisions.search.index_cache import ledger_view
from decisions.search.ranking import Answer, answer, listed
from decisions.web.context import Lookups, lookups_of
from decisions.web.forms import filter_menu, on_screen
from decisions.web.guards import is_fragment, project_page, signed_in, user_of
from decisions.web.rows import RowRenderer

_PAGE_SIZE = 30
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


@project_page(Level.PUBLIC)
def decision_list(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    try:
        filters = filters_from(request.GET)
        found, problem = listed(project, filters, for_member=access.is_member), ""
    except BadInput as refusal:
        found, problem = Answer(np.zeros(0, np.int64)), on_screen(refusal)
    seqs = found.seqs
    page = Paginator(range(len(seqs)), _PAGE_SIZE).get_page(request.GET.get("page"))
    records = briefs_at(project, [int(seqs[n]) for n in page])
    question = request.GET.get("q", "").strip()
    context = {
        "page": page,
        "answer": found,
        "question": question,
        "can_answer": access.is_member and not problem and can_answer(project, question),
        "problem": problem,
        "exports": [(name, FORMATS[name].label) for name in _EXPORTS],
        "left_out": left_out_of_list(project, seqs, ("csv", "adr")),
        "records": records,
        "rows": RowRenderer(
            project,
            lookups_of(request),
            lookups_of(request).roster,
            answer=found,
            conflict_numbers=_conflict_numbers(project, records) if access.is_member else {},
        ).render(records),
        "filtered": any(request.GET.get(name) for name in Filters.model_fields),
    }
    if is_fragment(request):
        return render(request, "dashboard/list.html#results", context)
    view = ledger_view(project)
    planned = PLAN_TYPES if any(view.having("type", type).any() for type in PLAN_TYPES) else ()
    unused = [Status.RECORDED, Status.UNDONE, *([] if planned else [Status.DONE])]
    choices = {"status": [c for c in Status.choices if c[0] not in unused]}
    choices |= {name: [(label, label) for label in view.labels(name)] for name in FACETS}
    choices["type"] = [*_TYPES, *((t, f"{t.title()}s") for t in planned), ("all", "Every entry")]
    choices["review"] = _REVIEWS
    chosen = {name: request.GET.get(name, "") for name in choices}
    choices["owner"], chosen["owner"] = owner_menu(
        project, view, chosen["owner"], for_member=access.is_member
    )
    menus = {name: filter_menu(name, options, chosen[name]) for name, options in choices.items()}
    context["menus"] = [menus.pop(name) for name in _VISIBLE_FILTERS]
    context["folded_menus"] = list(menus.values())
    context["is_unfolded"] = any(request.GET.get(name) for name in (*menus, *_DATE_FILTERS))
    return render(request, "dashboard/list.html", context)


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
    for project in projects_of(user):
        found = answer(project, filters, for_member=True)
        if len(seqs := found.seqs):
            records = briefs_at(project, seqs[:_RESULTS_PER_PROJECT].tolist())
            conflicts = _conflict_numbers(project, records)
            rows = RowRenderer(
                project, lookups, Roster(project), answer=found, conflict_numbers=conflicts
            ).render(records)
            yield _ProjectResults(
                project, len(seqs), records, found, rows, can_answer(project, filters.q)
            )


def _conflict_numbers(project: Project, records: Sequence[Record]) -> dict[int, int]:
    """Maps each entry's position to the number of its newest open conflict. For members only."""
    conflicts = project.conflicts.unsettled().involving(*(record.seq for record in records))
    rows = conflicts.values_list("number", "earlier_seq", "newer_seq")
    return {seq: number for number, *sides in sorted(rows) for seq in sides if seq}
