"""Syncs a project's documents with a folder, and dates them from its files or Git history."""

import re
import subprocess
from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from django.contrib.auth.models import User

from decisions.documents.store import SUFFIXES, remove_document, save_document
from decisions.errors import BadInput
from decisions.imports.formats.archives import files_at
from decisions.imports.formats.encodings import (
    decode,
    describe_guess,
    encoding_in_batch,
    guessed_encoding,
)
from decisions.imports.formats.records import Remark
from decisions.ledger.lock import locked
from decisions.models import Project

_GIT_SECONDS = 120
_NAMES_ONLY = ("--name-only", "--relative", "--no-renames", "-z", "--", ".")


class ChangeDate(NamedTuple):
    at: datetime
    # A shallow clone shows every older file as added by its oldest commit.
    or_earlier: bool = False


def dated_changes(folder: Path, names: Iterable[str]) -> dict[str, ChangeDate]:
    """When each file's commit reached this branch, or its mtime if it has uncommitted changes."""
    committed = _committed(folder)
    dates = {}
    for name in names:
        try:
            seconds, or_earlier = committed.get(name) or ((folder / name).stat().st_mtime, False)
            dates[name] = ChangeDate(datetime.fromtimestamp(seconds, UTC), or_earlier)
        except (OSError, OverflowError, ValueError):
            continue  # it will be dated now
    return dates


def is_shallow(folder: Path) -> bool:
    return _git(folder, "rev-parse", "--is-shallow-repository") == ["true\n"]


def _committed(folder: Path) -> dict[str, tuple[float, bool]]:
    # Along first parents, a merge shows all that it brought in, on the day that it did so.
    walk = ("--first-parent", "-m", "--root", "--no-show-signature")
    # A relative path cannot start with a slash, so that marks the commits among the names.
    log = _git(folder, "log", "--format=/%ct %P", *walk, *_NAMES_ONLY)
    if not log:
        return {}
    dates: dict[str, tuple[float, bool]] = {}
    commit, shallow = (0, False), is_shallow(folder)
    for item in log:
        if item.startswith("/"):
            seconds, _, parents = item[1:].partition(" ")
            commit = int(seconds or 0), shallow and not parents
        else:
            dates.setdefault(item, commit)
    edited = set(_git(folder, "diff", "HEAD", *_NAMES_ONLY))
    return {name: commit for name, commit in dates.items() if name not in edited}


def _git(folder: Path, *args: str) -> list[str]:
    """The NUL-separated output. Empty if git is missing or the folder is not in a repository."""
    command = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *args]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, check=True, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return []
    items = (item.lstrip("\n") for item in done.stdout.decode("utf-8", "replace").split("\0"))
    return [item for item in items if item]


class Synced(NamedTuple):
    changed: int
    unchanged: int
    removed: int
    renamed: list[str]  # the paths of files whose own path belongs to another folder
    guesses: list[Remark]  # of each file that is not Unicode


def source_of(folder: Path) -> str:
    """Identifies a folder: by its repository if it has one, since each CI run may clone it anew."""
    remote = "".join(_git(folder, "config", "--get", "remote.origin.url")).strip()
    if not remote:
        return str(folder.resolve()).encode("utf-8", "replace").decode()
    # Without the scheme and any password, so that SSH and HTTPS give the same name.
    repository = re.sub(r"^(?:[\w+]+://)?(?:.*@)?|(?:\.git)?/?$", "", remote).replace(":", "/")
    return f"git:{repository}#{''.join(_git(folder, 'rev-parse', '--show-prefix')).strip()}"


def _is_unclaimed(source: str) -> bool:
    """Whether another folder may take over its documents: it is unknown, or it has been moved."""
    return not source or (not source.startswith("git:") and not Path(source).is_dir())


def _path_for(
    name: str, folder: Path, source: str, sources: Mapping[str, str], names: Container[str]
) -> str:
    """The file's own path, or one under its folder's name if another folder holds that."""
    if sources.get(name) == source:
        return name
    label, numbers = folder.resolve().name, count(2)
    path = f"{label}/{name}"
    while path in names or sources.get(path, source) != source:
        path = f"{label} ({next(numbers)})/{name}"
    return path if path in sources or name in sources else name


def sync_folder(
    project: Project, folder: Path, *, user: User | None = None, encoding: str = ""
) -> Synced:
    """All or nothing. Documents that came from this folder, and have left it, are removed."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder.")
    try:
        files = files_at(folder, SUFFIXES)
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.") from None
    changes = dated_changes(folder, files)
    source, changed, renamed = source_of(folder), 0, []
    with locked(project):
        synced = dict(
            project.documents.filter(synced=True, removed=False).values_list("path", "synced_from")
        )
        unclaimed = set(filter(_is_unclaimed, set(synced.values())))
        sources = {path: each for path, each in synced.items() if each not in unclaimed}
        gone = {path for path, each in sources.items() if each == source}
        # If git has no exact date, a change since an earlier sync is dated now.
        is_first = not gone and not unclaimed
        dates = {
            name: at for name, (at, or_earlier) in changes.items() if is_first or not or_earlier
        }
        for name, data in files.items():
            path = _path_for(name, folder, source, sources, files)
            renamed += [path] if path != name else []
            try:
                document, is_new = save_document(
                    project,
                    path,
                    decode(data, encoding_in_batch(data, encoding)),
                    user=user,
                    changed_at=dates.get(name),
                    synced_from=source,
                )
            except BadInput as refusal:
                raise type(refusal)(f"Nothing was synced, because of {name!r}. {refusal}") from None
            changed += is_new
            gone.discard(document.path)
        for path in gone:
            remove_document(project, path)
    guesses = [
        Remark(name, describe_guess(codec))
        for name, data in files.items()
        if not encoding and (codec := guessed_encoding(data))
    ]
    return Synced(changed, len(files) - changed, len(gone), renamed, guesses)
