"""The inputs and results of a check, and the interface that it needs from the models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from decisions.search.vectors import Vector, VectorIndex, Views

Span = tuple[int, int]
Basis = Literal["rule", "meaning", "language_model"]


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
    """An earlier entry that a check shows, as a warning or as merely related."""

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
    near_copy: bool = False  # nearly the same text, so the spans mark what differs
    basis: Basis = "rule"
    rule: str | None = None  # the id of the rule that raised it
    is_exact: bool = False  # raised by a rule that no model may overrule
    method: str = ""  # of the check that found it
    # What the model read of the proposal's `why` and of the earlier one's, if anything.
    whys_read: tuple[str, str] = ("", "")
    quotes: tuple[str, str] | None = None  # the language model's, of the proposal and the earlier
    dismissed: int = 0  # the number of the conflict in which someone dismissed this pair

    @property
    def warns(self) -> bool:
        return self.level == "conflict"


class CloseProposal(NamedTuple):
    """An earlier proposal that waits or was rejected, and is close to the checked text."""

    id: str
    seq: int
    what: str
    status: Literal["proposed", "rejected"]
    reason: str  # why it was rejected
    proposed_by: str
    day: date | None  # when it was rejected, or else proposed
    closeness: float


class Abandoned(Exception):
    """Raised to cancel a check whose caller no longer needs the result."""


@dataclass(frozen=True)
class Outcome:
    """The result of one check."""

    matches: list[Match]
    checked: int  # how many entries the proposal was compared with
    superseded: int  # how many decisions were skipped as no longer in force
    method: str = "ranked"  # the method that actually ran
    notice: str = ""  # why the check fell back from the requested method, if it did
    needs_model: bool = False  # the model skipped some entries, so it must run again later
    proposals: Sequence[CloseProposal] = ()
    language_model_failed: bool = False  # so this is the local check's result

    def ran_as(self, method: str, notice: str = "", needs_model: bool = False) -> "Outcome":
        return replace(self, method=method, notice=notice, needs_model=needs_model)

    def with_matches(self, matches: list[Match]) -> "Outcome":
        return replace(self, matches=matches)

    @property
    def warnings(self) -> list[Match]:
        return [match for match in self.matches if match.warns]


class Models(Protocol):
    """The embedding model (`vector`, `word_vectors`) and the inference model (`states`)."""

    @property
    def vector(self) -> Callable[[str], Vector]: ...

    @property
    def states(self) -> Callable[[str, str], NDArray[np.float16]]: ...

    def word_vectors(self, words: Sequence[str]) -> NDArray[np.float32]: ...


class BatchModels(Models, Protocol):
    """Models that also take several texts, or several pairs, in one call."""

    @property
    def vectors(self) -> Callable[[tuple[str, ...]], Views]: ...

    @property
    def states_of(self) -> Callable[[tuple[tuple[str, str], ...]], NDArray[np.float16]]: ...


class Readers(NamedTuple):
    """What the check by meaning needs: the models, and the stored vectors of the entries."""

    models: BatchModels
    vectors: VectorIndex
    # Called before each slow step. If it returns False, the check raises `Abandoned`.
    wanted: Callable[[], bool] = lambda: True
