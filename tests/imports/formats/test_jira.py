import pytest

from tests.imports.formats.test_sheets import log_of

HEADER = "Summary,Issue key,Issue id,Issue Type,Status,Resolution"


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ("Closed,Fixed", "in_force"),
        ("Done,", "in_force"),
        ("Done,Won’t Do", "rejected"),
        ("Resolved,Duplicate", "rejected"),
        ("Rejected,Done", "rejected"),
        ("Done,Declined", "rejected"),
        ("In Progress,Unresolved", "proposed"),
        ("Done,Amber", "proposed"),
        ("Amber,Done", "proposed"),
    ],
)
def test_resolution_and_status_decide_together(cells, status):
    log = log_of(f"{HEADER}\nRent vans,VAN-1,10001,Task,{cells}\n")
    assert log.records[0].status == status
    assert [d.source for d in log.records[0].doubts] == ["Amber"] * ("Amber" in cells)


def test_every_column_finds_its_field():
    log = log_of(
        f"{HEADER},Assignee,Created,Last Viewed,Labels,Labels,Labels,Description\n"
        "Rent vans,VAN-1,10001,Decision,Done,Done,Ana,03/Feb/27 3:15 PM,today,fleet,,cost,Cheaper\n"
        "Flat tyre,VAN-2,10002,Bug,Done,Done,,,,,,,\n"
    )
    (record,) = log.records
    assert (record.id, log.skipped[0].where) == ("VAN-1", "row 3")
    assert record.fields == {
        "what": "Rent vans",
        "why": "Cheaper",
        "timestamp": "2027-02-03",
        "owner": "Ana",
        "tags": ["fleet", "cost"],
        "context": {"Issue id": "10001", "Issue Type": "Decision", "Resolution": "Done"},
    }


def test_an_export_without_summaries_still_heeds_resolutions():
    (record,) = log_of("Issue key,Status,Resolution,Description\nV-1,Done,Invalid,Vans\n").records
    assert (record.fields["what"], record.status) == ("Vans", "rejected")


def test_an_export_in_french():
    done, waiting = log_of(
        "Résumé,Clé de ticket,Type de ticket,État,Résolution,Création,Description\n"
        "Louer,VAN-1,Tâche,Terminé(e),Terminé,15/juil./25 5:50 PM,Moins cher\n"
        "Vendre,VAN-2,Tâche,À faire,,05/août/25 2:47 PM,\n"
    ).records
    assert (done.status, done.fields["timestamp"]) == ("in_force", "2025-07-15")
    assert (waiting.status, waiting.fields["timestamp"]) == ("proposed", "2025-08-05")
