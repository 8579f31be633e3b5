"""From pasted notes to the ledger, as a browser without scripts would go."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client
from django.utils import timezone

from conflicts.models import NotesDraft, PastedNotes
from conflicts.tasks import clear_old_notes
from decisions.limits import NOTES_CHARS, NOTES_DRAFTS, NOTES_LINES, WHAT_CHARS
from tests.proposals.test_carried_fields import Controls, newest
from tests.support.factories import ProjectFactory

URL, LINK = "/p/acme/from-notes/", "https://wiki.example/sync"
TRIAL, BILLING = "The free trial lasts 30 days", "Keep monthly billing"
NOTES = f"""Weekly sync
- Decision: {TRIAL} because buyers need longer
- Agreed: keep monthly billing
- Android first, <b>iOS</b> later
- Should support open on Sundays?
"""


class Drafts:
    def __init__(self, web, text=NOTES, **fields):
        self.web, self.url = web, web.post(URL, {"text": text} | fields).url
        self.rows = NotesDraft.objects.filter(notes=self.url.split("/")[-2]).order_by("pk")
        self.ids = [row.pk for row in self.rows if row.state == "open"]

    @property
    def page(self):
        return self.web.get(self.url).text

    def boxes(self):
        return Controls(self.page.replace('id="notes"', 'id="proposal"')).values

    def press(self, button, id, boxes=None, **typed):
        typed = {f"draft-{id}-{name}": value for name, value in typed.items()}
        return self.web.post(self.url, (boxes or self.boxes()) | typed | {button: id})


def test_each_decision_is_a_draft_with_its_line_and_its_warnings(api, web):
    api.decide("The free trial lasts 14 days")
    drafts = Drafts(web)
    assert [drafts.boxes()[f"draft-{id}-what"] for id in drafts.ids] == [TRIAL, BILLING]
    assert "Line 3</a> - Agreed: keep monthly billing" in drafts.page
    assert drafts.page.count("1 possible conflict") == 1
    assert "&lt;b&gt;iOS" in drafts.page
    assert api.project.entries.count() == 1


def test_keeping_records_what_was_seen_and_leaves_the_other_edits(api, web, owner):
    drafts = Drafts(web, where_decided=LINK, decided_on="2026-01-12")
    first, second = drafts.ids
    boxes = drafts.boxes() | {f"draft-{second}-why": "Small teams ask"}
    drafts.press("decision", first, boxes, domain="Pricing")
    entry = newest(api)
    assert (entry["what"], entry["why"], entry["domain"]) == (
        TRIAL,
        "Buyers need longer",
        "Pricing",
    )
    assert entry["context"] == {"Where it was decided": LINK}
    assert entry["timestamp"].startswith("2026-01-12")
    assert entry["confirmed_by"] == owner.username
    drafts.press("proposal", second)
    assert newest(api, "proposal")["why"] == "Small teams ask"
    assert "No draft is left" in drafts.page


def test_going_back_and_keeping_again_records_once(api, web):
    drafts = Drafts(web)
    first, before = drafts.ids[0], drafts.boxes()
    drafts.press("decision", first, before)
    drafts.press("decision", first, before)
    drafts.press("drop", first, before)
    drafts.press("proposal", first, before, what="Reworded")
    assert "already, so nothing was added" in drafts.page
    assert api.project.entries.count() == 1
    assert drafts.rows.get(pk=first).state == "kept"


def test_a_stale_tab_neither_overwrites_an_edit_nor_records_it_unseen(api, web):
    drafts = Drafts(web)
    (first, second), stale = drafts.ids, drafts.boxes()
    drafts.press("check", first, drafts.boxes() | {"where_decided": LINK}, why="Newer")
    assert drafts.press("drop", second, stale).status_code == 302
    page = drafts.press("decision", first, stale).text
    assert "edited in another tab" in page
    assert "Newer</textarea>" in page
    page = drafts.press("decision", first, stale, why="Mine").text
    assert "Another tab saved “Newer”" in page
    assert (drafts.rows.all()[0].why, drafts.rows.all()[0].notes.where_decided) == ("Newer", LINK)
    assert not api.project.entries.exists()
    drafts.press("decision", first, Controls(page.replace('id="notes"', 'id="proposal"')).values)
    assert (newest(api)["why"], *newest(api)["context"].values()) == ("Mine", LINK)


def test_a_page_may_save_over_its_own_edits(web):
    drafts = Drafts(web)
    boxes = drafts.boxes()
    for why in ("One", "Two"):
        drafts.press("check", drafts.ids[0], boxes, why=why)
    assert drafts.rows.all()[0].why == "Two"


def test_a_warning_that_is_not_settled_becomes_an_open_conflict(api, web):
    api.decide("The free trial lasts 14 days")
    drafts = Drafts(web)
    drafts.press("decision", drafts.ids[0])
    assert f"wait under Conflicts: {api.project.conflicts.get().name}" in drafts.page


def test_the_full_form_takes_a_verdict_and_leads_back(api, web):
    old = api.decide("The free trial lasts 14 days")
    drafts = Drafts(web, where_decided=LINK)
    url = drafts.press("full_form", drafts.ids[0], why="Edited").url
    boxes = Controls(web.get(url).text).values | {"record": "decision", "outcome-1": "withdraw"}
    assert web.post(url, boxes).url == drafts.url
    entry = newest(api)
    assert (entry["what"], entry["why"], entry["supersedes"]) == (TRIAL, "Edited", [old])
    assert entry["context"] == {"Where it was decided": LINK}
    assert "1 draft to look over" in drafts.page
    assert web.post(url, boxes).url == drafts.url
    assert "nothing was added" in web.post(url, boxes | {"what": "Other", "outcome-1": ""}).text
    assert api.project.records.filter(type="decision").count() == 2


def test_the_same_notes_again_are_decided_already_even_if_reworded(api, web, member):
    drafts = Drafts(web)
    assert Drafts(web).url == drafts.url
    drafts.press("decision", drafts.ids[0], what="Prospects get a month at no charge")
    drafts.press("proposal", drafts.ids[1])
    web.force_login(member(api.project, "contributor"))
    page = Drafts(web).page
    assert (page.count("Decided already"), page.count("Proposed already")) == (1, 1)


def test_a_decision_recorded_elsewhere_is_decided_already(api, web):
    api.decide(BILLING)
    assert Drafts(web).page.count("Decided already") == 1


def test_a_dropped_draft_and_a_missed_line_can_be_opened(web):
    drafts = Drafts(web)
    drafts.press("drop", drafts.ids[0])
    assert f"draft-{drafts.ids[0]}-what" not in drafts.boxes()
    drafts.press("open", drafts.ids[0])
    for _ in range(2):
        drafts.press("line", 4)
    assert drafts.rows.last().what == "Android first, <b>iOS</b> later"
    assert [drafts.press("line", n).status_code for n in (0, 99, "²")] == [404] * 3
    assert "3 drafts to look over" in drafts.page


def test_notes_without_a_decision_say_what_to_do(web):
    page = Drafts(web, "Churn is up a little.\nWho owns the survey?").page
    assert "No likely decision found" in page
    assert page.count(">Make a draft<") == 2


@pytest.mark.parametrize("what", ["", "x" * (WHAT_CHARS + 1), "a\0b"], ids=["none", "long", "nul"])
def test_a_bad_title_loses_nothing_and_can_be_dropped(api, web, what):
    drafts = Drafts(web)
    page = drafts.press("decision", drafts.ids[0], what=what, why="Typed here").text
    assert "Nothing was recorded" in page
    assert "Typed here" in page
    assert drafts.press("drop", drafts.ids[0], what=what).status_code == 302
    assert not api.project.entries.exists()


def test_a_draft_that_the_page_did_not_show_is_not_recorded(api, web):
    drafts = Drafts(web)
    assert drafts.press("decision", drafts.ids[0], {"where_decided": ""}).status_code == 400
    assert not api.project.entries.exists()


@pytest.mark.parametrize("text", ["x" * (NOTES_CHARS + 1), "x\n" * (NOTES_LINES + 1)], ids=len)
def test_too_much_is_refused_and_stays_in_the_box(web, text):
    page = web.post(URL, {"text": text}).text
    assert "Paste one part at a time" in page
    assert text in page


def test_many_decisions_are_not_all_checked_at_once(web):
    drafts = Drafts(web, "\n".join(f"Decision: Room {n} is shut" for n in range(NOTES_DRAFTS + 2)))
    assert "2 more likely decisions did not fit" in drafts.page
    unchecked = drafts.page.count("Not checked yet")
    asked = web.get(drafts.press("check", drafts.ids[-1]).url).text
    assert asked.count("Not checked yet") == unchecked - 1 > 0


def test_several_lines_in_the_title_are_offered_as_notes(web):
    offer = 'id="notes-offer" class="notice" role="status" >'
    assert offer not in web.post("/p/acme/propose/", {"what": TRIAL}).text
    assert offer in web.post("/p/acme/propose/", {"what": NOTES}).text
    assert "2 drafts" in web.post(URL, {"what": NOTES, "from_title": 1}, follow=True).text


def test_notes_are_their_authors_alone_and_stay_in_their_project(web, project, member, owner):
    drafts, colleague = Drafts(web), Client()
    colleague.force_login(member(project, "admin"))
    in_form = f"propose/?notes_draft={drafts.ids[0]}"
    ProjectFactory(slug="other").memberships.create(user=owner, role="admin")
    assert colleague.get(drafts.url).status_code == 404
    assert colleague.get(f"/p/acme/{in_form}").status_code == 404
    assert web.get(drafts.url.replace("acme", "other")).status_code == 404
    assert web.get(f"/p/other/{in_form}").status_code == 404


def test_notes_are_deleted_when_asked_or_after_a_week(web):
    old, unwanted, fresh = (Drafts(web, f"{NOTES}{n}") for n in range(3))
    PastedNotes.objects.filter(drafts=old.ids[0]).update(created_at=timezone.now() - timedelta(8))
    unwanted.press("delete", 1)
    clear_old_notes()
    assert [each.rows.all().exists() for each in (old, unwanted, fresh)] == [False, False, True]


def test_the_owner_that_the_notes_name_is_shown_and_recorded(api, web):
    drafts = Drafts(web, "Decision: Orders close at 6pm. Owner: Zoë")
    assert drafts.boxes()[f"draft-{drafts.ids[0]}-owner"] == "Zoë"
    drafts.press("decision", drafts.ids[0])
    assert newest(api)["owner"] == "Zoë"


@pytest.mark.parametrize(
    ("heading", "given", "day"),
    [
        ("Weekly sync, 29 Dec 2024", "", "2024-12-29"),
        ("# 2024-12-29 sync", "", "2024-12-29"),
        ("Weekly sync, 29 Dec 2024", "2024-12-30", "2024-12-30"),
        ("Weekly sync 03/04/2024", "", "None"),
        ("Plans for 1 March 2999", "", "None"),
        ("Plans for March 2024", "", "None"),
        ("Decision: close on 3 March 2024", "", "None"),
    ],
)
def test_the_day_in_the_heading_is_the_day_decided(api, web, heading, given, day):
    Drafts(web, f"{heading}\n- We agreed to bill monthly", decided_on=given)
    assert str(PastedNotes.objects.get().decided_on) == day


def migrate_conflicts(name):
    connection.check_constraints()  # PostgreSQL alters no table that has deferred checks
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes("conflicts")
    return executor.migrate([("conflicts", name)] if name else latest).apps


def test_drafts_stored_before_the_whole_notes_were_kept_still_open(api, web, monkeypatch):
    # SQLite cannot turn foreign keys off inside the test's transaction. They are deferred anyway.
    monkeypatch.setattr(connection, "disable_constraint_checking", lambda: True)
    drafts = Drafts(web)
    notes_id = drafts.rows[0].notes_id
    NotesDraft.objects.all().delete()
    old_drafts = migrate_conflicts("0011_former_wording").get_model("conflicts", "NotesDraft")
    for line, state, kind, what in [
        (2, "open", "decision", TRIAL),
        (3, "open", "question", "Opened by hand"),
        (4, "kept", "decision", BILLING),
        (5, "dropped", "decision", "Sell vouchers"),
        (7, "left_out", "decision", "One too many"),
        (8, "left_out", "action", "Send the deck"),
    ]:
        quotes = [[line, f"Said on {line}"]]
        old_drafts.objects.create(
            notes_id=notes_id, state=state, kind=kind, quotes=quotes, what=what, why="Edited"
        )
    migrate_conflicts(None)
    assert list(drafts.rows.values_list("state", "what", "why")) == [
        ("open", TRIAL, "Edited"),
        ("open", "Opened by hand", "Edited"),
        ("kept", BILLING, "Edited"),
        ("dropped", "Sell vouchers", "Edited"),
        ("left_out", "One too many", "Edited"),
    ]
    # The task is no longer a row, but its line is still there to make a draft of.
    assert PastedNotes.objects.get().text.split("\n")[5:] == ["", "Said on 7", "Said on 8"]
    drafts.rows.filter(state="kept").delete()  # it has no entry in this ledger
    assert "Said on 8" in drafts.page
    drafts.press("decision", drafts.rows.get(what=TRIAL).pk)
    assert (newest(api)["what"], newest(api)["why"]) == (TRIAL, "Edited")
