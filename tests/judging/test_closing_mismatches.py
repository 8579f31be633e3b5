import pytest

PAGE, SWEEPS = "/p/acme/conflicts/1/", "/p/acme/sweeps/"
LIMIT = "Users can keep up to {} memos."
KNOWN = "Memo limit: 30 in a.md, 50 in b.md"


def put(api, path, text):
    api.ok("PUT", f"/documents/{path}", {"text": text})


def sweep(api):
    return api.ok("POST", "/sweeps", {})["conflicts"]


def state(api):
    conflict = api.get("/conflicts/1")
    return conflict["status"], conflict["closed_because"], api.get("/gate")["passed"]


OPEN, CLOSED, LISTED = ("open", None, False), ("resolved", None, True), ("resolved", "known", True)


@pytest.fixture
def found(api):
    put(api, "a.md", LIMIT.format(30))
    put(api, "b.md", LIMIT.format(50))
    assert len(sweep(api)) == 1


def test_a_deleted_quote_closes_in_one_click_and_its_return_reopens(found, api, web):
    put(api, "a.md", "The icon is blue.")
    assert "A quoted line has been edited" in web.get("/p/acme/conflicts/").text
    assert "The quoted text has gone" in web.get(PAGE).text
    web.post(PAGE, {"close": "edited", "seen": 0})
    assert (sweep(api), state(api)) == ([], CLOSED)
    put(api, "a.md", LIMIT.format(30))
    assert state(api) == OPEN
    assert "has come back" in web.get(PAGE).text
    api.ok("POST", "/conflicts/1/judgments", {"outcome": "withdraw", "rationale": "Edit a.md"})
    assert (sweep(api), state(api)) == ([], CLOSED)


@pytest.mark.parametrize(
    ("text", "origin", "edit", "status"),
    [
        (LIMIT.format(40), "sweep", "disagree", 409),
        (LIMIT.format(30), "sweep", None, 409),
        ("The icon is blue.", "sweep", "removed", 302),
        ("Users can keep plenty of memos.", "model", "unsure", 302),
    ],
)
def test_it_claims_no_more_than_it_knows(found, api, web, text, origin, edit, status):
    api.project.conflicts.update(origin=origin)
    put(api, "a.md", text)
    assert api.get("/conflicts/1").get("edit") == edit
    assert web.post(PAGE, {"close": "edited", "seen": 0}).status_code == status


def test_a_longer_number_is_an_edit(api):
    put(api, "a.md", "The memo limit is 30")
    put(api, "b.md", "The memo limit is 300")
    sweep(api)
    put(api, "a.md", "The memo limit is 300")
    assert api.get("/conflicts/1")["edit"] == "agree"


@pytest.mark.parametrize(
    ("outcome", "status"),
    [("withdraw", "open"), ("document", "resolved"), ("false_positive", "dismissed")],
)
def test_a_return_in_other_words_reopens_unless_accepted(found, api, outcome, status):
    api.ok("POST", "/conflicts/1/judgments", {"outcome": outcome, "rationale": "So."})
    put(api, "a.md", LIMIT.format(50))
    put(api, "c.md", LIMIT.format("thirty"))
    assert len(sweep(api)) == (status == "open")
    [conflict] = api.get("/conflicts")["conflicts"]
    assert conflict["status"] == status


def test_marking_as_known_clears_the_gate_until_it_is_removed(found, api, web):
    assert "Mark as known" in web.get(PAGE).text
    web.post(PAGE, {"known": "yes"})
    assert (sweep(api), state(api)) == ([], LISTED)
    assert web.post(PAGE, {"known": "yes"}).status_code == 409
    assert f'Matches <a href="{PAGE}">CONFLICT-001' in web.get(SWEEPS).text
    web.post(SWEEPS, {"forget": api.project.known_mismatches.get().pk})
    assert state(api) == OPEN


def test_the_list_applies_to_open_conflicts(found, api, web):
    web.post(SWEEPS, {"text": "Memo limit: 10 in a.md, 20 in b.md"})
    assert state(api) == OPEN
    assert "Matches nothing" in web.get(SWEEPS).text
    put(api, "conflicts/KNOWN.md", f"# Known\n\n- {KNOWN}\n")
    assert state(api) == LISTED
    api.ok("DELETE", "/documents/conflicts/KNOWN.md")
    assert state(api) == OPEN
    web.post(SWEEPS, {"text": KNOWN})
    assert state(api) == LISTED


def test_an_item_shows_what_a_sweep_kept_quiet_about(api, web):
    web.post(SWEEPS, {"text": KNOWN})
    put(api, "a.md", LIMIT.format(30))
    put(api, "b.md", LIMIT.format(50))
    assert sweep(api) == []
    assert f"“{LIMIT.format(30)}” in a.md" in web.get(SWEEPS).text
    put(api, "a.md", LIMIT.format(50))
    assert "Matches nothing" in web.get(SWEEPS).text


def test_a_viewer_can_neither_close_nor_mark(found, api, web, member):
    put(api, "a.md", LIMIT.format(50))
    web.force_login(member(api.project, "viewer"))
    for button in ("close", "known"):
        assert web.post(PAGE, {button: "yes"}).status_code == 403
