"""The pages on which notes are pasted, and their drafts are edited, checked and recorded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from conflicts.engine.types import Abandoned
from conflicts.language_model_check import Asker
from conflicts.models import NotesDraft, PastedNotes
from conflicts.proposals.check_panel import approval_notice, check_panel, is_client_connected
from conflicts.proposals.forms import domain_choices
from conflicts.proposals.notes.drafts import (
    NOTES_KEPT_FOR,
    AlreadyRecorded,
    State,
    draft_from_line,
    own_draft,
    own_notes,
    record_draft,
    recorded_before,
    set_state,
    start_drafts,
)
from conflicts.proposals.notes.forms import (
    DraftForm,
    EditMeetingForm,
    PasteForm,
    as_ledger_draft,
    full_form_url,
)
from conflicts.proposals.notes.parser import lines_of
from conflicts.tuning.views import method_context
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, NotFound, Stale
from decisions.ledger.lookup import at_positions
from decisions.ml.language_model import endpoint, is_chosen
from decisions.ml.status import models_installed
from decisions.models import Project, Record
from decisions.web.guards import is_fragment, project_page

_MAX_RECENT = 10

# The page itself checks this many, by rules. The others are checked one to a request.
_CHECKED_WITH_PAGE, _CHECKED_WITH_LARGE_PROJECTS_PAGE = 10, 1
_LARGE_PROJECT = 5_000  # decisions in force

# Each is the name of a button, whose value is a draft's id, or for "line" a line's number.
_ACTIONS = ("line", "decision", "proposal", "drop", "open", "full_form", "check")


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def from_notes(request: HttpRequest, access: Access) -> HttpResponse:
    data, is_from_title = request.POST.copy(), "from_title" in request.POST
    if is_from_title:  # sent by the proposal form
        data["text"], data["decided_on"] = data.get("what", ""), data.get("timestamp", "")
    form = PasteForm(data if request.method == "POST" else None)
    if form.is_valid():
        notes = start_drafts(access, **form.cleaned_data)
        if is_from_title and not data.get("why"):
            # The tag tells the browser to delete the form's draft, which held only the notes.
            message = "Your notes have moved here from the form."
            messages.info(request, message, extra_tags=str(data.get("draft_key", "")))
        return redirect(notes)
    recent = own_notes(access).annotate(open=Count("drafts", filter=Q(drafts__state=State.OPEN)))
    context = {
        "form": form,
        "recent": recent.order_by("-created_at")[:_MAX_RECENT],
        "reads_cues_only": not (models_installed() or is_chosen(access.project)),
        "days_kept": NOTES_KEPT_FOR.days,
        "sent_to": endpoint() if is_chosen(access.project) else None,
    }
    return render(request, "proposals/notes/paste.html", context)


@dataclass
class DraftCard:
    form: DraftForm
    record: Record | None = None  # what it was recorded as, now or in an earlier paste
    check: dict[str, Any] | None = None
    check_error: str = ""
    approval_notice: str = ""
    awaits_model: bool = False

    @property
    def draft(self) -> NotesDraft:
        return self.form.draft

    @property
    def same(self) -> Record | None:
        duplicate = self.check and self.check["duplicate"]
        return self.record or (duplicate.record if duplicate else None)

    def run_check(self, *, quick: bool, wanted: Callable[[], bool] | None = None) -> None:
        if self.form.errors or not self.draft.what:
            self.check_error = "Mend this draft first." if self.form.errors else "It has no text."
            if self.form.was_edited_elsewhere:
                self.check_error = "This draft was edited in another tab, so this is not saved."
            return
        try:
            fields = as_ledger_draft(self.draft).written()
        except BadInput as refusal:
            self.check_error = self.form.error_message(refusal)
            return
        project = self.draft.notes.project
        asker = None if quick else Asker(self.draft.notes.user)
        panel = check_panel(project, fields, QueryDict(), quick=quick, wanted=wanted, asker=asker)
        self.approval_notice = approval_notice(project, fields, self.draft.notes.user)
        self.awaits_model = panel["model_is_reading"]
        self.check = panel | {"model_is_reading": False}  # no warning is withdrawn in place here


def _cards_for(project: Project, forms: Sequence[DraftForm]) -> list[DraftCard]:
    earlier = recorded_before(project, [form.draft for form in forms])
    records = {
        each.seq: each
        for each in at_positions(
            project,
            sorted({*earlier.values(), *(form.draft.seq for form in forms if form.draft.seq)}),
        )
    }
    return [
        DraftCard(form, records.get(form.draft.seq or earlier.get(form.draft.fingerprint, 0)))
        for form in forms
    ]


def _check_first(cards: Sequence[DraftCard], *, asked: str) -> None:
    """Check the first few drafts by rules. The model reads only the one `asked` for."""
    most, checked = _CHECKED_WITH_PAGE, 0
    for card in (each for each in cards if each.draft.state == State.OPEN):
        is_asked = str(card.draft.pk) == asked
        if is_asked or checked < most:
            card.run_check(quick=not is_asked)
            checked += 1
        if card.check and card.check["checked"] > _LARGE_PROJECT:
            most = _CHECKED_WITH_LARGE_PROJECTS_PAGE


def _whole_notes(notes: PastedNotes, drafts: Sequence[NotesDraft]) -> list[dict[str, Any]]:
    """Each line that has text, with the draft that rests on it and that draft's number."""
    shown = [draft for draft in drafts if draft.state != State.LEFT_OUT]
    numbers = {draft.pk: number for number, draft in enumerate(shown, 1)}
    by_line = {line: draft for draft in reversed(drafts) for line, _ in draft.quotes}
    return [
        {
            "number": number,
            "text": text,
            "draft": (draft := by_line.get(number)),
            "draft_number": draft and numbers.get(draft.pk),
        }
        for number, text in enumerate(lines_of(notes.text), 1)
        if text.strip()
    ]


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def notes_drafts(request: HttpRequest, access: Access, notes_id: UUID) -> HttpResponse:
    """The drafts of one paste. The page is one form, so that any button saves every edit."""
    notes, posted = own_notes(access).filter(pk=notes_id).first(), request.POST
    if not notes:
        raise NotFound("These notes were deleted, are over a week old, or are someone else's.")
    if "delete" in posted:
        notes.delete()
        messages.success(request, "The notes are deleted. What you recorded from them stays.")
        return redirect("from_notes", access.project.slug)
    meeting = EditMeetingForm(notes, posted if "where_decided" in posted else None)
    meeting.save()
    drafts = list(notes.drafts.order_by("pk"))
    shown = [draft for draft in drafts if draft.state != State.LEFT_OUT]
    forms = {str(draft.pk): DraftForm(draft, None if draft.seq else posted) for draft in shown}
    for form in forms.values():
        form.save()
    if is_fragment(request):
        return _live_check(request, access, forms.get(str(posted.get("check"))))
    if request.method == "POST" and (response := _act(request, access, notes, meeting, forms)):
        return response
    project = access.project
    cards = _cards_for(project, list(forms.values()))
    _check_first(cards, asked=request.GET.get("check", ""))
    context = method_context(project) | {
        "notes": notes,
        "meeting": meeting,
        "cards": cards,
        "open_count": sum(card.draft.state == State.OPEN for card in cards),
        "lines": _whole_notes(notes, drafts),
        "left_out_count": len(drafts) - len(shown),
        "domains": domain_choices(project),
    }
    return render(request, "proposals/notes/drafts.html", context)


