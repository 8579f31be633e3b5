"""The proposal form for a milestone, a requirement or a task."""

from typing import Any, cast

from django import forms
from django.http import QueryDict

from conflicts.plan.plan import Item, Plan
from conflicts.proposals.forms import ProposalForm, values_from
from decisions.ledger.payloads import text, texts
from decisions.models import Record
from decisions.web.forms import DayField, ListField
from decisions.web.picker import EntriesPicker, EntryPicker

PRIORITIES = {"must": "Must", "should": "Should", "could": "Could", "wont": "Won't"}
# Each type: its question, an example answer, and the fields of its own.
_TYPES = {
    "milestone": ("What is the milestone?", "Public beta", ("due", "capacity_days")),
    "requirement": (
        "What is required?",
        "Members can pay by card",
        ("priority", "milestone", "effort_days", "category"),
    ),
    "task": (
        "What is to be done?",
        "Build the checkout page",
        ("effort_days", "milestone", "category", "serves", "depends_on", "files"),
    ),
}
_LINKS = ("milestone", "serves", "depends_on")
_WIDE = (*_LINKS, "files")
_RARE = ("alternatives", "limits", "review_on", "amends")


def _days() -> forms.FloatField:
    return forms.FloatField(required=False, min_value=0, max_value=100_000)


class PlanForm(ProposalForm):
    due = DayField(required=False)
    capacity_days = _days()
    priority = forms.ChoiceField(choices=[("", "Not set"), *PRIORITIES.items()], required=False)
    effort_days = _days()
    category = forms.CharField(required=False, widget=forms.TextInput({"list": "categories"}))
    milestone = EntryPicker(types=("milestone",), required=False)
    serves = EntriesPicker(types=("requirement",), lists_newest=True)
    depends_on = EntriesPicker(types=("task",), lists_newest=True)

    def __init__(
        self, data: QueryDict | None, *, initial: dict[str, Any], type: str, plan: Plan
    ) -> None:
        super().__init__(data, initial=initial)
        # Not declared above, as a form's `files` are its uploads.
        self.fields["files"] = ListField(
            required=False, lines=True, help_text="Paths, folders or globs, one on each line."
        )
        question, example, self._own = _TYPES[type]
        self.type = type
        self.fields["what"].label = question
        self.fields["what"].widget.attrs["placeholder"] = f"Such as: {example}"
        self.fields["why"].widget.attrs["rows"] = 2
        if type == "requirement":
            self.fields["effort_days"].help_text = "The sum of its tasks', if left empty."
        cast(EntryPicker, self.fields["supersedes"]).types = (type,)
        blank = "As its requirements" if type == "task" else "None yet"
        cast(EntryPicker, self.fields["milestone"]).blank = blank
        self._plan, self.never_offered = plan, texts(initial.get("supersedes"))
        for name in self.fields.keys() - {*ProposalForm.base_fields, *self._own}:
            del self.fields[name]

    def clean(self) -> None:
        """A new link needs its target in force. Those of the entry being replaced may stay."""
        for link in _LINKS:
            new = set(texts(self.cleaned_data.get(link))) - set(texts(self.initial.get(link)))
            if gone := next((i for i in self._plan.items if i.id in new and not i.holds), None):
                self.add_error(link, f"“{gone.what}” is no longer open in the plan: take it off.")

    def short_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._own if name not in _WIDE]

    def link_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _LINKS if name in self._own]

    def rare_fields(self) -> list[forms.BoundField]:
        """Fields shown only when they are carried over from the entry being replaced."""
        return [self[name] for name in _RARE if name in self.carried]

    def draft_values(self) -> dict[str, Any]:
        return super().draft_values() | {"type": self.type}


def replacing_values(record: Record, plan: Plan) -> dict[str, Any]:
    item = Item(record.seq, record.status, record.fields)
    values = values_from("supersedes", record) | {
        "due": item.due,
        "priority": item.priority if item.priority in PRIORITIES else "",
        "category": text(item.fields.get("category")),
        "files": texts(item.fields.get("files")),
    }
    for name, days in (("effort_days", item.effort), ("capacity_days", item.capacity)):
        values[name] = None if days is None else f"{days:g}"
    for link in _LINKS:
        ids = list(dict.fromkeys(each.id for _, each in plan.linked(item, link) if each))
        values[link] = next(iter(ids), "") if link == "milestone" else ids
    return values
