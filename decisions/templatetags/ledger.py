"""Tags and filters that every page may use."""

from collections.abc import Iterable

from django import template
from django.utils.dateformat import format as format_date
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from decisions.ledger.days import MONTH_ONLY
from decisions.models import Record, Status

register = template.Library()


@register.filter
def decided(record: Record) -> str:
    written = str(record.fields["timestamp"]).strip()
    if record.decided_on is None:
        return written[:40] or "Date unknown"
    return format_date(record.decided_on, "M Y" if MONTH_ONLY.fullmatch(written) else "j M Y")


@register.filter
def badge(record: Record) -> SafeString:
    plain = record.status == Status.RECORDED
    label = (
        record.type[:30].replace("_", " ").capitalize() if plain else record.get_status_display()
    )
    return format_html('<span class="badge {}">{}</span>', record.status, label)


@register.filter
def highlight(text: str, spans: Iterable[tuple[int, int]]) -> SafeString:
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    html, at = [], 0
    for start, end in merged:
        html += [escape(text[at:start]), "<mark>", escape(text[start:end]), "</mark>"]
        at = end
    return mark_safe("".join([*html, escape(text[at:])]))


@register.simple_tag(takes_context=True)
def current_if(context: template.Context, *pages: str) -> str:
    """Marks a navigation link as current on any of these pages."""
    route = context["request"].resolver_match
    return mark_safe('aria-current="page"') if route and route.url_name in pages else ""
