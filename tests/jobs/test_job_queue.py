"""The queue under the jobs, and the daily clearing. tests/jobs/test_worker.py kills workers."""

import json
import threading
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from decisions.accounts.access import Level
from decisions.jobs import queue, running, worker
from decisions.jobs.heartbeats import Presence
from decisions.jobs.queue import cancel_job, start_job
from decisions.jobs.registry import JobKind, job_kinds
from decisions.jobs.running import run_claimed
from decisions.jobs.tasks import start_daily_clearing
from decisions.models import Heartbeat, Job, Project, Receipt
from irp_site.backups.file import checked_header


@pytest.fixture
def start(project, monkeypatch):
    def start(work=lambda job: {}, **options):
        monkeypatch.setitem(job_kinds(), "trial", JobKind(work, "A trial", Level.VIEW))
        return start_job(project, "trial", {}, user=None, **options)

    return start


def claim(worker="someone"):
    return running.claim(running.due_jobs(), worker)


def test_a_change_that_is_rolled_back_queues_nothing(start):
    with transaction.atomic():
        start()
        assert running.due_jobs().count() == 1
        transaction.set_rollback(True)
    assert (Job.objects.count(), claim()) == (0, None)


def test_a_delayed_job_waits_and_looking_for_it_only_reads(start, monkeypatch):
    job = start(after=timedelta(minutes=5))
    with CaptureQueriesContext(connection) as queries:
        assert claim() is None
    assert [query["sql"].split()[0] for query in queries] == ["SELECT"]
    later = timezone.now() + timedelta(minutes=6)
    monkeypatch.setattr(timezone, "now", lambda: later)
    run_claimed(claim())
    job.refresh_from_db()
    assert (job.status, claim()) == ("done", None)


def test_a_run_that_lost_its_claim_stops_and_stores_nothing(start):
    def work(job):
        running.requeue(first)
        claim("another")
        job.report(10, "Begun.")
        pytest.fail("it went on")

    job = start(work)
    run_claimed(first := claim())
    running.finish(first, status="done")
    job.refresh_from_db()
    assert job.status == "running"
    assert (job.worker, job.attempts) == ("another", 2)


@pytest.mark.parametrize("was_running", [False, True])
def test_a_cancelled_job_does_not_start_again(start, was_running):
    job = start(lambda job: pytest.fail("it ran"))
    killed = was_running and claim()
    cancel_job(job)
    if killed:
        running.requeue(killed)
        run_claimed(claim())
    job.refresh_from_db()
    assert (job.status, job.detail) == ("failed", "It was cancelled.")
    assert claim() is None


def test_a_job_that_the_database_interrupts_is_tried_again(start, run_jobs):
    def work(job):
        if faults:
            raise faults.pop()
        return {}

    faults = [OperationalError("database is locked")] * 2
    job = start(work)
    run_jobs()
    job.refresh_from_db()
    assert (job.status, faults) == ("done", [])


def test_a_result_that_cannot_be_stored_fails_the_job(start, run_jobs):
    job = start(lambda job: {"when": timezone.now()})
    run_jobs()
    job.refresh_from_db()
    assert (job.status, job.failure_status) == ("failed", 500)


def test_long_jobs_and_dead_webhooks_leave_each_other_and_mail_a_thread(db):
    with Presence() as presence:
        busy = worker.Worker(presence)

        def started(kind):
            """Queues more than can run, and counts those that the worker takes and never ends."""
            for number in range(2):
                for owner in [None] if kind == "mail" else projects:
                    start_job(owner, kind, {"number": number}, user=None)
            while job := busy._claim():
                busy._threads[job] = threading.Thread()
            return list(Job.objects.filter(kind=kind, status="running").values_list("project"))

        projects = [Project.objects.create(slug=f"p{n}", name="P") for n in range(5)]
        assert len(started("export")) == 4
        webhooks = started("webhook")
        assert (len(webhooks), len(set(webhooks))) == (8, len(projects))
        assert len(started("mail")) == 1


