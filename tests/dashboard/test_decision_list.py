"""The list of decisions: its order, its rows, and changing several decisions at once."""

from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.test import Client

from decisions.ledger.append import append
from tests.support.factories import MembershipFactory

LIST = "/p/acme/decisions/"


@pytest.fixture
def bo(project):
    return MembershipFactory(project=project, user__username="bo", user__first_name="Bo Lind").user


def record(project, *lines):
    """One decision for each set of fields, at positions from 1."""
    rules = [{"type": "decision", "what": f"Rule {n}"} | line for n, line in enumerate(lines, 1)]
    return append(project, rules, user=None)


def soup(reply):
    return BeautifulSoup(reply.text, "html.parser")


def form_on(web):
    hidden = soup(web.get(LIST)).select("#selection [type=hidden]")
    return {each["name"]: each["value"] for each in hidden}


def apply(web, entry, form=None, url=LIST, **values):
    return web.post(url, (form or form_on(web)) | {"entry": entry} | values, follow=True)


def undo(web, reply):
    return web.post(LIST, {"undo": soup(reply).select_one("[name=undo]")["value"]}, follow=True)


def values(project, name):
    return [getattr(each, name) for each in project.records.filter(number__gt=0).order_by("seq")]


def test_decisions_in_force_come_first_and_the_api_stays_newest_first(web, api, project):
    first, *_ = record(project, {"timestamp": "2025-04-01"}, {"timestamp": "2025-01-01"})
    record(project, {"type": "proposal", "what": "Maybe", "timestamp": "2025-03-01"})
    api.ok("POST", f"/decisions/{first.id}/retire", {"reason": "Over"})
    page = soup(web.get(LIST))
    assert [each.text for each in page.select(".list-head h2, .record .title")] == [
        *("In force 1", "Rule 2", "Waiting for a decision 1", "Maybe", "Not in force 1", "Rule 1")
    ]
    assert page.select_one(".list-head a.proposed")["href"] == "?status=proposed"
    assert [box["value"] for box in page.select("[name=entry]")] == ["2,3", "2", "3"]
    found = api.get("/entries", type="decision,proposal")["entries"]
    assert [each["seq"] for each in found] == [1, 3, 2]


def test_a_row_shows_an_id_tag_or_owner_only_when_it_matched(web, project, bo):
    [rule] = record(project, {"tags": ["a", "b", "c", "d", "<vans>"], "owner": "bo"})

    def shown(**query):
        return soup(web.get(LIST, query)).select_one(".record .meta").text

    assert "BL" in shown() and not any(each in shown() for each in (rule.id, "vans", "Lind"))
    assert rule.id in shown(q=rule.id) and "details" not in shown(q=rule.id)
    assert "<vans>" in shown(q="vans") and "Bo Lind" in shown(q="lind")


def test_a_users_text_stays_text(web, project):
    text = '"><script>x</script>'
    fields = ("what", "domain", "owner", "timestamp", "original_id", "source")
    record(project, dict.fromkeys(fields, text) | {"why": rf"\{text}", "tags": [text]})
    for reply in (
        web.get(LIST),
        web.get(LIST, {"q": "script", "tag": text}),
        apply(web, "1", domain=text, review_on=text),
    ):
        assert soup(reply).select(".record") and "<script>x" not in reply.text


def test_several_change_at_once_and_undo_gives_each_its_own_back(web, project, bo):
    record(
        project,
        {"owner": ["Ada", "Sales"], "domain": "Fleet", "review_on": "2020-01-01"},
        {"confirmed_by": "Cy", "review_on": "some day"},
        {},
    )
    before = [each.fields for each in project.records.order_by("seq")]
    day, url = project.today() + timedelta(30), f"{LIST}?status=in_force&page=1"
    reply = apply(web, ["1,2", "2"], url=url, owner="Bo Lind", domain=" Ops ", review_on=day)
    assert reply.redirect_chain == [(url, 302)]
    assert "Set the owner, domain and review day of 2 decisions." in reply.text
    assert values(project, "owner") == ["bo", "bo", ""]
    assert values(project, "domain") == ["Ops", "Ops", ""]
    assert values(project, "review_on") == [day, day, None]
    assert "made you the owner of 2 decisions" in project.notifications.get(user=bo).text
    assert "Undid the change to 2 decisions." in undo(web, reply).text
    assert [each.fields for each in project.records.filter(seq__lte=3).order_by("seq")] == before
    assert not project.notifications.exists()
    assert "Skipped #1, #2: already set that way." in undo(web, reply).text
    assert project.entries.count() == 7


