"""Turns new entries, imports and undos into webhook events."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.template.defaultfilters import pluralize
from django.urls import reverse

from decisions.ledger import payloads
from decisions.ledger.chain import head_of
from decisions.ledger.lookup import find_briefs
from decisions.models import Project, Record
from decisions.notifications.webhooks.outbox import Event, add_topic, announce, listening

# By the type of an entry: the name of its event, and the label in the event's text.
_NEW = {
    "decision": ("decision.recorded", "Decided"),
    "proposal": ("proposal.recorded", "Proposed"),
}
# The same, by what a new entry does to an earlier one, and the type of that one.
_CHANGED = {
    ("supersedes", "decision"): ("decision.replaced", "Replaced"),
    ("retires", "decision"): ("decision.retired", "Retired"),
    ("corrects", "decision"): ("decision.corrected", "Corrected"),
    ("accepts", "proposal"): ("proposal.accepted", "Proposal accepted"),
    ("approve", "proposal"): ("proposal.approved", "Approval given"),
    ("object", "proposal"): ("proposal.objected", "Objection raised"),
    ("rejects", "proposal"): ("proposal.rejected", "Proposal rejected"),
    ("supersedes", "proposal"): ("proposal.replaced", "Proposal replaced"),
    ("retires", "proposal"): ("proposal.withdrawn", "Proposal withdrawn"),
    ("corrects", "proposal"): ("proposal.corrected", "Proposal corrected"),
}
_NAMES = [name for name, _ in (*_NEW.values(), *_CHANGED.values())]
_NAMES += ["decision.handed_over", "decision.bulk_corrected"]

add_topic("decisions", *(name for name in _NAMES if name.startswith("decision.")))
add_topic("proposals", *(name for name in _NAMES if name.startswith("proposal.")))
add_topic("imports", "import.finished", "import.undone")


def announce_entries(project: Project, records: Sequence[Record] | None, **signal: Any) -> None:
    """An import or a rebuild has no `records`."""
    if records and listening(project):
        for record in records:
            announce(project, *_events_of(project, record))


def announce_import(project: Project, after: int, **signal: Any) -> None:
    if listening(project):
        _summarise(project, "import.finished", "Imported", head_of(project).seq - after)


def announce_undo(project: Project, entries: int) -> None:
    _summarise(project, "import.undone", "Undid an import of", entries)


def _summarise(project: Project, name: str, verb: str, entries: int) -> None:
    text = f"{verb} {entries:,} entr{pluralize(entries, 'y,ies')}."
    path = reverse("decisions", args=[project.slug])
    announce(project, Event(name, text, path, {"count": entries}))


def _events_of(project: Project, record: Record) -> Iterator[Event]:
    if payloads.is_unconfirmed(record.fields):
        return
    verdict = payloads.text(record.fields.get("verdict"))
    links = [
        (verdict if kind == payloads.SIGN_OFF_LINK else kind, id)
        for kind, id in payloads.links_of(record.fields)
    ]
    earlier = find_briefs(project, [id for _, id in links])
    changes = [
        (_CHANGED[kind, earlier[id].type], earlier[id])
        for kind, id in links
        if id in earlier and (kind, earlier[id].type) in _CHANGED
    ]
    common = {"recorded_by": record.entry.recorded_by}
    if record.type in _NEW:
        name, label = _NEW[record.type]
        replaced = [each.title for (event, _), each in changes if event == "decision.replaced"]
        text = f"{label}: {record.title} ({record.id})"
        text += "".join(f", replacing “{title}”" for title in replaced)
        yield Event(name, text, record.get_absolute_url(), common | _entry_data(record))
    for (name, label), target in changes:
        data = common | _entry_data(target) | {"cause": record.fields}
        yield Event(name, f"{label}: {target.title} ({target.id})", target.get_absolute_url(), data)


def _entry_data(record: Record) -> dict[str, Any]:
    return {"id": record.id, "seq": record.seq, "entry": record.fields}
