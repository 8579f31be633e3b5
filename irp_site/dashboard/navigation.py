"""The navigation on every page: the sidebar's links, their counts, and a section's tabs."""

from collections.abc import Sequence
from datetime import date
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import get_script_prefix

from conflicts.models import Conflict
from conflicts.plan.plan import has_plan
from decisions.accounts.access import Access, Level, list_projects
from decisions.formatting import url_for
from decisions.models import Notification, Project
from decisions.notifications.inbox import open_items
from decisions.queries import count_of, prepared
from decisions.web.guards import user_of

_LISTED_PROJECTS = 12


class Page(NamedTuple):
    label: str
    route: str
    level: Level = Level.PUBLIC
    subroutes: tuple[str, ...] = ()  # other routes on which this page is shown as current
    query: str = ""  # added to its link in the command palette

    def covers(self, route: str) -> bool:
        return route == self.route or route in self.subroutes


class Section(NamedTuple):
    """An item of the sidebar. It links to its first page, and several pages show as tabs."""

    label: str
    icon: str
    pages: tuple[Page, ...]

    def covers(self, route: str) -> bool:
        return any(page.covers(route) for page in self.pages)


class Link(NamedTuple):
    label: str
    url: str
    icon: str = ""
    current: str = ""  # the value of aria-current
    badge: int = 0


class Navigation(NamedTuple):
    groups: tuple[tuple[str, tuple[Link, ...]], ...] = ()  # each under its heading
    tabs: tuple[Link, ...] = ()
    more: tuple[Link, ...] = ()  # in the account menu
    new: Link | None = None
    search_url: str = ""  # the command palette's, which redirects a browser to the search page
    open_conflicts: int = 0


def _section(label: str, icon: str, route: str, level: Level, *subroutes: str) -> Section:
    return Section(label, icon, (Page(label, route, level, subroutes),))


_INTEGRATIONS = Page("Integrations", "integrations", subroutes=("slack_settings",))
_JOBS = Page("Background work", "jobs", Level.VIEW, ("job",))
_DECISIONS = _section("Decisions", "list", "decisions", Level.PUBLIC)
_CONFLICTS = _section(
    "Conflicts",
    "triangle-alert",
    "conflicts",
    Level.VIEW,
    *("conflict", "conflict_comments", "report_conflict", "existing_conflicts"),
)
_DOCUMENTS = (
    Page("All documents", "documents", Level.VIEW, ("document", "revise_document")),
    Page("Check a document", "check_document", Level.VIEW, ("checked_document",)),
    Page("Sweeps", "sweeps", Level.VIEW),
)
_PLAN = _section("Plan", "flag", "plan", Level.VIEW, "reopen_task")
_PROJECT_SECTIONS = (
    _section("Overview", "house", "overview", Level.PUBLIC),
    _DECISIONS,
    _CONFLICTS,
    Section("Documents", "file-text", _DOCUMENTS),
    _section("Domains", "shapes", "domains", Level.PUBLIC, "domain", "domain_approvers"),
    _section("Summary", "newspaper", "summary", Level.PUBLIC),
    _section("Timeline", "chart-gantt", "timeline", Level.PUBLIC),
    _PLAN,
)
_SETTINGS = (
    Page("General", "settings", Level.ADMIN),
    _INTEGRATIONS,
    Page("Webhooks", "webhooks", Level.ADMIN),
    _JOBS,
)
_ADMIN_SECTIONS = (
    _section(
        "Tuning",
        "sliders-horizontal",
        "tuning",
        Level.ADMIN,
        *("trend", "settings_history", "words", "sensitivity", "backtest"),
    ),
    _section("Members", "users", "members", Level.ADMIN, "aliases", "invite", "remove_member"),
    _section("Import", "upload", "import", Level.ADMIN, "import_preview", "undo_import"),
    Section("Settings", "settings", _SETTINGS),
)
# Other pages link to these, and the command palette finds them.
_UNLISTED_SECTIONS = (
    _section("Record from meeting notes", "square-pen", "from_notes", Level.CONTRIBUTE),
    Section(
        "Upload a document", "upload", (Page("", "documents", Level.CONTRIBUTE, query="?add"),)
    ),
    _section("Report a conflict", "triangle-alert", "report_conflict", Level.CONTRIBUTE),
    _section("Follow domains", "inbox", "following", Level.VIEW),
    _section("Invite people", "users", "invite", Level.ADMIN),
)


