"""Milestones, requirements and tasks, from a spreadsheet to the plan."""

import pytest

from conflicts.plan.plan import plan_of

SHEET = """Type,Title,Due,Capacity,Priority,Category,Effort,Milestone,Serves,Depends on,Files,Status
Milestone,Beta,2027-03-01,20,,,,,,,,
Requirement,"Pay by card, or cash",,,Must have,security,,Beta,,,,
Task,Build the till,,,,,2.5,,"Pay by card, or cash",,"web/till/, *.css",To do
Task,Test the till,,,,,3 days,,"Pay by card, or cash",Build the till,,Open
Decision,Use Stripe,,,High,Payments,,,,,,Accepted
Risk,Stripe is down,,,,,,,,,,Open
Action,Call the bank,,,,,,,,,,Open
"""


@pytest.fixture
def bring(project, command, tmp_path):
    def run(text):
        (tmp_path / "plan.csv").write_text(text)
        return command("import_ledger", "acme", tmp_path / "plan.csv")

    return run


def test_a_mixed_sheet_becomes_a_linked_plan(project, api, bring):
    bring(SHEET)
    plan = plan_of(project)
    [capacity], [need], (build, test) = plan.capacities(), plan.requirements, plan.tasks
    assert (capacity.milestone.capacity, capacity.days("must")) == (20, 5.5)
    assert (need.fields["category"], str(plan.due_of(test))) == ("security", "2027-03-01")
    assert (plan.waits_for(test), build.fields["files"]) == ([build], ["web/till/", "*.css"])
    assert (api.window(), api.found(domain="Payments")) == (["Use Stripe"], ["Use Stripe"])
    assert "Added 0" in bring(SHEET.replace("To do", "In progress"))


def test_an_edit_supersedes_and_a_done_task_is_completed(project, api, bring):
    bring(SHEET)
    edited = (
        SHEET.replace("To do", "Done").replace("2.5", "4").replace(",Build the till,,O", ",,,O")
    )
    assert "Added 3" in bring(edited)
    assert "Added 0" in bring(edited)
    assert api.found(status="done") == ["Build the till"]
    assert plan_of(project).capacities()[0].days("must") == 7


def test_the_text_column_names_the_type_and_titles_reach_earlier_sheets(project, bring):
    bring("Milestone,Due\nBeta,2027-03-01\n")
    bring("Requirement,MoSCoW,Milestone\nPay,M,Beta\nChat,Won’t have,Beta\n")
    bring("Task,Requirement,Effort\nBuild the till,Pay,3\n")
    [capacity] = plan_of(project).capacities()
    assert (capacity.days("must"), len(capacity.loads["wont"])) == (3, 1)


@pytest.mark.parametrize(
    ("header", "cell"), [("Priority", "High"), ("Effort", "2 weeks"), ("Effort (hours)", "8")]
)
def test_unreadable_values_are_reported_and_not_guessed(project, bring, header, cell):
    assert f"'{cell}' under" in bring(f"Requirement,{header}\nPay,{cell}\n")
    [need] = plan_of(project).requirements
    assert (need.priority, need.effort, need.fields["context"]) == ("", None, {header: cell})
