import selectors
import socket
from functools import partial
from typing import Any, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from conflicts.capture import capture
from conflicts.engine.types import Abandoned
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor
from conflicts.plan.forms import PlanForm, replacing_values
from conflicts.plan.plan import plan_of
from conflicts.proposals.check_panel import (
    ask,
    asked_about,
    can_ask,
    check_panel,
    misses_from,
    positions_in,
    require_verdicts_seen,
    verdicts_from,
    while_asking,
    without_outdated_verdicts,
)
from conflicts.proposals.forms import (
    STARTS,
    ProposalForm,
    starting_point,
    suggested_domain,
    takeover_of,
    values_from,
    with_domain_taken,
)
from conflicts.proposals.notes.drafts import mark_kept, require_not_kept
from conflicts.proposals.notes.forms import draft_in_form, proposal_values
from conflicts.proposals.sign_off.approvals import name_approvers
from conflicts.proposals.sign_off.views import ApproversForm
from conflicts.tuning.views import method_context
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, Refusal, Stale
from decisions.ledger import payloads
from decisions.ledger.changes import dating_notices
from decisions.ledger.drafts import Draft
from decisions.ledger.idempotency import first_answer, just_recorded
from decisions.ledger.lookup import at
from decisions.ledger.payloads import PLAN_TYPES
from decisions.ledger.sign_off import AwaitingApproval
from decisions.models import Project, Record, Status
from decisions.search.index_cache import ledger_view
from decisions.web.guards import draft_key, is_fragment, project_page, take_draft

# -- Whether anyone still waits for an answer.


def is_waiting(request: HttpRequest) -> bool:
    """False once the browser has hung up. Only gunicorn shows its socket; elsewhere, True."""
    connection = request.META.get("gunicorn.socket")
    if type(connection) is not socket.socket:  # one wrapped in TLS cannot be peeked at
        return True
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            return not selector.select(0) or connection.recv(1, socket.MSG_PEEK) != b""
    except OSError:
        return False


@project_page(Level.VIEW, methods=("GET", "POST"))
def propose(request: HttpRequest, access: Access) -> HttpResponse:
    project = access.project
    start = starting_point(project, request.GET)
    data = request.POST if request.method == "POST" else take_draft(request)
    form, status = _form(request, project, start, with_domain_taken(data)), 200
    if notes_draft := draft_in_form(request, access):
        form.initial.update(proposal_values(notes_draft))
    if is_fragment(request) and (picker := form.searched_picker(request)):
        return render(request, "web/picker.html", {"field": picker})
    approvers, type = ApproversForm(data, project), request.POST.get("record")
    if type == "decision" and approvers.is_used() and can_ask(form):
        type = "proposal"  # whoever asks for sign-off means to wait for it
    awaited = None
    if type and not is_fragment(request) and form.is_valid() and approvers.suits(type):
        try:
            return _record(request, access, form, approvers, type)
        except Refusal as refusal:
            if start and isinstance(refusal, Stale):
                start = start[0], at(project, start[1].seq)
                form = _form(request, project, start, form.caught_up(*start))
            form.refuse(refusal)
            status = refusal.status
            awaited = refusal.proposal if isinstance(refusal, AwaitingApproval) else None
    try:
        context = _check(request, access, form)
    except Abandoned:
        return HttpResponse(status=204)
    context["plan_type"] = form.type if isinstance(form, PlanForm) else ""
    if is_fragment(request):
        return render(request, "proposals/live_answer.html", context)
    if form.searched_picker(request):
        form.errors.clear()  # a search is no attempt to record
    context |= method_context(project) | {
        "form": form,
        "awaited": awaited,
        "notes_draft": notes_draft,
        "approvers": approvers if _can_name_approvers(access, start, approvers) else None,
        "draft_key": draft_key(request),
        "start": start and {"verb": STARTS[start[0]][0], "record": start[1]},
        "domains": sorted({*project.domain_names.values(), *ledger_view(project).labels("domain")}),
        "was_refused": bool(type),
    }
    return render(request, "proposals/propose.html", context, status=status)


def _can_name_approvers(
    access: Access, start: tuple[str, Record] | None, approvers: ApproversForm
) -> bool:
    """Accepting and reinstating make a decision, and a revised proposal keeps its approvers."""
    if start and (start[0] == "reinstates" or start[1].type == "proposal"):
        return False
    return access.can_contribute and (len(approvers.members) > 1 or approvers.is_used())


def _ask_approvers(access: Access, approvers: ApproversForm, seq: int) -> None:
    # A verdict in the form may have rejected it already.
    if approvers.is_used() and at(access.project, seq).status == Status.PROPOSED:
        name_approvers(access, seq, approvers.naming(), source="web")


