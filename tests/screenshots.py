"""Takes the pictures of the README and the guide, from the example project on a real site."""

import re
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.models import FOLDER as MODELS
from tests.support.programs import program
from tests.support.server import PASSWORD, Site

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
WIDTH = 1100
NOTES = """Weekly product meeting
- Decision: The free trial lasts 30 days, because chains need longer. Owner: Growth
- Agreed: send a reminder the evening before each class
- Should support open on Sundays?
"""


def take_all(page, site_url):
    def take(name, height=700):
        page.set_viewport_size({"width": WIDTH, "height": height})
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")

    page.goto(f"{site_url}/sign-in/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="example project").click()
    page.wait_for_url("**/p/**")
    project = re.match(r".*/p/[^/]+/", page.url)[0]

    page.goto(project)
    take("overview")

    page.goto(f"{project}propose/")
    page.get_by_label("What is decided?").fill(
        "Ship an iPhone app through the App Store this spring"
    )
    page.locator("#check:not([aria-busy]) .warning-card").first.wait_for()
    page.get_by_text("The model is reading").wait_for(state="hidden")
    take("propose")

    page.goto(f"{project}from-notes/")
    page.get_by_label("Notes or chat").fill(NOTES)
    page.get_by_role("button", name="Find the decisions").click()
    page.wait_for_load_state("networkidle")
    take("notes", 860)

    page.goto(f"{project}conflicts/")
    page.get_by_role("link", name=re.compile("credit card")).first.click()
    take("conflict", 820)

    page.goto(f"{project}decisions/?q=how+long+is+the+free+trial+and+why%3F")
    take("search")

    page.goto(f"{project}summary/?period=last-quarter&domain=Pricing")
    take("summary", 760)


def main():
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
        site.env["IRP_MODELS_DIR"] = str(MODELS)
        server = site.prepare().serve(workers=1)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=program("chromium"))
            page = browser.new_page()
            page.set_default_timeout(60_000)
            take_all(page, server.url)


if __name__ == "__main__":
    main()
