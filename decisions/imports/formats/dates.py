"""Parses dates as people write them, in every language that we read.

`read_dates` takes all of a file's dates at once, because one date can show whether the others put
the day or the month first.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from decisions.imports.formats import vocabulary
from decisions.imports.formats.records import Ambiguous

_DOTTED = re.compile(r"\s*\d\d?\. ?\d\d?\.")
_DAY_FIRST_LABELS = set(map(vocabulary.folded, vocabulary.words("dates", "day_first_labels")))


def _months() -> dict[str, int]:
    """Each month's names, and each short form that fits no other month."""
    numbers = defaultdict(set)
    for months in vocabulary.lists("dates", "months"):
        for number, names in enumerate(months, 1):
            for name in vocabulary.folded(names).split("/"):
                for spelling in (name, name[:3], name[:4], name[:5]):
                    numbers[spelling].add(number)
    return {spelling: min(found) for spelling, found in numbers.items() if len(found) == 1}


def _words(key: str) -> set[str]:
    return set(map(vocabulary.folded, vocabulary.words("dates", key)))


_MONTHS = _months()
_WEEKDAY = re.compile(vocabulary.any_of(_words("weekdays")))
_TIME = re.compile(
    r"(?:(?<=\d)t|\s+(?:at\s+)?)\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:\s*[ap]\.?m\.?)?"
    r"(?:\s*\(?(?:z|[a-z]{1,3}t|utc)?(?:\s*[+-]\d\d?(?::?\d\d)?)?\)?)$"
)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?)(?: ?[-/.月] ?(\d\d?)[日.]?|月)?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?) ?[-/. ] ?(\d\d?) ?[-/. ] ?(\d{4}|\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_FILLERS = _words("fillers")
_MAX_DATE_CHARS = 80
_UNTIL = rf"(?:->|[-→~]|{vocabulary.any_of(_words('until'))})"
_SHORT_RANGE = re.compile(rf"(?P<start>[\w .]{{1,20}}?) ?{_UNTIL} ?(?P<end>[\w .,]+ \d{{4}})")
_DAY = re.compile(r"(?:[a-z]{2,4} )?\d\d?(?:\.|[a-z]{1,2})?")
_BREAK = re.compile(r"[ ,;(\[→~至到]|->|\.\.|[-/](?=\d{4}-)")


class TwoReadings(NamedTuple):
    """Both readings of a date such as 03/04/2027; None where there is no such day."""

    day_first: str | None
    month_first: str | None


def read_date(value: object) -> str | TwoReadings | None:
    """ISO form, "" if empty, or None. A range gives its start, and a trailing note is ignored."""
    whole = _parse_whole(value)
    if whole is not None or not isinstance(value, str):
        return whole
    text = re.sub("[‐-―−]", "-", vocabulary.folded(" ".join(value[:400].split())))[:_MAX_DATE_CHARS]
    return _range_start(text) or _before_remark(text)


def _range_start(text: str) -> str | None:
    """The start of "2-6 March 2026" or "Dec 28 to Jan 3, 2027", which give the year once."""
    if not (found := _SHORT_RANGE.fullmatch(text)):
        return None
    start, end = found["start"], found["end"]
    month = next((word for word in re.findall(r"[^\W\d]+", start) if word in _MONTHS), "")
    last = _parse_with_month_name(end) or _parse_with_month_name(f"{month} {end}")
    if not last or len(last) < len("2026-03-06"):
        return None
    number = str(_MONTHS[month]) if month else last[5:7]
    days = re.findall(r"\d+", start)
    if len(days) != 1 or not (month or _DAY.fullmatch(start)):
        return None
    first = _iso(str(int(last[:4]) - (int(number) > int(last[5:7]))), number, days[0])
    return first if first and first <= last else None


def _before_remark(text: str) -> str | TwoReadings | None:
    for cut in reversed(list(_BREAK.finditer(text))):
        start, rest = text[: cut.start()], text[cut.start() :]
        # Without a full year, "March 12-16" would be read as a day in 2016.
        if not re.search(r"\d{4}|\d[./]\d\d?[./]\d", start) or not (found := _parse_whole(start)):
            continue
        if len(found) != len("2026-03") or not re.match(r"\W*\d\d?\b", rest):
            return found
    return None


def _parse_whole(value: object) -> str | TwoReadings | None:
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.date()).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else " ".join(str(value).split())
    if not text:
        return ""
    if len(text) > _MAX_DATE_CHARS:
        return None
    text = text.replace("+00:00Z", "Z")
    if _TIME.search(text.lower()):
        try:
            return _parse_whole(datetime.fromisoformat(text))
        except ValueError:
            pass
    text = re.sub("[‐-―−]", "-", _TIME.sub("", vocabulary.folded(text)))
    return _parse_text(_WEEKDAY.sub("", text).strip(" ,.'@()"))


