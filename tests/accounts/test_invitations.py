"""Inviting a pasted list, shared links, and the address that an invitation carries."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from decisions import limits
from decisions.accounts.invitations import read_addresses
from decisions.accounts.links import invitation_link
from decisions.errors import BadInput
from tests.support.factories import PASSWORD

INVITE, MEMBERS = "/p/acme/members/invite/", "/p/acme/members/"


def account(name, **details):
    return {"username": name, "password1": PASSWORD, "password2": PASSWORD} | details


@pytest.mark.parametrize(
    "pasted",
    [
        "ana@x.org, bo@x.org,",
        "ana@x.org bo@x.org",
        "\ufeffana@x.org\r\n\r\n\u200bbo@x.org\u00a0\n",
        'To: "López, Ana" <ana@x.org>, Bo Chen <bo@x.org>',
        "López, Ana <ana@x.org>; Chen, Bo <bo@x.org>;",
        "'ana@old.org' <ana@x.org>; Bo <mailto:bo@x.org>",
        "Ana <ana@x.org> Bo <bo@x.org>",
        "- Ana (ana@x.org)\n2. [bo@x.org](mailto:bo@x.org)",
        "ana@x.org and bo@x.org.",
        "Ana\tLópez\tana@x.org\tx.org\n\t\t\nBo\tChen\tbo@x.org\t",
        "Ana López,ana@x.org,Sales\nBo Chen,bo@x.org,Design",
        "E-mail address\nana@x.org\nbo@x.org",
        "Name\tWork email\tManager\nAna\tana@x.org\tcy@x.org\nBo\tbo@x.org\tcy@x.org",
        'Name,Site,Email\n"López, Ana",x.org,ana@x.org\nBo,x.org,bo@x.org',
        "| Name | Email |\n|---|---|\n| Ana | ana@x.org |\n| Bo | bo@x.org |",
    ],
)
def test_lists_are_read_as_people_paste_them(pasted):
    assert [each.address for each in read_addresses(pasted)] == ["ana@x.org", "bo@x.org"]


def test_the_and_before_a_last_address_is_no_name():
    pasted = "andy <a@x.org>, and b@x.org, & Cy Dee <c@x.org>"
    assert [each.name for each in read_addresses(pasted)] == ["andy", "", "Cy Dee"]


def test_a_member_who_opens_a_shared_link_is_taken_to_the_project(web, project):
    page = web.post(INVITE, {"audience": "anyone", "role": "viewer"}).text
    link = re.search(r"/join/\?key=[\w-]+", page)[0]
    assert "You are a member of Acme already" in web.get(link, follow=True).text
    assert "Open invitations" in web.get("/p/acme/members/").text


def test_names_and_apostrophes_are_kept():
    pasted = "Sean O'Neil <o'neil+irp@x.org>\nBo\tChen\tbo@x.org\n\"López, Ana\" <ana@x.org>"
    assert read_addresses(pasted) == [
        ("o'neil+irp@x.org", "Sean O'Neil"),
        ("bo@x.org", "Bo Chen"),
        ("ana@x.org", "López, Ana"),
    ]


@pytest.mark.parametrize(
    ("pasted", "named"),
    [
        ("ana@x.org, bo@x", "bo@x"),
        ("ana@x.org, bo.x.org", "bo.x.org"),
        ("ana@x.org bo.x.org", "bo.x.org"),
        ("ana@x.org, bo, cy@x.org", "bo"),
        ("ana@x.org, Bo <bo>", "bo"),
        ("Bo <bo chen@x.org>", "bo chen@x.org"),
        ("ana@x.orgbo@x.org", "ana@x.orgbo@x.org"),
        ("ana@x.org\nBo Chen", "Bo Chen"),
        ("Name\tEmail\tManager\nBo\t\tcy@x.org", "Bo"),
    ],
)
def test_bad_addresses_are_named(pasted, named):
    with pytest.raises(BadInput) as refusal:
        read_addresses(pasted)
    assert str(refusal.value).endswith(f": “{named}”.")


def test_a_bad_or_long_list_invites_nobody_and_is_kept(web, project):
    many = [f"p{n}@x.org" for n in range(limits.INVITATIONS + 1)]
    for pasted, said in [("ana@x.org, bo@x", "“bo@x”"), (" ".join(many), "at most 200")]:
        page = web.post(INVITE, {"addresses": pasted, "role": "viewer"}).text
        assert said in page and pasted in page
    assert not project.invitations.exists()
    web.post(INVITE, {"addresses": " ".join(many[1:]), "role": "viewer"})
    assert project.invitations.count() == limits.INVITATIONS


def test_each_new_address_gets_one_mail(web, project, owner, send_mail):
    User.objects.filter(pk=owner.pk).update(email="Me@x.org")
    invitation_link(project, role="viewer", address="old@x.org")
    pasted = "ana@x.org, me@x.org, ANA@x.org, old@x.org, bo@x.org"
    result = web.post(INVITE, {"addresses": pasted, "role": "viewer"}).context["result"]
    assert result[1:] == (["me@x.org"], ["old@x.org"], ["ANA@x.org"])
    assert [mail.recipients for mail in send_mail()] == [["ana@x.org"], ["bo@x.org"]]


def test_without_mail_each_link_is_shown_and_carries_its_address(web):
    page = web.post(INVITE, {"addresses": "a@x.org b@x.org c@x.org", "role": "viewer"})
    links = page.context["links"]
    assert all(link in page.text for link in links.values())
    assert "mailed" not in web.get(MEMBERS).text
    assert 'value="a@x.org"' in Client().get(links["a@x.org"]).text
    typed = [account("a"), account("b", email="own@x.org"), account("c", email="")]
    for link, details in zip(links.values(), typed, strict=True):
        Client().post(link, details)
    assert [User.objects.get(username=n).email for n in "abc"] == ["a@x.org", "own@x.org", ""]


@pytest.mark.parametrize(
    ("answer", "address", "joins"),
    [
        ({}, "", True),
        ({"use_address": "on", "password": "wrong"}, "", False),
        ({"use_address": "on", "password": PASSWORD}, "a@x.org", True),
    ],
)
def test_an_existing_account_takes_the_address_only_by_choice(
    client, project, member, answer, address, joins
):
    client.force_login(user := member(project, None))
    client.post(invitation_link(project, role="viewer", address="a@x.org"), answer)
    user.refresh_from_db()
    assert (user.email, user.memberships.exists()) == (address, joins)


@pytest.mark.parametrize("ending", ["expires", "withdrawn"])
def test_a_shared_link_admits_many_until_it_ends(web, project, ending):
    link = web.post(INVITE, {"audience": "anyone", "role": "viewer", "days": 30}).context["link"]
    for name in "ab":
        Client().post(link, account(name))
    assert project.memberships.filter(role="viewer").count() == 2
    assert "2 joined so far" in web.get(MEMBERS).text
    invitation = project.invitations.get()
    assert (invitation.expires_at - timezone.now()).days == 29
    if ending == "expires":
        project.invitations.update(expires_at=timezone.now() - timedelta(seconds=1))
    else:
        web.post(MEMBERS, {"withdraw": invitation.pk})
    assert Client().post(link, account("c")).status_code == 404


def test_a_shared_link_makes_no_admin_and_promotes_nobody(web, project, member):
    assert "cannot be admin" in web.post(INVITE, {"audience": "anyone", "role": "admin"}).text
    assert not project.invitations.exists()
    browser, viewer = Client(), member(project, "viewer")
    browser.force_login(viewer)
    browser.post(invitation_link(project, role="contributor", is_shared=True))
    assert (viewer.memberships.get().role, project.invitations.get().uses) == ("viewer", 0)


def test_the_form_has_the_invitees_name_and_their_used_link_leads_to_the_project(web, project):
    made = web.post(INVITE, {"addresses": "Bo Chen <bo@example.org>", "role": "viewer"})
    link, browser = made.context["links"]["bo@example.org"], Client()
    assert browser.get(link).context["form"]["full_name"].value() == "Bo Chen"
    browser.post(link, account("bo"))
    assert browser.get(link).url == project.get_absolute_url()
    assert "no longer open" in Client().get(link).text
    labelled = invitation_link(project, role="viewer", invitee="Design team")
    assert not Client().get(labelled).context["form"]["full_name"].value()