def _live_check(request: HttpRequest, access: Access, form: DraftForm | None) -> HttpResponse:
    if not form:
        return HttpResponse(status=204)
    [card] = _cards_for(access.project, [form])
    try:
        card.run_check(quick=False, wanted=partial(is_client_connected, request))
    except Abandoned:
        return HttpResponse(status=204)
    return render(request, "proposals/notes/check.html", {"item": card})


def _act(
    request: HttpRequest,
    access: Access,
    notes: PastedNotes,
    meeting: EditMeetingForm,
    forms: dict[str, DraftForm],
) -> HttpResponse | None:
    """Handle the pressed button. Returns None if the page must be shown again with its errors."""
    action = next((name for name in _ACTIONS if name in request.POST), "")
    id = str(request.POST.get(action, ""))
    others = [form for key, form in forms.items() if (action, key) != ("drop", id)]
    if meeting.errors or any(form.errors for form in others):
        return None
    if not action:
        return redirect(notes)
    if action == "line":
        return redirect(draft_from_line(notes, id))
    draft = forms[id].draft if id in forms else own_draft(access, id)
    if action == "full_form":
        return redirect(full_form_url(draft))
    if action == "check":
        return redirect(f"{notes.get_absolute_url()}?check={draft.pk}#draft-{draft.pk}")
    if action in ("drop", "open"):
        set_state(draft, State.DROPPED if action == "drop" else State.OPEN)
        return redirect(draft)
    form = forms.get(id)
    if not draft.seq and not (form and form.is_bound and meeting.is_bound):
        raise BadInput("This form is incomplete. Open the page again.")  # it records what was seen
    if form and (form.was_edited_elsewhere or meeting.was_edited_elsewhere):
        form.add_error(None, "This was edited in another tab. Read it again, and then record it.")
        return None
    return _record(request, access, draft, action, forms[id])


def _record(
    request: HttpRequest, access: Access, draft: NotesDraft, type: str, form: DraftForm
) -> HttpResponse | None:
    if not draft.what and not draft.seq:
        form.add_error("what", "Say what is decided.")
        return None
    defaults = {"type": type}
    if type == "decision" and access.user:
        defaults["confirmed_by"] = access.user.get_username()
    try:
        if draft.seq:  # first, so that a recorded draft shows no validation error
            raise AlreadyRecorded(access.project, draft.seq)
        notices = record_draft(access, draft, as_ledger_draft(draft, **defaults))
    except AlreadyRecorded as refusal:
        notices = [str(refusal)]
    except (BadInput, Stale) as refusal:
        form.refuse(refusal)
        return None
    for notice in notices:
        messages.warning(request, notice)
    return redirect(draft.notes if notices else draft)  # notices are at the top of the page
