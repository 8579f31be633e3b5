import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_site_works_from_the_keyboard(server, page):
    for what in ("Ship every week", "Freeze releases until the audit"):
        server.api("POST", "/capture", {"what": what})
    keys, heading = page.keyboard, page.get_by_role("heading", level=1)
    page.goto(f"{server.url}/p/acme/")

    # Enter comes before the results do, and must wait for them.
    keys.press("Control+k")
    keys.type("freeze")
    keys.press("Enter")
    expect(heading).to_contain_text("Freeze releases")
    page.get_by_label("Add a comment").fill("Until when?")
    keys.press("Control+Enter")
    expect(page.locator(".comment")).to_contain_text("Until when?")
    keys.type("?repl")
    expect(page.get_by_role("option", selected=True)).to_have_text("Replace…")
    keys.press("Enter")
    page.wait_for_url("**/propose/?supersedes=*")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()

    keys.press("Control+k")
    expect(page.get_by_role("option", selected=True)).to_have_text("New decision")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    page.wait_for_url("**/decisions/")

    keys.type("/check")
    expect(page.get_by_role("searchbox")).to_have_value("check")
    page.goto(f"{server.url}/p/acme/decisions/")
    keys.type("jjk")
    expect(page.get_by_role("link", name="Freeze releases")).to_be_focused()
    keys.press("c")
    expect(page).to_have_url(re.compile("/propose/$"))
