"""Finds the amounts in a text: durations, sizes, money, percentages, counts and versions."""

import math
import re
from dataclasses import dataclass

from conflicts.engine.reading import units
from conflicts.engine.reading.units import NUMBER_WORDS, PERIODS, SCALES, TIMES, UNITS

_CJK_NUMERALS = "".join([*units.CJK_DIGITS, *units.CJK_SCALES])
_CJK_UNITS = "|".join(sorted((u for u in UNITS if u[0] > "\u3000"), key=len, reverse=True))
_PIECE = re.compile(
    rf"[0-9]++(?:[.,][0-9]++)*+|[{_CJK_NUMERALS}]{{1,12}}+(?={_CJK_UNITS})|{_CJK_UNITS}"
    r"|km/h|°[cf]?+|[a-zà-ÿа-я]++[0-9]*+|[^\s-]"
)
_AT_MOST = (
    "at most|up to|no more than|not more than|not exceed|no longer than|no larger than|maximum|max"
    "|no later than|within|under|below|less than|fewer than|limited to|capped at|cap|limit|<|≤"
)
_AT_LEAST = "at least|no less than|no fewer than|minimum|min|>|≥"
_BEYOND = "more than|larger than|longer than|bigger than|older than|greater than|over|above|exceeds"
_BOUNDS = {
    tuple(phrase.split()): bound
    for bound, phrases in (("most", _AT_MOST), ("least", _AT_LEAST), ("beyond", _BEYOND))
    for phrase in phrases.split("|")
}
_CEILINGS = {"maximum", "max", "cap", "capped", "limit", "limited", "throttle", "quota"}
_UPWARDS = {"more", "higher", "above", "over", "greater", "longer", "better"}
_DOWNWARDS = {"less", "lower", "below", "under", "fewer", "shorter"}
# The only plain words that can start an amount.
_OPENERS = {*NUMBER_WORDS, *PERIODS, *TIMES, "every", "each", "half", "a", "an"}
_RELATIVE = {"before", "prior", "ahead", "early", "earlier"}
# After these words a number is part of a name: "step 2", "SOC 2".
_NUMBERED = {"step", "phase", "tier", "level", "stage", "sprint", "line", "room", "part", "grade"}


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


