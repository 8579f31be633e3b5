import json
from datetime import UTC, datetime
from unittest import mock

import pytest

from decisions.models import Receipt
from tests.support.api import Api


def test_a_capture_gets_the_days_next_id_in_the_projects_zone(api):
    api.configure(timezone="Pacific/Auckland")
    with mock.patch(
        "decisions.models.projects.now", return_value=datetime(2027, 2, 28, 20, tzinfo=UTC)
    ):
        first, second = api.capture("One", id="MINE-1"), api.capture("Two", why=None)
    assert (first["id"], second["id"]) == ("IRP-2027-03-01-001", "IRP-2027-03-01-002")
    assert second["entry"] == {
        "type": "decision",
        "id": second["id"],
        "what": "Two",
        "why": "",
        "confidence": "medium",
        "timestamp": "2027-03-01",
        "source": "api",
        "tags": [],
    }


def test_decision_is_an_alias_and_unknown_fields_are_kept(api):
    entry = api.ok("POST", "/capture", {"decision": "Bill monthly", "ticket": {"n": 4}})["entry"]
    assert (entry["what"], entry["ticket"]) == ("Bill monthly", {"n": 4})


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"why": "No what"}, 400, "'what'"),
        ({"what": "  "}, 400, "'what'"),
        ({"what": "x" * 2001}, 413, "'what'"),
        ({"what": "x", "bootstrapped": True}, 400, "'bootstrapped'"),
        ({"what": "x", "successor": "A"}, 400, "'successor'"),
        ({"what": "x", "timestamp": "2999-01-01"}, 400, "'timestamp'"),
        ({"what": "x", "timestamp": "last spring"}, 400, "'timestamp'"),
        ({"what": "x", "review_on": 5}, 400, "'review_on'"),
        ({"what": "x", "confidence": "total"}, 400, "'confidence'"),
        ({"what": "x", "type": "retirement"}, 400, "'type'"),
        ({"what": "x", "supersedes": "NOPE-1"}, 400, "NOPE-1"),
        ({"what": "x\0"}, 400, "'what'"),
        ({"what": "x", "context": {"a": "\ud800"}}, 400, "'context'"),
        ("[1]", 400, "object"),
        ('{"what": ', 400, "JSON"),
        ('{"what": "x", "context": NaN}', 400, "NaN"),
        ('{"context": ' + "[" * 50 + "]" * 50 + "}", 413, "nested"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(api, body, status, named):
    reply = api.send("POST", "/capture", body)
    assert (reply.status_code, named in reply.json()["detail"]) == (status, True), reply.content
    assert api.get("/entries")["count"] == 0


def test_superseding_twice_names_the_successor(api):
    old = api.decide("Bill monthly")
    new = api.decide("Bill yearly", supersedes=old)
    reply = api.send("POST", "/capture", {"what": "Bill weekly", "supersedes": [old]})
    assert reply.status_code == 409
    assert new in reply.json()["detail"]
    assert api.get(f"/decisions/{old}")["superseded_by"] == new
    assert api.window() == ["Bill yearly"]


def test_amendments_and_notes_leave_a_decision_in_force(api):
    id = api.decide("Bill monthly")
    api.decide("Schools pay by term", amends=id)
    api.decide("Finance agreed", type="note", about=id)
    assert api.window() == ["Bill monthly", "Schools pay by term"]


def test_retiring_works_once(api):
    id = api.decide("Bill monthly")
    assert api.send("POST", f"/decisions/{id}/retire", {"reason": " "}).status_code == 400
    assert api.send("POST", f"/decisions/{id}/retire", {"reason": "Moot"}).status_code == 201
    assert api.send("POST", f"/decisions/{id}/retire", {"reason": "Again"}).status_code == 409
    assert (api.status(id), api.window()) == ("retired", [])


def test_a_proposal_replaces_nothing_until_it_is_accepted(api):
    old = api.decide("Bill monthly")
    proposal = api.capture("Bill yearly", type="proposal", supersedes=old)
    assert proposal["entry"]["would_supersede"] == [old]
    assert "supersedes" not in proposal["entry"]
    assert api.window() == ["Bill monthly"]
    api.decide("Bill yearly", accepts=proposal["id"])
    assert api.window() == ["Bill yearly"]
    assert api.get(f"/entries/{proposal['seq']}")["status"] == "accepted"
    late = {"type": "note", "what": "No", "rejects": proposal["id"]}
    assert api.send("POST", "/capture", late).status_code == 409


def test_only_its_own_type_supersedes_an_entry(api):
    body = {"type": "note", "what": "Gone", "supersedes": api.decide("Bill monthly")}
    assert api.send("POST", "/capture", body).status_code == 400


def test_an_idempotency_key_records_once(api, member):
    def send(caller, what):
        return caller.send("POST", "/capture", {"what": what}, **{"Idempotency-Key": "k1"})

    assert send(api, "Bill monthly").json() == send(api, "Bill monthly").json()
    assert send(api, "Something else").status_code == 409
    assert send(Api(api.project, member(api.project, "contributor")), "Mine").status_code == 201
    assert api.window() == ["Bill monthly", "Mine"]


def test_a_stored_response_is_sent_again_even_with_half_a_surrogate_pair(api):
    def send():
        return api.send("POST", "/capture", {"what": "Bill monthly"}, **{"Idempotency-Key": "k"})

    stored = send().json() | {"notices": ["The model said: \ud83d"]}
    Receipt.objects.update(answer=json.dumps(stored))
    assert send().json() == stored
