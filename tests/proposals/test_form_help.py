"""The proposal form's pickers, its suggested domain, and the wording of its errors."""

import re

import pytest

from tests.proposals.test_carried_fields import NEW, OLD, URL, Controls, newest, send

LIVE = {"HX-Request": "true"}


def offered(page, name):
    boxes = re.findall(
        rf'type="(?:checkbox|radio)" name="{name}" value="([^"]+)"( checked)?', page.text
    )
    return {id: bool(is_ticked) for id, is_ticked in boxes}


def search(web, name, words, query="", headers=None, **typed):
    sent = typed | {"picker-search": name, f"{name}-search": words}
    return web.post(URL + query, sent, headers=headers)


@pytest.mark.parametrize("headers", [None, LIVE])
@pytest.mark.parametrize("name", ["supersedes", "amends", "rests_on"])
def test_a_link_is_found_by_its_words_and_picks_outlast_a_search(api, web, name, headers):
    trial, bills = api.decide(OLD), api.decide("Bill <b>monthly</b>")
    api.ok("POST", f"/decisions/{api.decide('Bill weekly')}/retire", {"reason": "Over"})
    assert offered(web.get(URL), name) == {}
    page = search(web, name, "bill", headers=headers, **{name: ["", trial]})
    assert offered(page, name) == {trial: True, bills: False}
    assert "<b>" not in page.text
    assert "is required" not in page.text.partition('id="check"')[0]
    assert offered(search(web, name, bills), name) == {bills: False}
    send(web, "", what="Start afresh", **{name: ["", trial, bills]})
    assert newest(api)[name] == [trial, bills]


def test_a_search_without_a_script_keeps_its_fold_open_and_records_nothing(api, web):
    page = search(web, "amends", "nothing", what=OLD)
    assert re.search(r"<details open>\s*<summary>Links", page.text)
    assert (Controls(page.text).values["what"], api.window()) == (OLD, [])


def test_an_imported_link_stays_whatever_its_id(api, web, load):
    line = {"type": "decision", "id": "A", "what": OLD, "rests_on": ["Gone, 2019"]}
    load(line)
    assert offered(web.get(URL, {"supersedes": "A"}), "rests_on") == {"Gone, 2019": True}
    send(web, "?supersedes=A", what=NEW, rests_on=["", "Gone, 2019"])
    assert newest(api)["rests_on"] == ["Gone, 2019"]


def test_a_long_plan_is_searched_not_listed(api, web, load):
    load(*({"type": "task", "id": f"T-{n}", "what": f"Chore {n}"} for n in range(40)))
    cache = api.decide("Write the cache", type="task", timestamp="2020-01-01")
    assert len(offered(web.get(URL, {"type": "task"}), "depends_on")) < 10
    assert offered(search(web, "depends_on", "cache", "?type=task"), "depends_on") == {cache: False}
    assert offered(search(web, "depends_on", "cache", f"?supersedes={cache}"), "depends_on") == {}
    api.ok("POST", f"/decisions/{cache}/retire", {"reason": "Over"})
    page = send(web, "?type=task", what="Ship", record="task", depends_on=cache)
    assert "no longer open" in page.context["form"].errors["depends_on"][0]


def test_a_domain_is_suggested_and_applies_only_when_taken(api, web):
    api.decide(OLD, domain="Pricing")
    api.decide("Paint the office green", domain="Office")
    typed = {"what": "The free trial needs no credit card"}
    assert "Use “Pricing”" in web.post(URL, typed, headers=LIVE).text
    taken = web.post(URL, typed | {"take_domain": "Pricing"}).text
    assert (Controls(taken).values["domain"], "take_domain" in taken) == ("Pricing", False)
    send(web, "", **typed)
    assert "domain" not in newest(api)


def test_weak_matches_are_folded_and_do_not_outvote_the_domain(api, web):
    api.decide("Dashboards refresh every 15 minutes", domain="Platform")
    api.decide("Sessions time out after 15 minutes", domain="Platform")
    page = web.post(URL, {"what": "The monthly price goes up to $15"}).text
    assert "2 weak matches" in page and "does not rule out a conflict" in page
    assert "take_domain" not in page
    api.decide("Advertised prices include VAT", domain="Billing")
    page = web.post(URL, {"what": "The monthly price goes up to $15"}).text
    assert "Use “Billing”" in page and "Advertised" in page.partition('data-part="weak"')[0]


