"""The plan's exact rules: coverage, capacity, task order and shared files.

Each rule takes the plan and yields its faults.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from conflicts.plan.plan import Item, Plan
from decisions.ledger.payloads import texts

_WILDCARD = re.compile(r"[*?]")

RULES = {
    "uncovered_requirement": "Every must-have and should-have has a task",
    "unscoped_task": "Every task serves a requirement",
    "contradiction": "Nothing is at odds with a decision or requirement",
    "deferred_work": "No task is for work that was put off",
    "file_overlap": "Tasks on the same files have an order",
    "dependency_cycle": "No tasks wait for each other",
    "dependency_order": "Every dependency exists, and is due in time",
    "priority_order": "No must-have is planned after a could-have",
    "over_capacity": "The must-haves fit their milestone",
    "retired_milestone": "No work is planned for a retired milestone",
}
_MAX_OVERLAPS_LISTED = 5
_MAX_ITEMS_LISTED = 12
_LONGEST_NAME = 80


def tidy(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/")).strip("/").casefold()


def _segments_match(a: str, b: str) -> bool:
    if not (_WILDCARD.search(a) and _WILDCARD.search(b)):
        pattern, name = (a, b) if _WILDCARD.search(a) else (b, a)
        return fnmatchcase(name, pattern.replace("[", "[[]"))  # "[id].tsx" is a name
    (start_a, *_, end_a), (start_b, *_, end_b) = _WILDCARD.split(a), _WILDCARD.split(b)
    starts = start_a.startswith(start_b) or start_b.startswith(start_a)
    return starts and (end_a.endswith(end_b) or end_b.endswith(end_a))


def overlap(a: str, b: str) -> bool:
    """Whether some file could be under both. A path stands for all that is below it."""
    ours, theirs = a.split("/"), b.split("/")
    for x, y in zip(ours, theirs, strict=False):
        if "**" in (x, y):
            # Any folders may follow, so only two file names can still tell them apart.
            both_named = "." in ours[-1] and "." in theirs[-1]
            return not both_named or _segments_match(ours[-1], theirs[-1])
        if not _segments_match(x, y):
            return False
    return True


def _file_sharers(files: Sequence[Sequence[str]]) -> list[int]:
    """For each task, the tasks that it shares a file with, as bits."""
    holders: dict[str, int] = defaultdict(int)
    for task, paths in enumerate(files):
        for path in paths:
            holders[path] |= 1 << task
    overlapping = dict(holders)
    for a, b in _overlapping(sorted(holders)):
        overlapping[a] |= holders[b]
        overlapping[b] |= holders[a]
    shared = [0] * len(files)
    for task, paths in enumerate(files):
        for path in paths:
            shared[task] |= overlapping[path]
    return shared


def _overlapping(paths: list[str]) -> Iterator[tuple[str, str]]:
    """Each path is tried only against those that start with its fixed part."""
    for path in paths:
        fixed = _WILDCARD.split(path)[0] if _WILDCARD.search(path) else f"{path}/"
        at = bisect_left(paths, fixed)
        while at < len(paths) and paths[at].startswith(fixed):
            if paths[at] != path and overlap(path, paths[at]):
                yield path, paths[at]
            at += 1


class Order:
    """The dependency graph, without recursion so that long chains are safe.

    Tasks are numbered from 0, and a set of tasks is a bit mask.
    """

    def __init__(self, waits_for: Sequence[Sequence[int]]) -> None:
        self.waits_for = waits_for
        awaited_by: list[list[int]] = [[] for _ in waits_for]
        for task, others in enumerate(waits_for):
            for other in others:
                awaited_by[other].append(task)
        self.groups = _strongly_connected(waits_for, awaited_by)
        self._before = _reachable(self.groups, waits_for)
        self._after = _reachable(self.groups[::-1], awaited_by)

    def ordered_with(self, task: int) -> int:
        return self._before[task] | self._after[task]

    def cycles(self) -> Iterator[list[int]]:
        """One cycle for each strongly connected group, starting at its latest task."""
        for group in self.groups:
            if len(group) > 1 or group[0] in self.waits_for[group[0]]:
                yield self._cycle_through(max(group), set(group))

    def _cycle_through(self, start: int, members: set[int]) -> list[int]:
        came_from: dict[int, int] = {}
        queue = deque([start])
        while start not in came_from:
            task = queue.popleft()
            for other in self.waits_for[task]:
                if other in members and other not in came_from:
                    came_from[other] = task
                    queue.append(other)
        path = [came_from[start]]
        while path[-1] != start:
            path.append(came_from[path[-1]])
        return path[::-1]


def _strongly_connected(
    forward: Sequence[Sequence[int]], backward: Sequence[Sequence[int]]
) -> list[list[int]]:
    """Kosaraju's algorithm. A group comes after every group that it waits for."""
    finished, seen = [], set()
    for root in range(len(forward)):
        stack = [] if root in seen else [(root, iter(backward[root]))]
        seen.add(root)
        while stack:
            successor = next((task for task in stack[-1][1] if task not in seen), None)
            if successor is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(successor)
                stack.append((successor, iter(backward[successor])))
    groups = []
    for root in reversed(finished):
        if root in seen:
            seen.remove(root)
            groups.append(group := [root])
            for task in group:
                reached = sorted(seen.intersection(forward[task]))
                seen.difference_update(reached)
                group += reached
    return groups


