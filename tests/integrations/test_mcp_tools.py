"""What each MCP tool does, and who may call it."""

import json

import pytest

from decisions import limits
from decisions.notifications.inbox import open_items
from tests.support.api import Api

PROPOSAL = {"what": "Cache prices for an hour", "why": "The page is slow"}
NEVER = "Never add a service without an owner"


def message(tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def call(api, tool, **arguments):
    """The tool's answer, or the text of its error."""
    result = api.ok("POST", "/mcp", message(tool, **arguments))["result"]
    return result["content"][0]["text"] if result["isError"] else result["structuredContent"]


def decisions(count, **fields):
    return [
        {"type": "decision", "id": f"D-{n}", "what": f"Rule {n}", "why": "Because"} | fields
        for n in range(count)
    ]


def test_the_state_has_an_old_never_and_nothing_that_left_force(api, load):
    load({"type": "decision", "id": "N", "what": NEVER}, *decisions(52))
    api.ok("POST", "/decisions/D-0/retire", {"reason": "Over"})
    state = call(api, "current_state", offset=None)
    assert (state["count"], state["detail"], state["active"][0]["what"]) == (52, "full", NEVER)
    streamed = api.send("GET", "/current.json?all=true").getvalue()
    assert state["active"] == json.loads(streamed)["active"]
    assert call(api, "current_state", all=False)["active"] == api.get("/current.json")["active"]


@pytest.mark.parametrize(
    ("count", "fields", "details"),
    [
        (40, {"why": "Long. " * 500}, ["short"]),
        (250, {"why": "Long. " * 50}, ["statements"]),
        (45, {"what": "Ünï " * 500}, ["statements", "statements", "full"]),
    ],
)
def test_a_large_state_drops_detail_first_and_then_comes_in_pages(
    api, load, count, fields, details
):
    load(*decisions(count, **fields))
    pages = [call(api, "current_state")]
    while "next_offset" in pages[-1]:
        assert f"offset={pages[-1]['next_offset']}" in pages[-1]["notice"]
        pages.append(call(api, "current_state", offset=pages[-1]["next_offset"]))
    assert [page["detail"] for page in pages] == details
    assert [d["id"] for page in pages for d in page["active"]] == [f"D-{n}" for n in range(count)]
    for page in pages:
        size = len(json.dumps(page["active"], ensure_ascii=False).encode())
        assert size <= limits.AGENT_LISTING_BYTES
    assert call(api, "search", query="D-7")["entries"][0].items() >= fields.items()


def test_search_takes_a_question_and_ranks_as_the_site_does(api):
    for what in (NEVER, "Ship on Tuesdays", "Each new service runs in the EU"):
        api.decide(what)
    question = "can I add a new service?"
    found = call(api, "search", query=question)["entries"]
    assert NEVER in [entry["what"] for entry in found]
    assert found == api.get("/search", q=question)["entries"]


@pytest.mark.parametrize("link", ["accepts", "rejects"])
def test_a_proposal_is_recorded_once_and_waits_in_its_owners_for_me(api, web, member, link):
    agent = Api(api.project, member(api.project, "contributor"), scope="propose")
    first = call(agent, "propose", **PROPOSAL)
    assert first["entry"]["confidence"] == "medium"  # as in `POST /capture`, and part of the key
    assert call(agent, "propose", **PROPOSAL, tags=None) == first
    assert (first["status"], api.project.entries.count()) == ("proposed", 1)
    assert [item.text for item in open_items(agent.user)] == [
        "Your agent proposed “Cache prices for an hour”."
    ]
    assert not open_items(api.user)
    assert "By an agent" in web.get(first["url"]).text
    assert "By an agent" in web.get("/p/acme/decisions/").text

    api.capture(
        PROPOSAL["what"], type="decision" if link == "accepts" else "note", **{link: first["id"]}
    )
    assert [item.kind for item in open_items(agent.user)] == ["proposal_settled"]
    late = call(agent, "propose", **PROPOSAL)
    status = "in_force" if link == "accepts" else "rejected"
    assert (late["id"], late["status"]) == (first["id"], status)
    assert call(agent, "propose", **PROPOSAL | {"why": "Still slow"})["id"] != first["id"]


def test_an_approvers_own_agent_approves_nothing_in_a_protected_domain(api):
    api.ok("PUT", "/domains/Pricing", {"approvers": [api.user.username]})
    proposed = call(api, "propose", **PROPOSAL, domain="Pricing")
    assert (proposed["status"], api.window()) == ("proposed", [])
    assert "is protected" in proposed["notices"][0]


def test_roles_and_scopes_hold(api, member, client, web):
    project, state = api.project, message("current_state")
    viewer, outsider = Api(project, member(project, "viewer")), Api(project, member(None, None))
    assert call(viewer, "check", proposal="Bill monthly")["status"] == "clear"
    assert "Only a contributor" in call(viewer, "propose", **PROPOSAL)
    assert "narrowed to 'read'" in call(Api(project, api.user, "read"), "propose", **PROPOSAL)
    assert outsider.send("POST", "/mcp", state).status_code == 404

    api.configure(public=True)
    assert call(outsider, "current_state")["active"] == []
    assert "Only a member" in call(outsider, "check", proposal="Bill monthly")
    assert web.post(f"{api.base}/mcp", state, "application/json").status_code == 401
    client.logout()
    assert client.post(f"{api.base}/mcp", state, "application/json").status_code == 401
    assert not project.entries.exists()


def test_bad_input_is_named_and_writes_nothing(api):
    assert "'what' holds a NUL" in call(api, "propose", what="a\0", why="")
    assert "D-9" in call(api, "propose", **PROPOSAL, would_supersede=["D-9"])
    assert "'query'" in call(api, "search", query="a" * 201)
    assert call(api, "search", offset=10**18)["entries"] == []
    for body in (b"{", b"[]", b'"\xff"', b"[" * 100_000):
        assert api.client.post(f"{api.base}/mcp", body, "application/json").status_code == 400
    assert api.send("GET", "/mcp").status_code == 405
    assert not api.project.entries.exists()
