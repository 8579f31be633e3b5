"""Chooses how a page is cut into decisions, and says what that leaves out."""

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
from decisions.imports.formats.one_page.sections import Section, Table, parse_sections, role_of
from decisions.imports.formats.records import SPLITS, Ambiguous, Choices, Log, Remark
from decisions.imports.formats.sheets.columns import header_score, names_field
from decisions.imports.formats.sheets.reader import NamedRows, read_rows
from decisions.ledger import payloads

_TEXT_AND_A_FIELD = 3  # as `recognised` counts them

LOG_NAME = re.compile(
    r"(?i)decisions|d[ée]cisions|decision[-_ ]?(?:log|regist|journal|records)|\badrs\b"
    r"|entscheidungen|decisiones|decisões|decisioni|besluiten|决策"
)
_LOG_TITLE = re.compile(r"(?i)(?:\w+ )?decision(?:s| log)")
_ADR_NAME = re.compile(r"(?i)(?:adr[-_ ]?\d|\d{3,4}[-_](?!\d\d[-_]))")
_ADR_PARTS = {"status", "context", "decision", "other"}


# -- The tables of a page that list decisions, as one set of rows.


def _table_rows(root: Section, chosen: Mapping[str, str], *, any_table: bool = False) -> NamedRows:
    """With `any_table`, headers that we do not know will do: the person maps them."""
    rows: NamedRows = {}
    for section in root.walk():
        for table in section.tables:
            (_, top), *body = _headed(table)
            header = [plain(cell) or f"Column {n}" for n, cell in enumerate(top, 1)]
            if not any_table and not _lists_decisions(section, header, table, chosen):
                continue
            if "Decision" not in header and header_score(header, chosen) < _TEXT_AND_A_FIELD:
                header = ["Decision" if role_of(name) == "decision" else name for name in header]
            roles = set(map(role_of, header))
            above = {"Date": section.date, "Status": section.group_status}
            above = {name: v for name, v in above.items() if v and name.lower() not in roles}
            for line, cells in body:
                if any(cells):
                    rows[f"line {line + 1}"] = above | _row(header, cells)
    return rows


def _headed(table: Table) -> list[tuple[int, list[str]]]:
    """A table converted from Word may have its header in the first row below an empty one."""
    return table.rows if any(table.rows[0][1]) or len(table.rows) == 1 else table.rows[1:]


def _lists_decisions(
    section: Section, header: list[str], table: Table, chosen: Mapping[str, str]
) -> bool:
    down_the_side = sum(bool(role_of(cells[0])) for _, cells in table.rows)
    if len(header) == 2 and down_the_side > 1:
        return False
    if section.is_aside and not re.search(r"(?i)index|summary|overview", section.heading):
        return False
    roles = set(map(role_of, header))
    return "decision" in roles or header_score(header, chosen) >= _TEXT_AND_A_FIELD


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
class _Ways:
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
    name: str, text: str, choices: Choices, *, is_record: bool, limit_memory: bool = False
) -> Log:
    """With `is_record`, a page with no sign of a log is one decision. Other prose is refused."""
    if choices.split and choices.split not in SPLITS:
        raise BadInput(f"'{choices.split}' is no way to split. Use one of: {', '.join(SPLITS)}.")
    ways = _ways(name, text, choices)
    way = choices.split or ("whole" if "irp_exact:" in text else _guess(ways))
    counts = ways.counts
    if not way and is_record and not _LOG_TITLE.fullmatch(ways.top.heading):
        way = "whole"
    try:
        log = _read_as(way, ways, text, choices, limit_memory)
    except Ambiguous as question:
        question.split, question.splits = way if way in counts else "", counts
        raise
    if way == "whole" and not choices.split and not _is_one_record(ways):
        others = " or ".join(f"by {w} it gives {n}" for w, n in counts.items() if n > 1)
        if others:
            log.warnings.append(Remark(name, f"It is read as one decision. Split {others}."))
    log.split, log.splits = way, counts
    return log


def count_decisions(name: str, text: str) -> int:
    """How many decisions a page holds, by our guess."""
    ways = _ways(name, text, Choices())
    return ways.counts.get(_guess(ways), 0)


