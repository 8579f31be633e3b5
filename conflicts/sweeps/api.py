"""API routes for sweeps."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired
from uuid import UUID

from django.http import HttpRequest
from ninja import Body, Router, Status
from pydantic import BaseModel, Field, StrictBool
from typing_extensions import TypedDict

from conflicts.proposals.api import ConflictIds
from conflicts.sweeps.tasks import start_sweep_job, sweep_as_json, sync_with_job, wait_for_sweep
from decisions.accounts.access import Level
from decisions.ledger.drafts import Name, Phrases
from decisions.web.api import access_of, answer_once, shaped

router = Router(tags=["Sweeps"])
_MAX_LISTED = 100


class Compared(TypedDict):
    documents: int
    decisions: int
    statements: int
    pairs: int
    pairs_read: int
    pairs_unread: int
    sections_read: NotRequired[Annotated[int, Field(description="By the language model.")]]
    sections_unread: NotRequired[int]


class LeftOut(TypedDict):
    reason: str
    count: int
    documents: Annotated[list[str], Field(description="The first few paths.")]


class QuotedPassage(TypedDict):
    """A document's has `path` and `line`, and a decision's has `seq`."""

    source: str
    path: str | None
    line: int | None
    seq: int | None
    quote: str


class SweepResult(TypedDict):
    id: int
    status: Literal["waiting", "running", "done", "failed"]
    since: str
    paths: list[str]
    same_tags: bool
    percent: int
    targets: int
    suppressed: int
    problems: list[str]
    method: str | None
    compared: Compared | None
    left_out: list[LeftOut]
    notices: list[str]
    worth_a_look: Annotated[list[list[QuotedPassage]], Field(description="Pairs that came close.")]
    started_at: datetime
    conflicts: ConflictIds
    seen_again: ConflictIds


class SweepList(TypedDict):
    count: int
    sweeps: list[SweepResult]


class StartedJob(TypedDict):
    job: UUID


class SweepRequest(BaseModel):
    since: Name | None = None
    paths: Phrases | None = None
    same_tags: StrictBool | None = None


_DEFAULTS = SweepRequest()


def _prefers_async(request: HttpRequest) -> bool:
    preferences = request.headers.get("Prefer", "").lower().split(",")
    return "respond-async" in (each.partition(";")[0].strip() for each in preferences)


@router.post("/{slug}/sweeps", response={201: shaped(SweepResult), 202: shaped(StartedJob)})
def start_sweep(request: HttpRequest, slug: str, body: Body[SweepRequest] = _DEFAULTS) -> Status:
    """Sweep the paths given, else what changed within `since`. Answers when it is done.

    With `Prefer: respond-async` it answers 202 at once, with the id of its `job`.
    """
    access = access_of(request, Level.CONTRIBUTE)
    since, paths = body.since or "", body.paths or []

    def start() -> dict[str, Any]:
        job = start_sweep_job(
            access.project,
            since=since,
            paths=paths,
            same_tags=bool(body.same_tags),
            user=access.user,
        )
        return {"id": job.arguments["sweep"], "job": job.id}

    # Only the sweep's id is stored for a repeated request: the sweep is too slow to run under the
    # lock.
    started = answer_once(request, access.project, body, start).value
    if _prefers_async(request):
        return Status(202, {"job": started["job"]})
    sweep = access.project.sweeps.get(pk=started["id"])
    wait_for_sweep(sweep)
    return Status(201, sweep_as_json(sweep))


@router.get("/{slug}/sweeps", response=shaped(SweepList))
def list_sweeps(request: HttpRequest, slug: str) -> dict[str, Any]:
    """The latest first."""
    sweeps = access_of(request, Level.VIEW).project.sweeps.order_by("-pk")
    latest = list(sweeps[:_MAX_LISTED])
    for sweep in latest:
        sync_with_job(sweep)
    return {"count": sweeps.count(), "sweeps": [sweep_as_json(sweep) for sweep in latest]}
