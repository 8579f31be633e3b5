from datetime import timedelta
from importlib import import_module
from unittest.mock import patch

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from django.utils import timezone

from conflicts.judging.recording import Actor
from conflicts.judging.verdicts import undo_verdict
from conflicts.tasks import send_due_reminders
from decisions.accounts.access import create_token
from decisions.accounts.members import set_role
from decisions.accounts.people import responsible_for
from decisions.ledger.derive import rebuild
from decisions.models import Notification
from decisions.notifications.inbox import follow_only, notified
from irp_site.backups import file
from irp_site.dashboard.example import build_example
from tests.support.api import Api
from tests.support.factories import MembershipFactory

TRIAL = "The free trial lasts {} days"


@pytest.fixture
def mate(project, member):
    return Api(project, member(project, "contributor"))


@pytest.fixture
def days_pass(monkeypatch):
    def move(days):
        later = timezone.now() + timedelta(days=days)
        monkeypatch.setattr("decisions.models.projects.now", lambda: later)
        send_due_reminders()

    return move


def items(api):
    answer = api.client.get("/api/v1/notifications").json()
    assert answer["count"] == len(answer["notifications"])
    return answer["notifications"]


def kinds(api):
    return [item["kind"] for item in items(api)]


def day(project, ahead):
    return (project.today() + timedelta(days=ahead)).isoformat()


def judge(api, outcome, **fields):
    body = {"outcome": outcome, "rationale": "We talked", **fields}
    api.ok("POST", "/conflicts/CONFLICT-001/judgments", body)


def test_a_contradiction_stays_until_it_is_closed_and_returns_if_reopened(api, mate, web):
    ids = [api.decide(TRIAL.format(14)), mate.decide(TRIAL.format(30))]
    [item] = items(api)
    assert (item["kind"], item["project"], item["entries"]) == ("contradicted", "acme", ids)
    assert items(mate) == []
    opened = web.get("/for-me/", {"open": Notification.objects.get().pk})
    assert item["url"].endswith(opened.url) and opened.url == "/p/acme/conflicts/1/"
    assert items(api) == [item | {"read": True}]
    judge(mate, "false_positive")
    assert items(api) == []
    judge(mate, "confirmed")
    assert kinds(api) == ["contradicted"]
    judge(mate, "withdraw")
    assert kinds(api) == ["replaced"]


@pytest.mark.parametrize("outcome", ["abandon", "withdraw", "false_positive", "defer"])
def test_undoing_a_verdict_brings_back_ones_own_to_do(api, mate, project, outcome):
    api.decide(TRIAL.format(14))
    mate.decide(TRIAL.format(30))
    judge(api, outcome, **({"revisit_on": day(project, 7)} if outcome == "defer" else {}))
    assert kinds(api) == []
    with patch.object(notified, "send") as send:  # mail and Slack listen to it
        undo_verdict(project.conflicts.get(), Actor.now(api.user), seen=1, position=None)
    assert kinds(api) == ["contradicted"]
    sent = [item for call in send.mock_calls for item in call.kwargs["notifications"]]
    assert api.user not in [item.user for item in sent]


def test_a_sweep_tells_of_a_document_that_disagrees(api, mate):
    api.decide(TRIAL.format(14))
    mate.ok("PUT", "/documents/pricing.md", {"text": f"# Pricing\n\n{TRIAL.format(30)}.\n"})
    for _ in range(2):
        mate.ok("POST", "/sweeps")
        assert kinds(api) == ["contradicted"]


def test_a_decision_is_its_owners_or_else_its_recorders(api, mate, project, member):
    third = Api(project, member(project, "contributor"))
    for owner in (mate.user.username, "An outsider", third.user.username):
        third.decide("Plan Beta", supersedes=api.decide("Plan Alpha", owner=owner))
    assert (kinds(api), kinds(mate), kinds(third)) == ([], ["replaced"], [])


def test_news_clears_when_read_and_stays_text(api, mate, web):
    mate.capture("Sell <b>mats</b>", accepts=api.decide("Sell <b>mats</b>", type="proposal"))
    mate.capture("Not now", type="note", rejects=api.decide("Open a café", type="proposal"))
    assert kinds(api) == ["proposal_settled"] * 2
    assert "rejected your proposal “Open a café”" in items(api)[0]["text"]
    page = web.get("/for-me/")
    assert '<span class="count">2</span>' in page.text and "<b>mats" not in page.text
    mate.decide("Plan Beta", supersedes=api.decide("Plan Alpha"))
    web.post("/for-me/", {"newest": page.context["newest_unread"]})
    assert kinds(api) == ["replaced"]
    assert "Open a café" in web.get("/for-me/").text


