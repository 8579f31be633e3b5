"""Which tasks touch the same files or resources: paths, folders and globs."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

_WILD = re.compile(r"[*?]")


def tidy(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/")).strip("/").casefold()


def _parts_meet(a: str, b: str) -> bool:
    if not (_WILD.search(a) and _WILD.search(b)):
        pattern, name = (a, b) if _WILD.search(a) else (b, a)
        return fnmatchcase(name, pattern.replace("[", "[[]"))  # "[id].tsx" is a name
    (start_a, *_, end_a), (start_b, *_, end_b) = _WILD.split(a), _WILD.split(b)
    starts = start_a.startswith(start_b) or start_b.startswith(start_a)
    return starts and (end_a.endswith(end_b) or end_b.endswith(end_a))


def overlap(a: str, b: str) -> bool:
    """Whether some file could be under both. A path stands for all that is below it."""
    ours, theirs = a.split("/"), b.split("/")
    for x, y in zip(ours, theirs, strict=False):
        if "**" in (x, y):
            # Any folders may follow, so only two file names can still tell them apart.
            both_named = "." in ours[-1] and "." in theirs[-1]
            return not both_named or _parts_meet(ours[-1], theirs[-1])
        if not _parts_meet(x, y):
            return False
    return True


def sharers(files: Sequence[Sequence[str]]) -> list[int]:
    """For each task, the tasks that it shares a file with, as bits."""
    holders: dict[str, int] = defaultdict(int)
    for task, paths in enumerate(files):
        for path in paths:
            holders[path] |= 1 << task
    met = dict(holders)
    for a, b in _overlapping(sorted(holders)):
        met[a] |= holders[b]
        met[b] |= holders[a]
    shared = [0] * len(files)
    for task, paths in enumerate(files):
        for path in paths:
            shared[task] |= met[path]
    return shared


def _overlapping(paths: list[str]) -> Iterator[tuple[str, str]]:
    """Each path is tried only against those that start with its fixed part."""
    for path in paths:
        fixed = _WILD.split(path)[0] if _WILD.search(path) else f"{path}/"
        at = bisect_left(paths, fixed)
        while at < len(paths) and paths[at].startswith(fixed):
            if paths[at] != path and overlap(path, paths[at]):
                yield path, paths[at]
            at += 1
