"""Providers differ. A real server signs in against one on loopback that plays each kind."""

import re
import secrets
from contextlib import closing

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured

from irp_site.sso import config
from tests.support.oidc_provider import CLIENT_SECRET, Provider, new_key
from tests.support.server import Site

BOTH_WAYS = {"token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"]}
ONLY_BASIC = {"token_endpoint_auth_methods_supported": ["client_secret_basic"]}
SHARED_SECRET = {"algorithm": "HS256", "key": CLIENT_SECRET, "kid": None}


@pytest.fixture(scope="module")
def running_provider():
    with closing(Provider()) as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    running_provider.person = {"sub": secrets.token_hex(), "preferred_username": "ana"}
    return running_provider


@pytest.fixture(scope="module")
def open_site(tmp_path_factory, running_provider):
    with Site(tmp_path_factory.mktemp("sso") / "data") as site:
        yield site.serve(1, **running_provider.env)


@pytest.fixture(scope="module")
def staff_site(open_site, running_provider):
    """The same accounts, once the operator has set both options."""
    options = {"IRP_OIDC_DOMAINS": "Example.org, example.net", "IRP_OIDC_CLIENT_AUTH": "basic"}
    return open_site.site.serve(1, **running_provider.env, **options)


def sign_in(server):
    """The account's name, or else the status of the refusal."""
    with requests.Session() as browser:
        browser.trust_env = False
        browser.get(f"{server.url}/sign-in/")
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "next": "/account/"}
        page = browser.post(f"{server.url}/sign-in/oidc/", form)
        if page.ok:
            page = browser.get(page.headers["Refresh"].removeprefix("0; url="))
    return re.search(r'<summary[^>]* title="([^"]+)', page.text)[1] if page.ok else page.status_code


def arrive(server, provider, email, verified=True):
    provider.person |= {"sub": secrets.token_hex(), "email": email, "email_verified": verified}
    return sign_in(server)


@pytest.mark.parametrize(
    "quirks",
    [
        {"clock_ahead": 2},
        {"clock_ahead": 90},
        {"kid": None},
        {"client_auth": "basic"},
        {"client_auth": "basic", "discovery": BOTH_WAYS},
        {"client_auth": "basic", "discovery": ONLY_BASIC, "spends_code_on_refusal": True},
        {"client_auth": "basic", "unescapes_basic": False},
        {"discovery": BOTH_WAYS},
        {"discovery": {"userinfo_endpoint": None}, "claims": {"preferred_username": "ana"}},
        SHARED_SECRET | {"discovery": {"id_token_signing_alg_values_supported": ["HS256"]}},
    ],
)
def test_providers_that_follow_the_standard_are_accepted(open_site, provider, quirks):
    vars(provider).update(quirks)
    assert re.fullmatch(r"ana-[0-9a-f]{6}", str(sign_in(open_site))), open_site.output


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ({"clock_ahead": 600}, 401, "not yet valid"),
        ({"clock_ahead": -600}, 401, "Compare the two clocks"),
        ({"claims": {"aud": "another"}}, 401, "Audience"),
        ({"claims": {"iss": "another"}}, 401, "issuer"),
        ({"claims": {"sub": "another"}}, 401, "different people"),
        ({"kid": None, "key": new_key()}, 401, "None of the provider's keys"),
        ({"algorithm": "none", "key": None}, 401, "None of the provider's keys"),
        (SHARED_SECRET, 401, "HS256"),
        ({"secret": "changed"}, 401, "invalid_client"),
        ({"discovery": {"jwks_uri": None}}, 502, "lacks 'jwks_uri'"),
        ({"discovery": {"issuer": "https://example.org/{tenantid}/v2.0"}}, 502, "own tenant's id"),
    ],
)
def test_a_refusal_logs_its_cause_and_no_secret(open_site, provider, fault, status, cause):
    vars(provider).update(fault)
    before = len(open_site.output)
    assert sign_in(open_site) == status
    logged = open_site.output[before:]
    assert cause in logged
    assert not [text for text in (CLIENT_SECRET, "Traceback", *provider.issued) if text in logged]


def test_a_stranger_who_comes_first_takes_no_colleagues_name(open_site, staff_site, provider):
    assert arrive(open_site, provider, "ana@example.com") == "ana@example.com"
    assert re.fullmatch(r"ana-\w{6}", arrive(open_site, provider, "ana@example.org", False))
    provider.client_auth, provider.spends_code_on_refusal = "basic", True
    assert arrive(staff_site, provider, "bo@example.org") == "bo"
    assert arrive(staff_site, provider, "Ana@EXAMPLE.org", "true") == "ana"
    assert arrive(staff_site, provider, "ana@example.net") == "ana@example.net"


@pytest.mark.parametrize(
    ("email", "verified", "cause"),
    [
        ("cy@example.com", True, "at example.com"),
        ("cy@notexample.org", True, "at notexample.org"),
        ("cy@example.org.example.com", True, "at example.org.example.com"),
        ("cy@example.org", False, "not verified"),
        ("cy@example.org", "false", "not verified"),
        (None, True, "not verified"),
    ],
)
def test_only_verified_addresses_in_the_domains_sign_up(
    staff_site, provider, email, verified, cause
):
    provider.client_auth = "basic"
    assert arrive(staff_site, provider, email, verified) == 403
    assert cause in staff_site.output.splitlines()[-1]


def test_an_address_is_verified_only_by_its_own_source(staff_site, provider):
    provider.client_auth, provider.claims = "basic", {"email": "di@example.org"}
    assert arrive(staff_site, provider, "di@example.com") == 403
    provider.claims["xms_edov"] = True
    assert sign_in(staff_site) == "di"


@pytest.mark.parametrize(
    ("managed_by", "outcome"),
    [({}, 403), ({"hd": "example.com"}, 403), ({"hd": "example.org"}, "flo")],
)
def test_a_google_account_must_be_the_organisations(staff_site, provider, managed_by, outcome):
    google = "https://accounts.google.com"  # only a name here: every endpoint is the stand-in's
    provider.client_auth, provider.discovery = "basic", {"issuer": google}
    provider.claims = {"iss": google} | managed_by
    assert arrive(staff_site, provider, "flo@example.org") == outcome


def test_a_failed_userinfo_call_stops_only_a_nameless_newcomer(open_site, provider):
    provider.userinfo_status = 401
    assert sign_in(open_site) == 502
    provider.claims = {"upn": "gus@example.org"}
    assert re.fullmatch(r"gus-\w{6}", name := str(sign_in(open_site)))
    provider.claims = {}
    assert sign_in(open_site) == name


def test_naming_domains_locks_no_account_out(open_site, staff_site, provider):
    assert arrive(open_site, provider, "ed@example.com") == "ed@example.com"
    provider.client_auth = "basic"
    assert sign_in(staff_site) == "ed@example.com"


@pytest.mark.parametrize(
    ("name", "read"),
    [("IRP_OIDC_DOMAINS", config.sign_up_domains), ("IRP_OIDC_CLIENT_AUTH", config.client_auth)],
)
def test_a_mistyped_option_stops_the_start(monkeypatch, name, read):
    monkeypatch.setenv(name, "*.example.org")
    with pytest.raises(ImproperlyConfigured, match=name):
        read()
