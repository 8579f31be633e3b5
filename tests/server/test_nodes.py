"""Two nodes with data folders of their own, on one PostgreSQL."""

import json
import re
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.cookiejar import CookieJar
from urllib.parse import urlencode, urlsplit

import psycopg
import pytest

from tests.support.server import PASSWORD, Site, wait_until

pytestmark = pytest.mark.slow


class Visitor:
    """Cookies ignore ports, so this is one browser behind a load balancer."""

    def __init__(self):
        self.cookies = CookieJar()
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies)
        )

    def send(self, node, path, data=None, **headers):
        headers["X-CSRFToken"] = next((c.value for c in self.cookies if c.name == "csrftoken"), "")
        body = urlencode(data).encode() if isinstance(data, dict) else data
        try:
            reply = self.opener.open(
                urllib.request.Request(node.url + path, body, headers), None, 60
            )
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            self.path, self.page = urlsplit(reply.url).path, reply.read().decode()
        return reply.status

    def sign_in(self, node, username, password):
        self.send(node, "/sign-in/")
        return self.send(node, "/sign-in/", {"username": username, "password": password})


def start_together(site):
    starting = [site.start(workers=1), site.node(site.folder.with_name("b")).start(workers=1)]
    return [node.wait() for node in starting]


@pytest.fixture(scope="module")
def nodes(postgres, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("nodes") / "a", database_url=postgres.url) as site:
        yield start_together(site.prepare())


def test_nodes_that_start_together_migrate_once_and_make_one_admin(postgres, tmp_path):
    with Site(tmp_path / "a", database_url=postgres.url) as site:
        nodes = start_together(site)
        (link,) = {re.search(r"/welcome/\S+", node.output)[0] for node in nodes}
        visitors = [Visitor(), Visitor()]
        for visitor, node in zip(visitors, nodes, strict=True):
            visitor.send(node, link)

        def claim(n):
            form = {"username": f"user{n}", "password1": PASSWORD, "password2": PASSWORD}
            return visitors[n].send(nodes[n], link, form)

        with ThreadPoolExecutor(2) as pool, psycopg.connect(site.database_url) as db:
            # Holds both back until neither has saved, so that they truly race.
            db.execute("LOCK TABLE auth_user IN SHARE MODE")
            statuses = pool.map(claim, range(2))
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            wait_until(lambda: db.execute(waiting).fetchone()[0] == 2)
            db.commit()
            assert sorted(statuses) == [200, 404]
            assert db.execute("SELECT count(*) FROM auth_user").fetchone() == (1,)
        assert [list(node.site.folder.iterdir()) for node in nodes] == [[], []]


def test_captures_and_checks_at_once_keep_one_chain(nodes):
    nodes[0].site.run("create_project", "busy")

    def capture(n):
        status, answer = nodes[n % 2].api("POST", "/capture", {"what": f"Item {n}"}, "busy")
        assert status == 201, answer
        status, checked = nodes[1 - n % 2].api("POST", "/check", {"proposal": "Item"}, "busy")
        assert status == 200, checked
        return answer["id"]

    with ThreadPoolExecutor(8) as clients:
        assert len(set(clients.map(capture, range(80)))) == 80
    assert "80 entries verified" in nodes[1].site.run("verify_ledger", "busy")


def test_contradictory_captures_at_once_see_each_other(nodes):
    def capture(node, days):
        return node.api("POST", "/capture", {"what": f"The free trial lasts {days} days"})[1]

    with ThreadPoolExecutor(2) as clients:
        answers = list(clients.map(capture, nodes, (14, 30)))
    assert sorted(len(answer["conflicts"]) for answer in answers) == [0, 1]


def test_a_change_of_settings_reaches_the_other_node(nodes):
    one, other = nodes
    one.site.run("create_project", "tuned")
    for what in ("Paint the door", "Hire a cook"):
        one.api("POST", "/capture", {"what": what}, "tuned")
    assert len(other.api("GET", "/current.json", project="tuned")[1]["active"]) == 2
    assert one.api("PATCH", "/settings", {"window_size": 1}, "tuned")[0] == 200
    assert len(other.api("GET", "/current.json", project="tuned")[1]["active"]) == 1


def test_a_session_and_an_upload_carry_over(nodes):
    (one, other), visitor = nodes, Visitor()
    visitor.sign_in(one, "admin", PASSWORD)
    line = json.dumps({"type": "decision", "id": "IRP-2024-01-01-001", "what": "Brew more tea"})
    part = 'Content-Disposition: form-data; name="files"; filename="ledger.jsonl"'
    body = f"--edge\r\n{part}\r\n\r\n{line}\n\r\n--edge--\r\n".encode()
    kind = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert visitor.send(other, "/p/acme/import/", body, **kind) == 200
    assert visitor.send(one, visitor.path) == 200
    assert "Brew more tea" in visitor.page


def test_failed_sign_ins_add_up_across_nodes(nodes):
    visitor = Visitor()
    statuses = [visitor.sign_in(nodes[n % 2], "nobody", "wrong") for n in range(11)]
    assert statuses == [200] * 9 + [429] * 2


def test_the_weekly_sweep_runs_on_one_node(nodes):
    one, other = nodes
    one.site.run("create_project", "swept")
    for path, count in (("a.md", 30), ("b.md", 50)):
        one.api("PUT", f"/documents/{path}", {"text": f"Keep up to {count} memos."}, "swept")
    one.api("PATCH", "/settings", {"weekly_sweep": True}, "swept")
    start_together(one.site)  # a node looks for due sweeps as it starts

    def statuses():
        return [
            sweep["status"] for sweep in other.api("GET", "/sweeps", None, "swept")[1]["sweeps"]
        ]

    wait_until(lambda: "done" in statuses())
    assert statuses() == ["done"]
    assert other.api("GET", "/conflicts", project="swept")[1]["count"] == 1
