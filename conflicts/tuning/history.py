"""The history of a project's settings: a snapshot of each version, and what changed."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from conflicts.engine.setup import VOCABULARY_LISTS, Setup
from conflicts.engine_inputs import snapshot_of, unset_domain
from conflicts.models import SettingsVersion
from decisions.ledger.append import name_of
from decisions.ledger.lock import locked, requires_lock
from decisions.models import Project
from decisions.queries import prepared

_LABELS = {
    "check_method": "method",
    "check_scope": "scope",
    "timezone": "time zone",
    "show_plan": "plan",
}
_MAX_LISTED = 6

_CHECK_SETTINGS = {"check_method", "check_scope", "sensitivity", "language", *VOCABULARY_LISTS}
_CHUNK_SIZE = 20


class Difference(NamedTuple):
    domain: str  # empty for the project's own settings
    name: str
    before: Any
    after: Any

    @property
    def added(self) -> list[Any]:
        return [item for item in self.after if item not in self.before]

    @property
    def removed(self) -> list[Any]:
        return [item for item in self.before if item not in self.after]

    @property
    def label(self) -> str:
        where = f" in {self.domain}" if self.domain else ""
        return _LABELS.get(self.name, self.name.replace("_", " ")) + where

    def __str__(self) -> str:
        if self.name == "priority_ladder":
            return f"Changed the priority ladder to {_listed(self.after)}."
        if self.name == "public":
            return f"Made the project {'public' if self.after else 'private'}."
        if isinstance(self.after, bool):
            return f"Turned {'on' if self.after else 'off'} the {self.label}."
        if not isinstance(self.after, list):
            before, after = ("the project's" if v is None else v for v in (self.before, self.after))
            return f"Changed {self.label} from {before} to {after}."
        changes = (("Added", self.added), ("Removed", self.removed))
        return " ".join(
            f"{verb} {self.label}: {_listed(items)}." for verb, items in changes if items
        )


def _listed(items: list[Any]) -> str:
    names = [item if isinstance(item, str) else " / ".join(item) for item in items[:_MAX_LISTED]]
    return ", ".join(names) + (
        f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    )


def differences(before: dict[str, Any], after: dict[str, Any]) -> list[Difference]:
    found = [
        Difference("", name, before[name], value)
        for name, value in after.items()
        if name != "domains" and before.get(name, value) != value
    ]
    for domain, lists in after["domains"].items():
        had = before["domains"].get(domain, unset_domain())
        found += [
            Difference(domain, name, had[name], value)
            for name, value in lists.items()
            if had[name] != value
        ]
    return found


@prepared
def _versions_at(project: Project, revision: int) -> QuerySet[SettingsVersion, int]:
    versions = SettingsVersion.objects.filter(project=project, revision=revision)
    return versions.values_list("pk", flat=True)


@requires_lock
def current_version(project: Project) -> int:
    """The key of the version in effect, stored now if it is not yet."""
    for key in _versions_at(project, project.revision):
        return key
    return _store(project, snapshot_of(project), timezone.now()).pk


def _store(project: Project, values: dict[str, Any], at: datetime, **log: Any) -> SettingsVersion:
    return project.settings_versions.create(
        revision=project.revision, values=values, changed_at=at, **log
    )


@contextmanager
def logging_changes(
    project: Project, user: User | None, at: datetime | None = None, *, label: str = ""
) -> Iterator[None]:
    """Hold the lock while settings change, then log what did, after any `label`."""
    with locked(project):
        before = snapshot_of(project)
        yield
        after = snapshot_of(project)
        changes = differences(before, after)
        created = [
            f"Created the domain {n}." for n in after["domains"] if n not in before["domains"]
        ]
        if summary := " ".join(filter(None, [*created, *map(str, changes)])):
            summary = f"{label} {summary}".lstrip()
            log = {"summary": summary, "changed_by": name_of(user), "differences": changes}
            _store(project, after, at or timezone.now(), **log)


def check_settings(setup: Setup, domain: str) -> Hashable:
    """All that the check reads for a domain. Where two of these are equal, it warns alike."""
    own, by_keyword = setup.domains.get(domain.casefold(), {}), setup.check_method == "keyword"
    return (
        setup.check_method,
        setup.language,
        setup.window_size if by_keyword or setup.check_scope == "window" else None,
        None if by_keyword else own.get("sensitivity") or setup.sensitivity,
        *(
            frozenset(
                item if isinstance(item, str) else tuple(item) for item in lists.get(name, ())
            )
            for lists in (setup.values, own)
            for name in VOCABULARY_LISTS
        ),
    )


def values_before(version: SettingsVersion) -> dict[str, Any]:
    """The settings that this version changed."""
    values = {**version.values, "domains": dict(version.values["domains"])}
    for domain, name, before, _ in version.differences:
        if domain:
            values["domains"][domain] = values["domains"][domain] | {name: before}
        else:
            values[name] = before
    return values


def changed_domain(version: SettingsVersion) -> str:
    """The one domain that this version changed, or "" if it changed more."""
    domains = {domain for domain, *_ in version.differences}
    return domains.pop() if len(domains) == 1 else ""


def tunes_the_check(differences: list[list[Any]]) -> bool:
    """Whether a stored change belongs on Tuning, where Revert must not touch a protection."""
    names = {name for _, name, _, _ in differences}
    return "approvers" not in names and not names.isdisjoint({*_CHECK_SETTINGS, "window_size"})


class LastChange(NamedTuple):
    revision: int
    changed_at: datetime
    summary: str


def last_change(project: Project, domain: str = "") -> LastChange | None:
    """The latest change that could affect warnings. With a domain, ignores other domains."""
    versions = project.settings_versions.exclude(summary="").order_by("-revision")
    rows = versions.values_list(
        *LastChange._fields, "differences", "values__check_method", "values__check_scope"
    )
    for *change, differences, method, scope in rows.iterator(_CHUNK_SIZE):
        windowed = method == "keyword" or scope == "window"
        for where, name, _, _ in differences:
            applies = not domain or where.casefold() in ("", domain.casefold())
            if applies and (name in _CHECK_SETTINGS or (name == "window_size" and windowed)):
                return LastChange(*change)
    return None
