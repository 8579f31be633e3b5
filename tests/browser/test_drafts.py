import secrets

import pytest
from playwright.sync_api import expect

from tests.support.server import PASSWORD

pytestmark = pytest.mark.slow

TEXT = "Open the shop on Sundays"


def test_a_draft_stays_with_its_account_until_recorded_or_signed_out(site, server, page, sign_in):
    url, what = f"{server.url}/p/acme/propose/", page.get_by_label("What is decided?")
    site.run("shell", "-c", f"User.objects.create_superuser('other', password={PASSWORD!r})")

    def assert_opens_with(text):
        page.goto(f"{server.url}/")
        page.goto(url)
        expect(what).to_have_value(text)

    page.goto(url)
    what.fill(TEXT)
    assert_opens_with(TEXT)
    expect(page.get_by_text("Nothing flagged")).to_be_visible()

    page.context.clear_cookies()
    page.goto(url)
    page.get_by_label("Username").fill("other")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(what).to_have_value("")
    page.context.clear_cookies()
    sign_in(page, url)
    expect(what).to_have_value(TEXT)

    page.get_by_role("button", name="Record decision").click()
    page.locator(".notice", has_text="Recorded as ").wait_for()
    page.wait_for_load_state()
    assert_opens_with("")

    what.fill(TEXT)
    assert_opens_with(TEXT)
    with page.expect_navigation():
        page.get_by_role("button", name="Discard it").click()
    expect(what).to_have_value("")

    what.fill(TEXT)
    page.locator(".account summary").click()
    page.once("dialog", lambda warning: warning.accept())
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    sign_in(page, url)
    assert_opens_with("")


def test_a_long_draft_outlasts_its_sign_in_without_javascript(site, new_context, sign_in):
    server, why = site.prepare().serve(), secrets.token_hex(5_000)
    page = new_context(java_script_enabled=False).new_page()
    sign_in(page, f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").fill(TEXT)
    page.get_by_label("Why?").fill(why)
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Record decision").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Your sign-in ran out")
    sign_in(page.context.new_page(), f"{server.url}/sign-in/")
    page.get_by_role("button", name="Send again").click()
    # Signing in changed the CSRF token, and only a script could have told this page.
    expect(page.get_by_role("heading", level=1)).to_have_text("This form has expired")
    page.get_by_role("button", name="Send again").click()
    page.locator(".notice", has_text="Recorded as ").wait_for()
    assert server.api("GET", "/entries")[1]["entries"][0]["why"] == why


def test_record_outlasts_a_lost_reply_and_back_and_records_once(site, new_context, sign_in):
    server = site.prepare().serve()
    page = new_context(timezone_id="Pacific/Auckland").new_page()
    sign_in(page, f"{server.url}/projects/new/")
    expect(page.locator("[name=timezone]")).to_have_value("Pacific/Auckland")

    def lose_the_reply(route):
        if "record=" not in (route.request.post_data or ""):
            return route.continue_()
        route.fetch()
        return route.abort()

    page.goto(f"{server.url}/p/acme/propose/")
    what, record = page.get_by_label("What is decided?"), page.get_by_text("Record decision")
    record.click()
    expect(page.get_by_text("This field is required")).to_be_visible()
    what.fill(TEXT)
    page.route("**/propose/", lose_the_reply)
    record.click()
    expect(page.get_by_text("The site did not answer")).to_be_visible()
    expect(what).to_have_value(TEXT)
    page.unroute("**/propose/")
    record.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(TEXT)

    page.goto(f"{server.url}/p/acme/propose/")  # as Back does, when the page was not kept
    what.fill(TEXT)
    record.click()
    expect(page.get_by_text("nothing was added")).to_be_visible()
    assert server.api("GET", "/entries")[1]["count"] == 1
