"""Scores the part that each remark plays in a meeting, from the inference model's states.

One linear head reads each remark alone. A second reads those scores with its neighbours'.
The model then reads each possible decision again, inside its passage, for a third head.
`conflicts.proposals.training.refit` fits all three.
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
_CANDIDATE = 0.03  # the least probability of a decision that earns a second reading
_PASSAGE_WEIGHT = 0.5  # of the second reading, against the first
_PASSAGE_WORDS = 20  # of each remark, so that a pair fits the model
Matrix = NDArray[np.floating]


class Role(IntEnum):
    OTHER = 0
    DECISION = 1
    ASSENT = 2
    REASON = 3
    RETRACTION = 4


class Heads(NamedTuple):
    """The last row of each is its bias. The first two have a column for each role."""

    alone: Matrix
    in_context: Matrix
    passage: Matrix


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


def candidates(scores: Matrix) -> list[int]:
    return [int(index) for index in np.flatnonzero(scores[:, Role.DECISION] >= _CANDIDATE)]


def passage_pair(remarks: Sequence[Remark], index: int) -> tuple[str, str]:
    """Asks whether the remark, between its neighbours, was decided."""
    around = remarks[max(index - 1, 0) : index + 3]
    passage = " / ".join(" ".join(each.text.split()[:_PASSAGE_WORDS]) for each in around)
    claim = " ".join(remarks[index].text.split()[:_PASSAGE_WORDS])
    return passage, f"We have now decided and agreed on this: {claim}"


def with_passages(scores: Matrix, indices: Sequence[int], states: Matrix, head: Matrix) -> Matrix:
    """The scores, with the second reading of those remarks averaged into their log-odds."""
    if not indices:
        return scores
    first = scores[indices, Role.DECISION].clip(1e-4, 1 - 1e-4)
    second = (states.astype(np.float32) @ head[:-1] + head[-1])[:, 0]
    logits = (1 - _PASSAGE_WEIGHT) * np.log(first / (1 - first)) + _PASSAGE_WEIGHT * second
    revised = scores.copy()
    revised[indices, Role.DECISION] = 1 / (1 + np.exp(-logits))
    return revised
