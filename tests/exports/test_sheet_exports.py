import csv
import io
import os
import subprocess
import sys

import pytest

from decisions.exports.files import export
from decisions.imports.formats.records import Choices
from decisions.imports.formats.sheets import reader as sheets_reader
from decisions.imports.run import run_import
from decisions.search.filters import Filters

PLAN = """Type,ID,Title,Effort,Milestone,Depends on,Status
Decision,D-1,Rent vans,,,,
Milestone,M-1,Beta,,,,
Task,T-1,Find a garage,2.5,Beta,,Done
Task,T-2,Sign the lease,1,Beta,T-1,To do
"""


def load(project, text):
    list(run_import(project, {"log.csv": text.encode()}, Choices(), user=None))


def exported(project, format, **filters):
    return b"".join(export(project, format, Filters(**filters)))


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_kept_columns_are_exported_as_text(project, format):
    load(project, "Decision,Status,=Cost,Title\nRent vans,Amber,=1+1,Fleet\n")
    log = sheets_reader.read_sheet(exported(project, format), Choices())
    assert [column.header for column in log.columns[-2:]] == ["=Cost", "Title"]
    assert log.records[0].fields["context"] == {
        "Status": "Amber",
        "=Cost": "=1+1",
        "Title": "Fleet",
    }
    (row,) = csv.DictReader(io.StringIO(exported(project, "csv").decode("utf-8-sig")))
    assert row["'=Cost"] == "'=1+1"


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_list_of_tasks_exports_its_tasks(project, format):
    load(project, PLAN)
    done, waiting = sheets_reader.read_sheet(
        exported(project, format, type="task"), Choices()
    ).records
    assert (done.status, done.fields["type"], done.fields["effort_days"]) == ("done", "task", 2.5)
    assert (waiting.fields["milestone"], waiting.fields["depends_on"]) == (["M-1"], ["T-1"])
    assert [
        r.id for r in sheets_reader.read_sheet(exported(project, format), Choices()).records
    ] == ["D-1"]
    assert b"Find a garage" in exported(project, "markdown", type="task")


def test_commands_write_utf8_under_an_ascii_locale(tmp_path):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    script = (
        "from irp_site.console import main; import sys; main();"
        "print('cr\\xeapes'); print('cr\\xeapes', file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "--version"],
        env=os.environ | locale | {"IRP_DATA_DIR": str(tmp_path)},
        capture_output=True,
        check=True,
    )
    assert "crêpes" in done.stdout.decode() and "crêpes" in done.stderr.decode()
