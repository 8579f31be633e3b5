"""A domain exists once it is used, and is the same domain in any letter case."""

from conflicts.models.conflicts import ConflictQuerySet
from decisions.models import Project
from decisions.search.index_cache import ledger_view

_MOST_FROM_THE_LEDGER = 1000


class Domains:
    """Each is spelt as an admin created it, or else as it was first written."""

    def __init__(self, project: Project) -> None:
        used = ledger_view(project).labels("domain", _MOST_FROM_THE_LEDGER)
        spellings = [*project.domain_names.values(), *used, *_spellings(project.conflicts.all())]
        self._names = {name.casefold(): name for name in reversed(spellings) if name}

    @property
    def names(self) -> list[str]:
        return [name for _, name in sorted(self._names.items())]

    def name_of(self, domain: str) -> str:
        return self._names.get(domain.casefold(), domain)


def _spellings(conflicts: ConflictQuerySet) -> list[str]:
    return sorted(conflicts.order_by().values_list("domain", flat=True).distinct())


def in_domain(conflicts: ConflictQuerySet, domain: str) -> ConflictQuerySet:
    """Matched here, as SQLite folds the case of ASCII letters only."""
    key = domain.casefold()
    return conflicts.filter(domain__in=[n for n in _spellings(conflicts) if n.casefold() == key])
