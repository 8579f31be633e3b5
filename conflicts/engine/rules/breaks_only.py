"""One side keeps something to a few, and the other gives it to someone else or to all."""

from conflicts.engine.parser.clauses import Clause, Term
from conflicts.engine.rules.base import (
    STANCES_DIFFER,
    Clash,
    Rule,
    Trigger,
    either_way,
    grammar,
    with_cue,
)
from conflicts.engine.subjects import Pair, concepts, span_of

_TO_ALL, _TO_ANOTHER = 0.9, 0.75
_SAME_MATTER = 0.5


def _chosen(clause: Clause) -> list[Term]:
    """What "only" picks out: the phrase that it opens or closes, else the last one."""
    phrases = clause.phrases
    after = [phrase for phrase in phrases if phrase[0].span > clause.cues["only"]]
    if not after:
        return phrases[-1] if phrases else []
    return after[0] if len(after) == len(phrases) else after[-1]


def _widened(pair: Pair, limiting: Clause, other: Clause) -> Clash | None:
    if "only" not in limiting.cues or limiting.negated or other.negated:
        return None
    chosen = _chosen(limiting)
    matter = [term for term in limiting.terms if term not in chosen]
    few = [term for term in chosen if term.concept not in concepts(matter)]
    if (
        not few
        or pair.covered(few, other.terms) == 1
        or pair.fit(matter, other.terms) < _SAME_MATTER
    ):
        return None
    if pair.scopes_differ(*pair.ordered(limiting, other), concepts(chosen)):
        return None
    strength, span = pair.covered(matter, other.terms), with_cue(limiting, "only", chosen)
    if everyone := other.cues.get("everyone") or other.cues.get("every"):
        return Clash(strength * _TO_ALL, span, everyone)
    # Someone else stands where the chosen few stood.
    others = [t for t in pair.own(other) if not t.verb and t.marker == few[0].marker]
    if few[0] in limiting.subject:
        others = [term for term in others if term in other.subject]
    return Clash(strength * _TO_ANOTHER, span, span_of(others)) if others else None


BREAKS_ONLY = Rule(
    "breaks-only",
    "contradiction",
    lambda pair: either_way(pair, _widened),
    STANCES_DIFFER,
    Trigger(grammar("only")),
    warns=(
        ("Only librarians can waive fines", "Everyone can waive fines"),
        ("Only owners can rename a board", "Anybody may rename a board"),
        ("Only librarians can renew loans", "Volunteers can renew loans"),
        ("Sell tickets only at the door", "Sell tickets at the kiosk"),
        ("Cellar keys are for wardens only", "Cellar keys are for everyone"),
        ("Only wardens can unlock the cellar", "All volunteers can unlock the cellar"),
    ),
    quiet=(
        ("Only librarians can renew loans", "Volunteers cannot renew loans"),
        ("Only librarians can renew loans", "Librarians can renew loans by phone"),
        ("Only librarians can renew loans", "Anyone can browse the shelves"),
        ("Only owners can delete a board", "Anyone can view a board"),
        ("Only librarians can renew adult loans", "Volunteers can renew child loans"),
        ("Only librarians can renew loans", "Renew loans at the kiosk"),
        ("Only librarians can renew loans", "Librarians and wardens can renew loans"),
        ("Sell tickets only at the door", "Sell tickets for the gala"),
        ("Not everyone can renew loans", "Only librarians can renew loans"),
    ),
)
