import gzip
import json
import re
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import psycopg
import pytest
from django.apps import apps
from django.db import connection

from irp_site.backups import file as backups_file
from irp_site.backups.backup import back_up
from tests.sso.test_single_sign_on import sign_in
from tests.support.oidc_provider import Provider
from tests.support.server import MANAGE, Site, wait_until

FIRST_RELEASE = Path(__file__).parent / "released" / "0.1.0.backup"
HEAD = "080d680b741d4da2e704ce57f28739a98a3433aa173dec686877a994fdde2bb2"
WITHOUT_OIDC_EXTRA = (
    "import sys; sys.modules['allauth'] = None; from irp_site.console import main; main()"
)
COUNTS = {
    "auth_user": 1,
    "conflicts_conflict": 18,
    "conflicts_evidence": 35,
    "conflicts_judgment": 11,
    "conflicts_settingsversion": 2,
    "decisions_document": 2,
    "decisions_entry": 80,
    "decisions_record": 80,
    "decisions_revision": 2,
}


@pytest.fixture
def sites(tmp_path):
    names = count()
    with ExitStack() as stack:
        yield lambda url=None: stack.enter_context(
            Site(tmp_path / f"data-{next(names)}", database_url=url)
        )


def sql(site, statement):
    url = site.database_url
    with closing(
        psycopg.connect(url) if url else sqlite3.connect(site.folder / "irp.sqlite3")
    ) as db:
        return db.execute(statement).fetchall()


def lines_of(path):
    return gzip.decompress(path.read_bytes()).splitlines(keepends=True)


def contents(path):
    header, *rows = map(json.loads, lines_of(path))
    rows = iter(rows)
    tables = {
        table["model"]: [
            dict(zip(table["fields"], next(rows), strict=True)) for _ in range(table["rows"])
        ]
        for table in header["tables"]
    }
    for project in tables["decisions.project"]:
        del project["epoch"]  # each rebuild raises it
    return tables


def test_a_backup_of_the_first_release_restores(site):
    site.run("restore", FIRST_RELEASE)
    assert site.run("verify_ledger", "example") == f"80 entries verified. Head: {HEAD}\n"
    assert {name: sql(site, f"SELECT count(*) FROM {name}")[0][0] for name in COUNTS} == COUNTS
    with pytest.raises((sqlite3.IntegrityError, psycopg.IntegrityError), match="append-only"):
        sql(site, "UPDATE decisions_entry SET payload = ''")
    assert "already has data" in site.run("restore", FIRST_RELEASE, expect=1)


def test_every_table_is_backed_up_or_declared_derived_or_transient(db, tmp_path):
    models = {m._meta.label_lower: m for m in apps.get_models(include_auto_created=True)}
    written = {table.model: table.fields for table in back_up(tmp_path / "site.backup").tables}
    left_out = {label for label, model in models.items() if backups_file.is_left_out(model)}
    assert set(written) == set(models) - left_out
    assert set(connection.introspection.table_names()) - {"django_migrations"} == {
        model._meta.db_table for model in models.values()
    }
    app_labels = {app.label for app in apps.get_app_configs()}
    assert set(models) | app_labels >= backups_file.DERIVED | backups_file.TRANSIENT
    for label, columns in written.items():
        fields = models[label]._meta.fields
        assert set(columns) == {field.attname for field in fields}, label
        # A restore refuses a row that points at one that was left out.
        targets = {field.related_model._meta.label_lower for field in fields if field.is_relation}
        assert not targets & left_out, label


def test_drafts_from_notes_are_kept(web, project, restored_whole):
    web.post("/p/acme/from-notes/", {"text": "Decision: move the stand-up to Tuesdays."})
    restored = restored_whole()
    assert ["Tuesdays" in draft["what"] for draft in restored["conflicts.notesdraft"]] == [True]


@pytest.mark.slow
def test_single_sign_on_ties_are_kept_whatever_variables_are_set(sites, tmp_path):
    first, second, file = sites(), sites(), tmp_path / "site.backup"
    with closing(Provider()) as provider:
        provider.person = {"sub": "1", "preferred_username": "ana"}
        name = sign_in(first.serve(1, **provider.env))
        first.run("backup", file)
        second.run("restore", file)
        provider.person["preferred_username"] = "renamed"  # a new account would take this name
        assert sign_in(second.serve(1, **provider.env)) == name and name.startswith("ana")

    # Without the extra, the ties can be neither read nor loaded. They are not dropped.
    for site, command in ((first, "backup"), (sites(), "restore")):
        site.command = [sys.executable, "-c", WITHOUT_OIDC_EXTRA]
        error = site.run(command, file, expect=1, PYTHONPATH=str(MANAGE.parent))
        assert "single sign-on ties, which need the oidc extra" in error


