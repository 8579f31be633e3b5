"""The summary of a period."""

import html
import re
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from markdown_it import MarkdownIt

from decisions.ledger.payloads import SIGN_OFF_SCHEMA
from decisions.search.periods import Period, presets
from irp_site.dashboard.summary import report
from irp_site.dashboard.undo_import import review_undo, undo_import

PAGE = "/p/acme/summary/"
MARCH = {"since": "2024-03-01", "until": "2024-03-31"}
EVER = {"since": "0001-01-01", "until": "9999-12-31"}


def decision(id, what, day, **fields):
    return {"type": "decision", "id": id, "what": what, "timestamp": day} | fields


def items(client, query):
    sections = client.get(PAGE, query).context["summary"].sections
    return {key: section.excerpt(100).items for key, section in sections.items() if section}


def titles(client, query):
    """A replacement reads "old > new"."""
    return {
        key: [" > ".join(each.title for each in (i.subject, *i.successors)) for i in listed]
        for key, listed in items(client, query).items()
    }


def written(client, format, query=MARCH):
    page = client.get(PAGE, query | {"as": format}).text
    return html.unescape(re.findall(r"<pre[^>]*>(.*?)</pre>", page, re.S)[-1])


def undo(project):
    undo_import(project, review_undo(project).seen, user=None, source="web")


@pytest.fixture
def clock(monkeypatch):
    return lambda moment: monkeypatch.setattr("decisions.models.projects.now", lambda: moment)


def test_it_says_what_was_decided_replaced_and_retired(load, web):
    load(
        decision("A", "Trial of 14 days", "2024-02-29"),
        decision("B", "Trial of 30 days", "2024-03-01", supersedes="A", why="Sales asked"),
        decision("C", "Fax invoices", "2024-03-31"),
        decision("D", "Trial of 7 days", "2024-04-01", supersedes="B"),
        decision("E", "Nobody knows when", ""),
        decision("F", "A guess", "2024-03-05", bootstrapped=True),
        {"type": "retirement", "id": "C", "reason": "No fax", "timestamp": "2024-03-31"},
    )
    assert titles(web, MARCH) == {
        "decided": ["Fax invoices", "Trial of 30 days"],
        "replaced": ["Trial of 14 days > Trial of 30 days"],
        "retired": ["Fax invoices"],
    }
    found = items(web, MARCH)
    assert [item.subject.remark for item in found["decided"]] == ["Since retired", "Since replaced"]
    assert found["retired"][0].reason == "No fax"
    text = written(web, "text")
    assert (
        "From #1 “Trial of 14 days” to #2 “Trial of 30 days” (since replaced) (1 Mar 2024)" in text
    )
    assert "Why: Sales asked" in text
    assert "1 decision has no date" in text


def test_it_is_grouped_by_domain_and_shows_a_decision_once(load, web):
    load(
        decision("A", "Old", "2024-01-01", domain="Sales"),
        decision("B", "New", "2024-03-02", domain="Pricing", supersedes="A", why="Churn"),
        decision("C", "Loose", "2024-03-03"),
        decision("D", "No coupons", "2024-03-04", domain="pricing", why="Margins", owner="Mei"),
        decision("E", "Hire", "2024-05-01", domain="Sales", type="proposal", why="Growth"),
    )
    today = datetime.now(UTC)
    assert written(web, "text").split("\n\n")[:-2] == [
        "Summary of Acme: March 2024",
        "In the period: 3 decided · 1 replaced",
        f"As of {today.day} {today:%b %Y}: 1 proposal waiting",
        "━━ Pricing ━━",
        "Decided\n- #4 “No coupons” (4 Mar 2024 · Mei)\n  - Why: Margins",
        "Changed\n- From #1 “Old” to #2 “New” (2 Mar 2024)\n  - Why: Churn",
        "━━ Sales ━━",
        "Still open today\n- Waiting: #5 “Hire” (Proposed 1 May 2024)",
        "━━ No domain ━━",
        "Decided\n- #3 “Loose” (3 Mar 2024)",
    ]
    page = web.get(PAGE, MARCH).text
    assert re.findall(r'class="title[^>]*>(\w+)', page) == ["No", "Old", "New", "Hire", "Loose"]


def test_a_busy_domain_crowds_out_no_other(load, web):
    busy = (decision(f"D{n}", "One", "2024-03-09", domain="R&D") for n in range(60))
    load(decision("A", "Quiet one", "2024-03-01", domain="Legal"), *busy)
    page = web.get(PAGE, MARCH).text
    [url] = re.findall(r'href="([^"]+)">11 more decided', page)
    assert "Quiet one" in page and web.get(html.unescape(url)).context["only"].total == 60


