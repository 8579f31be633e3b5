"""The pages and forms for naming approvers, and for approving or objecting."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.proposals.check_panel import positions_in
from conflicts.proposals.sign_off.approvals import (
    Approval,
    ApproverList,
    UnseenConflicts,
    can_name_approvers,
    name_approvers,
    own_approver,
    record_approval,
)
from conflicts.proposals.sign_off.requests import request_retirement
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, Forbidden, Stale, validated
from decisions.ledger.lookup import at
from decisions.ledger.payloads import PLAN_TYPES, wording_of
from decisions.ledger.protection import protection_notice
from decisions.ledger.sign_off import SignOff, sign_off_of, waiting_retirement
from decisions.limits import WHAT_CHARS, WHY_CHARS
from decisions.models import Project, Record, Status
from decisions.web.forms import DayField, MembersField, PlainForm, TextArea
from decisions.web.guards import project_page, take_draft


class ApproversForm(PlainForm):
    field_for_key = {"users": "approvers"}

    decide_by = DayField(label="Decide by", required=False)

    def __init__(self, data: Any, project: Project, sign_off: SignOff | None = None) -> None:
        super().__init__(data)
        self._project, self._day = project, sign_off.decide_by if sign_off else None
        self._members_field = MembersField(project, label="Approvers", required=False)
        self.fields["approvers"] = self._members_field
        if sign_off:
            self.start_from(sign_off)

    def start_from(self, sign_off: SignOff) -> None:
        named = [self.members.get(each.account) for each in sign_off.approvers]
        self.initial = {"approvers": list(filter(None, named)), "decide_by": self._day}

    @cached_property
    def members(self) -> dict[int, str]:
        return {user.pk: user.get_username() for user in self._members_field.members}

    def clean_decide_by(self) -> Any:
        day = self.cleaned_data["decide_by"]
        if day and day != self._day and day < self._project.today():
            raise forms.ValidationError("Give today or a later day.")
        return day

    def is_used(self) -> bool:
        return bool(self["approvers"].value() or self["decide_by"].value())

    def approver_list(self) -> ApproverList:
        users = [user.get_username() for user in self.cleaned_data["approvers"]]
        return validated(
            ApproverList, {"users": users, "decide_by": self.cleaned_data["decide_by"]}
        )

    def suits(self, type: str) -> bool:
        """Whether an entry of this type can be recorded with what is filled in."""
        if self.is_valid() and self.is_used() and type in ("decision", *PLAN_TYPES):
            advice = "Press “Ask for approval” to ask them, or empty these boxes."
            self.add_error("approvers", f"A decision is in force at once, with no wait. {advice}")
        return not self.errors


class ApprovalForm(PlainForm):
    comment = TextArea(
        label="Your reason",
        required=False,
        max_length=WHY_CHARS,
        rows=3,
        help_text="Optional. It goes into the ledger with your answer.",
    )

    def __init__(self, data: Any, proposal: Record) -> None:
        super().__init__(data, auto_id="approval_%s")
        self.fields["comment"].widget.attrs["autofocus"] = True
        self.wording = wording_of(proposal.fields)


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def approvers_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    record, status = at(access.project, seq), 200
    if record.status != Status.PROPOSED:
        messages.info(request, "Only a proposal that waits for a decision can be given approvers.")
        return redirect(record)
    sign_off = sign_off_of(record)
    if not can_name_approvers(access, sign_off):
        raise Forbidden("Only its proposer or an admin can name a proposal's approvers.")
    form = ApproversForm(request.POST or None, access.project, sign_off)
    if form.is_valid():
        try:
            name_approvers(access, seq, form.approver_list(), source="web")
        except (BadInput, Stale) as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            messages.success(request, "The approvers are saved.")
            return redirect(record)
    gone = [each for each in sign_off.approvers if each.account not in form.members]
    context = {"record": record, "form": form, "gone": gone}
    return render(request, "proposals/sign_off/approvers.html", context, status=status)


@project_page(Level.VIEW, methods=("GET", "POST"))
def approval_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    """Handles the form on the proposal's page, and shows it again with errors or warnings."""
    record, status = at(access.project, seq), 200
    if request.method != "POST" and not (
        record.is_live and own_approver(access, sign_off_of(record))
    ):
        return redirect(record)
    form = ApprovalForm(request.POST or take_draft(request), record)
    context: dict[str, Any] = {"form": form, "is_objecting": "object" in request.GET}
    if request.method == "POST" and form.is_valid():
        try:
            return _record(request, access, record, form)
        except UnseenConflicts as unseen:
            context["warnings"] = unseen.warnings
        except (BadInput, Stale) as refusal:
            form.refuse(refusal)
            status = refusal.status
    return render(
        request, "proposals/sign_off/approval.html", context | {"record": record}, status=status
    )


def _record(
    request: HttpRequest, access: Access, record: Record, form: ApprovalForm
) -> HttpResponse:
    values = {"verdict": request.POST.get("verdict"), "comment": form.cleaned_data["comment"]}
    approval = validated(Approval, values)
    result = record_approval(
        access,
        record,
        approval,
        source="web",
        wording=request.POST.get("wording"),
        shown=positions_in(request.POST, "shown"),
    )
    for notice in result.get("notices", ()):
        messages.warning(request, notice)
    if decision := result["decision"]:
        name = at(access.project, decision["seq"]).short_name
        messages.success(request, f"Everyone has approved. It is in force as {name}.")
        return redirect("entry", access.project.slug, decision["seq"])
    kind = "approval" if approval.verdict == "approve" else "objection"
    messages.success(request, f"Your {kind} is recorded.")
    return redirect(record)


class RetirementRequestForm(PlainForm):
    field_for_key = {"reason": "what", "why": "what"}

    what = TextArea(label="Why does it no longer hold?", max_length=WHAT_CHARS, rows=4)


def ask_to_retire(request: HttpRequest, access: Access, record: Record) -> HttpResponse:
    """What "Retire…" shows for a decision in a protected domain."""
    project, user, status = access.project, access.user, 200
    if request.method != "POST" and (waiting := waiting_retirement(record)):
        messages.info(request, f"This request to retire {record.short_name} is already waiting.")
        return redirect(waiting)
    form = RetirementRequestForm(request.POST or take_draft(request))
    if request.method == "POST" and form.is_valid():
        try:
            reason = form.cleaned_data["what"]
            proposal = request_retirement(record, reason=reason, user=user, source="web")
        except (BadInput, Stale) as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            messages.success(request, "Sent for approval. The decision holds until then.")
            return redirect(proposal)
    domain = project.protected_domain(record.fields)
    notice = protection_notice(project, [domain], "retiring this", for_members=True, reader=user)
    context = {"record": record, "form": form, "notice": notice}
    return render(request, "proposals/sign_off/retire.html", context, status=status)
