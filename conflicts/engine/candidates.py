"""The candidates stage: finds the earlier entries closest to a proposal, and scores how close.

`WordSearch` retrieves entries from the word index. Each is then parsed and compared with the
proposal by TF-IDF similarity.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, filterfalse, pairwise
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.engine.evidence import RuleFinding, pair_of
from conflicts.engine.lexicon import Lexicon, cached_stems
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.rules.timing import freeze_search_stems
from conflicts.engine.setup import Profile, Search, Setup, Vocabulary
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Basis, Readers, Text
from decisions.search.index import TITLE_WEIGHT, LedgerView, Mask, Positions, Postings

Scores = NDArray[np.float32]

# The log-scaled term frequency, for each weight that the index can store.
_GAINS = np.array([0, *(1 + math.log(weight) for weight in range(1, 16))], np.float32)
_TITLE_GAINS = _GAINS * (np.arange(len(_GAINS)) >= TITLE_WEIGHT)
_NO_FACTORS = np.zeros(0, np.float32)
_POSITION_BITS = 32
_POSITION_MASK = 2**_POSITION_BITS - 1
_FULL_SORT_LIMIT = 100
# Past this many positions for each posting, it is faster to visit only those that were matched.
_SPARSE_FROM = 16
_GROUPS_PER_RESULT, _LARGEST_GROUP = 16, 100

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
_MAX_RARITIES = 20_000


class WordSearch:
    """Searches a word index of ledger entries or of a sweep's statements.

    Reusable across queries, but not thread-safe. `factors` and `scope` are indexed by position,
    and a text's score is multiplied by its factor.
    """

    def __init__(self, words: Postings, factors: Scores, scope: Mask, limits: Search) -> None:
        self._words, self._limits, self._last = words, limits, len(scope) - 1
        self._factors, self._scope = factors, scope
        self._scores = np.zeros(len(scope), np.float32)
        self._gains = _TITLE_GAINS if limits.titles_only else _GAINS
        self._counts: dict[str, int] = {}

    def closest(self, query: Mapping[str, float], besides: int = -1) -> list[int]:
        """The positions that score highest for these weighted terms, best first."""
        self._count(list(filterfalse(self._counts.__contains__, query)))
        weighted = [(weight, term) for term, weight in query.items() if self._counts[term]]
        weighted = sorted(weighted, reverse=True)[: self._limits.max_terms]
        if not weighted:
            return []
        counts = {term: self._counts[term] for _, term in weighted}
        touched, frequencies = self._words.first(counts)
        weights = np.array([weight for weight, _ in weighted], np.float32)
        scores = self._scores
        gains = self._gains.take(frequencies, mode="wrap")  # only because it is the fastest mode
        gains *= weights.repeat(list(counts.values()))
        np.add.at(scores, touched, gains)
        if besides >= 0:
            scores[besides] = 0
        if len(touched) * _SPARSE_FROM > len(scores):
            scores *= self._factors
            scores *= self._scope
            touched = _top_positions(scores, self._limits.max_results)
            best = self._highest(touched, scores[touched], repeats=1)
            scores.fill(0)
        else:
            factors = self._factors[touched] * self._scope[touched]
            best = self._highest(touched, scores[touched] * factors, len(counts))
            scores[touched] = 0
        return best

    def _count(self, terms: list[str]) -> None:
        """Stores the number of each term's postings, or 0 if the term is too frequent to use."""
        for term, count in zip(terms, self._words.counts(terms, self._last), strict=True):
            frequency = count
            if frequency > self._limits.max_frequency:
                frequency = int(np.count_nonzero(self._scope[self._words.first({term: count})[0]]))
            self._counts[term] = count if 0 < frequency <= self._limits.max_frequency else 0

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
    """A few positions that include those of the `count` highest scores."""
    # Each group's top score is a different entry's, so at least `count` entries reach the floor.
    groups = max(count * _GROUPS_PER_RESULT, len(scores) // _LARGEST_GROUP)
    tops = scores[len(scores) % groups :].reshape(-1, groups).max(axis=0, initial=0)
    tops.sort()
    floor = tops[-count]
    return (scores >= floor if floor else scores > 0).nonzero()[0]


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
        view, count = self.view, np.count_nonzero
        return view.remember(
            "out", lambda: int(count(view.confirmed("decision")) - count(self.in_force))
        )


class Wording(NamedTuple):
    """A text's weight for each word, and its pairs of neighbouring words."""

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
    title = [stem for stem in cached_stems(what, language) if stem not in stopped]
    detail = [stem for stem in cached_stems(why[:_MAX_WHY_LENGTH], language) if stem not in stopped]
    counts = Counter(title * TITLE_WEIGHT + detail)
    return Wording(
        {stem: 1 + math.log(count) for stem, count in counts.items()},
        dict.fromkeys(title, 1.0),
        frozenset(chain(pairwise(title), pairwise(detail))),
        frozenset(pairwise(title)),
    )


class Rarities(dict[str, float]):
    """The inverse document frequency of each word in one ledger, computed on first use."""

    def __init__(self, view: LedgerView) -> None:
        self.words, self.head = view.index.words, view.head

    def __missing__(self, stem: str) -> float:
        return self._compute([stem])[0]

    def _compute(self, stems: list[str]) -> list[float]:
        size, frequencies = self.head + 1, self.words.counts(stems, self.head)
        rarities = [1 + math.log(size / (frequency + 1)) for frequency in frequencies]
        self.update(zip(stems, rarities, strict=True))
        return rarities

    def _counts_of(self, text: Text, vocabulary: Vocabulary) -> Wording:
        """Also computes its words' rarities, which is faster than one at a time."""
        counts = _term_counts(text.what, text.why, vocabulary)
        if missing := list(filterfalse(self.__contains__, counts.whole)):
            self._compute(missing)
        return counts

    def weighted(self, counts: Weights) -> Weights:
        return {stem: count * self[stem] for stem, count in counts.items()}

    def wording(self, text: Text, vocabulary: Vocabulary) -> Wording:
        """The text as unit vectors of TF-IDF weights."""
        whole, title, pairs, title_pairs = self._counts_of(text, vocabulary)
        return Wording(self._unit(whole), self._unit(title), pairs, title_pairs)

    def _norm(self, counts: Weights) -> float:
        return math.hypot(*map(mul, counts.values(), map(self.__getitem__, counts)))

    def _unit(self, counts: Weights) -> Weights:
        norm = self._norm(counts)
        return {stem: count * self[stem] / norm for stem, count in counts.items()}

    def likeness(self, new: Wording, earlier: Text, vocabulary: Vocabulary) -> Likeness:
        """`new` is a result of `wording`. Only the words that `earlier` shares are weighted."""
        old = self._counts_of(earlier, vocabulary)
        whole_norm, title_norm = self._norm(old.whole), self._norm(old.title)
        whole, title, from_title, to_title = [], [], [], []
        for stem in new.whole.keys() & old.whole.keys():
            rarity, in_new, in_new_title = self[stem], new.whole[stem], new.title.get(stem, 0)
            in_old = old.whole[stem] * rarity / whole_norm
            whole.append(in_new * in_old)
            from_title.append(in_new_title * in_old)
            if stem in old.title:
                title.append(in_new_title * (rarity / title_norm))
                to_title.append(in_new * (rarity / title_norm))
        pairs = len(new.pairs & old.pairs)
        return Likeness(
            math.fsum(whole),
            math.fsum(title),
            (math.fsum(from_title) + math.fsum(to_title)) / 2,
            pairs and math.sqrt(pairs / math.sqrt(len(new.pairs) * len(old.pairs))),
            not old.title_pairs.isdisjoint(new.pairs),
        )


def common_concepts(view: LedgerView, concepts: Collection[str]) -> set[str]:
    """The concepts that are too frequent to be informative, such as the product's name."""
    words, in_force = view.index.words, view.remember("in force", view.in_force)
    size = view.remember("count in force", lambda: int(np.count_nonzero(in_force)))
    if size < _COMMON_FROM:
        return set()

    def share(concept: str) -> float:
        return np.count_nonzero(in_force[words.lookup(concept, view.head)[0]]) / size

    return {
        each
        for each, count in zip(concepts, words.counts(concepts, view.head), strict=True)
        if count > _COMMON_SHARE * size
        and view.remember(f"share of {each}", partial(share, each)) > _COMMON_SHARE
    }


def rarities_of(view: LedgerView) -> Rarities:
    """Shared by the checks of one view, until it holds too many words."""
    rarities = view.remember("rarities", lambda: Rarities(view))
    if len(rarities) > _MAX_RARITIES:
        rarities.clear()
    return rarities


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
    return WordSearch(view.index.words, _length_factors(view, limits.damping), scope, limits)


def _length_factors(view: LedgerView, damping: float) -> Scores:
    """They are kept with the index, so that after a write only the new entries' are computed."""
    known = view.index.length_factors
    factors = known.get(damping, _NO_FACTORS)
    if len(lengths := view.column("length")[len(factors) :]):
        sizes = np.sqrt(np.add(lengths, _MIN_LENGTH, dtype=np.float32))
        factors = known[damping] = np.concatenate([factors, np.reciprocal(sizes**damping)])
    return factors[: view.head + 1]


def _positions_by_words(
    proposal: Text,
    vocabularies: Sequence[Vocabulary],
    wordings: Mapping[Vocabulary, Wording],
    view: LedgerView,
    scope: Mask,
    profile: Profile,
) -> list[int]:
    whole: Weights = {}
    title: Weights = {}
    rarities = rarities_of(view)
    for vocabulary in dict.fromkeys(vocabularies):
        wording, lexicon = wordings[vocabulary], vocabulary.lexicon
        whole = wording.whole | whole
        for concept in read_statement(proposal.what, lexicon).concepts:
            related = lexicon.search_stems(concept) - vocabulary.stop_stems
            title |= dict.fromkeys(related, RELATED_WEIGHT)
        title |= dict.fromkeys(wording.title, 1.0)
    positions = ledger_search(view, scope, profile.by_text).closest(rarities.weighted(whole))
    if profile.by_title:
        search = ledger_search(view, scope, profile.by_title)
        positions += search.closest(rarities.weighted(title))
        if freezes := freeze_search_stems(proposal.what, vocabularies[-1].lexicon):
            positions += search.closest(freezes)
    return positions


def parse_pairs(
    proposal: Text, entries: Iterable[Text], setup: Setup, view: LedgerView
) -> Iterator[Pair]:
    """A check uses the proposal's domain, or the earlier entry's when the proposal has none."""
    common: dict[Lexicon, set[str]] = {}
    for earlier in entries:
        vocabulary = setup.vocabulary(proposal.domain or earlier.domain)
        if (lexicon := vocabulary.lexicon) not in common:
            common[lexicon] = common_concepts(view, read_statement(proposal.what, lexicon).concepts)
        yield pair_of(proposal, earlier, vocabulary, common[lexicon])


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
    view, rarities = corpus.view, rarities_of(corpus.view)
    # A proposal with no domain is searched with the vocabulary of every domain.
    vocabularies = [setup.vocabulary(proposal.domain)] if proposal.domain else setup.vocabularies
    untuned = [each.untuned for each in vocabularies]
    wordings = {each: rarities.wording(proposal, each) for each in {*vocabularies, *untuned}}
    found = _positions_by_words(proposal, vocabularies, wordings, view, scope, profile)
    if untuned != vocabularies:  # a stopword may be what sets the right entry apart from many
        found += _positions_by_words(proposal, untuned, wordings, view, scope, profile)
    candidates = []
    for pair in parse_pairs(proposal, corpus.load([*dict.fromkeys([*found, *also])]), setup, view):
        if is_linked and pair.is_tuned and is_linked(pair):
            pair = pair.untuned()
        likeness = rarities.likeness(wordings[pair.weighed_by], pair.earlier, pair.weighed_by)
        candidates.append(Candidate(pair, closeness(likeness), likeness))
    return closest_first(candidates)


def closest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda c: (c.closeness, c.pair.earlier.seq), reverse=True)
