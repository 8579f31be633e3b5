"""Few sections, the right one marked, and a way to every page."""

import pytest
from bs4 import BeautifulSoup

from decisions.projects import create_project
from tests.server.test_every_url import LEVELS, PAGES

HOME = "/p/acme/"
MILESTONE = {"type": "milestone", "what": "Public beta"}
# The pages to which a button or a link on another page leads.
OPENED_FROM_A_PAGE = {
    "answer/",
    "following/",
    "integrations/slack/",
    "from-notes/",
    "import/undo/",
    "integrations/figma.zip",
    "conflicts/existing/",
    "conflicts/report/",
    "members/invite/",
    "members/names/",
    "members/remove/",
}


@pytest.fixture
def read_as(client, project, member):
    def sign_in(role):
        if role == "public":
            project.public = True
            project.save()
        else:
            client.force_login(member(project, role))
        return lambda url: BeautifulSoup(client.get(url, follow=True).text, "html.parser")

    return sign_in


def labels(page, selector):
    return [next(link.stripped_strings) for link in page.select(selector)]


MEMBERS_SECTIONS = "Overview, Decisions, Conflicts, Documents, Domains, Summary, Timeline, Plan"


@pytest.mark.parametrize(
    ("role", "sections"),
    [
        ("public", "Overview, Decisions, Domains, Summary, Timeline"),
        ("viewer", MEMBERS_SECTIONS),
        ("contributor", MEMBERS_SECTIONS),
        ("admin", f"{MEMBERS_SECTIONS}, Tuning, Members, Import, Settings"),
    ],
)
def test_the_sections_of_each_role(api, read_as, role, sections):
    api.ok("POST", "/capture", MILESTONE)
    assert ", ".join(labels(read_as(role)(HOME), ".sidebar nav a")) == sections


def test_the_plan_is_listed_once_it_is_turned_on_or_has_an_entry(api, read_as):
    read = read_as("contributor")
    for is_on in (True, False):
        assert api.configure(show_plan=is_on)["show_plan"] is is_on
        assert ("Plan" in labels(read(HOME), ".sidebar nav a")) is is_on
        for page in ("conflicts/", "conflicts/report/"):
            assert bool(read(HOME + page).select("option[value=plan]")) is is_on
    api.ok("POST", "/capture", MILESTONE)
    assert "Plan" in labels(read(HOME), ".sidebar nav a")
    assert not read_as("admin")(f"{HOME}settings/").select("input[name=show_plan]")


def test_a_page_outside_any_project_lists_only_ones_own_projects(read_as, project):
    create_project(slug="other")
    assert labels(read_as("viewer")("/for-me/"), ".sidebar nav a") == [project.name]


@pytest.mark.parametrize(
    ("role", "path", "marked"),
    [
        ("public", "", ["Overview"]),
        ("public", "timeline/", ["Timeline"]),
        ("viewer", "integrations/", []),
        ("viewer", "entries/1/", ["Decisions"]),
        ("viewer", "conflicts/existing/", ["Conflicts"]),
        ("viewer", "sweeps/", ["Documents", "Sweeps"]),
        ("contributor", "entries/1/correct/", ["Decisions"]),
        ("admin", "tuning/words/", ["Tuning"]),
        ("admin", "import/undo/", ["Import"]),
        ("admin", "members/names/", ["Members"]),
        ("admin", "integrations/", ["Settings", "Integrations"]),
    ],
)
def test_a_page_marks_where_it_is(api, read_as, role, path, marked):
    api.ok("POST", "/capture", {"what": "Bill monthly"})
    assert labels(read_as(role)(HOME + path), ":is(.sidebar, .tabs) [aria-current]") == marked


@pytest.mark.parametrize("role", LEVELS)
def test_the_navigation_leads_to_every_page_of_a_role_and_to_no_other(api, read_as, role):
    api.ok("POST", "/capture", MILESTONE)
    read, reached, waiting = read_as(role), set(), {HOME}
    while waiting:
        reached.add(url := waiting.pop())
        links = {
            link["href"]
            for link in read(url).select(".sidebar a, .tabs a, nav.pills a, .more-tuning a")
        }
        waiting |= {to for to in links if to.startswith(HOME) and to.endswith("/")} - reached
    allowed = {path for path, least in PAGES.items() if LEVELS.index(least) <= LEVELS.index(role)}
    expected = {HOME + path for path in allowed - OPENED_FROM_A_PAGE if "<" not in path}
    assert reached == expected
