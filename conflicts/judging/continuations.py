"""Follows an entry to its continuation: the entry that accepts it or reinstates it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from decisions.ledger.lookup import batches
from decisions.models import Project, Status

_CONTINUING = ("accepts", "reinstates")
_ENDED = (
    *(Status.SUPERSEDED, Status.RETIRED, Status.ACCEPTED, Status.REJECTED),
    *(Status.DONE, Status.UNDONE),
)


class _Row(NamedTuple):
    key: str
    status: str
    left_at: int
    corrected_at: int


class Continuations:
    """The continuations of the entries at these positions. It loads no entry's text."""

    def __init__(self, project: Project, seqs: Iterable[int]) -> None:
        self._rows: dict[int, _Row] = {}
        self._next: dict[str, list[int]] = defaultdict(list)
        self._replacements: set[tuple[str, str]] = set()
        wanted = set(seqs)
        while wanted:
            found: set[int] = set()
            for batch in batches(list(wanted)):
                found |= self._load(project, list(batch))
            wanted = found - wanted - self._rows.keys()

    def _load(self, project: Project, seqs: list[int]) -> set[int]:
        rows = project.records.filter(seq__in=seqs).values_list("seq", *_Row._fields)
        self._rows |= {seq: _Row(*values) for seq, *values in rows}
        out = [key for _, key, status, *_ in rows if key and status in _ENDED]
        links = project.links.filter(target__in=out, kind__in=(*_CONTINUING, "supersedes"))
        found = set()
        for kind, source, target, seq in links.values_list("kind", "source", "target", "seq"):
            if kind == "supersedes":
                self._replacements.add((source, target))
            else:
                self._next[target].append(seq)
                found.add(seq)
        return found

    def is_corrected(self, seq: int) -> bool:
        return seq in self._rows and self._rows[seq].corrected_at > 0

    def one_replaced_the_other(self, pair: list[int]) -> bool:
        keys = tuple(self._rows[seq].key for seq in pair if seq in self._rows)
        return keys in self._replacements or keys[::-1] in self._replacements

    def is_live(self, seq: int) -> bool:
        """Whether this very entry is in force, or waits for a decision."""
        return seq not in self._rows or self._rows[seq].status not in _ENDED

    def left_after(self, seq: int, position: int) -> bool:
        """Whether it was live at that position of the ledger, and has no live continuation now."""
        return not self.is_live(self.current(seq)) and self._rows[seq].left_at > position

    def current(self, seq: int) -> int:
        """The live entry among this one and its continuations, or else the latest of them."""
        family = sorted(self._family(seq))
        return next(filter(self.is_live, family), family[-1])

    def _family(self, seq: int) -> Iterator[int]:
        waiting, seen = [seq], {seq}
        while waiting:
            yield (member := waiting.pop())
            if self.is_live(member):
                continue
            for later in set(self._next.get(self._rows[member].key, ())) - seen:
                seen.add(later)
                # An imported note may carry any link, but it continues nothing.
                if later in self._rows and self._rows[later].status != Status.RECORDED:
                    waiting.append(later)


def with_predecessors(project: Project, keys: set[str]) -> list[int]:
    """The positions of the entries with these keys, and of all those that they continue."""
    known, frontier = set(keys), keys
    while frontier:
        links = project.links.filter(kind__in=_CONTINUING).values_list("target", flat=True)
        frontier = {
            key for some in batches(list(frontier)) for key in links.filter(source__in=some)
        }
        frontier -= known
        known |= frontier
    holders = project.records.holders().values_list("seq", flat=True)
    return [seq for some in batches(list(known)) for seq in holders.filter(key__in=some)]
