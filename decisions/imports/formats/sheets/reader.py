"""Reads a spreadsheet: picks the sheet, finds its header row and maps its columns.

Jira's CSV export gets special handling: its "Done" says only that work stopped, and the Resolution
column says how.
"""

import csv
import io
import re
from collections import Counter
from dataclasses import replace

from decisions import limits
from decisions.errors import BadInput
from decisions.imports.formats.archives import require_at_most, require_few_lines, require_text_size
from decisions.imports.formats.encodings import decoded_chunks
from decisions.imports.formats.records import Ambiguous, Choices, Log, Remark
from decisions.imports.formats.sheets.appearance import Rows
from decisions.imports.formats.sheets.cells import escape_formula
from decisions.imports.formats.sheets.columns import EXPORTED, exported_fields, map_columns
from decisions.imports.formats.sheets.files import (
    Grid,
    delimited_grid,
    require_few_cells,
    workbook_grids,
    xls_grids,
)
from decisions.imports.formats.sheets.rows import add_records
from decisions.imports.formats.statuses import LABELS, parse_status

_DECISIONS = re.compile(
    r"d[eé]cisi|decis[ãõ]|entscheid|beschl[uü]ss|besluit|beslissing|决策|决定|\badrs?\b",
    re.IGNORECASE,
)
_MAX_LISTED_SHEETS = 30

# Jira writes its headers in the language of whoever exports.
_JIRA_HEADERS = {
    "id": "issue key, work item key, key, clé de ticket, vorgangsschlüssel, clave de incidencia",
    "what": "summary, résumé, zusammenfassung, resumen",
    "why": "description, beschreibung, descripción",
    "status": "status, état, estado",
    "timestamp": "created, création, erstellt, creada",
    "owner": "assignee, personne assignée, bearbeiter, zugewiesene person, persona asignada",
    "tags": "labels, étiquettes, stichwörter, etiquetas",
    "type": "issue type, work type, type de ticket, vorgangstyp, tipo de incidencia",
    "resolution": "resolution, résolution, lösung, resolución",
    # These change while the decision does not, and would make each new export an edit.
    "volatile": "updated, last viewed, status category changed, custom field (rank), mise à jour, "
    "dernier affichage, aktualisiert, zuletzt angesehen, actualizada, vista por última vez",
}
_JIRA_ROLES = {
    header: role for role, headers in _JIRA_HEADERS.items() for header in headers.split(", ")
}
_JIRA_FIELDS = ("id", "what", "why", "status", "timestamp", "owner", "tags")
# A column that the team has added for one of these says more than Jira's own.
_JIRA_CUSTOM_FIELDS = {"why": "rationale", "timestamp": "decision date", "owner": "owner"}
_JIRA_DROPPED = re.compile(
    "won'?t ?(?:do|fix)|duplicate|cannot reproduce|incomplete|invalid|not a (?:bug|problem)"
    "|works as designed|out of scope|ne sera pas fait|doublon|wird nicht gemacht|duplikat"
    "|no se hará|duplicado"
)
_JIRA_FINISHED = ("done", "fixed", "terminé", "fertig", "erledigt", "listo", "hecho")
_JIRA_CLOSED = ("", "closed", "fermé", "fermée", "geschlossen", "cerrada", "cerrado")
_JIRA_UNRESOLVED = ("", "unresolved", "non résolu", "nicht erledigt", "sin resolver")

_CONTINUED = re.compile(r"(.+) \(continued \d+\)")
_OUR_HEADERS = [field.label for field in EXPORTED]

NamedRows = dict[str, dict[str, str]]  # each row's cells by header, under its place in the file


def mentions_decisions(name: str) -> bool:
    return bool(_DECISIONS.search(name))


def find_sheet(wanted: str, names: list[str]) -> str:
    alike = (name for name in names if name.strip().casefold() == wanted.strip().casefold())
    if found := wanted if wanted in names else next(alike, ""):
        return found
    raise ambiguous_sheet(f"Nothing here is named '{wanted[:80]}'.", names)


def ambiguous_sheet(cause: str, names: list[str]) -> Ambiguous:
    listed = ", ".join(f"'{name}'" for name in names[:_MAX_LISTED_SHEETS])
    question = Ambiguous(f"{cause} The tables are {listed}.", hint="Choose one with --sheet NAME.")
    question.sheets = names
    return question


def _plain(text: str) -> str:
    return text.casefold().replace("’", "'")


def _jira_positions(headers: list[str]) -> dict[str, int]:
    return {_JIRA_ROLES.get(_plain(header), ""): n for n, header in reversed([*enumerate(headers)])}


