"""What was decided, replaced, retired and brought back, by the days decided."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

import numpy as np

from conflicts.judging.effects import retirement_reason
from decisions.ledger.identity import Successor, returns_to_force, successors_at
from decisions.models import Project, Record, Status
from decisions.search.index import LedgerView, Mask, Positions
from decisions.search.periods import Period, day_in_words
from irp_site.dashboard.summary.sections import (
    NAME_CHARS,
    Item,
    Mention,
    Scope,
    Section,
    one_line,
    reason_line,
)

DECIDED, REINSTATED, REPLACED, RETIRED = range(4)

_MOST_LINKED = 5  # successors or predecessors of one item


class Events(NamedTuple):
    """Parallel arrays with one element per change, oldest first. An unknown day is 0."""

    days: Positions
    seqs: Positions
    kinds: Positions

    def only(self, wanted: Mask | Positions | slice) -> "Events":
        return Events(self.days[wanted], self.seqs[wanted], self.kinds[wanted])

    def between(self, first: int, last: int) -> "Events":
        return self.only(slice(*np.searchsorted(self.days, [first, last + 1])))


class History:
    """Every change in a project. It is worked out once for each state of the ledger."""

    def __init__(self, project: Project, view: LedgerView) -> None:
        self._project, self._view = project, view
        left_at, left_day = view.column("left_at"), view.column("left_day")
        made, in_force = view.confirmed("decision"), view.in_force()
        returns = [
            each
            for each in returns_to_force(project)
            if each.seq <= view.head and made[each.former] and made[each.seq]
        ]
        self.holds = in_force.copy()  # itself, or as the entry that brought it back
        self._copies: dict[int, int] = {}  # the last copy that took an entry's place
        for former, seq, is_copy in reversed(returns):
            self.holds[former] = self.holds[seq]
            if is_copy:
                self._copies[former] = self._copies.get(seq, seq)
        made[list(self._copies)] = False
        ended, is_back = made & ~in_force, np.zeros_like(made)
        undoings = []
        for former, seq, is_copy in returns:
            is_back[seq] = not is_copy or is_back[former]
            # Back on the day that it left, or with its old date, as when a verdict is undone: to
            # a reader, nothing happened.
            if not is_copy and view.days[seq] in (left_day[former], view.days[former]):
                ended[former] = made[self._copies.get(seq, seq)] = False
                undoings.append(seq)
        firsts, taken_back = view.column("first_seq"), np.flatnonzero(np.isin(left_at, undoings))
        rewordings = taken_back[firsts[taken_back] == firsts[left_at[taken_back]]]
        ended[rewordings] = made[rewordings] = False

        replaced = np.flatnonzero(ended & view.having("status", Status.SUPERSEDED))
        self._undos = view.having("type", "undo")
        replaced = replaced[~self._undos[left_at[replaced]]]
        self.successor = self._first_successors(replaced)

        starts, retired = np.flatnonzero(made), ended & view.having("status", Status.RETIRED)
        ends = np.concatenate([replaced, np.flatnonzero(retired)])
        events = Events(
            np.concatenate([view.days[starts], left_day[ends]]).astype(np.int64),
            np.concatenate([starts, ends]),
            np.concatenate(
                [
                    np.where(is_back[starts], REINSTATED, DECIDED),
                    np.where(retired[ends], RETIRED, REPLACED),
                ]
            ),
        )
        recorded_at = np.concatenate([starts, left_at[ends]])
        self.events = events.only(np.argsort(events.days << 32 | recorded_at, kind="stable"))
        # Those that were replaced by making a new decision, and not by a later verdict.
        after = self.successor[replaced]
        self.replaced_outright = replaced[made[after] & (view.days[after] == left_day[replaced])]

    def _first_successors(self, replaced: Positions) -> Positions:
        """By position, with 0 for none."""
        ended_by = self._view.column("left_at")[replaced]
        found = np.zeros(self._view.head + 1, np.int64)
        found[replaced] = ended_by
        # A note may record the replacement, and an import may list the successor first.
        is_indirect = (ended_by == replaced) | ~self._view.having("type", "decision")[ended_by]
        is_indirect |= np.isin(ended_by, list(self._copies))
        for seq, successors in self.successors(replaced[is_indirect].tolist()).items():
            found[seq] = next((each.seq for each in successors if each.seq), 0)
        return found

    def successors(self, seqs: list[int]) -> dict[int, list[Successor]]:
        head = self._view.head
        return {
            seq: list(
                {
                    id: Successor(id, self._copies.get(at, at) if at <= head else 0, named_at)
                    for id, at, named_at in successors
                    if named_at <= head and not self._undos[named_at]
                }.values()
            )[:_MOST_LINKED]
            for seq, successors in successors_at(self._project, seqs).items()
        }


class Changes:
    """Selects and describes the changes that a scope covers."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.view = scope, scope.view
        self.history = self.view.remember("history", lambda: History(scope.project, self.view))

    def sections(self, period: Period) -> list[Section]:
        history, domains = self.history, self.scope.codes.of_entry
        _, seqs, kinds = history.events.between(period.first.toordinal(), period.last.toordinal())
        if self.scope.domain:  # a replacement belongs to the domains of both its sides
            is_ours = self.scope.entries
            wanted = is_ours[seqs] | (kinds == REPLACED) & is_ours[history.successor[seqs]]
            seqs, kinds = seqs[wanted], kinds[wanted]
        news = self._once_each(seqs, kinds)
        decided, reinstated, replaced, retired = (
            seqs[news & (kinds == kind)][::-1] for kind in (DECIDED, REINSTATED, REPLACED, RETIRED)
        )
        decided = decided[np.argsort(~history.holds[decided], kind="stable")]
        moved_to = domains[history.successor[replaced]]
        filed_under = np.where(moved_to, moved_to, domains[replaced])
        return [
            Section("decided", "Decided", decided, domains[decided], self.as_decided),
            Section("replaced", "Replaced", replaced, filed_under, self.as_replaced),
            Section("retired", "Retired", retired, domains[retired], self.as_retired),
            Section(
                "reinstated", "Reinstated", reinstated, domains[reinstated], self.as_reinstated
            ),
        ]

    def _once_each(self, seqs: Positions, kinds: Positions) -> Mask:
        """A decision that left force and came back within the period is listed once."""
        _, decisions = np.unique(self.view.column("first_seq")[seqs], return_inverse=True)

        def latest(among: Mask) -> Positions:
            found = np.zeros_like(seqs)
            np.maximum.at(found, decisions[among], seqs[among])
            return found[decisions]

        is_ending = kinds >= REPLACED
        decided, reinstated = latest(kinds == DECIDED), latest(kinds == REINSTATED)
        is_last_ending = (latest(is_ending) == seqs) & (np.maximum(decided, reinstated) <= seqs)
        is_last_start = np.where(decided, decided, reinstated) == seqs
        return np.asarray(np.where(is_ending, is_last_ending, is_last_start), np.bool_)

    def undated(self) -> int:
        """Counts the decisions with no date, which no period includes."""
        _, seqs, kinds = self.history.events.between(0, 0)
        seqs = seqs[(kinds < REPLACED) & self.scope.entries[seqs]]
        return len(np.unique(self.view.column("first_seq")[seqs]))

    def _since(self, record: Record) -> str:
        """What has become of a decision that no longer holds."""
        if record.type != "decision" or self.history.holds[record.seq]:
            return ""
        return "Since retired" if record.status == Status.RETIRED else "Since replaced"

    def as_decided(self, seqs: list[int]) -> list[Item]:
        briefs, items = self.scope.briefs(seqs), []
        for seq in seqs:
            remark = self._since(briefs[seq])
            items.append(self.scope.item(briefs[seq], remark, has_ended=bool(remark)))
        return items

    def as_reinstated(self, seqs: list[int]) -> list[Item]:
        return [item._replace(label="Reinstated") for item in self.as_decided(seqs)]

    def predecessors(self, seqs: list[int]) -> dict[int, list[Mention]]:
        """What each of these decisions replaced when it was made."""
        replaced, successor = self.history.replaced_outright, self.history.successor
        by_successor = defaultdict(list)
        for seq in replaced[self.view.mask_of(np.array(seqs, np.int64))[successor[replaced]]]:
            by_successor[int(successor[seq])].append(int(seq))
        shown = {seq: formers[:_MOST_LINKED] for seq, formers in by_successor.items()}
        briefs = self.scope.briefs([*seqs, *(n for formers in shown.values() for n in formers)])
        found = {seq: [self._ended(briefs[n]) for n in formers] for seq, formers in shown.items()}
        for seq, formers in by_successor.items():
            if len(formers) > _MOST_LINKED:
                found[seq].append(Mention(f"{len(formers) - _MOST_LINKED:,} more"))
        return found

    def _ended(self, record: Record) -> Mention:
        if self.history.holds[record.seq]:
            return self.scope.mention(record, "Since reinstated")
        return self.scope.mention(record, has_ended=True)

    def _as_ended(self, record: Record, label: str, reason: str, owner: str = "") -> Item:
        when = day_in_words(date.fromordinal(record.left_day)) if record.left_day else "No date"
        return Item(self._ended(record), when, owner, reason_line(reason), label)

    def as_replaced(self, seqs: list[int]) -> list[Item]:
        named, ended_by = self.history.successors(seqs), self.view.column("left_at")[seqs].tolist()
        briefs = self.scope.briefs(
            [*seqs, *ended_by, *(each.seq for some in named.values() for each in some)]
        )
        items = []
        for seq, ending_seq in zip(seqs, ended_by, strict=True):
            ending, found = briefs[ending_seq], [briefs[n] for _, n, _ in named[seq] if n]
            # A verdict's note says why the one gave way to the other.
            verdict = ending.fields["why"] if ending.type == "note" else ""
            reason = verdict or next((each.fields["why"] for each in found), "")
            owner = self.scope.owner_of(found[0]) if found else ""
            successors = [self._as_successor(id, briefs.get(n)) for id, n, _ in named[seq]]
            item = self._as_ended(briefs[seq], "" if successors else "Replaced", reason, owner)
            items.append(item._replace(successors=successors))
        return items

    def _as_successor(self, id: str, record: Record | None) -> Mention:
        if record is None:
            absent = f"{one_line(id, NAME_CHARS)}, which is not in this project"
            return Mention(absent if id else "An entry without an id")
        remark = self._since(record)
        return self.scope.mention(record, remark, has_ended=bool(remark))

    def as_retired(self, seqs: list[int]) -> list[Item]:
        ended_by = self.view.column("left_at")[seqs].tolist()
        briefs = self.scope.briefs([*seqs, *ended_by])
        return [
            self._as_ended(briefs[seq], "Retired", retirement_reason(briefs[ending_seq]))
            for seq, ending_seq in zip(seqs, ended_by, strict=True)
        ]
