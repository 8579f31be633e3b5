"""The downloaded plugin, in a null-origin frame, against a real site under a sub-path."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.support.server import PASSWORD

HOST = (Path(__file__).parents[1] / "support/figma_host.js").read_text()
THIRTY_DAYS = "🗑 Keep deleted <b>workspaces</b> for 30 days"
NINETY_DAYS = "Keep deleted workspaces for 90 days"


@pytest.fixture(scope="module")
def running(shared_site):
    server = shared_site.serve(1, SCRIPT_NAME="/tools/ledger")
    server.url += "/tools/ledger"
    return server


@pytest.fixture(scope="module")
def files(running, browser):
    with browser.new_page() as page:
        page.goto(f"{running.url}/p/acme/integrations/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the Figma plugin").click()
        with ZipFile(download.value.path()) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            code, html = (archive.read(manifest[part]).decode() for part in ("main", "ui"))
    return {"manifest": manifest, "code": code, "html": html}


@pytest.fixture
def server(running):
    running.renew_project().api("POST", "/capture", {"what": THIRTY_DAYS, "why": "Storage costs"})
    return running


@pytest.fixture
def launch(page, files, server):
    def run(storage=None, file_key="AbC123"):
        storage = {"token": server.site.token} if storage is None else storage
        page.evaluate(HOST, files | {"fileKey": file_key, "storage": storage})
        return page.frame_locator("iframe")

    return run


def press(panel, name):
    panel.get_by_role("button", name=name).click()


def write(panel, what):
    press(panel, "New decision")
    panel.get_by_label("What is decided?").fill(what)


def recorded(server):
    return server.api("GET", "/entries?source=figma")[1]["entries"]


def test_from_pasting_a_token_to_a_recorded_decision(page, launch, server):
    _, old = server.api("POST", "/capture", {"what": "Onboarding is a product tour"})
    server.api("POST", "/capture", {"what": "Onboarding is a checklist", "supersedes": old["id"]})
    panel = launch(storage={})
    assert panel.locator("body").evaluate("() => origin") == "null"
    panel.get_by_label("Token").fill("irp_mistyped")
    press(panel, "Connect")
    expect(panel.get_by_text("does not accept this token")).to_be_visible()
    panel.get_by_label("Token").fill(server.site.token)
    press(panel, "Connect")
    listed = panel.locator("#list .statement")
    expect(listed).to_have_text(["Onboarding is a checklist", THIRTY_DAYS])
    panel.get_by_label("Search").fill("what is our onboarding?")
    expect(listed).to_have_text(["Onboarding is a checklist"])

    page.evaluate("host.selectLayerIn('12:34', 'Trash')")
    write(panel, NINETY_DAYS)
    expect(panel.get_by_role("heading")).to_have_text("1 possible conflict")
    expect(panel.locator("mark")).to_have_text("30 days")
    expect(panel.get_by_label("Link to “Trash” in Web app")).to_be_checked()
    panel.get_by_role("button", name="Record decision").dblclick()
    press(panel, "Settle CONFLICT-001")
    [entry] = recorded(server)
    link = "https://www.figma.com/design/AbC123/?node-id=12-34"
    assert (entry["what"], entry["context"]) == (NINETY_DAYS, {"Where it was decided": link})
    page.wait_for_function("host.opened.length")
    assert page.evaluate("host.opened[0]").endswith("/tools/ledger/p/acme/conflicts/1/")
    assert page.evaluate("host.storage") == {"token": server.site.token, "unanswered": None}


def test_a_late_or_failed_check_never_looks_like_an_all_clear(page, launch):
    panel = launch()
    write(panel, "Icons are outlined")
    verdict = panel.locator("#check")
    expect(verdict).to_contain_text("Nothing flagged")
    # Holds back one reply that has already arrived, which cancelling cannot stop.
    verdict.evaluate("""() => {
        const json = Response.prototype.json;
        Response.prototype.json = async function () {
            Response.prototype.json = json;
            const data = await json.call(this);
            document.body.className = "held";
            await new Promise((resolve) => (window.release = resolve));
            return data;
        };
    }""")
    write(panel, "Icons are filled")
    expect(panel.locator("body")).to_have_class("held")
    expect(verdict).to_have_text("Checking…")
    write(panel, NINETY_DAYS)
    expect(verdict).to_contain_text("1 possible conflict")
    verdict.evaluate("() => { release(); return new Promise((done) => setTimeout(done)) }")
    assert "1 possible conflict" in verdict.inner_text()

    page.route("**/check", lambda route: route.abort(), times=1)
    write(panel, "Icons are outlined")
    expect(verdict).to_contain_text("The check did not run, so there may be conflicts.")
    press(panel, "Try again")
    expect(verdict).to_contain_text("Nothing flagged")


def test_a_lost_answer_records_once_even_after_the_plugin_is_closed(page, launch, server):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/capture", lose_the_answer, times=1)
    panel = launch()
    write(panel, "Icons are outlined")
    press(panel, "Record decision")
    expect(panel.get_by_text("may not be recorded yet")).to_be_visible()
    expect(panel.get_by_label("What is decided?")).to_be_disabled()
    assert len(recorded(server)) == 1

    panel = launch(page.evaluate("host.storage"))
    page.evaluate("host.selectLayerIn('5:6', 'Another frame')")
    press(panel, "Send it again")
    expect(panel.get_by_text("Recorded as #2")).to_be_visible()

    page.route("**/capture", lose_the_answer, times=1)
    write(panel, "Dialogs have one primary button")
    press(panel, "Record decision")
    press(panel, "Edit it instead")
    write(panel, "Dialogs have just one primary button")
    press(panel, "Record decision")
    expect(panel.get_by_text("earlier wording may be recorded already")).to_be_visible()
    assert len(recorded(server)) == 2


def test_a_narrow_token_proposes_with_a_pasted_file_link(launch, server):
    token = server.site.run("create_token", "admin", "--scope=propose").strip()
    panel = launch({"token": token}, file_key=None)
    write(panel, "Icons are outlined")
    press(panel, "Record decision")
    expect(panel.get_by_text("Paste this file's link")).to_be_visible()
    panel.get_by_label("This file's link").fill("https://www.figma.com/design/Xy9/App?node-id=7-7")
    press(panel, "Record decision")
    expect(panel.get_by_text("This token is narrowed to 'propose'")).to_be_visible()
    press(panel, "Ask for approval")
    expect(panel.get_by_text("Saved as proposal #2")).to_be_visible()
    [entry] = recorded(server)
    link = "https://www.figma.com/design/Xy9/?node-id=0-1"
    assert (entry["status"], entry["context"]) == ("proposed", {"Where it was decided": link})
