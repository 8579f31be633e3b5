"""The rule for one term that is defined in two ways."""

from collections.abc import Iterator

from conflicts.engine.parser.statements import definition_in, description_in, looks_like_definition
from conflicts.engine.rules.base import Rule, RuleHit, Sign, Trigger, grammar
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.values import differing

DEFINING = Sign(in_text=looks_like_definition)
_STATED, _IMPLIED = 0.9, 0.7
_SAME_MEANING = 0.6
_MAX_UNSHARED = 0.6  # of the two terms' words: a generic one may differ


def _find(pair: Pair) -> Iterator[RuleHit]:
    ours, theirs = definition_in(pair.new), definition_in(pair.old)
    if any(each and each.stated for each in (ours, theirs)):
        ours, theirs = ours or description_in(pair.new), theirs or description_in(pair.old)
    if not ours or not theirs:
        return
    a, b = concepts(ours.term), concepts(theirs.term)
    stated = ours.stated or theirs.stated
    # "Overdue" is short for "an overdue loan", where the other side says that it defines.
    shorthand = stated and (a < b or b < a) and len(a & b) == 1
    if not pair.total(a & b) or (pair.total(a ^ b) > _MAX_UNSHARED and not shorthand):
        return
    alike = pair.fit(ours.meaning, theirs.meaning) > _SAME_MEANING
    if not alike or differing(pair.new.values, pair.old.values):
        term = pair.new.text[slice(*span_of(ours.term))]
        strength = _STATED if stated else _IMPLIED
        yield RuleHit(strength, span_of(ours.meaning), span_of(theirs.meaning), term)


DIFFERENT_DEFINITION = Rule(
    "different-definition",
    "terminology",
    _find,
    "“{quote}” is defined in two ways.",
    Trigger(DEFINING, Sign(grammar("copula").stems, looks_like_definition), shared=0),
    warns=(
        ("A regular is someone who visits weekly", "A regular is anyone with a season ticket"),
        ("A patron means a donor", "Anyone with a library card counts as a patron"),
        ("Overdue means 10 days unreturned", "Overdue means 30 days unreturned"),
        ("Footfall means tickets scanned", "Footfall is heads at the door"),
        ("An overdue loan is one that is unreturned", "Overdue means twice reminded"),
    ),
    quiet=(
        ("Overdue means unreturned at closing", "Overdue is defined as unreturned at closing time"),
        ("Overdue means unreturned at closing", "Lost means twice reminded"),
        ("Footfall means tickets scanned", "Footfall is reported to the council"),
        ("A late loan is one that is unreturned", "A late shift is one that ends after dark"),
    ),
)
