"""Reading decisions in Slack: the /decided command, and previews of links."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from django.urls import Resolver404, resolve, reverse

from decisions.accounts.access import Access, Caller, Level, access_to
from decisions.errors import Refusal, validated
from decisions.ledger import lookup
from decisions.ledger.identity import current_of
from decisions.models import Project, Record, Status
from decisions.search.filters import Filters
from decisions.search.index_cache import ledger_view
from decisions.search.ranking import answer
from irp_site.dashboard.entry import record_by_id
from irp_site.integrations.slack.blocks import (
    Block,
    decision_blocks,
    decision_url,
    link,
    plain,
    private_message,
    refusal_message,
    site_url,
)
from irp_site.integrations.slack.identity import access_for, project_for, user_for

if TYPE_CHECKING:
    from slack_bolt import Ack, App, BoltContext, Respond
    from slack_sdk import WebClient

MOST_LISTED = 10
_MOST_PREVIEWS = 5


def register(app: "App") -> None:
    app.command("/decided")(answer_command)
    app.event("link_shared")(unfurl_links)


def answer_command(ack: "Ack", command: dict[str, Any], respond: "Respond") -> None:
    ack()
    try:
        access = access_for(command["team_id"], command["user_id"], command["channel_id"])
        message = _decisions_about(access, _as_typed(command.get("text", "")))
    except Refusal as refusal:
        message = refusal_message(refusal)
    respond(**message)


def _as_typed(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _decisions_about(access: Access, question: str) -> dict[str, Any]:
    project = access.project
    # With no filter on status, so that a replaced decision's words lead to its successor.
    filters = validated(Filters, {"q": question, "type": "decision"})
    found = answer(project, filters, for_member=True)
    seqs = found.seqs[ledger_view(project).in_force()[found.seqs]]
    heading = _heading(project, question, len(seqs))
    blocks: list[Block] = [{"type": "section", "text": plain(heading)}]
    for record in lookup.briefs_at(project, seqs[:MOST_LISTED].tolist()):
        blocks += [{"type": "divider"}, *decision_blocks(record)]
    footer = [link(site_url(reverse("decisions", args=[project.slug])), "Search on the site")]
    if found.notice:
        footer.append(plain(found.notice))
    return private_message(heading, [*blocks, {"type": "context", "elements": footer}])


def _heading(project: Project, question: str, count: int) -> str:
    about = f" for “{question}”" if question else ""
    if not count:
        return f"No decision in force was found in {project.name}{about}."
    heading = f"{count:,} decision{'s' * (count != 1)} in force in {project.name}{about}."
    if count > MOST_LISTED:
        heading += f" These are the {MOST_LISTED} {'closest' if question else 'newest'}."
    return heading


def unfurl_links(event: dict[str, Any], context: "BoltContext", client: "WebClient") -> None:
    """Previews only what the sender may read, and only in a channel of the same project."""
    team_id = context.team_id or ""
    if (project := project_for(team_id, event["channel"])) is None:
        return
    try:
        access_to(project.slug, Caller(user_for(team_id, event.get("user", ""))), Level.PUBLIC)
    except Refusal:
        return
    previews: dict[str, Block] = {}
    for url in (each["url"] for each in event["links"]):
        if len(previews) < _MOST_PREVIEWS and (record := _linked_record(project, url)):
            previews[url] = {"blocks": _preview(record)}
    if previews:
        client.chat_unfurl(channel=event["channel"], ts=event["message_ts"], unfurls=previews)


def _linked_record(project: Project, url: str) -> Record | None:
    site = site_url("/")
    if not url.startswith(site) or "%00" in url:
        return None
    with suppress(Resolver404, Refusal):
        page = resolve("/" + unquote(urlsplit(url).path.removeprefix(urlsplit(site).path)))
        if page.kwargs.get("slug") != project.slug:
            return None
        if page.url_name == "entry":
            return current_of(lookup.at(project, page.kwargs["seq"]))
        if page.url_name == "entry_by_id":
            return current_of(record_by_id(project, page.kwargs["id"]))
    return None


def _preview(record: Record) -> list[Block]:
    blocks = decision_blocks(record)
    if record.status == Status.SUPERSEDED:
        latest = lookup.latest_version(record)
        if latest is not record:
            successor = [link(decision_url(latest), "Replaced by"), plain(latest.title, 300)]
            blocks.append({"type": "context", "elements": successor})
    return blocks
