"""The bar under the list of decisions, which changes the selected ones, and its Undo."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.html import format_html

from decisions import limits
from decisions.accounts.people import Roster
from decisions.bulk_edits import (
    FIELD_NAMES,
    Outcome,
    Skip,
    counted,
    described,
    edit_entries,
    undo_edit,
)
from decisions.errors import BadInput, Stale
from decisions.models import Project
from decisions.web.forms import DayField, PlainForm, on_screen
from decisions.web.guards import user_of

_POSITION = "[0-9]{1,9}"
_INCOMPLETE = "This form is incomplete. Open the page again."


class PositionsField(forms.Field):
    """One value may list several positions, so that "Select all" works without JavaScript."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        parts = [part for each in value or () for part in each.split(",")]
        if not all(re.fullmatch(_POSITION, part) for part in parts):
            raise forms.ValidationError(_INCOMPLETE)
        return list(map(int, parts))


class BulkEditForm(PlainForm):
    entry = PositionsField(required=False)
    position = forms.IntegerField(
        widget=forms.HiddenInput, error_messages=dict.fromkeys(("required", "invalid"), _INCOMPLETE)
    )
    owner = forms.CharField(label="Owner", required=False, max_length=limits.NAME_CHARS)
    domain = forms.CharField(label="Domain", required=False, max_length=limits.NAME_CHARS)
    review_on = DayField(label="Review on", required=False)


def apply_edit(request: HttpRequest, project: Project, form: BulkEditForm) -> None:
    """Says what was done in a message, or adds the refusal to the form."""
    values = {name: form.cleaned_data[name] for name in FIELD_NAMES}
    roster = Roster(project)
    values["owner"] = roster.resolved_owner(values["owner"])
    owner = roster.full_names(values["owner"])
    seqs, seen_at = form.cleaned_data["entry"], form.cleaned_data["position"]
    with form.catching_refusals():
        outcome = edit_entries(project, seqs, user=user_of(request), seen_at=seen_at, **values)
        if outcome.changed:
            done = format_html(
                'Set the {} of {}. {}<button class="link" form="undo" name="undo" value="{}-{}">'
                "Undo</button>",
                described([name for name, value in values.items() if value]),
                counted(len(outcome.changed)),
                f"Owned by {owner}. " if owner != form.cleaned_data["owner"] else "",
                outcome.corrections[0],
                outcome.corrections[-1],
            )
            messages.success(request, done)
            _report_outsiders(request, Roster(project), values["owner"])
        _report_skipped(request, outcome)


def apply_undo(request: HttpRequest, project: Project) -> None:
    if not (span := re.fullmatch(f"({_POSITION})-({_POSITION})", str(request.POST["undo"]))):
        raise BadInput(_INCOMPLETE)
    try:
        outcome = undo_edit(project, range(int(span[1]), int(span[2]) + 1), user=user_of(request))
    except (BadInput, Stale) as refusal:
        messages.error(request, on_screen(refusal))
        return
    if outcome.changed:
        messages.success(request, f"Undid the change to {counted(len(outcome.changed))}.")
    _report_skipped(request, outcome)


def _report_outsiders(request: HttpRequest, roster: Roster, owner: str) -> None:
    """An owner may be a team or a customer, so this only points out what may be a typo."""
    for each in roster.people_in(owner):
        if each not in roster.members:
            messages.warning(
                request, f"“{each}” is no member of this project, so they get no notifications."
            )


def _report_skipped(request: HttpRequest, outcome: Outcome) -> None:
    for reason, records in outcome.skipped.items():
        numbers = ", ".join(f"#{each.number}" if each.number else "an entry" for each in records)
        level = messages.INFO if reason is Skip.UNCHANGED else messages.WARNING
        messages.add_message(request, level, f"Skipped {numbers}: {reason.value}.")
