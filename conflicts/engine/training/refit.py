"""Refits the score of the check by meaning on the teams in `data/`: `make refit`.

It prints figures from folds that leave whole teams out, then fits on all and writes the weights.
The first run reads about 13,000 pairs; the models' outputs are cached for the next.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from conflicts.engine.meaning import score
from conflicts.engine.meaning.pipeline import SECOND_WARNING_FROM, candidates_by_meaning
from conflicts.engine.meaning.reading import contenders, features_of, inspect, worth_reading
from conflicts.engine.training.cached_models import CachedModels
from conflicts.engine.training.projection import fit_projection, rankings_of
from conflicts.engine.training.teams import CHECKED_TEAMS, FILES, UNTIDY_FILES, Proposal, read_team
from conflicts.engine.types import BatchModels, Text
from decisions.search.vectors import whole_text

FOLDS = 5
HEAD_C = 0.001  # inverse regularisation strength. With 4,096 inputs, it must be small.
_MOST_STEPS = 60
_UNTIDY_WEIGHT = 3  # an untidy pair counts as this many tidy ones
# The precision that each sensitivity's threshold is set to give, on held-out untidy teams.
PRECISION = {"low": 0.94, "normal": 0.85, "high": 0.72}


class Example(NamedTuple):
    team: Path
    proposal: Proposal
    earlier: Text
    states: NDArray[np.float16]  # a row for each pair of excerpts
    features: dict[str, float] | None = None  # None unless a whole check read the pair

    @property
    def label(self) -> str:
        return self.proposal.label if self.earlier.seq == self.proposal.about else "other"


def examples_of(team: Path, models: BatchModels) -> Iterator[Example]:
    """Each labelled pair. For a team in `CHECKED_TEAMS`, also the others that a check reads."""
    is_checked = team.stem in CHECKED_TEAMS
    ledger, proposals = read_team(team, models if is_checked or team in UNTIDY_FILES else None)
    corpus, readers = ledger.corpus(), ledger.readers
    for proposal in proposals:
        if not readers:  # tidy sentences need no choice of excerpts, and so no vectors
            if proposal.about:
                earlier = ledger.texts[proposal.about - 1]
                pair = (whole_text(earlier.what, ""), whole_text(proposal.what, ""))
                yield Example(team, proposal, earlier, models.states_of((pair,)))
            continue
        text = Text(proposal.what, proposal.why)
        found = contenders(
            candidates_by_meaning(text, corpus, ledger.setup, corpus.in_force, readers)
        )
        read = worth_reading(found) if is_checked else []
        for each in found:
            if each in read or each.pair.earlier.seq == proposal.about:
                states = np.array([one.states for one in inspect(each, readers)])
                features = features_of(each, found, 0, len(states)) if each in read else None
                yield Example(team, proposal, each.pair.earlier, states, features)


def fit_linear(inputs: NDArray, labels: NDArray, c: float) -> NDArray[np.float32]:
    """Logistic regression with scikit-learn's `C`. Returns unscaled weights, with the bias last."""
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6
    fitted = LogisticRegression(C=c, max_iter=500).fit((inputs - mean) / spread, labels)
    weights = fitted.coef_ / spread
    return np.asarray(np.c_[weights, fitted.intercept_ - weights @ mean], np.float32)


def cross_validated_logits(
    inputs: NDArray, labels: NDArray, groups: Sequence[int], c: float, usable: NDArray
) -> NDArray:
    """Each example's logits, from a fit that never saw its group."""
    outputs = []
    for train, test in GroupKFold(FOLDS).split(inputs, groups=groups):
        train = train[usable[train]]
        weights = fit_linear(inputs[train], labels[train], c)
        outputs.append((test, inputs[test] @ weights[:, :-1].T + weights[:, -1]))
    logits = np.zeros((len(inputs), outputs[0][1].shape[1]))
    for test, values in outputs:
        logits[test] = values
    return logits


