"""The training data: made-up teams, each with a ledger and proposals. All of it is model-written
and model-labelled, without sight of the engine.

A row is `label|decision|what|why`. The label is `decision` for an entry of the ledger. For a
proposal it is the kind of its conflict with that decision, or `near` (harmless, but close to it),
`duplicate`, or `new` (about no decision).
"""

import csv
from pathlib import Path
from typing import NamedTuple

from conflicts.engine.meaning.score import KINDS
from conflicts.engine.training.memory_ledger import MemoryLedger
from conflicts.engine.types import BatchModels

_DATA = Path(__file__).parent / "data"
FILES = sorted(_DATA.glob("tidy/*.psv"))  # each text is a plain sentence
UNTIDY_FILES = sorted(_DATA.glob("untidy/*.psv"))  # fragments, jargon, headings and rambles
# The teams whose proposals get a whole check. Of the rest, only the labelled pairs are read, which
# takes a third of the time.
CHECKED_TEAMS = frozenset((_DATA / "checked_teams.txt").read_text().split())


class Proposal(NamedTuple):
    what: str
    why: str
    label: str
    about: int  # the position of its decision, or 0

    @property
    def conflicts(self) -> bool:
        return self.label in KINDS


def read_team(path: Path, models: BatchModels | None = None) -> tuple[MemoryLedger, list[Proposal]]:
    ledger, positions, proposals = MemoryLedger(models), {"": 0}, []
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE):
            if row["label"] == "decision":
                positions[row["decision"]] = int(ledger.add(row["what"], row["why"]))
            else:
                about = positions[row["decision"]]
                proposals.append(Proposal(row["what"], row["why"], row["label"], about))
    return ledger, proposals
