"""The verdicts that a warning in the proposal form offers."""

from typing import Any

from django import template

from conflicts.judging.verdicts import NOT_MENDED_BY_REPLACING
from conflicts.proposals.check_panel import CHOICES, Card

register = template.Library()
_IN_VIEW = ("withdraw", "false_positive")  # beside "Ask the owner"


@register.simple_tag
def choices_on(card: Card, plan_type: str, is_accepting: bool) -> dict[str, Any]:
    earlier = card.record
    applies = {
        # An entry replaces only its own type.
        "withdraw": bool(earlier.id)
        and earlier.type == (plan_type or "decision")
        and card.match.rule not in NOT_MENDED_BY_REPLACING,
        # Only a new decision can be kept as a rejected proposal.
        "abandon": not plan_type and not is_accepting,
    }
    offered = [choice for choice in CHOICES if applies.get(choice.outcome, True)]
    more = [choice for choice in offered if choice.outcome not in _IN_VIEW]
    return {
        "in_view": [choice for choice in offered if choice.outcome in _IN_VIEW],
        "more": more,
        "is_more_open": any(choice.outcome == card.typed["outcome"] for choice in more),
    }
