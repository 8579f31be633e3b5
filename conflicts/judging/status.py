"""Derives each conflict's sides and status from the ledger and its latest judgment.

Deriving them again changes nothing, so it is safe to do after any change to the ledger.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from conflicts.engine.meaning.explanations import MAY_CLASH
from conflicts.judging.notifications import clear_finished, notify_owners
from conflicts.judging.outcomes import OUTCOMES, REWORDINGS
from conflicts.kinds import question_for
from conflicts.models import Conflict, Evidence, Judgment
from conflicts.plan.faults import PlanFaults
from decisions.ledger.identity import current_among, versions_at
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import at_positions, batches, states_of
from decisions.ledger.payloads import PLAN_TYPES, Fields, key_of, links_of, texts
from decisions.models import Link, Project, Record, Status
from decisions.queries import prepared

QUOTABLE = ("what", "why", "body", "alternatives", "limits", "reason")

DERIVED = ("earlier_seq", "newer_seq", "status", "revisit_on", "until", "closed_because")
_derived_values = attrgetter(*DERIVED)
_reminder_values = attrgetter("status", "revisit_on", "until")


_ENDED = (
    *(Status.SUPERSEDED, Status.RETIRED, Status.ACCEPTED, Status.REJECTED),
    *(Status.DONE, Status.UNDONE),
)


@prepared
def _links_to(project: Project, keys: Sequence[str]) -> QuerySet[Link, tuple[str, str, str]]:
    links = Link.objects.filter(project=project, target__in=keys)
    return links.values_list("kind", "source", "target")


class _Entries:
    """The state of the entries at these positions, and of their decisions' other versions."""

    def __init__(self, project: Project, seqs: Iterable[int]) -> None:
        versions = versions_at(project, seqs)
        self._versions = {version.seq: own for own in versions.values() for version in own}
        self._entries = {version.seq: version for own in versions.values() for version in own}
        self._replacements: set[tuple[str, str]] = set()
        self._reinstated: dict[str, str] = {}  # by the key of the entry that reinstates it
        for keys in batches([v.key for v in self._entries.values() if v.status in _ENDED]):
            rows = _links_to(project, keys)
            self._replacements |= {(new, old) for kind, new, old in rows if kind == "supersedes"}
            self._reinstated |= {new: old for kind, new, old in rows if kind == "reinstates"}

    def current(self, seq: int) -> int:
        return current_among(self._versions[seq], seq).seq if seq in self._versions else seq

    def is_live(self, seq: int) -> bool:
        """Whether this very entry is in force, or waits for a decision."""
        return seq not in self._entries or self._entries[seq].status not in _ENDED

    def is_corrected(self, seq: int) -> bool:
        return seq in self._entries and self._entries[seq].corrected_at > 0

    def is_rewording(self, seq: int) -> bool:
        """Whether it revised its decision, and no earlier wording has been reinstated since."""
        versions = self._versions.get(seq, ())
        earlier = {version.key for version in versions if version.seq < seq}
        since = [self._reinstated.get(version.key) for version in versions if version.seq >= seq]
        return bool(earlier) and next(filter(None, reversed(since)), "") not in earlier

    def left_after(self, seq: int, position: int) -> bool:
        """Whether it was live at that position of the ledger, and no version of it is live now."""
        return not self.is_live(self.current(seq)) and self._entries[seq].left_at > position

    def one_replaced_the_other(self, pair: list[int]) -> bool:
        keys = tuple(self._entries[seq].key for seq in pair if seq in self._entries)
        return keys in self._replacements or keys[::-1] in self._replacements


