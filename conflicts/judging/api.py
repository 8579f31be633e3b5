"""API routes for conflicts, verdicts and the gate."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, NotRequired

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Status
from pydantic import Field
from typing_extensions import TypedDict

from conflicts.checking import checked_ahead
from conflicts.engine.types import Basis
from conflicts.gate import gate
from conflicts.judging.effects import entries_to_check
from conflicts.judging.inbox import InboxFilters, filtered
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor
from conflicts.judging.reporting import Report, report
from conflicts.judging.verdicts import conflict_named, judge, notices_of
from conflicts.judging.views import report_response
from conflicts.models import Conflict, Judgment
from conflicts.plan.verification import checklist_of
from conflicts.sweeps.quotes import edit_of
from decisions import limits
from decisions.accounts.access import Level
from decisions.web.api import access_of, answer_once, file_of, repeatable, shaped
from decisions.web.schemas import Done

router = Router(tags=["Conflicts"])


class QuotedSide(TypedDict):
    position: str
    quote: str
    source: Annotated[str, Field(description="An entry's id, or a document's path:line.")]


class GivenJudgment(TypedDict):
    outcome: str
    rationale: str
    revisit_on: date | None
    until: Annotated[date | None, Field(description="The day on which an exception runs out.")]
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


class ConflictQuery(InboxFilters):
    limit: int = Field(default=limits.PAGE_ITEMS, ge=0, le=limits.PAGE_ITEMS)
    offset: int = Field(default=0, ge=0, lt=2**31)


class SentVerdict(Verdict):
    seen: int | None = Field(
        default=None, ge=0, description="How many judgments you have read: 409 if there are more."
    )


def _judgment(judgment: Judgment) -> dict[str, Any]:
    names = ("outcome", "rationale", "revisit_on", "blocks", "owner", "judged_by", "judged_at")
    effects = {"entries": judgment.appended, "still_clashes": judgment.still_clashes}
    return {name: getattr(judgment, name) for name in (*names, "until")} | effects


def _conflict_json(conflict: Conflict) -> dict[str, Any]:
    names = ("kind", "severity", "status", "origin", "reason", "matched_on", "domain")
    raised_by = ("method", "basis", "rule", "model_version")
    return {
        "id": conflict.name,
        "question": conflict.current_question,
        **{name: getattr(conflict, name) for name in names},
        **{name: getattr(conflict, name) or None for name in raised_by},
        "closed_because": conflict.closed_because or None,
        "revisit_on": conflict.revisit_on,
        "created_at": conflict.created_at,
        "evidence": [
            {"position": row.position, "quote": row.quote, "source": row.source}
            for row in conflict.evidence.all()
        ],
        "judgments": [_judgment(judgment) for judgment in conflict.judgments.all()],
    }


@router.get("/{slug}/conflicts", response=shaped(ConflictList))
def list_conflicts(request: HttpRequest, slug: str, query: Query[ConflictQuery]) -> dict[str, Any]:
    """Oldest first."""
    conflicts = filtered(access_of(request, Level.VIEW).project, query).order_by("number")
    page = conflicts.prefetch_related("evidence", "judgments")[query.offset :][: query.limit]
    return {
        "count": conflicts.count(),
        "conflicts": [_conflict_json(conflict) for conflict in page],
    }


@router.post("/{slug}/conflicts", response={201: shaped(ListedConflict)})
@repeatable(Level.CONTRIBUTE)
def report_conflict(request: HttpRequest, slug: str, body: Report) -> Status:
    """Report one that the check missed. Each quote must be in its source, word for word."""
    access = access_of(request, Level.CONTRIBUTE)
    return Status(201, _conflict_json(report(access.project, body, user=access.user)))


@router.get("/{slug}/conflicts/{id}", response=shaped(SingleConflict))
def get_conflict(request: HttpRequest, slug: str, id: str) -> dict[str, Any]:
    """Once a quoted line is edited, `edit` is `agree`, `disagree`, `removed` or `unsure`."""
    conflict = conflict_named(access_of(request, Level.VIEW).project, id)
    edit = edit_of(conflict)
    return _conflict_json(conflict) | ({"edit": edit.result} if edit else {})


@router.get("/{slug}/conflicts/{id}/report", openapi_extra=file_of("text/markdown"))
def get_report(request: HttpRequest, slug: str, id: str) -> HttpResponse:
    """The conflict as a Markdown file."""
    return report_response(conflict_named(access_of(request, Level.VIEW).project, id))


@router.post("/{slug}/conflicts/{id}/judgments", response={201: shaped(JudgedConflict)})
def judge_conflict(request: HttpRequest, slug: str, id: str, body: SentVerdict) -> Status:
    """Give a verdict. The answer is the conflict as it now stands."""
    access = access_of(request, Level.CONTRIBUTE)
    conflict = conflict_named(access.project, id)

    def write() -> Status:
        judgment = judge(conflict, body, Actor.now(access.user), seen=body.seen)
        answer = {"ok": True} | _judgment(judgment) | _conflict_json(conflict)
        notices = notices_of(judgment)
        return Status(201, answer | ({"notices": notices} if notices else {}))

    body.require_complete()
    key = request.headers.get("Idempotency-Key", "")
    with checked_ahead(access.project, entries_to_check(conflict, body), user=access.user, key=key):
        return answer_once(request, access.project, body, write)


@router.get("/{slug}/gate", response=shaped(GateResult))
def get_gate(request: HttpRequest, slug: str) -> dict[str, Any]:
    """Whether anything is waiting for a person."""
    return gate(access_of(request, Level.VIEW).project)


@router.get("/{slug}/plan/verification", tags=["Plan"], response=shaped(PlanVerification))
def get_verification(request: HttpRequest, slug: str) -> dict[str, Any]:
    """The plan's findings, each with its rule and the ids of its entries."""
    return checklist_of(access_of(request, Level.VIEW).project)
