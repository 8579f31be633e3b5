"""A page as sections, each with its list items and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from markdown_it import MarkdownIt
from markdown_it.token import Token

from decisions.imports.formats.one_page.lines import (
    Title,
    is_furniture,
    labelled,
    one_label_a_line,
    role_of,
    title_of,
)
from decisions.imports.formats.statuses import is_crossed_out, standing_of

_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_BOLD_LINE = re.compile(r"\*\*((?:[^*]|\*(?!\*)){1,300})\*\*(?: ?\([^()]{1,60}\))?")
_STATEMENT_WORDS = 3
_UNMARKED_LEVEL = 7  # of a line that serves as a heading without being one
_UNDECIDED = re.compile(
    r"(?i)\W*(?:open|pending|unresolved|outstanding) (?:\w+ )?(?:questions|items|issues|decisions)"
)
_GROUP_WORDS = re.compile(r"(?i)\s+(?:decisions?|ideas|proposals)\b.*|\s*\(.*")


@dataclass
class Table:
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # each with its line


@dataclass(eq=False)
class Section:
    level: int
    heading: str
    start: int  # the heading's line, from 0
    lines: list[str] = field(default_factory=list)  # down to the next heading of any level
    parent: "Section | None" = None
    children: list["Section"] = field(default_factory=list)
    items: list[tuple[int, list[str]]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @cached_property
    def title(self) -> Title:
        return title_of(self.heading)

    @cached_property
    def role(self) -> str:
        """ "Decision 3" is a decision, and "Decision" a part of one."""
        is_numbered = re.search(r"\d", self.heading) and self.title.text in ("", "Decision")
        if is_numbered or self.title.id:
            return ""
        label = labelled(self.heading)
        return role_of(self.heading) or (
            "status" if label and role_of(label[0]) == "status" else ""
        )

    @cached_property
    def parts(self) -> set[str]:
        """The roles of its own labels and subheadings."""
        listed = {line for _, item in self.items if not _is_part(item[0]) for line in item}
        own = one_label_a_line([line for line in self.lines if line not in listed])
        names = [found[0] for line in own if (found := labelled(line))]
        names += [row[0] for table in self.tables for _, row in table.rows if len(row) == 2]
        return ({*map(role_of, names)} | {child.role for child in self.children}) - {""}

    @property
    def is_day(self) -> bool:
        return bool(self.title.date) and not (self.title.text or self.title.id)

    @property
    def is_aside(self) -> bool:
        """Whether it, or a section around it, is about the log. A page's title never is."""
        return any(s.level > 1 and is_furniture(s.heading) and not s.title.id for s in self.chain())

    @property
    def date(self) -> str:
        return next((s.title.date for s in self.chain() if s.title.date), "")

    @property
    def group_status(self) -> str:
        """What a heading such as "Rejected" says of everything below it."""
        for section in self.chain():
            name = _GROUP_WORDS.sub("", section.title.text)
            if _UNDECIDED.match(section.title.text):
                return "Proposed"
            if len(name.split()) == 1 and standing_of(name):
                return name
            if is_crossed_out(section.heading):
                return "Rejected"
        return ""

    def chain(self) -> Iterator["Section"]:
        yield self
        if self.parent:
            yield from self.parent.chain()

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def all_lines(self) -> list[str]:
        below = ([f"{'#' * min(s.level, 6)} {s.heading}", *s.lines] for s in self.walk())
        return [line for lines in below for line in lines][1:]


def _is_part(line: str) -> bool:
    found = labelled(line)
    return bool(found and (role_of(found[0]) or len(found[1].split()) < _STATEMENT_WORDS))


def parsed(text: str) -> Section:
    """The root holds what stands before the first heading."""
    lines = text.split("\n")
    root = section = Section(0, "", -1)
    tokens, body_from = _PARSER.parse(text), 0
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        for level, heading, line, after in _headings(token, tokens[at + 1 : at + 2], lines):
            if level == _UNMARKED_LEVEL and section.role == "date":
                continue  # the date itself
            section.lines, body_from = lines[body_from:line], after
            parent = next(s for s in section.chain() if s.level < level)
            section = Section(level, heading, line, parent=parent)
            parent.children.append(section)
        if token.type == "list_item_open" and token.level == 1:
            section.items.append((start, lines[start:end]))
        elif token.type == "paragraph_open" and token.level == 0 and start >= body_from:
            section.items += _unmarked_items(lines, start, end)
        elif token.type == "table_open":
            section.tables.append(Table())
        elif token.type == "tr_open":
            section.tables[-1].rows.append((start, []))
        elif token.type in ("th_open", "td_open"):
            section.tables[-1].rows[-1][1].append(tokens[at + 1].content)
    section.lines = lines[body_from:]
    return root


def _headings(
    token: Token, following: list[Token], lines: list[str]
) -> Iterator[tuple[int, str, int, int]]:
    """Each with its level, its text, its line and the line after it."""
    if token.level or not token.map or token.type not in ("heading_open", "paragraph_open"):
        return
    (start, end), text = token.map, following[0].content
    # A rule straight under a paragraph ends an entry, whatever CommonMark makes of it.
    is_ruled_off = token.markup == "-" and ("\n" in text or labelled(text) or text.endswith("."))
    if token.type == "heading_open" and not is_ruled_off:
        yield int(token.tag[1]), text, start, end
    elif _serves_as_heading(lines[start].strip(), lines[start + 1 : start + 3]):
        yield _UNMARKED_LEVEL, lines[start].strip(), start, start + 1


def _serves_as_heading(line: str, below: list[str]) -> bool:
    """Word and plain text mark a title with bold, or only by the labels under it."""
    label = labelled(line)
    if (label and (role_of(label[0]) or not label[1])) or role_of(line) or len(line) > 200:
        return False
    title = title_of(line)
    if _BOLD_LINE.fullmatch(line) and (title.id or title.number or title.date):
        return True
    if title.date and not title.text:
        return True
    under = labelled(next(filter(str.strip, below), ""))
    is_title = title.id or title.date or _BOLD_LINE.fullmatch(line)
    is_bare = not label and line[-1:] not in ".:" and bool(below and below[0].strip())
    return bool(under and role_of(under[0]) and (is_title or is_bare))


def _unmarked_items(lines: list[str], start: int, end: int) -> list[tuple[int, list[str]]]:
    """Pasted lists lose their bullets, and leave lines that open with a date or an id."""
    items: list[tuple[int, list[str]]] = []
    for at in range(start, end):
        line = lines[at].strip()
        title = title_of(line[:80])
        opening = line.lstrip("*[(")
        marks = [mark for mark in (title.id, title.date) if mark and opening.startswith(mark)]
        if marks or line.startswith("•") or (at == start and _is_bold_lead(line, title)):
            items.append((at, [line]))
        elif items:
            items[-1][1].append(line)
    return items


def _is_bold_lead(line: str, title: Title) -> bool:
    return line.startswith("**") and bool(title.number or title_of(line[2:80]).number)
