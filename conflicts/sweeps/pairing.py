"""Picks the pairs of statements that are worth reading, by words and by meaning."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.engine.candidates import WordSearch
from conflicts.engine.evidence import both_define, may_fire, triggers_of, triggers_of_entry
from conflicts.engine.setup import SWEEP, Search, Vocabulary
from conflicts.sweeps.passages import Passage
from conflicts.sweeps.sections import for_rules, in_running_text
from decisions.search.index import Postings
from decisions.search.tokens import stems
from decisions.search.vectors import WIDTH, Vector, packed

CLOSE_FROM = 0.38
# Up to this many statements can afford a search by all their words, for more partners.
_FEW, _WIDE_SEARCH = 5000, Search(most_found=8, most_terms=20, most_holders=1500)
# Two definitions need share only their term: from the first closeness, they count as the second.
_DEFINITIONS_CLOSE_FROM, _DEFINITIONS_CLOSENESS = 0.095, 0.76
# In the share of words that two statements have in common, the shorter one counts for this much.
_SHORTER_WEIGHT = 0.7
_MOST_HOLDERS_READ = 1500
# A statement with fewer terms is read with its heading.
_SHORT = 3
_LEAST_WEIGHT = 1e-9  # so that a statement with no terms divides nothing by zero

_HEADING_SHARE = 0.25
_NEIGHBOURS = 3
_LEAST_COSINE, _LEAST_BACKGROUND_COSINE = 0.3, 0.55
_FARTHEST_BEHIND = 0.1
_CELLS_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 4000


# -- Picks the pairs of statements that are worth reading closely.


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
        self._opposed = {*lexicon.rival_groups, *lexicon.incompatible}
        grouped: dict[tuple[str, str], list[Passage]] = defaultdict(list)
        for passage in passages:
            if why := passage.omission:
                passage.source.left_out[why] += 1
            else:
                grouped[passage.text, passage.heading].append(passage)
        self.sayings: list[Saying] = []
        self.terms: list[tuple[str, ...]] = []
        self.postings = Postings()
        signs = [self._add(text, heading, places) for (text, heading), places in grouped.items()]
        self.signs = np.array(signs, np.int32)
        self.targets = np.array(
            [any(p.source.is_target for p in s.places) for s in self.sayings], np.bool_
        )
        last = len(self.sayings)
        self.counts = {term: self.postings.count(term, last) for term in self.postings.terms()}
        self.weights = {term: math.log(1 + last / n) ** 2 for term, n in self.counts.items()}
        self.norms = np.sqrt(
            [sum(map(self.weights.__getitem__, each)) + _LEAST_WEIGHT for each in self.terms]
        )
        self._best = [0.0] * last  # each one's greatest closeness to another source's

    def subject_terms(self, text: str) -> tuple[str, ...]:
        words = stems(text, self._vocabulary.lexicon.language)
        stopped, same = self._vocabulary.stop_stems, self._synonyms
        kept = (same.get(w, w) for w in words if w not in stopped and not w[0].isdigit())
        return tuple(dict.fromkeys(kept))

    def _add(self, text: str, heading: str, places: list[Passage]) -> int:
        text, entry, lexicon = for_rules(text), places[0].source.entry, self._vocabulary.lexicon
        terms = self.subject_terms(text)
        signs = triggers_of_entry(entry, lexicon) if entry else triggers_of(text, lexicon)
        if heading and 0 < len(terms) < _SHORT and "?" not in heading:
            text = f"{heading} {in_running_text(text)}"  # "Limit: 30" says little without "Memos"
            terms = self.subject_terms(text)
        if entry and entry.alternatives:
            terms = self.subject_terms(" ".join([text, *entry.alternatives]))
        terms += self._meeting_points(terms)
        for term in terms:
            self.postings.add(len(self.sayings), term, weight=1)
        self.sayings.append(Saying(text, heading, places))
        self.terms.append(terms)
        return signs

    def _meeting_points(self, terms: Sequence[str]) -> tuple[str, ...]:
        """MySQL and MongoDB share no word, but they meet in being rivals."""
        lexicon = self._vocabulary.lexicon
        points = set[str]()
        for term in self._opposed.intersection(terms):
            points.update(f"rivals {group}" for group in lexicon.rival_groups.get(term, ()))
            others = lexicon.incompatible.get(term, ())
            points.update(" against ".join(sorted((term, other))) for other in others)
        return tuple(sorted(points))

    def holding(self, terms: Sequence[str]) -> list[Saying]:
        """Those that have every one of these terms."""
        if not terms or not all(term in self.counts for term in terms):
            return []
        rarest = min(terms, key=self.counts.__getitem__)
        found = self.postings.lookup(rarest, len(self.sayings))[0][:_MOST_HOLDERS_READ].tolist()
        return [self.sayings[n] for n in found if all(term in self.terms[n] for term in terms)]

    def pairs(self, *, harmless_too: bool) -> Iterator[tuple[int, list[Close]]]:
        """Each close pair once, under the position of its first side."""
        for key, close in self.keyed_pairs(lambda done: None, harmless_too=harmless_too):
            if close.closeness >= CLOSE_FROM:
                yield key[0], [close]

    def keyed_pairs(
        self, report: Callable[[float], None], *, harmless_too: bool
    ) -> Iterator[tuple[tuple[int, int], Close]]:
        """Each target's closest partners, however far, by the two positions."""
        is_few = np.count_nonzero(self.targets) <= _FEW
        everything, limits = np.ones(len(self.sayings), np.bool_), SWEEP.by_text
        sizes = self.norms.astype(np.float32)
        search = WordSearch(self.postings, sizes, everything, _WIDE_SEARCH if is_few else limits)
        given: set[tuple[int, int]] = set()
        # Where all are targets, a plain statement is reached from the side that could clash.
        asking = self.targets if is_few or harmless_too or not self.targets.all() else self.signs
        for at in np.flatnonzero(asking).tolist():
            report(at / len(self.sayings))
            query = {term: self.weights[term] for term in self.terms[at] if self.counts[term] > 1}
            for other in search.closest(query, besides=at):
                key = (min(at, other), max(at, other))
                if key in given:
                    continue
                close = self.close(*key)
                if close.one.places[0].source is not close.other.places[0].source:
                    for side in key:
                        self._best[side] = max(self._best[side], close.closeness)
                if is_few or close.closeness >= CLOSE_FROM:
                    given.add(key)
                    yield key, close

    def lags(self, key: tuple[int, int], close: Close) -> list[float]:
        """How far it is behind each side's closest pair, once all have been given."""
        return [max(0, self._best[side] - close.closeness) for side in key]

    def close(self, one: int, other: int) -> Close:
        ours, theirs = self.terms[one], self.terms[other]
        shared = [self.weights[term] for term in ours if term in theirs]
        closeness = sum(shared) / (self.norms.item(one) * self.norms.item(other))
        triggers = self.signs.item(one), self.signs.item(other)
        if closeness > _DEFINITIONS_CLOSE_FROM and both_define(*triggers):
            closeness = max(closeness, _DEFINITIONS_CLOSENESS)
        shorter, longer = sorted((len(ours) or 1, len(theirs) or 1))
        share = len(shared) * (_SHORTER_WEIGHT / shorter + (1 - _SHORTER_WEIGHT) / longer)
        return Close(self.sayings[one], self.sayings[other], closeness, may_fire(*triggers, share))


