from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.oidc_provider import CLIENT_SECRET, Provider, new_key

pytestmark = pytest.mark.slow

INVITE = (
    "from decisions.accounts.links import invitation_link as link;"
    "print(link(Project.objects.get(), role='contributor'))"
)


@pytest.fixture
def provider():
    with closing(Provider()) as provider:
        yield provider


def test_single_sign_on_under_a_sub_path(site, page, provider):
    server = site.prepare().serve(1, SCRIPT_NAME="/ledger", **provider.env)
    base = f"{server.url}/ledger"
    name, main = page.locator(".account summary .grow"), page.locator("main")

    def arrive(path="/sign-in/"):
        page.context.clear_cookies()
        page.goto(base + path)
        page.get_by_role("button", name="single sign-on").click()

    # The admin's name and e-mail get a new account, with no project and no rights.
    provider.person = {
        "sub": "1",
        "preferred_username": "admin",
        "email": "admin@example.org",
        "email_verified": True,
    }
    arrive()
    expect(name).to_have_text("admin@example.org")
    assert page.goto(f"{base}/p/acme/").status == 404
    assert page.goto(f"{base}/people/").status == 403

    provider.person["preferred_username"] = "renamed"
    arrive(site.run("shell", "-c", INVITE).split()[-1])
    page.get_by_role("button", name="Join as admin@example.org").click()
    expect(page).to_have_url(f"{base}/p/acme/")

    arrive("/sign-in/?next=//localhost:1/")
    expect(page).to_have_url(f"{base}/")
    for path in ("signup", "login", "password/reset", "3rdparty/signup"):
        assert page.goto(f"{base}/accounts/{path}/").status == 404

    for provider.claims in ({"aud": "another"}, {"iss": "another"}, {"exp": 1}):
        arrive()
        expect(main).to_contain_text("was refused")
    provider.claims, provider.key = {}, new_key()
    arrive()
    expect(main).to_contain_text("was refused")
    assert page.goto(f"{base}/sign-in/oidc/callback/?code=stray&state=stray").status == 401

    provider.key = provider.published_key
    site.run(
        "shell", "-c", "User.objects.filter(username='admin@example.org').update(is_active=False)"
    )
    arrive()
    expect(main).to_contain_text("switched off")

    provider.close()
    arrive()
    expect(main).to_contain_text("not answering")
    assert CLIENT_SECRET not in server.output
    assert "Traceback" not in server.output
