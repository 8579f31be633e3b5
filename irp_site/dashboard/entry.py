"""A decision's page: its text, actions, properties, sign-off, conflicts and activity."""

import heapq
import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from conflicts.models import Conflict, Evidence
from conflicts.proposals.sign_off.approvals import can_name_approvers
from conflicts.proposals.submission import REVISED_AS
from decisions.accounts.access import Access, Level
from decisions.accounts.people import Roster, full_name, signed_name
from decisions.comments.threads import thread_of_entry
from decisions.comments.views import ShownComment, thread_context
from decisions.errors import NotFound
from decisions.formatting import format_day, shortened
from decisions.ledger import lookup, payloads
from decisions.ledger.correction_entries import CORRECTABLE_TYPES, edited_by
from decisions.ledger.fields import label_of
from decisions.ledger.identity import by_number, proposer_of
from decisions.ledger.payloads import PLAN_TYPES, Fields, key_of, owner_of, text, texts, wording_of
from decisions.ledger.sign_off import SignOff, proposal_behind, sign_off_of
from decisions.models import Project, Record, Status
from decisions.queries import prepared
from decisions.templatetags.ledger import decided
from decisions.web.context import lookups_of
from decisions.web.guards import project_page
from decisions.web.markdown import Prose
from decisions.web.rows import owner_names, recorder_of
from irp_site.dashboard.history import ShownEvent, history_of, show_event
from irp_site.dashboard.lineage import Relations, latest_replacement, lineage_of, relations_of
from irp_site.dashboard.related_entries import RelatedEntries, load_versions

_NUMBER = re.compile(r"#?([0-9]{1,9})/?")
_WORD = re.compile(r"[^\W_]+")

_MAX_CONFLICTS = 50
# Older events are folded away.
_EVENTS_SHOWN = 20
# A longer statement is set in smaller type.
_HEADLINE_CHARS = 140
_QUOTED_CHARS = 160
_PLAN_FACTS = ("due", "capacity_days", "priority", "effort_days", "category")
_DAY_LABELS = {"decision": "Decided", "proposal": "Proposed"}


def record_by_id(project: Project, id: str) -> Record:
    """`id` comes from an address, and may also be a decision's number."""
    record = lookup.find(project, id) or lookup.find(project, id.rstrip("/"))
    if record is None and (number := _NUMBER.fullmatch(id)):
        record = by_number(project, int(number[1]))
    if record is None:
        raise NotFound(f"{id} is not in this project.")
    return record


@project_page(Level.PUBLIC)
def entry_by_id(request: HttpRequest, access: Access, id: str) -> HttpResponse:
    return redirect(record_by_id(access.project, id))


