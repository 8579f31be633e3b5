import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_an_admin_tunes_a_false_warning_away_in_one_domain(server, page):
    page.get_by_role("button", name="example project").click()
    page.get_by_role("link", name="See what would help").click()
    assert int(page.locator("#rate").inner_text().rstrip("%")) > 50

    def warnings(what, domain):
        page.evaluate("localStorage.clear()")  # or the last draft would be checked first
        page.goto(f"{server.url}/p/example/propose/")
        page.get_by_label("Domain").fill(domain)
        page.get_by_label("What is decided?").fill(what)
        page.locator(".verdict").wait_for()
        return page.locator(".warning-card").count()

    harmless = "Run the API for 2 hours"
    assert warnings(harmless, "Platform") > 0
    page.get_by_role("link", name="Tuning", exact=True).click()
    expect(page.get_by_text("judged real").first).to_be_visible()
    page.get_by_role("link", name="Preview api as a stopword in Platform").click()
    preview = page.locator(".domain-rate", has_text="Platform").locator(".preview")
    expect(preview).to_contain_text("judged real would stay")
    expect(preview.locator(".evidence a").first).to_contain_text("API")
    page.get_by_role("button", name="Add stopword").click()
    expect(page.get_by_role("link", name="Remove api")).to_be_visible()

    assert warnings(harmless, "Platform") == 0
    assert warnings(harmless, "Pricing") > 0
    assert warnings("Database backups run every 24 hours", "Platform") == 1


def test_the_inbox_works_by_keyboard(server, page):
    for days in (7, 14, 30):
        server.api("POST", "/capture", {"what": f"The free trial lasts {days} days"})
    page.goto(f"{server.url}/p/acme/conflicts/")
    for key in "jxjxd":
        page.keyboard.press(key)
    expect(page.get_by_text("Dismissed 2 warnings")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Keep this one").last.click()
    page.get_by_role("textbox", name="Why?").fill("A week was too short")
    page.get_by_role("button", name="Keep #").click()
    expect(page.get_by_text("Resolved", exact=True)).to_be_visible()
    assert server.api("GET", "/gate")[1]["passed"]


def test_a_sweep_ends_in_place_and_keeps_what_was_being_typed(site, page, sign_in):
    server = site.prepare().serve(workers=1, flags=["--no-worker"])
    for path, count in (("a.md", 30), ("b.md", 50)):
        server.api("PUT", f"/documents/{path}", {"text": f"Keep up to {count} memos."})
    sign_in(page, f"{server.url}/sign-in/")
    page.goto(f"{server.url}/p/acme/sweeps/")
    page.get_by_role("button", name="Start a sweep").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.get_by_text("Or describe one").click()
    page.get_by_label("A mismatch that you know of").fill("Memo limit")
    site.start_worker()
    page.get_by_role("link", name="1 new conflict").wait_for()
    expect(page.get_by_label("A mismatch that you know of")).to_have_value("Memo limit")


def test_an_exception_from_a_warning_and_a_choice_that_follows_its_undo_box(server, page):
    server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})
    page.goto(f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").fill("The free trial lasts 30 days")
    page.locator(".warning-card summary", has_text="More").click()
    page.get_by_label("Make an exception").check()
    page.get_by_label("It runs out on").fill("2999-06-01")
    page.locator(".warning-card").get_by_label("Reason for your choice").fill("A pilot")
    page.get_by_role("button", name="Record decision").click()
    expect(page.locator("#exceptions")).to_contain_text("Until 1 Jun 2999")

    server.api("POST", "/conflicts/1/judgments", {"outcome": "abandon", "rationale": "Over"})
    page.get_by_role("link", name="Extend or end it").click()
    page.get_by_text("Change the verdict").click()
    page.get_by_role("link", name="Not a conflict").click()
    choice = page.get_by_role("form", name="Not a conflict")
    choice.wait_for()
    assert "comes back" in choice.aria_snapshot()
    choice.get_by_role("checkbox").uncheck()
    said = choice.aria_snapshot()
    assert "stays out of force" in said and "comes back" not in said
