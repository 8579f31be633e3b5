"""Every change to a project's settings or vocabulary goes through here."""

from typing import Annotated, Any

from django.contrib.auth.models import User
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from conflicts.models import WordLists
from conflicts.setups import snapshot_of
from decisions import limits
from decisions.ledger.drafts import Name
from decisions.ledger.lock import locked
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


class ProjectChange(ListsChange, SettingsChange):
    """The settings to change. Those left out stay as they are."""


def _save(project: Project, domain: Domain | None, lists: dict[str, Any], **settings: Any) -> None:
    if lists:
        WordLists.objects.update_or_create(project=project, domain=domain, defaults=lists)
    update_project(project, SettingsChange(**settings))  # also moves the revision on


def change_project(project: Project, change: ProjectChange, *, user: User | None) -> None:
    values = change.model_dump(exclude_unset=True)
    settings = {name: values.pop(name) for name in values.keys() & SettingsChange.model_fields}
    with locked(project):
        _save(project, None, values, **settings)


def change_domain(
    project: Project, name: str, change: ListsChange, *, user: User | None
) -> dict[str, Any]:
    """Creates the domain if it is new, and returns its name and lists."""
    with locked(project):
        domain = create_domain(project, name)
        _save(project, domain, change.model_dump(exclude_unset=True))
        return {"name": domain.name, **snapshot_of(project)["domains"][domain.name]}