def test_a_project_takes_only_its_share_of_a_lane(project):
    for owner in (project, None):
        for number in range(5):
            start_job(owner, "export", {"number": number}, user=None)
    with Presence() as presence:
        busy = worker.Worker(presence)
        while job := busy._claim():
            busy._threads[job] = threading.Thread()
    assert [job.project for job in busy._threads] == [project, project, project, None]


def test_an_upgrade_keeps_each_jobs_delay_and_attempts(db):
    migration = import_module("decisions.migrations.0019_job_queue")
    delayed, killed = (start_job(None, "clearing", {"n": n}, user=None) for n in range(2))
    Job.objects.filter(pk=killed.pk).update(status="running")
    later, no_delay = timezone.now() + timedelta(hours=1), datetime(9999, 1, 1, tzinfo=UTC)
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TABLE {migration.OLD_TABLE} (args_kwargs text, worker_ids text, "
            f"priority integer, run_after {connection.data_types['DateTimeField']})"
        )
        for job, workers, priority, at in ((delayed, [], -1, later), (killed, ["a"], 0, no_delay)):
            row = [json.dumps({"args": [str(job.pk)]}), json.dumps(workers), priority]
            row.append(connection.ops.adapt_datetimefield_value(at))
            cursor.execute(f"INSERT INTO {migration.OLD_TABLE} VALUES (%s, %s, %s, %s)", row)
    migration.adopt_queued_tasks(apps, connection.schema_editor())

    delayed.refresh_from_db()
    assert (delayed.run_after, delayed.priority, claim()) == (later, -1, None)
    [interrupted] = running.abandoned("new", under_way=[], others=True)
    running.requeue(interrupted)
    again = claim()
    assert (again, again.attempts) == (killed, 2)
    assert migration.OLD_TABLE not in connection.introspection.table_names()


def test_the_page_says_when_no_worker_is_running(start, web):
    job, notice = start(), "worker is not running"
    assert notice not in web.get(job.get_absolute_url()).text
    Job.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    assert notice in web.get(job.get_absolute_url(), headers={"HX-Request": "true"}).text
    with Presence():
        assert notice not in web.get(job.get_absolute_url()).text


def test_nobody_waits_for_good_on_a_job_whose_worker_is_gone(start, monkeypatch):
    job = start()
    claim("dead")
    monkeypatch.setattr(queue, "_SECONDS_WITHOUT_WORKER", 0.1)
    with pytest.raises(queue.NoWorker):
        queue.wait_for(job)


def test_a_backup_holds_no_job_or_worker(site):
    site.run("migrate")
    site.run("backup", path := site.folder / "site.backup")
    tables = {table.model for table in checked_header(path).tables}
    assert "decisions.entry" in tables
    assert not tables & {model._meta.label_lower for model in (Job, Heartbeat)}


def test_the_daily_job_clears_only_what_has_expired(project, run_jobs):
    now = timezone.now()
    for name, hours in (("old", 1), ("new", -1)):
        limit = now - timedelta(hours=hours)
        Session.objects.create(session_key=name, expire_date=limit)
        project.uploads.create(name=name)
        project.uploads.filter(name=name).update(created_at=limit - timedelta(days=1))
        Receipt.objects.create(project=project, key=name, created_at=limit - timedelta(days=30))
        ended = limit - timedelta(days=7)
        project.jobs.create(kind=name, arguments={}, status="done", finished_at=ended)
    project.jobs.create(kind="slow", arguments={}, status="running")
    project.jobs.update(created_at=now - timedelta(days=99))

    job = start_daily_clearing()
    run_jobs()
    assert start_daily_clearing() == job
    assert Session.objects.get().pk == project.uploads.get().name == "new"
    assert Receipt.objects.get().key == "new"
    assert {job.kind for job in project.jobs.all()} == {"new", "slow"}