class _Reader:
    def __init__(self, text: str, english: bool) -> None:
        self.text, self.english = text, english
        lowered = text.lower()
        found = list(_PIECE.finditer(lowered if len(lowered) == len(text) else text))
        self.words = [piece[0] for piece in found]
        self.spans = [piece.span() for piece in found]
        self.has_digits = any(word[0].isdigit() for word in self.words)

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def read(self) -> list[Quantity]:
        quantities, at = [], 0
        while at < len(self.words):
            word = self.words[at]
            if word.isascii() and word.isalpha() and word not in _OPENERS:
                at += 1
                continue
            is_label = self.word(at - 1) in (
                "#",
                "adr",
                "issue",
                "ticket",
                "rfc",
            ) or self._is_padded(at)
            found = (
                None if is_label else self._frequency(at) or self._version(at) or self._amount(at)
            )
            if found:
                quantities.append(found[0])
            at = found[1] if found else at + 1
        return quantities

    def _is_padded(self, at: int) -> bool:
        """ "0042" numbers something, and counts nothing."""
        return self.words[at][0] == "0" and self.words[at][1:2].isdigit()

    def _made(self, dimension: str, low: float, first: int, after: int) -> tuple[Quantity, int]:
        return Quantity(dimension, low, low, self.spans[first][0], self.spans[after - 1][1]), after

    def _number(self, at: int) -> tuple[float, int] | None:
        word = self.word(at)
        if "0" <= word[:1] <= "9":
            value = _digits(word, self.english)
        elif word and word[0] in _CJK_NUMERALS and self.word(at + 1) in UNITS:
            value = units.cjk_number(word)
        elif word in NUMBER_WORDS and self.english and self.word(at - 1) != "no":
            value = NUMBER_WORDS[word]
            if value >= 20 and 0 < NUMBER_WORDS.get(self.word(at + 1), 0) < 10:
                value, at = value + NUMBER_WORDS[self.words[at + 1]], at + 1
        elif word == "half" and self.word(at + 1 + (self.word(at + 1) in ("a", "an"))) in UNITS:
            value, at = 0.5, at + (self.word(at + 1) in ("a", "an"))
        elif word in ("a", "an") and self.english and self._opens_amount(at):
            value = 1
        else:
            return None
        if value is None:
            return None
        at += 1
        for _ in range(2):
            if self.word(at) in SCALES:
                value, at = value * SCALES[self.words[at]], at + 1
        return value, at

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
        # Beside an amount, "yearly" says which amount: it stays a word.
        if word in PERIODS and not self.has_digits:
            return self._made("frequency", PERIODS[word], at, at + 1)
        if word in ("every", "each"):
            other = (2, at + 2) if self.word(at + 1) == "other" else None
            count, after = other or self._number(at + 1) or (1, at + 1)
            if period := self._period(after):
                return self._made("frequency", count * period[0], at, period[1])
        times: tuple[float, int] | None = (TIMES[word], at + 1) if word in TIMES else None
        if self.word(at + 1) == "times" and (number := self._number(at)) and number[0]:
            times = (number[0], at + 2)
        if times and self.word(times[1]) in ("a", "an", "per", "every"):
            period = self._period(times[1] + 1)
            return period and self._made("frequency", period[0] / times[0], at, period[1])
        return None

    def _version(self, at: int) -> tuple[Quantity, int] | None:
        """ "version 3", "Python 3.11", "Java 21". A bare "v2" is more often a name."""
        word = self.words[at]
        if not ("0" <= word[0] <= "9" and at and len(word) < 12) or "," in word:
            return None
        start, end = self.spans[at - 1]
        name = self.text[start:end]
        opening = at == 1 and ("." in word or self.word(at + 1) in ("", "is", "for"))
        named = name[0].isupper() and (at > 1 or opening or name.isupper())
        if self.word(at + 1) in UNITS or not (named or name.lower() == "version"):
            return None
        quantity, after = self._made("version", 0, at, at + 1)
        quantity.version = tuple(map(int, word.split(".")))
        if self.word(after) == "+" or self.words[after : after + 2] in _OR_LATER:
            quantity.bound = "least"
        return quantity, after

    def _amount(self, at: int) -> tuple[Quantity, int] | None:
        unit = UNITS[self.words[at]] if self.words[at] in "$€£¥" else None
        number = self._number(at + bool(unit))
        if number is None or self.word(at - 1) in _NUMBERED:
            return None
        low, after = number
        high, after = self._range_end(at, after) or (low, after)
        if unit and self.word(after) == "m":
            low, high, after = low * 1e6, high * 1e6, after + 1
        # One word may stand before a spelt-out unit: "2 business days".
        word, following = self.word(after), self.word(after + 1)
        skip = len(word) > 3 and word not in UNITS and following[-1:] == "s" and following in UNITS
        if unit is None and self.word(after + skip) in UNITS:
            unit, after = UNITS[self.words[after + skip]], after + skip + 1
        dimension, factor = unit or ("count", 1)
        quantity, _ = self._made(dimension, low * factor, at, after)
        quantity.high = high * factor
        quantity.lead_time = self.word(after) in _RELATIVE or self.word(after + 1) == "advance"
        self._bound(quantity, at, after)
        return quantity, self._rate(quantity, after)

    def _range_end(self, first: int, after: int) -> tuple[float, int] | None:
        joiner = self.word(after)
        # "from 14 to 30" is a change, and only the second number stands.
        is_range = (joiner in ("to", "–") and self.word(first - 1) != "from") or (
            joiner == "and" and self.word(first - 1) == "between"
        )
        if is_range:
            return self._number(after + 1 + (self.word(after + 1) in ("$", "€", "£")))
        hyphened = joiner[:1].isdigit() and self.text[self.spans[after][0] - 1] == "-"
        return self._number(after) if hyphened else None

    def _bound(self, quantity: Quantity, first: int, after: int) -> None:
        first -= self.word(first - 1) in ("of", "is", ":")
        for size in (3, 2, 1):
            if first >= size and (bound := _BOUNDS.get(tuple(self.words[first - size : first]))):
                quantity.bound, quantity.start = bound, self.spans[first - size][0]
                return
        nearby = self.words[max(0, first - 5) : after + 2]
        if self.word(after) == "+" or "minimum" in nearby or _or_else(nearby, _UPWARDS):
            quantity.bound = "least"
        elif _CEILINGS.intersection(nearby) or _or_else(nearby, _DOWNWARDS):
            quantity.bound = "most"

    def _rate(self, quantity: Quantity, after: int) -> int:
        for at in range(after, after + 4):
            if not (self.word(at).isalpha() or self.word(at) == "/"):
                break
            if self.words[at] in ("per", "a", "an", "/", "each") and (per := self._period(at + 1)):
                quantity.per = per[0]
                self.words[at : at + 2] = ["·", "·"]  # so that "a day" is not read again
                if at == after:
                    quantity.end = self.spans[at + 1][1]
                break
        return after


_OR_LATER = (["or", "later"], ["or", "newer"], ["and", "up"], ["and", "above"], ["and", "later"])


def _or_else(words: list[str], endings: set[str]) -> bool:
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
