"""Shows a number as its Excel format does: 0.15 as 15%, or 7 as D-007.

Dates, fractions and scientific notation are not handled, because their plain values lose nothing.
"""

import math
import operator
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache

_MAX_CODE_CHARS = 255  # Excel's own limit
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_DIGITS = {"0", "#", "?"}
_DATE_LETTERS = set("dmyhsDMYHS")

Section = list[str]  # its tokens


@lru_cache(maxsize=256)
def _sections(code: str) -> list[Section]:
    """A code has up to three sections for numbers: positive, negative and zero."""
    sections: list[Section] = [[]]
    for token in _TOKEN.findall(code[:_MAX_CODE_CHARS]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[:3]


@lru_cache(maxsize=256)
def changes_numbers(code: str) -> bool:
    """False for General, text and the formats that are not handled."""
    tokens = _sections(code)[0]
    is_fraction = "/" in tokens and "?" in tokens
    is_unhandled = is_fraction or not (_DATE_LETTERS | {"E", "e"}).isdisjoint(tokens)
    return code.lower() not in ("", "general", "@") and not is_unhandled


def format_number(value: float, code: str) -> str:
    plain = f"{value:.15g}"  # Excel's precision, and no ".0" on a whole number
    if not (changes_numbers(code) and math.isfinite(value)):
        return plain
    tokens, sign = _section_for(value, _sections(code))
    plain = plain.removeprefix("-")
    shown = [plain if token.lower() in ("general", "@") else _literal(token) for token in tokens]
    if not _DIGITS.isdisjoint(tokens):
        _place_digits(Decimal(plain), tokens, shown)
    return sign + ("".join(shown).strip() or plain)


def _section_for(value: float, sections: list[Section]) -> tuple[Section, str]:
    """The section that applies, and a minus sign unless the section shows its own."""
    sign = "-" * (value < 0)
    conditions = [next(filter(None, map(_CONDITION.match, s)), None) for s in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
                return section, sign
        return [], sign
    if value < 0 and len(sections) > 1 and "@" not in sections[1]:
        return sections[1], ""
    return sections[2 if value == 0 and len(sections) > 2 else 0], sign


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if len(token) == 1:
        return token
    # Anything else is a colour, a condition or padding.
    return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")


def _place_digits(number: Decimal, tokens: Section, shown: list[str]) -> None:
    """Replaces each digit placeholder in `shown`."""
    places = [n for n, token in enumerate(tokens) if token in _DIGITS]
    point = tokens.index(".") if "." in tokens[: places[-1]] else len(tokens)
    whole, fraction = [n for n in places if n < point], [n for n in places if n > point]
    commas = [n for n, token in enumerate(tokens) if token == "," and n > places[0]]
    # A comma between digits groups thousands, and each one straight after them divides by 1,000.
    thousands = sum(n > places[-1] and set(tokens[places[-1] + 1 : n]) <= {","} for n in commas)
    grouping = "," if any(n < places[-1] for n in commas) else ""
    with localcontext(rounding=ROUND_HALF_UP):
        scaled = number.scaleb(2 * tokens.count("%") - 3 * thousands)
        digits, _, decimals = f"{scaled:{grouping}.{len(fraction)}f}".partition(".")
    for n in commas:
        shown[n] = ""
    digits, decimals = digits.lstrip("0"), decimals.rstrip("0")
    for n in reversed(whole):
        taken = len(digits) if n == whole[0] or grouping else 1
        shown[n] = digits[-taken:] or ("0" if tokens[n] == "0" and not grouping else "")
        digits = digits[:-taken]
    if grouping and whole:
        shown[whole[-1]] = shown[whole[-1]].zfill(tokens[:point].count("0"))
    for position, n in enumerate(fraction):
        shown[n] = decimals[position : position + 1] or ("0" if tokens[n] == "0" else "")
    if fraction:
        shown[point] = digits + ("." if shown[fraction[0]] else "")
