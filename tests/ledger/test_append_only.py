import pytest
from django.db import DatabaseError, connection, transaction
from django.db.models import ProtectedError

from decisions.errors import AppendOnlyError
from decisions.models import Entry


@pytest.fixture
def entry(api):
    api.decide("Bill monthly")
    return Entry.objects.get()


@pytest.mark.parametrize(
    "change",
    [
        lambda entry: entry.save(),
        lambda entry: entry.delete(),
        lambda entry: Entry(pk=entry.pk, project=entry.project, seq=9).save(),
        lambda entry: Entry.objects.update(payload="{}"),
        lambda entry: Entry._base_manager.update(payload="{}"),
        lambda entry: entry.project.entries.all().delete(),
        lambda entry: Entry.objects.bulk_update([entry], ["payload"]),
        lambda entry: Entry.objects.update_or_create(seq=1, defaults={"payload": "{}"}),
        lambda entry: Entry.objects.bulk_create(
            [entry], update_conflicts=True, unique_fields=["id"], update_fields=["payload"]
        ),
    ],
)
def test_the_model_refuses(entry, change):
    with pytest.raises(AppendOnlyError):
        change(entry)
    assert "Bill monthly" in Entry.objects.get().payload


@pytest.mark.parametrize("parent", ["project", "user"])
def test_nothing_cascades_into_the_ledger(entry, parent):
    with pytest.raises(ProtectedError):
        getattr(entry, parent).delete()


def test_the_database_refuses_raw_sql(entry):
    columns = "project_id, seq, payload, recorded_at, recorded_by, hash"
    attempts = ["UPDATE decisions_entry SET payload = '{}'", "DELETE FROM decisions_entry"]
    if connection.vendor == "sqlite":
        attempts += [
            f"INSERT OR REPLACE INTO decisions_entry ({names}) SELECT {names} FROM decisions_entry"
            for names in (columns, f"id, {columns}")
        ]
    else:
        attempts += ["SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE decisions_entry CASCADE"]
    for sql in attempts:
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            connection.cursor().execute(sql)


def test_the_django_admin_only_reads(entry, admin_client):
    page = f"/admin/decisions/entry/{entry.pk}"
    assert admin_client.get(f"{page}/change/").status_code == 200
    for url in (
        f"{page}/change/",
        f"{page}/delete/",
        "/admin/decisions/entry/add/",
        f"/admin/decisions/project/{entry.project_id}/delete/",
    ):
        assert admin_client.post(url, {"post": "yes", "payload": "{}"}).status_code == 403
