"""Fits the heads that find decisions in notes, and prints cross-validated figures.

The notes in `data/` are model-written and model-labelled. A line's prefix gives its role:
[D] states a final decision, [A] assents, [W] gives the reason, [X] states a decision that is
later taken back, and [R] takes it back.
"""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from conflicts.engine.training.cached_models import CachedModels
from conflicts.proposals.notes.finder import DECIDES, drafts_from
from conflicts.proposals.notes.parser import Remark, lines_of, remarks_in
from conflicts.proposals.notes.roles import (
    HEADS_FILE,
    Matrix,
    Role,
    candidates,
    context_features,
    pairs_for,
    passage_pair,
    probabilities,
    with_passages,
)

_DATA = Path(__file__).with_name("data")
_PREFIX = re.compile(r"^\[([DAWXR])\] ", re.MULTILINE)
_ROLES = {
    "D": Role.DECISION,
    "X": Role.DECISION,
    "A": Role.ASSENT,
    "W": Role.REASON,
    "R": Role.RETRACTION,
}
_FOLDS = 5
_C_ALONE, _C_IN_CONTEXT, _C_PASSAGE = 0.003, 1.0, 0.003  # inverse strengths of regularisation


@dataclass
class Meeting:
    remarks: list[Remark]
    states: Matrix
    marks: dict[int, str]  # by line

    @property
    def roles(self) -> list[Role]:
        marks = ([self.marks[n] for n in each.lines if n in self.marks] for each in self.remarks)
        return [min((_ROLES[mark] for mark in each), default=Role.OTHER) for each in marks]


def load(path: Path, models: CachedModels) -> Meeting:
    text = path.read_text("utf-8")
    prefixes = enumerate(map(_PREFIX.match, lines_of(text)), 1)
    remarks = remarks_in(_PREFIX.sub("", text))
    states = models.states_of(pairs_for(remarks)).astype(np.float32)
    return Meeting(remarks, states, {line: found[1] for line, found in prefixes if found})


def _logistic(features: Sequence[Matrix], labels: Sequence[Sequence[int]], c: float) -> Matrix:
    """Fitted on standardised features, with that scaling folded into the weights."""
    rows = np.vstack([each for each in features if len(each)]).astype(np.float32)
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    model = LogisticRegression(C=c, max_iter=300, tol=1e-3)
    model.fit((rows - mean) / spread, [label for each in labels for label in each])
    weights = (model.coef_ / spread).T
    return np.vstack([weights, model.intercept_ - mean @ weights]).astype(np.float32)


def fit(
    features: Sequence[Matrix], labels: Sequence[Sequence[int]], c: float
) -> tuple[Matrix, list[Matrix]]:
    """The head of all the files, and for each file a head that was fitted without it."""
    heads = []
    for fold in range(_FOLDS):
        rest = [number for number in range(len(features)) if number % _FOLDS != fold]
        heads.append(_logistic([features[n] for n in rest], [labels[n] for n in rest], c))
    return _logistic(features, labels, c), [heads[n % _FOLDS] for n in range(len(features))]


def figures(scored: Sequence[tuple[Meeting, Matrix]], threshold: float) -> str:
    """As the benchmark counts: a hit is a standing draft that rests on the decision's line."""
    n: Counter[str] = Counter()
    for meeting, scores in scored:
        drafts = drafts_from(meeting.remarks, scores, threshold)
        standing = [each for each in drafts if not each.retracted_on]
        n["drafts"] += len(standing)
        for line, mark in meeting.marks.items():
            n[mark] += 1
            hit = next((each for each in standing if line in each.lines), None)
            if hit and mark == "D":
                standing.remove(hit)
            n[f"{mark} drafted"] += bool(hit)
    return (
        f"precision {n['D drafted'] / max(n['drafts'], 1):.2f}, "
        f"recall {n['D drafted'] / n['D']:.2f} of {n['D']}; "
        f"{n['X drafted']} of {n['X']} retracted decisions still stand"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, required=True)
    models = CachedModels(parser.parse_args().models)
    meetings = [load(path, models) for path in sorted(_DATA.glob("*.txt"))]
    # Each head learns from scores of files that the one before did not see, as it will in use.
    roles, states = [each.roles for each in meetings], [each.states for each in meetings]
    alone, held_out = fit(states, roles, _C_ALONE)
    features = [
        context_features(each.remarks, probabilities(each.states, head))
        for each, head in zip(meetings, held_out, strict=True)
    ]
    in_context, held_out = fit(features, roles, _C_IN_CONTEXT)
    scores = list(map(probabilities, features, held_out))
    possible = list(map(candidates, scores))
    passages, decided = [], []
    for each, indices in zip(meetings, possible, strict=True):
        passages.append(models.states_of([passage_pair(each.remarks, n) for n in indices]))
        decided.append([each.roles[n] == Role.DECISION for n in indices])
    passage, held_out = fit(passages, decided, _C_PASSAGE)
    scored = list(
        zip(meetings, map(with_passages, scores, possible, passages, held_out), strict=True)
    )
    print(f"First reading alone: {figures(list(zip(meetings, scores, strict=True)), DECIDES)}")
    for threshold in (0.3, 0.4, DECIDES, 0.5, 0.6):
        print(f"At {threshold}{' (in use)' * (threshold == DECIDES)}: {figures(scored, threshold)}")
    np.savez_compressed(HEADS_FILE, alone=alone, in_context=in_context, passage=passage)


if __name__ == "__main__":
    main()
