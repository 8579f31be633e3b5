"""A plan's conflicts and sums, as the plan changes."""

import pytest

from conflicts.plan.plan import plan_of


def add(api, type, what, **fields):
    return api.decide(what, type=type, **fields)


def must(api, what, **fields):
    return add(api, "requirement", what, priority="must", **fields)


def retire(api, id):
    api.ok("POST", f"/decisions/{id}/retire", {"reason": "Cut"})


def judge(api, outcome, **fields):
    body = {"outcome": outcome, "rationale": "Agreed"} | fields
    return api.send("POST", "/conflicts/1/judgments", body).status_code


def standing(api):
    conflict = api.get("/conflicts/1")
    return conflict["status"], conflict["closed_because"]


def must_days(api):
    return [each.days("must") for each in plan_of(api.project).capacities()]


def rules_found(api):
    return [each["rule"] for each in api.get("/plan/verification")["findings"]]


@pytest.fixture
def beta(api):
    return add(api, "milestone", "Beta", due="2027-03-01", capacity_days=10)


@pytest.fixture
def overfull(api, beta):
    first = must(api, "Shoppers can pay", milestone=beta, effort_days=8)
    return first, must(api, "Staff see reports", milestone=beta, effort_days=5)


@pytest.mark.parametrize("stored_rule", ["over_capacity", ""])
def test_an_overfull_milestone_takes_only_what_fits(api, web, beta, overfull, stored_rule):
    api.project.conflicts.update(rule=stored_rule)
    page = web.get("/p/acme/conflicts/1/").text
    for outcome in ("withdraw", "reconcile", "compromise"):
        assert f"?choice={outcome}" not in page
    assert judge(api, "withdraw") == 400
    assert judge(api, "reconcile", rewordings=[{"id": beta, "what": "Big beta"}]) == 400
    assert "over_capacity" in rules_found(api)
    assert "?choice=abandon" in page
    assert (judge(api, "abandon"), must_days(api)) == (201, [8])


def test_a_milestone_that_is_the_newer_side_is_not_retired(api, beta):
    must(api, "Shoppers can pay", milestone=beta, effort_days=8)
    add(api, "milestone", "Beta", capacity_days=5, supersedes=beta)
    assert (judge(api, "abandon"), must_days(api)) == (400, [8])


def test_the_form_does_not_offer_to_replace_a_dependency(api, web, beta):
    late = add(api, "milestone", "Launch", due="2027-09-01")
    slow = add(api, "task", "Build accounts", milestone=late)
    typed = {"type": "task", "what": "Draw it", "milestone": beta, "depends_on": slow}
    page = web.post("/p/acme/propose/?type=task", typed).text
    assert [f'value="{name}"' in page for name in ("defer", "document", "withdraw")] == [
        True,
        False,
        False,
    ]


def test_cutting_other_work_closes_it_until_the_work_is_back(api, overfull):
    retire(api, overfull[0])
    assert standing(api) == ("resolved", "mended")
    assert api.get("/metrics", origin="plan")["judged"] == 0
    add(api, "requirement", "Shoppers can pay", reinstates=overfull[0])
    assert standing(api) == ("open", None)


def test_a_cut_that_is_too_small_leaves_it_open(api, beta, overfull):
    must(api, "Shoppers can pay", milestone=beta, effort_days=7, supersedes=overfull[0])
    assert standing(api) == ("open", None)


def test_an_order_through_a_third_task_closes_an_overlap(api, web):
    first = add(api, "task", "Restyle the till", files=["web/"])
    middle = add(api, "task", "Translate labels")
    add(api, "task", "Tidy imports", files=["web/a.js"], depends_on=middle)
    assert standing(api) == ("open", None)
    add(api, "task", "Translate labels", supersedes=middle, depends_on=first)
    assert standing(api) == ("resolved", "mended")
    assert "has been mended" in web.get("/p/acme/conflicts/1/").text


def test_breaking_a_cycle_elsewhere_closes_it(api):
    a = add(api, "task", "Alpha")
    b = add(api, "task", "Bravo", depends_on=a)
    c = add(api, "task", "Charlie", depends_on=b)
    add(api, "task", "Alpha", supersedes=a, depends_on=c)
    add(api, "task", "Delta")
    assert standing(api) == ("open", None)
    add(api, "task", "Bravo", supersedes=b, depends_on=[])
    assert standing(api) == ("resolved", "mended")


