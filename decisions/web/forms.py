"""Form classes and fields that several pages share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from decisions.accounts.people import list_members, members_of, signed_name
from decisions.errors import BadInput, Refusal, Stale
from decisions.ledger import payloads
from decisions.ledger.fields import FIELDS
from decisions.limits import ADDRESS_CHARS
from decisions.models import Project, Record

# Labels of inputs that are not entry fields, for pages that have no form object.
_LABELS = {
    "q": "Search",
    "since": "From",
    "until": "To",
    "as_of": "In force on",
    "rationale": "Why?",
    "revisit_on": "Come back on",
    "blocks": "What does it block?",
    "rewordings": "The new wording",
    "rewordings.what": "The new wording",
    "rewordings.why": "The new reason",
    "users": "Approvers",
    "slug": "Short name",
}

_NOT_A_MEMBER = {"invalid_choice": "%(value)s is not a member of this project."}


def on_screen(refusal: Refusal, label: str = "") -> str:
    """The refusal's text for a page, with the field's label in place of its JSON key."""
    return refusal.page_text(label or _default_label(refusal.field))


def _default_label(key: str) -> str:
    names = [part for part in key.split(".") if not part.isdecimal()] or [key]
    if label := _LABELS.get(".".join(names)) or _LABELS.get(names[0]):
        return label
    return FIELDS[names[0]].label if names[0] in FIELDS else names[0].replace("_", " ").capitalize()


class PlainForm(forms.Form):
    # Maps a service's key to this form's field, where their names differ.
    field_for_key: dict[str, str] = {}

    @contextmanager
    def catching_refusals(self) -> Iterator[None]:
        """Show a refusal in the form, with everything typed still in it."""
        try:
            yield
        except (BadInput, Stale) as refusal:
            self.refuse(refusal)

    def refuse(self, refusal: Refusal) -> None:
        """Adds the error to the field that it names, or else to the form as a whole."""
        field = self._field_in(refusal)
        name = field.name if field is not None and field.html_name in self.data else None
        self.add_error(name, self.error_message(refusal))

    def error_message(self, refusal: Refusal) -> str:
        field = self._field_in(refusal)
        return on_screen(refusal, "" if field is None else str(field.label))

    def _field_in(self, refusal: Refusal) -> forms.BoundField | None:
        key = refusal.field
        first = key.partition(".")[0]
        name = self.field_for_key.get(key) or self.field_for_key.get(first, first)
        return self[name] if name in self.fields and not self[name].is_hidden else None


class TextArea(forms.CharField):
    def __init__(self, *, rows: int, placeholder: str = "", **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder or False})
        super().__init__(widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {}  # a browser would silently cut pasted text at `maxlength`


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    input_formats = ["%Y-%m-%d"]


class WhereDecidedField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            label=payloads.WHERE_DECIDED_ROW,
            required=False,
            max_length=ADDRESS_CHARS,
            widget=forms.TextInput({"placeholder": "A link to the Slack thread or meeting notes"}),
        )

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {}  # a link that `maxlength` had cut would lead nowhere


class ListField(forms.CharField):
    """Several values in one box: with commas between, or one on each line."""

    def __init__(self, *, lines: bool = False, placeholder: str = "", **options: Any) -> None:
        self.separator, self.joiner = (r"[\r\n]", "\n") if lines else (r"[,\r\n]", ", ")
        attrs = {"placeholder": placeholder or False}
        options.setdefault(
            "widget", forms.Textarea(attrs | {"rows": 3}) if lines else forms.TextInput(attrs)
        )
        super().__init__(**options)

    def prepare_value(self, value: Any) -> Any:
        return self.joiner.join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        items = (item.strip() for item in re.split(self.separator, super().clean(value)))
        return list(dict.fromkeys(filter(None, items)))


class WordsField(ListField):
    """A pasted list of single words, however it is separated."""

    def __init__(self, *, rows: int = 6, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **options)
        self.separator = r"[\s,;]"

    @staticmethod
    def split_keeping_phrases(phrases: Sequence[str], typed: str) -> list[str]:
        """The words typed, with each of these phrases left whole."""
        kept = []
        for phrase in sorted(phrases, key=len, reverse=True):
            if re.search(r"[\s,;]", phrase):
                alone = rf"(?i)(?:^|(?<=[,;\n]))\s*{re.escape(phrase)}\s*(?=[,;\n]|$)"
                typed, found = re.subn(alone, "", typed)
                kept += [phrase] if found else []
        return kept + WordsField(required=False).clean(typed)


class _RefilledInput(forms.TextInput):
    """Not type="hidden", so that Back or a saved draft restores it with the other inputs."""

    is_hidden = True


class SeenField(forms.CharField):
    """How many corrections and reviews the entry had when the form was opened."""

    def __init__(self) -> None:
        super().__init__(required=False, widget=_RefilledInput({"hidden": True}))

    def clean(self, value: Any) -> int | None:
        if not value:
            return None
        return int(value) if value.isdecimal() and len(value) < 10 else 0


def row_id(posted: QueryDict, name: str) -> int:
    value = str(posted.get(name, ""))
    if not (value.isascii() and value.isdecimal() and len(value) < 10):
        plain = "This form is incomplete. Open the page again."
        raise BadInput("must be a number.", field=name).on_pages(plain)
    return int(value)


class FilterMenu(NamedTuple):
    name: str
    label: str
    options: tuple[tuple[str, str], ...]
    chosen: str


def filter_menu(name: str, options: Sequence[tuple[str, Any]], chosen: str) -> FilterMenu:
    """A filter's drop-down. A value from the URL stays selected even if it is not listed."""
    known = {value.casefold(): value for value, _ in options}
    if chosen and chosen.casefold() not in known:
        options = [*options, (chosen, chosen)]
    chosen = known.get(chosen.casefold(), chosen)
    return FilterMenu(name, name.capitalize(), tuple(options), chosen)


