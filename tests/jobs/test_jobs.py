import pytest
from django.test import Client

from decisions.accounts.access import Level
from decisions.errors import BadInput, Refusal
from decisions.jobs import queue
from decisions.jobs.queue import cancel_job, start_job
from decisions.jobs.registry import JobKind, job_kinds
from decisions.models import Job
from tests.support.factories import ProjectFactory


@pytest.fixture
def start(project, owner, monkeypatch):
    def start(work, level=Level.VIEW, **options):
        monkeypatch.setitem(job_kinds(), "trial", JobKind(work, "A trial", level))
        return start_job(project, "trial", {"n": 2}, user=owner, **options)

    return start


def double(job):
    return {"twice": 2 * job.arguments["n"]}


def test_asking_twice_gives_one_job_and_a_finished_one_only_on_request(start, api, run_jobs):
    job = start(double)
    assert start(double) == job and api.get(f"/jobs/{job.id}")["status"] == "queued"
    run_jobs()
    done = {"status": "done", "percent": 100, "detail": "", "result": {"twice": 4}}
    assert api.get(f"/jobs/{job.id}") == done
    assert start(double, reuse=True) == job != start(double)


def test_a_refusal_is_shown_and_a_crash_is_not(start, web, run_jobs):
    def refuse(job):
        raise BadInput("Line 3 is <empty>.")

    with pytest.raises(Refusal, match="Line 3") as refusal:
        queue.wait_for(job := start(refuse))
    assert refusal.value.status == 400
    assert "Line 3 is &lt;empty&gt;." in web.get(job.get_absolute_url()).text
    job = start(lambda job: {}["secret"])
    run_jobs()
    page = web.get(job.get_absolute_url()).text
    assert "Its log has the cause" in page and "secret" not in page


def test_cancelling_stops_a_queued_job_and_a_running_one(start, web, run_jobs):
    steps = []

    def work(job):
        cancel_job(Job.objects.get(pk=job.id))
        job.report(1, "Going")
        steps.append("went on")

    queued = start(work)
    assert "was cancelled" in web.post(queued.get_absolute_url(), follow=True).text
    running = start(work)
    run_jobs()
    assert "was cancelled" in web.get(running.get_absolute_url()).text and not steps


def test_cancelling_leads_back_to_our_own_pages_only(start, web):
    url = start(double).get_absolute_url()
    assert 'href="/p/acme/sweeps/"' in web.post(url, {"from": "/p/acme/sweeps/"}, follow=True).text
    assert web.post(url, {"from": "/settings/", "stay": 1}).url == "/settings/"
    assert web.post(url, {"from": "//elsewhere.example/", "stay": 1}).url.startswith(url)


def test_jobs_are_sealed_by_project_and_by_role(start, project, member, admin_client):
    viewer = Client()
    viewer.force_login(member(project, "viewer"))
    job = start(double)
    assert "A trial" in viewer.get("/p/acme/jobs/").text
    assert viewer.post(job.get_absolute_url()).status_code == 403
    start(double, Level.ADMIN)
    assert "A trial" not in viewer.get("/p/acme/jobs/").text
    assert viewer.get(job.get_absolute_url()).status_code == 403
    assert admin_client.get(f"/p/{ProjectFactory().slug}/jobs/{job.id}/").status_code == 404
