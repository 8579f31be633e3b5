"""Records the check's warnings as conflicts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from conflicts.checking import early_check, exempt_ids
from conflicts.engine.meaning.explanations import MAY_CLASH
from conflicts.engine.meaning.reading import RECORD_FROM
from conflicts.engine.types import Match, Outcome, Span, Text
from conflicts.engine_inputs import text_of
from conflicts.judging.notifications import announce_conflict, notify_owners
from conflicts.judging.status import standing_judgments, update_status
from conflicts.kinds import KINDS, PLAN_KINDS, question_for, subject_of
from conflicts.methods import model_version
from conflicts.models import Conflict, Evidence, PendingCheck
from conflicts.tuning.history import current_version
from decisions.ledger.append import name_of
from decisions.ledger.chain import head_of
from decisions.ledger.lock import requires_lock
from decisions.ml import language_model
from decisions.models import Project, Record
from decisions.queries import insert, prepared
from decisions.search.vector_store import store_vectors


class Actor(NamedTuple):
    """Who acts, and when."""

    user: User | None
    at: datetime

    @classmethod
    def now(cls, user: User | None) -> "Actor":
        return cls(user, timezone.now())


@prepared
def _highest_number(project: Project) -> QuerySet[Conflict, int]:
    numbers = Conflict.objects.filter(project=project).values_list("number", flat=True)
    return numbers.order_by("-number")[:1]


@prepared
def _ended_among(project: Project, seqs: Sequence[int]) -> QuerySet[Record, int]:
    ended = Record.objects.filter(project=project, seq__in=seqs, left_at__gt=0)
    return ended.values_list("seq", flat=True)


@prepared
def _conflicts_within(seqs: Sequence[int]) -> QuerySet[Conflict]:
    """In every project: a filter on ours would make SQLite scan all its conflicts."""
    return Conflict.objects.filter(earlier_seq__in=seqs, newer_seq__in=seqs).order_by("-number")


@requires_lock
def add_conflict(
    project: Project, evidence: Sequence[Evidence], actor: Actor, **fields: Any
) -> Conflict:
    fields.setdefault("reason", KINDS[fields["kind"]].why)
    if "position" not in fields:
        fields["position"] = head_of(project).seq
    conflict = Conflict(
        project=project,
        number=max(_highest_number(project), default=0) + 1,
        created_at=actor.at,
        created_by=name_of(actor.user),
        settings_id=current_version(project),
        **fields,
    )
    insert(conflict)
    for row in evidence:
        row.conflict = conflict
        insert(row)
    if _ended_among(project, [row.seq for row in evidence if row.seq]):
        update_status(project, [conflict])
    notify_owners(conflict, actor.user)
    announce_conflict(project, conflict, evidence)
    return conflict


def conflict_between(project: Project, one: int, other: int) -> Conflict | None:
    """The latest conflict recorded for these two entries."""
    found = _conflicts_within([one, other])
    return next((each for each in found if each.project_id == project.pk), None)


@requires_lock
def carry_over(project: Project, old: int, new: int, *, only: Conflict | None = None) -> None:
    """Point the conflicts of the entry at `old` to its continuation at `new`."""
    conflicts = project.conflicts.filter(pk=only.pk) if only else project.conflicts.all()
    moved = conflicts.filter(earlier_seq=old).update(earlier_seq=new)
    moved += conflicts.filter(newer_seq=old).update(newer_seq=new)
    if moved:
        update_status(project, list(conflicts.involving(new)))


def is_clash(warning: Match) -> bool:
    """False for a mere shared subject, which two reconciled sides still have."""
    return warning.kind != "overlap"


def raises_again(warning: Match, conflict: Conflict) -> bool:
    """Whether a warning on a conflict's two sides says that it still applies."""
    return is_clash(warning) or conflict.kind == warning.kind


@requires_lock
def record_check(
    record: Record,
    outcome: Outcome,
    actor: Actor,
    *,
    position: int,
    reworded: int = 0,
    retitled: bool = False,
    force_new: Sequence[Match] = (),
) -> dict[int, Conflict]:
    """Store a new entry's vector and conflicts, and queue a pending check if the model did not read
    it.

    `retitled` says that a correction changed its `what`. See `record_warnings` for the rest.
    """
    early = early_check(record.fields["what"], record.fields.get("why", ""))
    if early and early.vector is not None:
        store_vectors([(record, early.vector)])
    if outcome.needs_model:
        queue_pending_check(record, actor, position=position, reworded=reworded, retitled=retitled)
    if record.type == "proposal" and record.first_seq < record.seq and position < record.seq:
        close_revised_away(record, outcome.warnings)
    return record_warnings(
        record, outcome.warnings, actor, position=position, reworded=reworded, force_new=force_new
    )


