"""Records a draft together with its conflicts. Used by the proposal form and by `/capture`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from django.contrib.auth.models import User

from conflicts.checking import as_json, check_fields, checked_ahead, later_notices
from conflicts.engine.types import Outcome
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor, record_check
from conflicts.judging.reporting import record_misses
from conflicts.judging.verdicts import judge
from decisions.errors import BadInput, Stale
from decisions.ledger.append import append
from decisions.ledger.changes import compose, dating_notices, with_carried
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import Act, carried
from decisions.ledger.guard import AwaitedTexts
from decisions.ledger.idempotency import once
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at, at_positions, find_all
from decisions.ledger.payloads import Fields, texts
from decisions.ledger.protection import domains_touched, protection_notice
from decisions.ledger.sign_off import Request
from decisions.models import Project, Status

SAVED_AS_PROPOSAL = "It is saved as a proposal, and waits for them."


def capture(
    project: Project,
    draft: Draft,
    actor: Actor,
    *,
    key: str = "",
    verdicts: Mapping[int, Verdict] | None = None,
    missed: Collection[int] = (),
    without_takeover: Collection[int] = (),
) -> dict[str, Any]:
    """Check and record a draft. A conflict never stops it. `key` is an idempotency key.

    The other arguments come from the proposal form, and name earlier entries by position.
    `verdicts` were given beside the warnings. `missed` are entries that the author reports as
    conflicts, with or without a warning. `without_takeover` are entries that a verdict replaces,
    but whose domain, tags and so on the draft must not inherit.
    """
    request = draft.written() if key else None
    draft = with_carried(project, draft)
    write = partial(_write, project, draft, actor, verdicts or {}, missed, without_takeover)
    with _checked_and_locked(project, draft, actor.user, key):
        return once(project, user=actor.user, key=key, request=request, write=write)


def capture_transaction(
    project: Project, draft: Draft, user: User | None, key: str = ""
) -> AbstractContextManager[None]:
    """For a caller whose own reads and writes must commit together with `capture`.

    Use it instead of `locked`: it runs the slow part of the check before it takes the lock.
    """
    return _checked_and_locked(project, with_carried(project, draft), user, key)


@contextmanager
def _checked_and_locked(
    project: Project, draft: Draft, user: User | None, key: str
) -> Iterator[None]:
    drafts = [] if draft.type == "note" else map(Draft.written, [draft])  # only a model reads it
    with checked_ahead(project, drafts, user=user, key=key), locked(project):
        yield


def _write(
    project: Project,
    draft: Draft,
    actor: Actor,
    verdicts: Mapping[int, Verdict],
    missed: Collection[int],
    without_takeover: Collection[int],
) -> dict[str, Any]:
    fields = compose(project, draft)
    # Checked under the lock and before our own write, so that the index holds every concurrent
    # capture and nothing that could still be rolled back.
    outcome = Outcome([], 0, 0) if draft.type == "note" else check_fields(project, fields)
    verdicts = _still_raised(project, verdicts, outcome, missed)
    as_typed = fields
    if verdicts:
        fields = compose(project, _as_judged(project, draft, fields, verdicts, without_takeover))
    request, protected = None, domains_touched(project, fields)
    if protected and fields["type"] == "decision" and not draft.accepts:
        fields, request = _for_approval(project, fields)
    [record] = append(project, [fields], user=actor.user, request=request, savepoint=False)
    conflicts = record_check(record, outcome, actor, position=record.seq - 1)
    conflicts |= record_misses(record, missed, actor)
    inherited = [name for name, value in fields.items() if value and not as_typed.get(name)]
    _judge_all(conflicts, verdicts, actor, inherited, is_proposal=record.type == "proposal")
    notices = [*dating_notices(project, fields), *later_notices(outcome)]
    if protected and record.type == "proposal" and at(project, record.seq).is_live:
        cause = protection_notice(project, protected, "this")
        notices.insert(0, f"{cause} {SAVED_AS_PROPOSAL}")
    return {
        "ok": True,
        "id": record.id,
        "seq": record.seq,
        "number": record.number,
        "entry": record.fields,
        "check": as_json(draft.what, outcome),
        "conflicts": [conflict.name for conflict in conflicts.values()],
    } | ({"notices": notices} if notices else {})


def _for_approval(project: Project, fields: Fields) -> tuple[Fields, Request | None]:
    """The proposal that asks a protected domain's approvers for this decision."""
    replaced, reinstated = texts(fields.get("supersedes")), fields.get("reinstates")
    awaited = AwaitedTexts(project)
    awaited.allow(each.fields for each in find_all(project, replaced).values())
    awaited.require_free(fields)
    in_force_only = ("supersedes", "reinstates", "confirmed_by")
    proposal = {name: value for name, value in fields.items() if name not in in_force_only}
    proposal |= {"type": "proposal"} | ({"would_supersede": replaced} if replaced else {})
    return proposal, {"act": "reinstate", "id": reinstated} if reinstated else None


