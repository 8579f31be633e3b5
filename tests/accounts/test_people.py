import gzip

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from decisions.accounts.links import first_admin_link, invitation_link
from decisions.accounts.members import add_alias, set_role
from decisions.accounts.people import member_named, responsible_for
from decisions.ledger.chain import head_of
from decisions.ledger.lookup import find
from irp_site.sso.accounts import fill_blanks
from tests.support.api import Api

PASSWORD = "a long enough phrase"
NEW = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}
NAMES = "/p/acme/members/names/"


@pytest.fixture
def ana(project, member):
    user = member(project, "contributor")
    user.username, user.first_name, user.email = "ana", "Ana López", "ana@example.org"
    user.save()
    return user


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def owned(*owners):
    line = {"type": "decision", "timestamp": "2024-01-01"}
    return [line | {"id": f"D-{n}", "what": f"Item {n}", "owner": o} for n, o in enumerate(owners)]


def owner_options(client):
    options = BeautifulSoup(client.get("/p/acme/decisions/").text, "html.parser").select(
        "select[name=owner] option"
    )
    return [(each["value"], each.text) for each in options[1:]]


def test_new_accounts_may_give_a_name_and_an_address(project, member):
    details = {"full_name": " Bo  Chen ", "email": "bo@example.org"}
    Client().post(first_admin_link(), NEW | details | {"username": "bo"})
    Client().post(invitation_link(project, role="viewer"), NEW)
    assert [(u.username, u.get_full_name(), u.email) for u in User.objects.order_by("pk")] == [
        ("bo", "Bo Chen", "bo@example.org"),
        ("new", "", ""),
    ]


def test_nobody_joins_under_a_colleagues_name(project, ana):
    add_alias(project, "alopez", ana)
    link = invitation_link(project, role="viewer")
    for field, name in [
        ("full_name", "Ana Lopez"),
        ("full_name", "A. Lopez"),
        ("username", "alopez"),
    ]:
        assert list(Client().post(link, NEW | {field: name}).context["form"].errors) == [field]


def test_only_a_new_address_needs_the_password(owner):
    owner.set_password(PASSWORD)
    owner.save()
    web, wanted = browser_of(owner), {"full_name": "Bo Chen", "email": "bo@example.org"}
    assert web.post("/account/", wanted | {"email": owner.email}).status_code == 302
    for password in ("", "wrong"):
        assert (
            "give your current password"
            in web.post("/account/", wanted | {"password": password}).text
        )
    owner.refresh_from_db()
    assert owner.get_full_name() == "Bo Chen" and owner.email != wanted["email"]
    web.post("/account/", wanted | {"password": PASSWORD})
    owner.refresh_from_db()
    assert owner.email == wanted["email"]


def test_an_account_with_no_password_changes_its_address(owner):
    owner.set_unusable_password()
    owner.save()
    browser_of(owner).post("/account/", {"full_name": "", "email": "bo@example.org"})
    assert User.objects.get(pk=owner.pk).email == "bo@example.org"


def test_a_full_name_cannot_pass_for_a_colleague(web, owner, ana):
    for name in ("ana", "ANA  lopez.", "Ａｎａ López", "Boss (ana)", "Bo, ana", "Bo\u202e", "..."):
        page = web.post("/account/", {"full_name": name, "email": owner.email})
        assert list(page.context["details"].errors) == ["full_name"], name


def test_a_look_alike_name_takes_nothing_from_its_owner(project, owner, ana):
    User.objects.filter(pk=owner.pk).update(first_name="ana")
    assert member_named(project, "ANA") == ana
    User.objects.filter(pk=owner.pk).update(first_name="Ana López")
    assert member_named(project, "Ana López") is None


def test_single_sign_on_fills_only_what_is_blank(ana):
    bo, other = User.objects.create_user("bo"), User.objects.create_user("other")
    claims = {"name": "Bo Chen (Sales)", "email": "bo@example.org", "email_verified": True}
    fill_blanks(bo, claims)
    fill_blanks(bo, claims | {"name": "Bo Li", "email": "li@example.org"})
    fill_blanks(other, {"name": "Ana López", "email": "ana@example.org"})
    stored = User.objects.exclude(pk=ana.pk).order_by("pk").values_list("first_name", "email")
    assert list(stored) == [("Bo Chen", "bo@example.org"), ("", "")]


def test_the_public_and_json_get_no_full_name_or_address(project, ana, api, web):
    type(project).objects.update(public=True)
    sent = {"what": "Bill monthly", "record": "decision"}
    page = browser_of(ana).post("/p/acme/propose/", sent).url
    assert "Ana López (ana)</a>" in web.get(page).text
    texts = [Client().get(url).text for url in (page, "/p/acme/", "/p/acme/decisions/")]
    for text in [*texts, api.send("GET", "/entries").text]:
        assert "Bill monthly" in text and "pez" not in text and ana.email not in text