class Readings:
    """The states of all the examples' excerpts. A pair conflicts if any of its excerpts does."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._sizes = [len(each.states) for each in examples]
        self._starts = np.cumsum([0, *self._sizes[:-1]])
        self._rows = np.concatenate([each.states for each in examples], dtype=np.float32)
        self._mean, self._spread = self._rows.mean(0), self._rows.std(0) + 1e-6
        self._rows -= self._mean
        self._rows /= self._spread

    def fit(self, labels: NDArray, counts: NDArray, c: float = HEAD_C) -> NDArray[np.float32]:
        """Multiple-instance logistic regression: a pair's odds are the sum of its excerpts'."""

        def loss(head: NDArray) -> tuple[float, NDArray]:
            weights, logits = head[:-1], self._logits(head)
            pooled = np.logaddexp.reduceat(logits, self._starts)
            shares = np.exp(logits - np.repeat(pooled, self._sizes))
            errors = shares * np.repeat(counts * (expit(pooled) - labels), self._sizes)
            slope = errors.astype(np.float32) @ self._rows + weights / c
            value = counts @ (np.logaddexp(0, pooled) - labels * pooled)
            return value + weights @ weights / (2 * c), np.append(slope, errors.sum())

        start, options = np.zeros(len(self._mean) + 1), {"maxiter": _MOST_STEPS}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        return np.asarray(found.x, np.float32)

    def _logits(self, head: NDArray) -> NDArray:
        return np.asarray(self._rows @ head[:-1].astype(np.float32) + head[-1], np.float64)

    def highest(self, head: NDArray) -> NDArray:
        return np.maximum.reduceat(self._logits(head), self._starts)

    def best_excerpts(self, head: NDArray) -> list[int]:
        return [int(each.argmax()) for each in np.split(self._logits(head), self._starts[1:])]

    def unscaled(self, head: NDArray) -> NDArray[np.float32]:
        weights = head[:-1] / self._spread
        return np.append(weights, head[-1] - weights @ self._mean).astype(np.float32)


def figures(
    examples: list[Example], chances: NDArray, proposals: list[Proposal], line: float
) -> dict[str, float]:
    """As the check warns: about the likeliest pair, and about another only if it is sure."""
    warned, n, wanted = set[Proposal](), Counter[str](), set(proposals)
    for at in np.argsort(-chances)[: np.count_nonzero(chances >= line)]:
        proposal = examples[at].proposal
        if proposal in wanted and chances[at] >= SECOND_WARNING_FROM * (proposal in warned):
            warned.add(proposal)
            n["right" if examples[at].label in score.KINDS else "wrong"] += 1
    harmless = [each for each in proposals if not each.conflicts]
    return {
        "precision": round(n["right"] / max(1, n.total()), 3),
        "recall": round(n["right"] / (len(proposals) - len(harmless)), 3),
        "noise": round(sum(each in warned for each in harmless) / len(harmless), 3),
    }


def print_errors(examples: list[Example], chances: NDArray, line: float) -> None:
    for example, chance in zip(examples, chances, strict=True):
        if example.team.stem in CHECKED_TEAMS and (chance >= line) != (
            example.label in score.KINDS
        ):
            labels = (example.proposal.label, example.label)
            print(f"{chance:.2f}", *labels, *example.earlier[:2], *example.proposal[:2], sep=" | ")


def choose_thresholds(examples: list[Example], chances: NDArray) -> dict[str, float]:
    untidy, tidy = (
        [each for team in files if team.stem in CHECKED_TEAMS for each in read_team(team)[1]]
        for files in (UNTIDY_FILES, FILES)
    )
    tried = {line / 100: figures(examples, chances, untidy, line / 100) for line in range(5, 99)}
    lines = {
        name: min((line for line in tried if tried[line]["precision"] >= least), default=0.98)
        for name, least in PRECISION.items()
    }
    for name, line in lines.items():
        print(f"{name}: warns from {line}. Untidy:", tried[line])
        print("  Tidy:", figures(examples, chances, tidy, line))
    return lines


def refit(examples: list[Example], projection: score.Projection, *, errors: bool = False) -> None:
    labels = np.array([each.label for each in examples])
    teams = np.unique([each.team for each in examples], return_inverse=True)[1].tolist()
    real, readings = np.isin(labels, score.KINDS), Readings(examples)
    # A conflicting proposal often clashes with its decision's neighbours too: skip those pairs.
    clear = np.array([each.label != "other" or not each.proposal.conflicts for each in examples])
    counts = clear * np.array([_UNTIDY_WEIGHT if e.team in UNTIDY_FILES else 1 for e in examples])
    read = np.array([each.features is not None for each in examples])
    names = [name for name in examples[read.argmax()].features or {} if name != "bias"]
    table = np.array([[(each.features or {}).get(n, 0) for n in names] for each in examples])
    for train, test in GroupKFold(FOLDS).split(table, groups=teams):
        head = readings.fit(real, counts * np.isin(np.arange(len(table)), train))
        table[test, names.index("clash")] = readings.highest(head)[test]
    chances = read * expit(cross_validated_logits(table, real, teams, 1, read)[:, 0])
    lines = choose_thresholds(examples, chances)
    if errors:
        print_errors(examples, chances, lines["normal"])

    clash = readings.fit(real, counts)
    # The check asks for the kind, and for sameness, of the excerpts that clash most.
    best = zip(examples, readings.best_excerpts(clash), strict=True)
    states = np.array([example.states[at] for example, at in best], np.float32)
    kinds = np.array([score.KINDS.index(each) for each in labels[real]])
    np.savez(
        score.HEADS_FILE,
        clash=readings.unscaled(clash),
        same=fit_linear(states, labels == "duplicate", HEAD_C)[0],
        kinds=fit_linear(states[real], kinds, HEAD_C),
        projection=projection.astype(np.float16),
    )
    weights = [round(float(each), 3) for each in fit_linear(table[read], real[read], 1)[0]]
    named = {"weights": dict(zip([*names, "bias"], weights, strict=True)), "warns_from": lines}
    score.WEIGHTS_FILE.write_text(json.dumps(named, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, required=True, help="the installed models' folder")
    parser.add_argument("--errors", action="store_true", help="print each wrong answer")
    options = parser.parse_args()
    models = CachedModels(options.models)
    examples = [each for team in (*UNTIDY_FILES, *FILES) for each in examples_of(team, models)]
    projection = fit_projection([rankings_of(team, models) for team in UNTIDY_FILES])
    refit(examples, projection, errors=options.errors)


if __name__ == "__main__":
    main()
