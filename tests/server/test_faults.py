"""Kills, restarts and failing writes. IRP_TEST_KILLS sets how many kills there are."""

import http.client
import json
import os
import random
import re
import resource
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from itertools import count
from pathlib import Path

import pytest

from tests.support.server import Site, wait_until
from tests.support.web import Browser, workers_of

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("IRP_TEST_KILLS", "4"))
BATCH = 40
linux = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc and prlimit")


class Load:
    """Captures, judgments and imports at once, noting each that the server acknowledges."""

    def __init__(self, server):
        self.server, self.browser = server, Browser(server).sign_in()
        self.captured, self.judged, self.imported = {}, set(), set()
        self.statuses, self._numbers = Counter(), count(1)
        assert server.call("POST", "/api/v1/projects", {"slug": "logs", "name": "Logs"})[0] == 201

    def _post(self, path, body):
        status, answer = self.server.api("POST", path, body)
        self.statuses[status] += 1
        return answer if status == 201 else None

    def capture(self, what=None):
        what = what or f"Item {next(self._numbers)}"
        if answer := self._post("/capture", {"what": what}):
            self.captured[answer["id"]] = what
        return answer

    def judge(self):
        days = next(self._numbers) + 1
        answer = self.capture(f"The free trial lasts {days} days")
        for name in answer["conflicts"][:1] if answer else []:
            verdict = {"outcome": "abandon", "rationale": f"Verdict on {name}."}
            if self._post(f"/conflicts/{name}/judgments", verdict):
                self.judged.add(name)

    def load(self):
        batch = f"batch{next(self._numbers)}"
        entries = [
            {"type": "decision", "id": f"{batch}-{n}", "what": f"Row {n}", "source": batch}
            for n in range(BATCH)
        ]
        content = "\n".join(map(json.dumps, entries)).encode()
        reply = self.browser.upload("/p/logs/import/", {"ledger.jsonl": content})
        self.statuses[reply.status] += 1
        if reply.status == 302:
            reply = self.browser.post(reply.headers["Location"])
            self.statuses[reply.status] += 1
            if re.search(rf"Added {BATCH} ", reply.text):
                self.imported.add(batch)

    @contextmanager
    def running(self):
        self._done = threading.Event()
        with ThreadPoolExecutor(3) as pool:
            self._jobs = [
                pool.submit(self._repeat, j) for j in (self.capture, self.judge, self.load)
            ]
            try:
                yield
            finally:
                self._done.set()
        for job in self._jobs:
            job.result()

    def _repeat(self, job):
        while not self._done.is_set():
            try:
                job()
            # A reply that is cut off acknowledges nothing.
            except (OSError, http.client.HTTPException, json.JSONDecodeError):
                self.statuses["cut off"] += 1
                self._done.wait(0.05)

    def wait_for_progress(self):
        kinds = (self.captured, self.judged, self.imported)
        before = [len(kind) for kind in kinds]
        wait_until(
            lambda: (
                any(job.done() and job.result() for job in self._jobs)
                or all(len(kind) > size for kind, size in zip(kinds, before, strict=True))
            ),
            seconds=180,
        )

    def _ledger(self, project):
        lines = self.server.api("GET", "/ledger.jsonl", project=project)[1].splitlines()
        assert f"{len(lines)} entr" in self.server.site.run("verify_ledger", project).replace(
            ",", ""
        )
        return [json.loads(line) for line in lines]

    def _imports_have_ended(self):
        """One that was cut off runs again, though nobody waits for it any more."""
        page = self.browser.send("GET", "/p/logs/jobs/")
        return page.status == 200 and not re.search(r">Queued<|% done<", page.text)

    def verify(self):
        wait_until(self._imports_have_ended, seconds=120)
        assert self.statuses.keys() <= {200, 201, 302, 409, 503, "cut off"}, self.server.output
        entries = self._ledger("acme")
        decisions = {e["id"]: e["what"] for e in entries if e["type"] == "decision"}
        assert self.captured.items() <= decisions.items()

        conflicts = []
        while page := self.server.api("GET", f"/conflicts?offset={len(conflicts)}")[1]["conflicts"]:
            conflicts += page
        judged = {conflict["id"] for conflict in conflicts if conflict["judgments"]}
        assert self.judged <= judged
        # A verdict and its ledger entries stand or fall together, as do a capture and its conflict.
        assert judged == {entry["conflict"] for entry in entries if "conflict" in entry}
        assert all(c["status"] != "open" for c in conflicts if c["id"] in judged)
        trials = [what for what in decisions.values() if "trial" in what]
        assert set(trials[1:]) <= {side["quote"] for c in conflicts for side in c["evidence"]}

        batches = Counter(entry["source"] for entry in self._ledger("logs"))
        assert self.imported <= batches.keys()
        assert set(batches.values()) <= {BATCH}
        print(f"{len(self.captured)} captures, {len(self.judged)} judgments,", end=" ")
        print(f"{len(self.imported)} imports acknowledged; replies: {dict(self.statuses)}")


def assert_unavailable(server, browser=None):
    """Without a browser, only what a writer and a monitor see."""
    for call in (("POST", "/api/v1/projects/acme/capture", {"what": "No"}), ("GET", "/health")):
        status, answer = server.call(*call)
        assert (status, server.last_headers["Retry-After"]) == (503, "5"), answer
        assert "database" in answer["detail"]
    for path in ("/p/acme/", "/admin/", "/api/v1/projects") if browser else ():
        reply = browser.send("GET", path)
        assert (reply.status, reply.headers["Retry-After"]) == (503, "5"), path


@linux
def test_kills_lose_nothing_acknowledged_and_leave_nothing_half_done(site):
    load, chance = Load(site.prepare().serve()), random.Random(0)
    with load.running():
        for kill in range(KILLS):
            load.wait_for_progress()
            threading.Event().wait(chance.random() / 10)
            if kill % 2:
                load.server.kill()
                load.server = load.browser.server = site.serve()
            else:
                os.kill(chance.choice(workers_of(load.server)), signal.SIGKILL)
        load.wait_for_progress()
    load.verify()


def test_postgresql_restarts_under_load(postgres, tmp_path):
    with Site(tmp_path / "data", database_url=postgres.url) as site:
        load = Load(site.prepare().serve())
        with load.running():
            for mode in ("fast", "immediate"):
                load.wait_for_progress()
                try:
                    postgres.stop(mode)
                    wait_until(lambda: load.statuses[503])
                    # A copy, because the load overwrites `last_headers`.
                    assert_unavailable(copy(load.server), load.browser)
                finally:
                    postgres.start()
            load.wait_for_progress()
        assert load.server.call("GET", "/health")[0] == 200
        load.verify()


@linux
@pytest.mark.no_repeat
def test_writes_fail_as_on_a_full_disk(tmp_path):
    with Site(tmp_path / "data", database_url="") as site:
        load = Load(site.prepare().serve(workers=1))
        [worker] = workers_of(load.server)
        usual = resource.prlimit(worker, resource.RLIMIT_FSIZE)
        with load.running():
            load.wait_for_progress()
            # First a write is cut short part of the way; then there is no room at all.
            room = (site.folder / "irp.sqlite3-wal").stat().st_size + 10_000
            resource.prlimit(worker, resource.RLIMIT_FSIZE, (min(room, 2**21), usual[1]))
            wait_until(lambda: load.statuses[503])
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (1, usual[1]))
        assert_unavailable(load.server)
        assert Browser(load.server).try_to_sign_in().status == 503
        resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)
        with load.running():
            load.wait_for_progress()
        load.verify()
