"""One number for a decision's whole life, and an imported log's own numbers."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisions.imports.formats.records import Choices
from decisions.imports.run import run_import
from decisions.imports.views import _pasted_file
from decisions.ledger.append import BulkAppend, append
from decisions.ledger.derive import rebuild
from decisions.ledger.integrity import BrokenLedger, verify
from decisions.ledger.payloads import UNDO_SCHEMA, digest
from tests.support.factories import ProjectFactory
from tests.sweeps.test_sweep import put, sweep

LOG = ["D-2,Open at six,Early birds", "D-3,Rent two vans,Cheap"]


def history(api, id):
    return api.get(f"/decisions/{id}/history")


def in_force(api):
    return sorted(record.title for record in api.project.records.in_force())


def identities(project):
    return list(project.records.order_by("seq").values_list("number", "first_seq"))


@pytest.fixture
def sheet(api, command, tmp_path):
    def run(*rows):
        (tmp_path / "log.csv").write_text("\n".join(["Id,Decision,Why,Supersedes", *rows]))
        return command("import_ledger", "acme", tmp_path / "log.csv", "--unclear", "edit")

    return run


@pytest.fixture(params=["once", "edited", "undone and imported again"])
def log(request, command, sheet):
    sheet(*LOG)
    if request.param == "edited":
        sheet(LOG[0], "D-3,Rent two vans,Cheap and near")
    elif request.param != "once":
        command("undo_import", "acme")
        sheet(*LOG)


def test_a_decision_keeps_its_number_and_a_replacement_gets_the_next(api):
    proposal = api.decide("Sell soup", type="proposal")
    revision = api.decide("Sell hot soup", type="proposal", supersedes=proposal)
    accepted = api.decide("Sell hot soup", accepts=revision)
    fix = api.ok("post", f"/decisions/{accepted}/corrections", {"why": "Warm"})["correction"]["id"]
    replacement = api.capture("Sell salad", supersedes=accepted, number="PO-7")
    back = api.decide("Sell hot soup", reinstates=accepted)
    ids = [proposal, revision, accepted, back]
    for id in (*ids, fix):
        assert history(api, id) == {
            "number": 1,
            "current": back,
            "status": "in_force",
            "entries": ids,
        }
    assert (replacement["number"], replacement["entry"]["number"]) == (2, "PO-7")
    note = api.decide("A remark", type="note")
    for id in (note, "D-9"):
        assert api.send("get", f"/decisions/{id}/history").status_code == 404


def test_verifying_checks_the_numbers(api):
    api.decide("One"), api.decide("Two")
    api.project.records.filter(seq=2).update(number=1)
    with pytest.raises(BrokenLedger, match="entry 2 differs"):
        verify(api.project)


_ids = st.sampled_from(["A", "B", "C", ""])
_lines = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["decision", "decision", "proposal", "task", "note", "undo"]),
        "id": _ids,
        "what": st.sampled_from(["Rent vans", "Sell soup"]),
    },
    optional=dict.fromkeys(["accepts", "reinstates", "supersedes", "original_id"], _ids)
    | {"imported": st.fixed_dictionaries({"key": _ids}), "bootstrapped": st.booleans()},
)


@given(st.lists(_lines, min_size=6, max_size=14))
def test_numbers_are_the_same_however_the_ledger_was_written(db, lines):
    one_by_one, in_bulk, given_out = ProjectFactory(), ProjectFactory(), []
    bulk = BulkAppend(in_bulk, user=None)
    for n, line in enumerate(lines):
        if line["type"] == "undo":
            line |= {"schema": UNDO_SCHEMA, "entries": [digest(old) for old in lines[:n][-3:]]}
        [record] = append(one_by_one, [json.dumps(line)], user=None)
        given_out.append((record.number, record.first_seq))
        bulk.add(line)
    list(bulk.write())
    assert identities(one_by_one) == identities(in_bulk) == given_out
    firsts = [n for seq, (n, first) in enumerate(given_out, 1) if n and first == seq]
    assert firsts == list(range(1, len(firsts) + 1))
    rebuild(one_by_one)
    assert identities(one_by_one) == given_out


def test_a_logs_number_is_one_decision(api, log):
    found = history(api, "D-3")
    assert (found["number"], found["status"], found["entries"][0]) == (2, "in_force", "D-3")
    assert api.capture("Bake rye")["number"] == 3
    verify(api.project)


def test_another_log_after_an_undo_gets_new_numbers(api, command, sheet):
    sheet(*LOG)
    command("undo_import", "acme")
    sheet("D-3,Hire a baker,Busy")
    assert history(api, "D-3")["number"] == 3
    assert api.get("/decisions/D-3")["what"] == "Hire a baker"


def test_what_an_undo_restores_keeps_its_number(api, command, load):
    vans = api.decide("Rent vans")
    load({"type": "decision", "id": "B-1", "what": "Buy vans", "supersedes": vans})
    command("undo_import", "acme")
    found = history(api, vans)
    assert (found["number"], found["status"], len(found["entries"])) == (1, "in_force", 2)
    assert api.capture("Bake rye")["number"] == 3


def paste(api, text):
    list(run_import(api.project, _pasted_file(text), Choices(), user=None))


@pytest.mark.parametrize("way", ["capture", "sheet", "one pasted", "two pasted", "in a status"])
def test_superseding_a_logs_number_replaces_its_current_entry(api, log, sheet, way):
    entry = "## D-9: Buy our own vans\n\nStatus: Accepted\n\nSupersedes: D-3\n\nWhy: They last.\n"
    if way == "capture":
        api.decide("Buy our own vans", supersedes="D-3")
    elif way == "sheet":
        sheet("D-9,Buy our own vans,They last,D-3")
    elif way == "one pasted":
        paste(api, entry)
    elif way == "two pasted":
        paste(api, f"{entry}\n## D-10: Bake rye at night\n\nStatus: Proposed\n")
    else:
        paste(api, entry.replace("\n\nSupersedes:", ". Supersedes"))
    assert in_force(api) == ["Buy our own vans", "Open at six"]
    assert history(api, "D-3")["status"] == "superseded"


def test_entries_pasted_one_at_a_time_keep_their_own_numbers(api):
    paste(api, "## D-3: Rent two vans\n\nStatus: Accepted\n\nWhy: Cheap.\n")
    paste(api, "## D-4: Open at six daily\n\nStatus: Accepted\n\nWhy: Early birds.\n")
    paste(api, "## D-5: Buy our own vans\n\nStatus: Accepted\n\nSupersedes: D-3\n")
    assert in_force(api) == ["Buy our own vans", "Open at six daily"]


def test_a_ledger_file_supersedes_what_was_imported_again(api, command, load):
    first = {"type": "decision", "id": "D-3", "what": "Rent vans"}
    load(first)
    command("undo_import", "acme")
    load(first)
    second = {"type": "decision", "id": "D-9", "what": "Buy vans", "supersedes": "D-3"}
    load(second)
    assert in_force(api) == ["Buy vans"]
    assert "Added 0 entries" in load(second)


def test_a_sweep_reads_a_logs_number_as_its_current_entry(api, log):
    def broken_references():
        sweep(api, since="all")
        return len(api.get("/conflicts", kind="orphaned_reference")["conflicts"])

    put(api, {"a.md": "Deliveries follow D-3."})
    assert broken_references() == 0
    api.ok("post", "/decisions/D-3/retire", {"reason": "Sold"})
    assert broken_references() == 1


def test_an_export_lists_a_logs_decision_once_under_its_number(api, log, command, tmp_path):
    api.decide("Deliver lunch", rests_on="D-3")
    exported = api.client.get(f"{api.base}/export/csv").getvalue()
    rows = list(csv.reader(io.StringIO(exported.decode("utf-8-sig"))))[1:]
    assert [row[0] for row in rows[:2]] == ["D-2", "D-3"] and len(rows) == 3
    assert "D-3" in rows[2]
    (tmp_path / "out.csv").write_bytes(exported)
    assert "Added 0 entries" in command("import_ledger", "acme", tmp_path / "out.csv")


def test_a_revised_proposal_keeps_its_conflict_until_its_words_end_it(api):
    api.decide("Use Postgres for the orders")
    first = api.capture("Do not use Postgres for the orders", type="proposal")
    second = api.capture(
        "Never use Postgres for the orders", type="proposal", supersedes=first["id"]
    )
    assert first["conflicts"] == second["conflicts"] == ["CONFLICT-001"]
    assert api.project.conflicts.get().status == "open"
    api.decide("Open the shop at six", type="proposal", supersedes=second["id"])
    assert api.project.conflicts.get().status == "resolved"
