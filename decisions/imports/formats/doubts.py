"""General signs that a log was misread, whatever its format. Each becomes a `Doubt`.

A sign looks at the records and the text that came with them. It stays quiet where the reader has
already raised a doubt about the same field, and on records from our own exports.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from decisions.imports.formats import vocabulary
from decisions.imports.formats.dates import read_date
from decisions.imports.formats.records import Doubt, Log, LogRecord
from decisions.imports.formats.sheets.columns import names_field
from decisions.imports.formats.statuses import LABELS, chosen_status, parse_status
from decisions.ledger import payloads

_QUOTED_CHARS = 300
_OPENING_LINES = 15
_OPENING_CHARS = 4000
_LABEL_WORDS = 12  # a longer line is prose, where a date or a status may be about anything
_LONGEST_NAME = 40
# Unread text is reported when it is this long, and this much of the page.
_UNREAD_CHARS, _UNREAD_SHARE = 200, 0.25
_UNREAD_LINE_WORDS = 4

# These status words are as often about something else: a duplicate ticket, an expired card.
_AMBIGUOUS_WORDS = {"duplicate", "invalid", "dropped", "discarded", "expired", "inactive"}
_ENDED_WORDS = [
    word
    for status in ("rejected", "superseded", "retired")
    for word in vocabulary.words("statuses", status)
    if word not in _AMBIGUOUS_WORDS
]
_UNDECIDED_WORDS = [
    "proposed",
    "draft",
    "undecided",
    "in review",
    "under review",
    "under discussion",
]
_ENDED, _UNDECIDED = vocabulary.any_of(_ENDED_WORDS), vocabulary.any_of(_UNDECIDED_WORDS)
_SPACED = bytes(byte if chr(byte).isalpha() else ord(" ") for byte in range(256))
_LONGEST_WORDS = {
    max(phrase.lower().encode().translate(_SPACED).split(), key=len)
    for phrase in (*_ENDED_WORDS, *_UNDECIDED_WORDS)
    if phrase.isascii()
}
_IN_FORCE = re.compile(vocabulary.any_of(vocabulary.words("statuses", "in_force")), re.I)
# A status stands by itself, or is followed by its circumstances. "Rejected: drones" is an option.
_STATUS = re.compile(
    rf"(?:^|[:=|·(\[–—] ?| - )(?P<status>(?:{_ENDED}|(?P<undecided>{_UNDECIDED}))"
    r"(?:[ .!)\]|]*$| ?[·(–—]| (?:(?(undecided)(?!)|(?:by|on|in|as|because|after)):?) "
    r"(?!n/?a\b|no(?:ne|thing)\b|tbd\b|adr.?[xn]{3})\w.*))",
    re.I,
)
_ENDS_ITSELF = re.compile(
    r"(?:^|[.!?] )\W{0,6}(This (?:ADR|decision|record|proposal) (?:is|was|has(?: since)? been)"
    rf"(?: now| later| since)? (?P<status>{_ENDED}[^.\n]{{0,120}}))",
    re.M,
)
_ABOUT_OTHERS = re.compile(r"option|alternative|previous|former|related|supersedes|replaces", re.I)
_OTHER_DATE = re.compile(r"review|revisit|due|deadline|expir|target|until|super[sc]ed|effect", re.I)
_DATE = re.compile(
    r"(?<!\d\.)\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?\w{0,2}\.? [^\W\d]{3,10}\.?,? \d{4}|[^\W\d]{3,10}\.? \d\d?\w{0,2},? \d{4})(?![\d.]\d)"
)
_MARKUP = re.compile(r"~~[^~]*~~|<[^<>]*>|\]\([^()]*\)|https?://\S+|[*_`\"\[\]]|^\s*[->+]+")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_FRONT_HEADING = re.compile(r"#+\W*(?:status|state|date|text|metadata|details)\W*", re.I)

_PART_NAMES = {
    vocabulary.folded(name)
    for pair in vocabulary.meanings("labels").items()
    for name in (*pair, "text", "record", "untitled", "adr", "entry", "notes", "summary")
}
_NOT_A_STATEMENT = re.compile(r"[\W\d_]*|https?://\S+|[A-Z]{1,5}[- ]\d+")
_LEFTOVER_MARKUP = re.compile(r"\\[-+!.](?: |$)|\*\*\w[^*]*\*\*|\]\(http|\ufffd")
_TEMPLATE = re.compile(
    r"(?:(?:m?adr|architectur\w+|decision|record|log) )*template"
    r"|\{[^{}]*\}|\[[^\[\]]*\]|<[^<>]* [^<>]*>|(?:short|decision|adr) title\b.*"
    r"|title(?: of (?:the |this )?(?:adr|decision|record))?"
    r"|(?:example|sample) (?:decision|adr)",
    re.I,
)
_NOT_A_DECISION = re.compile(
    r"(?:risk|assumption|open question|action item|to-?do)(?: ?#?\d+)? ?[:–—]"
    r"|there is a risk\b|we (?:assume|are assuming)\b|it is assumed\b",
    re.I,
)
_RAID_ID = re.compile(r"(?:(?P<plain>risk|rsk|asm|assumption)|r|a|i|dep|iss|act|q)[- ]?\d+", re.I)
_DECISION_ID = re.compile(r"d(?:ec)?[- ]?\d+", re.I)
_LOOKS_DECIDED = re.compile(r"\b(?:we (?:have )?(?:decided|agreed)|decision:)", re.I)
_WORD = re.compile(r"[^\W\d_]{3,}")


def add_doubts(log: Log) -> None:
    records = [r for r in log.records if not r.is_exported and "type" not in r.fields]
    if not records:
        return
    signs = _Signs(log, records)
    for record in records:
        known = {doubt.field for doubt in record.doubts}
        for doubt in signs.of(record):
            if doubt.field not in known:
                known.add(doubt.field)
                record.doubts.append(doubt._replace(source=doubt.source[:_QUOTED_CHARS]))
    known = {doubt.field for doubt in log.doubts}
    found = [*_unused_date_column(log, records), *_unread_text(log)]
    log.doubts += [doubt for doubt in found if doubt.field not in known]


class _Signs:
    """The signs in one record, some of which depend on the log's other records."""

    def __init__(self, log: Log, records: list[LogRecord]) -> None:
        self._log = log
        self._replaced = {name for r in records for name in r.links.get("supersedes", ())}
        self._titles = Counter(r.fields["what"].casefold() for r in records if self._is_live(r))
        self._has_decision_ids = any(_DECISION_ID.fullmatch(record.id) for record in records)
        self._has_status_column = any(column.field == "status" for column in log.columns)
        self._has_date_column = any(column.field == "timestamp" for column in log.columns)

    def _is_live(self, record: LogRecord) -> bool:
        return record.status == "in_force" and not (
            record.id in self._replaced or record.ref in self._replaced
        )

    def of(self, record: LogRecord) -> Iterator[Doubt]:
        labels = _labelled_lines(record)
        yield from self._title(record)
        yield from self._not_a_decision(record, labels)
        if not record.fields.get("timestamp") and (self._has_date_column or not self._log.columns):
            yield from _unused_date(_spare_dates(record) if self._has_date_column else labels)
        if self._is_live(record):
            yield from self._unused_status(record, labels)

    def _title(self, record: LogRecord) -> Iterator[Doubt]:
        title = record.fields["what"]
        is_name = len(title) < _LONGEST_NAME and (
            vocabulary.folded(title) in _PART_NAMES
            or (" " not in title and parse_status(title))
            or _DATE.fullmatch(title)
        )
        if is_name or title.endswith((":", "?")) or _NOT_A_STATEMENT.fullmatch(title):
            yield Doubt("title", "The title does not say what was decided.", title)
        elif _LEFTOVER_MARKUP.search(title):
            yield Doubt("title", "The title has marks that may not belong in it.", title)
        elif self._titles[title.casefold()] > 1 and self._is_live(record):
            yield Doubt("title", "Another decision in force has the same title.", title)

    def _not_a_decision(self, record: LogRecord, labels: list[str]) -> Iterator[Doubt]:
        title = record.fields["what"]
        blank = next((line for line in labels if "yyyy-mm-dd" in line.lower()[-12:]), "")
        if blank or _is_template(title):
            yield Doubt("record", "It looks like a template, not a decision.", blank or title)
        raid = _RAID_ID.fullmatch(record.id)
        if _NOT_A_DECISION.match(title) or (raid and (raid["plain"] or self._has_decision_ids)):
            message = "It looks like a risk, an assumption or a task, not a decision."
            yield Doubt("record", message, f"{record.id} {title}".strip())

    def _unused_status(self, record: LogRecord, labels: list[str]) -> Iterator[Doubt]:
        if any(doubt.suggestion.startswith("superseded_by") for doubt in record.doubts):
            return
        lines = [record.fields["what"], *labels]
        if self._log.columns and not self._has_status_column:
            lines.append(record.fields.get("why", "")[:_QUOTED_CHARS])
        found = [(line, match) for line in lines if (match := _status_in(line))]
        body = payloads.text(record.fields.get("body"))
        if "This " in body and (sentence := _ENDS_ITSELF.search(body)):
            found.append((sentence[1], sentence))
        for line, match in found:
            if match.groupdict().get("undecided") and self._is_accepted(labels):
                continue
            if _ABOUT_OTHERS.search(line.partition(match["status"])[0]):
                continue
            status = chosen_status(self._log, match["status"]) or parse_status(match["status"])
            if status and status != "in_force":
                message = f"Its text suggests that its status is “{LABELS[status]}”."
                yield Doubt("status", message, line, status)

    def _is_accepted(self, labels: list[str]) -> bool:
        """Whether its status was stated, so that "Proposed" is only a step in its history."""
        return self._has_status_column or any(map(_IN_FORCE.search, labels))


