"""The official MCP client against a real server, over HTTP and through `irp-web mcp`."""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError, call_command
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from irp_site.integrations.mcp_stdio import ApiClient, ApiError

OLD, NEW = "Keep deleted workspaces for 30 days", "Keep deleted workspaces for 90 days"


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.serve(workers=1)


@asynccontextmanager
async def over_http(server, mode):
    """Connects with the settings on the Integrations page."""
    server.api("PATCH", "/settings", {"public": True})
    page = BeautifulSoup(server.call("GET", "/p/acme/integrations/")[1], "html.parser")
    server.api("PATCH", "/settings", {"public": False})
    pasted = page.select("#mcp-settings pre")[1].text.replace("TOKEN", server.site.token)
    settings = json.loads(pasted)["mcpServers"]["decisions"]
    async with (
        httpx2.AsyncClient(headers=settings["headers"], trust_env=False, timeout=60) as http,
        Client(streamable_http_client(settings["url"], http_client=http), mode=mode) as client,
    ):
        yield client


@asynccontextmanager
async def over_stdio(server, mode):
    site = server.site
    folder = site.folder.parent / "agent"
    program, *args = map(str, site.command)
    env = site.env | {"IRP_DATA_DIR": str(folder), "no_proxy": "127.0.0.1"}
    env |= {"IRP_URL": f"{server.url}/api/v1/projects/acme/", "IRP_TOKEN": site.token}
    command = StdioServerParameters(command=program, args=[*args, "mcp"], env=env)
    async with Client(command, mode=mode) as client:
        yield client
    assert not list(folder.glob("*.sqlite*"))


@pytest.mark.parametrize(
    ("connect", "mode"), [(over_http, "auto"), (over_http, "legacy"), (over_stdio, "auto")]
)
def test_an_agent_reads_checks_and_proposes_but_decides_nothing(server, connect, mode):
    id = server.renew_project().api("POST", "/capture", {"what": OLD})[1]["id"]
    proposal = {"what": NEW, "why": "Asked", "would_supersede": [id], "type": "decision"}
    calls = [
        ("check", {"proposal": NEW}),
        ("propose", proposal),
        ("propose", proposal),
        ("search", {"query": "how long do we keep workspaces?"}),
        ("current_state", {}),
        ("propose", {"why": "Asked"}),
    ]

    async def talk():
        async with connect(server, mode) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(*call) for call in calls]

    # Playwright may hold an event loop on the main thread.
    with ThreadPoolExecutor(1) as thread:
        tools, (*results, refused) = thread.submit(asyncio.run, talk()).result()
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "current_state": True,
        "search": True,
        "check": True,
        "propose": False,
    }
    check, proposed, again, found, state = (result.structured_content for result in results)
    assert check["match_id"] == id
    assert (proposed["entry"]["type"], again) == ("proposal", proposed)
    assert [entry["status"] for entry in found["entries"]] == ["in_force", "proposed"]
    assert [decision["what"] for decision in state["active"]] == [OLD]
    assert (refused.is_error, refused.content[0].text) == (True, "'what' is required.")


def test_the_command_names_what_is_wrong(server):
    server.call("POST", "/api/v1/projects", {"slug": "other", "name": "Other"})
    token = server.site.token
    for client, tool, cause in (
        (ApiClient(server.url, token=token), "search", "one of: .*other"),
        (ApiClient(server.url, token="wrong", project="acme"), "search", "unknown or revoked"),
        (ApiClient(server.url, token=token, project="acme"), "decide", "Unknown tool"),
    ):
        with pytest.raises(ApiError, match=cause):
            client.call_tool(tool, {})


def test_the_token_does_not_follow_a_redirect():
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api = ApiClient(f"http://127.0.0.1:{server.server_port}/irp", token="t", project="acme")
        with pytest.raises(ApiError, match="redirects to /elsewhere"):
            api.call_tool("current_state", {})
        server.shutdown()
    assert asked == ["/irp/api/v1/projects/acme/mcp"]


@pytest.mark.parametrize(
    ("url", "token", "fix"), [("acme", "t", "IRP_URL"), ("https://irp.invalid", "", "IRP_TOKEN")]
)
def test_a_missing_setting_is_named(url, token, fix):
    with pytest.raises(CommandError, match=fix):
        call_command("mcp", url=url, token=token)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "irp_site.integrations.mcp_stdio", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server.stdio", None)
    with pytest.raises(CommandError, match=r'pip install "\.\[mcp\]"'):
        call_command("mcp")
