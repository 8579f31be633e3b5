"""Sets the owner, domain or review day of several decisions at once, and undoes that.

Each decision gets an ordinary correction, and all are appended in one write. No wording changes,
so the conflict check does not run.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import Enum

from django.contrib.auth.models import User
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.text import get_text_list

from decisions.accounts.people import Roster
from decisions.errors import BadInput, validated
from decisions.ledger.append import append, name_of
from decisions.ledger.correction_entries import Change, changes_to, edited_by, target_of
from decisions.ledger.corrections import (
    Correction,
    correction_line,
    differences,
    is_correctable,
    restoring_line,
)
from decisions.ledger.lock import locked
from decisions.ledger.lookup import at_positions
from decisions.ledger.payloads import Fields, with_changes
from decisions.ledger.protection import domains_changed
from decisions.models import Notification, Project, Record, Webhook
from decisions.notifications.inbox import clear, notify, who
from decisions.notifications.webhooks.outbox import Event, announce, unannounced
from decisions.projects import domain_spelling

MOST_ENTRIES = 30  # one page of the list
FIELD_NAMES = {"owner": "owner", "domain": "domain", "review_on": "review day"}


class Skip(Enum):
    """Why an entry was left as it is."""

    UNCHANGED = "already set that way"
    ENDED = "no longer in force or waiting"
    EDITED = "changed in the meantime"
    PROTECTED = "moving into or out of a protected domain needs approval, one decision at a time"


@dataclass
class Outcome:
    changed: list[Record] = field(default_factory=list)
    skipped: dict[Skip, list[Record]] = field(default_factory=lambda: defaultdict(list))
    corrections: range = range(0)  # their positions, which `undo_edit` takes


def edit_entries(
    project: Project,
    seqs: Sequence[int],
    *,
    user: User,
    seen_at: int,
    owner: str = "",
    domain: str = "",
    review_on: date | None = None,
) -> Outcome:
    """Sets the values that are given. `seen_at` is the ledger's head when the user saw the list."""
    _require_within_limit(seqs := sorted(set(seqs)))
    if review_on and review_on < project.today():
        raise BadInput("has passed. Choose a later day.", field="review_on")
    with locked(project):
        roster, outcome, lines = Roster(project), Outcome(), []
        member = roster.member_named(owner)
        given = {
            "owner": member.get_username() if member else owner.strip(),
            "domain": domain_spelling(project, domain),
            "review_on": review_on and review_on.isoformat(),
        }
        if not (wanted := {name: value for name, value in given.items() if value}):
            raise BadInput("Fill in an owner, a domain or a review day.")
        records = _entries_at(project, seqs)
        unseen = [
            change
            for change in changes_to(*records)
            if change.edit.seq > seen_at and change.edit.entry.user_id != user.pk
        ]
        for record in records:
            changes = _not_yet_set(record, wanted, roster)
            if skip := _reason_to_skip(record, changes, unseen):
                outcome.skipped[skip].append(record)
            else:
                lines.append(correction_line(record, validated(Correction, changes), source="web"))
                outcome.changed.append(record)
        outcome.corrections = _record(project, lines, user)
        if member:
            _notify_new_owner(member, outcome, lines, user)
    return outcome


def undo_edit(project: Project, corrections: range, *, user: User) -> Outcome:
    """Gives each entry the values that it had before the user's correction at these positions."""
    _require_within_limit(corrections)
    with locked(project):
        targets = {
            edit.seq: _target_of_own(edit, user) for edit in _entries_at(project, corrections)
        }
        history = list(changes_to(*targets.values()))
        outcome, lines = Outcome(), []
        for change in (each for each in history if each.edit.seq in targets):
            record = targets[change.edit.seq]
            earlier = {name: change.before.get(name) or None for name in _names_in(change)}
            changes = differences(record.fields, earlier)
            later = [each for each in history if each.edit.seq > change.edit.seq]
            if skip := _reason_to_skip(record, changes, later):
                outcome.skipped[skip].append(record)
            else:
                lines.append(restoring_line(record, changes, source="web"))
                outcome.changed.append(record)
        outcome.corrections = _record(project, lines, user)
        if lines:
            clear(project, topic=_topic(corrections), kinds=[Notification.Kind.REPLACED])
    return outcome


