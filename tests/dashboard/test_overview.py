import re
from datetime import timedelta
from urllib.parse import urljoin

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from decisions.models import Notification
from tests.support.factories import MembershipFactory, ProjectFactory

OVERVIEW = "/p/acme/"


def main_of(client, url):
    return BeautifulSoup(client.get(url).text, "lxml").main


def tell(user, project, kind, text):
    return Notification.objects.create(
        user=user, project=project, kind=kind, topic=text, text=text, url=OVERVIEW
    )


def counts_on(client, url):
    """Each link that gives a number: its words, that number, and the length of its list."""
    links = main_of(client, url).select("a:not(.title, .attention li a, .meta .id)")
    for link in links:
        said = link.get("aria-label", link.text)
        if number := re.match(r"(?:All )?(\d+) ", said):
            listed = client.get(urljoin(url, link["href"])).context["page"].paginator.count
            yield said, int(number[1]), listed


@pytest.fixture
def busy(api, load, project, owner):
    """With entries of the kinds that a careless count would take in or leave out."""
    today = project.today()
    load(
        *(
            {
                "type": "decision",
                "id": f"D-{n}",
                "what": f"Choice {n}",
                "timestamp": str(today - timedelta(3 * n - 6)),
                "domain": ("R&D", "r&d", "Sales / EU", "")[n % 4],
            }
            for n in range(160)
        ),
        {"type": "decision", "what": "Undated"},
        {"type": "decision", "what": "Guessed", "timestamp": str(today), "bootstrapped": True},
    )
    api.decide("Public beta", type="milestone", domain="R&D")
    api.decide("Export to PDF", type="requirement", review_on="2020-01-01")
    api.decide("Another choice", supersedes="D-9", review_on="2020-01-01")
    api.decide("An idea", type="proposal", domain="R&D")
    api.decide("Keep deleted workspaces for 30 days")
    api.decide("Keep deleted workspaces for 90 days")
    tell(owner, project, "mentioned", "Here")
    tell(owner, MembershipFactory(user=owner).project, "mentioned", "Elsewhere")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (OVERVIEW, ["for you", "conflict", "proposal", "due", "in force", "replaced", "decision"]),
        ("/", ["in force", "proposal", "conflict"]),
    ],
)
def test_every_count_opens_a_list_of_exactly_that_many(busy, web, url, expected):
    counts = list(counts_on(web, url))
    assert [each for each in counts if each[1] != each[2]] == []
    assert [word for word in expected if not any(word in said for said, *_ in counts)] == []


def test_it_opens_with_my_tasks_in_this_project_and_then_my_news(api, web, project, owner, member):
    api.decide("Bill monthly")
    tell(owner, project, "approval_wanted", "My task")
    for n in range(6):
        tell(owner, project, "mentioned", f"News {n}")
    tell(member(project, "viewer"), project, "approval_wanted", "A colleague's task")
    tell(owner, MembershipFactory(user=owner).project, "approval_wanted", "Another project's")
    page = main_of(web, OVERVIEW)
    assert page.h2.text == "Needs you"
    shown = [link.text for link in page.select(".needs-me .title")]
    assert shown == ["My task", "News 5", "News 4", "News 3", "News 2"]
    assert "window" not in page.text


def test_reading_one_projects_items_leaves_the_others_unread(web, project, owner):
    elsewhere = tell(owner, MembershipFactory(user=owner).project, "mentioned", "Elsewhere")
    here = tell(owner, project, "mentioned", "Here")
    assert web.post("/for-me/?project=acme", {"newest": here.pk}).url == "/for-me/?project=acme"
    assert list(Notification.objects.filter(read=False)) == [elsewhere]
    assert web.get("/for-me/", {"project": ProjectFactory().slug}).status_code == 404


def test_the_search_box_leads_to_the_list(api, web):
    api.decide("Bill monthly")
    form = main_of(web, OVERVIEW).select_one("[role=search]")
    assert "/p/acme/entries/1/" in web.get(form["action"], {form.input["name"]: "monthly"}).text


def test_an_empty_project_says_what_each_role_can_do_next(web, project, member):
    assert main_of(web, OVERVIEW).select_one(".empty .primary")["href"] == "/p/acme/propose/"
    web.force_login(member(project, "viewer"))
    assert "ask an admin" in main_of(web, OVERVIEW).text


def test_outsiders_are_given_no_count_of_conflicts(busy, api, project, member):
    api.configure(public=True)
    outsider = Client()
    outsider.force_login(member(project, None))
    for client in (Client(), outsider):
        for url in ("/", OVERVIEW):
            said = main_of(client, url).text
            assert "in force" in said
            assert not re.search("open conflict|Needs you", said)


def test_more_projects_cost_the_home_page_no_more_queries(web, owner):
    def queries():
        web.get("/")  # a project is counted again only when its ledger has changed
        with CaptureQueriesContext(connection) as captured:
            web.get("/")
        return len(captured)

    few = queries()
    MembershipFactory.create_batch(5, user=owner)
    assert queries() == few
