"""Records a person's verdict on a conflict, with everything that follows from it."""

import re
from collections.abc import Sequence

from conflicts.checking import READ_LATER, checked_ahead
from conflicts.judging.announcing import announce_judgment
from conflicts.judging.effects import Effects, entries_to_come
from conflicts.judging.fitting import require_fitting
from conflicts.judging.notifying import tell_of_verdict
from conflicts.judging.outcomes import OUTCOMES, Verdict
from conflicts.judging.recording import Actor
from conflicts.judging.standing import DERIVED, derive_standing
from conflicts.judging.unseen import require_sides_seen
from conflicts.models import Conflict, Judgment
from decisions.errors import BadInput, NotFound, Stale
from decisions.ledger import payloads
from decisions.ledger.append import name_of
from decisions.ledger.lock import locked
from decisions.ledger.lookup import find_all
from decisions.models import Project, Record

_MOVING = ("warned_again_at", "is_known", "is_corrected_away", "restated", *DERIVED)


def conflict_named(project: Project, name: str | int) -> Conflict:
    found = re.fullmatch(r"(?:CONFLICT-)?([0-9]{1,9})", str(name), re.IGNORECASE)
    conflict = project.conflicts.filter(number=int(found[1])).first() if found else None
    if conflict is None:
        raise NotFound(f"This project has no conflict {name}.")
    return conflict


def sides_gone(conflict: Conflict, sides: Sequence[Record]) -> list[Record]:
    """The sides that left force while the conflict was waiting."""
    by_verdict = conflict.is_settled and not conflict.closed_because
    return [] if by_verdict else [side for side in sides if not side.is_live]


def judge(
    conflict: Conflict,
    verdict: Verdict,
    actor: Actor,
    *,
    seen: int | None = None,
    position: int | None = None,
) -> Judgment:
    """`seen` is how many judgments the person had in front of them.

    `position` is where the ledger stood when they read the two sides.
    """
    verdict.require_complete()
    verdict.require_not_past(actor.at.astimezone(conflict.project.zone).date())
    payloads.require_storable(verdict.model_dump(mode="json"))
    seen = conflict.judgments.count() if seen is None else seen
    with (
        checked_ahead(conflict.project, entries_to_come(conflict, verdict)),
        locked(conflict.project),
    ):
        conflict.refresh_from_db(fields=["verdict", *_MOVING])
        _require_possible(conflict, verdict, seen)
        require_sides_seen(conflict, position)
        was_settled = conflict.is_settled
        effects = Effects(conflict, verdict, actor)
        effects.apply()
        deferring = verdict.outcome == "defer"
        judgment = conflict.judgments.create(
            outcome=verdict.outcome,
            rationale=verdict.rationale or "",
            revisit_on=verdict.revisit_on if deferring else None,
            blocks=verdict.blocks if deferring else [],
            owner=(verdict.owner or "") if deferring else "",
            judged_by=name_of(actor.user),
            judged_at=actor.at,
            appended=effects.appended,
            ended=effects.ended,
            still_clashes=effects.still_clashes,
        )
        announce_judgment(conflict.project, conflict, judgment)
        conflict.refresh_from_db(fields=_MOVING)  # its own entries have moved it
        conflict.verdict = _verdict_after(conflict.verdict, verdict.outcome)
        conflict.save(update_fields=["verdict"])
        derive_standing(conflict.project, [conflict])
        tell_of_verdict(conflict, actor.user, was_settled=was_settled)
    return judgment


def notices_of(judgment: Judgment) -> list[str]:
    """Says so if the model has yet to read an entry that the verdict wrote."""
    unread = judgment.conflict.project.pending_checks.filter(seq__in=judgment.appended)
    return [f"Part of the check compared only the wording. {READ_LATER}"] if unread.exists() else []


def _require_possible(conflict: Conflict, verdict: Verdict, seen: int) -> None:
    judgments = list(conflict.judgments.all())
    by_verdict = conflict.status == "resolved" and not conflict.closed_because
    repeated = by_verdict and judgments[-1].outcome == verdict.outcome
    if len(judgments) > seen or (repeated and not verdict.reinstate and not verdict.rewordings):
        latest = judgments[-1]
        raise Stale(
            f"{latest.judged_by} has already judged {conflict.name} as "
            f"“{OUTCOMES[latest.outcome].label}”: look at it again first."
        )
    if verdict.outcome == "moot" and conflict.pair and not conflict.closed_because:
        raise BadInput("'outcome' moot is for an open conflict with a side that has left force.")
    require_fitting(conflict, verdict.outcome)
    if absent := set(verdict.blocks) - find_all(conflict.project, verdict.blocks).keys():
        raise BadInput(f"'blocks' names {min(absent)}, which is not in this project.")


def _verdict_after(before: str, outcome: str) -> str:
    """Deferring and closing as moot say nothing of whether the warning was right."""
    if outcome in ("defer", "moot"):
        return before if before == Conflict.Verdict.REAL else ""
    return Conflict.Verdict.FALSE if outcome == "false_positive" else Conflict.Verdict.REAL
