"""Cutting a stretch of time into few enough calendar periods to draw."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from django.utils.dateformat import format as format_date

_MOST = 20
_MONTHS = (1, 3, 6, *(12 * years for years in (1, 2, 5, 10, 25, 50, 100, 250, 1000)))
_STYLES = {1: "M", 3: "quarter", 6: "half"}
_END = date.max.toordinal() + 1


class Period(NamedTuple):
    first: date
    last: date
    label: str
    year: str  # empty where the label or the period before says it

    @property
    def name(self) -> str:
        first, last = (format_date(day, "j M Y") for day in (self.first, self.last))
        return first if first == last else f"{first} to {last}"


def periods_between(first: date, last: date) -> list[Period]:
    """The finest periods that cover both days, the outer ones cut to fit."""
    edges, style = next(cut for cut in _cuts(first, last) if len(cut[0]) <= _MOST + 1)
    periods: list[Period] = []
    for start, end in pairwise(edges):
        begins = max(first, date.fromordinal(start))
        ends = min(last, date.fromordinal(end - 1))
        named = begins if style == "j M" else date.fromordinal(start)
        is_new = style != "Y" and (not periods or periods[-1].first.year != begins.year)
        periods.append(
            Period(begins, ends, _label(named, style), str(begins.year) if is_new else "")
        )
    return periods


def _label(start: date, style: str) -> str:
    if style == "quarter":
        return f"Q{(start.month + 2) // 3}"
    if style == "half":
        return "Jan–Jun" if start.month == 1 else "Jul–Dec"
    return format_date(start, style)


def _cuts(first: date, last: date) -> Iterator[tuple[list[int], str]]:
    start, end = first.toordinal(), last.toordinal()
    if end - start < 7 * _MOST:
        yield list(range(start, end + 2)), "j M"
        yield list(range(start - first.weekday(), end + 8, 7)), "j M"
    low, high = (day.year * 12 + day.month - 1 for day in (first, last))
    for size in _MONTHS:
        months = range(low - low % size, high + size + 1, size)
        if len(months) <= _MOST + 1:
            yield [_start_of(n) for n in months], _STYLES.get(size, "Y")


def _start_of(month: int) -> int:
    year = month // 12
    if year > date.max.year:
        return _END
    return date(year, month % 12 + 1, 1).toordinal() if year else 1