def test_a_replacement_belongs_to_the_domains_of_both_sides(load, web):
    verdict = {"type": "note", "id": "N", "what": "B stands", "timestamp": "2024-03-09"}
    load(
        decision("A", "Old", "2024-01-01", domain="Sales"),
        decision("B", "New", "2024-02-01", domain="Pricing"),
        verdict | {"supersedes": ["A"], "successor": "B"},
        decision("D", "Listed first", "2024-03-02", domain="Pricing", supersedes="C"),
        decision("C", "Listed last", "2024-01-01", domain="Sales"),
        decision("E", "Elsewhere", "2024-03-02", domain="Legal"),
    )
    both = ["Old > New", "Listed last > Listed first"]
    assert titles(web, MARCH | {"domain": "sales"}) == {"replaced": both}
    assert titles(web, MARCH | {"domain": "Pricing"})["replaced"] == both
    assert titles(web, MARCH | {"domain": "Legal"}) == {"decided": ["Elsewhere"]}


def test_a_correction_is_no_decision_but_moves_and_rewords_one(api, web):
    old = api.decide("Bill yearly", timestamp="2024-01-10")
    new = api.decide("Bill mnthly", timestamp="2024-04-10", supersedes=[old])
    assert titles(web, MARCH) == {}
    mended = {"what": "Bill monthly", "timestamp": "2024-03-10"}
    api.ok("POST", f"/decisions/{new}/corrections", mended)
    assert titles(web, MARCH) == {
        "decided": ["Bill monthly"],
        "replaced": ["Bill yearly > Bill monthly"],
    }
    assert titles(web, {"since": "2024-04-01", "until": "9999-01-01"}) == {}


def test_a_reinstated_decision_is_not_decided_twice(api, web):
    old = api.decide("Bill yearly", timestamp="2024-01-10")
    new = api.decide("Bill monthly", timestamp="2024-03-10", supersedes=[old])
    api.decide("Bill yearly", timestamp="2024-04-10", reinstates=old, supersedes=[new])
    assert items(web, MARCH)["replaced"][0].subject.remark == "Since reinstated"
    assert titles(web, {"since": "2024-04-01", "until": "2024-04-30"}) == {
        "replaced": ["Bill monthly > Bill yearly"],
        "reinstated": ["Bill yearly"],
    }
    assert titles(web, {"since": "2024-03-01", "until": "2024-04-30"}) == {
        "decided": ["Bill monthly"],
        "replaced": ["Bill monthly > Bill yearly"],
        "reinstated": ["Bill yearly"],
    }
    assert titles(web, EVER) == {
        "decided": ["Bill yearly", "Bill monthly"],
        "replaced": ["Bill monthly > Bill yearly"],
    }


@pytest.mark.parametrize("is_reinstated", [False, True])
def test_an_undone_import_leaves_no_trace(project, api, web, load, is_reinstated):
    old = api.decide("Bill yearly", timestamp="2024-01-10")
    id = api.decide("Bill monthly", timestamp="2024-03-10", supersedes=[old])
    if is_reinstated:
        id = api.decide("Bill yearly", timestamp="2024-03-12", reinstates=old, supersedes=[id])
    before = written(web, "text", EVER)
    for name in ("X", "Y"):
        load(decision(name, "Bill weekly", "2024-03-20", supersedes=id))
        assert "Bill weekly" in titles(web, MARCH)["decided"]
        undo(project)
        assert written(web, "text", EVER) == before
        id = project.records.in_force().get().id


def test_what_waits_and_is_overdue(project, api, web, owner, load, clock):
    today = project.today()
    day, later = str(today + timedelta(2)), str(today + timedelta(20))
    for what, decide_by in (("Open on Sundays", day), ("Hire a baker", later)):
        id = api.decide(what, type="proposal")
        for each in (str(today), decide_by):
            naming = {"users": [owner.username], "decide_by": each}
            api.ok("PUT", f"/decisions/{id}/approvers", naming)
    forged = {"schema": SIGN_OFF_SCHEMA, "about": id, "decide_by": "never"}
    load({"type": "approvers", "id": "F"} | forged)
    api.decide("The trial lasts 14 days", review_on=day)
    api.decide("The trial lasts 30 days")
    deferral = {"outcome": "defer", "revisit_on": day, "rationale": "After the launch"}
    api.ok("POST", "/conflicts/CONFLICT-001/judgments", deferral)
    assert list(titles(web, MARCH)) == ["waiting", "deferrals"]
    assert titles(web, MARCH)["deferrals"][0].endswith(
        "14 days” versus #4 “The trial lasts 30 days”"
    )

    clock(datetime.now(UTC) + timedelta(5))
    found = titles(web, MARCH)
    assert list(found) == ["overdue", "reviews", "waiting", "conflicts"]
    assert (found["overdue"], found["waiting"]) == (["Open on Sundays"], ["Hire a baker"])
    assert found["reviews"] == ["The trial lasts 14 days"]
    api.configure(public=True)
    assert list(titles(Client(), MARCH)) == ["overdue", "reviews", "waiting"]


