"""Chooses how to split a page into decisions, reads it that way, and reports what is left out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.adr import outline
from decisions.imports.formats.adr.outline import plain
from decisions.imports.formats.adr.reader import MARKDOWN_SUFFIXES, read_adrs
from decisions.imports.formats.markdown import split_front_matter
from decisions.imports.formats.one_page import entries
from decisions.imports.formats.one_page.entries import Entry
from decisions.imports.formats.one_page.sections import (
    Section,
    Table,
    Title,
    parse_sections,
    role_of,
)
from decisions.imports.formats.records import SPLITS, Ambiguous, Choices, Doubt, Log, Remark
from decisions.imports.formats.sheets.columns import MIN_HEADER_SCORE, header_score, names_field
from decisions.imports.formats.sheets.reader import NamedRows, read_rows
from decisions.ledger import payloads

LOG_NAME = re.compile(
    r"(?i)decisions|d[ée]cisions|decision[-_ ]?(?:log|regist|journal|records)|\badrs\b"
    r"|raid[-_ ]?(?:log|regist)"
    r"|entscheidungen|decisiones|decisões|decisioni|besluiten|决策"
)
_LOG_TITLE = re.compile(r"(?i)(?:\w+ )?decision(?:s| log)")
_NONE_YET = re.compile(
    r"(?im)^[ *_>(-]{0,9}(?:there (?:are|is) )?(?:no (?:\w+ )?(?:decisions?|entries)"
    r"|none|nothing)"
    r"(?: (?:have|has|been|is|are|recorded|made|logged|decided|taken|here))*"
    r" (?:yet|so far)[ .*_)!\r]*$"
)
_ADR_NAME = re.compile(r"(?i)(?:(?:\w+-)?adr[-_ ]?\d|\d{3,4}[-_](?!\d\d[-_]))")
_ADR_PARTS = {"status", "context", "decision", "other"}


def _table_rows(root: Section, chosen: Mapping[str, str], *, any_table: bool = False) -> NamedRows:
    """The rows of all tables that list decisions, or with `any_table` of every table."""
    rows: NamedRows = {}
    for section in root.walk():
        for table in section.tables:
            (_, top), *body = _without_empty_header(table)
            header = [plain(cell) or f"Column {n}" for n, cell in enumerate(top, 1)]
            if not any_table and not _lists_decisions(section, header, table, chosen):
                continue
            if "Decision" not in header and header_score(header, chosen) < MIN_HEADER_SCORE:
                header = ["Decision" if role_of(name) == "decision" else name for name in header]
            roles = set(map(role_of, header))
            group = section
            for line, cells in body:
                if _is_band(cells):
                    group = Section(section.level + 1, cells[0], line, parent=section)
                elif any(cells):
                    above = {"Date": group.date, "Status": group.group_status}
                    above = {
                        name: v for name, v in above.items() if v and name.lower() not in roles
                    }
                    rows[f"line {line + 1}"] = above | _row(header, cells)
    return rows


def _is_band(cells: list[str]) -> bool:
    """A row that only heads those below it: one bold cell, or one text right across the table."""
    if len(cells) < 2 or not cells[0]:
        return False
    is_bold = bool(re.fullmatch(r"\*\*[^*]+\*\*", cells[0]))
    return len(set(cells)) == 1 or (is_bold and not any(cells[1:]))


def _without_empty_header(table: Table) -> list[tuple[int, list[str]]]:
    """A table converted from Word may have its header below an empty row or a title."""
    is_header = (any(cells) and not _is_band(cells) for _, cells in table.rows)
    return table.rows[next((at for at, found in enumerate(is_header) if found), 0) :]


def _lists_decisions(
    section: Section, header: list[str], table: Table, chosen: Mapping[str, str]
) -> bool:
    down_the_side = sum(bool(role_of(cells[0])) for _, cells in table.rows)
    if len(header) == 2 and down_the_side > 1:
        return False
    if section.is_aside and not re.search(r"(?i)index|summary|overview", section.heading):
        return False
    roles = set(map(role_of, header))
    return "decision" in roles or header_score(header, chosen) >= MIN_HEADER_SCORE


def _row(header: list[str], cells: list[str]) -> dict[str, str]:
    row: dict[str, str] = {}
    for name, cell in zip(header, cells, strict=False):
        text = "\n".join(
            plain(p) or plain(p.replace("~~", "")) for p in re.split(r"<br ?/?>", cell)
        )
        row[name if name not in row else f"{name} ({len(row) + 1})"] = text
    struck = [n for n, cell in zip(header, cells, strict=False) if re.fullmatch("~~.+~~", cell)]
    status = next((name for name in header if role_of(name) == "status"), "Status")
    if not row.get(status) and any(
        role_of(n) == "decision" or names_field(n, "what") for n in struck
    ):
        row[status] = "Retired"
    return row


@dataclass
class _Candidates:
    """The decisions that each kind of split would find in one page."""

    name: str
    root: Section
    matter: set[str]  # the roles of the front matter's keys
    found: dict[str, list[Entry]]
    rows: NamedRows

    @property
    def counts(self) -> dict[str, int]:
        counts = {way: len(found) for way, found in self.found.items()}
        counts |= {"table": len(self.rows), "whole": 1}
        return {way: counts[way] for way in SPLITS if counts[way]}

    @property
    def top(self) -> Section:
        """The section under the page's title."""
        return self.root.children[0] if len(self.root.children) == 1 else self.root

    @property
    def is_named_a_log(self) -> bool:
        first = self.root.children[0].heading if self.root.children else ""
        opening = next(filter(str.strip, self.root.lines), "")[:60]
        return bool(LOG_NAME.search(f"{PurePosixPath(self.name).name} {first} {opening}"))

    def marked(self, way: str) -> int:
        return sum(entry.is_marked for entry in self.found[way])


