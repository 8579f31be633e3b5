import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_pages_follow_the_jobs_from_a_question_to_the_result(server, page, tmp_path):
    (tmp_path / "log.csv").write_text("Decision,Date\nRent vans,03/04/2025\n")
    page.goto(f"{server.url}/p/acme/import/")
    page.locator("[type=file]").first.set_input_files(tmp_path / "log.csv")
    page.get_by_role("button", name="Preview the import").click()
    page.get_by_label("3 April").check()
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_role("button", name="Import 1 entry").click()
    page.get_by_text("Added 1 entry.").wait_for()
    assert server.api("GET", "/entries/1")[1]["timestamp"] == "2025-04-03"


LOG = """<h1>Depot log</h1>
<h2>Deliveries by van</h2><p>Status: Blessed</p><p>Date: 03/04/2025</p><p>They are cheap.</p>
<h2>Deliveries by drone</h2><p>Status: Rejected</p><p>Date: 05/04/2025</p><p>They are loud.</p>"""
PASTE = """(box, html) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/html", html);
  clipboardData.setData("text/plain", "Depot log");
  box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  box.value = "Depot log";  // as the browser does after a real paste
}"""


def test_a_pasted_log_is_corrected_imported_undone_and_imported_again(server, page):
    def press(name):
        page.get_by_role("button", name=name).click()

    def paste():
        page.get_by_label("Or paste a log").evaluate(PASTE, LOG)
        page.get_by_text("Pasted with its headings").wait_for()
        press("Preview the import")

    def in_force():
        entries = server.api("GET", "/entries?status=in_force")[1]["entries"]
        return [(entry["what"], entry["timestamp"]) for entry in entries]

    records = page.get_by_role("list", name="What will be added").locator(".badge")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/p/acme/import/")
    paste()
    page.get_by_label("3 April").check()
    press("Update the preview")
    expect(records).to_have_text(["Waiting for a decision", "Rejected"], timeout=20_000)
    expect(page.get_by_label("How the text is split")).to_have_value("heading")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label("The status “Blessed” means").select_option("In force")
    expect(page.get_by_role("button", name="Import 3")).to_have_count(0)
    press("Update the preview")
    press("Import 3 entries")
    page.get_by_text("Added 3 entries.").wait_for()
    assert in_force() == [("Deliveries by van", "2025-04-03")]

    page.get_by_role("link", name="Undo the last import").click()
    press("Undo this import")
    page.get_by_role("link", name="Import again").click()
    assert in_force() == []

    paste()
    page.get_by_text("remembered from an earlier import").wait_for()
    expect(records).to_have_text(["In force", "Rejected"])
    press("Import 3 entries")
    page.get_by_text("Added 3 entries.").wait_for()
    assert in_force() == [("Deliveries by van", "2025-04-03")]


def test_doubts_are_settled_and_a_record_is_corrected_on_a_phone(server, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/p/acme/import/")
    page.get_by_label("Or paste a log").fill(
        "ID,Decision,Date,Notes\n"
        "D-1,Rent vans,2025-01-01,\n"
        "D-2,Use drones,2025-01-02,Rejected by the board\n"
        "D-3,Buy vans,2025-01-03,Replaces D-1 in the north\n"
        "D-4,Risk: the depot floods,2025-01-04,\n"
    )
    page.get_by_role("button", name="Preview the import").click()
    page.get_by_role("group", name="Answers for Use").get_by_label("Status").select_option(
        "rejected"
    )
    page.get_by_role("group", name="Answers for Buy").get_by_label("Replaces").select_option("No")
    page.get_by_role("group", name="Answers for Risk").get_by_label("Leave it out").check()
    page.get_by_role("list", name="What will be added").get_by_text(
        "Correct it", exact=True
    ).click()
    page.get_by_role("group", name="Corrections to Rent").get_by_label("Title").first.fill(
        "Hire vans"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Apply the corrections").last.click()
    page.get_by_text("Corrected by you").wait_for()
    page.get_by_role("button", name="Import 4 entries").click()
    page.get_by_text("Added 4 entries.").wait_for()
    entries = server.api("GET", "/entries?status=in_force")[1]["entries"]
    assert {entry["what"] for entry in entries} == {"Hire vans", "Buy vans"}
