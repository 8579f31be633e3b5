"""A conflict as one row of a list."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from itertools import zip_longest
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.html import format_html

from conflicts.judging.outcomes import side_names
from conflicts.kinds import KINDS, PLAN_KINDS
from conflicts.models import Conflict, Evidence, Judgment
from conflicts.sweeps.quotes import ReadableQuote, is_edited_out, readable
from decisions.formatting import format_day, shortened
from decisions.models import Project, Record
from decisions.queries import prepared
from decisions.templatetags.ledger import marked
from decisions.web.context import Lookups
from decisions.web.rows import hue_of

_STATEMENT_CHARS = 180
_RECENT = timedelta(days=300)  # an older row shows its year in place of its day
# What a row reads of its conflict.
ROW_FIELDS = (
    *("project", "number", "kind", "origin", "domain", "restated", "created_at", "created_by"),
    *("status", "verdict", "revisit_on", "until", "closed_because"),
)
_CLOSED_LABELS = {"known": "Known", "replaced": "Resolved by replacement"}


class Row(NamedTuple):
    number: int
    name: str
    url: str
    is_settled: bool
    judgments: int
    sides: tuple[tuple[str, str], ...]  # each one's short name, and its statement as HTML
    note: str
    badge: str  # HTML; empty if it is plainly open
    domain: str
    hue: str
    day: str


@prepared
def _evidence(pks: Sequence[int]) -> QuerySet[Evidence]:
    return Evidence.objects.filter(conflict__in=Conflict.objects.filter(pk__in=pks))


@prepared
def _judged(pks: Sequence[int]) -> QuerySet[Judgment, int]:
    judgments = Judgment.objects.filter(conflict__in=Conflict.objects.filter(pk__in=pks))
    return judgments.values_list("conflict", flat=True)


@prepared
def _numbers(project: Project, seqs: Sequence[int]) -> QuerySet[Record, tuple[int, int | None]]:
    return Record.objects.filter(project=project, seq__in=seqs).values_list("seq", "number")


def _evidence_and_numbers(
    project: Project, pks: Sequence[int]
) -> tuple[dict[int, list[Evidence]], dict[int, int | None]]:
    """The quotes by conflict, and the quoted decisions' numbers by position."""
    evidence = defaultdict(list)
    for row in _evidence(pks):
        evidence[row.conflict_id].append(row)
    seqs = list({row.seq for rows in evidence.values() for row in rows if row.seq})
    return evidence, dict(_numbers(project, seqs))


def titles_of(project: Project, conflicts: Sequence[Conflict]) -> list[str]:
    """Each one by its sides. Its question may make no sense to someone who does not see them."""
    evidence, numbers = _evidence_and_numbers(project, [conflict.pk for conflict in conflicts])

    def title_of(conflict: Conflict) -> str:
        sides = _sides(conflict, evidence[conflict.pk], numbers)
        if len(sides) < 2 or conflict.origin == Conflict.Origin.PLAN:
            return conflict.current_question
        named = (f"{name} “{quote.text.rstrip('.')}”".lstrip() for name, quote in sides)
        return " versus ".join(named)

    return list(map(title_of, conflicts))


def rows_of(
    project: Project, conflicts: Sequence[Conflict], lookups: Lookups, owing_edit: Collection[int]
) -> list[Row]:
    """Takes three queries, however many conflicts there are."""
    if not (pks := [conflict.pk for conflict in conflicts]):
        return []
    evidence, numbers = _evidence_and_numbers(project, pks)
    judgments = Counter(_judged(pks))
    zone, recent = project.zone, timezone.now() - _RECENT

    def row_of(conflict: Conflict) -> Row:
        sides = _sides(conflict, evidence[conflict.pk], numbers)
        found, domain = conflict.created_at.astimezone(zone), conflict.domain
        is_unusual = conflict.status != Conflict.Status.OPEN or conflict.verdict
        return Row(
            conflict.number,
            conflict.name,
            conflict.get_absolute_url(),
            conflict.is_settled,
            judgments[conflict.pk],
            tuple((name, marked(*quote)) for name, quote in sides),
            _note(conflict, evidence[conflict.pk], len(sides)),
            conflict_badge(conflict, conflict.pk in owing_edit) if is_unusual else "",
            domain and lookups.spelling(project, "domain", domain),
            domain and hue_of(lookups, project, domain),
            f"{found:%b %Y}" if found < recent else f"{found.day} {found:%b}",
        )

    return list(map(row_of, conflicts))


def conflict_badge(conflict: Conflict, owes_edit: bool = False) -> str:
    is_open = conflict.status == Conflict.Status.OPEN or conflict.has_run_out
    is_by_verdict = conflict.status == Conflict.Status.RESOLVED and not conflict.closed_because
    style = "medium" if is_open else "in_force" if is_by_verdict else ""
    label = _status_label(conflict)
    if owes_edit:
        style, label = "medium", f"{label}, edit owed"
    return format_html('<span class="badge {}">{}</span>', style, label)


def _status_label(conflict: Conflict) -> str:
    if conflict.status == Conflict.Status.DISMISSED:
        return "Not a conflict"
    if conflict.closed_because:
        return _CLOSED_LABELS.get(conflict.closed_because, "No longer applies")
    if day := conflict.until:
        return f"Exception {'ran out on' if conflict.has_run_out else 'until'} {format_day(day)}"
    if day := conflict.revisit_on:
        return f"Deferred to {format_day(day)}"
    if conflict.status == Conflict.Status.OPEN and conflict.verdict:
        return "Confirmed, still open"
    return Conflict.Status(conflict.status).label


def _sides(
    conflict: Conflict, evidence: list[Evidence], numbers: Mapping[int, int | None]
) -> list[tuple[str, ReadableQuote]]:
    # One quote from each side, preferring one that has not been edited out.
    by_side: dict[str, Evidence] = {}
    for row in sorted(evidence, key=lambda row: (row.position, is_edited_out(row))):
        by_side.setdefault(row.position, row)
    quotes = list(by_side.values())
    reworded = conflict.restated.get("quotes", [])  # the earlier side first
    if reworded and conflict.origin not in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):
        quotes.sort(key=lambda row: row.seq or 0)
    sides = []
    for row, title in zip_longest(quotes, reworded[: len(quotes)]):
        text, spans = (title, []) if title else readable(row)
        number = numbers.get(row.seq or 0)
        name = f"#{number}" if number else "" if row.seq else side_names([row])[0]
        sides.append((name, ReadableQuote(shortened(text, _STATEMENT_CHARS), spans)))
    return sides


def _note(conflict: Conflict, evidence: list[Evidence], sides: int) -> str:
    """What the two statements alone do not tell."""
    if not conflict.is_settled and any(map(is_edited_out, evidence)):
        return "A quoted line has been edited"
    if conflict.origin == Conflict.Origin.PERSON:
        return f"Reported by {conflict.created_by}"
    return KINDS[conflict.kind].name if sides < 2 or conflict.kind in PLAN_KINDS else ""
