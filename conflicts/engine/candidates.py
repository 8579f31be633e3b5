"""The candidates stage: finds the earlier entries closest to a proposal, and scores how close.

`WordSearch` retrieves entries from the word index. Each is then parsed and compared with the
proposal by TF-IDF similarity.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.engine.evidence import RuleFinding, pair_of
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.rules.timing import freeze_search_stems
from conflicts.engine.setup import Profile, Search, Setup, Vocabulary
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Basis, Readers, Text
from decisions.search.index import TITLE_WEIGHT, LedgerView, Mask, Positions, Postings
from decisions.search.tokens import stems

Scores = NDArray[np.float32]

# The log-scaled term frequency, for each weight that the index can store.
_GAINS = np.array([0, *(1 + math.log(weight) for weight in range(1, 16))], np.float32)
_TITLE_GAINS = _GAINS * (np.arange(len(_GAINS)) >= TITLE_WEIGHT)
_POSITION_BITS = 32
_POSITION_MASK = 2**_POSITION_BITS - 1
_FULL_SORT_LIMIT = 100

Loader = Callable[[Sequence[int]], list[Text]]

_MAX_WHY_LENGTH = 3000  # characters
# A word is common if over this share of the decisions in force have it, given at least this many.
_COMMON_SHARE, _COMMON_FROM = 0.25, 20
# The share of each measure in a pair's closeness.
_WHOLE_SHARE, _TITLE_SHARE, _CROSSED_SHARE, _PAIRS_SHARE = 0.6, 0.1, 0.1, 0.2

Weights = dict[str, float]
WordPairs = frozenset[tuple[str, str]]

# A synonym, opposite or rival of a title's word counts for this much of the word itself.
RELATED_WEIGHT = 0.7
# Added to each entry's length, so that a very short one is not favoured without limit.
_MIN_LENGTH = 10


class WordSearch:
    """Searches a word index of ledger entries or of a sweep's statements.

    Reusable across queries, but not thread-safe. `sizes` and `scope` are indexed by position.
    """

    def __init__(self, words: Postings, sizes: Scores, scope: Mask, limits: Search) -> None:
        self._words, self._limits, self._last = words, limits, len(sizes) - 1
        self._scope = scope
        self._factors = scope / sizes**limits.damping
        self._scores = np.zeros(len(sizes), np.float32)
        self._postings: dict[str, tuple[Positions, Scores]] = {}
        self._usable: dict[str, bool] = {}

    def closest(self, query: Mapping[str, float], besides: int = -1) -> list[int]:
        """The positions that score highest for these weighted terms, best first."""
        weighted = [(weight, term) for term, weight in query.items() if self._is_usable(term)]
        scores, matched = self._scores, []
        for weight, term in sorted(weighted, reverse=True)[: self._limits.max_terms]:
            positions, gains = self._lookup(term)
            np.add.at(scores, positions, gains * np.float32(weight))
            matched.append(positions)
        if not matched:
            return []
        if besides >= 0:
            scores[besides] = 0
        if sum(map(len, matched)) > len(scores):
            scores *= self._factors
            touched = _top_positions(scores, self._limits.max_results)
            best = self._highest(touched, scores[touched], repeats=1)
            scores.fill(0)
        else:
            touched = np.concatenate(matched)
            best = self._highest(touched, scores[touched] * self._factors[touched], len(matched))
            scores[touched] = 0
        return best

    def _is_usable(self, term: str) -> bool:
        if term not in self._usable:
            frequency = self._words.count(term, self._last)
            if frequency > self._limits.max_frequency:
                frequency = int(np.count_nonzero(self._scope[self._lookup(term)[0]]))
            self._usable[term] = 0 < frequency <= self._limits.max_frequency
        return self._usable[term]

    def _lookup(self, term: str) -> tuple[Positions, Scores]:
        if term not in self._postings:
            positions, weights = self._words.lookup(term, self._last)
            gains = _TITLE_GAINS if self._limits.titles_only else _GAINS
            self._postings[term] = positions, gains.take(weights)
        return self._postings[term]

    def _highest(self, positions: Positions, scores: Scores, repeats: int) -> list[int]:
        """A position may be listed up to `repeats` times."""
        # A positive float's bits sort like its value. The position breaks ties deterministically.
        keys = (scores.view(np.int32).astype(np.int64) << _POSITION_BITS) | positions
        limit = self._limits.max_results * repeats
        if len(keys) > max(limit, _FULL_SORT_LIMIT):
            keys.partition(-limit)
            keys = keys[-limit:]
        keys.sort()
        best = list(dict.fromkeys(keys[: -limit - 1 : -1].tolist()))[: self._limits.max_results]
        return [key & _POSITION_MASK for key in best if key > _POSITION_MASK]


def _top_positions(scores: Scores, count: int) -> Positions:
    """Positions worth sorting: those above half the top score, if there are enough of them."""
    positions = np.flatnonzero(scores > scores.max() / 2)
    return positions if len(positions) >= count else np.flatnonzero(scores)


class Corpus:
    """The ledger as one check sees it: the index at one position, and a loader for entries."""

    def __init__(
        self, view: LedgerView, load: Loader, window_size: int, readers: Readers | None = None
    ) -> None:
        self.view, self.load, self.window_size = view, load, window_size
        self.readers = readers  # if None, `meaning` falls back to `ranked`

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


class Wording(NamedTuple):
    """A text as unit vectors of TF-IDF weights, and its pairs of neighbouring words."""

    whole: Weights
    title: Weights
    pairs: WordPairs
    title_pairs: WordPairs


class Likeness(NamedTuple):
    """Similarity measures for two texts, which `closeness` combines into one score."""

    whole: float
    title: float
    crossed: float  # each title compared with the other side's whole text
    pairs: float
    names_title: bool  # the proposal repeats two neighbouring words of the earlier title


UNMEASURED = Likeness(0, 0, 0, 0, False)


@lru_cache(maxsize=1024)
def _term_counts(what: str, why: str, vocabulary: Vocabulary) -> Wording:
    """Term frequencies and word pairs, which do not depend on the ledger and so can be cached."""
    language, stopped = vocabulary.lexicon.language, vocabulary.stop_stems
    title, detail = (
        [stem for stem in stems(text, language) if stem not in stopped]
        for text in (what, why[:_MAX_WHY_LENGTH])
    )
    counts = Counter(title * TITLE_WEIGHT + detail)
    return Wording(
        {stem: 1 + math.log(count) for stem, count in counts.items()},
        dict.fromkeys(title, 1.0),
        frozenset([*pairwise(title), *pairwise(detail)]),
        frozenset(pairwise(title)),
    )


class Rarities:
    """The inverse document frequency of each word in one ledger."""

    def __init__(self, view: LedgerView) -> None:
        self.view = view
        self._rarities: Weights = {}

    def rarity(self, stem: str) -> float:
        if stem not in self._rarities:
            frequency = self.view.index.words.count(stem, self.view.head)
            self._rarities[stem] = 1 + math.log((self.view.head + 1) / (frequency + 1))
        return self._rarities[stem]

    def common(self, concepts: Iterable[str]) -> set[str]:
        """The concepts that are too frequent to be informative, such as the product's name."""
        view, words = self.view, self.view.index.words
        in_force = view.remember("in force", view.in_force)
        size = view.remember("count in force", lambda: int(np.count_nonzero(in_force)))
        if size < _COMMON_FROM:
            return set()

        def share(concept: str) -> float:
            return np.count_nonzero(in_force[words.lookup(concept, view.head)[0]]) / size

        return {
            each
            for each in concepts
            if words.count(each, view.head) > _COMMON_SHARE * size
            and view.remember(f"share of {each}", partial(share, each)) > _COMMON_SHARE
        }

    def weighted(self, counts: Weights) -> Weights:
        known, rarity = self._rarities.get, self.rarity
        return {stem: count * (known(stem) or rarity(stem)) for stem, count in counts.items()}

    def wording(self, text: Text, vocabulary: Vocabulary) -> Wording:
        whole, title, pairs, title_pairs = _term_counts(text.what, text.why, vocabulary)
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


