"""The API route that finds decisions in meeting notes."""

from typing import Annotated, Any, NotRequired

from django.http import HttpRequest
from ninja import Router, Schema
from pydantic import Field
from typing_extensions import TypedDict

from conflicts.proposals.notes.finder import FoundDraft
from conflicts.proposals.notes.reading import read_notes, require_within_limit
from decisions.accounts.access import Level
from decisions.limits import NOTES_CHARS
from decisions.web.api import access_of, shaped

router = Router(tags=["Proposals"])


class NotesRequest(Schema):
    text: str = Field(min_length=1, max_length=NOTES_CHARS)


class DraftFromNotes(TypedDict):
    what: str
    why: str
    owner: str
    lines: Annotated[list[int], Field(description="Up to four lines that it rests on, from 1.")]
    retracted_on: NotRequired[Annotated[int, Field(description="The line that takes it back.")]]


class DraftsFromNotes(TypedDict):
    """`retracted` holds the decisions that a later line seems to take back."""

    date: Annotated[str | None, Field(description="The day of the meeting, if the notes give it.")]
    drafts: list[DraftFromNotes]
    retracted: list[DraftFromNotes]
    notice: NotRequired[Annotated[str, Field(description="Why the model did not read it all.")]]


@router.post("/{slug}/notes/drafts", response=shaped(DraftsFromNotes))
def drafts_from_notes(request: HttpRequest, slug: str, body: NotesRequest) -> dict[str, Any]:
    """Find the likely decisions in meeting notes or a chat. Writes nothing."""
    access = access_of(request, Level.CONTRIBUTE)
    require_within_limit(body.text)
    found, day = read_notes(access.project, body.text, access.user)
    return {
        "date": day.isoformat() if day else None,
        "drafts": [_as_json(each) for each in found.drafts if not each.retracted_on],
        "retracted": [_as_json(each) for each in found.drafts if each.retracted_on],
    } | ({"notice": found.notice} if found.notice else {})


def _as_json(draft: FoundDraft) -> dict[str, Any]:
    fields = {"what": draft.what, "why": draft.why, "owner": draft.owner}
    retraction = {"retracted_on": draft.retracted_on} if draft.retracted_on else {}
    return {**fields, "lines": sorted(draft.lines), **retraction}
