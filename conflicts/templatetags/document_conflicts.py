"""What `conflicts` shows on the pages of documents."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from django import template
from django.db.models import Count

from conflicts.models import Conflict, Evidence
from conflicts.sweeps.quotes import edit_of
from decisions.models import Document, Project, Revision

register = template.Library()
# A row for each of millions of lines would take a minute to draw. Past this many lines, only a
# quoted line has a row to itself.
_SINGLE_LINES = 5_000
_LINES_IN_A_ROW = 500


class _Line(NamedTuple):
    number: int
    text: str
    conflicts: list[Conflict]
    is_disputed: bool


class _Marked(NamedTuple):
    lines: list[_Line]
    # Each with the first line that it quotes, or 0 if its quotes have all gone.
    unsettled: list[tuple[Conflict, int]]
    agreed: list[Conflict]  # edited so that the sides agree, and not yet closed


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
        line = _line_of(evidence, revision.text, lines) if revision.pk == document.current_id else 0
        if line and conflict not in on_line[line]:
            on_line[line].append(conflict)
        if not conflict.is_settled and not unsettled.get(conflict):
            unsettled[conflict] = line
    marked = [
        _Line(number, text, on_line[number], any(not c.is_settled for c in on_line[number]))
        for number, text in _rows(lines, quoted=list(on_line))
    ]
    edited = Evidence.objects.filter(conflict__in=unsettled, line=0).exclude(document=None)
    pks = set(edited.values_list("conflict", flat=True))
    agreed = [c for c in unsettled if c.pk in pks and (e := edit_of(c)) and e.result == "agree"]
    return _Marked(marked, [each for each in unsettled.items() if each[0] not in agreed], agreed)


def _rows(lines: list[str], quoted: list[int]) -> Iterator[tuple[int, str]]:
    """Each row's text, and the number of its first line."""
    yield from enumerate(lines[:_SINGLE_LINES], 1)
    later = range(_SINGLE_LINES + 1, len(lines) + 1)
    alone = (start for line in quoted for start in (line, line + 1) if start in later)
    for start, end in pairwise(sorted({*later[::_LINES_IN_A_ROW], *alone, len(lines) + 1})):
        if (text := "\n".join(lines[start - 1 : end - 1]).rstrip()) or start in quoted:
            yield start, text


def _line_of(evidence: Evidence, text: str, lines: list[str]) -> int:
    """The text may have been edited since the sweep that noted the line."""
    noted = evidence.line
    if not noted or (noted <= len(lines) and evidence.quote in lines[noted - 1]):
        return noted
    at = -1 if "\n" in evidence.quote else text.find(evidence.quote)
    return text.count("\n", 0, at) + 1 if at >= 0 else 0
