import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from conflicts.models import Sweep
from conflicts.sweeps.tasks import look_for_sweeps, queue_sweep, request_sweep
from decisions.models import Job
from tests.support.chat_stand_in import NO_CONFLICT, stand_in
from tests.support.server import wait_until

PAGE = "/p/acme/sweeps/"


@pytest.fixture(autouse=True)
def _documents(api):
    for path, count in (("a.md", 30), ("b.md", 50)):
        api.ok("PUT", f"/documents/{path}", {"text": f"Keep up to {count} memos."})


def start(api, prefer="respond-async", **body):
    reply = api.send("POST", "/sweeps", body, Prefer=prefer)
    assert reply.status_code == 202, reply.content
    return reply.json()["job"]


def listed(api):
    return [(sweep["status"], sweep["problems"]) for sweep in api.get("/sweeps")["sweeps"]]


def test_an_asynchronous_sweep_gives_a_job_whose_result_is_the_sweep(api, run_jobs):
    job = start(api)
    assert start(api, "wait=5, Respond-Async", since="7D") == job
    assert (api.get(f"/jobs/{job}")["status"], listed(api)) == ("queued", [("waiting", [])])
    run_jobs()
    [sweep] = api.get("/sweeps")["sweeps"]
    assert api.get(f"/jobs/{job}")["result"] == sweep | {"url": PAGE}
    assert sweep["conflicts"] == ["CONFLICT-001"]
    assert len({job, start(api), start(api, paths=["a.md"])}) == 3


def test_a_bad_request_starts_no_job(api):
    assert api.send("POST", "/sweeps", {"since": "soon"}, Prefer="respond-async").status_code == 400
    assert not Job.objects.exists()


def test_a_running_sweep_is_shared_only_while_nothing_has_changed(api):
    job = start(api)
    Job.objects.update(status="running")
    assert start(api) == job
    api.ok("PUT", "/documents/a.md", {"text": "Keep up to 10 memos."})
    assert start(api) != job


def test_the_page_shows_progress_and_cancels(api, web, run_jobs):
    for _ in range(2):
        page = web.post(PAGE, {"since": "all"}, follow=True)
    assert "<progress" in page.text
    web.post(Job.objects.get().get_absolute_url())
    run_jobs()
    assert "It was cancelled." in web.get(PAGE).text
    look_for_sweeps()
    Job.objects.all().delete()
    assert listed(api) == [("failed", ["It was cancelled."])]
    assert not api.project.conflicts.exists()


def test_a_failed_sweep_says_why_to_those_who_waited_too(api):
    job = start(api, paths=["a.md"])
    keyed = {"Idempotency-Key": "once"}
    api.send("POST", "/sweeps", {"paths": ["a.md"]}, Prefer="respond-async", **keyed)
    api.ok("DELETE", "/documents/a.md")
    reply = api.send("POST", "/sweeps", {"paths": ["a.md"]}, **keyed)
    assert (reply.status_code, reply.json()["status"]) == (201, "failed")
    assert reply.json()["problems"] == [api.get(f"/jobs/{job}")["detail"]]
    assert "a.md" in reply.json()["problems"][0]


def test_a_sweep_killed_after_filing_files_nothing_again(api, run_jobs):
    first = api.ok("POST", "/sweeps")
    again = queue_sweep(Sweep.objects.get())
    run_jobs()
    assert api.get(f"/jobs/{again.id}")["result"] == first | {"url": PAGE}
    assert api.project.conflicts.count() == 1


@pytest.mark.parametrize("status", ["waiting", "running"])
def test_a_sweep_left_without_a_job_gets_one_once_it_is_silent(api, project, run_jobs, status):
    request_sweep(project, user=None)
    Sweep.objects.update(status=status, attempts=3)
    look_for_sweeps()
    assert not Job.objects.exists()
    Sweep.objects.update(beat_at=timezone.now() - timedelta(minutes=5))
    look_for_sweeps()
    look_for_sweeps()
    assert Job.objects.count() == 1
    run_jobs()
    assert (listed(api), project.conflicts.count()) == ([("done", [])], 1)


def test_the_command_needs_no_job(api, command):
    assert "1 new" in command("sweep", "acme")
    assert not Job.objects.exists()


def test_requested_and_weekly_sweeps_are_jobs(api, project, run_jobs):
    queue_sweep(request_sweep(project, user=None))
    api.configure(weekly_sweep=True)
    look_for_sweeps()
    assert Job.objects.count() == 2
    run_jobs()
    assert (listed(api), project.conflicts.count()) == ([("done", [])] * 2, 1)


@pytest.mark.slow
def test_a_sweep_whose_worker_is_killed_runs_again_and_files_once(site):
    texts = ["Keep up to 30 memos.", "Keep up to 50 memos."]
    texts += ["Memo sync runs on the device.", "Memo sync runs in our cloud."]
    asked, killed = threading.Event(), threading.Event()

    def answer(a, b):
        asked.set()
        killed.wait(60)
        return NO_CONFLICT

    server = site.prepare().serve(workers=1, flags=["--no-worker"])
    for number, text in enumerate(texts):
        server.api("PUT", f"/documents/{number}.md", {"text": text})
    job = server.api("POST", "/sweeps", {}, Prefer="respond-async")[1]["job"]
    with stand_in(answer) as reader:
        worker = site.start_worker(IRP_READER_URL=reader.url, IRP_READER_MODEL="any")
        assert asked.wait(60)
        worker.kill()
        killed.set()
    assert server.api("GET", "/conflicts")[1]["count"] == 0
    site.start_worker()
    wait_until(lambda: server.api("GET", f"/jobs/{job}")[1]["status"] == "done")
    [sweep] = server.api("GET", "/sweeps")[1]["sweeps"]
    assert (sweep["conflicts"], sweep["seen_again"]) == (["CONFLICT-001"], [])
    assert server.api("GET", "/conflicts")[1]["count"] == 1
