"""Finds the times that a text names: dates, months, quarters, weekdays and hours."""

import re
from typing import NamedTuple

from conflicts.engine.lexicon import listed
from conflicts.engine.parser.quantities import GRAMMAR_WORDS, UNITS, word_values


def _any_of(*labels: str) -> str:
    return "|".join(re.escape(word) for label in labels for word in listed("amounts", label))


_MONTHS = [month[:3] for month in listed("amounts", "months")]
_WEEKDAYS = listed("amounts", "weekdays")
_MONTH, _WEEKDAY = _any_of("months", "short months"), _any_of("weekdays")
_YEAR_CUE = "|".join(rf"(?<=\b{re.escape(cue)}\ )" for cue in listed("amounts", "before a year"))
_ORDINALS, _NAMED_HOURS = word_values("ordinals"), word_values("named hours")
_DAY = r"[0-3]?[0-9](?![0-9:])"
_SUFFIX = r"(?:st|nd|rd|th)?+"
_YEAR = r"(?:19|20)[0-9]{2}\b"
# Every repeat here is bounded, so a match costs constant time at each position.
_MOMENT = re.compile(
    rf"""\b(?=\w)(?:
    (?P<iso>{_YEAR}-[01][0-9](?:-[0-3][0-9])?+)
    |(?:(?P<day>{_DAY}){_SUFFIX}\ (?:of\ )?+)?+(?P<month>{_MONTH})\b
        (?:\ (?P<day_after>{_DAY}){_SUFFIX}\b)?+(?:,?+\ (?P<year>{_YEAR}))?+
    |(?:(?P<part>q[1-4]|h[12])\b|(?P<nth>{"|".join(_ORDINALS)})\ (?P<of>quarter|half)\b)
        (?:\ (?:of\ )?+(?P<part_year>{_YEAR}))?+
    |(?P<moved>(?<=from\ ))?+(?P<weekday>{_WEEKDAY})s?+\b
        (?(moved)|(?:\ ?+(?:{_any_of("through")})\ ?+(?P<last_weekday>{_WEEKDAY})s?+\b)?+)
    |(?P<hour>[0-2]?[0-9])(?::(?P<minute>[0-5][0-9]))?+\ ?+(?P<half_day>[ap]m)\b
    |(?P<hour24>[0-2]?[0-9]):(?P<minute24>[0-5][0-9])\b
    |(?P<named_hour>{"|".join(_NAMED_HOURS)})\b
    |the\ (?P<day_of_month>{_DAY})(?:st|nd|rd|th)\b
    |(?=20)(?:{_YEAR_CUE})(?P<only_year>20[2-9][0-9])\b
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_BOUND = re.compile(
    rf"\b(?:({_any_of('deadline')})|({_any_of('earliest')}))(?: the)?+(?: end of)?+ $", re.I
)
_RANGE_JOINER = re.compile(rf"\s*+(?:{_any_of('through')}|—|until|till|and)\s*+", re.I)
_LAST_DAY = re.compile(rf" ?+(?:{_any_of('through')}) ?+({_DAY}){_SUFFIX}\b", re.I)
_FIRST_DAY = re.compile(rf"\b({_DAY}){_SUFFIX} ?+(?:{_any_of('through')}) ?+$", re.I)
_NEXT_WORD = re.compile(r"[ -]?(\w{1,30}|\S)")
_BOUND_REACH = 30
# A time has a digit in it, or one of these.
TIME_WORDS = (
    *listed("amounts", "months"),
    *listed("amounts", "short months"),
    *_WEEKDAYS,
    *_NAMED_HOURS,
    "quarter",
    "half",
)
has_digit = re.compile("[0-9]").search


class Moment(NamedTuple):
    scale: str  # "date", "weekday", "hour" or "day of month"
    first: int  # for a date, month × 100 + day
    last: int  # for weekdays, less than `first` where they run over the week's end
    year: int
    bound: str  # "most" for a deadline, "least" for an earliest time
    start: int
    end: int


def moments_in(text: str) -> list[Moment]:
    moments = []
    for found in _MOMENT.finditer(text):
        before = text[max(0, found.start() - _BOUND_REACH) : found.start()]
        if found["only_year"] and counts_something(text, found.end()):
            continue
        if reading := _date(found, before) or _other(found):
            limit = _BOUND.search(before)
            bound = ("most" if limit[1] else "least") if limit else ""
            moments.append(Moment(*reading, bound, *found.span()))
    return moments


def periods_in(text: str) -> list[Moment]:
    """The text's dates, with a range such as "Dec 20 - Jan 15" or "3-9 May" joined into one.

    A period that runs over the new year has `last` below `first`, and the year of its start.
    """
    periods: list[Moment] = []
    for date in (moment for moment in moments_in(text) if moment.scale == "date"):
        if periods and _RANGE_JOINER.fullmatch(text, periods[-1].end, date.start):
            start = periods.pop()
            year = start.year or (date.year and date.year - (date.last < start.first))
            date = Moment("date", start.first, date.last, year, "", start.start, date.end)
        elif date.first == date.last:
            month = date.first - date.first % 100
            if opening := _FIRST_DAY.search(text, max(0, date.start - _BOUND_REACH), date.start):
                first = min(month + int(opening[1]), date.first)
                date = date._replace(first=first, start=opening.start())
            elif (closing := _LAST_DAY.match(text, date.end)) and not _MOMENT.match(
                text, closing.start(1)
            ):
                date = date._replace(last=month + int(closing[1]), end=closing.end())
        periods.append(date)
    return periods


def lies_within(date: Moment, period: Moment) -> bool:
    wraps = period.last < period.first
    if not wraps:
        inside, year = period.first <= date.first <= date.last <= period.last, period.year
    elif date.first >= period.first:
        inside, year = date.last >= date.first or date.last <= period.last, period.year
    else:
        inside, year = date.first <= date.last <= period.last, period.year + 1
    return inside and (not (date.year and period.year) or date.year == year)


def counts_something(text: str, end: int) -> bool:
    """Whether a unit or a plural follows the number that ends here: "2048 bits" is no year."""
    following = _NEXT_WORD.match(text, end)
    word = following[1].lower() if following else ""
    return word in UNITS or (word.endswith("s") and word not in GRAMMAR_WORDS)


def _date(found: re.Match[str], before: str) -> tuple[str, int, int, int] | None:
    year = int(found["year"] or found["part_year"] or found["only_year"] or 0)
    if found["iso"]:
        year, month, day = (*map(int, found["iso"].split("-")), 0)[:3]
    elif found["month"]:
        month = _MONTHS.index(found["month"][:3].lower()) + 1
        day = int(found["day"] or found["day_after"] or 0)
        doubtful = found["month"].lower() in listed("amounts", "doubtful months")
        if doubtful and not _is_month(found, before):
            return None
    elif found["part"] or found["nth"]:
        length = 3 if (found["part"] or found["of"])[0] in "qQ" else 6
        nth = int(found["part"][1]) if found["part"] else int(_ORDINALS[found["nth"].lower()])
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
        days = found["weekday"], found["last_weekday"] or found["weekday"]
        first, last = (_WEEKDAYS.index(day.lower()) for day in days)
        return "weekday", first, last, 0
    if found["day_of_month"]:
        scale, value = "day of month", int(found["day_of_month"])
    elif found["named_hour"]:
        scale, value = "hour", int(_NAMED_HOURS[found["named_hour"].lower()]) * 60
    elif found["hour24"]:
        scale, value = "hour", int(found["hour24"]) * 60 + int(found["minute24"])
    elif found["hour"]:
        hour = int(found["hour"]) % 12 + 12 * (found["half_day"].lower() == "pm")
        scale, value = "hour", hour * 60 + int(found["minute"] or 0)
    else:
        return None
    return scale, value, value, 0
