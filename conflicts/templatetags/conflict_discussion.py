from typing import Any

from django import template

from conflicts.judging.comments import ASK_THE_OWNER, owner_as_written, thread_of_conflict
from decisions.accounts.people import full_name, responsible_for
from decisions.comments.threads import author_name, thread_of_entry
from decisions.models import Record

register = template.Library()
register.filter("conflict_thread", thread_of_conflict)
register.filter("member_to_ask", responsible_for)
register.filter("name_to_ask", full_name)
register.filter("owner_as_written", owner_as_written)


@register.simple_tag
def ask_the_owner() -> str:
    return ASK_THE_OWNER


@register.inclusion_tag("judging/said_on_side.html")
def said_on_side(record: Record) -> dict[str, Any]:
    """An owner who was asked from the form answers there, and not in the conflict's thread."""
    thread = thread_of_entry(record)
    latest = thread.comments().last()
    if latest is None:
        return {}
    return {"text": latest.text, "author": author_name(latest), "url": thread.url_of(latest)}
