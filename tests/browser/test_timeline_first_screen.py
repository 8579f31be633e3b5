"""What the timeline shows before anyone scrolls, on a phone and with no script."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def browser_context_args(browser_context_args):
    return browser_context_args | {"java_script_enabled": False}


def test_the_timeline_opens_on_the_latest_change(server, page):
    links = {}
    for n in range(1, 13):
        decision = {"what": f"Choice {n}", "timestamp": f"{2012 + n}-03-01"}
        status, made = server.api("POST", "/capture", decision | links)
        assert status < 300
        links = {"supersedes": made["id"]}
    for width in (390, 1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(f"{server.url}/p/acme/timeline/")
        expect(page.locator("a.bar").first).to_be_in_viewport(ratio=1)
        expect(page.get_by_text("Choice 12", exact=True)).to_be_in_viewport(ratio=0.9)
