"""Picks the pairs of statements that are worth reading closely."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from conflicts.engine.setup import Vocabulary
from conflicts.engine.signs import DEFINITION, may_clash, signs_of
from conflicts.sweeping.passages import Passage
from decisions.text.index import Postings
from decisions.text.tokens import stems

_QUERY_TERMS, _PARTNERS = 3, 4
_CLOSE_FROM = 0.38
_TOO_COMMON = 1500
_SHORT = 3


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


class Pairer:
    def __init__(self, passages: Sequence[Passage], vocabulary: Vocabulary) -> None:
        lexicon = vocabulary.lexicon
        self._synonyms = {key[0]: name for key, name in lexicon.concepts.items() if len(key) == 1}
        self._vocabulary = vocabulary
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
        words = stems(text, self._vocabulary.lexicon.language)
        stopped, same = self._vocabulary.stop_stems, self._synonyms
        kept = (same.get(w, w) for w in words if w not in stopped and not w[0].isdigit())
        return tuple(dict.fromkeys(kept))

    def _add(self, text: str, heading: str, places: list[Passage]) -> int:
        terms, signs = self.subject_terms(text), signs_of(text, self._vocabulary.lexicon)
        if heading and 0 < len(terms) < _SHORT:  # "Limit: 30" says little without "Memos"
            text, terms = (
                f"{heading} {text[0].lower()}{text[1:]}",
                self.subject_terms(f"{heading} {text}"),
            )
        for term in terms:
            self.postings.add(len(self.sayings), term)
        self.sayings.append(Saying(text, heading, places))
        self.terms.append(terms)
        return signs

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
                if self.signs[at] & self.signs[other] & DEFINITION and closeness > _CLOSE_FROM / 4:
                    closeness = max(closeness, 2 * _CLOSE_FROM)  # they need share only their term
                if closeness >= _CLOSE_FROM and key not in given:
                    given.add(key)
                    clash = self._could_clash(at, other, len(shared))
                    found.append(
                        Close(self.sayings[key[0]], self.sayings[key[1]], closeness, clash)
                    )
            yield at, found

    def _could_clash(self, one: int, other: int, shared: int) -> bool:
        shorter, longer = sorted((len(self.terms[one]), len(self.terms[other])))
        share = 0.7 * shared / shorter + 0.3 * shared / longer
        return may_clash(int(self.signs[one]), int(self.signs[other]), share)

    def _partners(self, at: int, terms: list[str], lists: dict[str, np.ndarray]) -> list[int]:
        if not terms:
            return []
        held = [lists[term] for term in terms]
        others, places = np.unique(np.concatenate(held), return_inverse=True)
        gains = np.repeat([self.weights[term] for term in terms], [len(each) for each in held])
        scores = np.bincount(places, gains) / self.norms[others]
        best = others[np.argsort(-scores, kind="stable")[: _PARTNERS + 1]].tolist()
        return [other for other in best if other != at]
