"""Asks "Does this replace …?" when no rule has evidence, but one earlier entry stands out."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import RuleFinding
from conflicts.engine.subjects import Pair, concepts
from conflicts.engine.types import Text
from decisions.search.tokens import is_unspaced

RULE = "replacement"
# Thresholds for short pairs, by sensitivity: title similarity, and the share of words changed.
_NEAR_COPY = {"low": 0.7, "normal": 0.5, "high": 0.35}
_CHANGED_SHARE = {"low": 0.85, "normal": 0.7, "high": 0.4}
# An entry with fewer characters is short: the rules parse nearly all of it.
_LONG_ENTRY_LENGTH = 200
# An entry of this many is a full record, with context and options, which misleads the model.
_RECORD_LENGTH = 480
# The closest candidate is measured against the mean of this many after it.
_RUNNERS_UP = 4
_RATIO_SMOOTHING = 0.05
_MAX_QUOTE_LENGTH = 89

Features = dict[str, float]


def _length(text: Text) -> int:
    return len(text.what) + len(text.why)


def is_long(pair: Pair) -> bool:
    return min(_length(pair.proposal), _length(pair.earlier)) >= _LONG_ENTRY_LENGTH


def are_records(pair: Pair) -> bool:
    return is_long(pair) and max(_length(pair.proposal), _length(pair.earlier)) >= _RECORD_LENGTH


class ReplacementScore(NamedTuple):
    """A linear score of how far the closest of some long records stands out."""

    features: Callable[[Sequence[Candidate]], Features]
    weights: Mapping[str, float]  # by feature
    asks_from: Mapping[str, float]  # by sensitivity
    applies_to: Callable[[Pair], bool] = is_long

    def of(self, candidates: Sequence[Candidate]) -> float:
        values = self.features(candidates)
        return sum(weight * values[name] for name, weight in self.weights.items())


def _word_features(candidates: Sequence[Candidate]) -> Features:
    """The features of the first candidate, which is the closest."""
    first = candidates[0]
    pair, likeness, close = first.pair, first.likeness, first.closeness
    runners_up = sum(each.closeness for each in candidates[1 : 1 + _RUNNERS_UP]) / _RUNNERS_UP
    announces = pair.new.announces_change or pair.new.concepts & pair.lexicon.classes["change"]
    return {
        "lead": close - runners_up,
        "lead_ratio": math.log((close + _RATIO_SMOOTHING) / (runners_up + _RATIO_SMOOTHING)),
        "title": likeness.title,
        "word_pairs": likeness.pairs,  # negative weight: records from one template share many
        "names_title": float(likeness.names_title),
        "announces_change": float(bool(announces)),
        # Negative weight: it is easy to stand out among few candidates.
        "few_runners_up": float(len(candidates) <= _RUNNERS_UP),
    }


# Fitted on public decision logs by training/refit_replacement.py.
BY_WORDS = ReplacementScore(
    _word_features,
    weights={
        "lead": 5.2,
        "lead_ratio": 1.41,
        "title": 0.18,
        "word_pairs": -0.68,
        "names_title": 0.5,
        "announces_change": 0.68,
        "few_runners_up": -1.83,
    },
    asks_from={"low": 3.14, "normal": 2.48, "high": 2.0},
)
BY_MEANING = ReplacementScore(
    _word_features,
    weights={
        "lead": 7.96,
        "lead_ratio": 0.49,
        "title": -0.15,
        "word_pairs": -0.14,
        "names_title": 0.56,
        "announces_change": 0.65,
        "few_runners_up": -2.03,
    },
    asks_from={"low": 2.88, "normal": 2.24, "high": 1.79},
    applies_to=are_records,
)


def _short_change(pair: Pair) -> float:
    """How much of an earlier clause the proposal mentions while announcing a change."""
    changing = [c for c in pair.new.clauses if c.cues.keys() & {"replace", "move", "instead"}]
    return max(
        (
            pair.covered(old.terms, new.terms)
            for new in changing
            for old in pair.old.clauses
            if not new.negated
            and not pair.scopes_differ(new, old)
            and not pair.topics_differ(new, old)
            and not concepts(t for t in new.terms if t.marker == "to") & pair.old.concepts
        ),
        default=0,
    )


def _is_unparsed(pair: Pair) -> bool:
    return not pair.lexicon.english or is_unspaced(pair.new.text)


def may_ask(pair: Pair, sensitivity: str) -> bool:
    """Whether `question` could ask about this short pair, were it the closest."""
    return _is_unparsed(pair) or _short_change(pair) >= _CHANGED_SHARE[sensitivity]


def question(
    candidates: Sequence[Candidate], sensitivity: str, score: ReplacementScore = BY_WORDS
) -> RuleFinding | None:
    """The question about the first (closest) candidate, if it is worth asking."""
    pair = candidates[0].pair
    if pair.new.defers:
        return None
    if score.applies_to(pair):
        asks = score.of(candidates) >= score.asks_from[sensitivity]
    elif _is_unparsed(pair):
        # The rules cannot parse this language, so ask about any near copy.
        asks = candidates[0].likeness.title >= _NEAR_COPY[sensitivity]
    else:
        asks = _short_change(pair) >= _CHANGED_SHARE[sensitivity]
    if not asks:
        return None
    title = pair.earlier.what
    if len(title) > _MAX_QUOTE_LENGTH:
        title = f"{title[: _MAX_QUOTE_LENGTH - 1]}…"
    return RuleFinding(RULE, "overlap", 0, f"Does this replace “{title}”?", [], [])
