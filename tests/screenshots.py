"""Takes the pictures of the README and the manual, from the example project on a real site."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.models import FOLDER as MODELS
from tests.support.programs import program
from tests.support.server import PASSWORD, Site

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
WIDTH = 1280
NOTES = """Weekly product meeting
- Decision: Annual plans get a 25% discount, because chains expect it. Owner: Sales
- Agreed: send a reminder the evening before each class
- Should support open on Sundays?
"""


def take(page, name, height=720):
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")


@contextmanager
def example_project(page):
    """Signs in to a new site, and gives the address of its example project."""
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
        site.env["IRP_MODELS_DIR"] = str(MODELS)
        server = site.prepare().serve(workers=1)
        page.goto(f"{server.url}/sign-in/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="example project").click()
        page.wait_for_url("**/p/**")
        yield re.match(r".*/p/[^/]+/", page.url)[0]


def take_daily_pages(page, project):
    page.goto(project)
    take(page, "overview")

    page.goto(f"{project}propose/")
    page.get_by_label("Why?", exact=True).fill("Too many no-shows give a false name.")
    page.get_by_label("What is decided?").fill("Everyone must sign up before booking")
    page.locator("#check:not([aria-busy]) .warning-card").first.wait_for()
    page.get_by_text("by rules and the model").wait_for()
    take(page, "propose", 640)

    page.goto(f"{project}from-notes/")
    page.get_by_label("Notes or chat").fill(NOTES)
    page.get_by_role("button", name="Find the decisions").click()
    page.wait_for_load_state("networkidle")
    take(page, "notes")

    page.goto(f"{project}conflicts/")
    page.get_by_role("link", name=re.compile("credit card")).first.click()
    take(page, "conflict", 640)

    page.goto(f"{project}decisions/")
    take(page, "list", 780)

    page.goto(f"{project}decisions/?q=what+did+we+decide+about+the+free+trial%3F")
    take(page, "search", 640)

    page.goto(f"{project}summary/?period=last-quarter&domain=Pricing")
    take(page, "summary")

    page.goto(f"{project}documents/")
    page.get_by_role("link", name="Product requirements").click()
    take(page, "document", 640)


def take_tuning(page, project):
    page.goto(f"{project}tuning/")
    page.get_by_text("A stopword would end").first.wait_for()
    page.get_by_role("link", name="Preview api").click()
    page.get_by_role("button", name="Add stopword").wait_for()
    take(page, "tuning", 800)


def main():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page()
        page.set_default_timeout(60_000)
        with example_project(page) as project:
            take_daily_pages(page, project)
            take_tuning(page, project)


if __name__ == "__main__":
    main()
