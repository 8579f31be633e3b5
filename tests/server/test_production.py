"""Proxies, the log and the settings that only a deployed site uses."""

import logging
import re
import sys
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from irp_site.server.logs import RedactingFormatter
from irp_site.server.middleware import apply_proxy_headers
from irp_site.sso import config
from tests.support.server import PASSWORD, Site

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "seen"),
    [
        (0, "192.0.2.1", ("127.0.0.1", "http")),
        (1, "192.0.2.9, 192.0.2.1", ("192.0.2.1", "https")),
        (2, "192.0.2.9, 2001:db8::1, 192.0.2.1", ("2001:db8::1", "https")),
        (2, "192.0.2.1", ("127.0.0.1", "https")),
        (1, "nonsense", ("127.0.0.1", "https")),
    ],
)
def test_forwarded_headers_count_only_from_declared_proxies(settings, proxies, forwarded, seen):
    settings.PROXIES = proxies
    environ = {"REMOTE_ADDR": "127.0.0.1", "wsgi.url_scheme": "http"}
    environ |= {"HTTP_X_FORWARDED_FOR": forwarded, "HTTP_X_FORWARDED_PROTO": "https"}
    apply_proxy_headers(environ)
    assert (environ["REMOTE_ADDR"], environ["wsgi.url_scheme"]) == seen


def test_a_lockout_follows_the_client_and_not_the_proxy(settings, client, django_user_model):
    settings.PROXIES, settings.AXES_FAILURE_LIMIT = 1, 2
    django_user_model.objects.create_user("ana", password=PASSWORD)

    def attempt(address, password):
        environ = {"REMOTE_ADDR": "127.0.0.1", "HTTP_X_FORWARDED_FOR": address}
        apply_proxy_headers(environ)
        form = {"username": "ana", "password": password}
        return client.post("/sign-in/", form, **environ).status_code

    assert [attempt("192.0.2.1", word) for word in ("a", "b", PASSWORD)] == [200, 429, 429]
    assert attempt("192.0.2.2", PASSWORD) == 302


@pytest.mark.parametrize(
    "line",
    [
        "Error handling request GET /join/?key=swordfish",
        "Cannot reach postgres://irp:swordfish@db/irp",
        "Invalid header 'Authorization: Bearer swordfish'",
        "The provider refused swordfish-client",
    ],
)
def test_the_log_hides_secrets_even_in_tracebacks(line, monkeypatch):
    monkeypatch.setenv("IRP_OIDC_CLIENT_SECRET", "swordfish-client")
    record = logging.makeLogRecord({"msg": line, "exc_info": (OSError, OSError(line), None)})
    written = RedactingFormatter().format(record)
    assert "swordfish" not in written
    assert written.count("[hidden]") == 2


def test_single_sign_on_names_what_it_lacks(monkeypatch):
    assert config.providers() == {}
    monkeypatch.setenv("IRP_OIDC_ISSUER", "https://example.org")
    monkeypatch.setenv("IRP_OIDC_CLIENT_ID", "ledger")
    with pytest.raises(ImproperlyConfigured, match="needs IRP_OIDC_CLIENT_SECRET"):
        config.providers()
    monkeypatch.setenv("IRP_OIDC_CLIENT_SECRET", "secret")
    monkeypatch.setitem(sys.modules, "allauth", None)
    with pytest.raises(ImproperlyConfigured, match="oidc extra"):
        config.providers()


def test_the_deployment_page_lists_every_setting():
    source = "".join(path.read_text() for path in (ROOT / "irp_site").rglob("*.py"))
    table = (ROOT / "docs/deploy.md").read_text().partition("## Settings")[2]
    assert {name for name in re.findall(r'"(IRP_[A-Z_]+)"', source) if name not in table} == set()


def test_the_real_settings_hash_passwords_slowly_and_sync_each_commit(tmp_path):
    """The other tests run under tests/settings.py, which does neither."""
    script = (
        "from django.contrib.auth.hashers import get_hasher; from django.db import connection;"
        "[level] = connection.cursor().execute('PRAGMA synchronous').fetchone();"
        "print(get_hasher().algorithm, level)"
    )
    with Site(tmp_path / "data", database_url="") as site:
        site.env.pop("DJANGO_SETTINGS_MODULE")
        assert site.run("shell", "-v0", "-c", script).split() == ["pbkdf2_sha256", "2"]  # FULL
