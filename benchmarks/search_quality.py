"""How often a search finds the decision that answers a question. It needs the models.

python -m benchmarks.search_quality [tune|test]
"""

import csv
import sys
from pathlib import Path

from django.conf import settings

from benchmarks.in_process import scratch_project
from tests.support.models import FOLDER

SUITE = Path(__file__).parent / "suites" / "search"


def rows_of(name):
    with (SUITE / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE))


def load_team(team):
    """The team's project, and the position of each of its decisions."""
    from decisions.ledger.append import append
    from decisions.projects import create_project
    from decisions.search.vector_store import store_missing_vectors

    project = create_project(slug=team)
    rows = [row for row in rows_of("ledgers.psv") if row["team"] == team]
    lines = [{"type": "decision", "what": row["what"], "why": row["why"]} for row in rows]
    records = append(project, lines, user=None)
    store_missing_vectors(project)
    return project, {row["decision"]: each.seq for row, each in zip(rows, records, strict=True)}


def figures(questions, teams):
    from decisions.search.filters import Filters
    from decisions.search.ranking import answer

    answered, unanswered = [], []
    for row in questions:
        project, positions = teams[row["team"]]
        found = answer(project, Filters(q=row["question"])).seqs.tolist()
        if row["answer"]:
            answered.append((positions[row["answer"]], found))
        else:
            unanswered.append(found)
    first, top3, listed = (
        sum(right in found[:count] for right, found in answered) for count in (1, 3, None)
    )
    length = sum(len(found) for _, found in answered) / len(answered)
    return (
        f"Of {len(answered)} with an answer: first {first}, in the top three {top3}, "
        f"listed {listed}, in lists of {length:.1f}. "
        f"Of {len(unanswered)} without: {unanswered.count([])} list nothing."
    )


def main(half="test"):
    questions = [row for row in rows_of("questions.psv") if row["half"] == half]
    with scratch_project():
        settings.MODELS_DIR, settings.MODELS_IN_PROCESS = FOLDER, True
        teams = {team: load_team(team) for team in {row["team"] for row in questions}}
        print(figures(questions, teams))


if __name__ == "__main__":
    main(*sys.argv[1:])
