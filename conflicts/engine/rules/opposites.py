"""Rules for pairs that use opposite words about one subject."""

from collections.abc import Callable, Iterator
from itertools import product

from conflicts.engine.parser.clauses import AFFIRMED, Clause, Term
from conflicts.engine.parser.statements import Statement
from conflicts.engine.rules.base import (
    STANCES_DIFFER,
    Rule,
    RuleHit,
    Sign,
    Trigger,
    concept_in,
    grammar,
    in_both_directions,
    values_compatible,
)
from conflicts.engine.subjects import Pair, span_of

HAS_OPPOSITE = concept_in(lambda lexicon: lexicon.opposites)
_UNDOING = Sign(in_text=lambda text: " un" in f" {text.lower()}")


def _opposed(pair: Pair, opposes: Callable[[Term, Term], bool]) -> Iterator[RuleHit]:
    for new, old in pair.clause_pairs():
        for ours, theirs in product(_own_terms(new, pair.old), _own_terms(old, pair.new)):
            same_stance = (ours.stance == AFFIRMED) == (theirs.stance == AFFIRMED)
            if opposes(ours, theirs) and same_stance and values_compatible(new, old):
                strength = pair.same_subject(new, old, {ours.concept, theirs.concept})
                yield RuleHit(strength, ours.span, theirs.span)


def _own_terms(clause: Clause, other: Statement) -> list[Term]:
    """Its own words, but not its subject's: "public tours" and "private tours" are two things."""
    return [
        t for t in clause.terms if t.concept not in other.concepts and t not in clause.subject[:-1]
    ]


OPPOSITE_WORDS = Rule(
    "opposite-words",
    "contradiction",
    lambda pair: _opposed(
        pair, lambda a, b: b.concept in pair.lexicon.opposites.get(a.concept, ())
    ),
    STANCES_DIFFER,
    Trigger(HAS_OPPOSITE, HAS_OPPOSITE, shared=0),
    closest_weight=1.8,
    warns=(
        ("Newsletters are opt-in", "Newsletters are opt-out"),
        ("The kiosk works offline", "The kiosk works online"),
    ),
    quiet=(
        ("The kiosk works offline", "The kiosk does not work online"),
        ("The kiosk works offline", "The shop works online"),
        ("Public tours are guided", "Private tours are guided"),
        ("Tours of 10 visitors are public", "Tours of 10 visitors are not private"),
    ),
)
UNDOING_PREFIX = Rule(
    "undoing-prefix",
    "contradiction",
    lambda pair: _opposed(pair, lambda a, b: a.undoes == b.concept or b.undoes == a.concept),
    STANCES_DIFFER,
    Trigger(_UNDOING),
    warns=(("Museum tours are guided", "Museum tours are unguided"),),
    quiet=(("Museum tours are guided", "Garden walks are unguided"),),
)


def _made_optional(pair: Pair, easing: Clause, other: Clause) -> RuleHit | None:
    optional = pair.of_class("optional", easing.terms)
    if not optional or "must" not in other.cues or other.negated or easing.negated:
        return None
    rest = [term for term in easing.terms if term not in optional]
    strength = min(pair.fit(rest, other.terms), pair.covered(rest, other.terms))
    return RuleHit(strength, span_of(optional), other.cues["must"])


MAKES_OPTIONAL = Rule(
    "makes-optional",
    "contradiction",
    lambda pair: in_both_directions(pair, _made_optional),
    STANCES_DIFFER,
    Trigger(grammar(classes=("optional",)), grammar("must")),
    warns=(
        ("Riders must wear helmets", "Helmets are optional for riders"),
        ("Helmets are required on the ramp", "Helmets are optional on the ramp"),
    ),
    quiet=(
        ("Riders must wear helmets", "Gloves and goggles are optional for riders"),
        ("Riders must wear helmets", "Helmets are not optional for riders"),
    ),
)
