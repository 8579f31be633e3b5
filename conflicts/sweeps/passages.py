"""Cuts a document into the statements that a sweep compares: sentences, list items, table cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from conflicts.engine.types import Text
from conflicts.sweeps import sections
from conflicts.sweeps.sections import (
    Omission,
    Section,
    denial_in,
    denied,
    in_running_text,
    omission_of,
    section_under,
)
from decisions.imports.formats.markdown import split_front_matter

_MEANING = re.compile(r"definition|meaning|means|what (?:we mean|it means)", re.IGNORECASE)
_GENERIC_COLUMN = re.compile(
    r"(?:values?|description|decision|details?|requirements?|(?:target )?date|when|amount|target"
    r"|notes?|rule)?",
    re.IGNORECASE,
)
# A first column with one of these names lists the cases to which the other columns apply.
_CASES = re.compile(r"plan|tier|level|role|licen[cs]e|package|edition|severity|region", re.I)
_ROW_NUMBER = re.compile(r"#?[A-Z]{0,5}[-.]?[0-9][0-9.]*|")
_MARKS = dict.fromkeys("✓✔✅", "yes") | dict.fromkeys("✗✘❌", "no")

# Only blocks are needed, and parsing inline markup would take most of the time.
_blocks = MarkdownIt("commonmark", {"alerts": True})
_blocks.enable("table").disable(["inline", "text_join"])

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?][\"”)*_]{0,3}(?=\s+[^a-z\s])|[。！？]"
)
_LINK = re.compile(r"!?\[([^\[\]]{0,200}+)\](?:\([^()]{0,400}+\)|\[[^\[\]]{0,80}+\])")
_NOISE = re.compile(
    r"~~[^~]{1,400}+~~|<!--.{0,400}?-->|</?\w[^<>]{0,200}+>|https?://\S++|^\[[ xX]\] |[*`]|__"
    r"|\b_(?=\w)|(?<=\S)_(?!\w)|\b[Oo]ption [0-9A-Z]\b:?"
)
_INLINE_MARKUP = re.compile(
    r"`([^`]{1,400}+)`|\\([^\w\s])"  # code and escapes keep their text as it is
    r"|(?<![\w*])\*++(?=\S)|(?<=[^\s*])\*++(?!\w)|(?<=\w)\*\*++"
    r"|(?<!\w)_++(?=\w)|(?<=[^\s_])_++(?!\w)"
)
_CHOSEN = re.compile(r"^Chosen option:? ?[\"“]?(?:Use )?", re.IGNORECASE)
# A line about the document itself.
_METADATA = re.compile(
    r"(?:status|date|(?:last )?updated|created|deciders?|authors?|owners?|version|builds on|related"
    r"|see also|technical story|objective|attendees|attending|(?:also )?present)\s?:",
    re.IGNORECASE,
)
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_\n]{1,100}\1:?")
_RUN_IN_HEADING = re.compile(r"(\*\*|__)([^*_\n]{1,40})\.\1")
_MARKER = re.compile(r"^(?:[QA][:.]|[A-Z]{1,4}-?[0-9]+[.:]|[0-9]+(?:\.[0-9]+)+(?= [A-Z][a-z])) ")
_REJECTED = re.compile(r"(?:Rejected|Dropped|Declined|Not chosen)\b")
_BOLD_LEVEL = "h7"  # a line in bold serves as the lowest heading
_WORDS_IN_A_NAME = 3
_MAX_STATEMENT_CHARS = 600
_LONGEST_LEAD_IN = 40  # a longer line before a list is a statement, and no name for it
_LONGEST_HEADING = 100


@dataclass(eq=False)
class Source:
    """A document, or with `seq` a ledger entry."""

    name: str
    is_target: bool
    document_id: int | None = None
    seq: int | None = None
    tags: frozenset[str] = frozenset()
    doc_type: str = ""
    domain: str = ""
    entry: Text | None = None
    needs_same_tags: bool = False
    meets_decisions: bool = True  # False for a decision that is compared with documents only
    left_out: Counter[Omission] = field(default_factory=Counter)  # filled as it is read

    def shares_tags_with(self, other: "Source") -> bool:
        same_type = bool(self.doc_type) and self.doc_type == other.doc_type
        return same_type or not self.tags.isdisjoint(other.tags)

    def is_compared_with(self, other: "Source") -> bool:
        if not (self.is_target or other.is_target):
            return False
        if self.seq and other.seq and not (self.meets_decisions and other.meets_decisions):
            return False
        is_narrowed = self.needs_same_tags and self.tags and other.tags
        return not is_narrowed or self.shares_tags_with(other)


class Passage(NamedTuple):
    """One statement, and where it appears. Variables that hold one are often named `place`."""

    source: Source
    line: int
    raw: str  # as written; it starts on `line`, and may run over several
    text: str  # without markup, and with what it needs of its surroundings
    heading: str = ""
    background: bool = False  # it may describe how things were
    table: int = 0  # the line of its table's header
    follows: "Passage | None" = None  # the sentence before it, if `text` needs that one

    def saying(self, phrase: str) -> "Passage":
        """This sentence, or the one that it is read with if only that one holds the phrase."""
        if self.follows and phrase not in plain(self.raw) and phrase in self.follows.text:
            return self.follows.saying(phrase)
        return self

    @property
    def asserts(self) -> bool:
        """False of metadata, and of an index's line that is only a link."""
        is_link = self.raw.startswith("[") and _LINK.fullmatch(self.raw.rstrip("."))
        return not is_link and not _METADATA.match(self.text)

    @property
    def omission(self) -> Omission | None:
        """Why it is left out of comparison, if it is. Its references are still checked."""
        if self.source.seq:
            return None
        if not self.asserts:
            return Omission.ABOUT
        if self.raw.startswith("`") and self.raw.count("`") > 2 and " means " not in self.text:
            return Omission.CODE
        return omission_of(self.text.rpartition("? ")[2])

    @property
    def stands_alone(self) -> bool:
        """Whether it states a fact or decision, and so is compared."""
        return self.omission is None

    @property
    def is_whole(self) -> bool:
        """Whether its text needed no added context, such as a question or column name."""
        return bool(self.source.seq) or plain(self.raw).endswith(self.text)

    def quote(self, phrase: str = "") -> tuple[int, str]:
        """The one line of it that holds the phrase, word for word, and that line's number."""
        lines = [self.raw] if self.source.seq else self.raw.split("\n")
        best = max(range(len(lines)), key=lambda n: sum(w in lines[n] for w in phrase.split()))
        return self.line + best, lines[best].strip()


