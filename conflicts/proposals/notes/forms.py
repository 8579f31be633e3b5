"""The forms for pasted notes and their drafts."""

from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict
from django.urls import reverse

from conflicts.models import NotesDraft
from conflicts.proposals.forms import ProposalForm
from conflicts.proposals.notes.drafts import own_draft
from decisions.accounts.access import Access
from decisions.ledger import payloads
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import label_of
from decisions.limits import NAME_CHARS, NOTES_CHARS, NOTES_LINES, WHAT_CHARS, WHY_CHARS
from decisions.web.forms import DayField, OwnerField, PlainForm, TextArea, WhereDecidedField

SIZE_LIMIT = f"{NOTES_CHARS:,} characters and {NOTES_LINES:,} lines"

_VERSION_CHARS = 8


class MeetingForm(PlainForm):
    """What all the drafts of one paste share."""

    where_decided = WhereDecidedField()
    decided_on = DayField(
        label=label_of("timestamp"), required=False, help_text="Today, if left empty."
    )


class PasteForm(MeetingForm):
    text = TextArea(
        label="Notes or chat",
        rows=14,
        help_text=f"In English, up to {SIZE_LIMIT}.",
        error_messages={"required": "Paste the notes or the chat here."},
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        if len(text) > NOTES_CHARS or len(text.splitlines()) > NOTES_LINES:
            raise forms.ValidationError(f"The most is {SIZE_LIMIT}. Paste one part at a time.")
        return text


class DraftForm(PlainForm):
    # An emptied title is refused when it is recorded, and blocks no other draft.
    what = TextArea(label=label_of("what"), required=False, max_length=WHAT_CHARS, rows=2)
    why = TextArea(label=label_of("why"), required=False, max_length=WHY_CHARS, rows=2)
    domain = forms.CharField(
        label=label_of("domain"),
        required=False,
        max_length=NAME_CHARS,
        widget=forms.TextInput({"list": "domains"}),
    )
    owner = OwnerField()

    def __init__(self, draft: NotesDraft, posted: QueryDict | None = None) -> None:
        self.draft, prefix = draft, f"draft-{draft.pk}"
        data = posted if posted and f"{prefix}-what" in posted else None
        initial = {name: getattr(draft, name) for name in self.base_fields}
        super().__init__(data, prefix=prefix, initial=initial)

    def save(self) -> None:
        if self.is_valid() and self.has_changed():
            NotesDraft.objects.filter(pk=self.draft.pk).update(**self.cleaned_data)
            for name, value in self.cleaned_data.items():
                setattr(self.draft, name, value)


def proposal_values(draft: NotesDraft) -> dict[str, Any]:
    """A draft's values, keyed by the proposal form's field names."""
    notes = draft.notes
    return {
        "what": draft.what,
        "why": draft.why,
        "domain": draft.domain,
        "owner": draft.owner,
        "where_decided": notes.where_decided,
        "timestamp": notes.decided_on.isoformat() if notes.decided_on else "",
    }


def as_ledger_draft(draft: NotesDraft, **defaults: Any) -> Draft:
    """Convert it through the proposal form, so that both pages check and record the same entry."""
    data = QueryDict(mutable=True)
    data.update(proposal_values(draft))
    form = ProposalForm(data)
    form.project = draft.notes.project
    form.is_valid()  # whatever is missing, `draft` refuses by name
    return form.draft(**defaults)


def full_form_url(draft: NotesDraft) -> str:
    # The browser saves drafts by URL. The version stops an old one from overwriting a newer edit.
    version = payloads.digest(proposal_values(draft))[:_VERSION_CHARS]
    query = {"notes_draft": draft.pk, "version": version}
    return reverse("propose", args=[draft.notes.project.slug], query=query)


def draft_in_form(request: HttpRequest, access: Access) -> NotesDraft | None:
    id = request.GET.get("notes_draft")
    return own_draft(access, id) if id else None
