"""Handles `/decide` and the "Record a decision" shortcut, from opening the form to recording it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import cast

from django.contrib.auth.models import User
from django.http import QueryDict
from slack_bolt import Ack, App
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from conflicts.proposals.check_panel import ask_owner_about, verdicts_from
from conflicts.proposals.page_form import ProposalPageForm
from conflicts.proposals.submission import Submitted, submit
from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, Refusal, Stale
from decisions.ledger.idempotency import stored_response
from decisions.ledger.lookup import at
from decisions.ledger.payloads import WHERE_DECIDED
from decisions.web.forms import on_screen
from irp_site.integrations.slack import threads
from irp_site.integrations.slack.blocks import decision_url, escape
from irp_site.integrations.slack.identity import access_for
from irp_site.integrations.slack.modals import (
    Json,
    answer_in_time,
    footnote,
    modal,
    paragraph,
    query_dict,
    state_of,
    typed_in,
    with_banner,
)
from irp_site.integrations.slack.proposal_form import (
    CALLBACK,
    TITLE,
    Check,
    FormState,
    as_posted,
    form_view,
)

_LOOK_AGAIN = "Nothing is recorded yet. The text or its warnings changed, so look over the check."
# Slack's errors for a form that has been submitted or closed since.
_FORM_MOVED_ON = ("hash_conflict", "not_found")


def register(app: App) -> None:
    app.command("/decide")(_on_command)
    app.message_shortcut("record_decision")(_on_shortcut)
    app.action(threads.USE_DRAFT)(_on_draft_chosen)
    app.view(CALLBACK)(_on_submission)


def _contributor(team_id: str, slack_user_id: str, channel: str) -> Access:
    access = access_for(team_id, slack_user_id, channel)
    access.require(Level.CONTRIBUTE)
    return access


def _access_in_form(body: Json, state: FormState) -> Access:
    """Asked again at each step, since a role or a channel's project can change meanwhile."""
    access = _contributor(body["team"]["id"], body["user"]["id"], state.channel)
    if access.project.pk != state.project:
        raise Stale("This channel now belongs to another project. Open the form again.")
    return access


def _refusal_view(refusal: Refusal) -> Json:
    """Markdown, so that a link to the way forward can be followed."""
    text = {"type": "mrkdwn", "text": escape(on_screen(refusal))}
    return modal(TITLE, [{"type": "section", "text": text}])


def _on_command(ack: Ack, command: Json, client: WebClient) -> None:
    ack()
    team, channel = command["team_id"], command["channel_id"]
    access = _contributor(team, command["user_id"], channel)
    values = {
        "what": threads.plain_text(command.get("text", ""), threads.names_in(team)),
        WHERE_DECIDED: threads.link_to(command.get("team_domain", ""), channel),
    }
    _NewForm(access, client, channel, values).open(command["trigger_id"])


def _on_shortcut(ack: Ack, body: Json, client: WebClient) -> None:
    ack()
    team, channel, message = body["team"], body["channel"]["id"], body["message"]
    try:
        access = _contributor(team["id"], body["user"]["id"], channel)
    except Refusal as refusal:
        client.views_open(trigger_id=body["trigger_id"], view=_refusal_view(refusal))
        return
    name_of = threads.names_in(team["id"])
    day = datetime.fromtimestamp(float(message["ts"]), access.project.zone).date()
    values = {
        "what": threads.plain_text(message.get("text", ""), name_of),
        WHERE_DECIDED: threads.link_to(team.get("domain", ""), channel, message),
        "timestamp": day.isoformat() if day < access.project.today() else "",
    }
    form = _NewForm(access, client, channel, values)
    form.open(body["trigger_id"])
    if thread := threads.thread_of(message):
        form.update(above=threads.draft_blocks(access, client, channel, thread, name_of))


def _on_draft_chosen(ack: Ack, body: Json, action: Json, client: WebClient) -> None:
    """The draft gets a form on top of the thread's, which keeps its text and the other drafts."""
    ack()
    state, typed = FormState(**state_of(body["view"])), typed_in(body["view"])
    try:
        access = _access_in_form(body, state)
    except Refusal as refusal:
        client.views_push(trigger_id=body["trigger_id"], view=_refusal_view(refusal))
        return
    values = {name: str(typed.get(name, "")) for name in (WHERE_DECIDED, "timestamp")}
    values |= threads.draft_values(action["value"])
    _NewForm(access, client, state.channel, values).open(body["trigger_id"], on_top=True)


