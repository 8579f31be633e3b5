"""The pages on which approvers are named, and on which they answer."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.approving.answering import Approval, UnseenConflicts, answer, own_place
from conflicts.approving.naming import may_name, name_approvers
from conflicts.views.form_verdicts import positions_in
from conflicts.views.sign_off_forms import ApprovalForm, ApproversForm
from decisions.access import Access, Level
from decisions.errors import BadInput, Forbidden, Stale, validated
from decisions.ledger.lookup import at
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Record, Status
from decisions.views.fields import SubmissionField
from decisions.views.guards import project_page, take_draft


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def approvers_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    record, status = at(access.project, seq), 200
    if record.status != Status.PROPOSED:
        messages.info(request, "Only a proposal that waits for a decision can be given approvers.")
        return redirect(record)
    sign_off = sign_off_of(record)
    if not may_name(access, sign_off):
        raise Forbidden("Only its proposer or an admin can name a proposal's approvers.")
    form = ApproversForm(request.POST or None, access.project, sign_off)
    if form.is_valid():
        try:
            name_approvers(access, seq, form.naming(), source="web")
        except (BadInput, Stale) as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            messages.success(request, "The approvers are saved.")
            return redirect(record)
    gone = [each for each in sign_off.approvers if each.account not in form.members]
    context = {"record": record, "form": form, "gone": gone}
    return render(request, "sign_off/approvers.html", context, status=status)


@project_page(Level.VIEW, methods=("GET", "POST"))
def approval_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    """The proposal's own page holds the form. This one shows it again when it needs a look."""
    record, status = at(access.project, seq), 200
    if request.method != "POST" and not (record.is_live and own_place(access, sign_off_of(record))):
        return redirect(record)
    form = ApprovalForm(request.POST or take_draft(request), record)
    context: dict[str, Any] = {"form": form}
    if request.method == "POST" and form.is_valid():
        try:
            return _answered(request, access, record, form)
        except UnseenConflicts as unseen:
            context["warnings"] = unseen.warnings
        except (BadInput, Stale) as refusal:
            form.refuse(refusal)
            status = refusal.status
    return render(request, "sign_off/approval.html", context | {"record": record}, status=status)


def _answered(
    request: HttpRequest, access: Access, record: Record, form: ApprovalForm
) -> HttpResponse:
    said = {"verdict": request.POST.get("verdict"), "comment": form.cleaned_data["comment"]}
    approval = validated(Approval, said)
    reply = answer(
        access,
        record,
        approval,
        source="web",
        key=SubmissionField.key(form),
        wording=request.POST.get("wording"),
        shown=positions_in(request.POST, "shown"),
    )
    for notice in reply.get("notices", ()):
        messages.warning(request, notice)
    if decision := reply["decision"]:
        messages.success(request, f"Everyone has approved. It is in force as {decision['id']}.")
        return redirect("entry", access.project.slug, decision["seq"])
    kind = "approval" if approval.verdict == "approve" else "objection"
    messages.success(request, f"Your {kind} is recorded.")
    return redirect(record)