def _jira_fields(headers: list[str]) -> dict[str, str]:
    """The field for each header. Empty unless the file is from Jira."""
    places = _jira_positions(headers)
    if "id" not in places:
        return {}
    if _plain(headers[places["id"]]) == "key" and places.keys().isdisjoint({"type", "resolution"}):
        return {}
    if "what" not in places and "why" in places:
        places["what"] = places.pop("why")
    if "status" not in places and "resolution" in places:
        places["status"] = places["resolution"]
    for n, header in enumerate(map(_plain, headers)):
        places |= {
            f: n
            for f, own in _JIRA_CUSTOM_FIELDS.items()
            if header in (own, f"custom field ({own})")
        }
    return {headers[places[field]]: field for field in _JIRA_FIELDS if field in places}


def _jira_decisions(log: Log, rows: Rows) -> Rows:
    """The rows that are decisions, each with a status that takes its resolution into account."""
    places = _jira_positions([column.header for column in log.columns])
    status = next((n for n, column in enumerate(log.columns) if column.field == "status"), None)
    volatile = [
        n
        for n, c in enumerate(log.columns)
        if not c.field and _JIRA_ROLES.get(_plain(c.header)) == "volatile"
    ]
    if volatile:
        listed = ", ".join(f"'{log.columns[n].header}'" for n in volatile)
        log.warnings.append(Remark("file", f"Jira's own bookkeeping is left out: {listed}."))
    types = {where: row[places["type"]] for where, row in rows.items()} if "type" in places else {}
    has_decisions = any(map(mentions_decisions, types.values()))
    kept = {}
    for where, row in rows.items():
        if has_decisions and not mentions_decisions(types[where]):
            log.skipped.append(Remark(where, f"Its type is {types[where][:40]}, not decision."))
            continue
        kept[where] = ["" if n in volatile else cell for n, cell in enumerate(row)]
        if status is not None and (resolution := places.get("resolution")) is not None:
            status_cell = "" if status == resolution else row[status]
            kept[where][status] = _jira_status(status_cell, row[resolution])
    return kept


def _jira_status(status: str, resolution: str) -> str:
    if _plain(resolution) in _JIRA_UNRESOLVED:
        return status or LABELS["proposed"]
    if parse_status(status) in ("rejected", "superseded", "retired"):
        return status  # many workflows resolve everything as Done
    if _JIRA_DROPPED.fullmatch(_plain(resolution)):
        return LABELS["rejected"]
    if _plain(resolution) in _JIRA_FINISHED:
        return LABELS["in_force"] if _plain(status) in _JIRA_CLOSED else status
    return resolution


def read_sheet(data: bytes, choices: Choices, *, limit_memory: bool = False) -> Log:
    log = Log("spreadsheet")
    grid = _choose_grid(read_grids(data, choices, limit_memory), choices, log)
    return read_grid(grid, choices, log, limit_memory=limit_memory)


def read_grid(grid: Grid, choices: Choices, log: Log, *, limit_memory: bool = False) -> Log:
    log.encoding, log.chosen_statuses = grid.encoding, choices.statuses
    log.warnings += grid.warnings
    try:
        _fill(log, grid, choices, limit_memory)
    except Ambiguous as question:
        # The preview keeps showing what was read so far while it asks.
        question.columns = question.columns or log.columns
        question.encoding, question.sheet, question.sheets = log.encoding, log.sheet, log.sheets
        raise
    return log


def _fill(log: Log, grid: Grid, choices: Choices, limit_memory: bool) -> None:
    start = grid.header(choices.columns)
    if limit_memory:
        _require_worker_limits(grid.rows[start], grid.rows[start + 1 :])
    # Our own export is read exactly; in other files, outer spaces are accidents.
    exact = grid.rows[start][: len(_OUR_HEADERS)] == _OUR_HEADERS
    for number, row in enumerate(grid.rows[:start], 1):
        if sum(bool(cell.strip()) for cell in row) > 2:
            log.skipped.append(Remark(f"row {number}", "It is above the header."))
    headers, rows, kept = _table(grid, start, exact, log)
    from_jira = {} if exact else _jira_fields(headers)
    defaults = exported_fields(headers) if exact else from_jira or grid.default_fields
    log.columns = map_columns(headers, list(rows.values()), choices.columns, defaults)
    if from_jira:
        rows = _jira_decisions(log, rows)
    formats = {f"row {y + 1}": format.of_columns(kept) for y, format in grid.formats.items()}
    add_records(log, rows, formats, choices.date_order, exact)


def _require_worker_limits(header: list[str], rows: list[list[str]]) -> None:
    require_at_most(sum(map(any, rows)), limits.SHEET_ROWS, "rows")
    require_at_most(max(map(len, [header, *rows])), limits.SHEET_COLUMNS, "columns")
    require_at_most(sum(len(row) - row.count("") for row in rows), limits.WHOLE_VALUES, "cells")
    longest = max((sum(map(len, row)) for row in rows), default=0)
    require_at_most(longest, limits.REQUEST_BYTES, "characters in one row")
    # A header is copied into each entry that keeps a cell under it.
    copied = sum(len(name) for row in rows for name, cell in zip(header, row, strict=False) if cell)
    require_text_size(copied, limits.EXPANDED_BYTES)


