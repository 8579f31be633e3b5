"""The check by meaning over HTTP at 10,000 decisions, and the memory of the whole site.

python -m benchmarks.meaning_speed
"""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.ledgers import Writer
from benchmarks.timing import Caller, seconds
from conflicts.engine.training.teams import FILES, UNTIDY_FILES, read_team
from tests.support.models import FOLDER
from tests.support.server import Site

DECISIONS, CHECKS = 10_000, 120


def megabytes_of(group):
    """Shared pages count once."""
    lines = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            if os.getpgid(int(process.name)) == group:
                lines += (process / "smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 // 10**6


def main():
    # Real sentences, since how many pairs the model reads depends on how alike they are.
    teams = [read_team(path) for path in (*UNTIDY_FILES, *FILES)]
    written = [{"what": t.what, "why": t.why} for ledger, _ in teams for t in ledger.texts]
    lines = [*written, *Writer(seed=1).decisions(DECISIONS - len(written))]
    proposals = [each for _, own in teams for each in own[:1]][:CHECKS]
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
        site.env["IRP_MODELS_DIR"] = str(FOLDER)
        path = Path(folder) / "in.jsonl"
        path.write_text("".join(json.dumps({"type": "decision"} | each) + "\n" for each in lines))
        site.prepare().run("import_ledger", "acme", path)
        print(f"Making the vectors: {seconds(site.run, 'rebuild', 'acme'):.0f} s")
        server = site.serve()
        for part in range(4):  # each is a new connection, so that every worker is reached
            api = Caller(server.url, "/api/v1/projects/acme", Authorization=f"Bearer {site.token}")
            bodies = [{"proposal": each.what, "why": each.why} for each in proposals[part::4]]
            print("A check, median / p95:", api.timed(("/check", body) for body in bodies))
        print(f"The whole site: {megabytes_of(server.process.pid):,} MB")


if __name__ == "__main__":
    main()
