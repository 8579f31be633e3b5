"""The tools that an agent gets, and `POST /mcp`, which serves them. django-mcpz speaks MCP.

Agents read each tool's docstring and the descriptions of its arguments.
"""

import json
from collections.abc import Callable, Sequence
from inspect import cleandoc
from typing import Any, Literal, NamedTuple

from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponse
from django_mcpz.server import MCPServer, ToolError, public
from ninja import Router
from pydantic import BaseModel, Field, model_validator

from conflicts.capture import capture
from conflicts.checking import as_json, check_fields
from conflicts.judging.recording import Actor
from conflicts.language_model_check import Asker
from conflicts.proposals.api import CaptureRequest
from decisions import limits
from decisions.accounts.access import Level
from decisions.errors import BadInput, NotSignedIn, Refusal, validated
from decisions.ledger import identity, lookup, payloads
from decisions.ledger.drafts import Draft, Name, Names, Phrases, What, Why
from decisions.ledger.payloads import Fields
from decisions.models import Project, Record
from decisions.search import ranking
from decisions.search.current_state import window_positions
from decisions.search.filters import Filters
from decisions.search.index_cache import ledger_view
from decisions.web.api import access_of, caller_of
from decisions.web.guards import absolute_url
from irp_site.server.errors import outage_behind

NAME, VERSION = "irp-web", "1"
INSTRUCTIONS = (
    "This is a team's ledger of decisions. Read `current_state` before you plan, since old "
    "decisions bind as much as new ones, and `check` an idea before you act on it. If it "
    "conflicts with a decision, tell the person. `propose` records a proposal, which binds nobody "
    "until a person accepts it."
)

# The fields that a listing keeps, with the most characters of each, when it cannot keep them all.
_STATEMENT = {"id": limits.NAME_CHARS, "what": limits.WHAT_CHARS}
_SHORT = _STATEMENT | {"why": 240, "domain": limits.NAME_CHARS, "timestamp": limits.NAME_CHARS}
_DETAILS = {"full": None, "short": _SHORT, "statements": _STATEMENT}
_BATCH_SIZE = 250  # a listing is usually full after a few hundred entries
_SHORTENED = "Entries were shortened to fit. To read one in full, `search` for its id."

router = Router()


def _listing(
    project: Project,
    key: str,
    seqs: Sequence[int],
    offset: int,
    extra: Callable[[Record], Fields] = lambda record: {},
) -> Fields:
    """As many entries as fit an agent's context. Detail is dropped before any entry is."""
    for detail in _DETAILS:
        entries, size = [], 0
        batches = (seqs[start : start + _BATCH_SIZE] for start in range(0, len(seqs), _BATCH_SIZE))
        for record in (each for batch in batches for each in lookup.each_at(project, batch)):
            written = payloads.text(_shortened(record, _DETAILS[detail]) | extra(record))
            size += len(written.encode()) + len(", ")
            if size > limits.AGENT_LISTING_BYTES:
                break
            entries.append(json.loads(written))
        else:
            break
    listing: Fields = {"detail": detail}
    if detail != "full":
        listing["notice"] = _SHORTENED
    if left_out := len(seqs) - len(entries):
        listing["next_offset"] = following = offset + len(entries)
        listing["notice"] += f" {left_out:,} more did not fit: call again with offset={following}."
    return listing | {key: entries}


def _shortened(record: Record, kept: dict[str, int] | None) -> Fields:
    if kept is None:
        return record.fields
    fields = record.fields | {"domain": record.domain}
    return {
        name: fields[name] if len(fields[name]) <= most else f"{fields[name][:most]}…"
        for name, most in kept.items()
    }


class _Arguments(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, values: Fields) -> Fields:
        """Some agents send null for each argument that they leave out."""
        return {name: value for name, value in values.items() if value is not None}


class StateArguments(_Arguments):
    all: bool = Field(True, description="False gives only the latest few.")
    offset: int = Field(0, ge=0, description="The `next_offset` of the previous answer.")


def current_state(request: HttpRequest, arguments: StateArguments) -> Fields:
    """Every decision in force, oldest first. Old ones bind as much as new ones.

    `active` takes at most 60,000 bytes. In a large project, reasons are shortened and then left
    out, and `notice` says so. If the answer has a `next_offset`, more decisions follow.
    """
    project = access_of(request, Level.PUBLIC).project
    view = ledger_view(project)
    in_force = view.newest_first(view.in_force())[::-1]
    seqs = in_force.tolist() if arguments.all else window_positions(project)
    listing = _listing(project, "active", seqs[arguments.offset :], arguments.offset)
    return {"version": 1, "count": len(seqs)} | listing


