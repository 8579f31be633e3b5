"""Taking back the last import."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from hypothesis import given, settings
from hypothesis import strategies as st
from irp.core.resolver import active_decisions
from irp.core.store import read_ledger

from decisions.errors import Refusal
from decisions.imports import undo
from decisions.ledger import derive, lookup
from decisions.ledger.append import append
from decisions.ledger.integrity import verify
from decisions.ledger.payloads import EDIT_SCHEMA, UNDO_SCHEMA
from tests.ledger.test_derived_state import state
from tests.support.factories import ProjectFactory
from tests.support.server import Site

PAGE = "/p/acme/import/undo/"


def decision(id, what, **fields):
    return {"type": "decision", "id": id, "what": what} | fields


def in_force(project):
    return sorted(record.title for record in project.records.in_force())


@pytest.fixture
def sound(command, tmp_path):
    """The ledger alone gives this state: here, in another project, and to irp-capture."""

    def check(project):
        def standings(project):
            return list(project.records.order_by("seq").values_list("key", "status", "mended"))

        live, path = state(project), tmp_path / "out" / "ledger.jsonl"
        verify(project)
        derive.rebuild(project)
        assert state(project) == live
        path.parent.mkdir(exist_ok=True)
        command("export_ledger", project.slug, "--out", path)
        theirs, _ = active_decisions(read_ledger(path.parent))
        assert [d["id"] for d in theirs] == [
            r.id for r in project.records.in_force().order_by("seq")
        ]
        assert "Added 0 entries" in command("import_ledger", project.slug, path)
        other = ProjectFactory()
        command("import_ledger", other.slug, path)
        assert standings(other) == standings(project)
        command("undo_import", other.slug)
        command("import_ledger", other.slug, path)
        assert in_force(other) == in_force(project)
        assert "Added 0 entries" in command("import_ledger", other.slug, path)
        verify(other)

    return check


def test_undone_entries_leave_everything_but_their_own_pages(api, web, load, command, sound):
    api.decide("Open at six")
    load(decision("B-1", "Use Postgres for the orders", tags=["storage"]))
    assert api.found(q="postgres") == ["Use Postgres for the orders"]
    before = command("export_ledger", "acme")
    assert "Undid 1 entry" in command("undo_import", "acme")
    assert command("export_ledger", "acme").startswith(before)
    assert (api.window(), api.found(q="postgres")) == (["Open at six"], [])
    assert api.check("Do not use Postgres for the orders")["matches"] == []
    for page in ("", "decisions/?type=all", "timeline/", "export/atom/", "export/csv/"):
        said = web.get(f"/p/acme/{page}").getvalue().decode()
        assert "Postgres" not in said and "storage" not in said
    assert "was undone" in web.get("/p/acme/entries/2/").text
    assert "no longer count" in web.get("/p/acme/entries/3/").text
    with pytest.raises(Refusal, match="already been undone"):
        command("undo_import", "acme")
    sound(api.project)


def test_what_was_displaced_comes_back_and_the_file_imports_afresh(api, load, command, sound):
    facts = {"why": "Cheap", "timestamp": "2024-02-03", "owner": "Ada", "cost": {"eur": 4}}
    vans, bikes = api.decide("Rent vans", **facts), api.decide("Keep bikes")
    soup, rye = api.decide("Sell soup", type="proposal"), api.decide("Bake rye")
    api.ok("post", f"/decisions/{vans}/corrections", {"tags": ["fleet"]})
    mend = {"type": "correction", "schema": EDIT_SCHEMA, "changes": {"what": "Wrong"}}
    lines = [
        mend | {"id": "M-1", "about": vans},
        mend | {"id": "M-2", "about": rye},
        decision("B-1", "Buy vans", supersedes=vans),
        decision("B-2", "Soup daily", accepts=soup, rests_on="B-1"),
        {"type": "retirement", "id": bikes, "reason": "Sold"},
    ]
    for _ in range(2):
        assert "Added 5 entries" in load(*lines)
        assert in_force(api.project) == ["Buy vans", "Soup daily", "Wrong"]
        assert api.found(q="B-1") == ["Buy vans"]
        assert "Added 0 entries" in load(*lines)
        assert "restored 3 entries" in command("undo_import", "acme")
        assert in_force(api.project) == ["Bake rye", "Keep bikes", "Rent vans"]
        assert api.found(status="proposed") == ["Sell soup"]
        [back] = api.get("/entries", as_of="2024-03-01")["entries"]
        assert back.items() >= (facts | {"tags": ["fleet"], "status": "in_force"}).items()
    sound(api.project)


def test_a_spreadsheet_is_matched_as_before_the_undone_import(api, command, tmp_path, sound):
    def sheet(*rows):
        (tmp_path / "log.csv").write_text("\n".join(["Id,Decision,Why", *rows]))
        return command("import_ledger", "acme", tmp_path / "log.csv")

    first, second = ["D-1,Rent two vans,Cheap"], ["D-1,Rent ten vans,Cheap", "D-2,Sell soup,Warm"]
    sheet(*first)
    sheet(*second)
    command("undo_import", "acme")
    assert api.found(q="D-1", status="in_force") == api.window() == ["Rent two vans"]
    assert "Added 0 entries" in sheet(*first)
    sheet(*second)
    assert in_force(api.project) == ["Rent ten vans", "Sell soup"]
    assert api.found(q="D-2") == ["Sell soup"]
    assert "Added 0 entries" in sheet(*second)
    sound(api.project)


def test_it_names_what_people_built_and_closes_conflicts(api, web, load, command, sound):
    load(decision("B-1", "Use Postgres for the orders"), decision("B-2", "Open at six"))
    api.decide("Do not use Postgres for the orders")
    api.ok("post", "/conflicts/CONFLICT-001/judgments", {"outcome": "confirmed"})
    api.ok("post", "/decisions/B-2/corrections", {"owner": "Ada"})
    api.decide("Ask the miller", type="note", about="B-2")
    api.decide("Open at five", supersedes="B-2")
    report = command("undo_import", "acme", "--dry-run")
    for said in ("verdict on CONFLICT-001", "corrected #2 “Open", "is a note on", "replaces #2"):
        assert said in report and said in web.get(PAGE).text
    with pytest.raises(CommandError, match="--yes"):
        command("undo_import", "acme")
    assert api.get("/conflicts/CONFLICT-001")["status"] == "open"
    command("undo_import", "acme", "--yes")
    assert api.get("/conflicts/CONFLICT-001")["status"] == "resolved"
    assert web.get("/p/acme/conflicts/1/").status_code == 200
    assert in_force(api.project) == ["Do not use Postgres for the orders", "Open at five"]
    sound(api.project)


def test_a_conflict_that_the_import_closed_is_open_again(api, load, command):
    old = api.decide("Use Postgres for the orders")
    api.decide("Do not use Postgres for the orders")
    load({"type": "retirement", "id": old})
    assert api.get("/conflicts/CONFLICT-001")["status"] == "resolved"
    command("undo_import", "acme")
    assert api.get("/conflicts/CONFLICT-001")["status"] == "open"


def test_a_stale_confirmation_or_a_second_click_undoes_nothing_more(api, web, load, run_jobs):
    def seen():
        return {"seen": web.get(PAGE).context["review"].seen}

    assert "no import to undo" in web.get(PAGE).text
    file = SimpleUploadedFile("a.jsonl", json.dumps(decision("B-1", "Open at six")).encode())
    result = web.post(web.post("/p/acme/import/", {"files": file}).url, {"background": "1"}).url
    run_jobs()
    assert PAGE in web.get(result).text and PAGE in web.get("/p/acme/import/").text
    early = seen()
    web.post(PAGE, early)
    api.decide("Ask the miller", type="note", about="B-1")
    run_jobs()
    assert web.post(PAGE, early).status_code == 409
    assert api.window() == ["Open at six"]
    asked = seen()
    api.decide("Unrelated")
    following = web.post(PAGE, asked).url
    run_jobs()
    assert "Undid 1 entry" in web.get(following).text
    assert "since been undone" in web.get(result).text
    load(decision("C-1", "Sell soup"))
    assert web.post(PAGE, asked).url == following
    run_jobs()
    assert in_force(api.project) == ["Sell soup", "Unrelated"]


def test_another_tools_undo_is_only_kept(api, load):
    load(decision("B-1", "Open at six"))
    load({"type": "undo", "id": "U-1", "entries": [api.project.records.get().digest]})
    assert api.window() == ["Open at six"]


def test_a_large_undo_takes_several_lines(api, load, command, sound, monkeypatch):
    monkeypatch.setattr(undo, "_ENTRIES_PER_LINE", 2)
    monkeypatch.setattr(lookup, "BATCH", 3)
    load(*(decision(f"B-{n}" * 100, f"Item {n}") for n in range(5)))
    command("undo_import", "acme")
    assert (api.window(), api.project.entries.count()) == ([], 8)
    sound(api.project)


@pytest.mark.slow
def test_a_restored_backup_keeps_an_undo_and_can_undo_its_last_import(
    api, load, command, site, tmp_path
):
    load(decision("B-1", "Buy vans", supersedes=api.decide("Rent vans")))
    command("undo_import", "acme")
    command("export_ledger", "acme", "--out", ledger := tmp_path / "all.jsonl")
    site.prepare().run("import_ledger", "acme", ledger)
    site.run("backup", tmp_path / "site.backup")
    with Site(tmp_path / "restored") as restored:
        restored.run("restore", tmp_path / "site.backup")
        digest = restored.run("export_ledger", "acme", "--format", "digest")
        assert "Rent vans" in digest and "Buy vans" not in digest
        assert "Undid 4 entries" in restored.run("undo_import", "acme")


_IDS = st.sampled_from([f"X-{n}" for n in range(5)])
_LINES = st.fixed_dictionaries(
    {"type": st.sampled_from(["decision", "decision", "proposal", "retirement"]), "id": _IDS},
    optional={"supersedes": _IDS, "accepts": _IDS, "bootstrapped": st.booleans()},
)


@settings(max_examples=20)
@given(st.lists(_LINES, min_size=1, max_size=4), st.lists(_LINES, min_size=1, max_size=4))
def test_any_import_is_undone_to_what_was_in_force(command, tmp_path, first, more):
    project, path = ProjectFactory(), tmp_path / "ledger.jsonl"
    lines = [json.dumps(line | {"what": f"Item {n}"}) for n, line in enumerate(first + more)]
    path.write_text("\n".join(lines[: len(first)]))
    command("import_ledger", project.slug, path)
    before = in_force(project)
    path.write_text("\n".join(lines))
    command("import_ledger", project.slug, path, "--rename-clashes")
    command("undo_import", project.slug)
    assert in_force(project) == before
    verify(project)
    command("export_ledger", project.slug, "--out", path)
    assert sorted(d["what"] for d in active_decisions(read_ledger(tmp_path))[0]) == before


def test_an_undo_finds_each_digest_behind_later_copies_of_another(project):
    append(project, [json.dumps({"type": "note", "what": what}) for what in "ABBB"], user=None)
    a, b = project.records.filter(seq__lte=2).order_by("seq").values_list("digest", flat=True)
    line = {"type": "undo", "schema": UNDO_SCHEMA, "what": "Undo", "entries": [a, b, "0" * 32]}
    append(project, [line], user=None)
    assert sorted(project.records.filter(status="undone").values_list("seq", flat=True)) == [1, 4]