@prepared
def _open_conflict_count(project: Project, today: date) -> QuerySet[Conflict, int]:
    return count_of(Conflict.objects.filter(project=project).needing_attention(today))


@prepared
def _for_me_count(user: User) -> QuerySet[Notification, int]:
    return count_of(open_items(user))


def _new_link(slug: str, level: Level) -> Link | None:
    label = "New decision" if level >= Level.CONTRIBUTE else "Check an idea"
    return Link(label, url_for("propose", slug), "square-pen") if level >= Level.VIEW else None


def project_navigation(access: Access, route: str) -> Navigation:
    project = access.project
    open_conflicts = _open_conflict_count(project, project.today())[0] if access.is_member else 0
    with_plan = access.is_member and has_plan(project)
    prefix = get_script_prefix()
    return _project_links(prefix, project.slug, access.level, route, with_plan, open_conflicts)


@lru_cache(maxsize=512)
def _project_links(
    prefix: str, slug: str, level: Level, route: str, with_plan: bool, open_conflicts: int
) -> Navigation:
    """A page that no section lists, such as an entry's or a form, counts as being in Decisions.

    `prefix` is only part of the cache's key.
    """

    def url_of(route: str) -> str:
        return url_for(route, slug)

    def section_link(section: Section) -> Link:
        first = section.pages[0].route
        marked = "" if section is not current else "page" if route == first else "true"
        badge = open_conflicts if section is _CONFLICTS else 0
        return Link(section.label, url_of(first), section.icon, marked, badge)

    def page_links(pages: Sequence[Page]) -> tuple[Link, ...]:
        return tuple(
            Link(page.label, url_of(page.route), current="page" if page.covers(route) else "")
            for page in pages
            if level >= page.level
        )

    every_section = _PROJECT_SECTIONS + _ADMIN_SECTIONS
    current = next((each for each in every_section if each.covers(route)), _DECISIONS)
    shown = [
        each
        for each in _PROJECT_SECTIONS
        if level >= each.pages[0].level and (each is not _PLAN or each is current or with_plan)
    ]
    is_admin = level >= Level.ADMIN
    groups = [("", shown), *([("Admin", list(_ADMIN_SECTIONS))] if is_admin else [])]
    has_tabs = len(current.pages) > 1 and level >= current.pages[0].level
    return Navigation(
        tuple((heading, tuple(map(section_link, sections))) for heading, sections in groups),
        tabs=page_links(current.pages) if has_tabs else (),
        more=() if is_admin else page_links([_INTEGRATIONS, _JOBS]),
        new=_new_link(slug, level),
        search_url=url_of("palette"),
        open_conflicts=open_conflicts,
    )


def site_navigation(user: User) -> Navigation:
    projects = list_projects(user)[:_LISTED_PROJECTS]
    links = tuple(Link(each.name, each.get_absolute_url(), "folder") for each in projects)
    return Navigation((("Projects", links),) if links else (), search_url=url_for("site_palette"))


def project_destinations(access: Access) -> list[Link]:
    """Every page of the project that the command palette offers this person."""
    new = _new_link(access.project.slug, access.level)
    return ([new] if new else []) + [
        Link(
            section.label if page is section.pages[0] else page.label,
            url_for(page.route, access.project.slug) + page.query,
            section.icon,
        )
        for section in _PROJECT_SECTIONS + _ADMIN_SECTIONS + _UNLISTED_SECTIONS
        for page in section.pages
        if access.level >= page.level and (section is not _PLAN or has_plan(access.project))
    ]


def site_destinations(user: User) -> list[Link]:
    pages = [("For me", "for_me", "inbox"), ("All projects", "home", "folder")]
    pages.append(("Account and tokens", "tokens", "settings"))
    if user.is_superuser:
        pages += [("People", "people", "users"), ("Site settings", "site_settings", "settings")]
    return [Link(label, url_for(route), icon) for label, route, icon in pages]


def _navigation(request: HttpRequest) -> Navigation:
    if access := vars(request).get("access"):
        match = request.resolver_match
        return project_navigation(access, (match.url_name if match else None) or "")
    return site_navigation(request.user) if request.user.is_authenticated else Navigation()


def navigation_context(request: HttpRequest) -> dict[str, Any]:
    """A context processor. Its values are callables, so a fragment runs no query."""

    def for_me_count() -> int:
        return _for_me_count(user_of(request))[0] if request.user.is_authenticated else 0

    return {"nav": cache(lambda: _navigation(request)), "for_me_count": for_me_count}
