"""Asks for a decision in a protected domain to be retired or corrected, and does it once approved.

A request is a proposal, so it is approved, discussed and rejected like any other. Its `approvers`
entry says what the last yes does.
"""

from typing import Any

from django.contrib.auth.models import User
from django.utils.text import Truncator

from conflicts.judging.recording import Actor
from conflicts.proposals.corrections import correct
from decisions.errors import BadInput, Stale
from decisions.ledger import payloads
from decisions.ledger.append import append
from decisions.ledger.changes import require_live, retirement
from decisions.ledger.corrections import Correction, correction_line, differences
from decisions.ledger.fields import Act, carried
from decisions.ledger.guard import AwaitedTexts, carrying_out
from decisions.ledger.identity import current_of
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import at, require
from decisions.ledger.payloads import WORDING, Fields
from decisions.ledger.sign_off import Request, SignOff, waiting_retirement
from decisions.models import Record

_TITLE_CHARS = 300


def request_retirement(record: Record, *, reason: str, user: User | None, source: str) -> Record:
    with locked(record.project):
        record = at(record.project, record.seq)
        reason = retirement(record.project, record, reason=reason, source=source)["reason"]
        if waiting_retirement(record):
            raise Stale(f"A request to retire {record.short_name} is already waiting for approval.")
        what = f"Retire {record.short_name}: “{Truncator(record.title).chars(_TITLE_CHARS)}”"
        fields = {"what": what, "why": reason, "domain": record.domain}
        return _propose(record, fields, {"act": "retire", "id": record.id}, user, source)


def request_correction(
    record: Record, correction: Correction, *, user: User | None, source: str
) -> Record:
    """The proposal shows the whole decision as it would read."""
    with locked(record.project):
        record = at(record.project, record.seq)
        changes = correction_line(record, correction, source=source)["changes"]
        fields = payloads.normalised(carried(record, Act.REWORD))
        fields = {n: v for n, v in fields.items() if n not in ("id", "timestamp", "confirmed_by")}
        fields = payloads.with_changes(fields, changes)
        request: Request = {"act": "correct", "id": record.id, "fields": list(changes)}
        if correction.reason:
            request["reason"] = correction.reason
        return _propose(record, fields, request, user, source)


def _propose(
    record: Record, fields: Fields, request: Request, user: User | None, source: str
) -> Record:
    project = record.project
    if not record.id:
        raise BadInput("This entry was imported without an id, so nothing can refer to it.")
    payloads.require_storable(fields)
    awaited = AwaitedTexts(project)
    awaited.allow([record.fields])
    awaited.require_free(fields)
    line = {"confidence": "", "tags": []} | fields
    line |= {"type": "proposal", "would_supersede": [record.id], "source": source}
    line["timestamp"] = fields.get("timestamp") or project.today().isoformat()
    line.pop("id", None)
    return append(project, [line], user=user, request=request)[0]


@requires_lock
def carry_out(
    sign_off: SignOff, request: Request, user: User | None, *, source: str
) -> dict[str, Any]:
    """Retire or correct the decision, and mark the proposal as accepted."""
    proposal, project = sign_off.proposal, sign_off.proposal.project
    target = current_of(require(project, request["id"]))
    require_live(target)
    result: dict[str, Any] = {}
    with carrying_out(sign_off):
        if request["act"] == "retire":
            reason = proposal.fields["why"] or proposal.title
            append(project, [retirement(project, target, reason=reason, source=source)], user=user)
            result["notices"] = [f"Everyone has approved, so {target.short_name} is retired."]
        elif correction := _approved_correction(proposal, target, request):
            result = correct(target, correction, Actor.now(user), source=source)
    names = ", ".join(each.name for each in sign_off.approvers)
    verb = "Retiring" if request["act"] == "retire" else "Correcting"
    note = {
        "type": "note",
        "what": f"{verb} this was approved by {names}, in {proposal.id}.",
        "why": "",
        "tags": [],
        "about": [target.id],
        "accepts": proposal.id,
        "timestamp": project.today().isoformat(),
        "source": source,
    }
    append(project, [note], user=user)
    return result


def _approved_correction(proposal: Record, target: Record, request: Request) -> Correction | None:
    """Takes its values from the proposal, since that is what the approvers read."""
    shown = payloads.as_correctable(proposal.fields)
    wanted = {name: shown.get(name) or None for name in (*WORDING, *request.get("fields", []))}
    changes = differences(target.fields, wanted)
    if "review_on" in changes:
        changes["review_on"] = proposal.review_on
    # Not validated: what is stored may be longer than a typed field allows.
    return Correction.model_construct(reason=request.get("reason"), **changes) if changes else None
