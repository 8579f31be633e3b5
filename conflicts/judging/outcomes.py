"""The outcomes that a person can choose, and what they are called."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from conflicts.models import Conflict, Evidence
from decisions.errors import BadInput, validated
from decisions.ledger.drafts import Day, Name, Names, What, Why
from decisions.ledger.lookup import at_positions
from decisions.models import Record


class Resolution(NamedTuple):
    label: str
    status: str
    writes_note: bool = True


OUTCOMES = {
    "false_positive": Resolution("Not a conflict", "dismissed", writes_note=False),
    "confirmed": Resolution("A real conflict", "open", writes_note=False),
    "abandon": Resolution("Keep the earlier one", "resolved"),
    "withdraw": Resolution("Keep the newer one", "resolved"),
    "reconcile": Resolution("Reword one side", "resolved"),
    "compromise": Resolution("Reword both sides", "resolved"),
    "document": Resolution("Keep both", "resolved"),
    "defer": Resolution("Decide later", "deferred"),
    "moot": Resolution("No longer applies", "resolved", writes_note=False),
}
# Pages offer "document" with an `until` as a choice of its own.
EXCEPTION = "exception"
EXCEPTION_OUTCOME = Resolution("Make an exception", "resolved")
REWORDINGS = {"reconcile": 1, "compromise": 2}
# The outcome that keeps the first side, and the one that keeps the second.
KEEPING = ("abandon", "withdraw")
# Where a side is a document, a verdict changes nothing by itself.
_ON_DOCUMENTS = {
    "reconcile": "One side must be reworded",
    "compromise": "Both sides must be reworded",
}
_RESULTS = {
    OUTCOMES["false_positive"].label: "Marked as not a conflict.",
    OUTCOMES["confirmed"].label: "Marked as a real conflict.",
    OUTCOMES["reconcile"].label: "One side is reworded.",
    OUTCOMES["compromise"].label: "Both sides are reworded.",
    OUTCOMES["defer"].label: "Left for later.",
    OUTCOMES["moot"].label: "Closed, as it no longer applies.",
    EXCEPTION_OUTCOME.label: "The exception is recorded.",
}


def side_names(sides: Sequence[Record | Evidence]) -> list[str]:
    """Short names that tell the sides apart: "#12", "the milestone" or "handbook.md"."""
    names = [_short_name(side) for side in sides]
    if len(set(names)) == len(names):
        return names
    if len(sides) == 2 and isinstance(sides[0], Record):
        return [f"the {age} {sides[0].type}" for age in ("earlier", "newer")]
    names = [
        side.source if isinstance(side, Evidence) else name
        for side, name in zip(sides, names, strict=True)
    ]
    return [
        f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, start=1)
    ]


def _short_name(side: Record | Evidence) -> str:
    if isinstance(side, Record):
        return f"#{side.number}" if side.number else f"the {side.type}"
    return side.source.rpartition(":")[0].rpartition("/")[2] or side.source


def _load_side_names(conflict: Conflict) -> list[str]:
    if conflict.pair:
        return side_names(at_positions(conflict.project, conflict.pair))
    firsts: dict[str, Evidence] = {}
    for row in conflict.evidence.all():
        firsts.setdefault(row.position, row)
    seqs = [row.seq for row in firsts.values() if row.seq]
    records = {record.seq: record for record in at_positions(conflict.project, seqs)}
    return side_names([records.get(row.seq or 0, row) for row in firsts.values()])


def verdict_name(
    conflict: Conflict, outcome: str, until: date | None = None, names: Sequence[str] = ()
) -> str:
    """What a verdict is called wherever it is shown. Pass the sides' `names` if they are known."""
    if until:
        return EXCEPTION_OUTCOME.label
    if outcome in KEEPING:
        kept = dict(zip(KEEPING, names or _load_side_names(conflict), strict=False))
        if outcome in kept:
            return f"Keep {kept[outcome]}"
    if not conflict.pair and outcome in _ON_DOCUMENTS:
        return _ON_DOCUMENTS[outcome]
    return OUTCOMES[outcome].label


def verdict_result(name: str) -> str:
    """The sentence that confirms a verdict, from its `verdict_name`."""
    if name.startswith("Keep "):
        return f"Kept {name.removeprefix('Keep ')}."
    return _RESULTS.get(name, f"{name}.")


class Rewording(BaseModel):
    id: Name
    what: What
    why: Why | None = None


class Verdict(BaseModel):
    outcome: Literal[
        "false_positive",
        "confirmed",
        "abandon",
        "withdraw",
        "reconcile",
        "compromise",
        "document",
        "defer",
        "moot",
    ]
    rationale: Why | None = None
    rewordings: Annotated[list[Rewording], Field(max_length=2)] = []
    revisit_on: Day = None
    until: Day = Field(
        default=None,
        description="With `document`, makes the newer side an exception that runs out on this day.",
    )
    blocks: Names = []
    owner: Name | None = None
    reinstate: bool = Field(
        default=False, description="First undo all that the earlier verdict did to the ledger."
    )
    take_over: bool = Field(
        default=False,
        description="With `withdraw`, the newer side takes the earlier one's domain, tags, owner "
        "and review date, where it has none.",
    )

    def require_complete(self) -> None:
        if self.until and self.outcome != "document":
            raise BadInput("goes with document only.", field="until")
        label = (EXCEPTION_OUTCOME if self.until else OUTCOMES[self.outcome]).label
        if OUTCOMES[self.outcome].writes_note and not self.rationale:
            raise BadInput(f"is required for “{label}”: say why.", field="rationale")
        if self.outcome == "defer" and self.revisit_on is None:
            raise BadInput(
                "is required to decide later: give the day to come back.", field="revisit_on"
            )
        if self.rewordings and self.outcome not in REWORDINGS:
            raise BadInput("go with reconcile or compromise only.", field="rewordings")

    def require_not_past(self, today: date) -> None:
        if self.until and self.until < today:
            refusal = BadInput("is in the past: give today or a later day.", field="until")
            raise refusal.on_pages("An exception cannot run out in the past: give a later day.")
        if self.outcome == "defer" and self.revisit_on and self.revisit_on < today:
            raise BadInput(
                "is in the past: give today or a later day to come back.", field="revisit_on"
            )


def verdict_from_page(values: dict[str, Any]) -> Verdict:
    """The verdict for what a form posted, where an exception has a name of its own."""
    if values["outcome"] != EXCEPTION:
        return validated(Verdict, values | {"until": None})
    try:
        until = date.fromisoformat(values["until"] or "")
    except ValueError:
        raise BadInput("An exception needs the day on which it runs out.") from None
    return validated(Verdict, values | {"outcome": "document", "until": until})
