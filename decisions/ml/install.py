"""Fetches, verifies and prepares the models. An interrupted install can be run again."""

import hashlib
import json
import os
import shutil
import stat
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from decisions.errors import ModelsUnavailable, Refusal
from decisions.ml import catalogue
from decisions.ml.catalogue import PinnedFile

# Takes the share that is done, from 0 to 1, and what is under way.
Progress = Callable[[float, str], None]
NO_RUNTIME = (
    "The model runtime is not installed. To add it, run “pip install '.[meaning]'” in irp-web's "
    "folder. If pip finds no onnxruntime, there is none for this system and Python: it is no "
    "longer built for Intel Macs, for one. Everything but the check by meaning works without it."
)
_FETCHING_SHARE = 0.9
_DAMAGED = "the models' files are damaged."
# The result of the latest verification, with the sizes and times of the files that it applies to.
_LAST_RESULT = "verified.json"
_results_not_saved: dict[tuple[Path, str], str] = {}  # for folders that this process cannot write
_hashing = threading.Lock()


def verify(folder: Path) -> None:
    """Raises ModelsUnavailable for a missing, unreadable or damaged file. It reads every byte."""
    if fault := _fault_in(folder, _hash_and_save):
        raise ModelsUnavailable(fault)


def known_fault(folder: Path) -> str:
    """What `verify` would say, or "". It hashes only if a file has changed since the last time."""
    return _fault_in(folder, _cached_or_hashed)


def _fault_in(folder: Path, check: Callable[[Path, str], str]) -> str:
    try:
        return check(folder, _fingerprint(catalogue.prepared_in(folder)))
    except (FileNotFoundError, NotADirectoryError):
        return "some of the models' files are missing."
    except PermissionError:
        return "the site's system user has no permission to read the models' files."
    except OSError as error:
        return f"the models' files cannot be read ({error.strerror})."


def _fingerprint(prepared: Path) -> str:
    """Opens each file, since a result saved by another user does not prove read access."""
    parts = []
    for name in (catalogue.CHECKSUMS, *catalogue.PREPARED_FILES):
        with (prepared / name).open("rb") as file:
            status = os.fstat(file.fileno())
        parts.append(f"{status.st_size}@{status.st_mtime_ns}")
    return " ".join(parts)


def _hash_and_save(folder: Path, fingerprint: str) -> str:
    prepared = catalogue.prepared_in(folder)
    listed = (prepared / catalogue.CHECKSUMS).read_text("ascii", "replace")
    fault = "" if listed == _digests_in(prepared) else _DAMAGED
    try:
        (folder / _LAST_RESULT).write_text(json.dumps({fingerprint: fault}), "ascii")
        _results_not_saved.pop((folder, fingerprint), None)
    except OSError:
        _results_not_saved[folder, fingerprint] = fault
    return fault


def _cached_or_hashed(folder: Path, fingerprint: str) -> str:
    with _hashing:
        if (folder, fingerprint) in _results_not_saved:
            return _results_not_saved[folder, fingerprint]
        with suppress(OSError, ValueError, LookupError, TypeError):  # absent, or half written
            return _DAMAGED if json.loads((folder / _LAST_RESULT).read_bytes())[fingerprint] else ""
        return _hash_and_save(folder, fingerprint)


def install(folder: Path, *, source: Path | None = None, progress: Progress) -> bool:
    """`source` holds the files at any depth, in place of a download. False if all was there."""
    if not catalogue.has_runtime():
        raise Refusal(NO_RUNTIME)
    if source and not source.is_dir():
        raise Refusal(f"{source} is not a folder.")
    from filelock import FileLock

    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            _let_all_read(folder)
        with FileLock(folder / "install.lock"):
            was_private = _make_public(folder)
            return _complete(folder, source, progress) or was_private
    except OSError as error:
        advice = " Run install_models as its owner." if isinstance(error, PermissionError) else ""
        raise Refusal(
            f"Could not install the models: {error.filename or folder}: "
            f"{error.strerror or error}.{advice}"
        ) from error


