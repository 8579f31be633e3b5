"""When the files of a folder last changed."""

import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

_GIT_SECONDS = 120


def change_dates(folder: Path, names: Iterable[str]) -> dict[str, datetime]:
    """By git's last commit where the file is as committed, else by its modification time."""
    committed = _committed(folder)
    dates = {}
    for name in names:
        try:
            seconds = committed.get(name) or (folder / name).stat().st_mtime
            dates[name] = datetime.fromtimestamp(seconds, UTC)
        except (OSError, OverflowError, ValueError):
            continue  # it will be dated now
    return dates


def _committed(folder: Path) -> dict[str, int]:
    # A relative path cannot start with a slash, so that marks the dates among the names.
    log = _git(folder, "log", "--format=/%ct", "--no-show-signature", "-c")
    if not log:
        return {}
    dates: dict[str, int] = {}
    seconds = 0
    for item in log:
        if item.startswith("/"):
            seconds = int(item[1:])
        else:
            dates.setdefault(item, seconds)
    edited = set(_git(folder, "diff", "HEAD"))
    return {name: seconds for name, seconds in dates.items() if name not in edited}


def _git(folder: Path, *args: str) -> list[str]:
    """Nothing where git is missing or the folder is in no repository."""
    names_only = ["--name-only", "--relative", "--no-renames", "-z", "--", "."]
    command = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *args, *names_only]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, check=True, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return []
    items = (item.lstrip("\n") for item in done.stdout.decode("utf-8", "replace").split("\0"))
    return [item for item in items if item]
