"""Refits the score of the check by meaning on the teams in `data/`: `make refit`.

It prints figures from folds that leave whole teams out, then fits on all and writes the weights.
The first run reads about 10,000 pairs; the models' outputs are cached for the next.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from conflicts.engine.candidates import find_candidates
from conflicts.engine.meaning import score
from conflicts.engine.meaning.pipeline import SECOND_WARNING_FROM, candidates_by_meaning
from conflicts.engine.meaning.reading import contenders, features_of, inspect, worth_reading
from conflicts.engine.setup import CHECK
from conflicts.engine.training.cached_models import CachedModels
from conflicts.engine.training.memory_ledger import MemoryLedger
from conflicts.engine.training.teams import FILES, Proposal, read_team
from conflicts.engine.types import Text

FOLDS = 5
HEAD_C = 0.003  # inverse regularisation strength. With 4,096 inputs, it must be small.
# The precision that each sensitivity's threshold is set to give, on held-out teams.
PRECISION = {"low": 0.97, "normal": 0.925, "high": 0.82}


class Example(NamedTuple):
    team: int
    proposal: Proposal
    earlier: Text
    states: np.ndarray
    features: dict[str, float] | None  # None where the check would not have read the pair

    @property
    def label(self) -> str:
        return self.proposal.label if self.earlier.seq == self.proposal.about else "other"


def examples_of(team: int, ledger: MemoryLedger, proposal: Proposal) -> Iterator[Example]:
    text, corpus, readers = Text(proposal.what, proposal.why), ledger.corpus(), ledger.readers
    assert readers, "the ledger needs the models"
    found = contenders(candidates_by_meaning(text, corpus, ledger.setup, corpus.in_force, readers))
    read = worth_reading(found)
    for each in read:
        states = inspect(each, readers).states
        yield Example(team, proposal, each.pair.earlier, states, features_of(each, found, 0))
    if proposal.about and all(each.pair.earlier.seq != proposal.about for each in read):
        found = find_candidates(
            text, corpus, ledger.setup, corpus.in_force, CHECK, [proposal.about]
        )
        own = next(each for each in found if each.pair.earlier.seq == proposal.about)
        yield Example(team, proposal, own.pair.earlier, inspect(own, readers).states, None)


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


def figures(
    examples: list[Example], chances: NDArray, proposals: list[Proposal], line: float
) -> dict[str, float]:
    """As the check warns: about the likeliest pair, and about another only if it is sure."""
    warned, n = dict[Proposal, Example](), Counter[str]()
    for at in np.argsort(-chances):
        example = examples[at]
        if chances[at] >= (max(line, SECOND_WARNING_FROM) if example.proposal in warned else line):
            warned[example.proposal] = example
            n["right" if example.label in score.KINDS else "wrong"] += 1
    harmless = [each for each in proposals if not each.conflicts]
    return {
        "precision": round(n["right"] / max(1, n.total()), 3),
        "recall": round(n["right"] / (len(proposals) - len(harmless)), 3),
        "noise": round(sum(each in warned for each in harmless) / len(harmless), 3),
    }


def print_errors(examples: list[Example], chances: NDArray, line: float) -> None:
    for example, chance in zip(examples, chances, strict=True):
        if (chance >= line) != (example.label in score.KINDS):
            said = (
                example.proposal.label,
                example.label,
                example.earlier.what,
                *example.proposal[:2],
            )
            print(f"{chance:.2f}", *said, sep=" | ")


def refit(examples: list[Example], proposals: list[Proposal], *, errors: bool = False) -> None:
    states = np.array([each.states for each in examples], np.float32)
    labels, teams = np.array([e.label for e in examples]), [each.team for each in examples]
    real, same = np.isin(labels, score.KINDS), labels == "duplicate"
    kinds = np.array([score.KINDS.index(each) if each in score.KINDS else 0 for each in labels])
    # A conflicting proposal often clashes with its decision's neighbours too: skip those pairs.
    clear = np.array([each.label != "other" or not each.proposal.conflicts for each in examples])
    read = np.array([each.features is not None for each in examples])
    names = [name for name in examples[0].features or {} if name != "bias"]
    table = np.array([[(each.features or {}).get(n, 0) for n in names] for each in examples])
    table[:, names.index("clash")] = cross_validated_logits(states, real, teams, HEAD_C, clear)[
        :, 0
    ]
    chances = read / (1 + np.exp(-cross_validated_logits(table, real, teams, 1, read)[:, 0]))
    print(f"pairs read in a check: {read.sum() / len(proposals):.1f}")
    print(f"conflicts among them: {read[real].mean():.3f}")
    tried = {line: figures(examples, chances, proposals, line) for line in np.arange(5, 99) / 100}
    lines = {
        name: float(
            min(
                (line for line in tried if tried[line]["precision"] >= least),
                default=SECOND_WARNING_FROM,
            )
        )
        for name, least in PRECISION.items()
    }
    for name, line in lines.items():
        print(f"{name}: warns from {line}", tried[line])
    guessed = cross_validated_logits(states, kinds, teams, HEAD_C, real).argmax(1)
    print(f"right kind {(guessed == kinds)[real].mean():.3f}")
    if errors:
        print_errors(examples, chances, lines["normal"])
    np.savez(
        score.HEADS_FILE,
        clash=fit_linear(states[clear], real[clear], HEAD_C)[0],
        same=fit_linear(states, same, HEAD_C)[0],
        kinds=fit_linear(states[real], kinds[real], HEAD_C),
    )
    weights = [round(float(each), 3) for each in fit_linear(table[read], real[read], 1)[0]]
    named = {"weights": dict(zip([*names, "bias"], weights, strict=True)), "warns_from": lines}
    score.WEIGHTS_FILE.write_text(json.dumps(named, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, required=True, help="the installed models' folder")
    parser.add_argument("--teams", type=int, help="use only this many")
    parser.add_argument("--errors", action="store_true", help="print each wrong answer")
    options = parser.parse_args()
    models = CachedModels(options.models)
    examples: list[Example] = []
    proposals: list[Proposal] = []
    for team, path in enumerate(FILES[: options.teams]):
        ledger, own = read_team(path, models)
        proposals += own
        examples += [each for proposal in own for each in examples_of(team, ledger, proposal)]
    refit(examples, proposals, errors=options.errors)


if __name__ == "__main__":
    main()