def test_nobody_opens_anothers_item(api, mate, web):
    api.decide("Plan Beta", supersedes=mate.decide("Plan Alpha"))
    for key in (Notification.objects.get().pk, "x", "9" * 30):
        assert web.get("/for-me/", {"open": key}).url == "/for-me/"
    assert kinds(mate) == ["replaced"]
    assert Client().get("/api/v1/notifications").status_code == 401


def test_a_review_is_told_once_and_clears_when_done(api, mate, project, days_pass):
    id = api.decide("Plan Alpha", review_on=day(project, 2))
    days_pass(1)
    assert items(api) == []
    days_pass(2)
    told = Notification.objects.get(kind="review_due", user=api.user)
    days_pass(3)
    assert Notification.objects.get() == told
    api.ok("POST", f"/decisions/{id}/corrections", {"owner": mate.user.username})
    assert (kinds(api), kinds(mate)) == ([], ["review_due"])
    api.ok("POST", f"/decisions/{id}/reviews", {"review_on": day(project, 30)})
    assert items(mate) == []


def test_a_deferral_falls_due_and_clears_when_deferred_again(api, project, days_pass):
    api.decide(TRIAL.format(14))
    api.decide(TRIAL.format(30))
    judge(api, "defer", revisit_on=day(project, 5), owner="Engineering")
    days_pass(4)
    assert items(api) == []
    days_pass(5)
    assert kinds(api) == ["deferral_due"]
    judge(api, "defer", revisit_on=day(project, 5))
    assert items(api) == []


def test_following_a_domain(api, mate, web):
    mate.decide("Plan Alpha", domain="Pricing")
    assert 'value="Pricing"' in web.get("/p/acme/following/").text
    web.post("/p/acme/following/", {"domains": ["Pricing"]})
    id = mate.decide("Bill monthly", domain="pricing")
    mate.decide("Sell mats", domain="Product")
    mate.decide("Offer coupons", domain="Pricing", type="proposal")
    api.decide("Charge in euros", domain="Pricing")
    assert [(item["kind"], item["entries"]) for item in items(api)] == [("domain", [id])]
    web.post("/p/acme/following/")
    mate.decide("Round prices up", domain="Pricing")
    assert len(items(api)) == 1


def test_an_import_gives_one_summary_and_a_rebuild_nothing(api, project, load):
    follow_only(project, api.user, ["Pricing"])
    mine = api.decide("Plan Alpha")
    line = {"type": "decision", "domain": "Pricing", "timestamp": "2024-01-01"}
    line |= {"owner": api.user.username, "review_on": "2024-06-01"}
    lines = [line | {"id": f"X-{n}", "what": f"Rule {n}"} for n in range(6)]
    load(lines[0] | {"supersedes": [mine]}, *lines[1:])
    [item] = items(api)
    assert "1 of your decisions" in item["text"] and "6 decisions" in item["text"]
    Notification.objects.all().delete()
    rebuild(project)
    assert items(api) == []
    send_due_reminders()
    api.ok("POST", "/decisions/X-1/retire", {"reason": "Old"})
    assert [item["text"] for item in items(api)] == ["5 of your decisions are due for review."]


def test_projects_are_sealed(api, mate, project):
    api.decide("Plan Beta", supersedes=mate.decide("Plan Alpha"))
    other = MembershipFactory(user=mate.user, role="viewer").project
    for narrowed_to, count in ((other, 0), (project, 1)):
        secret = create_token(mate.user, name="narrow", project=narrowed_to)
        reply = Client().get("/api/v1/notifications", headers={"Authorization": f"Bearer {secret}"})
        assert reply.json()["count"] == count
    kept = mate.decide("Sell mats")
    set_role(project, mate.user.username, None)
    api.ok("POST", f"/decisions/{kept}/retire", {"reason": "Old"})
    assert items(mate) == [] and not Notification.objects.exists()


