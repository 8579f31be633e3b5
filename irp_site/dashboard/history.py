"""A decision's history: everything that happened to any of its entries, with who and when."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from decisions.accounts.people import Roster
from decisions.formatting import format_day, listed, moment, shortened
from decisions.ledger.correction_entries import Change, changes_of, changes_to, edited_by
from decisions.ledger.dates import written_day_of
from decisions.ledger.fields import CORRECTABLE, label_of
from decisions.ledger.identity import proposer_of
from decisions.ledger.payloads import (
    VERDICT_SOURCE,
    Fields,
    as_correctable,
    stated_confidence,
    text,
    texts,
)
from decisions.models import Record, Status
from decisions.templatetags.ledger import decided
from decisions.web.markdown import Prose
from decisions.web.rows import recorder_of
from irp_site.dashboard.lineage import Action
from irp_site.dashboard.related_entries import RelatedEntries

_CHARS_SHOWN = 2_000
_CHARS_BEFORE_A_CHANGE = 200
_SHORT_CHARS = 40
# In place of the questions that the form asks.
_LABELS = {"what": "Statement", "why": "Reason"}
# Changing only these puts no mistake right, so it is not called a correction.
_PROPERTIES = {"owner": "owner", "domain": "domain", "tags": "tags", "review_on": "review day"}
# The ledger starts a verdict's text with the conflict's id. The page has a link instead.
_CONFLICT_PREFIX = re.compile(r"CONFLICT-([0-9]{1,9}): ")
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

    @property
    def is_short(self) -> bool:
        """Whether it is shown in one line. The statement never is: the heading has it."""
        longest = max(len(self.before.text), len(self.after.text))
        return longest <= _SHORT_CHARS and self.label != _LABELS["what"]


class Event(NamedTuple):
    entry: Record  # the one that records it
    verb: str
    text: str = ""  # the reason or the note, in Markdown
    changes: Sequence[FieldChange] = ()
    successor: Record | None = None

    @property
    def is_rejection(self) -> bool:
        return self.verb in ("Rejected", "Withdrawn")


class ShownEvent(NamedTuple):
    """An event, ready for the template."""

    event: Event
    anchor: str
    who: str
    when: str
    url: str  # of an entry that has a page of its own
    remarks: list[str]
    conflict: int  # the number of the conflict whose verdict this is, or 0
    said: str
    short_changes: list[FieldChange]
    long_changes: list[FieldChange]
    kind: str = "event"


def history_of(
    related: RelatedEntries, actions: Iterable[Action], names: Mapping[int, str]
) -> list[Event]:
    """Oldest first. `names` are the members' full names, by account."""
    record, versions = related.record, related.versions
    if target := edited_by(record):  # a correction's own page shows only what it changed
        return [_edit_event(each) for each in changes_to(target) if each.edit.seq == record.seq]
    undos = {version.left_at for version in versions if version.status == Status.UNDONE}
    events = [
        *_version_events(versions),
        *(Event(related.at(seq), "Import undone") for seq in undos),
        *map(_edit_event, related.changes),
        *_sign_off_events(related.loaded.lines, names),
        *_action_events(actions, proposer_of(versions[0])),
    ]
    return sorted(events, key=lambda event: event.entry.seq)


