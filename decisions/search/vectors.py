"""An in-memory index of a ledger's embeddings, for nearest-neighbour search."""

import numpy as np
from numpy.typing import NDArray

from decisions.search.index import Mask

# Whole numbers, so that a cosine is exact and the same in whatever order it is summed.
Vector = NDArray[np.int8]
WIDTH = 768
_UNIT, _HIGHEST = 400, 127
_CHARACTERS_READ = 1500


def packed(unit_vector: NDArray[np.float32]) -> Vector:
    return np.rint(unit_vector * _UNIT).clip(-_HIGHEST, _HIGHEST).astype(np.int8)


def cosines(rows: Vector, vector: Vector) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,j->i", rows, vector, dtype=np.int32) / _UNIT**2, np.float32)


def cosine(one: Vector, other: Vector) -> float:
    return float(cosines(one[None], other)[0])


def whole_text(what: str, why: str) -> str:
    """What an entry's vector is made from."""
    what, why = (" ".join(part[:_CHARACTERS_READ].split()) for part in (what, why))
    return f"{what}{'' if what.endswith(('.', '?', '!')) else '.'} {why}" if why else what


class VectorIndex:
    """Addressed by `seq`. No row moves, so that a reader needs no lock."""

    def __init__(self) -> None:
        self._rows = np.zeros((1, WIDTH), np.int8)
        self._held = np.zeros(1, np.bool_)

    def grow(self, last: int) -> None:
        size = len(self._held)
        if last >= size:
            room = (0, max(last + 1 - size, size // 4))
            self._rows = np.pad(self._rows, (room, (0, 0)))
            self._held = np.pad(self._held, room)

    def add(self, seq: int, vector: Vector) -> None:
        self.grow(seq)
        self._rows[seq], self._held[seq] = vector, True

    def forget(self, seq: int) -> None:
        self._held[seq : seq + 1] = False

    def get(self, seq: int) -> Vector | None:
        return self._rows[seq] if seq < len(self._held) and self._held[seq] else None

    def lacking(self, wanted: Mask) -> list[int]:
        """Newest first. Call `grow` first."""
        return list(np.flatnonzero(wanted & ~self._held[: len(wanted)])[::-1].tolist())

    def closest(self, vector: Vector, scope: Mask, count: int) -> list[int]:
        """Closest first. Ties go to the newer entry."""
        known = min(len(scope), len(self._held))
        seqs = np.flatnonzero(scope[:known] & self._held[:known])
        scores = cosines(self._rows[:known], vector)[seqs]
        return list(seqs[np.argsort(scores, kind="stable")[: -count - 1 : -1]].tolist())
