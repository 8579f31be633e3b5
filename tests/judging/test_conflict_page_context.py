"""What a conflict's page offers to help a person decide."""

import pytest

from conflicts.judging.background import cuts_for
from conflicts.plan.plan import Capacity, Item


@pytest.fixture
def page(project, web):
    def text(kind, **query):
        conflict = project.conflicts.filter(kind=kind).latest("number")
        return web.get(conflict.get_absolute_url(), query).text

    return text


@pytest.mark.parametrize(
    ("limit", "expected"), [(15, None), (11, ([5, 8], False)), (5, ([8, 2], True))]
)
def test_cuts_are_single_must_haves_or_else_a_smallest_set(limit, expected):
    capacity = Capacity(Item(1, "in_force", {"type": "", "what": "", "capacity_days": limit}))
    capacity.loads["must"] = [(capacity.milestone, days) for days in (5, 2, 8)]
    cuts = cuts_for(capacity)
    assert (cuts and ([days for _, days in cuts.items], cuts.together)) == expected


def test_two_decisions_show_what_came_between(api, page):
    first = api.decide("Keep logs for 30 days", timestamp="2026-01-01", category="performance")
    api.decide("The auditor called", type="note", about=first)
    api.decide("Lunch is at noon")
    api.decide("Keep logs for 90 days", timestamp="2026-01-11", category="Security")
    text = page("number")
    assert "The auditor called" in text
    assert "Lunch" not in text
    assert "ranks above performance" in text


def test_an_overfull_milestone_shows_its_bar_and_cuts(api, page):
    beta = api.decide("Beta", type="milestone", due="2027-03-01", capacity_days=10)
    must = {"type": "requirement", "priority": "must", "milestone": beta}
    pay = api.decide("Shoppers can pay", effort_days=8, **must)
    api.decide("Staff see reports", effort_days=5, **must)
    text = page("scope")
    assert "must-haves are 3 over" in text
    assert f"?supersedes={pay}" in page("scope", choice="cut-or-move-work")
    assert f"?supersedes={beta}" in page("scope", choice="add-capacity")
