"""Reads a Slack message as plain text, and finds the likely decisions in its thread."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from urllib.parse import urlencode

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from conflicts.proposals.notes.finder import FoundDraft
from conflicts.proposals.notes.reading import read_notes, require_within_limit
from decisions.accounts.access import Access
from decisions.errors import BadInput
from irp_site.integrations.slack.identity import user_for
from irp_site.integrations.slack.modals import Json, button, clipped, footnote, paragraph

USE_DRAFT = "use_draft"
_BLOCK_PREFIX = "thread-"
_MOST_MESSAGES, _MOST_DRAFTS = 200, 10
_BUTTON_VALUE_CHARS = 2_000
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_UNREADABLE = (
    "Slack did not let this app read the thread, so only this message is filled in. "
    "If the app is not in the channel yet, invite it."
)
_NONE_FOUND = "No decision was found in this thread."
_TOO_LONG = "This thread is too long to read here. Paste one part at a time on the site."

Names = Callable[[str], str]


def names_in(team_id: str) -> Names:
    """Names a person by their account here. Anyone without one keeps their Slack id.

    Never by their full name, since the text goes to the ledger and to a language model.
    """

    @cache
    def name_of(slack_id: str) -> str:
        user = user_for(team_id, slack_id)
        return user.get_username() if user else slack_id

    return name_of


def plain_text(text: str, name_of: Names) -> str:
    """Writes out Slack's mentions and links, and undoes the three escapes that it uses."""
    text = _MARKUP.sub(partial(_written_out, name_of), text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _written_out(name_of: Names, found: re.Match[str]) -> str:
    target, label = found[1], found[2] or ""
    if target[0] == "@":
        return f"@{label or name_of(target[1:])}"
    if target[0] == "#":
        return f"#{label or target[1:]}"
    if target[0] == "!":
        return label or f"@{target[1:]}"
    return f"{label} ({target})" if label and not target.endswith(label) else label or target


def link_to(domain: str, channel: str, message: Json | None = None) -> str:
    """A permalink. Asking Slack for it would use up some of the time for opening the form."""
    link = f"https://{domain}{'.' if domain else ''}slack.com/archives/{channel}"
    if message is None:
        return link
    link += f"/p{message['ts'].replace('.', '')}"
    if message.get("thread_ts", message["ts"]) != message["ts"]:
        link += f"?{urlencode({'thread_ts': message['thread_ts'], 'cid': channel})}"
    return link


def thread_of(message: Json) -> str:
    """The id of the thread that a message starts or belongs to, if any."""
    return str(message.get("thread_ts") or (message["ts"] if message.get("reply_count") else ""))


def draft_blocks(
    access: Access, client: WebClient, channel: str, thread: str, name_of: Names
) -> list[Json]:
    blocks = _offers(access, client, channel, thread, name_of)
    return [block | {"block_id": f"{_BLOCK_PREFIX}{n}"} for n, block in enumerate(blocks)]


def draft_blocks_in(view: Json) -> list[Json]:
    return [each for each in view["blocks"] if each.get("block_id", "").startswith(_BLOCK_PREFIX)]


def _offers(
    access: Access, client: WebClient, channel: str, thread: str, name_of: Names
) -> Iterator[Json]:
    try:
        replies = client.conversations_replies(channel=channel, ts=thread, limit=_MOST_MESSAGES)
        text = _transcript(replies["messages"], name_of)
        require_within_limit(text)
    except (SlackApiError, OSError, BadInput) as error:
        yield footnote(_TOO_LONG if isinstance(error, BadInput) else _UNREADABLE)
        return
    found, _ = read_notes(access.project, text, access.user)
    if replies.get("has_more"):
        yield footnote(f"Only the first {len(replies['messages'])} messages were read.")
    yield footnote("This thread seems to decide:" if found.drafts else _NONE_FOUND)
    yield from map(_offer, found.drafts[:_MOST_DRAFTS])
    if (more := len(found.drafts) - _MOST_DRAFTS) > 0:
        yield footnote(f"Paste the thread on the site to see {more} more.")
    if found.notice:
        yield footnote(found.notice)
    yield {"type": "divider"}


def _transcript(messages: list[Json], name_of: Names) -> str:
    """One of the chat formats that the notes reader knows."""
    said = ((each.get("user"), plain_text(each.get("text", ""), name_of)) for each in messages)
    return "\n".join(f"<{name_of(user) if user else 'App'}> {text}" for user, text in said if text)


def _offer(draft: FoundDraft) -> Json:
    lines = [" ".join(each.split()) for each in (draft.what, draft.owner, draft.why)]
    use = button("Use this", USE_DRAFT, clipped("\n".join(lines), _BUTTON_VALUE_CHARS))
    retraction = "\nA later message seems to take this back." if draft.retracted_on else ""
    return paragraph(clipped(draft.what, _BUTTON_VALUE_CHARS) + retraction, accessory=use)


def draft_values(button_value: str) -> dict[str, str]:
    return dict(zip(("what", "owner", "why"), button_value.split("\n"), strict=False))
