"""Applies the plan's exact rules to a draft entry, or to an open conflict."""

from collections.abc import Iterator
from functools import cached_property

from conflicts.engine.types import Match, Text
from conflicts.models import Conflict
from conflicts.plan import rules
from conflicts.plan.plan import Item, Plan, plan_of
from conflicts.plan.rules import Order
from decisions.ledger.payloads import Fields, texts
from decisions.models import Project

EXACT_KINDS = {
    "file_overlap": ("plan", "medium"),
    "dependency_cycle": ("plan", "high"),
    "dependency_order": ("scope", "medium"),
    "over_capacity": ("scope", "high"),
}

# Conflicts stored by 0.1.0 have no rule, so it is recognised by these words of their reason.
_EXACT_RULES = {
    "over_capacity": " days, against a capacity of ",
    "dependency_cycle": "Each waits for the next: ",
    "file_overlap": ", and neither waits for the other.",
    "dependency_order": " depends on “",
}


def plan_matches(plan: Plan, fields: Fields) -> Iterator[Match]:
    """The faults that recording this entry would add, as matches for the check."""
    after, draft = plan.with_draft(fields)
    was_over = {each.milestone: each.excess for each in plan.capacities()}
    for id in texts(fields.get("supersedes")):  # a milestone's new version has the old one's load
        was_over[draft] = was_over.get(plan.latest(id) or draft, 0)
    eased = {c.milestone for c in after.capacities() if c.excess <= was_over.get(c.milestone, 0)}
    for rule in (rules.task_order, rules.dependencies, rules.capacity):
        for fault in rule(after):
            others = [item for item in fault.items if item is not draft]
            if others and fault.items[0] not in eased and _involves(draft, fault, after):
                kind, severity = EXACT_KINDS[fault.rule]
                earlier = Text(
                    others[0].what, type=others[0].type, id=others[0].id, seq=others[0].seq
                )
                yield Match(
                    earlier, "conflict", kind, 1, fault.message, [], severity, rule=fault.rule
                )


def _involves(draft: Item, fault: rules.PlanFault, plan: Plan) -> bool:
    if fault.rule == "over_capacity":
        return not {draft, *plan.served_by(draft)}.isdisjoint(fault.items)
    return draft in fault.items


def exact_rule_of(conflict: Conflict) -> str:
    """The exact rule that raised it, or "" if it came from comparing text."""
    if conflict.origin != Conflict.Origin.PLAN:
        return ""
    if conflict.rule:
        return conflict.rule if conflict.rule in _EXACT_RULES else ""
    return next((rule for rule, words in _EXACT_RULES.items() if words in conflict.reason), "")


class PlanFaults:
    """Tells whether the plan still has a conflict's fault. Loads the plan lazily, once."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def current_pair(self, conflict: Conflict) -> list[int]:
        """Its sides' latest versions. The plan is changed by replacing, which need not mend it."""
        if not conflict.pair or not exact_rule_of(conflict):
            return conflict.pair
        latest = (self._plan.latest(self._ids.get(seq, "")) for seq in conflict.pair)
        pair = [item.seq for item in latest if item and item.id and item.holds]
        return pair if len(set(pair)) == len(conflict.pair) else conflict.pair

    def is_mended(self, conflict: Conflict) -> bool:
        rule = exact_rule_of(conflict)
        if not rule or not conflict.pair or not self._items.keys() >= set(conflict.pair):
            return False
        a, b = (self._items[seq] for seq in conflict.pair)
        if rule == "over_capacity":
            milestone, work = (a, b) if a.type == "milestone" else (b, a)
            musts = self._overfull.get(milestone, set())
            return musts.isdisjoint([work, *self._plan.served_by(work)])
        if rule == "dependency_order":
            return {a, b} not in self._out_of_order
        if not a.type == b.type == "task":  # an import can continue a task with anything
            return False
        one, other = self._plan.tasks.index(a), self._plan.tasks.index(b)
        if rule == "file_overlap":
            return bool(self._order.ordered_with(one) >> other & 1)
        return not any(one in group and other in group for group in self._order.groups)

    @cached_property
    def _plan(self) -> Plan:
        return plan_of(self._project)

    @cached_property
    def _ids(self) -> dict[int, str]:
        return {item.seq: item.id for item in self._plan.items}

    @cached_property
    def _items(self) -> dict[int, Item]:
        return {item.seq: item for item in self._plan.items if item.holds}

    @cached_property
    def _overfull(self) -> dict[Item, set[Item]]:
        return {found.items[0]: set(found.items[1:]) for found in rules.capacity(self._plan)}

    @cached_property
    def _out_of_order(self) -> set[frozenset[Item]]:
        return {frozenset(found.items) for found in rules.dependencies(self._plan)}

    @cached_property
    def _order(self) -> Order:
        return rules.order_of(self._plan)
