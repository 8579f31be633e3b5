from playwright.sync_api import expect


def test_a_kept_draft_is_checked_and_undoes_no_later_correction(server, page):
    project, what = f"{server.url}/p/acme", page.get_by_label("What is decided?")

    def record(button, said):
        page.get_by_role("button", name=button).click()
        page.get_by_text(said).first.wait_for()
        page.wait_for_load_state()

    for text in ("The free trial lasts 14 days", "Use blue buttons"):
        page.goto(f"{project}/propose/")
        what.fill(text)
        record("Record decision", "Recorded as")
    page.locator(".entry-actions").get_by_text("More").click()
    page.get_by_role("link", name="Correct…").click()
    what.fill("The free trial lasts 30 days")
    expect(page.get_by_text("1 possible conflict")).to_be_visible()

    # Another address keeps another draft, as a colleague's browser would.
    page.goto(f"{project}/entries/2/correct/?again")
    page.get_by_label("Owner").fill("Grace")
    record("Record correction", "Named by")

    page.goto(f"{project}/entries/2/correct/")
    expect(what).to_have_value("The free trial lasts 30 days")
    record("Record correction", "Open conflict with")
    expect(page.get_by_label("Properties")).to_contain_text("Grace")


def test_a_note_sent_at_once_or_after_back_is_stored_once(server, page):
    project, note = f"{server.url}/p/acme", "Sales asked for this"
    page.goto(f"{project}/propose/")
    page.get_by_label("What is decided?").fill("Use blue buttons")
    page.get_by_role("button", name="Record decision").click()
    page.get_by_text("Recorded as").first.wait_for()

    page.goto(f"{project}/entries/1/note/")
    page.locator("textarea").fill(note)
    page.locator("main form").evaluate(
        """form => Promise.all([1, 2, 3].map(() => fetch(location.href,
            { method: "POST", body: new URLSearchParams(new FormData(form)) })))"""
    )
    page.reload()
    page.locator("textarea").fill(note)
    page.get_by_role("button", name="Add note").click()
    expect(page.get_by_text("not done a second time").first).to_be_visible()
    expect(page.get_by_text(note)).to_have_count(1)


def test_a_proposals_answers_are_on_a_phones_first_screen_under_any_statement(server, page):
    proposal = {"what": "We bill every customer monthly. " * 60, "type": "proposal"}
    server.api("POST", "/capture", proposal)
    page.set_viewport_size({"width": 390, "height": 664})
    page.goto(f"{server.url}/p/acme/entries/1/")
    for name in ("Accept…", "Withdraw…"):
        expect(page.get_by_role("link", name=name)).to_be_in_viewport(ratio=1)
