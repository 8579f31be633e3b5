"""Records what was submitted in the proposal form. It knows nothing of requests or forms."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from conflicts.capture import capture, capture_transaction
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor
from conflicts.models import NotesDraft
from conflicts.proposals.notes.drafts import mark_recorded, require_not_recorded
from conflicts.proposals.sign_off.approvals import ApproverList, name_approvers
from decisions.accounts.access import Access
from decisions.errors import Stale
from decisions.ledger import payloads
from decisions.ledger.corrections import require_as_seen
from decisions.ledger.drafts import Draft
from decisions.ledger.idempotency import just_recorded, stored_response
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import at
from decisions.ledger.protection import required_approvers
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Record, Status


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

    def idempotency_key(self) -> str:
        """Covers only what would be recorded. The rest of the form changes with each check."""
        if not self.form_token:
            return ""
        outcomes = sorted((seq, verdict.outcome) for seq, verdict in self.verdicts.items())
        key = payloads.digest([self.form_token, self.draft.written(), outcomes])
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
        return Submitted(same, [], is_duplicate=True)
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
    return Submitted(record, result.get("notices", []))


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
        name_approvers(
            access, record.seq, submission.approvers.model_copy(update=users), source="web"
        )
    if submission.notes_draft:
        mark_recorded(submission.notes_draft, record.seq)
