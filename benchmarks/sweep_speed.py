"""Sweeps made-up documents of 100 lines with `ranked`, a third of which state a rule.

python -m benchmarks.sweep_speed [--documents 1000]
"""

import argparse
import resource

from benchmarks.in_process import scratch_project
from benchmarks.ledgers import Writer
from benchmarks.timing import seconds


def document(writer):
    lines = []
    for _ in range(10):
        lines += ["## The {} {}".format(*writer.words(2))]
        lines += [writer.why() for _ in range(6)]
        lines += [f"- {writer.what()}." for _ in range(3)]
    return "\n".join(lines)


def main(project, documents):
    from conflicts.sweeps.tasks import request_sweep, run_in_process
    from decisions.documents.store import save_document

    project.check_method = "ranked"
    project.save(update_fields=["check_method"])
    writer = Writer(seed=1)
    for number in range(documents):
        save_document(project, f"wiki/{number}.md", document(writer), user=None)
    sweep = request_sweep(project, since="all", user=None)
    taken = seconds(run_in_process, sweep)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{taken:.0f} s, {peak:.0f} MB at peak, {len(sweep.found)} conflicts")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1000)
    options = parser.parse_args()
    with scratch_project() as scratch:
        main(scratch, options.documents)
