"""Works out what an import would add, without writing anything."""

from collections import Counter
from dataclasses import dataclass, field

from decisions.errors import BadInput
from decisions.formats.logged import Choices, Column, Log
from decisions.formats.reading import Line, Reading, Remark
from decisions.importing.clashes import settle_clashes
from decisions.importing.history import History
from decisions.importing.oddities import oddities_in
from decisions.ledger import payloads
from decisions.models import Project


@dataclass
class ImportPlan:
    new: list[Line] = field(default_factory=list)
    repeats: int = 0
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)

    def counts_by_type(self) -> dict[str, int]:
        types = Counter(payloads.normalised(line.value)["type"] for line in self.new)
        return dict(types.most_common())


def plan_import(project: Project, read: Reading | Log, choices: Choices) -> ImportPlan:
    if not (read.records if isinstance(read, Log) else read.lines):
        cause = f" ({read.skipped[0]})" if read.skipped else ""
        raise BadInput(f"Nothing here could be read as an entry{cause}.")
    if isinstance(read, Log):
        history = History(project, read, choices)
        lines = history.lines()
        remarks = read.warnings + history.warnings
        plan = ImportPlan(lines, history.unchanged, read.skipped, remarks, read.columns)
    else:
        plan = _plan_lines(project, read, choices)
    plan.warnings += oddities_in(project, plan.new, dates=not isinstance(read, Log))
    return plan


def _plan_lines(project: Project, reading: Reading, choices: Choices) -> ImportPlan:
    lines, renamed = settle_clashes(project, reading.lines, rename=choices.rename_clashes)
    plan = ImportPlan(skipped=reading.skipped, warnings=renamed)
    held = Counter(project.records.values_list("digest", flat=True))
    for line in lines:
        digest = payloads.digest(line.value) if held else ""
        if held[digest] > 0:
            held[digest] -= 1
            plan.repeats += 1
        else:
            plan.new.append(line)
    return plan