def _parse_text(text: str) -> str | TwoReadings | None:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _iso(*match.groups())
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = match.groups()
        return TwoReadings(_iso(year, second, first), _iso(year, first, second))
    if match := _MONTH_YEAR.fullmatch(text):
        return _iso(match[2], match[1], None)
    return _parse_with_month_name(text)


def _parse_with_month_name(text: str) -> str | None:
    # Not dateutil: it fills in a missing year or day from today's date.
    words = [word for word in re.findall(r"[^\W\d]+", text) if word not in _FILLERS]
    numbers = re.findall(r"\d+", text)
    if len(words) != 1 or words[0] not in _MONTHS:
        return None
    month = str(_MONTHS[words[0]])
    match [len(number) for number in numbers]:
        case [4]:
            return _iso(numbers[0], month, None)
        case [4, 1 | 2]:
            return _iso(numbers[0], month, numbers[1])
        case [1 | 2, 2 | 4]:
            return _iso(numbers[1], month, numbers[0])
    return None


def _iso(year: str, month: str, day: str | None) -> str | None:
    y, m = int(year), int(month)
    if len(year) == 2:
        y += 2000 if y < 69 else 1900  # POSIX's pivot
    if not (1900 <= y <= 2999 and 1 <= m <= 12):
        return None
    if day is None:
        return f"{y}-{m:02}"
    return f"{y}-{m:02}-{int(day):02}" if 1 <= int(day) <= calendar.monthrange(y, m)[1] else None


def read_dates(
    values: Sequence[object], order: str, headers: Sequence[str] = ()
) -> list[str | None]:
    """Each value in ISO form: "" where it is empty, and None where it cannot be read."""
    readings = [read_date(value) for value in values]
    order = order or _infer_order(values, readings, headers)
    return [_in_order(r, order) if isinstance(r, TwoReadings) else r for r in readings]


def depend_on_order(values: Sequence[object]) -> bool:
    """Whether any of these dates changes with the order of day and month."""
    readings = (read_date(value) for value in values if not _YEAR_FIRST.match(str(value)))
    return any(isinstance(r, TwoReadings) and all(r) and r[0] != r[1] for r in readings)


def _in_order(reading: TwoReadings, order: str) -> str | None:
    if order == "day-first":
        return reading.day_first or reading.month_first
    return reading.month_first or reading.day_first


def _infer_order(
    values: Sequence[object], readings: list[str | TwoReadings | None], headers: Sequence[str]
) -> str:
    dots_mean_day_first = not _DAY_FIRST_LABELS.isdisjoint(map(vocabulary.folded, headers))
    proven, ambiguous, dotted = set(), None, None
    for value, reading in zip(values, readings, strict=True):
        if not isinstance(reading, TwoReadings) or reading.day_first == reading.month_first:
            continue
        if all(reading) and dots_mean_day_first and _DOTTED.match(str(value)):
            dotted = value
        elif all(reading):
            ambiguous = ambiguous or value
        else:
            proven.add("day-first" if reading.day_first else "month-first")
    if dotted and not proven and not ambiguous:
        return "day-first"
    ambiguous = ambiguous or dotted
    if ambiguous and len(proven) != 1:
        cause = "the other dates use both orders" if proven else "no other date shows which"
        raise Ambiguous(
            f"The date '{ambiguous}' could have the day or the month first, and {cause}.",
            code="date_order",
            hint="Choose with --day-first or --month-first.",
        )
    return proven.pop() if proven else ""
