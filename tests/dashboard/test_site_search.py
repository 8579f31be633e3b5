from tests.support.api import Api
from tests.support.factories import MembershipFactory, ProjectFactory


def test_it_finds_entries_in_the_persons_own_projects_only(api, web, owner, member):
    api.decide("Invoices go out monthly")
    second = MembershipFactory(user=owner).project
    Api(second, owner).decide("Invoices are in euros")
    for public in (False, True):
        foreign = ProjectFactory(public=public)
        Api(foreign, member(foreign, "admin")).decide("Invoices are secret")
    page = web.get("/search/", {"q": "invoice"}).text
    assert "<mark>Invoices</mark> go out monthly" in page
    assert "<mark>Invoices</mark> are in euros" in page
    assert "secret" not in page


def test_a_long_result_links_to_the_rest(load, web):
    load(*({"type": "decision", "id": f"D-{n}", "what": f"Invoice rule {n}"} for n in range(8)))
    page = web.get("/search/", {"q": "invoice"}).text
    assert page.count("<mark>Invoice</mark> rule") == 5
    assert 'href="/p/acme/decisions/?q=invoice">See all 8' in page


def test_it_says_what_to_do_when_there_is_nothing_to_show(web):
    assert "Type a few words" in web.get("/search/").text
    assert "Try fewer words" in web.get("/search/", {"q": "zebra"}).text
    assert "notice error" in web.get("/search/", {"q": "x" * 5000}).text


def test_visitors_must_sign_in(client, db):
    assert client.get("/search/", {"q": "x"}).url.startswith("/sign-in/")
