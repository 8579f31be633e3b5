"""The order that dependencies give tasks. Nothing here recurses, so a long chain is no risk."""

from collections import deque
from collections.abc import Iterator, Sequence


class Order:
    """Tasks are numbered from 0. A set of tasks is an integer with one bit for each."""

    def __init__(self, waits_for: Sequence[Sequence[int]]) -> None:
        self.waits_for = waits_for
        awaited_by: list[list[int]] = [[] for _ in waits_for]
        for task, others in enumerate(waits_for):
            for other in others:
                awaited_by[other].append(task)
        self.groups = _strongly_connected(waits_for, awaited_by)
        self._before = _reach(self.groups, waits_for)
        self._after = _reach(self.groups[::-1], awaited_by)

    def ordered_with(self, task: int) -> int:
        return self._before[task] | self._after[task]

    def cycles(self) -> Iterator[list[int]]:
        """One for each knot of tasks, from its latest: each waits for the next."""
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
            following = next((task for task in stack[-1][1] if task not in seen), None)
            if following is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(following)
                stack.append((following, iter(backward[following])))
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


def _reach(groups: list[list[int]], edges: Sequence[Sequence[int]]) -> list[int]:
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
