"""Fits the heads that find decisions in notes, and prints cross-validated figures.

The notes in `data/` are model-written and model-labelled. A line's prefix gives its role:
[D] states a final decision, [A] assents, [W] gives the reason, [X] states a decision that is
later taken back, and [R] takes it back.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from conflicts.engine.training.cached_models import CachedModels
from conflicts.proposals.notes.finder import DECIDES, drafts_from
from conflicts.proposals.notes.parser import Remark, lines_of, remarks_in
from conflicts.proposals.notes.roles import (
    HEADS_FILE,
    Heads,
    Matrix,
    Role,
    context_features,
    pairs_for,
    probabilities,
    role_scores,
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
_C_ALONE, _C_IN_CONTEXT = 0.003, 1.0  # inverse strengths of regularisation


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


def _folds(meetings: Sequence[Meeting]) -> Iterator[tuple[list[Meeting], Sequence[Meeting]]]:
    for fold in range(_FOLDS):
        rest = [each for number, each in enumerate(meetings) if number % _FOLDS != fold]
        yield rest, meetings[fold::_FOLDS]


def _logistic(features: Matrix, meetings: Sequence[Meeting], c: float) -> Matrix:
    """Fitted on standardised features, with that scaling folded into the weights."""
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
    roles = [role for each in meetings for role in each.roles]
    model = LogisticRegression(C=c, max_iter=300, tol=1e-3).fit((features - mean) / spread, roles)
    weights = (model.coef_ / spread).T
    return np.vstack([weights, model.intercept_ - mean @ weights]).astype(np.float32)


def _fit_alone(meetings: Sequence[Meeting]) -> Matrix:
    return _logistic(np.vstack([each.states for each in meetings]), meetings, _C_ALONE)


def fit(meetings: Sequence[Meeting]) -> Heads:
    """The second head learns from scores of notes that the first did not see, as it will in use."""
    features, order = [], []
    for rest, held_out in _folds(meetings):
        head = _fit_alone(rest)
        for each in held_out:
            features.append(context_features(each.remarks, probabilities(each.states, head)))
            order.append(each)
    return Heads(_fit_alone(meetings), _logistic(np.vstack(features), order, _C_IN_CONTEXT))


def figures(scored: Sequence[tuple[Meeting, Matrix | None]], threshold: float) -> str:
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
    scored = []
    for rest, held_out in _folds(meetings):
        heads = fit(rest)
        scored += [(each, role_scores(each.remarks, each.states, heads)) for each in held_out]
    print(f"Labels alone: {figures([(each, None) for each in meetings], DECIDES)}")
    for threshold in (0.2, 0.3, 0.4, 0.5, 0.6):
        print(f"At {threshold}{' (in use)' * (threshold == DECIDES)}: {figures(scored, threshold)}")
    heads = fit(meetings)
    np.savez_compressed(HEADS_FILE, alone=heads.alone, in_context=heads.in_context)


if __name__ == "__main__":
    main()
