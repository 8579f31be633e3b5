"""Stores pasted notes as drafts that only their author sees, and records them in the ledger."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import cast

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from conflicts.capture import capture, capture_transaction
from conflicts.judging.recording import Actor
from conflicts.models import NotesDraft, PastedNotes
from conflicts.proposals.notes.finder import FoundDraft, draft_of
from conflicts.proposals.notes.parser import Remark, lines_of, remarks_in
from conflicts.proposals.notes.reading import read_notes
from decisions.accounts.access import Access
from decisions.errors import NotFound, Stale
from decisions.ledger import payloads
from decisions.ledger.drafts import Draft
from decisions.ledger.idempotency import just_recorded
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import at
from decisions.limits import NOTES_DRAFTS
from decisions.models import Project

NOTES_KEPT_FOR = timedelta(days=7)
_OPENING_CHARS, _QUOTE_CHARS = 80, 1_000
State = NotesDraft.State


class AlreadyRecorded(Stale):
    def __init__(self, project: Project, seq: int) -> None:
        super().__init__(f"Recorded as {at(project, seq).reference} already, so nothing was added.")


def own_notes(access: Access) -> QuerySet[PastedNotes]:
    since = timezone.now() - NOTES_KEPT_FOR
    return access.project.pasted_notes.filter(user=access.user, created_at__gte=since)


def own_draft(access: Access, id: str) -> NotesDraft:
    drafts = NotesDraft.objects.filter(notes__in=own_notes(access))
    if id.isascii() and id.isdecimal() and len(id) < 19 and (found := drafts.filter(pk=id).first()):
        return found
    raise NotFound("This draft is no longer here. Paste the notes again.")


def start_drafts(
    access: Access, *, text: str, where_decided: str, decided_on: date | None
) -> PastedNotes:
    """Store the notes and their drafts. Pasting them again before any is recorded reuses them."""
    project = access.project
    found, day = read_notes(project, text, access.user)
    statements = [each.what for each in found.drafts]  # another method finds other drafts
    fingerprint = payloads.digest([text, where_decided, str(decided_on), statements])
    with transaction.atomic():
        same = own_notes(access).filter(fingerprint=fingerprint, notice=found.notice)
        if unfinished := same.exclude(drafts__state=State.KEPT).first():
            return unfinished
        notes = project.pasted_notes.create(
            user=cast(User, access.user),
            opening=Truncator(text.splitlines()[0]).chars(_OPENING_CHARS),
            text=text,
            notice=found.notice,
            fingerprint=fingerprint,
            where_decided=where_decided,
            decided_on=decided_on or day,
        )
        drafts = [_row_for(each, notes) for each in found.drafts]
        for draft in drafts[NOTES_DRAFTS:]:
            draft.state = State.LEFT_OUT
        NotesDraft.objects.bulk_create(drafts)
    return notes


def draft_from_line(notes: PastedNotes, number: str) -> NotesDraft:
    """Open a draft of that line. Asking twice gives the same draft."""
    lines = lines_of(notes.text)
    line = int(number) if number in map(str, range(1, len(lines) + 1)) else 0
    if not (written := lines[line - 1].strip() if line else ""):
        raise NotFound("The notes have no such line.")
    parts = [each for each in remarks_in(notes.text) if line in each.lines]
    words = " ".join(each.words for each in parts) or written.lstrip("#= ")
    new = _row_for(draft_of(Remark(parts[0].lines if parts else [line], words, words)), notes)
    with transaction.atomic():
        if draft := notes.drafts.filter(fingerprint=new.fingerprint).first():
            set_state(draft, State.OPEN)
            return draft
        new.save()
    return new


def _row_for(found: FoundDraft, notes: PastedNotes) -> NotesDraft:
    lines = lines_of(notes.text)
    shown = {*found.lines, found.retracted_on or found.lines[0]}
    quotes = [(n, Truncator(lines[n - 1].strip()).chars(_QUOTE_CHARS)) for n in sorted(shown)]
    return NotesDraft(
        notes=notes,
        state=State.OPEN,
        quotes=quotes,
        retracted_on=found.retracted_on,
        fingerprint=payloads.digest([found.what, [text for _, text in quotes]]),
        what=found.what,
        why=found.why,
        owner=found.owner,
    )


def set_state(draft: NotesDraft, state: State) -> None:
    """Change a draft's state, unless it is already in the ledger."""
    NotesDraft.objects.filter(pk=draft.pk, seq=None).update(state=state)


def record_draft(access: Access, draft: NotesDraft, entry: Draft) -> list[str]:
    """Record `entry`, which was made from `draft`, at most once. Returns notices for its author."""
    project, user = access.project, access.user
    if same := just_recorded(project, entry, user):
        mark_recorded(draft, same.seq)
        return [f"Recorded as {same.reference} already, so nothing was added."]
    with capture_transaction(project, entry, user):
        require_not_recorded(draft)
        result = capture(project, entry, Actor.now(user))
        mark_recorded(draft, result["seq"])
    notices = list(result.get("notices", ()))
    if names := ", ".join(result["conflicts"]):
        recorded = at(project, result["seq"]).reference
        notices.append(f"Recorded as {recorded}. Its warnings wait under Conflicts: {names}.")
    return notices


@requires_lock
def require_not_recorded(draft: NotesDraft) -> None:
    if seq := NotesDraft.objects.filter(pk=draft.pk).values_list("seq", flat=True).first():
        raise AlreadyRecorded(draft.notes.project, seq)


def mark_recorded(draft: NotesDraft, seq: int) -> None:
    NotesDraft.objects.filter(pk=draft.pk, seq=None).update(state=State.KEPT, seq=seq)


def recorded_before(project: Project, drafts: Sequence[NotesDraft]) -> dict[str, int]:
    """By fingerprint, the entries that anyone recorded from the same lines in an earlier paste."""
    kept = NotesDraft.objects.filter(
        notes__project=project, fingerprint__in=[draft.fingerprint for draft in drafts]
    )
    return {
        mark: seq for mark, seq in kept.order_by("seq").values_list("fingerprint", "seq") if seq
    }
