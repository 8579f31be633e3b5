from typing import Any

from django.http import HttpRequest
from ninja import Router, Status

from conflicts.proposals import api as proposals_api
from conflicts.proposals.sign_off.approvals import Approval, Naming, answer, as_json, name_approvers
from decisions.accounts.access import Level
from decisions.ledger.lookup import require
from decisions.web.api import access_of, repeatable, shaped

router = Router(tags=["Sign-off"])


@router.put("/{slug}/decisions/{path:id}/approvers", response=shaped(proposals_api.SignOffState))
@repeatable(Level.PROPOSE)
def put_approvers(request: HttpRequest, slug: str, id: str, body: Naming) -> dict[str, Any]:
    """Name the members whose yes a proposal needs. For its proposer, or an admin."""
    access = access_of(request, Level.PROPOSE)
    return as_json(name_approvers(access, require(access.project, id).seq, body, source="api"))


@router.post(
    "/{slug}/decisions/{path:id}/approvals", response={201: shaped(proposals_api.ApprovalResult)}
)
def post_approval(request: HttpRequest, slug: str, id: str, body: Approval) -> Status:
    """Approve or object, as one of its approvers. The last yes puts it in force."""
    access = access_of(request, Level.VIEW)
    record, key = require(access.project, id), request.headers.get("Idempotency-Key", "")
    return Status(201, answer(access, record, body, source="api", key=key))