@project_page(Level.PUBLIC)
def entry_page(request: HttpRequest, access: Access, seq: int) -> HttpResponse:
    """A decision's page is at the position of its first entry, and shows its current one."""
    project, versions = access.project, load_versions(access.project, seq)
    if versions[0].first_seq not in (0, seq):
        return redirect(versions[0])
    conflicts = _conflicts_of(versions, access)
    related = RelatedEntries(versions, also=(seq for each in conflicts for seq in each.pair))
    record, roster = related.record, lookups_of(request).roster
    names = {member.pk: full_name(member) for member in roster.members} if roster else {}
    proposal = proposal_behind(record, related.loaded)
    sign_off = sign_off_of(proposal, related.loaded) if proposal else None
    relations = relations_of(related, sign_off.request if sign_off else None)
    latest = latest_replacement(record, relations.successor)
    events = history_of(related, relations.actions, names)
    why = record.fields["why"] or text(record.fields.get("reason"))
    body = text(record.fields.get("body"))
    written = [record.title, why, body, *(event.text for event in events)]
    prose = Prose(project, written, seq=record.first_seq)
    history = [show_event(event, related, roster, prose) for event in events]
    panel = _sign_off_panel(related, sign_off, access, roster) if sign_off else {}
    same_id = related.holders(record.key) if record.type != "retirement" else []
    # Whoever imported a rejection did not make it.
    made_here = (each for each in history if each.event.entry.seq not in related.imported)
    rejections = [each for each in made_here if each.event.is_rejection]
    is_rejected = record.status == Status.REJECTED
    context: dict[str, Any] = {
        "record": record,
        "title": prose.shorten_ids(record.title),
        "number": f"#{record.number}" if record.number and not relations.request else "",
        "is_long": len(record.title) > _HEADLINE_CHARS,
        "asks": relations.request,
        "successor": relations.successor,
        "latest": latest,
        "replaced": relations.replaced,
        "waiting_requests": relations.waiting_requests,
        "rejection": rejections[-1] if is_rejected and rejections else None,
        "ask_again_url": _ask_again_url(record, sign_off, relations) if is_rejected else "",
        "revision": _revision_of(record, relations) if is_rejected else None,
        "is_proposer": access.user and access.user.pk == proposer_of(versions[0]),
        "same_id": [each for each in same_id if each not in versions],
        "may_act": access.can_contribute and _can_be_acted_on(record),
        "is_correctable": record.type in CORRECTABLE_TYPES and record.is_live,
        "is_planned": record.type in PLAN_TYPES,
        "sign_off": panel,
        "lineage": lineage_of(related, relations, latest),
        "edited": edited_by(record),
        "subject": related.holder(key_of(record.fields["about"])) if record.is_sign_off else None,
        "earlier_history": history[:-_EVENTS_SHOWN],
        **_text_of(related, prose, why, body),
        **_properties(related, sign_off, roster),
        **_conflict_rows(conflicts, related, access),
    }
    if access.is_member:
        context |= thread_context(request, thread_of_entry(record, versions))
    context["activity"] = list(
        heapq.merge(history[-_EVENTS_SHOWN:], context.get("comments", ()), key=_happened_at)
    )
    return render(request, "dashboard/entry.html", context)


def _can_be_acted_on(record: Record) -> bool:
    is_bookkeeping = record.is_edit or record.is_sign_off or record.is_undo
    is_void = record.status in (Status.UNCONFIRMED, Status.UNDONE)
    return bool(record.id) and not (is_bookkeeping or is_void or record.type == "retirement")


def _revision_of(record: Record, relations: Relations) -> Record | None:
    """The proposal that was last made from this rejected one."""
    seqs = sorted(
        (each.entry.seq for each in relations.actions if each.kind == "about"), reverse=True
    )
    # Read again, because the page's own copies are abridged.
    notes = lookup.at_positions(record.project, seqs) if seqs else []
    ids = (text(note.fields.get(REVISED_AS)) for note in notes)
    id = next((id for id in ids if id and id != record.id), "")
    return lookup.find(record.project, id) if id else None


def _ask_again_url(record: Record, sign_off: SignOff | None, relations: Relations) -> str:
    """The form on which a rejected proposal or request can be made again, if there is one."""
    slug, request = record.project.slug, sign_off and sign_off.request
    if record.type != "proposal":
        return ""
    if not request:
        return reverse("propose", args=[slug], query={"revises": record.id})
    if request["act"] == "reinstate":
        return reverse("propose", args=[slug], query={"reinstates": request["id"]})
    target = relations.request and relations.request.record
    if not target or not target.is_live:
        return ""
    if request["act"] == "retire":
        return reverse("remark", args=[slug, target.seq, "retire"])
    return reverse("correct", args=[slug, target.seq])


def _happened_at(item: ShownEvent | ShownComment) -> datetime:
    if isinstance(item, ShownComment):
        return item.comment.created_at
    return item.event.entry.entry.recorded_at


