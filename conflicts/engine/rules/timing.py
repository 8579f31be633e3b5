"""Rules for one event at two times, and for two events in opposite orders."""

from collections.abc import Iterator
from typing import NamedTuple

from conflicts.engine.parser.clauses import Clause, Term
from conflicts.engine.parser.statements import Statement
from conflicts.engine.parser.times import TIME_WORDS, has_digit
from conflicts.engine.rules.base import VALUES_DIFFER, Rule, RuleHit, Sign, Trigger, grammar
from conflicts.engine.subjects import Pair, concepts
from conflicts.engine.types import Span
from conflicts.engine.values import differing_times
from decisions.search.tokens import stems

_TIME = Sign(lambda _: map(stems, TIME_WORDS), has_digit)
_ORDERING = grammar("before", "after", "first")
_NEARLY_ALL_WORDS = 0.85


def _different_time(pair: Pair) -> Iterator[RuleHit]:
    for new, old in pair.clause_pairs():
        if not (new.negated or old.negated or "unless_added" in new.cues) and (
            moments := differing_times(new, old)
        ):
            ours, theirs = ((moment.start, moment.end) for moment in moments)
            yield RuleHit(pair.same_subject(new, old), ours, theirs)


DIFFERENT_TIME = Rule(
    "different-time",
    "timeline",
    _different_time,
    VALUES_DIFFER,
    Trigger(_TIME, _TIME),
    closest_weight=1.8,
    any_language=True,
    warns=(
        ("The gala is on 3 May", "The gala is on 2027-06-12"),
        ("The annex opens in 2027", "The annex opens in 2028"),
        ("Story hour is on Tuesdays", "Story hour is on Fridays"),
        ("The cafe opens at 9am and closes at 5pm", "The cafe opens at 9am and closes at 6pm"),
    ),
    quiet=(
        ("The annex opens in Q3", "The annex opens in August"),
        ("The annex opens by June", "The annex opens in April"),
        ("The cafe opens Monday to Friday", "The cafe opens on Wednesdays"),
        ("The gala is in June", "We may move chairs for the gala"),
        ("The gala is in June", "The gala is not in July"),
        ("The gala is in June", "Print the gala invitations in April"),
        ("Story hour is on Tuesdays", "Hold another story hour on Fridays"),
        ("The gala is in June", "Order flowers for the gala in April"),
    ),
)


class _Order(NamedTuple):
    first: list[Term]
    second: list[Term]
    cue: Span


def _order(statement: Statement) -> _Order | None:
    for clause in statement.clauses:
        if (
            (cue := clause.cues.get("first"))
            and not clause.negated
            and not _is_adjective(cue, clause)
        ):
            return _Order(*_split(statement.terms, cue), cue)
        for role in ("before", "after"):
            if (cue := clause.cues.get(role)) and not clause.quantities:
                left, right = _split(clause.terms, cue)
                if not left and "comma" in clause.cues:  # "After X, do Y"
                    right, left = _split(right, clause.cues["comma"])
                in_order = (role == "before") != clause.negated
                return _Order(left, right, cue) if in_order else _Order(right, left, cue)
    return None


def _is_adjective(cue: Span, clause: Clause) -> bool:
    """ "The first month" puts nothing in order."""
    return any(term.span[0] == cue[1] + 1 for term in clause.terms)


def _split(terms: list[Term], cue: Span) -> tuple[list[Term], list[Term]]:
    return [t for t in terms if t.span < cue], [t for t in terms if t.span > cue]


def _opposite_order(pair: Pair) -> Iterator[RuleHit]:
    if (ours := _order(pair.new)) and (theirs := _order(pair.old)):
        crossed = _in_common(pair, ours.first, theirs.second) + _in_common(
            pair, ours.second, theirs.first
        )
        kept = _in_common(pair, ours.first, theirs.first) + _in_common(
            pair, ours.second, theirs.second
        )
        if crossed >= kept + 1:
            yield RuleHit(pair.fit(pair.new.terms, pair.old.terms), ours.cue, theirs.cue)


def _in_common(pair: Pair, ours: list[Term], theirs: list[Term]) -> float:
    return pair.total(concepts(ours) & concepts(theirs))


OPPOSITE_ORDER = Rule(
    "opposite-order",
    "timeline",
    _opposite_order,
    "The same two things happen in opposite orders.",
    Trigger(_ORDERING, _ORDERING, _NEARLY_ALL_WORDS),
    closest_weight=3.4,
    warns=(
        ("Paint the hall before the audit", "Paint the hall after the audit"),
        ("Paint the hall before the audit", "After the audit, paint the hall"),
        ("Paint the hall before the audit", "Do the audit first, then paint the hall"),
        ("Paint the hall before the audit", "Never paint the hall before the audit"),
    ),
    quiet=(
        ("Paint the hall before the audit", "Hold the audit after we paint the hall"),
        ("Paint the hall before the audit", "The audit's first report covers the hall"),
        ("Paint the hall before the audit", "Dust the hall a week after the audit"),
    ),
)
