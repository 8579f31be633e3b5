"""The menus and inputs on an import's preview page, and the `Choices` that they post."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

from django.http import QueryDict
from django.template.defaultfilters import pluralize

from decisions.imports.formats.encodings import encoding_choices
from decisions.imports.formats.records import SPLITS, Choices
from decisions.imports.formats.sheets import columns
from decisions.imports.formats.statuses import LABELS
from decisions.imports.review import YES
from decisions.imports.similarity import ANSWERS, EVERY_RECORD
from decisions.imports.source import choices_from_json
from decisions.ledger.payloads import text

_DATE_ORDERS = {"day-first": "3 April", "month-first": "4 March"}
_FILE_MENUS = ("sheet", "split", "encoding")


class Menu(NamedTuple):
    name: str
    key: str  # which header, word or record, where several menus share the name
    label: str
    options: Mapping[str, str]
    value: str
    hint: str = ""


def _menu(name: str, key: str, label: str, options: Any, value: str, hint: str = "") -> Menu:
    """Adds the current value to the options if need be, or the browser would post another."""
    options = options if value in options else {value: value or "Choose…"} | options
    return Menu(name, key, label, options, value, hint)


class Menus:
    """All of one preview's menus. `arguments` are its job's, for when it has no result yet."""

    def __init__(self, preview: Mapping[str, Any], arguments: dict[str, Any]) -> None:
        self._preview, self.choices = preview, choices_from_json(preview.get("choices", arguments))
        self.of_file, self.statuses = self._file_menus(), self._statuses()
        self.answers = self._answers()
        fields = {"": "Keep as it is"} | columns.FIELDS
        self.columns = [
            _menu("field", c["header"], f"Read {c['header']} as", fields, c["field"], c["sample"])
            for c in preview.get("columns", [])
        ]
        is_dated = preview.get("uses_date_order") or preview.get("asks_order")
        orders = _DATE_ORDERS | {"": "Whichever the other dates show"}
        label = "A date such as 03/04/2027 is"
        date_menu = _menu("date_order", "", label, orders, self.choices.date_order)
        self.dates = [date_menu] if is_dated or self.choices.date_order else []
        self.offers_rename = preview.get("asks_rename") or self.choices.rename_clashes

    def __bool__(self) -> bool:
        return bool(self._all() or self.offers_rename)

    def _all(self) -> list[Menu]:
        return [*self.of_file, *self.columns, *self.statuses, *self.dates, *self.answers]

    def _file_menus(self) -> list[Menu]:
        preview = self._preview
        splits = {
            name: f"{SPLITS[name]} ({count:,} record{pluralize(count)})"
            for name, count in preview.get("splits", [])
        }
        offered = {
            "sheet": ("Worksheet", {name: name for name in preview.get("sheets", [])}),
            "split": ("How the text is split", splits),
            "encoding": ("Encoding", dict(encoding_choices()) if preview.get("encoding") else {}),
        }
        return [
            _menu(name, "", label, options, getattr(self.choices, name) or preview[name])
            for name, (label, options) in offered.items()
            if options
        ]

    def _statuses(self) -> list[Menu]:
        options = {"": "Not known"} | {str(name): label for name, label in LABELS.items()}
        chosen: Mapping[str, str] = self.choices.statuses
        return [
            _menu("status", word, f"The status “{word}” means", options, chosen.get(word, ""), hint)
            for word, count in self._preview.get("statuses", [])
            for hint in [
                f"{count:,} record{pluralize(count)}, not in force until you say so." * bool(count)
            ]
        ]

    def _answers(self) -> list[Menu]:
        menus = []
        for question in self._preview.get("questions", []):
            doubt = f"It {question.get('likeness', 'resembles')}"
            label, hint = (
                f"“{question['what']}” ({question['where']}) is",
                f"{doubt} “{question['held_what']}”.",
            )
            menus.append(
                _menu("answer", question["where"], label, ANSWERS, question["answer"], hint)
            )
        if len(menus) > 1:
            rest, every = (
                self._preview["unlisted_questions"],
                self.choices.answers.get(EVERY_RECORD, ""),
            )
            hint = f"That includes {rest:,} more that are not listed." * bool(rest)
            label = "Each record without an answer above is"
            menus.append(_menu("answer", EVERY_RECORD, label, ANSWERS, every, hint))
        return menus

    def changed_by(self, posted: QueryDict) -> Choices | None:
        """The choices for a new preview, or None where every menu is as it was shown."""
        sent = {name: iter(values) for name, values in posted.lists()}
        changes: dict[str, dict[str, str]] = {}
        for menu in self._all():
            value = next(sent.get(menu.name, iter([])), menu.value)
            if value != menu.value and (value in menu.options or menu.name == "encoding"):
                changes.setdefault(menu.name, {})[menu.key] = value
        rename = "rename_clashes" in posted
        corrections = self._corrections(posted)
        is_corrected = corrections != self.choices.corrections
        if not changes and not is_corrected and rename == self.choices.rename_clashes:
            return None
        single: Any = {n: changes[n][""] for n in (*_FILE_MENUS, "date_order") if n in changes}
        choices = replace(self.choices, rename_clashes=rename, corrections=corrections, **single)
        statuses = {**choices.statuses, **changes.get("status", {})}
        choices.statuses = cast(
            Any, {word: meaning for word, meaning in statuses.items() if meaning}
        )
        choices.answers = choices.answers | changes.get("answer", {})
        if "field" in changes:
            choices.columns = self._columns(changes["field"])
        if changes.keys() & {"sheet", "split"}:  # they give other headers and other rows
            choices.columns, choices.answers = {}, {}
        elif "encoding" in changes:  # non-ASCII headers will decode differently
            choices.columns = {h: field for h, field in choices.columns.items() if h.isascii()}
        return choices

    def _corrections(self, posted: QueryDict) -> dict[str, str]:
        """The corrections so far, with those that were posted for the records on this page."""
        corrections = dict(self.choices.corrections)
        lists = (self._preview.get(name, {}) for name in ("doubtful", "corrected", "records"))
        rows = (row for listed in lists for row in listed.get("rows", []))
        for shown in (described for row in rows for described in row.get("inputs", [])):
            name, options = shown["name"], dict(shown.get("options", []))
            # A link is shown at both of its ends, and so is posted twice.
            values = [YES * (name in posted)] if shown.get("is_checkbox") else posted.getlist(name)
            for value in {" ".join(text(value).split()) for value in values} - {shown["value"]}:
                if value == shown["default"] or (not value and shown["field"] == "title"):
                    corrections.pop(name, None)
                elif not options or value in options:
                    corrections[name] = value
        return corrections

    def _columns(self, changes: dict[str, str]) -> dict[str, str]:
        """Fixes every column as shown, so that changing one does not change another's guess.

        Columns that the reader mapped to one shared field, such as Jira's Labels, are left to it.
        """
        guessed = [menu for menu in self.columns if menu.key not in self.choices.columns]
        counts = Counter(menu.value for menu in guessed)
        shared = {menu.key for menu in guessed if menu.value and counts[menu.value] > 1}
        return {menu.key: menu.value for menu in self.columns if menu.key not in shared} | changes
