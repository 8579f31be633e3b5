"""Finds the amounts in a text: durations, sizes, money, percentages, counts and versions."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from conflicts.engine.lexicon import labelled, listed

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
WEEK, MONTH, YEAR = 7 * DAY, 30 * DAY, 365 * DAY
_FREEZING_FAHRENHEIT, _FAHRENHEIT_PER_CELSIUS = 32, 1.8


class Unit(NamedTuple):
    dimension: str
    size: float
    scale: str = ""  # a currency, a scale of temperature, or "working" for days
    rough: bool = False

    def in_base_units(self, amount: float) -> float:
        if self.scale == "fahrenheit":
            return (amount - _FREEZING_FAHRENHEIT) / _FAHRENHEIT_PER_CELSIUS
        return amount * self.size

    def as_written(self, amount: float) -> float:
        if self.scale == "fahrenheit":
            return amount * _FAHRENHEIT_PER_CELSIUS + _FREEZING_FAHRENHEIT
        return amount / self.size


def _unit(label: str) -> Unit:
    dimension, size, *scale = label.split(" | ")
    return Unit(dimension, float(size.lstrip("~")), "".join(scale), size.startswith("~"))


def word_values(label: str) -> dict[str, float]:
    """A line of `amounts.txt` that gives each word a number."""
    return {word: float(value) for word, value in map(str.split, listed("amounts", label))}


UNIT_NAMED = {
    form: _unit(label)
    for label, names in labelled("units")
    for name in names
    for form in ([name, f"{name}s"] if len(name) > 1 else [name])
}
UNITS = {name: (unit.dimension, unit.size) for name, unit in UNIT_NAMED.items()}
PERIODS = {word: hours * HOUR for word, hours in word_values("periods").items()}
NUMBER_WORDS: dict[str, float] = {word: n for n, word in enumerate(listed("amounts", "ones"))}
NUMBER_WORDS |= {word: 20 + 10 * n for n, word in enumerate(listed("amounts", "tens"))}
SCALES, TIMES = word_values("scales"), word_values("times")
GRAMMAR_WORDS = frozenset(word for _, words in labelled("grammar") for word in words)

CJK_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
CJK_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10_000}


def _cjk_number(written: str) -> float:
    total = section = digit = 0
    for sign in written:
        if sign in CJK_DIGITS:
            digit = digit * 10 + CJK_DIGITS[sign]
        elif sign == "万":
            total, section, digit = total + (section + digit or 1) * 10_000, 0, 0
        else:
            section, digit = section + (digit or 1) * CJK_SCALES[sign], 0
    return total + section + digit


_CJK_NUMERALS = "".join([*CJK_DIGITS, *CJK_SCALES])
_CJK_UNITS = "|".join(sorted((u for u in UNITS if u[0] > "\u3000"), key=len, reverse=True))
_TOKEN = re.compile(
    r"(?=[^\s-])(?:km/h|°[cf]?+|[a-zà-ÿа-я]++[0-9]*+|"
    r"[0-9]{1,3}+(?:[ \u00a0\u202f][0-9]{3}(?![0-9]))++|"  # "10 000"
    rf"[0-9]++(?:[.,][0-9]++)*+|[{_CJK_NUMERALS}]{{1,12}}+(?={_CJK_UNITS})|{_CJK_UNITS}|.)"
)
_WORDS = {label: frozenset(words) for label, words in labelled("amounts")}
_BOUNDS = {
    tuple(phrase.split()): bound
    for bound in ("most", "least", "beyond")
    for phrase in _WORDS[bound]
}
# An amount starts with a numeral, or with one of these.
_OPENERS = {*NUMBER_WORDS, *PERIODS, *TIMES, *_WORDS["every"], *_WORDS["article"], "half"}
_OPENERS |= _WORDS["currency sign"]
_NUMERALS = frozenset([*"0123456789", *_CJK_NUMERALS])
_COUNT = Unit("count", 1)
_MAX_VERSION_LENGTH = 11


@dataclass
class Quantity:
    dimension: str  # "count" is told apart by its `noun`
    low: float
    high: float
    start: int
    end: int
    bound: str = ""  # "most", "least", "beyond", or exact
    per: float = 0  # seconds, for a rate
    lead_time: bool = False  # "3 days before"
    noun: str = ""
    version: tuple[int, ...] = ()
    unit: Unit = _COUNT  # as written; `low` and `high` are in the dimension's base unit


class _Reader:
    def __init__(self, text: str, english: bool) -> None:
        self.text, self.english = text, english
        lowered = text.lower()
        self.found = list(_TOKEN.finditer(lowered if len(lowered) == len(text) else text))
        self.words = [token[0] for token in self.found]

    @cached_property
    def has_digits(self) -> bool:
        return any(token[0][0].isdigit() for token in self.found)

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def read(self) -> list[Quantity]:
        quantities, after = [], 0
        for at, word in enumerate(self.words):
            if at < after or not (word in _OPENERS or word[0] in _NUMERALS):
                continue
            if self.word(at - 1) in _WORDS["numbered"] or self._is_padded(at):
                continue
            if found := self._frequency(at) or self._version(at) or self._amount(at):
                quantities.append(found[0])
                after = found[1]
        return quantities

    def _is_padded(self, at: int) -> bool:
        """ "0042" numbers something, and counts nothing."""
        return self.words[at][0] == "0" and self.words[at][1:2].isdigit()

    def _quantity(self, dimension: str, low: float, first: int, after: int) -> tuple[Quantity, int]:
        return Quantity(
            dimension, low, low, self.found[first].start(), self.found[after - 1].end()
        ), after

    def _number(self, at: int) -> tuple[float, int] | None:
        word = self.word(at)
        if "0" <= word[:1] <= "9":
            value = _digits("".join(word.split()), self.english)
        elif word and word[0] in _CJK_NUMERALS and self.word(at + 1) in UNITS:
            value = _cjk_number(word)
        elif word == "one" and (self.word(at - 1) == "no" or self.word(at + 1) == "of"):
            return None
        elif word in NUMBER_WORDS and self.english:
            value = NUMBER_WORDS[word]
            if value >= 20 and 0 < NUMBER_WORDS.get(self.word(at + 1), 0) < 10:
                value, at = value + NUMBER_WORDS[self.words[at + 1]], at + 1
        elif (
            word == "half" and self.word(at + 1 + (self.word(at + 1) in _WORDS["article"])) in UNITS
        ):
            value, at = 0.5, at + (self.word(at + 1) in _WORDS["article"])
        elif word in _WORDS["article"] and self.english and self._opens_amount(at):
            value = 1
        else:
            return None
        if value is None:
            return None
        at += 1
        if self._is_and_a_half(at):
            value, at = value + 0.5, at + 3
        for _ in range(2):
            if self.word(at) in SCALES:
                value, at = value * SCALES[self.words[at]], at + 1
        return value, at

    def _is_and_a_half(self, at: int) -> bool:
        return self.words[at : at + 3] == ["and", "a", "half"]

    def _sign(self, at: int) -> tuple[int, int]:
        """-1 after a minus, and where the amount starts. A dash that joins two words is none."""
        start = self.found[at].start()
        if self.word(at - 1) in _WORDS["minus"]:
            return -1, self.found[at - 1].start()
        before = self.text[max(0, start - 2) : start].rjust(2)
        return (-1, start - 1) if before[1] in "-–" and before[0] in " (" else (1, start)

    def _opens_amount(self, at: int) -> bool:
        """Whether "a" means one: "for a year", "a hundred"."""
        after = self.word(at + 1)
        timed = after != "second" and len(after) > 2 and UNITS.get(after, ("",))[0] == "duration"
        return after in SCALES or timed

    def _period(self, at: int) -> tuple[float, int] | None:
        dimension, seconds = UNITS.get(self.word(at), ("", 0))
        return (seconds, at + 1) if dimension == "duration" else None

    def _frequency(self, at: int) -> tuple[Quantity, int] | None:
        word = self.words[at]
        if word in PERIODS and not self._names_an_amount(at):
            return self._quantity("frequency", PERIODS[word], at, at + 1)
        if word in _WORDS["every"]:
            other = (2, at + 2) if self.word(at + 1) == "other" else None
            count, after = other or self._number(at + 1) or (1, at + 1)
            if period := self._period(after):
                return self._quantity("frequency", count * period[0], at, period[1])
        times: tuple[float, int] | None = (TIMES[word], at + 1) if word in TIMES else None
        if self.word(at + 1) == "times" and (number := self._number(at)) and number[0]:
            times = (number[0], at + 2)
        if times and self.word(times[1]) in _WORDS["per"]:
            period = self._period(times[1] + 1)
            return period and self._quantity("frequency", period[0] / times[0], at, period[1])
        return None

    def _names_an_amount(self, at: int) -> bool:
        """In "the yearly plan costs $90", the period says which amount: it stays a word."""
        after = self.word(at + 1)
        return after.isalpha() and after not in GRAMMAR_WORDS and self.has_digits

    def _version(self, at: int) -> tuple[Quantity, int] | None:
        """ "version 3", "Python 3.11", "Java 21". A bare "v2" is more often a name."""
        word = self.words[at]
        if (
            not ("0" <= word[0] <= "9" and at and len(word) <= _MAX_VERSION_LENGTH)
            or not word.replace(".", "").isdigit()
        ):
            return None
        start, end = self.found[at - 1].span()
        name = self.text[start:end]
        opening = at == 1 and ("." in word or self.word(at + 1) in ("", "is", "for"))
        named = name[0].isupper() and (at > 1 or opening or name.isupper())
        measures = self._sign(at)[0] < 0 or self._unit(at + 1)[0] is not _COUNT
        if measures or self._currency(at - 1) or not (named or name.lower() == "version"):
            return None
        quantity, after = self._quantity("version", 0, at, at + 1)
        quantity.version = tuple(map(int, word.split(".")))
        if self.word(after) == "+" or " ".join(self.words[after : after + 2]) in _WORDS["or later"]:
            quantity.bound = "least"
        return quantity, after

    def _amount(self, at: int) -> tuple[Quantity, int] | None:
        unit = self._currency(at)
        number = self._number(at + bool(unit))
        if number is None:
            return None
        sign, start = self._sign(at)
        low, after = sign * number[0], number[1]
        high, after = self._range_end(at, after) or (low, after)
        if unit and self.word(after) == "m":
            low, high, after = low * SCALES["million"], high * SCALES["million"], after + 1
        unit, after = (unit, after) if unit else self._unit(after)
        low, high = sorted((unit.in_base_units(low), unit.in_base_units(high)))
        rest, after = self._remainder(unit, after)
        end = self.found[after - 1].end()
        quantity = Quantity(unit.dimension, low + rest, high + rest, start, end, unit=unit)
        quantity.lead_time = (
            self.word(after) in _WORDS["lead time"] or self.word(after + 1) == "advance"
        )
        self._bound(quantity, at - (self.word(at - 1) in _WORDS["minus"]), after)
        return quantity, self._rate(quantity, after)

    def _currency(self, at: int) -> Unit | None:
        return UNIT_NAMED[self.words[at]] if self.word(at) in _WORDS["currency sign"] else None

    def _unit(self, at: int) -> tuple[Unit, int]:
        word, following = self.word(at), self.word(at + 1)
        if UNITS.get(word, ("",))[0] == "temperature":  # "degrees Celsius", "degrees F"
            for name in (following, f"°{following}"):
                if following and UNITS.get(name, ("",))[0] == "temperature":
                    return UNIT_NAMED[name], at + 2
        if word in UNITS:
            return UNIT_NAMED[word], at + 1
        if word and f"°{word}" in UNITS and self.text[self.found[at].start()].isupper():  # "40F"
            return UNIT_NAMED[f"°{word}"], at + 1
        if word in _WORDS["working"] and following in UNITS:
            return UNIT_NAMED[following]._replace(scale="working"), at + 2
        # One word may stand before a spelt-out unit: "2 full days".
        if len(word) > 3 and following.endswith("s") and following in UNITS:
            return UNIT_NAMED[following], at + 2
        return _COUNT, at

    def _remainder(self, unit: Unit, at: int) -> tuple[float, int]:
        """What follows the hour in "an hour and a half" and "1 hour 30 minutes"."""
        if unit.dimension != "duration":
            return 0, at
        if self._is_and_a_half(at):
            return unit.size / 2, at + 3
        number = self._number(at + (self.word(at) == "and"))
        smaller = number and self._period(number[1])
        if number and smaller and number[0] * smaller[0] < unit.size:
            return number[0] * smaller[0], smaller[1]
        return 0, at

    def _range_end(self, first: int, after: int) -> tuple[float, int] | None:
        joiner = self.word(after)
        # "from 14 to 30" is a change, and only the second number applies.
        is_range = (joiner in ("to", "–") and self.word(first - 1) != "from") or (
            joiner == "and" and self.word(first - 1) == "between"
        )
        if is_range:
            at = after + 1 + (self.word(after + 1) in _WORDS["minus"] | _WORDS["currency sign"])
            number = self._number(at)
            return number and (number[0] * self._sign(at)[0], number[1])
        hyphened = joiner[:1].isdigit() and self.text[self.found[after].start() - 1] == "-"
        return self._number(after) if hyphened else None

    def _bound(self, quantity: Quantity, first: int, after: int) -> None:
        first -= self.word(first - 1) in _WORDS["linking"]
        for size in (3, 2, 1):
            if first >= size and (bound := _BOUNDS.get(tuple(self.words[first - size : first]))):
                quantity.bound, quantity.start = bound, self.found[first - size].start()
                return
        nearby = self.words[max(0, first - 5) : after + 2]
        floor = self.word(after) == "+" or _WORDS["floor"].intersection(nearby)
        if floor or _or_else(nearby, _WORDS["upwards"]):
            quantity.bound = "least"
        elif _WORDS["ceiling"].intersection(nearby) or _or_else(nearby, _WORDS["downwards"]):
            quantity.bound = "most"

    def _rate(self, quantity: Quantity, after: int) -> int:
        for at in range(after, after + 4):
            if not (self.word(at).isalpha() or self.word(at) == "/"):
                break
            if quantity.dimension == "money" and self.words[at] in PERIODS:
                quantity.per, self.words[at] = PERIODS[self.words[at]], "·"
                break
            if self.words[at] in _WORDS["per"] and (per := self._period(at + 1)):
                quantity.per = per[0]
                self.words[at : at + 2] = ["·", "·"]  # so that "a day" is not read again
                if at == after:
                    quantity.end = self.found[at + 1].end()
                break
        return after


def _or_else(words: list[str], endings: frozenset[str]) -> bool:
    return "or" in words and not endings.isdisjoint(words[words.index("or") :])


def _digits(written: str, english: bool) -> float | None:
    groups = re.split(r"[.,]", written)
    thousands = "," if english else "."
    if len(groups) > 1 and written[len(groups[0])] == thousands and len(groups[1]) == 3:
        written = written.replace(thousands, "")
    try:
        value = float(written.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def quantities_in(text: str, english: bool = True) -> list[Quantity]:
    return _Reader(text, english).read()