def test_a_named_period_becomes_days_in_the_projects_time_zone(api, web, load, clock):
    api.configure(timezone="Pacific/Auckland")
    load(decision("A", "Late in UTC", "2024-03-31T20:00:00Z", domain="R&D"))
    clock(datetime(2024, 3, 31, 20, tzinfo=UTC))
    reply = web.get(PAGE, {"period": "this-quarter", "domain": "r&d"})
    assert reply.url == f"{PAGE}?since=2024-04-01&until=2024-06-30&domain=R%26D"
    assert "Summary of R&amp;D: Q2 2024" in (page := web.get(reply.url).text)
    assert "Late in UTC" in page and "not over yet" in page
    assert titles(web, MARCH) == {}
    assert web.get(PAGE).url == f"{PAGE}?since=2024-03-03&until=2024-04-01"
    assert web.get(PAGE, {"since": "2024-01-01"}).url.endswith("until=2024-04-01")


def test_periods_cross_the_new_year():
    named = {name: each.period for name, each in presets(date(2024, 1, 3)).items()}
    assert named["last-week"].name == "25 Dec to 31 Dec 2023"
    assert named["last-month"].name == "December 2023"
    assert named["last-quarter"].name == "Q4 2023"
    assert named["this-month"].shifted(1) == Period(date(2024, 2, 1), date(2024, 2, 29))
    assert named["this-week"].shifted(-1) == named["last-week"]
    assert Period(date.min, date.max).shifted(-1) is None


@pytest.mark.parametrize(
    ("query", "status", "said"),
    [
        ({"since": "2024-03-02", "until": "2024-03-01"}, 400, "not before the one in From"),
        ({"since": "2024-02-30", "until": "2024-03-01"}, 400, "Enter a valid date"),
        ({"until": "2024-03-01"}, 400, "Choose the first day"),
        ({"period": "soon"}, 400, "no period of that name"),
        (MARCH | {"domain": "No such"}, 404, "has the domain"),
        (MARCH | {"only": "gossip"}, 404, "no such list"),
    ],
)
def test_a_bad_address_is_explained(web, query, status, said):
    reply = web.get(PAGE, query)
    assert (reply.status_code, said in reply.text) == (status, True)


def test_peoples_text_stays_text(load, web):
    text = "<img src=x> ![a](b) [c](d) *e* `f` &amp; \\\n# Heading\n- item"
    load(
        decision("A", text, "2024-03-01", why=f"1. {text}", owner=text, domain=text),
        decision("B", text, "2024-03-02", supersedes="A"),
    )
    query = MARCH | {"domain": text}
    assert "<img src=x" not in web.get(PAGE, query).text
    page = MarkdownIt().render(written(web, "markdown", query))
    assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "h3", "ul", "li", "a", "p"}
    assert page.count("<a ") == 3 and page.count("<h1") == 1
    assert f">#1 {html.escape(' '.join(text.split()))}</a>" in page
    assert not re.search(r"^(# Heading|- item)", written(web, "text", query), re.M)


def test_a_huge_period_is_cut_and_says_so(load, web):
    def add(numbers):
        load(
            *(decision(f"D{n}", f"No. {n}", "2024-03-01", supersedes=f"D{n - 1}") for n in numbers)
        )
        web.get(PAGE, EVER)
        with CaptureQueriesContext(connection) as queries:
            web.get(PAGE, EVER)
        return len(queries)

    total = report.CHANGES_SHOWN + 8
    assert add(range(3)) == add(range(3, total))
    assert "7 more replaced" in web.get(PAGE, EVER).text
    assert "Left out: 7 more" in written(web, "markdown", EVER)
    rest = web.get(PAGE, EVER | {"only": "decided", "page": 2}).context["only"].items
    assert [item.subject.title for item in rest] == [f"No. {n}" for n in range(7, -1, -1)]


def test_a_retirement_that_is_put_right_on_the_same_day_is_no_news(api, web):
    id = api.decide("Bill monthly")
    api.ok("POST", f"/decisions/{id}/retire", {"reason": "A slip"})
    api.decide("Bill monthly", reinstates=id)
    listed = {key: found for key, found in titles(web, EVER).items() if found}
    assert listed == {"decided": ["Bill monthly"]}


def test_what_holds_comes_first_and_a_verdict_gives_its_own_reason(api, web):
    def settle(outcome, **fields):
        body = {"outcome": outcome, "rationale": f"Time to {outcome}"} | fields
        api.ok("POST", "/conflicts/CONFLICT-001/judgments", body)

    old, new = "The free trial lasts 14 days", "The free trial lasts 30 days"
    for what in (old, new):
        api.decide(what, why="A guess")
    settle("withdraw")
    assert items(web, EVER)["replaced"][0].reason == "Time to withdraw"
    settle("abandon", reinstate=True)
    assert titles(web, EVER) == {"decided": [old, new], "retired": [new]}
    assert items(web, EVER)["retired"][0].reason == "Time to abandon"
