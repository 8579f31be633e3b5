"""Importing with the command, start-up included, and how long it holds the lock.

python -m benchmarks.import_speed [--lines 100000] [--rows 10000]
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.ledgers import Writer, write_ledger
from decisions.exports.sheets import csv_chunks, save_xlsx
from decisions.imports.formats.records import LogRecord
from tests.support.server import Site

# The first step of `run_import` ends on taking the lock.
_TIMED = """
import time
from pathlib import Path
from decisions.imports.formats.archives import files_at
from decisions.imports.formats.records import Choices
from decisions.imports.run import run_import
from decisions.models import Project
project = Project.objects.create(slug="timed", name="Timed")
steps = run_import(project, files_at(Path({path!r})), Choices(), user=None)
next(steps)
start = time.perf_counter()
list(steps)
print(f"{{time.perf_counter() - start:.1f}}")
"""


def _records(count):
    for line in Writer(seed=1).decisions(count):
        links = {"supersedes": line.pop("supersedes", [])}
        yield LogRecord("", line, id=line.pop("id"), links=links)


def _measure(label, path):
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
        site.prepare()
        start = time.perf_counter()
        output = site.run("import_ledger", "acme", path)
        seconds = time.perf_counter() - start
        locked = site.run("shell", "-c", _TIMED.format(path=str(path))).split()[-1]
        print(f"{label}: {seconds:.1f} s, {locked} s under the lock. {output.splitlines()[-1]}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--lines", type=int, default=100_000, help="of a ledger")
    parser.add_argument("--rows", type=int, default=10_000, help="of each spreadsheet; 0 for none")
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ledger = write_ledger(Path(folder) / "ledger.jsonl", sizes.lines)
        _measure(f"{sizes.lines:,} lines of jsonl", ledger)
        for suffix in ("csv", "xlsx") if sizes.rows else ():
            path = Path(folder) / f"log.{suffix}"
            records = list(_records(sizes.rows))
            with path.open("wb") as file:
                if suffix == "csv":
                    file.writelines(csv_chunks(records))
                else:
                    save_xlsx(records, file)
            _measure(f"{sizes.rows:,} rows of {suffix}", path)


if __name__ == "__main__":
    main()