def read_page(
    name: str,
    text: str,
    choices: Choices,
    *,
    is_record: bool,
    is_pasted: bool = False,
    limit_memory: bool = False,
) -> Log:
    """With `is_record`, a page with no sign of a log is one decision. Other prose is refused."""
    if choices.split and choices.split not in SPLITS:
        raise BadInput(f"'{choices.split}' is no way to split. Use one of: {', '.join(SPLITS)}.")
    candidates = _find_candidates(name, text, choices)
    way = choices.split or ("whole" if "irp_exact:" in text else _guess_split(candidates))
    counts = candidates.counts
    is_unmarked = not way and is_record and not _is_empty_log(candidates, text)
    if is_unmarked:
        way = "whole"
    elif not choices.split and way != "whole" and _NONE_YET.search(text):
        way = way if candidates.rows or any(map(candidates.marked, candidates.found)) else ""
    try:
        log = _read_as(way, candidates, text, choices, limit_memory)
    except Ambiguous as question:
        question.split, question.splits = way if way in counts else "", counts
        raise
    if way == "whole" and not choices.split and not _is_one_record(candidates):
        others = " or ".join(f"by {w} it gives {n}" for w, n in counts.items() if n > 1)
        if others:
            log.doubts.append(Doubt("text", f"It is read as one decision. Split {others}."))
    if way == "whole" and is_pasted:
        _name_pasted_record(log, candidates.top.title)
    if is_unmarked and candidates.is_named_a_log:
        for record in log.records:
            message = "The page is named like a log, but nothing in it is marked as a decision."
            record.doubts.append(Doubt("record", message, text.strip()[:200]))
    log.split, log.splits = way, counts
    return log


def _is_empty_log(candidates: _Candidates, text: str) -> bool:
    """Whether a page in which no decisions were found was meant to list them."""
    tables = (table for section in candidates.root.walk() for table in section.tables)
    has_empty_table = any(not any(any(cells) for _, cells in t.rows[1:]) for t in tables)
    return has_empty_table or bool(
        _LOG_TITLE.fullmatch(candidates.top.heading) or _NONE_YET.search(text)
    )


def count_decisions(name: str, text: str) -> int:
    """How many decisions the likeliest split finds."""
    candidates = _find_candidates(name, text, Choices())
    return candidates.counts.get(_guess_split(candidates), 0)


