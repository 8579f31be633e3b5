"""A decision's history: everything that happened to any of its entries, with who and when."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from django.utils.dateformat import format as format_date

from decisions.ledger.correction_entries import Change, changes_of, changes_to
from decisions.ledger.dates import written_day_of
from decisions.ledger.fields import CORRECTABLE, label_of
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import Fields, as_correctable, text, texts
from decisions.ledger.sign_off import imported_among, lines_about
from decisions.models import Record, Status
from irp_site.dashboard.lineage import Action

_CHARS_SHOWN = 2_000
_CHARS_BEFORE_A_CHANGE = 200
_TOKEN = re.compile(r"\w+|\W")

# Each version has its own day, which its event shows.
_COMPARED = [name for name in CORRECTABLE if name != "timestamp"]
# By kind of link. An entry that has several of them is shown once, as the first.
_ACTION_VERBS = {
    "supersedes": "Replaced",
    "retires": "Retired",
    "rejects": "Rejected",
    "completes": "Marked as done",
    "about": "Note",
}


class Side(NamedTuple):
    text: str
    spans: list[tuple[int, int]]  # what the other side lacks


class FieldChange(NamedTuple):
    label: str
    before: Side
    after: Side


class Event(NamedTuple):
    entry: Record  # the one that records it
    verb: str
    text: str = ""  # the reason or the note, in Markdown
    changes: Sequence[FieldChange] = ()
    successor: Record | None = None
    is_imported: bool = False

    @property
    def is_backdated(self) -> bool:
        entry = self.entry
        recorded_on = entry.entry.recorded_at.astimezone(entry.project.zone).date()
        return entry.decided_on not in (None, recorded_on)


def history_of(versions: Sequence[Record], actions: Iterable[Action]) -> list[Event]:
    """Oldest first. The number of queries does not depend on the number of events."""
    events = [
        *_version_events(versions),
        *_undo_events(versions),
        *map(edit_event, changes_to(*versions)),
        *_sign_off_events(versions),
        *_action_events(actions),
    ]
    imported = imported_among(versions[0].project, {event.entry.seq for event in events})
    events.sort(key=lambda event: event.entry.seq)
    return [event._replace(is_imported=event.entry.seq in imported) for event in events]


def _version_events(versions: Sequence[Record]) -> Iterator[Event]:
    first = versions[0]
    yield Event(first, "Proposed" if first.type == "proposal" else "Recorded")
    for former, version in pairwise(versions):
        changes = _differences(_COMPARED, former.fields, version.recorded_fields, version)
        # An acceptance fills in the owner, which is no news.
        changes = [each for each in changes if each.before.text or each.label != label_of("owner")]
        yield Event(version, _verb_for(former, version), changes=changes)


def _verb_for(former: Record, version: Record) -> str:
    reinstated = texts(version.fields.get("reinstates"))
    if former.status == Status.UNDONE and former.left_at < version.seq:
        return "Recorded again"
    if set(reinstated) & set(texts(version.fields.get("supersedes"))):
        return "Restored"  # the copy that an undone import leaves
    if version.type == "proposal":
        return "Proposed again" if reinstated or former.type != "proposal" else "Revised"
    if reinstated:
        return "Reopened" if former.status == Status.DONE else "Reinstated"
    return "Accepted" if former.type == "proposal" else "Revised"


def _undo_events(versions: Sequence[Record]) -> list[Event]:
    seqs = sorted({version.left_at for version in versions if version.status == Status.UNDONE})
    return [Event(undo, "Import undone") for undo in briefs_at(versions[0].project, seqs)]


def edit_event(change: Change) -> Event:
    edit = change.edit
    return Event(
        edit,
        "Corrected" if edit.type == "correction" else "Confirmed as still holding",
        text(edit.fields.get("reason")),
        _differences(changes_of(edit.fields), change.before, change.after, edit),
    )


def _sign_off_events(versions: Sequence[Record]) -> Iterator[Event]:
    named: dict[int, str] = {}
    for line in lines_about([version for version in versions if version.type == "proposal"]):
        fields = line.fields
        if line.type == "approval":
            verb = "Approved" if fields["verdict"] == "approve" else "Objected to"
            yield Event(line, verb, text(fields.get("comment")))
            continue
        former, named = named, dict(zip(fields["accounts"], fields["users"], strict=True))
        if added := [name for pk, name in named.items() if pk not in former]:
            yield Event(line, f"Sent to {', '.join(added)} for sign-off")
        if removed := [name for pk, name in former.items() if pk not in named]:
            yield Event(line, f"{', '.join(removed)} taken off the approvers")


def _action_events(actions: Iterable[Action]) -> Iterable[Event]:
    order = list(_ACTION_VERBS)
    events: dict[int, Event] = {}
    for kind, entry, successor in sorted(actions, key=lambda action: order.index(action.kind)):
        said = "" if entry.first_seq else _remark_text(entry)
        events.setdefault(entry.seq, Event(entry, _ACTION_VERBS[kind], said, successor=successor))
    return events.values()


def _remark_text(remark: Record) -> str:
    parts = (remark.fields["what"], remark.fields["why"], text(remark.fields.get("reason")))
    return "\n\n".join(filter(None, parts))


def _differences(
    names: Iterable[str], before: Fields, after: Fields, record: Record
) -> list[FieldChange]:
    zone = record.project.zone
    pairs = ((n, _field_text(n, before, zone), _field_text(n, after, zone)) for n in names)
    return [_diff(label_of(name), old, new) for name, old, new in pairs if old != new]


def _field_text(name: str, fields: Fields, zone: tzinfo) -> str:
    content = ", ".join(texts(as_correctable(fields).get(name)))
    day = written_day_of(content, zone) if name in ("timestamp", "review_on") else None
    return format_date(day, "j M Y") if day else content


def _diff(label: str, before: str, after: str) -> FieldChange:
    before, after = _excerpts(before, after)
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    return FieldChange(
        label,
        Side(before, [_span(old, first, last) for _, first, last, _, _ in edits]),
        Side(after, [_span(new, first, last) for _, _, _, first, last in edits]),
    )


def _excerpts(before: str, after: str) -> list[str]:
    """Of long texts, the part from just before their first difference."""
    if max(len(before), len(after)) <= _CHARS_SHOWN:
        return [before, after]
    differing = (
        at for at, (one, other) in enumerate(zip(before, after, strict=False)) if one != other
    )
    start = max(0, next(differing, min(len(before), len(after))) - _CHARS_BEFORE_A_CHANGE)
    end = start + _CHARS_SHOWN
    return [
        "…" * (start > 0) + content[start:end] + "…" * (len(content) > end)
        for content in (before, after)
    ]


def _span(tokens: list[str], first: int, last: int) -> tuple[int, int]:
    return sum(map(len, tokens[:first])), sum(map(len, tokens[:last]))