class SearchArguments(_Arguments):
    query: Name = Field("", description="A question, some words, or an id.")
    status: Literal["", "in_force", "proposed", "superseded", "retired", "accepted", "rejected"] = (
        ""
    )
    domain: Name = ""
    tag: Name = ""
    limit: int = Field(20, ge=0, le=limits.PAGE_ITEMS)
    offset: int = Field(0, ge=0)


def search(request: HttpRequest, arguments: SearchArguments) -> Fields:
    """Find what was decided about a subject. Decisions in force come first, best match first.

    Only entries whose status is `in_force` hold today.
    """
    access = access_of(request, Level.PUBLIC)
    filters = Filters(
        q=arguments.query, **arguments.model_dump(include={"status", "domain", "tag"})
    )
    found = ranking.answer(access.project, filters, for_member=access.is_member)
    page = found.seqs[min(arguments.offset, len(found.seqs)) :][: arguments.limit].tolist()

    def extra(record: Record) -> Fields:
        return {"seq": record.seq, "status": record.status, "found_by": found.found_by(record.seq)}

    listing = _listing(access.project, "entries", page, arguments.offset, extra)
    if found.notice:
        listing["notice"] = f"{found.notice} {listing.get('notice', '')}".strip()
    return {"count": len(found.seqs)} | listing


class CheckArguments(_Arguments):
    proposal: What
    why: Why = ""
    domain: Name = ""


def check(request: HttpRequest, arguments: CheckArguments) -> Fields:
    """Compare an idea, stated in one sentence, with every decision in force. Writes nothing.

    `proposals` lists close ones that wait or were rejected: read them before you propose.
    """
    access = access_of(request, Level.VIEW)
    draft = Draft(what=arguments.proposal, why=arguments.why, domain=arguments.domain)
    outcome = check_fields(access.project, draft.written(), asker=Asker(access.user))
    return as_json(draft.what, outcome)


class ProposeArguments(_Arguments):
    what: What = Field(description="One sentence.")
    why: Why
    domain: Name = ""
    tags: Names = []
    alternatives: Phrases = []
    would_supersede: Names = Field([], description="The ids of decisions that it would replace.")
    rests_on: Names = Field([], description="The ids of decisions that it depends on.")


def propose(request: HttpRequest, arguments: ProposeArguments) -> Fields:
    """Record a proposal for a person to accept or reject. It cannot be deleted: `check` first.

    It is safe to retry: the same arguments record it once, and `status` says what has become of
    it. Give the person its `url`.
    """
    access = access_of(request, Level.PROPOSE)
    draft = CaptureRequest(type="proposal", source=payloads.AGENT_SOURCE, **arguments.model_dump())
    # An agent cannot choose a header for each call, so the arguments serve as the key.
    key = request.headers.get("Idempotency-Key") or f"mcp:{payloads.digest(draft.written())}"
    answer = capture(access.project, draft, Actor.now(access.user), key=key)
    record = lookup.at(access.project, answer["seq"])
    url = absolute_url(request, record.get_absolute_url())
    return answer | {"status": identity.current_of(record).status, "url": url}


class Tool(NamedTuple):
    function: Callable[[HttpRequest, Any], Fields]
    arguments: type[BaseModel]
    is_read_only: bool = True

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return cleandoc(self.function.__doc__ or "")

    @property
    def input_schema(self) -> Fields:
        return self.arguments.model_json_schema()

    def call(self, request: HttpRequest, arguments: Fields) -> Fields:
        """A refusal becomes a tool error, which the agent can read and act on."""
        try:
            payloads.require_storable(arguments)
            return self.function(request, validated(self.arguments, arguments))
        except Refusal as refusal:
            raise ToolError(str(refusal)) from None
        except DatabaseFailure as error:
            if outage := outage_behind(error):
                raise ToolError(str(outage)) from None
            raise


TOOLS = (
    Tool(current_state, StateArguments),
    Tool(search, SearchArguments),
    Tool(check, CheckArguments),
    Tool(propose, ProposeArguments, is_read_only=False),
)

# The API has authenticated the caller before this server sees a request.
_server = MCPServer(name=NAME, version=VERSION, instructions=INSTRUCTIONS, auth=public)
for _tool in TOOLS:
    _server.tool(
        name=_tool.name,
        description=_tool.description,
        input_schema=_tool.input_schema,
        read_only=_tool.is_read_only,
        destructive=False,
        idempotent=True,
    )(_tool.call)


# Left out of OpenAPI, since it answers in JSON-RPC and describes itself in `tools/list`.
@router.post("/{slug}/mcp", url_name="mcp", include_in_schema=False)
def mcp(request: HttpRequest, slug: str) -> HttpResponse:
    if caller_of(request).token is None:
        raise NotSignedIn("Send a token as 'Authorization: Bearer TOKEN'.")
    try:
        return _server(request)
    except (RecursionError, UnicodeDecodeError):  # the library's JSON parser lets these through
        raise BadInput("The body is not valid JSON.") from None
