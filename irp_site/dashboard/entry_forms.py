"""The small forms of a decision: add a note, retire, reject, complete, and finish a review."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from conflicts.proposals.sign_off.views import ask_to_retire
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, NotFound, Refusal, Stale, validated
from decisions.ledger import changes
from decisions.ledger.corrections import (
    as_seen,
    count_changes,
    record_review,
    require_as_seen,
    require_correctable,
)
from decisions.ledger.drafts import Draft
from decisions.ledger.identity import proposer_of, versions_of
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at
from decisions.ledger.payloads import PLAN_TYPES
from decisions.models import Record
from decisions.web.forms import (
    DayField,
    PlainForm,
    SeenField,
    TextArea,
    replace_instead,
)
from decisions.web.guards import project_page, take_draft, user_of

# Each action: its verb, what it does, and the question that it asks.
_REMARKS = {
    "note": ("Add a note to", "A note adds context and changes nothing.", "Your note"),
    "retire": (
        "Retire",
        "It leaves force and nothing replaces it. It stays in the ledger, marked as retired.",
        "Why does it no longer hold?",
    ),
    "reject": ("Reject", "The proposal stays in the ledger, marked as rejected.", "Why not?"),
    "complete": ("Complete", "It stays in the plan, marked as done.", "What was done?"),
}
# "reject", on one's own proposal.
_WITHDRAWAL = (
    "Withdraw",
    "It stops waiting, and stays in the ledger among the rejected proposals.",
    "Why do you withdraw it?",
)
_SUCCESS_MESSAGES = {
    "note": "Your note is added.",
    "retire": "Retired {id}. It no longer holds.",
    "reject": "Rejected {id}. It no longer waits for a decision.",
    "withdraw": "Withdrew {id}. It no longer waits for a decision.",
    "complete": "Marked {id} as done.",
}
_NOTE_LINKS = {"note": "about", "reject": "rejects", "complete": "completes"}


class RemarkForm(PlainForm):
    field_for_key = {"reason": "what"}

    what = TextArea(max_length=limits.WHAT_CHARS, rows=4)


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def remark(request: HttpRequest, access: Access, seq: int, action: str) -> HttpResponse:
    if action not in _REMARKS:
        raise NotFound("There is nothing at this address.")
    record = at(access.project, seq)
    is_protected = record.type == "decision" and access.project.protected_domain(record.fields)
    if action == "retire" and is_protected:
        return ask_to_retire(request, access, record)
    is_own = action == "reject" and proposer_of(versions_of(record)[0]) == user_of(request).pk
    verb, effect, question = _WITHDRAWAL if is_own else _REMARKS[action]
    form, status = RemarkForm(request.POST or take_draft(request)), 200
    form.fields["what"].label = question
    form.fields["what"].initial = "Done." if action == "complete" else None
    form.fields["what"].widget.attrs["autofocus"] = True
    if request.method == "POST" and form.is_valid():
        try:
            _record_remark(access, record, action, form)
        except Refusal as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            message = _SUCCESS_MESSAGES["withdraw" if is_own else action]
            messages.success(request, message.format(id=record.short_name))
            return redirect(record)
    context = {"record": record, "form": form, "verb": verb, "effect": effect, "action": action}
    return render(request, "dashboard/remark.html", context, status=status)


def _record_remark(access: Access, record: Record, action: str, form: forms.Form) -> None:
    project, user, content = access.project, access.user, form.cleaned_data["what"]
    if not record.id:
        raise BadInput("This entry was imported without an id, so nothing can refer to it.")

    if action == "retire":
        changes.retire(project, record.id, reason=content, user=user, source="web")
    else:
        note = {
            "type": "note",
            "what": content,
            _NOTE_LINKS[action]: record.id,
            "source": "web",
        }
        changes.record_draft(project, validated(Draft, note), user=user)


class ReviewForm(PlainForm):
    review_on = DayField(
        label="Next review on", required=False, help_text="Leave it empty for no further review."
    )
    reason = TextArea(
        label="What did you find?", required=False, max_length=limits.WHY_CHARS, rows=3
    )
    seen = SeenField()


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def review_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    record, today, status = at(access.project, seq), access.project.today(), 200
    if record.type in PLAN_TYPES:
        return replace_instead(request, record)
    if request.method != "POST":
        require_correctable(record)
    # Keep a review date that is not yet near, unless the user changes it.
    planned = None if record.review_state else record.review_on
    form = ReviewForm(
        request.POST or None, initial={"review_on": planned, "seen": str(count_changes(record))}
    )
    form.fields["review_on"].widget.attrs["min"] = today.isoformat()
    if form.is_valid() and (form.cleaned_data["review_on"] or today) < today:
        form.add_error("review_on", "This day has passed. Choose a later one, or leave it empty.")
    if form.is_valid():
        try:
            _record(access, seq, form)
        except Refusal as refusal:
            if isinstance(refusal, Stale):
                record = at(access.project, seq)
                form = ReviewForm(_merge_concurrent_review(request.POST, form, record))
            form.refuse(refusal)
            status = refusal.status
        else:
            messages.success(request, "Recorded that it still holds.")
            return redirect(record)
    return render(request, "dashboard/review.html", {"record": record, "form": form}, status=status)


def _merge_concurrent_review(posted: QueryDict, form: ReviewForm, current: Record) -> QueryDict:
    """What was sent, with a colleague's review date unless the person chose another."""
    data, former = posted.copy(), as_seen(current, form.cleaned_data["seen"])
    is_left_alone = form.cleaned_data["review_on"] in (None, former.review_on)
    if is_left_alone and current.review_on != former.review_on:
        data["review_on"] = str(current.review_on or "")
    data["seen"] = str(count_changes(current))
    return data


def _record(access: Access, seq: int, form: ReviewForm) -> None:
    project, user = access.project, access.user
    day, reason = form.cleaned_data["review_on"], form.cleaned_data["reason"]

    with locked(project):
        require_as_seen(at(project, seq), form.cleaned_data["seen"])
        record_review(project, seq, day, reason=reason, user=user, source="web")
