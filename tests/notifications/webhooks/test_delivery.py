"""What webhooks send, in which order, and how they retry."""

import json
import logging
import socket
from datetime import timedelta

import pytest
import standardwebhooks
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from decisions.jobs.heartbeats import Presence
from decisions.jobs.queue import start_job
from decisions.jobs.running import run_job
from decisions.jobs.worker import Worker
from decisions.models import Delivery, Job
from decisions.notifications.webhooks import tasks as webhooks_tasks
from decisions.notifications.webhooks.tasks import resume_deliveries
from irp_site.backups import file as backups_file
from irp_site.dashboard.undo_import import review_undo, undo_import
from tests.support.api import Api
from tests.support.factories import ProjectFactory
from tests.support.receiver import PAGE, Receiver, queued


def test_a_decision_arrives_signed_and_nothing_gives_the_address_away(
    api, web, hook, receiver, run_jobs, caplog, monkeypatch
):
    monkeypatch.setenv("HTTP_PROXY", receiver.url.replace("hooks.test", "proxy.test"))
    caplog.set_level(logging.DEBUG)
    id = api.decide("Bill monthly")
    assert "Sending a webhook" not in web.get("/p/acme/jobs/").text
    run_jobs()
    [(headers, body)] = receiver.received
    data = standardwebhooks.Webhook(hook["secret"]).verify(body, headers)["data"]
    assert (data["id"], data["url"]) == (id, "http://testserver/p/acme/entries/1/")
    assert headers["Host"] == f"hooks.test:{receiver.server_port}"
    assert receiver.lookups == ["hooks.test"]  # so the address that was checked is the one used
    told = caplog.text + str(list(Job.objects.values())) + web.get(PAGE).text
    assert "hidden-path" not in told
    assert hook["secret"] not in told + str(api.get("/webhooks"))


def test_each_act_sends_its_events(api, hook, receiver, run_jobs):
    old = api.decide("The trial lasts 14 days")
    proposal = api.decide("The trial lasts 30 days", type="proposal")
    api.ok("POST", "/conflicts/1/judgments", {"outcome": "false_positive"})
    new = api.decide("The trial lasts 30 days", accepts=proposal, supersedes=[old])
    api.ok("POST", f"/decisions/{new}/retire", {"reason": "No trials"})
    run_jobs()
    assert receiver.types() == [
        *("decision.recorded", "proposal.recorded", "conflict.opened", "conflict.judged"),
        *("decision.recorded", "decision.replaced", "proposal.accepted", "decision.retired"),
    ]


def test_only_wanted_events_of_its_own_project_are_sent(api, receiver, member, run_jobs):
    api.ok("POST", "/webhooks", {"url": receiver.url, "events": ["proposals", "decision.retired"]})
    other = ProjectFactory()
    outsider = Api(other, member(other, "admin"))
    outsider.decide("Use red", type="proposal")
    assert outsider.send("DELETE", f"/webhooks/{api.project.webhooks.get().pk}").status_code == 404
    api.ok("POST", f"/decisions/{api.decide('Bill monthly')}/retire", {"reason": "Over"})
    api.decide("Use blue", type="proposal")
    run_jobs()
    assert receiver.types() == ["decision.retired", "proposal.recorded"]


def test_slack_gets_one_inert_line_for_an_act(api, receiver, run_jobs):
    old = api.decide("Bill monthly")
    api.ok("POST", "/webhooks", {"url": receiver.url, "format": "slack"})
    api.decide("Tell <!channel> & @here", supersedes=[old])
    run_jobs()
    [(_, body)] = receiver.received
    text = json.loads(body)["text"]
    assert "Tell &lt;!channel&gt; &amp; @" in text and "Bill monthly" in text
    assert "@here" not in text


@pytest.mark.parametrize(
    ("answer", "seconds"), [((200, {}), 1), ((429, {"Retry-After": "30"}), 30)]
)
def test_slack_is_paced(api, slack, receiver, monkeypatch, answer, seconds):
    now = timezone.now()
    receiver.answers = [answer]
    api.decide("Bill monthly")
    monkeypatch.setattr(timezone, "now", lambda: now + timedelta(minutes=1))
    run_job(queued().get().id)
    api.decide("Use blue")
    assert queued().get().run_after == timezone.now() + timedelta(seconds=seconds)


def test_a_sweep_sends_slack_one_summary_and_a_program_each_conflict(api, hook, receiver, run_jobs):
    for path, memos, month in (("a.md", 30, "May"), ("b.md", 50, "June")):
        text = f"Users can keep up to {memos} memos.\n\nThe beta launches in {month}."
        api.ok("PUT", f"/documents/{path}", {"text": text})
    with Receiver("hooks.test") as chat:
        api.ok(
            "POST", "/webhooks", {"url": chat.url, "format": "slack", "events": ["conflict.opened"]}
        )
        for _ in range(2):  # the second finds nothing new
            api.ok("POST", "/sweeps", {"since": "all"})
            run_jobs()
    [(_, body)] = chat.received
    assert "A sweep found 2 possible conflicts. The first: " in json.loads(body)["text"]
    assert receiver.types() == ["conflict.opened", "conflict.opened", "sweep.finished"]


def test_a_silent_receiver_leaves_a_thread_for_the_projects_other_webhooks(api, hook, receiver):
    for what in ("Bill monthly", "Use blue", "Hire a writer", "Ship on Fridays"):
        api.decide(what)
    other = api.ok("POST", "/webhooks", {"url": receiver.url})
    api.decide("Open an office")
    assert [job.arguments["webhook"] for job in taken_by_a_worker()] == [hook["id"], other["id"]]