def _text_of(related: RelatedEntries, prose: Prose, why: str, body: str) -> dict[str, Any]:
    record, fields = related.record, related.record.fields
    # In another tool's log, "#12" is more likely a ticket than a decision here.
    is_ours = not any("imported" in version.fields for version in related.versions)
    alternatives = texts(fields.get("alternatives"))
    if _is_in_body("\n".join(alternatives), fields):
        alternatives = []
    lists = {
        "Alternatives turned down": alternatives,
        "Limits": texts(fields.get("limits")),
        "Files": texts(fields.get("files")) if record.type in PLAN_TYPES else [],
    }
    has_reason = not (_is_in_body(why, fields) or record.is_edit or record.is_sign_off)
    return {
        "why": prose.render(why, link_numbers=is_ours) if why and has_reason else "",
        "lacks_reason": has_reason and not why and record.type in CORRECTABLE_TYPES,
        "body": prose.render_document(body, link_numbers=is_ours) if body else "",
        "lists": [(heading, items) for heading, items in lists.items() if items],
    }


def _is_in_body(content: str, fields: Fields) -> bool:
    """Whether the ADR's body, which the page shows in full, already contains this text.

    An ADR's reason and alternatives are extracted from its body. Markup is ignored.
    """
    if fields["source"] != "adr" or not (body := _WORD.findall(text(fields.get("body")).lower())):
        return False
    for line in content.lower().splitlines():
        words, rest = _WORD.findall(line), iter(body)
        whole = words[:-1] if line.endswith("…") else words
        if not all(word in rest for word in whole):
            return False
    return True


def _properties(
    related: RelatedEntries, sign_off: SignOff | None, roster: Roster | None
) -> dict[str, Any]:
    record, fields = related.record, related.record.fields
    facts = {_DAY_LABELS.get(record.type, "Dated"): decided(record)}
    first = next(each for each in related.versions if each.type == record.type)
    if 0 < first.day < record.day:  # it has come back since
        facts["First proposed" if record.type == "proposal" else "First decided"] = decided(first)
    if day := record.review_on:
        facts["Review on"] = format_day(day)
    if record.type in PLAN_TYPES:
        facts |= {label_of(name): text(fields.get(name)) for name in _PLAN_FACTS}
        facts["Priority"] = facts["Priority"].replace("wont", "won't").capitalize()
        facts["Type"] = record.type.capitalize()
    facts["Confidence"] = record.stated_confidence.capitalize()
    context = payloads.with_where_decided(fields.get("context"), "")
    rows = [
        *facts.items(),
        *(context if isinstance(context, dict) else {"Context": context}).items(),
    ]
    rows.append(("From", fields.get("source_ref")))
    stored = json.dumps(payloads.parse(record.entry.payload), indent=2, ensure_ascii=False)
    return {
        "facts": [(text(name), shortened(text(value), 600)) for name, value in rows if text(value)],
        "owner": _owner(related, sign_off, roster) if record.owner else None,
        "former_ids": [each.id for each in related.versions if each is not record and each.id],
        "stored": text(stored),
    }


class Owner(NamedTuple):
    names: list[str]
    named_by: str  # who typed the name, unless it stands for an act of that very account


def _owner(related: RelatedEntries, sign_off: SignOff | None, roster: Roster | None) -> Owner:
    record = related.record
    steps = [
        (each, each.recorded_fields if each.mended else each.fields) for each in related.versions
    ]
    steps += [(change.edit, change.after) for change in related.changes]
    setter, owner = record.entry, ""
    for step, fields in sorted(steps, key=lambda step: step[0].seq):
        if owner_of(fields) != owner:
            setter, owner = step.entry, owner_of(fields)
    person = roster.person_named(record.owner) if roster else None
    is_signed = record.owner == setter.recorded_by or bool(person and person.pk == setter.user_id)
    if sign_off and sign_off.approved:  # the last approval fills in its proposer or its approvers
        approvers = ", ".join(each.name for each in sign_off.approved)
        is_signed |= record.owner in (related.versions[0].entry.recorded_by, approvers)
    names = owner_names(record, roster, is_signed=is_signed)
    return Owner(names, "" if is_signed else recorder_of(setter, roster))


