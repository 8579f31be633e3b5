"""Removing a member, and handing their decisions to another."""

import pytest
from django.contrib.auth.models import User

from decisions.accounts.links import invitation_link
from decisions.accounts.members import add_alias, set_role
from decisions.accounts.removal import owned_positions, remove_member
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


def test_a_handover_reads_and_writes_little_for_each_decision(
    project, owner, ana, bo, django_assert_max_num_queries
):
    record(project, *["ana"] * 300)
    with django_assert_max_num_queries(3 * 300 + 100):  # its holder, its correction and its record
        assert remove_member(project, ana, by=owner, successor=bo) == 300


def test_an_ownerless_decision_stays_its_authors_when_another_brings_it_back(
    api, project, owner, ana
):
    record(project, "", by=ana)
    id = project.records.get().id
    api.ok("POST", f"/decisions/{id}/retire", {"reason": "Over"})
    record(project, "", by=owner, reinstates=id)
    assert (owned_positions(project, ana), owned_positions(project, owner)) == ([3], [])


def test_it_says_what_they_approve_and_what_waits_for_them(api, web, ana, bo):
    api.decide("The trial lasts 14 days")
    api.ok("PUT", "/domains/Pricing", {"approvers": ["ana", "bo"]})
    api.decide("The trial lasts 30 days", domain="Pricing", type="proposal")
    page = web.get(REMOVE).text
    assert "They approve changes in Pricing" in page and "need a yes from bo." in page
    assert "1 proposal waits for their yes" in page
    assert "still waits for ana: #2." in web.post(REMOVE, follow=True).text
    conflict = web.get("/p/acme/conflicts/1/").text
    assert "a yes from bo. Its approvers need changing, because ana has left" in conflict
