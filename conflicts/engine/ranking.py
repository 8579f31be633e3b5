"""Finds the earlier entries closest to a proposal, and measures how close each is."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from conflicts.engine.reading.statements import read_statement
from conflicts.engine.setup import Vocabulary
from conflicts.engine.types import Text
from decisions.text.index import TITLE_WEIGHT, Mask
from decisions.text.ledger_index import LedgerView
from decisions.text.tokens import stems

_BY_TEXT, _BY_TITLE = 11, 6
_QUERY_TERMS = 40
_WHY_READ = 3000
_COMMON_SHARE, _COMMON_FROM = 0.25, 20
_GAINS = np.array([0, *(1 + math.log(count) for count in range(1, 16))], np.float32)

Vector = dict[str, float]
Pairs = frozenset[tuple[str, str]]


class Profile(NamedTuple):
    """A text as unit vectors of TF-IDF weights, and its pairs of neighbouring words."""

    whole: Vector
    title: Vector
    pairs: Pairs
    title_pairs: Pairs


class Likeness(NamedTuple):
    whole: float
    title: float
    crossed: float  # each title against the other's whole text
    pairs: float
    names_title: bool  # the proposal repeats two neighbouring words of the earlier title


@lru_cache(maxsize=1024)
def _counted(what: str, why: str, vocabulary: Vocabulary) -> Profile:
    """The part of a profile that does not depend on the ledger."""
    language, stopped = vocabulary.lexicon.language, vocabulary.stop_stems
    title, detail = (
        [stem for stem in stems(text, language) if stem not in stopped]
        for text in (what, why[:_WHY_READ])
    )
    counts = Counter(title * TITLE_WEIGHT + detail)
    return Profile(
        {stem: 1 + math.log(count) for stem, count in counts.items()},
        dict.fromkeys(title, 1.0),
        frozenset([*pairwise(title), *pairwise(detail)]),
        frozenset(pairwise(title)),
    )


class Ranker:
    def __init__(self, view: LedgerView) -> None:
        self.view = view
        self._rarities: Vector = {}

    def rarity(self, stem: str) -> float:
        if stem not in self._rarities:
            holders = self.view.index.words.count(stem, self.view.head)
            self._rarities[stem] = 1 + math.log((self.view.head + 1) / (holders + 1))
        return self._rarities[stem]

    def common(self, concepts: Iterable[str]) -> set[str]:
        """Those in so many entries that they say little, such as the product's own name."""
        head, words = self.view.head, self.view.index.words
        if head < _COMMON_FROM:
            return set()
        return {each for each in concepts if words.count(each, head) > _COMMON_SHARE * head}

    def _unit(self, counts: Vector) -> Vector:
        known, rarity = self._rarities.get, self.rarity
        weights = {stem: count * (known(stem) or rarity(stem)) for stem, count in counts.items()}
        norm = math.hypot(*weights.values())
        return {stem: weight / norm for stem, weight in weights.items()}

    def profile(self, text: Text, vocabulary: Vocabulary) -> Profile:
        whole, title, pairs, title_pairs = _counted(text.what, text.why, vocabulary)
        return Profile(self._unit(whole), self._unit(title), pairs, title_pairs)

    def candidates(self, proposal: Text, vocabularies: list[Vocabulary], scope: Mask) -> list[int]:
        """The closest by whole text, and by title with synonyms, opposites and rivals."""
        query: Vector = {}
        related: Vector = {}
        for vocabulary in vocabularies:
            profile, lexicon = self.profile(proposal, vocabulary), vocabulary.lexicon
            query = profile.whole | query
            for concept in read_statement(proposal.what, lexicon).concepts:
                related |= dict.fromkeys(lexicon.search_stems(concept) - vocabulary.stop_stems, 0.7)
            related |= dict.fromkeys(profile.title, 1.0)
        strong, mild = self.view.remember("dampings", self._dampings)
        # One array, changed in place: on a large ledger, fresh memory costs more than the sums.
        scores = np.empty(self.view.head + 1, np.float32)
        best: list[int] = []
        for terms, least_weight, damping, count in (
            (query, 1, strong, _BY_TEXT),
            (related, TITLE_WEIGHT, mild, _BY_TITLE),
        ):
            self._score(scores, terms, least_weight)
            scores *= damping
            scores *= scope
            best += _highest(scores, count)
        return list(dict.fromkeys(best))

    def _dampings(self) -> tuple[np.ndarray, np.ndarray]:
        """A long entry shares words with everything, so its score is damped."""
        strong = np.add(self.view.column("length"), 10, dtype=np.float32)
        np.reciprocal(np.sqrt(strong, out=strong), out=strong)
        return strong, np.sqrt(strong)

    def _score(self, scores: np.ndarray, query: Vector, least_weight: int) -> None:
        view = self.view
        held = [stem for stem in query if view.index.words.count(stem, view.head)]
        weighted = sorted(((query[stem] * self.rarity(stem), stem) for stem in held), reverse=True)
        gains = _GAINS * (np.arange(len(_GAINS)) >= least_weight)
        scores.fill(0)
        for weight, stem in weighted[:_QUERY_TERMS]:
            seqs, counts = view.index.words.lookup(stem, view.head)
            np.add.at(scores, seqs, (gains * np.float32(weight)).take(counts))


def _highest(scores: np.ndarray, count: int) -> list[int]:
    # The best are nearly always within half of the top, and those are far fewer to sort.
    seqs = np.flatnonzero(scores > scores.max() / 2)
    if len(seqs) < count:
        seqs = np.flatnonzero(scores > 0)
    # A score's bits sort as it does, and the position breaks a tie the same way everywhere.
    keys = (scores[seqs].view(np.int32).astype(np.int64) << 32) | seqs
    if len(keys) > count:
        keys = np.partition(keys, -count)[-count:]
    return list((np.sort(keys)[::-1] & 0xFFFFFFFF).tolist())


def _dot(a: Vector, b: Vector) -> float:
    return math.fsum([a[stem] * b[stem] for stem in a.keys() & b.keys()])


def likeness(new: Profile, old: Profile) -> Likeness:
    shared_pairs = len(new.pairs & old.pairs)
    return Likeness(
        whole=_dot(new.whole, old.whole),
        title=_dot(new.title, old.title),
        crossed=(_dot(new.title, old.whole) + _dot(new.whole, old.title)) / 2,
        pairs=shared_pairs and math.sqrt(shared_pairs / math.sqrt(len(new.pairs) * len(old.pairs))),
        names_title=not old.title_pairs.isdisjoint(new.pairs),
    )
