import json
from html.parser import HTMLParser

import pytest

from conflicts.judging.outcomes import REWORDINGS
from decisions.ledger.append import append
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import FIELDS
from decisions.models import Project

URL = "/p/acme/propose/"
OLD, NEW = "The free trial lasts 14 days", "The free trial lasts 30 days"


class Controls(HTMLParser):
    """What a browser would send from a page's form if nobody touched it."""

    def __init__(self, page):
        super().__init__()
        self.values, self.open = {}, None
        self.feed(page[page.index('id="proposal"') :])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        is_unticked = attrs.get("type") in ("checkbox", "radio") and "checked" not in attrs
        if tag == "input" and not is_unticked:
            self.values[attrs["name"]] = attrs.get("value", "")
        elif tag in ("textarea", "select"):
            self.open = attrs["name"]
        elif tag == "option" and ("selected" in attrs or self.open not in self.values):
            self.values[self.open] = attrs["value"]

    def handle_data(self, data):
        if self.open and self.lasttag == "textarea":
            self.values[self.open] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self.open = None


def send(web, query, **typed):
    form = Controls(web.get(URL + query).text).values
    return web.post(URL + query, form | {"record": "decision"} | typed)


def newest(api, type="decision"):
    return api.project.records.filter(type=type).latest("seq").fields


@pytest.fixture
def facts(api):
    return {
        "why": "Long enough to try",
        "domain": "Pricing",
        "tags": ["trial, free", "growth"],
        "owner": api.user.username,
        "confidence": "high",
        "review_on": "2099-01-01",
        "alternatives": ["No trial"],
        "limits": ["One for each team"],
        "body": "The whole story",
        "context": {"channel": "pricing-talk"},
        "ticket": {"number": 7},
        "rests_on": [api.decide("Sell to small teams")],
        "amends": [api.decide("Paint the office")],
    }


def test_every_field_of_a_draft_is_declared():
    assert Draft.model_fields.keys() <= FIELDS.keys()


@pytest.mark.parametrize("link", ["supersedes", "accepts", "reinstates"])
def test_the_form_shows_and_carries_every_fact(api, web, facts, link):
    id = api.decide(OLD, type="proposal" if link == "accepts" else "decision", **facts)
    for ended in [*facts["amends"], *([id] if link == "reinstates" else [])]:
        api.ok("POST", f"/decisions/{ended}/retire", {"reason": "Over"})
    page = web.get(URL, {link: id}).text
    assert ("<details open>" in page) == (link != "reinstates")
    for shown in ("The whole story", "pricing-talk", "number: 7"):
        assert shown in page
    assert send(web, f"?{link}={id}").status_code == 302
    assert newest(api).items() >= facts.items()
    assert newest(api)["id"] != id


@pytest.mark.parametrize("link", ["supersedes", "accepts"])
def test_what_is_carried_can_be_dropped(api, web, facts, link):
    id = api.decide(OLD, type="proposal" if link == "accepts" else "decision", **facts)
    emptied = dict.fromkeys(["body", "owner", "review_on", "amends", "limits", "tags"], "")
    send(web, f"?{link}={id}", dropped=["context"], **emptied)
    assert {name for name in facts if not newest(api).get(name)} == {*emptied, "context"}


def test_the_api_keeps_what_an_acceptance_does_not_mention(api, facts):
    id = api.decide(OLD, type="proposal", **facts)
    entry = api.capture(OLD, accepts=id, owner="Sales", body="")["entry"]
    assert "body" not in entry
    assert (entry | {"body": facts["body"]}).items() >= (facts | {"owner": "Sales"}).items()


@pytest.mark.parametrize("outcome", ["withdraw", "reword"])
def test_a_verdict_carries_every_fact(api, facts, outcome):
    api.decide(OLD)
    id = api.decide(NEW, type="proposal", **facts)
    verdict = {"outcome": outcome, "rationale": "Agreed"}
    if outcome == "reword":
        verdict["outcome"] = next(name for name, sides in REWORDINGS.items() if sides == 1)
        verdict["rewordings"] = [{"id": id, "what": "Schools get a month to decide"}]
    api.ok("POST", "/conflicts/CONFLICT-001/judgments", verdict)
    entry = newest(api, "proposal" if outcome == "reword" else "decision")
    assert entry["id"] != id
    assert entry.items() >= facts.items()


def test_the_form_stores_only_a_confidence_that_was_chosen(api, web):
    send(web, "", what=OLD)
    assert newest(api)["confidence"] == ""
    send(web, "", what="Paint the office", confidence="low")
    assert newest(api)["confidence"] == "low"


def test_the_apis_default_confidence_is_not_shown_as_chosen(api, web):
    id = api.decide(OLD)
    assert newest(api)["confidence"] == "medium"
    assert Controls(web.get(f"{URL}?supersedes={id}").text).values["confidence"] == ""


def test_a_link_from_a_domain_fills_it_in(api, web):
    send(web, "?domain=Pricing", what=OLD)
    assert newest(api)["domain"] == "Pricing"


@pytest.mark.parametrize("confidence", ["", "medium", "Tentative"])
def test_an_imported_confidence_stays_as_it_was(api, web, confidence):
    line = {"type": "decision", "id": "ADR-1", "what": OLD, "confidence": confidence}
    append(api.project, [json.dumps(line | {"original_id": "7"})], user=None)
    send(web, "?supersedes=ADR-1", what=NEW)
    assert (newest(api)["what"], newest(api)["confidence"]) == (NEW, confidence)
    assert "original_id" not in newest(api)


