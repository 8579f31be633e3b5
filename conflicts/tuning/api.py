"""API routes for settings, domains, metrics and previews."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, NotRequired

from django.http import HttpRequest
from ninja import Router
from pydantic import Field
from typing_extensions import TypedDict

from conflicts.engine_inputs import snapshot_of
from conflicts.models import Conflict
from conflicts.proposals.api import ConflictIds
from conflicts.tuning.metrics import Metrics
from conflicts.tuning.replay import stopword_edit
from conflicts.tuning.results import draft_setup
from conflicts.tuning.settings import (
    DomainChange,
    Domains,
    ProjectChange,
    change_domain,
    change_project,
    stored_values,
)
from conflicts.tuning.tasks import PREVIEW
from decisions.accounts.access import Level
from decisions.errors import BadInput
from decisions.ledger.drafts import Name
from decisions.models import Project
from decisions.projects import CheckMethod, Words
from decisions.web.api import access_of, repeatable, shaped
from decisions.web.schemas import Position

Sensitivity = Literal["low", "normal", "high"]

router = Router(tags=["Settings"])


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
    show_plan: bool
    priority_ladder: list[str]


class DomainSettings(Vocabulary):
    name: str
    sensitivity: Annotated[Sensitivity | None, Field(description="Null follows the project's.")]
    approvers: Annotated[list[str], Field(description="Account names. Any protect the domain.")]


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
    since_last_change: Annotated[
        RateSinceChange, Field(description="Of the warnings raised under settings like today's.")
    ]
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


class ReplayCost(TypedDict):
    """What the language model has still to read. Send `calls` as `max_calls` to approve it."""

    calls: int
    tokens: Annotated[int, Field(description="An estimate of those that would be sent.")]
    host: str


class TuningPreview(TypedDict):
    false_positives_removed: int
    real_conflicts_hidden: int
    removed: ConflictIds
    hidden: ConflictIds
    replayed: int
    recent: RecentChanges
    note: str
    unchanged_because: Annotated[str, Field(description="Why no warning would change, if so.")]
    notice: NotRequired[Annotated[str, Field(description="Why the models were left out.")]]
    cost: NotRequired[ReplayCost]


class DomainBody(DomainChange):
    name: str = ""  # so that what GET gives can be sent back; the address names the domain


class PreviewBody(ProjectChange):
    """Stopwords to add and remove, in a domain or the project; and any other draft settings."""

    domain: Name | None = None
    add: Words = []
    remove: Words = []
    max_calls: int = Field(0, ge=0, description="The most new calls to the language model.")


def _settings(project: Project) -> dict[str, Any]:
    return {name: value for name, value in snapshot_of(project).items() if name != "domains"}


@router.get("/{slug}/settings", response=shaped(ProjectSettings))
def get_settings(request: HttpRequest, slug: str) -> dict[str, Any]:
    return _settings(access_of(request, Level.VIEW).project)


@router.patch("/{slug}/settings", response=shaped(ProjectSettings))
@repeatable(Level.ADMIN)
def change_settings(request: HttpRequest, slug: str, body: ProjectChange) -> dict[str, Any]:
    """Change the settings given. They apply at once."""
    access = access_of(request, Level.ADMIN)
    change_project(access.project, body, user=access.user)
    return _settings(access.project)


@router.get("/{slug}/domains", response=shaped(DomainList))
def list_domains(request: HttpRequest, slug: str) -> dict[str, Any]:
    """Those that were created, and those that are in use."""
    project = access_of(request, Level.VIEW).project
    domains = [{"name": name} | stored_values(project, name) for name in Domains(project).names]
    return {"count": len(domains), "domains": domains}


@router.put("/{slug}/domains/{path:name}", response=shaped(DomainSettings))
@repeatable(Level.ADMIN)
def put_domain(request: HttpRequest, slug: str, name: str, body: DomainBody) -> dict[str, Any]:
    """Create a domain, or replace the lists, sensitivity or approvers given."""
    access = access_of(request, Level.ADMIN)
    change = DomainChange(**body.model_dump(exclude_unset=True, exclude={"name"}))
    return change_domain(access.project, name, change, user=access.user)


@router.get("/{slug}/metrics", response=shaped(WarningMetrics))
def get_metrics(
    request: HttpRequest, slug: str, domain: str = "", origin: str = "check", method: str = ""
) -> dict[str, Any]:
    """The false-positive rate: dismissed warnings over judged warnings."""
    project = access_of(request, Level.VIEW).project
    if origin and origin not in Conflict.Origin.values:
        raise BadInput(f"must be one of {', '.join(Conflict.Origin.values)}.", field="origin")
    return Metrics(project, domain=domain, origin=origin or "check", method=method).as_json()


@router.post("/{slug}/tuning/preview", response=shaped(TuningPreview))
def preview_tuning(request: HttpRequest, slug: str, body: PreviewBody) -> dict[str, Any]:
    """Replay judged warnings and recent proposals under draft settings. Changes nothing."""
    access, domain = access_of(request, Level.ADMIN), body.domain or ""
    settings = body.model_dump(exclude_unset=True, exclude={"domain", "add", "remove", "max_calls"})
    setup = draft_setup(access.project, {"settings": settings})
    lists = stopword_edit(setup, domain, body.add, body.remove)
    asked = {"settings": settings, "domain": domain, "lists": lists}
    result = PREVIEW.awaited(access.project, asked, access.user, body.max_calls)
    return {name: value for name, value in result.items() if name != "examples"}
