"""Parts of Slack messages. Users' text goes through `plain` or `escape`, so it pings nobody."""

from typing import Any

from django.conf import settings

from decisions.errors import Refusal
from decisions.formatting import format_day
from decisions.models import Record, Status
from decisions.notifications.webhooks.outbox import escape_for_slack
from decisions.web.forms import on_screen
from irp_site.models import SlackConnection

Block = dict[str, Any]

TEXT_CHARS = 3000
_TITLE_CHARS, _REASON_CHARS, _FACTS_CHARS = 600, 300, 300


def plain(text: str, limit: int = TEXT_CHARS) -> Block:
    """A text object in which Slack reads no markup. Slack refuses an empty or an overlong one."""
    shown = text if len(text) <= limit else f"{text[: limit - 1]}…"
    return {"type": "plain_text", "text": shown or " ", "emoji": False}


def escape(text: str) -> str:
    """For `mrkdwn`, and for a message's top-level `text`."""
    return escape_for_slack(text)


def link(url: str, label: str) -> Block:
    return {"type": "mrkdwn", "text": f"<{escape(url)}|{escape(label)}>", "verbatim": True}


def site_url(path: str) -> str:
    """The full address of a page. A path may or may not start with the site's sub-path."""
    site = settings.BASE_URL or SlackConnection.objects.values_list("site", flat=True).first()
    below = path.removeprefix(f"{settings.FORCE_SCRIPT_NAME or ''}/").removeprefix("/")
    return f"{site or ''}/{below}"


def decision_url(record: Record) -> str:
    return site_url(record.get_absolute_url())


def decision_blocks(record: Record) -> list[Block]:
    """The statement, and under it the reason, the link and the facts. At most three blocks."""
    day = record.decided_on
    facts = [record.domain, record.owner, format_day(day) if day else ""]
    status = "" if record.status == Status.IN_FORCE else f"{record.get_status_display()}: "
    footer = [link(decision_url(record), f"#{record.number}" if record.number else "Open")]
    if any(facts):
        footer.append(plain(" · ".join(filter(None, facts)), _FACTS_CHARS))
    blocks: list[Block] = [{"type": "section", "text": plain(status + record.title, _TITLE_CHARS)}]
    if why := record.fields.get("why"):
        blocks.append({"type": "context", "elements": [plain(str(why), _REASON_CHARS)]})
    return [*blocks, {"type": "context", "elements": footer}]


def private_message(text: str, blocks: list[Block] | None = None) -> dict[str, Any]:
    """Arguments for `respond`, which only the person who asked will see."""
    return {
        "text": escape(text),
        "blocks": blocks,
        "response_type": "ephemeral",
        "replace_original": False,
        "unfurl_links": False,
    }


def refusal_message(refusal: Refusal) -> dict[str, Any]:
    """It has no blocks, so Slack makes any address in it a link."""
    return private_message(on_screen(refusal))
