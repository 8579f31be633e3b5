"""Runs the model on entries that were recorded after a check by rules alone.

A write whose check the model did not complete saves a `PendingCheck` in the same transaction. The
entry is later checked against the ledger as it was then, because later entries have had their own
check. The row is deleted in the transaction that records its conflicts, so a run can be interrupted
and repeated.
"""

from collections.abc import Callable, Sequence

from django.db.models import F

from conflicts.checking import exempt_ids
from conflicts.engine.check import check
from conflicts.engine.types import Match, Outcome
from conflicts.engine_inputs import setup_of, text_of
from conflicts.judging.notifications import notify_author
from conflicts.judging.recording import Actor, conflict_between, record_warnings
from conflicts.judging.status import update_status
from conflicts.methods import method_for
from conflicts.models import Conflict, PendingCheck
from conflicts.precedents import with_dismissals
from conflicts.proposals.corrections import (
    Checked,
    fields_to_check,
    is_new_clash,
    pairs_with,
    recheck,
)
from conflicts.tuning.replay import PastLedger
from decisions.errors import ModelsUnavailable
from decisions.ledger.chain import head_of
from decisions.ledger.identity import amendment_partners
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at, at_positions
from decisions.ledger.payloads import Fields
from decisions.models import Project, Record
from decisions.search.vector_store import store_missing_vectors


def run_pending_checks(project: Project, progress: Callable[[int, int], None]) -> int:
    """Returns how many entries it finished. Raises `ModelsUnavailable`, keeping the rest."""
    # One that fails goes to the back, so that it cannot block the others.
    waiting = list(project.pending_checks.order_by("failures", "position"))
    if not waiting:
        return 0
    store_missing_vectors(project, lambda done, total: progress(0, len(waiting)))
    finished = 0
    for number, pending in enumerate(waiting):
        progress(number, len(waiting))
        if not project.uses_meaning:  # taking the lock refreshes it
            break
        try:
            finished += _run(project, pending)
        except Exception:
            project.pending_checks.filter(pk=pending.pk).update(failures=F("failures") + 1)
            raise
    return finished


def _run(project: Project, pending: PendingCheck) -> bool:
    """Returns False if an entry changed while the model read it. The next run tries again."""
    past = PastLedger(project)
    record = at(project, pending.seq)
    now = _read(past, record, {}, pending.position)
    former = pending.former_wording
    before = _read(past, record, former, pending.position) if now and former else None
    warnings, former_warnings = now[1] if now else [], before[1] if before else []
    with locked(project):
        seqs = list({match.earlier.seq for match in (*warnings, *former_warnings)})
        if project.records.corrected_after(past.view.head).filter(seq__in=[record.seq, *seqs]):
            return False
        if not project.pending_checks.filter(pk=pending.pk, position=pending.position).delete()[0]:
            return False
        record, *others = at_positions(project, [record.seq, *seqs])
        if record.is_live:
            if before and now:
                # Later conflicts were found on the corrected wording.
                pairs = [each for each in pairs_with(record) if each.position <= pending.position]
                recheck(record, pairs, before, now)
                update_status(project, pairs)
            live = {other.seq for other in others if other.is_live}
            _record_conflicts(
                record, [match for match in warnings if match.earlier.seq in live], pending
            )
    return True


def _read(past: PastLedger, record: Record, changes: Fields, position: int) -> Checked | None:
    """Check the entry against the ledger at `position`. None if it needs no check by the model."""
    if not record.is_live:
        return None
    project, fields = record.project, fields_to_check(record, {}) | changes
    method = method_for(project, "meaning", fields["what"])
    if method.name != "meaning" and not method.lacks_models:  # no longer in English
        return None
    setup = setup_of(project).with_method("meaning")
    corpus = past.at(position, setup)
    if corpus.readers is None:
        raise ModelsUnavailable("the models are not installed.")
    corpus.view = corpus.view.without(record.seq)
    exempt = exempt_ids(fields) | amendment_partners(project, fields)
    return fields, check(text_of(project, fields), corpus, setup, exempt).warnings


def _record_conflicts(record: Record, warnings: Sequence[Match], pending: PendingCheck) -> None:
    project = record.project
    open_ones = project.conflicts.involving(record.seq).filter(status=Conflict.Status.OPEN)
    if not (pending.reworded or pending.retitled):
        draft, found = text_of(project, record.fields), Outcome(list(warnings), 0, 0)
        warnings = with_dismissals(project, draft, found, setup_of(project)).warnings
    already_open = set(open_ones.values_list("pk", flat=True))
    conflicts = record_warnings(
        record,
        warnings,
        Actor.now(pending.user),
        position=pending.position,
        reworded=pending.reworded,
        force_new=[match for match in warnings if _is_unjudged_wording(record, match, pending)],
        warned_at=head_of(project).seq,
    )
    for conflict in conflicts.values():
        if conflict.pk not in already_open:
            notify_author(conflict, record, pending.user)


def _is_unjudged_wording(record: Record, match: Match, pending: PendingCheck) -> bool:
    """Whether a correction brought new words into a pair that was judged only before it."""
    known = (
        conflict_between(record.project, record.seq, match.earlier.seq)
        if pending.retitled
        else None
    )
    if known is None or known.judgments.filter(judged_at__gte=pending.created_at).exists():
        return False
    return is_new_clash(record, match)
