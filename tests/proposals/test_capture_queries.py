"""The number of queries that a capture makes."""

from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from conflicts.capture import capture
from conflicts.judging.recording import Actor
from decisions.ledger.drafts import Draft


def counted(api, what, **fields):
    """The number of queries of one capture, and its response."""
    with CaptureQueriesContext(connection) as queries:
        response = capture(api.project, Draft(what=what, **fields), Actor.now(api.user))
    return len(queries), response


def test_each_kind_of_capture_keeps_to_its_budget(api):
    for n in range(5):
        api.project.memberships.create(user=User.objects.create(username=f"u{n}"), role="viewer")
        api.decide(f"Plan {n} includes {n + 2} seats", owner=f"u{n}")
    api.project.refresh_from_db()
    counted(api, "The trial lasts 14 days")

    plain, first = counted(api, "Invoices are sent by post")
    assert not first["conflicts"]
    warning, response = counted(api, "The trial lasts 30 days")
    assert len(response["conflicts"]) == 1
    replacing, _ = counted(api, "Invoices are sent by mail", supersedes=[first["id"]])
    assert plain <= 16 and warning <= 28 and replacing <= 35, (plain, warning, replacing)
