"""Finds the times that a text names: dates, months, quarters, weekdays and hours."""

import re
from typing import NamedTuple

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905
_MONTH = (
    "january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sept|sep|oct|nov|dec"
)
_DAY = r"[0-3]?[0-9](?![0-9:])"
_SUFFIX = r"(?:st|nd|rd|th)?+"
_YEAR = r"(?:19|20)[0-9]{2}\b"
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": 4}
# Every repeat here is bounded, so a match costs constant time at each position.
_MOMENT = re.compile(
    rf"""\b(?:
    (?P<iso>{_YEAR}-[01][0-9](?:-[0-3][0-9])?+)
    |(?:(?P<day>{_DAY}){_SUFFIX}\ (?:of\ )?+)?+(?P<month>{_MONTH})\b
        (?:\ (?P<day_after>{_DAY}){_SUFFIX}\b)?+(?:,?+\ (?P<year>{_YEAR}))?+
    |(?:(?P<part>q[1-4]|h[12])\b|(?P<nth>first|second|third|fourth|last)\ (?P<of>quarter|half)\b)
        (?:\ (?:of\ )?+(?P<part_year>{_YEAR}))?+
    |(?P<weekday>mon|tues|wednes|thurs|fri|satur|sun)days?+\b
    |(?P<hour>[0-2]?[0-9])(?::(?P<minute>[0-5][0-9]))?+\ ?+(?P<half_day>[ap]m)\b
    |(?P<hour24>[0-2]?[0-9]):(?P<minute24>[0-5][0-9])\b
    |(?P<named_hour>noon|midday|midnight)\b
    |the\ (?P<day_of_month>{_DAY})(?:st|nd|rd|th)\b
    |(?:(?<=in\ )|(?<=by\ )|(?<=of\ )|(?<=until\ ))(?P<only_year>20[2-9][0-9])\b
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_BOUND = re.compile(
    r"\b(?:(by|before|until|no later than)|(after|not before))(?: the)?+(?: end of)?+ $", re.I
)


class Moment(NamedTuple):
    scale: str  # "date", "weekday", "hour" or "day of month"
    first: int  # for a date, month × 100 + day
    last: int
    year: int
    bound: str  # "most" for a deadline, "least" for an earliest time
    start: int
    end: int


def moments_in(text: str) -> list[Moment]:
    moments = []
    for found in _MOMENT.finditer(text):
        before = text[max(0, found.start() - 30) : found.start()]
        if reading := _date(found, before) or _other(found):
            limit = _BOUND.search(before)
            bound = ("most" if limit[1] else "least") if limit else ""
            moments.append(Moment(*reading, bound, *found.span()))
    return moments


def _date(found: re.Match[str], before: str) -> tuple[str, int, int, int] | None:
    year = int(found["year"] or found["part_year"] or found["only_year"] or 0)
    if found["iso"]:
        year, month, day = (*map(int, found["iso"].split("-")), 0)[:3]
    elif found["month"]:
        month = _MONTHS.index(found["month"][:3].lower()) + 1
        day = int(found["day"] or found["day_after"] or 0)
        if found["month"].lower() in ("may", "mar", "march") and not _is_month(found, before):
            return None
    elif found["part"] or found["nth"]:
        length = 3 if (found["part"] or found["of"])[0] in "qQ" else 6
        nth = int(found["part"][1]) if found["part"] else _ORDINALS[found["nth"].lower()]
        month = min(nth * length, 12)
        return "date", (month - length + 1) * 100 + 1, month * 100 + 31, year
    else:
        return ("date", 101, 1231, year) if year else None
    return "date", month * 100 + (day or 1), month * 100 + (day or 31), year


def _is_month(found: re.Match[str], before: str) -> bool:
    """ "We may" and "march on" are no months."""
    dated = bool(found["day"] or found["day_after"] or found["year"])
    return dated or (found["month"][0].isupper() and bool(before.strip()))


def _other(found: re.Match[str]) -> tuple[str, int, int, int] | None:
    if found["weekday"]:
        scale, value = "weekday", _WEEKDAYS.index(found["weekday"][:3].lower())
    elif found["day_of_month"]:
        scale, value = "day of month", int(found["day_of_month"])
    elif found["named_hour"]:
        scale, value = "hour", 0 if found["named_hour"].lower() == "midnight" else 720
    elif found["hour24"]:
        scale, value = "hour", int(found["hour24"]) * 60 + int(found["minute24"])
    elif found["hour"]:
        hour = int(found["hour"]) % 12 + 12 * (found["half_day"].lower() == "pm")
        scale, value = "hour", hour * 60 + int(found["minute"] or 0)
    else:
        return None
    return scale, value, value, 0
