"""Runs an import: prepared without the lock, then checked and written under it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.contrib.auth.models import User

from decisions.imports.formats.archives import Files
from decisions.imports.formats.records import Choices, LedgerLines, Log
from decisions.imports.plan import ImportPlan, plan_import
from decisions.imports.source import Source
from decisions.jobs.progress import Progress, part_of, unwatched, watched
from decisions.ledger import payloads
from decisions.ledger.append import BulkAppend
from decisions.ledger.chain import head_of
from decisions.ledger.lock import locked
from decisions.models import Project

_TRIES_WITHOUT_LOCK = 2
_MAX_NEW_ENTRIES_CHECKED = 10_000
_PLANNING_SHARE = 0.25


class PreparedImport:
    """An import that is planned and hashed, but not yet written."""

    def __init__(
        self,
        project: Project,
        read: LedgerLines | Log,
        choices: Choices,
        user: User | None,
        progress: Progress = unwatched,
    ) -> None:
        self._project, self._is_log = project, isinstance(read, Log)
        self._head, self._settings = head_of(project), (project.timezone, project.language)
        self.plan = plan_import(project, read, choices, part_of(progress, 0, _PLANNING_SHARE))
        self.entries = BulkAppend(project, user=user)
        for line in watched(self.plan.new, part_of(progress, _PLANNING_SHARE, 1)):
            self.entries.add(line.value, line.text)
        self.entries.chain()
        progress(1)

    def is_still_valid(self) -> bool:
        """Whether planning again would give the same entries. False if in doubt."""
        project, since = self._project, self._head.seq
        if self._settings != (project.timezone, project.language):
            return False
        if (head := head_of(project)) == self._head:
            return True
        if head.seq - since > _MAX_NEW_ENTRIES_CHECKED:
            return False
        new_records = project.records.filter(seq__gt=since)
        if new_records.exclude(import_key="", original_key="").exists():
            return False
        if new_records.filter(type="undo").exists():
            return False
        targets = set(project.links.filter(seq__gt=since).values_list("target", flat=True))
        # A log's entries depend on what is in force, and its rows may name plan entries by title.
        if self._is_log and (targets or new_records.filter(type__in=payloads.PLAN_TYPES).exists()):
            return False
        names = targets.union(*new_records.values_list("key", "digest")) - {""}
        return not self.entries.contains_any(names)


@contextmanager
def locked_import(
    project: Project,
    read: LedgerLines | Log,
    choices: Choices,
    *,
    user: User | None,
    progress: Progress = unwatched,
) -> Iterator[PreparedImport]:
    """Holds the lock, with an import that is ready to write."""
    for _ in range(_TRIES_WITHOUT_LOCK):
        prepared = PreparedImport(project, read, choices, user, progress)
        with locked(project):
            if prepared.is_still_valid():
                yield prepared
                return
        del prepared
    # Concurrent writes keep invalidating the plan, so prepare it under the lock.
    with locked(project):
        yield PreparedImport(project, read, choices, user, progress)


def preview_import(
    project: Project, files: Files, choices: Choices, *, recalling: bool = True
) -> ImportPlan:
    source = Source(project, choices, recalling=recalling)
    plan = plan_import(project, source.read(files), source.choices)
    plan.is_recalled = source.is_recalled
    return plan


def run_import(
    project: Project, files: Files, choices: Choices, *, user: User | None, recalling: bool = True
) -> Iterator[tuple[ImportPlan, int]]:
    """Import in one transaction, yielding the plan and how many entries are written so far.

    It commits when the iterator is exhausted. Stopping early rolls everything back.
    """
    source = Source(project, choices, recalling=recalling)
    with locked_import(project, source.read(files), source.choices, user=user) as prepared:
        prepared.plan.is_recalled = source.is_recalled
        source.remember()
        yield prepared.plan, 0
        with closing(prepared.entries.write()) as steps:
            for done in steps:
                yield prepared.plan, done