def show_event(
    event: Event, related: RelatedEntries, roster: Roster | None, prose: Prose
) -> ShownEvent:
    record, zone = event.entry, related.project.zone
    entry, remarks = record.entry, []
    if not (record.first_seq or event.successor) and record.owner not in ("", entry.recorded_by):
        owner = roster.full_names(record.owner) if roster else record.owner
        remarks.append(f"on behalf of “{shortened(owner, _SHORT_CHARS)}”")
    if record.seq in related.imported:
        remarks.append("in an import")
    if record.decided_on not in (None, entry.recorded_at.astimezone(zone).date()):
        remarks.append(f"dated {decided(record)}")
    said, conflict = event.text, 0
    is_verdict = record.fields["source"] == VERDICT_SOURCE and record.seq not in related.imported
    if is_verdict and (prefix := _CONFLICT_PREFIX.match(said)):
        said, conflict = said[prefix.end() :], int(prefix[1])
    changes = [_with_full_names(each, roster) for each in event.changes]
    return ShownEvent(
        event,
        anchor=f"entry-{record.seq}",
        who=recorder_of(entry, roster),
        when=moment(entry.recorded_at, zone),
        url="" if record.first_seq else record.get_absolute_url(),
        remarks=remarks,
        conflict=conflict,
        said=prose.render(said) if said else "",
        short_changes=[each for each in changes if each.is_short],
        long_changes=[each for each in changes if not each.is_short],
    )


def _with_full_names(change: FieldChange, roster: Roster | None) -> FieldChange:
    if roster is None or change.label != label_of("owner"):
        return change
    before, after = roster.full_names(change.before.text), roster.full_names(change.after.text)
    return change if before == after else _diff(change.label, before, after)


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


def _edit_event(change: Change) -> Event:
    edit = change.edit
    names = list(changes_of(edit.fields))
    if edit.type != "correction":
        verb = "Confirmed as still holding"
    elif names and all(name in _PROPERTIES for name in names):
        verb = f"{listed([_PROPERTIES[name] for name in names])} changed".capitalize()
    else:
        verb = "Corrected"
    return Event(
        edit,
        verb,
        text(edit.fields.get("reason")),
        _differences(names, change.before, change.after, edit),
    )


def _sign_off_events(lines: Iterable[Record], names: Mapping[int, str]) -> Iterator[Event]:
    named: dict[int, str] = {}
    for line in lines:
        fields = line.fields
        if line.type == "approval":
            verb = "Approved" if fields["verdict"] == "approve" else "Objected to"
            yield Event(line, verb, text(fields.get("comment")))
            continue
        former, named = named, dict(zip(fields["accounts"], fields["users"], strict=True))
        if added := [names.get(pk, name) for pk, name in named.items() if pk not in former]:
            yield Event(line, f"Sent to {', '.join(added)} for approval")
        if removed := [names.get(pk, name) for pk, name in former.items() if pk not in named]:
            yield Event(line, f"{', '.join(removed)} taken off the approvers")


def _action_events(actions: Iterable[Action], proposer: int | None) -> Iterable[Event]:
    order = list(_ACTION_VERBS)
    events: dict[int, Event] = {}
    for kind, entry, successor in sorted(actions, key=lambda action: order.index(action.kind)):
        said = "" if entry.first_seq else _remark_text(entry)
        is_withdrawal = kind == "rejects" and proposer and entry.entry.user_id == proposer
        verb = "Withdrawn" if is_withdrawal else _ACTION_VERBS[kind]
        events.setdefault(entry.seq, Event(entry, verb, said, successor=successor))
    return events.values()


def _remark_text(remark: Record) -> str:
    parts = (remark.fields["what"], remark.fields["why"], text(remark.fields.get("reason")))
    return "\n\n".join(filter(None, parts))


def _differences(
    names: Iterable[str], before: Fields, after: Fields, record: Record
) -> list[FieldChange]:
    zone = record.project.zone
    before, after = as_correctable(before), as_correctable(after)
    changed = (name for name in names if before.get(name) != after.get(name))
    pairs = ((n, _field_text(n, before, zone), _field_text(n, after, zone)) for n in changed)
    return [_diff(_LABELS.get(n) or label_of(n), old, new) for n, old, new in pairs if old != new]


def _field_text(name: str, fields: Fields, zone: tzinfo) -> str:
    if name == "confidence":
        return stated_confidence(fields.get(name))
    content = ", ".join(texts(fields.get(name)))
    day = written_day_of(content, zone) if name in ("timestamp", "review_on") else None
    return format_day(day) if day else content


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