def uploaded_files(request: HttpRequest) -> dict[str, bytes]:
    """By path. Django drops a file's folder, so the page's script sends the paths beside them."""
    files, paths = request.FILES.getlist("files"), request.POST.get("paths", "").splitlines()
    names = paths if len(paths) == len(files) else [file.name or "file" for file in files]
    found: dict[str, bytes] = {}
    for number, (name, file) in enumerate(zip(map(payloads.text, names), files, strict=True)):
        found[f"{number}/{name}" if name in found else name] = file.read()
    return found


class MemberField(forms.ModelChoiceField):
    """One member, as a `User`."""

    def __init__(self, project: Project, **options: Any) -> None:
        options = {"empty_label": "Choose a member", "error_messages": _NOT_A_MEMBER} | options
        super().__init__(members_of(project), to_field_name="username", **options)

    def label_from_instance(self, obj: User) -> str:
        return signed_name(obj)


class MembersField(forms.MultipleChoiceField):
    """Several members, as a list of `User`. They are read when first needed."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, project: Project, **options: Any) -> None:
        self._project = project
        super().__init__(choices=self._options, error_messages=_NOT_A_MEMBER, **options)

    @cached_property
    def members(self) -> list[User]:
        return list_members(self._project)

    def _options(self) -> list[tuple[str, str]]:
        return [(user.get_username(), signed_name(user)) for user in self.members]

    def clean(self, value: Any) -> list[User]:
        chosen = super().clean(value)
        return [user for user in self.members if user.get_username() in chosen] if chosen else []


class ConfidenceField(forms.ChoiceField):
    """It has no "Medium", which reads as not stated: see `payloads.stated_confidence`."""

    _LEVELS = {"": "Not stated", "low": "Low", "high": "High"}

    def __init__(self) -> None:
        super().__init__(choices=self._LEVELS, required=False)

    def offer(self, stored: str) -> None:
        """Add an entry's own value, since an import can store any word."""
        if stored not in self._LEVELS:
            self.choices = self._LEVELS | {stored: stored.capitalize()}


class OwnerField(forms.CharField):
    """A member from the list in `web/member_list.html`, or any text for an outsider."""

    def __init__(self, placeholder: str = "Pick a member, or type a name") -> None:
        attrs = {"list": "members", "placeholder": placeholder}
        super().__init__(required=False, widget=forms.TextInput(attrs))


def replace_instead(request: HttpRequest, record: Record) -> HttpResponse:
    """Redirects someone who tries to correct or review a plan entry, which must be replaced."""
    message = f"A {record.type} is not corrected or reviewed. To change it, press “Replace…”."
    messages.info(request, message)
    return redirect(record)