def _find_candidates(name: str, text: str, choices: Choices) -> _Candidates:
    if len(text) > limits.PAGE_LOG_CHARS or text.count("\n") > limits.PAGE_LOG_LINES:
        raise TooLarge("The page is too long to import at once: split it.")
    text = payloads.text(text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    text = re.sub(r"\x1b\[[\d;]{0,20}m", "", text)  # a terminal's colours
    matter, rest = split_front_matter(text)
    # Replace the front matter with blank lines, to keep the line numbers.
    root = parse_sections("\n" * (text.count("\n") - rest.count("\n")) + rest)
    found = {
        "heading": entries.by_heading(root),
        "bullet": entries.by_bullet(root),
        "day": entries.by_day(root),
    }
    rows = _table_rows(root, choices.columns)
    candidates = _Candidates(name, root, set(map(role_of, matter)), found, rows)
    if not rows and (
        choices.split == "table" or not (any(found.values()) or _is_one_record(candidates))
    ):
        candidates.rows = _table_rows(root, choices.columns, any_table=True)
    return candidates


def _is_one_record(candidates: _Candidates) -> bool:
    """Whether the page itself has the parts of an ADR, whatever lists they contain."""
    own = candidates.top.parts | candidates.root.parts | candidates.matter
    headed = candidates.found["heading"] if candidates.top.level or candidates.root.children else []
    self_contained = sum(
        bool({"status", "date"} & e.section.parts or e.title.id or e.title.date) for e in headed
    )
    sections = {child.role for child in candidates.top.children} & _ADR_PARTS
    if "decision" in sections and len(own & _ADR_PARTS) > 1:
        return not (candidates.is_named_a_log and self_contained > 1)
    if _ADR_NAME.match(PurePosixPath(candidates.name).name) or candidates.top.title.id:
        # A second top-level heading does not make it a log.
        own = own.union(
            *(first.parts for first in candidates.root.children[:1] if first.level == 1)
        )
        return not candidates.is_named_a_log or "status" in own
    if candidates.is_named_a_log:
        return "status" in own and "context" in sections and self_contained < 2
    is_repeated = any(not entry.title.text for entry in candidates.found["bullet"][1:])
    has_parts = bool(own & {"status", "decision"}) or len(sections) > 1
    return has_parts and self_contained < 2 and not is_repeated and not candidates.rows


def _guess_split(candidates: _Candidates) -> str:
    """A key of SPLITS, or "" if nothing marks the page as a decision or a log."""
    if _is_one_record(candidates):
        return "whole"
    headings, rows = candidates.marked("heading"), len(candidates.rows)
    days = [
        entry for entry in candidates.found["day"] if any(s.is_day for s in entry.section.chain())
    ]
    is_log = candidates.is_named_a_log or candidates.top.is_raid_log
    minimum = 1 if is_log else 2
    dated_bullets = sum(bool(e.title.id or e.title.date) for e in candidates.found["bullet"])
    # A table beside full entries is their index. Headings that hold the rows only group them.
    groups = sum(not e.section.parts and not e.title.id for e in candidates.found["heading"])
    if rows and (rows > 2 * headings or (rows >= headings and groups >= headings)):
        return "table"
    if len(days) >= max(minimum, headings):
        return "day"
    if dated_bullets >= max(minimum, 2 * headings + 1) and (not headings or groups >= headings):
        return "bullet"
    if headings >= minimum:
        return "heading"
    if candidates.marked("bullet") >= minimum and not any(
        e.title.number for e in candidates.found["heading"]
    ):
        return "bullet"
    if not is_log:
        is_only_a_list = not candidates.root.children and _is_a_list(candidates.root)
        return "bullet" if is_only_a_list and len(candidates.found["bullet"]) > 1 else ""
    # With no marks, a heading above only a list is a topic, not a decision.
    prose = [e for e in candidates.found["heading"] if e.title.number or not _is_a_list(e.section)]
    if len(prose) > 1 and 2 * len(prose) >= len(candidates.found["heading"]):
        return "heading"
    if len(candidates.found["bullet"]) > 1 or not candidates.found["heading"]:
        return "bullet" if candidates.found["bullet"] else ""
    return "heading"


def _is_a_list(section: Section) -> bool:
    listed = sum(bool(line.strip()) for _, lines in section.items for line in lines)
    return bool(listed) and listed >= sum(bool(line.strip("-* ")) for line in section.lines)


def _read_as(
    way: str, candidates: _Candidates, text: str, choices: Choices, limit_memory: bool
) -> Log:
    if way not in candidates.counts:
        cause = f"Split by {way}, it holds no decisions" if way else "It reads as prose, not a log"
        raise Ambiguous(
            f"No decisions were found in this text. {cause}.",
            hint=f"Choose with --split {' or --split '.join(candidates.counts)}.",
        )
    if way == "whole":
        path = (
            candidates.name
            if candidates.name.lower().endswith(MARKDOWN_SUFFIXES)
            else f"{candidates.name}.md"
        )
        return read_adrs({path: text.encode(errors="replace")}, replace(choices, encoding="utf-8"))
    if way == "table":
        log = read_rows(candidates.rows, choices, limit_memory=limit_memory)
        read = {int(where.split()[1]) - 1 for where in candidates.rows}
        used = {s for s in candidates.root.walk() for t in s.tables if read & dict(t.rows).keys()}
        _report_lone_cells(log, candidates.root, read)
    else:
        found = candidates.found[way]
        missing = _take_from_index(found, candidates.rows)
        _doubt_bare_headings(found if way == "heading" else [])
        log = entries.read_as_adrs(candidates.name, found, choices)
        log.skipped += missing
        if way == "heading" and not choices.split:
            _doubt_unmarked_headings(log, found)
        used = {entry.section for entry in found}
        used |= {s for e in found if e.line == e.section.start for s in e.section.walk()}
    log.source = "log"
    log.skipped += [
        Remark(f"line {s.start + 1}", f"The section '{outline.plain(s.heading)[:80]}' is not read.")
        for s in candidates.root.walk()
        if s.level and s is not candidates.top and s not in used and any(map(str.strip, s.lines))
    ]
    return log


def _name_pasted_record(log: Log, title: Title) -> None:
    """Every paste has the same file name, so its one record is known by its id or its words."""
    log.source = "log"
    for record in (record for record in log.records if title.id and not record.id):
        record.id, heading = title.id, record.fields["what"]
        if title.text and heading.startswith(title.id):
            record.fields["what"] = title.text[: limits.WHAT_CHARS]
            if record.fields["why"] == heading:
                record.fields["why"] = ""


def _report_lone_cells(log: Log, root: Section, read: set[int]) -> None:
    """Reports each band, and doubts a row that may be one: only its first cell is filled."""
    records = {record.where: record for record in log.records}
    for table in (table for section in root.walk() for table in section.tables):
        rows = _without_empty_header(table)[1:] if read & dict(table.rows).keys() else []
        is_full = 2 * sum(sum(map(bool, cells)) > 2 for _, cells in rows) >= len(rows)
        for line, cells in rows:
            where = f"line {line + 1}"
            if _is_band(cells):
                log.skipped.append(Remark(where, f"'{plain(cells[0])[:80]}' heads other rows."))
            elif is_full and not any(cells[1:]) and where in records:
                message = "Only its first cell is filled, so it may be a heading."
                records[where].doubts.append(Doubt("record", message, cells[0]))


def _doubt_unmarked_headings(log: Log, found: list[Entry]) -> None:
    """An essay about one decision has the same shape as a log with plain headings."""
    if not any(entry.is_marked or entry.title.number for entry in found):
        message = "No heading has a number, a date or a status, so each is taken for a decision."
        log.doubts.append(Doubt("record", message, found[0].section.heading))


def _doubt_bare_headings(found: list[Entry]) -> None:
    for entry in found:
        is_bare = len(entry.title.text.split()) < 3 and not "".join(entry.lines).strip("-*_ ")
        if is_bare and not (entry.is_marked or entry.title.number):
            message = "It is a short heading with nothing under it, so it may be no decision."
            entry.doubts.append(Doubt("record", message, entry.section.heading))


def _take_from_index(found: list[Entry], rows: NamedRows) -> list[Remark]:
    """Some logs keep each decision's status and date only in a table at the top."""
    by_id = {entry.title.id: entry for entry in found if entry.title.id}
    missing = []
    for where, row in rows.items() if by_id else ():
        entry = next((by_id[cell] for cell in list(row.values())[:3] if cell in by_id), None)
        if entry is None:
            missing.append(Remark(where, "This table row has no section of its own."))
            continue
        for header, cell in row.items():
            if cell and role_of(header) in ("status", "date"):
                entry.defaults[role_of(header).title()] = cell
    return missing
