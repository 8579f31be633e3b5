"""Date ranges, their presets, and phrases such as "last week" in English questions."""

import re
from calendar import month_name, monthrange
from datetime import date, timedelta
from typing import NamedTuple

RECENT_DAYS = 30
_QUARTER, _YEAR = 3, 12

_MONTHS = [name.lower() for name in month_name[1:]]
_DECIDING = r"\b(?:decided?|decisions?|agreed?)\b"
_RELATIVE = re.compile(
    r"\b(?P<name>today|yesterday|(?:this|last) (?:week|month|quarter|year))\b(?!['’])",
    re.IGNORECASE | re.ASCII,
)
# Only straight after the verb: in "decide about the launch in March", March is the launch's.
_NAMED = re.compile(
    rf"{_DECIDING} (?:in|from|during)"
    rf"(?: (?P<month>{'|'.join(_MONTHS)})\b)?(?: (?P<year>(?:19|20)\d\d)\b)?",
    re.IGNORECASE | re.ASCII,
)
_QUOTE = re.compile(r'["“”]')


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%b} {day.year:04}"


class Period(NamedTuple):
    """A range of days, including both ends."""

    first: date
    last: date

    @property
    def months(self) -> int:
        """The number of months covered, or 0 unless it consists of whole months."""
        if self.first.day > 1 or self.last != _end_of(_month_of(self.last)):
            return 0
        return _month_of(self.last) - _month_of(self.first) + 1

    @property
    def name(self) -> str:
        first, last = self
        if self.months == 1:
            return f"{first:%B} {first.year:04}"
        if self.months == _QUARTER and _month_of(first) % _QUARTER == 0:
            return f"Q{last.month // _QUARTER} {first.year}"
        if self.months == _YEAR and first.month == 1:
            return str(first.year)
        if first == last:
            return day_in_words(first)
        start = f"{first.day} {first:%b}" if first.year == last.year else day_in_words(first)
        return f"{start} to {day_in_words(last)}"

    def shifted(self, steps: int) -> "Period | None":
        """This period shifted by a multiple of its length. None if that is out of range."""
        try:
            if self.months:
                return _months_from(_month_of(self.first) + steps * self.months, self.months)
            shift = (self.last - self.first + timedelta(1)) * steps
            return Period(self.first + shift, self.last + shift)
        except (ValueError, OverflowError):
            return None


class Preset(NamedTuple):
    label: str
    period: Period


def recent(today: date) -> Period:
    return Period(today - timedelta(RECENT_DAYS - 1), today)


def presets(today: date) -> dict[str, Preset]:
    """Weeks start on Monday, and quarters are the calendar's."""
    monday, month = today - timedelta(today.weekday()), _month_of(today)
    quarter = month - month % _QUARTER
    return {
        "recent": Preset(f"Last {RECENT_DAYS} days", recent(today)),
        "this-week": Preset("This week", _week_from(monday)),
        "last-week": Preset("Last week", _week_from(monday - timedelta(weeks=1))),
        "this-month": Preset("This month", _months_from(month, 1)),
        "last-month": Preset("Last month", _months_from(month - 1, 1)),
        "this-quarter": Preset("This quarter", _months_from(quarter, _QUARTER)),
        "last-quarter": Preset("Last quarter", _months_from(quarter - _QUARTER, _QUARTER)),
    }


def whole_month(year: int, month: int) -> Period:
    return _months_from(_month_of(date(year, month, 1)), 1)


def _week_from(monday: date) -> Period:
    return Period(monday, monday + timedelta(6))


def _month_of(day: date) -> int:
    """Counted from the start of the calendar, so that months can be added."""
    return day.year * _YEAR + day.month - 1


def _end_of(month: int) -> date:
    year, number = month // _YEAR, month % _YEAR + 1
    return date(year, number, monthrange(year, number)[1])


def _months_from(month: int, count: int) -> Period:
    return Period(_end_of(month).replace(day=1), _end_of(month + count - 1))


def period_asked(question: str, today: date) -> tuple[Period | None, str]:
    """The period, if the question asks when something was decided, and the rest of the question."""
    text = " ".join(question.split())
    if (found := _NAMED.search(text)) and any(found.groups()):
        period = _named(found["month"], found["year"], today)
    elif (found := _RELATIVE.search(text)) and (
        re.search(_DECIDING, text, re.IGNORECASE) or found[0] == text.rstrip("?")
    ):
        period = _relative(found["name"].lower(), today)
    else:
        return None, question
    if len(_QUOTE.findall(text[: found.start()])) % 2:
        return None, question
    rest = f"{text[: found.start()]} {text[found.end() :]}"
    # Without a verb, one word that is left over would be taken for the subject.
    return period, f"what decided {rest}"


def _named(month: str | None, year: str | None, today: date) -> Period:
    if not month:
        return _year(int(year or today.year))
    number = _MONTHS.index(month.casefold()) + 1
    return whole_month(int(year) if year else today.year - (number > today.month), number)


def _relative(name: str, today: date) -> Period:
    yesterday = today - timedelta(1)
    periods = {key.replace("-", " "): preset.period for key, preset in presets(today).items()} | {
        "today": Period(today, today),
        "yesterday": Period(yesterday, yesterday),
        "this year": _year(today.year),
        "last year": _year(today.year - 1),
    }
    return periods[name]


def _year(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31))
