"""Uploading a log again after it was renumbered, reordered, renamed or read differently."""

import random
from dataclasses import dataclass

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from decisions.imports.formats.records import Choices
from decisions.imports.run import run_import
from decisions.imports.similarity import Unclear
from decisions.ledger.integrity import verify


def upload(project, files, **choices):
    """Returns the import's plan."""
    encoded = {name: text.encode() for name, text in files.items()}
    *_, (plan, _) = run_import(project, encoded, Choices(**choices), user=None)
    return plan


def sheet(*rows, head="ID,Decision"):
    return {"log.csv": "\n".join([head, *rows])}


def adr(title, reason, day="2025-01-05", status="Accepted"):
    return f"# {title}\n\nDate: {day}\n\n## Status\n\n{status}\n\n## Context\n\n{reason}\n"


def in_force(project):
    return sorted(record.title for record in project.records.in_force())


def test_a_row_inserted_at_the_top_renumbers_the_rest_and_adds_only_itself(project):
    upload(project, sheet("1,Rent two vans", "2,Rent two bikes"))
    renumbered = sheet("1,Rent two halls", "2,Rent two vans", "3,Rent two bikes")
    plan = upload(project, renumbered)
    assert (len(plan.new), plan.repeats) == (1, 2)
    assert "row 3: 2 is already here as 1, so it is not added again." in map(str, plan.warnings)
    assert not upload(project, renumbered).new
    upload(project, sheet("1,Rent two halls", "2,Rent two red vans", "3,Rent two bikes"))
    assert in_force(project) == ["Rent two bikes", "Rent two halls", "Rent two red vans"]


def test_a_new_row_may_replace_the_row_whose_number_it_took(project):
    head = "ID,Decision,Supersedes"
    upload(project, sheet("D-1,Rent vans,", head=head))
    renumbered = sheet("D-1,Buy trucks,D-2", "D-2,Rent vans,", head=head)
    upload(project, renumbered)
    assert in_force(project) == ["Buy trucks"]
    assert sorted(project.records.values_list("number", flat=True)) == [1, 2]
    assert not upload(project, renumbered).new


def test_renumbering_does_not_bring_back_what_was_retired_here(api):
    upload(api.project, sheet("1,Rent vans", "2,Sell soup"))
    api.ok("POST", "/decisions/1/retire", {"reason": "Sold"})
    assert not upload(api.project, sheet("1,Sell soup", "2,Rent vans")).new


@pytest.mark.parametrize("ids", [["", "", ""], ["ID,", "1,", "2,"]])
@pytest.mark.parametrize("other", ["Wording", "Reason"])
def test_correcting_the_decision_column_replaces_each_row(project, ids, other):
    head, *rows = map(str.__add__, ids, [f"Title,{other}", "Fleet,Rent vans", "Menu,Sell soup"])
    files = sheet(*rows, head=head)
    for header, expected in [("Title", ["Fleet", "Menu"]), (other, ["Rent vans", "Sell soup"])] * 2:
        columns = {"Title": ""} | {header: "what"}
        upload(project, files, columns=columns)
        assert in_force(project) == expected
        assert not upload(project, files, columns=columns).new
    assert set(project.records.values_list("number", flat=True)) == {1, 2}


@pytest.mark.parametrize("day", ["2025-01-05", "2026-06-01"])
@pytest.mark.parametrize(
    "titles",
    [
        ("Use PostgreSQL", "Keep events in ClickHouse"),
        ("Use PostgreSQL as the database", "Use MongoDB as the database"),
        ("Database", "Database"),
    ],
)
def test_another_folders_file_of_the_same_name_is_asked_about(project, titles, day):
    first = {"0002-database.md": adr(titles[0], "Orders need transactions.")}
    second = {"0002-database.md": adr(titles[1], "Analytics outgrew one machine.", day)}
    upload(project, first)
    with pytest.raises(Unclear, match=r"has the same file name as .*--unclear"):
        upload(project, second)
    upload(project, second, answers={"": "new"})
    for folder in (first, second):
        assert not upload(project, folder).new
        assert upload(project, {name: f"{text}\nMore.\n" for name, text in folder.items()}).new
        assert in_force(project) == sorted(titles)