def _reachable(groups: list[list[int]], edges: Sequence[Sequence[int]]) -> list[int]:
    reach = [0] * len(edges)
    for group in groups:
        reached = 0
        for task in group:
            reached |= 1 << task
            for other in edges[task]:
                reached |= reach[other]
        for task in group:
            reach[task] = reached
    return reach


class PlanFault(NamedTuple):
    rule: str
    items: list[Item]
    message: str


def named(item: Item) -> str:
    fits = len(item.what) <= _LONGEST_NAME
    return f"“{item.what}”" if fits else f"“{item.what[: _LONGEST_NAME - 1]}…”"


def coverage(plan: Plan) -> Iterator[PlanFault]:
    for each in plan.requirements:
        if each.priority in ("must", "should") and not plan.tasks_for(each):
            message = f"{named(each)} is a {each.priority}-have, and no task serves it."
            yield PlanFault("uncovered_requirement", [each], message)
    for task in plan.tasks:
        served = plan.served_by(task)
        if not served:
            yield PlanFault(
                "unscoped_task", [task], f"{named(task)} serves no requirement in force."
            )
        for each in (requirement for requirement in served if requirement.priority == "wont"):
            message = f"{named(task)} serves {named(each)}, which is marked won't."
            yield PlanFault("deferred_work", [task, each], message)


def retired_milestones(plan: Plan) -> Iterator[PlanFault]:
    """Unfinished work that has lost its milestone, and so counts against no capacity."""

    def is_unfinished(requirement: Item) -> bool:
        tasks = plan.tasks_for(requirement)
        return requirement.priority != "wont" and (not tasks or any(task.holds for task in tasks))

    for work in (*filter(is_unfinished, plan.requirements), *plan.tasks):
        for _, milestone in plan.linked(work, "milestone"):
            if milestone and milestone.status in ("retired", "superseded"):
                message = (
                    f"{named(work)} is planned for {named(milestone)}, which no longer holds. "
                    "Give it another milestone, or retire it too."
                )
                yield PlanFault("retired_milestone", [work, milestone], message)


def outgrown(plan: Plan) -> Iterator[PlanFault]:
    """Requirements whose tasks exceed their effort. This is advice, and fails no gate."""
    for each in plan.requirements:
        days = round(plan.effort_of_tasks(each), 2)
        if each.effort is not None and days > round(each.effort, 2):
            message = (
                f"The tasks for {named(each)} take {days:g} days, more than its effort of "
                f"{each.effort:g}. Raise its effort, or trim the tasks."
            )
            yield PlanFault("outgrown_effort", [each, *plan.tasks_for(each)], message)


