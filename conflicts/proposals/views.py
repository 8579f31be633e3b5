"""The proposal page. One URL serves the page, its live check and its pickers' searches."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.capture import SAVED_AS_PROPOSAL
from conflicts.engine.types import Abandoned
from conflicts.proposals.check_panel import ask_owner_about, proposal_check_context
from conflicts.proposals.forms import domain_choices
from conflicts.proposals.page_form import ProposalPageForm
from conflicts.proposals.submission import Submitted, submit
from conflicts.tuning.views import method_context
from decisions.accounts.access import Access, Level
from decisions.errors import Refusal
from decisions.ledger.protection import domains_of_proposal, protection_notice
from decisions.ledger.sign_off import sign_off_of
from decisions.web.guards import draft_key, is_fragment, project_page, user_of
from decisions.web.resends import handles_resends


@project_page(Level.VIEW, methods=("GET", "POST"))
@handles_resends  # to apply a changed verdict to the entry that is already recorded
def propose(request: HttpRequest, access: Access) -> HttpResponse:
    form, status = ProposalPageForm.for_request(request, access), 200
    if is_fragment(request) and (picker := form.entry.searched_picker(request)):
        return render(request, "web/picker.html", {"field": picker})
    if not is_fragment(request) and form.is_ready_to_record():
        try:
            access.require(Level.CONTRIBUTE)
            submitted = submit(access, form.submission())
        except Refusal as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            _confirm(request, form, submitted)
            return _redirect_after(request, form, submitted)
    try:
        context = proposal_check_context(request, form.entry) | {"plan_type": form.plan_type}
    except Abandoned:
        return HttpResponse(status=204)
    if is_fragment(request):
        return render(request, "proposals/live_answer.html", context)
    if form.entry.searched_picker(request):
        form.entry.errors.clear()  # a search is not an attempt to record
    context |= form.context() | method_context(access.project)
    context |= {"draft_key": draft_key(request), "domains": domain_choices(access.project)}
    return render(request, "proposals/propose.html", context, status=status)


def _confirm(request: HttpRequest, form: ProposalPageForm, submitted: Submitted) -> None:
    record, project = submitted.record, submitted.record.project
    recorded = f"Recorded as {record.short_name if record.number else record.reference}"
    if not submitted.is_duplicate and record.type == "proposal" and record.is_live:
        domains = domains_of_proposal(sign_off_of(record)) if project.domain_approvers else set()
        cause = protection_notice(
            project, domains, "this", for_members=True, reader=record.entry.user
        )
        message = f"{recorded}, and waiting for approval. {cause}".strip()
    elif not submitted.is_duplicate:
        message = f"{recorded}."
    elif form.approvers.is_used():
        message = f"{recorded} already. Its approvers are saved."
    elif submitted.notices:
        message = f"{recorded} already."
    else:
        message = f"{recorded} already, so nothing was added."
    for notice in submitted.notices:
        if not notice.endswith(SAVED_AS_PROPOSAL):  # the message says so
            messages.warning(request, notice)
    # The tag tells the browser which saved draft to delete.
    messages.success(request, message, extra_tags=draft_key(request))
    if earlier := form.asked_about():
        asked = ask_owner_about(record, earlier, author=user_of(request))
        (messages.info if asked.owner else messages.warning)(request, asked.message)


def _redirect_after(
    request: HttpRequest, form: ProposalPageForm, submitted: Submitted
) -> HttpResponse:
    if form.notes_draft:
        response = redirect(form.notes_draft.notes)
    elif form.plan_type:
        response = redirect("plan", submitted.record.project.slug)
    else:
        response = redirect("entry", submitted.record.project.slug, submitted.record.seq)
    if request.headers.get("Prefer") == "return=minimal":
        response.status_code = 204  # a script cannot read where a redirect leads
    return response
