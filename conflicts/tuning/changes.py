"""Every change to a project's settings or vocabulary goes through here."""

from typing import Annotated, Any

from django.contrib.auth.models import User
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from conflicts.engine.setup import VOCABULARY_LISTS
from conflicts.models import SettingsVersion, WordLists
from conflicts.setups import snapshot_of
from conflicts.tuning.history import Difference, logged
from decisions import limits
from decisions.ledger.drafts import Name
from decisions.models import Domain, Project
from decisions.projects import SettingsChange, Words, create_domain, tidy_words, update_project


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


class ProjectChange(ListsChange, SettingsChange):
    """The settings to change. Those left out stay as they are."""


def _save(project: Project, domain: Domain | None, values: dict[str, Any]) -> None:
    names = () if domain else SettingsChange.model_fields
    settings = {name: value for name, value in values.items() if name in names}
    lists = {name: value for name, value in values.items() if name not in names}
    if lists:
        WordLists.objects.update_or_create(project=project, domain=domain, defaults=lists)
    update_project(project, SettingsChange(**settings))  # also moves the revision on


def change_project(project: Project, change: ProjectChange, *, user: User | None) -> None:
    with logged(project, user):
        _save(project, None, change.model_dump(exclude_unset=True))


def change_domain(
    project: Project, name: str, change: ListsChange, *, user: User | None
) -> dict[str, Any]:
    """Creates the domain if it is new, and returns its name and lists."""
    with logged(project, user):
        domain = create_domain(project, name)
        _save(project, domain, change.model_dump(exclude_unset=True))
        return {"name": domain.name, **snapshot_of(project)["domains"][domain.name]}


def change_lists(project: Project, domain: str, change: ListsChange, *, user: User | None) -> None:
    """A domain's lists, or with no domain the project's."""
    with logged(project, user):
        holder = create_domain(project, domain) if domain else None
        _save(project, holder, change.model_dump(exclude_unset=True))


def revert(project: Project, version: SettingsVersion, *, user: User | None) -> None:
    """Undo one change, and keep those made since."""
    with logged(project, user):
        now = snapshot_of(project)
        undone: dict[str, dict[str, Any]] = {}
        for change in (Difference(*each) for each in version.differences):
            value = change.before
            if isinstance(value, list) and change.name in VOCABULARY_LISTS:
                held = (now["domains"][change.domain] if change.domain else now)[change.name]
                gone = change.added + change.removed
                value = sorted([item for item in held if item not in gone] + change.removed)
            undone.setdefault(change.domain, {})[change.name] = value
        for domain, values in undone.items():
            _save(project, create_domain(project, domain) if domain else None, values)
