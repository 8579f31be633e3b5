"""The template context that every page gets: its project, and lookups that its rows share."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpRequest

from decisions.accounts.access import Access
from decisions.accounts.people import Roster
from decisions.jobs.queue import has_worker
from decisions.ledger.identity import reinstated_as, withdrawn_among
from decisions.models import Link, Project, Record, Status
from decisions.notifications.mail.smtp import has_mail
from decisions.queries import prepared
from decisions.search.index import LedgerView
from decisions.search.index_cache import ledger_view
from decisions.web.guards import account_key


@prepared
def _reinstated(project: int) -> QuerySet[Link, str]:
    return Link.objects.filter(project=project, kind="reinstates").values_list("target", flat=True)


class Lookups:
    """Each is read on first use and cached for the page, so a list does not query once per row."""

    def __init__(self, access: Access | None) -> None:
        self._access = access
        # By project, since the search page lists several.
        self._views: dict[int, LedgerView] = {}
        self._domain_positions: dict[int, dict[str, int]] = {}
        self._reinstated_keys: dict[int, set[str]] = {}
        self._is_withdrawn: dict[int, bool] = {}  # by the record's primary key

    @cached_property
    def roster(self) -> Roster | None:
        """None for visitors: only members see full names."""
        access = self._access
        return Roster(access.project) if access and access.is_member else None

    def view_of(self, project: Project) -> LedgerView:
        if project.pk not in self._views:
            self._views[project.pk] = ledger_view(project)
        return self._views[project.pk]

    def _labels_of(self, project: Project) -> dict[str, dict[str, str]]:
        return self.view_of(project).index.labels

    def spelling(self, project: Project, facet: str, label: str) -> str:
        return self._labels_of(project)[facet].get(label.casefold(), label)

    def domain_position(self, project: Project, domain: str) -> int | None:
        """Its place among the domains, in order of first use. None if no entry has it."""
        if project.pk not in self._domain_positions:
            domains = self._labels_of(project)["domain"]
            self._domain_positions[project.pk] = {key: n for n, key in enumerate(domains)}
        return self._domain_positions[project.pk].get(domain.casefold())

    def load_withdrawals(self, project: Project, records: Iterable[Record]) -> None:
        """Call it for a list, so that `is_withdrawn` needs no query for each row."""
        rejected = [each for each in records if each.status == Status.REJECTED]
        withdrawn = withdrawn_among(project, rejected) if rejected else set()
        self._is_withdrawn |= {each.pk: each.seq in withdrawn for each in rejected}

    def is_withdrawn(self, record: Record) -> bool:
        if record.status != Status.REJECTED:
            return False
        if record.pk not in self._is_withdrawn:
            self.load_withdrawals(record.project, [record])
        return self._is_withdrawn[record.pk]

    def is_back_in_force(self, record: Record) -> bool:
        """Whether this is the old copy of a decision that holds again, as a later entry."""
        if record.type != "decision" or record.status not in (Status.SUPERSEDED, Status.RETIRED):
            return False
        if record.project_id not in self._reinstated_keys:
            self._reinstated_keys[record.project_id] = set(_reinstated(record.project_id))
        if record.key not in self._reinstated_keys[record.project_id]:
            return False
        later = reinstated_as(record)
        return later is not None and later.is_live


def lookups_of(request: HttpRequest) -> Lookups:
    """The same for a view and its template."""
    if "lookups" not in vars(request):
        vars(request)["lookups"] = Lookups(vars(request).get("access"))
    return cast(Lookups, vars(request)["lookups"])


def project_context(request: HttpRequest) -> dict[str, Any]:
    """Templates call a callable when they use it, so none of these is evaluated before that."""
    access = vars(request).get("access")
    context = {
        "account_key": partial(account_key, request),
        "has_mail": has_mail(),
        "has_worker": has_worker,
        "lookups": lookups_of(request),
    }
    return context | ({"access": access, "project": access.project} if access else {})
