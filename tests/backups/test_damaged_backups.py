import sqlite3
from contextlib import closing

import pytest

from tests.support.server import Site

pytestmark = pytest.mark.slow

LEDGER = "".join(
    f'{{"type": "decision", "id": "D-{n}", "what": "Shelf {n} holds maps", "why": ""}}\n'
    for n in range(1, 6)
)


def sql(site, script):
    with closing(sqlite3.connect(site.folder / "irp.sqlite3")) as database:
        triggers = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        drops = "".join(f"DROP TRIGGER {name};" for (name,) in triggers.fetchall())
        database.executescript(drops + script)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    (folder / "in.jsonl").write_text(LEDGER)
    with Site(folder / "data", database_url="") as site:
        site.run("migrate")
        for slug in ("acme", "other"):
            site.run("create_project", slug)
            site.run("import_ledger", slug, folder / "in.jsonl")
        yield site


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE decisions_entry SET payload = replace(payload, 'maps', CAST(x'6dff7073' AS TEXT))",
        "UPDATE decisions_entry SET hash = 'x' || substr(hash, 2)",
        "DELETE FROM decisions_record WHERE entry_id = 3; DELETE FROM decisions_entry",
    ],
)
def test_damage_spares_the_good_file_and_the_rest_restores(sound, site, tmp_path, damage):
    good, aside = tmp_path / "site.backup", tmp_path / "site.backup.damaged"
    good.write_bytes(b"last night's")
    with Site(tmp_path / "damaged", database_url="") as damaged:
        damaged.folder.mkdir()
        with closing(sqlite3.connect(sound.folder / "irp.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [str(damaged.folder / "irp.sqlite3")])
        sql(damaged, f"{damage} WHERE project_id = 1 AND seq = 3")
        refusal = damaged.run("backup", good, expect=1)
    assert refusal.count("Entry ") == 1 and "Entry 3 of acme" in refusal and str(aside) in refusal
    assert good.read_bytes() == b"last night's"

    assert "--skip-damaged" in site.run("restore", aside, expect=1)
    assert "Entry 3 of acme" in site.run("restore", aside, "--skip-damaged")
    ledger = site.run("export_ledger", "acme")
    assert [f"Shelf {n} holds maps" in ledger for n in range(1, 6)] == [1, 1, 0, 1, 1]
    assert site.run("verify_ledger", "other") == sound.run("verify_ledger", "other")
    site.run("backup", good)
