import os
import subprocess

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from decisions.documents.metadata import Resolver, comparison_statuses, parse_metadata
from decisions.documents.store import remove_document, save_document
from decisions.errors import BadInput
from decisions.imports.formats.archives import zipped
from irp_site.dashboard.example import build_example


def save(project, path, text="Text."):
    return save_document(project, path, text, user=None)[0]


def test_only_new_text_makes_a_revision(api):
    def put(text):
        reply = api.send("PUT", "/documents/raw/a.md", {"text": text})
        return reply.status_code, reply.json()["revision"]

    assert [put("\ufeffa\r\n"), put("a\n"), put("b")] == [(201, 1), (200, 1), (200, 2)]
    api.ok("DELETE", "/documents/raw/a.md")
    assert api.get("/documents")["count"] == 0
    assert api.send("GET", "/documents/raw/a.md").status_code == 404
    assert put("b") == (201, 2)
    assert api.get("/documents/raw/a.md")["text"] == "b"


@pytest.mark.parametrize("path", ["/a.md", "a/../b.md", "a\n.md", "a" * 298 + ".md", "a.pdf"])
def test_bad_paths_are_refused(project, path):
    with pytest.raises(BadInput):
        save(project, path)


@pytest.mark.parametrize(("character", "count"), [("\0", 1), ("é", 2**20 + 1)])
def test_bad_text_is_refused(project, character, count):
    with pytest.raises(BadInput):
        save(project, "a.md", character * count)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("---\nSTATUS: Draft\n---\nStatus: Rejected", "Draft"),
        ("* **Status:** Rejected", "Rejected"),
        ("## Status\n\nAccepted\n\nSuperseded by 4", "Superseded by 4"),
        ("| Date | Status |\n|---|---|\n| 2020 | Accepted |", "Accepted"),
        ("| Status | Accepted |\n|---|---|", "Accepted"),
        ("| Item | Status |\n|---|---|\n| A | Rejected |\n| B | Done |", ""),
        ("```\nstatus: cancelled\n```", ""),
    ],
)
def test_status(text, status):
    assert parse_metadata("a.md", text)["status"] == status


def test_standings_and_names(project):
    files = {
        "raw/new.md": ("---\nSupersedes: [[Old]]\n---\n", "live"),
        "raw/old.md": ("", "superseded"),
        "wiki/old.md": ("", "live"),
        "wiki/past.md": ("Status: archived", "superseded"),
        "wiki/progressive.md": ("", "live"),
        "adr/0000-template.md": ("", "not_compared"),
        "email-template.md": ("", "live"),
        "progress-may.md": ("", "not_compared"),
        "progress_log-2027-03.md": ("", "not_compared"),
        "progress/ana.md": ("", "not_compared"),
        "progress-bar.md": ("", "live"),
        "progress_tracking/spec.md": ("", "live"),
        "progress-markers.md": ("", "live"),
        "sync/conflicts/merging.md": ("", "live"),
        "vault/conflicts/CONFLICT-001_2027-01-02_0900.md": ("", "not_compared"),
        "conflicts/KNOWN.md": ("", "not_compared"),
        "gone.md": ("---\nsupersedes: new\n---\n", "removed"),
    }
    for path, (text, _) in files.items():
        save(project, path, text)
    remove_document(project, "gone.md")
    documents = list(project.documents.all())
    assert comparison_statuses(documents) == {
        path: standing for path, (_, standing) in files.items()
    }
    resolver = Resolver(documents)
    for name in ("../raw/new.md#top", "RAW/new", "[[new|the new one]]"):
        assert resolver.resolve(name, "wiki/old.md").path == "raw/new.md"
    assert resolver.resolve("absent.md") is None


