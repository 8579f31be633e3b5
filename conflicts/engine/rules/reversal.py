"""Rules for a proposal that drops a choice, restores a dropped one, or picks a rejected option."""

import re
from collections.abc import Iterator
from functools import lru_cache

from conflicts.engine.lexicon import Lexicon, listed
from conflicts.engine.parser.clauses import AFFIRMED, DROPPED, REJECTED, Clause, Term
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.rules.base import Rule, RuleHit, Sign, Trigger, grammar
from conflicts.engine.subjects import Pair, concepts, span_of
from conflicts.engine.types import Text

_DROPPING = grammar("drop", "replace", "move", "instead", classes=("ending",))
_NAMED = 0.8  # a product's name needs no other words to say what it is
_ONE_WORD = 0.75
# Dropping a thing does not reverse every rule that mentions it: this much is the rule's share.
_RULE_SHARE = 0.4

_BEFORE, _AFTER = ("|".join(listed("syntax", f"{side} a loser")) for side in ("before", "after"))
_REJECTION_CUE = re.compile(rf"\b(?:({_BEFORE})|{_AFTER})\b")
_BREAK = re.compile(r"[,;:(\n]|\.\s")
_MAX_WHY_LENGTH, _MAX_OPTION_LENGTH, _MAX_OPTIONS = 1500, 200, 20
_OUT_OF_CONTEXT, _IN_CONTEXT = 0.4, 0.9


def _is_routine(clause: Clause) -> bool:
    """ "Remove drafts after 30 days" is a rule about things, not the end of a decision."""
    # A period at the end says how often; in "the weekly digest" it is part of a name.
    timed = any(
        quantity.dimension != "frequency" or quantity.start > clause.terms[-1].span[0]
        for quantity in clause.quantities
    )
    return timed or any(term.conditional for term in clause.terms)


def _drops(pair: Pair) -> Iterator[RuleHit]:
    for new, old in pair.clause_pairs():
        dropped, chosen = new.having(DROPPED, REJECTED), old.having(AFFIRMED)
        dropped = [term for term in dropped if not term.verb] or dropped
        echo = [term for term in chosen if term.concept in concepts(dropped)]
        if old.negated or not pair.strong(echo) or _is_routine(new):
            continue
        successor = [t for t in new.terms if t.marker in listed("syntax", "successor")]
        if pair.scopes_differ(new, old, concepts(successor)):
            continue
        head, strength = pair.strong(dropped)[-1], pair.covered(dropped, chosen)
        if head.concept in concepts(pair.names(echo)):
            strength = max(strength, _NAMED)
        else:
            strength *= 1 - _RULE_SHARE * (1 - pair.covered(chosen, new.terms))
        if pair.rests_on_one_word(new, old) and not pair.names(echo):
            strength *= _ONE_WORD
        yield RuleHit(strength, span_of(dropped), span_of(echo))


DROPS_CHOICE = Rule(
    "drops-choice",
    "reversal",
    _drops,
    "This moves away from “{old}”, which the earlier one chose.",
    Trigger(_DROPPING),
    closest_weight=4,
    warns=(
        ("Run a bookmobile", "Retire the bookmobile"),
        ("Run a bookmobile", "The bookmobile is costly, so let's shut it down"),
        ("Print a programme guide", "We are retiring the programme guide"),
        ("Print a programme guide", "Cancel the programme guide"),
        ("Host the catalogue on Heroku", "Drop Heroku from the catalogue"),
        ("Send a weekly digest", "Scrap the weekly digest"),
        (
            "Host the catalogue, the rota, the ticket shop and the newsletter on Heroku",
            "Drop Heroku and buy a server",
        ),
        ("Wardens check bags", "Stop checking"),
    ),
    quiet=(
        ("Run a bookmobile", "Remove the radio from the bookmobile"),
        ("We are retiring the bookmobile", "Retire the bookmobile in stages"),
        ("Tills need a card reader", "Replace tills every five years"),
        ("Publish visitor reviews", "Remove reviews if they are abusive"),
        ("Never print receipts", "Stop printing receipts"),
        ("Keep audit logs", "Drop the debug logs"),
        (
            "Tickets are printed on recycled card by the front desk",
            "Scrap the loyalty card and stamp passports",
        ),
        ("Keep drafts", "Remove drafts after 30 days in the bin"),
    ),
)


def _restores(pair: Pair) -> Iterator[RuleHit]:
    for new, old in pair.clause_pairs():
        dropped, wanted = old.having(DROPPED), new.having(AFFIRMED)
        echo = [term for term in wanted if term.concept in concepts(dropped)]
        if pair.strong(echo) and not (new.negated or _is_routine(old) or old.moments):
            strength = pair.covered(dropped, wanted) * pair.covered(wanted, old.terms)
            yield RuleHit(strength, span_of(echo), span_of(dropped))


RESTORES_DROPPED = Rule(
    "restores-dropped",
    "reversal",
    _restores,
    "This brings back “{old}”, which the earlier one dropped.",
    Trigger(_DROPPING),
    warns=(("Retire the bookmobile", "Bring back the bookmobile"),),
    quiet=(
        ("Retire the bookmobile", "Auction the bookmobile's tyres and shelves"),
        ("Retire the bookmobile in June", "Run the bookmobile"),
        ("Remove drafts after 30 days", "Keep drafts"),
        ("Retire the bookmobile", "Do not bring back the bookmobile"),
    ),
)


@lru_cache(maxsize=1024)
def _rejections_in(why: str) -> list[tuple[str, int]]:
    """The words beside each cue in a reason, and which of their phrases is the option."""
    why, rejections = why[:_MAX_WHY_LENGTH], []
    for cue in _REJECTION_CUE.finditer(why.lower()):
        if cue[1]:
            rejections.append((_BREAK.split(why[cue.end() :][:_MAX_OPTION_LENGTH])[0], 0))
        else:
            rejections.append((_BREAK.split(why[: cue.start()][-_MAX_OPTION_LENGTH:])[-1], -1))
    return rejections[:_MAX_OPTIONS]


def _options(earlier: Text, lexicon: Lexicon) -> Iterator[tuple[str, list[Term]]]:
    """Each option's terms, with the text that contains them."""
    for clause in read_statement(earlier.what, lexicon).clauses:
        yield earlier.what, clause.having(REJECTED)
    options = [part for each in earlier.alternatives for part in each.split(";")]
    for text in options[:_MAX_OPTIONS]:
        for clause in read_statement(text[:_MAX_OPTION_LENGTH], lexicon).clauses[:1]:
            yield text, clause.terms
    for text, place in _rejections_in(earlier.why):
        phrases = [p for clause in read_statement(text, lexicon).clauses for p in clause.phrases]
        yield text, phrases[place] if phrases else []


def _picks_rejected(pair: Pair) -> Iterator[RuleHit]:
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
                yield RuleHit(strength, span_of(picked), quote=text[slice(*span_of(option))])


PICKS_REJECTED = Rule(
    "picks-rejected",
    "reversal",
    _picks_rejected,
    "This picks “{quote}”, which the earlier one turned down.",
    Trigger(
        Sign(
            grammar("instead", "not").stems,
            in_entry=lambda entry: entry.alternatives or _rejections_in(entry.why),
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
