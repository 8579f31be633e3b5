"""The embeddings of a text's views, and an in-memory index of a ledger's, for similarity search.

One vector blurs a long text, and misses what a heading leaves to its `why`. So each text has
several views: the whole, the `what`, and each sentence.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decisions.search.index import Mask

# Whole numbers, so that a cosine is exact and the same in whatever order it is summed.
Vector = NDArray[np.int8]
Views = NDArray[np.int8]  # a row for each of `view_texts`
Cosines = NDArray[np.float32]
WIDTH = 768
_UNIT, _HIGHEST = 400, 127
_CHARACTERS_READ = 1500

_SENTENCE_END = re.compile(r"(?<=[.?!;])(?<!\b\w\.\w\.)\s+|\s*\n\s*")
_CLAUSE_END = re.compile(r"[,:]\s+|\s+[-–—]+\s+")
_SHORTEST_SENTENCE, LONGEST_SENTENCE = 24, 180  # characters
_MOST_SENTENCES = 8

_HUB_SHARE = 0.6
_ROWS_AT_ONCE = 1024


def packed(unit_vector: NDArray[np.float32]) -> Vector:
    return np.rint(unit_vector * _UNIT).clip(-_HIGHEST, _HIGHEST).astype(np.int8)


def cosines(rows: Views, columns: Views) -> Cosines:
    """Each row against each column. The sums are small enough to be exact in 32-bit floats."""
    others, starts = columns.astype(np.float32).T, range(0, len(rows), _ROWS_AT_ONCE)
    parts = [rows[at : at + _ROWS_AT_ONCE].astype(np.float32) @ others for at in starts]
    return np.asarray(np.concatenate(parts) / _UNIT**2, np.float32)


def cosine(one: Vector, other: Vector) -> float:
    return float(cosines(one[None], other[None])[0, 0])


def whole_text(what: str, why: str) -> str:
    what, why = (" ".join(part[:_CHARACTERS_READ].split()) for part in (what, why))
    return f"{what}{'' if what.endswith(('.', '?', '!')) else '.'} {why}" if why else what


def sentences_of(text: str) -> list[str]:
    """A fragment joins its neighbour, and a sentence that runs on is cut between clauses."""
    joined: list[str] = []
    for part in filter(None, (" ".join(each.split()) for each in _SENTENCE_END.split(text))):
        is_fragment = joined and min(len(joined[-1]), len(part)) < _SHORTEST_SENTENCE
        joined.append(f"{joined.pop()} {part}" if is_fragment else part)
    return [piece for sentence in joined for piece in _cut_to_length(sentence)]


def _cut_to_length(sentence: str) -> list[str]:
    if len(sentence) <= LONGEST_SENTENCE:
        return [sentence]
    middle, margin = len(sentence) // 2, _SHORTEST_SENTENCE
    gaps = [each.end() for each in _CLAUSE_END.finditer(sentence, margin, len(sentence) - margin)]
    space = sentence.find(" ", middle, len(sentence) - margin)
    cut = min(gaps, key=lambda at: abs(at - middle), default=max(space, middle))
    return [*_cut_to_length(sentence[:cut].strip()), *_cut_to_length(sentence[cut:].strip())]


@lru_cache(maxsize=256)
def view_texts(what: str, why: str = "") -> tuple[str, ...]:
    """The whole text, the `what`, and the first sentences of both. A bare sentence has one view."""
    whole, title = whole_text(what, why), whole_text(what, "")
    found = dict.fromkeys([*sentences_of(title), *sentences_of(why[:_CHARACTERS_READ])])
    sentences = [each for each in found if each != title and len(each) >= _SHORTEST_SENTENCE]
    return (whole, title, *sentences[:_MOST_SENTENCES]) if why or sentences else (whole,)


class Similarity(NamedTuple):
    """The cosines of a new text with each of some earlier ones."""

    wholes: Cosines
    titles: Cosines
    best_views: Cosines
    best_new_view: Cosines  # with the earlier text's whole
    best_old_view: Cosines  # with the new text's whole

    @property
    def mean(self) -> Cosines:
        return np.asarray(sum(self) / len(self), np.float32)


def _similarities(table: Cosines, starts: NDArray[np.int64]) -> Similarity:
    """`table` has a column for each new view. Each earlier text's rows begin at one of `starts`."""
    titles = np.minimum(starts + 1, np.append(starts[1:], len(table)) - 1)
    best = np.maximum.reduceat(table, starts)
    return Similarity(
        wholes=table[starts, 0],
        titles=table[titles, min(1, table.shape[1] - 1)],
        best_views=best.max(axis=1),
        best_new_view=table[starts].max(axis=1),
        best_old_view=best[:, 0],
    )


def similarity(new: Views, old: Views) -> Similarity:
    """Each measure has one value."""
    return _similarities(cosines(old, new), np.zeros(1, np.int64))


def hub_penalties(wholes: Views, centre: Vector) -> Cosines:
    """An entry that is close to all the others is close to any text. The mean penalty is zero."""
    return _HUB_SHARE * (cosines(wholes, centre[None])[:, 0] - cosine(centre, centre))


def centred(views: Views, centre: Vector) -> NDArray[np.float32]:
    """One vector for all of a text's views, less what the ledger's entries have in common."""
    mean = views.mean(axis=0, dtype=np.float32)
    return np.asarray(mean / (np.linalg.norm(mean) or 1) - centre / _UNIT, np.float32)


class VectorIndex:
    """Addressed by `seq`. An entry's views are replaced whole, so that a reader needs no lock."""

    def __init__(self) -> None:
        self._views: dict[int, Views] = {}

    def add(self, seq: int, views: Views) -> None:
        self._views[seq] = views.reshape(-1, WIDTH)

    def forget(self, seq: int) -> None:
        self._views.pop(seq, None)

    def views(self, seq: int) -> Views | None:
        return self._views.get(seq)

    def get(self, seq: int) -> Vector | None:
        """The vector of the whole entry."""
        views = self.views(seq)
        return None if views is None else views[0]

    def lacking(self, wanted: Mask) -> list[int]:
        """Newest first."""
        return [seq for seq in np.flatnonzero(wanted)[::-1].tolist() if seq not in self._views]

    def _held(self, scope: Mask) -> dict[int, Views]:
        found = ((seq, self._views.get(seq)) for seq in np.flatnonzero(scope).tolist())
        return {seq: views for seq, views in found if views is not None}

    def centre(self, scope: Mask) -> Vector:
        """The mean of the entries' vectors."""
        wholes = [views[0] for views in self._held(scope).values()] or [np.zeros(WIDTH, np.int8)]
        return np.asarray(np.rint(np.mean(wholes, axis=0, dtype=np.float32)), np.int8)

    def closest(self, asked: Views, scope: Mask, count: int) -> dict[int, float]:
        """Closest first, each with a score on a cosine's scale. The newer wins a tie."""
        if not (held := self._held(scope)):
            return {}
        rows, seqs = np.concatenate(list(held.values())), list(held)
        starts = np.cumsum([0, *map(len, held.values())])[:-1]
        scores = _similarities(cosines(rows, asked), starts).mean
        scores -= hub_penalties(rows[starts], self.centre(scope))
        best = np.argsort(scores, kind="stable")[::-1][:count]
        return {seqs[at]: float(scores[at]) for at in best}
