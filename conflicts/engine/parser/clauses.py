"""Splits a text into lexemes, and defines the clauses and terms that are built from them."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from conflicts.engine.lexicon import Lexicon, labelled, listed
from conflicts.engine.parser.quantities import Quantity, quantities_in
from conflicts.engine.parser.times import Moment, moments_in
from conflicts.engine.types import Span
from decisions.search.tokens import Token, stems, tokenise

# The stances of a term: "use X", "never use X", "without X", "stop using X", "Y instead of X".
AFFIRMED, DENIED, WITHOUT, DROPPED, REJECTED = (
    "affirmed",
    "denied",
    "without",
    "dropped",
    "rejected",
)

# Roles whose words are verbs, and so are matched in any form.
_INFLECTED = {"copula", "must", "not", "without", "drop", "replace", "move", "everyone"}
_PAUSE = re.compile(r"(?P<stop>[;!?\n。；]|\.\s|\s[—–-]\s|—)|(?P<comma>[,(，])|(?P<colon>[:=])")
_MAX_CUE_LENGTH = 4


@dataclass(slots=True, eq=False)
class Term:
    """A content word or phrase in a clause."""

    concept: str
    span: Span
    phrase: int  # neighbours with no word of grammar between them share a number
    marker: str  # the preposition or other cue that introduces its phrase
    stance: str
    conditional: bool  # inside "if …", "when …" or "who …"
    verb: bool
    named: bool
    acronym: bool
    universal: bool  # after "all" or "any"
    inflected: bool  # it may be a verb that we don't know: "premieres", "fulfilled"
    undoes: str = ""  # the concept that its "un" denies: "unpaid", "ungated"


@dataclass
class Clause:
    """What one clause says: its terms, its values and its cue words."""

    terms: list[Term] = field(default_factory=list)
    quantities: list[Quantity] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    cues: dict[str, Span] = field(default_factory=dict)  # the first of each role
    negated: bool = False
    subject: list[Term] = field(default_factory=list)

    @cached_property
    def phrases(self) -> list[list[Term]]:
        """Its noun phrases."""
        grouped: dict[int, list[Term]] = {}
        for term in self.terms:
            if not term.verb:
                grouped.setdefault(term.phrase, []).append(term)
        return list(grouped.values())

    def having(self, *stances: str) -> list[Term]:
        return [term for term in self.terms if term.stance in stances]


class Lexeme(NamedTuple):
    """A value, a grammar word, a concept or a punctuation mark."""

    role: str  # "word", "value", "stop", "comma", "colon", or a role from grammar.txt
    key: str  # a word's concept; a cue as written
    start: int
    end: int
    value: Quantity | Moment | None = None


class _Grammar(NamedTuple):
    by_word: dict[tuple[str, ...], str]
    by_stem: dict[tuple[str, ...], str]
    longest: dict[str, int]


@cache
def _grammar() -> _Grammar:
    grammar = _Grammar({}, {}, {})
    for role, phrases in labelled("grammar"):
        for phrase in phrases:
            key = tuple(stems(phrase))
            grammar.by_word[tuple(phrase.split())] = role
            # "not" must not catch "noting", nor "prevent" "prevention".
            if role in _INFLECTED and len(phrase) > 3:
                grammar.by_stem[key] = role
            grammar.longest[key[0]] = max(len(key), grammar.longest.get(key[0], 0))
    return grammar


def lexemes_of(text: str, lexicon: Lexicon) -> list[Lexeme]:
    values = _values(text, lexicon.english)
    blanked = _blank(text, [(value.start, value.end) for value in values])
    tokens = tokenise(blanked.replace("’", "'"), lexicon.language)
    lexemes = [Lexeme("value", "", value.start, value.end, value) for value in values]
    pauses = [Lexeme(p.lastgroup or "", p[0], *p.span()) for p in _PAUSE.finditer(blanked)]
    at = 0
    while at < len(tokens):
        lexeme, size = _next_lexeme(text, tokens[at : at + _MAX_CUE_LENGTH + 2], lexicon)
        lexemes.append(lexeme)
        at += size
    return sorted(lexemes + pauses, key=lambda lexeme: lexeme.start)


def _values(text: str, english: bool) -> list[Quantity | Moment]:
    moments = moments_in(text)
    rest = _blank(text, [(moment.start, moment.end) for moment in moments])
    return sorted([*moments, *quantities_in(rest, english)], key=lambda value: value.start)


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    characters = list(text) if spans else []
    for start, end in spans:
        characters[start:end] = "·" * (end - start)
    return "".join(characters) if spans else text


def _next_lexeme(text: str, ahead: list[Token], lexicon: Lexicon) -> tuple[Lexeme, int]:
    """The longest phrase that starts here. Grammar wins a tie, unless written in capitals."""
    first, grammar = ahead[0], _grammar()
    if first.stem not in grammar.longest and first.stem not in lexicon.longest:
        return Lexeme("word", first.stem, first.start, first.end), 1
    acronym = text[first.start : first.end] in listed("syntax", "acronym")
    # "Replaceable" has the stem of "replace", and replaces nothing.
    plain = acronym or (first.word.endswith("able") and first.word != "able")
    cues = grammar.longest.get(first.stem, 0) if lexicon.english and not plain else 0
    for size in range(min(len(ahead), max(cues, lexicon.longest.get(first.stem, 0))), 0, -1):
        run = ahead[:size]
        if size > 1 and _PAUSE.search(text, first.start, run[-1].end):
            continue
        key, words = tuple([t.stem for t in run]), tuple([t.word for t in run])
        if cues and (role := grammar.by_word.get(words) or grammar.by_stem.get(key)):
            return Lexeme(role, " ".join(words), first.start, run[-1].end), size
        if concept := lexicon.concepts.get(key):
            return Lexeme("word", concept, first.start, run[-1].end), size
    concept = "usa" if acronym and first.word == "us" else first.stem
    return Lexeme("word", concept, first.start, first.end), 1
