import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conflicts.plan.rules import Order, overlap, tidy


def add(api, type, what, **fields):
    return api.decide(what, type=type, **fields)


def findings(api):
    return [(f["rule"], f["entries"]) for f in api.get("/plan/verification")["findings"]]


def warning(api, type, what, **fields):
    return [
        (m["kind"], m["id"])
        for m in api.check(what, type=type, **fields)["matches"]
        if m["severity"]
    ]


@pytest.fixture
def need(api):
    return add(api, "requirement", "Shoppers can pay", priority="could")


def test_a_sound_plan_passes_and_stays_out_of_the_window(api, command):
    beta = add(api, "milestone", "Beta", due="2027-03-01", capacity_days=10)
    pay = add(api, "requirement", "Shoppers can pay", priority="must", milestone=beta)
    task = add(api, "task", "Build the till", serves=pay, effort_days=10)
    api.decide("Shipped", type="note", completes=task)
    assert (api.get("/gate")["passed"], api.window(), api.found(status="done")) == (
        True,
        [],
        ["Build the till"],
    )
    assert json.loads(command("verify_plan", "acme", "--json"))["passed"]


def test_coverage_follows_links_to_successors(api, command):
    old = add(api, "requirement", "Shoppers can pay", priority="must")
    assert findings(api) == [("uncovered_requirement", [old])]
    with pytest.raises(SystemExit, match="10"):
        command("gate", "acme")
    task = add(api, "task", "Build the till", serves=old)
    new = add(api, "requirement", "Shoppers can pay by card", priority="wont", supersedes=old)
    assert findings(api) == [("deferred_work", [task, new])]
    api.ok("POST", f"/decisions/{new}/retire", {"reason": "Moot"})
    assert findings(api) == [("unscoped_task", [task])]


def test_tasks_on_the_same_files_need_an_order(api, need):
    first = add(api, "task", "Restyle the till", serves=need, files=["web/till/"])
    second = add(api, "task", "Translate labels", serves=need, depends_on=first)
    draft = {"serves": need, "files": ["web/**/*.css"]}
    assert warning(api, "task", "Tidy styles", depends_on=second, **draft) == []
    third = api.capture("Tidy styles", type="task", **draft)
    conflict = api.get(f"/conflicts/{third['conflicts'][0]}")
    assert (conflict["kind"], conflict["origin"]) == ("plan", "plan")
    assert findings(api) == [("file_overlap", [first, third["id"]])]
    assert (api.get("/metrics")["warnings"], api.get("/metrics", origin="plan")["warnings"]) == (
        0,
        1,
    )


def test_closing_a_cycle_warns_and_names_it_in_order(api, need):
    a = add(api, "task", "Alpha", serves=need)
    b = add(api, "task", "Bravo", serves=need, depends_on=a)
    c = add(api, "task", "Charlie", serves=need, depends_on=b)
    assert warning(api, "task", "Alpha", supersedes=a, depends_on=c) == [("plan", c)]
    a = add(api, "task", "Alpha", serves=need, supersedes=a, depends_on=c)
    assert findings(api) == [("dependency_cycle", [a, c, b])]


def test_scope_shows_its_arithmetic(api):
    beta = add(api, "milestone", "Beta", due="2027-03-01", capacity_days=10)
    pay = add(api, "requirement", "Pay", priority="must", milestone=beta)
    add(api, "task", "Build the till", serves=pay, effort_days=6)
    must = {"type": "requirement", "milestone": beta, "effort_days": 7.5}
    assert api.check("Ship", priority="should", **must)["status"] == "clear"
    [name] = api.capture("Ship", priority="must", **must)["conflicts"]
    assert (
        "7.5 + 6 = 13.5 days, against a capacity of 10" in api.get(f"/conflicts/{name}")["reason"]
    )
    assert "over_capacity" in dict(findings(api))


