"""Webhooks, against a server of our own on loopback. No other address is ever connected to."""

import json
import logging
import socket
import ssl
import subprocess
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import pytest
import standardwebhooks
from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from decisions import http_client
from decisions.accounts.members import set_role, switch_account
from decisions.jobs.heartbeats import Presence
from decisions.jobs.queue import start_job
from decisions.jobs.running import run_job
from decisions.jobs.worker import Worker
from decisions.ledger.lock import locked
from decisions.models import Delivery, Job
from decisions.notifications.webhooks import outbox as webhooks_outbox
from decisions.notifications.webhooks import subscriptions
from decisions.notifications.webhooks import tasks as webhooks_tasks
from decisions.notifications.webhooks.outbox import Event
from decisions.notifications.webhooks.subscriptions import PrivateAddress, check_url, is_public
from decisions.notifications.webhooks.tasks import resume_deliveries
from irp_site.backups import file as backups_file
from irp_site.dashboard.undo_import import review_undo, undo_import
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


@pytest.fixture
def slack(api, receiver):
    return api.ok("POST", "/webhooks", {"url": receiver.url, "format": "slack"})


def shown(api):
    [webhook] = api.get("/webhooks")["webhooks"]
    return webhook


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


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((404, {}, "no_service"), "Make a new incoming webhook"),
        ((403, {}, "invalid_token"), "has expired"),
        ((410, {}, "channel_is_archived"), "Unarchive the channel"),
        ((410, {}, "x" * 100_000), "asks for no more messages"),
    ],
    ids=["no_service", "invalid_token", "archived", "gone"],
)
def test_a_permanent_error_turns_it_off_until_an_admin_turns_it_on(
    api, web, slack, receiver, run_jobs, answer, advice
):
    receiver.answers = [answer]
    for what in ("Bill monthly", "Use blue", "Hire a writer"):
        api.decide(what)
    run_jobs()
    api.decide("Ship on Fridays")
    web.post(PAGE, {"test": slack["id"]})
    resume_deliveries()
    assert len(receiver.received) == 1 and not queued()
    assert (shown(api)["health"], shown(api)["waiting"]) == ("disabled", 2)
    assert advice in shown(api)["problem"] and advice in web.get(PAGE).text
    old = timezone.now() - timedelta(days=4)
    Delivery.objects.filter(text__contains="writer").update(created_at=old)
    web.post(PAGE, {"resume": slack["id"]})
    run_jobs()
    [_, (_, body)] = receiver.received
    assert b"Use blue" in body and shown(api)["health"] == "working"


def test_a_message_that_slack_cannot_read_is_given_up_alone(api, slack, receiver, run_jobs):
    receiver.answers = [(400, {}, "invalid_payload"), (500, {}, "rollup_error")]
    api.decide("Bill monthly")
    api.decide("Use blue")
    run_jobs()
    outcomes = Delivery.objects.order_by("pk").values_list("status", "attempts")
    assert list(outcomes) == [("failed", 1), ("delivered", 2)]


def test_a_program_is_turned_off_by_410_and_not_by_slacks_words(api, hook, receiver, run_jobs):
    receiver.answers = [(401, {}, "invalid_token"), (410, {})]
    api.decide("Bill monthly")
    run_jobs()
    assert (len(receiver.received), shown(api)["health"]) == (2, "disabled")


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


def test_an_outage_shows_however_many_messages_wait(api, web, hook, receiver, run_jobs):
    receiver.answers = [(503, {})]
    with locked(api.project):
        for _ in range(35):
            webhooks_outbox.queue(
                api.project.webhooks.get(), Event("webhook.test", "Hello", "/", {})
            )
    assert shown(api)["health"] == "untried"
    run_job(queued().get().id)
    page = web.get(PAGE).text
    assert "It answered 503." in page and "35 messages waiting" in page
    assert shown(api)["health"] == "failing" and shown(api)["failing_since"]
    run_jobs()
    assert [shown(api)[key] for key in ("health", "problem", "waiting")] == ["working", "", 0]


def test_a_label_is_text_and_can_be_changed(api, web, receiver):
    added = api.ok("POST", "/webhooks", {"url": receiver.url, "label": "<b>Team\n chat"})
    assert (added["label"], added["made_by"]) == ("<b>Team chat", api.user.username)
    assert "<b>Team" not in web.get(PAGE).text
    web.post(PAGE, {"rename": added["id"], "label": "#product"})
    for label, status in (("x" * 1000, 413), ("a\0", 400)):
        web.post(PAGE, {"rename": added["id"], "label": label})
        assert api.send("PATCH", f"/webhooks/{added['id']}", {"label": label}).status_code == status
    assert shown(api)["label"] == "#product"
    assert api.ok("PATCH", f"/webhooks/{added['id']}", {"label": ""})["label"] == ""


def no_longer_site_admin(api, maker):
    maker.is_superuser = True
    maker.save()
    set_role(api.project, maker.username, None)
    assert shown(api)["health"] != "paused"
    maker.is_superuser = False
    maker.save()


def demoted_and_restored(api, maker):
    for role in ("contributor", "admin"):
        set_role(api.project, maker.username, role)