def restate(project: Project, conflict: Conflict, outcome: str) -> None:
    """Rewrite the question and quotes if the sides no longer read as they were quoted.

    `outcome` is that of the latest judgment. A settled conflict is left alone, unless a correction
    or a rewording settled it.
    """
    is_cleared = conflict.closed_because == Conflict.Closed.CORRECTED or (
        conflict.is_settled and not conflict.closed_because and outcome in REWORDINGS
    )
    if conflict.is_settled and not is_cleared:
        return
    earlier, newer = sides = at_positions(project, conflict.pair)
    restated: Fields = {}
    if not _reads_as_quoted(conflict, sides):
        titles = earlier.title, newer.title
        restated["quotes"] = list(titles)
        if conflict.origin != Conflict.Origin.PERSON:  # a person wrote the question, so keep it
            kind = "overlap" if is_cleared or conflict.reason == MAY_CLASH else conflict.kind
            restated["question"] = question_for(kind, titles, ("", ""))
    if restated != conflict.restated:
        conflict.restated = restated
        conflict.save(update_fields=["restated"])


def _reads_as_quoted(conflict: Conflict, sides: Sequence[Record]) -> bool:
    quotes = list(conflict.evidence.exclude(seq=None).values_list("quote", flat=True))
    if conflict.origin in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):  # these quote all of it
        return quotes == [side.title for side in sides]
    parts = [part for side in sides for name in QUOTABLE for part in texts(side.fields.get(name))]
    return all(any(quote in part for part in parts) for quote in quotes)


class _Latest(NamedTuple):
    outcome: str = "confirmed"  # with no judgment, it is as open as with this one
    revisit_on: date | None = None
    still_clashes: bool = False
    ended: Sequence[int] = ()
    appended: Sequence[int] = ()
    until: date | None = None


@dataclass
class _Facts:
    quotes: list[tuple[str, int | None]] = field(default_factory=list)  # letter, and entry
    latest: _Latest = field(default_factory=_Latest)
    judgments: int = 0


@requires_lock
def update_status(project: Project, conflicts: Sequence[Conflict]) -> None:
    """Bring these conflicts up to date, in memory and in the database."""
    facts = _facts_of(conflicts)
    seqs = [seq for each in facts.values() for _, seq in each.quotes]
    seqs += [seq for each in facts.values() for seq in (*each.latest.ended, *each.latest.appended)]
    faults = PlanFaults(project)
    seqs += [seq for each in conflicts for seq in (*each.pair, *faults.current_pair(each))]
    entries = _Entries(project, filter(None, seqs))
    # One update for each new value: `bulk_update` takes seconds over thousands of rows.
    changes: dict[tuple[str, object], list[int]] = defaultdict(list)
    status_changed = []
    for conflict in conflicts:
        old_status = _reminder_values(conflict)
        before = _derived_values(conflict)
        if conflict.pair:
            conflict.earlier_seq, conflict.newer_seq = faults.current_pair(conflict)
        _move_sides(conflict, facts[conflict.pk], entries)
        _set_status(conflict, facts[conflict.pk], entries, faults)
        for name, old, new in zip(DERIVED, before, _derived_values(conflict), strict=True):
            if new != old:
                changes[name, new].append(conflict.pk)
        if old_status != _reminder_values(conflict):
            status_changed.append(conflict)
    clear_finished(project, status_changed)
    for (name, value), pks in changes.items():
        Conflict.objects.filter(pk__in=pks).update(**{name: value})
    for conflict in conflicts:
        if _may_be_reworded(conflict, facts[conflict.pk], entries):
            restate(project, conflict, facts[conflict.pk].latest.outcome)


def _may_be_reworded(conflict: Conflict, facts: _Facts, entries: _Entries) -> bool:
    quoted = {seq for _, seq in facts.quotes}
    if None in quoted or len(quoted) != len(conflict.pair):
        return False
    moved = quoted != set(conflict.pair)
    return moved or bool(conflict.restated) or any(map(entries.is_corrected, conflict.pair))


def standing_judgments(judgments: Iterable[Judgment]) -> list[Judgment]:
    """Without those that were undone, and those that undid them."""
    standing: list[Judgment] = []
    for judgment in judgments:
        standing = standing[:-1] if judgment.is_undo else [*standing, judgment]
    return standing


def first_pair(conflict: Conflict, quoted: Sequence[int | None]) -> list[int]:
    """The positions of the earlier and the newer side when they were quoted, if known."""
    seqs = list(dict.fromkeys(filter(None, quoted)))
    if len(seqs) != len(conflict.pair):
        return []
    in_order = conflict.origin in (Conflict.Origin.CHECK, Conflict.Origin.PLAN)
    return seqs if in_order else sorted(seqs)