class _NewForm:
    """Opens first, because a trigger lasts three seconds. Whatever is slow is added afterwards."""

    def __init__(
        self, access: Access, client: WebClient, channel: str, values: dict[str, str]
    ) -> None:
        self._access, self._client = access, client
        self._state = FormState(channel, access.project.pk)
        self._values = query_dict(values | {"record": "decision"})
        self._check: Check | None = None

    def open(self, trigger_id: str, *, on_top: bool = False) -> None:
        show = self._client.views_push if on_top else self._client.views_open
        view = form_view(self._access, self._state, self._values)
        self._shown = show(trigger_id=trigger_id, view=view)["view"]
        form = _read(self._access, self._state, self._values)
        if form.entry.is_valid():
            with suppress(Refusal):  # shown on submission
                self._check = Check(self._access, form.entry.draft())
                self.update()

    def update(self, above: Sequence[Json] = ()) -> None:
        view = form_view(self._access, self._state, self._values, check=self._check, above=above)
        id, hash = self._shown["id"], self._shown.get("hash")
        try:
            self._shown = self._client.views_update(view_id=id, hash=hash, view=view)["view"]
        except SlackApiError as error:
            if error.response.get("error") not in _FORM_MOVED_ON:
                raise


def _read(access: Access, state: FormState, posted: QueryDict) -> ProposalPageForm:
    return ProposalPageForm(access, posted, posted=posted, query=QueryDict(), token=state.token)


def _on_submission(ack: Ack, body: Json, view: Json, client: WebClient) -> None:
    state = FormState(**state_of(view))
    posted = as_posted(view, state)
    try:
        access = _access_in_form(body, state)
    except Refusal as refusal:
        ack(response_action="errors", errors={"what": on_screen(refusal)})
        return
    form = _read(access, state, posted)
    if errors := _errors_by_block(form, posted, view):
        ack(response_action="errors", errors=errors)
    else:
        answer_in_time(ack, client, view, lambda: _check_and_record(access, state, form, view))


def _errors_by_block(form: ProposalPageForm, posted: QueryDict, view: Json) -> dict[str, str]:
    errors = {}
    if not form.is_ready_to_record():
        shown = {block.get("block_id") for block in view["blocks"]}
        for name, messages in (form.entry.errors | form.approvers.errors).items():
            errors[name if name in shown else "what"] = " ".join(map(str, messages))
    for name in (each for each in posted if each.startswith("outcome-")):
        suffix = name.removeprefix("outcome")
        try:
            verdicts_from(query_dict({k: str(posted[k]) for k in posted if k.endswith(suffix)}))
        except BadInput as refusal:
            errors[name] = on_screen(refusal)
    return errors


def _check_and_record(access: Access, state: FormState, form: ProposalPageForm, view: Json) -> Json:
    """Records the form if its author has seen what the check now says, and otherwise shows that."""
    try:
        submission = form.submission(source="slack")
        check = Check(access, submission.draft)
        # Asked after the check, in which a repeated submission finds its own entry.
        key = submission.idempotency_key()
        if check.digest == state.seen or stored_response(access.project, user=access.user, key=key):
            return _confirmation(access, form, submit(access, submission))
    except Refusal as refusal:
        return with_banner(view, f"Nothing was recorded. {on_screen(refusal)}")
    drafts = threads.draft_blocks_in(view)
    checked = form_view(access, state, typed_in(view), check=check, above=drafts)
    return with_banner(checked, _LOOK_AGAIN) if state.seen else checked


def _confirmation(access: Access, form: ProposalPageForm, submitted: Submitted) -> Json:
    record = at(access.project, submitted.record.seq)
    already = " already" if submitted.is_duplicate else ""
    lines = [
        f"Recorded as {record.id}{already}. {record.get_status_display()}.",
        *submitted.notices,
    ]
    if count := access.project.conflicts.unsettled().involving(record.seq).count():
        lines.append(f"It has {count} open conflict{'s' * (count != 1)}, to settle on the site.")
    if earlier := form.asked_about():
        lines.append(ask_owner_about(record, earlier, author=cast(User, access.user)).message)
    link = footnote(url=decision_url(record), label=f"Open {record.id}")
    return modal(TITLE, [paragraph("\n".join(lines)), paragraph(record.title), link])
