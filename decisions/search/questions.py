"""Parses a search query, finds its words in an index or a text, and excerpts the match."""

import re
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from decisions.search.index import SEARCH_ONLY, TITLE_WEIGHT, LedgerView, Origin
from decisions.search.tokens import folded, is_unspaced, stem, stems, tokenise
from decisions.text.languages import default_stopwords, language_code
from decisions.web.markdown import plain_text

# It sorts before every letter, so a word's own lines come before those of longer words.
_SEPARATOR = " "
_LAST_CHARACTER = "\U0010ffff"
_MOST_COMPLETIONS = 100

# For each position, from 0 to 1: how prominently the entry says something.
Strengths = NDArray[np.float32]
IN_TITLE, IN_LABEL, IN_REASON, ELSEWHERE = 1.0, 0.9, 0.6, 0.35
# The weight of a prefix match, such as "planet" for "plan".
_COMPLETED = 0.5
_SHORTEST_START, _SHORTEST_START_WHILE_TYPING = 4, 2
# What may stand for a space in a phrase: a line break, a hyphen or Markdown's emphasis.
_SPACE = r"[\s*_`-]+"

_QUESTION_WORDS = Path(__file__).parent / "question_words"
_UNSPACED_LANGUAGES = ("zh", "ja", "ko")
_QUOTED = re.compile(r'["“”„«»「『]([^"“”„«»「」『』]*)["“”«»」』]')
# A comma or a colon between digits belongs to its number.
_BETWEEN_TERMS = re.compile(
    r'[\s?!;¿¡…—"“”„«»「」『』()\[\]{}、。؟،\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]+'
    r"|(?<!\d),|,(?!\d)"
)
_AROUND_A_TERM = ".:'‘’`*_-–/<>#@"
_JOINED_WORDS = re.compile(r"[^\W\d_]{2,}(?:[-/][^\W\d_]+)+")
# Thai, Lao, Burmese and Khmer have no spaces, and the index does not split them.
_UNSPLIT_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")

_SPELT_OUT_ACRONYM = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+){2,5}")

_SHOWN_CHARS = 170
_CHARS_BEFORE_A_MATCH = 50
# A reason may be very long, and a page has thirty.
_SEARCHED_CHARS = 1200


