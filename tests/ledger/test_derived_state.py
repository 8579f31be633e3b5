import hashlib
import json
from contextlib import suppress

import pytest
from django.db import connection, transaction
from hypothesis import given
from hypothesis import strategies as st
from irp.core.resolver import active_decisions
from irp.core.store import read_ledger

from decisions.errors import Refusal
from decisions.ledger.append import append
from decisions.ledger.changes import record_draft, retire
from decisions.ledger.derive import rebuild
from decisions.ledger.drafts import Draft
from decisions.ledger.integrity import BrokenLedger, verify
from decisions.models import Project, Record
from decisions.projects import create_project
from decisions.search.current_state import state_chunks, state_to_serve
from decisions.search.filters import Filters, search
from tests.support.factories import ProjectFactory

_OPERATIONS = ["decide", "supersede", "propose", "accept", "reject", "retire", "amend", "import"]
operations = st.lists(
    st.tuples(st.sampled_from(_OPERATIONS), st.integers(0, 30), st.integers(0, 4)), max_size=25
)


def apply(project, name, pick, other):
    ids = list(project.records.order_by("seq").values_list("key", flat=True)) or ["X-0"]
    target = ids[pick % len(ids)]
    if name == "retire":
        return retire(project, target, reason="Moot", user=None, source="test")
    if name == "import":
        # Foreign lines repeat ids, and link to themselves and to ids that come later.
        line = {
            "type": "decision",
            "id": f"X-{other}",
            "what": "Foreign",
            "bootstrapped": pick > 26,
        }
        return append(project, [json.dumps(line | {"supersedes": f"X-{pick % 7}"})], user=None)
    fields = {
        "decide": {"timestamp": f"2025-01-0{other + 1}"},
        "supersede": {"supersedes": target},
        "propose": {"type": "proposal"} | ({"supersedes": target} if other else {}),
        "accept": {"accepts": target},
        "reject": {"type": "note", "rejects": target},
        "amend": {"amends": target},
    }[name]
    return record_draft(project, Draft(what=f"Item {pick}", **fields), user=None)


def state(project):
    links = project.links.order_by("seq", "kind", "target")
    return (
        list(project.records.order_by("seq").values()),
        list(links.values("seq", "day", "kind", "source", "target")),
        sorted(project.counters.values_list("prefix", "last")),
        b"".join(state_chunks(project, state := state_to_serve(project))),
        state.etag,
        search(project, Filters(status="in_force")).tolist(),
    )


@given(operations)
def test_any_history_rebuilds_to_the_live_state_and_irp_capture_agrees(
    command, tmp_path, operations
):
    project = ProjectFactory()
    for operation in operations:
        with suppress(Refusal):
            apply(project, *operation)
        search(project, Filters())  # so that the index catches up step by step
    live = state(project)
    verify(project)
    rebuild(project)
    assert state(project) == live

    command("export_ledger", project.slug, "--out", tmp_path / "ledger.jsonl")
    theirs, _ = active_decisions(read_ledger(tmp_path))
    assert [d["id"] for d in theirs] == [r.id for r in project.records.in_force().order_by("seq")]


def test_the_hash_is_over_the_documented_bytes(api):
    api.decide("One")
    api.decide("Two")
    previous = "0" * 64
    for entry in api.project.entries.order_by("seq"):
        moment = entry.recorded_at.isoformat(timespec="microseconds").replace("+00:00", "Z")
        text = f"{previous}\n{entry.seq}\n{moment}\n{api.user.username}\n{entry.payload}"
        previous = hashlib.sha256(text.encode()).hexdigest()
        assert entry.hash == previous


def tamper(sql):
    """What someone who owns the database can do. The test's rollback restores the triggers."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DROP TRIGGER decisions_entry_guard_update")
        else:
            cursor.execute("DROP TRIGGER decisions_entry_guard ON decisions_entry")
        cursor.execute(sql)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("UPDATE decisions_entry SET payload = '{}' WHERE seq >= 2", "Entry 2 does not match"),
        ("UPDATE decisions_entry SET recorded_by = 'x' WHERE seq = 3", "Entry 3 does not match"),
        ("UPDATE decisions_entry SET seq = 9 WHERE seq = 2", "Entry 2 is missing"),
        ("UPDATE decisions_record SET status = 'retired' WHERE seq = 2", "entry 2 differs"),
        ("DELETE FROM decisions_link", "entry 3 differs"),
    ],
)
def test_verify_names_the_first_bad_entry(api, command, sql, message):
    api.decide("One")
    api.decide("Three", supersedes=api.decide("Two"))
    assert "3 entries verified" in command("verify_ledger", "acme")
    tamper(sql)
    with pytest.raises(BrokenLedger, match=message):
        command("verify_ledger", "acme")


def test_a_head_noted_earlier_must_still_be_in_the_chain(api, command):
    api.decide("One")
    noted = command("verify_ledger", "acme").split()[-1]
    api.decide("Two")
    assert "2 entries" in command("verify_ledger", "acme", "--head", noted)
    with pytest.raises(BrokenLedger, match="rewritten"):
        command("verify_ledger", "acme", "--head", "f" * 64)


def test_derived_state_can_be_deleted(api, command):
    api.decide("Two", supersedes=api.decide("One"))
    Record.objects.all().delete()
    command("rebuild", "acme")
    assert (api.window(), api.found(q="one")) == (["Two"], ["One"])


def test_migrating_rebuilds_only_what_another_version_derived(api, command):
    api.decide("Bill monthly")
    fresh = create_project(slug="fresh")
    Record.objects.update(terms="")
    Project.objects.filter(slug="acme").update(derived_version=2)
    for _ in range(2):
        command("migrate")
        assert api.found(q="billing") == ["Bill monthly"]
        # Each rebuild raises the epoch.
        assert dict(Project.objects.values_list("slug", "epoch")) == {"acme": 1, fresh.slug: 0}


def test_a_rolled_back_entry_leaves_no_ghost_in_the_index(api):
    with suppress(ZeroDivisionError), transaction.atomic():
        api.decide("Ghostly plan")
        assert api.found(q="ghostly") == ["Ghostly plan"]
        raise ZeroDivisionError
    api.decide("Solid plan")
    assert (api.found(q="ghostly"), api.found(q="solid")) == ([], ["Solid plan"])
