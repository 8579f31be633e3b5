import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_server(shared_site):
    return shared_site.serve(workers=1)


@pytest.fixture
def server(shared_server, page, sign_in):
    sign_in(page, f"{shared_server.url}/sign-in/")
    return shared_server.renew_project()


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
    held[0].fulfill(body="Nothing flagged")
    page.wait_for_timeout(200)
    expect(page.locator("#check")).not_to_contain_text("Nothing flagged")


@pytest.mark.parametrize("fail", [lambda r: r.abort(), lambda r: r.fulfill(status=500)])
def test_a_failed_check_never_reads_as_no_conflicts(page, what, fail):
    what.fill("Paint the office")
    expect(page.get_by_text("Nothing flagged")).to_be_visible()
    page.route("**/propose/", fail, times=1)
    what.fill("The free trial lasts 30 days")
    expect(page.locator("#check-failed")).to_be_visible()
    expect(page.get_by_text("Nothing flagged")).to_be_hidden()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".warning-card")).to_be_visible()


def test_an_expired_sign_in_prompts_and_keeps_the_draft(server, page, what, sign_in):
    what.fill("Paint the office")
    expect(page.get_by_text("Nothing flagged")).to_be_visible()
    page.context.clear_cookies(name="sessionid")
    what.fill("The free trial lasts 30 days")
    expect(page.get_by_text("Your sign-in ran out")).to_be_visible()
    expect(page.get_by_text("Nothing flagged")).to_be_hidden()
    sign_in(page.context.new_page(), f"{server.url}/sign-in/")
    page.get_by_role("button", name="Record decision").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The free trial lasts 30 days")


def test_the_form_works_without_javascript(shared_server, new_context, sign_in):
    server = shared_server.renew_project()
    server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})
    page = new_context(java_script_enabled=False).new_page()
    sign_in(page, f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").fill("The free trial lasts 30 days")
    page.get_by_role("button", name="Check for conflicts").click()
    expect(page.locator(".warning-card")).to_be_visible()
    page.get_by_role("button", name="Ask for approval").click()
    expect(page.get_by_text("Waiting for a decision").first).to_be_visible()


@pytest.fixture
def tick(page, what):
    what.fill("Advertise the free trial on the radio")
    tick = page.get_by_label("This conflicts")
    tick.check()
    return tick


def missed_after_recording(server, page):
    page.get_by_role("button", name="Record decision").click()
    page.locator(".notice", has_text="Recorded as ").wait_for()
    return server.api("GET", "/metrics")[1]["missed"]


def test_this_conflicts_survives_a_recheck_and_records_a_miss(server, page, what, tick):
    page.get_by_text("Why did this match?").click()
    what.fill("Advertise the free trial on television")
    expect(page.locator(".why")).to_contain_text("television")
    expect(page.locator(".why")).to_have_attribute("open", "")
    expect(tick).to_be_checked()
    assert missed_after_recording(server, page) == 1


@pytest.mark.parametrize("how", ["unticked", "no longer shown", "the check failed"])
def test_this_conflicts_never_applies_unseen(server, page, what, tick, how):
    if how == "unticked":
        tick.uncheck()
    else:
        if how == "the check failed":
            page.route("**/propose/", lambda route: route.abort(), times=1)
        what.fill("Paint the office")
        expect(tick).to_be_hidden()
    assert missed_after_recording(server, page) == 0


def test_a_verdict_outlasts_an_edit_and_not_a_rewrite(page, what):
    what.fill("The free trial lasts 30 days")
    verdict, card = page.get_by_label("Keep mine"), page.locator(".warning-card")
    verdict.check()
    what.fill("The free trial lasts 60 days")
    expect(card).to_contain_text("lasts 60 days")
    expect(verdict).to_be_checked()
    what.fill("We will never offer a free trial to anyone")
    expect(card).to_contain_text("never offer")
    expect(verdict).not_to_be_checked()


def test_ctrl_enter_records(page, what):
    what.fill("Paint the office")
    what.press("Control+Enter")
    expect(page.locator(".notice", has_text="Recorded as #2")).not_to_contain_text("waiting")


def test_a_protected_domain_offers_only_to_ask(server, page, what):
    assert server.api("PUT", "/domains/Pricing", {"approvers": ["admin"]})[0] == 200
    what.fill("Bill monthly")
    page.get_by_label("Domain").fill("Pricing")
    expect(page.get_by_role("button", name="Record decision")).to_be_hidden()
    what.press("Control+Enter")
    expect(page.locator(".notice", has_text="Recorded as")).to_contain_text("waiting for approval")


def test_a_warning_does_not_move_the_reason_being_typed_on_a_narrow_page(page, what):
    page.set_viewport_size({"width": 390, "height": 500})
    what.fill("The free trial lasts 30 days")
    why = page.locator("[name=why]")
    place = why.evaluate("box => (box.focus(), box.getBoundingClientRect().top)")
    expect(page.locator(".warning-card")).to_be_visible()
    assert why.bounding_box()["y"] == pytest.approx(place, abs=1)
