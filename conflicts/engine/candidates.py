"""The candidates stage: finds the earlier entries closest to a proposal, and measures how close."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.engine.evidence import RuleFinding, pair_of
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.setup import Profile, Search, Setup, Vocabulary
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Basis, Readers, Text
from decisions.search.index import TITLE_WEIGHT, LedgerView, Mask, Positions, Postings
from decisions.search.tokens import stems

Scores = NDArray[np.float32]

# What a term gains a text, by the weight that the index gives it there.
_GAINS = np.array([0, *(1 + math.log(weight) for weight in range(1, 16))], np.float32)
_TITLE_GAINS = _GAINS * (np.arange(len(_GAINS)) >= TITLE_WEIGHT)
_POSITION_BITS = 32
_POSITION_MASK = 2**_POSITION_BITS - 1
_SORTED_WHOLE_UP_TO = 100

Loader = Callable[[Sequence[int]], list[Text]]

_WHY_READ = 3000
_COMMON_SHARE, _COMMON_FROM = 0.25, 20
# The share of each measure in a pair's closeness.
_WHOLE_SHARE, _TITLE_SHARE, _CROSSED_SHARE, _PAIRS_SHARE = 0.6, 0.1, 0.1, 0.2

Weights = dict[str, float]
WordPairs = frozenset[tuple[str, str]]

# A synonym, opposite or rival of a title's word counts for this much of the word itself.
RELATED_WEIGHT = 0.7
# Added to each entry's length, so that a very short one is not favoured without limit.
_LEAST_LENGTH = 10


# -- The one search for candidates by words: over a ledger's entries, or a sweep's statements.


class WordSearch:
    """Ready for many queries, in one thread. `sizes` and `scope` are addressed by position."""

    def __init__(self, words: Postings, sizes: Scores, scope: Mask, limits: Search) -> None:
        self._words, self._limits, self._last = words, limits, len(sizes) - 1
        self._scope = scope
        self._factors = scope / sizes**limits.damping
        self._scores = np.zeros(len(sizes), np.float32)
        self._holders: dict[str, tuple[Positions, Scores]] = {}
        self._usable: dict[str, bool] = {}

    def closest(self, query: Mapping[str, float], besides: int = -1) -> list[int]:
        """The positions that score highest for these weighted terms, best first."""
        weighted = [(weight, term) for term, weight in query.items() if self._is_usable(term)]
        scores, held = self._scores, []
        for weight, term in sorted(weighted, reverse=True)[: self._limits.most_terms]:
            positions, gains = self._holding(term)
            np.add.at(scores, positions, gains * np.float32(weight))
            held.append(positions)
        if not held:
            return []
        if besides >= 0:
            scores[besides] = 0
        if sum(map(len, held)) > len(scores):
            scores *= self._factors
            touched = _contenders(scores, self._limits.most_found)
            best = self._highest(touched, scores[touched], repeats=1)
            scores.fill(0)
        else:
            touched = np.concatenate(held)
            best = self._highest(touched, scores[touched] * self._factors[touched], len(held))
            scores[touched] = 0
        return best

    def _is_usable(self, term: str) -> bool:
        if term not in self._usable:
            holders = self._words.count(term, self._last)
            if holders > self._limits.most_holders:
                holders = int(np.count_nonzero(self._scope[self._holding(term)[0]]))
            self._usable[term] = 0 < holders <= self._limits.most_holders
        return self._usable[term]

    def _holding(self, term: str) -> tuple[Positions, Scores]:
        if term not in self._holders:
            positions, weights = self._words.lookup(term, self._last)
            gains = _TITLE_GAINS if self._limits.titles_only else _GAINS
            self._holders[term] = positions, gains.take(weights)
        return self._holders[term]

    def _highest(self, positions: Positions, scores: Scores, repeats: int) -> list[int]:
        """A position may be listed up to `repeats` times."""
        # A score's bits sort as it does, and the position breaks a tie the same way everywhere.
        keys = (scores.view(np.int32).astype(np.int64) << _POSITION_BITS) | positions
        kept = self._limits.most_found * repeats
        if len(keys) > max(kept, _SORTED_WHOLE_UP_TO):
            keys.partition(-kept)
            keys = keys[-kept:]
        keys.sort()
        best = list(dict.fromkeys(keys[: -kept - 1 : -1].tolist()))[: self._limits.most_found]
        return [key & _POSITION_MASK for key in best if key > _POSITION_MASK]


def _contenders(scores: Scores, count: int) -> Positions:
    """The best are nearly always within half of the top, and those are far fewer to sort."""
    positions = np.flatnonzero(scores > scores.max() / 2)
    return positions if len(positions) >= count else np.flatnonzero(scores)


# -- The ledger as one check sees it: the index at one position, and a way to read entries.


class Corpus:
    def __init__(
        self, view: LedgerView, load: Loader, window_size: int, readers: Readers | None = None
    ) -> None:
        self.view, self.load, self.window_size = view, load, window_size
        self.readers = readers  # without them, `meaning` runs as `ranked`

    @property
    def in_force(self) -> Mask:
        return self.view.remember("in force", self.view.in_force)

    @property
    def planned(self) -> Mask:
        """The requirements in force and the pending tasks."""
        view = self.view
        return view.remember("plan", lambda: view.in_force("requirement") | view.in_force("task"))

    @property
    def window(self) -> list[int]:
        """Newest first."""
        view, size = self.view, self.window_size
        return view.remember(size, lambda: list(view.newest_first(self.in_force, size).tolist()))

    @property
    def out_of_force(self) -> int:
        view = self.view
        return view.remember(
            "out", lambda: int(np.count_nonzero(view.confirmed("decision") & ~self.in_force))
        )


# -- Measures how alike two texts are in their words, each weighted by its rarity in the ledger.


class Wording(NamedTuple):
    """A text as unit vectors of TF-IDF weights, and its pairs of neighbouring words."""

    whole: Weights
    title: Weights
    pairs: WordPairs
    title_pairs: WordPairs


class Likeness(NamedTuple):
    whole: float
    title: float
    crossed: float  # each title against the other's whole text
    pairs: float
    names_title: bool  # the proposal repeats two neighbouring words of the earlier title


UNMEASURED = Likeness(0, 0, 0, 0, False)


@lru_cache(maxsize=1024)
def _counted(what: str, why: str, vocabulary: Vocabulary) -> Wording:
    """The part of a wording that does not depend on the ledger."""
    language, stopped = vocabulary.lexicon.language, vocabulary.stop_stems
    title, detail = (
        [stem for stem in stems(text, language) if stem not in stopped]
        for text in (what, why[:_WHY_READ])
    )
    counts = Counter(title * TITLE_WEIGHT + detail)
    return Wording(
        {stem: 1 + math.log(count) for stem, count in counts.items()},
        dict.fromkeys(title, 1.0),
        frozenset([*pairwise(title), *pairwise(detail)]),
        frozenset(pairwise(title)),
    )


class Rarities:
    """How much each word says in one ledger."""

    def __init__(self, view: LedgerView) -> None:
        self.view = view
        self._rarities: Weights = {}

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

    def weighted(self, counts: Weights) -> Weights:
        known, rarity = self._rarities.get, self.rarity
        return {stem: count * (known(stem) or rarity(stem)) for stem, count in counts.items()}

    def wording(self, text: Text, vocabulary: Vocabulary) -> Wording:
        whole, title, pairs, title_pairs = _counted(text.what, text.why, vocabulary)
        return Wording(_unit(self.weighted(whole)), _unit(self.weighted(title)), pairs, title_pairs)


def _unit(weights: Weights) -> Weights:
    norm = math.hypot(*weights.values())
    return {stem: weight / norm for stem, weight in weights.items()}


def _dot(a: Weights, b: Weights) -> float:
    return math.fsum([a[stem] * b[stem] for stem in a.keys() & b.keys()])


def likeness(new: Wording, old: Wording) -> Likeness:
    shared_pairs = len(new.pairs & old.pairs)
    return Likeness(
        whole=_dot(new.whole, old.whole),
        title=_dot(new.title, old.title),
        crossed=(_dot(new.title, old.whole) + _dot(new.whole, old.title)) / 2,
        pairs=shared_pairs and math.sqrt(shared_pairs / math.sqrt(len(new.pairs) * len(old.pairs))),
        names_title=not old.title_pairs.isdisjoint(new.pairs),
    )


def closeness(likeness: Likeness) -> float:
    return (
        _WHOLE_SHARE * likeness.whole
        + _TITLE_SHARE * likeness.title
        + _CROSSED_SHARE * likeness.crossed
        + _PAIRS_SHARE * likeness.pairs
    )


# -- The candidates stage: the earlier entries closest to a proposal, each parsed beside it.


@dataclass(eq=False)
class Candidate:
    """One pair on its way through the pipeline. The later stages change it in place."""

    pair: Pair
    closeness: float = 0
    likeness: Likeness = UNMEASURED
    finding: RuleFinding | None = None
    basis: Basis = "rule"  # what raised the finding
    cosine: float = 0  # of the two vectors, where the models run
    linked_words: tuple[str, ...] = ()  # those that a finding by meaning rests on
    background: bool = False  # a side may describe how things were

    def sensitivity(self, of_project: str) -> str:
        return self.pair.vocabulary.own_sensitivity or of_project


def ledger_search(view: LedgerView, scope: Mask, limits: Search) -> WordSearch:
    def sizes() -> Scores:
        return np.sqrt(np.add(view.column("length"), _LEAST_LENGTH, dtype=np.float32))

    return WordSearch(view.index.words, view.remember("sizes", sizes), scope, limits)


def vocabularies_for(proposal: Text, setup: Setup) -> list[Vocabulary]:
    """A proposal with no domain is read in each earlier entry's own."""
    domains = [proposal.domain] if proposal.domain else ["", *sorted(setup.domains)]
    return list(dict.fromkeys(setup.vocabulary(domain) for domain in domains))


