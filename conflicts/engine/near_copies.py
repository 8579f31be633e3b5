"""Compares two statements that are nearly the same text, word by word.

A near copy looks like a repeat, but its few changed words are often the whole point: "all" for
"some", or one more thing that is required.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from operator import attrgetter
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from conflicts.engine.lexicon import labelled, listed
from conflicts.engine.parser.quantities import Quantity
from conflicts.engine.parser.statements import Statement
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Span
from decisions.search.tokens import tokenise

# A near copy repeats this share of the shorter statement's words, and this share of the longer's.
_OF_SHORTER, _OF_LONGER = 0.65, 0.45
_MIN_SHARED_WORDS = 2
_AND = "conjunction and"
_JOINER_BEFORE = re.compile(r"(?:,|\b(?:and|or|plus|as well as)\b)(?: (?:the|an?)\b)? $", re.I)
_JOINER_AFTER = re.compile(r",| (?:and|or|plus|as well as)\b", re.I)
_LOWER_CASE = str.maketrans(ascii_uppercase, ascii_lowercase)  # `lower` can change a length
_MAX_WORDS = 80  # comparing takes quadratic time
_LEVELS = {
    phrase: label
    for label, phrases in labelled("qualifiers")
    for phrase in phrases
    if label != "demand"
}
QUALIFYING_WORDS = tuple(_LEVELS)


def _any_of(phrases: Sequence[str]) -> re.Pattern[str]:
    """For lower-case text: ignoring case makes a long list of choices several times slower."""
    return re.compile(rf"\b(?:{'|'.join(sorted(phrases, key=len, reverse=True))})\b", re.A)


_QUALIFIER, _DEMAND = _any_of(QUALIFYING_WORDS), _any_of(listed("qualifiers", "demand"))


class Word(NamedTuple):
    """A word or phrase that matters. Synonyms have the same `key`."""

    role: str  # "term", "value", or a qualifier's aspect, such as "obligation"
    key: str
    span: Span


class Change(NamedTuple):
    """One run of words that differs. Either side may be empty."""

    new: Sequence[Word]
    old: Sequence[Word]


@lru_cache(maxsize=4096)
def words_of(statement: Statement) -> list[Word]:
    """Its values, qualifiers and terms in order, without filler such as articles."""
    found = []
    for match in _QUALIFIER.finditer(statement.text.translate(_LOWER_CASE)):
        aspect, level = _LEVELS[match[0]].split()
        if not _is_part_of_a_value(match.span(), statement):
            found.append(Word(aspect, f"{aspect} {level}", match.span()))
    found += [Word("value", "value", (value.start, value.end)) for value in statement.values]
    found += [Word("term", term.concept, term.span) for term in statement.terms]
    # Of two that overlap, the first in the list stays.
    words, taken = [], bytearray(len(statement.text))
    for word in found:
        start, end = word.span
        if 1 not in taken[start:end]:
            taken[start:end] = b"\1" * (end - start)
            words.append(word)
    return sorted(words, key=attrgetter("span"))


def _is_part_of_a_value(span: Span, statement: Statement) -> bool:
    """As in "at most 30", "every week", "3 May" and "70% or higher"."""
    start, end = span
    for value in statement.values:
        if value.start < end and start < value.end:
            # A count of one, as in "one stop" or "at least one stop", is a quantifier.
            return not (
                isinstance(value, Quantity) and (value.dimension, value.low) == ("count", 1)
            )
    before = tokenise(statement.text[:start])[-1:]
    return statement.text[start:end].lower() == "most" and [t.word for t in before] == ["at"]


def changes_in(pair: Pair) -> list[Change] | None:
    """What differs between the two, or None if one is not a near copy of the other."""
    return _changes(pair.new, pair.old) if pair.shared >= 1 else None


@lru_cache(maxsize=64)  # a rule asks, and then the match does
def _changes(ours: Statement, theirs: Statement) -> list[Change] | None:
    # "And" moves about as a list grows, so it would only misalign the items.
    new = [word for word in words_of(ours) if word.key != _AND]
    old = [word for word in words_of(theirs) if word.key != _AND]
    new_keys, old_keys = [word.key for word in new], [word.key for word in old]
    shorter, longer = sorted((len(new), len(old)))
    needed = max(_MIN_SHARED_WORDS, _OF_SHORTER * shorter, _OF_LONGER * longer)
    # Aligning is slow, and cannot match more words than the two have in common.
    if longer > _MAX_WORDS or min(shorter, sum(map(old_keys.__contains__, new_keys))) < needed:
        return None
    matcher = SequenceMatcher(None, new_keys, old_keys, autojunk=False)
    if sum(block.size for block in matcher.get_matching_blocks()) < needed:
        return None
    return [
        Change(new[a:b], old[c:d]) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal"
    ]


def span_of_words(words: Sequence[Word]) -> Span | None:
    return (words[0].span[0], words[-1].span[1]) if words else None


def levels_of(statement: Statement, aspect: str) -> set[str]:
    """The levels that a statement sets, leaving out "all", which goes without saying."""
    return {word.key for word in words_of(statement) if word.role == aspect} - {"quantifier all"}


def is_demanded_item(words: Sequence[Word], statement: Statement) -> bool:
    """Whether these words are one item of a list that follows a word such as "must" or "if"."""
    text, start, end = statement.text, words[0].span[0], words[-1].span[1]
    is_item = (
        "conjunction" in (words[0].role, words[-1].role)
        or _JOINER_BEFORE.search(text, 0, start)
        or _JOINER_AFTER.match(text, end)
    )
    return bool(is_item and _DEMAND.search(text.translate(_LOWER_CASE), 0, start))


def have_same_qualifiers(pair: Pair) -> bool:
    """A statement with no word of obligation is taken as required."""
    firm = {"obligation required", _AND}
    return all(
        levels_of(pair.new, aspect) - firm == levels_of(pair.old, aspect) - firm
        for aspect in ("quantifier", "obligation", "condition", "conjunction")
    )


def have_same_substance(pair: Pair) -> bool:
    """Whether no qualifier or meaningful term differs, which a repeat requires."""
    differing = pair.new.concepts ^ pair.old.concepts
    return not any(map(pair.says_something, differing)) and have_same_qualifiers(pair)


def describe(pair: Pair, changes: Sequence[Change]) -> tuple[str, list[Span], list[Span]]:
    """The differences as a sentence, and where they are on each side."""
    new = [span for change in changes if (span := span_of_words(change.new))]
    old = [span for change in changes if (span := span_of_words(change.old))]
    ours, theirs = (
        ", ".join(f"“{side.text[start:end]}”" for start, end in spans)
        for side, spans in ((pair.new, new), (pair.old, old))
    )
    if ours and theirs:
        return f"This one says {ours}, and the earlier one says {theirs}.", new, old
    return f"This one adds {ours}." if ours else f"This one leaves out {theirs}.", new, old
