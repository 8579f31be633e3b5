"""Works out what an import would add, without writing anything."""

from collections import Counter
from dataclasses import dataclass, field

from decisions.errors import BadInput
from decisions.formats.reading import Line, Reading, Remark
from decisions.importing.clashes import settle_clashes
from decisions.importing.oddities import oddities_in
from decisions.ledger import payloads
from decisions.models import Project


@dataclass
class ImportPlan:
    new: list[Line] = field(default_factory=list)
    repeats: int = 0
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    def counts_by_type(self) -> dict[str, int]:
        types = Counter(payloads.normalised(line.value)["type"] for line in self.new)
        return dict(types.most_common())


def plan_import(project: Project, reading: Reading, *, rename_clashes: bool = False) -> ImportPlan:
    if not reading.lines:
        cause = f" ({reading.skipped[0]})" if reading.skipped else ""
        raise BadInput(f"Nothing in this file could be read as an entry{cause}.")
    plan = ImportPlan(skipped=reading.skipped)
    lines, renamed = settle_clashes(project, reading.lines, rename=rename_clashes)
    held = Counter(project.records.values_list("digest", flat=True))
    for line in lines:
        digest = payloads.digest(line.value) if held else ""
        if held[digest] > 0:
            held[digest] -= 1
            plan.repeats += 1
        else:
            plan.new.append(line)
    plan.warnings = renamed + oddities_in(project, plan.new)
    return plan