def test_a_write_that_is_rolled_back_sends_nothing(api, hook):
    with transaction.atomic():
        api.decide("Bill monthly")
        assert queued()
        transaction.set_rollback(True)
    assert not Delivery.objects.exists() and not queued()


def test_an_import_and_its_undo_send_a_summary_each(api, receiver, load, command, run_jobs):
    old = api.decide("Bill monthly")
    api.ok("POST", "/webhooks", {"url": receiver.url})
    lines = [{"type": "decision", "id": id, "what": f"Use {id}"} for id in "AB"]
    load(lines[0] | {"supersedes": [old]}, lines[1])
    command("rebuild", "acme")
    undo_import(api.project, review_undo(api.project).seen, user=None, source="cli")
    run_jobs()
    assert receiver.types() == ["import.finished", "import.undone"]
    assert [json.loads(body)["data"]["count"] for _, body in receiver.received] == [2, 2]


def test_a_busy_receiver_is_left_alone_for_as_long_as_it_asks(api, hook, receiver, run_jobs):
    receiver.answers = [(429, {"Retry-After": "120"})]
    api.decide("Bill monthly")
    run_job(queued().get().id)
    api.decide("Use blue")
    assert queued().count() == 1
    assert Delivery.objects.earliest("pk").due_at > timezone.now() + timedelta(seconds=60)
    run_jobs()
    first, again, other = (headers["webhook-id"] for headers, _ in receiver.received)
    assert first == again != other


@pytest.mark.parametrize("status", [500, 307])
def test_a_refused_message_holds_up_no_other_and_is_given_up(api, hook, receiver, run_jobs, status):
    receiver.answers = [(status, {"Location": receiver.url}), (200, {}), (status, {})]
    api.decide("Bill monthly")
    api.decide("Use blue")
    run_job(queued().get().id)
    assert len(receiver.received) == 1
    Delivery.objects.update(created_at=timezone.now() - timedelta(days=4))
    run_jobs()
    outcomes = Delivery.objects.order_by("pk").values_list("status", "attempts")
    assert list(outcomes) == [("failed", 2), ("delivered", 1)]


def test_a_silent_receiver_has_one_job_and_stops_no_other(api, receiver, monkeypatch):
    monkeypatch.setattr(webhooks_tasks, "SECONDS_TO_ANSWER", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api.ok("POST", "/webhooks", {"url": f"http://hooks.test:{silent.getsockname()[1]}/"})
        api.decide("Bill monthly")
        api.decide("Use blue")
        run_job(queued().get().id)
    assert "No answer" in Delivery.objects.get(attempts=1, status="waiting").detail
    retry = queued().get()
    monkeypatch.setattr(webhooks_tasks, "SECONDS_TO_ANSWER", 10)
    api.ok("POST", "/webhooks", {"url": receiver.url})
    api.decide("Ship on Fridays")
    run_job(queued().exclude(pk=retry.pk).get().id)
    assert receiver.types() == ["decision.recorded"]


def taken_by_a_worker():
    """The jobs that it would start, if none of them ended."""
    worker, jobs = Worker(Presence()), []
    while job := worker._claim():
        worker._threads[job] = None
        jobs.append(job)
    return jobs


def test_a_projects_webhooks_take_four_threads_beside_its_three_for_other_work(
    api, receiver, member
):
    other = ProjectFactory()
    for each in (api, Api(other, member(other, "admin"))):
        for _ in range(5):
            each.ok("POST", "/webhooks", {"url": receiver.url})
        each.decide("Bill monthly")
        for n in range(3):
            start_job(api.project, "export", {"n": n}, user=None)
    assert [(job.project, job.kind) for job in taken_by_a_worker()] == [
        *((api.project, kind) for kind in ["webhook"] * 4 + ["export"] * 3),
        *[(other, "webhook")] * 4,
    ]


def test_a_new_message_goes_before_a_retry(api, hook, receiver, monkeypatch):
    receiver.answers = [(503, {})]
    api.decide("Bill monthly")
    run_job(queued().get().id)
    healthy = api.ok("POST", "/webhooks", {"url": receiver.url})
    api.decide("Use blue")
    later = timezone.now() + timedelta(minutes=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert queued().count() == 2
    assert [job.arguments["webhook"] for job in taken_by_a_worker()] == [healthy["id"], hook["id"]]


def test_an_approvers_answers_are_sent(api, hook, receiver, member, run_jobs):
    approver = Api(api.project, member(api.project, "contributor"))
    path = f"/decisions/{api.decide('Use blue', type='proposal')}"
    api.ok("PUT", f"{path}/approvers", {"users": [approver.user.username]})
    for verdict in ("object", "approve"):
        approver.ok("POST", f"{path}/approvals", {"verdict": verdict, "comment": "Because"})
    run_jobs()
    assert receiver.types() == [
        *("proposal.recorded", "proposal.objected", "proposal.approved"),
        *("decision.recorded", "proposal.accepted"),
    ]


def test_a_message_outlives_its_job(api, hook, receiver, run_jobs):
    api.decide("Bill monthly")
    queued().update(status="failed")
    resume_deliveries()
    run_jobs()
    assert receiver.types() == ["decision.recorded"]


def test_without_webhooks_a_write_asks_once(api):
    api.decide("The trial lasts 14 days")
    with CaptureQueriesContext(connection) as queries:
        api.decide("The trial lasts 30 days", type="proposal")
    assert sum("decisions_webhook" in query["sql"] for query in queries) == 1
    assert api.project.conflicts.exists()


def test_backups_hold_webhooks_and_no_deliveries(db):
    loader = MigrationLoader(connection)
    kept = backups_file.backed_up_models(loader, backups_file.applied(loader))
    assert "decisions.webhook" in kept and "decisions.delivery" not in kept
