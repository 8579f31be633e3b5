"""Every route that writes honours `Idempotency-Key`."""

import pytest
from django.apps import apps

from decisions.models import Receipt
from irp_site.api import api as site_api
from tests.support.api import Api

KEY = {"Idempotency-Key": "k1"}
QUOTES = [{"quote": "Bill monthly", "source": "A"}, {"quote": "Use blue", "source": "B"}]
REPORT = {"kind": "number", "question": "Which holds?", "evidence": QUOTES}
WRITES = {
    "POST /capture": ("/capture", {"what": "Ship on Fridays"}),
    "POST /decisions/{id}/comments": ("/decisions/A/comments", {"text": "Why?"}),
    "POST /decisions/{id}/corrections": ("/decisions/A/corrections", {"owner": "Ada"}),
    "POST /decisions/{id}/reviews": ("/decisions/A/reviews", {"review_on": None}),
    "PUT /decisions/{id}/approvers": ("/decisions/P/approvers", {"users": []}),
    "POST /decisions/{id}/approvals": ("/decisions/P/approvals", {"verdict": "approve"}),
    "POST /decisions/{id}/retire": ("/decisions/A/retire", {"reason": "Over"}),
    "POST /conflicts": (
        "/conflicts",
        REPORT | {"evidence": [QUOTES[0], {"quote": "Hire a writer", "source": "P"}]},
    ),
    "POST /conflicts/{id}/judgments": ("/conflicts/1/judgments", {"outcome": "confirmed"}),
    "POST /sweeps": ("/sweeps", {}),
    "POST /webhooks": ("/webhooks", {"url": "https://hooks.invalid/"}),
    "PATCH /webhooks/{n}": ("/webhooks/900", {"active": True}),
    "DELETE /webhooks/{n}": ("/webhooks/900", {}),
    "PUT /documents/{path}": ("/documents/new.md", {"text": "New"}),
    "DELETE /documents/{path}": ("/documents/old.md", {}),
    "PATCH /settings": ("/settings", {"window_size": 5}),
    "PUT /domains/{name}": ("/domains/billing", {"stopwords": ["bill"]}),
}
WRITE_NOTHING = {"POST /check", "POST /notes/drafts", "POST /tuning/preview"}


def everything_stored():
    models = (
        m for app in ("decisions", "conflicts") for m in apps.get_app_config(app).get_models()
    )
    return {model: list(model.objects.order_by("pk").values()) for model in models}


@pytest.fixture
def used(api, load):
    load(*({"type": "decision", "id": q["source"], "what": q["quote"]} for q in QUOTES))
    load({"type": "proposal", "id": "P", "what": "Hire a writer"})
    api.ok("PUT", "/decisions/P/approvers", {"users": [api.user.username]})
    api.ok("POST", "/conflicts", REPORT)
    api.ok("PUT", "/documents/old.md", {"text": "Old"})
    api.project.webhooks.create(
        pk=900, url="https://hooks.invalid/", format="json", events=["imports"]
    )


def test_every_writing_route_is_listed_here():
    routes = {
        f"{method.upper()} {path.partition('{slug}')[2]}"
        for path, methods in site_api.get_openapi_schema()["paths"].items()
        for method in methods
        if method != "get" and "{slug}" in path
    }
    assert routes == WRITES.keys() | WRITE_NOTHING


@pytest.mark.parametrize("route", WRITES)
def test_a_write_sent_again_gets_its_first_answer(api, used, route):
    request = (route.split()[0], *WRITES[route])
    first = api.send(*request, **KEY)
    assert first.status_code in (200, 201), first.content
    stored = everything_stored()
    again = api.send(*request, **KEY)
    assert (again.status_code, again.json()) == (first.status_code, first.json())
    assert everything_stored() == stored
    assert api.send("POST", "/decisions/B/retire", {"reason": "Over"}, **KEY).status_code == 409


def test_an_agent_may_send_a_key_of_its_own(api):
    def propose(what):
        params = {"name": "propose", "arguments": {"what": what, "why": ""}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return api.send("POST", "/mcp", message, **KEY).json()["result"]

    assert propose("Bill monthly") == propose("Bill monthly")
    assert "used for another request" in propose("Use blue")["content"][0]["text"]
    assert api.project.entries.count() == 1


def test_a_late_repeat_undoes_no_later_change(api):
    api.send("PATCH", "/settings", {"window_size": 5}, **KEY)
    api.configure(window_size=7)
    api.send("PATCH", "/settings", {"window_size": 5}, **KEY)
    assert api.get("/settings")["window_size"] == 7


def test_a_refusal_leaves_the_key_free_and_a_repeat_needs_the_role(api, used):
    assert api.send("POST", "/decisions/C/retire", {"reason": "Over"}, **KEY).status_code == 404
    assert not Receipt.objects.exists()
    assert api.send("POST", "/decisions/A/retire", {"reason": "Over"}, **KEY).status_code == 201
    api.user.memberships.update(role="viewer")
    assert api.send("POST", "/decisions/A/retire", {"reason": "Over"}, **KEY).status_code == 403


def test_creating_a_project_twice_answers_alike(project, admin_user):
    client = Api(project, admin_user).client

    def create(slug):
        return client.post("/api/v1/projects", {"slug": slug}, "application/json", headers=KEY)

    assert [create(slug).status_code for slug in ("new", "new", "other")] == [201, 201, 409]
