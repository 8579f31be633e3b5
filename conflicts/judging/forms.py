"""The forms for deferring and for reporting a conflict."""

from typing import Any, Self, cast

from django import forms
from django.http import HttpRequest, QueryDict

from conflicts.judging.reporting import Report
from conflicts.kinds import kind_choices, question_for
from conflicts.plan.plan import has_plan
from decisions import limits
from decisions.errors import BadInput, validated
from decisions.ledger.lookup import find
from decisions.ledger.payloads import PLAN_TYPES
from decisions.models import Project
from decisions.web.forms import TextArea
from decisions.web.picker import EntriesPicker, EntryPicker, PickerForm

_SIDE_TYPES = ("decision", "proposal", *PLAN_TYPES)


class DeferralForm(PickerForm):
    """The part of "Decide later" that says which entries have to wait."""

    blocks = EntriesPicker(
        label="What does it block?",
        help_text="Optional.",
        types=("decision", "proposal", *PLAN_TYPES),
    )

    def __init__(self, project: Project, posted: QueryDict) -> None:
        super().__init__(posted or None)
        self.project = project


def _words() -> TextArea:
    return TextArea(
        label="The words that conflict",
        rows=2,
        required=False,
        help_text="Leave this empty to quote the whole decision.",
    )


class ReportForm(PickerForm):
    """Reports a conflict that the check missed."""

    field_for_key = {
        f"evidence.{number}.{part}": f"{part}_{side}"
        for number, side in enumerate("ab")
        for part in ("source", "quote")
    }

    source_a = EntryPicker(label="One side", types=_SIDE_TYPES, documents=True)
    quote_a = _words()
    source_b = EntryPicker(label="The other side", types=_SIDE_TYPES, documents=True)
    quote_b = _words()
    kind = forms.ChoiceField(label="What kind of conflict?")
    question = TextArea(
        label="What should someone decide?",
        rows=2,
        required=False,
        max_length=limits.WHAT_CHARS,
        help_text="Optional. Ask it so that neither side is favoured: Is the limit 30 or 50?",
    )

    @classmethod
    def for_request(cls, request: HttpRequest, project: Project, initial: dict[str, Any]) -> Self:
        form = super().for_request(request, project, initial)
        kinds = kind_choices(with_plan=has_plan(project))
        cast(forms.ChoiceField, form.fields["kind"]).choices = kinds
        return form

    def as_report(self, project: Project) -> Report:
        values = self.cleaned_data
        a, b = (self._quote(project, side) for side in "ab")
        evidence = [
            {"source": values["source_a"], "quote": a},
            {"source": values["source_b"], "quote": b},
        ]
        question = values["question"] or question_for(values["kind"], (a, b), ("", ""))
        return validated(Report, values | {"evidence": evidence, "question": question})

    def _quote(self, project: Project, side: str) -> str:
        source, quote = self.cleaned_data[f"source_{side}"], self.cleaned_data[f"quote_{side}"]
        if quote:
            return str(quote)
        if record := find(project, source):
            return record.title
        key = f"evidence.{'ab'.index(side)}.quote"
        raise BadInput(f"cannot be empty. Copy the words from one line of {source}.", field=key)
