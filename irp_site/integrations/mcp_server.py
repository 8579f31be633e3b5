"""The MCP tools that an agent gets, and the API client that each of them calls."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from inspect import cleandoc
from typing import Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from decisions import http_client

_PROJECTS = "/api/v1/projects"
_API_PATH = re.compile(r"/api/v1(?:/projects(?:/(?P<slug>[^/]+).*)?)?$")
_TIMEOUT = 60
_MAX_RESPONSE_BYTES = 256 * 2**20

_INSTRUCTIONS = (
    "This is a team's ledger of decisions. Read `current_state` with `all` before you plan, since "
    "old decisions bind as much as new ones, and `check` an idea before you act on it. If it "
    "conflicts with a decision, tell the person. `propose` records a proposal, which binds nobody "
    "until a person accepts it."
)
_Status = Literal["", "in_force", "proposed", "superseded", "retired", "accepted", "rejected"]


class ApiError(Exception):
    """A failed call. Its message is written for the user."""


class ApiClient:
    """Calls one project's HTTP API with a token."""

    def __init__(self, url: str, *, token: str, project: str = "") -> None:
        self._site, named = _site_and_project(url.strip())
        if project and named and project != named:
            raise ApiError(f"The address names the project {named!r}, not {project!r}: give one.")
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise ApiError("Set IRP_TOKEN to a token from the site's 'Account and tokens' page.")
        self._token, self._project = token.strip(), project or named

    def get(self, path: str, **query: str | int) -> dict[str, Any]:
        given = urlencode({name: value for name, value in query.items() if value != ""})
        return self._call(self._base + path + (f"?{given}" if given else ""))

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return self._call(self._base + path, json.dumps(body).encode())

    @cached_property
    def _base(self) -> str:
        return f"{_PROJECTS}/{quote(self._project or self._only_project(), safe='')}"

    def _only_project(self) -> str:
        slugs = [str(project["slug"]) for project in self._call(_PROJECTS).get("projects", [])]
        if not slugs:
            raise ApiError("This token reaches no project: ask an admin to add its user to one.")
        if len(slugs) > 1:
            raise ApiError(f"Set --project or IRP_PROJECT to one of: {', '.join(slugs)}.")
        return slugs[0]

    def _call(self, path: str, body: bytes | None = None) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            reply = http_client.send(
                "GET" if body is None else "POST",
                self._site + path,
                headers=headers,
                body=body,
                seconds=_TIMEOUT,
                most_bytes=_MAX_RESPONSE_BYTES,
                use_proxies=True,
            )
        except http_client.NoReply as cause:
            raise ApiError(f"Cannot reach {self._site}: {cause}.") from None
        if reply.status >= 300:
            raise ApiError(self._error_message(reply))
        if not (answer := _json_object(reply.body)):
            raise ApiError(f"{self._site} did not answer as irp-web does: check the address.")
        return answer

    def _error_message(self, refusal: http_client.Reply) -> str:
        if refusal.status < 400:
            return (
                f"{self._site} redirects to {refusal.headers.get('Location', 'another address')}, "
                "and the token is not sent on: give the site's final address."
            )
        detail = _json_object(refusal.body).get("detail")
        return str(detail or f"{self._site} answered {refusal.status}: check the address.")


def _site_and_project(url: str) -> tuple[str, str]:
    advice = "Set --url or IRP_URL to the site's address, such as https://irp.example.org."
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ApiError(advice) from None
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise ApiError(advice)
    path, slug = parts.path.rstrip("/"), ""
    if api := _API_PATH.search(path):
        path, slug = path[: api.start()], api["slug"] or ""
    return f"{parts.scheme}://{parts.netloc}{path}", slug


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(content)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        raise ToolError(str(error)) from None


class _Tools:
    """Each is one API call, so the site checks permissions. Agents read the docstrings."""

    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def current_state(self, all: bool = False) -> dict[str, Any]:
        """The most recent decisions in force, oldest first. Older ones still hold.

        Set `all` to get every decision in force, however old. That can be a long list: in a large
        project, use `search` and `check` instead.
        """
        with _as_tool_error():
            return self._api.get("/current.json", all="true" if all else "")

    def search(
        self,
        query: str = "",
        status: _Status = "",
        domain: str = "",
        tag: str = "",
        limit: int = 20,
        offset: int = 0,
    ) -> dict[str, Any]:
        """Find entries by words or an id, newest first. Every word must match.

        Only those whose status is `in_force` hold today.
        """
        with _as_tool_error():
            return self._api.get(
                "/entries",
                q=query,
                status=status,
                domain=domain,
                tag=tag,
                limit=limit,
                offset=offset,
            )

    def check(self, proposal: str, why: str = "", domain: str = "") -> dict[str, Any]:
        """Compare an idea, stated in one sentence, with every decision in force. Writes nothing.

        `proposals` lists close ones that wait or were rejected: read them before you propose.
        """
        with _as_tool_error():
            return self._api.post("/check", {"proposal": proposal, "why": why, "domain": domain})

    def propose(
        self,
        what: str,
        why: str,
        domain: str = "",
        tags: list[str] | None = None,
        alternatives: list[str] | None = None,
        would_supersede: list[str] | None = None,
        rests_on: list[str] | None = None,
    ) -> dict[str, Any]:
        """Record a proposal for a person to accept or reject. It cannot be deleted: `check` first.

        `what` is one sentence. `would_supersede` and `rests_on` take the ids of decisions.
        """
        proposal = {
            "type": "proposal",
            "source": "mcp",
            "what": what,
            "why": why,
            "domain": domain,
            "tags": tags,
            "alternatives": alternatives,
            "would_supersede": would_supersede,
            "rests_on": rests_on,
        }
        with _as_tool_error():
            return self._api.post("/capture", proposal)


def build_server(api: ApiClient) -> MCPServer:
    server = MCPServer("irp-web", instructions=_INSTRUCTIONS, log_level="WARNING")
    tools = _Tools(api)
    for tool in (tools.current_state, tools.search, tools.check, tools.propose):
        hints = ToolAnnotations(read_only_hint=tool != tools.propose, destructive_hint=False)
        server.add_tool(tool, description=cleandoc(tool.__doc__ or ""), annotations=hints)
    return server
