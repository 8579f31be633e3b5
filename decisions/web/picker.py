"""Form fields for choosing entries by searching for them. Show one with `web/picker.html`.

A search posts the form to its own page, with or without a script, and the page renders again with
the results. `PickerForm.for_request` builds a form that submits nothing on a search; a page that
acts only on its own buttons needs only to set the form's `project`.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from django import forms
from django.http import HttpRequest

from decisions import limits
from decisions.ledger.lookup import briefs_at, find_briefs, positions_of
from decisions.ledger.payloads import texts
from decisions.models import Project, Record, Status
from decisions.search.filters import Filters, search
from decisions.search.index import Positions
from decisions.search.index_cache import ledger_view
from decisions.web.forms import PlainForm

_MAX_ENTRIES = 6
_MAX_DOCUMENTS = 3
_SEARCH_BUTTON = "picker-search"


class Option(NamedTuple):
    value: str
    record: Record | None = None  # None for a document, or for an id that is not in the project
    is_document: bool = False


class PickerForm(PlainForm):
    project: Project
    never_offered: Sequence[str] = ()  # ids

    @classmethod
    def for_request(cls, request: HttpRequest, project: Project, initial: dict[str, Any]) -> Self:
        if _SEARCH_BUTTON in request.POST:
            form = cls(initial=request.POST.dict())
        else:
            form = cls(request.POST or None, initial=initial)
        form.project = project
        return form

    def searched_picker(self, request: HttpRequest) -> forms.BoundField | None:
        """The picker whose search sent this request."""
        name = str(request.POST.get(_SEARCH_BUTTON))
        return self[name] if isinstance(self.fields.get(name), EntryPicker) else None


class EntryPicker(forms.CharField):
    """Offers entries of these types that are in force or proposed, and gives the chosen id.

    With `documents` it offers those too, and gives a path. The service that takes the value
    checks it, since an entry can leave force while the form is open.
    """

    default_error_messages = {"required": "Search for it, then pick it from the list."}
    takes_several = False
    lists_newest = True  # before anything is searched for
    blank = ""  # the label of the choice that picks nothing

    def __init__(self, *, types: Sequence[str], documents: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.types, self.documents = types, documents

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> "BoundPicker":
        return BoundPicker(form, self, field_name)


class _CheckboxValues(forms.TextInput):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        """A picker always sends an empty value too. One value alone may list ids with commas."""
        sent = data.getlist(name) if hasattr(data, "getlist") else texts(data.get(name))
        return texts(sent[0].split(",") if len(sent) == 1 else sent)


class EntriesPicker(EntryPicker):
    """Gives a list of ids, which may be empty."""

    takes_several = True
    widget = _CheckboxValues

    def __init__(self, *, types: Sequence[str], lists_newest: bool = False, **options: Any) -> None:
        super().__init__(types=types, required=False, **options)
        self.lists_newest = lists_newest

    def prepare_value(self, value: Any) -> str:
        return ", ".join(texts(value))

    def clean(self, value: Any) -> list[str]:
        clean_one = super().clean
        return list(dict.fromkeys(clean_one(id) for id in texts(value)))


class BoundPicker(forms.BoundField):
    form: PickerForm
    field: EntryPicker

    @property
    def query(self) -> str:
        typed = self.form.data if self.form.is_bound else self.form.initial
        return _searchable(typed.get(f"{self.html_name}-search"))[: limits.NAME_CHARS]

    @property
    def is_listing(self) -> bool:
        return bool(self.query) or self.field.lists_newest

    @cached_property
    def chosen(self) -> list[Option]:
        """The selected options, which stay visible during later searches."""
        given = texts(self.data if self.form.is_bound else self.initial)
        values = list(dict.fromkeys(filter(None, map(_searchable, given))))
        records = find_briefs(self.form.project, values)
        return [Option(v, records.get(v), v not in records and self._is_path(v)) for v in values]

    def _is_path(self, value: str) -> bool:
        documents = self.form.project.documents.filter(path=value, removed=False)
        return self.field.documents and documents.exists()

    @cached_property
    def entry_positions(self) -> Positions:
        project, types = self.form.project, ",".join(self.field.types)
        view = ledger_view(project)
        # A pasted id is looked up, which spares a scan of every text.
        named = positions_of(project, [self.query]).get(self.query)
        seqs = search(project, Filters(q="" if named else self.query, type=types))
        seqs = seqs[seqs == named] if named else seqs[seqs <= view.head]
        live = view.having("status", Status.IN_FORCE) | view.having("status", Status.PROPOSED)
        return seqs[live[seqs]]

    @property
    def has_more(self) -> bool:
        return len(self.entry_positions) > _MAX_ENTRIES

    @cached_property
    def found(self) -> list[Option]:
        if not self.is_listing:
            return []
        records = briefs_at(self.form.project, self.entry_positions[:_MAX_ENTRIES].tolist())
        options = [Option(r.id, r) for r in records if r.id and r.id not in self.form.never_offered]
        if self.field.documents and self.query:
            documents = self.form.project.documents.filter(removed=False).order_by("path")
            for word in self.query.split():
                documents = documents.filter(path__icontains=word)
            paths = documents.values_list("path", flat=True)[:_MAX_DOCUMENTS]
            options += [Option(path, is_document=True) for path in paths]
        return options

    @property
    def options(self) -> list[tuple[Option, bool]]:
        """Pairs of an option and whether it is selected."""
        taken = {each.value for each in self.chosen}
        others = [(each, False) for each in self.found if each.value not in taken]
        return [(each, True) for each in self.chosen] + others


def _searchable(value: object) -> str:
    """PostgreSQL refuses a NUL even in a query."""
    return str(value or "").replace("\0", "").strip()
