"""One term, two definitions."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from conflicts.engine.detectors import number
from conflicts.engine.reading.clauses import Term
from conflicts.engine.reading.statements import Statement
from conflicts.engine.subjects import Finding, Pair, concepts, span_of
from conflicts.engine.types import Span

# A definition names its term within a sentence's first words, so only those are searched.
_OPENING = 160
_TERM = r"(?P<term>[^,;:=]{1,50}?)"
_STATED = [
    rf"(?:by|when we say) {_TERM},? we mean ",
    rf"(?:our |the )?definition of {_TERM}(?::| is) ",
    rf"(?:let's |we |we'll |we will )?(?:(?:re)?define|measure) {_TERM} (?:as|from) ",
    rf"(?:let's |we |we'll )?(?:call|count|consider) {_TERM} (?:when|if|once|as soon as|after)",
    rf"{_TERM} (?:counts? as|(?:is|are) (?:measured|calculated|counted|computed)) ",
    rf"(?:from now on,? |the term |the word )?{_TERM}(?: now| will| should)?"
    r"(?: means?| refers? to| (?:is|are|be)(?: now)? defined as| stands for| denotes| ?=) ",
]
_IMPLIED = [
    rf"{_TERM} (?:is|are)(?: now)? (?:an?|the|any\w{{0,5}}|some\w{{3,5}}|one|those|when"
    r"|every\w{0,5}|what\w{0,4}|people|how \w{1,5}) ",
    rf"{_TERM} (?:has|have) (?:had )?no ",
    r"(?P<term>[^,;:=]{1,30}? (?:is|are|becomes?) (?:considered )?\w{1,20})"
    r" (?:when|if|once|as soon) ",
    r"(?P<term>an? [^,;:=]{1,40}?) is ",
]
# The term comes last: "We count anyone who … as a lead".
_TRAILING = re.compile(
    r"\b(?:(?:count|counts|treat|classify|consider)\b[^;]{0,100}? ?\bas|what we(?:'ll)? call)"
    r" (?P<term>[^,;.]{1,40})",
    re.I,
)
_PATTERNS = [(re.compile(p, re.I), p in _STATED) for p in (*_STATED, *_IMPLIED)]


class _Definition(NamedTuple):
    term: list[Term]
    meaning: list[Term]
    stated: bool  # "means" says that it defines; "is a" may only describe


@lru_cache(maxsize=1024)
def _definition(statement: Statement) -> _Definition | None:
    opening = statement.text[:_OPENING]
    for pattern, stated in _PATTERNS:
        if found := pattern.match(opening):
            return _parted(statement, found.span("term"), stated or opening[0] in "\"“'")
    found = _TRAILING.search(opening)
    return _parted(statement, found.span("term"), True) if found else None


def _description(statement: Statement) -> _Definition | None:
    """ "GMV is order value after refunds" defines, once the other side says "means"."""
    clause = statement.clauses[0] if statement.clauses else None
    if not clause or "copula" not in clause.cues or not clause.subject or clause.negated:
        return None
    said = [term for term in clause.terms if term.span[0] > clause.cues["copula"][0]]
    if not said or said[0].verb or said[0].inflected:
        return None
    return _parted(statement, span_of(clause.subject), False)


def _parted(statement: Statement, span: Span, stated: bool) -> _Definition | None:
    terms = [term for clause in statement.clauses for term in clause.terms]
    named = [term for term in terms if span[0] <= term.span[0] < span[1]]
    meaning = [term for term in terms if term not in named]
    return _Definition(named, meaning, stated) if named and meaning else None


def find(pair: Pair) -> Iterator[Finding]:
    ours, theirs = _definition(pair.new), _definition(pair.old)
    if ours and ours.stated:
        theirs = theirs or _description(pair.old)
    if theirs and theirs.stated:
        ours = ours or _description(pair.new)
    if not ours or not theirs:
        return
    a, b = concepts(ours.term), concepts(theirs.term)
    # "Done" is the term of "a story is done when", and of "done means".
    shorthand = (a <= b or b <= a) and ours.term[-1].concept == theirs.term[-1].concept
    one_word = shorthand and min(len(a), len(b)) == 1 and (ours.stated or theirs.stated)
    if not pair.total(a & b) or (pair.total(a ^ b) > 0.6 and not one_word):
        return
    alike = pair.fit(*([t for t in d.meaning if t.concept not in a | b] for d in (ours, theirs)))
    if alike > 0.6 and not any(number.disagreement(*both) for both in pair.clause_pairs()):
        return
    strength = 0.9 if ours.stated or theirs.stated else 0.7
    spans = span_of(ours.meaning), span_of(theirs.meaning)
    term = pair.new.text[slice(*span_of(ours.term))]
    yield Finding(
        "terminology", strength, f"“{term}” is defined in two ways.", [spans[0]], [spans[1]]
    )
