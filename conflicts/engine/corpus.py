"""The ledger as one check sees it: the index at one position, and a way to read entries."""

from collections.abc import Callable, Sequence
from functools import cached_property

from conflicts.engine.types import Text
from decisions.text.index import Mask
from decisions.text.ledger_index import LedgerView

Loader = Callable[[Sequence[int]], list[Text]]


class Corpus:
    def __init__(self, view: LedgerView, load: Loader, window_size: int) -> None:
        self.view, self.load, self.window_size = view, load, window_size

    @cached_property
    def in_force(self) -> Mask:
        return self.view.in_force()

    @cached_property
    def planned(self) -> Mask:
        """The requirements in force and the pending tasks."""
        return self.view.in_force("requirement") | self.view.in_force("task")

    @cached_property
    def window(self) -> list[int]:
        """Newest first."""
        return list(self.view.newest_first(self.in_force, self.window_size).tolist())
