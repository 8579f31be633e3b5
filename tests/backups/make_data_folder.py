"""Has a release make and use a site, then packs its data folder, its backup and its own answers.

python -m tests.backups.make_data_folder CHECKOUT tests/backups/released/format-N.tar.xz N
"""

import json
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.server import Site
from tests.support.web import Browser

ASKED = (
    "/entries?limit=1000",
    "/entries?q=booking",
    "/current.json",
    "/conflicts",
    "/documents",
    "/domains",
    "/settings",
)
_BUILD_EXAMPLE = """
try:
    from irp_site.dashboard.example import build_example
except ImportError:  # before 0.2.0
    from conflicts.example.build import build_example
build_example(User.objects.get())
"""
# The webhook's project stays empty, so nothing is ever sent to it.
_ADD_APPROVER_AND_WEBHOOK = """
from django.core.management import call_command
Membership.objects.create(
    project=Project.objects.get(slug="acme"), user=User.objects.create_user("grace"), role="viewer"
)
quiet = Project.objects.create(slug="quiet", name="Quiet")
quiet.webhooks.create(url="https://hooks.invalid/", format="json", secret="whsec_c2VjcmV0")
call_command("create_token", "grace")
"""
_IMPORTED = {"type": "decision", "id": "B-1", "what": "Keep the café's receipts for 5 days"}


def send(server, path, body, method="POST", **headers):
    status, answer = server.api(method, path, body, **headers)
    assert status in (200, 201, 202), answer
    return answer


def clash(server, wording, **fields):
    """Returns the ids of two entries that disagree, and of their conflict."""
    first = send(server, "/capture", {"what": wording.format(30)})
    second = send(server, "/capture", {"what": wording.format(90)} | fields)
    assert second["check"]["status"] == "conflict"
    return first["id"], second["id"], server.api("GET", "/conflicts")[1]["conflicts"][-1]["id"]


def use_format_1(server):
    clash(server, "Keep the café's receipts for {} days")
    _, newer, conflict = clash(server, "The free trial lasts {} days")
    rewordings = [{"id": newer, "what": "Pilots get terms of their own"}]
    verdict = {"outcome": "reconcile", "rationale": "Only for pilots", "rewordings": rewordings}
    send(server, f"/conflicts/{conflict}/judgments", verdict)
    _, proposal, _ = clash(server, "Invoices are due in {} days", type="proposal")
    send(server, "/capture", {"what": "Invoices are due in 90 days", "accepts": proposal})


def use_format_2(site, server):
    """Returns the paths that show what it did."""
    _, corrected, _ = clash(server, "Passwords expire after {} days")
    send(server, f"/decisions/{corrected}/corrections", {"what": "Passwords expire after 60 days"})
    send(server, f"/decisions/{corrected}/comments", {"text": "Is this “final”?"})

    grace = site.run("shell", "--command", _ADD_APPROVER_AND_WEBHOOK).split()[-1]
    for what, verdict in (("Sell soup at noon", "approve"), ("Paint the door green", "object")):
        proposal = send(server, "/capture", {"what": what, "type": "proposal"})["id"]
        send(server, f"/decisions/{proposal}/approvers", {"users": ["grace"]}, "PUT")
        answer = {"verdict": verdict, "comment": "I asked around"}
        send(server, f"/decisions/{proposal}/approvals", answer, Authorization=f"Bearer {grace}")

    receipts = server.api("GET", "/entries?q=receipts")[1]["entries"][0]["id"]
    ledger = site.folder.parent / "imported.jsonl"
    ledger.write_text(json.dumps(_IMPORTED | {"supersedes": receipts}))
    site.run("import_ledger", "acme", ledger)
    site.run("undo_import", "acme")

    notes = "We decided to move the stand-up to Tuesdays."
    assert Browser(server).sign_in().post("/p/acme/from-notes/", text=notes).status == 302
    send(server, "/documents/terms.md", {"text": "The free trial lasts 7 days."}, "PUT")
    return [f"/api/v1/projects/acme/decisions/{corrected}/comments", "/api/v1/notifications"]


def use(site, format):
    site.prepare().run("shell", "--command", _BUILD_EXAMPLE)
    server = site.serve(workers=1, flags=["--no-worker"] if format > 1 else [])
    paths = [f"/api/v1/projects/{slug}{path}" for slug in ("example", "acme") for path in ASKED]
    job = None
    use_format_1(server)
    if format > 1:
        paths += use_format_2(site, server)
        job = send(server, "/sweeps", {"paths": ["terms.md"]}, Prefer="respond-async")["job"]
    answers = {path: server.call("GET", path, Host="localhost") for path in paths}
    assert {status for status, _ in answers.values()} == {200}
    bodies = {path: body for path, (_, body) in answers.items()}
    return {"token": site.token, "job": job, "answers": bodies}


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(checkout, archive, format):
    with tempfile.TemporaryDirectory() as scratch:
        folder, expected = Path(scratch) / "data", Path(scratch) / "expected.json"
        backup = Path(scratch) / "site.backup"
        with Site(folder, (sys.executable, checkout / "manage.py"), database_url="") as site:
            site.env["PYTHONPATH"] = str(checkout)
            expected.write_text(json.dumps(use(site, format)))
            site.run("backup", backup)
        with closing(sqlite3.connect(folder / "irp.sqlite3")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with tarfile.open(archive, "w:xz") as packed:
            for path in (folder, backup, expected):
                packed.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]))
