import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

COPIED = (
    '<b style="font-weight:normal"><h1>Trials</h1><p>Studios sign up online.</p><h2>Rules</h2><ul>'
    "<li><p>No card is needed.</p></li><li><p>The free trial lasts 30 days.</p></li><li><p>Mail "
    "goes out at the end.</p></li></ul><table><tr><th>Plan<th>Seats<tr><td>Free<td>3</table></b>"
)
COPY = """(html) => {
  document.addEventListener("copy", (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/html", html);
    event.clipboardData.setData("text/plain", "Trials and so on");
  }, { once: true });
}"""
A_FILE = """() => {
  const dropped = new DataTransfer();
  dropped.items.add(new File(["The free trial lasts 60 days."], "notes.md"));
  return dropped;
}"""


def test_pasting_keeping_and_dropping_a_document(server, page):
    server.api("POST", "/capture", {"what": "The free trial lasts 14 days."})
    page.goto(f"{server.url}/p/acme/")
    page.get_by_role("link", name="Documents", exact=True).click()
    page.get_by_role("link", name="Check a document").click()
    box = page.get_by_label("Or paste the text")
    box.focus()
    page.evaluate(COPY, COPIED)
    box.press("ControlOrMeta+c")
    box.press("ControlOrMeta+v")
    page.get_by_role("button", name="Check it").click()
    note, mark = page.get_by_role("note"), page.locator("li mark")
    expect(note).to_contain_text("lasts 14 days", timeout=20_000)
    expect(page.get_by_role("heading", name="Rules")).to_be_visible()
    assert abs(note.bounding_box()["y"] - mark.bounding_box()["y"]) < 20
    before, flagged, after = (each.bounding_box() for each in page.locator(".rendered li").all())
    assert after["y"] - flagged["y"] == pytest.approx(flagged["y"] - before["y"], abs=2)
    assert note.bounding_box()["x"] > flagged["x"] + flagged["width"]
    page.set_viewport_size({"width": 390, "height": 800})
    expect(note).to_be_hidden()
    marker, link = page.get_by_role("button", name="Note 1"), page.get_by_text("Go to it")
    for opener in (marker, mark, link):
        opener.click()
        expect(note).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Close").click()
        expect(note).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.get_by_role("button", name="Keep this document").click()
    expect(page.locator(".holds")).to_contain_text("CONFLICT-001", timeout=20_000)

    page.goto(f"{server.url}/p/acme/check-document/")
    page.dispatch_event(".drop", "drop", {"dataTransfer": page.evaluate_handle(A_FILE)})
    expect(page.locator("mark")).to_contain_text("60 days", timeout=20_000)

    page.goto(f"{server.url}/p/acme/sweeps/")
    page.get_by_text("Choose documents").click()
    page.get_by_label("Or only these").fill("absent.md")
    page.get_by_role("button", name="Start a sweep").click()
    expect(page.locator("#id_paths_error")).to_contain_text("absent.md")
