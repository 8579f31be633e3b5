"""The preview shows what will be recorded, and its button records that."""

import json
import re
from copy import copy

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile

from decisions.imports import preview as imports_preview
from decisions.imports import review_preview

SHEET = (
    "Decision,Remark,Status,Date,Owner\n"
    "Rent vans,Cheap,Approved,03/04/2025,Ops\n"
    "Use drones,Noisy,Rejected,05/04/2025,\n"
    "Open a cafe,Busy,Blessed,06/04/2025,\n"
)


@pytest.fixture
def preview(api, web, run_jobs):  # noqa: C901
    class Preview:
        def __init__(self, content, name="log.csv"):
            file = SimpleUploadedFile(
                name, content.encode() if isinstance(content, str) else content
            )
            self.show(web.post("/p/acme/import/", {"files": file, "background": "1"}).url)

        def show(self, url):
            run_jobs()
            reply = web.get(url)
            if reply.status_code == 302:
                return self.show(reply.url)
            self.page = BeautifulSoup(reply.text, "html.parser").main
            self.text = " ".join(self.page.get_text(" ").split())
            assert not re.search(r"--[a-z]", self.text)
            return self

        def menu(self, label):
            if found := self.page.find("select", attrs={"aria-label": label}):
                return found
            return self.page.find(id=self.page.find("label", string=re.compile(label))["for"])

        def value(self, label):
            return self.menu(label).find("option", selected=True)["value"]

        def press(self, button, menus=None, **fields):
            form, sent = self.page.find("form", attrs={"data-updates": True}), {}
            chosen = {self.menu(label)["id"]: value for label, value in (menus or {}).items()}
            for field in form.select("input[type=hidden], input[checked], select"):
                own = field.find("option", selected=True) or field
                value = chosen.get(field.get("id"), own.get("value", "on"))
                sent.setdefault(field["name"], []).append(value)
            if name := form.find("button", string=re.compile(button)).get("name"):
                sent[name] = ""
            return self.show(web.post(form["action"], sent | fields).url)

        def correct(self, title, values, button="Apply"):
            """Fills in a record's inputs, by the start of their labels."""
            rows = [r for r in self.page.select("li:has(fieldset)") if title in r.span.text]
            names = {
                " ".join((label.span or label).text.split()): label.select_one("[name]")["name"]
                for label in rows[0].select("label")
            }
            sent = {
                next(name for label, name in names.items() if label.startswith(start)): value
                for start, value in values.items()
            }
            return self.press(button, **sent)

        def rows(self, name):
            rows = [copy(row) for row in self.page.select(f"[aria-labelledby={name}] li")]
            for part in (part for row in rows for part in row.select(".correct, .inputs")):
                part.extract()
            return [" ".join(row.get_text(" ").split()) for row in rows]

    return Preview


def test_the_order_of_dates_is_offered_only_where_it_matters(preview):
    for day, is_offered in (("2025-04-03", False), ("03/04/2025", True)):
        page = preview(f"Decision,Date\nRent vans,{day}\nBuy fuel,23/04/2025\n").page
        assert bool(page.select("[name=date_order]")) == is_offered


def settled(preview):
    menus = {"Read Remark as": "why", "Blessed": "in_force"}
    return preview(SHEET).press("Update", menus, date_order="day-first")


def test_each_record_is_shown_as_it_will_be_above_the_mapping_and_the_button(api, preview):
    page = settled(preview)
    assert page.rows("records") == [
        "Rent vans Cheap 2025-04-03 Ops row 2 In force",
        "Use drones Noisy 2025-04-05 row 3 Rejected",
        "Open a cafe Busy 2025-04-06 row 4 In force",
    ]
    assert page.text.index("What each column holds") < page.text.index("Import 4 entries")
    assert "Added 4" in page.press("Import").text
    assert api.window() == ["Rent vans", "Open a cafe"]


def test_an_error_in_one_column_keeps_the_other_choices(preview):
    page = settled(preview).press("Update", {"Read Decision as": "why"})
    assert ("Both 'Decision' and 'Remark'" in page.text, "Import 4" in page.text) == (True, False)
    assert (page.value("Read Status as"), page.value("Blessed")) == ("status", "in_force")
    page.press("Update", {"Read Decision as": "what"})
    assert page.rows("records")[1] == "Use drones Noisy 2025-04-05 row 3 Rejected"


def test_a_changed_menu_is_previewed_and_not_imported(api, preview):
    page = settled(preview).press("Import", date_order="month-first")
    assert ("Nothing was imported yet" in page.text, api.window()) == (True, [])
    assert "2025-03-04" in page.rows("records")[0]


