"""A project's tabs, the pages under each, and which of them the reader is on."""

from typing import NamedTuple

from decisions.accounts.access import Access, Level


class Page(NamedTuple):
    label: str
    route: str
    level: Level = Level.PUBLIC
    further_routes: tuple[str, ...] = ()  # those that are part of this page, to a reader

    def covers(self, route: str) -> bool:
        return route == self.route or route in self.further_routes


class Tab(NamedTuple):
    label: str
    pages: list[Page]  # it opens on the first

    @property
    def route(self) -> str:
        return self.pages[0].route


class Navigation(NamedTuple):
    tabs: list[Tab]
    tab: Tab
    page: Page | None


_DECISIONS = [
    Page("List", "decisions"),
    Page("Domains", "domains", further_routes=("domain",)),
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
    Page("Members", "members", Level.ADMIN, ("aliases",)),
    Page("Import", "import", Level.ADMIN, ("import_preview", "undo_import")),
    Page("Webhooks", "webhooks", Level.ADMIN),
]
_INTEGRATIONS = Page("Integrations", "integrations")
_JOBS = Page("Background work", "jobs", Level.VIEW, ("job",))  # also in the account menu


def navigation_for(access: Access, route: str, *, keeps_plan: bool) -> Navigation:
    """A page that no tab lists, such as an entry's or a form, counts as being under Decisions."""
    decisions, plan, settings = list(_DECISIONS), list[Page](), list(_ADMIN_TOOLS)
    (plan if keeps_plan else decisions).append(_PLAN)
    overview = Page("Overview", "overview")
    if access.is_admin:
        settings += [_INTEGRATIONS, _JOBS]
    else:
        overview = overview._replace(further_routes=(_JOBS.route, *_JOBS.further_routes))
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
