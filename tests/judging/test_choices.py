"""The choices on a warning and on a conflict's page, and a conflict on a decision's page."""

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

PAGE = "/p/acme/conflicts/1/"
SHORT, LONG = "The free trial lasts 14 days", "The free trial lasts 30 days"
REPLACE, KEEP, DISMISS = "withdraw", "abandon", "false_positive"


def soup(reply):
    return BeautifulSoup(reply.text, "lxml")


def choices(web, url=PAGE):
    """The keys of those in view, and of those under More."""
    in_view, more = [], []
    for each in soup(web.get(url)).select(".side .button, #verdict :is(a, [name=outcome])"):
        key = each.get("value") or each["href"].removeprefix("?choice=")
        (more if each.find_parent(class_="menu") else in_view).append(key)
    return in_view, more


def everything(web, url=PAGE):
    in_view, more = choices(web, url)
    return in_view + more


def step(web, key, url=PAGE):
    return soup(web.get(url, {"choice": key})).select_one("#verdict .step")


def said(web, key, url=PAGE):
    """What the page says before the choice is confirmed."""
    return " ".join(each.text for each in step(web, key, url).select(".effect, p.quiet"))


def judge(api, outcome):
    api.ok("POST", "/conflicts/1/judgments", {"outcome": outcome, "rationale": "We agreed"})


@pytest.fixture
def colleague(project, member):
    return member(project, "contributor")


@pytest.fixture
def pair(api, colleague):
    return api.decide(SHORT, owner=colleague.username), api.decide(LONG)


def test_each_side_is_kept_from_its_own_card_and_says_what_happens_to_the_other(pair, web):
    assert choices(web)[0] == [KEEP, REPLACE, DISMISS]
    cards = soup(web.get(PAGE)).select(".side")
    offered = {card.select_one(".quote").text: card.select_one(".button")["href"] for card in cards}
    assert offered == {SHORT: f"?choice={KEEP}", LONG: f"?choice={REPLACE}"}
    assert said(web, KEEP) == "#1 stands, and #2 will be retired."
    assert said(web, REPLACE) == "#2 stands, and #1 will be replaced."
    assert step(web, REPLACE).select_one(".primary").text == "Keep #2"


def test_the_card_decides_whichever_side_was_reported_first(api, web):
    ids = [api.decide(what) for what in ("Be fast", "Take care")]
    evidence = [{"source": ids[1], "quote": "Take care"}, {"source": ids[0], "quote": "Be fast"}]
    api.ok("POST", "/conflicts", {"kind": "rival", "question": "Which?", "evidence": evidence})
    card = soup(web.get(PAGE)).find(href=f"?choice={KEEP}").find_parent(class_="side")
    web.post(PAGE, {"outcome": KEEP, "rationale": "So", "seen": 0})
    assert api.window() == [card.select_one(".quote").text] == ["Be fast"]


def test_a_pick_under_more_stays_in_view_after_a_check(api, web):
    api.decide(SHORT)
    page = soup(web.post("/p/acme/propose/", {"what": LONG, "outcome-1": "defer"}))
    assert page.select(".more[open] [value=defer][checked]")


def test_accepting_a_proposal_does_not_offer_to_drop_it(api, web):
    api.decide(SHORT)
    page = soup(web.get("/p/acme/propose/", {"accepts": api.decide(LONG, type="proposal")}))
    assert page.select("[value=withdraw]") and not page.select("[value=abandon]")


def test_what_still_rests_on_a_side_is_named_where_that_side_would_go(pair, api, web):
    gone = api.decide("Print a poster", rests_on=[pair[0]])
    api.decide("Paint the office", supersedes=[gone], rests_on=[])
    api.decide("Send a reminder on day twelve", rests_on=[pair[0]])
    replacing = said(web, REPLACE)
    assert "“Send a reminder on day twelve” rests on #1" in replacing and "poster" not in replacing
    assert "rests" not in said(web, KEEP)


