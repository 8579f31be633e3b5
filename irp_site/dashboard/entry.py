"""A decision's page, and the forms that add a note to it, retire it or reject it."""

import json
import re
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from conflicts.judging.background import exceptions_of
from conflicts.models import Conflict
from conflicts.proposals.sign_off.approvals import can_name_approvers, own_approver
from conflicts.proposals.sign_off.views import ApprovalForm, ask_to_retire
from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.accounts.people import members_of, signed_name
from decisions.comments.threads import thread_of_entry
from decisions.comments.views import thread_context
from decisions.errors import BadInput, NotFound, Refusal, validated
from decisions.ledger import changes, lookup, payloads
from decisions.ledger.correction_entries import (
    CORRECTABLE_TYPES,
    changes_to,
    edited_by,
)
from decisions.ledger.drafts import Draft
from decisions.ledger.fields import label_of
from decisions.ledger.identity import (
    author_entry,
    by_number,
    current_of,
    versions_of,
)
from decisions.ledger.lookup import latest_version
from decisions.ledger.payloads import PLAN_TYPES, Fields, text, texts, wording_of
from decisions.ledger.sign_off import imported_lines_about, proposal_behind, sign_off_of
from decisions.models import Project, Record, Status
from decisions.web.forms import PlainForm, TextArea
from decisions.web.guards import project_page, take_draft
from decisions.web.markdown import Prose
from irp_site.dashboard.history import Event, edit_event, history_of
from irp_site.dashboard.lineage import (
    Relations,
    edges_of,
    edges_to_latest,
    neighbourhood_of,
    relations_of,
    shared_ids,
)

_NUMBER = re.compile(r"#?([0-9]{1,9})/?")
_WORD = re.compile(r"[^\W_]+")

_MAX_CONFLICTS = 50
# Older events are folded away.
_EVENTS_SHOWN = 20

# Each action: its verb, what it does, and the question that it asks.
_REMARKS = {
    "note": ("Add a note to", "A note adds context and changes nothing.", "Your note"),
    "retire": (
        "Retire",
        "It leaves force and nothing replaces it. It stays in the ledger, marked as retired.",
        "Why does it no longer hold?",
    ),
    "reject": ("Reject", "The proposal stays in the ledger, marked as rejected.", "Why not?"),
    "complete": ("Complete", "It stays in the plan, marked as done.", "What was done?"),
}
_SUCCESS_MESSAGES = {
    "note": "Your note is added.",
    "retire": "Retired {id}. It no longer holds.",
    "reject": "Rejected {id}. It no longer waits for a decision.",
    "complete": "Marked {id} as done.",
}
_NOTE_LINKS = {"note": "about", "reject": "rejects", "complete": "completes"}
_PLAN_FACTS = ("due", "capacity_days", "priority", "effort_days", "category")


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


class RemarkForm(PlainForm):
    field_for_key = {"reason": "what"}

    what = TextArea(max_length=limits.WHAT_CHARS, rows=4)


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
    asked = lookup.at(access.project, seq)
    if asked.first_seq not in (0, seq):
        return redirect(asked)
    versions = versions_of(asked)
    record = current_of(asked) if len(versions) > 1 else asked
    fields, relations = record.fields, relations_of(record, versions)
    why = fields["why"] or text(fields.get("reason"))
    body = text(fields.get("body"))
    events = _history(record, versions, relations)
    prose = Prose(
        access.project, [why, body, *(event.text for event in events)], seq=record.first_seq
    )
    # In another tool's log, "#12" is more likely a ticket than a decision here.
    is_ours = not any("imported" in version.fields for version in versions)
    latest, alternatives = latest_version(record), texts(fields.get("alternatives"))
    latest = record if latest is record else current_of(latest)
    is_correctable = record.type in CORRECTABLE_TYPES and record.is_live
    latest_other = latest if latest.seq != record.seq else None
    edges = edges_of(relations.links)
    context: dict[str, Any] = {
        "record": record,
        "picture": neighbourhood_of(record, edges + edges_to_latest(latest_other, edges)),
        "first": _first_version(record, versions),
        "sign_off": _sign_off_panel(record, access),
        "subject": lookup.find(access.project, fields["about"]) if record.is_sign_off else None,
        "is_signed": bool(record.owner) and _is_owned_by_signers(record),
        "why": prose.render(why, link_numbers=is_ours),
        "why_is_in_body": _is_in_body(why, fields),
        "body": prose.render_document(body, link_numbers=is_ours),
        "alternatives": [] if _is_in_body("\n".join(alternatives), fields) else alternatives,
        "limits": texts(fields.get("limits")),
        "is_planned": record.type in PLAN_TYPES,
        "plan_facts": _plan_facts(fields),
        "files": texts(fields.get("files")),
        "context": _context_rows(payloads.with_where_decided(fields.get("context"), ""))
        + _context_rows({"From": fields.get("source_ref")}),
        "is_corrected": any(version.corrected_at for version in versions),
        "mended_entry": edited_by(record),
        "is_correctable": is_correctable,
        "is_up_for_review": is_correctable and bool(record.review_state),
        "relations": relations,
        "exceptions": exceptions_of(record),
        "shared": shared_ids(record, relations),
        "latest": latest_other,
        "stored": text(
            json.dumps(payloads.parse(record.entry.payload), indent=2, ensure_ascii=False)
        ),
    }
    history = [(event, prose.render(event.text) if event.text else "") for event in events]
    context |= {"history": history[-_EVENTS_SHOWN:], "earlier_history": history[:-_EVENTS_SHOWN]}
    if access.is_member:
        conflicts = _conflicts_of(versions)
        context["open_conflicts"] = [each for each in conflicts if not each.is_settled]
        context["settled_conflicts"] = [each for each in conflicts if each.is_settled]
        context |= thread_context(request, thread_of_entry(record, versions))
    return render(request, "dashboard/entry.html", context)


