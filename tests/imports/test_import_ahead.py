"""An import is prepared without the lock, while others go on writing."""

import json

import pytest

from decisions import limits
from decisions.errors import Refusal
from decisions.imports.formats import records
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Choices
from decisions.imports.run import locked_import
from decisions.ledger.append import append
from decisions.ledger.derive import rebuild
from decisions.ledger.integrity import verify
from decisions.ledger.lock import holds_lock
from decisions.models import Project


def decision(id, **fields):
    return {"type": "decision", "id": id, "what": f"About {id}"} | fields


def ledger(*lines):
    return {"a.jsonl": "\n".join(map(json.dumps, lines)).encode()}


def import_beside(project, files, write):
    """Calls `write` just before each lock. Returns whether each try was made under the lock."""
    tries = []

    def progress(share):
        if share == 1:
            tries.append(holds_lock())
            if not holds_lock():
                write(len(tries))

    read = read_files(files, Choices())
    with locked_import(project, read, Choices(), user=None, progress=progress) as prepared:
        list(prepared.entries.write())
    assert verify(project).seq == project.entries.count()
    live = derived(project)
    rebuild(project)
    assert derived(project) == live
    return tries


def derived(project):
    return (
        list(project.records.order_by("seq").values()),
        sorted(project.links.values_list("seq", "day", "kind", "source", "target")),
        sorted(project.counters.values_list("prefix", "last")),
    )


def test_an_unrelated_write_costs_no_second_try(api, monkeypatch):
    monkeypatch.setattr(records, "_BATCH_ITEMS", 2)
    append(api.project, [decision("OLD", supersedes="A-4")], user=None)
    files = ledger(
        decision("A-1", supersedes="A-3", review_on="2030-01-01"),
        decision("A-2", supersedes="OLD", why="Tab\t, \\N and \\."),
        decision("A-3"),
        decision("A-4"),
        decision("IRP-2020-01-01-007"),
    )
    assert import_beside(api.project, files, lambda n: api.decide("Meanwhile")) == [False]
    assert {api.status(id) for id in ("OLD", "A-3", "A-4")} == {"superseded"}
    assert api.get("/entries/2")["what"] == "Meanwhile"


def test_a_line_that_arrived_meanwhile_is_not_added_twice(project):
    def write(n):
        append(project, [json.dumps({"what": "No id"})] * (n == 1), user=None)

    assert import_beside(project, ledger({"what": "No id"}, decision("A-1")), write) == [False] * 2
    assert project.entries.count() == 2


def test_an_id_taken_meanwhile_stops_the_import(project):
    def write(n):
        append(project, [decision("A-1", why="Theirs")], user=None)

    with pytest.raises(Refusal, match="A-1"):
        import_beside(project, ledger(decision("A-1"), decision("A-2")), write)
    assert project.entries.count() == 1


def test_an_import_ends_although_others_keep_taking_its_fresh_ids(api):
    files = {"a.csv": b"Decision\nRent vans\n"}
    tries = import_beside(api.project, files, lambda n: api.decide(f"Meanwhile {n}"))
    assert tries == [False, False, True]
    assert len({entry["id"] for entry in api.get("/entries")["entries"]}) == 3


def test_a_time_zone_changed_meanwhile_counts(project):
    def write(n):
        Project.objects.update(timezone="Asia/Tokyo", revision=9)

    import_beside(project, ledger(decision("A-1", timestamp="2025-01-01T23:00:00Z")), write)
    assert str(project.records.get().decided_on) == "2025-01-02"


def test_a_line_past_the_limit_is_skipped_and_the_next_keeps_its_number(load, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 80)
    padded = " " * 200 + json.dumps(decision("A-2")) + " " * 300
    report = load(decision("A-0"), decision("A-1", why="x" * 500), padded, "[]")
    assert "Skipped line 2: It is longer" in report
    assert "Skipped line 4" in report
    assert "Added 2" in report


def test_links_past_the_limit_are_refused(load, monkeypatch):
    monkeypatch.setattr(limits, "LINKS", 2)
    with pytest.raises(Refusal, match="more than 2 links"):
        load(decision("A-1", amends=["B", "C", "D"]))
