"""One document against a ledger with `meaning`, and then the same again.

python -m benchmarks.document_speed [--decisions 1000] [--lines 100]
"""

import argparse
import os

from benchmarks.in_process import scratch_project
from benchmarks.timing import seconds
from conflicts.engine.training.teams import FILES, read_team
from tests.support.models import FOLDER


def main(project, decisions, lines):
    from conflicts.sweeps.finder import findings_in
    from decisions.ledger.append import append
    from decisions.search.vector_store import store_missing_vectors

    # Real sentences, since how many pairs the model reads depends on how alike they are.
    teams = [read_team(path) for path in FILES]
    for text in [text for ledger, _ in teams for text in ledger.texts][:decisions]:
        append(project, [{"type": "decision", "what": text.what, "why": text.why}], user=None)
    print(f"The ledger's vectors, made once: {seconds(store_missing_vectors, project):.0f} s")
    proposals = [each for _, own in teams for each in own[:10]][:lines]
    document = "\n".join(f"- {each.what}" for each in proposals)
    for name in ("First", "Again"):
        found = []
        taken = seconds(lambda into: into.append(findings_in(project, "PRD.md", document)), found)
        print(
            f"{name}: {taken:.0f} s, {len(found[0])} findings by {found[0].method}.",
            found[0].notice,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1000)
    parser.add_argument("--lines", type=int, default=100)
    options = parser.parse_args()
    os.environ["IRP_MODELS_DIR"] = str(FOLDER)
    with scratch_project() as scratch:
        main(scratch, options.decisions, options.lines)
