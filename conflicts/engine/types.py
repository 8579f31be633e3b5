"""What goes into a check, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from decisions.search.vectors import Vector, VectorIndex

Span = tuple[int, int]
Basis = Literal["rule", "meaning"]


class Text(NamedTuple):
    """A proposal, or an earlier entry, as the engine sees it."""

    what: str
    why: str = ""
    tags: tuple[str, ...] = ()
    domain: str = ""
    alternatives: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    type: str = "decision"
    id: str = ""
    seq: int = 0


@dataclass
class Match:
    earlier: Text
    level: str  # "conflict" or "related"
    kind: str
    score: float
    reason: str
    matched_on: list[str]
    severity: str | None = None
    in_window: bool = True
    # The parts of each side's `what` to highlight.
    proposal_spans: list[Span] = field(default_factory=list)
    earlier_spans: list[Span] = field(default_factory=list)
    # Where the spans above show a disagreement, these show the subject that both sides share.
    shared_spans: tuple[list[Span], list[Span]] = field(default_factory=lambda: ([], []))
    basis: Basis = "rule"
    rule: str | None = None  # the id of the rule that raised it
    method: str = ""  # of the check that found it

    @property
    def warns(self) -> bool:
        return self.level == "conflict"


class Abandoned(Exception):
    """Nobody waits for this check's answer any more."""


class _Found(NamedTuple):
    matches: list[Match]
    checked: int
    superseded: int


class Outcome(_Found):
    """It unpacks to the three fields above; the rest are attributes only."""

    method = "ranked"  # the one that really ran
    notice = ""  # why that is less than was asked for
    needs_model = False  # the model should have compared more than it did

    def ran_as(self, method: str, notice: str = "", needs_model: bool = False) -> "Outcome":
        self.method, self.notice, self.needs_model = method, notice, needs_model
        return self

    def with_matches(self, matches: list[Match]) -> "Outcome":
        outcome = Outcome(matches, self.checked, self.superseded)
        return outcome.ran_as(self.method, self.notice, self.needs_model)

    @property
    def warnings(self) -> list[Match]:
        return [match for match in self.matches if match.warns]


# -- What the check by meaning needs from outside the engine.


class Models(Protocol):
    @property
    def vector(self) -> Callable[[str], Vector]: ...

    @property
    def states(self) -> Callable[[str, str], NDArray[np.float16]]: ...

    def word_vectors(self, words: Sequence[str]) -> NDArray[np.float32]: ...


class Readers(NamedTuple):
    models: Models
    vectors: VectorIndex
    # Asked before each slow step. Once it says no, the check is abandoned.
    wanted: Callable[[], bool] = lambda: True
