"""Turns the inference model's hidden states into a probability of conflict, and a kind.

`make refit` writes both files of weights.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HEADS_FILE = Path(__file__).parents[1] / "data" / "meaning_heads.npz"
WEIGHTS_FILE = HEADS_FILE.with_name("meaning_weights.json")
KINDS = ("contradiction", "number", "timeline", "reversal", "rival", "terminology")
States = NDArray[np.float16]
Projection = NDArray[np.float32]  # see training/projection.py


class ModelScore(NamedTuple):
    # Each head is linear in the model's states. Its last value is its bias.
    clash_head: NDArray[np.float32]
    same_head: NDArray[np.float32]
    kind_heads: NDArray[np.float32]
    weights: Mapping[str, float]  # by feature
    warns_from: Mapping[str, float]  # by sensitivity

    def clash(self, states: States) -> float:
        return float(_apply(self.clash_head, states))

    def sameness(self, states: States) -> float:
        """The chance that the proposal says what the earlier entry says."""
        return _chance(float(_apply(self.same_head, states)))

    def kinds(self, states: States) -> list[str]:
        """The likeliest first."""
        return [KINDS[at] for at in np.argsort(-_apply(self.kind_heads, states))]

    def chance(self, features: Mapping[str, float]) -> float:
        return _chance(sum(weight * features[name] for name, weight in self.weights.items()))


def _apply(head: NDArray[np.float32], states: States) -> NDArray[np.float64]:
    return np.asarray((head * np.append(states, 1)).sum(axis=-1, dtype=np.float64))


def _chance(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


@cache
def fitted_score() -> ModelScore:
    with np.load(HEADS_FILE) as heads:
        named = json.loads(WEIGHTS_FILE.read_bytes())
        return ModelScore(heads["clash"], heads["same"], heads["kinds"], **named)


@cache
def fitted_projection() -> Projection:
    with np.load(HEADS_FILE) as heads:
        return np.asarray(heads["projection"], np.float32)


@cache
def score_version() -> str:
    return sha256(HEADS_FILE.read_bytes() + WEIGHTS_FILE.read_bytes()).hexdigest()[:8]
