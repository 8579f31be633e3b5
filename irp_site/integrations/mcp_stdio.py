"""MCP on standard input and output: passes each tool call on to a site's `/mcp`."""

import asyncio
import json
import re
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from decisions import http_client
from irp_site.integrations import mcp_server

_PROJECTS = "/api/v1/projects"
_API_PATH = re.compile(r"/api/v1(?:/projects(?:/(?P<slug>[^/]+).*)?)?$")
_TIMEOUT = 60
_MAX_RESPONSE_BYTES = 256 * 2**20


class ApiError(Exception):
    """A failed call. Its message is written for the user."""


class ApiClient:
    """Calls one project's MCP endpoint with a token."""

    def __init__(self, url: str, *, token: str, project: str = "") -> None:
        self._site, named = _site_and_project(url.strip())
        if project and named and project != named:
            raise ApiError(f"The address names the project {named!r}, not {project!r}: give one.")
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise ApiError("Set IRP_TOKEN to a token from the site's 'Account and tokens' page.")
        self._token, self._project = token.strip(), project or named

    def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Returns the MCP result. The endpoint is stateless, so it needs no handshake."""
        params = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        answer = self._call(f"{self._base}/mcp", json.dumps(message).encode())
        if "error" in answer:
            raise ApiError(answer["error"]["message"])
        if not isinstance(result := answer.get("result"), dict):
            raise ApiError(f"{self._site} did not answer as irp-web does: check the address.")
        return result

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


async def serve(api: ApiClient) -> None:
    """Lists the tools without asking the site, so that an agent can start while it is down."""

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.input_schema,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.is_read_only,
                        destructive_hint=False,
                        idempotent_hint=True,
                    ),
                )
                for tool in mcp_server.TOOLS
            ]
        )

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await asyncio.to_thread(api.call_tool, params.name, params.arguments or {})
        except ApiError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult.model_validate(result)

    server: Server[Any] = Server(
        mcp_server.NAME,
        version=mcp_server.VERSION,
        instructions=mcp_server.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
