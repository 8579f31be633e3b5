import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.management import CommandError, call_command
from mcp import Client, StdioServerParameters

from irp_site.integrations.mcp_server import ApiClient, ApiError


def converse(site, calls, **env):
    """The results of these calls, from a command whose own data folder has no database."""
    folder = site.folder.parent / "agent"
    program, *args = map(str, site.command)
    env = site.env | {"IRP_DATA_DIR": str(folder), "no_proxy": "127.0.0.1"} | env
    command = StdioServerParameters(command=program, args=[*args, "mcp"], env=env)

    async def talk():
        async with Client(command) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    # Playwright may hold an event loop on the main thread.
    with ThreadPoolExecutor(1) as thread:
        results = thread.submit(asyncio.run, talk()).result()
    assert not list(folder.glob("*.sqlite*"))
    return results


def test_an_agent_reads_checks_and_proposes_but_decides_nothing(site):
    server = site.prepare().serve(workers=1)
    old, new = "Keep deleted workspaces for 30 days", "Keep deleted workspaces for 90 days"
    id = server.api("POST", "/capture", {"what": old})[1]["id"]
    token = site.run("create_token", "admin", "--scope", "propose").strip()
    calls = [
        ("check", {"proposal": new}),
        ("propose", {"what": new, "why": "Asked", "would_supersede": [id], "type": "decision"}),
        ("search", {"query": "workspaces"}),
        ("current_state", {}),
    ]
    results = converse(site, calls, IRP_URL=server.url, IRP_TOKEN=token)
    check, proposed, found, state = (result.structured_content for result in results)
    assert check["match_id"] == id
    assert proposed["entry"]["type"] == "proposal"
    assert [entry["status"] for entry in found["entries"]] == ["proposed", "in_force"]
    assert [decision["what"] for decision in state["active"]] == [old]

    reader = site.run("create_token", "admin", "--scope", "read").strip()
    url = f"{server.url}/api/v1/projects/acme/"
    (refused,) = converse(site, calls[1:2], IRP_URL=url, IRP_TOKEN=reader)
    assert refused.is_error
    assert "This token is narrowed to 'read'" in refused.content[0].text

    site.run("create_project", "other")
    with pytest.raises(ApiError, match="one of: acme, other"):
        ApiClient(server.url, token=token).get("/current.json")


@pytest.mark.slow
def test_an_agent_that_asks_for_all_sees_an_old_never(site):
    server = site.prepare().serve(workers=1)
    server.api("PATCH", "/settings", {"window_size": 1})
    decided = ["Never sell mailing lists", "Ship on Tuesdays"]
    for what in decided:
        server.api("POST", "/capture", {"what": what})
    token = site.run("create_token", "admin", "--scope", "read").strip()
    calls = [("current_state", {}), ("current_state", {"all": True})]
    states = converse(site, calls, IRP_URL=server.url, IRP_TOKEN=token)
    seen = [[each["what"] for each in state.structured_content["active"]] for state in states]
    assert seen == [decided[1:], decided]


def test_the_token_does_not_follow_a_redirect():
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api = ApiClient(f"http://127.0.0.1:{server.server_port}/irp", token="t", project="acme")
        with pytest.raises(ApiError, match="redirects to /elsewhere"):
            api.get("/current.json")
        server.shutdown()
    assert asked == ["/irp/api/v1/projects/acme/current.json"]


@pytest.mark.parametrize(
    ("url", "token", "fix"), [("acme", "t", "IRP_URL"), ("https://irp.invalid", "", "IRP_TOKEN")]
)
def test_a_missing_setting_is_named(url, token, fix):
    with pytest.raises(CommandError, match=fix):
        call_command("mcp", url=url, token=token)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "irp_site.integrations.mcp_server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    with pytest.raises(CommandError, match=r'pip install "\.\[mcp\]"'):
        call_command("mcp")