def test_the_next_upload_is_read_the_same_way(api, preview, command, tmp_path):
    settled(preview).press("Import")
    longer = SHEET + "Hire a cook,Hungry,Blessed,07/04/2025,\n"
    page = preview(longer, "log (1).csv")
    assert page.rows("records") == ["Hire a cook Hungry 2025-04-07 row 5 In force"]
    assert "day or the month" in page.press("without the remembered").text
    (tmp_path / "a.csv").write_text(longer)
    assert "Added 1 entry; 3 already" in command("import_ledger", "acme", tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text(re.sub(r",[^,]*\n", "\n", longer))
    assert "Added 0" in command("import_ledger", "acme", tmp_path / "a.csv")


def test_another_file_with_the_same_columns_keeps_its_own_date_order(preview):
    settled(preview).press("Import")
    other = (
        "Decision,Remark,Status,Date,Owner\nA,B,Approved,04/13/2024,\nC,D,Approved,05/06/2024,\n"
    )
    assert preview(other).rows("records")[1] == "C D 2024-05-06 row 3 In force"


def test_an_unclear_row_is_asked_about_and_what_it_replaces_is_named(api, preview):
    preview("ID,Decision,Date\n1,Rent vans,2025-02-01\n").press("Import")
    page = preview("ID,Decision,Date\n1,Lease trucks,2025-02-01\n")
    assert "It has the id 1, like “Rent vans”" in page.text
    page.press("Update", {"Lease trucks": "edit"})
    assert page.rows("ended")[0].startswith("Rent vans Replaced by “Lease trucks”")
    page.press("Import")
    assert api.window() == ["Lease trucks"]


def test_a_decision_that_replaces_itself_is_named(preview):
    line = {"type": "decision", "id": "A-1", "what": "Loop", "supersedes": "A-1"}
    page = preview(json.dumps(line), "a.jsonl")
    assert page.rows("ended")[0].startswith("Loop It replaces itself, so it will be out of force.")


def test_what_would_now_leave_force_is_shown_first(api, preview, load):
    line = {"type": "decision", "id": "A-2", "what": "New", "supersedes": "A-1"}
    page = preview(json.dumps(line), "a.jsonl")
    load({"type": "decision", "id": "A-1", "what": "Arrived since"})
    assert "The project has changed" in page.press("Import").text
    assert (page.rows("ended")[0][:13], api.status("A-1")) == ("Arrived since", "in_force")
    assert "Added 1" in page.press("Import").text


def test_long_lists_go_on_over_pages(preview, monkeypatch):
    monkeypatch.setattr(imports_preview, "PAGE", 2)
    page = settled(preview)
    page.show(page.page.find("a", string="Show the next ones")["href"])
    assert page.rows("records") == ["Open a cafe Busy 2025-04-06 row 4 In force"]


def test_a_sheet_with_no_status_says_that_every_row_will_be_in_force(preview, command, tmp_path):
    sheet, warning = "Decision,Fate\nRent vans,Meh\n", "every row will be in force"
    shown = preview(sheet)
    assert warning in shown.text
    assert warning not in shown.press("Update", {"Read Fate as": "status"}).text
    (path := tmp_path / "log.csv").write_text(sheet)
    said = command("import_ledger", "acme", str(path), "--dry-run")
    assert warning in said and "HEADER=status" in said


def test_numbers_extra_entries_and_corrections_are_explained(preview):
    sheet = "ID,Decision,Why,Status\nD-4,Fly drones,{},Rejected\n"
    shown = preview(sheet.format("Noisy"))
    assert "D-4" in shown.text and "1 of the entries to add only records" in shown.text
    shown.press("Import")
    assert "Its rationale becomes “Costly”." in preview(sheet.format("Costly")).text


def test_an_undo_names_the_file_and_lists_what_returns_once(preview, web, command):
    sheet = "ID,Decision,Status\nD-1,Rent vans,{}\n"
    preview(sheet.format("Approved")).press("Import")
    preview(sheet.format("Deprecated"), "later.csv").press("Import")
    assert "later.csv" in web.get("/p/acme/import/undo/").text
    command("undo_import", "acme")
    assert web.get("/p/acme/decisions/").text.count("Rent vans") == 1


DOUBTFUL = (
    "ID,Decision,Date,Notes\n"
    "D-1,Rent vans,2025-01-01,\n"
    "D-2,Use drones,2025-01-02,Rejected by the board\n"
    "D-3,Buy vans,2025-01-03,Replaces D-1 in the north\n"
    "D-4,Text,2025-01-04,\n"
    "D-5,Risk: the depot floods,2025-01-05,\n"
)
CLEAN = "Decision,Date\nRent vans,2025-01-01\nBuy vans,2025-01-02\n"


@pytest.fixture
def bring(api, command, tmp_path):
    def run(sheet, *flags):
        (tmp_path / "log.csv").write_text(sheet)
        return command("import_ledger", "acme", tmp_path / "log.csv", *flags)

    return run


def test_the_command_prints_each_doubt_and_puts_no_guess_in_force(api, bring):
    unsure = [line for line in bring(DOUBTFUL).splitlines() if line.startswith("Unsure")]
    assert [line.split(":")[0][-5:] for line in unsure] == ["row 3", "row 4", "row 5", "row 6"]
    assert "Rejected by the board" in unsure[0] and "as a proposal" in unsure[0]
    assert api.window() == ["Rent vans", "Buy vans", "Text"]
    assert api.get("/entries/2")["status"] == "proposed"
    assert "Added 0" in bring(DOUBTFUL)


def test_doubts_come_first_and_their_answers_are_remembered(api, preview, bring):
    page = preview(DOUBTFUL)
    assert page.text.index("Rejected by the board") < page.text.index("What will be added")
    page.correct("Use drones", {"Status": "rejected"})
    page.correct("Buy vans", {"Replaces": "yes"})
    page.correct("Text", {"Title": "Wash <b>vans</b>", "Date": "6 Jan 2025"})
    page.correct("Risk", {"Leave it out": "on"})
    assert page.rows("doubtful") == []
    page.press("Import")
    assert api.window() == ["Buy vans", "Wash <b>vans</b>"]
    assert api.get("/entries/2")["status"] == "rejected"
    said = bring(DOUBTFUL.replace("D-5", "D-6"))
    assert ("Added 0" in said, "Unsure" in said) == (True, False)
    assert "Unsure of row 6" in bring(DOUBTFUL, "--forget", "--dry-run", "--unclear", "edit")


def test_a_correction_lapses_when_the_file_changes_what_it_says(api, preview, bring):
    sheet = "ID,Decision,Status\nD-1,Rent vans,{}\n"
    preview(sheet.format("Draft")).correct("Rent", {"Status": "in_force"}).press("Import")
    assert "Added 0" in bring(sheet.format("Draft"))
    bring(sheet.format("Deprecated"))
    assert api.window() == []


def test_a_doubt_takes_nothing_out_of_force(api, bring):
    bring("ID,Decision,Notes\nD-1,Rent vans,\n")
    assert "Unsure" in bring("ID,Decision,Notes\nD-1,Rent vans,Withdrawn by the board in May\n")
    assert api.window() == ["Rent vans"]


def test_correcting_a_record_that_is_already_here_replaces_its_entry(api, preview, bring):
    bring("Decision\nText\n")
    preview("Decision\nText\n").correct("Text", {"Title": "Rent vans"}).press("Import")
    assert api.window() == ["Rent vans"]


def test_a_bad_correction_keeps_what_was_typed_and_holds_up_the_import(api, preview):
    page = preview(CLEAN).correct("Buy", {"Date": "03/04/2025", "The other": "Hire mules"})
    invalid = [field["value"] for field in page.page.select("[aria-invalid]")]
    assert (invalid, "Import 2" in page.text) == (["03/04/2025", "Hire mules"], False)
    page.correct("Buy", {"Date": "2025-04-03", "The other": "rent vans"}).press("Import")
    assert api.window() == ["Buy vans"]


def test_a_correction_is_previewed_before_it_is_imported(api, preview):
    page = preview(CLEAN).correct("Buy", {"Title": "Buy trucks"}, "Import")
    assert ("Nothing was imported yet" in page.text, api.window()) == (True, [])


@pytest.mark.parametrize(
    "title, values", [("Buy", {"Replaces": "no"}), ("Rent", {"Status": "in_force"})]
)
def test_a_replacement_that_was_misread_can_be_overruled(api, preview, title, values):
    page = preview("ID,Decision,Supersedes,Notes\n1,Rent vans,,\n2,Buy vans,1,\n")
    page.correct(title, values).press("Import")
    assert api.window() == ["Rent vans", "Buy vans"]


def test_leaving_out_the_only_new_record_is_remembered(api, preview, bring):
    bring(CLEAN)
    longer = CLEAN + "Order lunch,2025-01-03\n"
    preview(longer).correct("Order lunch", {"Leave it out": "on"}).press("Remember")
    assert "Added 0 entries; 2 already there; 1 skipped" in bring(longer)


def test_many_doubts_go_on_over_pages(preview, monkeypatch):
    monkeypatch.setattr(review_preview, "PAGE", 3)
    page = preview(DOUBTFUL)
    assert len(page.rows("doubtful")) == 3
    page.show(page.page.find("a", string="Show the next ones")["href"])
    assert [row[:4] for row in page.rows("doubtful")] == ["Risk"]


def test_a_confirmed_replacement_shows_on_the_corrected_record_too(preview):
    page = preview("ID,Decision,Notes\nD-1,Rent vans,\nD-2,Buy vans,Replaces D-1 in the north\n")
    page.correct("Buy vans", {"Replaces": "yes"})
    assert page.rows("corrected") == ["Rent vans row 2 Replaced", "Buy vans row 3 In force"]


def test_the_encoding_menu_names_widely_read_languages_first(preview):
    assert "Windows-1252 (German, English, Spanish…)" in preview(SHEET).text


def test_an_unknown_status_is_a_doubt_until_it_is_explained(bring):
    sheet = "Decision,Status\nRent vans,Amber\n"
    said = bring(sheet, "--dry-run")
    assert "row 2: Its status is unknown, so it is read as a proposal. It says “Amber”." in said
    assert ("Unsure of" in said, "Note on" in said) == (True, False)
    assert "Unsure" not in bring(sheet, "--dry-run", "--status", "Amber=rejected")
