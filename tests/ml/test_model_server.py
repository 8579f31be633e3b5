"""The model server: its queue, its client, and its life in a real site."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from decisions.errors import ModelsUnavailable
from decisions.ml import catalogue, client
from decisions.ml.client import SharedModels, one_check, person_waiting
from decisions.ml.loaded import models_in
from decisions.ml.server import (
    MOST_CHECKS_WAITING,
    SECONDS_BETWEEN_CALLS,
    SECONDS_BETWEEN_JOB_CALLS,
    Call,
    CallQueue,
)
from tests.support.server import wait_until
from tests.support.web import job_worker_of, model_server_of, workers_of

NO_FEE = "We do not charge guests a booking fee"
FEE = "Add a €2.50 service charge to each reservation"


class Queue(CallQueue):
    """With a clock that the test moves."""

    def __init__(self):
        super().__init__(lambda: self.now)
        self.now, self.ran = 0, []

    def add(self, name, **options):
        self.put(call := Call(lambda: self.ran.append(name), **options))
        return call

    def drain(self, after=0):
        self.now += after
        while self.run_next():
            pass
        return self.ran


def test_the_oldest_check_runs_unbroken_and_jobs_come_last():
    queue = Queue()
    queue.add("job")
    queue.add("newer", check_began=2)
    queue.add("older", check_began=1)
    assert queue.drain() == ["older"]
    queue.add("older again", check_began=1, is_first=False)
    assert queue.drain()[1:] == ["older again"]
    assert queue.drain(after=SECONDS_BETWEEN_CALLS)[2:] == ["newer"]
    assert queue.drain(after=SECONDS_BETWEEN_CALLS)[3:] == ["job"]


def test_people_never_starve_jobs():
    queue = Queue()
    for name in ("job", "next job"):
        queue.add(name)
    queue.add("person", check_began=1)
    assert queue.drain(after=SECONDS_BETWEEN_JOB_CALLS) == ["job", "person"]


def test_a_full_queue_refuses_only_new_checks():
    queue = Queue()
    for number in range(MOST_CHECKS_WAITING):
        queue.add("waiting", check_began=number + 1)
    with pytest.raises(ModelsUnavailable, match="busy"):
        queue.add("new", check_began=99)
    queue.add("job")
    queue.add("under way", check_began=0, is_first=False)
    assert queue.drain() == ["under way"]


def test_a_call_past_its_deadline_is_not_run():
    queue = Queue()
    call = queue.add("late", check_began=0, deadline=1)
    assert queue.drain(after=1) == []
    assert isinstance(call.result.exception(), ModelsUnavailable)


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        (
            "2:memory:/x\n1:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            3,
        ),
    ],
)
def test_threads_follow_the_cpu_quota(tmp_path, monkeypatch, groups, files, cpus):
    usable_cpus = pytest.importorskip("decisions.ml.runtime").usable_cpus
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_cpus(tmp_path) == cpus


@pytest.fixture
def shared(models, tmp_path):
    """A client of linked copies of the models, whose socket's path is too long for an address."""
    folder = tmp_path / "models"
    prepared = catalogue.prepared_in
    shutil.copytree(prepared(models), prepared(folder), copy_function=os.symlink)
    shared = SharedModels(folder, tmp_path / ("long " * 30))
    yield shared
    shared.process.kill()
    shared.process.wait()


@pytest.mark.slow
def test_the_server_answers_as_local_models_do_and_follows_their_files(shared, models, tmp_path):
    local, words = models_in(models), ["fee", "line\nbreak", "\ud800"]
    np.testing.assert_array_equal(shared.vector(FEE), local.vector(FEE), strict=True)
    np.testing.assert_array_equal(
        shared.states(NO_FEE, FEE), local.states(NO_FEE, FEE), strict=True
    )
    np.testing.assert_array_equal(shared.word_vectors(words), local.word_vectors(words))
    assert not shared.start()
    server, file = shared.process, catalogue.prepared_in(tmp_path / "models") / "embedder.json"
    sound = file.rename(tmp_path / "sound")
    with pytest.raises(ModelsUnavailable, match="missing"):
        shared.vector(NO_FEE)
    file.write_text("{}")
    with pytest.raises(ModelsUnavailable, match="damaged"):
        shared.vector(NO_FEE)
    sound.replace(file)
    np.testing.assert_array_equal(shared.vector(NO_FEE), local.vector(NO_FEE))
    assert shared.process is server


def test_a_frozen_server_holds_few_threads_and_a_dead_one_is_replaced(shared, monkeypatch):
    shared.start()
    frozen, connected, connect = shared.process, threading.Semaphore(0), shared._connect
    frozen.send_signal(signal.SIGSTOP)

    def counted(deadline):
        connection = connect(deadline)
        connected.release()
        return connection

    def refusal(seconds):
        with person_waiting(seconds), one_check():
            for text in (FEE, NO_FEE):
                with pytest.raises(ModelsUnavailable) as refused:
                    shared.vector(text)
        return str(refused.value)

    assert refusal(0.1) == "the models are busy."
    monkeypatch.setattr(shared, "_connect", counted)
    with ThreadPoolExecutor(client.MOST_THREADS_WAITING + 1) as pool:
        people = [pool.submit(refusal, 120) for _ in range(client.MOST_THREADS_WAITING)]
        job = pool.submit(shared.vector, "A job's text")
        assert all(connected.acquire(timeout=60) for _ in (*people, job))
        assert refusal(120) == "the models are busy."
        assert not connected.acquire(blocking=False)
        frozen.kill()
        assert {each.result() for each in people} == {"the models stopped unexpectedly."}
        assert job.result().any()
    assert shared.process is not frozen


def test_the_calls_of_a_check_share_its_deadline(shared):
    shared.vector("Opens the models")
    with person_waiting(100):
        with one_check():
            shared.vector(FEE)
            client._check.get().began -= 100
            with pytest.raises(ModelsUnavailable, match="busy"):
                shared.vector(NO_FEE)
        with person_waiting(None):
            assert shared.vector(NO_FEE).any()


def holds_models(pid):
    return ".weights" in Path(f"/proc/{pid}/maps").read_text()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.slow
def test_a_site_has_one_server_which_is_restarted_and_ends_with_it(site, models):
    site.env["IRP_MODELS_DIR"] = str(models)
    server = site.prepare().serve()
    server.api("POST", "/capture", {"what": NO_FEE})
    assert server.api("POST", "/check", {"proposal": FEE})[1]["status"] == "conflict"
    first = model_server_of(server)
    assert holds_models(first)
    assert not any(map(holds_models, [*workers_of(server), job_worker_of(server)]))
    assert (site.folder / "model-server").stat().st_mode & 0o077 == 0
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: "The model server has ended" in server.output)
    second = model_server_of(server)
    answer = server.api("POST", "/check", {"proposal": f"{FEE} by phone"})[1]
    assert (answer["method"], answer["status"]) == ("meaning", "conflict")
    server.process.kill()
    wait_until(lambda: has_ended(second))
