"""Last approvals that reach a real server at the same moment."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

ROUNDS = 4
MAKE_APPROVERS = """
import json
from django.contrib.auth.models import User
from decisions.accounts.access import create_token
from decisions.models import Project
users = [User.objects.create(username=name) for name in ("first", "second")]
for user in users:
    Project.objects.get().memberships.create(user=user, role="viewer")
print(json.dumps([create_token(user, name="test", scope="full") for user in users]))
"""


def test_two_last_approvals_at_once_put_a_proposal_in_force_once(site):
    first, second = json.loads(site.prepare().run("shell", "-c", MAKE_APPROVERS).splitlines()[-1])
    server, subjects = site.serve(), []

    def propose():
        subjects.append(f"Item {len(subjects)}")
        id = server.api("POST", "/capture", {"what": subjects[-1], "type": "proposal"})[1]["id"]
        users = {"users": ["first", "second"]}
        assert server.api("PUT", f"/decisions/{id}/approvers", users)[0] == 200
        return id

    def approve_at_once(id, *tokens):
        """The statuses, and how many of the answers made a decision."""
        together = threading.Barrier(len(tokens))

        def approve(token):
            together.wait()
            path, body = f"/decisions/{id}/approvals", {"verdict": "approve"}
            return server.api("POST", path, body, Authorization=f"Bearer {token}")

        with ThreadPoolExecutor(len(tokens)) as clients:
            replies = list(clients.map(approve, tokens))
        made = sum(bool(body.get("decision")) for _, body in replies)
        return sorted(status for status, _ in replies), made

    for _ in range(ROUNDS):
        # Neither may take the other for still missing.
        assert approve_at_once(propose(), first, second) == ([201, 201], 1)
        # Nor may both be the last.
        assert approve_at_once(id := propose(), first) == ([201], 0)
        assert approve_at_once(id, second, second) == ([201, 409], 1)

    decisions = server.api("GET", "/entries?type=decision")[1]["entries"]
    assert sorted(each["what"] for each in decisions) == sorted(subjects)
    assert {each["confirmed_by"] for each in decisions} == {"first, second"}