def positions_by_words(
    proposal: Text,
    vocabularies: Iterable[Vocabulary],
    rarities: Rarities,
    scope: Mask,
    profile: Profile,
) -> list[int]:
    whole: Weights = {}
    title: Weights = {}
    for vocabulary in vocabularies:
        wording, lexicon = rarities.wording(proposal, vocabulary), vocabulary.lexicon
        whole = wording.whole | whole
        for concept in read_statement(proposal.what, lexicon).concepts:
            related = lexicon.search_stems(concept) - vocabulary.stop_stems
            title |= dict.fromkeys(related, RELATED_WEIGHT)
        title |= dict.fromkeys(wording.title, 1.0)
    positions = []
    for query, limits in ((whole, profile.by_text), (title, profile.by_title)):
        if limits:
            search = ledger_search(rarities.view, scope, limits)
            positions += search.closest(rarities.weighted(query))
    return list(dict.fromkeys(positions))


def parse_pair(proposal: Text, earlier: Text, setup: Setup, rarities: Rarities) -> Pair:
    """A check uses the proposal's domain, or the earlier entry's when the proposal has none."""
    vocabulary = setup.vocabulary(proposal.domain or earlier.domain)
    common = rarities.common(read_statement(proposal.what, vocabulary.lexicon).concepts)
    return pair_of(proposal, earlier, vocabulary, common)


