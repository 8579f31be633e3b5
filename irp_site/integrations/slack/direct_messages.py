"""Shows an item of "For me" as a direct message, and handles its Approve and Object buttons."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.http import QueryDict
from slack_bolt import Ack, App
from slack_sdk import WebClient

from conflicts.proposals.sign_off.approvals import (
    Approval,
    UnseenConflicts,
    own_approver,
    record_approval,
)
from decisions.accounts.access import Access, Caller, Level, access_to
from decisions.accounts.people import signed_name
from decisions.errors import Forbidden, NotFound, Refusal, Stale, validated
from decisions.ledger import payloads
from decisions.ledger.fields import FIELDS
from decisions.ledger.lookup import at, find
from decisions.ledger.payloads import texts, wording_of
from decisions.ledger.sign_off import Approver, sign_off_of
from decisions.models import Notification, Project, Record
from decisions.notifications.mail.messages import item_path
from decisions.web.forms import on_screen
from irp_site.integrations.slack.blocks import decision_url, escape, site_url
from irp_site.integrations.slack.identity import user_for
from irp_site.integrations.slack.modals import (
    Inputs,
    Json,
    answer_in_time,
    button,
    clipped,
    footnote,
    modal,
    paragraph,
    state_of,
    typed_in,
    with_banner,
)

_OBJECTION_FORM = "objection_form"
_FIELD_CHARS, _PREVIEW_CHARS = 2_800, 300
_REWORDED = "Its text has changed since, so nothing was recorded. This is what it says now."


class Question(NamedTuple):
    """What a button carries: the proposal, and what its message showed of it."""

    project: int
    seq: int
    wording: str
    warned_of: Sequence[int] = ()


class Reply(NamedTuple):
    """What replaces the message once a button has been pressed."""

    text: str
    blocks: Sequence[Json] = ()
    is_recorded: bool = False
    reworded: Record | None = None  # the proposal, if its text has changed


def register(app: App) -> None:
    app.action("approve")(_on_approve)
    app.action("object")(_on_object)
    app.view(_OBJECTION_FORM)(_on_objection)


def message_for(item: Notification) -> Json:
    """The arguments of `chat.postMessage`."""
    blocks = [paragraph(item.text)]
    wants_approval = item.kind == Notification.Kind.APPROVAL_WANTED
    if wants_approval and (proposal := find(item.project, item.entries[0])):
        blocks += [*_proposal_blocks(proposal), _buttons(proposal)]
    blocks.append(footnote(item.project.name, url=site_url(item_path(item)), label="Open it"))
    return _message(item.text, blocks) | {"mrkdwn": False, "unfurl_links": False}


def _message(text: str, blocks: Sequence[Json]) -> Json:
    """Slack shows `text` in its notifications, and would read mentions in it."""
    return {"text": escape(clipped(text, _PREVIEW_CHARS)), "blocks": [*blocks], "parse": "none"}


def _proposal_blocks(proposal: Record) -> Iterator[Json]:
    """Every field that an approval covers."""
    if request := sign_off_of(proposal).request:
        yield paragraph(f"This asks to {request['act']} {request['id']}. The last yes does that.")
    for name in (*payloads.WORDING, "would_supersede"):
        if text := "\n".join(texts(proposal.fields.get(name))).strip():
            yield paragraph(f"{FIELDS[name].label}\n{clipped(text, _FIELD_CHARS)}")
            if len(text) > _FIELD_CHARS:
                yield footnote("This is cut short. Read the rest on its page before you answer.")


def _question(proposal: Record, warned_of: Sequence[int] = ()) -> Question:
    return Question(proposal.project_id, proposal.seq, wording_of(proposal.fields), warned_of)


def _buttons(proposal: Record, warned_of: Sequence[int] = ()) -> Json:
    value = json.dumps(_question(proposal, warned_of))
    label = "Approve all the same" if warned_of else "Approve"
    pair = [button(label, "approve", value, style="primary"), button("Object", "object", value)]
    return {"type": "actions", "elements": pair}


def _link(record: Record) -> Json:
    return footnote(record.project.name, url=decision_url(record), label=f"Open {record.key}")


def _access(body: Json, question: Question) -> Access:
    if (user := user_for(body["team"]["id"], body["user"]["id"])) is None:
        raise Forbidden("Your Slack account is no longer linked. Type /decided to link it again.")
    if (project := Project.objects.filter(pk=question.project).first()) is None:
        raise NotFound("Its project has been deleted.")
    return access_to(project.slug, Caller(user), Level.VIEW)


def _require_open(access: Access, proposal: Record) -> Approver:
    """Returns the caller as its approver, or says what has changed since they were asked."""
    if not proposal.is_live:
        ender = at(access.project, proposal.left_at).entry.user if proposal.left_at else None
        by = f" by {signed_name(ender)}" if ender else ""
        raise Stale(f"{proposal.id} has been {proposal.get_status_display().lower()}{by} since.")
    if (approver := own_approver(access, sign_off_of(proposal))) is None:
        raise Stale(f"You have been taken off the approvers of {proposal.id} since.")
    return approver


def _answer(body: Json, question: Question, verdict: str, comment: str = "") -> Reply:
    try:
        access = _access(body, question)
        proposal = at(access.project, question.seq)
    except Refusal as refusal:
        return Reply(f"Nothing was recorded. {on_screen(refusal)}")
    try:
        approval = validated(Approval, {"verdict": verdict, "comment": comment})
        return _record(access, proposal, question, approval)
    except UnseenConflicts as unseen:
        text = f"Yours is the last yes, and is not recorded yet. {unseen}"
        warnings = [paragraph(f"“{m.earlier.what}”\n{m.reason}") for m in unseen.warnings]
        buttons = _buttons(proposal, [match.earlier.seq for match in unseen.warnings])
        return Reply(text, [*warnings, *_proposal_blocks(proposal), buttons, _link(proposal)])
    except Refusal as refusal:
        text = f"{on_screen(refusal)} Nothing more was recorded."
        return Reply(text, [paragraph(proposal.title), _link(proposal)])


def _record(access: Access, proposal: Record, question: Question, approval: Approval) -> Reply:
    own = _require_open(access, proposal)
    if wording_of(proposal.fields) != question.wording:
        blocks = [*_proposal_blocks(proposal), _buttons(proposal), _link(proposal)]
        return Reply(_REWORDED, blocks, reworded=proposal)
    kind = "approval" if approval.verdict == "approve" else "objection"
    lines, subject = [f"Your {kind} is recorded."], proposal
    said_before = own.answer.fields["comment"] if own.answer else ""
    is_repeat = own.verdict == approval.verdict and approval.comment in ("", said_before)
    # Once everyone who is left has said yes, saying it again puts the proposal in force.
    if not (is_repeat and sign_off_of(proposal).missing):
        # Both presses of a double click follow the same earlier answer, so they share a key.
        key = payloads.digest([question, approval.model_dump(), own.answer and own.answer.seq])
        result = record_approval(
            access,
            proposal,
            approval,
            source="slack",
            key=key,
            wording=question.wording,
            shown=question.warned_of,
        )
        if decision := result["decision"]:
            lines.append(f"Everyone has approved. It is in force as {decision['id']}.")
            subject = at(access.project, decision["seq"])
        lines += result.get("notices", ())
    return Reply(" ".join(lines), [paragraph(proposal.title), _link(subject)], is_recorded=True)


def _replace_message(client: WebClient, channel: str, ts: str, reply: Reply) -> None:
    blocks = [paragraph(reply.text), *reply.blocks]
    client.chat_update(channel=channel, ts=ts, **_message(reply.text, blocks))


def _on_approve(ack: Ack, body: Json, action: Json, client: WebClient) -> None:
    ack()
    reply = _answer(body, Question(*json.loads(action["value"])), "approve")
    _replace_message(client, body["channel"]["id"], body["message"]["ts"], reply)


def _on_object(ack: Ack, body: Json, action: Json, client: WebClient) -> None:
    ack()
    question = Question(*json.loads(action["value"]))
    channel, ts = body["channel"]["id"], body["message"]["ts"]
    try:
        access = _access(body, question)
        proposal = at(access.project, question.seq)
        _require_open(access, proposal)
    except Refusal as refusal:
        _replace_message(client, channel, ts, Reply(f"Nothing was recorded. {on_screen(refusal)}"))
        return
    view = _objection_form(proposal, channel, ts, QueryDict())
    if wording_of(proposal.fields) != question.wording:
        view = with_banner(view, _REWORDED)
    client.views_open(trigger_id=body["trigger_id"], view=view)


def _objection_form(proposal: Record, channel: str, ts: str, typed: QueryDict) -> Json:
    hint = "It goes into the ledger with your objection."
    comment = Inputs(typed).text("comment", "Add a comment", multiline=True, hint=hint)
    state = {"question": _question(proposal), "channel": channel, "ts": ts}
    blocks = [*_proposal_blocks(proposal), comment]
    return modal("Object", blocks, callback=_OBJECTION_FORM, submit="Object", state=state)


def _on_objection(ack: Ack, body: Json, view: Json, client: WebClient) -> None:
    state, typed = state_of(view), typed_in(view)
    question, channel, ts = Question(*state["question"]), state["channel"], state["ts"]
    reply: Reply | None = None

    def record() -> Json:
        nonlocal reply
        reply = _answer(body, question, "object", str(typed.get("comment", "")))
        if reply.is_recorded:
            return modal("Object", [paragraph(reply.text)])
        form = _objection_form(reply.reworded, channel, ts, typed) if reply.reworded else view
        return with_banner(form, reply.text)

    answer_in_time(ack, client, view, record)
    if reply:
        _replace_message(client, channel, ts, reply)