def _require_within_limit(seqs: Sequence[int]) -> None:
    if not seqs:
        raise BadInput("Select at least one decision.")
    if len(seqs) > MOST_ENTRIES:
        raise BadInput(f"You can change at most {MOST_ENTRIES} decisions at a time.")


def _entries_at(project: Project, seqs: Sequence[int]) -> list[Record]:
    if len(records := at_positions(project, seqs)) < len(seqs):
        raise BadInput("Some of these are not in this project. Select them again.")
    return records


def _target_of_own(edit: Record, user: User) -> Record:
    is_own = edit.is_edit and edit.type == "correction" and edit.entry.user_id == user.pk
    can_undo = is_own and edit.fields["changes"].keys() <= FIELD_NAMES.keys()
    if can_undo and (record := edited_by(edit)):
        return record
    raise BadInput("You can undo only your own change of an owner, a domain or a review day.")


def _names_in(change: Change) -> list[str]:
    return list(change.edit.fields["changes"])


def _not_yet_set(record: Record, wanted: Fields, roster: Roster) -> Fields:
    """An owner may be written under another name, and a domain may come from a tag."""
    is_set = {
        "owner": roster.people_in(record.owner) == roster.people_in(wanted.get("owner", "")),
        "domain": record.domain.casefold() == wanted.get("domain", "").casefold(),
        "review_on": str(record.review_on) == wanted.get("review_on"),
    }
    return {name: value for name, value in wanted.items() if not is_set[name]}


def _reason_to_skip(record: Record, changes: Fields, unseen: Sequence[Change]) -> Skip | None:
    """`unseen` are the edits, of any entry, that the user did not know of."""
    if not is_correctable(record):
        return Skip.ENDED
    if not changes:
        return Skip.UNCHANGED
    for change in unseen:
        is_same_entry = target_of(change.edit.fields).key == record.key
        if is_same_entry and {"what", *changes}.intersection(_names_in(change)):
            return Skip.EDITED
    if domains_changed(record.project, record.fields, with_changes(record.fields, changes)):
        return Skip.PROTECTED
    return None


def _record(project: Project, lines: Sequence[Fields], user: User) -> range:
    """Appends the corrections, and returns their positions. Slack gets one message for all."""
    if not lines:
        return range(0)
    with unannounced(Webhook.Format.SLACK):
        records = append(project, lines, user=user)
    names = [name for name in FIELD_NAMES if any(name in line["changes"] for line in lines)]
    text = f"{name_of(user)} changed the {described(names)} of {counted(len(lines))}."
    data = {"count": len(lines), "fields": names, "recorded_by": name_of(user)}
    url = reverse("decisions", args=[project.slug])
    announce(project, Event("decision.bulk_corrected", text, url, data, "decision.corrected"))
    return range(records[0].seq, records[-1].seq + 1)


def _notify_new_owner(owner: User, outcome: Outcome, lines: Sequence[Fields], actor: User) -> None:
    if ids := [line["about"] for line in lines if "owner" in line["changes"]]:
        project = outcome.changed[0].project
        notify(
            [owner],
            project=project,
            kind=Notification.Kind.REPLACED,
            entries=ids,
            text=f"{who(actor)} made you the owner of {counted(len(ids))}.",
            url=reverse("decisions", args=[project.slug], query={"owner": owner.get_username()}),
            actor=actor,
            topic=_topic(outcome.corrections),
        )


def _topic(corrections: range) -> str:
    return f"handover:{corrections.start}"


def described(names: Sequence[str]) -> str:
    """Such as "owner and review day"."""
    return str(get_text_list([FIELD_NAMES[name] for name in names], "and"))


def counted(count: int) -> str:
    return f"{count} decision{pluralize(count)}"