def _form(
    request: HttpRequest, project: Project, start: tuple[str, Record] | None, data: QueryDict | None
) -> ProposalForm:
    initial = values_from(*start) if start else {"what": request.GET.get("what", "")}
    type = start[1].type if start else request.GET.get("type", "")
    if type not in PLAN_TYPES:
        form = ProposalForm(data, initial=initial)
    elif start and start[0] != "supersedes":
        raise BadInput(f"A {type} is changed by replacing it.")
    else:
        plan = plan_of(project)
        initial = replacing_values(start[1], plan) if start else initial
        form = PlanForm(data, initial=initial | {"type": type}, type=type, plan=plan)
    form.project = project
    if start:
        form.start_from(*start)
    return form


def _check(request: HttpRequest, access: Access, form: ProposalForm) -> dict[str, Any]:
    if form.is_bound:
        form.is_valid()
    values = form.draft_values() if form.is_bound else form.initial
    if not values.get("what"):
        typed = form.is_bound and form["what"].value() and form["what"].value().strip()
        return {"check_error": form["what"].errors[0]} if typed else {}
    try:
        draft = form.draft()
    except BadInput as refusal:
        return {"check_error": form.error_message(refusal)}
    fields, live = draft.written(), is_fragment(request)
    panel = check_panel(
        access.project,
        fields,
        cast(QueryDict, form.data) if form.is_bound else QueryDict(),
        quick=live and request.POST.get("answer") != "full",
        wanted=partial(is_waiting, request) if live else None,
    )
    return {
        "check": panel,
        "suggested_domain": suggested_domain(access.project, fields, panel),
        "replacing": fields.get("supersedes", []),
        "is_accepting": bool(draft.accepts),
        "can_ask": can_ask(form),
        "takeovers": [takeover_of(card.record, draft) for card in panel["warnings"]],
        "afresh": positions_in(request.POST, "afresh"),
        "dating_notices": dating_notices(access.project, fields),
    }


def _record(
    request: HttpRequest, access: Access, form: ProposalForm, approvers: ApproversForm, type: str
) -> HttpResponse:
    access.require(Level.CONTRIBUTE)
    project, user = access.project, access.user
    notes_draft = draft_in_form(request, access)

    def before_writing() -> None:
        form.require_start_unchanged()
        require_not_kept(notes_draft)

    def after_writing(seq: int) -> None:
        _ask_approvers(access, approvers, seq)
        mark_kept(notes_draft, seq)

    earlier = asked_about(project, form, request.POST)
    defaults = {"type": "proposal" if earlier else type}
    if defaults["type"] == "decision" and user:
        defaults["confirmed_by"] = user.get_username()
    posted = without_outdated_verdicts(request.POST)
    draft, verdicts = form.draft(**defaults), verdicts_from(posted)
    verdicts = while_asking(verdicts, earlier) if earlier else verdicts
    key = _submission_key(form, draft, verdicts)
    if key and approvers.is_used():
        key = payloads.digest([key, approvers.naming().model_dump(mode="json")])
    is_new = key and not first_answer(project, user=user, key=key)
    if is_new and (same := just_recorded(project, draft, user)):
        seq, said = same.seq, f"Recorded as {same.id} already, so nothing was added."
        if approvers.is_used():
            _ask_approvers(access, approvers, seq)
            said = f"Recorded as {same.id} already. Its approvers are saved."
    else:
        require_verdicts_seen(posted)
        answer = capture(
            project,
            draft,
            Actor.now(user),
            key=key,
            verdicts=verdicts,
            missed=misses_from(posted, verdicts),
            afresh=positions_in(posted, "afresh"),
            before_writing=before_writing,
            after_writing=after_writing,
        )
        seq, said = answer["seq"], f"Recorded as {answer['id']}."
        for notice in answer.get("notices", ()):
            messages.warning(request, notice)
    # The tag tells the browser which draft to forget.
    messages.success(request, said, extra_tags=draft_key(request))
    if type != request.POST["record"] and at(project, seq).is_live:
        messages.info(request, "You asked for sign-off, so it is saved as a proposal, and waits.")
    if earlier:
        ask(request, at(project, seq), earlier)
    is_plan = isinstance(form, PlanForm)
    reply = redirect("plan", project.slug) if is_plan else redirect("entry", project.slug, seq)
    if notes_draft:
        mark_kept(notes_draft, seq)  # also where it was recorded already
        reply = redirect(notes_draft.notes)
    if request.headers.get("Prefer") == "return=minimal":
        reply.status_code = 204  # a script cannot read where a redirect leads
    return reply


def _submission_key(form: ProposalForm, draft: Draft, verdicts: dict[int, Verdict]) -> str:
    """Made of what would be recorded. The rest of the form changes with each check."""
    if not (submission := form.cleaned_data["submission"]):
        return ""
    outcomes = sorted((seq, verdict.outcome) for seq, verdict in verdicts.items())
    return payloads.digest([submission, draft.written(), outcomes])
