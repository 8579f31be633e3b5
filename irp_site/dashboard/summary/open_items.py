"""What is in force today, what waits, what is overdue, and which conflicts are open."""

from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef

from conflicts.models import Conflict
from decisions.ledger.lookup import briefs_at, each_at, positions_of
from decisions.ledger.payloads import SIGN_OFF_LINK
from decisions.models import Status
from decisions.search.index import Mask, Positions
from decisions.search.periods import day_in_words
from decisions.templatetags.ledger import decided
from irp_site.dashboard.summary.sections import (
    TITLE_CHARS,
    Item,
    Mention,
    Scope,
    Section,
    item_of,
    one_line,
)


def reviews_due(scope: Scope) -> Positions:
    """In the whole project, the longest overdue first."""

    def read() -> Positions:
        due = scope.project.records.review_due(scope.today).order_by("review_on", "seq")
        seqs = np.fromiter(due.values_list("seq", flat=True), np.int64)
        return seqs[seqs <= scope.view.head]

    return scope.view.remember(("reviews due, in order", scope.today), read)


def _deadlines(scope: Scope) -> dict[int, date]:
    """The "decide by" date of each waiting proposal that has one, by position."""
    return scope.view.remember("decide by days", lambda: _read_deadlines(scope))


def _read_deadlines(scope: Scope) -> dict[int, date]:
    project, approver_entries = scope.project, scope.view.having("type", "approvers")
    if not approver_entries.any():
        return {}
    # As on a proposal's own page, imported sign-off entries are ignored.
    imports = project.import_spans.filter(
        Exists(project.entries.filter(seq=OuterRef("last_seq"), hash=OuterRef("last_hash"))),
        first_seq__lte=OuterRef("seq"),
        last_seq__gte=OuterRef("seq"),
    )
    links = project.links.filter(
        ~Exists(imports),
        kind=SIGN_OFF_LINK,
        target__in=project.records.waiting().values("key"),
        seq__lte=scope.view.head,
    )
    latest = {
        key: seq for seq, key in sorted(links.values_list("seq", "target")) if approver_entries[seq]
    }
    lines = each_at(project, list(latest.values()))
    days = {line.seq: line.fields.get("decide_by") for line in lines}
    return {
        seq: date.fromisoformat(day)
        for key, seq in positions_of(project, latest).items()
        if (day := days[latest[key]]) and seq < latest[key]
    }


class OpenConflicts(NamedTuple):
    """Parallel arrays with one element per conflict, newest first."""

    numbers: Positions
    sides: Positions  # two positions each, with 0 for a side that is not an entry
    revisit_days: Positions  # 0 unless it is deferred
    filed_under: dict[str, list[int]]  # by domain, the indexes of those with a document as a side

    def in_domain(self, domain: str, entries: Mask) -> Mask:
        """By its sides as they read today, so that it follows a corrected domain."""
        found = np.asarray(entries[self.sides].any(axis=1))
        found[self.filed_under.get(domain.casefold(), [])] = True
        return found


def open_conflicts(scope: Scope) -> OpenConflicts:
    """Empty for visitors, who see no conflicts."""
    unsettled = scope.project.conflicts.unsettled().order_by("-number")
    columns = ("number", "earlier_seq", "newer_seq", "revisit_on", "domain")
    rows = list(unsettled.values_list(*columns)) if scope.access.is_member else []
    sides = np.array([(row[1] or 0, row[2] or 0) for row in rows], np.int64).reshape(-1, 2)
    sides[sides > scope.view.head] = 0
    filed_under: dict[str, list[int]] = {}
    for index in np.flatnonzero(~sides.all(axis=1)).tolist():
        filed_under.setdefault(rows[index][4].casefold(), []).append(index)
    numbers = np.array([row[0] for row in rows], np.int64)
    days = np.array([row[3].toordinal() if row[3] else 0 for row in rows], np.int64)
    return OpenConflicts(numbers, sides, days, filed_under)


def _conflict_sections(scope: Scope) -> tuple[Section, Section]:
    """The deferrals whose day has come, and all the others."""

    def describe(numbers: list[int]) -> list[Item]:
        found = {c.number: c for c in scope.project.conflicts.filter(number__in=numbers)}
        return [_item(scope, found[number]) for number in numbers]

    conflicts = open_conflicts(scope)
    numbers, days = conflicts.numbers, conflicts.revisit_days
    if scope.domain:
        wanted = conflicts.in_domain(scope.domain, scope.entries)
        numbers, days = numbers[wanted], days[wanted]
    is_due = (days > 0) & (days <= scope.today.toordinal())
    due, others = (
        numbers[some][np.argsort(days[some], kind="stable")] for some in (is_due, ~is_due)
    )
    return (
        Section("deferrals", "Deferred conflicts now due", due, describe),
        Section("conflicts", "Open conflicts", others, describe),
    )


def _item(scope: Scope, conflict: Conflict) -> Item:
    raised_on = conflict.created_at.astimezone(scope.project.zone).date()
    facts = [conflict.name, f"Raised {day_in_words(raised_on)}"]
    if conflict.revisit_on:
        facts.append(f"Deferred to {day_in_words(conflict.revisit_on)}")
    question = one_line(conflict.current_question, TITLE_CHARS)
    return Item(Mention(question, conflict.get_absolute_url()), facts)


def in_force(scope: Scope) -> Section:
    seqs = scope.view.newest_first(scope.view.in_force() & scope.entries)
    return Section("in-force", "In force", seqs, partial(_as_decisions, scope))


def waiting_and_overdue(scope: Scope) -> list[Section]:
    """What is overdue comes first, and nothing is listed twice."""
    view, days, reviews = scope.view, _deadlines(scope), reviews_due(scope)
    waiting = view.having("status", Status.PROPOSED) & scope.entries
    past = sorted((day, seq) for seq, day in days.items() if day < scope.today and waiting[seq])
    overdue = np.array([seq for _, seq in past], np.int64)
    waiting[overdue] = False
    deferrals, conflicts = _conflict_sections(scope)
    as_proposals, as_reviews = partial(_as_proposals, scope), partial(_as_reviews, scope)
    return [
        Section("overdue", "Proposals past their day", overdue, as_proposals),
        Section("reviews", "Reviews due", reviews[scope.entries[reviews]], as_reviews),
        deferrals,
        Section("waiting", "Waiting for a decision", view.newest_first(waiting), as_proposals),
        conflicts,
    ]


def _as_decisions(scope: Scope, seqs: list[int]) -> list[Item]:
    disputed = set()
    if scope.access.is_member:
        unsettled = scope.project.conflicts.unsettled().involving(*seqs)
        disputed = {n for pair in unsettled.values_list("earlier_seq", "newer_seq") for n in pair}
    items = []
    for record in briefs_at(scope.project, seqs):
        review = "Review due" if record.review_state == "due" else ""
        remark = "In an open conflict" if record.seq in disputed else review
        items.append(item_of(scope, record)._replace(remark=remark))
    return items


def _as_proposals(scope: Scope, seqs: list[int]) -> list[Item]:
    days, items = _deadlines(scope), []
    for record in briefs_at(scope.project, seqs):
        item = item_of(scope, record, f"Proposed {decided(record)}" if record.day else "")
        if day := days.get(record.seq):
            item = item._replace(facts=[f"Decide by {day_in_words(day)}", *item.facts])
        items.append(item)
    return items


def _as_reviews(scope: Scope, seqs: list[int]) -> list[Item]:
    return [
        item_of(scope, record, f"Due {day_in_words(record.review_on)}")._replace(reason="")
        for record in briefs_at(scope.project, seqs)
        if record.review_on
    ]
