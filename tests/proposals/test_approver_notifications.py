"""What approvers are told, and where their names stand."""

import pytest

from decisions.ledger.derive import rebuild
from decisions.ledger.lookup import find
from decisions.notifications.inbox import open_items
from decisions.notifications.mail.messages import item_mail
from tests.proposals.test_corrections import correct
from tests.proposals.test_sign_off import RIVAL, WHAT, browser, name, proposal, say, team

__all__ = ["proposal", "team"]  # fixtures


def news(caller):
    return [item.text for item in open_items(caller.user) if not item.is_task]


def test_an_objector_hears_of_a_reply(project, team, proposal):
    author, one, two = team
    say(two, proposal, "object", "Too long")
    browser(author).post("/p/acme/entries/1/comments/", {"text": "Sales asked for it"})
    assert (news(one), len(news(two))) == ([], 1)
    say(one, proposal, "approve", "It is not too long")
    assert "It is not too long" in news(two)[0] and "Sales asked for it" in news(two)[1]


def test_a_mention_in_an_objection_tells_each_person_once(api, team, proposal):
    author, _, two = team
    say(two, proposal, "object", f"Ask @{api.user.username}, @{author.user.username}")
    assert [len(news(each)) for each in (api, author)] == [1, 1]
    assert "mentioned you" in news(api)[0]


def test_an_approver_hears_of_being_taken_off_until_named_again(team, proposal):
    author, one, two = team
    name(author, proposal, one)
    assert news(one) == [] and "took you off the approvers" in news(two)[0]
    name(author, proposal, one, two)
    assert news(two) == []


def test_approvers_hear_that_it_was_approved(team, proposal):
    _, one, two = team
    say(one, proposal), say(two, proposal)
    assert (news(one), news(two)) == ([f"Everyone has approved “{WHAT}”."], [])


def test_approvers_hear_that_it_was_rejected(team, proposal):
    team[0].decide("Not now", type="note", rejects=proposal)
    assert all("rejected" in news(each)[0] for each in team[1:])


@pytest.fixture
def approved(team, proposal):
    say(team[1], proposal)
    return say(team[2], proposal).json()["decision"]["id"]


def signers(caller):
    return caller.get("/current.json")["active"][0].get("confirmed_by")


def test_approvers_are_named_only_on_the_words_that_they_approved(project, api, approved):
    names = signers(api)
    correct(api, approved, tags=["trial"])
    assert signers(api) == names and names
    correct(api, approved, what=RIVAL)
    assert signers(api) is None
    rebuild(project)
    assert "confirmed_by" not in find(project, approved).fields
    correct(api, approved, what=WHAT)
    assert signers(api) == names


@pytest.mark.parametrize("what", [WHAT, RIVAL])
def test_reinstating_in_other_words_leaves_the_approvers_out(api, web, approved, what):
    web.post(f"/p/acme/entries/{find(api.project, approved).seq}/retire/", {"what": "Over"})
    api.decide(what, reinstates=approved)
    assert bool(signers(api)) == (what == WHAT)


def test_opening_an_item_from_its_mail_clears_it(settings, team, proposal):
    settings.MAIL_BASE_URL = "http://testserver"
    author, _, two = team
    say(two, proposal, "object", "Too long")
    [item] = open_items(author.user)
    link = item_mail(item).body.splitlines()[1]
    assert (browser(author).get(link).url, news(author)) == (item.url, [])
    item.delete()
    assert browser(author).get(link).url == item.url
    elsewhere = link.replace("next=/", "next=//example.invalid/")
    assert "example.invalid" not in browser(author).get(elsewhere).url
