"""What is in force today, what waits, what is overdue, and which conflicts are open."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from conflicts.judging.rows import titles_of
from conflicts.models import Conflict
from decisions.ledger.lookup import each_at, positions_of
from decisions.ledger.payloads import SIGN_OFF_LINK
from decisions.models import Project, Status
from decisions.queries import prepared
from decisions.search.index import Mask, Positions
from decisions.search.periods import day_in_words
from irp_site.dashboard.summary.sections import (
    NO_DOMAIN,
    TITLE_CHARS,
    Item,
    Mention,
    Scope,
    Section,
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
    # By domain, the indexes of those with a document as a side.
    filed_under: dict[str, list[int]]

    def in_domain(self, domain: str, entries: Mask) -> Mask:
        """By its sides as they read today, so that it follows a corrected domain."""
        found = np.asarray(entries[self.sides].any(axis=1))
        found[self.filed_under.get(domain.casefold(), [])] = True
        return found

    def domains(self, scope: Scope) -> Positions:
        """One for each, to group them by: that of the newer side, if it has one."""
        earlier, newer = scope.codes.of_entry[self.sides].T
        codes: Positions = np.where(newer, newer, earlier)
        for key, indexes in self.filed_under.items():
            if (code := scope.codes.by_key.get(key, NO_DOMAIN)) != NO_DOMAIN:
                codes[indexes] = code
        return codes


@prepared
def _unsettled(project: Project) -> QuerySet[Conflict, Any]:
    columns = ("number", "earlier_seq", "newer_seq", "revisit_on", "domain")
    return Conflict.objects.unsettled().filter(project=project).values_list(*columns)


@prepared
def _numbered(project: Project, numbers: Sequence[int]) -> QuerySet[Conflict]:
    shown = ("project", "number", "origin", "question", "restated", "created_at", "revisit_on")
    return Conflict.objects.filter(project=project, number__in=numbers).only(*shown)


def open_conflicts(scope: Scope) -> OpenConflicts:
    """Empty for visitors, who see no conflicts."""
    rows = sorted(_unsettled(scope.project), reverse=True) if scope.access.is_member else []
    sides = np.array([(row[1] or 0, row[2] or 0) for row in rows], np.int64).reshape(-1, 2)
    sides[sides > scope.view.head] = 0
    filed_under: dict[str, list[int]] = {}
    for index in np.flatnonzero(~sides.all(axis=1)).tolist():
        filed_under.setdefault(rows[index][4].casefold(), []).append(index)
    numbers = np.array([row[0] for row in rows], np.int64)
    days = np.array([row[3].toordinal() if row[3] else 0 for row in rows], np.int64)
    return OpenConflicts(numbers, sides, days, filed_under)


def _conflict_sections(scope: Scope, conflicts: OpenConflicts) -> tuple[Section, Section]:
    """Those to settle now, as the sidebar counts them, and those deferred to a later day."""
    order = np.argsort(conflicts.revisit_days, kind="stable")
    if scope.domain:
        order = order[conflicts.in_domain(scope.domain, scope.entries)[order]]
    days, domains = conflicts.revisit_days[order], conflicts.domains(scope)
    is_later, numbers = days > scope.today.toordinal(), conflicts.numbers
    now = np.concatenate([order[(days > 0) & ~is_later], order[days == 0]])
    later = order[is_later]
    describe = partial(_as_conflicts, scope)
    return (
        Section("conflicts", "Open conflicts", numbers[now], domains[now], describe),
        Section("deferrals", "Deferred conflicts", numbers[later], domains[later], describe),
    )


def _as_conflicts(scope: Scope, numbers: list[int]) -> list[Item]:
    found, items = {each.number: each for each in _numbered(scope.project, numbers)}, []
    conflicts = [found[number] for number in numbers]
    for conflict, title in zip(conflicts, titles_of(scope.project, conflicts), strict=True):
        when = f"Raised {day_in_words(conflict.created_at.astimezone(scope.project.zone).date())}"
        if conflict.revisit_on:
            when = f"Deferred to {day_in_words(conflict.revisit_on)}"
        subject = Mention(one_line(title, TITLE_CHARS), conflict.get_absolute_url())
        items.append(Item(subject, when, label="Conflict"))
    return items


def _section(
    scope: Scope, key: str, heading: str, seqs: Positions, describe: Callable[..., list[Item]]
) -> Section:
    return Section(key, heading, seqs, scope.codes.of_entry[seqs], partial(describe, scope))


def in_force(scope: Scope, conflicts: OpenConflicts) -> Section:
    seqs = scope.view.newest_first(scope.view.in_force() & scope.entries)
    describe = partial(_as_decisions, disputed=set(conflicts.sides.ravel().tolist()))
    return _section(scope, "in-force", "In force", seqs, describe)


def still_open(scope: Scope, conflicts: OpenConflicts) -> list[Section]:
    """What is overdue comes first, and nothing is listed twice."""
    view, days, reviews = scope.view, _deadlines(scope), reviews_due(scope)
    proposed = view.remember(
        "waiting, newest first", lambda: view.newest_first(view.having("status", Status.PROPOSED))
    )
    proposed, reviews = proposed[scope.entries[proposed]], reviews[scope.entries[reviews]]
    waiting = proposed.tolist()
    past = sorted((days[seq], seq) for seq in days.keys() & waiting if days[seq] < scope.today)
    overdue = np.array([seq for _, seq in past], np.int64)
    in_time = proposed[~view.mask_of(overdue)[proposed]]
    return [
        _section(scope, "overdue", "Proposals past their day", overdue, _as_proposals),
        _section(scope, "reviews", "Reviews due", reviews, _as_reviews),
        _section(scope, "waiting", "Waiting for a decision", in_time, _as_proposals),
        *_conflict_sections(scope, conflicts),
    ]


def _as_decisions(scope: Scope, seqs: list[int], *, disputed: set[int]) -> list[Item]:
    briefs, items = scope.briefs(seqs), []
    for record in (briefs[seq] for seq in seqs):
        review = "Review due" if record.review_state == "due" else ""
        items.append(scope.item(record, "Open conflict" if record.seq in disputed else review))
    return items


def _as_proposals(scope: Scope, seqs: list[int]) -> list[Item]:
    briefs, days, items = scope.briefs(seqs), _deadlines(scope), []
    for seq in seqs:
        item, day = scope.item(briefs[seq]), days.get(seq)
        when = f"Proposed {item.when}" if briefs[seq].day else item.when
        when = f"Decide by {day_in_words(day)}" if day else when
        label = "Overdue" if day and day < scope.today else "Waiting"
        items.append(item._replace(when=when, label=label))
    return items


def _as_reviews(scope: Scope, seqs: list[int]) -> list[Item]:
    briefs, items = scope.briefs(seqs), []
    for record in (briefs[seq] for seq in seqs):
        when = f"Due {day_in_words(record.review_on)}" if record.review_on else ""
        items.append(Item(scope.mention(record), when, scope.owner_of(record), label="Review"))
    return items
