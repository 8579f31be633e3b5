import json
import re

from playwright.sync_api import expect

from tests.support.server import PASSWORD

LEDGER = [
    {"id": "OLD-1", "what": "The free trial lasts 14 days", "why": "Most convert by day ten"},
    {"id": "OLD-2", "what": "Invoices go out monthly", "why": "Finance asked"},
]


def test_from_the_first_start_to_a_plugin_reading_the_decision(site, page, tmp_path):
    server = site.serve()
    page.goto(re.search(r"http\S+key=\w+", server.output)[0])
    page.get_by_label("Username").fill("pm")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_label("Check by meaning too").uncheck()
    page.get_by_role("button", name="Create my account").click()

    page.get_by_role("link", name="Import your decisions").click()
    page.get_by_label("Name", exact=True).fill("Acme")
    page.get_by_role("button", name="Create it").click()
    (tmp_path / "ledger.jsonl").write_text("\n".join(map(json.dumps, LEDGER)))
    page.locator("[type=file]").first.set_input_files(tmp_path / "ledger.jsonl")
    page.get_by_role("button", name="Preview the import").click()
    page.get_by_role("button", name="Import 2 entries").click()
    page.get_by_role("link", name="Browse the decisions").click()

    page.get_by_role("searchbox").press_sequentially("tria")
    expect(page.locator("#results .title")).to_have_text(["The free trial lasts 14 days"])

    page.get_by_role("link", name="New decision").click()
    page.get_by_label("What is decided?").press_sequentially("The free trial lasts 30 days")
    warning = page.locator(".warning-card")
    expect(warning).to_contain_text("30 days")
    expect(warning.locator("mark").first).to_be_visible()
    warning.get_by_text("Why did this match?").click()
    expect(warning.locator(".words del").first).to_have_text("the")
    warning.get_by_label("Keep mine").check()
    expect(warning.get_by_text("it replaces #")).to_be_visible()
    page.get_by_role("button", name="Record decision").dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("The free trial lasts 30 days")

    page.goto(f"{server.url}/account/")
    page.get_by_label("What is it for?").fill("Plugin")
    page.get_by_role("button", name="Create token").click()
    site.token = page.locator(".copy pre").inner_text()
    active = server.api("GET", "/current.json")[1]["active"]
    assert [d["what"] for d in active] == [
        "Invoices go out monthly",
        "The free trial lasts 30 days",
    ]


def test_back_and_reload_give_whole_pages_that_match_their_address(server, page):
    for n in range(40):
        server.api("POST", "/capture", {"what": f"Item {n}", "tags": ["R&D" if n else "R"]})
    page.goto(f"{server.url}/p/acme/decisions/")
    page.get_by_text("More filters").click()
    page.get_by_label("Tag").select_option("R&D")
    expect(page.locator("#results")).to_contain_text("39 found")
    page.get_by_role("link", name="Next").click()
    page.get_by_role("link", name="Item 1", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Item 1")
    for step, shown, tag in (
        (page.go_back, "Page 2 of 2", "R&D"),
        (page.go_back, "Page 1 of 2", "R&D"),
        (page.reload, "39 found", "R&D"),
        (page.go_back, "In force 40", ""),
    ):
        step()
        expect(page.locator("#results")).to_contain_text(shown)
        expect(page.get_by_label("Tag")).to_have_value(tag)


def test_everything_keeps_a_sub_path(site, page, sign_in):
    server = site.prepare().serve(SCRIPT_NAME="/tools/ledger")
    base, replies = f"{server.url}/tools/ledger/", []
    page.on("response", lambda reply: replies.append((reply.url, reply.status)))
    sign_in(page, base)
    page.get_by_role("button", name="example project").click()
    for tab in page.get_by_role("navigation", name="Project").get_by_role("link").all():
        tab.click()
        page.wait_for_load_state()
        targets = page.eval_on_selector_all(
            "[href], [action]", "all => all.map(e => e.getAttribute('href') || e.action)"
        )
        assert [t for t in targets if not t.startswith(("/tools/ledger/", base, "#", "?"))] == []
    page.get_by_role("link", name="New decision").click()
    page.get_by_label("What is decided?").fill("The free trial lasts 60 days")
    expect(page.locator(".warning-card").first).to_be_visible()
    page.goto(f"{base}api/v1/docs")
    expect(page.get_by_text("current.json").first).to_be_visible()
    assert [r for r in replies if r[0].startswith("http") and not r[0].startswith(base)] == []
    assert max(status for _, status in replies) < 400


def test_selecting_several_decisions_changing_them_and_undoing_it(server, page):
    for n in range(4):
        server.api("POST", "/capture", {"what": f"Item {n}"})
    page.goto(f"{server.url}/p/acme/decisions/")
    bar = page.get_by_role("group", name="Change the selected decisions")
    expect(bar).to_be_hidden()
    page.get_by_label("Select #4").click()
    page.get_by_label("Select #2").click(modifiers=["Shift"])
    expect(bar).to_contain_text("3 selected")
    page.get_by_label("Select all").check()
    page.get_by_label("Select #3").uncheck()
    bar.get_by_label("Domain").fill("Fleet")
    page.keyboard.press("Enter")
    expect(page.locator(".record:has(.domain) .number")).to_have_text(["#4", "#2", "#1"])
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undid the change to 3 decisions.")).to_be_visible()
    expect(page.locator(".record .domain")).to_have_count(0)
