"""A preview over 5,000 judged warnings, each raised by the real check.

python -m benchmarks.preview_speed
"""

import json

from benchmarks.in_process import scratch_project
from benchmarks.ledgers import Writer
from benchmarks.timing import seconds


def main(project):
    from django.db import transaction

    from conflicts.capture import capture
    from conflicts.engine.parser.statements import read_statement
    from conflicts.engine_inputs import snapshot_of
    from conflicts.judging.recording import Actor
    from conflicts.tuning.replay import Replayer
    from decisions.ledger.append import append
    from decisions.ledger.drafts import Draft

    earlier = list(Writer(1).decisions(5000))
    for n, line in enumerate(earlier):
        line |= {"what": f"Keep item{n} {line['tags'][0]} records for 30 days", "supersedes": []}
    append(project, [json.dumps(line) for line in earlier], user=None)
    with transaction.atomic():
        for line in earlier:
            draft = Draft(type="proposal", what=line["what"].replace("30 days", "60 days"))
            capture(project, draft, Actor.now(None))
    project.conflicts.update(verdict="false")
    values = snapshot_of(project)
    for name, change in (
        ("a stopword", {"stopwords": [*values["stopwords"], "invoice"]}),
        ("sensitivity", {"sensitivity": "low"}),
        ("the keyword method", {"check_method": "keyword"}),
    ):
        read_statement.cache_clear()
        taken = seconds(lambda change=change: Replayer(project).preview(values | change))
        print(f"{name}: {taken:.1f} s over {project.conflicts.count():,} judged warnings")


if __name__ == "__main__":
    with scratch_project() as scratch:
        main(scratch)