def close_revised_away(
    record: Record, warnings: Sequence[Match], *, besides: Conflict | None = None
) -> None:
    """A revised decision keeps its conflicts, except a check's warning that its new words end.

    What a person reported or confirmed stays open until a person settles it.
    """
    warned = {match.earlier.seq for match in warnings}
    conflicts = record.project.conflicts.involving(record.seq).filter(origin=Conflict.Origin.CHECK)
    # Nothing is checked against a proposal, so silence about one shows nothing.
    others = record.project.records.waiting().exclude(seq=record.seq).values("seq")
    gone = [
        conflict
        for conflict in conflicts.exclude(newer_seq__in=others)
        if conflict != besides
        and warned.isdisjoint(conflict.pair)
        and not _is_confirmed(conflict)
        and not conflict.evidence.filter(quote=record.title).exists()
    ]
    for conflict in gone:
        conflict.is_corrected_away = True
        conflict.save(update_fields=["is_corrected_away"])
    update_status(record.project, gone)


def _is_confirmed(conflict: Conflict) -> bool:
    standing = standing_judgments(conflict.judgments.all())
    return any(judgment.outcome == "confirmed" for judgment in standing)


@requires_lock
def queue_pending_check(
    record: Record, actor: Actor, *, position: int, reworded: int = 0, retitled: bool = False
) -> None:
    """Queues the entry for `conflicts.pending_checks`. A second request updates the first."""
    checks = record.project.pending_checks
    pending = checks.filter(seq=record.seq).first() or PendingCheck(
        project=record.project, seq=record.seq, reworded=reworded
    )
    pending.position, pending.user, pending.created_at = position, actor.user, actor.at
    pending.retitled |= retitled
    pending.save()


@requires_lock
def record_warnings(
    record: Record,
    warnings: Sequence[Match],
    actor: Actor,
    *,
    position: int,
    reworded: int = 0,
    force_new: Sequence[Match] = (),
    warned_at: int = 0,
) -> dict[int, Conflict]:
    """One conflict for each warning on a new entry, by the earlier side's position.

    A pair that already has a conflict reuses it, unless its warning is in `force_new`. `reworded`
    is the position of the entry whose wording this one replaces. `warned_at` is the ledger's last
    position, if the check ran later than `position`.
    """
    project, conflicts = record.project, {}
    for match in warnings:
        other = match.earlier.seq
        if reworded and (former := conflict_between(project, other, reworded)):
            carry_over(project, reworded, record.seq, only=former)
        known = None if match in force_new else conflict_between(project, other, record.seq)
        if known and raises_again(match, known):
            known.is_corrected_away = False
            if is_clash(match):
                known.warned_again_at = warned_at or position
            known.save(update_fields=["is_corrected_away", "warned_again_at"])
            update_status(project, [known])
            notify_owners(known, actor.user)
        conflicts[other] = known or _from_warning(record, match, actor, position)
    return conflicts


def _sentence_read(side: Text, spans: Sequence[Span], why_read: str) -> str:
    """Above a long `why`, the `what` may be a mere heading."""
    if why_read and (len(side.why) >= RECORD_FROM or not spans):
        return why_read
    return " ".join(side.what[slice(*span)] for span in spans) or side.what


def _from_warning(record: Record, match: Match, actor: Actor, position: int) -> Conflict:
    project, earlier = record.project, match.earlier
    # A corrected entry is in the ledger at `position` already, and a replay must leave it out.
    proposal = text_of(project, record.fields, record.seq if record.seq <= position else 0)
    sides = (
        ("A", earlier.what, earlier.id, earlier.seq, match.earlier_spans),
        ("B", proposal.what, record.id, record.seq, match.proposal_spans),
    )
    a, b = (what[slice(*spans[0])] if spans else "" for _, what, _, _, spans in sides)
    subject = subject_of(earlier.what, match.shared_spans[1])
    if match.quotes:
        reason, question = match.reason, question_for(match.kind, match.quotes[::-1], ("", ""))
    elif match.reason == MAY_CLASH:
        read = (
            _sentence_read(earlier, match.earlier_spans, match.whys_read[1]),
            _sentence_read(proposal, match.proposal_spans, match.whys_read[0]),
        )
        reason, question = MAY_CLASH, question_for("overlap", read, ("", ""))
    else:
        # A plan rule's reason is neutral already, and holds its arithmetic.
        reason = match.reason if match.kind in PLAN_KINDS else KINDS[match.kind].why
        question = question_for(
            match.kind, (earlier.what, proposal.what), (a, b), "" if a in subject else subject
        )
    return add_conflict(
        project,
        [
            Evidence(position=letter, quote=what, source=id, seq=seq, spans=spans)
            for letter, what, id, seq, spans in sides
        ],
        actor,
        kind=match.kind,
        severity=match.severity,
        origin=Conflict.Origin.PLAN if match.kind in PLAN_KINDS else Conflict.Origin.CHECK,
        reason=reason,
        question=question,
        matched_on=match.matched_on,
        earlier_seq=earlier.seq,
        newer_seq=record.seq,
        checked={
            "proposal": proposal._asdict(),
            "against": earlier.seq,
            "exempt": sorted(exempt_ids(record.fields) - {earlier.id}),
        },
        domain=proposal.domain or earlier.domain,
        position=position,
        method=match.method or project.check_method,
        basis=match.basis,
        rule=match.rule or "",
        model_version=_model_behind(match),
    )


def _model_behind(match: Match) -> str:
    if match.basis == "language_model" and (target := language_model.endpoint()):
        return target.model
    return model_version() if match.method == "meaning" else ""
