"""Finds the conflicts that a change to the ledger touches, however it came."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from conflicts.judging.continuations import with_forerunners
from conflicts.judging.notifying import tell_owners
from conflicts.judging.standing import derive_standing
from conflicts.models import Conflict, Evidence
from decisions.ledger.derive import batches, links_of
from decisions.ledger.payloads import PLAN_TYPES
from decisions.models import Project, Record


def follow_ledger(project: Project, records: Sequence[Record] | None, **signal: Any) -> None:
    """`records` were just appended. With None, every conflict is looked at."""
    is_wholesale = records is None or any(record.is_undo for record in records)
    if records is None or is_wholesale:
        touched = set(project.conflicts.values_list("pk", flat=True))
    else:
        touched = _touched_by(project, records)
    for batch in batches(sorted(touched)):
        conflicts = Conflict.objects.filter(pk__in=batch).defer("checked", "question", "reason")
        settled = [conflict for conflict in conflicts if conflict.is_settled]
        derive_standing(project, list(conflicts))
        if records and not is_wholesale:
            for conflict in settled:  # those that are open again
                tell_owners(conflict, records[-1].entry.user)


def _touched_by(project: Project, records: Sequence[Record]) -> set[int]:
    named = {link.target for record in records for link in links_of(record)}
    found: list[tuple[int, int]] = []
    # The project is picked out here: given it, SQLite reads all its conflicts instead of a few.
    for seqs in batches(with_forerunners(project, named)):
        found += Conflict.objects.involving(*seqs).values_list("pk", "project")
        quotes = Evidence.objects.filter(seq__in=seqs).order_by()
        found += quotes.values_list("conflict", "conflict__project")
    touched = {pk for pk, owner in found if owner == project.pk}
    return touched | _plan_conflicts(project) if _changes_plan(project, records, named) else touched


def _changes_plan(project: Project, records: Sequence[Record], named: set[str]) -> bool:
    if any(record.type in PLAN_TYPES for record in records):
        return True
    # The types are picked out here, so that SQLite looks the keys up.
    types = project.records.values_list("type", flat=True)
    keyed = (type for keys in batches(list(named)) for type in types.filter(key__in=keys))
    return any(type in PLAN_TYPES for type in keyed)


def _plan_conflicts(project: Project) -> set[int]:
    """Any change to the plan may mend one of these, or bring it back."""
    waiting = Q(status__in=["open", "deferred"]) | Q(closed_because=Conflict.Closed.MENDED)
    conflicts = project.conflicts.filter(waiting, origin=Conflict.Origin.PLAN)
    return set(conflicts.values_list("pk", flat=True))
