"""Walks every route as each kind of caller. A new route fails here until it is listed."""

import re
from uuid import uuid4

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from conflicts.sweeps.tasks import start_document_check
from conflicts.tuning.tasks import BACKTEST
from decisions.accounts.access import Access, Caller, Level, create_token
from decisions.documents.store import save_document
from decisions.exports.tasks import start_export
from decisions.jobs.queue import start_job
from decisions.jobs.running import run_job
from decisions.search.filters import Filters
from irp_site.api import api as ninja_api
from irp_site.dashboard.example import build_example


def report(project):
    sides = project.records.filter(seq__in=[2, 3])
    evidence = [{"quote": side.title, "source": side.id} for side in sides]
    return {"kind": "rival", "question": "Which?", "evidence": evidence}


LEVELS = ["public", "viewer", "contributor", "admin"]
# For each page of a project, the least role that opens it.
PAGES = {
    "": "public",
    "decisions/": "public",
    "jump/": "public",
    "answer/": "viewer",
    "decisions/<path:id>": "public",
    "entries/<int:seq>/": "public",
    "entries/<int:seq>/<slug:action>/": "contributor",
    "entries/<int:seq>/comments/": "viewer",
    "entries/<int:seq>/approvers/": "contributor",
    "entries/<int:seq>/approval/": "viewer",
    "entries/<int:seq>/correct/": "contributor",
    "entries/<int:seq>/review/": "contributor",
    "timeline/": "public",
    "following/": "viewer",
    "domains/": "public",
    "domains/<domain:domain>": "public",
    "approvers/<domain:domain>": "admin",
    "summary/": "public",
    "documents/": "viewer",
    "documents/<path:path>": "viewer",
    "integrations/": "public",
    "integrations/figma.zip": "viewer",
    "webhooks/": "admin",
    "integrations/slack/": "admin",
    "export/<slug:format>/": "public",
    "exports/<uuid:export_id>/": "public",
    "exports/<uuid:export_id>/file/": "public",
    "import/": "admin",
    "import/undo/": "admin",
    "import/<int:key>/": "admin",
    "conflicts/existing/": "viewer",
    "jobs/": "viewer",
    "jobs/<uuid:id>/": "viewer",
    "members/": "admin",
    "members/invite/": "admin",
    "members/remove/": "admin",
    "members/names/": "admin",
    "plan/": "viewer",
    "plan/tasks/<int:seq>/reopen/": "contributor",
    "propose/": "viewer",
    "from-notes/": "contributor",
    "from-notes/<uuid:notes_id>/": "contributor",
    "conflicts/": "viewer",
    "conflicts/report/": "contributor",
    "conflicts/<int:number>/": "viewer",
    "conflicts/<int:number>/comments/": "viewer",
    "conflicts/<int:number>/report/": "viewer",
    "check-document/": "viewer",
    "check-document/<uuid:check_id>/": "viewer",
    "revise-document/<path:path>": "contributor",
    "sweeps/": "viewer",
    "settings/": "admin",
    "tuning/": "admin",
    "tuning/trend/": "admin",
    "tuning/history/": "admin",
    "tuning/words/": "admin",
    "tuning/sensitivity/": "admin",
    "tuning/backtest/": "admin",
}
# These take only a POST, so they have a test of their own.
APPROVE_REPLAY = "tuning/replays/<uuid:job_id>/"
# For each route of a project's API, the least role and a body that passes validation.
ROUTES = {
    "GET /current.json": ("public", None),
    "GET /health": ("public", None),
    "GET /decisions": ("public", None),
    "GET /decisions/{id}": ("public", None),
    "GET /decisions/{id}/history": ("public", None),
    "GET /entries": ("public", None),
    "GET /entries/{seq}": ("public", None),
    "GET /search": ("public", None),
    "GET /ledger.jsonl": ("public", None),
    "GET /export/{format}": ("public", None),
    "GET /settings": ("viewer", None),
    "PATCH /settings": ("admin", {}),
    "GET /domains": ("viewer", None),
    "GET /webhooks": ("admin", None),
    "POST /webhooks": ("admin", {"url": "https://hooks.invalid/", "events": ["imports"]}),
    "PATCH /webhooks/{n}": ("admin", {"active": True}),
    "DELETE /webhooks/{n}": ("admin", None),
    "PUT /domains/{name}": ("admin", {}),
    "POST /notes/drafts": ("contributor", {"text": "Decision: bill monthly"}),
    "POST /check": ("viewer", {"proposal": "Bill monthly"}),
    "POST /capture": ("contributor", {"what": "Bill monthly"}),
    "GET /conflicts": ("viewer", None),
    "GET /conflicts/{id}": ("viewer", None),
    "POST /conflicts": ("contributor", report),
    "POST /conflicts/{id}/judgments": ("contributor", {"outcome": "confirmed"}),
    "GET /documents": ("viewer", None),
    "GET /documents/{path}": ("viewer", None),
    "PUT /documents/{path}": ("contributor", {"text": "Bill monthly."}),
    "DELETE /documents/{path}": ("contributor", None),
    "GET /conflicts/{id}/report": ("viewer", None),
    "GET /sweeps": ("viewer", None),
    "POST /sweeps": ("contributor", {}),
    "GET /jobs/{job}": ("viewer", None),
    "GET /gate": ("viewer", None),
    "GET /plan/verification": ("viewer", None),
    "GET /metrics": ("viewer", None),
    "POST /tuning/preview": ("admin", {"add": ["api"]}),
    "GET /decisions/{id}/comments": ("viewer", None),
    "POST /decisions/{id}/comments": ("viewer", {"text": "Why?"}),
    "POST /decisions/{id}/corrections": ("contributor", {"owner": "Ada"}),
    "POST /decisions/{id}/reviews": ("contributor", {"review_on": None}),
    "POST /decisions/{id}/retire": ("contributor", {"reason": "Moot"}),
}
# These go by the person, not the role: tests/proposals/test_sign_off.py walks them.
BY_PERSON = ("PUT /decisions/{id}/approvers", "POST /decisions/{id}/approvals")
# Outside projects: the status for a visitor, for any account, and for a site admin.
SITE_PAGES = {
    "": (302, 200, 200),
    "health": (200, 200, 200),
    "sign-in/": (200, 200, 200),
    "sign-out/": (405, 405, 405),
    "welcome/": (404, 404, 404),
    "join/": (404, 404, 404),
    "forgot-password/": (404, 404, 404),
    "stop-mail/": (404, 404, 404),
    "account/mail/": (404, 404, 404),
    "reset/": (404, 404, 404),
    "for-me/": (302, 200, 200),
    "search/": (302, 200, 200),
    "jump/": (302, 302, 302),
    "account/": (302, 200, 200),
    "account/slack/": (302, 200, 200),
    "slack/channel/": (302, 404, 404),
    "account/password/": (302, 200, 200),
    "jobs/<uuid:id>/": (302, 403, 404),
    "settings/": (302, 403, 200),
    "people/": (302, 403, 200),
    "projects/new/": (302, 403, 200),
    "projects/example/": (405, 405, 405),
}


