import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from decisions.access import Access, Level
from decisions.errors import BadInput, validated
from decisions.exporting import FORMATS
from decisions.ledger.briefs import briefs_at
from decisions.ledger.payloads import PLAN_TYPES
from decisions.models import Status
from decisions.models.derived import REVIEW_NOTICE_DAYS
from decisions.reading.answering.ranking import Answer, answer
from decisions.reading.indexing import ledger_view
from decisions.reading.owners import owner_menu
from decisions.reading.search import Filters, search
from decisions.text.ledger_index import FACETS
from decisions.views.fields import filter_menu
from decisions.views.guards import is_fragment, project_page
from decisions.views.refusals import on_screen

_PAGE_SIZE = 30
_IN_VIEW = ("status", "domain", "owner")
_DAYS = ("since", "until", "as_of")
_TYPES = [
    ("decision", "Decisions"),
    ("proposal", "Proposals"),
    ("note", "Notes"),
    ("correction", "Corrections"),
    ("review", "Reviews"),
]
_REVIEWS = [("due", "Review due"), ("soon", f"Review due within {REVIEW_NOTICE_DAYS} days")]


def filters_from(query: QueryDict) -> Filters:
    """Browsing shows decisions and proposals; a search looks through every entry."""
    filters = validated(Filters, query.dict())
    if filters.type == "all":
        filters.type = ""
    elif not filters.type and not filters.q:
        filters.type = "decision,proposal"
    return filters


@project_page(Level.PUBLIC)
def decision_list(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    try:
        found, problem = _listed(request.GET, access), ""
    except BadInput as refusal:
        found, problem = Answer(np.zeros(0, np.int64)), on_screen(refusal)
    seqs = found.seqs
    page = Paginator(range(len(seqs)), _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "answer": found,
        "question": request.GET.get("q", "").strip(),
        "problem": problem,
        "exports": [(name, FORMATS[name].label) for name in ("xlsx", "csv", "markdown", "adr")],
        "records": briefs_at(project, [int(seqs[n]) for n in page]),
        "filtered": any(request.GET.get(name) for name in Filters.model_fields),
    }
    if is_fragment(request):
        return render(request, "decisions/list.html#results", context)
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
    context["menus"] = [menus.pop(name) for name in _IN_VIEW]
    context["folded_menus"] = list(menus.values())
    context["is_unfolded"] = any(request.GET.get(name) for name in (*menus, *_DAYS))
    return render(request, "decisions/list.html", context)


def _listed(query: QueryDict, access: Access) -> Answer:
    filters = filters_from(query)
    if query.get("type") == "all" and not filters.q:  # the whole ledger, line by line
        return Answer(search(access.project, filters, for_member=access.is_member))
    return answer(access.project, filters, for_member=access.is_member)
