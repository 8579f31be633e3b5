"""Picks the pairs of statements that are worth reading, by words and by meaning."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.engine.candidates import WordSearch
from conflicts.engine.evidence import both_define, may_fire, triggers_of, triggers_of_entry
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.parser.times import has_digit, periods_in
from conflicts.engine.setup import SWEEP, Search, Vocabulary
from conflicts.sweeps.passages import Passage
from conflicts.sweeps.sections import for_rules, in_running_text
from decisions.search.index import Postings
from decisions.search.tokens import stems
from decisions.search.vectors import WIDTH, Vector, packed

CLOSE_FROM = 0.38
# With up to this many targets, we can afford to search by all their words.
_MAX_TARGETS_FOR_WIDE_SEARCH, _WIDE_SEARCH = (
    5000,
    Search(max_results=8, max_terms=20, max_frequency=1500),
)
# Two definitions may share only their term, so above the first closeness they get the second.
_DEFINITIONS_CLOSE_FROM, _DEFINITIONS_CLOSENESS = 0.095, 0.76
# In the share of words that two statements have in common, the shorter one counts for this much.
_SHORTER_WEIGHT = 0.7
_MOST_HOLDERS_READ = 1500
# A statement with fewer terms is read with its heading.
_SHORT = 3
_EPSILON = 1e-9  # avoids dividing by zero for a statement with no terms

_HEADING_SHARE = 0.25
_NEIGHBOURS = 3
_MIN_COSINE, _MIN_BACKGROUND_COSINE = 0.3, 0.55
_MAX_LAG = 0.1
_CELLS_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 4000


class Wording(NamedTuple):
    """One wording under one heading, and every place that has it."""

    text: str
    heading: str
    places: list[Passage]


class ClosePair(NamedTuple):
    one: Wording
    other: Wording
    closeness: float
    could_clash: bool


class Pairer:
    """A word index of the statements, which finds the closest pairs."""

    def __init__(self, passages: Sequence[Passage], vocabulary: Vocabulary) -> None:
        lexicon = vocabulary.lexicon
        self._synonyms = {key[0]: name for key, name in lexicon.concepts.items() if len(key) == 1}
        self._vocabulary = vocabulary
        self._opposed = {*lexicon.rival_groups, *lexicon.incompatible}
        self._dated = lexicon.classes["freeze"] | lexicon.classes["shipping"]
        grouped: dict[tuple[str, str], list[Passage]] = defaultdict(list)
        for passage in passages:
            if why := passage.omission:
                passage.source.left_out[why] += 1
            else:
                grouped[passage.text, passage.heading].append(passage)
        self.wordings: list[Wording] = []
        self.terms: list[tuple[str, ...]] = []
        self.postings = Postings()
        trigger_masks = [
            self._add(text, heading, places) for (text, heading), places in grouped.items()
        ]
        self.trigger_masks = np.array(trigger_masks, np.int32)
        self.targets = np.array(
            [any(p.source.is_target for p in s.places) for s in self.wordings], np.bool_
        )
        last = len(self.wordings)
        self.counts = {term: self.postings.count(term, last) for term in self.postings.terms()}
        self.weights = {term: math.log(1 + last / n) ** 2 for term, n in self.counts.items()}
        self.norms = np.sqrt(
            [sum(map(self.weights.__getitem__, each)) + _EPSILON for each in self.terms]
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
        trigger_masks = triggers_of_entry(entry, lexicon) if entry else triggers_of(text, lexicon)
        if heading and 0 < len(terms) < _SHORT and "?" not in heading:
            text = f"{heading} {in_running_text(text)}"  # "Limit: 30" says little without "Memos"
            terms = self.subject_terms(text)
        if entry and entry.alternatives:
            terms = self.subject_terms(" ".join([text, *entry.alternatives]))
        terms += self._rival_terms(terms)
        # A release date and the freeze that it falls in may share no word.
        if (
            has_digit(text)
            and periods_in(text)
            and self._dated & read_statement(text, lexicon).concepts
        ):
            terms += ("release date",)
        for term in terms:
            self.postings.add(len(self.wordings), term, weight=1)
        self.wordings.append(Wording(text, heading, places))
        self.terms.append(terms)
        return trigger_masks

    def _rival_terms(self, terms: Sequence[str]) -> tuple[str, ...]:
        """Extra index terms, so that rivals such as MySQL and MongoDB find each other."""
        lexicon = self._vocabulary.lexicon
        found = set[str]()
        for term in self._opposed.intersection(terms):
            found.update(f"rivals {group}" for group in lexicon.rival_groups.get(term, ()))
            others = lexicon.incompatible.get(term, ())
            found.update(" against ".join(sorted((term, other))) for other in others)
        return tuple(sorted(found))

    def holding(self, terms: Sequence[str]) -> list[Wording]:
        """The wordings that contain every one of these terms."""
        if not terms or not all(term in self.counts for term in terms):
            return []
        rarest = min(terms, key=self.counts.__getitem__)
        found = self.postings.lookup(rarest, len(self.wordings))[0][:_MOST_HOLDERS_READ].tolist()
        return [self.wordings[n] for n in found if all(term in self.terms[n] for term in terms)]

    def keyed_pairs(
        self, report: Callable[[float], None], *, harmless_too: bool
    ) -> Iterator[tuple[tuple[int, int], ClosePair]]:
        """Yields each target's closest pairs, keyed by the positions of their two sides."""
        is_wide = np.count_nonzero(self.targets) <= _MAX_TARGETS_FOR_WIDE_SEARCH
        everything, limits = np.ones(len(self.wordings), np.bool_), SWEEP.by_text
        factors = np.reciprocal(self.norms.astype(np.float32))
        search = WordSearch(self.postings, factors, everything, _WIDE_SEARCH if is_wide else limits)
        yielded: set[tuple[int, int]] = set()
        # If all are targets, search only from those with a rule trigger: they reach the rest.
        searched = (
            self.targets
            if is_wide or harmless_too or not self.targets.all()
            else self.trigger_masks
        )
        for at in np.flatnonzero(searched).tolist():
            report(at / len(self.wordings))
            query = {term: self.weights[term] for term in self.terms[at] if self.counts[term] > 1}
            for other in search.closest(query, besides=at):
                key = (min(at, other), max(at, other))
                if key in yielded:
                    continue
                close = self.close(*key)
                if close.one.places[0].source is not close.other.places[0].source:
                    for side in key:
                        self._best[side] = max(self._best[side], close.closeness)
                if is_wide or close.closeness >= CLOSE_FROM:
                    yielded.add(key)
                    yield key, close

    def lags(self, key: tuple[int, int], close: ClosePair) -> list[float]:
        """How much less close it is than each side's best pair. Exhaust `keyed_pairs` first."""
        return [max(0, self._best[side] - close.closeness) for side in key]

    def close(self, one: int, other: int) -> ClosePair:
        ours, theirs = self.terms[one], self.terms[other]
        shared = [self.weights[term] for term in ours if term in theirs]
        closeness = sum(shared) / (self.norms.item(one) * self.norms.item(other))
        triggers = self.trigger_masks.item(one), self.trigger_masks.item(other)
        if closeness > _DEFINITIONS_CLOSE_FROM and both_define(*triggers):
            closeness = max(closeness, _DEFINITIONS_CLOSENESS)
        shorter, longer = sorted((len(ours) or 1, len(theirs) or 1))
        share = len(shared) * (_SHORTER_WEIGHT / shorter + (1 - _SHORTER_WEIGHT) / longer)
        return ClosePair(
            self.wordings[one], self.wordings[other], closeness, may_fire(*triggers, share)
        )


