"""Formatting that every page may use. Data comes from the view."""

import html
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from django import template
from django.contrib.humanize.templatetags import humanize
from django.template import defaulttags
from django.template.base import Parser, Token
from django.template.defaulttags import CsrfTokenNode
from django.urls import NoReverseMatch
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from decisions.formatting import format_day, shortened, url_for
from decisions.jobs import queue
from decisions.jobs.registry import job_kinds
from decisions.ledger import payloads
from decisions.ledger.dates import MONTH_ONLY
from decisions.ledger.ids import own_number
from decisions.ledger.payloads import PLAN_TYPES
from decisions.limits import ADDRESS_CHARS
from decisions.models import Job, Record, Status
from decisions.web.rendering import memoize
from decisions.web.resends import TOKEN_FIELD

register = template.Library()
register.tag(memoize)

# Without the punctuation of a sentence around it. A browser reads a backslash as a slash.
_ADDRESS = re.compile(r"(\bhttps?://[^\s<>\"\\]*[^\s<>\"\\.,;)])", re.IGNORECASE)


class _UrlNode(defaulttags.URLNode):
    def render(self, context: template.Context) -> str:
        route = self.view_name.resolve(context)
        if self.kwargs or ":" in route:
            return super().render(context)
        try:
            url = url_for(route, *[arg.resolve(context) for arg in self.args])
        except NoReverseMatch:
            return super().render(context)  # which raises too, except with `as`
        if self.asvar:
            context[self.asvar] = url
            return ""
        return html.escape(url) if context.autoescape else url


# These three replace Django's own, with the same results at less cost.
@register.tag
def url(parser: Parser, token: Token) -> _UrlNode:
    node = defaulttags.url(parser, token)
    return _UrlNode(node.view_name, node.args, node.kwargs, node.asvar)


@register.filter(is_safe=True)
def truncatechars(value: Any, chars: int) -> str:
    return shortened(str(value), int(chars))


@register.filter(is_safe=True)
def intcomma(value: Any) -> str:
    return f"{value:,}" if type(value) is int else humanize.intcomma(value)


@register.filter
def decided(record: Record) -> str:
    written = str(record.fields["timestamp"]).strip()
    if (day := record.decided_on) is None:
        return written[:40] or "Date unknown"
    return f"{day:%b %Y}" if MONTH_ONLY.fullmatch(written) else format_day(day)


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


@register.simple_tag
def marked(text: str, spans: Iterable[Sequence[int]], subject: Iterable[Sequence[int]] = ()) -> str:
    """Highlights the words that matter, and more quietly those of the shared subject."""
    if not spans and not subject:
        return escape(text)
    tags = [""] * len(text)
    ends: set[int] = set()
    for ranges, tag in ((subject, '<mark class="subject">'), (spans, "<mark>")):
        for start, end in ranges:
            tags[start:end] = [tag] * len(tags[start:end])
            ends.update((start, end))
    for at in sorted(ends):  # one mark runs on over a single space or hyphen
        if 0 < at < len(text) - 1 and text[at] in " -" and tags[at - 1] == tags[at + 1]:
            tags[at] = tags[at - 1]
    pieces, start = [], 0
    for tag, run in groupby(tags):
        piece = html.escape(text[start : (start := start + len(list(run)))])
        pieces.append(f"{tag}{piece}</mark>" if tag else piece)
    return SafeString("".join(pieces))


@register.filter
def where_decided(record: Record) -> list[tuple[str, str]]:
    """Splits the text into (text, URL) pairs. The URL is empty for plain text."""
    pieces = _ADDRESS.split(payloads.where_decided(record.fields)[:ADDRESS_CHARS])
    return [_link(piece) if n % 2 else (piece, "") for n, piece in enumerate(pieces) if piece]


def _link(address: str) -> tuple[str, str]:
    """The link's text shows the real host, whatever comes before an @."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return address, ""
    return (
        (f"{parts.hostname}{parts.path.rstrip('/')}", address) if parts.hostname else (address, "")
    )


@register.filter
def job_title(job: Job) -> str:
    return job_kinds()[job.kind].title


@register.simple_tag(takes_context=True)
def may_cancel(context: dict[str, Any], job: Job) -> bool:
    if job.project_id is None:
        return bool(context["user"].is_superuser)
    return queue.may_cancel(context["access"], job)


@register.filter
def lookup(mapping: Mapping[Any, Any], key: Any) -> Any:
    return mapping.get(key)


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    """Extends Django's tag, so that every form that posts has the token that detects a resend."""
    field = '{}<input type="hidden" name="{}" value="{}">'
    return format_html(field, CsrfTokenNode().render(context), TOKEN_FIELD, secrets.token_hex(16))