def plain(markdown: str) -> str:
    return _CHOSEN.sub("Use ", " ".join(_NOISE.sub("", _LINK.sub(r"\1", markdown)).split()))


def without_markup(quote: str) -> str:
    """A quote as a reader sees it. It is not parsed, as emphasis may start outside it."""
    return _INLINE_MARKUP.sub(r"\1\2", _LINK.sub(r"\1", quote))


def passages_of(source: Source, text: str) -> Iterator[Passage]:
    body = split_front_matter(text)[1]
    reader = _Reader(source, body.split("\n"), text.count("\n") - body.count("\n") + 1)
    tokens = _blocks.parse(body)
    for previous, token in zip([None, *tokens], tokens, strict=False):
        for passage in reader.read(token, previous):
            if why := reader.section.omission or (Omission.LONG if _is_long(passage) else None):
                source.left_out[why] += 1
            else:
                yield passage


def heading_lines(body: str) -> dict[int, tuple[int, str]]:
    """The level and text of each heading, by the index of its line."""
    return {
        token.map[0]: (int(token.tag[1]), plain(inline.content)[:_LONGEST_HEADING])
        for token, inline in pairwise(_blocks.parse(body))
        if token.type == "heading_open" and token.map
    }


def _is_long(passage: Passage) -> bool:
    return len(passage.text if passage.table else passage.raw) > _MAX_STATEMENT_CHARS


