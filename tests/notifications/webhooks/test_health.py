"""When a webhook is turned off or paused, and what its admins are told."""

from datetime import timedelta
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.utils import timezone

from decisions import http_client
from decisions.accounts.members import set_role, switch_account
from decisions.jobs.running import run_job
from decisions.ledger.lock import locked
from decisions.models import Delivery
from decisions.notifications.webhooks import outbox as webhooks_outbox
from decisions.notifications.webhooks.outbox import Event
from decisions.notifications.webhooks.tasks import resume_deliveries
from tests.support.api import Api
from tests.support.receiver import PAGE, queued, shown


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
