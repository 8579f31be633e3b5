from zipfile import ZipFile

import pytest
from openpyxl import load_workbook

from tests.proposals.test_corrections import correct
from tests.support.server import Site

pytestmark = pytest.mark.slow


def test_a_correction_survives_a_restore_and_shows_in_exports(api, command, site, tmp_path):
    id = api.decide("Bill mnothly", owner="Adda")
    correct(api, id, what="Bill monthly", owner="Grace")
    command("export_ledger", "acme", "--out", ledger := tmp_path / "ledger.jsonl")
    site.prepare().run("import_ledger", "acme", ledger)
    site.run("backup", tmp_path / "site.backup")
    sheet, folder = tmp_path / "decisions.xlsx", tmp_path / "adr.zip"
    with Site(tmp_path / "restored") as restored:
        restored.run("restore", tmp_path / "site.backup")
        restored.run("export_ledger", "acme", "--format", "xlsx", "--out", sheet)
        restored.run("export_ledger", "acme", "--format", "adr", "--out", folder)
    with ZipFile(folder) as files:
        records = " ".join(files.read(name).decode() for name in files.namelist())
    for exported in (str(list(load_workbook(sheet).active.values)), records):
        assert all(mended in exported for mended in (id, "Bill monthly", "Grace"))
        assert "mnothly" not in exported and "Adda" not in exported
