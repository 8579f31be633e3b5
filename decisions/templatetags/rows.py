"""Formats an entry's names, labels and row. Shared data comes from the page's `lookups`."""

from collections.abc import Iterable

from django import template
from django.utils.html import format_html

from decisions.accounts.people import Roster, full_name, signed_name
from decisions.ledger.payloads import digest
from decisions.models import Entry, Project, Record
from decisions.search.questions import excerpt
from decisions.web.rows import (
    RowRenderer,
    avatar_of,
    hue_of,
    owner_names,
    recorder_of,
    status_badge,
)

register = template.Library()


def _roster(context: template.Context, project_id: int) -> Roster | None:
    access = context.get("access")
    return context["lookups"].roster if access and access.project.pk == project_id else None


@register.simple_tag(takes_context=True)
def spelt(context: template.Context, project: Project, facet: str, label: str) -> str:
    """A domain or a tag as the filters spell it, whatever its letter case on this entry."""
    return str(context["lookups"].spelling(project, facet, label))


@register.simple_tag(takes_context=True)
def domain_hue(context: template.Context, project: Project, domain: str) -> str:
    return hue_of(context["lookups"], project, domain)


@register.simple_tag(takes_context=True)
def domain_chip(context: template.Context, project: Project, domain: str, url: str = "") -> str:
    hue, label = domain_hue(context, project, domain), spelt(context, project, "domain", domain)
    if url:
        return format_html('<a class="domain {}" href="{}">{}</a>', hue, url, label)
    return format_html('<span class="domain {}">{}</span>', hue, label)


@register.simple_tag
def avatar(name: str, decorative: bool = False) -> str:
    """A person's initials. Pass `decorative` where the name stands beside them."""
    return avatar_of(name, is_decorative=decorative)


@register.simple_tag(takes_context=True)
def row_badge(context: template.Context, record: Record) -> str:
    return status_badge(context["lookups"], record)


@register.simple_tag(takes_context=True)
def owner_name(
    context: template.Context, record: Record, longest: int = 0, is_signed: bool = False
) -> str:
    roster = _roster(context, record.project_id) if record.owner else None
    return ", ".join(owner_names(record, roster, longest, is_signed=is_signed))


@register.simple_tag(takes_context=True)
def recorder_name(context: template.Context, entry: Entry) -> str:
    return recorder_of(entry, _roster(context, entry.project_id))


register.filter(full_name)


@register.filter
def full_names(owner: str, roster: Roster | None) -> str:
    return roster.full_names(owner) if roster else owner


register.filter(signed_name)
register.filter(digest)


@register.simple_tag(takes_context=True)
def record_rows(
    context: template.Context, records: Iterable[Record] | Record, with_reason: bool = True
) -> str:
    """The `li` of one record, or of each of several records of one project."""
    listed = [records] if isinstance(records, Record) else list(records)
    if not listed:
        return ""
    project = listed[0].project
    roster = _roster(context, project.pk) if any(each.owner for each in listed) else None
    return RowRenderer(project, context["lookups"], roster, with_reason=with_reason).render(listed)


@register.filter
def plain(markdown: str) -> str:
    """The start of a reason, without its markup."""
    return excerpt(markdown)
