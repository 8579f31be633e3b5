"""Fits the projection: a matrix that brings a proposal's vector closer to its decision's.

The embedding model likes texts that sound alike. The matrix learns to discount style, such as
headings or jargon, and to favour the subject. It only orders the matches: choosing by it what
the inference model reads caught no more untidy conflicts.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from conflicts.engine.meaning.pipeline import candidates_by_meaning
from conflicts.engine.meaning.score import Projection
from conflicts.engine.training.teams import read_team
from conflicts.engine.types import BatchModels, Text
from decisions.search.vectors import WIDTH, centred, view_texts

_SHARPNESS = 25  # logits per unit of closeness
_PENALTY = 0.1
_MOST_STEPS = 15
_NOT_FOUND = -1e3  # the closeness of a decision that is no candidate


class Rankings(NamedTuple):
    """One team's proposals, each ranked against its decisions without a projection."""

    proposals: NDArray[np.float32]
    decisions: NDArray[np.float32]
    closeness: NDArray  # a row for each proposal, and a column for each decision
    right: NDArray  # of the same shape: whether the proposal is about that decision


def rankings_of(team: Path, models: BatchModels) -> Rankings:
    ledger, proposals = read_team(team, models)
    corpus, readers = ledger.corpus(), ledger.readers
    assert readers, "the ledger needs the models"
    centre = readers.vectors.centre(corpus.in_force)

    def vectors(texts: Sequence[Text]) -> NDArray[np.float32]:
        return np.array([centred(models.vectors(view_texts(t.what, t.why)), centre) for t in texts])

    texts, rows, right = [], [], []
    for proposal in (each for each in proposals if each.about):
        text = Text(proposal.what, proposal.why)
        found = candidates_by_meaning(text, corpus, ledger.setup, corpus.in_force, readers)
        closeness = {each.pair.earlier.seq: each.closeness for each in found}
        if proposal.about in closeness:
            texts.append(text)
            rows.append([closeness.get(each.seq, _NOT_FOUND) for each in ledger.texts])
            right.append([each.seq == proposal.about for each in ledger.texts])
    return Rankings(vectors(texts), vectors(ledger.texts), np.array(rows), np.array(right))


def fit_projection(teams: Sequence[Rankings]) -> Projection:
    """Softmax regression over each proposal's candidates. The matrix is symmetric."""
    proposals = np.concatenate([team.proposals for team in teams])
    starts = np.cumsum([len(team.proposals) for team in teams])[:-1]

    def loss(flat: NDArray) -> tuple[float, NDArray]:
        projected = proposals @ flat.reshape(WIDTH, WIDTH).astype(np.float32)
        value, errors = _PENALTY * (flat @ flat) / 2, []
        for team, own in zip(teams, np.split(projected, starts), strict=True):
            logs = log_softmax(_SHARPNESS * team.closeness + own @ team.decisions.T, axis=1)
            value -= logs[team.right].sum()
            errors.append((np.exp(logs) - team.right).astype(np.float32) @ team.decisions)
        slope = proposals.T @ np.concatenate(errors)
        return value, (slope + slope.T).ravel() / 2 + _PENALTY * flat

    start, options = np.zeros(WIDTH * WIDTH), {"maxiter": _MOST_STEPS}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(WIDTH, WIDTH) / _SHARPNESS, np.float32)
