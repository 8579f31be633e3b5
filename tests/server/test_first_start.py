"""Ways in which an operator first runs the site."""

import re
import sys
from contextlib import ExitStack, closing

import psycopg
import pytest

from irp_site.console import main
from irp_site.management.commands.serve import own_addresses
from tests.support.server import Server, Site


def test_a_colleague_can_use_the_address_that_is_printed(site):
    if not own_addresses(ipv6=False):
        pytest.skip("this machine is on no network")
    site.servers.append(server := Server(site, workers=1, host="0.0.0.0"))
    host = re.search(r"Colleagues .*? http://([^/]+)/", server.wait().output)[1]
    assert server.call("GET", "/sign-in/", Host=host)[0] == 200
    assert server.call("GET", "/sign-in/", Host="elsewhere.example")[0] == 400


def test_windows_is_told_to_use_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="WSL"):
        main()


@pytest.mark.slow
def test_nodes_start_and_work_behind_transaction_pooling(pooled_url, tmp_path):
    # Several sessions in the pool, so that each transaction lands on another.
    with ExitStack() as clients:
        for _ in range(3):
            clients.enter_context(psycopg.connect(pooled_url)).execute("SELECT 1")
    with Site(tmp_path / "data", database_url="") as site:
        site.env["DATABASE_URL"] = pooled_url
        nodes = [each.wait() for each in [site.start(workers=1), site.start(workers=1)]]
        site.prepare()
        assert nodes[0].api("POST", "/capture", {"what": "Loans last three weeks"})[0] == 201
        assert nodes[1].api("POST", "/check", {"proposal": "Loans last 9 days"})[1]["verdict"]
        assert nodes[1].api("POST", "/sweeps", {})[0] == 201
        site.run("backup", tmp_path / "site.backup")
        with closing(psycopg.connect(pooled_url)) as database:
            held = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
            assert database.execute(held).fetchone() == (0,)
