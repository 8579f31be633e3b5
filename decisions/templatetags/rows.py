"""Formats an entry's names, labels and row. Shared data comes from the page's `lookups`."""

import re
import zlib
from typing import NamedTuple

from django import template
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.text import Truncator

from decisions.accounts.people import Roster, full_name, signed_name
from decisions.ledger.payloads import digest, text
from decisions.models import Entry, Project, Record
from decisions.search.questions import excerpt
from decisions.search.ranking import Answer
from decisions.templatetags.ledger import badge, marked

register = template.Library()
_TITLE_CHARS = 220
_OWNER_CHARS = 40
_HUES = 10  # the .hue-N classes in parts.css


def _roster(context: template.Context, project_id: int) -> Roster | None:
    access = context.get("access")
    return context["lookups"].roster if access and access.project.pk == project_id else None


@register.simple_tag(takes_context=True)
def spelt(context: template.Context, project: Project, facet: str, label: str) -> str:
    """A domain or a tag as the filters spell it, whatever its letter case on this entry."""
    return str(context["lookups"].spelling(project, facet, label))


@register.simple_tag(takes_context=True)
def domain_hue(context: template.Context, project: Project, domain: str) -> str:
    """The class that colours a domain. Colours go by first use, so the first ten all differ."""
    position = context["lookups"].domain_position(project, domain)
    return "" if position is None else f"hue-{position % _HUES}"


@register.simple_tag(takes_context=True)
def domain_chip(context: template.Context, project: Project, domain: str, url: str = "") -> str:
    hue, label = domain_hue(context, project, domain), spelt(context, project, "domain", domain)
    if url:
        return format_html('<a class="domain {}" href="{}">{}</a>', hue, url, label)
    return format_html('<span class="domain {}">{}</span>', hue, label)


@register.simple_tag
def avatar(name: str, decorative: bool = False) -> str:
    """A person's initials. Pass `decorative` where the name stands beside them."""
    words = re.findall(r"[^\W_]+", name) or ["?"]
    initials = (words[0][0] + words[-1][0] if len(words) > 1 else words[0][0]).upper()
    hue = zlib.crc32(name.casefold().encode()) % _HUES
    role = 'aria-hidden="true"' if decorative else 'role="img" aria-label="{2}" title="{2}"'
    return format_html('<span class="avatar hue-{0}" ' + role + ">{1}</span>", hue, initials, name)


@register.simple_tag(takes_context=True)
def row_badge(context: template.Context, record: Record) -> str:
    if context["lookups"].is_back_in_force(record):
        return mark_safe('<span class="badge">Since reinstated</span>')
    return badge(record)


@register.simple_tag(takes_context=True)
def owner_name(
    context: template.Context, record: Record, longest: int = 0, is_signed: bool = False
) -> str:
    """Who was typed as the owner. `longest` cuts an outsider's name, and never a member's.

    An account is named only for its own act: it recorded the entry, or the owners all signed it.
    """
    roster = _roster(context, record.project_id) if record.owner else None
    people = roster.people_in(record.owner) if roster else [record.owner]
    return ", ".join(
        Truncator(each).chars(longest or len(each) + 1)
        if isinstance(each, str)
        else (signed_name if is_signed or each.pk == record.entry.user_id else full_name)(each)
        for each in people
    )


@register.simple_tag(takes_context=True)
def recorder_name(context: template.Context, entry: Entry) -> str:
    """The account that really wrote the entry."""
    roster = _roster(context, entry.project_id)
    for member in roster.members if roster else ():
        if (member.pk, member.get_username()) == (entry.user_id, entry.recorded_by):
            return signed_name(member)
    return entry.recorded_by


register.filter(full_name)
register.filter(signed_name)
register.filter(digest)


class RowText(NamedTuple):
    title: str
    reason: str
    owner: str
    found_by: str  # "elsewhere" if the row shows none of the words that were found


@register.simple_tag(takes_context=True)
def row_text(context: template.Context, record: Record) -> RowText:
    """Reads `answer` and `with_reason` from the page, where it has them."""
    answer: Answer | None = context.get("answer")
    matcher = answer.matcher if answer else None
    title = Truncator(record.title).chars(_TITLE_CHARS)
    why = text(record.fields.get("why")) or text(record.fields.get("reason"))
    reason = excerpt(why, matcher) if context.get("with_reason") else ""
    shown = title, "" if reason == title else reason, owner_name(context, record, _OWNER_CHARS)
    if not (answer and matcher):
        return RowText(*shown, "")
    spans = [matcher.spans_in(each) for each in shown]
    labels = " ".join([record.id, record.domain, *record.fields["tags"][:4]])
    found_by: str = answer.found_by(record.seq)
    if found_by == "words" and not (any(spans) or matcher.spans_in(labels)):
        found_by = "elsewhere"
    title, reason, owner = map(marked, shown, spans)
    return RowText(title, reason, owner, found_by)
