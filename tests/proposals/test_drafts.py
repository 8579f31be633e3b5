"""What was typed survives a sign-in that ran out, and the site stores none of it."""

import secrets
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from decisions.errors import TooLarge
from irp_site.server.sessions import SessionStore
from tests.support.factories import PASSWORD

URL = "/p/acme/propose/"


@pytest.mark.parametrize("path", [URL, "/p/nosuch/propose/", "/p/acme/entries/1/note/"])
@pytest.mark.parametrize("size", [10, 1_200_000])
def test_a_signed_out_post_stores_nothing(project, client, path, size):
    reply = client.post(path, {"what": secrets.token_hex(size)})
    assert reply.status_code in (302, 401)
    assert not Session.objects.exists()
    assert len(reply.cookies.output()) < 4096


def test_a_long_draft_is_handed_back(project, client):
    body = secrets.token_hex(50_000)
    assert f'name="body" value="{body}"' in client.post(URL, {"what": "Long", "body": body}).text


@pytest.fixture
def expired(web):
    key = web.get(URL).context["draft_key"]
    Session.objects.all().delete()
    assert web.post(URL, {"what": "My secret plan", "draft_key": key}).status_code == 302
    return web


def sign_in(browser, user):
    browser.post("/sign-in/", {"username": user.username, "password": PASSWORD})


def test_a_draft_comes_back_once_and_only_to_its_author(expired, owner, project, member):
    sign_in(expired, member(project, "admin"))
    assert "My secret plan" not in expired.get(URL).text
    sign_in(expired, owner)
    assert "My secret plan" in expired.get(URL).text
    assert "My secret plan" not in expired.get(URL).text


def test_signing_out_drops_the_draft(expired, owner):
    sign_in(expired, owner)
    expired.post("/sign-out/")
    sign_in(expired, owner)
    assert "My secret plan" not in expired.get(URL).text


@pytest.mark.parametrize(("site", "kept"), [("same-origin", True), ("cross-site", False)])
def test_an_expired_form_is_handed_back_only_if_it_is_ours(project, site, kept):
    browser, headers = Client(enforce_csrf_checks=True), {"Sec-Fetch-Site": site}
    reply = browser.post(URL, {"what": "Open on Sundays"}, headers=headers)
    assert (reply.status_code, "Open on Sundays" in reply.text) == (403, kept)
    assert "hunter2" not in browser.post("/sign-in/", {"password": "hunter2"}, headers=headers).text


def test_a_session_is_small_and_brief_until_someone_signs_in(owner, client):
    session, tomorrow = SessionStore(), timezone.now() + timedelta(days=1)
    session["state"] = "small"
    session.save()
    assert Session.objects.get().expire_date < tomorrow
    client.cookies["sessionid"] = session.session_key
    session["state"] = secrets.token_hex(20_000)
    with pytest.raises(TooLarge):
        session.save()
    sign_in(client, owner)
    assert Session.objects.get().expire_date > tomorrow


def test_sign_ins_after_the_lockout_store_nothing_more(owner, client, settings):
    for _ in range(settings.AXES_FAILURE_LIMIT + 3):
        client.post("/sign-in/", {"username": owner.username, "password": "wrong"})
    assert AccessAttempt.objects.get().failures_since_start == settings.AXES_FAILURE_LIMIT
