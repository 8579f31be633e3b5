"""Tags and filters that every page may use."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from django import template
from django.utils.dateformat import format as format_date
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from decisions.ledger.dates import MONTH_ONLY
from decisions.ledger.ids import own_number
from decisions.ledger.payloads import PLAN_TYPES
from decisions.ledger.reinstatements import first_form, reinstated_as
from decisions.models import Project, Record, Status
from decisions.search.index_cache import ledger_view

register = template.Library()


@register.filter
def decided(record: Record) -> str:
    written = str(record.fields["timestamp"]).strip()
    if record.decided_on is None:
        return written[:40] or "Date unknown"
    return format_date(record.decided_on, "M Y" if MONTH_ONLY.fullmatch(written) else "j M Y")


@register.filter
def first_decided(record: Record) -> str:
    """Empty unless the entry brings back one from an earlier day."""
    first = first_form(record)
    return decided(first) if 0 < first.day < record.day else ""


@register.simple_tag
def spelt(project: Project, facet: str, label: str) -> str:
    """A domain or a tag as the filters spell it, whatever its letter case on this entry."""
    kept = vars(project)  # for as long as the request, so that a list asks the index once
    if "_labels" not in kept:
        kept["_labels"] = ledger_view(project).index.labels
    return str(kept["_labels"][facet].get(label.casefold(), label))


@register.filter
def number(record: Record) -> str:
    return own_number(record.fields)


@register.filter
def badge(record: Record) -> SafeString:
    if record.type in PLAN_TYPES and record.status == Status.IN_FORCE:
        style, word = ("pending", "Pending") if record.type == "task" else ("in_force", record.type)
        return format_html('<span class="badge {}">{}</span>', style, word.capitalize())
    plain = record.status == Status.RECORDED
    label = (
        record.type[:30].replace("_", " ").capitalize() if plain else record.get_status_display()
    )
    return format_html('<span class="badge {}">{}</span>', record.status, label)


@register.filter
def is_back_in_force(record: Record) -> bool:
    """Whether this is the old copy of a decision that holds again, as a later entry."""
    if record.type != "decision" or record.status not in (Status.SUPERSEDED, Status.RETIRED):
        return False
    kept = vars(record.project)  # for as long as the request, so that a list asks once
    if "_reinstated" not in kept:
        links = record.project.links.filter(kind="reinstates")
        kept["_reinstated"] = set(links.values_list("target", flat=True))
    back = reinstated_as(record) if record.key in kept["_reinstated"] else None
    return back is not None and back.is_live


@register.filter
def keeps_plan(project: Project) -> bool:
    return project.records.filter(type__in=PLAN_TYPES).not_undone().exists()


@register.simple_tag
def marked(text: str, spans: Iterable[Sequence[int]], subject: Iterable[Sequence[int]] = ()) -> str:
    """Highlights the words that matter, and more quietly those of the shared subject."""
    tags = [""] * len(text)
    for ranges, tag in ((subject, '<mark class="subject">'), (spans, "<mark>")):
        for start, end in ranges:
            tags[start:end] = [tag] * len(tags[start:end])
    for at in range(1, len(text) - 1):
        if text[at] in " -" and tags[at - 1] == tags[at + 1]:
            tags[at] = tags[at - 1]
    runs = groupby(zip(tags, text, strict=True), key=lambda signed: signed[0])
    pieces = ((tag, escape("".join(sign for _, sign in run))) for tag, run in runs)
    return SafeString("".join(f"{tag}{piece}</mark>" if tag else piece for tag, piece in pieces))


@register.simple_tag(takes_context=True)
def current_if(context: template.Context, *pages: str) -> str:
    """Marks a navigation link as current on any of these pages."""
    route = context["request"].resolver_match
    return mark_safe('aria-current="page"') if route and route.url_name in pages else ""
