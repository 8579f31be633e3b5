"""Logs in people's own words, from the command to the ledger."""

import io
from datetime import date

import pytest
from django.core.management import CommandError, call_command

from decisions.models import Project

pytestmark = pytest.mark.django_db


def imported(path, *flags):
    out = io.StringIO()
    call_command("create_project", "p", stdout=io.StringIO())
    call_command("import_ledger", "p", str(path), *flags, stdout=out)
    return Project.objects.get(slug="p"), out.getvalue()


def in_force(project):
    records = project.records.in_force().filter(type="decision")
    return sorted(str(record.decided_on) for record in records)


def test_the_flag_says_what_a_status_means(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("Decision,Status,Date\nRent vans,Green,2026-01-05\nBuy vans,Red,2026-01-06\n")
    project, said = imported(log, "--status", "green=in_force", "--status", "Red=rejected")
    assert in_force(project) == ["2026-01-05"] and "unknown" not in said
    with pytest.raises(CommandError, match="WORD=STATUS"):
        call_command("import_ledger", "p", str(log), "--status", "Green=lovely")


def test_a_ledger_s_written_date_is_read_and_its_line_is_kept(tmp_path):
    written = ["5 Mar 2026", "23/03/2026", "03/04/2026"]
    line = '{{"type":"decision","id":"V-{}","what":"Rent vans","timestamp":"{}"}}\n'
    log = tmp_path / "ledger.jsonl"
    log.write_text("".join(line.format(n, day) for n, day in enumerate(written)))
    project, said = imported(log)
    records = list(project.records.order_by("seq"))
    assert [r.decided_on for r in records] == [date(2026, 3, 5), date(2026, 3, 23), None]
    assert [r.fields["timestamp"] for r in records] == written
    assert said.count("is not a date") == 1


@pytest.mark.parametrize(
    ("name", "days", "links"),
    [
        ("superseded-in-part", "01-12 02-03 03-20 04-14", ["amends", "amends"]),
        ("mention-of-another", "02-03 03-20", ["rests_on", "supersedes"]),
        ("mention-wrapped", "02-03 03-20", ["supersedes"]),
        ("adr-french", "02-03", []),
        ("adr-german", "02-03", []),
        ("log-german.csv", "01-23", []),
        ("date-with-remark", "01-12", []),
        ("date-range.csv", "03-02", []),
        ("ledger-dates.jsonl", "01-12", []),
        ("wrapped-link", "02-03", ["supersedes"]),
    ],
)
def test_sample_logs(samples, name, days, links):
    project, said = imported(samples / "logs" / name)
    assert in_force(project) == [f"2026-{day}" for day in days.split()]
    between_decisions = project.links.filter(kind__in=["amends", "rests_on", "supersedes"])
    assert sorted(between_decisions.values_list("kind", flat=True)) == links
    assert "Note on" not in said


def test_the_sample_with_a_longer_decision_heading(samples):
    project, _ = imported(samples / "logs/decision-heading")
    assert project.records.get().fields["why"] == "We open at six.\n\nCommuters pass early."
