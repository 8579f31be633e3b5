"""Records a person's verdict on a conflict, with everything that follows from it."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from django.db.models import QuerySet

from conflicts.checking import READ_LATER, checked_ahead
from conflicts.judging.effects import Effects, entries_to_check, undo_of
from conflicts.judging.notifications import announce_judgment, notify_of_verdict
from conflicts.judging.outcomes import OUTCOMES, REWORDINGS, Verdict, verdict_name
from conflicts.judging.recording import Actor
from conflicts.judging.status import DERIVED, standing_judgments, update_status
from conflicts.models import Conflict, Judgment
from conflicts.plan.faults import exact_rule_of
from decisions.errors import BadInput, NotFound, Stale
from decisions.ledger import payloads
from decisions.ledger.append import name_of
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at_positions, find_all
from decisions.models import Project, Record
from decisions.queries import prepared

# Here the newer side needs the earlier one, so it cannot take its place.
NOT_MENDED_BY_REPLACING = ("over_capacity", "dependency_order", "dependency_cycle")
_CHANGE_THE_PLAN = "Change the plan instead, and the conflict closes by itself."

_CHARS_SHOWN = 200

_STATUS_INPUTS = ("warned_again_at", "is_known", "is_corrected_away", "edited_away")
_REFRESHED_FIELDS = (*_STATUS_INPUTS, "restated", *DERIVED)


def unfit_outcomes(conflict: Conflict, sides: Sequence[Record]) -> dict[str, str]:
    """The outcomes that do not fit, each with the reason. The page hides them, and `judge` refuses
    them.
    """
    if not sides:
        return {}
    (earlier, newer), rule = sides, exact_rule_of(conflict)
    unfit: dict[str, str] = {}
    if rule:
        unfit |= dict.fromkeys(
            REWORDINGS, f"other words change no days or order. {_CHANGE_THE_PLAN}"
        )
        unfit["document"] = f"the plan would still fail its checklist. {_CHANGE_THE_PLAN}"
    if rule in NOT_MENDED_BY_REPLACING:
        unfit["withdraw"] = f"the newer one cannot take the earlier one's place. {_CHANGE_THE_PLAN}"
    retiring = "it would retire the milestone, and leave its work unplanned. Change it instead."
    if newer.type == "milestone":
        unfit["abandon"] = retiring
    elif earlier.type == "milestone":  # another milestone would take over its work
        unfit["withdraw"] = retiring
    return unfit


def _require_fitting(conflict: Conflict, outcome: str) -> None:
    sides = at_positions(conflict.project, conflict.pair)
    if reason := unfit_outcomes(conflict, sides).get(outcome):
        raise BadInput(f"“{OUTCOMES[outcome].label}” does not fit {conflict.name}: {reason}")


def changed_sides(conflict: Conflict, position: int | None) -> list[Record]:
    """The sides that were corrected, accepted or reinstated after that position of the ledger."""
    if position is None:
        return []
    quoted = conflict.evidence.values_list("seq", flat=True)
    seqs = conflict.pair or sorted(set(filter(None, quoted)))
    sides = at_positions(conflict.project, seqs)
    return [side for side in sides if max(side.seq, side.corrected_at) > position]


def require_sides_seen(conflict: Conflict, position: int | None) -> None:
    """A verdict applies only to the sides as its page showed them."""
    if sides := changed_sides(conflict, position):
        now = " ".join(f"{side.id} now reads “{side.title[:_CHARS_SHOWN]}”." for side in sides)
        raise Stale(f"A side was changed after you opened this page. {now} Look at it again first.")


@prepared
def _numbered(project: Project, number: int) -> QuerySet[Conflict]:
    return Conflict.objects.filter(project=project, number=number)


def conflict_named(project: Project, name: str | int) -> Conflict:
    found = re.fullmatch(r"(?:CONFLICT-)?([0-9]{1,9})", str(name), re.IGNORECASE)
    conflicts = _numbered(project, int(found[1])) if found else []
    if not conflicts:
        raise NotFound(f"This project has no conflict {name}.")
    return conflicts[0]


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
    inherited: Collection[str] = (),
    supplied: payloads.Fields | None = None,
    is_undo: bool = False,
) -> Judgment:
    """Record a verdict and apply its effects.

    Two arguments detect a stale page: `seen` is how many judgments it showed, and `position` is the
    ledger's last position when it was loaded. `inherited` names the fields that the newer side
    took over as it was recorded, for a verdict given in the proposal form. `supplied` is the
    reason or owner that was typed for a newer side that replaces the earlier one.
    """
    verdict.require_complete()
    verdict.require_not_past(actor.at.astimezone(conflict.project.zone).date())
    payloads.require_storable(verdict.model_dump(mode="json"))
    seen = conflict.judgments.count() if seen is None else seen
    with (
        checked_ahead(conflict.project, entries_to_check(conflict, verdict), user=actor.user),
        locked(conflict.project),
    ):
        conflict.refresh_from_db(fields=["verdict", *_REFRESHED_FIELDS])
        _require_possible(conflict, verdict, seen)
        require_sides_seen(conflict, position)
        was_settled = conflict.is_settled
        effects = Effects(conflict, verdict, actor, inherited)
        effects.supplied = supplied or {}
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
            handed_over=effects.handed_over,
            until=verdict.until,
            still_clashes=effects.still_clashes,
            is_undo=is_undo,
        )
        announce_judgment(conflict.project, conflict, judgment)
        conflict.refresh_from_db(fields=_REFRESHED_FIELDS)  # its own entries have moved it
        if is_undo:
            standing = standing_judgments(conflict.judgments.all())
            conflict.verdict = reduce(_verdict_after, (each.outcome for each in standing), "")
        else:
            conflict.verdict = _verdict_after(conflict.verdict, verdict.outcome)
        conflict.save(update_fields=["verdict"])
        update_status(conflict.project, [conflict])
        notify_of_verdict(conflict, actor.user, was_settled=was_settled, is_undo=is_undo)
    return judgment


def undo_verdict(conflict: Conflict, actor: Actor, *, seen: int, position: int | None) -> Judgment:
    """Take back the latest verdict and what it did to the ledger, so that the conflict is open.

    Judgments are never deleted, so this adds one, which counts neither for nor against the check.
    """
    judgments = list(conflict.judgments.all())[:seen]
    if not judgments or judgments[-1].is_undo:
        raise BadInput("There is no verdict to undo.")
    latest = judgments[-1]
    verdict = Verdict(
        outcome="confirmed",
        rationale=f"Undid “{verdict_name(conflict, latest.outcome, latest.until)}”.",
        reinstate=bool(undo_of(conflict, [latest])),
    )
    return judge(conflict, verdict, actor, seen=seen, position=position, is_undo=True)


def notices_of(judgment: Judgment) -> list[str]:
    """A notice if the model has yet to read an entry that the verdict wrote."""
    unread = judgment.conflict.project.pending_checks.filter(seq__in=judgment.appended)
    return [f"Part of the check compared only the wording. {READ_LATER}"] if unread.exists() else []


def _require_possible(conflict: Conflict, verdict: Verdict, seen: int) -> None:
    judgments = list(conflict.judgments.all())
    by_verdict = conflict.status == "resolved" and not conflict.closed_because
    repeated = by_verdict and (judgments[-1].outcome, judgments[-1].until) == (
        verdict.outcome,
        verdict.until,
    )
    if len(judgments) > seen or (repeated and not verdict.reinstate and not verdict.rewordings):
        latest = judgments[-1]
        raise Stale(
            f"{latest.judged_by} has already judged {conflict.name} as "
            f"“{verdict_name(conflict, latest.outcome, latest.until)}”: look at it again first."
        )
    if verdict.outcome == "moot" and conflict.pair and not conflict.closed_because:
        raise BadInput(
            "moot is for an open conflict with a side that has left force.", field="outcome"
        )
    _require_fitting(conflict, verdict.outcome)
    if absent := set(verdict.blocks) - find_all(conflict.project, verdict.blocks).keys():
        raise BadInput(f"names {min(absent)}, which is not in this project.", field="blocks")


def _verdict_after(before: str, outcome: str) -> str:
    """Whether the warning was real or false. "defer" and "moot" say neither."""
    if outcome in ("defer", "moot"):
        return before if before == Conflict.Verdict.REAL else ""
    return Conflict.Verdict.FALSE if outcome == "false_positive" else Conflict.Verdict.REAL


class Dismissal(NamedTuple):
    dismissed: list[Conflict]
    left: list[Conflict]  # judged or closed since the list was drawn


def dismiss_all(project: Project, seen: Mapping[str, int], actor: Actor) -> Dismissal:
    """Dismiss warnings from a list that may be out of date.

    `seen` maps each conflict's name to the number of judgments that it had in the list.
    """
    result = Dismissal([], [])
    with locked(project):
        for name, count in seen.items():
            conflict = conflict_named(project, name)
            if conflict.is_settled or conflict.judgments.count() > count:
                result.left.append(conflict)
            else:
                judge(conflict, Verdict(outcome="false_positive"), actor, seen=count)
                result.dismissed.append(conflict)
    return result
