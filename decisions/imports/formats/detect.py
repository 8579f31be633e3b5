"""Detects the format of imported files from their names and content, and calls its reader."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from decisions import limits
from decisions.errors import BadInput
from decisions.imports.formats import jsonl, notion, pages, structured
from decisions.imports.formats.archives import (
    Files,
    is_zip,
    require_text_size,
    unzip,
    without_common_folder,
)
from decisions.imports.formats.encodings import (
    decode,
    describe_guess,
    encoding_of,
    guessed_encoding,
)
from decisions.imports.formats.records import Choices, Doubt, LedgerLines, Log, Remark
from decisions.imports.formats.sheets.columns import MIN_HEADER_SCORE, header_score
from decisions.imports.formats.sheets.reader import read_sheet
from decisions.jobs.progress import Progress, unwatched

_SAMPLED_LINES = 50

_HTML = re.compile(
    r"(?i)(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|meta|body|table|h[1-6]|ul|div)\b"
)
_YAML = re.compile(r"(?m)^(?:[\w-]+:[ \t]*\r?\n\s+(?:- )?|- )[\w-]+:\s")
_TABLE_RULE = re.compile(r"(?m)^[ |:]*-{2,}[ :]*\|[-| :]*\r?$")
_NOT_A_ROW = re.compile(r"#{1,6} |[-*•] |\d{1,3}[.)] ")

_PASTE_ADVICE = "paste its text, or save it as Word (.docx) or Markdown"
_SHEET_ADVICE = "export it as xlsx or CSV"
_ZIP_ADVICE = "unpack it, or make a zip"
# Each has a name, its magic bytes, its suffixes, and advice for the user.
_UNSUPPORTED_FORMATS: tuple[tuple[str, tuple[bytes, ...], str, str], ...] = (
    ("a PDF", (b"%PDF-",), ".pdf", _PASTE_ADVICE),
    ("a Rich Text (RTF) file", (b"{\\rtf",), ".rtf", _PASTE_ADVICE),
    (
        "an image",
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"),
        ".png .jpg .jpeg .gif .webp .heic .bmp .tif .tiff .svg",
        "type or paste its decisions as text",
    ),
    ("an OpenDocument text", (), ".odt", _PASTE_ADVICE),
    ("a presentation", (), ".ppt .pptx .odp .key", _PASTE_ADVICE),
    ("a Pages document", (), ".pages", _PASTE_ADVICE),
    ("a Numbers spreadsheet", (), ".numbers", _SHEET_ADVICE),
    ("a OneNote notebook", (), ".one", _PASTE_ADVICE),
    ("an email", (), ".eml .msg", _PASTE_ADVICE),
    ("an SQLite database", (b"SQLite format 3\0",), ".sqlite .sqlite3", _SHEET_ADVICE),
    ("a gzip or tar archive", (b"\x1f\x8b",), ".gz .tgz .tar", _ZIP_ADVICE),
    ("a 7z or RAR archive", (b"7z\xbc\xaf", b"Rar!\x1a"), ".7z .rar", _ZIP_ADVICE),
    ("an XML file", (), ".xml", "export it as HTML or CSV"),
    ("a TOML file", (), ".toml", "write it as YAML, JSON or CSV"),
    ("an Org file", (), ".org", "export it as Markdown"),
    ("a LaTeX file", (b"\\documentclass",), ".tex", _PASTE_ADVICE),
)

_WORD_PARTS = (b"word/document.xml", "WordDocument".encode("utf-16-le"))
_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_SAMPLE_SIZE = 4096
_NON_ASCII_PASSAGE = re.compile(rb"(?<![^\s,;>])[ -~]{0,30}+[\x80-\xff][^\r\n]{0,80}")
_JSON_LINE = re.compile(r'^\s*+(?:\{\s*+["}]|\[\s*+[{\]])', re.MULTILINE)
# No JSON document has one object closing a line and the next opening the line after it.
_OBJECT_AFTER_OBJECT = re.compile(r"\}[ \t]*+[\r\n]\s*+\{")


def _markup_suffix(opening: str) -> str:
    """The suffix that the content suggests, or "" for Markdown and plain text."""
    if _HTML.match(opening):
        return ".html"
    if re.match(r"= \S", opening):
        return ".adoc"
    return ".rst" if re.match(r"\.\. \S|={4,}\r?\n.+\n={4,}", opening) else ""


def _may_be_yaml(opening: str) -> bool:
    return bool(_YAML.search(opening))


def _is_delimited(opening: str, chosen: Mapping[str, str]) -> bool:
    """Whether its lines are the rows of a table. Prose has commas too."""
    lines = opening.splitlines()[:_SAMPLED_LINES]
    if not lines or _TABLE_RULE.search(opening) or re.match(r"#{1,6} |---\s", opening):
        return False
    if re.match(r'(?i)"?sep=', opening):
        return True
    rows = [line for line in lines if line.strip() and not _NOT_A_ROW.match(line)]
    for delimiter in "\t,;|":
        cells = [[cell.strip('" ') for cell in row.split(delimiter)] for row in rows]
        if any(header_score(row, chosen) >= MIN_HEADER_SCORE for row in cells):
            return True
        is_header = cells and len(cells[0]) > 1 and all(len(c.split()) < 4 for c in cells[0])
        if is_header and Counter(map(len, cells))[len(cells[0])] > max(1, len(lines) // 2):
            return True
    # One column, under a header that does not look like a title such as "Decisions".
    is_column = len(rows) == len(lines) and not any(": " in row for row in rows)
    return is_column and lines[0][-1:] not in "s:" and header_score([lines[0]], chosen) > 1


def _unsupported_format(name: str, data: bytes) -> tuple[str, str] | None:
    """The name and advice for a format that we recognise but cannot read."""
    suffix = PurePosixPath(name).suffix.lower()
    for format, openings, suffixes, advice in _UNSUPPORTED_FORMATS:
        if data.startswith(openings) or suffix in suffixes.split():
            return format, advice
    return None


def _unsupported_name(name: str, data: bytes) -> str:
    return (_unsupported_format(name, data) or ("", ""))[0]


def _require_supported(name: str, data: bytes) -> None:
    if found := _unsupported_format(name, data):
        raise BadInput(f"This is {found[0]}, which cannot be imported: {found[1]}.")


def read_files(
    files: Files, choices: Choices, progress: Progress = unwatched, *, limit_memory: bool = False
) -> LedgerLines | Log:
    """`limit_memory` applies a web worker's lower limits to formats that are read whole."""
    if len(files) == 1 and is_zip(only := next(iter(files.values()))):
        files = unzip(only)
    files = without_common_folder(files)
    if not any(content and not content.isspace() for content in files.values()):
        raise BadInput("There is nothing to import: the file or folder is empty.")
    reading = _read_any(files, choices, progress, limit_memory)
    if not choices.encoding:
        _report_guessed_encodings(files, reading)
    return reading


