from django.test import Client

from tests.support.factories import PASSWORD

URL = "/p/acme/propose/"


def test_replacing_starts_from_the_old_text_tags_and_domain(api, web):
    id = api.decide("Bill monthly", why="Simple", tags=["a", "b"], domain="Pricing")
    form = web.get(URL, {"supersedes": id}).context["form"]
    values = [form[name].value() for name in ("what", "why", "tags", "domain", "supersedes")]
    assert values == ["Bill monthly", "Simple", "a, b", "Pricing", id]


def test_a_stale_replacement_is_a_409_that_keeps_the_text(api, web):
    old = api.decide("Bill monthly")
    new = api.decide("Bill yearly", supersedes=old)
    page = web.post(URL, {"what": "Bill weekly", "supersedes": old, "record": "decision"})
    assert page.status_code == 409
    assert f"replaced by {new}" in page.text
    assert "Bill weekly" in page.text


def test_a_double_click_records_once_and_new_text_records_again(api, web):
    for what in ("Bill monthly", "Bill monthly", "Ship daily"):
        web.post(URL, {"what": what, "record": "decision", "submission": "same"})
    assert api.window() == ["Bill monthly", "Ship daily"]


def test_a_viewer_checks_but_does_not_record(api, client, member):
    client.force_login(member(api.project, "viewer"))
    assert "Nothing flagged" in client.post(URL, {"what": "Bill monthly"}).text
    assert client.post(URL, {"what": "Bill monthly", "record": "decision"}).status_code == 403


def test_a_check_that_cannot_run_does_not_read_as_clear(web):
    page = web.post(URL, {"what": "x" * 3000}, headers={"HX-Request": "true"}).text
    assert "did not run" in page
    assert "Nothing flagged" not in page


def test_a_draft_survives_an_expired_sign_in(owner):
    browser = Client()
    assert browser.post(URL, {"what": "x"}, headers={"HX-Request": "true"}).status_code == 401
    sign_in = browser.post(URL, {"what": "My long draft", "record": "decision"}).url
    page = browser.post(sign_in, {"username": owner.username, "password": PASSWORD}, follow=True)
    assert "My long draft" in page.text
