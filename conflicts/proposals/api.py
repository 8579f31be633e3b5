"""API routes for checking, recording and correcting."""

import json
from typing import Annotated, Any, Literal, NotRequired

from django.http import HttpRequest, HttpResponse
from ninja import Router, Status
from pydantic import AliasChoices, Field
from pydantic_core import PydanticSerializationError, to_json
from typing_extensions import TypedDict

from conflicts.capture import capture
from conflicts.checking import as_json, check_fields
from conflicts.engine.types import Basis
from conflicts.judging.recording import Actor
from conflicts.language_model_check import Asker
from conflicts.proposals.corrections import correct
from decisions.accounts.access import Level
from decisions.errors import BadInput
from decisions.ledger.corrections import Correction
from decisions.ledger.drafts import Confidence, Draft, What
from decisions.ledger.lookup import require
from decisions.ml import language_model
from decisions.ml.status import require_models
from decisions.projects import CheckMethod
from decisions.web.api import access_of, shaped
from decisions.web.schemas import Done, Entry, Position, Recorded

ConflictIds = Annotated[list[str], Field(description="Ids of conflicts, such as CONFLICT-001.")]

router = Router(tags=["Proposals"])


class Highlights(TypedDict):
    """Ranges in each text, as a start and an end in code points."""

    proposal: list[tuple[int, int]]
    what: list[tuple[int, int]]


class Quotes(TypedDict):
    """The words on each side that a language model's finding rests on."""

    proposal: str
    earlier: str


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
    dismissed: Annotated[
        str | None, Field(description="The conflict in which someone dismissed this pair, if any.")
    ]
    spans: Highlights
    quotes: Quotes | None


class CheckProposal(TypedDict):
    """A close proposal that waits or was rejected."""

    id: str
    seq: Position
    what: str
    status: Literal["proposed", "rejected"]
    reason: Annotated[str, Field(description="Why it was rejected. Empty while it waits.")]
    proposed_by: str
    date: Annotated[str | None, Field(description="The day it was rejected, or else proposed.")]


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
    proposals: Annotated[list[CheckProposal], Field(description="They do not change `status`.")]


class Captured(Done, Recorded):
    number: Annotated[int, Field(description="The decision's number, or 0 for another type.")]
    check: CheckResult
    conflicts: ConflictIds
    notices: NotRequired[list[str]]


class Corrected(Done, Recorded):
    """`entry` is the corrected decision, and `correction` the new line."""

    correction: Entry
    check: CheckResult
    conflicts: ConflictIds
    notices: NotRequired[list[str]]


class CaptureRequest(Draft):
    """An entry's fields. Unknown fields are stored unchanged."""

    confidence: Confidence = "medium"


class CheckRequest(CaptureRequest):
    what: What = Field(validation_alias=AliasChoices("proposal", "what", "decision"))
    method: CheckMethod | None = None


def _json_response(answer: dict[str, Any], status: int = 200) -> HttpResponse:
    """For plain data, where Ninja's copy and encoder would take a twentieth of the request."""
    try:
        content = to_json(answer)
    except PydanticSerializationError:  # half a surrogate pair, as another server may send
        content = json.dumps(answer).encode()
    return HttpResponse(content, content_type="application/json; charset=utf-8", status=status)


@router.post("/{slug}/check", url_name="check", response=shaped(CheckResult))
def check_proposal(request: HttpRequest, slug: str, body: CheckRequest) -> HttpResponse:
    """Compare a proposal with the decisions in force. Writes nothing."""
    access = access_of(request, Level.VIEW)
    if body.method == "meaning":
        require_models()
    if body.method == language_model.METHOD:
        language_model.require_endpoint(field="method")
        if not language_model.is_chosen(access.project):
            raise BadInput(
                "can be language_model only after an admin of this project has chosen that method, "
                "for the present host, in Settings or by PATCH /settings.",
                field="method",
            )
    outcome = check_fields(
        access.project, body.written(), method=body.method, asker=Asker(access.user)
    )
    return _json_response(as_json(body.what, outcome))


@router.post("/{slug}/capture", url_name="capture", response={201: shaped(Captured)})
def capture_entry(request: HttpRequest, slug: str, body: CaptureRequest) -> HttpResponse:
    """Record an entry. With an `Idempotency-Key` header, sending it twice records it once."""
    only_proposes = body.type == "proposal"
    access = access_of(request, Level.PROPOSE if only_proposes else Level.CONTRIBUTE)
    key = request.META.get("HTTP_IDEMPOTENCY_KEY", "")
    return _json_response(capture(access.project, body, Actor.now(access.user), key=key), 201)


@router.post(
    "/{slug}/decisions/{path:id}/corrections",
    tags=["Ledger"],
    response={201: shaped(Corrected)},
)
def correct_decision(request: HttpRequest, slug: str, id: str, body: Correction) -> Status:
    """Correct a decision or a proposal, which keeps its id. The new text is checked."""
    access = access_of(request, Level.CONTRIBUTE)
    record, key = require(access.project, id), request.headers.get("Idempotency-Key", "")
    return Status(201, correct(record, body, Actor.now(access.user), source="api", key=key))
