from datetime import date, datetime
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from conflicts.api.answers.proposals import ConflictIds
from decisions.api.answers import Position
from decisions.projects import CheckMethod

Sensitivity = Literal["low", "normal", "high"]


class Vocabulary(TypedDict):
    stopwords: list[str]
    keep_words: list[str]
    synonyms: list[list[str]]
    rivals: list[list[str]]
    incompatible: list[list[str]]


class ProjectSettings(Vocabulary):
    name: str
    window_size: int
    check_method: CheckMethod
    check_scope: Literal["all", "window"]
    sensitivity: Sensitivity
    language: str
    timezone: str
    public: bool
    weekly_sweep: bool
    priority_ladder: list[str]


class DomainSettings(Vocabulary):
    name: str
    sensitivity: Annotated[Sensitivity | None, Field(description="Null follows the project's.")]


class DomainList(TypedDict):
    count: int
    domains: list[DomainSettings]


class WarningRate(TypedDict):
    warnings: int
    judged: int
    false_positives: int
    false_positive_rate: Annotated[float | None, Field(description="Null until one is judged.")]
    confidence_interval: Annotated[tuple[float, float] | None, Field(description="At 95%.")]


class RateSinceChange(WarningRate):
    needs_tuning: bool
    changed_at: datetime | None
    change: str | None


class DomainRate(WarningRate):
    domain: str


class MethodRate(WarningRate):
    method: str


class KindRate(WarningRate):
    kind: str


class WeekRate(WarningRate):
    week: Annotated[date, Field(description="Its Monday.")]


class WordCounts(TypedDict):
    word: str
    judged: int
    false_positives: int


class WarningMetrics(WarningRate):
    since_last_change: RateSinceChange
    missed: int
    needs_tuning: bool
    words: list[WordCounts]
    domains: list[DomainRate]
    methods: list[MethodRate]
    kinds: list[KindRate]
    weeks: list[WeekRate]


class ReplayedEntry(TypedDict):
    id: str
    seq: Position
    what: str


class ReplayedPair(TypedDict):
    proposal: ReplayedEntry
    earlier: ReplayedEntry


class RecentChanges(TypedDict):
    """What the draft settings would do to the latest proposals and decisions."""

    replayed: int
    warned_before: int
    warned_after: int
    warnings_added: int
    warnings_removed: int
    added: list[ReplayedPair]
    removed: list[ReplayedPair]


class TuningPreview(TypedDict):
    false_positives_removed: int
    real_conflicts_hidden: int
    removed: ConflictIds
    hidden: ConflictIds
    replayed: int
    recent: RecentChanges
    note: str
    notice: NotRequired[Annotated[str, Field(description="Why the models were left out.")]]
