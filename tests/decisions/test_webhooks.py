"""Webhooks, against a server of our own on loopback. No other address is ever connected to."""

import json
import logging
import socket
import ssl
import subprocess
from datetime import timedelta

import pytest
import standardwebhooks
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from decisions import outbound
from decisions.jobs.presence import Presence
from decisions.jobs.queue import start_job
from decisions.jobs.running import run_job
from decisions.jobs.tasks import job_id
from decisions.jobs.worker import Worker
from decisions.models import Delivery, Job
from decisions.undoing.review import review_undo
from decisions.undoing.undo import undo_import
from decisions.webhooks import sending
from decisions.webhooks.addresses import PrivateAddress, check_url, is_public
from decisions.work.webhooks import resume_deliveries
from irp_site.backups import tables
from tests.support.api import Api
from tests.support.factories import ProjectFactory
from tests.support.receiver import Receiver

PAGE = "/p/acme/webhooks/"


@pytest.fixture
def receiver(settings, monkeypatch):
    """It is reached as hooks.test, which a stubbed resolver says is on loopback."""
    server = Receiver("hooks.test")
    server.lookups = []

    def resolve(host, port, *args, **options):
        server.lookups.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    settings.WEBHOOK_HOSTS = ["hooks.test"]
    with server:
        yield server


@pytest.fixture
def hook(api, receiver):
    return api.ok("POST", "/webhooks", {"url": receiver.url})


def queued():
    return Job.objects.filter(kind="webhook", status="queued")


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
    monkeypatch.setattr(sending, "SECONDS_TO_ANSWER", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api.ok("POST", "/webhooks", {"url": f"http://hooks.test:{silent.getsockname()[1]}/"})
        api.decide("Bill monthly")
        api.decide("Use blue")
        run_job(queued().get().id)
    assert "No answer" in Delivery.objects.get(attempts=1, status="waiting").detail
    retry = queued().get()
    monkeypatch.setattr(sending, "SECONDS_TO_ANSWER", 10)
    api.ok("POST", "/webhooks", {"url": receiver.url})
    api.decide("Ship on Fridays")
    run_job(queued().exclude(pk=retry.pk).get().id)
    assert receiver.types() == ["decision.recorded"]


def taken_by_a_worker():
    """The jobs that it would start, if none of them ended."""
    worker, jobs = Worker(Presence()), []
    while task := worker._claim():
        worker._threads[task] = None
        jobs.append(Job.objects.get(pk=job_id(task)))
    return jobs


def test_a_projects_webhooks_take_one_thread_beside_its_three_for_other_work(api, receiver, member):
    other = ProjectFactory()
    for each in (api, Api(other, member(other, "admin"))):
        for _ in range(3):
            each.ok("POST", "/webhooks", {"url": receiver.url})
        each.decide("Bill monthly")
        for n in range(3):
            start_job(api.project, "export", {"n": n}, user=None)
    assert [(job.project, job.kind) for job in taken_by_a_worker()] == [
        *((api.project, kind) for kind in ("webhook", "export", "export", "export")),
        (other, "webhook"),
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
    assert [job.arguments["webhook"] for job in taken_by_a_worker()] == [healthy["id"]]


@pytest.mark.parametrize(("host", "received"), [("hooks.test", 1), ("other.test", 0)])
def test_the_certificate_must_be_the_hosts(api, receiver, tmp_path, monkeypatch, host, received):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", f"subjectAltName=DNS:{host}", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    trusted = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(outbound, "_trusted", lambda: trusted)
    api.ok("POST", "/webhooks", {"url": receiver.url.replace("http:", "https:")})
    api.decide("Bill monthly")
    run_job(queued().get().id)
    assert len(receiver.received) == received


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


def test_a_name_that_leads_to_loopback_is_not_reached(api, hook, receiver, settings, run_jobs):
    settings.WEBHOOK_HOSTS = ["other.test", "hooks.test:1"]
    api.decide("Bill monthly")
    run_jobs()
    assert not receiver.received
    assert "private network" in Delivery.objects.get(status="failed").detail


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


def test_addresses_that_are_public():
    assert all(map(is_public, ["93.184.216.34", "::ffff:93.184.216.34", "2606:2800:220:1::1"]))


@pytest.mark.parametrize("host", ["localhost", "a.localhost.", "127.1", "0x7f000001", "[::1]"])
def test_a_plainly_private_host_is_refused_at_once(host):
    with pytest.raises(PrivateAddress):
        check_url(f"http://{host}/")


def test_bad_requests_add_nothing(api):
    urls = ["", "hooks.test", "ftp://hooks.test:21", "http://", "http://a..test", "http://a b.test"]
    bodies = [{"url": url} for url in (*urls, "http://hooks.test:99999", "http://[x")]
    good = {"url": "https://hooks.test/"}
    for body in (*bodies, good | {"events": ["x"]}, good | {"events": []}, good | {"format": "x"}):
        assert api.send("POST", "/webhooks", body).status_code == 400, body
    assert api.get("/webhooks")["count"] == 0


def test_an_admin_adds_tests_and_removes_one_on_the_page(web, project, receiver, run_jobs):
    form = {"url": receiver.url, "format": "json", "events": ["decisions"], "submission": "a" * 32}
    assert "private network" in web.post(PAGE, form | {"url": "http://localhost/"}).text
    shown = web.post(PAGE, form).text
    webhook = project.webhooks.get()
    assert webhook.secret in shown
    assert webhook.secret not in web.post(PAGE, form, follow=True).text
    web.post(PAGE, {"test": project.webhooks.get().pk})
    run_jobs()
    assert "Delivered" in web.get(PAGE).text
    web.post(PAGE, {"test": webhook.pk})
    web.post(PAGE, {"remove": webhook.pk})
    run_jobs()
    assert receiver.types() == ["webhook.test"]


def test_without_webhooks_a_write_asks_once(api):
    api.decide("The trial lasts 14 days")
    with CaptureQueriesContext(connection) as queries:
        api.decide("The trial lasts 30 days", type="proposal")
    assert sum("decisions_webhook" in query["sql"] for query in queries) == 1
    assert api.project.conflicts.exists()


def test_backups_hold_webhooks_and_no_deliveries(db):
    loader = MigrationLoader(connection)
    kept = tables.kept_models(loader, tables.applied(loader))
    assert "decisions.webhook" in kept and "decisions.delivery" not in kept
