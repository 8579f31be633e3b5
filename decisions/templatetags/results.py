"""What a row shows in a list of decisions or of search results."""

from typing import NamedTuple

from django import template
from django.utils.text import Truncator

from decisions.ledger.payloads import text
from decisions.models import Record
from decisions.search.excerpts import excerpt
from decisions.search.ranking import Answer
from decisions.templatetags.ledger import marked
from decisions.templatetags.people import owner_name

register = template.Library()
_TITLE_CHARS = 220
_OWNER_CHARS = 40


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
