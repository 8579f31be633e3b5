"""Records conflicts that the check missed and a person reports."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

from django.contrib.auth.models import User
from pydantic import BaseModel, Field, StringConstraints

from conflicts.judging.recording import Actor, add_conflict, conflict_between
from conflicts.judging.status import QUOTABLE
from conflicts.kinds import KINDS, question_for
from conflicts.models import Conflict, Evidence
from decisions import limits
from decisions.errors import BadInput, Stale
from decisions.ledger.drafts import What, Why
from decisions.ledger.identity import current_seqs
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import at_positions, find
from decisions.ledger.payloads import PLAN_TYPES, texts
from decisions.models import Project, Record

_KIND = "contradiction"


class Quote(BaseModel):
    position: Annotated[str, StringConstraints(pattern="^[A-Z]?$")] = ""
    quote: Annotated[Why, Field(min_length=1)]
    source: What


class Report(BaseModel):
    kind: str
    question: What
    evidence: Annotated[list[Quote], Field(min_length=2, max_length=limits.QUOTES)]
    severity: Literal["high", "medium", "low"] = "medium"
    reason: Why = ""


def report(project: Project, reported: Report, *, user: User | None) -> Conflict:
    if reported.kind not in KINDS:
        raise BadInput(f"must be one of {', '.join(KINDS)}.", field="kind")
    with locked(project):
        found = [_verified(project, n, quote) for n, quote in enumerate(reported.evidence)]
        rows = [row for row, _ in found]
        records = sorted({record.seq: record for _, record in found if record}.items())
        seqs = [seq for seq, _ in records] if all(row.seq for row in rows) else []
        if seqs and _are_one_entry(project, seqs):
            raise BadInput("A decision cannot conflict with itself: pick two different sides.")
        if len({(row.source, row.quote) for row in rows}) < 2:
            refusal = BadInput("needs two different quotes.", field="evidence")
            raise refusal.on_pages("Both sides quote the same words: pick two different ones.")
        pair = dict(zip(("earlier_seq", "newer_seq"), seqs, strict=True)) if len(seqs) == 2 else {}
        if pair and (known := conflict_between(project, *seqs)):
            raise Stale(f"These two are already recorded as {known.name}: judge it there.")
        return add_conflict(
            project,
            rows,
            Actor.now(user),
            kind=reported.kind,
            severity=reported.severity,
            origin=Conflict.Origin.PERSON,
            question=reported.question,
            reason=reported.reason or KINDS[reported.kind].why,
            domain=next((record.domain for _, record in reversed(records) if record.domain), ""),
            **pair,
        )


def _are_one_entry(project: Project, seqs: list[int]) -> bool:
    """A proposal and its acceptance count as one entry, as do a decision and its reinstatement."""
    return len(set(current_seqs(project, seqs).values())) == 1


def _verified(project: Project, number: int, quote: Quote) -> tuple[Evidence, Record | None]:
    row = Evidence(
        position=quote.position or chr(ord("A") + number), quote=quote.quote, source=quote.source
    )
    record = find(project, quote.source)
    if record is None:
        return _in_document(project, number, row), None
    if not any(quote.quote in part for name in QUOTABLE for part in texts(record.fields.get(name))):
        raise BadInput(
            f"is not in {quote.source}: copy it word for word.", field=f"evidence.{number}.quote"
        )
    row.seq = record.seq
    return row, record


def _in_document(project: Project, number: int, row: Evidence) -> Evidence:
    path, line = re.sub(r":[0-9]{1,7}$", "", row.source), row.source.rpartition(":")[2]
    document = project.documents.filter(path=path, removed=False).first()
    if document is None or document.current is None:
        raise BadInput(f": {row.source} is not in this project.", field=f"evidence.{number}.source")
    lines = enumerate(document.current.text.split("\n"), start=1)
    holding = [
        n for n, text in lines if row.quote in text and (path == row.source or n == int(line))
    ]
    if not holding:
        raise BadInput(
            f"is not in {row.source}: copy it word for word.", field=f"evidence.{number}.quote"
        )
    row.document, row.line, row.source = document, holding[0], f"{path}:{holding[0]}"
    return row


@requires_lock
def record_misses(record: Record, seqs: Collection[int], actor: Actor) -> dict[int, Conflict]:
    """Record the conflicts that an author ticked in the proposal form, by the earlier side's
    position.
    """
    project = record.project
    earlier = at_positions(project, sorted(seq for seq in seqs if seq < record.seq))
    if sum(each.type in ("decision", *PLAN_TYPES) for each in earlier) != len(seqs):
        raise BadInput("What you marked as conflicting is not a decision here. Check again.")
    return {
        each.seq: conflict_between(project, each.seq, record.seq) or _reported(each, record, actor)
        for each in earlier
    }


def _reported(earlier: Record, newer: Record, actor: Actor) -> Conflict:
    return add_conflict(
        newer.project,
        [
            Evidence(position=letter, quote=side.title, source=side.id, seq=side.seq)
            for letter, side in (("A", earlier), ("B", newer))
        ],
        actor,
        kind=_KIND,
        severity="medium",
        origin=Conflict.Origin.PERSON,
        question=question_for(_KIND, (earlier.title, newer.title), ("", "")),
        reason="The check did not flag these two. The newer one's author says that they conflict.",
        earlier_seq=earlier.seq,
        newer_seq=newer.seq,
        domain=newer.domain or earlier.domain,
    )
