"""Drops what was chosen, or brings back what was dropped."""

from collections.abc import Iterator

from conflicts.engine.lexicon import listed
from conflicts.engine.parser.clauses import AFFIRMED, DROPPED, REJECTED, Clause
from conflicts.engine.rules.base import Clash, Rule, Trigger, grammar
from conflicts.engine.subjects import Pair, concepts, span_of

_DROPPING = grammar("drop", "replace", "move", "instead", classes=("ending",))
_NAMED = 0.8  # a product's name needs no other words to say what it is
_ONE_WORD = 0.75
# Dropping a thing does not reverse every rule that mentions it: this much is the rule's share.
_RULE_SHARE = 0.4


def _is_routine(clause: Clause) -> bool:
    """ "Remove drafts after 30 days" is a rule about things, not the end of a decision."""
    # A period at the end says how often; in "the weekly digest" it is part of a name.
    timed = any(
        quantity.dimension != "frequency" or quantity.start > clause.terms[-1].span[0]
        for quantity in clause.quantities
    )
    return timed or any(term.conditional for term in clause.terms)


def _drops(pair: Pair) -> Iterator[Clash]:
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
        yield Clash(strength, span_of(dropped), span_of(echo))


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


def _restores(pair: Pair) -> Iterator[Clash]:
    for new, old in pair.clause_pairs():
        dropped, wanted = old.having(DROPPED), new.having(AFFIRMED)
        echo = [term for term in wanted if term.concept in concepts(dropped)]
        if pair.strong(echo) and not (new.negated or _is_routine(old) or old.moments):
            strength = pair.covered(dropped, wanted) * pair.covered(wanted, old.terms)
            yield Clash(strength, span_of(echo), span_of(dropped))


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