def _still_raised(
    project: Project, verdicts: Mapping[int, Verdict], outcome: Outcome, missed: Collection[int]
) -> Mapping[int, Verdict]:
    """Drop verdicts on warnings that this text no longer raises.

    A verdict on an entry that has since left force is kept, so that replacing that entry is refused
    as stale instead of being silently ignored.
    """
    raised = {*missed, *(match.earlier.seq for match in outcome.warnings)}
    if unraised := verdicts.keys() - raised:
        ended = project.records.filter(seq__in=unraised).exclude(status=Status.IN_FORCE)
        for seq, key in ended.values_list("seq", "key"):
            if verdicts[seq].outcome == "abandon":
                raise Stale(f"{key} has left force, so yours need not give way to it. Look again.")
            raised.add(seq)
    return {seq: verdict for seq, verdict in verdicts.items() if seq in raised}


def _as_judged(
    project: Project,
    draft: Draft,
    fields: Fields,
    verdicts: Mapping[int, Verdict],
    without_takeover: Collection[int],
) -> Draft:
    """Apply the verdicts: "abandon" makes the draft a proposal, and "withdraw" adds to what it
    supersedes.
    """
    withdrawn = [seq for seq, verdict in verdicts.items() if verdict.outcome == "withdraw"]
    if any(verdict.outcome == "abandon" for verdict in verdicts.values()):
        if withdrawn:
            raise BadInput(
                "Your proposal cannot both give way to one decision and replace another."
            )
        if draft.accepts:
            raise BadInput("To keep the earlier decision, reject the proposal on its own page.")
        return draft.model_copy(update={"type": "proposal", "reinstates": ""})
    replaced = [record for record in at_positions(project, withdrawn) if record.id]
    if not replaced:
        return draft
    named = [*fields.get("supersedes", []), *draft.supersedes, *(r.id for r in replaced)]
    draft = draft.model_copy(update={"supersedes": list(dict.fromkeys(named))})
    for record in replaced:
        if record.seq not in without_takeover:
            draft = draft.inheriting(carried(record, Act.TAKE_OVER))
    return draft


def _judge_all(
    conflicts: Mapping[int, Any],
    verdicts: Mapping[int, Verdict],
    actor: Actor,
    inherited: Collection[str],
    *,
    is_proposal: bool,
) -> None:
    abandoned = False
    for seq in sorted(verdicts.keys() & conflicts.keys()):
        verdict = verdicts[seq]
        if verdict.outcome == "withdraw" and is_proposal:
            verdict = Verdict(outcome="confirmed")  # it replaces nothing until it is accepted
        elif verdict.outcome == "abandon" and abandoned:
            judge(conflicts[seq], Verdict(outcome="confirmed"), actor)
            verdict = Verdict(outcome="moot")  # a draft is rejected once
        abandoned = abandoned or verdict.outcome == "abandon"
        judge(conflicts[seq], verdict, actor, inherited=inherited)
