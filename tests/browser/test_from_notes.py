import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit, faults  # noqa: F401
from tests.proposals.test_from_notes import NOTES

pytestmark = pytest.mark.slow


def test_notes_in_the_title_become_drafts_that_survive_each_step(server, page, audit, faults):  # noqa: F811
    server.api("POST", "/capture", {"what": "The free trial lasts 14 days"})
    form = f"{server.url}/p/acme/propose/"
    page.goto(form)
    page.get_by_label("What is decided?").fill(NOTES)
    page.get_by_role("button", name="Find the decisions in them").click()
    first, second = (page.get_by_role("region", name=f"Draft {n}") for n in (1, 2))
    expect(first.get_by_text("1 possible conflict")).to_be_visible()
    audit()

    second.get_by_label("What is decided?").fill("The free trial lasts 14 days")
    expect(second.get_by_text("Decided already")).to_be_visible()
    page.reload()
    expect(second.get_by_text("Decided already")).to_be_visible()

    first.get_by_role("button", name="Settle it in the full form").click()
    page.locator("[type=radio][value=withdraw]").check()
    page.get_by_role("button", name="Record decision").click()
    expect(first.get_by_text("Draft 1: recorded")).to_be_visible()
    expect(second.get_by_text("1 possible conflict")).to_be_visible()
    second.get_by_role("button", name="Drop").click()
    expect(page.get_by_text("No draft is left")).to_be_visible()
    audit()

    page.goto(form)
    expect(page.get_by_label("What is decided?")).to_have_value("")
    assert faults == []
