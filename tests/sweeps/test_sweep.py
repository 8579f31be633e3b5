import re
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from conflicts.models import Evidence, Sweep
from conflicts.sweeps.tasks import look_for_sweeps, request_sweep, run_in_process
from decisions.documents.store import save_document
from decisions.ledger.append import append
from tests.support.chat_stand_in import NO_CONFLICT, conflict_reply, stand_in
from tests.support.factories import ProjectFactory

VAULT = {
    "raw/PRD.md": """---
authority: 3
tags: [limits]
---
# Memo app

## Features

Users can keep up to 30 memos. Guests cannot export memos.

- The beta launches on 3 March.
- An active user is someone who wrote a memo this week.
- Send a weekly digest email.
- Archived memos are erased once the retention period ends.
- Sharing follows [the sharing decision](decisions/09.md).
- The icon colour is to be decided later.

```
Users can keep up to 99 memos.
```
""",
    "raw/decisions/12.md": "---\nauthority: 2\n---\n# Limits\n\nUsers can keep up to 50 memos.\n",
    "raw/decisions/13.md": "# Export\n\nGuests can export\nmemos.\n\n"
    "The beta launches on 14 April.\n",
    "raw/decisions/14.md": "# Mail\n\nDrop the weekly digest email.\n\n"
    "The retention period is TBD.\n",
    "raw/decisions/15.md": "# Cache\n\nCache the memo list. Details to be settled in code.\n",
    "wiki/terms.md": "| Term | Definition |\n|---|---|\n"
    "| Active user | Anyone with a paid seat |\n",
    "wiki/plans.md": "## Free plan\n\nUploads are limited to 5 MB.\n\n"
    "## Paid plan\n\nUploads are limited to 50 MB.\n",
    "wiki/progress.md": "Users can keep up to 10 memos.\n",
    "wiki/old.md": "---\nstatus: superseded\n---\nUsers can keep up to 20 memos.\n",
    "wiki/other.md": "---\ntags: [legal]\n---\nThe icon colour is to be decided later.\n",
}


def put(api, files):
    for path, text in files.items():
        api.ok("PUT", f"/documents/{path}", {"text": text})


def sweep(api, **body):
    return api.ok("POST", "/sweeps", body)


def test_a_sweep_by_meaning_of_little_or_nothing_finishes(api, models):
    api.configure(check_method="meaning")
    sweep(api)
    api.decide("Loans last three weeks")
    sweep(api)
    put(api, {"empty.md": "# Nothing yet"})
    sweep(api, since="all")
    assert api.get("/conflicts")["conflicts"] == []


def rows(api, kind="number"):
    return [
        [(row["position"], row["source"]) for row in conflict["evidence"]]
        for conflict in api.get("/conflicts", kind=kind)["conflicts"]
    ]


def test_the_vault_yields_each_type_once_and_a_second_sweep_nothing(api):
    put(api, VAULT)
    sweep(api)
    found = api.get("/conflicts", origin="sweep")["conflicts"]
    assert sorted(conflict["kind"] for conflict in found) == [
        "contradiction",
        "number",
        "orphaned_reference",
        "reversal",
        "terminology",
        "timeline",
        "underspecified",
    ]
    assert sweep(api, since="all")["conflicts"] == []
    assert api.get("/conflicts")["conflicts"] == found
    assert (api.get("/metrics", origin="sweep")["warnings"], api.get("/entries")["count"]) == (7, 0)


def test_moved_lines_and_more_evidence_join_the_same_conflict(api):
    put(api, {"a.md": "Users can keep up to 30 memos.", "b.md": "Users can keep up to 50 memos."})
    sweep(api)
    put(
        api,
        {"a.md": "# Intro\n\nUsers can keep up to 30 memos.", "c.md": "Keep up to fifty memos."},
    )
    put(api, {"d.md": "Users can keep up to 70 memos."})
    sweep(api)
    assert rows(api) == [[("A", "a.md:3"), ("B", "b.md:1"), ("B", "c.md:1"), ("C", "d.md:1")]]
    api.ok("POST", "/conflicts/1/judgments", {"outcome": "withdraw", "rationale": "Edit a.md"})
    assert sweep(api)["conflicts"] == []


def test_targets_are_never_widened(api, project):
    long_ago = timezone.now() - timedelta(days=30)
    for name, count in (("a.md", 30), ("b.md", 50)):
        save_document(project, name, f"Keep up to {count} memos.", user=None, changed_at=long_ago)
    put(api, {"new.md": "The beta launches in May."})
    api.decide("The beta launches in June")
    sweep(api)
    assert (rows(api), len(rows(api, "timeline"))) == ([], 1)
    assert api.send("POST", "/sweeps", {"paths": ["absent.md"]}).status_code == 400
    assert len(sweep(api, paths=["a.md"])["conflicts"]) == 1


def test_a_new_decision_meets_the_older_documents(api, project, web, run_jobs):
    long_ago = timezone.now() - timedelta(days=30)
    save_document(project, "a.md", "The trial lasts 30 days.", user=None, changed_at=long_ago)
    said = ["The trial lasts 14 days", "Keep 30 memos", "Keep 50 memos"]
    append(project, [{"type": "decision", "what": what} for what in said], user=None)
    api.configure(weekly_sweep=True)
    look_for_sweeps()
    run_jobs()
    assert [row[1] for [_, row] in rows(api)] == ["a.md:1"]
    assert "3 new or changed decisions" in web.get("/p/acme/sweeps/").text
    assert sweep(api, since="2999-01-01")["targets"] == 0


