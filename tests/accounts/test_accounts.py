from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from decisions.accounts.access import create_token
from decisions.accounts.links import first_admin_link
from decisions.models import Token
from irp_site.server.sessions import SessionStore
from tests.support.api import Api
from tests.support.factories import PASSWORD, ProjectFactory


def account(name):
    return {"username": name, "password1": PASSWORD, "password2": PASSWORD}


def test_the_first_admins_link_works_once(db, client):
    link = first_admin_link()
    assert client.post("/welcome/?key=guess", account("intruder")).status_code == 404
    assert "How would you like to start" in client.post(link, account("first"), follow=True).text
    assert Client().post(link, account("second")).status_code == 404
    assert list(User.objects.values_list("username", "is_superuser")) == [("first", True)]


def test_an_invitation_works_once_and_expires(web, project):
    def invite():
        return web.post("/p/acme/members/invite/", {"role": "viewer"}).context["link"]

    link = invite()
    assert Client().post(link, account("newcomer"), follow=True).context["project"] == project
    assert project.memberships.get(user__username="newcomer").role == "viewer"
    assert Client().post(link, account("another")).status_code == 404
    link = invite()
    project.invitations.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert Client().get(link).status_code == 404


def test_a_project_keeps_an_admin(web, project, owner, member):
    page = web.post(f"/p/acme/members/remove/?member={owner}", follow=True)
    assert "needs an admin" in page.text
    other = member(project, "viewer")
    web.post("/p/acme/members/", {"username": other.username, "role": "admin"})
    web.post(f"/p/acme/members/remove/?member={owner}")
    assert list(project.memberships.values_list("user", "role")) == [(other.pk, "admin")]


def test_a_reset_link_works_once(admin_client, owner):
    reply = admin_client.post("/people/", {"username": owner.username, "action": "reset"})
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    assert Client().post(reply.context["link"], new).status_code == 302
    assert Client().post(reply.context["link"], new).status_code == 404
    owner.refresh_from_db()
    assert owner.check_password("another long phrase")


def test_a_token_is_shown_once_stored_hashed_and_revocable(web):
    secret = web.post("/account/", {"name": "Figma", "scope": "read"}).context["secret"]
    plugin = Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in web.get("/account/").text + str(Token.objects.values()[0])
    assert plugin.get("/api/v1/projects/acme/current.json").status_code == 200
    web.post("/account/", {"revoke": Token.objects.get().pk})
    assert plugin.get("/api/v1/projects/acme/current.json").status_code == 401


def test_a_switched_off_account_loses_its_tokens(api, admin_client):
    admin_client.post("/people/", {"username": api.user.username, "action": "deactivate"})
    assert api.send("GET", "/current.json").status_code == 401


@pytest.mark.parametrize(
    ("scope", "statuses"),
    [("read", [200, 403, 403]), ("propose", [200, 201, 403]), ("full", [200, 201, 201])],
)
def test_a_tokens_scope_narrows_its_users_role(project, owner, scope, statuses):
    api = Api(project, owner, scope=scope)
    requests = [
        ("/check", {"proposal": "x"}),
        ("/capture", {"what": "x", "type": "proposal"}),
        ("/capture", {"what": "x"}),
    ]
    assert [api.send("POST", *request).status_code for request in requests] == statuses


def test_a_token_for_one_project_opens_no_other(project, admin_user):
    secret = create_token(admin_user, name="test", project=ProjectFactory())
    plugin = Client(headers={"Authorization": f"Bearer {secret}"})
    assert plugin.get("/api/v1/projects/acme/current.json").status_code == 404
    assert plugin.post("/api/v1/projects", {"slug": "x"}, "application/json").status_code == 403


def test_a_browser_needs_csrf_for_the_api(owner):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(owner)
    browser.get("/p/acme/")
    request = ("/api/v1/projects/acme/capture", {"what": "x"}, "application/json")
    assert browser.post(*request).status_code == 403
    token = {"X-CSRFToken": browser.cookies["csrftoken"].value}
    assert browser.post(*request, headers=token).status_code == 201


def test_failed_sign_ins_lock_one_account_for_a_while(client, owner, member, project):
    def sign_in(user, password):
        return client.post("/sign-in/", {"username": user.username, "password": password})

    assert [sign_in(owner, "wrong").status_code for _ in range(10)] == [200] * 9 + [429]
    assert sign_in(owner, PASSWORD).status_code == 429
    assert sign_in(member(project, "viewer"), PASSWORD).status_code == 302


def test_a_session_signed_by_an_earlier_release_still_opens(settings):
    settings.SECRET_KEY = "an-old-key"
    stored = "eyJfYXV0aF91c2VyX2lkIjoiMSJ9:1xjtHj:LfojLbZIcFRMAEva1rHry5_7N0_9vh_EDQWbmNxRpmU"
    assert SessionStore().decode(stored) == {"_auth_user_id": "1"}


def test_a_session_from_an_earlier_release_lasts_until_it_expires(client, project, owner):
    client.force_login(owner, backend="django.contrib.auth.backends.ModelBackend")
    assert client.get("/p/acme/").status_code == 200
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))
    assert client.get("/p/acme/").status_code == 302


def test_the_window_takes_three_queries_and_keeps_its_headers(api, django_assert_num_queries):
    def get(**headers):
        headers["Authorization"] = f"Bearer {token}"
        return Client().get("/api/v1/projects/acme/current.json", headers=headers)

    token = create_token(User.objects.get(), name="plugin")
    get()
    with django_assert_num_queries(3):  # the token, the project and the ledger's head
        response = get(Origin="null")
    assert response["Access-Control-Allow-Origin"] == "*"
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert get(Host="elsewhere.example").status_code == 400
