"""The current plan: milestones, requirements and tasks. A link follows its target's successor."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date
from typing import Any

from django.db.models import QuerySet

from decisions.ledger import payloads
from decisions.ledger.dates import day_of
from decisions.ledger.payloads import PLAN_TYPES, Fields, text, texts
from decisions.models import Link, Project, Record
from decisions.queries import prepared

_MAX_DAYS = 1e9
_RANKS = {"must": 0, "should": 1, "could": 2, "wont": 4}
_UNRANKED = 3


def _days(value: Any) -> float | None:
    """An imported entry may hold anything here."""
    try:
        return float(value) if 0 <= float(value) < _MAX_DAYS else None
    except (TypeError, ValueError, OverflowError):
        return None


@dataclass(eq=False)
class Item:
    seq: int  # 0 for one that is still being typed
    status: str
    fields: Fields

    def __post_init__(self) -> None:
        fields = self.fields
        self.id: str = fields.get("id", "")
        self.type: str = fields["type"]
        self.what: str = fields["what"]
        self.priority = text(fields.get("priority")).lower().replace("'", "")
        self.effort, self.capacity = (
            _days(fields.get(n)) for n in ("effort_days", "capacity_days")
        )
        self.due: date | None = day_of(text(fields["due"]), UTC) if "due" in fields else None

    @property
    def holds(self) -> bool:
        return self.status == "in_force"


@dataclass
class Capacity:
    """One milestone's load: for each priority, its requirements with their effort in days."""

    milestone: Item
    loads: dict[str, list[tuple[Item, float]]] = field(default_factory=lambda: defaultdict(list))

    def days(self, priority: str) -> float:
        return round(sum(days for _, days in self.loads.get(priority, ())), 2)

    @property
    def excess(self) -> float:
        """How far its must-haves are over its capacity."""
        capacity = self.milestone.capacity
        return 0 if capacity is None else max(0, round(self.days("must") - capacity, 2))


