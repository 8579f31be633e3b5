"""Splits a text into lexemes, and defines the clauses and terms that are built from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple

from conflicts.engine.lexicon import Lexicon, labelled, listed, phrase_lengths
from conflicts.engine.parser.quantities import Quantity, quantities_in
from conflicts.engine.parser.times import Moment, moments_in
from conflicts.engine.types import Span
from decisions.search.tokens import Token, stem, stems, tokenise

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
_MAX_PHRASE_LENGTH = 6
_START = attrgetter("start")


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


@dataclass(eq=False)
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
    phrase_lengths: dict[tuple[str, ...], int]


@cache
def _grammar() -> _Grammar:
    grammar, keys = _Grammar({}, {}, {}), []
    for role, phrases in labelled("grammar"):
        for phrase in phrases:
            key = tuple(stems(phrase))
            grammar.by_word[tuple(phrase.split())] = role
            # "not" must not catch "noting", nor "prevent" "prevention".
            if role in _INFLECTED and len(phrase) > 3:
                grammar.by_stem[key] = role
            keys.append(key)
    return grammar._replace(phrase_lengths=phrase_lengths(keys))


def lexemes_of(text: str, lexicon: Lexicon) -> list[Lexeme]:
    moments = moments_in(text)
    blanked = _blank(text, moments)
    quantities = quantities_in(blanked, lexicon.english)
    blanked = _blank(blanked, quantities)
    values: list[Quantity | Moment] = [*moments, *quantities]
    lexemes = [Lexeme("value", "", value.start, value.end, value) for value in values]
    lexemes += _words(text, tokenise(blanked.replace("’", "'"), lexicon.language), lexicon)
    lexemes += [Lexeme(p.lastgroup or "", p[0], *p.span()) for p in _PAUSE.finditer(blanked)]
    return sorted(lexemes, key=_START)


def _blank(text: str, values: Sequence[Quantity | Moment]) -> str:
    """Hides the values behind a sign that means nothing, and keeps ASCII text fast to split."""
    for value in values:
        text = text[: value.start] + "^" * (value.end - value.start) + text[value.end :]
    return text


def _words(text: str, tokens: list[Token], lexicon: Lexicon) -> Iterator[Lexeme]:
    """At each place, the longest known phrase, or else the single word."""
    of_grammar, of_lexicon = _grammar().phrase_lengths, lexicon.phrase_lengths
    acronyms = listed("syntax", "acronym")
    keys, after = tuple([token.stem for token in tokens]), 0
    for at, (word, _, start, end) in enumerate(tokens):
        if at < after:
            continue
        opening, is_acronym, reading = keys[at : at + 2], text[start:end] in acronyms, None
        if opening in of_grammar or opening in of_lexicon:
            longest = max(of_grammar.get(opening, 0), of_lexicon.get(opening, 0))
            run = tokens[at : at + min(longest, _MAX_PHRASE_LENGTH)]
            while len(run) > 1 and not reading:
                if not _PAUSE.search(text, start, run[-1].end) and (
                    reading := _phrase_reading([t.word for t in run], is_acronym, lexicon)
                ):
                    after, end = at + len(run), run[-1].end
                run.pop()
        role, key = reading or _word_reading(word, is_acronym, lexicon)
        yield Lexeme(role, key, start, end)


def _phrase_reading(words: list[str], is_acronym: bool, lexicon: Lexicon) -> tuple[str, str] | None:
    """A known phrase's role and key. Grammar wins a tie, unless it opens with an acronym."""
    grammar, key = _grammar(), tuple([stem(word, lexicon.language) for word in words])
    # "Replaceable" has the stem of "replace", and replaces nothing.
    plain = is_acronym or (words[0].endswith("able") and words[0] != "able")
    role = grammar.by_word.get(tuple(words)) or grammar.by_stem.get(key)
    if role and lexicon.english and not plain:
        return role, " ".join(words)
    return ("word", lexicon.concepts[key]) if key in lexicon.concepts else None


@lru_cache(maxsize=16384)
def _word_reading(word: str, is_acronym: bool, lexicon: Lexicon) -> tuple[str, str]:
    concept = "usa" if is_acronym and word == "us" else stem(word, lexicon.language)
    return _phrase_reading([word], is_acronym, lexicon) or ("word", concept)