def _report_guessed_encodings(files: Files, reading: LedgerLines | Log) -> None:
    skipped = {remark.where for remark in reading.skipped if remark.where in files}
    guessed: dict[str, list[str]] = {}
    for name, data in files.items():
        if name not in skipped and (codec := guessed_encoding(data)):
            guessed.setdefault(codec, []).append(name)
    for codec, (name, *others) in guessed.items():
        where = f"{name} and {len(others):,} more" if others else name
        sample = _NON_ASCII_PASSAGE.search(files[name])
        quoted = sample[0].decode(codec, "replace").strip() if sample else ""
        reading.doubts.append(Doubt("text", f"{where}: {describe_guess(codec)}", quoted))
        reading.encoding = reading.encoding or codec


def _read_any(
    files: Files, choices: Choices, progress: Progress, limit_memory: bool
) -> LedgerLines | Log:
    if notion.is_export(files):
        return notion.read(files, choices, limit_memory=limit_memory)
    all_yaml = len(files) > 1 and all(name.endswith(structured.YAML_SUFFIXES) for name in files)
    if all_yaml and (rows := structured.yaml_folder_rows(files, choices.encoding)):
        return structured.read(rows, choices, "YAML", limit_memory)
    chosen = _main_file(files)
    if chosen is None:
        return pages.read_folder(files, choices, limit_memory)
    reading = _read_one(chosen, files[chosen], choices, progress, limit_memory)
    for name in files:
        if name != chosen:
            reading.skipped.append(Remark(name, f"Only {chosen} is read from these files."))
    return reading