def _is_about_the_document(header: list[str]) -> bool:
    """ "Status | Date | Author" is, and "Date | Milestone" is not."""
    labels = [name for name in header if _METADATA.match(f"{name.removesuffix('(s)')}:")]
    return header[0] in labels and (
        len(labels) > 1 or header[0].lower() not in ("date", "objective")
    )


def _sentences(content: str, line: int) -> Iterator[tuple[int, str]]:
    """Each as written, with the line on which it starts."""
    start = 0
    for end in [*(found.end() for found in _SENTENCE_END.finditer(content)), len(content)]:
        chunk = content[start:end]
        if chunk.count("[") > chunk.count("]") and end < min(
            len(content), start + _MAX_STATEMENT_CHARS
        ):
            continue  # a full stop inside a link's text
        if raw := chunk.strip():
            if end < len(content) and sections.OPENER.fullmatch(raw):
                continue  # "No." and "FR-3." belong with the sentence that follows
            yield line + chunk[: len(chunk) - len(chunk.lstrip())].count("\n"), raw
        start, line = end, line + chunk.count("\n")


def _row_statements(header: Sequence[str], row: Sequence[str], section: Section) -> Iterator[str]:
    """Words each cell of a table row with the names of its row and column."""
    if len(row) > 1 and not _CASES.fullmatch(header[0]) and _ROW_NUMBER.fullmatch(row[0]):
        header, row = header[1:], row[1:]
        if len(row) == 1 or _GENERIC_COLUMN.fullmatch(header[0]):
            yield denied(row[0], section.denial) if section.denial else row[0]
            return
    if section.denial:
        yield denied(row[0], section.denial)
    elif len(row) > 1 and (_MEANING.fullmatch(header[1]) or section.defines):
        yield f"{row[0]} means {in_running_text(row[1])}"
    else:
        for column, cell in zip(header[1:], row[1:], strict=False):
            if cell.strip("—–- "):
                yield f"{_name(header[0], row[0], column)}: {_MARKS.get(cell, cell)}"


def _name(corner: str, row: str, column: str) -> str:
    if _CASES.fullmatch(corner) and corner.lower() not in row.lower():
        row = f"{row} {corner.lower()}"
    if _GENERIC_COLUMN.fullmatch(column):
        return row
    return f"{column} for {row}" if _CASES.fullmatch(corner) else f"{row} for {column}"


