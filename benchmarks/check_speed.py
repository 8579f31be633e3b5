"""The check over HTTP at 10,000 decisions, and how its time grows with the text.

python -m benchmarks.check_speed
"""

import tempfile
from pathlib import Path

from benchmarks.ledgers import Writer, write_ledger
from benchmarks.timing import Caller
from tests.support.server import Site

_AWKWARD = ("a ", "1-", "not only ", "by a ", "1,", "count as ", "七", "x")


def main():
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
        site.prepare().run("import_ledger", "acme", write_ledger(Path(folder) / "in.jsonl", 10_000))
        token = f"Bearer {site.token}"
        api = Caller(site.serve().url, "/api/v1/projects/acme", Authorization=token)
        writer = Writer(seed=2)
        for name, reasons in (("with no reason", 0), ("with a 100-word reason", 7)):
            bodies = [
                {"proposal": writer.what(), "why": " ".join(writer.why() for _ in range(reasons))}
                for _ in range(300)
            ]
            print(f"A proposal {name}, median / p95:", api.timed(("/check", b) for b in bodies))
        for length in (250, 500, 1000, 2000):
            texts = [
                f"Keep invoice {n} {unit * length}"[:length] for n in "123" for unit in _AWKWARD
            ]
            requests = [("/check", {"proposal": text, "why": text * 10}) for text in texts]
            print(f"Repetitive text of {11 * length:,} characters:", api.timed(requests))


if __name__ == "__main__":
    main()
