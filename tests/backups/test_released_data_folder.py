"""Data folders and backups that earlier releases made and used; see make_data_folder.py."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.server import PASSWORD, Site, wait_until

ARCHIVES = Path(__file__).parent / "released"
_SIGNS_IN = (
    "from django.contrib.auth.models import User; "
    f"assert User.objects.get(username='admin').check_password({PASSWORD!r})"
)


def unpack(name, folder):
    with tarfile.open(ARCHIVES / f"{name}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    if name == "format-1":  # later versions ask about a reworded side in its new words
        reworded = expected["answers"]["/api/v1/projects/acme/conflicts"]["conflicts"][1]
        reworded["question"] = (
            "Can “The free trial lasts 30 days” and “Pilots get terms of their own” both hold?"
        )
    return expected


def row_counts(site):
    with closing(sqlite3.connect(site.folder / "irp.sqlite3")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
            for (name,) in tables
            if name.startswith(("decisions_", "conflicts_", "auth_user"))
        }


def with_keys_of(released, now):
    """Today's answer without the keys that were added since."""
    if isinstance(released, dict) and isinstance(now, dict):
        return {key: with_keys_of(released[key], now[key]) for key in released if key in now}
    if isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        return [with_keys_of(*both) for both in zip(released, now, strict=True)]
    return now


def serve_and_compare(site, expected):
    """The site answers as the release did, and takes a new decision."""
    site.token = expected["token"]
    server = site.serve(workers=1, flags=["--no-worker"])
    for path, answer in expected["answers"].items():
        status, now = server.call("GET", path, Host="localhost")
        assert (status, with_keys_of(answer, now)) == (200, answer), path
    site.run("shell", "--command", _SIGNS_IN)

    body = {"what": "Keep the café's receipts for 7 days"}
    status, captured = server.api("POST", "/capture", body)
    assert (status, captured["check"]["status"]) == (201, "conflict")
    assert site.run("verify_ledger", "acme").startswith(f"{captured['seq']} entries verified")
    assert "entries verified" in site.run("verify_ledger", "example")
    return server


@pytest.mark.parametrize("name", ["0.1.0", "format-1", "format-2"])
@pytest.mark.no_repeat
def test_a_released_data_folder_opens_whole(name, tmp_path):
    expected = unpack(name, tmp_path)
    with Site(tmp_path / "data", database_url="") as site:
        counts = row_counts(site)
        assert all(counts[table] for table in ("conflicts_judgment", "decisions_document"))
        site.run("migrate")
        assert with_keys_of(counts, row_counts(site)) == counts
        server = serve_and_compare(site, expected)
        if job := expected.get("job"):

            def status():
                return server.api("GET", f"/jobs/{job}")[1]["status"]

            assert status() == "queued"
            site.start_worker()
            wait_until(lambda: status() in ("done", "failed"))
            assert status() == "done", site.servers[-1].output
            assert server.api("GET", "/sweeps")[1]["sweeps"][0]["conflicts"]


@pytest.mark.parametrize("name", ["format-1", "format-2"])
@pytest.mark.slow
def test_a_released_backup_restores_whole(name, site, tmp_path):
    expected = unpack(name, released := tmp_path / "released")
    site.run("restore", released / "site.backup")
    serve_and_compare(site, expected)
