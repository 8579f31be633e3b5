"""Links end with their maker's role, and stale or reloaded pages change nothing."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from decisions.accounts.links import invitation_link, reset_link
from decisions.accounts.members import set_role
from decisions.models import Receipt, Token
from tests.support.factories import PASSWORD, ProjectFactory

MEMBERS = "/p/acme/members/"
INVITE = f"{MEMBERS}invite/"
NEWCOMER = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


def browser_of(user):
    browser = Client()
    browser.force_login(user)
    return browser


def hidden_fields(page, after=""):
    """Those of the first form that holds `after`."""
    form = next(form for form in page.text.split("<form") if after in form)
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def invite(user):
    return browser_of(user).post(INVITE, {"role": "admin"}).context["link"]


def page_for(user, change):
    return MEMBERS if change else f"{MEMBERS}remove/?member={user}"


def role_of(user):
    return user.memberships.values_list("role", flat=True).first()


@pytest.fixture
def colleague(project, owner, member):
    return member(project, "admin")


@pytest.mark.parametrize("change", [{}, {"role": "contributor"}])
def test_an_admins_invitations_end_with_their_role(web, project, owner, colleague, change):
    theirs, ours = invite(colleague), invite(owner)
    unsigned, elsewhere = (invitation_link(p, role="admin") for p in (project, ProjectFactory()))
    web.post(page_for(colleague, change), {"username": colleague.username} | change)
    assert browser_of(colleague).post(theirs).status_code == 404
    assert role_of(colleague) == change.get("role")
    set_role(project, colleague.username, "admin")
    statuses = [Client().get(link).status_code for link in (theirs, unsigned, ours, elsewhere)]
    assert statuses == [404, 404, 200, 200]


def test_switching_an_admin_off_ends_their_invitations_for_good(admin_client, colleague):
    link = invite(colleague)
    for action in ("deactivate", "activate"):
        admin_client.post("/people/", {"username": colleague.username, "action": action})
        assert Client().get(link).status_code == 404


def test_a_role_lost_in_the_django_admin_ends_invitations_too(web, colleague, admin_user):
    links = [invite(colleague), invite(admin_user)]
    assert [Client().get(link).status_code for link in links] == [200, 200]
    colleague.memberships.update(role="viewer")
    User.objects.update(is_superuser=False)
    assert [Client().post(link, NEWCOMER).status_code for link in links] == [404, 404]
    assert "Withdraw" not in web.get(MEMBERS).text


def test_links_say_who_made_them(web, colleague, admin_client):
    assert f"{colleague} invited you" in Client().get(invite(colleague)).text
    assert f"Invited as admin by {colleague}" in web.get(MEMBERS).text
    reset = admin_client.post("/people/", {"username": colleague.username, "action": "reset"})
    assert "admin made this link" in Client().get(reset.context["link"]).text


@pytest.mark.parametrize("lost", ["is_superuser", "is_active"])
def test_a_reset_link_ends_with_its_makers_role(admin_client, admin_user, owner, lost):
    page = admin_client.post("/people/", {"username": owner.username, "action": "reset"})
    link = page.context["link"]
    User.objects.filter(pk=admin_user.pk).update(**{lost: False})
    assert Client().get(link).status_code == 404
    assert Client().get(link.replace(f"key={admin_user.pk}_", "key=")).status_code == 404
    assert Client().get(reset_link(owner)).status_code == 200


def test_an_unknown_action_switches_nobody_off(admin_client, owner):
    assert admin_client.post("/people/", {"username": owner.username}).status_code == 400
    assert User.objects.get(pk=owner.pk).is_active


def test_a_switched_off_admin_does_not_count_as_the_projects_admin(web, owner, colleague):
    User.objects.filter(pk=colleague.pk).update(is_active=False)
    page = web.post(page_for(owner, {}), follow=True)
    assert "needs an admin" in page.text


def test_a_stale_members_page_adds_nobody_back(web, project, colleague):
    row = hidden_fields(web.get(MEMBERS), f'value="{colleague}"')
    set_role(project, colleague.username, None)
    assert "no longer a member" in web.post(MEMBERS, row | {"role": "admin"}, follow=True).text
    assert role_of(colleague) is None


@pytest.mark.parametrize("change", [{"role": "admin"}, {"role": "contributor"}, {}])
def test_a_stale_members_page_overwrites_no_change(web, project, colleague, change):
    row = hidden_fields(web.get(MEMBERS), f'value="{colleague}"')
    set_role(project, colleague.username, "viewer")
    page = web.post(page_for(colleague, change), row | change, follow=True)
    assert "was not saved" in page.text
    assert role_of(colleague) == "viewer"
    fresh = hidden_fields(page, f'value="{colleague}"' if change else 'name="decisions"')
    web.post(page_for(colleague, change), fresh | change)
    assert role_of(colleague) == change.get("role")


def test_reloading_makes_no_second_token_even_once_it_is_revoked(web):
    typed = {"name": "Figma", "scope": "read"}
    sent = hidden_fields(web.get("/account/"), "Create token") | typed
    page = web.post("/account/", sent)
    again = web.post("/account/", sent, follow=True)
    assert "made already" in again.text
    assert page.context["secret"] not in again.text + str(list(Receipt.objects.values()))
    Token.objects.get().delete()
    web.post("/account/", sent)
    assert not Token.objects.exists()
    assert web.post("/account/", hidden_fields(page, "Create token") | typed).context["secret"]


def test_reloading_makes_no_second_invitation_even_once_it_is_used(web, project):
    sent = hidden_fields(web.get(INVITE), "Make an invitation") | {"role": "viewer"}
    link = web.post(INVITE, sent).context["link"]
    assert "made already" in web.post(INVITE, sent, follow=True).text
    assert project.invitations.count() == 1
    Client().post(link, NEWCOMER)
    web.post(INVITE, sent)
    assert not project.invitations.exists()


def test_reloading_makes_no_second_reset_link(admin_client, owner):
    sent = hidden_fields(admin_client.get("/people/"), f'value="{owner}"') | {"action": "reset"}
    assert "/reset/?" in admin_client.post("/people/", sent).text
    again = admin_client.post("/people/", sent, follow=True)
    assert "made already" in again.text
    assert "/reset/?" not in again.text