def _ways(name: str, text: str, choices: Choices) -> _Ways:
    if len(text) > limits.PAGE_LOG_CHARS or text.count("\n") > limits.PAGE_LOG_LINES:
        raise TooLarge("The page is too long to import at once: split it.")
    text = payloads.text(text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    text = re.sub(r"\x1b\[[\d;]{0,20}m", "", text)  # a terminal's colours
    matter, rest = split_front_matter(text)
    # Blank lines in its place keep the numbers of the others.
    root = parse_sections("\n" * (text.count("\n") - rest.count("\n")) + rest)
    found = {
        "heading": entries.by_heading(root),
        "bullet": entries.by_bullet(root),
        "day": entries.by_day(root),
    }
    rows = _table_rows(root, choices.columns)
    ways = _Ways(name, root, set(map(role_of, matter)), found, rows)
    if not rows and (choices.split == "table" or not (any(found.values()) or _is_one_record(ways))):
        ways.rows = _table_rows(root, choices.columns, any_table=True)
    return ways


def _is_one_record(ways: _Ways) -> bool:
    """Whether the page itself has the parts of an ADR, whatever lists stand inside them."""
    own = ways.top.parts | ways.root.parts | ways.matter
    headed = ways.found["heading"] if ways.top.level or ways.root.children else []
    standing_alone = sum(
        bool({"status", "date"} & e.section.parts or e.title.id or e.title.date) for e in headed
    )
    sections = {child.role for child in ways.top.children} & _ADR_PARTS
    if "decision" in sections and len(own & _ADR_PARTS) > 1:
        return not (ways.is_named_a_log and standing_alone > 1)
    if _ADR_NAME.match(PurePosixPath(ways.name).name) or ways.top.title.id:
        return not ways.is_named_a_log or "status" in own
    if ways.is_named_a_log:
        return "status" in own and "context" in sections and standing_alone < 2
    is_repeated = any(not entry.title.text for entry in ways.found["bullet"][1:])
    has_parts = bool(own & {"status", "decision"}) or len(sections) > 1
    return has_parts and standing_alone < 2 and not is_repeated and not ways.rows


def _guess(ways: _Ways) -> str:
    """Empty where nothing marks the page as a decision or a log."""
    if _is_one_record(ways):
        return "whole"
    headings, rows = ways.marked("heading"), len(ways.rows)
    days = [entry for entry in ways.found["day"] if any(s.is_day for s in entry.section.chain())]
    least = 1 if ways.is_named_a_log else 2
    dated_bullets = sum(bool(e.title.id or e.title.date) for e in ways.found["bullet"])
    # A table beside full entries is their index. Headings that hold the rows only group them.
    groups = sum(not e.section.parts and not e.title.id for e in ways.found["heading"])
    if rows and (rows > 2 * headings or (rows >= headings and groups >= headings)):
        return "table"
    if len(days) >= max(least, headings):
        return "day"
    if dated_bullets >= max(least, 2 * headings + 1) and (not headings or groups >= headings):
        return "bullet"
    if headings >= least:
        return "heading"
    if ways.marked("bullet") >= least and not any(e.title.number for e in ways.found["heading"]):
        return "bullet"
    if not ways.is_named_a_log:
        is_only_a_list = not ways.root.children and _is_a_list(ways.root)
        return "bullet" if is_only_a_list and len(ways.found["bullet"]) > 1 else ""
    # With no marks, headings over nothing but lists are subjects.
    prose = [e for e in ways.found["heading"] if e.title.number or not _is_a_list(e.section)]
    if len(prose) > 1 and 2 * len(prose) >= len(ways.found["heading"]):
        return "heading"
    if len(ways.found["bullet"]) > 1 or not ways.found["heading"]:
        return "bullet" if ways.found["bullet"] else ""
    return "heading"


def _is_a_list(section: Section) -> bool:
    listed = sum(bool(line.strip()) for _, lines in section.items for line in lines)
    return bool(listed) and listed >= sum(bool(line.strip("-* ")) for line in section.lines)


def _read_as(way: str, ways: _Ways, text: str, choices: Choices, limit_memory: bool) -> Log:
    if way not in ways.counts:
        cause = f"Split by {way}, it holds no decisions" if way else "It reads as prose, not a log"
        raise Ambiguous(
            f"No decisions were found in this text. {cause}.",
            hint=f"Choose with --split {' or --split '.join(ways.counts)}.",
        )
    if way == "whole":
        path = ways.name if ways.name.lower().endswith(MARKDOWN_SUFFIXES) else f"{ways.name}.md"
        return read_adrs({path: text.encode(errors="replace")}, replace(choices, encoding="utf-8"))
    if way == "table":
        log = read_rows(ways.rows, choices, limit_memory=limit_memory)
        read = {int(where.split()[1]) - 1 for where in ways.rows}
        used = {s for s in ways.root.walk() for t in s.tables if t.rows[-1][0] in read}
    else:
        found = ways.found[way]
        missing = _take_from_index(found, ways.rows)
        log = entries.read_as_adrs(ways.name, found, choices)
        log.skipped += missing
        used = {entry.section for entry in found}
        used |= {s for e in found if e.line == e.section.start for s in e.section.walk()}
    log.source = "log"
    log.skipped += [
        Remark(f"line {s.start + 1}", f"The section '{outline.plain(s.heading)[:80]}' is not read.")
        for s in ways.root.walk()
        if s.level and s is not ways.top and s not in used and any(map(str.strip, s.lines))
    ]
    return log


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
