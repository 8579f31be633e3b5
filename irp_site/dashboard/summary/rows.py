"""Renders the items of a summary, the timeline and a domain's page.

The markup is built here and not in a template, which would take most of a page's time.
Its styles are under `.item-row` in summaries.css.
"""

from collections.abc import Iterable
from html import escape

from django.utils.safestring import SafeString

from irp_site.dashboard.summary.sections import Item, Mention

_BADGE_STYLES = {
    "Waiting": "proposed",
    "Overdue": "high",
    "Conflict": "high",
    "Open conflict": "high",
    "Review": "medium",
    "Review due": "medium",
    "Reinstated": "in_force",
}


def item_rows(items: Iterable[Item], *, with_reason: bool = True) -> SafeString:
    return SafeString(
        "".join(
            f'<li class="item-row" data-row>{statements(item, with_reason=with_reason)}'
            f'<div class="byline"><span>{escape(item.owner)}</span> '
            f"<span>{escape(item.when)}</span></div></li>\n"
            for item in items
        )
    )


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