class Nearness(NamedTuple):
    cosine: float
    # How far it is behind each side's closest pair, the smaller first.
    least_lag: float
    most_lag: float


def with_heading(text: Vector, heading: Vector) -> Vector:
    mixed = text.astype(np.float32) + np.float32(_HEADING_SHARE) * heading
    return packed(mixed / np.linalg.norm(mixed))


class Neighbours:
    """Finds the closest pairs from different sources by vector. Skips those without one."""

    def __init__(self, wordings: Sequence[Wording], vectors: Sequence[Vector | None]) -> None:
        self._rows = np.zeros((len(wordings), WIDTH), np.int8)
        for at, vector in enumerate(vectors):
            self._rows[at] = 0 if vector is None else vector
        self._with_vector = np.flatnonzero([vector is not None for vector in vectors])
        self._sizes = np.sqrt(np.einsum("ij,ij->i", self._rows, self._rows, dtype=np.float32))
        self._sources = np.array([id(wording.places[0].source) for wording in wordings])
        self._entries = np.array([bool(s.places[0].source.seq) for s in wordings], np.bool_)
        self._background = np.array([s.places[0].background for s in wordings], np.bool_)
        self._best = np.zeros(len(wordings), np.float32)

    def pairs(
        self, searched: NDArray[np.bool_], report: Callable[[float], None]
    ) -> set[tuple[int, int]]:
        queries, found = self._with_vector[searched[self._with_vector]], set[tuple[int, int]]()
        step = max(1, _CELLS_AT_ONCE // max(1, len(self._with_vector)))
        for start in range(0, len(queries), step):
            report(start / len(queries))
            rows = queries[start : start + step]
            cosines = self._cosines(rows)
            self._best[self._with_vector] = np.maximum(
                self._best[self._with_vector], cosines.max(axis=0)
            )
            for at, own in zip(rows.tolist(), cosines, strict=True):
                self._best[at] = own.max()
                near = np.flatnonzero(own >= max(_MIN_COSINE, own.max() - _MAX_LAG))
                closest = self._with_vector[
                    near[np.argsort(-own[near], kind="stable")[:_NEIGHBOURS]]
                ]
                found |= {(min(at, other), max(at, other)) for other in closest.tolist()}
        return found

    def _cosines(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """0 for a pair to skip. Two ledger entries are compared by the check instead."""
        with_vector, ours = self._with_vector, self._rows[rows].astype(np.float32)
        parts = np.array_split(with_vector, len(with_vector) // _ROWS_AT_ONCE + 1)
        cosines = np.hstack([ours @ self._rows[part].astype(np.float32).T for part in parts])
        cosines /= self._sizes[rows, None] * self._sizes[with_vector]
        cosines[self._sources[rows, None] == self._sources[with_vector]] = 0
        cosines[self._entries[rows, None] & self._entries[with_vector]] = 0
        background = self._background[rows, None] | self._background[with_vector]
        cosines[background & (cosines < _MIN_BACKGROUND_COSINE)] = 0
        return cosines

    def nearness(self, one: int, other: int) -> Nearness | None:
        """Call `pairs` first. None if a side has no vector."""
        if not (size := self._sizes[one] * self._sizes[other]):
            return None
        cosine = float(self._rows[one].astype(np.float32) @ self._rows[other] / size)
        lags = sorted(max(0, float(self._best[at]) - cosine) for at in (one, other))
        return Nearness(cosine, *lags)
