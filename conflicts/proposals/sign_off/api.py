"""API routes for sign-off."""

from datetime import date
from typing import Any, Literal, NotRequired

from django.http import HttpRequest
from ninja import Router, Status
from typing_extensions import TypedDict

from conflicts.proposals.api import CheckResult, ConflictIds
from conflicts.proposals.sign_off.approvals import (
    Approval,
    ApproverList,
    as_json,
    name_approvers,
    record_approval,
)
from decisions.accounts.access import Level
from decisions.ledger.lookup import require
from decisions.web.api import access_of, repeatable, shaped
from decisions.web.schemas import Done, Entry, Recorded

router = Router(tags=["Sign-off"])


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


@router.put("/{slug}/decisions/{path:id}/approvers", response=shaped(SignOffState))
@repeatable(Level.PROPOSE)
def put_approvers(request: HttpRequest, slug: str, id: str, body: ApproverList) -> dict[str, Any]:
    """Name the members whose yes a proposal needs. For its proposer, or an admin."""
    access = access_of(request, Level.PROPOSE)
    return as_json(name_approvers(access, require(access.project, id).seq, body, source="api"))


@router.post("/{slug}/decisions/{path:id}/approvals", response={201: shaped(ApprovalResult)})
def post_approval(request: HttpRequest, slug: str, id: str, body: Approval) -> Status:
    """Approve or object, as one of its approvers. The last yes puts it in force."""
    access = access_of(request, Level.VIEW)
    record, key = require(access.project, id), request.headers.get("Idempotency-Key", "")
    return Status(201, record_approval(access, record, body, source="api", key=key))
