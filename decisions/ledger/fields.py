"""Each field of an entry: its label, and which actions carry it over to a new version.

A new field also needs a type in `drafts.Draft`. docs/architecture.md lists the other steps.
"""

from datetime import timedelta
from enum import Flag, auto
from typing import NamedTuple

from decisions.ledger.payloads import WHERE_DECIDED, WHERE_DECIDED_ROW, Fields, with_where_decided
from decisions.models import Record
from decisions.models.derived import REVIEW_NOTICE_DAYS


class Act(Flag):
    """A way in which a new entry starts from an earlier one."""

    ACCEPT = auto()
    REPLACE = auto()
    REINSTATE = auto()
    REWORD = auto()
    AMEND = auto()
    # A verdict in the form makes an independently written draft replace the entry.
    TAKE_OVER = auto()


class EntryField(NamedTuple):
    label: str
    carried_on: Act = Act(0)
    correctable: bool = False


# The new entry is the same decision, so it keeps nearly every field.
_SAME = Act.ACCEPT | Act.REINSTATE | Act.REWORD
_CONTINUED = _SAME | Act.REPLACE
_SUCCEEDED = _CONTINUED | Act.TAKE_OVER

FIELDS = {
    "what": EntryField("What is decided?", _CONTINUED, correctable=True),
    "why": EntryField("Why?", _CONTINUED, correctable=True),
    "domain": EntryField("Domain", _SUCCEEDED | Act.AMEND, correctable=True),
    "tags": EntryField("Tags", _SUCCEEDED | Act.AMEND, correctable=True),
    "owner": EntryField("Owner", _SUCCEEDED, correctable=True),
    "confidence": EntryField("Confidence", _CONTINUED, correctable=True),
    "timestamp": EntryField("Decided on", correctable=True),
    "review_on": EntryField("Review on", _SUCCEEDED, correctable=True),
    "alternatives": EntryField("Alternatives turned down", _CONTINUED, correctable=True),
    "limits": EntryField("Limits", _CONTINUED, correctable=True),
    "body": EntryField("Full text", _CONTINUED, correctable=True),
    "context": EntryField("Context", _CONTINUED),
    "confirmed_by": EntryField("Confirmed by", _SAME),
    "source_ref": EntryField("From", _SAME),
    # Links
    "amends": EntryField("Amends", _CONTINUED),
    "rests_on": EntryField("Rests on", _CONTINUED),
    "about": EntryField("About", _CONTINUED),
    # Accepting turns this into `supersedes`.
    "would_supersede": EntryField("Would replace", _CONTINUED & ~Act.ACCEPT),
    "supersedes": EntryField("Replaces"),
    "accepts": EntryField("Accepts"),
    "rejects": EntryField("Rejects"),
    "reinstates": EntryField("Reinstates"),
    "completes": EntryField("Completes"),
    # The plan
    "due": EntryField("Due on", _CONTINUED),
    "capacity_days": EntryField("Capacity in days", _CONTINUED),
    "priority": EntryField("Priority", _CONTINUED),
    "effort_days": EntryField("Effort in days", _CONTINUED),
    "category": EntryField("Category", _CONTINUED),
    "milestone": EntryField("Milestone", _CONTINUED),
    "serves": EntryField("Serves", _CONTINUED),
    "depends_on": EntryField("Depends on", _CONTINUED),
    "files": EntryField("Files", _CONTINUED),
    # These describe a single ledger line, and are never carried over
    "type": EntryField("Type"),
    "id": EntryField("Id"),
    "source": EntryField("Source"),
    "original_id": EntryField("Original id"),
    "imported": EntryField("Imported from"),
    "bootstrapped": EntryField("Guessed by a tool"),
    "conflict": EntryField("Conflict"),
    "outcome": EntryField("Verdict"),
    "successor": EntryField("Replaced by"),
    # Older names of `what` and `why`, under which they are carried
    "decision": EntryField("What is decided?"),
    "reasoning": EntryField("Why?"),
}
CORRECTABLE = (*(name for name, field in FIELDS.items() if field.correctable), WHERE_DECIDED)


def field_named(name: str) -> EntryField:
    """An unknown field is treated as a custom field, which stays with the decision."""
    return FIELDS.get(name) or EntryField(name, _CONTINUED)


def label_of(name: str) -> str:
    return WHERE_DECIDED_ROW if name == WHERE_DECIDED else field_named(name).label


def carried(record: Record, act: Act) -> Fields:
    """The fields that `act` carries over, as stored. Imported ones may hold any JSON."""
    fields = record.fields | {"review_on": record.review_on and record.review_on.isoformat()}
    if act is not Act.TAKE_OVER:
        fields["owner"] = fields.get("owner") or record.owner
    if act is Act.REPLACE and record.type != "proposal":  # the new one was decided elsewhere
        fields["context"] = with_where_decided(fields.get("context"), "")
    soon = record.project.today() + timedelta(REVIEW_NOTICE_DAYS)
    is_near = record.review_on and record.review_on <= soon
    if is_near and act in Act.REPLACE | Act.TAKE_OVER:  # or the new one would need a review at once
        del fields["review_on"]
    return {
        name: value
        for name, value in fields.items()
        if act in field_named(name).carried_on and _has_value(name, value)
    }


def _has_value(name: str, value: object) -> bool:
    # An empty confidence says that none was given, and must not turn into the default.
    return name == "confidence" or name not in FIELDS or value not in (None, "", [], {})