class Plan:
    def __init__(self, items: Iterable[Item], successors: Mapping[str, str]) -> None:
        self.items, self.successors = list(items), dict(successors)
        self._by_id = {item.id: item for item in reversed(self.items)}
        self.milestones, self.requirements, self.tasks = (
            [item for item in self.items if item.type == type and item.holds] for type in PLAN_TYPES
        )
        self._serving: dict[Item, list[Item]] = defaultdict(list)
        for task in self.items:
            if task.type == "task" and task.status in ("in_force", "done"):
                for requirement in self.served_by(task):
                    self._serving[requirement].append(task)

    def with_draft(self, fields: Fields) -> tuple["Plan", Item]:
        """The plan as it would be with this entry recorded."""
        draft, replaced = (
            Item(0, "in_force", fields | {"id": "this"}),
            [*texts(fields.get("supersedes")), *texts(fields.get("reinstates"))],
        )
        kept = [item for item in self.items if item.id not in replaced]
        return Plan([*kept, draft], self.successors | dict.fromkeys(replaced, draft.id)), draft

    def latest(self, id: str) -> Item | None:
        for _ in range(len(self.successors)):  # bounded, as imported links may loop
            if id not in self.successors:
                break
            id = self.successors[id]
        return self._by_id.get(id)

    def linked(self, item: Item, link: str) -> list[tuple[str, Item | None]]:
        return [(id, self.latest(id)) for id in texts(item.fields.get(link))]

    def _linked_in_force(self, item: Item, link: str, type: str) -> list[Item]:
        found = (each for _, each in self.linked(item, link))
        return list(
            dict.fromkeys(each for each in found if each and each.holds and each.type == type)
        )

    def served_by(self, task: Item) -> list[Item]:
        return self._linked_in_force(task, "serves", "requirement")

    def tasks_for(self, requirement: Item) -> list[Item]:
        """Pending and done."""
        return self._serving.get(requirement, [])

    def waits_for(self, task: Item) -> list[Item]:
        return self._linked_in_force(task, "depends_on", "task")

    def milestone_of(self, item: Item) -> Item | None:
        """Its own; for a task without one, the earliest of its requirements'."""
        own = self._linked_in_force(item, "milestone", "milestone")
        inherited = own or [
            m
            for r in self.served_by(item)
            for m in self._linked_in_force(r, "milestone", "milestone")
        ]
        return min(inherited, key=lambda milestone: milestone.due or date.max, default=None)

    def due_of(self, item: Item) -> date | None:
        milestone = self.milestone_of(item)
        return milestone.due if milestone else None

    def effort_of(self, requirement: Item) -> float:
        if requirement.effort is not None:
            return requirement.effort
        return self.effort_of_tasks(requirement)

    def effort_of_tasks(self, requirement: Item) -> float:
        return _total(self.tasks_for(requirement))

    def capacities(self) -> list[Capacity]:
        """By due date."""
        found = {milestone: Capacity(milestone) for milestone in self.milestones}
        for requirement in self.requirements:
            for milestone, days in self._loads_of(requirement).items():
                found[milestone].loads[requirement.priority].append((requirement, days))
        return sorted(found.values(), key=lambda each: each.milestone.due or date.max)

    def _loads_of(self, requirement: Item) -> dict[Item, float]:
        """Its days by milestone. A task planned for another milestone counts there."""
        home = self.milestone_of(requirement)
        loads: dict[Item, float] = defaultdict(float)
        staying, away = [], []
        for task in self.tasks_for(requirement):
            is_placed = not home or self._linked_in_force(task, "milestone", "milestone")
            milestone = self.milestone_of(task) if is_placed else home
            if milestone is None or milestone is home:
                staying.append(task)
                continue
            away.append(task)
            if self._main_requirement(task, milestone) is requirement:
                loads[milestone] += task.effort or 0
        if home:
            whole = self.effort_of(requirement)
            loads[home] = max(whole - _total(away), min(whole, _total(staying)))
        return loads

    def _main_requirement(self, task: Item, milestone: Item) -> Item:
        """The one requirement that a task counts for: by priority, then by milestone."""
        return min(
            self.served_by(task),
            key=lambda r: (
                _RANKS.get(r.priority, _UNRANKED),
                self.milestone_of(r) is not milestone,
            ),
        )


def _total(tasks: Iterable[Item]) -> float:
    return sum(task.effort or 0 for task in tasks)


def _plan_records(project: Project) -> QuerySet[Record]:
    return Record.objects.filter(project=project, type__in=PLAN_TYPES).not_undone()


@prepared
def _first_entry(project: Project) -> QuerySet[Record, int]:
    return _plan_records(project).values_list("seq", flat=True)[:1]


@prepared
def _entries(project: Project) -> QuerySet[Record, tuple[int, str, str]]:
    records = _plan_records(project).exclude(status="unconfirmed")
    return records.values_list("seq", "status", "entry__payload")


@prepared
def _links_to(project: Project, kind: str, statuses: list[str]) -> QuerySet[Link, tuple[str, str]]:
    """The target and source of links to plan entries with these statuses, newest first."""
    targets = _plan_records(project).filter(status__in=statuses).values("key")
    links = Link.objects.filter(project=project, kind=kind, target__in=targets)
    return links.order_by("-seq").values_list("target", "source")


def has_plan_entries(project: Project) -> bool:
    return bool(_first_entry(project))


def has_plan(project: Project) -> bool:
    """Whether pages mention the plan: it has been turned on, or has an entry."""
    return project.show_plan or has_plan_entries(project)


def plan_of(project: Project) -> Plan:
    items = [
        Item(seq, status, payloads.normalised(payloads.parse(line)))
        for seq, status, line in sorted(_entries(project))
    ]
    # A task that was reopened, or anything that came back, is planned once: as its new entry.
    returns = _links_to(project, "reinstates", ["done", "retired", "superseded"])
    types = {item.id: item.type for item in items}
    back = {old: new for old, new in returns if old != new and types.get(old) == types.get(new)}
    successors = dict(_links_to(project, "supersedes", ["superseded"])) | back
    return Plan((item for item in items if item.holds or item.id not in back), successors)