def _status_in(line: str) -> re.Match[str] | None:
    # Most lines have no such word, and looking for one is much quicker than the pattern.
    if line.isascii() and _LONGEST_WORDS.isdisjoint(
        line.lower().encode().translate(_SPACED).split()
    ):
        return None
    return _STATUS.search(line)


def _is_template(title: str) -> bool:
    if title.lower().endswith("template"):  # perhaps after the project's name
        title = re.split(" [-–] |: ", title)[-1]
    return bool(_TEMPLATE.fullmatch(title))


def _context(record: LogRecord) -> dict[str, str]:
    """The cells of the columns that were kept as they are."""
    context = record.fields.get("context")
    return {k: payloads.text(v) for k, v in context.items()} if isinstance(context, dict) else {}


def _labelled_lines(record: LogRecord) -> list[str]:
    """The short lines where a record's status and date would be: labels, cells and its opening."""
    pairs = (record.labels | _context(record)).items()
    lines = [f"{name}: {value[:_QUOTED_CHARS]}" for name, value in pairs]
    if body := record.fields.get("body"):
        lines += _opening_lines(payloads.text(body))
    words = (_MARKUP.sub(" ", line).split() for line in lines)
    return [" ".join(line) for line in words if 0 < len(line) <= _LABEL_WORDS]


