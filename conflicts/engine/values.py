"""Compares amounts and times, regardless of the subject that they belong to."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from conflicts.engine.parser.clauses import Clause
from conflicts.engine.parser.quantities import MONTH, Quantity
from conflicts.engine.parser.times import Moment

Value = Quantity | Moment
_Value = TypeVar("_Value", bound=Value)

# A year is 12 months, a gigabyte 1000 or 1024 megabytes, and five miles are eight kilometres.
_ROUGH_CONVERSION = 0.025
_ROUGH_FREQUENCY = 0.08  # monthly is every four weeks
_FLOAT_ERROR = 1e-9
_ROUNDED_DEGREES = 0.5  # 40°F is 4°C
_DAYS_PER_WORKING_DAY = 7 / 5
_DATES_IN_A_YEAR, _DAYS_IN_A_WEEK = 10_000, 7


def comparable(a: Value, b: Value) -> bool:
    if isinstance(a, Moment) or isinstance(b, Moment):
        return isinstance(a, Moment) and isinstance(b, Moment) and a.scale == b.scale
    if a.dimension != b.dimension or a.lead_time != b.lead_time:
        return False
    if a.dimension == "money" and a.per and b.per and a.per != b.per:
        return a.low == b.low  # only the same price for two periods is a clear conflict
    if a.noun and b.noun:
        ours, theirs = a.noun.split(), b.noun.split()
        return ours[0] in theirs or theirs[0] in ours or bool(a.per and b.per)
    return True


def agree(a: Value, b: Value) -> bool:
    """Both can hold: they are equal, or one lies inside the other's bound or range."""
    if isinstance(a, Moment) and isinstance(b, Moment):
        return _moments_agree(a, b)
    if isinstance(a, Moment) or isinstance(b, Moment):
        return False
    if a.dimension == "version":
        floor, exact = (a, b) if a.bound else (b, a)
        depth = min(len(a.version), len(b.version))
        if a.bound != b.bound:
            return exact.version >= floor.version
        return a.version[:depth] == b.version[:depth]
    if a.dimension == "money" and _on_two_scales(a, b):
        return False
    (low_a, high_a), (low_b, high_b) = _interval(a, b), _interval(b, a)
    return max(low_a, low_b) - min(high_a, high_b) <= _tolerance(a, b)


def equal(a: Value, b: Value) -> bool:
    """Whether they are the same value, possibly in different units."""
    if isinstance(a, Moment) or isinstance(b, Moment):
        return (
            isinstance(a, Moment) and isinstance(b, Moment) and _without_span(a) == _without_span(b)
        )
    alike = (a.bound, a.version, bool(a.per)) == (b.bound, b.version, bool(b.per))
    if not (alike and comparable(a, b) and agree(a, b)):
        return False
    same_width = math.isclose(a.high - a.low, b.high - b.low, abs_tol=_tolerance(a, b))
    same_start = a.low == a.high or abs(a.low - b.low) <= _tolerance(a, b)
    return same_width and same_start and _is_working(a) == _is_working(b)


def _without_span(moment: Moment) -> Moment:
    return moment._replace(start=0, end=0)


def _on_two_scales(a: Quantity, b: Quantity) -> bool:
    return bool(a.unit.scale and b.unit.scale) and a.unit.scale != b.unit.scale


def _is_working(quantity: Quantity) -> bool:
    return quantity.unit.scale == "working"


def _interval(own: Quantity, other: Quantity) -> tuple[float, float]:
    low, high = own.low, own.high
    if own.per and other.per:
        low, high = low / own.per, high / own.per
    if _is_working(own) and not _is_working(other):
        high *= _DAYS_PER_WORKING_DAY
    if own.unit.scale == "fahrenheit" and not other.unit.scale:
        # Bare degrees are on the scale that the other side names.
        low, high = own.unit.as_written(low), own.unit.as_written(high)
    # Two ceilings, two floors or two thresholds are two values of one limit.
    if own.bound == other.bound or "beyond" in (own.bound, other.bound):
        return low, high
    return -math.inf if own.bound == "most" else low, math.inf if own.bound == "least" else high


def _tolerance(a: Quantity, b: Quantity) -> float:
    if a.dimension == "temperature" and _on_two_scales(a, b):
        return _ROUNDED_DEGREES
    size = abs(a.high) / (a.per if a.per and b.per else 1)
    if a.dimension == "frequency" and not (a.low % MONTH and b.low % MONTH):
        return size * _ROUGH_FREQUENCY
    converted = a.unit != b.unit and (a.unit.rough or b.unit.rough)
    return size * (_ROUGH_CONVERSION if converted else _FLOAT_ERROR)


def _moments_agree(a: Moment, b: Moment) -> bool:
    if a.scale == "weekday":
        return not _weekdays(a).isdisjoint(_weekdays(b))

    def interval(moment: Moment) -> tuple[float, float]:
        base = moment.year * _DATES_IN_A_YEAR if a.year and b.year else 0
        bound = moment.bound if a.bound != b.bound else ""
        return (
            -math.inf if bound == "most" else base + moment.first,
            math.inf if bound == "least" else base + moment.last,
        )

    (first_a, last_a), (first_b, last_b) = interval(a), interval(b)
    return first_a <= last_b and first_b <= last_a


def _weekdays(moment: Moment) -> set[int]:
    length = (moment.last - moment.first) % _DAYS_IN_A_WEEK + 1
    return {(moment.first + day) % _DAYS_IN_A_WEEK for day in range(length)}


def differing(ours: Sequence[_Value], theirs: Sequence[_Value]) -> list[tuple[_Value, _Value]]:
    """Comparable values, neither of which agrees with anything on the other side."""
    pairs = [(a, b) for a in ours for b in theirs if comparable(a, b)]
    matched = {id(value) for pair in pairs if agree(*pair) for value in pair}
    return [(a, b) for a, b in pairs if id(a) not in matched and id(b) not in matched]


def differing_amounts(new: Clause, old: Clause) -> tuple[Quantity, Quantity] | None:
    found = differing(new.quantities, old.quantities)
    # If two dimensions differ, these are separate cases: "$5 for 10 seats", "$20 for 50 seats".
    return found[0] if len({a.dimension for a, _ in found}) == 1 else None


def differing_times(new: Clause, old: Clause) -> tuple[Moment, Moment] | None:
    return next(iter(differing(new.moments, old.moments)), None)


def match_up(
    ours: Sequence[Value], theirs: Sequence[Value], test: Callable[[Value, Value], bool]
) -> bool:
    """Each value passes the test with its counterpart: the first price with the first price."""
    in_order = (sorted(side, key=_dimension) for side in (ours, theirs))
    return len(ours) == len(theirs) and all(
        comparable(a, b) and test(a, b) for a, b in zip(*in_order, strict=True)
    )


def _dimension(value: Value) -> str:
    return value.scale if isinstance(value, Moment) else value.dimension
