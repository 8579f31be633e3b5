"""What a log turns down is not in force, however it says so."""

import pytest

from decisions.errors import BadInput
from decisions.exports import markdown
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Ambiguous, Choices, LogRecord


def read(name, text, **choices):
    return read_files({name: text.encode()}, Choices(**choices))


def standings(log):
    return {record.fields["what"]: record.status for record in log.records}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Outcome", ("Agreed", "Declined", "Mulling"), "in_force rejected proposed"),
        ("Signed off (Y/N)", ("Y", "N", ""), "in_force rejected proposed"),
        ("Genehmigt?", ("ja", "nein", "offen"), "in_force rejected proposed"),
        ("Rejected?", ("no", "yes", ""), "in_force rejected in_force"),
        ("Итог", ("Принято", "Отклонено", "Отменено"), "in_force rejected retired"),
        ("Implemented?", ("Yes", "No", "No"), "in_force in_force in_force"),
        ("Remark", ("Cheap", "Open", "Dropped calls are too common"), "in_force in_force in_force"),
    ],
)
def test_a_column_is_the_status_by_what_it_holds(header, cells, expected):
    rows = "".join(f"Rent van {n},{cell}\n" for n, cell in enumerate(cells))
    log = read("log.csv", f"Decision,{header}\n{rows}")
    assert list(standings(log).values()) == expected.split()


def test_a_persons_choice_wins_over_what_a_column_holds():
    sheet = "Decision,Approved?\nRent vans,No\n"
    assert read("a.csv", sheet, columns={"Approved?": ""}).records[0].status == "in_force"
    assert read("a.csv", sheet, statuses={"no": "proposed"}).records[0].status == "proposed"


@pytest.mark.parametrize(
    "page",
    [
        "# Decisions\n\n## 2025-01-02\n- Rent the vans\n- {}\n",
        "# Decisions\n\n## D-1: Rent the vans\nCheap.\n\n## D-2: {}\nNoisy.\n",
        "# Decisions\n\n| Decision | Why |\n|-|-|\n| Rent the vans | Cheap |\n| {} | Noisy |\n",
    ],
)
@pytest.mark.parametrize(
    ("marked", "status"),
    [("❌ {}", "rejected"), ("{} 🚫", "rejected"), (":x: {}", "rejected"), ("~~{}~~", "retired")],
)
def test_a_mark_takes_a_decision_out_of_force(page, marked, status):
    log = read("log.md", page.format(marked.format("Fly the drones")))
    assert standings(log) == {"Rent the vans": "in_force", "Fly the drones": status}


def test_marks_on_a_heading_or_part_of_an_item():
    page = (
        "# Decisions\n\n## Fleet\n- Show a ❌ beside late vans\n"
        "- <del>Fly drones</del> — the neighbours complained about the noise\n"
        "\n## 🚫 Things we turned down\n- Open a cafe\n"
    )
    assert list(standings(read("log.md", page)).values()) == ["in_force", "retired", "rejected"]
    assert standings(read("0002-a.md", "# 2. ❌ Fly drones\n\nNoisy.\n")) == {
        "Fly drones": "rejected"
    }


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda *args: b"".join(markdown.chunks(*args)), "Markdown export"),
        (markdown.digest, "digest"),
    ],
)
@pytest.mark.parametrize("file", ["a.md", "pasted"])
def test_our_exports_for_reading_are_refused_by_name(write, name, file):
    record = LogRecord("", {"what": "Rent vans", "why": "Cheap", "timestamp": ""}, id="D-1")
    with pytest.raises(BadInput, match=f"own {name}.*Excel, CSV"):
        read(file, write("Acme", [record]).decode().replace("\n", "\r\n"))


def test_every_list_of_a_yaml_file_is_read_or_named():
    log = read(
        "a.yaml",
        "decisions:\n- {title: Rent vans, deciders: [Ops, Legal]}\n"
        "rejected:\n- {title: Fly drones}\n- Open a cafe\nrisks:\n- {title: Snow}\n",
    )
    assert list(standings(log).values()) == ["in_force", "rejected", "rejected"]
    assert log.records[0].fields["owner"] == "Ops, Legal"
    assert [remark.where for remark in log.skipped] == ["list 'risks'"]


@pytest.mark.parametrize("label", ["Écarté", "Rejected"])
def test_a_discarded_option_keeps_its_label(label):
    entry = (
        "## D{} — Rent the vans\nThey are cheap.\n**{}: buy a fleet.** It costs far too much now.\n"
    )
    log = read("decisions.md", entry.format(1, label) + entry.format(2, label))
    assert f"{label}: buy a fleet. It costs" in log.records[0].fields["why"]


def test_a_dash_parts_an_item_from_its_reason():
    log = read("decisions.md", "- Rent the vans — they are cheap in winter.\n- Sell hot soup\n")
    said = [(record.fields["what"], record.fields["why"]) for record in log.records]
    assert said == [("Rent the vans", "they are cheap in winter."), ("Sell hot soup", "")]


def test_who_is_the_owner():
    assert read("a.csv", "Decision,Who\nRent vans,Ops\n").records[0].fields["owner"] == "Ops"


def test_dotted_dates_are_day_first_under_german_headers():
    log = read("a.csv", "Entscheidung;Datum\nWagen mieten;02.03.2025\n")
    assert log.records[0].fields["timestamp"] == "2025-03-02"
    for sheet in ("Decision;Date\nRent;02.03.2025\n", "Entscheidung;Datum\nMieten;02/03/2025\n"):
        with pytest.raises(Ambiguous):
            read("a.csv", sheet)