class Spellings:
    """An index's words, looked up by prefix and ignoring accents. Words are never removed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: set[str] = set()
        self._lines: list[str] = []  # "FOLDED WORD", sorted

    def learn(self, terms: list[str]) -> "Spellings":
        with self._lock:
            if fresh := [term for term in terms if term not in self._known]:
                words = {term.removeprefix(SEARCH_ONLY) for term in fresh}
                lines = [f"{folded(word)}{_SEPARATOR}{word}" for word in words]
                self._lines = sorted(self._lines + lines)
                self._known.update(fresh)
        return self

    def of(self, word: str) -> set[str]:
        return self.completing(word + _SEPARATOR)

    def completing(self, start: str) -> set[str]:
        lines, start = self._lines, folded(start)
        first, last = bisect_left(lines, start), bisect_left(lines, start + _LAST_CHARACTER)
        shortest = sorted(lines[first:last], key=len)[:_MOST_COMPLETIONS]
        return {line.rpartition(_SEPARATOR)[2] for line in shortest}


_cache: WeakKeyDictionary[Origin, Spellings] = WeakKeyDictionary()


def spellings_in(view: LedgerView) -> Spellings:
    spellings = _cache.setdefault(view.index.origin, Spellings())
    return view.remember(Spellings, lambda: spellings.learn(view.index.words.terms()))


class WordMatcher:
    """Finds a question's terms in the index, and remembers them to highlight in the results."""

    def __init__(self, view: LedgerView, language: str) -> None:
        self._view, self._language = view, language
        self._spellings = spellings_in(view)
        self._stems: set[str] = set()
        self._patterns: list[re.Pattern[str]] = []

    def forms_of(self, word: str) -> set[str]:
        """The stems that it has in the index, with its accents or with others."""
        asked = {word, stem(word, self._language), stem(folded(word), self._language)}
        return asked | self._with_stems(s for each in asked for s in self._spellings.of(each))

    def of_word(self, word: str, *, is_being_typed: bool = False) -> Strengths:
        forms = self.forms_of(word)
        strengths = self._of_stems(forms)
        shortest = _SHORTEST_START_WHILE_TYPING if is_being_typed else _SHORTEST_START
        if len(word) >= shortest and not word.isdigit():
            longer = self._with_stems(self._spellings.completing(word)) - forms
            strengths = np.maximum(strengths, self._of_stems(longer) * _COMPLETED)
            self._stems |= longer
        self._stems |= forms
        return strengths

    def of_whole_word(self, word: str) -> Strengths:
        """Without longer words that start so, and without highlighting it."""
        return self._of_stems(self.forms_of(word))

    def highlight(self, word: str) -> None:
        self._stems |= self.forms_of(word)

    def of_all_words_in(self, text: str) -> Strengths:
        strengths = np.ones(self._view.head + 1, np.float32)
        for word in {token.word for token in tokenise(text)}:
            np.minimum(strengths, self.of_whole_word(word), out=strengths)
        return strengths

    def pattern_for(self, text: str) -> str:
        """Finds it in case-folded text. Python and PostgreSQL read the pattern alike."""
        parts, at = [], 0
        for token in tokenise(text):
            if not is_unspaced(token.word):
                written = {token.word, *self._spellings.of(token.word)}
                choices = sorted({re.escape(s) for w in written for s in (w, w.casefold())})
                parts += [_between_words(text[at : token.start]), f"(?:{'|'.join(choices)})"]
                at = token.end
        pattern = "".join([*parts, _between_words(text[at:])])
        start = "(?<![a-z0-9])" if text[0].isascii() and text[0].isalnum() else ""
        pattern = start + pattern + ("(?![0-9])" if text[-1].isdigit() else "")
        self._patterns.append(re.compile(pattern, re.IGNORECASE))
        return pattern

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        has_word = self._stems and not self._stems.isdisjoint(stems(text, self._language))
        tokens = tokenise(text, self._language) if has_word else []  # which takes longer
        spans = [(token.start, token.end) for token in tokens if token.stem in self._stems]
        spans += [found.span() for each in self._patterns for found in each.finditer(text)]
        return sorted(spans)

    def _with_stems(self, words: Iterable[str]) -> set[str]:
        return {form for word in words for form in (word, stem(word, self._language))}

    def _of_stems(self, wanted: set[str]) -> Strengths:
        view = self._view
        strengths = np.zeros(view.head + 1, np.float32)
        for each in wanted:
            for term in (each, SEARCH_ONLY + each):
                if view.index.words.count(term, view.head):
                    seqs, weights = view.index.words.lookup(term, view.head)
                    places = [weights >= TITLE_WEIGHT, weights > 0]
                    found = np.select(places, [IN_TITLE, IN_REASON], ELSEWHERE)
                    strengths[seqs] = np.maximum(strengths[seqs], found)
        labels = view.remember(("labels by stem", self._language), self._labels_by_stem)
        for facet, label in {pair for each in wanted for pair in labels.get(each, ())}:
            seqs = view.index.facets[facet].lookup(label, view.head)[0]
            strengths[seqs] = np.maximum(strengths[seqs], IN_LABEL)
        return strengths

    def _labels_by_stem(self) -> dict[str, list[tuple[str, str]]]:
        labels = defaultdict(list)
        for facet in ("domain", "owner"):
            for label in list(self._view.index.labels[facet]):
                for each in stems(label, self._language):
                    labels[each].append((facet, label))
        return labels


def without_leaving_title(pattern: str) -> str:
    """For a record's haystack, whose second line is the title. Later text may wrap in a phrase."""
    on_one_line = pattern.replace(_SPACE, _SPACE.replace(r"\s", r" \t\u00a0"))
    return rf"(?s){on_one_line}|^[^\n]*\n[^\n]*\n.*{pattern}"


def _between_words(text: str) -> str:
    return _SPACE.join(map(re.escape, re.split(r"[\s-]+", text.casefold())))


