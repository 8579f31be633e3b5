"""Reads, changes and reverts the settings of a project and of its domains."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import QueryDict
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from conflicts.engine.setup import VOCABULARY_LISTS
from conflicts.engine_inputs import setup_of, snapshot_of, unset_domain
from conflicts.models import Conflict, SettingsVersion, WordLists
from conflicts.tuning.history import Difference, logging_changes
from decisions import limits
from decisions.errors import BadInput, Stale, validated
from decisions.formatting import format_day
from decisions.ledger.drafts import Name, Names
from decisions.models import Domain, Project
from decisions.projects import (
    SettingsChange,
    Words,
    create_domain,
    protect_domain,
    tidy_words,
    update_project,
)
from decisions.queries import prepared
from decisions.search.index_cache import ledger_view
from decisions.text.languages import language_code
from decisions.web.forms import PlainForm

_MAX_LEDGER_DOMAINS = 1000

Values = Mapping[str, Any]


class Domains:
    """A project's domains, whether created or only used. Names ignore case.

    Each is spelt as an admin created it, or else as it was first written.
    """

    def __init__(self, project: Project) -> None:
        used = ledger_view(project).labels("domain", _MAX_LEDGER_DOMAINS)
        spellings = [*project.domain_names.values(), *used, *sorted(_spellings(project))]
        self._names = {name.casefold(): name for name in reversed(spellings) if name}

    @property
    def names(self) -> list[str]:
        return [name for _, name in sorted(self._names.items())]

    def name_of(self, domain: str) -> str:
        return self._names.get(domain.casefold(), domain)


@prepared
def _spellings(project: Project) -> QuerySet[Conflict, str]:
    conflicts = Conflict.objects.filter(project=project).order_by()
    return conflicts.values_list("domain", flat=True).distinct()


def spellings_of(project: Project, domain: str) -> list[str]:
    """As the project's conflicts spell it. Matched here, as SQLite folds only ASCII's case."""
    return [name for name in _spellings(project) if name.casefold() == domain.casefold()]


class ConcurrentEdit(Stale):
    """Two people gave one setting different values. `current` has the other person's."""

    def __init__(self, conflicting: list[Difference]) -> None:
        super().__init__(
            f"Someone changed this while your form was open. {' '.join(map(str, conflicting))} "
            "Nothing is saved yet. Save again to put your choice in place of theirs."
        )
        self.current = {each.name: each.after for each in conflicting}


def stored_values(project: Project, domain: str = "") -> dict[str, Any]:
    """A domain's own settings, or with no domain the project's, as a form shows them."""
    setup = setup_of(project)
    if not domain:
        return {**setup.values, "language": setup.language}
    return {**unset_domain(), **setup.domains.get(domain.casefold(), {})}


def merge_edit(typed: Values, shown: Values, current: Values) -> dict[str, Any]:
    """A three-way merge of what a form sent, what it began with, and what is stored now."""
    changes, conflicting = {}, []
    for name, value in typed.items():
        began = shown.get(name, current[name])
        if value in (began, current[name]):
            continue
        if name in VOCABULARY_LISTS:
            value = _merged_list(began, value, current[name])
        elif began != current[name]:
            conflicting.append(Difference("", name, began, current[name]))
        changes[name] = value
    if conflicting:
        raise ConcurrentEdit(conflicting)
    return changes


def _merged_list(before: list[Any], after: list[Any], current: list[Any]) -> list[Any]:
    """`current`, with the additions and removals that lead from `before` to `after`."""
    was, wanted, stored = (set(map(_key, items)) for items in (before, after, current))
    kept = [item for item in current if _key(item) in wanted or _key(item) not in was]
    return kept + [item for item in after if _key(item) not in was and _key(item) not in stored]


def _key(item: str | list[str]) -> str | tuple[str, ...]:
    return item if isinstance(item, str) else tuple(item)


@dataclass(frozen=True)
class RevertPlan:
    values: dict[str, dict[str, Any]]  # to save, by domain
    left: list[str]  # a sentence for each setting that stays as it is

    @property
    def protection(self) -> str:
        """What it does to protected domains, which an admin must confirm."""
        return " ".join(
            f"Changes in {domain} will need a yes from {', '.join(values['approvers'])}."
            if values["approvers"]
            else f"{domain} will no longer be protected: any contributor can change its decisions."
            for domain, values in self.values.items()
            if "approvers" in values
        )


def plan_revert(project: Project, version: SettingsVersion) -> RevertPlan:
    """What reverting this version would do to the current settings."""
    found = RevertPlan({}, [])
    for change in _revertible(project, version):
        current = stored_values(project, change.domain)[change.name]
        value = change.before
        if change.name in VOCABULARY_LISTS:
            value = _merged_list(change.after, change.before, current)
        elif current not in (change.before, change.after):
            found.left.append(f"The {change.label} has been changed again since, so it stays.")
            continue
        if value == current:
            continue
        if change.name == "public" and value:
            found.left.append("The project stays private. Only Settings can make it public.")
        elif change.name == "check_method" and value == "language_model":
            found.left.append("The method stays. Only Settings can choose the language model.")
        else:
            found.values.setdefault(change.domain, {})[change.name] = value
    return found


def _revertible(project: Project, version: SettingsVersion) -> list[Difference]:
    """Its changes. Stopwords that changed with the language are reverted only with it."""
    changes = {(each[0], each[1]): Difference(*each) for each in version.differences}
    if language := changes.get(("", "language")):
        before, after = language_code(language.before), language_code(language.after)
        changes["", "language"] = language._replace(before=before, after=after)
        if language_code(project.language) != after:
            changes.pop(("", "stopwords"), None)
    return list(changes.values())


