"""The timeline's feed, and the chart that filters it."""

from datetime import date, timedelta
from itertools import pairwise

from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from irp_site.dashboard.timeline import bars_between

TIMELINE = "/p/acme/timeline/"


def decision(n, day, **fields):
    return {"type": "decision", "id": f"D-{n}", "what": f"Choice {n}", "timestamp": day} | fields


def main_of(web, url=TIMELINE, **query):
    return BeautifulSoup(web.get(url, query).text, "lxml").main


def feed(page):
    return [each.get_text(" ", strip=True) for each in page.select(".feed h2, .item-row")]


def test_it_says_what_happened_when_and_what_replaced_what(load, web):
    assert "Decisions appear here" in web.get(TIMELINE).text
    verdict = {"type": "note", "id": "N", "what": "2 stands", "why": "Simpler"}
    load(
        decision(1, "2020-01-05", domain="Billing"),
        decision(2, "2021-03-05", supersedes="D-1", why="Sales asked"),
        decision(3, "2021-03"),
        verdict | {"timestamp": "2021-03-09", "supersedes": ["D-3"], "successor": "D-2"},
        {"type": "retirement", "id": "D-2", "reason": "Done", "timestamp": "2021-04-01"},
        decision(4, ""),
    )
    assert feed(page := main_of(web)) == [
        "April 2021",
        "1 Apr #2 Retired Choice 2 Done",
        "March 2021",
        "9 Mar #3 From Choice 3 #2 To Choice 2 Since retired Simpler",
        "5 Mar #2 Choice 2 Since retired Replaces #1 Choice 1 Sales asked",
        "Mar #3 Choice 3 Since replaced",
        "January 2020",
        "5 Jan #1 Choice 1 Since replaced Billing",
    ]
    assert feed(main_of(web, page.select_one(".footnote a")["href"])) == ["No date", "#4 Choice 4"]
    assert len(feed(main_of(web, until="2020-12-31"))) == 2
    assert "Choose Show all" in main_of(web, since="2022-01-01", until="2021-01-01").text
    assert "notice error" in web.get(TIMELINE, {"since": "soon"}).text


def test_each_bar_and_domain_opens_as_many_changes_as_it_counts(load, web, project):
    days = ["0001-01-01", "2015-01-05", project.today(), project.today() - timedelta(40), date.max]
    names = ("R&D", "r&d", "<b>", "")
    load(*(decision(n, str(days[n % 5]), domain=names[n % 4]) for n in range(23)))
    for query in ({}, {"domain": "r&d"}):
        page = main_of(web, **query)
        bars = {int(a["title"].split()[0]): a["href"] for a in page.select("a.bar")}
        chips = {int(a.span.text): a["href"] for a in page.select(".legend a:not([aria-current])")}
        assert [bar.span.text for bar in page.select(".bar")][::19] == ["Later", "Earlier"]
        assert chips and not page.b
        for count, url in (*bars.items(), *chips.items()):
            assert len(main_of(web, url).select(".item-row")) == count


def test_a_long_feed_is_paged_and_costs_no_query_per_row(load, web):
    def add(numbers):
        lines = (decision(n, "2024-03-01", domain=f"Area {n % 20}") for n in numbers)
        load(*(line | {"supersedes": f"D-{n - 1}"} for n, line in zip(numbers, lines, strict=True)))
        web.get(TIMELINE)
        with CaptureQueriesContext(connection) as queries:
            web.get(TIMELINE)
        return len(queries)

    assert add(range(3)) == add(range(3, 42))
    page = main_of(web, page=2)
    assert [row.a.text for row in page.select(".item-row")] == ["Choice 1", "Choice 0"]
    assert (len(page.select(".legend > a")), len(page.select(".legend a"))) == (12, 20)


@given(st.dates(), st.integers(0, 200) | st.integers(0, 4_000_000))
def test_bars_are_few_and_leave_no_gap(first, length):
    last = date.fromordinal(min(first.toordinal() + length, date.max.toordinal()))
    periods = [bar.days for bar in bars_between(first, last)]
    assert len(periods) <= 24
    assert (periods[0].first, periods[-1].last) == (first, last)
    assert all((after.first - before.last).days == 1 for before, after in pairwise(periods))


def test_more_than_the_scale_holds_is_a_figure_and_not_a_bar(load, web):
    load(*(decision(n, "2019-03-01") for n in range(3)), decision(3, "2024-03-01"))
    newest, *_, earlier = main_of(web).select("a.bar")
    assert newest.svg and not earlier.svg
    assert earlier.small.text == "3"