class _Reader:
    """Walks a document's Markdown tokens, tracking the current heading, list and table."""

    def __init__(self, source: Source, lines: list[str], first_line: int) -> None:
        self._source, self._lines, self._first_line = source, lines, first_line
        self.section = Section()
        self._headings: dict[str, str] = {}
        self._under_title: bool | None = None  # None before the first heading of the top level
        self._question = ""
        self._last_sentence = ""
        self._lead_ins: list[str] = []  # for each list that is open, the line before it
        self._table: list[list[str]] = []
        self._table_line = self._row = 0

    def read(self, token: Token, previous: Token | None) -> Iterator[Passage]:
        start = token.map[0] if token.map else 0
        if token.type == "inline" and previous and previous.type != "alert_title_open":
            if previous.type in ("th_open", "td_open"):
                self._table[-1].append(plain(token.content))
            elif previous.type == "heading_open":
                self._enter(previous.tag, token.content)
            elif not self._lead_ins and self._is_heading(token.content):
                self._enter(_BOLD_LEVEL, token.content)
            else:
                yield from self._paragraph(token.content, start + self._first_line)
        elif token.type.endswith("_list_open"):
            self._lead_ins.append(self._last_sentence if self._last_sentence.endswith(":") else "")
        elif token.type.endswith("_list_close"):
            self._lead_ins.pop()
            self._last_sentence = ""
        elif token.type == "table_open":
            self._table, self._table_line = [], start + self._first_line
        elif token.type == "tr_open":
            self._table.append([])
            self._row = start
        elif token.type == "tr_close" and len(self._table) > 1:
            yield from self._cells()
        elif token.type in ("fence", "code_block"):
            self._source.left_out[Omission.CODE] += 1

    def _is_heading(self, content: str) -> bool:
        """A sentence in bold is a statement, and so is a label with its value."""
        sentence = plain(content) if _BOLD_LINE.fullmatch(content) else "."
        if len(sentence) > _LONGEST_LEAD_IN or ": " in sentence or sentence.endswith((".", "?")):
            return False
        return (
            sentence.endswith(":")
            or bool(denial_in(sentence))
            or len(sentence.split()) <= _WORDS_IN_A_NAME
        )

    def _enter(self, level: str, heading: str) -> None:
        self._headings = {tag: name for tag, name in self._headings.items() if tag < level}
        self._headings[level] = plain(heading)[:_LONGEST_HEADING]
        names = list(self._headings.values())
        if level == "h1":
            # Word's "Heading 1" is of the title's level, so only the first can be a title.
            is_section = denial_in(names[0]) and len(names[0].split()) <= _WORDS_IN_A_NAME
            self._under_title = self._under_title is None and not is_section
        title = names.pop(0) if self._under_title else ""
        self.section = section_under(title, names)
        self._question, self._last_sentence = self.section.question, ""

    def _cells(self) -> Iterator[Passage]:
        header, row, section = self._table[0], self._table[-1], self.section
        if _is_about_the_document(header):
            self._source.left_out[Omission.ABOUT] += 1
            return
        place = self._source, self._row + self._first_line, self._lines[self._row].strip()
        for text in filter(None, _row_statements(header, row, section)):
            yield Passage(*place, text, section.topic, section.background, self._table_line)

    def _paragraph(self, content: str, line: int) -> Iterator[Passage]:
        lead_in = self._lead_ins[-1] if self._lead_ins else ""
        is_name = 0 < len(lead_in) <= _LONGEST_LEAD_IN and not denial_in(lead_in)
        topic = lead_in.rstrip(":") if is_name else self.section.topic
        denial = denial_in(lead_in) or self.section.denial
        found: list[Passage] = []
        before = ""
        for first, raw in _sentences(content, line):
            sentence = self._last_sentence = _MARKER.sub("", plain(raw))
            if sentence.endswith("?"):
                # "I'm on Pro. Is there a fee?" is all one question.
                is_preface = found and found[-1].line == first and raw.endswith(("*", "_"))
                self._question = f"{found.pop().text} {sentence}" if is_preface else sentence
                self._source.left_out[Omission.OPEN] += not raw.endswith(("*", "_"))
            elif run_in := _RUN_IN_HEADING.fullmatch(raw):
                topic = run_in[2]
            elif found and _REJECTED.match(sentence):
                self._source.left_out[Omission.OPTION] += 1
                found.pop()
            elif sentence and not (sentence.endswith(":") and len(sentence) <= _LONGEST_LEAD_IN):
                text = self._in_context(sentence, before, "" if before else denial)
                place = Passage(self._source, first, raw, text, topic, self.section.background)
                is_sequel = found and text == f"{before} {sentence}"
                found.append(place._replace(follows=found[-1]) if is_sequel else place)
                before = text if "? " in text and text.count(". ") < 2 else sentence
        yield from found

    def _in_context(self, sentence: str, before: str, denial: str) -> str:
        question, self._question = self._question, ""
        if question:
            return f"{question} {sentence}"
        if denial:
            return sections.denied(sentence, denial)
        if before and sections.points_back(sentence):
            return f"{before} {sentence}"
        return sections.as_definition(sentence) if self.section.defines else sentence
