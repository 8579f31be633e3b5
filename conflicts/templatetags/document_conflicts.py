"""What `conflicts` shows on the pages of documents."""

from collections import defaultdict
from typing import NamedTuple

from django import template
from django.db.models import Count

from conflicts.models import Conflict, Evidence
from decisions.models import Document, Project, Revision

register = template.Library()


class _Line(NamedTuple):
    number: int
    text: str
    conflicts: list[Conflict]
    is_disputed: bool


class _Marked(NamedTuple):
    lines: list[_Line]
    # Each with the first line that it quotes, or 0 if its quotes have all gone.
    unsettled: list[tuple[Conflict, int]]


@register.simple_tag
def unsettled_by_document(project: Project) -> dict[int | None, int]:
    evidence = Evidence.objects.filter(conflict__in=project.conflicts.unsettled()).order_by()
    return dict(evidence.values_list("document").annotate(count=Count("conflict", distinct=True)))


@register.filter
def count_for(counts: dict[int | None, int], document: Document) -> int:
    return counts.get(document.pk, 0)


@register.simple_tag
def marked_lines(document: Document, revision: Revision) -> _Marked:
    """Evidence has the line numbers of the latest text, so earlier revisions get no marks."""
    lines = revision.text.removesuffix("\n").split("\n")
    quotes = document.evidence.exclude(conflict__status=Conflict.Status.DISMISSED)
    on_line: dict[int, list[Conflict]] = defaultdict(list)
    unsettled: dict[Conflict, int] = {}
    for evidence in quotes.select_related("conflict").order_by("conflict__number", "line"):
        conflict = evidence.conflict
        line = _line_of(evidence, lines) if revision.pk == document.current_id else 0
        if line and conflict not in on_line[line]:
            on_line[line].append(conflict)
        if not conflict.is_settled and not unsettled.get(conflict):
            unsettled[conflict] = line
    marked = [
        _Line(number, text, on_line[number], any(not c.is_settled for c in on_line[number]))
        for number, text in enumerate(lines, 1)
    ]
    return _Marked(marked, list(unsettled.items()))


def _line_of(evidence: Evidence, lines: list[str]) -> int:
    """The text may have been edited since the sweep that noted the line."""
    noted = evidence.line
    if not noted or (noted <= len(lines) and evidence.quote in lines[noted - 1]):
        return noted
    return next((number for number, text in enumerate(lines, 1) if evidence.quote in text), 0)
