"""Names a proposal's approvers, and records their approvals. The last approval accepts it."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any, Literal

from django.contrib.auth.models import User
from pydantic import BaseModel, ConfigDict

from conflicts.capture import capture
from conflicts.checking import check_fields, checked_ahead
from conflicts.engine.types import Match
from conflicts.judging.recording import Actor, conflict_between
from conflicts.proposals.sign_off.requests import carry_out
from decisions.accounts.access import Access, Level
from decisions.accounts.people import members_of
from decisions.errors import BadInput, Forbidden, Stale
from decisions.ledger.append import append, name_of
from decisions.ledger.changes import continuation, require_live
from decisions.ledger.drafts import Day, Names, Why
from decisions.ledger.fields import Act
from decisions.ledger.guard import AwaitingApproval
from decisions.ledger.idempotency import once
from decisions.ledger.identity import author_entry
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at, find_all
from decisions.ledger.payloads import texts, wording_of
from decisions.ledger.protection import required_approvers, required_approvers_line
from decisions.ledger.sign_off import Approver, SignOff, approval_line, approvers_line, sign_off_of
from decisions.models import Record, Token


class ApproverList(BaseModel):
    """The approvers' account names. A `decide_by` that is left out stays, and null removes it."""

    model_config = ConfigDict(extra="forbid")

    users: Names
    decide_by: Day = None


def _require_waiting(record: Record) -> Record:
    if record.type != "proposal":
        raise Stale(f"{record.id or 'This entry'} is not a proposal, so it has no sign-off.")
    if not record.id:
        raise BadInput("This entry was imported without an id, so nothing can refer to it.")
    require_live(record)
    return record


def can_name_approvers(access: Access, sign_off: SignOff) -> bool:
    return access.is_admin or (access.level >= Level.PROPOSE and _is_proposer(access, sign_off))


def name_approvers(
    access: Access, seq: int, approver_list: ApproverList, *, source: str
) -> SignOff:
    """Set the approvers. Those who stay keep their verdicts. An unchanged list records nothing."""
    project = access.project
    with locked(project):
        proposal = at(project, seq)
        before = sign_off_of(proposal)
        if not can_name_approvers(access, before):
            raise Forbidden("Only its proposer or an admin can name a proposal's approvers.")
        _require_waiting(proposal)
        members = {user.get_username(): user.pk for user in members_of(project)}
        approvers = [
            _approver(name, members, before) for name in dict.fromkeys(approver_list.users)
        ]
        approvers += _also_required(before, approvers)
        kept = {each.account for each in approvers}
        dropped = [each for each in before.approvers if each.account not in kept]
        _require_droppable(access, before, dropped, set(members.values()))
        _require_someone_else(access, before, kept)
        day = _day(approver_list, before)
        if (kept, day) == ({each.account for each in before.approvers}, before.decide_by):
            return before
        _require_own_id(proposal)
        append(project, [approvers_line(proposal, approvers, day, source=source)], user=access.user)
        return sign_off_of(proposal)


def _is_proposer(access: Access, sign_off: SignOff) -> bool:
    return access.user is not None and access.user.pk == sign_off.proposer


def _approver(name: str, members: dict[str, int], before: SignOff) -> Approver:
    if name in members:
        return Approver(members[name], name)
    if former := next((each for each in before.approvers if each.name == name), None):
        return former
    raise BadInput(f"names {name}, who is not a member of this project.", field="users")


def _also_required(before: SignOff, named: Sequence[Approver]) -> list[Approver]:
    """A protected domain's approvers who are not yet asked. Those who are cannot be taken off."""
    accounts = {each.account for each in named}
    absent = [each for each in required_approvers(before) if each.account not in accounts]
    if dropped := [each.name for each in absent if before.approver(each.account)]:
        raise Stale(
            f"This changes a protected domain, so {', '.join(dropped)} cannot be taken off. "
            "An admin can change that domain's approvers."
        )
    return absent


def _require_droppable(
    access: Access, before: SignOff, dropped: Sequence[Approver], members: set[int]
) -> None:
    if dropped:
        access.require(Level.CONTRIBUTE)
    for each in dropped:
        # An objection to an earlier wording counts too, or a correction could bypass it.
        is_protected = each.last_verdict == "object" and _is_proposer(access, before)
        if is_protected and not (access.is_admin and each.account not in members):
            raise Stale(
                f"{each.name} has objected, so the proposer cannot take them off. "
                "Settle it with them, or ask an admin who did not propose it."
            )


def _require_someone_else(access: Access, before: SignOff, kept: set[int]) -> None:
    """Stop the proposer from removing all other approvers, which would let them accept it alone."""
    others = {each.account for each in before.approvers} - {before.proposer}
    if others and kept <= {before.proposer} and not access.is_admin:
        raise Stale(
            "Others were asked, so you cannot be left to decide this alone. "
            "Name someone else too, or ask an admin."
        )


def _day(approver_list: ApproverList, before: SignOff) -> date | None:
    day = (
        approver_list.decide_by
        if "decide_by" in approver_list.model_fields_set
        else before.decide_by
    )
    if day and day != before.decide_by and day < before.proposal.project.today():
        raise BadInput("is in the past: give today or a later day.", field="decide_by")
    return day


def _require_own_id(proposal: Record) -> None:
    if proposal.project.records.holders().not_undone().filter(key=proposal.key).count() > 1:
        raise BadInput(f"Several entries have the id {proposal.id}: propose it afresh first.")


