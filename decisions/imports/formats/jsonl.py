"""Reads and writes ledger.jsonl, and reads current.json or any JSON list of entries."""

import io
import re
from collections import deque
from collections.abc import Iterator
from typing import IO

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.archives import require_at_most, require_few_lines
from decisions.imports.formats.records import LedgerLines, Line, LineSpool, Remark, Spool
from decisions.jobs.progress import LINES_A_REPORT, Progress, unwatched
from decisions.ledger import payloads
from decisions.ledger.chain import head_of
from decisions.ledger.lookup import spans
from decisions.models import Project

MEDIA_TYPE = "application/x-ndjson; charset=utf-8"
_CHUNK_CHARS = 2**20
_STRAY_BYTE = re.compile("[\udc80-\udcff]")

_OPENING = re.compile(r'\s*+(?:\[|\{[^\[]{0,200}"active"\s*+:\s*+\[)')


def read_bytes(
    data: bytes, encoding: str, progress: Progress = unwatched, errors: str = "replace"
) -> LedgerLines:
    """Decodes line by line: as one string, a file with a single emoji takes four times its size."""
    source = io.BytesIO(data)
    lines, skipped = LineSpool(), Spool[Remark]()
    # JSON is UTF-8, and one damaged line must not change how the others are read. A code page
    # applies only to the lines that are not UTF-8.
    is_code_page = not encoding.startswith("utf")
    codec = ("utf-8", "surrogateescape") if is_code_page else (encoding, errors)
    with io.TextIOWrapper(source, *codec) as file:
        require_few_lines(iter(lambda: file.read(_CHUNK_CHARS), ""))
        file.seek(0)
        for number, raw in enumerate(_lines_of(file), start=1):
            if is_code_page and _STRAY_BYTE.search(raw):
                raw = raw.encode(*codec).decode(encoding, errors)
            if line := raw.strip().removeprefix("\ufeff"):
                try:
                    lines.append(Line(f"line {number}", _object_in(line), line), len(line))
                except BadInput as refusal:
                    skipped.append(Remark(f"line {number}", str(refusal)))
            if number % LINES_A_REPORT == 0:
                progress(source.tell() / len(data))
    return LedgerLines(lines, skipped)


def _lines_of(file: IO[str]) -> Iterator[str]:
    """Truncates an over-long line, keeping enough for the length check to reject it."""
    limit = limits.REQUEST_BYTES + 1
    while line := file.readline(limit):
        chunk = line
        while len(chunk) == limit and not chunk.endswith("\n"):
            chunk = file.readline(limit)
            if len(line.strip()) < limit:
                line = (line.lstrip() + chunk)[: 2 * limit]
        yield line


def _object_in(line: str) -> payloads.Fields:
    if len(line) > limits.REQUEST_BYTES:
        raise BadInput(f"It is longer than {limits.REQUEST_BYTES:,} characters.")
    try:
        value = payloads.parse(line)
    except (ValueError, RecursionError):
        raise BadInput("It is not valid JSON; it may have been cut off.") from None
    if not isinstance(value, dict):
        raise BadInput("It is not a JSON object, so it is no entry.")
    if line.count("{") + line.count("[") > limits.JSON_DEPTH:
        deque(payloads.walk(value), maxlen=0)
    return value


def write(project: Project, after: int = 0) -> Iterator[bytes]:
    """Streams the entries that exist when it starts."""
    for span in spans(project.entries, "payload", after, head_of(project).seq):
        entries = project.entries.filter(seq__range=span).order_by("seq")
        yield "".join(f"{line}\n" for line in entries.values_list("payload", flat=True)).encode()


def require_few_values(count: int) -> None:
    if count > limits.CELLS:
        raise TooLarge(f"The JSON holds more than {limits.CELLS:,} values: split the file.")


def read_json(text: str, *, limit_memory: bool = False) -> LedgerLines | None:
    """None unless the whole text is current.json or a list of entries."""
    values = sum(map(text.count, ",[{"))
    if values > (limits.WHOLE_VALUES if limit_memory else limits.CELLS):
        if not _OPENING.match(text):
            return None
        require_few_values(values)
        require_at_most(values, limits.WHOLE_VALUES, "values")
    try:
        document = payloads.parse(text)
    except (ValueError, RecursionError):
        return None
    entries = document.get("active") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        return None
    deque(payloads.walk(entries), maxlen=0)
    lines, skipped = LineSpool(), Spool[Remark]()
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict):
            skipped.append(Remark(f"item {number}", "It is not a JSON object."))
        else:
            serialised = payloads.dump(entry)
            if limit_memory:
                require_at_most(len(serialised), limits.REQUEST_BYTES, "characters in one item")
            lines.append(Line(f"item {number}", entry, serialised), len(serialised))
    return LedgerLines(lines, skipped)
