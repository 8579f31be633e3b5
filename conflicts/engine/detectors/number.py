"""One quantity, two values."""

import math
from collections.abc import Iterator

from conflicts.engine.reading.clauses import Clause
from conflicts.engine.reading.quantities import Quantity
from conflicts.engine.subjects import Finding, Pair

# A month is 4 weeks or 30 days, a year 12 months, and a gigabyte 1000 or 1024 megabytes.
_SLACK = {"duration": 0.015, "frequency": 0.08, "size": 0.025}


def comparable(a: Quantity, b: Quantity) -> bool:
    if a.dimension != b.dimension or a.lead_time != b.lead_time:
        return False
    if a.dimension == "money" and a.per and b.per and a.per != b.per:
        return False  # a yearly price is not twelve monthly ones
    if a.noun and b.noun:
        ours, theirs = a.noun.split(), b.noun.split()
        return ours[0] in theirs or theirs[0] in ours or bool(a.per and b.per)
    return True


def agree(a: Quantity, b: Quantity) -> bool:
    if a.dimension == "version":
        depth = min(len(a.version), len(b.version))
        if a.bound != b.bound:
            floor, exact = (a, b) if a.bound else (b, a)
            return exact.version >= floor.version
        return a.version[:depth] == b.version[:depth]
    # Two ceilings, two floors or two thresholds are two values of one limit.
    return _overlap(a, b, open_ended=a.bound != b.bound and "beyond" not in (a.bound, b.bound))


def _overlap(a: Quantity, b: Quantity, *, open_ended: bool) -> bool:
    slack = 1 + _SLACK.get(a.dimension, 1e-9)
    rated = bool(a.per and b.per)

    def interval(q: Quantity) -> tuple[float, float]:
        low, high = (q.low / q.per, q.high / q.per) if rated else (q.low, q.high)
        return (
            0 if open_ended and q.bound == "most" else low,
            math.inf if open_ended and q.bound == "least" else high,
        )

    (low_a, high_a), (low_b, high_b) = interval(a), interval(b)
    return low_a <= high_b * slack and low_b <= high_a * slack


def disagreement(new: Clause, old: Clause) -> tuple[Quantity, Quantity] | None:
    """Two values of one quantity, where nothing else in either clause matches them."""
    pairs = [(a, b) for a in new.quantities for b in old.quantities if comparable(a, b)]
    matched = {id(q) for a, b in pairs if agree(a, b) for q in (a, b)}
    differing = [(a, b) for a, b in pairs if id(a) not in matched and id(b) not in matched]
    # With two differences, one names the case: "$5 for 10 seats", "$20 for 50 seats".
    return differing[0] if len({a.dimension for a, _ in differing}) == 1 else None


def _same_measure(a: Quantity, b: Quantity) -> bool:
    """Many things have a duration. Two prices per hour, or two sizes, say more of one subject."""
    return bool(a.per and b.per) or a.dimension in ("size", "percent", "weight", "temperature")


def _has_own_stake(clause: Clause, other: Clause, values: tuple[Quantity, Quantity]) -> bool:
    """It ties its value to an amount that the other side does not speak of."""
    return any(
        quantity not in values and not any(comparable(quantity, q) for q in other.quantities)
        for quantity in clause.quantities
    )


def _tightens_for_some(pair: Pair, new: Clause, old: Clause, a: Quantity, b: Quantity) -> bool:
    """A stricter bound on a narrower subject keeps the earlier one."""
    stricter = a.low > b.low if a.bound == "least" else a.bound == "most" and a.high < b.high
    narrower = pair.strong(new.terms, besides=pair.old.concepts) and not pair.strong(
        old.terms, besides=pair.new.concepts
    )
    return a.bound == b.bound and stricter and bool(narrower)


def _labelled_apart(pair: Pair, new: Clause, old: Clause, a: Quantity, b: Quantity) -> bool:
    """Each value names its own attribute: "8px radius", "16px of padding"."""
    return a.dimension != "count" and all(
        any(
            0 < term.span[0] - value.end <= (4 if term.marker == "of" else 1) and not term.verb
            for term in pair.strong(clause.terms, besides=other.concepts)
        )
        for clause, value, other in ((new, a, pair.old), (old, b, pair.new))
    )


def find(pair: Pair) -> Iterator[Finding]:
    for new, old in pair.clause_pairs():
        if new.negated != old.negated or not (values := disagreement(new, old)):
            continue
        if _tightens_for_some(pair, new, old, *values):
            continue
        spans = [(value.start, value.end) for value in values]
        here, there = pair.said(*spans)
        reason = f"{here} here, {there} there."
        # Kept for, erased after and expires in all give one lifetime.
        apart = pair.lexicon.classes["lifetime"] if values[0].dimension == "duration" else set()
        if not (values[0].noun and values[1].noun):  # one side leaves unsaid what it counts
            apart = {*apart, *values[0].noun.split(), *values[1].noun.split()}
        strength = max(pair.same_subject(new, old), pair.same_subject(new, old, apart))
        if values[0].dimension == "count" and not (values[0].noun and values[1].noun):
            strength *= 0.9
        if _has_own_stake(new, old, values) or _has_own_stake(old, new, values):
            strength *= 0.8
        if _labelled_apart(pair, new, old, *values):
            strength *= 0.6
        if strength and _same_measure(*values) and not pair.topics_differ(new, old):
            strength = min(1, strength + 0.12)
        yield Finding("number", strength, reason, spans[:1], spans[1:])