@prepared
def _quotes_of(pks: Sequence[int]) -> QuerySet[Evidence, tuple[int, str, int | None]]:
    return Evidence.objects.filter(conflict__id__in=pks).values_list("conflict", "position", "seq")


@prepared
def _judgments_of(pks: Sequence[int]) -> QuerySet[Judgment, Any]:
    return Judgment.objects.filter(conflict__id__in=pks).values_list("conflict", *_Latest._fields)


def _facts_of(conflicts: Sequence[Conflict]) -> dict[int, _Facts]:
    facts: dict[int, _Facts] = defaultdict(_Facts)
    pks = [conflict.pk for conflict in conflicts]
    for pk, letter, seq in _quotes_of(pks):
        facts[pk].quotes.append((letter, seq))
    for pk, *values in _judgments_of(pks):
        facts[pk].latest = _Latest(*values)
        facts[pk].judgments += 1
    return facts


def _first_wordings(conflict: Conflict, facts: _Facts, entries: _Entries) -> list[int]:
    return [entries.current(seq) for seq in first_pair(conflict, [n for _, n in facts.quotes])]


def _move_sides(conflict: Conflict, facts: _Facts, entries: _Entries) -> None:
    if not conflict.pair:
        return
    pair = [entries.current(seq) for seq in conflict.pair]
    # A side that was reworded goes back to its first wording, if that is live and it is not.
    back = [
        first if entries.is_live(first) and not entries.is_live(now) else now
        for now, first in zip(pair, _first_wordings(conflict, facts, entries) or pair, strict=True)
    ]
    if back != pair:
        rivals = Conflict.objects.filter(earlier_seq__in=back, newer_seq__in=back)
        pair = pair if rivals.filter(project=conflict.project_id).exists() else back
    conflict.earlier_seq, conflict.newer_seq = pair


def _set_status(conflict: Conflict, facts: _Facts, entries: _Entries, faults: PlanFaults) -> None:
    status = OUTCOMES[facts.latest.outcome].status
    has_returned = 0 < facts.judgments == conflict.returned_after
    if has_returned or (conflict.pair and _is_overtaken(conflict, facts, entries)):
        status = Conflict.Status.OPEN
    waiting = status in (Conflict.Status.OPEN, Conflict.Status.DEFERRED)
    conflict.closed_because = _why_closed(conflict, facts, entries, faults) if waiting else ""
    conflict.status = Conflict.Status.RESOLVED if conflict.closed_because else status
    deferred = conflict.status == Conflict.Status.DEFERRED
    conflict.revisit_on = facts.latest.revisit_on if deferred else None
    is_exception = facts.latest.until and not waiting and _sides_are_live(conflict, facts, entries)
    conflict.until = facts.latest.until if is_exception else None


def _is_overtaken(conflict: Conflict, facts: _Facts, entries: _Entries) -> bool:
    """Whether the latest verdict no longer settles it, because what it relied on was undone."""
    latest = facts.latest
    if latest.outcome in REWORDINGS:
        firsts = _first_wordings(conflict, facts, entries)
        # A reworded decision stays the same decision, so only the verdict's entries show it.
        revised = {entries.current(seq) for seq in latest.appended if entries.is_rewording(seq)}
        reworded = sum(side not in firsts or side in revised for side in conflict.pair)
        warned_since = conflict.warned_again_at >= max(latest.appended, default=1)
        return latest.still_clashes or warned_since or reworded < REWORDINGS[latest.outcome]
    if latest.outcome in ("abandon", "withdraw"):
        came_back = any(entries.current(seq) != seq for seq in latest.ended)
        return came_back or _pair_is_live(conflict, entries)
    return latest.outcome == "moot"  # `_why_closed` closes it again if that still applies


