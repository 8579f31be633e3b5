"""Builds new entries from drafts, validates their links, and retires entries."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.utils.dateformat import format as format_date

from decisions.errors import BadInput, NotFound, Stale, validated
from decisions.ledger import payloads
from decisions.ledger.append import append
from decisions.ledger.dates import day_of
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import Act, carried
from decisions.ledger.identity import current_named, current_of, reinstated_as
from decisions.ledger.ids import is_ours
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import find, find_all, latest_version, successors_of
from decisions.ledger.payloads import Fields, texts
from decisions.models import Project, Record, Status

# Link kind: (the only entry type that may have it, the type that it must point at).
_LINK_TYPES = {
    "accepts": ("decision", "proposal"),
    "rejects": ("note", "proposal"),
    "reinstates": ("decision", "decision"),
    "would_supersede": ("proposal", "decision"),
    "completes": ("note", "task"),
    "serves": ("task", "requirement"),
    "depends_on": ("task", "task"),
}
_ENDING_LINKS = ("supersedes", "would_supersede", "accepts", "rejects", "completes")
# Links that a new version inherits even if their target is no longer in force.
_INHERITED_LINKS = ("amends", "rests_on")

_DATE_FORMAT = "j M Y"


def continuation(record: Record, act: Act, **changed: Any) -> Draft:
    """A draft for the record's next version, with the fields that `act` carries over."""
    inherited = carried(record, act)
    return validated(Draft, {"what": record.fields["what"]} | changed).inheriting(inherited)


def _current_ids(project: Project, names: list[str], kind: str) -> list[str]:
    """An imported log's own number, such as D-3, means that decision's current entry.

    One of our own ids means that very entry, so that acting on an outdated one is refused.
    """
    current = current_named(project, [name for name in names if not is_ours(name)])
    if kind in ("accepts", "rejects"):
        current = {name: now for name, now in current.items() if now.type == "proposal"}
    return [(current[name].id or name) if name in current else name for name in names]


def _with_current_ids(project: Project, draft: Draft) -> Draft:
    changed: Fields = {}
    for kind in draft.model_fields_set.intersection(payloads.LINK_FIELDS):
        names = texts(given := getattr(draft, kind))
        if (ids := _current_ids(project, names, kind)) != names:
            changed[kind] = ids if isinstance(given, list) else ids[0]
    return draft.model_copy(update=changed) if changed else draft


def with_carried(project: Project, draft: Draft) -> Draft:
    """Fills the draft's unset fields from the entry that it accepts or reinstates.

    A revised proposal keeps its owner.
    """
    draft = _with_current_ids(project, draft)
    for id, act in ((draft.accepts, Act.ACCEPT), (draft.reinstates, Act.REINSTATE)):
        if id and (former := find(project, id)):
            draft = draft.inheriting(carried(former, act))
    revised = find_all(project, draft.supersedes).values() if draft.type == "proposal" else ()
    for former in revised:
        if former.type == "proposal" and former.owner:
            draft = draft.inheriting({"owner": former.owner})
    return draft


@requires_lock
def compose(project: Project, draft: Draft) -> Fields:
    """The fields to append for a draft, with its date and links validated."""
    draft = _with_current_ids(project, draft)
    fields = draft.written()
    payloads.require_storable(fields)
    fields["timestamp"] = _timestamp(project, draft.timestamp)
    if draft.type == "proposal":
        _defer_replacements(project, fields)
    omits_supersedes = draft.accepts and "supersedes" not in draft.model_fields_set
    if omits_supersedes and (replaced := _proposed_targets(project, draft.accepts)):
        fields["supersedes"] = replaced
    links = payloads.links_of(fields)
    targets = find_all(project, [id for _, id in links])
    inherited = _inherited_links(draft, targets)
    for kind, id in links:
        if (kind, id) not in inherited:
            _check_link(kind, id, targets.get(id), draft.type)
    if former := targets.get(draft.reinstates or ""):
        _require_no_other_version(former, texts(fields.get("supersedes")))
    return fields


def _require_no_other_version(former: Record, replaced: list[str]) -> None:
    """An earlier wording can return only in place of the one that holds."""
    current = current_of(former)
    if current.status == Status.IN_FORCE and current.id not in replaced:
        raise Stale(f"{former.id} is still in force, reworded as {current.id}: start from that.")


def _proposed_targets(project: Project, id: str) -> list[str]:
    """The ids that a waiting proposal would replace. Raises Stale if one has left force."""
    proposal = find(project, id)
    if proposal is None or not proposal.is_live:
        return []
    ids = _current_ids(project, texts(proposal.fields.get("would_supersede")), "supersedes")
    for target in find_all(project, ids).values():
        if not target.is_live:
            latest = current_version(target)
            problem = (
                f"{id} would replace {target.id}, which has since been "
                f"{'retired' if target.status == Status.RETIRED else 'replaced'}."
            )
            raise Stale(
                f"{problem} Say in 'supersedes' what it replaces now"
                f"{f', such as {latest.id}' if latest else ''}, "
                "or send an empty list to replace nothing."
            ).on_pages(f"{problem} Accept it on its own page, which asks what it replaces now.")
    return ids


