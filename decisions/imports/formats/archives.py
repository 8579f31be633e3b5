"""Folders and zips, as a mapping from relative path to content. Nothing is ever extracted."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from decisions import limits
from decisions.errors import BadInput, TooLarge

Files = dict[str, bytes]
_CLUTTER = {"__MACOSX", ".git", ".DS_Store", "Thumbs.db", "node_modules"}
_DOCUMENT_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, IndexError)
_MOST_WRAPPINGS = 3
_MOST_PARTS = 100

_WAY_OUT = "import it in parts, or have whoever runs this site use the import_ledger command"


def _is_clutter(path: PurePosixPath) -> bool:
    return not _CLUTTER.isdisjoint(path.parts) or path.name.startswith("._")


def _require_within_limits(count: int, size: int) -> None:
    if count > limits.FILES:
        raise TooLarge(f"There are more than {limits.FILES:,} files: send them in parts.")
    if size > limits.EXPANDED_BYTES:
        megabytes = limits.EXPANDED_BYTES // 2**20
        raise TooLarge(f"The files hold more than {megabytes} MB in all: send them in parts.")


def is_zip(data: bytes) -> bool:
    """An xlsx, docx or ods is a zip too, but is one file to us."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    if not any(name.encode() in data for name in _DOCUMENT_PARTS):
        return True
    _require_listable(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _DOCUMENT_PARTS.isdisjoint(archive.namelist())
    except _DAMAGE:
        return False


def _require_listable(data: bytes) -> None:
    # Listing a zip takes memory for each member. Folders are members too, hence the slack.
    _require_within_limits(data.count(b"PK\x01\x02") // 10, 0)


def unzip(data: bytes) -> Files:
    """A zip of nothing but zips, as Notion sends, gives their files. The limits count them all."""
    files = _members(data, beside={})
    for _ in range(_MOST_WRAPPINGS):
        if not _all_zips(files):
            return files
        parts, files = files, {}
        for part in sorted(parts):
            for name, content in _members(parts.pop(part), beside=files | parts).items():
                files[name if files.get(name, content) == content else f"{part}/{name}"] = content
    if _all_zips(files):
        raise BadInput("The zip holds zips within zips: unpack it, and import the innermost.")
    return files


def _all_zips(files: Files) -> bool:
    return 0 < len(files) <= _MOST_PARTS and all(map(is_zip, files.values()))


def _members(data: bytes, beside: Files) -> Files:
    _require_listable(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            sizes = [*map(len, beside.values()), *(member.file_size for member in members)]
            _require_within_limits(len(sizes), sum(sizes))
            return {
                str(path): read_member(archive, member)
                for member in members
                if not _is_clutter(path := _inside(member.filename))
            }
    except _DAMAGE:
        raise BadInput("The zip is damaged or has a password: make it again.") from None


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only with these two, and a size to read, is the output bounded when the header lies.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput("The zip uses an unusual compression: make it again as a plain zip.")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _inside(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or name[1:2] == ":":
        raise BadInput(f"The zip holds {name!r}, which points outside its folder: make it again.")
    return path


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    write_zip(files.items(), buffer)
    return buffer.getvalue()


def write_zip(files: Iterable[tuple[str, bytes]], target: IO[bytes]) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)


def files_at(path: Path, suffixes: tuple[str, ...] = ()) -> Files:
    """One file, or a folder's files with all its subfolders. Links out of it are not followed."""
    if not path.is_dir():
        return {path.name: path.read_bytes()}  # of any size, so that every export imports again
    found = {
        file.relative_to(path).as_posix(): file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not _is_clutter(PurePosixPath(file.relative_to(path)))
        and (not suffixes or file.suffix.lower() in suffixes)
        and file.resolve().is_relative_to(path.resolve())
    }
    _require_within_limits(len(found), sum(file.stat().st_size for file in found.values()))
    return {
        name.encode("utf-8", "replace").decode(): file.read_bytes() for name, file in found.items()
    }


def without_common_folder(files: Files) -> Files:
    """A zip of a folder gives the same paths as the folder itself."""
    while files and len({name.partition("/")[:2] for name in files}) == 1 and "/" in min(files):
        files = {name.partition("/")[2]: content for name, content in files.items()}
    return files


# -- What the site's own workers will read whole. The command, in its own process, takes more.


def require_at_most(count: int, most: int, unit: str) -> None:
    if count > most:
        raise TooLarge(f"It has more than {most:,} {unit}: {_WAY_OUT}.")


def require_text_size(size: int, most: int = limits.WHOLE_TEXT_BYTES) -> None:
    if size > most:
        raise TooLarge(f"It holds more than {most // 2**20} MB of text: {_WAY_OUT}.")


def require_few_lines(texts: Iterable[str]) -> None:
    if sum(max(text.count("\n"), text.count("\r")) for text in texts) > limits.LINES:
        raise TooLarge(f"The file has more than {limits.LINES:,} lines: import it in parts.")
