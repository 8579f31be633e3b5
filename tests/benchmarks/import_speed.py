"""Importing 10,000 spreadsheet rows with the command, start-up included.

python -m tests.benchmarks.import_speed
"""

import tempfile
import time
from pathlib import Path

from decisions.formats.logged import Logged
from decisions.formats.sheets import write_csv, write_xlsx
from tests.benchmarks.ledgers import Writer
from tests.support.server import Site

_ROWS = 10_000


def _records():
    for line in Writer(seed=1).decisions(_ROWS):
        links = {"supersedes": line.pop("supersedes", [])}
        yield Logged("", line, id=line.pop("id"), links=links)


def main():
    for suffix, write in (("csv", write_csv), ("xlsx", write_xlsx)):
        with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
            path = Path(folder) / f"log.{suffix}"
            path.write_bytes(write(_records()))
            site.prepare()
            start = time.perf_counter()
            output = site.run("import_ledger", "acme", path)
            print(f"{_ROWS:,} rows of {suffix}: {time.perf_counter() - start:.1f} s")
            print(output.splitlines()[-1])


if __name__ == "__main__":
    main()