def _why_closed(conflict: Conflict, facts: _Facts, entries: _Entries, faults: PlanFaults) -> str:
    """Why an unsettled conflict closes without a verdict, or "" if it still applies."""
    if not _sides_are_live(conflict, facts, entries):
        is_replaced = entries.one_replaced_the_other(conflict.pair)
        return Conflict.Closed.REPLACED if is_replaced else Conflict.Closed.SIDE_LEFT
    if conflict.is_corrected_away:
        return Conflict.Closed.CORRECTED
    if conflict.edited_away:
        return conflict.edited_away
    if conflict.is_known:
        return Conflict.Closed.KNOWN
    return Conflict.Closed.MENDED if faults.is_mended(conflict) else ""


def _pair_is_live(conflict: Conflict, entries: _Entries) -> bool:
    return conflict.earlier_seq != conflict.newer_seq and all(map(entries.is_live, conflict.pair))


def _sides_are_live(conflict: Conflict, facts: _Facts, entries: _Entries) -> bool:
    quoted = {seq for _, seq in facts.quotes}
    if conflict.pair:
        if _pair_is_live(conflict, entries):
            return True
        quotes_others = None in quoted or len(quoted) > len(conflict.pair)
        if not quotes_others or OUTCOMES[facts.latest.outcome].status == Conflict.Status.RESOLVED:
            return False
    # Documents, or more sides than two. An entry may be quoted for having left force already.
    letters = {letter for letter, _ in facts.quotes}
    live = {
        letter
        for letter, seq in facts.quotes
        if not (seq and entries.left_after(seq, conflict.position))
    }
    return live == letters or len(live) > 1


def update_affected_conflicts(
    project: Project, records: Sequence[Record] | None, **signal: Any
) -> None:
    """Update the conflicts that the just appended `records` affect. With None, update them all."""
    affects_all = records is None or any(record.is_undo for record in records)
    if records is None or affects_all:
        touched = set(project.conflicts.values_list("pk", flat=True))
    else:
        touched = _touched_by(project, records)
    for batch in batches(sorted(touched)):
        conflicts = Conflict.objects.filter(pk__in=batch).defer("checked", "question", "reason")
        settled = [conflict for conflict in conflicts if conflict.is_settled]
        update_status(project, list(conflicts))
        if records and not affects_all:
            for conflict in settled:  # those that are open again
                notify_owners(conflict, records[-1].entry.user, is_reopened=True)


@prepared
def _with_side_at(seqs: Sequence[int]) -> QuerySet[Conflict, tuple[int, int]]:
    return Conflict.objects.involving(*seqs).values_list("pk", "project")


@prepared
def _quoting(seqs: Sequence[int]) -> QuerySet[Evidence, tuple[int, int]]:
    quotes = Evidence.objects.filter(seq__in=seqs).order_by()
    return quotes.values_list("conflict", "conflict__project")


def _touched_by(project: Project, records: Sequence[Record]) -> set[int]:
    """The conflicts of every version of the decisions that these records name or continue."""
    keys = {key_of(id) for record in records for _, id in links_of(record.fields)}
    named = [each for each in states_of(project, keys) if each.type != "retirement"]
    seqs = [each.seq for each in named]
    seqs += [record.seq for record in records if 0 < record.first_seq < record.seq]
    versions = {version.seq for own in versions_at(project, seqs).values() for version in own}
    # Filter by project in Python: in SQL, it makes SQLite scan all the conflicts of the project.
    touched = {
        pk
        for some in batches(list(versions))
        for pk, owner in (*_with_side_at(some), *_quoting(some))
        if owner == project.pk
    }
    types = {each.type for each in records} | {each.type for each in named}
    return touched if types.isdisjoint(PLAN_TYPES) else touched | _plan_conflicts(project)


def _plan_conflicts(project: Project) -> set[int]:
    """Any change to the plan may resolve or reopen one of these."""
    waiting = Q(status__in=["open", "deferred"]) | Q(closed_because=Conflict.Closed.MENDED)
    conflicts = project.conflicts.filter(waiting, origin=Conflict.Origin.PLAN)
    return set(conflicts.values_list("pk", flat=True))