class Question(NamedTuple):
    text: str
    words: list[str]  # each matches in any of its forms
    literals: list[str]  # each must match exactly
    phrases: list[str]  # quoted: every result has them all
    terms: list[str]  # any of these may be an id

    @property
    def subject(self) -> str:
        """The text from the first word that matters: "pricing?" of "what about pricing?"."""
        parts = map(re.escape, (*self.words, *self.literals, *self.phrases))
        first = re.search(rf"(?<!\w)(?:{'|'.join(parts)})", self.text, re.IGNORECASE)
        return self.text[first.start() if first else 0 :]

    @property
    def initials(self) -> str:
        """Those of a subject of three to six words: "sso" for "what about single sign-on?"."""
        subject = self.subject.rstrip("?.! ").lower()
        if self.phrases or not _SPELT_OUT_ACRONYM.fullmatch(subject):
            return ""
        return "".join(word[0] for word in re.split("[ -]", subject))

    @property
    def has_subject(self) -> bool:
        return bool(self.words or self.literals or self.phrases)


def read_question(text: str, language: str = "en") -> Question:
    text = " ".join(text.split())
    phrases = [phrase.strip() for phrase in _QUOTED.findall(text) if phrase.strip()]
    unquoted = _QUOTED.sub(" ", text)
    terms = _terms(unquoted)
    words, literals = _words_and_literals(_terms(_unspaced_filler().sub(" ", unquoted)))
    filler = _filler(language_code(language))
    # "US" and "IT" are not "us" and "it".
    acronyms = [] if text.isupper() else [w for w in words if w.isupper() and len(w) > 1]
    words = [word for word in words if word in acronyms or folded(word) not in filler]
    if words or phrases:
        literals = [each for each in literals if len(each) > 1]
    elif not literals and len(terms) <= 1 and text:  # one word, whatever it is, is the subject
        words, literals = _words_and_literals(terms or [text])
    lower = [word.lower() for word in words]
    return Question(text, *(list(dict.fromkeys(p)) for p in (lower, literals, phrases, terms)))


def is_indexed(text: str) -> bool:
    """Whether every entry that holds this text has its words in the index."""
    tokens = tokenise(text)
    is_cut_short = any(len(token.word) == 1 and is_unspaced(token.word) for token in tokens)
    return bool(tokens) and not is_cut_short and not _UNSPLIT_SCRIPT.search(text)


def _terms(text: str) -> list[str]:
    stripped = (
        term.lstrip(_AROUND_A_TERM).rstrip(_AROUND_A_TERM.replace("#", ""))
        for term in _BETWEEN_TERMS.split(text)
    )
    return [term for term in stripped if term]


def _words_and_literals(terms: list[str]) -> tuple[list[str], list[str]]:
    words, literals = [], []
    for term in terms:
        spans = [term[token.start : token.end] for token in tokenise(term)]
        if is_unspaced(term) and len(term) > 1:
            words += [span for span in spans if len(span) > 1]
        elif is_indexed(term) and (spans == [term] or _JOINED_WORDS.fullmatch(term)):
            words += spans
        else:
            literals.append(term)
    return words, literals


def _listed(code: str) -> list[str]:
    return (_QUESTION_WORDS / f"{code}.txt").read_text("utf-8").split()


@cache
def _filler(code: str) -> frozenset[str]:
    # The check's English stopwords hold subjects too, such as "support" and "build".
    if code == "en" or code in _UNSPACED_LANGUAGES:
        return frozenset(_listed("en"))
    return frozenset(map(folded, (*_listed(code), *default_stopwords(code))))


@cache
def _unspaced_filler() -> re.Pattern[str]:
    listed = [word for code in _UNSPACED_LANGUAGES for word in _listed(code)]
    return re.compile("|".join(sorted(listed, key=len, reverse=True)))


def excerpt(reason: str, matcher: WordMatcher | None = None) -> str:
    """Its start as plain text, or the part around the first match if that comes later."""
    read = _SEARCHED_CHARS if matcher else 3 * _SHOWN_CHARS
    text = plain_text(reason[:read])
    spans = matcher.spans_in(text) if matcher and len(text) > _SHOWN_CHARS else []
    if spans and spans[0][1] > _SHOWN_CHARS:
        first = spans[0][0]
        start = max(first - _CHARS_BEFORE_A_MATCH, 0)
        text = f"…{text[text.find(' ', start, first) + 1 or start :]}"
    if len(text) <= _SHOWN_CHARS:
        return f"{text}…" if text and len(reason) > read else text
    end = text.rfind(" ", _SHOWN_CHARS - _CHARS_BEFORE_A_MATCH, _SHOWN_CHARS + 1)
    return f"{text[: end if end > 0 else _SHOWN_CHARS]}…"