def current_version(record: Record) -> Record | None:
    """The live version of a record, following replacements and reinstatements."""
    seen = set()
    while not record.is_live and record.seq not in seen:
        seen.add(record.seq)
        record = reinstated_as(record) or latest_version(record)
    return record if record.is_live else None


def _inherited_links(draft: Draft, targets: dict[str, Record]) -> set[tuple[str, str]]:
    """Links copied from the entry that the draft continues. They are not validated again."""
    ids = (draft.accepts, draft.reinstates, *draft.supersedes)
    earlier = [targets[id].fields for id in ids if id in targets]
    links = {
        (kind, id) for old in earlier for kind in _INHERITED_LINKS for id in texts(old.get(kind))
    }
    inherited = draft.inherited()
    return links | {
        (kind, id) for kind in payloads.LINK_FIELDS for id in texts(inherited.get(kind))
    }


def _timestamp(project: Project, given: str) -> str:
    if not given:
        return project.today().isoformat()
    day = day_of(given, project.zone)
    if day is None:
        raise BadInput("is not a date: write it as YYYY-MM-DD.", field="timestamp")
    if day > project.today():
        raise BadInput(
            "is in the future: give the day on which it was decided. "
            f"Today is {project.today()} in this project's time zone, {project.timezone}.",
            field="timestamp",
        )
    return given


def _defer_replacements(project: Project, fields: Fields) -> None:
    """Moves a proposal's `supersedes` to `would_supersede`, since irp-capture would act on it."""
    named = fields.pop("supersedes", [])
    targets = find_all(project, named)
    for id in named:
        revises_proposal = id in targets and targets[id].type == "proposal"
        kind = "supersedes" if revises_proposal else "would_supersede"
        fields[kind] = list(dict.fromkeys([*texts(fields.get(kind)), id]))


def _check_link(kind: str, id: str, target: Record | None, own_type: str) -> None:
    if target is None:
        raise BadInput(f"names {id}, which is not in this project.", field=kind)
    target_types = {"supersedes": own_type, "milestone": "milestone"}
    source_type, target_type = _LINK_TYPES.get(kind, (own_type, target_types.get(kind, "")))
    if kind == "reinstates" and own_type in payloads.PLAN_TYPES:  # such as a task that is reopened
        source_type = target_type = own_type
    if source_type != own_type:
        raise BadInput(f"belongs on a {source_type}, not on a {own_type}.", field=kind)
    if target_type and target.type != target_type:
        raise BadInput(f"must name a {target_type}, but {id} is a {target.type}.", field=kind)
    if kind in _ENDING_LINKS or kind == "amends":
        require_live(target)
    if kind == "reinstates" and target.is_live:
        refusal = Stale(f"names {id}, which is still in force.", field="reinstates")
        raise refusal.on_pages(f"{id} is still in force, so there is nothing to reinstate.")
    if kind == "reinstates" and (reinstated := reinstated_as(target)):
        raise Stale(f"{id} has already been reinstated as {reinstated.id}: start from that.")


def require_live(record: Record) -> None:
    if record.is_live:
        return
    if record.status == Status.SUPERSEDED and (successors := successors_of(record)):
        replaced = f"{record.id} has already been replaced by {successors[0]}"
        latest = latest_version(record)
        if latest.seq != record.seq and latest.key != successors[0]:
            replaced += f", and the latest version is {latest.id}"
        raise Stale(f"{replaced}: start from that.")
    status = record.get_status_display().lower()
    raise Stale(f"{record.id} is already {status}, so it cannot be changed.")


@requires_lock
def retirement(project: Project, record: Record, *, reason: str, source: str) -> Fields:
    if not reason.strip():
        raise BadInput("is required: say why it no longer holds.", field="reason")
    require_live(record)
    return {
        "type": "retirement",
        "id": record.id,
        "reason": reason.strip(),
        "timestamp": project.today().isoformat(),
        "source": source,
    }


def retire(project: Project, id: str, *, reason: str, user: User | None, source: str) -> Record:
    with locked(project):
        record = find(project, _current_ids(project, [id], "retires")[0])
        if record is None:
            raise NotFound(f"{id} is not in this project.")
        line = retirement(project, record, reason=reason, source=source)
        return append(project, [line], user=user)[0]


def record_draft(project: Project, draft: Draft, *, user: User | None) -> Record:
    """Record without a check. For notes; decisions go through `conflicts.capture`."""
    with locked(project):
        return append(project, [compose(project, draft)], user=user)[0]


def dating_notices(project: Project, fields: Fields) -> list[str]:
    """Warns if a draft or an entry is dated before an entry that it replaces."""
    ids = [*texts(fields.get("supersedes")), *texts(fields.get("would_supersede"))]
    return predating_notices(fields["timestamp"], find_all(project, ids).values())


def predating_notices(timestamp: str, replaced: Iterable[Record]) -> list[str]:
    notices = []
    for record in replaced:
        day, earlier = day_of(timestamp, record.project.zone), record.decided_on
        if day and earlier and day < earlier:
            notices.append(
                f"This is dated {format_date(day, _DATE_FORMAT)}, before {record.id}, "
                f"which it replaces and which is dated {format_date(earlier, _DATE_FORMAT)}. "
                "Looking back, that one will seem never to have been in force."
            )
    return notices
