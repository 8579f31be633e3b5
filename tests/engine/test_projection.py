"""The projection that orders the matches of the check by meaning."""

import numpy as np

from conflicts.engine.training import projection
from decisions.search.vectors import WIDTH


def team(seed):
    """A proposal shares its subject with its decision, and its louder style with another."""
    decisions = np.zeros((30, WIDTH), np.float32)
    decisions[:, :40] = np.random.default_rng(seed).normal(size=(30, 40)) * np.repeat(
        [0.1, 0.2], 20
    )
    proposals = decisions.copy()
    proposals[:, 20:] = np.roll(decisions[:, 20:], 1, axis=0)
    closeness = proposals @ decisions.T / 10
    return projection.Rankings(proposals, decisions, closeness, np.eye(30, dtype=bool))


def test_the_fit_learns_to_discount_style_in_a_team_that_it_never_saw():
    matrix, unseen = projection.fit_projection([team(seed) for seed in range(40)]), team(40)
    after = unseen.closeness + unseen.proposals @ matrix @ unseen.decisions.T
    assert unseen.right[range(30), unseen.closeness.argmax(1)].mean() < 0.2
    assert unseen.right[range(30), after.argmax(1)].mean() > 0.8
