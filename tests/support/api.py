import json

from django.test import Client

from decisions.accounts.access import create_token
from tests.support.answers import require_described


class _CheckingClient(Client):
    def request(self, **request):
        reply = super().request(**request)
        require_described(reply)
        return reply


class Api:
    """One project's API, called with one user's token. Every answer is held to its schema."""

    def __init__(self, project, user, scope="full"):
        self.project, self.user = project, user
        self.base = f"/api/v1/projects/{project.slug}"
        secret = create_token(user, name="test", scope=scope)
        self.client = _CheckingClient(headers={"Authorization": f"Bearer {secret}"})

    def send(self, method, path, body=None, **headers):
        data = body if isinstance(body, str) else json.dumps(body or {})
        return self.client.generic(
            method, self.base + path, data, content_type="application/json", headers=headers
        )

    def ok(self, method, path, body=None):
        reply = self.send(method, path, body)
        assert reply.status_code in (200, 201), reply.content
        return reply.json()

    def get(self, path, **query):
        reply = self.client.get(self.base + path, query)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def capture(self, what, **fields):
        return self.ok("POST", "/capture", {"what": what, **fields})

    def decide(self, what, **fields):
        return self.capture(what, **fields)["id"]

    def check(self, proposal, **fields):
        return self.ok("POST", "/check", {"proposal": proposal, **fields})

    def configure(self, **settings):
        answer = self.ok("PATCH", "/settings", settings)
        self.project.refresh_from_db()
        return answer

    def status(self, id):
        return self.get(f"/decisions/{id}")["status"]

    def window(self):
        return [decision["what"] for decision in self.get("/current.json")["active"]]

    def found(self, **query):
        return [entry["what"] for entry in self.get("/entries", **query)["entries"]]
