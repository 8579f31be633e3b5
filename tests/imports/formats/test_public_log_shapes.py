"""Shapes that public logs have, and that were once misread without a word."""

from decisions.imports.formats.detect import read_files
from decisions.imports.formats.doubts import add_doubts
from decisions.imports.formats.records import Choices

VANS = "# Rent vans\n\n## Status\n\n{}\n\n## Decision\n\nWe rent two vans.\n"


def read(files, **choices):
    log = read_files({name: text.encode() for name, text in files.items()}, Choices(**choices))
    add_doubts(log)
    return log


def titles(log):
    return [record.fields["what"] for record in log.records]


def doubts(log):
    return [[doubt.field for doubt in record.doubts] for record in log.records]


def test_the_sentence_above_a_labelled_rationale_is_the_decision():
    page = (
        "# Decision log\n\n## D-1 Fleet\nRent two vans for the winter.\n\nRationale:\n- cheap\n\n"
        "## D-2 Where the night shift parks\nPark behind the depot.\n\nRationale:\n- it is lit\n"
    )
    log = read({"log.md": page})
    assert titles(log)[0] == "Fleet: Rent two vans for the winter."
    assert log.records[1].fields["why"] == "Park behind the depot.\n\n- it is lit"


def test_plain_headings_are_doubted_until_the_split_is_chosen():
    page = {"DECISIONS.md": "# Depot\n\n## The upshot\n\nWe rent.\n\n## Why not buy\n\nCost.\n"}
    assert [doubt.field for doubt in read(page).doubts] == ["record"]
    assert read(page, split="heading").doubts == []


def test_a_row_without_a_date_is_doubted_if_another_date_column_has_one():
    rows = "uid,Decision,Date,Timestamp\nV1,Rent vans,2025-01-02,\nV2,Buy fuel,,2025-01-03T09:00Z\n"
    log = read({"log.csv": rows})
    assert [record.id for record in log.records] == ["V1", "V2"]
    assert doubts(log) == [[], ["date"]]


def test_a_network_address_is_no_date():
    assert doubts(read({"0001-net.md": "# Use one network\n\nRange: 10.1.2.3/16\n"})) == [[]]


def test_updated_by_a_record_is_an_amendment_and_by_a_person_is_not():
    log = read(
        {
            "0001-vans.md": VANS.format("Accepted, updated by [fuel](0002-fuel.md)"),
            "0002-fuel.md": "# Buy diesel\n\nStatus: Accepted\n\nUpdated by Kim after ADR 3.\n",
            "0003-tyres.md": "# Fit winter tyres\n\nStatus: Accepted\n",
        }
    )
    assert [record.links for record in log.records] == [{}, {"amends": ["0001-vans.md"]}, {}]
    assert {record.status for record in log.records} == {"in_force"}


def test_the_last_step_of_a_status_history_is_offered():
    [record] = read({"0001-vans.md": VANS.format("Draft, 2025-01-02; Approved 2025-02-03")}).records
    assert record.status == "proposed"
    assert [doubt.suggestion for doubt in record.doubts] == ["in_force"]


def test_a_title_below_a_heading_called_title_is_read():
    page = "# Title\n\n{}\n\n## Decision\n\nTwo of them.\n"
    log = read({"0.md": page.format("Title of this decision"), "1.md": page.format("Rent vans")})
    assert titles(log)[1] == "Rent vans"
    assert doubts(log) == [["record"], []]


def test_a_repository_s_templates_are_skipped_and_a_record_without_a_suffix_is_read():
    names = ["DR_Template.md", "x/ISSUE_TEMPLATE/bug.md", "x/PULL_REQUEST_TEMPLATE.md"]
    log = read(dict.fromkeys([*names, "0001-vans.md", "0002_vans"], VANS.format("Accepted")))
    assert [record.where for record in log.records] == ["0001-vans.md", "0002_vans"]
