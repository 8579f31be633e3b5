"""Parses a page into a tree of sections, and its lines into labels and titles."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from decisions.imports.formats import vocabulary
from decisions.imports.formats.adr.outline import plain
from decisions.imports.formats.statuses import (
    SHORTCODE,
    is_crossed_out,
    parse_status,
    without_cross,
)

ITEM = re.compile(r"\s{0,12}(?:[-*+•]|\d{1,4}[.)])\s+")
_NAME = r"[^\W\d_][\w /&'’()-]{0,40}"
_LABEL = re.compile(
    rf"(?:\*\*|__)({_NAME})(?:[:：.?] ?(?:\*\*|__)[:：]?|(?:\*\*|__) ?[:：—–])"
    rf"|[*_]({_NAME})(?::[*_]|[*_]:)|(?:\*\*)?({_NAME}?) ?(?::(?=\s|$)|：)"
)
_BOLD_ITALIC = re.compile(r"^[*_]{3}([^*_]{1,50})[*_]{3}")
_NEXT_LABEL = re.compile(
    r"(?:\s[·•|—–]\s{1,3}|(?<=[\w.;)])\s{1,3})(?=\*\*[A-Z][\w ]{1,20}(?::\*\*|\*\*:))"
    r"|(?:\s[·•|—–]|(?<=[.;]))\s(?=[*_]?(?:Why|Reason|Rationale|Status|Date|Owner)[*_]?:)"
)
_MONTH = r"[^\W\d_]{3,10}\.?"
_DATE = (
    r"(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z| UTC)?)?"
    r"|(?:19|20)\d\d-[01]\d(?!-)|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d{4}年\d\d?月\d\d?日"
    rf"|\d\d?(?:st|nd|rd|th|\.)? (?:de )?{_MONTH},? (?:de )?(?:19|20)\d\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? "
    r"(?:\d\d?(?:st|nd|rd|th)?,? )?(?:19|20)\d\d)(?!\d)"
)
DATE = re.compile(_DATE, re.I)
_FIRST_DATE = re.compile(rf"[\[(]?(?:date: |[a-z]{{3,6}}day,? )?({_DATE})[\])]?", re.I)
_MONTH_NAME = vocabulary.any_of(
    short for name in vocabulary.words("dates", "months") for short in (name, name[:3])
)
# A day with no year, such as 07/12, groups decisions but cannot date them.
_YEARLESS_DAY = re.compile(
    r"(?:[a-z]{3,6}day,? )?([0-3]\d/[0-3]\d|[0-3]?\d/[0-3]?\d(?=:?$)|[0-3]\d\.[01]\d\."
    rf"|{_MONTH_NAME}\.? [0-3]?\d(?:st|nd|rd|th)?|[0-3]?\d(?:st|nd|rd|th)? {_MONTH_NAME})"
    r"(?=$|:| [-–—] )",
    re.I,
)
_LAST_DATE = re.compile(
    rf"(?:[\[(]| [-–—·|] |, |: )(?:decided |added )?({_DATE})(?:[,;] ([^()]{{1,60}})\)|[\])])?\.?$",
    re.I,
)
_DECISION_WORDS = "|".join(["decision", "決策", *vocabulary.words("columns", "what")])
ID = r"[A-Z]{1,8}(?:-[A-Z]{1,8})?[-_]?\d{1,8}(?:[-.]\d{1,4}){0,3}[a-z]?(?!\w)"
_FIRST_ID = re.compile(
    rf"\[?(?:(?i:decision) )?(?P<id>{ID}|(?:ADR|DEC|DR) #?\d{{1,6}}\b)"
    r"(?P<mark>\]|\s?[:：.)·|]|\s?[-–—] |$)?"
    rf"|\[?(?:(?i:{_DECISION_WORDS}) ?#?|#)(?P<named>\d{{1,6}})\b\]?\.?"
    r"|(?P<number>0\d{1,5}\b(?![./]\d)|\d{1,4}(?:\.\d{1,3})*(?=\\?[.:)](?!\d)| [-–—·] )"
    r"|\d{1,2}\.\d{1,2}(?= [A-Z]))\\?[.)]?"
)
_STATUS_MARK = re.compile(
    r"^[\[(]([^\[\]()]{3,60})[\])]|[\[(]([^\[\]()]{3,60})[\])]\.?$|^(\w{3,12}):"
    r"| [-–—] (\w{3,12}(?: by .{1,40})?)\.?$"
)
# A struck statement, and then a remark on it.
_STRUCK_LEAD = re.compile(r"[^~]{0,30}~~[^~ ]+ [^~]+~~\**(?:[.:,]| ?[(—–]| - | because )")
_EDGES = " -–—:：·|,"
_LONGEST_TITLE = 3_000
# The roles that a label or subheading can have. The first three make up the rationale.
_ROLES = {
    "decision": "decision|decision (made|taken|outcome|description|statement|text)"
    r"|(the|final|our) decision|what|chosen?|choice"
    "|what (we|i) (chose|decided)|we chose",
    "why": r"why( (it matters|this.{0,20}|not))?|reasons?|reasoning|rationale"
    r"|justification|because",
    "context": "context( and .*)?|background|problem( statement)?|motivation",
    "options": "(considered |rejected )?(options|alternatives?)( considered| rejected)?|rejected",
    "status": "status|state",
    "date": "date|decided( on)?|decision date|date decided",
    "other": "consequences?|trade ?offs?|impact|implications|pros|cons|outcome|decision drivers"
    "|pros and cons.*|(positive|negative) consequences|more information|validation|confirmation",
}
_TRANSLATED = {
    vocabulary.folded(word): "other" if key == "consequences" else key
    for table, keys in (("labels", (*_ROLES, "consequences")), ("columns", ("why",)))
    for key in keys
    for word in vocabulary.words(table, key)
    if word.lower() not in ("décisions", "entscheidungen")  # a log's own title
}
_BOILERPLATE = re.compile(
    r"(table of )?contents|toc|(decision )?index|((new )?(entry|decision|record|adr"
    r"|log) ){0,2}(template|format)( for .*)?"
    r"|legend|purpose"
    r"|how to .*|how this .*|about( this.*)?|overview|introduction|summary|references|links|notes?"
    r"|see also|conventions|usage|change ?log|glossary|next steps|action items|attendees|agenda"
    r"|status (values|legend|key)|(related|other) (documents|docs)|(short |decision )?title"
)
_OTHER_REGISTER = re.compile(
    r"(\w |key |top |known )?(risks?|assumptions?|issues?|dependenc(y|ies)|actions?|constraints)"
    r"( log| register)?"
)
_DECISION_REGISTER = re.compile(r"(\w |key )?(decisions|decision log|decision register)")
_PLACEHOLDER = re.compile(r"YYYY|\b[A-Z]{1,4}-(?:X{2,}|N{2,}|#+)|^[<{\[][^<>{}\[\]]*[>}\]]$")

_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_BOLD_LINE = re.compile(r"\*\*((?:[^*]|\*(?!\*)){1,300})\*\*(?: ?\([^()]{1,60}\))?")
_STATEMENT_WORDS = 3
_UNMARKED_LEVEL = 7  # for a bold or plain line that acts as a heading
_UNDECIDED = re.compile(
    r"(?i)\W*(?:open|pending|unresolved|outstanding) (?:\w+ )?(?:questions|items|issues|decisions)"
)
_GROUP_WORDS = re.compile(r"(?i)\s+(?:decisions?|ideas|proposals)\b.*|\s*\(.*")


@dataclass
class Title:
    text: str
    id: str = ""  # with letters, as in "D-3"
    number: str = ""  # a plain number, which may change when the page is edited
    date: str = ""
    status: str = ""


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", text[:200].casefold()))


@lru_cache(maxsize=1024)
def role_of(name: str) -> str:
    """The part of a decision that a label or heading names, if any."""
    words = words_of(re.sub(r"\(.{0,60}\)", "", name[:200]))
    english = (role for role, names in _ROLES.items() if re.fullmatch(names, words))
    return next(english, "") or _TRANSLATED.get(vocabulary.folded(words), "")


def _is_boilerplate(heading: str) -> bool:
    """Whether a section describes the log itself, or is a template to copy."""
    return bool(_BOILERPLATE.fullmatch(words_of(heading)) or _PLACEHOLDER.search(heading[:200]))


def parse_label(line: str) -> tuple[str, str] | None:
    """Splits `Name: value`. Only a known or short name counts: sentences have colons too."""
    line = line.lstrip("> \t")
    line = line[item.end() :] if (item := ITEM.match(line)) else line
    line = _BOLD_ITALIC.sub(r"**\1**", line)
    if not (found := _LABEL.match(line)):
        return None
    name = (found[1] or found[2] or found[3]).strip()
    name = "Decision" if re.fullmatch(r"\w+ choice", name) else name
    is_name = role_of(name) or (len(name.split()) < 4 and ".**" not in found[0])
    if not is_name or re.search(r"\d", name):
        return None
    value = line[found.end() :].strip()
    return name, value.replace("**", "", 1) if found[3] and line.startswith("**") else value


def split_labels(lines: list[str]) -> list[str]:
    """Puts each label of `**Date:** today · **Status:** accepted` on its own line."""
    return [part for line in lines for part in _NEXT_LABEL.split(line)]


def parse_title(written: str) -> Title:
    """Separates the id, date and status from a heading or list item."""
    written = re.sub(r"</?(?:del|s|strike)>", "~~", written[:_LONGEST_TITLE])
    written = re.sub(rf"(?<![^\s*]){SHORTCODE}", "❌", written)  # or its colon is cut off
    title = Title(plain(written.replace("~~", "")))
    title.text = re.sub(r" ?\{#[\w-]+\}$|<a [^<>]*>|</a>", "", title.text)
    is_turned_down = _take_cross(title)
    title.text = re.sub(r"^[\u2190-\u2bff\U0001f000-\U0001faff\ufe0f ]+", "", title.text)
    for _ in range(2):  # they come in any order
        _take_date(title)
        _take_id(title)
        _take_status(title)
        is_turned_down |= _take_cross(title)
    if is_turned_down and not title.status:
        title.status = "Rejected"
    if not title.status and re.search(r"~~[^~]+~~", written[:300]):
        struck = "".join(re.findall(r"~~([^~]+)~~", written))
        after = written.rpartition("~~")[2].strip(_EDGES + "*()")
        if parse_status(after):
            title.text, title.status = parse_title(written.rpartition("~~")[0]).text, after
        elif len(struck) * 2 > len(title.text) or _STRUCK_LEAD.match(written):
            title.status = "Retired"
    title.text = re.sub(r"(?i)^(?:decision|decided): ", "", title.text)
    return title


def _take_cross(title: Title) -> bool:
    if found := is_crossed_out(title.text):
        title.text = without_cross(title.text).strip(_EDGES)
    return found


def _take_date(title: Title) -> None:
    found = _FIRST_DATE.match(title.text) or _LAST_DATE.search(title.text)
    if not title.date and (found := found or _YEARLESS_DAY.match(title.text)):
        title.date = found[1]
        remark = f" ({found[2]})" if found.lastindex == 2 else ""
        _cut_out(title, found)
        title.text += remark


def _take_id(title: Title) -> None:
    found = _FIRST_ID.match(title.text)
    if not found or title.id or title.number:
        return
    # "S3 holds the backups" and "UTF-8 everywhere" start with a word, not an id.
    is_usual = re.match(r"(?:AD?R?|DE?C?|DR|DL)[-_ ]?\d|.*-0", found["id"] or "")
    if found["id"] and found["mark"] is None and not is_usual:
        return
    title.id, title.number = found["id"] or "", found["named"] or found["number"] or ""
    _cut_out(title, found)


def _take_status(title: Title) -> None:
    for found in _STATUS_MARK.finditer(title.text):
        status = re.sub(r"(?i)^status: ", "", next(filter(None, found.groups())))
        # "(open source)" and "(final price)" only start like a status.
        is_whole = len(status.split()) == 1 or re.match(
            r"(?i)\w+ (by|in|on|\d.*)\b|\w+[,;]", status
        )
        if not title.status and is_whole and parse_status(status):
            title.status = status
            _cut_out(title, found)
            return


def _cut_out(title: Title, found: re.Match[str]) -> None:
    title.text = (title.text[: found.start()] + title.text[found.end() :]).strip(_EDGES)


@dataclass
class Table:
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # (line number, cells)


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
        return parse_title(self.heading)

    @cached_property
    def role(self) -> str:
        """The part of a decision that the heading names. A numbered "Decision 3" names none."""
        is_numbered = re.search(r"\d", self.heading) and self.title.text in ("", "Decision")
        if is_numbered or self.title.id:
            return ""
        label = parse_label(self.heading)
        return role_of(self.heading) or (
            "status" if label and role_of(label[0]) == "status" else ""
        )

    @cached_property
    def parts(self) -> set[str]:
        """The roles of its own labels and subheadings."""
        listed = {line for _, item in self.items if not _is_part(item[0]) for line in item}
        own = split_labels([line for line in self.lines if line not in listed])
        names = [found[0] for line in own if (found := parse_label(line))]
        names += [row[0] for table in self.tables for _, row in table.rows if len(row) == 2]
        return ({*map(role_of, names)} | {child.role for child in self.children}) - {""}

    @property
    def is_day(self) -> bool:
        return bool(self.title.date) and not (self.title.text or self.title.id)

    @property
    def is_aside(self) -> bool:
        """Whether it is, or is inside, boilerplate or a list of something other than decisions."""
        return any(
            (s.level > 1 and _is_boilerplate(s.heading) and not s.title.id)
            or (s.parent and s.parent.is_raid_log and s.is_other_register)
            for s in self.chain()
        )

    @property
    def is_other_register(self) -> bool:
        return bool(_OTHER_REGISTER.fullmatch(words_of(self.heading)))

    @cached_property
    def is_raid_log(self) -> bool:
        """Whether it lists risks, assumptions or the like beside its decisions."""
        names = [words_of(child.heading) for child in self.children]
        has_decisions = any(map(_DECISION_REGISTER.fullmatch, names))
        return has_decisions and any(child.is_other_register for child in self.children)

    @property
    def date(self) -> str:
        return next((s.title.date for s in self.chain() if s.title.date), "")

    @property
    def group_status(self) -> str:
        """The status that a heading such as "Rejected" gives to everything below it."""
        for section in self.chain():
            name = _GROUP_WORDS.sub("", section.title.text)
            if _UNDECIDED.match(section.title.text):
                return "Proposed"
            if len(name.split()) == 1 and parse_status(name):
                return name
            if is_crossed_out(section.heading):
                return "Rejected"
        return ""

    def chain(self) -> Iterator["Section"]:
        """This section and its ancestors, innermost first."""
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
    found = parse_label(line)
    return bool(found and (role_of(found[0]) or len(found[1].split()) < _STATEMENT_WORDS))


def parse_sections(text: str) -> Section:
    """The root section holds the text before the first heading."""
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
        if token.type == "list_item_open" and token.level == 1 and start >= body_from:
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
    """Yields (level, text, first line, line after) if the token acts as a heading."""
    if token.type == "list_item_open" and token.level == 1 and token.map:
        start = token.map[0]
        # A bare "1." above labelled paragraphs is an empty list item to CommonMark.
        number = lines[start].strip()
        if not ITEM.match(number) and _serves_as_heading(number, lines[start + 1 : start + 3]):
            yield _UNMARKED_LEVEL, number, start, start + 1
    if token.level or not token.map or token.type not in ("heading_open", "paragraph_open"):
        return
    (start, end), text = token.map, following[0].content
    # A rule straight under a paragraph ends an entry, though CommonMark sees a heading.
    is_ruled_off = token.markup == "-" and ("\n" in text or parse_label(text) or text.endswith("."))
    if token.type == "heading_open" and not is_ruled_off:
        yield int(token.tag[1]), text, start, end
    elif _serves_as_heading(lines[start].strip(), lines[start + 1 : start + 3]):
        yield _UNMARKED_LEVEL, lines[start].strip(), start, start + 1


def _serves_as_heading(line: str, below: list[str]) -> bool:
    """Word and plain text mark a title with bold, or only by the labels under it."""
    label = parse_label(line)
    if (label and (role_of(label[0]) or not label[1])) or role_of(line) or len(line) > 200:
        return False
    title = parse_title(line)
    if _BOLD_LINE.fullmatch(line) and (title.id or title.number or title.date):
        return True
    if title.date and not title.text:
        return True
    under = parse_label(next(filter(str.strip, below), ""))
    is_title = (
        title.id or title.date or (title.number and not title.text) or _BOLD_LINE.fullmatch(line)
    )
    is_bare = not label and line[-1:] not in ".:" and bool(below and below[0].strip())
    return bool(under and role_of(under[0]) and (is_title or is_bare))


def _unmarked_items(lines: list[str], start: int, end: int) -> list[tuple[int, list[str]]]:
    """Pasted lists lose their bullets, and leave lines that open with a date or an id."""
    items: list[tuple[int, list[str]]] = []
    for at in range(start, end):
        line = lines[at].strip()
        title = parse_title(line[:80])
        opening = line.lstrip("*[(")
        marks = [mark for mark in (title.id, title.date) if mark and opening.startswith(mark)]
        if marks or line.startswith("•") or (at == start and _is_bold_lead(line, title)):
            items.append((at, [line]))
        elif items:
            items[-1][1].append(line)
    return items


def _is_bold_lead(line: str, title: Title) -> bool:
    return line.startswith("**") and bool(title.number or parse_title(line[2:80]).number)