def test_dates_must_follow_dependencies_and_priorities(api):
    early, late = (add(api, "milestone", f"M{n}", due=f"2027-0{n}-01") for n in (1, 2))
    could = add(api, "requirement", "Confetti", priority="could", milestone=early)
    must = add(api, "requirement", "Login", priority="must", milestone=late)
    slow = add(api, "task", "Build accounts", serves=must)
    assert warning(api, "task", "Draw it", serves=could, depends_on=slow) == [("scope", slow)]
    quick = add(api, "task", "Draw it", serves=could, depends_on=slow)
    assert findings(api) == [("dependency_order", [quick, slow]), ("priority_order", [must, could])]


@pytest.mark.parametrize(
    ("earlier", "type", "what", "kind"),
    [
        ({"what": "The shop has no database"}, "task", "Store orders in PostgreSQL", "technical"),
        ({"what": "No database"}, "requirement", "Store orders in PostgreSQL", "technical"),
        (
            {"what": "Use a static site", "limits": ["cannot send push notifications"]},
            "requirement",
            "Send push notifications for new orders",
            "technical",
        ),
        ({"what": "Use static hosting"}, "requirement", "Chat runs on websockets", "technical"),
        (
            {"what": "The app works fully offline", "type": "requirement"},
            "requirement",
            "Live scores need a constant connection",
            "contradiction",
        ),
        (
            {"what": "Make the banner public", "type": "task"},
            "task",
            "Make the banner private",
            "plan",
        ),
    ],
)
def test_the_check_compares_across_types(api, load, earlier, type, what, kind):
    api.configure(incompatible=[["static hosting", "websockets"]])
    id = api.ok("POST", "/capture", earlier)["id"]
    assert warning(api, type, what) == [(kind, id)]
    load({"type": type, "id": "X-1", "what": what})
    at_odds = [set(ids) for rule, ids in findings(api) if rule == "contradiction"]
    assert at_odds == ([] if kind == "plan" else [{"X-1", id}])


def test_a_settled_contradiction_is_no_finding_and_a_deferred_one_blocks(api, need):
    api.decide("The shop has no database")
    task = add(api, "task", "Store orders in PostgreSQL", serves=need)
    path, defer = "/conflicts/1/judgments", {"revisit_on": "2999-01-01", "blocks": [need]}
    api.ok("POST", path, {"outcome": "defer", "rationale": "Later", **defer})
    assert [rule for rule, _ in findings(api)] == ["contradiction", "deferred_work"]
    reworded = [{"id": task, "what": "Send orders by email"}]
    api.ok("POST", path, {"outcome": "reconcile", "rationale": "Agreed", "rewordings": reworded})
    assert findings(api) == []


@pytest.mark.parametrize(
    ("a", "b", "meet"),
    [
        ("src/api", "./src/api/auth.py", True),
        ("src/api", "src/api2/auth.py", False),
        ("src/*.py", "src/main.py", True),
        ("src/*.py", "src/*.js", False),
        ("src/**/*.py", "src/a/b/c.py", True),
        ("src/**/*.py", "src/a/b/c.js", False),
        ("Orders table", "orders table", True),
    ],
)
def test_paths_folders_and_globs(a, b, meet):
    assert overlap(tidy(a), tidy(b)) == overlap(tidy(b), tidy(a)) == meet


@given(st.lists(st.lists(st.integers(0, 7), max_size=2), min_size=8, max_size=8))
def test_order_agrees_with_walking_the_dependencies(edges):
    reach = [set(others) for others in edges]
    for _ in edges:
        reach = [own.union(*(reach[other] for other in own)) for own in reach]
    order = Order(edges)
    for a in range(8):
        related = {b for b in range(8) if a == b or b in reach[a] or a in reach[b]}
        assert order.ordered_with(a) == sum(1 << b for b in related)
    for cycle in order.cycles():
        assert all(b in edges[a] for a, b in zip(cycle, cycle[1:] + cycle[:1], strict=True))
    assert any(order.cycles()) == any(a in reach[a] for a in range(8))


def test_a_long_chain_does_not_overflow_the_stack():
    [cycle] = Order([[(n + 1) % 5000] for n in range(5000)]).cycles()
    assert len(cycle) == 5000
