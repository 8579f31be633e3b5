from datetime import date, datetime
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from conflicts.engine.types import Basis
from conflicts.models import Conflict
from decisions.api.answers import Done


class QuotedSide(TypedDict):
    position: str
    quote: str
    source: Annotated[str, Field(description="An entry's id, or a document's path:line.")]


class GivenJudgment(TypedDict):
    outcome: str
    rationale: str
    revisit_on: date | None
    blocks: list[str]
    owner: str
    judged_by: str
    judged_at: datetime
    entries: Annotated[list[int], Field(description="Positions of the entries that it added.")]
    still_clashes: Annotated[bool, Field(description="The check warns of the sides as reworded.")]


class ListedConflict(TypedDict):
    id: str
    question: str
    kind: str
    severity: str
    status: Literal["open", "deferred", "resolved", "dismissed"]
    origin: Conflict.Origin
    reason: str
    matched_on: list[str]
    domain: str
    method: str | None
    basis: Basis | None
    rule: str | None
    model_version: str | None
    closed_because: Conflict.Closed | None
    revisit_on: date | None
    created_at: datetime
    evidence: list[QuotedSide]
    judgments: list[GivenJudgment]


class SingleConflict(ListedConflict):
    """`edit` is there once a line that it quotes has been edited."""

    edit: NotRequired[Literal["agree", "disagree", "removed", "unsure"]]


class ConflictList(TypedDict):
    count: Annotated[int, Field(description="Of all that match, on every page.")]
    conflicts: list[ListedConflict]


class JudgedConflict(Done, GivenJudgment, ListedConflict):
    """The new judgment, and the conflict as it now stands."""

    notices: NotRequired[list[str]]


class PlanFinding(TypedDict):
    rule: str
    entries: list[str]
    message: str


class PlanVerification(TypedDict):
    passed: bool
    findings: list[PlanFinding]
    advice: Annotated[list[PlanFinding], Field(description="These fail nothing.")]


class Blocker(TypedDict):
    """A conflict has `kind` and `status`. A finding in the plan has `rule` and `entries`."""

    id: str
    message: str
    kind: NotRequired[str]
    status: NotRequired[str]
    rule: NotRequired[str]
    entries: NotRequired[list[str]]


class GateResult(TypedDict):
    passed: bool
    blockers: list[Blocker]