def _main_file(files: Files) -> str | None:
    """The one file to read, or None for a folder of ADRs."""

    def ending(*suffixes: str) -> list[str]:
        return sorted(name for name in files if name.lower().endswith(suffixes))

    # irp-capture leaves replaced decisions in current.json, so its ledger wins.
    ledgers = [name for name in files if PurePosixPath(name).name == "ledger.jsonl"]
    tables = ending(*_SHEET_SUFFIXES)
    # Notion writes a database as "Name.csv" and "Name_all.csv", even when its id is left out.
    tables = ending("_all.csv") or tables
    # Word files and web pages count only if there is no other candidate.
    texts = ending(*pages.TEXT_SUFFIXES)
    data_files = ending(".jsonl") or tables or ending(".json") or ending(*structured.YAML_SUFFIXES)
    page_files = texts or ([] if data_files else ending(*pages.SUFFIXES))
    one_table = len(tables) == 1 and all(
        re.search(r" [0-9a-f]{32}\.md$", page) for page in page_files
    )
    if len(files) > 1 and page_files and not ledgers and not one_table:
        return None
    found = list(files) if len(files) == 1 else ledgers or data_files
    if len(found) != 1:
        cause = f"several logs ({', '.join(found[:3])})" if found else "no log that we can read"
        formats = sorted({_unsupported_name(*file) for file in files.items()} - {""})
        cause += f", only {' and '.join(formats)}" if formats and not found else ""
        raise BadInput(f"These files hold {cause}: import one ledger, spreadsheet or ADR folder.")
    return found[0]


def _read_one(
    name: str, data: bytes, choices: Choices, progress: Progress, limit_memory: bool
) -> LedgerLines | Log:
    _require_supported(name, data)
    suffix = PurePosixPath(name).suffix.lower()
    if data.startswith((b"PK", b"\xd0\xcf")) and b"\0" in data[:_SAMPLE_SIZE]:
        if suffix in (".doc", ".docx") or (
            suffix not in _SHEET_SUFFIXES and any(part in data for part in _WORD_PARTS)
        ):
            return pages.read_one(name, data, choices, limit_memory, ".docx")
        return read_sheet(data, choices, limit_memory=limit_memory)
    encoding = encoding_of(data, choices.encoding)
    with io.TextIOWrapper(io.BytesIO(data), encoding, "replace", newline="") as file:
        start = file.read(2 * limits.REQUEST_BYTES)
    opening = start[:_SAMPLE_SIZE].lstrip()
    if suffix in pages.SUFFIXES:
        return pages.read_one(name, data, choices, limit_memory)
    if suffix in structured.YAML_SUFFIXES:
        rows = structured.document_rows(structured.parse_yaml(decode(data, encoding)))
        return structured.read(rows, choices, "YAML", limit_memory)
    is_page = re.match(r"#{1,2} |(?:---|\+\+\+)\r?\n", opening)
    if _JSON_LINE.search(opening) and (
        opening[:1] in "{[" or not (suffix in _SHEET_SUFFIXES or is_page)
    ):
        if not _OBJECT_AFTER_OBJECT.search(start) and (
            document := _read_json(data, encoding, choices, limit_memory)
        ):
            return document
        return jsonl.read_bytes(data, encoding, progress)
    if markup := _markup_suffix(opening):
        return pages.read_one(name, data, choices, limit_memory, markup)
    if suffix in _SHEET_SUFFIXES or "\0" in opening or _is_delimited(opening, choices.columns):
        return read_sheet(data, choices, limit_memory=limit_memory)
    if _may_be_yaml(opening) and (rows := structured.yaml_decision_rows(decode(data, encoding))):
        return structured.read(rows, choices, "YAML", limit_memory)
    return pages.read_one(name, data, choices, limit_memory, ".md" if is_page else ".txt")


def _read_json(
    data: bytes, encoding: str, choices: Choices, limit_memory: bool
) -> LedgerLines | Log | None:
    """None unless the file is one JSON document: a ledger's entries, or a list of records."""
    if limit_memory and len(data) > limits.WHOLE_TEXT_BYTES:
        jsonl.require_few_values(sum(map(data.count, b",[{")))
        require_text_size(len(data))
    text = decode(data, encoding)
    if rows := structured.json_rows(text):
        return structured.read(rows, choices, "JSON", limit_memory)
    return jsonl.read_json(text, limit_memory=limit_memory)