def test_many_dependants_are_counted_and_cost_no_more_queries(pair, load, web):
    def rest_on(*numbers):
        line = {"type": "decision", "why": "So", "rests_on": [pair[0]]}
        load(*(line | {"id": f"D-{n}", "what": f"Choice {n}"} for n in numbers))
        web.get(PAGE)
        with CaptureQueriesContext(connection) as queries:
            return said(web, REPLACE), len(queries)

    _, few = rest_on(1)
    text, many = rest_on(*range(2, 31))
    assert "“Choice 1”, “Choice 2” and 28 more rest on" in text
    assert many <= few


def test_a_proposal_is_accepted_or_rejected_and_not_past_its_approvers(api, web, colleague):
    api.decide(SHORT)
    proposal = api.decide(LONG, type="proposal")
    assert "#2 will be accepted" in said(web, REPLACE) and "#2 will be rejected" in said(web, KEEP)
    api.ok("PUT", f"/decisions/{proposal}/approvers", {"users": [colleague.username]})
    assert REPLACE not in everything(web)
    assert f"It needs a yes from {colleague.username}." in web.get(PAGE).text


def test_a_verdict_is_not_offered_again_but_can_be_corrected(pair, api, web):
    judge(api, "withdraw")
    in_view, more = choices(web)
    assert not in_view and KEEP in more and not {REPLACE, "ask"} & {*more}


def test_once_a_side_has_gone_only_the_warning_can_be_judged(pair, api, web):
    judge(api, "false_positive")
    api.decide("Paint the office", supersedes=[pair[0]])
    assert choices(web) == ([], ["confirmed"])


def test_words_typed_for_a_choice_that_a_colleague_took_first_are_kept(pair, api, web):
    judge(api, "withdraw")
    reply = web.post(PAGE, {"outcome": "withdraw", "rationale": "My long reason", "seen": 0})
    assert reply.status_code == 409 and "My long reason" in reply.text


def test_asking_the_owner_twice_asks_once(pair, project, web, colleague):
    for _ in range(2):
        assert "has been asked" in web.post(PAGE, {"ask": "yes"}, follow=True).text
    assert project.notifications.filter(user=colleague, kind="asked").count() == 1
    assert project.conflicts.get().status == "open"


def test_nobody_asks_themselves(api, web):
    api.decide(SHORT)
    api.decide(LONG)
    assert "ask" not in everything(web)
    assert web.post(PAGE, {"ask": "yes"}).status_code == 400


def test_a_viewer_is_offered_no_choice(pair, project, member, client):
    client.force_login(member(project, "viewer"))
    assert not everything(client) and not step(client, REPLACE)


def test_documents_say_which_file_must_change(api, web):
    for path, count in (("a.md", 30), ("b.md", 50)):
        api.ok("PUT", f"/documents/{path}", {"text": f"Users can keep up to {count} memos."})
    api.ok("POST", "/sweeps", {})
    assert said(web, KEEP).startswith("a.md stands, and b.md must change")
    assert "known" in choices(web)[1]
    page = soup(web.post(PAGE, {"outcome": KEEP, "rationale": "So", "seen": 0}, follow=True))
    assert "Kept a.md." in page.text
    link = page.find("a", string="Revise b.md")
    assert web.get(link["href"]).status_code == 200


def test_an_overfull_milestone_offers_changes_to_the_plan_first(api, web):
    beta = api.decide("Beta", type="milestone", due="2027-03-01", capacity_days=10)
    must = {"type": "requirement", "priority": "must", "milestone": beta}
    api.decide("Shoppers can pay", effort_days=8, **must)
    reports = api.decide("Staff see reports", effort_days=5, **must)
    api.decide("Draw the charts", type="task", serves=[reports])
    in_view, more = choices(web)
    assert in_view == ["cut-or-move-work", "add-capacity"]
    assert "3 days over" in said(web, in_view[0]) and "13 days" in said(web, in_view[1])
    assert "“Draw the charts” rests on the requirement, and would be left" in said(web, KEEP)
    assert not {REPLACE, "reconcile"} & {*more}


