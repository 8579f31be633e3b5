"""The inverted index of one ledger: its words, its facets, and when each entry was in force.

The index only grows, so readers need no lock. A correction makes a copy.
"""

import copy
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from decisions.search.tokens import Token, stemmer_of, words

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]

TITLE_WEIGHT = 3
# A posting is one 32-bit number: the position, then four bits of weight.
_WEIGHT_BITS = 4
_HEAVIEST = 2**_WEIGHT_BITS - 1
_ZERO = ord("0")
_CODES = {weight: chr(_ZERO + weight) for weight in range(_HEAVIEST + 1)}
# Marks a term that search finds and that the check does not weigh.
SEARCH_ONLY = "~"

FACETS = ("domain", "owner", "confidence", "source", "tag")
_COLUMNS = ("type", "status", "day", "left_at", "left_day", "length", "first_seq")
_NEVER_IN_FORCE = "unconfirmed"
_Value = TypeVar("_Value")


def pack_terms(title: str, detail: str, rest: Iterable[str] = (), language: str = "en") -> str:
    """A text's terms in their stored form: one character of weight for each, then the terms."""
    stem = stemmer_of(language)
    weights: dict[str, int] = {}
    searchable: set[str] = set()
    for part, weight in ((title, TITLE_WEIGHT), (detail, 1)):
        searchable.update(written := words(part))
        for term in map(stem, written):
            weights[term] = weights.get(term, 0) + weight
    for word in {word for part in rest for word in words(part)}:
        searchable.update((word, stem(word)))
    # Words are kept beside their stems, so that "pricin" finds "pricing" while it is typed.
    unweighed = [SEARCH_ONLY + word for word in sorted(searchable.difference(weights))]
    codes = "".join([_CODES.get(weight, _CODES[_HEAVIEST]) for weight in weights.values()])
    return " ".join([codes + _CODES[0] * len(unweighed), *weights, *unweighed])


class Postings:
    """For each term, the positions that hold it, in rising order."""

    def __init__(self) -> None:
        self._lists: dict[str, array[int]] = {}

    def add_packed(self, position: int, packed: str) -> int:
        """Index the output of `pack_terms`, and return the text's total weight."""
        codes, *terms = packed.split(" ")
        weights = codes.encode()
        lists, base = self._lists, (position << _WEIGHT_BITS) - _ZERO
        for term, code in zip(terms, weights, strict=True):
            try:
                lists[term].append(base + code)
            except KeyError:
                lists[term] = array("I", [base + code])
        return sum(weights) - _ZERO * len(weights)

    def add(self, position: int, term: str, weight: int = 0) -> None:
        if term not in self._lists:
            self._lists[term] = array("I")
        self._lists[term].append(position << _WEIGHT_BITS | weight)

    def replacing(self, positions: Collection[int], fresh: "Postings") -> "Postings":
        """A copy in which these positions hold what they hold in `fresh`, and nothing else.

        Lists that do not change are shared with the copy.
        """
        terms, wanted = list(self._lists), np.fromiter(positions, np.uint32)
        ends = np.cumsum(np.fromiter(map(len, self._lists.values()), np.int64))
        held = np.frombuffer(b"".join(self._lists.values()), np.uint32) >> _WEIGHT_BITS
        holders = np.searchsorted(ends, np.flatnonzero(np.isin(held, wanted)), side="right")
        copy = Postings()
        copy._lists = self._lists.copy()
        for term in {terms[at] for at in holders.tolist()}.union(fresh._lists):
            old = np.array(copy._lists.pop(term, ()), np.uint32)
            kept = old[~np.isin(old >> _WEIGHT_BITS, wanted)]
            added = np.array(fresh._lists.get(term, ()), np.uint32)
            if len(merged := np.sort(np.concatenate([kept, added]), kind="stable")):
                copy._lists[term] = array("I", merged.tobytes())
        return copy

    def terms(self) -> list[str]:
        return list(self._lists)

    def count(self, term: str, upto: int) -> int:
        return self.counts([term], upto)[0]

    def counts(self, terms: Iterable[str], upto: int) -> list[int]:
        """For each term, how many positions up to `upto` hold it."""
        end = (upto + 1) << _WEIGHT_BITS
        return [
            size if (size := len(each)) and each[size - 1] < end else bisect_left(each, end)
            for each in map(self._lists.get, terms, repeat(()))
        ]

    def lookup(self, term: str, upto: int) -> tuple[Positions, NDArray[np.uint32]]:
        """The positions up to `upto` that hold the term, and its weight at each."""
        return self.first({term: self.count(term, upto)})

    def first(self, counts: Mapping[str, int]) -> tuple[Positions, NDArray[np.uint32]]:
        """The positions and weights of each term's first postings, one term after another."""
        # A slice is a copy: a view would stop another thread from appending.
        postings = [self._lists[term][:count] for term, count in counts.items() if count]
        packed = np.frombuffer(b"".join(postings), np.uint32)
        return np.right_shift(packed, _WEIGHT_BITS, dtype=np.int64), packed & _HEAVIEST