@pytest.mark.parametrize(
    "leave",
    [
        lambda api, maker: set_role(api.project, maker.username, None),
        lambda api, maker: switch_account(maker, on=False, by=api.user),
        lambda api, maker: maker.delete(),
        lambda api, maker: maker.memberships.update(role="viewer"),
        demoted_and_restored,
        no_longer_site_admin,
    ],
)
def test_it_is_paused_when_its_maker_leaves_until_an_admin_keeps_it(
    api, web, receiver, member, run_jobs, leave
):
    maker = member(api.project, "admin")
    id = Api(api.project, maker).ok("POST", "/webhooks", {"url": receiver.url})["id"]
    api.decide("Bill monthly")
    leave(api, maker)
    run_jobs()
    api.decide("Use blue")
    run_jobs()
    assert not receiver.received
    assert shown(api)["health"] == "paused" and "Keep it" in web.get(PAGE).text
    assert "1 webhook is paused" in web.get("/p/acme/members/").text
    assert api.ok("PATCH", f"/webhooks/{id}", {"active": True})["made_by"] == api.user.username
    api.decide("Use red", type="proposal")
    run_jobs()
    assert receiver.types()[:2] == ["decision.recorded", "proposal.recorded"]


@pytest.mark.parametrize(
    ("status", "said"), [(410, "no more messages"), (403, "Check that"), (500, "receiver's end")]
)
def test_a_paused_webhook_still_explains_its_last_error(api, receiver, member, status, said):
    maker = member(api.project, "admin")
    Api(api.project, maker).ok("POST", "/webhooks", {"url": receiver.url})
    receiver.answers = [(status, {})]
    api.decide("Bill monthly")
    run_job(queued().get().id)
    set_role(api.project, maker.username, None)
    assert "It was paused" in shown(api)["problem"] and said in shown(api)["problem"]


def upgraded(api):
    """The project's webhook, as the migration leaves one that has no maker or health."""
    api.project.webhooks.update(made_by=None, last_error="", is_paused=False)
    [file] = (Path(http_client.__file__).parent / "migrations").glob("*_webhook_makers.py")
    import_module(f"decisions.migrations.{file.stem}").fill_in(apps, None)
    return shown(api)


def test_an_old_webhook_belongs_to_the_only_account_of_its_time(api, hook, receiver, member):
    receiver.answers = [(503, {})]
    api.decide("Bill monthly")
    run_job(queued().get().id)
    later = Api(api.project, member(api.project, "admin"))
    old = upgraded(api)
    assert (old["made_by"], old["problem"]) == (
        api.user.username,
        "It answered 503. The fault is at the receiver's end.",
    )
    set_role(api.project, api.user.username, None)
    assert upgraded(later)["health"] == "paused"


def test_an_old_webhook_is_paused_when_anyone_who_may_have_added_it_leaves(api, receiver, member):
    earlier = member(api.project, "admin")
    api.ok("POST", "/webhooks", {"url": receiver.url})
    later = member(api.project, "admin")
    assert upgraded(api)["made_by"] is None
    set_role(api.project, later.username, None)
    assert shown(api)["health"] == "untried"
    set_role(api.project, earlier.username, None)
    assert shown(api)["health"] == "paused"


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


def serve_tls(receiver, host, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", f"subjectAltName=DNS:{host}", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    trusted = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(http_client, "_trusted", lambda: trusted)


@pytest.fixture
def proxy(settings, monkeypatch):
    """With it, loopback counts as public, so that no outside address need be named."""
    monkeypatch.setattr(subscriptions, "is_public", lambda address: True)
    with Receiver() as server:
        settings.WEBHOOK_PROXY = f"http://ada:hush@127.0.0.1:{server.server_port}"
        yield server


@pytest.mark.parametrize("proxied", [False, True])
@pytest.mark.parametrize(("host", "received"), [("hooks.test", 1), ("other.test", 0)])
def test_the_certificate_must_be_the_hosts(
    api, receiver, tmp_path, monkeypatch, request, host, received, proxied
):
    serve_tls(receiver, host, tmp_path, monkeypatch)
    if proxied:
        proxy = request.getfixturevalue("proxy")
        proxy.tunnel_to = receiver
    api.ok("POST", "/webhooks", {"url": receiver.url.replace("http:", "https:")})
    api.decide("Bill monthly")
    run_job(queued().get().id)
    assert len(receiver.received) == received
    if proxied:
        assert proxy.targets == [f"hooks.test:{receiver.server_port}"]


def test_plain_http_goes_through_the_proxy_to_the_checked_address(
    api, hook, receiver, proxy, run_jobs
):
    api.decide("Bill monthly")
    run_jobs()
    assert proxy.targets == [receiver.url.replace("hooks.test", "127.0.0.1")]
    assert "Proxy-Authorization" in proxy.received[0][0] and not receiver.received


@pytest.mark.parametrize("listed", [["hooks.test"], []])
def test_a_private_host_never_goes_to_the_proxy(
    api, hook, receiver, proxy, settings, monkeypatch, run_jobs, listed
):
    monkeypatch.setattr(subscriptions, "is_public", is_public)
    settings.WEBHOOK_HOSTS = listed
    api.decide("Bill monthly")
    run_jobs()
    assert (proxy.targets, len(receiver.received)) == ([], len(listed))


@pytest.mark.parametrize("listed", [["hooks.test"], []])
def test_a_name_that_only_the_proxy_knows_must_be_listed(
    api, receiver, proxy, settings, monkeypatch, listed
):
    def unknown(*query, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    settings.WEBHOOK_HOSTS = listed
    api.ok("POST", "/webhooks", {"url": receiver.url.replace("http:", "https:")})
    api.decide("Bill monthly")
    run_job(queued().get().id)
    assert len(proxy.targets) == len(listed)
    problem = shown(api)["problem"]
    assert ("IRP_WEBHOOK_PROXY" if listed else "IRP_WEBHOOK_HOSTS") in problem
    assert "hush" not in problem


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
    kept = backups_file.backed_up_models(loader, backups_file.applied(loader))
    assert "decisions.webhook" in kept and "decisions.delivery" not in kept
