"""Tells a format by its content, and reads it."""

import re
from pathlib import PurePosixPath

from decisions.errors import BadInput
from decisions.formats import adr, current, jsonl, sheets
from decisions.formats.archives import Files, is_zip, unzip, without_common_folder
from decisions.formats.logged import Choices, Log
from decisions.formats.reading import Reading, Remark, decode

_MARKDOWN = (".md", ".markdown", ".mdx")
_SHEETS = (".csv", ".tsv", ".xlsx")
_OPENING = 4096


def read_files(files: Files, choices: Choices) -> Reading | Log:
    if len(files) == 1 and is_zip(only := next(iter(files.values()))):
        files = unzip(only)
    files = without_common_folder(files)
    if not any(content.strip() for content in files.values()):
        raise BadInput("There is nothing to import: the file or folder is empty.")
    chosen = _main_file(files)
    if chosen is None:
        return adr.read(files, choices)
    reading = _read_one(chosen, files[chosen], choices)
    reading.skipped += [
        Remark(name, f"Only {chosen} is read from these files.") for name in files if name != chosen
    ]
    return reading


def _main_file(files: Files) -> str | None:
    """The one file to read, or None for a folder of ADRs."""

    def ending(*suffixes: str) -> list[str]:
        return sorted(name for name in files if name.lower().endswith(suffixes))

    # irp-capture leaves replaced decisions in current.json, so its ledger wins.
    ledgers = [name for name in files if PurePosixPath(name).name == "ledger.jsonl"]
    tables = ending(*_SHEETS)
    # Notion writes a database as "Name.csv" and "Name_all.csv", with its pages in "Name/".
    tables = ending("_all.csv") or tables
    pages = ending(*_MARKDOWN)
    notion = len(tables) == 1 and all(re.search(r" [0-9a-f]{32}\.md$", page) for page in pages)
    if len(files) > 1 and pages and not ledgers and not notion:
        return None
    found = (
        list(files) if len(files) == 1 else ledgers or ending(".jsonl") or tables or ending(".json")
    )
    if len(found) != 1:
        cause = f"several logs ({', '.join(found[:3])})" if found else "no log that we can read"
        raise BadInput(f"These files hold {cause}: import one ledger, spreadsheet or ADR folder.")
    return found[0]


def _read_one(name: str, data: bytes, choices: Choices) -> Reading | Log:
    if data.startswith((b"PK", b"\xd0\xcf")) and b"\0" in data[:_OPENING]:
        return sheets.read(data, choices)
    text = decode(data)
    opening = text[:_OPENING].lstrip()
    if name.lower().endswith(_MARKDOWN) or (
        re.match(r"#{1,2} |---\r?\n", opening) and not name.lower().endswith(_SHEETS)
    ):
        return adr.read({name if name.lower().endswith(_MARKDOWN) else f"{name}.md": data}, choices)
    if re.search(r'^\s*+(?:\{\s*+["}]|\[\s*+[{\]])', opening, re.MULTILINE) and (
        opening[:1] in "{[" or not name.lower().endswith(_SHEETS)
    ):
        return current.read(text) or jsonl.read(text)
    return sheets.read(data, choices)
