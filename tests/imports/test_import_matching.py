"""Telling an edited record from a new one, and an untouched one from both."""

import pytest

from decisions.errors import Refusal

HEAD = "Decision,Date,Reason\n"
KEPT = "Paint the hall,2025-01-01,Shabby\n"
VANS = "Rent two vans,2025-02-01,Cheap\n"


@pytest.fixture
def bring(api, command, tmp_path):
    def run(text, *flags, name="log.csv"):
        (tmp_path / name).write_text(text)
        return command("import_ledger", "acme", tmp_path / name, *flags)

    return run


def in_force(api):
    return sorted(entry["what"] for entry in api.get("/entries", status="in_force")["entries"])


@pytest.mark.parametrize("others", ["", KEPT])
@pytest.mark.parametrize(
    "edited", ["Rent three vans,2025-02-01,Cheap\n", "Rent two vans,2025-02-08,Cheap\n"]
)
def test_an_edited_row_without_an_id_replaces_its_entry(api, bring, others, edited):
    bring(HEAD + others + VANS)
    for row in (edited, VANS, edited):
        assert "Added 1 " in bring(HEAD + others + row)
        assert "Added 0" in bring(HEAD + others + row)
        assert [what for what in in_force(api) if "vans" in what] == [row.split(",")[0]]


@pytest.mark.parametrize(("answer", "count"), [("edit", 2), ("new", 3), ("row 3=edit", 2)])
def test_a_rewritten_row_is_asked_about_once(api, bring, answer, count):
    bring(HEAD + KEPT + VANS)
    rewritten = HEAD + KEPT + "Lease trucks,2025-02-01,\n"
    with pytest.raises(Refusal, match=r"'Lease trucks' resembles .* 'Rent two vans'.*--unclear"):
        bring(rewritten)
    bring(rewritten, "--unclear", answer)
    assert "Added 0" in bring(rewritten)
    assert len(in_force(api)) == count


def test_a_new_row_beside_a_similar_one_and_another_log_ask_nothing(api, bring):
    bring(HEAD + VANS)
    bring(HEAD + VANS + "Rent two bikes,2025-02-01,Cheap\n")
    bring(HEAD + "Hire a cook,2025-02-01,Hungry\n", name="other.csv")
    assert len(in_force(api)) == 3


def test_an_unrelated_row_with_the_same_id_and_date_replaces_nothing_unasked(api, bring):
    bring("ID,Decision,Date\n1,Rent vans,2025-02-01\n")
    other = "ID,Decision,Date\n1,Paint the hall,2025-02-01\n"
    with pytest.raises(Refusal, match=r"--unclear.*--rename-clashes"):
        bring(other)
    bring(other, "--unclear", "new")
    bring(other.replace("hall", "hall green"))
    assert in_force(api) == ["Paint the hall green", "Rent vans"]


def test_a_row_accepted_here_follows_its_later_status(api, bring):
    sheet = "ID,Decision,Status\nP-1,Try bikes,{}\n".format
    bring(sheet("Proposed"))
    api.decide("Try bikes", accepts="P-1")
    assert "Added 0" in bring(sheet("Proposed"))
    assert "Added 0" in bring(sheet("Accepted"))
    assert in_force(api) == ["Try bikes"]
    bring(sheet("Deprecated"))
    assert in_force(api) == []
    assert "Added 0" in bring(sheet("Deprecated"))


@pytest.mark.parametrize("first", ["Proposed", "Rejected"])
def test_an_edit_to_a_rejected_row_corrects_its_entry(api, bring, first):
    sheet = "ID,Decision,Status,Reason\nP-1,Use drones,{},{}\n".format
    bring(sheet(first, "Noisy"))
    bring(sheet("Rejected", "Against the law"))
    entry = api.get("/entries/1")
    assert (entry["status"], entry["why"]) == ("rejected", "Against the law")
    assert "Added 0" in bring(sheet("Rejected", "Against the law"))


@pytest.mark.parametrize("format", ["csv", "xlsx", "adr"])
def test_our_unchanged_export_changes_nothing(api, bring, load, command, tmp_path, format):
    sheet = "ID,Decision,Status,Room,Tags\n1,Rent vans,,A,x\n"
    sheet += "2,Buy {} ovens,Approved,B,\n3,Fax,Rejected,,\n"
    bring(sheet.format("two"))
    bring(sheet.format("three"))
    bring(HEAD + KEPT, name="other.csv")
    bring("# Open at six\n\n## Status\n\nAccepted\n\n## Decision\n\nEarly.\n", name="0001-a.md")
    load(
        {"type": "decision", "what": "No id", "timestamp": "2025-01-01T10:00:00Z"},
        {"type": "decision", "id": "B-1", "what": "First", "confirmed_by": "Ops"},
        {"type": "decision", "id": "B-1", "what": "Second", "timestamp": "12 Jan 2026"},
    )
    for name in ("before", "after"):
        command("export_ledger", "acme", "--format", format, "--out", tmp_path / name)
        assert "Added 0" in command("import_ledger", "acme", tmp_path / name)
        api.ok("POST", "/decisions/1/corrections", {"what": f"Rent vans {name}", "owner": name})
        assert "Added 0" in command("import_ledger", "acme", tmp_path / name)
    assert "Added 0" in bring(sheet.format("three"))


def test_the_owner_column_wins_over_the_approver(api, bring):
    bring("Decision,Approver,Owner\nRent vans,Board,Ops\n")
    assert api.get("/entries/1")["owner"] == "Ops"


def test_a_one_page_log_that_grows_at_the_top_keeps_its_records(api, bring):
    rows = ["- 2025-02-01: 每周烤面包\n", "- 2025-01-01: 周一关门\n"]
    bring("# Decisions\n\n" + "".join(rows), name="log.md")
    rows.insert(0, "- 2025-03-01: 接受刷卡\n")
    assert "Added 1 entry; 2 already" in bring("# Decisions\n\n" + "".join(rows), name="log.md")
    assert len(in_force(api)) == 3


def test_an_edit_that_was_undone_can_be_imported_again(api, bring, command):
    edited = HEAD + KEPT + VANS.replace("two", "three")
    bring(HEAD + KEPT + VANS)
    bring(edited)
    command("undo_import", "acme")
    assert "Added 0" in bring(HEAD + KEPT + VANS)
    bring(edited)
    assert in_force(api) == ["Paint the hall", "Rent three vans"]