def _tidy_groups(groups: list[list[str]]) -> list[list[str]]:
    tidied = [tidy_words(group) for group in groups]
    if any(len(group) < 2 for group in tidied):
        raise ValueError("give each group at least two different words")
    return tidied


Groups = Annotated[
    list[Annotated[list[Name], Field(max_length=limits.LIST_ITEMS)]],
    Field(max_length=limits.WORD_GROUPS),
    AfterValidator(_tidy_groups),
]


class ListsChange(BaseModel):
    """The lists to replace. Those left out stay as they are."""

    model_config = ConfigDict(extra="forbid")

    stopwords: Words = []
    keep_words: Words = []
    synonyms: Groups = []
    rivals: Groups = []
    incompatible: Groups = []


class DomainChange(ListsChange):
    """A domain's lists and sensitivity. A null sensitivity follows the project's."""

    sensitivity: Literal["low", "normal", "high"] | None = None
    approvers: Names = Field(default=[], description="Account names. Any protect the domain.")


class ProjectChange(ListsChange, SettingsChange):
    """The settings to change. Those left out stay as they are."""


def _save(
    project: Project, domain: Domain | None, values: dict[str, Any], user: User | None = None
) -> None:
    if domain and "approvers" in values:
        protect_domain(project, domain, values.pop("approvers"), user=user)
    names = () if domain else SettingsChange.model_fields
    settings = {name: value for name, value in values.items() if name in names}
    lists = {name: value for name, value in values.items() if name not in names}
    if "sensitivity" in lists:
        lists["sensitivity"] = lists["sensitivity"] or ""
    if lists:
        WordLists.objects.update_or_create(project=project, domain=domain, defaults=lists)
    update_project(project, SettingsChange(**settings))  # also increments the revision


def change_project(project: Project, change: ProjectChange, *, user: User | None) -> None:
    with logging_changes(project, user):
        _save(project, None, change.model_dump(exclude_unset=True))


def change_domain(
    project: Project, name: str, change: ListsChange, *, user: User | None
) -> dict[str, Any]:
    """Creates the domain if it is new, and returns its name and settings."""
    with logging_changes(project, user):
        domain = create_domain(project, name)
        _save(project, domain, change.model_dump(exclude_unset=True), user)
        return {"name": domain.name, **snapshot_of(project)["domains"][domain.name]}


def change_lists(project: Project, domain: str, change: ListsChange, *, user: User | None) -> None:
    """A domain's lists, or with no domain the project's."""
    with logging_changes(project, user):
        domain_row = create_domain(project, domain) if domain else None
        _save(project, domain_row, change.model_dump(exclude_unset=True))


def validated_changes(
    project: Project, domain: str, typed: Values, shown: Values
) -> dict[str, Any]:
    """What a form changes in the settings as they now stand. `shown` is what it began with."""
    tidied = validated(ProjectChange, dict(typed)).model_dump(exclude_unset=True)
    changes = merge_edit(tidied, shown, stored_values(project, domain))
    return validated(ProjectChange, changes).model_dump(exclude_unset=True)


def save_edit(
    project: Project, domain: str, typed: Values, shown: Values, *, user: User | None
) -> None:
    with logging_changes(project, user):
        changes = validated_changes(project, domain, typed, shown)
        _save(project, create_domain(project, domain) if domain else None, changes)


def revert(
    project: Project, version: SettingsVersion, *, user: User | None, confirmed: str = ""
) -> RevertPlan:
    """Undo one change, and keep those made since. It never makes a project public.

    `confirmed` is the plan's `protection`, as the admin read it.
    """
    day = version.changed_at.astimezone(project.zone)
    with logging_changes(project, user, label=f"Reverted a change of {format_day(day)}."):
        undone = plan_revert(project, version)
        if undone.protection not in ("", confirmed):
            raise BadInput("It changes who must approve, so confirm it in History of changes.")
        for domain, values in undone.values.items():
            change = validated(DomainChange if domain else ProjectChange, values)
            domain_row = create_domain(project, domain) if domain else None
            _save(project, domain_row, change.model_dump(exclude_unset=True), user)
    return undone


class EditForm(PlainForm):
    """Remembers the settings that it began with, so that only what its user changed is saved."""

    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    @classmethod
    def opened(cls, posted: QueryDict, current: Values, draft: Values, began: Values) -> "EditForm":
        """`draft` is an edit that is not saved yet, and `began` is what it was made from."""
        stored = {name: current[name] for name in cls.base_fields if name != "shown"}
        shown = json.dumps({**stored, **began}, ensure_ascii=False)
        return cls(posted.copy() or None, initial={**stored, **draft, "shown": shown})

    @property
    def typed(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "shown"}

    @property
    def began(self) -> dict[str, Any]:
        try:
            shown = json.loads(self.cleaned_data["shown"] or "{}")
            return validated(ProjectChange, shown).model_dump(exclude_unset=True)
        except (ValueError, RecursionError, BadInput):
            raise BadInput("This form is damaged. Copy what you typed, and reload it.") from None

    @contextmanager
    def catching_refusals(self) -> Iterator[None]:
        with super().catching_refusals():
            try:
                yield
            except ConcurrentEdit as refusal:
                # Its user has now been told, so the next Save goes through.
                self.data["shown"] = json.dumps(self.began | refusal.current)  # type: ignore[index]
                raise
