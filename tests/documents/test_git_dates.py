import os
import subprocess
from datetime import timedelta

import pytest
from django.utils import timezone

from decisions.documents.sync import dated_changes


def git(folder, *args, days_ago=0):
    moment = (timezone.now() - timedelta(days=days_ago)).isoformat(timespec="seconds")
    env = os.environ | {"GIT_COMMITTER_DATE": moment, "GIT_AUTHOR_DATE": moment}
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *args]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def commit(folder, name, text, days_ago):
    (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-m", name, days_ago=days_ago)


def ages(dates):
    return {name: (timezone.now() - at).days for name, at in dates.items()}


@pytest.fixture
def merged(tmp_path):
    """`late.md` was committed 12 days ago on a branch that was merged today."""
    folder = tmp_path / "origin"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    commit(folder, "old.md", "Users can keep up to 30 memos.", 40)
    git(folder, "checkout", "-b", "topic")
    commit(folder, "late.md", "Users can keep up to 50 memos.", 12)
    git(folder, "checkout", "main")
    commit(folder, "other.md", "The icon is blue.", 20)
    git(folder, "merge", "topic", "-m", "Merge")
    return folder


def test_a_file_is_dated_by_its_merge_and_swept(merged, api, command):
    changes = dated_changes(merged, ["old.md", "late.md", "other.md"])
    dates = {name: change.at for name, change in changes.items()}
    assert ages(dates) == {"old.md": 40, "late.md": 0, "other.md": 20}
    assert "shallow" not in command("sync_documents", "acme", merged)
    assert len(api.ok("POST", "/sweeps", {})["conflicts"]) == 1


def test_a_shallow_clone_dates_no_change_too_early(merged, project, command, tmp_path):
    def synced(name):
        git(tmp_path, "clone", "--depth=1", "--branch=topic", merged.as_uri(), name)
        assert "shallow clone" in command("sync_documents", "acme", tmp_path / name)
        return ages({each.path: each.current.changed_at for each in project.documents.all()})

    assert synced("first") == {"old.md": 12, "late.md": 12}
    git(merged, "checkout", "topic")
    commit(merged, "late.md", "Users can keep up to 70 memos.", 10)
    assert synced("second") == {"old.md": 12, "late.md": 0}
