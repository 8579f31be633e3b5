import pytest
from playwright.sync_api import expect


@pytest.fixture
def what(server, page):
    server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})
    page.goto(f"{server.url}/p/acme/propose/")
    return page.get_by_label("What is decided?")


def test_a_slow_reply_never_overwrites_a_newer_one(page, what):
    held = []
    page.route("**/propose/", lambda route: held.append(route), times=1)
    with page.expect_request("**/propose/"):
        what.fill("Paint the office")
    what.fill("The free trial lasts 30 days")
    expect(page.locator(".warning-card")).to_be_visible()
    held[0].fulfill(body="No conflicts found")
    page.wait_for_timeout(200)
    expect(page.locator("#check")).not_to_contain_text("No conflicts")


@pytest.mark.parametrize("fail", [lambda r: r.abort(), lambda r: r.fulfill(status=500)])
def test_a_failed_check_never_reads_as_no_conflicts(page, what, fail):
    what.fill("Paint the office")
    expect(page.get_by_text("No conflicts found")).to_be_visible()
    page.route("**/propose/", fail, times=1)
    what.fill("The free trial lasts 30 days")
    expect(page.locator("#check-failed")).to_be_visible()
    expect(page.get_by_text("No conflicts found")).to_be_hidden()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".warning-card")).to_be_visible()


def test_an_expired_sign_in_prompts_and_keeps_the_draft(server, page, what, sign_in):
    what.fill("Paint the office")
    expect(page.get_by_text("No conflicts found")).to_be_visible()
    page.context.clear_cookies(name="sessionid")
    what.fill("The free trial lasts 30 days")
    expect(page.get_by_text("Your sign-in ran out")).to_be_visible()
    expect(page.get_by_text("No conflicts found")).to_be_hidden()
    sign_in(page.context.new_page(), f"{server.url}/sign-in/")
    page.get_by_role("button", name="Record decision").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The free trial lasts 30 days")


def test_the_form_works_without_javascript(site, new_context, sign_in):
    server = site.prepare().serve()
    server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})
    page = new_context(java_script_enabled=False).new_page()
    sign_in(page, f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").fill("The free trial lasts 30 days")
    page.get_by_role("button", name="Check for conflicts").click()
    expect(page.locator(".warning-card")).to_be_visible()
    page.get_by_role("button", name="Save as a proposal").click()
    expect(page.get_by_text("Waiting for a decision").first).to_be_visible()
