"""Picks an option that the earlier decision names as turned down."""

import re
from collections.abc import Iterator
from functools import lru_cache

from conflicts.engine.lexicon import Lexicon, listed
from conflicts.engine.parser.clauses import AFFIRMED, REJECTED, Term
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.rules.base import Clash, Rule, Sign, Trigger, grammar
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.types import Text

_BEFORE, _AFTER = ("|".join(listed("syntax", f"{side} a loser")) for side in ("before", "after"))
_LOSER_CUE = re.compile(rf"\b(?:({_BEFORE})|{_AFTER})\b")
_BREAK = re.compile(r"[,;:(\n]|\.\s")
_WHY_READ, _LONGEST_OPTION, _MOST_OPTIONS = 1500, 200, 20
_OUT_OF_CONTEXT, _IN_CONTEXT = 0.4, 0.9


@lru_cache(maxsize=1024)
def _told_in(why: str) -> list[tuple[str, int]]:
    """The words beside each cue in a reason, and which of their phrases is the option."""
    why, told = why[:_WHY_READ], []
    for cue in _LOSER_CUE.finditer(why.lower()):
        if cue[1]:
            told.append((_BREAK.split(why[cue.end() :][:_LONGEST_OPTION])[0], 0))
        else:
            told.append((_BREAK.split(why[: cue.start()][-_LONGEST_OPTION:])[-1], -1))
    return told[:_MOST_OPTIONS]


def _options(earlier: Text, lexicon: Lexicon) -> Iterator[tuple[str, list[Term]]]:
    """Each option's terms, with the text that they stand in."""
    for clause in read_statement(earlier.what, lexicon).clauses:
        yield earlier.what, clause.having(REJECTED)
    options = [part for each in earlier.alternatives for part in each.split(";")]
    for text in options[:_MOST_OPTIONS]:
        for clause in read_statement(text[:_LONGEST_OPTION], lexicon).clauses[:1]:
            yield text, clause.terms
    for text, place in _told_in(earlier.why):
        phrases = [p for clause in read_statement(text, lexicon).clauses for p in clause.phrases]
        yield text, phrases[place] if phrases else []


def _find(pair: Pair) -> Iterator[Clash]:
    chosen = [term for term in pair.old.terms if term.stance == AFFIRMED]
    for text, option in _options(pair.earlier, pair.lexicon):
        rejected = concepts(pair.strong(option, besides=concepts(chosen)))
        for new in pair.new.clauses if rejected else ():
            wanted = [] if new.negated else new.having(AFFIRMED)
            if rejected <= concepts(wanted):
                picked = [term for term in wanted if term.concept in rejected]
                rest = pair.strong(wanted, besides=concepts(option))
                context = pair.covered(rest, chosen) if rest else 1
                strength = min(_IN_CONTEXT, _OUT_OF_CONTEXT + context)
                # The quotation is the earlier entry's own words, never the proposal's.
                yield Clash(strength, span_of(picked), quote=text[slice(*span_of(option))])


PICKS_REJECTED = Rule(
    "picks-rejected",
    "reversal",
    _find,
    "This picks “{quote}”, which the earlier one turned down.",
    Trigger(
        Sign(
            grammar("instead", "not").stems,
            in_entry=lambda entry: entry.alternatives or _told_in(entry.why),
        )
    ),
    warns=(
        ("Use paper tickets, not wristbands", "Use wristbands"),
        (Text("Ship by rail", alternatives=("Barge",)), "Ship by barge"),
        (Text("Ship crates by rail", "We ruled out barges as too slow"), "Ship crates by barge"),
        (Text("Ship crates by rail", "Barges were too slow"), "Ship crates by barge"),
    ),
    quiet=(
        (Text("Ship by rail", alternatives=("Barge",)), "Do not ship by barge"),
        (Text("Ship by rail", alternatives=("Barge",)), "Hold the summer party on a barge"),
        (Text("Ship by rail", alternatives=("Refrigerated river barge",)), "Ship by river barge"),
        (Text("Ship crates by rail", "Rail is considered safe"), "Ship crates safely"),
    ),
)