def test_it_skips_what_it_should_not_change_and_says_why(web, api, project, owner, bo):
    rules = record(project, {"domain": "ops"}, {}, {}, {}, {"domain": "Pricing"}, {})
    api.ok("PUT", "/domains/Pricing", {"approvers": [owner.username]})
    form, colleague = form_on(web), type(api)(project, bo)
    api.ok("POST", f"/decisions/{rules[1].id}/retire", {"reason": "Over"})
    colleague.ok("POST", f"/decisions/{rules[2].id}/corrections", {"domain": "Legal"})
    colleague.ok("POST", f"/decisions/{rules[3].id}/corrections", {"what": "Other words"})
    colleague.ok("POST", f"/decisions/{rules[5].id}/corrections", {"owner": "Ada"})
    said = apply(web, "1,2,3,4,5,6", form, domain="Ops").text
    assert values(project, "domain") == ["ops", "", "Legal", "", "Pricing", "ops"]
    for skipped in ("#1: already", "#2: no longer", "#3, #4: changed", "#5: moving"):
        assert f"Skipped {skipped}" in said
    assert "Skipped #6: moving" in apply(web, "6", domain="pricing").text
    assert "Set the owner of 1 decision." in apply(web, "5", owner="bo").text


def test_undo_keeps_a_later_change_and_takes_back_only_ones_own(web, api, project, bo):
    rules = record(project, {"owner": "Ada"}, {"owner": "Cy"})
    reply, other = apply(web, "1,2", owner="bo"), Client()
    other.force_login(bo)
    assert "only your own" in undo(other, reply).text
    api.ok("POST", f"/decisions/{rules[0].id}/corrections", {"owner": "Di", "why": "Reworded"})
    assert "only your own" in web.post(LIST, {"undo": "5-5"}, follow=True).text
    assert "Skipped #1: changed in the meantime." in undo(web, reply).text
    assert values(project, "owner") == ["Di", "Cy"]


@pytest.mark.parametrize(
    ("entry", "typed", "problem"),
    [
        ("1", {}, "Fill in an owner"),
        ([], {"owner": "Ada"}, "Select at least one"),
        ("1,9", {"owner": "Ada"}, "not in this project"),
        ("1,x", {"owner": "Ada"}, "incomplete"),
        (list(range(1, 32)), {"owner": "Ada"}, "at most 30"),
        ("1", {"owner": "Ada", "review_on": "2020-01-01"}, "“Review on” has passed"),
    ],
)
def test_a_refusal_writes_nothing_and_keeps_what_was_typed(web, project, entry, typed, problem):
    record(project, {})
    reply = apply(web, entry, **typed)
    bar = soup(reply).select_one(".selection-bar")
    assert reply.status_code == 400 and problem in bar.text
    assert {name: bar.select_one(f"[name={name}]")["value"] for name in typed} == typed
    assert entry != "1" or soup(reply).select(".record [checked]")
    assert project.entries.count() == 1


def test_a_resend_does_not_repeat_a_change_that_was_undone(web, project):
    record(project, {})
    form = form_on(web)
    undo(web, apply(web, "1", form, owner="Ada"))
    assert "sent that already" in apply(web, "1", form, owner="Ada").text
    assert values(project, "owner") == [""]


def test_a_viewer_can_neither_select_nor_change(client, project, member):
    record(project, {})
    client.force_login(member(project, "viewer"))
    assert not soup(client.get(LIST)).select("[name=entry], .selection-bar")
    assert client.post(LIST, {"entry": "1", "position": 1, "owner": "Ada"}).status_code == 403


def test_people_and_slack_hear_of_it_once(web, project, bo):
    record(project, *[{"review_on": "2020-01-01"}] * 5)
    hooks = [project.webhooks.create(url="https://x.invalid/", format=f) for f in ("slack", "json")]
    apply(web, "1,2,3,4,5", owner="bo")
    assert sorted(project.notifications.values_list("kind", flat=True)) == [
        "replaced",
        "review_due",
    ]
    assert [hook.deliveries.count() for hook in hooks] == [1, 6]