class Approval(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Literal["approve", "object"]
    comment: Why | None = None


class UnseenConflicts(Stale):
    """The last approval is refused until its approver has seen these warnings."""

    def __init__(self, warnings: list[Match]) -> None:
        super().__init__("This may conflict with what was decided since it was proposed.")
        self.warnings = warnings


def own_approver(access: Access, sign_off: SignOff) -> Approver | None:
    """The caller as an approver, if they are one and are still a member."""
    approver = sign_off.approver(access.user.pk if access.user else None)
    is_member = approver and members_of(access.project).filter(pk=approver.account).exists()
    return approver if is_member else None


def record_approval(
    access: Access,
    record: Record,
    approval: Approval,
    *,
    source: str,
    key: str = "",
    wording: str | None = None,
    shown: Collection[int] | None = None,
) -> dict[str, Any]:
    """Record an approval or an objection. The last approval puts the proposal in force.

    A page passes `wording`, the digest of the text that it showed, and `shown`, the positions of
    the entries that it warned about. Other callers get the warnings in the result.
    """
    project, is_yes = access.project, approval.verdict == "approve"
    _require_approver(access, sign_off_of(record))
    with checked_ahead(project, [record.fields] if is_yes else [], user=access.user, key=key):

        def write() -> dict[str, Any]:
            with locked(project):
                proposal = _require_waiting(at(project, record.seq))
                if wording_of(proposal.fields) != (wording or wording_of(record.fields)):
                    raise Stale("Its text has changed since you read it. Read it, then answer.")
                return _write(access, proposal, approval, source, shown)

        request = ["approval", record.seq, approval.model_dump()]
        return once(project, user=access.user, key=key, request=request, write=write)


def as_json(sign_off: SignOff) -> dict[str, Any]:
    return {
        "ok": True,
        "id": sign_off.proposal.id,
        "approvers": [{"user": a.name, "verdict": a.verdict or None} for a in sign_off.approvers],
        "approved": len(sign_off.approved),
        "decide_by": sign_off.decide_by and sign_off.decide_by.isoformat(),
    }


def _require_approver(access: Access, sign_off: SignOff) -> Approver:
    if (token := access.caller.token) and token.scope != Token.Scope.FULL:
        raise Forbidden(f"This token is narrowed to '{token.scope}': use a wider one.")
    if (approver := own_approver(access, sign_off)) is None:
        raise Forbidden("Only its approvers can approve this, or object to it.")
    return approver


def _write(
    access: Access, proposal: Record, approval: Approval, source: str, shown: Collection[int] | None
) -> dict[str, Any]:
    project, user, before = access.project, access.user, sign_off_of(proposal)
    if asking := required_approvers_line(before):  # a member has left or returned since
        append(project, [asking], user=user)
        before = sign_off_of(proposal)
    own = _require_approver(access, before)
    is_last = approval.verdict == "approve" and before.missing in ([], [own])
    is_retiring = before.request and before.request["act"] == "retire"
    if is_last and shown is not None and not is_retiring:
        arisen = _arisen_since(proposal)
        if any(match.earlier.seq not in shown for match in arisen):
            raise UnseenConflicts(arisen)
    said = approval.verdict, approval.comment or ""
    [line] = append(
        project, [approval_line(proposal, name_of(user), *said, source=source)], user=user
    )
    result = as_json(sign_off_of(proposal)) | {"approval": line.fields, "decision": None}
    if not is_last:
        return result
    try:
        with locked(project):  # a savepoint, so that the yes stays if the rest has to wait
            captured = _accept(sign_off_of(proposal), user, source)
    except AwaitingApproval as copy:
        notice = (
            f"{copy.proposal.id} has the same text, and still needs a yes from {copy.names}. "
            "Its last yes puts the text in force."
        )
        return result | {"notices": [notice]}
    decision = {name: captured[name] for name in ("id", "seq", "entry") if name in captured}
    checked = {
        name: captured[name] for name in ("check", "conflicts", "notices") if name in captured
    }
    return result | {"decision": decision or None} | checked


def _accept(sign_off: SignOff, user: User | None, source: str) -> dict[str, Any]:
    proposal, request = sign_off.proposal, sign_off.request
    if request and request["act"] != "reinstate":
        return carry_out(sign_off, request, user, source=source)
    draft = continuation(
        proposal,
        Act.ACCEPT,
        accepts=proposal.id,
        supersedes=_to_replace(proposal),
        reinstates=request and request["id"],
        source=source,
    )
    # Not validated: many names may be longer than a typed field allows.
    names = {"confirmed_by": ", ".join(each.name for each in sign_off.approvers)}
    if not proposal.owner and (author := author_entry(proposal).user):
        names["owner"] = name_of(author)  # or else the approvers would own it
    return capture(proposal.project, draft.model_copy(update=names), Actor.now(user))


def _to_replace(proposal: Record) -> list[str]:
    """The targets still in force. A target's successor was not shown to the approvers, so it is
    checked and not replaced.
    """
    ids = texts(proposal.fields.get("would_supersede"))
    targets = find_all(proposal.project, ids)
    return [id for id in ids if id in targets and targets[id].is_live]


def _arisen_since(proposal: Record) -> list[Match]:
    """Current warnings, except those that it was proposed with or that someone has settled."""

    def is_new(match: Match) -> bool:
        known = conflict_between(proposal.project, match.earlier.seq, proposal.seq)
        return known is None or (not known.is_settled and known.position >= proposal.seq)

    return list(filter(is_new, check_fields(proposal.project, proposal.fields).warnings))
