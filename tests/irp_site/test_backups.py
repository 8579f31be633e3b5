import gzip
import json
import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.server import Site, wait_until

FIRST_RELEASE = Path(__file__).parent / "backups" / "0.1.0.backup"
HEAD = "080d680b741d4da2e704ce57f28739a98a3433aa173dec686877a994fdde2bb2"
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


def test_a_backup_of_older_tables_is_migrated(site, sites, tmp_path):
    site.prepare().run("migrate", "auth", "0010")
    site.run("backup", tmp_path / "old.backup")
    copy = sites()
    copy.run("restore", tmp_path / "old.backup")
    copy.run("migrate", "--check")
    assert sql(copy, "SELECT username FROM auth_user") == [("admin",)]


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


def test_a_failed_backup_keeps_what_was_there(sites, tmp_path):
    site, earlier = sites(""), tmp_path / "earlier.backup"
    earlier.write_text("earlier")
    assert "migrate" in site.run("backup", earlier, expect=1)
    assert earlier.read_text() == "earlier"
    assert "own database" in site.run("backup", site.folder / "irp.sqlite3", expect=1)
    assert "not a plain file" in site.run("backup", tmp_path, expect=1)