def read_grids(data: bytes, choices: Choices, limit_memory: bool) -> list[Grid]:
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return workbook_grids(data, limit_memory=limit_memory)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return xls_grids(data, limit_memory=limit_memory)
    if limit_memory and len(data) > limits.WHOLE_TEXT_BYTES:
        # Absolute limits first, so that we never recommend a command that would also refuse.
        require_few_lines(decoded_chunks(data, choices.encoding))
        require_few_cells(data.count(b","))
        require_text_size(len(data))
    return [delimited_grid(data, choices.columns, choices.encoding)]


def _choose_grid(grids: list[Grid], choices: Choices, log: Log) -> Grid:
    filled = [grid for grid in grids if any(cell.strip() for row in grid.rows for cell in row)]
    if not filled:
        raise BadInput("The spreadsheet is empty.")

    def score(grid: Grid) -> tuple[bool, bool, bool, int, int]:
        fields = grid.fit(choices.columns)[0]
        named = mentions_decisions(grid.name)
        return fields > 1, not grid.hidden, named, fields, len(grid.rows)

    log.sheets = [grid.name for grid in filled if grid.name]
    if choices.sheet and log.sheets:
        best = filled[log.sheets.index(find_sheet(choices.sheet, log.sheets))]
    else:
        best = max(filled, key=score)
    log.sheet = best.name
    log.skipped += [
        Remark(f"sheet '{grid.name}'", f"Only '{best.name}' is read: one sheet at a time.")
        for grid in filled
        if grid is not best
    ]
    return best


def _table(grid: Grid, start: int, exact: bool, log: Log) -> tuple[list[str], Rows, list[int]]:
    """Distinct headers, the filled rows below them at one width, and their columns in the grid."""
    top = grid.rows[start]
    width = max(map(len, grid.rows[start:]))
    require_few_cells(width * len(grid.rows))
    rows: Rows = {}
    for number, row in enumerate(grid.rows[start + 1 :], start + 2):
        where = f"row {number}"
        if row == top:
            log.skipped.append(Remark(where, "It repeats the header."))
        elif any(cell.strip() for cell in row):
            if any(cell.strip() for cell in row[len(top) :]):
                cause = "It has more cells than the header: check for an unquoted separator."
                log.warnings.append(Remark(where, cause))
            cells = row if exact else [_tidied(cell) for cell in row]
            rows[where] = cells + [""] * (width - len(row))
    headers = [" ".join(cell.split()) for cell in top] + [""] * (width - len(top))
    kept = []
    for n, header in enumerate(headers):
        if (continued := _CONTINUED.fullmatch(header)) and continued[1] in headers:
            first = headers.index(continued[1])
            for row in rows.values():
                row[first] += row[n]
        elif header or any(row[n] for row in rows.values()):
            kept.append(n)
    names = _distinct([headers[n] or f"Column {n + 1}" for n in kept])
    return names, {where: [row[n] for n in kept] for where, row in rows.items()}, kept


def _tidied(cell: str) -> str:
    return cell.replace("\r\n", "\n").replace("\xa0", " ").strip()


def _distinct(headers: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for header in headers:
        name = header
        while seen[name.casefold()]:
            seen[header.casefold()] += 1
            name = f"{header} ({seen[header.casefold()]})"
        seen[name.casefold()] = 1
        names.append(name)
    return names


def read_rows(rows: NamedRows, choices: Choices, *, limit_memory: bool = False) -> Log:
    """Reads rows that were found in another format as if they were a spreadsheet."""
    headers = list(dict.fromkeys(header for row in rows.values() for header in row))
    require_few_cells(len(headers) * len(rows))
    text = io.StringIO()
    text.write("sep=,\r\n")
    table = [headers, *([row.get(header, "") for header in headers] for row in rows.values())]
    csv.writer(text).writerows(map(escape_formula, cells) for cells in table)
    as_written = replace(choices, encoding="utf-8", sheet="")
    grids, log = (
        read_grids(text.getvalue().encode(errors="replace"), as_written, limit_memory),
        Log("log"),
    )
    read_grid(_choose_grid(grids, as_written, log), as_written, log, limit_memory=limit_memory)
    places = {f"row {number}": where for number, where in enumerate(rows, 2)}
    for record in log.records:
        record.where = places.get(record.where, record.where)
    log.skipped = [Remark(places.get(where, where), text) for where, text in log.skipped]
    log.warnings = [Remark(places.get(where, where), text) for where, text in log.warnings]
    return log
