"""Picks the pairs of statements that are worth reading closely."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from conflicts.engine.lexicon import Lexicon, labelled
from conflicts.engine.reading.units import NUMBER_WORDS, PERIODS
from conflicts.engine.setup import Vocabulary
from conflicts.sweeping.passages import Passage
from decisions.text.index import Postings
from decisions.text.tokens import is_unspaced, stem, stems

_QUERY_TERMS, _PARTNERS = 4, 5
_CLOSE_FROM = 0.3
_TOO_COMMON = 1500
_SHORT = 3
# What a statement holds that could clash. All but the last need a partner with the same sign.
_VALUE, _CHOICE, _NAME, _ORDER, _DEFINITION, _STANCE = 1, 2, 4, 8, 16, 32
_ROLES = dict.fromkeys(("not", "without", "only", "drop", "replace", "move", "instead"), _STANCE)
_ROLES |= dict.fromkeys(("before", "after", "first"), _ORDER)
_TIMES = (
    "january february march april may june july august september october november december monday "
    "tuesday wednesday thursday friday saturday sunday noon midnight twice half"
)
_DEFINING = re.compile(
    r" (?:means?|refers? to|defined as|we define|counts? as"
    r"|(?:is|are) (?:an?|any\w*|some\w+|one|those)) "
)


class Saying(NamedTuple):
    """One wording under one heading, and every place that has it."""

    text: str
    heading: str
    places: list[Passage]


class Close(NamedTuple):
    one: Saying
    other: Saying
    closeness: float
    could_clash: bool


def _signs(lexicon: Lexicon) -> dict[str, int]:
    words = [*NUMBER_WORDS, *PERIODS, *_TIMES.split()]
    signs = dict.fromkeys(map(stem, words), _VALUE)
    for concept in (*lexicon.rival_groups, *lexicon.opposites):
        signs |= {max(form, key=len): _CHOICE for form in lexicon.forms[concept]}
    for role, phrases in labelled("grammar"):
        if sign := _ROLES.get(role):
            signs |= {stem(max(phrase.split(), key=len)): sign for phrase in phrases}
    return signs


class Pairer:
    def __init__(self, passages: Sequence[Passage], vocabulary: Vocabulary) -> None:
        lexicon = vocabulary.lexicon
        self._synonyms = {key[0]: name for key, name in lexicon.concepts.items() if len(key) == 1}
        self._signs, self._vocabulary = _signs(lexicon), vocabulary
        grouped: dict[tuple[str, str], list[Passage]] = defaultdict(list)
        for passage in (each for each in passages if each.stands_alone):
            grouped[passage.text, passage.heading].append(passage)
        self.sayings: list[Saying] = []
        self.terms: list[tuple[str, ...]] = []
        self.postings = Postings()
        signs = [self._add(text, heading, places) for (text, heading), places in grouped.items()]
        self.signs = np.array(signs, np.int8)
        self.targets = np.array([any(p.source.is_target for p in s.places) for s in self.sayings])
        last = len(self.sayings)
        self.counts = {term: self.postings.count(term, last) for term in self.postings.terms()}
        self.weights = {term: math.log(1 + last / n) ** 2 for term, n in self.counts.items()}
        self.norms = np.sqrt(
            [sum(map(self.weights.__getitem__, each)) + 1e-9 for each in self.terms]
        )

    def subject_terms(self, text: str) -> tuple[str, ...]:
        return self._subject(stems(text, self._vocabulary.lexicon.language))

    def _subject(self, words: list[str]) -> tuple[str, ...]:
        stopped, same = self._vocabulary.stop_stems, self._synonyms
        kept = (same.get(w, w) for w in words if w not in stopped and not w[0].isdigit())
        return tuple(dict.fromkeys(kept))

    def _add(self, text: str, heading: str, places: list[Passage]) -> int:
        words = stems(text, self._vocabulary.lexicon.language)
        terms, sign = self._subject(words), 0
        if heading and 0 < len(terms) < _SHORT:  # "Limit: 30" says little without "Memos"
            text, terms = (
                f"{heading} {text[0].lower()}{text[1:]}",
                self.subject_terms(f"{heading} {text}"),
            )
        for word in words:
            sign |= _VALUE if word[-1].isdigit() or word[0].isdigit() else self._signs.get(word, 0)
        if text[1:] != text[1:].lower():
            sign |= _NAME
        if _DEFINING.search(text, 0, 80):
            sign |= _DEFINITION
        for term in terms:
            self.postings.add(len(self.sayings), term)
        self.sayings.append(Saying(text, heading, places))
        self.terms.append(terms)
        return sign | _VALUE * is_unspaced(text)

    def holding(self, terms: Sequence[str]) -> list[Saying]:
        """Those that have every one of these terms."""
        if not terms or not all(term in self.counts for term in terms):
            return []
        rarest = min(terms, key=self.counts.__getitem__)
        found = self.postings.lookup(rarest, len(self.sayings))[0][:_TOO_COMMON].tolist()
        return [self.sayings[n] for n in found if all(term in self.terms[n] for term in terms)]

    def pairs(self, *, harmless_too: bool) -> Iterator[tuple[int, list[Close]]]:
        """For each target in turn, its closest partners that have not been given yet."""
        lists = {
            term: self.postings.lookup(term, len(self.sayings))[0]
            for term, count in self.counts.items()
            if 1 < count <= _TOO_COMMON
        }
        given: set[tuple[int, int]] = set()
        # Where all are targets, a plain statement is reached from the side that could clash.
        asking = self.targets if harmless_too or not self.targets.all() else self.signs
        for at in np.flatnonzero(asking).tolist():
            rarest = sorted((t for t in self.terms[at] if t in lists), key=self.counts.__getitem__)
            found = []
            for other in self._partners(at, rarest[:_QUERY_TERMS], lists):
                key = (min(at, other), max(at, other))
                shared = sorted(set(self.terms[at]).intersection(self.terms[other]))
                closeness = sum(self.weights[t] for t in shared) / (
                    self.norms[at] * self.norms[other]
                )
                if self.signs[at] & self.signs[other] & _DEFINITION and closeness > _CLOSE_FROM / 3:
                    closeness = max(closeness, 2 * _CLOSE_FROM)  # they need share only their term
                if closeness >= _CLOSE_FROM and key not in given:
                    given.add(key)
                    clash = self._could_clash(at, other, len(shared))
                    found.append(
                        Close(self.sayings[key[0]], self.sayings[key[1]], closeness, clash)
                    )
            yield at, found

    def _could_clash(self, one: int, other: int, shared: int) -> bool:
        """A cheap test that most pairs fail, since reading a pair is what takes the time."""
        a, b = int(self.signs[one]), int(self.signs[other])
        if a & b & (_DEFINITION | _CHOICE):
            return True
        shorter, longer = sorted((len(self.terms[one]), len(self.terms[other])))
        if a & b & (_VALUE | _NAME) or (a | b) & _STANCE:
            return 0.7 * shared / shorter + 0.3 * shared / longer >= 0.55
        return bool(a & b & _ORDER) and shared >= 0.6 * longer

    def _partners(self, at: int, terms: list[str], lists: dict[str, np.ndarray]) -> list[int]:
        if not terms:
            return []
        held = [lists[term] for term in terms]
        others, places = np.unique(np.concatenate(held), return_inverse=True)
        gains = np.repeat([self.weights[term] for term in terms], [len(each) for each in held])
        scores = np.bincount(places, gains) / self.norms[others]
        best = others[np.argsort(-scores, kind="stable")[: _PARTNERS + 1]].tolist()
        return [other for other in best if other != at]
