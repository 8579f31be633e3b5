"""Reads folders and zips into a mapping from path to content, and checks their size.

Nothing is ever extracted to disk.
"""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from decisions import limits
from decisions.errors import BadInput, TooLarge

Files = dict[str, bytes]
_IGNORED_NAMES = {"__MACOSX", ".git", ".DS_Store", "Thumbs.db", "node_modules"}
_DOCUMENT_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, IndexError)
_MAX_ZIP_NESTING = 3
_MAX_INNER_ZIPS = 100

_TOO_LARGE_ADVICE = (
    "import it in parts, or have whoever runs this site use the import_ledger command"
)


def _is_ignored(path: PurePosixPath) -> bool:
    return not _IGNORED_NAMES.isdisjoint(path.parts) or path.name.startswith("._")


def _require_within_limits(count: int, size: int) -> None:
    if count > limits.FILES:
        raise TooLarge(f"There are more than {limits.FILES:,} files: send them in parts.")
    if size > limits.EXPANDED_BYTES:
        megabytes = limits.EXPANDED_BYTES // 2**20
        raise TooLarge(f"The files hold more than {megabytes} MB in all: send them in parts.")


def is_zip(data: bytes) -> bool:
    """False for xlsx, docx and ods files, which are zips but count as single files."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    if not any(name.encode() in data for name in _DOCUMENT_PARTS):
        return True
    _require_listable(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _DOCUMENT_PARTS.isdisjoint(archive.namelist())
    except _ZIP_ERRORS:
        return False


def _require_listable(data: bytes) -> None:
    # Listing a zip takes memory for each member. Folders are members too, hence the slack.
    _require_within_limits(data.count(b"PK\x01\x02") // 10, 0)


def unzip(data: bytes) -> Files:
    """Also unpacks a zip that holds only zips, as Notion sends. The limits cover all of them."""
    files = _members(data, already_read={})
    for _ in range(_MAX_ZIP_NESTING):
        if not _all_zips(files):
            return files
        parts, files = files, {}
        for part in sorted(parts):
            for name, content in _members(parts.pop(part), already_read=files | parts).items():
                files[name if files.get(name, content) == content else f"{part}/{name}"] = content
    if _all_zips(files):
        raise BadInput("The zip holds zips within zips: unpack it, and import the innermost.")
    return files


def _all_zips(files: Files) -> bool:
    return 0 < len(files) <= _MAX_INNER_ZIPS and all(map(is_zip, files.values()))


def _members(data: bytes, already_read: Files) -> Files:
    _require_listable(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            sizes = [*map(len, already_read.values()), *(member.file_size for member in members)]
            _require_within_limits(len(sizes), sum(sizes))
            return {
                str(path): read_member(archive, member)
                for member in members
                if not _is_ignored(path := _safe_path(member.filename))
            }
    except _ZIP_ERRORS:
        raise BadInput("The zip is damaged or has a password: make it again.") from None


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these two methods bound the output of read(size) when the header's size is false.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput("The zip uses an unusual compression: make it again as a plain zip.")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _safe_path(name: str) -> PurePosixPath:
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
        and not _is_ignored(PurePosixPath(file.relative_to(path)))
        and (not suffixes or file.suffix.lower() in suffixes)
        and file.resolve().is_relative_to(path.resolve())
    }
    _require_within_limits(len(found), sum(file.stat().st_size for file in found.values()))
    return {
        name.encode("utf-8", "replace").decode(): file.read_bytes() for name, file in found.items()
    }


def without_common_folder(files: Files) -> Files:
    """Strips the folder that all paths share, so a zipped folder reads like the folder."""
    while files and len({name.partition("/")[:2] for name in files}) == 1 and "/" in min(files):
        files = {name.partition("/")[2]: content for name, content in files.items()}
    return files


def require_at_most(count: int, limit: int, unit: str) -> None:
    """Enforces a limit for web workers. The import_ledger command accepts larger files."""
    if count > limit:
        raise TooLarge(f"It has more than {limit:,} {unit}: {_TOO_LARGE_ADVICE}.")


def require_text_size(size: int, limit: int = limits.WHOLE_TEXT_BYTES) -> None:
    if size > limit:
        raise TooLarge(f"It holds more than {limit // 2**20} MB of text: {_TOO_LARGE_ADVICE}.")


def require_few_lines(texts: Iterable[str]) -> None:
    """Call before splitting: an empty line takes far more memory than its one byte."""
    if sum(max(text.count("\n"), text.count("\r")) for text in texts) > limits.LINES:
        raise TooLarge(f"The file has more than {limits.LINES:,} lines: import it in parts.")
