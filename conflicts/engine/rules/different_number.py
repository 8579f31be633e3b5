"""The rule for one quantity that is given two values."""

import re
from collections.abc import Iterator

from conflicts.engine.parser.clauses import Clause
from conflicts.engine.parser.quantities import (
    CJK_DIGITS,
    CJK_SCALES,
    NUMBER_WORDS,
    PERIODS,
    UNITS,
    Quantity,
)
from conflicts.engine.rules.base import VALUES_DIFFER, Rule, RuleHit, Sign, Trigger
from conflicts.engine.subjects import Pair
from conflicts.engine.values import differing_amounts
from decisions.search.tokens import stems

_TWO_ATTRIBUTES = 0.25
# "A week" and "every day" are amounts with no number in them.
_SPANS_OF_TIME = [name for name, unit in UNITS.items() if unit[0] == "duration" and name[2:]]
_AMOUNT = Sign(
    lambda _: map(stems, (*NUMBER_WORDS, *PERIODS, *_SPANS_OF_TIME)),
    re.compile(f"[0-9{''.join([*CJK_DIGITS, *CJK_SCALES])}]").search,
)


def _find(pair: Pair) -> Iterator[RuleHit]:
    for new, old in pair.clause_pairs():
        values = differing_amounts(new, old) if new.negated == old.negated else None
        if not values or _tightens_for_some(pair, new, old, *values):
            continue
        ours, theirs = values
        if "unless_added" in new.cues or (ours.bound == "beyond" and not theirs.bound):
            continue  # an additional item, or a threshold that triggers something else
        # Kept for, erased after and expires in all give one lifetime.
        lifetime = pair.lexicon.classes["lifetime"]
        strength = pair.same_subject(new, old)
        if lifetime & (pair.new.concepts | pair.old.concepts):
            strength = max(strength, pair.same_subject(new, old, lifetime))
        if _has_own_label(pair, new, ours) and _has_own_label(pair, old, theirs):
            strength *= _TWO_ATTRIBUTES
        yield RuleHit(strength, (ours.start, ours.end), (theirs.start, theirs.end))


def _has_own_label(pair: Pair, clause: Clause, value: Quantity) -> bool:
    """It names its own attribute: "a 2 mm border", "5 mm of margin"."""
    after = next((term for term in clause.terms if term.span[0] > value.end), None)
    if not after or value.dimension == "count" or after not in pair.own(clause):
        return False
    return after.span[0] - value.end <= len(" of " if after.marker == "of" else " ")


def _tightens_for_some(pair: Pair, new: Clause, old: Clause, a: Quantity, b: Quantity) -> bool:
    """A stricter bound on a narrower subject is consistent with the earlier one."""
    stricter = a.low > b.low if a.bound == "least" else a.bound == "most" and a.high < b.high
    narrower = pair.own(new) and not pair.own(old)
    return a.bound == b.bound and stricter and bool(narrower)


DIFFERENT_NUMBER = Rule(
    "different-number",
    "number",
    _find,
    VALUES_DIFFER,
    Trigger(_AMOUNT, _AMOUNT),
    closest_weight=3.2,
    any_language=True,
    warns=(
        ("A tour needs at least 8 visitors", "A tour needs at least 12 visitors"),
        ("A tour takes at most 30 visitors", "A tour takes 45 visitors"),
        ("Tours take 10 to 20 visitors", "Tours take twenty-five visitors"),
        ("Scans are limited to 25 MB", "Scans are limited to 1 GB"),
        ("Students get a 10% discount", "Students get a 15 percent discount"),
        ("A locker costs $50k a year", "A locker costs $50 a year"),
        ("A locker costs $10", "A locker costs €10"),
        ("A locker costs $10 a month", "A locker costs $10 a year"),
        ("Store the samples at -20°C", "Store the samples at 20°C"),
        ("Store the samples at 40°F", "Store the samples at 40°C"),
        ("Water the ferns daily", "Water the ferns twice a week"),
        ("Rotate the 3 signing keys weekly", "Rotate the 3 signing keys monthly"),
        ("Signing keys have 2048 bits", "Signing keys have 4096 bits"),
        ("The hall seats 2000 guests", "The hall seats 2050 guests"),
        ("Parking permits last 365 days", "Parking permits last 360 days"),
        ("Keep visitor receipts for 30 days", "Delete visitor receipts after 90 days"),
        ("The catalogue runs on Python 3.11", "The catalogue runs on Python 3.12"),
        ("会员退款期限为七天", "会员退款期限为三十天"),
        ("A tour takes at most 30 visitors", "A cellar tour takes at most 45 visitors"),
        ("Compress receipts older than 30 days", "Compress receipts older than 90 days"),
    ),
    quiet=(
        ("Holds expire after 24 hours", "Holds expire after 1 day"),
        ("Store the samples at 32°F", "Store the samples at 0°C"),
        ("A tour takes at most 30 visitors", "A tour takes 20 visitors"),
        ("Shelves must be 70% full or higher", "Shelves are 85% full"),
        ("A locker costs $10 a month", "A locker costs $100 a year"),
        ("Lockers cost $5 for 10 days", "Lockers cost $20 for 50 days"),
        ("The free plan has 3 boards", "The paid plan has 30 boards"),
        ("Audit logs are kept 1 year", "Debug logs are kept 7 days"),
        ("Loans last three weeks", "Send a reminder 2 days before loans end"),
        ("Labels have a 2 mm border", "Labels have 5 mm of margin"),
        ("A locker costs $10", "An extra locker costs $5"),
        ("Receipts are kept for a year", "Compress receipts older than 30 days"),
        ("The hall seats 10000 guests", "The hall seats 10 000 guests"),
        ("Loans last three weeks", "Loans do not last 10 days"),
        ("A tour needs at least 8 visitors", "A cellar tour needs at least 12 visitors"),
        ("Loans last three weeks", "Loans may last 10 days, details to be decided later"),
        ("A tour takes at most 30 visitors", "A cellar tour takes at most 12 visitors"),
        ("Lockers for members cost $5", "Lockers for schools cost $3"),
    ),
)