def _opening_lines(body: str) -> Iterator[str]:
    lines = _COMMENT.sub("", body[:_OPENING_CHARS]).split("\n")
    for n, line in enumerate(islice(filter(str.strip, lines), _OPENING_LINES)):
        if not line.startswith("#"):
            yield line[:_QUOTED_CHARS]
        elif n and not _FRONT_HEADING.fullmatch(line):
            return


def _spare_dates(record: LogRecord) -> list[str]:
    """A row's cells in date columns other than the one that is read as its date."""
    cells = _context(record).items()
    return [f"{k}: {v[:_QUOTED_CHARS]}" for k, v in cells if names_field(k, "timestamp")]


def _has_date(text: str) -> bool:
    return any(read_date(found) for found in _DATE.findall(text))


def _unused_date(labels: list[str]) -> Iterator[Doubt]:
    for line in labels:
        if _has_date(line) and not _OTHER_DATE.search(line):
            yield Doubt("date", "No date was read, but its text shows one.", line)


def _unused_date_column(log: Log, records: list[LogRecord]) -> Iterator[Doubt]:
    if any(record.fields.get("timestamp") for record in records):
        return
    for column in log.columns:
        is_unused = not column.field and not _OTHER_DATE.search(column.header)
        if is_unused and len(column.sample) < _LONGEST_NAME and _has_date(column.sample):
            message = f"No dates were read, but the column “{column.header}” has some."
            yield Doubt("date", message, column.sample)


def _unread_text(log: Log) -> Iterator[Doubt]:
    """Lines of a page whose words are mostly in none of its records."""
    if not log.text or log.split in ("", "whole"):
        return
    read = set(_WORD.findall(" ".join(column.header for column in log.columns).lower()))
    for record in log.records:
        read.update(_WORD.findall(payloads.text(record.fields).replace("\\n", " ").lower()))
    unread = []
    for line in _COMMENT.sub("", log.text).split("\n"):
        words = _WORD.findall(_MARKUP.sub(" ", line).lower())
        if len(words) >= _UNREAD_LINE_WORDS and 2 * sum(w in read for w in words) < len(words):
            unread.append(line.strip())
    decided = [line for line in unread if _LOOKS_DECIDED.search(line)]
    if decided or sum(map(len, unread)) >= max(_UNREAD_CHARS, _UNREAD_SHARE * len(log.text)):
        count = "1 line is" if len(unread) == 1 else f"{len(unread):,} lines are"
        message = f"{count} in no record, so a decision may have been missed."
        yield Doubt("text", message, (decided or unread)[0][:_QUOTED_CHARS])
