"""What the form asks before it ends someone else's decision, or brings one back."""

from datetime import timedelta

import pytest

from tests.proposals.test_carried_fields import NEW, OLD, URL, Controls, send


@pytest.fixture
def theirs(api):
    return api.decide(OLD, why="Short trials convert.", owner="Dana", review_on="2020-01-01")


@pytest.mark.parametrize("way", ["button", "picker", "verdict"])
def test_replacing_someone_elses_decision_needs_a_reason(api, web, theirs, way):
    query = f"?supersedes={theirs}" if way == "button" else ""
    typed = {"picker": {"supersedes": theirs}, "verdict": {"outcome-1": "withdraw"}}.get(way, {})
    refused = send(web, query, what=NEW, **typed)
    assert (set(refused.context["form"].errors), api.window()) == ({"why"}, [OLD])
    assert send(web, query, what=NEW, why="Teams need time.", owner="Eli", **typed).url
    entry = api.get("/entries/2")
    assert (api.window(), entry["owner"], entry.get("review_on")) == ([NEW], "Eli", None)


def test_the_form_says_at_once_what_is_required_and_offers_the_owner(web, theirs):
    page = web.get(f"{URL}?supersedes={theirs}").text
    assert "Required, because #1 is someone" in page
    assert (Controls(page).values["why"], Controls(page).values["owner"]) == ("", "Dana")


def test_replacing_your_own_asks_nothing_and_keeps_a_review_to_come(api, web):
    id = api.decide(OLD, review_on="2999-01-01")
    send(web, f"?supersedes={id}", what=NEW)
    assert (api.window(), api.get("/entries/2")["review_on"]) == ([NEW], "2999-01-01")


def test_the_check_marks_the_words_that_a_replacement_drops(api, web):
    id = api.decide("Trials last 14 days, except for <schools>")
    sent = {"what": "Trials last 30 days", "supersedes": id}
    [dropped] = web.post(URL, sent, headers={"HX-Request": "true"}).context["dropped_words"]
    words = [dropped.record.title[start:end] for start, end in dropped.spans]
    assert words == ["14", "except", "for", "schools"]
    assert "drops the marked words" in web.post(URL, sent).text
    assert "drops the marked words" not in web.get(f"{URL}?supersedes={id}").text


@pytest.mark.parametrize("ends", [True, False])
def test_reinstating_asks_whether_the_replacement_ends(api, web, theirs, ends):
    newer, query = api.decide(NEW, supersedes=[theirs]), f"?reinstates={theirs}"
    assert f'{query}">Bring back #1' in web.get("/p/acme/entries/2/").text
    page = web.get(URL + query).text
    assert Controls(page).values["replacement"] == newer and "possible conflict" not in page
    both = send(web, query, replacement="both", record="").text
    assert "Not a conflict" in both and "Keep mine" not in both
    send(web, query, replacement=newer if ends else "both")
    assert set(api.window()) == ({OLD} if ends else {OLD, NEW})


@pytest.mark.parametrize("type", ["decision", "proposal"])
def test_a_conflicts_page_asks_for_the_reason_and_owner_that_are_lacking(api, web, theirs, type):
    api.decide(NEW, type=type, why="")
    page = "/p/acme/conflicts/1/"
    shown = web.get(page, {"choice": "withdraw"}).text
    assert "Who owns #2?" in shown and "Owner (Dana" not in shown
    verdict = {"outcome": "withdraw", "rationale": "Teams need time.", "seen": 0}
    assert "say who owns the new one" in web.post(page, verdict).text
    assert OLD in api.window()
    web.post(page, verdict | {"new_owner": "Eli"})
    [held] = api.get("/current.json")["active"]
    assert (held["what"], held["why"], held["owner"]) == (NEW, "Teams need time.", "Eli")
    assert web.post(page, {"outcome": "false_positive", "reinstate": "on", "seen": 1}).url
    newer = api.project.records.filter(type=type, number=2).latest("seq")
    assert (newer.fields["why"], newer.fields.get("owner")) == ("", None)


def test_the_hint_beside_a_warning_does_not_promise_the_old_owner(api, web):
    api.decide(OLD, owner="Dana", domain="Pricing")
    [takeover] = web.post(URL, {"what": NEW}, headers={"HX-Request": "true"}).context["takeovers"]
    assert [fact.name for fact in takeover.facts] == ["domain"]


def test_two_missing_fields_share_one_banner(web, theirs):
    page = send(web, f"?supersedes={theirs}", what=NEW, timestamp="then", review_on="soon").text
    assert page.count("Nothing was recorded") == 1
    assert 'href="#id_timestamp"' in page and 'href="#id_review_on"' in page


def test_keeping_mine_makes_it_mine_and_leaves_a_near_review_behind(api, web, owner):
    api.decide(OLD, owner="Dana", review_on=str(api.project.today() + timedelta(14)))
    send(web, "", what=NEW, why="Teams need time.", **{"outcome-1": "withdraw"})
    entry = api.get("/entries/2")
    assert (api.window(), entry["owner"], entry.get("review_on")) == ([NEW], owner.username, None)


def test_why_it_came_back_is_a_note_and_the_first_reason_stays(api, web, theirs):
    api.ok("POST", f"/decisions/{theirs}/retire", {"reason": "Slow"})
    assert "<details open" not in web.get(f"{URL}?reinstates={theirs}").text.partition("<main")[2]
    page = web.get(send(web, f"?reinstates={theirs}", why_back="Sales fell.").url, follow=True).text
    assert "Sales fell." in page and "Short trials convert." in page
    assert "why_back" not in api.project.records.in_force().get().fields
