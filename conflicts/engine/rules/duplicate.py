"""The rule for a proposal that repeats an entry: the same terms, stance and values."""

from collections.abc import Iterator

from conflicts.engine.near_copies import have_same_substance
from conflicts.engine.rules.base import Rule, RuleHit, Trigger
from conflicts.engine.subjects import Pair
from conflicts.engine.values import equal, match_up

_NEARLY_ALL_WORDS = 0.72


def _find(pair: Pair) -> Iterator[RuleHit]:
    new, old = pair.new, pair.old
    share = pair.shared / pair.total(new.concepts | old.concepts) if pair.shared >= 1 else 0
    if share < _NEARLY_ALL_WORDS:
        return
    if (
        have_same_substance(pair)
        and new.stance == old.stance
        and match_up(new.values, old.values, equal)
        and not any(pair.scopes_differ(*both) for both in pair.clause_pairs())
    ):
        yield RuleHit(share)


DUPLICATE = Rule(
    "duplicate",
    "duplicate",
    _find,
    "This has been decided already.",
    Trigger(None, shared=_NEARLY_ALL_WORDS),
    closest_weight=0,
    any_language=True,
    warns=(
        ("Holds expire after 48 hours", "Holds expire after two days"),
        ("Store the samples at 32°F", "Store the samples at 0 degrees Celsius"),
        ("Tours last 90 minutes", "Tours last an hour and a half"),
        ("Never sell mailing lists", "Mailing lists are never sold"),
    ),
    quiet=(
        ("A tour takes at most 30 visitors", "A tour takes 20 visitors"),
        ("The annex opens in Q3", "The annex opens in August"),
        ("Holds expire after 5 days", "Holds expire after 5 working days"),
        ("Lockers cost $5 for 10 days", "Lockers cost $20 for 50 days"),
        ("Page the warden when the queue is over 5", "Page the warden when the queue is over 9"),
        ("Wardens inspect the roof and gutters", "Wardens inspect the roof, gutters and cellar"),
        ("Members renew loans online", "Members can renew loans online"),
        (
            "Wardens inspect the roof, gutters, cellar, boiler, stairs and gates",
            "Wardens inspect the roof, gutters, cellar, boiler, stairs and fences",
        ),
        ("Wardens inspect the roof", "Wardens inspect the roof, gutters and cellar"),
    ),
)