def test_what_the_wording_leaves_unsure_is_worth_a_look_and_passes_the_gate(api):
    put(
        api,
        {"a.md": "Cards can be frozen in the app.", "b.md": "Check that the card is not frozen."},
    )
    result = sweep(api)
    assert (result["conflicts"], len(result["worth_a_look"])) == ([], 1)
    assert api.get("/gate")["passed"]


def test_documents_with_unrelated_tags_are_kept_apart_only_on_request(api):
    tagged = "---\ntags: [{}]\ndoc_type: {}\n---\nKeep up to {} memos."
    put(api, {"a.md": tagged.format("web", "prd", 30), "b.md": tagged.format("ios", "faq", 50)})
    assert sweep(api, same_tags=True)["conflicts"] == []
    [found] = sweep(api)["conflicts"]
    put(api, {"b.md": tagged.format("ios", "prd", 50)})
    assert sweep(api, same_tags=True)["seen_again"] == [found]


@pytest.mark.parametrize("in_browser", [True, False])
def test_a_known_mismatch_suppresses_only_its_match(api, web, in_browser):
    put(api, VAULT)
    known = "Memo limit: 30 in raw/PRD.md, 50 in raw/decisions/12.md"
    if in_browser:
        web.post("/p/acme/sweeps/", {"text": known})
    else:
        put(api, {"conflicts/KNOWN.md": f"# Known\n\n- {known}\n"})
    assert (len(sweep(api)["conflicts"]), rows(api)) == (6, [])


def test_citing_a_replaced_decision_is_orphaned_unless_told_as_history(api):
    old = api.decide("Bill monthly")
    api.decide("Bill yearly", supersedes=old)
    put(api, {"a.md": f"Invoices follow {old}.", "b.md": f"We previously followed {old}."})
    sweep(api)
    assert rows(api, "orphaned_reference") == [[("A", "a.md:1")]]


def test_a_link_that_spells_a_nul_is_reported_as_written(api):
    put(api, {"a.md": "Invoices follow [the rules](rules%00.md)."})
    sweep(api)
    assert api.project.conflicts.get().subject == "Reference to rules%00.md"


def test_a_report_has_the_agreed_form(api, web, command, tmp_path):
    api.configure(timezone="Pacific/Auckland")
    put(api, {"raw/PRD.md": VAULT["raw/PRD.md"], "b.md": "Users can keep up to 50 memos | notes."})
    command("sweep", "acme", "--out", tmp_path, "b.md")
    [path] = tmp_path.iterdir()
    local = api.project.conflicts.get().created_at.astimezone(api.project.zone)
    assert path.name == f"CONFLICT-001_{local:%Y-%m-%d_%H%M}.md"
    title, facts, question, table, proposal = path.read_text().split("\n\n")
    assert title.startswith("# CONFLICT-001 · ")
    assert re.fullmatch(
        r"\*\*Type\*\* number · .* \*\*Status\*\* open · \*\*Tags\*\* limits", facts
    )
    assert question.startswith("> **Judgment question** — ")
    assert '| "Users can keep up to 30 memos." | `raw/PRD.md:9` · authority 3 |' in table
    assert r"memos \| notes" in table
    assert proposal.startswith("**Proposal** — ")
    assert web.get("/p/acme/conflicts/1/report/").text == path.read_text()


_SAID = ["Keep up to **30** memos.", "Keep up to\n50 memos.", "Never keep memos!", "See [x](x.md)."]
_WRAPS = [
    "{}",
    "- {}",
    "> {}",
    "1. Intro. {}",
    "| a | b |\n|-|-|\n| c | {} |",
    "\t{}",
    "# T\r\n{}",
    "\u2028{}",
]
documents = st.lists(
    st.builds(str.format, st.sampled_from(_WRAPS), st.sampled_from(_SAID)), min_size=1, max_size=4
).flatmap(lambda blocks: st.sampled_from(["\n", "\n\n", " "]).map(lambda gap: gap.join(blocks)))


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "---\na: b\n---\n"]), documents), min_size=4, max_size=6
    )
)
def test_every_quote_is_in_its_source_at_that_line(db, texts):
    project = ProjectFactory()
    for number, (front, text) in enumerate(texts):
        save_document(project, f"{number % 3}.md", front + text, user=None)
        run_in_process(request_sweep(project, user=None))
        for row in Evidence.objects.filter(document__project=project).exclude(line=0):
            assert row.quote in row.document.current.text.split("\n")[row.line - 1]
            assert row.source == f"{row.document.path}:{row.line}"


def test_an_interrupted_sweep_runs_again(api, project, run_jobs):
    put(api, VAULT)
    request_sweep(project, user=None)
    Sweep.objects.update(status="running", attempts=1)
    look_for_sweeps()
    run_jobs()
    assert project.conflicts.count() == 0
    Sweep.objects.update(beat_at=timezone.now() - timedelta(minutes=5))
    look_for_sweeps()
    run_jobs()
    assert (Sweep.objects.get().status, project.conflicts.count()) == ("done", 7)


def test_the_second_readers_findings_have_their_own_origin(api, settings):
    put(api, {"a.md": "Memo sync runs on the device.", "b.md": "Memo sync runs in our cloud."})

    def answer(a, b):
        return conflict_reply("contradiction", a, b) if "device" in a else NO_CONFLICT

    with stand_in(answer) as reader:
        settings.READER_URL, settings.READER_MODEL = reader.url, "any"
        assert (len(sweep(api)["conflicts"]), sweep(api)["conflicts"]) == (1, [])
        asked = len(reader.requests)
        api.check("Memo sync runs nowhere")
        assert len(reader.requests) == asked
    assert api.get("/metrics", origin="model")["warnings"] == 1
    assert api.get("/metrics", origin="sweep")["warnings"] == 0
