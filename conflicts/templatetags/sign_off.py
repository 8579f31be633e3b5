"""Sign-off, as the pages of a proposal and of its decision show it."""

from typing import Any

from django import template
from django.contrib.auth.models import User

from conflicts.proposals.sign_off.approvals import may_name, own_place
from conflicts.proposals.sign_off.views import ApprovalForm
from decisions.accounts.access import Access
from decisions.accounts.people import members_of, signed_name
from decisions.ledger.lookup import find
from decisions.ledger.sign_off import imported_lines_about, proposal_behind, sign_off_of, wording_of
from decisions.models import Record, Status

register = template.Library()


@register.simple_tag
def sign_off_for(record: Record, access: Access) -> dict[str, Any]:
    """Empty unless the entry is a proposal, or the decision that one became."""
    if (proposal := proposal_behind(record)) is None:
        return {}
    state, members = sign_off_of(proposal), members_of(access.project)
    is_open = record.status == Status.PROPOSED
    shown: dict[str, Any] = {
        "state": state,
        "is_open": is_open,
        "imported": imported_lines_about(proposal),
        "may_name": is_open and may_name(access, state) and (state.lines or members.count() > 1),
    }
    if not state.lines:
        return shown
    accounts = [each.account for each in state.approvers]
    users = User.objects.filter(pk__in=accounts) if access.is_member else []
    names = {user.pk: signed_name(user) for user in users}
    present = set(members.filter(pk__in=accounts).values_list("pk", flat=True))
    own = own_place(access, state) if is_open else None
    return shown | {
        "rows": [
            (each, names.get(each.account, each.name), each.account not in present)
            for each in state.approvers
        ],
        "answers": [line for line in state.lines if line.type == "approval"],
        "is_overdue": is_open and state.decide_by and state.decide_by < access.project.today(),
        "is_reworded": state.approved and wording_of(record.fields) != wording_of(proposal.fields),
        "own": own,
        "is_last": own and state.missing in ([], [own]),
        "form": own and ApprovalForm(None, proposal),
    }


@register.simple_tag
def subject_of_sign_off(line: Record) -> Record | None:
    return find(line.project, line.fields["about"])


@register.simple_tag
def is_owned_by_signers(record: Record) -> bool:
    """Whether a decision names just its real proposer or approvers, so that nobody typed them."""
    if record.type != "decision" or (proposal := proposal_behind(record)) is None:
        return False
    approved = sign_off_of(proposal).approved
    signers = (proposal.entry.recorded_by, ", ".join(each.name for each in approved))
    return bool(approved) and record.owner in signers