def order_of(plan: Plan) -> Order:
    """Each task is numbered by its place in `plan.tasks`."""
    places = {task: place for place, task in enumerate(plan.tasks)}
    return Order([[places[other] for other in plan.waits_for(task)] for task in plan.tasks])


def task_order(plan: Plan) -> Iterator[PlanFault]:
    tasks = plan.tasks
    order = order_of(plan)
    for cycle in order.cycles():
        steps = [named(tasks[place]) for place in cycle[:_MAX_ITEMS_LISTED]]
        steps += ["…"] * (len(cycle) > _MAX_ITEMS_LISTED) + steps[:1]
        message = f"Each waits for the next: {' → '.join(steps)}."
        yield PlanFault("dependency_cycle", [tasks[place] for place in cycle], message)
    paths = [[tidy(path) for path in texts(task.fields.get("files"))] for task in tasks]
    for place, shared in enumerate(_file_sharers(paths)):
        unordered = shared & ~order.ordered_with(place) & ((1 << place) - 1)
        for _ in range(min(_MAX_OVERLAPS_LISTED, unordered.bit_count())):
            other = unordered.bit_length() - 1
            unordered ^= 1 << other
            path = next(a for a in paths[place] for b in paths[other] if overlap(a, b))
            message = (
                f"{named(tasks[other])} and {named(tasks[place])} both touch {path}, "
                "and neither waits for the other."
            )
            yield PlanFault("file_overlap", [tasks[other], tasks[place]], message)


def dependencies(plan: Plan) -> Iterator[PlanFault]:
    dues = {task: plan.due_of(task) for task in plan.tasks}
    for task, due in dues.items():
        for id, other in plan.linked(task, "depends_on"):
            if other is None or other.type != "task":
                message = f"{named(task)} depends on {id}, which is no task of this plan."
                yield PlanFault("dependency_order", [task], message)
            elif other.status in ("retired", "superseded"):
                message = f"{named(task)} depends on {named(other)}, which is {other.status}."
                yield PlanFault("dependency_order", [task, other], message)
            elif due and (later := dues.get(other)) and later > due:
                message = (
                    f"{named(task)} is due on {due}, but depends on {named(other)}, "
                    f"due on {later}: {(later - due).days} days later."
                )
                yield PlanFault("dependency_order", [task, other], message)


def priorities(plan: Plan) -> Iterator[PlanFault]:
    dated = [(due, each) for each in plan.requirements if (due := plan.due_of(each))]
    coulds = [(due, each) for due, each in dated if each.priority == "could"]
    if not coulds:
        return
    first, could = min(coulds, key=lambda pair: pair[0])
    for due, must in dated:
        if must.priority == "must" and due > first:
            message = f"The must-have {named(must)} is due on {due}, "
            message += f"after the could-have {named(could)} on {first}."
            yield PlanFault("priority_order", [must, could], message)


def capacity(plan: Plan) -> Iterator[PlanFault]:
    for each in (capacity for capacity in plan.capacities() if capacity.excess):
        musts = sorted((load for load in each.loads["must"] if load[1]), key=lambda load: -load[1])
        terms = [f"{days:g}" for _, days in musts[:_MAX_ITEMS_LISTED]] + ["…"] * (
            len(musts) > _MAX_ITEMS_LISTED
        )
        total = f"{' + '.join(terms)} = " * (len(musts) > 1) + f"{each.days('must'):g}"
        message = (
            f"The must-haves of {named(each.milestone)} take {total} days, against a capacity of "
            f"{each.milestone.capacity:g}: {each.excess:g} over."
        )
        yield PlanFault("over_capacity", [each.milestone, *(item for item, _ in musts)], message)
