"""Adding a webhook, and which addresses it may reach, directly or through a proxy."""

import socket
import ssl
import subprocess

import pytest

from decisions import http_client
from decisions.jobs.running import run_job
from decisions.models import Delivery
from decisions.notifications.webhooks import subscriptions
from decisions.notifications.webhooks.subscriptions import PrivateAddress, check_url, is_public
from tests.support.receiver import PAGE, Receiver, queued, shown


def serve_tls(receiver, host, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", f"subjectAltName=DNS:{host}", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    trusted = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(http_client, "_trusted", lambda: trusted)


@pytest.fixture
def proxy(settings, monkeypatch):
    """With it, loopback counts as public, so that no outside address need be named."""
    monkeypatch.setattr(subscriptions, "is_public", lambda address: True)
    with Receiver() as server:
        settings.WEBHOOK_PROXY = f"http://ada:hush@127.0.0.1:{server.server_port}"
        yield server


@pytest.mark.parametrize("proxied", [False, True])
@pytest.mark.parametrize(("host", "received"), [("hooks.test", 1), ("other.test", 0)])
def test_the_certificate_must_be_the_hosts(
    api, receiver, tmp_path, monkeypatch, request, host, received, proxied
):
    serve_tls(receiver, host, tmp_path, monkeypatch)
    if proxied:
        proxy = request.getfixturevalue("proxy")
        proxy.tunnel_to = receiver
    api.ok("POST", "/webhooks", {"url": receiver.url.replace("http:", "https:")})
    api.decide("Bill monthly")
    run_job(queued().get().id)
    assert len(receiver.received) == received
    if proxied:
        assert proxy.targets == [f"hooks.test:{receiver.server_port}"]


def test_plain_http_goes_through_the_proxy_to_the_checked_address(
    api, hook, receiver, proxy, run_jobs
):
    api.decide("Bill monthly")
    run_jobs()
    assert proxy.targets == [receiver.url.replace("hooks.test", "127.0.0.1")]
    assert "Proxy-Authorization" in proxy.received[0][0] and not receiver.received


@pytest.mark.parametrize("listed", [["hooks.test"], []])
def test_a_private_host_never_goes_to_the_proxy(
    api, hook, receiver, proxy, settings, monkeypatch, run_jobs, listed
):
    monkeypatch.setattr(subscriptions, "is_public", is_public)
    settings.WEBHOOK_HOSTS = listed
    api.decide("Bill monthly")
    run_jobs()
    assert (proxy.targets, len(receiver.received)) == ([], len(listed))


@pytest.mark.parametrize("listed", [["hooks.test"], []])
def test_a_name_that_only_the_proxy_knows_must_be_listed(
    api, receiver, proxy, settings, monkeypatch, listed
):
    def unknown(*query, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    settings.WEBHOOK_HOSTS = listed
    api.ok("POST", "/webhooks", {"url": receiver.url.replace("http:", "https:")})
    api.decide("Bill monthly")
    run_job(queued().get().id)
    assert len(proxy.targets) == len(listed)
    problem = shown(api)["problem"]
    assert ("IRP_WEBHOOK_PROXY" if listed else "IRP_WEBHOOK_HOSTS") in problem
    assert "hush" not in problem


def test_a_name_that_leads_to_loopback_is_not_reached(api, hook, receiver, settings, run_jobs):
    settings.WEBHOOK_HOSTS = ["other.test", "hooks.test:1"]
    api.decide("Bill monthly")
    run_jobs()
    assert not receiver.received
    assert "private network" in Delivery.objects.get(status="failed").detail


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


def test_addresses_that_are_public():
    assert all(map(is_public, ["93.184.216.34", "::ffff:93.184.216.34", "2606:2800:220:1::1"]))


@pytest.mark.parametrize("host", ["localhost", "a.localhost.", "127.1", "0x7f000001", "[::1]"])
def test_a_plainly_private_host_is_refused_at_once(host):
    with pytest.raises(PrivateAddress):
        check_url(f"http://{host}/")


def test_bad_requests_add_nothing(api):
    urls = ["", "hooks.test", "ftp://hooks.test:21", "http://", "http://a..test", "http://a b.test"]
    bodies = [{"url": url} for url in (*urls, "http://hooks.test:99999", "http://[x")]
    good = {"url": "https://hooks.test/"}
    for body in (*bodies, good | {"events": ["x"]}, good | {"events": []}, good | {"format": "x"}):
        assert api.send("POST", "/webhooks", body).status_code == 400, body
    assert api.get("/webhooks")["count"] == 0


def test_an_admin_adds_tests_and_removes_one_on_the_page(web, project, receiver, run_jobs):
    form = {"url": receiver.url, "format": "json", "events": ["decisions"], "submission": "a" * 32}
    assert "private network" in web.post(PAGE, form | {"url": "http://localhost/"}).text
    shown = web.post(PAGE, form).text
    webhook = project.webhooks.get()
    assert webhook.secret in shown
    assert webhook.secret not in web.post(PAGE, form, follow=True).text
    assert "every 1s" in web.post(PAGE, {"test": webhook.pk}, follow=True).text
    run_jobs()
    page = web.get(PAGE).text
    assert "Delivered" in page and "every 1s" not in page
    web.post(PAGE, {"test": webhook.pk})
    web.post(PAGE, {"remove": webhook.pk})
    run_jobs()
    assert receiver.types() == ["webhook.test"]


def test_a_label_is_text_and_can_be_changed(api, web, receiver):
    added = api.ok("POST", "/webhooks", {"url": receiver.url, "label": "<b>Team\n chat"})
    assert (added["label"], added["made_by"]) == ("<b>Team chat", api.user.username)
    assert "<b>Team" not in web.get(PAGE).text
    web.post(PAGE, {"rename": added["id"], "label": "#product"})
    for label, status in (("x" * 1000, 413), ("a\0", 400)):
        web.post(PAGE, {"rename": added["id"], "label": label})
        assert api.send("PATCH", f"/webhooks/{added['id']}", {"label": label}).status_code == status
    assert shown(api)["label"] == "#product"
    assert api.ok("PATCH", f"/webhooks/{added['id']}", {"label": ""})["label"] == ""
