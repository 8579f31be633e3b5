"""Every page, as axe sees it in both colour schemes, and at the width of a phone."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.server.test_every_url import PAGES

pytestmark = pytest.mark.slow

SITE_PAGES = ["", "search/?q=trial", "account/", "account/password/", "people/", "projects/new/"]
FORMS = [f"propose/?type={type}" for type in ("milestone", "requirement", "task")]
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture
def faults():
    return []


@pytest.fixture
def audit(page, faults):
    axe = Axe()

    def run():
        for scheme, width in (("dark", 390), ("light", 1200)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            if page.evaluate(OVERFLOW) > 0:
                faults.append(f"{page.url} scrolls sideways at {width} px")
            faults.extend(
                f"{page.url} {scheme} {rule['id']}: {rule['nodes'][0]['html'][:150]}"
                for rule in axe.run(page).response["violations"]
                if rule["impact"] in ("serious", "critical")
            )

    return run


def test_no_page_has_a_serious_fault(server, page, audit, faults, tmp_path):
    def visit(url):
        assert page.goto(url).ok, url
        audit()

    site = f"{server.url}/"
    page.get_by_role("button", name="example project").click()
    page.wait_for_url("**/p/**")
    project = re.match(r".*/p/[^/]+/", page.url)[0]
    slug = project.split("/")[-2]
    server.api("PUT", "/documents/notes.md", {"text": "# Notes\n\nThe trial lasts 9 days."}, slug)
    details = ["entries/1/", "entries/1/note/", "conflicts/1/", "documents/notes.md"]
    details += ["conflicts/1/?choice=withdraw"]
    details += ["documents/notes.md?view=lines", "revise-document/notes.md"]
    details += ["domains/Pricing", "summary/?period=this-quarter&as=markdown"]
    details += ["decisions/?q=what+did+we+decide+about+pricing+this+year"]
    listed = [path for path in PAGES if "<" not in path and ".zip" not in path]
    for path in [*listed, *details, *FORMS]:
        visit(project + path)
    for path in [*SITE_PAGES, "p/acme/"]:
        visit(site + path)

    page.goto(f"{project}propose/")
    page.get_by_label("What is decided?").fill("Give new studios a 30-day free trial")
    page.locator("#check:not([aria-busy]) .warning-card").first.wait_for()
    page.get_by_text("Why did this match?").first.click()
    page.wait_for_function("() => document.getAnimations().length === 0")
    audit()

    page.goto(f"{project}from-notes/")
    page.get_by_label("Notes or chat").fill("Decision: The free trial lasts 30 days\nLunch?")
    page.locator("main button.primary").click()
    page.get_by_role("heading", name="Draft 1").wait_for()
    audit()

    (tmp_path / "log.csv").write_text("Decision,Why,Date\nBill monthly,Finance asked,2024-03-01\n")
    page.goto(f"{project}import/")
    page.locator("[type=file]").first.set_input_files(tmp_path / "log.csv")
    page.get_by_role("button", name="Preview the import").click()
    page.get_by_role("button", name="Import 1").wait_for()
    audit()
    page.get_by_role("button", name="Import 1").click()
    page.get_by_role("link", name="Browse the decisions").wait_for()
    audit()

    page.context.clear_cookies()
    visit(f"{site}sign-in/")
    page.goto(f"{site}nowhere/")
    audit()
    assert not faults, "\n".join(faults)
