"""Each parser of ours gives a result or a refusal, and what it let in can be shown and exported."""

import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from django.db import transaction

from conflicts.engine.training.memory_ledger import MemoryLedger
from conflicts.plan.verification import verify_plan
from conflicts.sweeps.tasks import request_sweep, run_in_process
from decisions.documents.uploads import apply_answers, save_questions, upload_files
from decisions.errors import Refusal
from decisions.exports.files import FORMATS, export
from decisions.imports.formats.dates import read_dates
from decisions.imports.formats.records import Choices
from decisions.imports.run import run_import
from decisions.ledger.integrity import verify
from decisions.search.filters import Filters
from irp_site.backups.file import checked_header
from tests.support.factories import ProjectFactory
from tests.support.mutations import AWKWARD, encoded, mutated

ADR = """---
status: superseded by [ADR-3](0003-vue.md)
date: 2024-03-01
deciders: [Design, Platform]
---
# 2. Use React

* Status: accepted
* Date: 3 March 2024

## Considered Options
* React
* Vue

## Decision Outcome
Chosen option: "React", because the team knows it. Amends [ADR-1](0001-web.md).
"""
SHEET = """ID;Type;Decision;Date;Status;Superseded by;Effort;Milestone;Depends on;Files
D-1;decision;"Bill monthly";31/01/2024;Superseded;D-2;;;;
D-2;decision;Bill yearly;1 Feb 2024;Accepted;;;;;
M-1;milestone;Launch;;;;;;;
T-1;task;Write invoices;;To do;;2,5;M-1;T-2;billing/**
T-2;task;Send invoices;;Done;;1;M-1;T-1;billing/mail.py
"""
DOCUMENT = """---
authority: 2
updated: 2024-03-01
tags: [limits]
supersedes: old.md
---
# Limits
- Users can keep up to 30 memos, as [the PRD](raw/PRD.md) and IRP-2024-01-01-001 say.
- Users can keep up to 50 memos. The launch is on 3 March 2027.

| Plan | Trial |
|---|---|
| Free | The free trial lasts 9 days |
"""
STATEMENTS = [
    "Keep between 1,000 and two thousand audit logs for at most 1.5 hours, at $50k per month",
    "The beta opens on Friday 3 March 2027 at 9:30, before Q2, and not only for admins",
    "Move the app from React v18.2 to Vue instead of Svelte; 'active' means 50% of 七十 days",
]


def exported(project, format):
    return b"".join(export(project, format, Filters()))


@pytest.mark.parametrize("name", ["jsonl", "current", "csv", "xlsx", "adr", "a.md", "a.csv"])
def test_importers(name, example, admin_client, chance, effort):
    good = {"a.md": ADR, "a.csv": SHEET}.get(name, "").encode() or exported(example, name)
    imported = 0
    for tried in range(100 * effort):
        if imported and tried >= 12 * effort:  # most damage to a workbook is refused
            break
        with transaction.atomic():
            project = ProjectFactory()
            with suppress(Refusal):
                list(run_import(project, {name: mutated(good, chance)}, Choices(), user=None))
            count = verify(project).seq
            imported += bool(count)
            verify_plan(project)
            exported(project, chance.choice(list(FORMATS)))
            entries = [f"entries/{chance.randint(1, count)}/"] if count else []
            for page in (chance.choice(["", "decisions/", "timeline/", "plan/"]), *entries):
                assert admin_client.get(f"/p/{project.slug}/{page}").status_code == 200
            transaction.set_rollback(True)
    assert imported, "every input was refused, so little was tried"


def test_documents_and_their_sweep(project, web, chance, effort):
    known = b"- Memo limit: 30 in PRD.md, 50 in a.md"
    for _ in range(25 * effort):
        files = {"a.md": DOCUMENT.encode(), "b.md": ADR.encode(), "conflicts/KNOWN.md": known}
        files = {path: mutated(text, chance) for path, text in files.items()}
        questions = upload_files(project, files, user=None).questions
        answers = dict.fromkeys(range(len(questions)), "revision")
        apply_answers(save_questions(project, questions), answers, user=None)
        sweep = request_sweep(project, since="all", user=None)
        run_in_process(sweep)
        assert sweep.status == "done", sweep.problems
        pages = [f"documents/{document.path}" for document in project.documents.all()]
        pages += [f"conflicts/{n}/{part}" for n in sweep.found for part in ("", "report/")]
        assert {web.get(f"/p/acme/{page}").status_code for page in pages} <= {200}


def test_statements(chance, effort):
    ledger = MemoryLedger()
    for statement in STATEMENTS:
        ledger.add(statement)
    for _ in range(300 * effort):
        text = mutated(chance.choice(STATEMENTS).encode(), chance).decode(errors="replace")[:2000]
        for match in ledger.check(text).matches:
            assert all(0 <= start < end <= len(text) for start, end in match.proposal_spans)


def test_dates(chance, effort):
    good = ["2024-03-01T09:30:00+02:00", "Fri 3rd of March 2024 at 9:30 pm", "31/12/24", "45352"]
    for _ in range(2000 * effort):
        text = mutated(encoded(chance.choice(good + AWKWARD)), chance).decode(errors="replace")
        [read] = read_dates([text], "day-first")
        assert not read or read[:4].isdecimal(), text


def test_a_backups_header(tmp_path, chance, effort):
    good = (Path(__file__).parents[1] / "backups/released/0.1.0.backup").read_bytes()
    header, _, rows = gzip.decompress(good).partition(b"\n")
    for _ in range(20 * effort):
        damaged = gzip.compress(mutated(header, chance) + b"\n" + rows, 1)
        (tmp_path / "file").write_bytes(chance.choice([damaged, mutated(good, chance)]))
        with suppress(Refusal):
            read = checked_header(tmp_path / "file")
            assert len(read.tables) <= len(json.loads(header)["tables"])
