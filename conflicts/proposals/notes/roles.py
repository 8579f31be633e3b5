"""Scores the part that each remark plays in a meeting, from the inference model's states.

One linear head reads each remark alone. A second reads those scores with its neighbours'.
`conflicts.proposals.training.refit` fits both.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.proposals.notes.parser import Remark

HYPOTHESIS = "A final decision has just been made."
HEADS_FILE = Path(__file__).with_name("heads.npz")
_NEIGHBOURS = (-2, -1, 1, 2)
Matrix = NDArray[np.floating]


class Role(IntEnum):
    OTHER = 0
    DECISION = 1
    ASSENT = 2
    REASON = 3
    RETRACTION = 4


class Heads(NamedTuple):
    """Each has a column for each role, and its last row is the bias."""

    alone: Matrix
    in_context: Matrix


@cache
def shipped_heads() -> Heads:
    with np.load(HEADS_FILE) as file:
        return Heads(**file)


def pairs_for(remarks: Sequence[Remark]) -> tuple[tuple[str, str], ...]:
    return tuple((remark.text, HYPOTHESIS) for remark in remarks)


def probabilities(features: Matrix, head: Matrix) -> Matrix:
    logits = features.astype(np.float32) @ head[:-1] + head[-1]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def context_features(remarks: Sequence[Remark], alone: Matrix) -> Matrix:
    """A remark's own scores, its neighbours' scores, and whether it follows a question."""
    reach, count = max(_NEIGHBOURS), len(remarks)
    asks = np.array([[remark.text.endswith("?")] for remark in remarks])
    seen = np.hstack([alone[:, 1:], asks])
    padded = np.pad(seen, ((reach, reach), (0, 0)))
    around = [padded[reach + step : reach + step + count] for step in _NEIGHBOURS]
    return np.hstack([np.log(alone + 1e-4), asks, *around, around[2] * asks])


def role_scores(remarks: Sequence[Remark], states: Matrix, heads: Heads) -> Matrix:
    """A row for each remark, with the probability of each role."""
    alone = probabilities(states, heads.alone)
    return probabilities(context_features(remarks, alone), heads.in_context)
