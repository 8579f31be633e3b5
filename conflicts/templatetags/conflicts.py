"""What `conflicts` shows on other pages."""

from django import template

from conflicts.kinds import KINDS

register = template.Library()


@register.filter
def kind_name(kind: str) -> str:
    return KINDS.get(kind, kind)
