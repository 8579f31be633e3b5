"""The navigation on every page: a project's tabs, their pages, and the counts beside them."""

from functools import cache
from typing import Any, NamedTuple

from django.http import HttpRequest

from decisions.accounts.access import Access, Level
from decisions.ledger.payloads import PLAN_TYPES
from decisions.notifications.inbox import open_items
from decisions.web.guards import user_of


class Page(NamedTuple):
    label: str
    route: str
    level: Level = Level.PUBLIC
    subroutes: tuple[str, ...] = ()  # other routes on which this page is shown as current

    def covers(self, route: str) -> bool:
        return route == self.route or route in self.subroutes


class Tab(NamedTuple):
    label: str
    pages: list[Page]  # the tab links to the first

    @property
    def route(self) -> str:
        return self.pages[0].route


class Navigation(NamedTuple):
    tabs: list[Tab]
    tab: Tab
    page: Page | None


_DECISIONS = [
    Page("List", "decisions"),
    Page("Domains", "domains", subroutes=("domain",)),
    Page("Summary", "summary"),
    Page("Timeline", "timeline"),
]
_CONFLICTS = Page(
    "Conflicts",
    "conflicts",
    Level.VIEW,
    ("conflict", "conflict_comments", "report_conflict", "existing_conflicts"),
)
_DOCUMENTS = [
    Page("All documents", "documents", Level.VIEW, ("document", "revise_document")),
    Page("Check a document", "check_document", Level.VIEW, ("checked_document",)),
    Page("Sweeps", "sweeps", Level.VIEW),
]
_PLAN = Page("Plan", "plan", Level.VIEW, ("reopen_task",))
_ADMIN_TOOLS = [
    Page("General", "settings", Level.ADMIN),
    Page("Tuning", "tuning", Level.ADMIN, ("words", "sensitivity", "backtest")),
    Page("Members", "members", Level.ADMIN, ("aliases", "invite", "remove_member")),
    Page("Import", "import", Level.ADMIN, ("import_preview", "undo_import")),
    Page("Webhooks", "webhooks", Level.ADMIN),
]
_INTEGRATIONS = Page("Integrations", "integrations")
_JOBS = Page("Background work", "jobs", Level.VIEW, ("job",))  # also in the account menu


def _navigation_for(access: Access, route: str) -> Navigation:
    """A page that no tab lists, such as an entry's or a form, counts as being under Decisions."""
    plan_entries = access.project.records.filter(type__in=PLAN_TYPES).not_undone()
    has_plan = access.is_member and plan_entries.exists()
    decisions, plan, settings = list(_DECISIONS), list[Page](), list(_ADMIN_TOOLS)
    (plan if has_plan else decisions).append(_PLAN)
    overview = Page("Overview", "overview")
    if access.is_admin:
        settings += [_INTEGRATIONS, _JOBS]
    else:
        overview = overview._replace(subroutes=(_JOBS.route, *_JOBS.subroutes))
        decisions.append(_INTEGRATIONS)

    def tab(label: str, pages: list[Page]) -> Tab:
        return Tab(label, [page for page in pages if access.level >= page.level])

    decisions_tab = tab("Decisions", decisions)
    every_tab = [
        tab("Overview", [overview]),
        decisions_tab,
        tab("Conflicts", [_CONFLICTS]),
        tab("Documents", _DOCUMENTS),
        tab("Plan", plan),
        tab("Settings and tuning", settings),
    ]
    tabs = [each for each in every_tab if each.pages]
    found = ((each, page) for each in tabs for page in each.pages if page.covers(route))
    return Navigation(tabs, *next(found, (decisions_tab, None)))


def navigation_context(request: HttpRequest) -> dict[str, Any]:
    """A context processor. Its values are cached callables, so a fragment runs no query."""
    context: dict[str, Any] = {"for_me_count": cache(lambda: open_items(user_of(request)).count())}
    if access := vars(request).get("access"):
        project, match = access.project, request.resolver_match
        route = (match.url_name if match else None) or ""
        context["nav"] = cache(lambda: _navigation_for(access, route))
        context["open_conflict_count"] = cache(
            lambda: project.conflicts.needing_attention(project.today()).count()
        )
    return context