@dataclass(eq=False)
class Candidate:
    """One pair on its way through the pipeline. The later stages change it in place."""

    pair: Pair
    closeness: float = 0
    likeness: Likeness = UNMEASURED
    finding: RuleFinding | None = None
    basis: Basis = "rule"  # what raised the finding
    cosine: float = 0  # similarity of the two embeddings, if the models ran
    order_bonus: float = 0  # added to the closeness for display, once the warnings are decided
    linked_words: tuple[str, ...] = ()  # the words behind a model's finding
    whys_read: tuple[str, str] = ("", "")  # see `Match`
    background: bool = False  # a side may describe the past, and not a decision

    def sensitivity(self, of_project: str) -> str:
        return self.pair.vocabulary.own_sensitivity or of_project


def ledger_search(view: LedgerView, scope: Mask, limits: Search) -> WordSearch:
    def sizes() -> Scores:
        return np.sqrt(np.add(view.column("length"), _MIN_LENGTH, dtype=np.float32))

    return WordSearch(view.index.words, view.remember("sizes", sizes), scope, limits)


def _vocabularies_for(proposal: Text, setup: Setup) -> list[Vocabulary]:
    """A proposal with no domain is searched with the vocabulary of every domain."""
    domains = [proposal.domain] if proposal.domain else ["", *sorted(setup.domains)]
    return list(dict.fromkeys(setup.vocabulary(domain) for domain in domains))


def _positions_by_words(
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
    if profile.by_title and (freezes := freeze_search_stems(proposal.what, lexicon)):
        search = ledger_search(rarities.view, scope, profile.by_title)
        positions += search.closest(freezes)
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
    rarities, vocabularies = Rarities(corpus.view), _vocabularies_for(proposal, setup)
    found = _positions_by_words(proposal, vocabularies, rarities, scope, profile)
    untuned = [each.untuned for each in vocabularies]
    if untuned != vocabularies:  # a stopword may be what sets the right entry apart from many
        found += _positions_by_words(proposal, untuned, rarities, scope, profile)
    wordings = {each: rarities.wording(proposal, each) for each in {*vocabularies, *untuned}}
    candidates = []
    for earlier in corpus.load(list(dict.fromkeys([*found, *also]))):
        pair = parse_pair(proposal, earlier, setup, rarities)
        if is_linked and pair.is_tuned and is_linked(pair):
            pair = pair.untuned()
        similarity = likeness(wordings[pair.weighed_by], rarities.wording(earlier, pair.weighed_by))
        candidates.append(Candidate(pair, closeness(similarity), similarity))
    return closest_first(candidates)


def closest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda c: (c.closeness, c.pair.earlier.seq), reverse=True)
