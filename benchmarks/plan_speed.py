"""Verifies 5,000 tasks in one chain, serving 500 requirements, beside 1,000 decisions.

python -m benchmarks.plan_speed
"""

import json

from benchmarks.in_process import scratch_project
from benchmarks.ledgers import Writer
from benchmarks.timing import seconds


def entries(writer):
    yield from writer.decisions(1000)
    yield {
        "type": "milestone",
        "id": "M",
        "what": "Beta",
        "due": "2030-01-01",
        "capacity_days": 9000,
    }
    for n in range(500):
        must = {"priority": "must", "milestone": "M"}
        yield {"type": "requirement", "id": f"R-{n}", "what": writer.what(), **must}
    for n in range(5000):
        yield {
            "type": "task",
            "id": f"T-{n}",
            "what": "Build the {} {} for {}".format(*writer.words(3)),
            "serves": [f"R-{n % 500}"],
            "depends_on": [f"T-{n - 1}"] if n else [],
            "files": ["src/{}/{}.py".format(*writer.words(2)), f"docs/{n % 50}/*.md"],
            "effort_days": 1,
        }


def main(project):
    from conflicts.plan.verification import verify_plan
    from decisions.ledger.append import append

    append(project, [json.dumps(entry) for entry in entries(Writer(seed=1))], user=None)
    print(f"{seconds(verify_plan, project):.2f} s, loading the index included")


if __name__ == "__main__":
    with scratch_project() as scratch:
        main(scratch)
