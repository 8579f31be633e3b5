"""Progress callbacks, by which long work reports to a job or a command."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")
# Takes the fraction that is done, from 0 to 1. It may raise, to stop the work.
Progress = Callable[[float], None]
LINES_A_REPORT = 1000


def unwatched(share: float) -> None:
    pass


def watched(items: Sequence[_Item], progress: Progress) -> Iterator[_Item]:
    for done, item in enumerate(items):
        if done % LINES_A_REPORT == 0:
            progress(done / len(items))
        yield item


def part_of(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))