class Facets(NamedTuple):
    domain: str
    owner: str
    confidence: str
    source: str
    tags: Sequence[str]


class EntryStatus(NamedTuple):
    status: str
    left_at: int
    left_day: int


class Indexed(NamedTuple):
    """The arguments of `LedgerIndex.add`."""

    seq: int
    type: str
    day: int
    terms: str
    facets: Facets


class Origin:
    """An identity shared by an index and its corrected copies, used as a cache key."""


class LedgerIndex:
    def __init__(self) -> None:
        self.words = Postings()
        self.facets = {name: Postings() for name in FACETS}
        # Each facet value as it was first written, by its case-folded form.
        self.labels: dict[str, dict[str, str]] = {name: {} for name in FACETS}
        self.codes: dict[str, int] = {}
        self.columns = {name: np.zeros(1, np.int32) for name in _COLUMNS}
        self.origin = Origin()
        # The position of each entry that was corrected since it was loaded, once for each time.
        self.corrected: tuple[int, ...] = ()
        self.length_factors: dict[float, NDArray[np.float32]] = {}  # by damping

    def with_corrected(self, entries: Sequence[Indexed]) -> "LedgerIndex":
        """A copy with these entries reindexed. Existing views of this index are unaffected."""
        index, fresh, seqs = copy.copy(self), LedgerIndex(), [entry.seq for entry in entries]
        fresh.grow(max(seqs))
        for entry in sorted(entries):
            fresh.add(*entry)
        index.corrected += tuple(seqs)
        index.length_factors = {}
        index.columns = {name: column.copy() for name, column in self.columns.items()}
        for name in ("day", "length"):
            index.columns[name][seqs] = fresh.columns[name][seqs]
        index.words = self.words.replacing(seqs, fresh.words)
        index.facets = {n: self.facets[n].replacing(seqs, fresh.facets[n]) for n in FACETS}
        index.labels = {name: labels.copy() for name, labels in self.labels.items()}
        for name in FACETS:
            for key in index.labels[name].keys() - index.facets[name].terms():
                del index.labels[name][key]
            for key, label in fresh.labels[name].items():
                if index.facets[name].lookup(key, max(seqs))[0][0] in seqs:
                    index.labels[name][key] = label
        return index

    def grow(self, last: int) -> None:
        size = len(self.columns["day"])
        if last >= size:
            room = (0, max(last + 1 - size, size // 4))
            self.columns = {name: np.pad(column, room) for name, column in self.columns.items()}

    def _code(self, word: str) -> int:
        return self.codes.setdefault(word, len(self.codes) + 1)

    def add(self, seq: int, type: str, day: int, terms: str, facets: Facets) -> None:
        self.columns["type"][seq] = self._code(type)
        self.columns["day"][seq] = day
        self.columns["length"][seq] = self.words.add_packed(seq, terms)
        *single, tags = facets
        for name, label in (*zip(FACETS, single, strict=False), *(("tag", tag) for tag in tags)):
            if label:
                key = label.casefold()
                self.labels[name].setdefault(key, label)
                self.facets[name].add(seq, key)

    def set_first_seq(self, seq: int, first_seq: int) -> None:
        self.columns["first_seq"][seq] = first_seq

    def set_status(self, seq: int, entry_status: EntryStatus) -> None:
        self.columns["status"][seq] = self._code(entry_status.status)
        if entry_status.left_at:
            self.columns["left_at"][seq] = entry_status.left_at
            self.columns["left_day"][seq] = entry_status.left_day


class LedgerView:
    """The index up to one position. Masks and columns are addressed by `seq`."""

    def __init__(self, index: LedgerIndex, head: int) -> None:
        self.index, self.head = index, head
        self._remembered: dict[Hashable, Any] = {}
        self._left_out = 0

    def remember(self, key: Hashable, work_out: Callable[[], _Value]) -> _Value:
        """Caches a value for this view. Callers must not change the value."""
        if key not in self._remembered:
            self._remembered[key] = work_out()
        value: _Value = self._remembered[key]
        return value

    def rewound(self, head: int) -> "LedgerView":
        return LedgerView(self.index, min(head, self.head))

    def without(self, seq: int) -> "LedgerView":
        """A view in which this entry was never in force, so that its correction cannot match it."""
        view = LedgerView(self.index, self.head)
        view._left_out = seq if seq <= self.head else 0
        return view

    def column(self, name: str) -> NDArray[np.int32]:
        return self.index.columns[name][: self.head + 1]

    @property
    def days(self) -> NDArray[np.int32]:
        return self.column("day")

    def everything(self) -> Mask:
        return self.column("type") > 0

    def mask_of(self, seqs: Positions) -> Mask:
        mask = np.zeros(self.head + 1, np.bool_)
        mask[seqs[seqs <= self.head]] = True
        return mask

    def having(self, name: str, value: str) -> Mask:
        if name in FACETS:
            return self.mask_of(self.index.facets[name].lookup(value.casefold(), self.head)[0])
        if value not in self.index.codes:
            return np.zeros(self.head + 1, np.bool_)
        mask: Mask = self.column(name) == self.index.codes[value]
        return mask

    def confirmed(self, type: str) -> Mask:
        mask = self.having("type", type)
        if _NEVER_IN_FORCE in self.index.codes:
            mask &= ~self.having("status", _NEVER_IN_FORCE)
        mask[self._left_out] = False
        return mask

    def in_force(self, type: str = "decision") -> Mask:
        left_at = self.column("left_at")
        mask: Mask = self.confirmed(type) & ((left_at == 0) | (left_at > self.head))
        return mask

    def _versioned(self) -> Positions:
        """The entries of decisions that have more than one, which few decisions do."""
        firsts = self.column("first_seq")
        later = np.flatnonzero((firsts != 0) & (firsts != np.arange(self.head + 1)))
        seqs = np.union1d(later, firsts[later])
        return seqs[seqs <= self.head]

    def _version_representatives(self, mask: Mask) -> tuple[Positions, Positions]:
        seqs, size = self.remember("versioned", self._versioned), self.head + 1
        firsts, left_at = self.column("first_seq")[seqs], self.column("left_at")[seqs]
        live = (self.column("type")[seqs] > 0) & ((left_at == 0) | (left_at > self.head))
        held = mask[seqs]
        best = np.zeros(firsts.max(initial=0) + 1, np.int64)
        np.maximum.at(best, firsts[held], (seqs + size * live)[held])
        return seqs, np.where((firsts == 0) | (live & held), seqs * held, best[firsts] % size)

    def representatives(self, mask: Mask) -> Positions:
        """For each position, its decision's live or else latest entry in `mask`, or 0 if none."""
        seqs, chosen = self._version_representatives(mask)
        found = np.arange(self.head + 1)
        found *= mask
        found[seqs] = chosen
        return found

    def once_each(self, mask: Mask) -> Mask:
        """`mask` with one entry for each decision."""
        seqs, chosen = self._version_representatives(mask)
        kept = mask.copy()
        kept[seqs] &= chosen == seqs
        return kept

    def current(self) -> Mask:
        """Every entry but the earlier versions of a decision."""
        return self.remember("current", lambda: self.once_each(self.everything()))

    def decisions(self) -> Mask:
        """The current entry of each decision, whatever its status."""
        return self.having("type", "decision") & self.current()

    def in_force_on(self, day: int) -> Mask:
        """By the days decided, not those recorded. An unknown day is before every other."""
        still_held = (self.column("left_at") == 0) | (self.column("left_day") > day)
        mask: Mask = self.confirmed("decision") & (self.days <= day) & still_held
        return mask

    def containing(self, token: Token) -> Mask:
        """Entries with the word in any form, or with a word that starts so."""
        words, starts = self.index.words, (token.word, SEARCH_ONLY + token.word)
        terms = {token.stem, SEARCH_ONLY + token.stem}
        terms.update(term for term in words.terms() if term.startswith(starts))
        mask = np.zeros(self.head + 1, np.bool_)
        for term in terms:
            mask[words.lookup(term, self.head)[0]] = True
        return mask

    def _recency(self, seqs: Positions) -> Positions:
        return (self.days[seqs].astype(np.int64) << 32) | seqs

    def newest_first(self, mask: Mask, limit: int | None = None) -> Positions:
        """By the day decided and then by position; unknown days come last."""
        if limit is not None and np.count_nonzero(tail := mask[-2 * limit - 64 :]) >= limit:
            # The last entries are usually the newest, so the Nth newest of them is a lower bound.
            mask = mask & (self.days >= np.sort(self.days[-len(tail) :][tail])[-limit])
        keys = self._recency(mask.nonzero()[0])
        if limit is not None and limit < len(keys):
            keys.partition(-limit)
            keys = keys[-limit:]
        keys.sort()
        return keys[::-1] & 0xFFFFFFFF

    def labels(self, facet: str, limit: int = 200) -> list[str]:
        """A facet's most used values, in alphabetical order."""
        postings, labels = self.index.facets[facet], self.index.labels[facet]
        used = sorted(postings.terms(), key=lambda key: -postings.count(key, self.head))
        return [labels[key] for key in sorted(used[:limit])]