def test_a_protected_domain_is_offered_by_the_buttons(api, web, owner):
    api.ok("PUT", "/domains/Pricing", {"approvers": [owner.username]})
    typed = {"what": "The monthly price goes up to $15"}
    buttons = web.post(URL, typed).text.partition('class="submit"')[2]
    assert "This looks like Pricing, which needs approval." in buttons
    assert "This looks like" in web.post(URL, typed, headers=LIVE).text
    taken = web.post(URL, typed | {"take_domain": "Pricing"}).text
    assert "Pricing is protected" in taken and "This looks like" not in taken


def test_a_warning_about_a_protected_decision_asks_for_its_domain(api, web, owner):
    api.decide("Free shipping starts at $70", domain="Pricing")
    for what in ("Free shipping starts at $50", "Free shipping starts at $60"):
        api.decide(what, domain="Fulfilment")
    api.ok("PUT", "/domains/Pricing", {"approvers": [owner.username]})
    typed = {"what": "Free shipping starts at $40"}
    page = web.post(URL, typed, headers=LIVE).text
    assert page.count("Does yours belong there?") == 1 and "#1 is in Pricing" in page
    assert "This looks like Pricing" in page
    assert "belong there" not in web.post(URL, typed | {"take_domain": "Pricing"}).text


def test_a_first_name_means_the_only_member_who_has_it(api, web, project, member):
    people = [member(project, "contributor") for _ in range(3)]
    for user, name in zip(people, ["Priya Raman", "Sam Lee", "Sam Roe"], strict=True):
        user.first_name = name
        user.save()
    priya = people[0].username
    assert "Owned by Priya Raman." in web.post(URL, {"what": OLD, "owner": "priya"}).text
    for typed, stored in [("Priya", priya), ("Sam", "Sam"), ("Shah, Priya", "Shah, Priya")]:
        send(web, "", what=f"Ask {typed} first", owner=typed)
        assert newest(api)["owner"] == stored
    bulk = {"entry": 2, "position": 3, "owner": "Priya"}
    assert "Owned by Priya Raman." in web.post("/p/acme/decisions/", bulk, follow=True).text
    page = web.post(
        "/p/acme/entries/3/correct/", {"owner": "Priya", "seen": 0, "record": 1}, follow=True
    )
    assert "Owner changed" in page.text and "<ins>Priya Raman</ins>" in page.text
    assert {each.owner for each in project.records.in_force()} == {priya}


def test_no_domain_is_suggested_from_afar_or_from_a_tie(api, web):
    api.decide("Refunds go to cards", domain="Billing")
    api.decide("Refunds go to vouchers", domain="Support")
    for what in ("Hire two designers", "Refunds need a receipt"):
        assert "take_domain" not in web.post(URL, {"what": what}).text


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"tags": "x" * 201}, "“Tags” takes at most 200 characters in each item."),
        ({"owner": "x" * 201}, "“Owner” takes at most 200 characters."),
        ({"amends": "D-9"}, "“Amends” names D-9, which is not in this project."),
    ],
)
def test_an_error_stands_beside_its_field_under_its_label(api, web, typed, said):
    [name], page = typed, send(web, "", what=OLD, **typed)
    assert page.context["form"].errors == {name: [said]}
    assert f'href="#id_{name}"' in page.text
    assert (
        api.send("POST", "/capture", {"what": OLD} | typed).json()["detail"].startswith(f"'{name}")
    )


def test_a_wrong_quote_is_refused_beside_its_own_side(api, web):
    sides = {"source_a": api.decide(OLD), "source_b": api.decide("Be fast"), "quote_b": "slow"}
    page = web.post("/p/acme/conflicts/report/", sides | {"kind": "contradiction"})
    assert (
        page.context["form"].errors["quote_b"][0].startswith("“The words that conflict” is not in")
    )


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("decisions/?as_of=soon", "“In force on” is not a date"),
        ("timeline/?since=soon", "“From” is not a date"),
    ],
)
def test_a_filter_is_refused_by_its_label(web, path, said):
    assert said in web.get(f"/p/acme/{path}").text


def test_a_rewording_is_refused_by_no_key(api, web):
    api.decide(OLD), api.decide(NEW)
    typed = {
        "outcome": "reconcile",
        "seen": 0,
        "rationale": "Yes",
        "what_0": "x" * 2001,
        "what_1": NEW,
    }
    page = web.post("/p/acme/conflicts/1/", typed).text
    assert ("at most 2,000 characters" in page, "rewordings" in page) == (True, False)