def test_a_link_leads_to_the_file_in_its_own_folder(project, web):
    for topic in ("orders", "events"):
        folder = {
            "0001-intro.md": adr(f"Log {topic}", f"See [{topic}](0002-database.md)."),
            "0002-database.md": adr(f"Store {topic}", topic),
        }
        upload(project, folder, answers={"": "new"})
    for seq in (1, 3):
        assert (
            f'href="/p/acme/entries/{seq + 1}/"'
            in web.get(f"/p/acme/entries/{seq}/").context["body"]
        )


def test_the_preview_asks_about_a_file_of_the_same_name(project, web, run_jobs):
    upload(project, {"0002-database.md": adr("Use PostgreSQL", "Orders need transactions.")})
    file = SimpleUploadedFile("0002-database.md", adr("Keep events in Kafka", "Volume.").encode())
    url = web.post("/p/acme/import/", {"files": file}).url
    page = web.get(url, follow=True).text
    assert "It has the same file name as “Use PostgreSQL”" in page and 'id="confirm"' not in page


def test_a_proposal_revised_here_is_not_added_again_when_its_row_is_accepted(api):
    head = "ID,Decision,Status"
    upload(api.project, sheet("P-1,Try bikes,Proposed", head=head))
    api.decide("Try cargo bikes", type="proposal", supersedes="P-1")
    assert not upload(api.project, sheet("P-1,Try bikes,Proposed", head=head)).new
    upload(api.project, sheet("P-1,Try bikes,Accepted", head=head))
    assert (in_force(api.project), api.found(status="proposed")) == (["Try bikes"], [])


@dataclass
class Row:
    what: str
    why: str
    day: str
    status: str = "Accepted"


_VERBS, _THINGS = ("Rent", "Buy", "Paint", "Insure"), ("vans", "bikes", "ovens", "halls", "tills")
_STATUSES = ("Accepted", "Accepted", "Proposed", "Rejected", "Deprecated")


def _as_files(rows, form, chance):
    if form == "adr":
        stem = chance.choice(["record", "decision"])
        return {
            f"{n:04}-{stem}.md": adr(row.what, row.why, row.day, row.status)
            for n, row in enumerate(rows, 1)
        }
    is_numbered = form == "ids" or (form == "either" and chance.random() < 0.5)
    lines = ["ID," * is_numbered + "Decision,Reason,Date,Status"]
    for n, row in enumerate(rows, 1):
        lines.append(f"D-{n}," * is_numbered + f"{row.what},{row.why},{row.day},{row.status}")
    return {f"log-{chance.randrange(9)}.csv": "\n".join(lines)}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", ["ids", "no ids", "either", "adr"])
def test_what_is_in_force_follows_the_log_through_any_changes(project, form, seed):
    chance = random.Random(f"{form} {seed}")
    unused = [
        Row(f"{verb} two {thing}", f"{verb}{thing} cheaper{verb}{thing}", f"2025-01-1{n % 3}")
        for n, (verb, thing) in enumerate((v, t) for v in _VERBS for t in _THINGS)
    ]
    chance.shuffle(unused)
    rows = [unused.pop() for _ in range(4)]
    for turn in range(7):
        files = _as_files(rows, form, chance)
        try:
            upload(project, files)
        except Unclear as unclear:
            answers = {
                q.where: "edit" if q.what.split()[:3] == q.held_what.split()[:3] else "new"
                for q in unclear.questions
            }
            upload(project, files, answers=answers)
        assert in_force(project) == sorted(row.what for row in rows if row.status == "Accepted")
        assert not upload(project, files).new
        for change in chance.sample(["shuffle", "insert", "edit", "status"], 2):
            if change == "shuffle":
                chance.shuffle(rows)
            elif change == "insert":
                rows.insert(chance.randrange(len(rows)), unused.pop())
            elif change == "edit":
                row = chance.choice(rows)
                row.what = " ".join([*row.what.split()[:3], f"by{turn}"])
            else:
                chance.choice(rows).status = chance.choice(_STATUSES)
    verify(project)
