import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tests.support.server import wait_until


def test_importing_settings_creates_no_file(site):
    subprocess.run([sys.executable, "-c", "import irp_site.settings"], env=site.env, check=True)
    assert not site.folder.exists()


def test_errors_are_one_sentence(site):
    errors = [site.run("rebuild", "acme", expect=1)]
    site.prepare()
    errors += [
        site.run(*args, expect=1)
        for args in (
            ["rebuild", "nope"],
            ["create_project", "acme"],
            ["create_token", "nobody"],
            ["import_ledger", "acme", "absent.jsonl"],
            ["check_proposal", "acme", " "],
            ["serve", "--bind", "nowhere"],
        )
    ]
    assert [error.count("\n") for error in errors] == [1] * len(errors), errors
    assert "migrate" in errors[0]


@pytest.mark.slow
def test_400_captures_at_once_get_400_ids_and_readers_see_whole_states(site):
    server, done = site.prepare().serve(workers=2), threading.Event()

    def capture(n):
        status, answer = server.api("POST", "/capture", {"what": f"Item {n}"})
        assert status == 201, answer
        return answer["id"]

    def read():
        reads = 0
        while not done.wait(0.02):
            _, state = server.api("GET", "/current.json")
            numbers = [int(decision["id"].rsplit("-")[-1]) for decision in state["active"]]
            assert all(b - a == 1 or b == 1 for a, b in pairwise(numbers))
            reads += 1
        return reads

    with ThreadPoolExecutor(1) as readers, ThreadPoolExecutor(8) as clients:
        reader = readers.submit(read)
        try:
            ids = list(clients.map(capture, range(400)))
        finally:
            done.set()
    assert reader.result() > 0
    lines = server.api("GET", "/ledger.jsonl")[1].splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == sorted(set(ids))
    assert len(lines) == 400
    assert server.api("GET", "/ledger.jsonl?after=399")[1].splitlines() == lines[-1:]
    assert "400 entries verified" in site.run("verify_ledger", "acme")


def test_of_several_racing_replacements_one_wins(site):
    server = site.prepare().serve()
    body = {"what": "New", "supersedes": server.api("POST", "/capture", {"what": "Old"})[1]["id"]}
    with ThreadPoolExecutor(6) as clients:
        replies = clients.map(lambda _: server.api("POST", "/capture", body)[0], range(6))
    assert sorted(replies) == [201] + [409] * 5


def test_captures_at_once_see_each_other_and_verdicts_at_once_apply_once(site):
    server = site.prepare().serve()
    bodies = [{"what": f"The free trial lasts {days} days"} for days in (14, 30)]
    with ThreadPoolExecutor(6) as clients:
        answers = clients.map(lambda body: server.api("POST", "/capture", body)[1], bodies)
        assert sorted(answer["conflicts"] for answer in answers) == [[], ["CONFLICT-001"]]
        verdicts = [{"outcome": name, "rationale": "Mine"} for name in ["abandon", "withdraw"] * 3]
        path = "/conflicts/CONFLICT-001/judgments"
        statuses = clients.map(lambda body: server.api("POST", path, body)[0], verdicts)
    assert sorted(statuses) == [201] + [409] * 5
    assert server.api("GET", "/decisions")[1]["count"] == 1


@pytest.mark.slow
def test_the_weekly_sweep_runs_once_however_many_workers_and_servers(site):
    server = site.prepare().serve(workers=1)
    for path, count in (("a.md", 30), ("b.md", 50)):
        server.api("PUT", f"/documents/{path}", {"text": f"Keep up to {count} memos."})
    server.api("PATCH", "/settings", {"weekly_sweep": True})
    site.serve(workers=3)
    wait_until(lambda: server.api("GET", "/conflicts")[1]["count"])
    assert [sweep["status"] for sweep in server.api("GET", "/sweeps")[1]["sweeps"]] == ["done"]
