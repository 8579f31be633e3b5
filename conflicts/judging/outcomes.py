"""The outcomes that a person can choose, and what each will do."""

from datetime import date
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from decisions.errors import BadInput, validated
from decisions.ledger.drafts import Day, Name, Names, What, Why


class Resolution(NamedTuple):
    label: str
    effect: str
    status: str
    writes_note: bool = True


OUTCOMES = {
    "false_positive": Resolution(
        "Not a conflict", "Dismisses the warning. Both stay as they are.", "dismissed", False
    ),
    "confirmed": Resolution(
        "A real conflict", "It stays open until someone settles it.", "open", False
    ),
    "abandon": Resolution(
        "Keep only the earlier one",
        "The newer one is retired, or rejected if it is a proposal.",
        "resolved",
    ),
    "withdraw": Resolution(
        "Replace the earlier one",
        "It replaces the earlier one. A proposal is accepted to do so.",
        "resolved",
    ),
    "reconcile": Resolution(
        "Reword one side", "A new entry replaces that side's wording. Both stand.", "resolved"
    ),
    "compromise": Resolution(
        "Reword both sides", "A new entry replaces each side's wording. Both stand.", "resolved"
    ),
    "document": Resolution(
        "Keep both", "Nothing changes. A note records the trade-off and the risk.", "resolved"
    ),
    "defer": Resolution(
        "Decide later", "It leaves the inbox, and comes back on the day you choose.", "deferred"
    ),
    "moot": Resolution(
        "No longer applies",
        "Closes it without counting for or against the check.",
        "resolved",
        False,
    ),
}
# Pages offer "document" with an `until` as a choice of its own.
EXCEPTION = "exception"
EXCEPTION_OUTCOME = Resolution(
    "Make an exception", "Both stand, and their owners are told when it runs out.", "resolved"
)
REWORDINGS = {"reconcile": 1, "compromise": 2}
# Where a side is a document, a verdict changes nothing by itself.
_ON_DOCUMENTS = {
    "abandon": "A stands",
    "withdraw": "B stands",
    "reconcile": "One side must be reworded",
    "compromise": "Both sides must be reworded",
}


def outcome_for(name: str, between_entries: bool, until: date | None = None) -> Resolution:
    if until:
        return EXCEPTION_OUTCOME
    if between_entries or name not in _ON_DOCUMENTS:
        return OUTCOMES[name]
    effect = "Records what must change. People then make the edit."
    return OUTCOMES[name]._replace(label=_ON_DOCUMENTS[name], effect=effect)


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
        label = outcome_for(self.outcome, True, self.until).label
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