def patterns(resolver, prefix=""):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from patterns(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def test_every_route_is_listed():
    pages = {p for p in patterns(get_resolver()) if not p.startswith(("admin/", "api/"))}
    assert (
        pages == {f"p/<slug:slug>/{page}" for page in (*PAGES, APPROVE_REPLAY)} | SITE_PAGES.keys()
    )
    paths = ninja_api.get_openapi_schema()["paths"]
    routes = {f"{verb.upper()} {path}" for path, verbs in paths.items() for verb in verbs}
    listed = {route.replace(" ", " /api/v1/projects/{slug}") for route in (*ROUTES, *BY_PERSON)}
    listed.add("GET /api/v1/notifications")
    assert routes == listed | {"GET /api/v1/projects", "POST /api/v1/projects"}


@pytest.fixture
def example(admin_user):
    return build_example(admin_user)


def finished_export_of(project):
    job = start_export(Access(project, Caller(), Level.VIEW), "digest", Filters())
    run_job(job.id)
    return job


def filled(pattern, project, user=None):
    values = {
        "id": "CONFLICT-001" if "conflicts" in pattern else project.records.get(seq=1).id,
        "job": start_job(project, "vectors", {}, user=None).id,
        "export_id": finished_export_of(project).id,
        "check_id": start_document_check(project, "a.md", "Text.", user=user).id,
        "notes_id": project.pasted_notes.create(user=user).id if user else uuid4(),
        "number": 1,
        "n": "{n}" in pattern
        and project.webhooks.create(url="https://hooks.invalid/", format="json").pk,
        "key": project.uploads.get_or_create(name="log.csv")[0].pk,
        "seq": 1,
        "path": save_document(project, "raw/notes.md", "# Notes", user=None)[0].path,
        "name": "Pricing",
        "domain": "Pricing",
        "action": "note",
        "format": "jsonl",
    }
    pattern = pattern.replace("<uuid:id>", "{job}")
    return re.sub(r"[<{](?:\w+:)?(\w+)[>}]", lambda found: str(values[found[1]]), pattern)


def expected(role, needed, public):
    """None where the caller is let in."""
    if (role in LEVELS or public) and LEVELS.index(needed) <= (
        LEVELS.index(role) if role in LEVELS else 0
    ):
        return None
    if role == "visitor":
        return 401
    return 403 if role in LEVELS or public else 404


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("role", ["visitor", "outsider", "viewer", "contributor", "admin"])
def test_each_role_gets_what_it_should(example, member, role, public):
    example.public = public
    example.save()
    browser, plugin, user = Client(), Client(), None
    if role != "visitor":
        user = member(example, role if role in LEVELS else None)
        browser.force_login(user)
        plugin = Client(headers={"Authorization": f"Bearer {create_token(user, name='t')}"})

    for page, needed in PAGES.items():
        url = f"/p/{example.slug}/{filled(page, example, user)}"
        reply, refusal = browser.get(url, follow=True), expected(role, needed, public)
        if refusal == 401:
            assert reply.request["PATH_INFO"] == "/sign-in/", page
        else:
            assert reply.status_code == (refusal or 200), page
        if refusal:
            assert browser.post(url).status_code == (302 if refusal == 401 else refusal), page
        if reply["Content-Type"].startswith("text/html") and not reply.streaming:
            assert reply.text.count("<h1") == 1, page

    for route, (needed, body) in ROUTES.items():
        verb, path = route.split()
        url = f"/api/v1/projects/{example.slug}{filled(path, example)}"
        body = body(example) if callable(body) else body
        reply = getattr(plugin, verb.lower())(url, body, content_type="application/json")
        if refusal := expected(role, needed, public):
            assert (reply.status_code, list(reply.json())) == (refusal, ["detail"]), route
        else:
            assert reply.status_code in (200, 201), (route, reply.content)


@pytest.mark.parametrize("role", ["visitor", "outsider", "viewer", "contributor", "admin"])
def test_only_an_admin_approves_a_replay(example, member, role):
    browser = Client()
    if role != "visitor":
        browser.force_login(member(example, role if role in LEVELS else None))
    job = start_job(example, BACKTEST.name, {"asked": {"page": "backtest"}}, user=None)
    url = f"/p/{example.slug}/{APPROVE_REPLAY.replace('<uuid:job_id>', str(job.id))}"
    reply, refusal = browser.post(url), expected(role, "admin", public=False)
    if refusal in (None, 401):
        assert reply.url.startswith("/sign-in/" if refusal else f"/p/{example.slug}/tuning/")
    else:
        assert reply.status_code == refusal


def test_pages_outside_projects(member, admin_client):
    account = Client()
    account.force_login(member(None, None))
    for page, statuses in SITE_PAGES.items():
        url = "/" + page.replace("<uuid:id>", str(uuid4()))
        replies = [caller.get(url) for caller in (Client(), account, admin_client)]
        assert tuple(reply.status_code for reply in replies) == statuses, page
    assert account.get("/admin/").status_code == 302


def test_plugins_may_call_the_api_from_any_origin_but_not_pages(api, client):
    reply = api.send("GET", "/current.json", Origin="null")
    assert reply["Access-Control-Allow-Origin"] == "*"
    assert "ETag" in reply["Access-Control-Expose-Headers"]
    assert "Access-Control-Allow-Origin" not in client.get("/sign-in/", headers={"Origin": "null"})


def test_no_migration_is_missing(command):
    assert "No changes" in command("makemigrations", "--check", "--dry-run")
