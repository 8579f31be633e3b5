"""Connecting a language model under Site settings."""

import gzip

import pytest
from django.utils import timezone

from decisions.ml.language_model import endpoint, stored_settings
from decisions.models import LanguageModelKey
from tests.support.chat_stand_in import chat_server, refusal
from tests.support.factories import ProjectFactory

KEY = "sk-very-secret"


@pytest.fixture
def server():
    with chat_server(lambda request: {"status": "ok"}) as server:
        yield server


@pytest.fixture
def save(admin_client, server):
    def save(client=admin_client, **changes):
        typed = {"language_model": "test", "url": server.url, "model": "big", "daily_calls": 500}
        return client.post("/settings/", typed | changes, follow=True)

    return save


def test_the_key_is_used_but_never_shown_logged_or_backed_up(
    save, server, command, tmp_path, caplog
):
    caplog.set_level("DEBUG")
    worked = save(password=KEY).text
    server.reply = lambda request: refusal(404, f"No model for {KEY}.")
    failed, invalid = save().text, save(password=KEY, model="").text
    assert "answered the test" in worked
    assert "answered HTTP 404. The server said: “No model for [hidden].”" in failed
    assert [each.headers["Authorization"] for each in server.requests] == [f"Bearer {KEY}"] * 2
    command("backup", tmp_path / "site.backup")
    backup = gzip.decompress((tmp_path / "site.backup").read_bytes()).decode()
    assert server.url in backup
    assert KEY not in worked + failed + invalid + backup + caplog.text


def test_a_new_address_does_not_get_the_saved_key(save):
    save(password=KEY)
    with chat_server() as other:
        save(url=other.url)
    assert "Authorization" not in other.requests[0].headers
    assert not LanguageModelKey.objects.exists()


def test_disconnecting_deletes_the_key_and_keeps_the_cap(save):
    save(password=KEY, daily_calls=20)
    save(language_model="disconnect")
    assert (endpoint(), stored_settings().daily_calls) == (None, 20)
    assert not LanguageModelKey.objects.exists()


def test_the_environment_overrides_the_page(save, server, settings):
    save(password=KEY)
    with chat_server(server.reply) as other:
        settings.READER_URL, settings.READER_MODEL = other.url.replace("//", "//me:hush@"), "own"
        page = save(daily_calls=7).text
    [request] = other.requests
    assert (request.body["model"], stored_settings().daily_calls) == ("own", 7)
    assert KEY not in str(request.headers)
    assert "cannot be changed here" in page and "hush" not in page


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"url": "127.0.0.1/v1"}, "Give a full address"),
        ({"url": "http://127.0.0.1:port/v1"}, "Give a full address"),
        ({"password": "two\nlines"}, "Paste it again"),
        ({"daily_calls": -1}, "greater than or equal to 0"),
    ],
)
def test_bad_input_saves_nothing(save, typed, error):
    assert error in save(**typed).text
    assert endpoint() is None


def test_an_address_cannot_hold_a_secret(save, server):
    for url in (f"{server.url}?api-key=hush", server.url.replace("//", "//me:hush@")):
        assert "cannot hold a secret" in save(url=url).text
    assert endpoint() is None


def test_only_a_site_admin_may_connect(save, web):
    assert (save(client=web).status_code, endpoint()) == (403, None)


def test_a_projects_admin_sees_only_its_own_usage(project, web, admin_client):
    for each, tokens in ((project, 12_345), (ProjectFactory(), 67_890)):
        each.language_model_usage.create(day=timezone.now().date(), calls=500, input_tokens=tokens)
    own, every = web.get("/p/acme/settings/").text, admin_client.get("/settings/").text
    assert "500 of 500" in own and "Cap reached" in own
    assert "12,345" in own and "67,890" not in own
    assert "12,345" in every and "67,890" in every
