"""Fits the replacement question's score, and scores the check leaving one log out at a time.

python -m conflicts.engine.training.refit_replacement FOLDER [--models FOLDER]

FOLDER holds the `history` logs that benchmarks/README.md describes. Copy the printed weights
into `replacement.py`.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conflicts.engine import replacement
from conflicts.engine.candidates import Candidate, find_candidates
from conflicts.engine.meaning.pipeline import add_model_evidence, candidates_by_meaning
from conflicts.engine.meaning.score import fitted_score
from conflicts.engine.pipeline import add_rule_evidence, decide
from conflicts.engine.setup import CHECK
from conflicts.engine.training.cached_models import CachedModels
from conflicts.engine.training.memory_ledger import MemoryLedger
from conflicts.engine.types import BatchModels, Text

# The share of unlinked records that may get any warning, the rules' included, by sensitivity.
NOISE = {"low": 0.03, "normal": 0.075, "high": 0.15}
PENALTY = 15.0
NEWTON_STEPS = 25


class Record(NamedTuple):
    """One record's check, and what its authors' links say."""

    features: replacement.Features  # of its closest candidate
    scored: bool  # whether the score decides on a question about that candidate
    closest_is_linked: bool
    closest_is_replaced: bool
    replaces: bool
    unlinked: bool
    warned_anyway: bool
    caught_anyway: bool


def by_words(proposal: Text, ledger: MemoryLedger) -> list[Candidate]:
    corpus = ledger.corpus()
    candidates = find_candidates(proposal, corpus, ledger.setup, corpus.in_force, CHECK)
    add_rule_evidence(candidates, "normal", CHECK)
    return candidates


def by_meaning(proposal: Text, ledger: MemoryLedger) -> list[Candidate]:
    corpus, readers = ledger.corpus(), ledger.readers
    assert readers, "the ledger needs the models"
    candidates = candidates_by_meaning(proposal, corpus, ledger.setup, corpus.in_force, readers)
    add_model_evidence(candidates, readers, fitted_score(), "normal")
    return candidates


def replay(path: Path, models: BatchModels | None = None) -> Iterator[Record]:
    ledger, ids = MemoryLedger(models), dict[str, str]()
    candidates_of = by_meaning if models else by_words
    score = replacement.BY_MEANING if models else replacement.BY_WORDS
    never = score._replace(weights={}, asks_from={"normal": np.inf})
    for row in map(json.loads, path.read_bytes().splitlines()):
        replaced = {ids[name] for name in row["replaces"] if name in ids}
        linked = replaced | {ids[name] for name in row["amends"] if name in ids}
        if candidates := candidates_of(Text(row["what"], row["why"]), ledger):
            decide(candidates, "normal", CHECK, never)
            warned = {
                each.pair.earlier.id
                for each in candidates
                if each.finding and each.finding.kind != "duplicate"
            }
            first, pair = candidates[0], candidates[0].pair
            yield Record(
                score.features(candidates),
                scored=score.applies_to(pair) and not first.finding and not pair.new.defers,
                closest_is_linked=pair.earlier.id in linked,
                closest_is_replaced=pair.earlier.id in replaced,
                replaces=bool(replaced),
                unlinked=not row["replaces"] + row["amends"],
                warned_anyway=bool(warned),
                caught_anyway=bool(warned & replaced),
            )
        ids[row["id"]] = ledger.add(row["what"], row["why"], replaced)
        for name in row["replaces"]:
            ids.pop(name, None)


def column(records: list[Record], name: str) -> NDArray:
    return np.array([getattr(record, name) for record in records])


def feature_table(records: list[Record]) -> NDArray:
    return np.array([list(record.features.values()) for record in records])


def fit(records: list[Record]) -> NDArray:
    """Logistic regression on standardised features, with an L2 penalty."""
    records = [record for record in records if record.scored]
    features, linked = feature_table(records), column(records, "closest_is_linked")
    spread = features.std(0)
    x = np.c_[(features - features.mean(0)) / spread, np.ones(len(records))]
    weights, penalty = np.zeros(x.shape[1]), np.diag([PENALTY] * len(spread) + [0])
    for _ in range(NEWTON_STEPS):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * p * (1 - p)) @ x + penalty
        weights -= np.linalg.solve(curvature, x.T @ (p - linked) + penalty @ weights)
    return np.asarray(weights[:-1] / spread).round(2)


def scores(records: list[Record], weights: NDArray) -> NDArray:
    return np.where(column(records, "scored"), feature_table(records) @ weights, -np.inf)


def threshold(records: list[Record], weights: NDArray, noise: float) -> float:
    unlinked = [record for record in records if record.unlinked]
    quiet = [record for record in unlinked if not record.warned_anyway]
    allowed = max(0, int(noise * len(unlinked)) - (len(unlinked) - len(quiet)))
    return round(float(np.sort(scores(quiet, weights))[::-1][allowed]), 2)


def figures(records: list[Record], asked: NDArray) -> dict[str, float]:
    caught = column(records, "caught_anyway") | (asked & column(records, "closest_is_replaced"))
    warned = column(records, "warned_anyway") | asked
    return {
        "caught": round(float(caught[column(records, "replaces")].mean()), 3),
        "noise": round(float(warned[column(records, "unlinked")].mean()), 3),
    }


def report(logs: list[list[Record]]) -> None:
    everything, asked = [record for log in logs for record in log], []
    for left_out in logs:
        rest = [record for log in logs if log is not left_out for record in log]
        weights = fit(rest)
        asked.append(scores(left_out, weights) >= threshold(rest, weights, NOISE["normal"]))
    print("one log left out:", figures(everything, np.concatenate(asked)))
    weights = fit(everything)
    lines = {name: threshold(everything, weights, noise) for name, noise in NOISE.items()}
    print("fitted to all:", figures(everything, scores(everything, weights) >= lines["normal"]))
    print("weights:", dict(zip(everything[0].features, weights.tolist(), strict=True)))
    print("asks_from:", lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--models", type=Path, help="fit the score for `meaning`, with these models"
    )
    options = parser.parse_args()
    models = CachedModels(options.models) if options.models else None
    report([list(replay(path, models)) for path in sorted(options.folder.glob("*.jsonl"))])


if __name__ == "__main__":
    main()
