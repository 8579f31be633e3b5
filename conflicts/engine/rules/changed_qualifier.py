"""The rule for a near copy that changes a quantifier, an obligation, a limit or a condition."""

from collections.abc import Iterator, Sequence

from conflicts.engine.near_copies import (
    QUALIFYING_WORDS,
    Change,
    Word,
    changes_in,
    describe,
    is_demanded_item,
    levels_of,
    span_of_words,
)
from conflicts.engine.parser.quantities import Quantity
from conflicts.engine.parser.statements import Statement
from conflicts.engine.parser.times import has_digit
from conflicts.engine.rules.base import Rule, RuleHit, Sign, Trigger
from conflicts.engine.subjects import Pair
from decisions.search.tokens import stems

# The changed words are known exactly, so the model may not overrule this.
_CERTAIN = 0.95
_NEARLY_ALL_WORDS = 0.85
_QUALIFIER = Sign(lambda _: map(stems, QUALIFYING_WORDS), has_digit)
_OPPOSITE_BOUNDS = {"most", "least"}


def _find(pair: Pair) -> Iterator[RuleHit]:
    is_opposed = ("not" in pair.new.stance) != ("not" in pair.old.stance)
    if is_opposed or (changes := changes_in(pair)) is None:
        return
    deciding = [change for change in changes if _changes_what_holds(pair, change)]
    # Other new words may narrow the subject, and then the two are about different cases.
    if any(_has_own_term(pair, change) for change in changes if change not in deciding):
        return
    for change in deciding or _turned_limits(pair):
        reason = describe(pair, [change])[0]
        yield RuleHit(_CERTAIN, span_of_words(change.new), span_of_words(change.old), reason)


def _has_own_term(pair: Pair, change: Change) -> bool:
    return any(
        word.role == "term" and pair.says_something(word.key) and word.key not in other.concepts
        for words, other in ((change.new, pair.old), (change.old, pair.new))
        for word in words
    )


def _changes_what_holds(pair: Pair, change: Change) -> bool:
    if not (change.new and change.old):
        words, side = (change.new, pair.new) if change.new else (change.old, pair.old)
        if _adds_a_limit(words, side) or (
            is_demanded_item(words, side) and _has_own_term(pair, change)
        ):
            return True
        if words[0].key == "quantifier one":  # "one stop" and "a stop" say the same
            return False
        if words[0].role == "condition":
            return _levels_differ(pair, "condition")
    if _has_own_term(pair, change):
        return False
    aspects = {word.role for word in (*change.new, *change.old)} - {"term", "value"}
    return any(_levels_differ(pair, aspect) for aspect in aspects)


def _levels_differ(pair: Pair, aspect: str) -> bool:
    new, old = levels_of(pair.new, aspect), levels_of(pair.old, aspect)
    # "Can renew" does not contradict a plain "renew", nor "and" a list with commas.
    needs_both = aspect in ("obligation", "conjunction")
    return new != old and (bool(new and old) or not needs_both)


def _adds_a_limit(words: Sequence[Word], side: Statement) -> bool:
    return any(value.bound and value.start == words[0].span[0] for value in side.values)


def _turned_limits(pair: Pair) -> list[Change]:
    """The same amount as a ceiling on one side and a floor on the other."""
    return [
        Change([Word("value", "", (a.start, a.end))], [Word("value", "", (b.start, b.end))])
        for a, b in zip(pair.new.values, pair.old.values, strict=False)
        if isinstance(a, Quantity) and isinstance(b, Quantity)
        if a.low == b.low and {a.bound, b.bound} == _OPPOSITE_BOUNDS
    ]


CHANGED_QUALIFIER = Rule(
    "changed-qualifier",
    "contradiction",
    _find,
    "The wording is nearly the same. {quote}",
    Trigger(_QUALIFIER, shared=_NEARLY_ALL_WORDS),
    warns=(
        ("All wardens get the fire alarm", "Some wardens get the fire alarm"),
        ("Wardens get the fire alarm", "Most wardens get the fire alarm"),
        ("Librarians can renew loans", "Only librarians can renew loans"),
        ("Visitors must sign the register", "Visitors should sign the register"),
        ("Visitors shall sign the register", "Visitors may sign the register"),
        ("The vault needs a key", "The vault needs a key and a password"),
        ("The vault needs a key and a password", "The vault needs a password"),
        ("The vault opens with a key and a password", "The vault opens with a key or a password"),
        ("Members renew loans online", "Members renew loans online unless a fine is unpaid"),
        (
            "If the roof leaks, close the hall",
            "If the roof leaks and the pump fails, close the hall",
        ),
        (
            "A label must show the title, the date and the shelf",
            "A label must show the title and the date",
        ),
        ("Members can reserve multiple rooms", "Members can reserve only one room"),
        ("Sweep the hall before the gala", "Sweep the hall during the gala"),
        ("Members can cancel a tour", "Members can cancel a tour during office hours"),
        ("Close the terrace when it rains", "Close the terrace unless it rains"),
        ("Wardens answer the alarm", "Wardens answer the alarm within 5 minutes"),
        ("A tour takes at most 30 visitors", "A tour takes at least 30 visitors"),
    ),
    quiet=(
        ("Wardens get the fire alarm", "All wardens get the fire alarm"),
        ("Members can reserve a quiet room", "Members can reserve one quiet room"),
        ("Visitors must sign the register", "Visitors shall sign the register"),
        ("Members renew loans online", "Members can renew loans online"),
        ("All wardens get the fire alarm", "Some visitors get the fire alarm"),
        ("All wardens get the alarm", "Some wardens get the flood alarm"),
        ("Close the terrace when it rains", "Close the terrace if it snows"),
        ("Wardens inspect the roof and gutters", "Wardens inspect the roof, gutters and cellar"),
        ("The vault needs a key and a password", "The vault needs a password and a key"),
        ("The gala opens in spring", "The gala opens in spring, on 3 May"),
    ),
)
