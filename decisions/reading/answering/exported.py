"""Lets "Export these" on the list page export what that page found."""

from decisions.access import Access
from decisions.models import Project
from decisions.reading.answering.ranking import answer
from decisions.reading.indexing import ledger_view
from decisions.reading.search import Filters, search
from decisions.text.index import Positions


class ExportFilters(Filters):
    is_question: bool = False
    for_member: bool = False


def as_asked_by(access: Access, filters: Filters, *, is_question: bool = False) -> ExportFilters:
    asked = filters.model_dump(mode="json", exclude_defaults=True)
    return ExportFilters(**asked, is_question=is_question, for_member=access.is_member)


def positions_to_export(project: Project, filters: Filters) -> Positions:
    """Newest first."""
    if not isinstance(filters, ExportFilters):
        return search(project, filters)
    if not filters.is_question:
        return search(project, filters, for_member=filters.for_member)
    found = answer(project, filters, for_member=filters.for_member).seqs
    view = ledger_view(project)
    return view.newest_first(view.mask_of(found))
