from datetime import date
from itertools import pairwise

import numpy as np
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from irp_site.dashboard.timeline import columns_for, periods_between

TIMELINE = "/p/acme/timeline/"


def decision(n, **fields):
    return {"type": "decision", "id": f"D-{n}", "what": f"Choice {n}", "why": "So"} | fields


def test_timeline_marks_replaced_decisions_and_mentions_undated_ones(load, web):
    assert "Decisions appear here" in web.get(TIMELINE).text
    load(
        decision(1, timestamp="2020-01-05", domain="Billing"),
        decision(2, timestamp="2021-03-05", supersedes="D-1"),
        decision(3),
    )
    page = web.get(TIMELINE).text
    assert 'class="mark superseded" href="/p/acme/entries/1/"' in page
    assert 'class="mark in_force" href="/p/acme/entries/2/"' in page
    assert "1 decision has no date" in page
    assert [lane.domain for lane in web.get(TIMELINE).context["lanes"]] == ["", "Billing"]
    assert "entries/1/" not in web.get(TIMELINE, {"since": "2021-01-01"}).text
    assert "notice error" in web.get(TIMELINE, {"since": "soon"}).text


def table(web, **days):
    return BeautifulSoup(web.get(TIMELINE, days).text, "lxml").table


def test_timeline_names_each_mark_and_says_in_words_what_no_longer_holds(load, web):
    load(decision(1, timestamp="2020-01-05"), decision(2, timestamp="2021-03-05", supersedes="D-1"))
    assert [mark.text for mark in table(web).select(".mark")] == [
        "Choice 1 5 Jan 2020 · Replaced",
        "Choice 2 5 Mar 2021",
    ]


def test_an_old_log_ends_on_today_with_its_last_decisions_close_by(load, web):
    load(decision(1, timestamp="2015-01-05"), decision(2, timestamp="2016-03-05"))
    *_, last, gap, today = table(web).select("thead th")
    assert (last.text, "vacant" in gap["class"], today.strong.text) == ("2016", True, "Today")
    assert "Today" not in table(web, until="2017-01-01").text


def test_a_date_far_ahead_does_not_push_today_out_of_sight(load, web, project):
    load(decision(1, timestamp=str(project.today())), decision(2, timestamp="2999-01-01"))
    _, today, ahead = table(web).select("thead th")
    assert (today.strong.text, ahead.text) == ("Today", "Dated ahead")
    assert "Choice 2" in table(web, since="2990-01-01").text


def test_every_domain_has_a_lane_and_the_titles_are_bounded(load, web):
    load(
        *(
            decision(n, timestamp=f"{2010 + n // 40}-01-01", domain=f"Area {n % 20}")
            for n in range(400)
        )
    )
    pages = [table(web, page=n) for n in (1, 2)]
    assert len({lane.text for page in pages for lane in page.select("tbody th")}) == 20
    assert len(pages[0].select(".mark")) == 100


@given(
    st.lists(st.dates(), min_size=1), st.dates(date(2000, 1, 1), date(2100, 1, 1)), st.booleans()
)
def test_each_day_falls_in_one_column_that_is_not_vacant(days, today, reaches_today):
    ordinals = np.array(sorted(day.toordinal() for day in days), np.int32)
    columns = columns_for(ordinals, today, reaches_today=reaches_today)
    for day in days:
        holders = [each for each in columns if each.period.first <= day <= each.period.last]
        assert [each.is_vacant for each in holders] == [False]
    assert not reaches_today or any(each.is_today for each in columns[-2:])


@given(st.dates(), st.integers(0, 200) | st.integers(0, 4_000_000))
def test_periods_are_few_and_leave_no_gap(first, length):
    last = date.fromordinal(min(first.toordinal() + length, date.max.toordinal()))
    periods = periods_between(first, last)
    assert len(periods) <= 20
    assert (periods[0].first, periods[-1].last) == (first, last)
    assert all((after.first - before.last).days == 1 for before, after in pairwise(periods))
