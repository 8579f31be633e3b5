"""Real workers, stopped, killed and kept from their database."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import job_site
from tests.support.server import Site, wait_until
from tests.support.web import job_worker_of

pytestmark = pytest.mark.slow

COMMAND = (sys.executable, job_site.__file__)


class HeldJob:
    def __init__(self, site, name, how="reporting", project="acme"):
        self.site, self.gate = site, site.folder.parent / name
        self.id = self._ask("start", str(self.gate), how, project)

    def _ask(self, *words):
        print(json.dumps(words), file=self.site.driver.stdin, flush=True)
        return json.loads(self.site.driver.stdout.readline())

    @property
    def row(self):
        return self._ask("read", self.id)

    @property
    def starts(self):
        """The process of each run so far."""
        file = self.gate.with_suffix(".starts")
        return [int(pid) for pid in file.read_text().split()] if file.exists() else []

    def started(self, times=1):
        wait_until(lambda: len(self.starts) >= times)
        return self

    def finish(self):
        self.gate.touch()
        wait_until(lambda: self.row["status"] in ("done", "failed"))
        assert self.row["status"] == "done", self.row
        return self


@contextmanager
def driven(folder, database_url=None, **env):
    with Site(folder, COMMAND, database_url) as site:
        site.env |= env
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*COMMAND, "drive"], env=site.env, **pipes) as site.driver:
            yield site


@pytest.fixture
def site(tmp_path):
    with driven(tmp_path / "data") as site:
        yield site


def is_running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_serve_restarts_its_worker_and_a_job_that_keeps_killing_it_fails_alone(site):
    site.serve(workers=1)
    bystander = HeldJob(site, "bystander", project="other").started()
    fatal = HeldJob(site, "fatal", "fatal")
    bystander.started(3).finish()
    wait_until(lambda: fatal.row["status"] == "failed")
    assert len(set(fatal.starts)) == len(fatal.starts) == len(bystander.starts) == 3
    assert "interrupted 3 times" in fatal.row["detail"]


def test_a_killed_job_runs_again_behind_transaction_pooling(pooled_url, tmp_path):
    with driven(tmp_path / "data", "", DATABASE_URL=pooled_url) as site:
        server = site.serve(workers=1)
        job = HeldJob(site, "job").started()
        os.kill(job_worker_of(server), signal.SIGKILL)
        first, second = job.started(2).finish().starts
        assert first != second == job.row["result"]["pid"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_worker_ends_with_serve_and_leaves_its_job_queued(site, how):
    server = site.serve(workers=1)
    job = HeldJob(site, "job").started()
    server.process.send_signal(how)  # to that one process, not to its group
    wait_until(lambda: not is_running(job.starts[0]))
    assert job.row["status"] == "queued"
    assert "Traceback" not in server.output


def test_without_a_worker_jobs_wait_and_one_that_ignores_a_stop_runs_again(site):
    site.serve(workers=1, flags=["--no-worker"])
    job = HeldJob(site, "job", "silent")
    first = site.start_worker().process
    job.started()
    second = site.start_worker().wait().process
    first.terminate()
    assert first.wait(30) == 0
    assert job.started(2).finish().starts == [first.pid, second.pid]
    second.terminate()
    assert second.wait(30) == 0


def test_long_jobs_hold_up_neither_short_ones_nor_other_projects(site):
    site.start_worker().wait()
    long = [HeldJob(site, "long").started()]
    HeldJob(site, "short").finish()
    long += [HeldJob(site, f"long{n}") for n in range(4)]
    HeldJob(site, "elsewhere", project="other").finish()
    wait_until(lambda: sum(len(job.starts) for job in long) >= 3)
    assert [len(job.starts) for job in long] == [1, 1, 1, 0, 0]
    assert [len(job.finish().starts) for job in long] == [1] * 5


def test_slow_jobs_run_once_while_one_holds_the_write_lock(site):
    for worker in [site.start_worker(), site.start_worker()]:
        worker.wait()
    jobs = [HeldJob(site, how, how).started() for how in ("silent", "reporting", "locking")]
    jobs[0].gate.touch()  # so that it ends while its outcome cannot be written
    time.sleep(2 * job_site.DEAD_AFTER_SECONDS)
    assert [len(job.finish().starts) for job in reversed(jobs)] == [1, 1, 1]


def test_a_worker_that_was_frozen_gives_way_to_the_one_that_took_over(postgres, tmp_path):
    with driven(tmp_path / "data", postgres.url) as site:
        frozen = site.start_worker().wait().process
        job = HeldJob(site, "job").started()
        other = site.node(tmp_path / "other").start_worker().wait().process
        frozen.send_signal(signal.SIGSTOP)
        job.started(2)
        frozen.send_signal(signal.SIGCONT)
        frozen.terminate()
        assert frozen.wait(30) == 0
        assert job.finish().starts == [frozen.pid, other.pid]
        assert job.row["result"] == {"pid": other.pid}


def test_workers_outlast_an_outage_and_take_nobody_for_dead(postgres, tmp_path):
    with driven(tmp_path / "data", postgres.url) as site:
        workers = [each.wait() for each in (site.start_worker(), site.start_worker())]
        hows = {"silent": "silent", "ending": "silent", "reporting": "reporting"}
        silent, ending, reporting = (HeldJob(site, *each).started() for each in hows.items())
        postgres.stop("immediate")
        try:
            ending.gate.touch()
            time.sleep(job_site.DEAD_AFTER_SECONDS + 1)
        finally:
            postgres.start()
        reporting.started(2).finish()
        assert [len(job.finish().starts) for job in (silent, ending)] == [1, 1]
        assert [worker.process.poll() for worker in workers] == [None, None]
