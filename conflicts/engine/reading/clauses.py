"""What one clause says: its terms and their stance, its values, and its order of events."""

from dataclasses import dataclass, field
from functools import cached_property

from conflicts.engine.reading.moments import Moment
from conflicts.engine.reading.quantities import Quantity
from conflicts.engine.types import Span

AFFIRMED, DENIED, WITHOUT, DROPPED, REJECTED = (
    "affirmed",
    "denied",
    "without",
    "dropped",
    "rejected",
)


@dataclass(slots=True, eq=False)
class Term:
    concept: str
    span: Span
    phrase: int  # neighbours with no word of grammar between them share a number
    marker: str  # the preposition or other cue that introduces its phrase
    stance: str
    conditional: bool  # inside "if …", "when …" or "who …"
    verb: bool
    named: bool
    acronym: bool
    universal: bool  # after "all" or "any"
    inflected: bool  # it may be a verb that we don't know: "premieres", "fulfilled"
    undoes: str = ""  # the concept that its "un" denies: "unpaid", "ungated"


@dataclass
class Clause:
    terms: list[Term] = field(default_factory=list)
    quantities: list[Quantity] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    cues: dict[str, Span] = field(default_factory=dict)  # the first of each role
    negated: bool = False
    subject: list[Term] = field(default_factory=list)

    @cached_property
    def phrases(self) -> list[list[Term]]:
        """Its noun phrases."""
        grouped: dict[int, list[Term]] = {}
        for term in self.terms:
            if not term.verb:
                grouped.setdefault(term.phrase, []).append(term)
        return list(grouped.values())

    def having(self, *stances: str) -> list[Term]:
        return [term for term in self.terms if term.stance in stances]
