"""Removing a member, and handing their decisions to another."""

import pytest
from django.contrib.auth.models import User

from decisions.accounts.links import invitation_link
from decisions.accounts.members import add_alias, set_role
from decisions.ledger.append import append
from tests.support.factories import MembershipFactory

REMOVE = "/p/acme/members/remove/?member=ana"


@pytest.fixture
def ana(project):
    return MembershipFactory(project=project, user__username="ana", user__first_name="Ana L").user


@pytest.fixture
def bo(project):
    return MembershipFactory(project=project, user__username="bo").user


def record(project, *owners, by=None, type="decision", **fields):
    lines = [{"type": type, "what": f"Rule of {each}", "owner": each} | fields for each in owners]
    append(project, lines, user=by)


def owners_in(project):
    return [r.owner for r in project.records.filter(number__gt=0).order_by("seq")]


def test_it_asks_first_and_hands_nothing_over_unasked(web, project, ana):
    record(project, "ana", "Sales")
    page = web.get(REMOVE).text
    assert "1 decision is theirs" in page and "Rule of ana" in page and "Rule of Sales" not in page
    assert ana.memberships.exists()
    web.post(REMOVE)
    assert not ana.memberships.exists()
    assert project.entries.count() == 2


@pytest.mark.parametrize("is_active", [True, False])
def test_their_decisions_go_to_the_successor(web, project, owner, ana, bo, is_active):
    add_alias(project, "A. López", ana)
    record(project, "ana", "Ana L", "Sales, A. López", "bo, ana", "Anabel", "", by=owner)
    record(project, "", by=ana)
    record(project, "ana", type="proposal")
    User.objects.filter(pk=ana.pk).update(is_active=is_active)
    assert "6 decisions went to bo" in web.post(REMOVE, {"successor": "bo"}, follow=True).text
    assert owners_in(project) == ["bo", "bo", "Sales, bo", "bo", "Anabel", "", "bo", "bo"]
    assert project.records.filter(type="correction", entry__user=owner).count() == 6
    [item] = project.notifications.all()
    assert item.user == bo and "handed you 6 decisions of Ana L (ana)" in item.text
    assert "Rule of Sales" in web.get(item.url).text


def test_what_has_left_force_keeps_its_owner(web, api, project, ana, bo):
    record(project, "ana")
    api.ok("POST", f"/decisions/{project.records.get().id}/retire", {"reason": "Over"})
    web.post(REMOVE, {"successor": "bo"})
    assert not project.records.filter(type="correction").exists()
    assert not ana.memberships.exists()


def test_a_protected_domain_is_handed_over_without_approval(web, api, project, owner, ana, bo):
    record(project, "ana", domain="Pricing")
    api.ok("PUT", "/domains/Pricing", {"approvers": [owner.username]})
    web.post(REMOVE, {"successor": "bo"})
    assert owners_in(project) == ["bo"]


def test_due_reviews_and_slack_get_one_summary_each(web, project, ana, bo):
    record(project, *["ana"] * 5, review_on="2020-01-01")
    hooks = [project.webhooks.create(url="https://x.invalid/", format=f) for f in ("slack", "json")]
    web.post(REMOVE, {"successor": "bo"})
    assert sorted(bo.notifications.values_list("kind", flat=True)) == ["replaced", "review_due"]
    assert [hook.deliveries.count() for hook in hooks] == [1, 6]


@pytest.mark.parametrize("obstacle", ["new decision", "new role", "successor left", "long owners"])
def test_it_is_all_or_nothing(web, project, ana, bo, obstacle):
    record(project, "ana", "x" * 300 + ", ana" if obstacle == "long owners" else "ana")
    sent = {
        "successor": "bo",
        "seen": "contributor",
        "decisions": web.get(REMOVE).context["digest"],
    }
    if obstacle == "new decision":
        record(project, "ana")
    elif obstacle == "new role":
        set_role(project, "ana", "viewer")
    elif obstacle == "successor left":
        set_role(project, "bo", None)
    assert web.post(REMOVE, sent).context["form"].errors
    assert ana.memberships.exists()
    assert not project.records.filter(type="correction").exists()
    assert not project.notifications.exists()


def test_links_that_would_let_them_back_in_are_withdrawn(web, project, ana):
    User.objects.filter(pk=ana.pk).update(email="ana@x.org")
    for details in ({"is_shared": True}, {"address": "Ana@x.org"}, {"address": "cy@x.org"}):
        invitation_link(project, role="viewer", **details)
    assert "Withdraw the links" in web.get(REMOVE).text
    web.post(REMOVE, {"withdraw_links": "on"})
    assert project.invitations.get().address == "cy@x.org"