def test_moving_a_date_closes_a_late_dependency(api, beta):
    late = add(api, "milestone", "Launch", due="2027-09-01")
    slow = add(api, "task", "Build accounts", milestone=late)
    add(api, "task", "Draw it", milestone=beta, depends_on=slow)
    late = add(api, "milestone", "Launch", due="2027-08-01", supersedes=late)
    assert standing(api) == ("open", None)
    add(api, "milestone", "Launch", due="2027-02-01", supersedes=late)
    assert standing(api) == ("resolved", "mended")


def test_a_task_counts_once_in_its_milestone_when_its_musts_have_none(api, web, beta):
    needs = [must(api, "Shoppers can pay"), must(api, "Staff see reports")]
    made = api.capture("Build the till", type="task", serves=needs, milestone=beta, effort_days=25)
    assert (made["conflicts"], rules_found(api)) == (["CONFLICT-001"], ["over_capacity"])
    assert "Must 25" in web.get("/p/acme/plan/").text


@pytest.mark.parametrize(("effort", "days"), [({}, [4, 3]), ({"effort_days": 9}, [4, 5])])
def test_a_task_takes_its_days_to_its_own_milestone(api, beta, effort, days):
    late = add(api, "milestone", "Launch", due="2027-09-01")
    pay = must(api, "Shoppers can pay", milestone=late, **effort)
    add(api, "task", "Build the till", serves=pay, milestone=beta, effort_days=4)
    add(api, "task", "Print receipts", serves=pay, effort_days=3)
    assert must_days(api) == days


def test_tasks_that_outgrow_their_requirement_are_pointed_out(api, web, command):
    pay = must(api, "Shoppers can pay", effort_days=5)
    till = add(api, "task", "Build the till", serves=pay, effort_days=5)
    assert api.get("/plan/verification")["advice"] == []
    receipts = add(api, "task", "Print receipts", serves=pay, effort_days=2)
    answer = api.get("/plan/verification")
    assert (answer["passed"], answer["advice"][0]["entries"]) == (True, [pay, till, receipts])
    for shown in (web.get("/p/acme/plan/").text, command("verify_plan", "acme")):
        assert "take 7 days, more than its effort of 5" in shown


def test_a_reopened_task_keeps_its_fields_and_its_place(api, web, beta):
    pay = must(api, "Shoppers can pay", milestone=beta)
    till = add(api, "task", "Build the till", serves=pay, effort_days=6, files=["web/"], jira="T-1")
    add(api, "task", "Print receipts", serves=pay, depends_on=till, files=["web/a.js"])
    api.decide("Shipped", type="note", completes=till)
    reopen = "/p/acme/plan/tasks/3/reopen/"
    assert reopen in web.get("/p/acme/entries/3/").text
    assert web.post(reopen).status_code == 302

    plan = plan_of(api.project)
    receipts, again = plan.tasks
    assert (plan.waits_for(receipts), again.fields["jira"]) == ([again], "T-1")
    assert (must_days(api), api.get("/gate")["passed"]) == ([6], True)
    old_page = web.get("/p/acme/entries/3/").text
    assert (reopen in old_page, ">Reopened<" in old_page) == (False, True)
    assert "already been reinstated" in web.post(reopen).text
    assert len(plan_of(api.project).tasks) == 2


def test_keeping_both_does_not_settle_an_overload(api, web, overfull):
    assert 'value="document"' not in web.get("/p/acme/conflicts/1/").text
    assert (judge(api, "document"), standing(api)) == (400, ("open", None))


def test_new_versions_of_its_sides_close_it_only_once_the_work_fits(api, web, beta, overfull):
    beta = add(api, "milestone", "Beta", capacity_days=11, supersedes=beta)
    must(api, "Staff see reports", milestone=beta, effort_days=4, supersedes=overfull[1])
    assert (standing(api), api.get("/conflicts")["count"]) == (("open", None), 1)
    assert "is 1 day over" in web.get("/p/acme/conflicts/1/?choice=cut-or-move-work").text
    add(api, "milestone", "Beta", capacity_days=12, supersedes=beta)
    assert standing(api) == ("resolved", "mended")


def test_retiring_a_milestone_holds_up_its_unfinished_work(api, web, beta):
    pay = must(api, "Shoppers can pay", milestone=beta)
    till = add(api, "task", "Build the till", serves=pay)
    retire(api, beta)
    assert rules_found(api) == ["retired_milestone"]
    assert "Not ready to start" in web.get("/p/acme/plan/").text
    api.decide("Shipped", type="note", completes=till)
    assert api.get("/gate")["passed"]
