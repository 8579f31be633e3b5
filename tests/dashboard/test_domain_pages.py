"""The list of domains, and the page of each."""

import html
import re
from urllib.parse import urljoin

import pytest
from django.test import Client
from django.urls import reverse

from decisions.notifications.inbox import follow_only, followed_by
from decisions.projects import create_domain
from tests.support.api import Api
from tests.support.factories import ProjectFactory

LIST, PRICING = "/p/acme/domains/", "/p/acme/domains/Pricing"
NAMES = [
    *("Sales / EMEA", "a/b", "/a//b/", "..", ".", "a/../b", "a\\b", "100%", "%2F", "What? #1 & co"),
    *("Größe", "Цены", "价格", "two\nlines", "<b>", "Long " * 2000),
]


def listed(reply):
    beside = [*reply.context["waiting"], *reply.context["changed"]]
    excerpts = [reply.context["in_force"], *(excerpt for excerpt, _ in beside)]
    return {each.key: [item.subject.title for item in each.items] for each in excerpts}


def test_it_says_where_we_stand(api, web, member):
    old = api.decide("Bill yearly", domain="Pricing", timestamp="2024-01-01")
    api.decide("Bill monthly", why="Studios asked", domain="PRICING", supersedes=[old])
    api.decide("No coupons", domain="pricing", timestamp="2024-01-02", review_on="2024-06-01")
    api.decide("Add a team plan", domain="Pricing", type="proposal")
    api.decide("Use Postgres", domain="Platform")
    api.decide("Meet on Mondays")
    other = ProjectFactory()
    Api(other, member(other, "admin")).decide("Their secret", domain="Pricing")
    reply = web.get("/p/acme/domains/pricing/")
    assert "Where we stand on Pricing" in reply.text and "Studios asked" in reply.text
    assert listed(reply) == {
        "in-force": ["Bill monthly", "No coupons"],
        "reviews": ["No coupons"],
        "waiting": ["Add a team plan"],
        "replaced": ["Bill yearly"],
    }
    context = web.get(LIST).context
    figures = [each[:4] for each, *_ in context["domains"]]
    assert figures == [("Platform", 1, 0, 0), ("Pricing", 2, 1, 1)]
    assert context["without_domain"] == 1


def test_a_conflict_shows_with_each_side_and_only_to_members(api, web):
    api.decide("The trial lasts 14 days", domain="Pricing")
    id = api.decide("The trial lasts 30 days", domain="Sales")
    assert [each.conflicts for each, *_ in web.get(LIST).context["domains"]] == [1, 1]
    assert "Open conflict<" in (page := web.get(PRICING).text) and "/conflicts/1/" in page
    api.ok("POST", f"/decisions/{id}/corrections", {"domain": "Growth"})
    assert "/conflicts/1/" in web.get(f"{LIST}Growth").text
    api.configure(public=True)
    for url in (LIST, PRICING):
        assert "conflict" not in Client().get(url).text.partition("<main")[2].lower()


@pytest.mark.parametrize("name", NAMES, ids=lambda name: ascii(name[:12]))
def test_any_name_has_a_page(load, web, name):
    line = {"type": "decision", "timestamp": "2024-01-01"}
    load(line | {"id": "A", "what": "Ours", "domain": name}, line | {"id": "B", "what": "Other"})
    url = reverse("domain", args=["acme", name])
    assert urljoin("http://testserver/", url) == f"http://testserver{url}"
    assert "//" not in url and len(url) < 2000
    assert f'href="{html.escape(url)}"' in web.get(LIST).text
    reply = web.get(url)
    assert listed(reply) == {"in-force": ["Ours"]} and "<b>" not in reply.text
    assert web.get(reply.context["address"]).status_code == 200
    assert "Unfollow" in web.post(url, {"follow": "yes"}, follow=True).text


def test_an_unused_domain_is_for_members_and_an_unknown_one_is_not_found(project, api, web):
    create_domain(project, "Pricing")
    assert "Nothing is in force here" in web.get(PRICING).text
    assert web.get(f"{LIST}Prizing").status_code == 404
    api.configure(public=True)
    assert Client().get(PRICING).status_code == 404
    assert "no domains yet" in Client().get(LIST).text


