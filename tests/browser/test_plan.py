import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_plan_meets_each_kind_of_conflict_and_then_passes_the_gate(server, page):
    def add(type, what):
        page.get_by_role("link", name=f"Add a {type}").click()
        page.locator("[name=what]").fill(what)

    def record():
        page.locator("button.primary[name=record]").click()
        page.locator("#gate").wait_for()

    def warns(*words):
        for each in words:
            expect(page.locator(".warning-card").first).to_contain_text(each)

    def is_clear():
        expect(page.locator("#check:not([aria-busy]) .verdict.unflagged")).to_be_visible()

    def must(what, days):
        add("requirement", what)
        page.get_by_label("Priority").select_option("must")
        page.get_by_role("group", name="Milestone").get_by_label("Public beta").check()
        page.get_by_label("Effort in days").fill(days)

    server.api("POST", "/capture", {"what": "The shop has no database"})
    page.goto(f"{server.url}/p/acme/")
    expect(page.get_by_role("link", name="Plan", exact=True)).to_have_count(0)
    page.get_by_role("link", name="Settings", exact=True).click()
    page.get_by_label("Show the plan").check()
    page.get_by_role("button", name="Save settings").click()
    page.get_by_role("link", name="Plan", exact=True).click()
    add("milestone", "Public beta")
    page.get_by_label("Capacity in days").fill("10")
    record()

    must("Store orders in PostgreSQL", "6")
    warns("The shop has no database", "#1")
    page.locator("[name=what]").fill("The app works fully offline")
    is_clear()
    record()

    add("requirement", "The app needs a constant connection")
    warns("The app works fully offline", "Requirement")
    page.get_by_role("link", name="Plan", exact=True).click()

    must("Customers can print receipts", "7")
    warns("7 + 6 = 13", "Milestone")
    record()
    expect(page.locator("#checklist")).to_contain_text("3 over")
    page.locator("a.title", has_text="Public beta").click()
    page.locator(".entry-actions").get_by_text("More").click()
    page.get_by_role("link", name="Replace…").click()
    expect(page.get_by_label("Capacity in days")).to_have_value("10")
    page.get_by_label("Capacity in days").fill("15")
    record()
    [mended] = server.api("GET", "/conflicts?status=resolved")[1]["conflicts"]
    assert mended["closed_because"]
    expect(page.get_by_role("link", name="conflict to settle")).to_have_count(0)

    add("task", "Write the cache")
    page.get_by_label("The app works fully offline").check()
    page.get_by_label("Files").fill("app/")
    record()
    expect(page.locator("#gate")).to_contain_text("Not ready to start")
    add("task", "Lay out the receipt")
    page.get_by_label("Customers can print receipts").check()
    page.get_by_label("Files").fill("app/receipt.js")
    warns("both touch app/receipt.js", "Task")
    page.get_by_label("Write the cache").check()
    is_clear()
    record()

    page.locator("a.title", has_text="Write the cache").click()
    page.get_by_role("link", name="Mark as done").click()
    page.get_by_role("button", name="Mark as done").click()
    page.get_by_role("link", name="Plan", exact=True).click()
    expect(page.locator(".badge.done")).to_have_count(1)
    expect(page.locator("#gate")).to_contain_text("Ready to start")
    assert server.api("GET", "/gate")[1]["passed"]

    page.get_by_text("Priority ladder").click()
    page.get_by_text("Change the ladder").click()
    page.get_by_label("Categories").fill("speed\nsecurity")
    page.get_by_role("button", name="Save the ladder").click()
    expect(page.locator(".ladder li")).to_have_text(["Speed", "Security"])


def test_replacing_a_task_starts_from_its_fields_and_the_latest_links(server, page):
    def capture(type, what, **fields):
        return server.api("POST", "/capture", {"type": type, "what": what, **fields})[1]["id"]

    first = capture("requirement", "Print receipts")
    task = capture("task", "Lay out the page", serves=[first], files=["a", "b"], effort_days=0)
    capture("requirement", "Email receipts", supersedes=[first])
    page.goto(f"{server.url}/p/acme/propose/?supersedes={task}")
    expect(page.get_by_label("Email receipts")).to_be_checked()
    expect(page.get_by_label("Files")).to_have_value("a\nb")
    page.get_by_role("button", name="Record task").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Plan")
    page.locator("a.title", has_text="Lay out the page").click()
    expect(page.locator("dt:text('Effort in days') + dd")).to_have_text("0")
