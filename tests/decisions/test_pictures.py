import re
from datetime import date, timedelta
from html import unescape
from itertools import pairwise

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from decisions.pictures.periods import periods_between

TIMELINE = "/p/acme/timeline/"


def nodes(client, seq):
    page = client.get(f"/p/acme/entries/{seq}/").text
    found = re.findall(r'class="node [^"]*" href="([^"]*)" aria-label="([^"]*)"', page)
    return {label: url for url, label in found}


def decision(n, **fields):
    return {"type": "decision", "id": f"D-{n}", "what": f"Choice {n}", "why": "So"} | fields


def test_lineage_links_both_ways_with_status_in_words(api, web):
    old = api.decide("Bill monthly")
    assert nodes(web, 1) == {}
    new = api.decide("Bill <yearly>", supersedes=[old])
    api.decide("Hire an accountant", rests_on=[new])
    assert nodes(web, 2) == {
        "This entry: Bill &lt;yearly&gt; (In force)": "/p/acme/entries/2/",
        "Replaces: Bill monthly (Replaced)": "/p/acme/entries/1/",
        "Relied on by: Hire an accountant (In force)": "/p/acme/entries/3/",
    }


def test_only_members_see_conflicts_in_the_lineage(api, web):
    api.configure(public=True)
    api.decide("Keep deleted workspaces for 30 days")
    api.decide("Keep deleted workspaces for 90 days")
    assert "Conflicts with: Keep deleted workspaces for 90 days (In force)" in nodes(web, 1)
    assert nodes(Client(), 1) == {}


def test_lineage_is_bounded_and_costs_no_query_per_node(load, web):
    dependants = [decision(n, rests_on=["D-1" if n == 3 else "D-2"]) for n in range(3, 44)]
    load(decision(1), decision(2), *dependants)
    with CaptureQueriesContext(connection) as few:
        assert len(nodes(web, 1)) == 2
    budget = len(few)
    with CaptureQueriesContext(connection) as many:
        assert len(nodes(web, 2)) == 7
    assert len(many) <= budget
    assert "And 34 more" in web.get("/p/acme/entries/2/").text


def test_timeline_marks_replaced_decisions_and_mentions_undated_ones(load, web):
    assert "Decisions appear here" in web.get(TIMELINE).text
    load(
        decision(1, timestamp="2020-01-05", domain="Billing"),
        decision(2, timestamp="2021-03-05", supersedes="D-1"),
        decision(3),
    )
    page = web.get(TIMELINE).text
    assert 'class="dot superseded" href="/p/acme/entries/1/"' in page
    assert 'class="dot in_force" href="/p/acme/entries/2/"' in page
    assert "1 decision has no date" in page
    assert [lane.name for lane in web.get(TIMELINE).context["timeline"].lanes] == [
        "Billing",
        "No domain",
    ]
    assert "entries/1/" not in web.get(TIMELINE, {"since": "2021-01-01"}).text
    assert "notice error" in web.get(TIMELINE, {"since": "soon"}).text


def test_a_busy_period_links_to_exactly_its_decisions(load, web):
    days = [str(date(2020, 1, 1) + timedelta(n)) for n in range(300)]
    load(*(decision(n, timestamp=day, domain=f"R&D {n % 2}") for n, day in enumerate(days)))
    page = web.get(TIMELINE).text
    groups = re.findall(r'class="several" href="([^"]*)"><title>(\d+)', page)
    assert sum(int(count) for _, count in groups) == 300
    url, count = groups[3]
    assert web.get(unescape(url)).context["page"].paginator.count == int(count)


@given(st.dates(), st.integers(0, 200) | st.integers(0, 4_000_000))
def test_periods_are_few_and_leave_no_gap(first, length):
    last = date.fromordinal(min(first.toordinal() + length, date.max.toordinal()))
    periods = periods_between(first, last)
    assert len(periods) <= 20
    assert (periods[0].first, periods[-1].last) == (first, last)
    assert all((after.first - before.last).days == 1 for before, after in pairwise(periods))