def test_following_twice_keeps_the_other_domains(project, api, web, owner):
    api.decide("Bill monthly", domain="Pricing")
    follow_only(project, owner, ["Legal"])
    for wanted, followed in (("yes", ["legal", "pricing"]), ("no", ["legal"])):
        for _ in range(2):
            assert web.post(PRICING, {"follow": wanted}).url == PRICING
            assert sorted(followed_by(project, owner)) == followed
    api.configure(public=True)
    assert "Follow" not in Client().get(PRICING).text
    assert Client().post(PRICING, {"follow": "yes"}).url.startswith("/sign-in/")


def test_the_way_to_propose_names_the_domain(api, web):
    api.decide("Bill monthly", domain="R&D / Labs")
    page = web.get(reverse("domain", args=["acme", "R&D / Labs"])).text
    [url] = re.findall(r'primary" href="([^"]+)">New decision', page)
    assert web.get(url).wsgi_request.GET["domain"] == "R&D / Labs"


def test_both_pages_are_paged(load, web):
    line = {"type": "decision", "timestamp": "2024-01-01"}
    load(
        *(line | {"id": f"P{n}", "what": f"No. {n}", "domain": "Pricing"} for n in range(31)),
        *(line | {"id": f"D{n}", "what": "One", "domain": f"Area {n}"} for n in range(50)),
    )
    assert listed(web.get(PRICING, {"page": 2})) == {"in-force": ["No. 0"]}
    assert [each.name for each, *_ in web.get(LIST, {"page": 2}).context["domains"]] == ["Pricing"]


@pytest.mark.parametrize("path", ["", "timeline/", "entries/1/", "conflicts/1/"])
@pytest.mark.parametrize("name", ["Pricing", "Sales / EMEA", ".."])
def test_a_domains_name_leads_to_its_page(api, web, path, name):
    api.decide("The free trial lasts 14 days", domain=name)
    api.decide("The free trial lasts 30 days", domain=name)
    address = reverse("domain", args=["acme", name])
    assert f'href="{address}"' in web.get(f"/p/acme/{path}").text
    assert len(listed(web.get(address))["in-force"]) == 2


def test_only_an_admin_creates_a_domain_there(web, project, member):
    assert "Pricing is now a domain" in web.post(LIST, {"domain": " Pricing"}, follow=True).text
    assert "Pricing is already" in web.post(LIST, {"domain": "pricing"}, follow=True).text
    assert "name takes 1 to" in web.post(LIST, {"domain": " "}, follow=True).text
    web.force_login(member(project, "contributor"))
    assert web.post(LIST, {"domain": "Sales"}).status_code == 403
    assert [each.name for each in project.domains.all()] == ["Pricing"]


def test_a_domain_keeps_its_spelling_wherever_it_is_typed(api, web):
    def names():
        return [each["name"] for each in api.get("/domains")["domains"]]

    first, _ = api.decide("Open at six"), api.decide("Sell soup")
    only = api.decide("Use Postgres", domain="dataBase")
    api.ok("POST", f"/decisions/{only}/corrections", {"domain": "Database"})
    edit = {"entry": 2, "position": 4, "domain": "database", "owner": "nobodyy"}
    assert "“nobodyy” is no member" in web.post("/p/acme/decisions/", edit, follow=True).text
    assert names() == ["Database"]
    api.ok("POST", f"/decisions/{first}/corrections", {"domain": "DATABASE"})
    assert names() == ["Database"]
    assert api.ok("PUT", "/domains/database", {})["name"] == "Database"


def test_a_reason_is_shown_without_its_markdown(api, web):
    api.decide("Bill monthly", domain="Pricing", why="Because:\n\n- `cron` is **cheap**")
    for url in (PRICING, "/p/acme/summary/"):
        assert "Because: cron is cheap" in web.get(url, follow=True).text
