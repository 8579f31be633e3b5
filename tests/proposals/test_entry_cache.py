"""A worker keeps the entries that its checks have read, and never answers from a stale one."""

import pytest
from django.db import transaction

from conflicts import engine_inputs
from conflicts.checking import check_fields
from conflicts.engine.parser.statements import read_statement
from decisions.projects import create_domain

KEEP_30, KEEP_60, KEEP_90 = (f"Keep deleted workspaces for {n} days" for n in (30, 60, 90))


def closest(project):
    project.refresh_from_db()
    return check_fields(project, {"what": KEEP_90}).matches[0].earlier


@pytest.mark.parametrize(
    ("why", "queries"), [("Short", 2), ("Long " * 500, 3)], ids=["short", "long"]
)
def test_only_a_long_entry_is_fetched_again(api, project, why, queries, django_assert_num_queries):
    api.decide(KEEP_30, why=why)
    closest(project)
    with django_assert_num_queries(queries):  # the ledger's head, and any dismissal
        assert check_fields(project, {"what": KEEP_60}).warnings


def test_a_check_sees_a_correction_and_a_new_domain(api, project):
    id = api.decide(KEEP_30, tags=["storage"])
    assert closest(project).domain == ""
    create_domain(project, "Storage")
    assert closest(project).domain == "Storage"
    api.ok("POST", f"/decisions/{id}/corrections", {"what": KEEP_60})
    assert closest(project).what == KEEP_60


def test_a_check_forgets_an_entry_that_was_rolled_back(api, project):
    with transaction.atomic():
        api.decide(KEEP_30)
        assert closest(project).what == KEEP_30
        transaction.set_rollback(True)
    api.decide(KEEP_60)
    assert closest(project).what == KEEP_60


@pytest.mark.parametrize(("room", "parsed"), [(2, 1), (1, 3)])
def test_a_project_that_fits_is_read_ahead(api, project, monkeypatch, room, parsed):
    api.decide(KEEP_30)
    api.decide(KEEP_60)
    monkeypatch.setattr(engine_inputs, "_MAX_CACHED_TEXTS", room)
    read_statement.cache_clear()
    engine_inputs.warm_caches()
    before = read_statement.cache_info().misses
    assert closest(project).what == KEEP_60
    assert read_statement.cache_info().misses - before == parsed