def test_a_write_that_is_rolled_back_tells_nobody(api, mate):
    id = api.decide("Plan Alpha")
    with transaction.atomic():
        mate.decide("Plan Beta", supersedes=id)
        assert kinds(api) == ["replaced"]
        transaction.set_rollback(True)
    assert items(api) == []


def test_backups_hold_items_and_what_is_followed(db):
    loader = MigrationLoader(connection)
    kept = file.backed_up_models(loader, file.applied(loader))
    assert {"decisions.notification", "decisions.followeddomain"} <= kept.keys()


def test_the_example_has_something_for_its_maker(admin_user):
    assert "review_due" in kinds(Api(build_example(admin_user), admin_user))


def test_a_changed_verdict_is_told_to_its_judge_and_a_return_to_the_owner(
    project, api, mate, member
):
    other = Api(project, member(project, "contributor"))
    api.decide(TRIAL.format(14))
    other.decide(TRIAL.format(30))
    judge(mate, "abandon")
    assert "retired your decision" in items(other)[0]["text"]
    judge(api, "withdraw", reinstate=True)
    [overruled], [back] = items(mate), items(other)
    assert "changed your verdict to “Keep #2”" in overruled["text"]
    assert "reinstated your decision" in back["text"]
    assert items(api) == []


def test_a_reminder_of_several_reviews_opens_just_those(api, mate, web, project, days_pass):
    me = api.user.get_username()
    for ahead, (author, owner) in enumerate([(api, ""), (mate, me), (api, me), (api, "")], 1):
        author.decide(f"Mine {ahead}", owner=owner, review_on=day(project, ahead))
    for author, owner in ((mate, ""), (api, mate.user.get_username())):
        author.decide(f"Theirs {owner}", owner=owner, review_on=day(project, 1))
    first = project.today() + timedelta(1)
    days_pass(5)
    url = Notification.objects.get(user=api.user, kind="review_due").url
    page = web.get(url)
    assert [each.title for each in page.context["records"]] == [f"Mine {n}" for n in (1, 2, 3, 4)]
    assert f"Due {first.day} {first:%b %Y}" in page.text
    project.public = True
    project.save()
    assert not Client().get(url).context["records"]


def test_tasks_come_first_and_one_piece_of_news_can_be_dismissed(api, mate, web):
    api.decide(TRIAL.format(14))
    mate.decide(TRIAL.format(30))
    for plan in ("Alpha", "Gamma"):
        mate.decide(f"Drop {plan}", supersedes=api.decide(f"Plan {plan}"))
    task, newer, older = web.get("/for-me/").context["page"]
    assert task.kind == "contradicted"
    shown = web.post("/for-me/", {"dismiss": newer.pk}, follow=True).context
    lists = [[row.pk for row in shown[name]] for name in ("tasks", "news", "earlier")]
    assert lists == [[task.pk], [older.pk], [newer.pk]]


@pytest.mark.parametrize("act", ["reworded", "accepted", "brought back"])
def test_the_member_filter_agrees_with_reminders_on_who_made_a_decision(api, mate, project, act):
    id = api.decide(TRIAL.format(14), type="decision" if act == "reworded" else "proposal")
    if act == "reworded":
        mate.decide(TRIAL.format(30), owner="Sales")
        judge(mate, "reconcile", rewordings=[{"id": id, "what": "Schools get a longer trial"}])
    else:
        id = mate.decide(TRIAL.format(14), accepts=id)
    if act == "brought back":
        api.ok("POST", f"/decisions/{id}/retire", {"reason": "Over"})
        api.decide(TRIAL.format(14), reinstates=id)
    record = project.records.in_force().latest("seq")
    found = {
        each.user: [e["id"] for e in api.get(f"/entries?member={each.user}")["entries"]]
        for each in (api, mate)
    }
    assert [user for user in found if record.id in found[user]] == [responsible_for(record)]


def test_an_upgrade_relabels_departures_and_leaves_questions(api, project):
    # The topics as earlier releases stored them.
    topics = ["sign-off:12", "domain-approvers:5e88", "comment:3"]
    for topic in topics:
        project.notifications.create(user=api.user, kind="asked", topic=topic)
    project.notifications.create(user=api.user, kind="objection", topic="sign-off:12")
    import_module("decisions.migrations.0031_approver_left").relabel_departures(apps, None)
    stored = project.notifications.order_by("pk").values_list("kind", flat=True)
    assert list(stored) == ["approver_left", "approver_left", "asked", "objection"]
