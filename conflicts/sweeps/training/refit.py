"""Scores the sweep on the vaults in `data/`, and refits its score.

python -m conflicts.sweeps.training.refit [--models FOLDER] [--score-only] [--errors] [METHOD ...]

It prints figures from folds that leave whole vaults out, writes the weights from a fit on all,
and then scores the comparison as a whole. The models' outputs are cached for the next run.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from conflicts.engine.training.cached_models import CachedModels
from conflicts.engine.training.refit import cross_validated_logits, fit_linear
from conflicts.sweeps import comparison
from conflicts.sweeps.findings import clashes_among
from conflicts.sweeps.training.vaults import FILES, Vault, compare, figures, read_vault

C = 0.1  # inverse regularisation strength
# The precision that each sensitivity's threshold is set to give, on held-out vaults.
PRECISION = {
    "ranked": {"low": 0.9, "normal": 0.72, "high": 0.55},
    "meaning": {"low": 0.95, "normal": 0.84, "high": 0.7},
}


def refit(method: str, vaults: list[Vault], comparisons: list[comparison.Comparison]) -> None:
    rows = [
        (at, each.weighed[key].places, features)
        for at, each in enumerate(comparisons)
        for key, features in each.features.items()
    ]
    names = [name for name in rows[0][2] if name != "bias"]
    table = np.array([[features[name] for name in names] for _, _, features in rows])
    real = np.array([vaults[at].conflict_between(*places) is not None for at, places, _ in rows])
    logits = cross_validated_logits(table, real, [row[0] for row in rows], C, np.ones_like(real))[
        :, 0
    ]
    chances = 1 / (1 + np.exp(-logits))

    def figures_from(line: float) -> dict[str, float]:
        reported = [
            [
                both.places
                for key, both in each.weighed.items()
                if both.finding and key not in each.features
            ]
            for each in comparisons
        ]
        for row in np.argsort(-chances)[: np.count_nonzero(chances >= line)]:
            reported[rows[row][0]].append(rows[row][1])
        return figures(vaults, reported)

    tried = {line / 100: figures_from(line / 100) for line in range(10, 96)}
    lines = {
        name: min((line for line in tried if tried[line]["precision"] >= least), default=0.95)
        for name, least in PRECISION[method].items()
    }
    for name, line in lines.items():
        print(f"{method}, {name}: warns from {line}", tried[line])
    weights = [round(float(each), 3) for each in fit_linear(table, real, C)[0]]
    fitted = {"weights": dict(zip([*names, "bias"], weights, strict=True)), "warns_from": lines}
    stored = json.loads(comparison.WEIGHTS_FILE.read_bytes()) | {method: fitted}
    comparison.WEIGHTS_FILE.write_text(json.dumps(stored, indent=2) + "\n")
    comparison.sweep_score.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(PRECISION))
    parser.add_argument("--models", type=Path, help="the installed models' folder, for `meaning`")
    parser.add_argument("--score-only", action="store_true", help="leave the weights as they are")
    parser.add_argument("--errors", action="store_true", help="print each false finding")
    options, vaults = parser.parse_args(), [read_vault(path) for path in FILES]
    if "meaning" in options.methods and not options.models:
        parser.error("the method `meaning` needs --models")
    for method in options.methods:
        models = CachedModels(options.models) if method == "meaning" else None
        if not options.score_only:
            refit(method, vaults, [compare(vault, models) for vault in vaults])
        found = [compare(vault, models).findings() for vault in vaults]
        clashes = [clashes_among([each for each in own if each.is_sure]) for own in found]
        reported = [[[s.places[0] for s in clash.sides] for clash in own] for own in clashes]
        print(
            f"{method}, filed from the vaults it was fitted on:",
            figures(vaults, reported, options.errors),
        )


if __name__ == "__main__":
    main()
