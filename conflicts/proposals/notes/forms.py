"""The forms for pasted notes and their drafts."""

import secrets
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict
from django.urls import reverse

from conflicts.models import NotesDraft, PastedNotes
from conflicts.proposals.forms import ProposalForm
from conflicts.proposals.notes.drafts import own_draft
from conflicts.proposals.notes.reading import SIZE_LIMIT, require_within_limit
from decisions.accounts.access import Access
from decisions.errors import BadInput
from decisions.ledger import payloads
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import label_of
from decisions.limits import NAME_CHARS, WHAT_CHARS, WHY_CHARS
from decisions.web.forms import DayField, OwnerField, PlainForm, TextArea, WhereDecidedField

_VERSION_CHARS = 8


class AutosavedForm(PlainForm):
    """Edits a stored row, and never overwrites an edit that this page has not shown.

    `version` holds the page's id and a digest of the values that it was rendered with.
    """

    def __init__(
        self, row: NotesDraft | PastedNotes, posted: QueryDict | None, prefix: str | None = None
    ) -> None:
        self._row = row
        self._stored = {name: getattr(row, name) for name in self.base_fields}
        self.version_name = f"{prefix}-version" if prefix else "version"
        version = str(posted.get(self.version_name, "")) if posted else ""
        self._page, _, self._seen = version.partition(".")
        self.was_edited_elsewhere = False
        super().__init__(posted, prefix=prefix, initial=self._stored)

    @property
    def version(self) -> str:
        return f"{secrets.token_hex(8)}.{_digest(self._stored)}"

    def save(self) -> None:
        if not (self.is_valid() and self.has_changed()):
            return
        is_current = self._seen in ("", _digest(self._stored)) or self._row.edited_in == self._page
        same_row = type(self._row).objects.filter(pk=str(self._row.pk))
        unchanged = same_row.filter(edited_in=self._row.edited_in)
        if is_current and unchanged.update(**self.cleaned_data, edited_in=self._page):
            self._stored = dict(self.cleaned_data)
            for name, value in self._stored.items():
                setattr(self._row, name, value)
            return
        self.was_edited_elsewhere = True
        if _digest(self.cleaned_data) == self._seen:  # nothing was typed here, so show the edit
            self.data = {self.add_prefix(name): value for name, value in self._stored.items()}
            return
        for name in self.changed_data:
            theirs = f"“{self._stored[name]}”" if self._stored[name] else "nothing"
            self.add_error(name, f"Another tab saved {theirs} here. Save again to replace it.")


def _digest(values: dict[str, Any]) -> str:
    # Browsers send line ends as CRLF.
    return payloads.digest([str(values[name] or "").split() for name in sorted(values)])[:16]


class MeetingForm(PlainForm):
    """What all the drafts of one paste share."""

    where_decided = WhereDecidedField()
    decided_on = DayField(
        label=label_of("timestamp"), required=False, help_text="Today, if left empty."
    )


class EditMeetingForm(AutosavedForm, MeetingForm):
    pass


class PasteForm(MeetingForm):
    text = TextArea(
        label="Notes or chat",
        rows=14,
        help_text=f"In English, up to {SIZE_LIMIT}.",
        error_messages={"required": "Paste the notes or the chat here."},
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        try:
            require_within_limit(text)
        except BadInput as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return text


class DraftForm(AutosavedForm):
    # An emptied title is refused when it is recorded, and blocks no other draft.
    what = TextArea(label=label_of("what"), required=False, max_length=WHAT_CHARS, rows=2)
    why = TextArea(
        label=label_of("why"),
        required=False,
        max_length=WHY_CHARS,
        rows=2,
        placeholder="The notes give no reason",
    )
    domain = forms.CharField(
        label=label_of("domain"),
        required=False,
        max_length=NAME_CHARS,
        widget=forms.TextInput({"list": "domains", "placeholder": "Domain"}),
    )
    owner = OwnerField(placeholder="Owner")

    def __init__(self, draft: NotesDraft, posted: QueryDict | None = None) -> None:
        self.draft, prefix = draft, f"draft-{draft.pk}"
        super().__init__(draft, posted if posted and f"{prefix}-what" in posted else None, prefix)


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
