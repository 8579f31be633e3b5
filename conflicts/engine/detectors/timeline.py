"""One event at two times, or two events in both orders."""

from collections.abc import Iterator

from conflicts.engine.reading.clauses import Clause, Term
from conflicts.engine.reading.moments import Moment
from conflicts.engine.reading.statements import Statement
from conflicts.engine.subjects import Finding, Pair
from conflicts.engine.types import Span

_Order = tuple[list[Term], list[Term], Span]


def _agree(a: Moment, b: Moment) -> bool:
    years = bool(a.year and b.year)

    def interval(moment: Moment) -> tuple[float, float]:
        base = moment.year * 10_000 if years else 0
        open_ended = a.bound != b.bound and moment.scale != "weekday"
        return (
            float("-inf") if open_ended and moment.bound == "most" else base + moment.first,
            float("inf") if open_ended and moment.bound == "least" else base + moment.last,
        )

    (first_a, last_a), (first_b, last_b) = interval(a), interval(b)
    return first_a <= last_b and first_b <= last_a


def disagreement(new: Clause, old: Clause) -> tuple[Moment, Moment] | None:
    for scale in ("date", "day of month", "weekday", "hour"):
        pairs = [(a, b) for a in new.moments for b in old.moments if a.scale == b.scale == scale]
        if pairs and not any(_agree(a, b) for a, b in pairs):
            return pairs[0]
    return None


def _order(statement: Statement) -> _Order | None:
    """What comes first, what comes second, and the word that says so."""
    terms = [term for clause in statement.clauses for term in clause.terms]
    for clause in statement.clauses:
        for role in ("before", "after"):
            if (cue := clause.cues.get(role)) and not clause.quantities:
                left = [term for term in clause.terms if term.span[0] < cue[0]]
                right = [term for term in clause.terms if term.span[0] > cue[0]]
                if not left and (comma := clause.cues.get("comma")):  # "After X, do Y"
                    left = [term for term in right if term.span[0] > comma[0]]
                    right = right[: len(right) - len(left)]
                in_order = (role == "before") != clause.negated
                return (left, right, cue) if in_order else (right, left, cue)
        if (cue := clause.cues.get("first")) and not clause.negated:
            first = [term for term in terms if term.span[0] < cue[0]]
            if first and ("afterwards" in statement.clauses[-1].cues or "then" in statement.text):
                return first, terms[len(first) :], cue
    return None


def find(pair: Pair) -> Iterator[Finding]:
    for new, old in pair.clause_pairs():
        if not (new.negated or old.negated) and (moments := disagreement(new, old)):
            spans = [(moment.start, moment.end) for moment in moments]
            here, there = pair.said(*spans)
            reason = f"{here} here, {there} there."
            yield Finding("timeline", pair.same_subject(new, old), reason, spans[:1], spans[1:])
    if (ours := _order(pair.new)) and (theirs := _order(pair.old)):
        crossed = min(pair.fit(ours[0], theirs[1]), pair.fit(ours[1], theirs[0]))
        if crossed > max(pair.fit(ours[0], theirs[0]), pair.fit(ours[1], theirs[1])):
            reason = "The same two things happen in opposite orders."
            yield Finding("timeline", min(1, crossed + 0.15), reason, [ours[2]], [theirs[2]])
