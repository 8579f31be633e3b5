import socket

import pytest

from tests.support.receiver import Receiver


@pytest.fixture
def receiver(settings, monkeypatch):
    """It is reached as hooks.test, which a stubbed resolver says is on loopback."""
    server = Receiver("hooks.test")
    server.lookups = []

    def resolve(host, port, *args, **options):
        server.lookups.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    settings.WEBHOOK_HOSTS = ["hooks.test"]
    with server:
        yield server


@pytest.fixture
def hook(api, receiver):
    return api.ok("POST", "/webhooks", {"url": receiver.url})


@pytest.fixture
def slack(api, receiver):
    return api.ok("POST", "/webhooks", {"url": receiver.url, "format": "slack"})
