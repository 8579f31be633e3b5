"""What was decided, replaced, retired and brought back in a period, by the days decided."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef
from numpy.typing import NDArray

from conflicts.judging.effects import retirement_reason
from decisions.ledger.lookup import batches, briefs_at, positions_of
from decisions.models import Record, Status
from decisions.search.index import Mask, Positions
from decisions.search.periods import Period, day_in_words
from irp_site.dashboard.summary.sections import (
    NAME_CHARS,
    REASON_CHARS,
    Item,
    Mention,
    Scope,
    Section,
    item_of,
    mention_of,
    one_line,
)

_SUCCESSORS_SHOWN = 5


class Reinstatements(NamedTuple):
    """Separates decisions that people brought back from copies made by undoing an import."""

    # By position: the copy that took a decision's place. To people the two are one decision,
    # which never left force.
    copies: dict[int, int]
    returns: dict[int, int]  # by position: the entry that reinstated it, or its copy
    copied: Mask
    brought_back: Mask

    def latest_copy(self, seq: int) -> int:
        while seq in self.copies:
            seq = self.copies[seq]
        return seq

    def latest_return(self, seq: int) -> int:
        while seq in self.returns:
            seq = self.returns[seq]
        return seq


def _reinstatements_in(scope: Scope) -> Reinstatements:
    return scope.view.remember("reinstatements", lambda: _read_reinstatements(scope))


def _read_reinstatements(scope: Scope) -> Reinstatements:
    project, view = scope.project, scope.view
    # Only a copy replaces the very decision that it reinstates.
    replaces_it = project.links.filter(
        kind="supersedes", target=OuterRef("target"), seq=OuterRef("seq")
    )
    links = project.links.filter(kind="reinstates", seq__lte=view.head)
    made = sorted(links.annotate(copy=Exists(replaces_it)).values_list("seq", "target", "copy"))
    holders: dict[str, list[int]] = {key: [] for _, key, _ in made}
    for keys in batches(list(holders)):
        for key, seq in project.records.holders().filter(key__in=keys).values_list("key", "seq"):
            holders[key].append(seq)
    decisions = view.confirmed("decision")
    found = Reinstatements({}, {}, np.zeros_like(decisions), np.zeros_like(decisions))
    for seq, key, is_copy in made:
        # Where ids repeat, each holder has a copy of its own, in the same order.
        formers = (n for n in holders[key] if n < seq and decisions[n] and n not in found.returns)
        if not decisions[seq] or not (former := min(formers, default=0)):
            continue
        found.returns[former] = seq
        found.brought_back[seq] = not is_copy or found.brought_back[former]
        if is_copy:
            found.copies[former], found.copied[former] = seq, True
    return found


class Changes:
    def __init__(self, scope: Scope, period: Period) -> None:
        self.scope, self.period, self.view = scope, period, scope.view
        self.reinstatements = _reinstatements_in(scope)
        self.decisions = self.view.confirmed("decision") & ~self.reinstatements.copied
        self.in_force = self.view.in_force()
        self.holds = self.in_force.copy()  # itself, or as the entry that brought it back
        for seq in self.reinstatements.returns:
            self.holds[seq] = self.in_force[self.reinstatements.latest_return(seq)]

    def sections(self) -> list[Section]:
        view, back = self.view, self.reinstatements.brought_back
        made = self.decisions & self.scope.entries & self._within(view.days)
        retired = self._ended(Status.RETIRED) & self.scope.entries
        replaced = self._replaced()
        for seq in np.flatnonzero(retired | replaced).tolist():
            # Back on the same day, as when a verdict is corrected: to a reader, nothing happened.
            again = self.reinstatements.returns.get(seq)
            if again and view.days[again] == view.column("left_day")[seq]:
                retired[seq] = replaced[seq] = made[again] = False
        # A decision that left force and came back within the period is listed once.
        seqs = np.arange(view.head + 1)
        ended = view.once_each(retired | replaced) & (view.representatives(made) <= seqs)
        retired, replaced = retired & ended, replaced & ended
        decided = view.once_each(made & ~back)
        reinstated = view.once_each(made & back) & (view.representatives(decided) == 0)
        return [
            Section("decided", "Decided", self._holding_first(decided), self._as_made),
            Section("replaced", "Replaced", self._last_ended(replaced), self._as_replaced),
            Section("retired", "Retired", self._last_ended(retired), self._as_retired),
            Section("reinstated", "Reinstated", view.newest_first(reinstated), self._as_made),
        ]

    def undated(self) -> int:
        """Counts the decisions with no date, which no period includes."""
        undated = self.decisions & self.scope.entries & (self.view.days == 0)
        return int(np.count_nonzero(self.view.once_each(undated)))

    def _within(self, days: NDArray[np.int32]) -> Mask:
        return (days >= self.period.first.toordinal()) & (days <= self.period.last.toordinal())

    def _ended(self, status: Status) -> Mask:
        view = self.view
        ended = self.decisions & view.having("status", status) & ~self.in_force
        return ended & self._within(view.column("left_day"))

    def _last_ended(self, mask: Mask) -> Positions:
        seqs = np.flatnonzero(mask)
        return seqs[np.lexsort((seqs, self.view.column("left_day")[seqs]))[::-1]]

    def _holding_first(self, mask: Mask) -> Positions:
        parts = (mask & self.holds, mask & ~self.holds)
        return np.concatenate([self.view.newest_first(part) for part in parts])

    def _replaced(self) -> Mask:
        """A replacement belongs to the domains of both its sides."""
        view, wanted = self.view, self.scope.entries
        seqs = np.flatnonzero(self._ended(Status.SUPERSEDED))
        ended_by = view.column("left_at")[seqs]
        is_real = ~view.having("type", "undo")[ended_by]
        seqs, ended_by = seqs[is_real], ended_by[is_real]
        belongs = wanted[seqs] | wanted[ended_by]
        # A note may record the replacement, and an import may list the successor first.
        unsure = seqs[~belongs & ((ended_by == seqs) | ~view.having("type", "decision")[ended_by])]
        replaced = view.mask_of(seqs[belongs])
        for seq, successors in self._successors(unsure.tolist()).items():
            replaced[seq] = wanted[list(successors.values())].any()
        return replaced

    def _successors(self, seqs: list[int]) -> dict[int, dict[str, int]]:
        """For each, the ids of what replaced it with their positions, or 0 for an absent one."""
        project, undos = self.scope.project, self.view.having("type", "undo")
        keys: dict[int, str] = {}
        sources: dict[str, list[str]] = defaultdict(list)
        for batch in batches(seqs):
            keys.update(project.records.filter(seq__in=batch).values_list("seq", "key"))
        for batch in batches(list(set(keys.values()))):
            links = project.links.filter(target__in=batch, kind="supersedes")
            for seq, source, target in sorted(links.values_list("seq", "source", "target")):
                if seq <= self.view.head and not undos[seq]:
                    sources[target].append(source)
        held = positions_of(project, (id for ids in sources.values() for id in ids))
        held = {
            id: self.reinstatements.latest_copy(n) for id, n in held.items() if n <= self.view.head
        }
        return {seq: {id: held.get(id, 0) for id in sources[key]} for seq, key in keys.items()}

    def _is_back(self, record: Record) -> bool:
        return bool(self.holds[record.seq])

    def _as_made(self, seqs: list[int]) -> list[Item]:
        items = []
        for record in briefs_at(self.scope.project, seqs):
            item = item_of(self.scope, record)
            if not self._is_back(record):
                remark = f"Since {record.get_status_display().lower()}"
                item = item._replace(remark=remark, has_ended=True)
            items.append(item)
        return items

    def _as_ended(self, record: Record, reason: str, remark: str = "Since reinstated") -> Item:
        left_on = date.fromordinal(int(self.view.column("left_day")[record.seq]))
        is_back = self._is_back(record)
        return Item(
            mention_of(record),
            facts=[day_in_words(left_on), *self._domain_of(record)],
            reason=one_line(reason, REASON_CHARS),
            remark=remark if is_back else "",
            has_ended=not is_back,
        )

    def _domain_of(self, record: Record) -> list[str]:
        key = record.domain.casefold()
        is_other_domain = key and key != self.scope.domain.casefold()
        return (
            [one_line(self.scope.domain_names.get(key, key), NAME_CHARS)] if is_other_domain else []
        )

    def _briefs(self, seqs: list[int]) -> dict[int, Record]:
        return {r.seq: r for r in briefs_at(self.scope.project, [n for n in set(seqs) if n])}

    def _as_replaced(self, seqs: list[int]) -> list[Item]:
        named = {
            seq: list(successors.items())[:_SUCCESSORS_SHOWN]
            for seq, successors in self._successors(seqs).items()
        }
        ended_by = self.view.column("left_at")[seqs].tolist()
        briefs = self._briefs([*seqs, *ended_by, *(n for some in named.values() for _, n in some)])
        items = []
        for seq, ending_seq in zip(seqs, ended_by, strict=True):
            successors = [self._as_successor(id, briefs.get(n)) for id, n in named[seq]]
            reasons = (briefs[n].fields["why"] for _, n in named[seq] if n)
            # A verdict's note says why the one gave way to the other.
            verdict = briefs[ending_seq].fields["why"] if briefs[ending_seq].type == "note" else ""
            item = self._as_ended(briefs[seq], verdict or next(reasons, ""), "The old one is back")
            items.append(item._replace(successors=successors))
        return items

    def _as_successor(self, id: str, record: Record | None) -> Mention:
        if record is None:
            absent = f"{one_line(id, NAME_CHARS)}, which is not in this project"
            return Mention(absent if id else "An entry without an id")
        mention = mention_of(record)
        if record.type != "decision" or self._is_back(record):
            return mention
        return mention._replace(remark=f"since {record.get_status_display().lower()}")

    def _as_retired(self, seqs: list[int]) -> list[Item]:
        ended_by = self.view.column("left_at")[seqs].tolist()
        briefs = self._briefs([*seqs, *ended_by])
        return [
            self._as_ended(briefs[seq], retirement_reason(briefs[ending_seq]))
            for seq, ending_seq in zip(seqs, ended_by, strict=True)
        ]
