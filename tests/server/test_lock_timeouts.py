"""A real server while something else holds a project's write lock."""

import sqlite3
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from copy import copy

import psycopg
import pytest

from irp_site.server.write_queue import MOST_WAITING, THREADS
from tests.support.server import Site
from tests.support.web import Browser

pytestmark = [pytest.mark.slow, pytest.mark.no_repeat]


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "pgbouncer"])
def server(request, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("locks") / "data", database_url="") as site:
        if request.param == "postgresql":
            site.env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        elif request.param == "pgbouncer":
            site.env["DATABASE_URL"] = request.getfixturevalue("pooled_url")
        server = site.prepare().serve(workers=1)
        assert server.call("POST", "/api/v1/projects", {"slug": "other", "name": "Other"})[0] == 201
        assert capture(server, "Loans last three weeks")[0] == 201
        yield server


@contextmanager
def lock_held(server):
    if url := server.site.env.get("DATABASE_URL"):
        with psycopg.connect(url) as holder:
            holder.execute("SELECT 1 FROM decisions_project WHERE slug = 'acme' FOR UPDATE")
            yield
    else:
        with closing(sqlite3.connect(server.site.folder / "irp.sqlite3")) as holder:
            holder.execute("BEGIN IMMEDIATE")
            yield


def capture(server, what, project="acme"):
    own = copy(server)  # each thread has its own `last_headers`
    status, _ = own.api("POST", "/capture", {"what": what}, project=project)
    return status, own.last_headers["Retry-After"]


def test_writers_give_up_and_readers_are_answered_while_they_wait(server):
    browser = Browser(server).sign_in()
    for path in ("/p/acme/", "/p/other/"):  # so that nothing is left to load
        browser.send("GET", path)
    with ThreadPoolExecutor(2 * THREADS) as pool, lock_held(server):
        writers = [pool.submit(capture, server, f"Refused {n}") for n in range(2 * THREADS)]
        wait(writers, return_when=FIRST_COMPLETED)
        assert server.call("GET", "/health")[0] == 200
        assert not all(writer.done() for writer in writers)
        assert server.api("POST", "/check", {"proposal": "Loans last 9 days"})[1]["verdict"]
        for path in ("/", "/p/acme/", "/p/acme/propose/", "/p/acme/conflicts/", "/account/"):
            assert browser.send("GET", path).status == 200, path
        if "DATABASE_URL" in server.site.env:
            assert capture(server, "Another project goes on", project="other")[0] == 201
        assert {writer.result() for writer in writers} == {(503, "5")}
        assert "1 entr" in server.site.run("verify_ledger", "acme")


def test_a_form_keeps_what_was_typed(server):
    browser = Browser(server).sign_in()
    with ThreadPoolExecutor(2) as pool, lock_held(server):
        # Making an invitation takes no lock of ours, only the database's.
        invited = pool.submit(browser.post, "/p/acme/members/invite/", role="viewer")
        reply = browser.post("/p/acme/propose/", what="Open <on> Sundays", record="decision")
        assert invited.result().status == 503
    assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
    assert 'name="what" value="Open &lt;on&gt; Sundays"' in reply.text
    assert 'name="record" value="decision"' in reply.text


def test_a_burst_of_short_writes_is_served(server):
    with ThreadPoolExecutor(MOST_WAITING) as pool:
        replies = pool.map(lambda n: capture(server, f"Item {n}", "other"), range(2 * THREADS))
    assert {status for status, _ in replies} == {201}
