"""Records what was submitted in the proposal form. It knows nothing of requests or forms."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from conflicts.capture import capture, capture_transaction
from conflicts.judging.effects import undo_of
from conflicts.judging.outcomes import OUTCOMES, Verdict
from conflicts.judging.recording import Actor, conflict_between
from conflicts.judging.reporting import record_misses
from conflicts.judging.verdicts import judge
from conflicts.models import NotesDraft
from conflicts.proposals.notes.drafts import mark_recorded, require_not_recorded
from conflicts.proposals.sign_off.approvals import ApproverList, name_approvers
from decisions.accounts.access import Access
from decisions.errors import Refusal, Stale
from decisions.ledger import payloads
from decisions.ledger.append import name_of
from decisions.ledger.corrections import require_as_seen
from decisions.ledger.drafts import Draft
from decisions.ledger.idempotency import just_recorded, stored_response
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import at
from decisions.ledger.protection import required_approvers
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Record, Status

# On the note that ties a rejected proposal to its revision, the id of the revision.
REVISED_AS = "revised_as"


@dataclass(frozen=True, kw_only=True)
class Submission:
    draft: Draft
    form_token: str  # identifies one load of the form, so that sending it twice records once
    # `capture` describes these three.
    verdicts: Mapping[int, Verdict]
    missed: Collection[int]
    without_takeover: Collection[int]
    edited_since_check: bool  # the verdicts were given on warnings about another text
    approvers: ApproverList | None
    started_from: Record | None  # the entry that it replaces, amends, accepts or reinstates
    changes_seen: int | None  # how many changes that entry had when the form was opened
    notes_draft: NotesDraft | None  # the draft from meeting notes that filled the form
    why_back: str = ""  # why a decision is brought back
    revises: Record | None = None  # the rejected proposal that it asks again for

    def idempotency_key(self) -> str:
        """Covers only what would be recorded. The rest of the form changes with each check."""
        if not self.form_token:
            return ""
        verdicts = {str(seq): each.model_dump(mode="json") for seq, each in self.verdicts.items()}
        key = payloads.digest([self.form_token, self.draft.written(), verdicts])
        if self.approvers:
            key = payloads.digest([key, self.approvers.model_dump(mode="json")])
        return key


class Submitted(NamedTuple):
    record: Record
    notices: list[str]
    is_duplicate: bool = False  # its author had just recorded the same, so nothing was added


def submit(access: Access, submission: Submission) -> Submitted:
    """Record the draft with its verdicts and approvers, all in one transaction."""
    project, user, draft = access.project, access.user, submission.draft
    key = submission.idempotency_key()
    # After Back, a browser may load the form again with a new token and the same text.
    has_new_token = key and not stored_response(project, user=user, key=key)
    if has_new_token and (same := just_recorded(project, draft, user)):
        _link_entry(access, submission, same)
        return Submitted(same, _judge_again(access, submission, same), is_duplicate=True)
    if submission.edited_since_check:
        raise Stale(
            "You changed the text after giving a verdict, so it has been checked again. "
            "Look over the warnings, then record it."
        )
    with capture_transaction(project, draft, user, key):
        # Asked again under the lock, because both requests of a double click get this far.
        is_retry = key and stored_response(project, user=user, key=key)
        if not is_retry:
            _require_sources_unchanged(submission)
        result = capture(
            project,
            draft,
            Actor.now(user),
            key=key,
            verdicts=submission.verdicts,
            missed=submission.missed,
            without_takeover=submission.without_takeover,
        )
        record = at(project, result["seq"])
        if not is_retry:
            _link_entry(access, submission, record)
            if note := _note_on(record, submission):
                capture(project, note, Actor.now(user))
    return Submitted(record, result.get("notices", []))


def _note_on(record: Record, submission: Submission) -> Draft | None:
    """A note for what the entry's own fields cannot say."""
    note: payloads.Fields = {"type": "note", "source": submission.draft.source}
    if rejected := submission.revises:
        note["what"] = f"{record.short_name} is a revision of {rejected.short_name}."
        note |= {"about": [record.id, rejected.id], REVISED_AS: record.id}
    elif submission.why_back:
        note |= {"what": submission.why_back, "about": [record.id]}
    else:
        return None
    return Draft.model_validate(note)


def _judge_again(access: Access, submission: Submission, record: Record) -> list[str]:
    """Applies the verdicts that a resent form has changed, and says what became of each."""
    actor, notices = Actor.now(access.user), []
    if submission.missed:
        with locked(access.project):
            record_misses(record, submission.missed, actor)
    for seq, verdict in sorted(submission.verdicts.items()):
        if (conflict := conflict_between(access.project, seq, record.seq)) is None:
            continue
        if verdict.outcome == "withdraw" and record.type == "proposal":
            verdict = Verdict(outcome="confirmed")  # it replaces nothing until it is accepted
        judgments = list(conflict.judgments.all())
        said = (verdict.outcome, verdict.rationale or "")
        if any((last.outcome, last.rationale) == said for last in judgments[-1:]):
            continue
        try:
            if any(each.judged_by != name_of(access.user) for each in judgments):
                raise Stale("Someone else has given one since. Look at it on its page.")
            correction = verdict.model_copy(update={"reinstate": bool(undo_of(conflict))})
            judge(conflict, correction, actor, seen=len(judgments))
        except Refusal as refusal:
            notices.append(f"Your verdict on {conflict.name} was not recorded. {refusal}")
        else:
            label = OUTCOMES[verdict.outcome].label
            notices.append(f"Your verdict on {conflict.name} is now “{label}”.")
    return notices


@requires_lock
def _require_sources_unchanged(submission: Submission) -> None:
    """Refuse if what filled the form has been corrected or recorded since it was opened."""
    if earlier := submission.started_from:
        require_as_seen(at(earlier.project, earlier.seq), submission.changes_seen)
    if submission.notes_draft:
        require_not_recorded(submission.notes_draft)


def _link_entry(access: Access, submission: Submission, record: Record) -> None:
    """Give the entry its approvers, and mark the draft that it came from as recorded."""
    # A verdict in the form may have rejected the proposal already.
    if submission.approvers and record.status == Status.PROPOSED:
        required = [each.name for each in required_approvers(sign_off_of(record))]
        users = {"users": [*submission.approvers.users, *required]}
        approvers = submission.approvers.model_copy(update=users)
        name_approvers(access, record.seq, approvers, source=submission.draft.source)
    if submission.notes_draft:
        mark_recorded(submission.notes_draft, record.seq)