def _plan_facts(fields: Fields) -> list[tuple[str, str]]:
    facts = {label_of(name): text(fields.get(name)) for name in _PLAN_FACTS}
    facts["Priority"] = facts["Priority"].replace("wont", "won't")
    return [(label, value) for label, value in facts.items() if value]


def _history(record: Record, versions: list[Record], relations: Relations) -> list[Event]:
    """A correction or a review shows only what it changed."""
    if target := edited_by(record):
        return [edit_event(each) for each in changes_to(target) if each.edit.seq == record.seq]
    events = history_of(versions, relations.actions)
    return events if record.first_seq or len(events) > 1 else []


def _first_version(record: Record, versions: list[Record]) -> Record | None:
    """The original of a decision that came back, if it has an earlier date."""
    first = next(each for each in versions if each.type == record.type)
    return first if 0 < first.day < record.day else None


def _context_rows(context: Any) -> list[tuple[str, str]]:
    rows = context.items() if isinstance(context, dict) else [("Context", context)]
    return [(text(name), text(value)) for name, value in rows if text(value)]


@project_page(Level.CONTRIBUTE, methods=("GET", "POST"))
def remark(request: HttpRequest, access: Access, seq: int, action: str) -> HttpResponse:
    if action not in _REMARKS:
        raise NotFound("There is nothing at this address.")
    record = lookup.at(access.project, seq)
    is_protected = record.type == "decision" and access.project.protected_domain(record.fields)
    if action == "retire" and is_protected:
        return ask_to_retire(request, access, record)
    verb, effect, question = _REMARKS[action]
    form, status = RemarkForm(request.POST or take_draft(request)), 200
    form.fields["what"].label = question
    form.fields["what"].initial = "Done." if action == "complete" else None
    form.fields["what"].widget.attrs["autofocus"] = True
    if request.method == "POST" and form.is_valid():
        try:
            _record_remark(access, record, action, form)
        except Refusal as refusal:
            form.refuse(refusal)
            status = refusal.status
        else:
            messages.success(request, _SUCCESS_MESSAGES[action].format(id=record.reference))
            return redirect(record)
    context = {"record": record, "form": form, "verb": verb, "effect": effect, "action": action}
    return render(request, "dashboard/remark.html", context, status=status)


def _record_remark(access: Access, record: Record, action: str, form: forms.Form) -> None:
    project, user, content = access.project, access.user, form.cleaned_data["what"]
    if not record.id:
        raise BadInput("This entry was imported without an id, so nothing can refer to it.")

    if action == "retire":
        changes.retire(project, record.id, reason=content, user=user, source="web")
    else:
        note = {
            "type": "note",
            "what": content,
            _NOTE_LINKS[action]: record.id,
            "source": "web",
        }
        changes.record_draft(project, validated(Draft, note), user=user)


def _conflicts_of(versions: list[Record]) -> list[Conflict]:
    """Open conflicts first, then the newest."""
    seqs = [version.seq for version in versions]
    found = versions[0].project.conflicts.involving(*seqs).prefetch_related("evidence")
    is_settled = Q(status__in=(Conflict.Status.RESOLVED, Conflict.Status.DISMISSED))
    return list(found.alias(settled=is_settled).order_by("settled", "-number")[:_MAX_CONFLICTS])


def _sign_off_panel(record: Record, access: Access) -> dict[str, Any]:
    """Empty unless the entry is a proposal, or the decision that one became."""
    if (proposal := proposal_behind(record)) is None:
        return {}
    state, members = sign_off_of(proposal), members_of(access.project)
    is_open = record.status == Status.PROPOSED
    shown: dict[str, Any] = {
        "state": state,
        "is_open": is_open,
        "imported": imported_lines_about(proposal),
        "may_name": is_open
        and can_name_approvers(access, state)
        and (state.lines or members.count() > 1),
    }
    if not state.lines:
        return shown
    accounts = [each.account for each in state.approvers]
    users = User.objects.filter(pk__in=accounts) if access.is_member else []
    names = {user.pk: signed_name(user) for user in users}
    present = set(members.filter(pk__in=accounts).values_list("pk", flat=True))
    own = own_approver(access, state) if is_open else None
    return shown | {
        "rows": [
            (each, names.get(each.account, each.name), each.account not in present)
            for each in state.approvers
        ],
        "is_overdue": is_open and state.decide_by and state.decide_by < access.project.today(),
        "is_reworded": state.approved and wording_of(record.fields) != wording_of(proposal.fields),
        "own": own,
        "is_last": own and state.missing in ([], [own]),
        "form": own and ApprovalForm(None, proposal),
    }


def _is_owned_by_signers(record: Record) -> bool:
    """Whether a decision names just its real proposer or approvers, so that nobody typed them."""
    if record.type != "decision" or (proposal := proposal_behind(record)) is None:
        return False
    approved = sign_off_of(proposal).approved
    signers = (author_entry(proposal).recorded_by, ", ".join(each.name for each in approved))
    return bool(approved) and record.owner in signers