def test_sync_dates_by_git_and_follows_the_folder(project, command, tmp_path):
    folder = tmp_path / "vault"
    folder.mkdir()
    for name in ("é a.md", "edited.md"):
        (folder / name).write_text("One.")
    env = os.environ | {"GIT_COMMITTER_DATE": "2020-06-01T12:00:00Z"}
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for args in (["init"], ["add", "."], ["commit", "-m", "Add"]):
        subprocess.run([*git, *args], cwd=tmp_path, env=env, check=True, capture_output=True)
    (folder / "edited.md").write_text("Two.")
    os.utime(folder / "edited.md", (1_700_000_000, 1_700_000_000))
    save(project, "uploaded.md")
    command("sync_documents", "acme", folder)
    years = {d.path: d.current.changed_at.year for d in project.documents.filter(synced=True)}
    assert years == {"é a.md": 2020, "edited.md": 2023}

    (folder / "edited.md").unlink()
    assert "0 new or changed, 1 unchanged, 1 removed" in command("sync_documents", "acme", folder)
    (folder / "a.md").write_text("Fine.")
    (folder / "z.md").write_text("\0")
    with pytest.raises(BadInput, match=r"z\.md"):
        command("sync_documents", "acme", folder)
    assert {d.path for d in project.documents.filter(removed=False)} == {"é a.md", "uploaded.md"}


def test_each_synced_folder_keeps_its_own_documents(project, command, tmp_path):
    def sync(name, **files):
        (tmp_path / name).mkdir(exist_ok=True)
        for stem, text in files.items():
            (tmp_path / name / f"{stem}.md").write_text(text)
        return command("sync_documents", "acme", tmp_path / name)

    def texts():
        return {d.path: d.current.text for d in project.documents.filter(removed=False)}

    sync("specs", a="A", index="Specs")
    assert "Kept as wiki/index.md" in sync("wiki", b="B", index="Wiki")
    both = {"a.md": "A", "index.md": "Specs", "b.md": "B", "wiki/index.md": "Wiki"}
    assert texts() == both
    assert "0 new or changed, 2 unchanged, 0 removed" in sync("specs")
    (tmp_path / "wiki/b.md").unlink()
    assert "0 new or changed, 1 unchanged, 1 removed" in sync("wiki")
    (tmp_path / "specs").rename(tmp_path / "moved")
    sync("moved", a="New")
    assert texts() == {"a.md": "New", "index.md": "Specs", "wiki/index.md": "Wiki"}


def test_a_sync_takes_over_only_its_own_files_from_an_unknown_folder(project, command, tmp_path):
    for name in ("a.md", "b.md"):
        save(project, name)
    project.documents.update(synced=True)
    (tmp_path / "a.md").write_text("New")
    assert "1 new or changed, 0 unchanged, 0 removed" in command("sync_documents", "acme", tmp_path)
    (tmp_path / "a.md").unlink()
    command("sync_documents", "acme", tmp_path)
    assert project.documents.get(removed=False).path == "b.md"


def test_upload_reports_skipped_files_and_needs_a_contributor(web, project, member):
    archive = zipped({"vault/raw/a.md": b"# A", "vault/logo.png": b"x"})
    page = web.post("/p/acme/documents/", {"files": SimpleUploadedFile("v.zip", archive)})
    assert "logo.png" in page.text
    assert project.documents.get().path == "raw/a.md"
    web.force_login(member(project, "viewer"))
    for path in ("", "raw/a.md"):
        assert web.post(f"/p/acme/documents/{path}").status_code == 403


def test_the_viewer_follows_a_quote_until_its_conflict_is_dismissed(admin_user, admin_client):
    project = build_example(admin_user)
    document = save(project, "memo.md", "Keep 30 memos.")
    conflict = project.conflicts.unsettled().first()
    conflict.evidence.create(position="C", quote="Keep 30 memos.", document=document, line=1)
    url = save(project, "memo.md", "# Memos\nKeep 30 memos.").get_absolute_url()
    assert "<mark>Keep 30 memos.</mark>" in admin_client.get(url).text
    assert "<mark>" not in admin_client.get(url, {"revision": 1}).text
    page = admin_client.get(url, {"view": "lines"}).text
    assert "Hold further work" in page
    assert 'id="L2" class="disputed"' in page
    assert 'id="L2"' not in admin_client.get(url, {"revision": 1, "view": "lines"}).text
    assert "1 open conflict<" in admin_client.get(url.removesuffix("memo.md")).text
    project.conflicts.update(status="dismissed")
    assert conflict.name not in admin_client.get(url).text
