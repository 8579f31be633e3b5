"""Notion's "Markdown & CSV" export: one database as a sheet, with each row's page as a column."""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from decisions.errors import BadInput
from decisions.imports.formats.archives import Files, require_text_size
from decisions.imports.formats.encodings import decode, encoding_in_batch
from decisions.imports.formats.records import Choices, Doubt, Log, Remark
from decisions.imports.formats.sheets.columns import names_field
from decisions.imports.formats.sheets.files import Grid
from decisions.imports.formats.sheets.reader import (
    ambiguous_sheet,
    find_sheet,
    mentions_decisions,
    read_grid,
    read_grids,
)

# "Name.csv" holds the rows of one view, and "Name_all.csv" every row.
_DATABASE = re.compile(r"(.*?) ?([0-9a-f]{32})(?:_all)?\.csv")
_PAGE = re.compile(r"[0-9a-f]{32}\.md$")
_PAGE_HEADER = "Page text"


def is_export(files: Files) -> bool:
    pages = [name for name in files if name.endswith(".md")]
    has_own_pages = not pages or any(map(_PAGE.search, pages))
    return len(files) > 1 and has_own_pages and bool(_databases(files))


def read(files: Files, choices: Choices, *, limit_memory: bool = False) -> Log:
    databases = _databases(files)
    log = Log("spreadsheet", sheets=list(databases))
    log.sheet = _choose_database(log.sheets, choices.sheet)
    path = databases[log.sheet]
    grid = read_grids(files[path], choices, limit_memory)[0]
    if not grid.rows:
        raise BadInput(f"The database '{log.sheet}' is empty.")
    pages = _pages_of(path, files)
    if limit_memory:
        require_text_size(sum(map(len, pages.values())))
    used = _add_pages(grid, pages, log, choices.encoding) | {path, path.replace("_all.csv", ".csv")}
    cause = f"Only the database '{log.sheet}' and its rows' pages are read."
    log.skipped += [Remark(name, cause) for name in files if name not in used]
    return read_grid(grid, choices, log, limit_memory=limit_memory)


def _databases(files: Files) -> dict[str, str]:
    """Each database's path, by name. Duplicate names get their id appended."""
    found = {
        (match[1] or "Untitled", match[2]): path
        for path in sorted(files)
        if (match := _DATABASE.fullmatch(PurePosixPath(path).name))
    }
    uses = Counter(name for name, _ in found)
    return {name if uses[name] == 1 else f"{name} {id}": path for (name, id), path in found.items()}


def _choose_database(names: list[str], wanted: str) -> str:
    if wanted:
        return find_sheet(wanted, names)
    likely = list(filter(mentions_decisions, names)) or names
    if len(likely) > 1:
        raise ambiguous_sheet("More than one Notion database could hold the decisions.", names)
    return likely[0]


def _pages_of(path: str, files: Files) -> Files:
    """A database's pages are in a folder named after it, with all, part or none of its id."""
    database = PurePosixPath(path)
    name, id = _DATABASE.findall(database.name)[0]
    for folder in (f"{name} {id}", f"{name} {id[:4]}-{id[-4:]}", name):
        pages = {
            page: data
            for page, data in files.items()
            if page.endswith(".md") and PurePosixPath(page).parent == database.parent / folder
        }
        if pages:
            return pages
    return {}


def _add_pages(grid: Grid, pages: Files, log: Log, encoding: str) -> set[str]:
    """Adds each row's page as a last column. Returns the paths of the pages used."""
    headers, *rows = grid.rows
    titled: dict[str, dict[str, str]] = defaultdict(dict)
    for path, data in pages.items():
        page = decode(data, encoding_in_batch(data, encoding)).replace("\r\n", "\n")
        heading, _, rest = page.lstrip().partition("\n")
        titled[_plain(heading.removeprefix("#"))][path] = rest.strip() + "\n"
    used, texts = set(), []
    for row in rows:
        cells = zip(headers, row, strict=False)
        properties = [f"{header}: {cell}\n".replace("\r\n", "\n") for header, cell in cells if cell]
        same_title = titled.get(_plain(row[0]), {}) if row else {}
        # Rows with the same title are told apart by the properties that their pages repeat.
        fits = {path: sum(p in page for p in properties) for path, page in same_title.items()}
        best = max(fits, key=fits.__getitem__, default="")
        if best and list(fits.values()).count(fits[best]) > 1:
            message = "Several pages fit this row, so it may have been given another row's text."
            log.doubts.append(Doubt("text", message, row[0]))
        texts.append(_below_properties(same_title.pop(best, ""), properties, headers))
        used.add(best)
    if any(texts):
        has_reasons = any(
            names_field(header, "why") and any(row[n : n + 1] not in ([], [""]) for row in rows)
            for n, header in enumerate(headers)
        )
        grid.default_fields = {_PAGE_HEADER: "body" if has_reasons else "why"}
        for row, text in zip(rows, texts, strict=True):
            row += [""] * (len(headers) - len(row))
            row.insert(len(headers), text)
        headers.append(_PAGE_HEADER)
    return used


def _plain(title: str) -> str:
    """A page's heading keeps the bold and code marks that the database's cell loses."""
    return " ".join(re.sub(r"[*`~\\]", "", title).split())


def _below_properties(page: str, properties: list[str], headers: list[str]) -> str:
    if not page.startswith(tuple(f"{header}: " for header in headers)):
        return page.strip()
    for written in properties:
        if "\n\n" in written:  # its blank line does not end the properties
            page = page.replace(written, "-\n", 1)
    return page.partition("\n\n")[2].strip()
