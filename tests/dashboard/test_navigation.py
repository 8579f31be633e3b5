"""Few tabs, the right one marked, and a way to every page."""

import pytest
from bs4 import BeautifulSoup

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
    return [link.contents[0] for link in page.select(selector)]


@pytest.mark.parametrize(
    ("role", "tabs"),
    [
        ("public", "Overview, Decisions"),
        ("viewer", "Overview, Decisions, Conflicts, Documents, Plan"),
        ("contributor", "Overview, Decisions, Conflicts, Documents, Plan"),
        ("admin", "Overview, Decisions, Conflicts, Documents, Plan, Settings and tuning"),
    ],
)
def test_the_tabs_of_each_role(api, read_as, role, tabs):
    api.ok("POST", "/capture", MILESTONE)
    assert ", ".join(labels(read_as(role)(HOME), ".tabs a")) == tabs


def test_the_plan_is_under_decisions_until_there_is_one(api, read_as):
    read = read_as("contributor")
    assert labels(read(f"{HOME}plan/"), ".top [aria-current]") == ["Decisions", "Plan"]
    api.ok("POST", "/capture", MILESTONE)
    assert labels(read(f"{HOME}plan/"), ".top [aria-current]") == ["Plan"]


@pytest.mark.parametrize(
    ("role", "path", "marked"),
    [
        ("public", "", ["Overview"]),
        ("public", "timeline/", ["Decisions", "Timeline"]),
        ("public", "domains/", ["Decisions", "Domains"]),
        ("public", "summary/", ["Decisions", "Summary"]),
        ("viewer", "integrations/", ["Decisions", "Integrations"]),
        ("viewer", "entries/1/", ["Decisions"]),
        ("viewer", "conflicts/existing/", ["Conflicts"]),
        ("viewer", "sweeps/", ["Documents", "Sweeps"]),
        ("viewer", "jobs/", ["Overview"]),
        ("contributor", "entries/1/correct/", ["Decisions"]),
        ("admin", "tuning/words/", ["Settings and tuning", "Tuning"]),
        ("admin", "import/undo/", ["Settings and tuning", "Import"]),
        ("admin", "members/names/", ["Settings and tuning", "Members"]),
        ("admin", "integrations/", ["Settings and tuning", "Integrations"]),
    ],
)
def test_a_page_marks_where_it_is(api, read_as, role, path, marked):
    api.ok("POST", "/capture", {"what": "Bill monthly"})
    assert labels(read_as(role)(HOME + path), ".top [aria-current]") == marked


@pytest.mark.parametrize("role", LEVELS)
def test_the_navigation_leads_to_every_page_of_a_role_and_to_no_other(read_as, role):
    read, reached, waiting = read_as(role), set(), {HOME}
    while waiting:
        reached.add(url := waiting.pop())
        links = {link["href"] for link in read(url).select(".top a, nav.pills a")}
        waiting |= {to for to in links if to.startswith(HOME) and to.endswith("/")} - reached
    allowed = {path for path, least in PAGES.items() if LEVELS.index(least) <= LEVELS.index(role)}
    expected = {HOME + path for path in allowed - OPENED_FROM_A_PAGE if "<" not in path}
    assert reached == expected
