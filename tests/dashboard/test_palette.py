"""What the command palette offers, and to whom."""

from bs4 import BeautifulSoup
from django.test import Client

from tests.support.factories import ProjectFactory


def offered(client, text, url="/p/acme/jump/"):
    page = BeautifulSoup(client.get(url, {"q": text}, HTTP_HX_REQUEST="true").text, "html.parser")
    return {link.select_one(".grow").text: link["href"] for link in page.select("a")}


def test_it_finds_pages_domains_and_decisions_as_they_are_typed(api, web):
    api.decide("Timeouts are <b>30</b> seconds", domain="Time & money")
    found = offered(web, "tim")
    assert list(found)[:3] == ["Timeline", "Time & money", "Timeouts are <b>30</b> seconds"]
    assert all(web.get(url).status_code == 200 for url in found.values())


def test_a_number_finds_its_decision_first(api, web):
    api.decide("Bill monthly")
    api.decide("Ship weekly")
    assert next(iter(offered(web, "#2"))) == "Ship weekly"


def test_every_page_that_it_offers_opens(client, project, member):
    project.public = True
    project.save()
    for role in (None, "viewer", "contributor", "admin"):
        if role:
            client.force_login(member(project, role))
        found = offered(client, "")
        assert ("Tuning" in found) == (role == "admin")
        assert [
            url for url in found.values() if client.get(url, follow=True).status_code != 200
        ] == []


def test_it_shows_nothing_of_a_project_that_one_is_not_in(api, client, member):
    api.decide("Acme bills monthly")
    own = ProjectFactory(slug="other", name="Other")
    client.force_login(member(own, "admin"))
    assert list(offered(client, "acme", "/jump/")) == ["Search all projects for “acme”"]
    assert all(label.startswith("Search") for label in offered(client, "acme", "/p/other/jump/"))


def test_without_javascript_it_leads_to_the_search_page(web, project):
    assert web.get("/p/acme/jump/", {"q": "a&b"}).url == "/p/acme/decisions/?q=a%26b"
    assert web.get("/jump/", {"q": "trial"}).url == "/search/?q=trial"


def test_only_members_see_that_a_result_is_disputed(api, web):
    api.configure(public=True)
    api.decide("The trial lasts 14 days")
    api.decide("The trial lasts 30 days")
    for client, badges in ((web, 2), (Client(), 0)):
        found = client.get("/p/acme/jump/?q=trial", HTTP_HX_REQUEST="true").text
        assert ("14 days" in found, found.count("Open conflict")) == (True, badges)


def test_it_offers_to_upload_and_to_report(api, web):
    api.ok("PUT", "/documents/faq.md", {"text": "Hello"})
    assert 'add-documents" open' in web.get(offered(web, "upload")["Upload a document"]).text
    assert offered(web, "report")["Report a conflict"] == "/p/acme/conflicts/report/"