# -- Picks the pairs of statements, from different sources, whose meanings lie closest.


class Nearness(NamedTuple):
    cosine: float
    # How far it is behind each side's closest pair, the smaller first.
    least_lag: float
    most_lag: float


def with_heading(text: Vector, heading: Vector) -> Vector:
    mixed = text.astype(np.float32) + np.float32(_HEADING_SHARE) * heading
    return packed(mixed / np.linalg.norm(mixed))


class Neighbours:
    """Statements are addressed by position. One with no vector has no neighbours."""

    def __init__(self, sayings: Sequence[Saying], vectors: Sequence[Vector | None]) -> None:
        self._rows = np.zeros((len(sayings), WIDTH), np.int8)
        for at, vector in enumerate(vectors):
            self._rows[at] = 0 if vector is None else vector
        self._held = np.flatnonzero([vector is not None for vector in vectors])
        self._sizes = np.sqrt(np.einsum("ij,ij->i", self._rows, self._rows, dtype=np.float32))
        self._sources = np.array([id(saying.places[0].source) for saying in sayings])
        self._entries = np.array([bool(s.places[0].source.seq) for s in sayings], np.bool_)
        self._background = np.array([s.places[0].background for s in sayings], np.bool_)
        self._best = np.zeros(len(sayings), np.float32)

    def pairs(
        self, asking: NDArray[np.bool_], report: Callable[[float], None]
    ) -> set[tuple[int, int]]:
        askers, found = self._held[asking[self._held]], set[tuple[int, int]]()
        step = max(1, _CELLS_AT_ONCE // max(1, len(self._held)))
        for start in range(0, len(askers), step):
            report(start / len(askers))
            rows = askers[start : start + step]
            cosines = self._cosines(rows)
            self._best[self._held] = np.maximum(self._best[self._held], cosines.max(axis=0))
            for at, own in zip(rows.tolist(), cosines, strict=True):
                self._best[at] = own.max()
                near = np.flatnonzero(own >= max(_LEAST_COSINE, own.max() - _FARTHEST_BEHIND))
                closest = self._held[near[np.argsort(-own[near], kind="stable")[:_NEIGHBOURS]]]
                found |= {(min(at, other), max(at, other)) for other in closest.tolist()}
        return found

    def _cosines(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """0 for a pair that is not to be read. The check compares two entries."""
        held, ours = self._held, self._rows[rows].astype(np.float32)
        parts = np.array_split(held, len(held) // _ROWS_AT_ONCE + 1)
        cosines = np.hstack([ours @ self._rows[part].astype(np.float32).T for part in parts])
        cosines /= self._sizes[rows, None] * self._sizes[held]
        cosines[self._sources[rows, None] == self._sources[held]] = 0
        cosines[self._entries[rows, None] & self._entries[held]] = 0
        background = self._background[rows, None] | self._background[held]
        cosines[background & (cosines < _LEAST_BACKGROUND_COSINE)] = 0
        return cosines

    def nearness(self, one: int, other: int) -> Nearness | None:
        """Call `pairs` first. None if a side has no vector."""
        if not (size := self._sizes[one] * self._sizes[other]):
            return None
        cosine = float(self._rows[one].astype(np.float32) @ self._rows[other] / size)
        lags = sorted(max(0, float(self._best[at]) - cosine) for at in (one, other))
        return Nearness(cosine, *lags)