@pytest.mark.parametrize(("afresh", "tags"), [([], ["trial"]), ([1], [])])
def test_mine_replaces_it_shows_and_takes_over_the_filing(api, web, afresh, tags):
    api.decide(OLD, domain="Pricing", tags=["trial"], owner="Finance", body="Old story")
    typed = {"what": NEW, "why": "Kinder", "owner": "Sales", "outcome-1": "withdraw"}
    assert "<strong>Domain:</strong> Pricing" in web.post(URL, typed).text
    send(web, "", afresh=afresh, **typed)
    entry = newest(api)
    assert (entry["tags"], entry.get("domain")) == (tags, "Pricing" if tags else None)
    assert (entry["owner"], entry.get("body"), api.window()) == ("Sales", None, [NEW])


def test_a_reinstated_decision_comes_back_once_with_its_amendments(api, web):
    old = api.capture(OLD)
    amendment = api.capture(NEW, amends=old["id"])
    api.ok("POST", f"/decisions/{old['id']}/retire", {"reason": "Over"})
    back = api.capture(OLD, reinstates=old["id"])
    assert back["conflicts"] == []
    pages = [
        web.get(api.project.records.get(seq=e["seq"]).get_absolute_url())
        for e in (old, back, amendment)
    ]
    assert pages[0].context["record"].id == back["id"]
    assert "Bring back…" not in pages[0].text
    [amended_by], [amends] = pages[1].context["lineage"].after, pages[2].context["lineage"].before
    assert (amended_by.label, amended_by.url) == ("Amended by", pages[2].request["PATH_INFO"])
    assert (amends.label, amends.url) == ("Amends", pages[1].context["record"].get_absolute_url())
    again = api.send("POST", "/capture", {"what": OLD, "reinstates": old["id"]})
    assert (again.status_code, back["id"] in again.json()["detail"]) == (409, True)


@pytest.fixture
def overtaken(api):
    """A proposal, and the decision that has since replaced its target."""
    old = api.decide("Bill monthly")
    proposal = api.decide("Bill yearly", type="proposal", supersedes=old)
    return proposal, api.decide("Bill weekly", supersedes=old)


@pytest.mark.parametrize("replaces", [False, True])
def test_accepting_asks_what_to_replace_and_obeys(api, web, overtaken, replaces):
    proposal, current = overtaken
    assert "What should it replace now?" in web.get(URL, {"accepts": proposal}).text
    send(web, f"?accepts={proposal}", instead=[current] if replaces else [])
    assert api.window() == (["Bill yearly"] if replaces else ["Bill weekly", "Bill yearly"])


def test_the_api_asks_what_to_replace_and_obeys(api, overtaken):
    proposal, current = overtaken
    reply = api.send("POST", "/capture", {"what": "Bill yearly", "accepts": proposal})
    assert (reply.status_code, current in reply.json()["detail"]) == (409, True)
    api.decide("Bill yearly", accepts=proposal, supersedes=[])
    assert api.window() == ["Bill weekly", "Bill yearly"]


def test_emptying_replaces_keeps_a_target_that_stands(api, web):
    proposal = api.decide("Bill yearly", type="proposal", supersedes=api.decide("Bill monthly"))
    send(web, f"?accepts={proposal}", supersedes="")
    assert api.window() == ["Bill monthly", "Bill yearly"]


def test_back_and_record_again_stores_nothing(api, web):
    first = send(web, "", what=OLD, submission="one", checked_what=OLD)
    for submission in ("one", "loaded afresh"):
        assert send(web, "", what=OLD, submission=submission).url == first.url
    assert api.window() == [OLD]
    api.ok("POST", f"/decisions/{newest(api)['id']}/retire", {"reason": "Over"})
    send(web, "", what=OLD)
    assert api.window() == [OLD]


def test_a_replacement_dated_too_early_is_warned_of_and_recorded(api, web):
    early = {"supersedes": api.decide(OLD, timestamp="2020-05-01"), "timestamp": "2020-04-01"}
    assert "dated 1 Apr 2020, before" in web.post(URL, {"what": NEW} | early).text
    assert "notices" not in api.capture(NEW, type="proposal", supersedes=early["supersedes"])
    assert "1 May 2020" in api.capture(NEW, **early)["notices"][0]


def test_a_future_day_is_refused_beside_its_field(web):
    errors = send(web, "", what=OLD, timestamp="2999-01-01").context["form"].errors
    assert errors["timestamp"][0].startswith("“Decided on” is in the future")


def test_dropping_mine_for_a_decision_that_has_left_force_is_refused(api, web):
    api.ok("POST", f"/decisions/{api.decide(OLD)}/retire", {"reason": "Over"})
    verdict = {"outcome-1": "abandon", "rationale-1": "It stands"}
    assert send(web, "", what=NEW, **verdict).status_code == 409
    assert api.project.entries.count() == 2


@pytest.mark.parametrize(("sent", "zone"), [("Pacific/Auckland",) * 2, ("Etc/Unknown", "UTC")])
def test_a_new_project_takes_the_browsers_time_zone(client, admin_user, sent, zone):
    client.force_login(admin_user)
    client.post("/projects/new/?then=import", {"name": "South", "timezone": sent})
    assert Project.objects.get(slug="south").timezone == zone