def _sign_off_panel(
    related: RelatedEntries, state: SignOff, access: Access, roster: Roster | None
) -> dict[str, Any]:
    record, is_open = related.record, related.record.status == Status.PROPOSED
    members = {member.pk: signed_name(member) for member in roster.members} if roster else {}
    account = access.user.pk if access.user else None
    own = state.approver(account) if is_open and account in members else None
    wording = wording_of(state.proposal.fields)
    return {
        "state": state,
        "is_open": is_open,
        "imported": [line for line in related.sign_off_lines if line.seq in related.imported],
        "may_name": is_open
        and can_name_approvers(access, state)
        and (state.lines or len(members) > 1),
        "rows": [
            (each, members.get(each.account, each.name), members and each.account not in members)
            for each in state.approvers
        ],
        "is_overdue": is_open and state.decide_by and state.decide_by < access.project.today(),
        "is_reworded": state.approved and wording_of(record.fields) != wording,
        "wording": wording,
        "own": own,
        "is_last": own and state.missing in ([], [own]),
    }


@prepared
def _conflicts(project: Project, seqs: Sequence[int]) -> QuerySet[Conflict]:
    quotes = Evidence.objects.filter(conflict=OuterRef("pk"), document__isnull=False)
    # A conflict with a document has no pair of entries, and names its entry only in a quote.
    quoting = Evidence.objects.filter(seq__in=seqs, conflict__newer_seq=None).values("conflict")
    unpaired = Conflict.objects.filter(pk__in=quoting)
    # The "+ 0" makes SQLite use the indexes on the sides, instead of reading the whole project.
    conflicts = (
        (Conflict.objects.involving(*seqs) | unpaired).alias(of=F("project") + 0).filter(of=project)
    )
    found = conflicts.defer("checked", "matched_on", "reason")
    return found.annotate(quoted_document=Subquery(quotes.values("document__path")[:1]))


def _conflicts_of(versions: list[Record], access: Access) -> list[Conflict]:
    """The open ones first, then the newest. Visitors see only exceptions."""
    found = _conflicts(access.project, [version.seq for version in versions])
    found.sort(key=lambda conflict: (conflict.is_settled, -conflict.number))
    shown = _MAX_CONFLICTS if access.is_member else 0
    return found[:shown] + [conflict for conflict in found[shown:] if conflict.until]


class ConflictRow(NamedTuple):
    conflict: Conflict
    other: Record | None
    against: str  # names the other side, since a conflict's question may repeat the statement


def _left_in_force(record: Record, rows: list[ConflictRow]) -> list[Record]:
    """The decisions that a waiting proposal conflicts with, and would not replace."""
    if record.status != Status.PROPOSED:
        return []
    replaced = set(map(key_of, texts(record.fields.get("would_supersede"))))
    others = (row.other for row in rows if row.other and row.other.type == "decision")
    return [other for other in others if other.is_live and other.key not in replaced]


def _conflict_rows(
    conflicts: list[Conflict], related: RelatedEntries, access: Access
) -> dict[str, Any]:
    own, rows = {version.seq for version in related.versions}, []
    for conflict in conflicts:
        other = next((related.at(seq) for seq in conflict.pair if seq not in own), None)
        against = vars(conflict)["quoted_document"] or ""
        if other:
            number = f"#{other.number} " if other.number else ""
            against = f"{number}{shortened(other.title, _QUOTED_CHARS)}"
        rows.append(ConflictRow(conflict, other, against))
    seq, listed = related.record.seq, rows if access.is_member else []
    exceptions = [
        row for row in rows if row.other and row.conflict.until and seq in row.conflict.pair
    ]
    exceptions.sort(key=lambda row: (row.conflict.until, row.conflict.number))
    unsettled = [row for row in listed if not row.conflict.is_settled]
    return {
        "open_conflicts": unsettled,
        "left_in_force": _left_in_force(related.record, unsettled),
        "settled_conflicts": [row for row in listed if row.conflict.is_settled],
        "exceptions": exceptions,
    }
