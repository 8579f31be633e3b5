import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_picker_searches_while_typing_and_keeps_the_other_side(server, page):
    for what in ("Ship every week", "Freeze releases until the audit"):
        server.api("POST", "/capture", {"what": what})
    page.goto(f"{server.url}/p/acme/conflicts/report/")
    for side, typed in (("One side", "ship"), ("The other side", "free")):
        picker = page.get_by_role("group", name=side)
        picker.get_by_role("searchbox").press_sequentially(typed)
        expect(picker.get_by_role("radio")).to_have_count(1)
        picker.get_by_role("radio").check()
    page.get_by_role("button", name="Report it").click()
    expect(page.locator(".quote")).to_have_text(
        ["Ship every week", "Freeze releases until the audit"]
    )


def test_a_picked_link_and_a_taken_domain_outlast_a_reload(server, page):
    def decide(what, **fields):
        return server.api("POST", "/capture", {"what": what, **fields})[1]["id"]

    decide("The free trial lasts 14 days", domain="Pricing")
    teams = decide("Sell to small teams")
    page.goto(f"{server.url}/p/acme/propose/")
    page.get_by_label("What is decided?").fill("The free trial needs no credit card")
    page.get_by_role("button", name="Use “Pricing”").click()
    page.get_by_text("Links", exact=True).click()
    picker = page.get_by_role("group", name="Rests on")
    picker.get_by_role("searchbox").fill("small")
    picker.get_by_label("Sell to small teams").check()
    picker.get_by_role("searchbox").fill("trial")
    picker.get_by_role("searchbox").press("Enter")
    expect(picker.get_by_role("checkbox")).to_have_count(2)

    page.reload()
    expect(picker.get_by_label("Sell to small teams")).to_be_checked()
    page.get_by_role("button", name="Record decision").click()
    page.get_by_text("Recorded as").wait_for()
    entry = server.api("GET", "/entries/3")[1]
    assert (entry["domain"], entry["rests_on"]) == ("Pricing", [teams])
