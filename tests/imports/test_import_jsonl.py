import json

import pytest
from irp.core.resolver import active_decisions
from irp.core.store import read_ledger

from decisions.errors import Refusal


def decision(id, what="Something", **fields):
    return {"type": "decision", "id": id, "what": what, "why": "Because"} | fields


def exported(command):
    return [json.loads(line) for line in command("export_ledger", "acme").splitlines()]


def test_irp_captures_sample_has_24_in_force(api, command, samples):
    path = samples / "ledgers/irp-capture-0.10.jsonl"
    assert "Added 32" in command("import_ledger", "acme", path)
    assert "Added 0" in command("import_ledger", "acme", path)
    counts = {
        status: api.get("/entries", type="decision", status=status)["count"]
        for status in ("in_force", "superseded", "retired")
    }
    assert counts == {"in_force": 24, "superseded": 4, "retired": 1}
    assert command("export_ledger", "acme") == path.read_text()


def test_every_odd_shape_is_kept_and_has_a_page(api, web, command, samples):
    path = samples / "ledgers/odd-shapes.jsonl"
    command("import_ledger", "acme", path)
    assert exported(command) == [json.loads(line) for line in path.read_text().splitlines()]
    for entry in api.get("/entries")["entries"]:
        assert {type(entry[k]) for k in ("id", "what", "why", "confidence", "timestamp")} == {str}
        assert isinstance(entry["tags"], list)
        assert web.get(f"/p/acme/entries/{entry['seq']}/").status_code == 200


def test_irp_capture_reads_what_we_wrote(api, command, tmp_path):
    first, second, third = (api.decide(f"Line\u2028break\u0085 {n}") for n in range(3))
    api.decide("Replacement", supersedes=first)
    api.decide("Only an idea", type="proposal", supersedes=second)
    api.ok("POST", f"/decisions/{third}/retire", {"reason": "Moot"})
    command("export_ledger", "acme", "--out", tmp_path / "ledger.jsonl")
    theirs, _ = active_decisions(read_ledger(tmp_path))
    assert [d["what"] for d in theirs] == api.window() == ["Line\u2028break\u0085 1", "Replacement"]


def test_other_field_names_and_no_type_make_a_decision(api, load):
    load({"id": "A-1", "decision": "Bill yearly", "reasoning": "Cash"})
    assert api.get("/decisions/A-1")["why"] == "Cash"


def test_a_retirement_borrows_its_targets_id(api, load):
    retirement = {"type": "retirement", "id": "A-1", "reason": "Moot"}
    load(decision("A-1"))
    assert "twice" not in load(retirement, retirement)
    assert (api.status("A-1"), api.get("/entries")["count"]) == ("retired", 3)


def test_links_in_any_shape_take_effect(api, load):
    load(
        *(decision(f"A-{n}", supersedes=None, tags=None) for n in (1, 2, 3)),
        decision("B-1", "Last", supersedes="A-1", tags="one", rests_on="A-3"),
        {"type": "note", "id": "B-2", "what": "Gone", "supersedes": ["A-2", "A-3"]},
    )
    assert api.window() == ["Last"]


def test_an_unconfirmed_guess_does_nothing_and_yields_its_id(api, load):
    load(decision("A-1", "Stays"), decision("A-2", "Guess", bootstrapped=True, supersedes="A-1"))
    assert api.send("GET", "/decisions/A-2").status_code == 404
    load(decision("A-2", "Real"))
    assert (api.window(), api.get("/decisions/A-2")["what"]) == (["Stays", "Real"], "Real")


def test_new_ids_avoid_those_held_and_those_linked_to(api, load):
    today = f"IRP-{api.project.today()}"
    load({"type": "mystery", "id": f"{today}-007"}, decision("A-1", supersedes=f"{today}-008"))
    assert api.decide("New") == f"{today}-009"


def test_a_date_that_cannot_be_read_shows_as_written(web, load):
    assert "not a date" in load(decision("A-1", timestamp="last spring"), decision("A-2"))
    page = web.get("/p/acme/decisions/").text
    assert "last spring" in page
    assert "Date unknown" in page


def test_broken_links_and_repeated_ids_are_reported_and_every_page_loads(api, web, load):
    report = load(
        decision("A-1", "First holder"),
        decision("A-1", "Second holder"),
        decision("B-1", supersedes=["A-1", "GONE-1"]),
        decision("B-2", supersedes="A-1"),
        decision("C-1", supersedes="C-1"),
        decision("D-1", supersedes="D-2"),
        decision("D-2", supersedes="D-1"),
    )
    for finding in ("line 2: The id A-1", "line 3: 'supersedes' names GONE-1", "line 4", "line 5"):
        assert finding in report
    assert {web.get(f"/p/acme/entries/{seq}/").status_code for seq in range(1, 8)} == {200}
    assert api.get("/decisions/A-1")["what"] == "First holder"
    assert api.get("/entries/2")["status"] == "superseded"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends_give_the_clean_result(command, project, tmp_path, encoding):
    lines = [decision("A-1", "Café costs €4"), decision("A-2")]
    text = "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    (tmp_path / "x").write_bytes(text.encode(encoding))
    command("import_ledger", "acme", tmp_path / "x")
    assert exported(command) == lines


def test_odd_characters_survive_the_round_trip(api, web, load, command):
    load('{"id": "A-1", "what": "a\u2028b\\u0000\\ud800", "why": "c", "n": 1e999, "x": 1.10}')
    assert '"a\\u2028b\\u0000\\ud800", "why": "c", "n": 1e999, "x": 1.10' in command(
        "export_ledger", "acme"
    )
    assert api.window() == ["a\u2028b\ufffd\ufffd"]
    assert web.get("/p/acme/entries/1/").status_code == 200


def test_bad_lines_are_reported_by_number(api, load):
    report = load(decision("A-1"), "[]", '{"what": "cut of', decision("A-2"))
    assert "Skipped line 2" in report
    assert "Skipped line 3" in report
    assert api.get("/entries")["count"] == 2


def test_a_repeat_is_skipped_only_as_often_as_it_is_held(api, load):
    line = {"type": "note", "what": "Again"}
    load(line)
    assert "Added 1 entry; 1 already there" in load(line, dict(reversed(line.items())))


def test_a_clash_stops_the_import_unless_renamed(api, load):
    load(decision("A-1", "Ours"))
    theirs = [decision("A-1", "Theirs"), decision("A-2", "Next", supersedes="A-1")]
    with pytest.raises(Refusal, match=r"A-1.*--rename-clashes"):
        load(*theirs)
    assert api.window() == ["Ours"]
    load(*theirs, flags=["--rename-clashes"])
    renamed = api.get("/entries/2")
    assert (renamed["original_id"], renamed["superseded_by"]) == ("A-1", "A-2")
    assert api.window() == ["Ours", "Next"]
    assert "Added 0" in load(*theirs, flags=["--rename-clashes"])


def test_a_dry_run_writes_nothing(api, load):
    assert "Would add 1" in load(decision("A-1"), flags=["--dry-run"])
    assert api.window() == []


def test_a_link_that_spells_a_nul_shows_as_its_label(web, load):
    load(decision("A-1", why="See [the rules](%00.md)."))
    assert "See the rules." in web.get("/p/acme/entries/1/").text
