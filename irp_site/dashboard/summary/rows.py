"""Renders the items of a summary, the timeline and a domain's page.

The markup is built here and not in a template, which would take most of a page's time.
Its styles are under `.item-row` in summaries.css.
"""

from collections.abc import Iterable
from html import escape
from itertools import chain, repeat

from django.utils.safestring import SafeString

from decisions.formatting import url_for
from irp_site.dashboard.summary.sections import (
    NAME_CHARS,
    NO_DOMAIN,
    Item,
    Mention,
    Scope,
    one_line,
)

_BADGE_STYLES = {
    "Waiting": "proposed",
    "Overdue": "high",
    "Conflict": "high",
    "Open conflict": "high",
    "Review": "medium",
    "Review due": "medium",
    "Reinstated": "in_force",
}


def item_rows(
    items: Iterable[Item], *, with_reason: bool = True, chips: Iterable[str] = ()
) -> SafeString:
    """`chips` has each item's domain, for a list that mixes them."""
    return SafeString(
        "".join(
            f'<li class="item-row" data-row>{statements(item, with_reason=with_reason)}'
            f'<div class="byline">{chip} <span>{escape(item.owner)}</span> '
            f"<span>{escape(item.when)}</span></div></li>\n"
            for item, chip in zip(items, chain(chips, repeat("")), strict=False)
        )
    )


def domain_chip(scope: Scope, code: int) -> str:
    if code == NO_DOMAIN:
        return ""
    name = scope.name_of(code)
    url, label = escape(url_for("domain", scope.project.slug, name)), one_line(name, NAME_CHARS)
    return f'<a class="domain {scope.codes.hues[code]}" href="{url}">{escape(label)}</a>'


def statements(item: Item, *, with_reason: bool) -> str:
    """The item's own statement, those that it is linked to, and its reason."""
    subject = item.subject
    lead = '<span class="step">From</span> ' if item.successors else _badge(item.label)
    lines = _line(subject, lead)
    for n, each in enumerate(item.successors):
        lines += _line(each, f'<span class="step">{"and" if n else "To"}</span> ')
    for each in item.predecessors:
        is_same = each.number == subject.number
        lines += f"<p>{'Was worded' if is_same else f'Replaces {each.number}'} {_link(each)}</p>"
    if with_reason and item.reason:
        lines += f"<p>{escape(item.reason)}</p>"
    return f'<div class="statements">{lines}</div>'


def _line(mention: Mention, lead: str) -> str:
    return f'<span class="number">{mention.number}</span> <div>{lead}{_link(mention)}</div>'


def _link(mention: Mention) -> str:
    if not mention.url:
        return escape(mention.title)
    return (
        f'<a class="title{" ended" if mention.has_ended else ""}" href="{mention.url}">'
        f"{escape(mention.title)}</a> {_badge(mention.remark)}"
    )


def _badge(word: str) -> str:
    return word and f'<span class="badge {_BADGE_STYLES.get(word, "")}">{word}</span> '
