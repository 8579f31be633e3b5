from datetime import date
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from conflicts.engine.types import Basis
from decisions.api.answers import Done, Entry, Position, Recorded
from decisions.projects import CheckMethod

ConflictIds = Annotated[list[str], Field(description="Ids of conflicts, such as CONFLICT-001.")]


class Highlights(TypedDict):
    """Ranges in each text, as a start and an end in code points."""

    proposal: list[tuple[int, int]]
    what: list[tuple[int, int]]


class CheckMatch(TypedDict):
    """An earlier entry that the proposal conflicts with, or is related to."""

    id: str
    seq: Position
    type: str
    what: str
    why: str
    level: Literal["conflict", "related"]
    kind: str
    basis: Basis
    rule: Annotated[str | None, Field(description="The id of the rule that raised it, if one did.")]
    severity: str | None
    score: Annotated[float, Field(ge=0, le=1)]
    in_window: bool
    matched_on: list[str]
    reason: str
    spans: Highlights


class CheckResult(TypedDict):
    """`verdict`, `match_id`, `matched_on` and `score` describe the first warning, if any."""

    command: Literal["check"]
    status: Literal["conflict", "clear"]
    proposal: str
    checked: int
    superseded: int
    method: Annotated[CheckMethod, Field(description="The one that really ran.")]
    notice: NotRequired[Annotated[str, Field(description="Why less ran than was asked for.")]]
    verdict: NotRequired[Literal["warn"]]
    match_id: NotRequired[str]
    matched_on: NotRequired[list[str]]
    score: NotRequired[float]
    text: Annotated[str, Field(description="A summary in plain text.")]
    matches: list[CheckMatch]


class Captured(Done, Recorded):
    check: CheckResult
    conflicts: ConflictIds
    notices: NotRequired[list[str]]


class Corrected(Done, Recorded):
    """`entry` is the mended decision, and `correction` the new line."""

    correction: Entry
    check: CheckResult
    conflicts: ConflictIds
    notices: NotRequired[list[str]]


class ApproverState(TypedDict):
    user: str
    verdict: Literal["approve", "object"] | None


class SignOffState(Done):
    id: str
    approvers: list[ApproverState]
    approved: int
    decide_by: date | None


class ApprovalResult(SignOffState):
    """The last yes brings `decision`, `check` and `conflicts`."""

    approval: Entry
    decision: Recorded | None
    check: NotRequired[CheckResult]
    conflicts: NotRequired[ConflictIds]
    notices: NotRequired[list[str]]