def _complete(folder: Path, source: Path | None, progress: Progress) -> bool:
    wanted = [file for file in catalogue.FILES if not _is_intact(file.path_in(folder), file)]
    is_prepared = not _fault_in(folder, _hash_and_save)
    scratch = folder / "unfinished"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        _fetch(wanted, folder, scratch, source, progress)
        if not is_prepared:
            progress(_FETCHING_SHARE, "Preparing the models")
            _prepare(folder, scratch)
            _hash_and_save(folder, _fingerprint(catalogue.prepared_in(folder)))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    _make_public(folder)
    return bool(wanted) or not is_prepared


def _make_public(folder: Path) -> bool:
    """The models are public, and nodes that share them may run as other users. True if changed."""
    ours = (folder / "downloads", catalogue.prepared_in(folder))
    changed = [_let_all_read(path) for path in ours if path.exists()]
    return any(changed)


def _let_all_read(path: Path) -> bool:
    """As `chmod -R a+rX` does. True if it changed anything."""
    if path.is_symlink():
        return False
    mode = stat.S_IMODE(path.stat().st_mode)
    wanted = mode | (0o555 if path.is_dir() else 0o444)
    if wanted != mode:
        path.chmod(wanted)
    inside = [_let_all_read(each) for each in path.iterdir()] if path.is_dir() else []
    return wanted != mode or any(inside)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_intact(path: Path, pinned: PinnedFile) -> bool:
    return path.is_file() and path.stat().st_size == pinned.size and _digest(path) == pinned.sha256


def _fetch(
    files: list[PinnedFile], folder: Path, scratch: Path, source: Path | None, progress: Progress
) -> None:
    done, total = 0, sum(file.size for file in files)

    def advance(size: int) -> None:
        nonlocal done
        done = min(total, done + size)
        doing = f"{'Copying' if source else 'Downloading'} {total / 1e6:,.0f} MB"
        progress(_FETCHING_SHARE * done / total, doing)

    for file in files:
        advance(0)
        scratch.mkdir(exist_ok=True)
        if source:
            arrived = Path(shutil.copyfile(_find(file, source), scratch / file.sha256))
            advance(file.size)
        else:
            arrived = _download(file, scratch, advance)
        if not _is_intact(arrived, file):
            raise Refusal(f"{file.name} of {file.repository} arrived damaged: try again.")
        file.path_in(folder).parent.mkdir(parents=True, exist_ok=True)
        arrived.replace(file.path_in(folder))


def _find(file: PinnedFile, source: Path) -> Path:
    """By content, so that a clone, Hugging Face's cache or another site's folder all work."""
    for path in sorted(source.rglob("*")):
        if _is_intact(path, file):
            return path
    raise Refusal(
        f"{source} has no sound copy of {file.name} from {file.repository} "
        f"at revision {file.revision} (SHA-256 {file.sha256})."
    )


def _download(file: PinnedFile, scratch: Path, advance: Callable[[int], None]) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Silent(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            advance(int(n or 0))

    try:
        return Path(
            hf_hub_download(
                file.repository,
                file.name,
                revision=file.revision,
                local_dir=scratch,
                token=False,
                tqdm_class=Silent,
            )
        )
    except Refusal:
        raise
    except Exception as error:  # the client's errors have no common class
        # The client blames its cache for any failure, and keeps the real one as the cause.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise Refusal(
            f"Could not download {file.name} of {file.repository} from Hugging Face ({cause}). "
            "Try again, or run install_models --from with a folder that has the files."
        ) from error


def _digests_in(prepared: Path) -> str:
    return "".join(f"{_digest(prepared / name)}  {name}\n" for name in catalogue.PREPARED_FILES)


def _prepare(folder: Path, scratch: Path) -> None:
    from decisions.ml import embedder, inference

    building = scratch / "prepared"
    building.mkdir(parents=True)
    embedder.prepare(folder, building)
    inference.prepare(folder, building)
    (building / catalogue.CHECKSUMS).write_text(_digests_in(building), "ascii")
    _let_all_read(building)  # onnx writes weights for their owner alone
    with suppress(FileNotFoundError):
        catalogue.prepared_in(folder).rename(scratch / "replaced")
    building.rename(catalogue.prepared_in(folder))