def test_work_that_waits_for_later_work_names_both_dates(api, web):
    beta = api.decide("Beta", type="milestone", due="2027-03-01")
    launch = api.decide("Launch", type="milestone", due="2027-09-01")
    slow = api.decide("Build accounts", type="task", milestone=launch)
    api.decide("Draw the charts", type="task", milestone=beta, depends_on=[slow])
    in_view, _ = choices(web)
    assert in_view == ["move-the-work", "move-a-date"]
    assert all(day in said(web, "move-a-date") for day in ("1 Mar 2027", "1 Sep 2027"))


def test_tasks_that_share_a_file_can_be_put_in_order(api, web):
    for what in ("Build accounts", "Draw the charts"):
        api.decide(what, type="task", files=["app.py"])
    assert "the earlier task or the newer task wait" in said(web, "put-them-in-order")


def test_a_decision_shows_its_conflict_once_and_only_to_members(pair, api, web):
    api.configure(public=True)
    page, link = "/p/acme/entries/1/", f'a[href="{PAGE}"]'
    [shown] = soup(web.get(page)).select(link)
    assert shown.find_parent(class_="open-conflicts")
    assert not soup(Client().get(page)).select(link)
    judge(api, "false_positive")
    [shown] = soup(web.get(page)).select(link)
    assert shown.find_parent("details")


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ({}, "Replace…"),
        ({"type": "proposal"}, "Accept…, Withdraw…"),
        ({"type": "task"}, "Mark as done…"),
        ({"timestamp": "2020-01-01", "review_on": "2020-06-01"}, "Still holds…"),
    ],
)
def test_an_entry_has_only_its_main_actions_in_view(api, web, fields, action):
    api.decide(SHORT, **fields)
    page = soup(web.get("/p/acme/entries/1/"))
    assert [link.text for link in page.select(".entry-actions > a")] == action.split(", ")
    more = [link.text for link in page.select(".entry-actions .menu a")]
    assert "Add a note…" in more and action not in more


def test_what_a_deferral_blocks_is_found_by_its_words(pair, api, web, project):
    export = api.decide("Export to PDF", type="requirement")
    beta = api.decide("Public beta", type="milestone")
    typed = {"seen": 0, "rationale": "Ask finance", "revisit_on": "2999-01-01"}
    search = {"picker-search": "blocks", "blocks-search": "export", "blocks": ["", beta]}
    form = soup(web.post(PAGE, typed | search)).select_one(".step")
    offered = [(box["value"], box.has_attr("checked")) for box in form.select(".found input")]
    assert offered == [(beta, True), (export, False)]
    assert form.textarea.text == "Ask finance"
    assert not project.conflicts.get().judgments.exists()
    sent = typed | {"outcome": "defer", "blocks": ["", beta, export]}
    assert "It blocks Public beta, Export to PDF" in soup(web.post(PAGE, sent, follow=True)).text
    assert project.conflicts.get().judgments.get().blocks == [beta, export]


@pytest.mark.parametrize("type", ["decision", "proposal"])
def test_a_replacement_takes_over_what_it_lacks_as_the_page_says(api, web, command, type):
    api.decide(SHORT, domain="Pricing", tags=["trial"], owner="Sales", review_on="2099-01-01")
    api.decide(LONG, type=type, owner="Growth")
    taken = "#2 takes over from #1: Tags (trial), Domain (Pricing) and Review on (2099-01-01)."
    assert said(web, REPLACE).count(taken) == 1

    web.post(PAGE, {"outcome": "withdraw", "rationale": "We agreed", "seen": 0})
    [held] = api.get("/current.json")["active"]
    facts = [held[name] for name in ("what", "domain", "tags", "owner", "review_on")]
    assert facts == [LONG, "Pricing", ["trial"], "Growth", "2099-01-01"]
    assert web.get(PAGE).status_code == 200
    command("verify_ledger", "acme")

    api.ok("POST", "/conflicts/1/judgments", {"outcome": "false_positive", "reinstate": True})
    assert SHORT in api.window()


def test_by_the_api_nothing_is_taken_over_unasked(api):
    api.decide(SHORT, domain="Pricing"), api.decide(LONG)
    judge(api, "withdraw")
    assert "domain" not in api.get("/current.json")["active"][0]