def find_candidates(
    proposal: Text,
    corpus: Corpus,
    setup: Setup,
    scope: Mask,
    profile: Profile,
    also: Sequence[int] = (),
    is_linked: Callable[[Pair], bool] | None = None,
) -> list[Candidate]:
    """Closest first. `also` holds the positions of entries that were found in another way.

    `is_linked` is another way to tell that a pair has more in common than the team's stopwords.
    """
    rarities, vocabularies = Rarities(corpus.view), vocabularies_for(proposal, setup)
    found = positions_by_words(proposal, vocabularies, rarities, scope, profile)
    untuned = [each.untuned for each in vocabularies]
    if untuned != vocabularies:  # a stopword may be what sets the right entry apart from many
        found += positions_by_words(proposal, untuned, rarities, scope, profile)
    wordings = {each: rarities.wording(proposal, each) for each in {*vocabularies, *untuned}}
    candidates = []
    for earlier in corpus.load(list(dict.fromkeys([*found, *also]))):
        pair = parse_pair(proposal, earlier, setup, rarities)
        if is_linked and pair.is_tuned and is_linked(pair):
            pair = pair.untuned()
        alike = likeness(wordings[pair.weighed_by], rarities.wording(earlier, pair.weighed_by))
        candidates.append(Candidate(pair, closeness(alike), alike))
    return closest_first(candidates)


def closest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda c: (c.closeness, c.pair.earlier.seq), reverse=True)