@pytest.mark.parametrize("has_left", [False, True])
def test_a_visitor_cannot_confirm_a_guessed_name(project, ana, web, load, has_left):
    type(project).objects.update(public=True)
    load(*owned("ana"))
    add_alias(project, "Ana M. López", ana)
    if has_left:
        set_role(project, "ana", None)
    for path in (
        "/p/acme/decisions/?",
        "/p/acme/decisions/?type=all&",
        "/p/acme/decisions/?q=D-0&",
        f"{reverse('export', args=['acme', 'csv'])}?",
        f"{reverse('export', args=['acme', 'markdown'])}?question&",
        "/api/v1/projects/acme/entries?",
        "/api/v1/projects/acme/search?",
        "/api/v1/projects/acme/export/digest?",
    ):
        for guess in ("Ana López", "Ana M. López"):
            assert b"Item 0" in web.get(f"{path}owner={guess}").getvalue(), path
            assert b"Item 0" not in Client().get(f"{path}owner={guess}").getvalue(), path
        assert b"Item 0" in Client().get(f"{path}owner=ana").getvalue(), path
    assert 'value="ana" selected' in Client().get("/p/acme/decisions/?owner=ana").text
    assert 'value="ana" selected' not in Client().get("/p/acme/decisions/?owner=Ana López").text


def test_notifications_have_full_names_on_the_page_and_not_in_json(project, ana, api, web):
    Api(project, ana).ok("POST", f"/decisions/{api.decide('Bill')}/comments", {"text": "Why?"})
    assert "Ana López (ana) commented" in web.get(reverse("for_me")).text

    def text():
        return web.get("/api/v1/notifications").json()["notifications"][0]["text"]

    User.objects.filter(pk=ana.pk).update(first_name="Ana Ruiz")
    assert text().startswith("ana commented")
    User.objects.filter(pk=ana.pk).update(first_name="Ana López")
    project.notifications.update(api_text="")
    assert text().startswith("ana commented")


def test_a_typed_name_is_told_from_the_account(web, owner, ana):
    page = web.post("/p/acme/propose/", {"what": "Bill", "owner": "ana", "record": "decision"}).url
    text = web.get(page).text
    assert f"Named by {owner.username}</div>" in text
    assert "Ana López</a>" in text and "(ana)</a>" not in text
    for form in ("/p/acme/propose/", f"{page}correct/"):
        text = web.get(form).text
        assert 'list="members"' in text and '<option value="ana">Ana López (ana)<' in text


def test_an_alias_joins_spellings_until_it_is_taken_back(project, web, api, ana, load):
    type(project).objects.update(public=True)
    load(*owned("ana", "Ana López", "A. Lopez", "Legal, a. lopez", "Legal"))
    head = head_of(project)
    web.post(NAMES, {"name": "A. Lopez", "member": "ana"})
    assert owner_options(web) == [("ana", "Ana López (ana)"), ("Legal", "Legal")]
    assert owner_options(Client()) == [(name, name) for name in ("A. Lopez", "Ana López", "Legal")]
    for spelling in ("ana", "a. lopez"):
        assert sorted(api.found(owner=spelling)) == ["Item 0", "Item 1", "Item 2", "Item 3"]
    assert sorted(api.found(owner="Legal")) == ["Item 3", "Item 4"]
    assert "“A. Lopez” means Ana López (ana)" in web.get(NAMES).text
    web.post(NAMES, {"remove": project.aliases.get().pk})
    assert sorted(api.found(owner="ana")) == ["Item 0", "Item 1"]
    assert head_of(project) == head


def test_an_alias_means_one_member(project, web, owner, ana, member):
    add_alias(project, "AL", ana)
    for name, account, said in [
        ("al", owner.username, "already means ana"),
        ("Ana", owner.username, "always means them"),
        ("Bo", member(project, None).username, "is not a member"),
    ]:
        assert said in web.post(NAMES, {"name": name, "member": account}).text
    assert project.aliases.count() == 1


def test_someone_who_has_left_is_still_one_owner(project, web, ana, load):
    load(*owned("ana", "Ana López"))
    set_role(project, "ana", None)
    assert owner_options(web) == [("ana", "Ana López (ana)")]


def test_who_is_responsible(project, api, owner, ana, load):
    load(*owned("Legal, AL", "Legal"))
    add_alias(project, "AL", ana)
    records = [find(project, id) for id in ("D-0", "D-1", api.decide("Bill monthly"))]
    assert list(map(responsible_for, records)) == [ana, None, owner]
    ana.memberships.all().delete()
    assert responsible_for(records[0]) is None


def test_a_backup_holds_aliases_and_details(project, ana, command, tmp_path):
    add_alias(project, "The founder", ana)
    command("backup", tmp_path / "copy")
    held = gzip.decompress((tmp_path / "copy").read_bytes()).decode()
    assert "The founder" in held and ana.email in held
