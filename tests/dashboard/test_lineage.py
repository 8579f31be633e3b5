"""A decision's page lists each decision that it is linked to once, by number."""

from bs4 import BeautifulSoup


def rows(web, seq, selector=".lineage li"):
    page = BeautifulSoup(web.get(f"/p/acme/entries/{seq}/").text, "lxml")
    return [" ".join(row.text.split()) for row in page.select(selector)]


def decision(n, **fields):
    return {"type": "decision", "id": f"D-{n}", "what": f"Choice {n}", "why": "So"} | fields


def test_links_go_both_ways_with_status_in_words(api, web):
    old = api.decide("Bill monthly")
    assert rows(web, 1) == []
    new = api.decide("Bill <yearly>", supersedes=[old])
    api.decide("Hire an accountant", rests_on=[new])
    assert rows(web, 2) == [
        "Replaces #1 Bill monthly Replaced",
        "This decision #2",
        "Relied on by #3 Hire an accountant",
    ]
    assert rows(web, 1, '.lineage a[href="/p/acme/entries/2/"]') == ["#2 Bill <yearly>"]


def test_an_entry_tied_in_several_ways_is_listed_once(load, web):
    load(
        decision(1),
        decision(2, rests_on=["D-1"], amends="D-1"),
        decision(3, rests_on=["D-1", "D-3"]),
        decision(4, supersedes=["D-2", "D-3"], rests_on=["D-2", "D-9"]),
    )
    assert rows(web, 1)[1:] == [
        "Amended by, Relied on by #2 Choice 2 Replaced",
        "Relied on by #3 Choice 3 Replaced",
    ]
    assert len(rows(web, 3)) == 3
    assert rows(web, 4)[:-1] == [
        "Replaces, Rests on #2 Choice 2 Replaced",
        "Replaces #3 Choice 3 Replaced",
        "Rests on D-9 is not in this project.",
    ]


def test_an_accepted_proposal_is_not_listed_beside_its_decision(api, web):
    old = api.decide("Bill monthly")
    idea = api.decide("Bill yearly", type="proposal", supersedes=[old])
    assert rows(web, 1)[1:] == ["May give way to #2 Bill yearly Waiting for a decision"]
    api.decide("Bill yearly", accepts=idea, supersedes=[old])
    assert rows(web, 1)[1:] == ["Replaced by #2 Bill yearly"]
    assert rows(web, 2)[:-1] == ["Replaces #1 Bill monthly Replaced"]


def test_a_long_chain_leads_to_the_decision_in_force(load, web):
    load(decision(1), *(decision(n, supersedes=f"D-{n - 1}") for n in range(2, 31)))
    assert rows(web, 1)[1:] == ["Replaced by #2 Choice 2 Replaced", "Latest version #30 Choice 30"]
    assert rows(web, 1, "main .notice") == [
        "This no longer holds. It was replaced by #2. The latest version is #30."
    ]
    assert rows(web, 29)[2:] == ["Replaced by #30 Choice 30"]
    assert rows(web, 29, "main .notice") == ["This no longer holds. It was replaced by #30."]


def test_many_dependants_are_folded_and_hide_no_amendment(load, web):
    dependants = [decision(n, rests_on=["D-1"]) for n in range(2, 42)]
    load(decision(1), *dependants, decision(42, amends="D-1"))
    assert rows(web, 1)[1] == "Amended by #42 Choice 42"
    assert (len(rows(web, 1)), len(rows(web, 1, "details .node"))) == (42, 35)
