"""What a plugin that polls relies on: all that is in force, ETags and HEAD."""

import json
from xml.etree import ElementTree

import pytest
from django.test import Client

from decisions.ledger import lookup

ALL = "/current.json?all=true"


def active(api, path):
    state = json.loads(api.send("GET", path).getvalue())
    assert (list(state), state["version"]) == (["version", "active"], 1)
    return state["active"]


@pytest.fixture
def history(api, load):
    api.configure(window_size=2)
    load(
        {"type": "decision", "id": "D-1", "what": "Bill yearly", "timestamp": "2020-01-01"},
        {"type": "decision", "id": "D-2", "what": "Never sell lists", "timestamp": "2019-01-01"},
        {"type": "decision", "id": "D-3", "what": "Use fax", "timestamp": "2021-01-01"},
    )
    api.decide("Bill monthly", supersedes="D-1")
    api.ok("POST", "/decisions/D-3/retire", {"reason": "Nobody has one"})
    api.decide("Open an office", type="proposal")
    api.decide("Ship on Tuesdays")


@pytest.mark.parametrize("batch_bytes", [lookup.BATCH_BYTES, 100])
def test_all_reaches_past_the_window(history, api, monkeypatch, batch_bytes):
    monkeypatch.setattr(lookup, "BATCH_BYTES", batch_bytes)
    api.ok("POST", "/decisions/D-2/corrections", {"what": "Never sell mailing lists"})
    everything = active(api, ALL)
    assert everything[0]["what"] == "Never sell mailing lists"
    assert everything[1:] == active(api, "/current.json") == active(api, "/current.json?all=false")


def test_all_on_an_earlier_day(history, api):
    assert [each["id"] for each in active(api, f"{ALL}&as_of=2022-01-01")] == ["D-2", "D-1", "D-3"]


def test_all_of_nothing_and_a_value_that_is_neither_true_nor_false(api):
    assert active(api, ALL) == []
    reply = api.send("GET", "/current.json?all=perhaps")
    assert (reply.status_code, "'all'" in reply.json()["detail"]) == (400, True)


@pytest.mark.parametrize("path", [ALL, "/export/atom"])
@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("POST /capture", {"what": "Hire a cook"}),
        ("POST /decisions/D-2/corrections", {"why": "Trust"}),
        ("POST /decisions/D-2/retire", {"reason": "No lists"}),
        ("PATCH /settings", {"name": "Renamed"}),
    ],
)
def test_the_etag_holds_until_a_change(history, api, path, route, body):
    etag = api.send("GET", path)["ETag"]
    unchanged = api.send("GET", path, **{"If-None-Match": etag})
    assert (unchanged.status_code, unchanged["ETag"]) == (304, etag)
    api.ok(*route.split(), body)
    assert api.send("GET", path, **{"If-None-Match": etag}).status_code == 200


def test_each_answer_has_its_own_etag_and_none_lets_a_visitor_in(history, api):
    paths = ["/current.json", ALL, f"{ALL}&as_of=2022-01-01", "/export/atom"]
    etags = {path: api.send("GET", path)["ETag"] for path in paths}
    assert len(set(etags.values())) == len(paths)
    for path, etag in etags.items():
        for ask in (Client().get, Client().head):
            assert ask(api.base + path, headers={"If-None-Match": etag}).status_code == 401


def test_the_feed_links_to_itself(history, api):
    feed = ElementTree.fromstring(api.send("GET", "/export/atom").getvalue())
    link = feed.find("{http://www.w3.org/2005/Atom}link[@rel='self']")
    assert link.get("href") == f"http://testserver{api.base}/export/atom"


@pytest.mark.parametrize(
    "path",
    ["/current.json", ALL, "/ledger.jsonl", "/export/atom", "/decisions/D-9", "/conflicts"],
)
def test_head_has_the_status_and_headers_of_get(history, api, path):
    head, get = api.send("HEAD", path), api.send("GET", path)
    assert (head.status_code, dict(head.headers)) == (get.status_code, dict(get.headers))


def test_head_writes_nothing(api):
    assert api.send("HEAD", "/capture", {"what": "Bill monthly"}).status_code == 405
    wrong = api.send("GET", "/capture")
    assert (wrong["Allow"], wrong.json()) == ("POST", {"detail": "This address takes only POST."})
    assert api.window() == []