@pytest.mark.slow
def test_a_site_moves_to_postgresql_and_back(sites, postgres, tmp_path):
    first, second, third = sites(""), sites(postgres.url), sites("")
    files = [tmp_path / f"{n}.backup" for n in range(4)]
    first.run("restore", FIRST_RELEASE)
    second.token = first.run("create_token", "admin").strip()
    first.run("backup", files[0])
    second.run("restore", files[0])
    second.run("backup", files[1])
    assert contents(files[1]) == contents(files[0])
    assert files[1].stat().st_mode & 0o777 == 0o600

    body = {"what": "Name the café 東京"}
    assert second.serve(workers=1).api("POST", "/capture", body, project="example")[0] == 201
    head = second.run("backup", files[2]).splitlines()[0]
    assert head.startswith("example: 81 entries")
    assert third.run("restore", files[2]).splitlines()[0] == head
    third.run("backup", files[3])
    assert contents(files[3]) == contents(files[2])


@pytest.mark.slow
def test_a_backup_taken_during_captures_is_one_whole_state(site, sites, tmp_path):
    server, done, ids = site.prepare().serve(workers=1), threading.Event(), []

    def capture():
        while not done.wait(0.01):
            status, answer = server.api("POST", "/capture", {"what": f"Item {len(ids)}"})
            assert status == 201, answer
            ids.append(answer["id"])

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(capture)
        try:
            before = wait_until(lambda: len(ids))
            site.run("backup", tmp_path / "busy.backup")
        finally:
            done.set()
    writer.result()
    copy = sites()
    seq, head = re.search(
        r"(\d+) entries. Head: (\w+)", copy.run("restore", tmp_path / "busy.backup")
    ).groups()
    assert int(seq) >= before
    site.run("verify_ledger", "acme", "--head", head)


@pytest.mark.slow
def test_a_backup_of_older_tables_is_migrated(site, sites, tmp_path):
    site.prepare().run("migrate", "auth", "0010")
    site.run("backup", tmp_path / "old.backup")
    copy = sites()
    copy.run("restore", tmp_path / "old.backup")
    copy.run("migrate", "--check")
    assert sql(copy, "SELECT username FROM auth_user") == [("admin",)]


@pytest.mark.slow
def test_bad_files_are_refused_in_one_sentence_and_leave_the_site_empty(site, tmp_path):
    whole, (header, *rows) = FIRST_RELEASE.read_bytes(), lines_of(FIRST_RELEASE)

    def with_header(**changes):
        changed = json.dumps(json.loads(header) | changes).encode()
        return gzip.compress(b"".join([changed, b"\n", *rows]))

    edited = b"".join(rows).replace(b'\\"what\\"', b'\\"What\\"')
    for content, words in (
        (b"", "damaged"),
        (whole[:-4], "cut off"),
        (whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:], "damaged"),
        (gzip.compress(b"".join([header, *rows[:-1]])), "cut off"),
        (with_header(version=2), "newer"),
        (with_header(migrations=[["decisions", "9999_later"]]), "newer"),
        (gzip.compress(header + edited), "does not match its hash"),
    ):
        (tmp_path / "bad.backup").write_bytes(content)
        error = site.run("restore", tmp_path / "bad.backup", expect=1)
        assert words in error and error.count("\n") == 1, error
    assert HEAD in site.run("restore", FIRST_RELEASE)


@pytest.mark.slow
def test_a_lost_side_of_a_conflict_is_named_and_can_be_skipped(site, tmp_path):
    header, *rows = lines_of(FIRST_RELEASE)
    header, kept = json.loads(header), contents(FIRST_RELEASE)
    seq = next(filter(None, (each["newer_seq"] for each in kept["conflicts.conflict"])))
    lost = next(entry["hash"] for entry in kept["decisions.entry"] if entry["seq"] == seq)
    next(table for table in header["tables"] if table["model"] == "decisions.entry")["rows"] -= 1
    lines = [json.dumps(header).encode() + b"\n", *(r for r in rows if lost.encode() not in r)]
    (file := tmp_path / "bad.backup").write_bytes(gzip.compress(b"".join(lines)))
    assert f"Entry {seq} of example is missing" in site.run("restore", file, expect=1)
    assert "80 entries" in site.run("restore", file, "--skip-damaged")


def test_a_failed_backup_keeps_what_was_there(sites, tmp_path):
    site, earlier = sites(""), tmp_path / "earlier.backup"
    earlier.write_text("earlier")
    assert "migrate" in site.run("backup", earlier, expect=1)
    assert earlier.read_text() == "earlier"
    assert "own database" in site.run("backup", site.folder / "irp.sqlite3", expect=1)
    assert "not a plain file" in site.run("backup", tmp_path, expect=1)
