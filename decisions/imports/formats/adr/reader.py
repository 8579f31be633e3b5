"""Reads a folder of ADRs: which files are records, their statuses and the links between them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import PurePosixPath

from decisions import limits
from decisions.imports.formats import statuses
from decisions.imports.formats.adr import content, round_trip
from decisions.imports.formats.adr.content import number_in_name, parse_adr_status, status_text
from decisions.imports.formats.adr.outline import (
    ITEM,
    LINK,
    Outline,
    is_wrapped,
    parse_outline,
    plain,
    without_strikethrough,
)
from decisions.imports.formats.dates import read_dates
from decisions.imports.formats.markdown import linked_name
from decisions.imports.formats.records import Choices, Log, LogRecord, Remark
from decisions.imports.formats.statuses import chosen_status, count_unknown
from decisions.imports.formats.vocabulary import in_english

Mention = tuple[str, str | int]

_VERBS = {
    "amended_by": r"amended (?:by|in)",
    "amends": r"amends",
    "superseded_by": r"super[sc]eded(?: by)?"
    rf"|(?:replaced|obsoleted|deprecated)(?: by|(?= {statuses.PARTLY} by))",
    "supersedes": r"super[sc]edes|replaces|obsoletes",
    "rests_on": r"rests on|depends on|builds on",
    "other": r"relate[sd]|see also|refine[sd]|clarifie[sd]|extend(?:s|ed)|reference[sd]",
}
_IN_PART = {"superseded_by": "amended_by", "supersedes": "amends"}
_VERB = "|".join(rf"(?<![^\W_])(?P<{kind}>{words})(?![^\W_])" for kind, words in _VERBS.items())
# Links match first, so that a verb or a number in a link's text is ignored.
_TOKEN = re.compile(
    rf"(?P<link>{LINK.pattern})|(?<![\w./-])(?P<file>[\w./-]{{1,200}}\.md)\b"
    rf"|\badr[-_ #]{{0,2}}(?P<number>\d{{1,6}})(?!\d)|{_VERB}",
    re.I,
)
_STATEMENT = re.compile(
    r"\W{0,9}(?:this (?:\w+ )?(?:is |was |has been )?\W{0,2})?"
    rf"(?:{statuses.PARTLY}\s*)?(?:{_VERB})(?: {statuses.PARTLY}(?: by)?)?",
    re.I,
)
_NUMBERS = re.compile(r"(?:[\s,:#*&.]|and|\d)*+")
_LIST_SEPARATOR = re.compile(
    rf"^[\W_]*$|(?:[,&+;、]|{statuses.THEN}|\bas well as)[\W_]*(?:by\W*)?$", re.I
)
_OWN_CLAUSE = re.compile(r"[\s*_]*(?:is|was|has|stays|remains|stands|still)\b", re.I)
_OWN_ID = re.compile(r"\b[A-Z]{1,8}(?:-[A-Z]{1,8})?[-_]?\d{1,8}(?:[-.]\d{1,4}){0,3}[a-z]?(?!\w)")
_ID_LIST = re.compile(rf"(?:[\s:,&*_`]|and\b|{LINK.pattern}|\[|\]|{_OWN_ID.pattern})*+")
_ANY_VERB = re.compile(_VERB, re.I)
_PROSE_CHARS = 30
_MAX_VERBS_PER_PARAGRAPH = 20  # each one rescans the text around it

_NOT_RECORDS = (
    (r"readme(\W.*)?", "a README, not a decision"),
    (r"_?(index|toc|summary|_sidebar)", "an index, not a decision"),
    (
        r"[\W\d_x]*((m?adr|decision|record)[-_ .])*template([-_ .](bare|minimal|short|full))*",
        "a template, not a decision",
    ),
    (r"licen[sc]e|changelog|contributing", "a project file, not a decision"),
)

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")


class _RecordIndex:
    """Finds a folder's records by path, by file name or by number."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._named: dict[str | int | None, list[str]] = defaultdict(list)
        for path in self._paths:
            self._named[posixpath.basename(path).lower()].append(path)
            self._named[number_in_name(path)].append(path)

    def find(self, target: str | int, source: str) -> str | None:
        folder = posixpath.dirname(source)
        if isinstance(target, str):
            if (path := posixpath.normpath(posixpath.join(folder, target))) in self._paths:
                return path
            # Files get moved into subfolders without their links being updated.
            target = posixpath.basename(target).lower()
        found = self._named.get(target, [])
        if len(found) > 1:
            found = [path for path in found if posixpath.dirname(path) == folder]
        return found[0] if len(found) == 1 else None


def _mentions(page: Outline) -> list[Mention]:
    """The page's links to other records, as (kind of link, file name or ADR number)."""
    status = status_text(page)
    # "Deprecated, see ADR 17" names a successor with no verb.
    implied = "superseded_by" if parse_adr_status(status) in ("superseded", "retired") else ""
    found = list(_scan(status.split("\n"), implied, anywhere=True))
    for label, value in page.labels.items():
        if _STATEMENT.fullmatch(label):
            found += _scan([f"{label} {value}"])
    for section in page.sections:
        heading = [section.name] if _STATEMENT.fullmatch(section.name) else []
        found += _scan(heading + section.lines, anywhere=section.name == "status")
    return list(dict.fromkeys(found))


def _cited_ids(page: Outline) -> Iterator[tuple[str, str]]:
    """Ids that directly follow a link verb, as in "Supersedes: D-3", other than links to files."""
    passages = [(status_text(page).split("\n"), True)]
    passages += [([f"{label} {value}"], False) for label, value in page.labels.items()]
    for section in page.sections:
        heading = f"{section.name} " if _STATEMENT.fullmatch(section.name) else ""
        passages.append(([heading + " ".join(section.lines)] if heading else section.lines, False))
    for lines, anywhere in passages:
        for block in _blocks(lines):
            verbs = _ANY_VERB.finditer(block) if anywhere else [_STATEMENT.match(block)]
            for verb in islice(filter(None, verbs), _MAX_VERBS_PER_PARAGRAPH):
                listed = _ID_LIST.match(block, verb.end())
                if listed and (kind := _kind(block, verb)) in ("supersedes", "amends", "rests_on"):
                    ids = LINK.sub(lambda link: "" if ".md" in link[2] else link[1], listed[0])
                    yield from ((kind, id) for id in _OWN_ID.findall(ids))


def _blocks(lines: list[str]) -> list[str]:
    blocks: list[list[str]] = [[]]
    for line in lines:
        wrapped = bool(blocks[-1]) and is_wrapped(blocks[-1][-1], line)
        if not line.strip() or ITEM.match(line) or (not wrapped and _opens_statement(line)):
            blocks.append([])
        blocks[-1].append(line)
    texts = (
        without_strikethrough(" ".join(line.strip("> \t") for line in block)) for block in blocks
    )
    return [in_english(text.strip()) for text in texts if text.strip()]


def _opens_statement(line: str) -> bool:
    return bool(_STATEMENT.match(in_english(line.strip())))


def _scan(lines: list[str], implied: str = "", anywhere: bool = False) -> Iterator[Mention]:
    """Finds links in paragraphs that open with a link verb, or with `anywhere` in all of them."""
    heading = ""  # a verb alone on its line applies to the list below it
    for block in _blocks(lines):
        stated = _STATEMENT.match(block)
        if stated and not block[stated.end() :].strip(":*_ "):
            heading, implied = _kind(block, stated), ""
            continue
        listed = ITEM.match(block) or _TOKEN.match(block)
        heading = heading if listed and not stated else ""
        if stated and _NUMBERS.fullmatch(block, stated.end()) and stated.lastgroup != "other":
            numbers = re.findall(r"\b\d{1,6}\b", block)
            yield from ((_kind(block, stated), int(number)) for number in numbers)
        elif stated or heading or anywhere:
            yield from _targets(block, heading or implied, anywhere)
        implied = ""


def _kind(block: str, verb: re.Match[str]) -> str:
    kind = verb.lastgroup or ""
    before, after = block[: verb.start(kind)], block[verb.end(kind) :]
    if not statuses.refers_to_this_record(before):
        return "other"
    partial = kind in _IN_PART and statuses.is_partial(before, after, active=kind == "supersedes")
    return _IN_PART[kind] if partial else kind


def _targets(block: str, kind: str, anywhere: bool) -> Iterator[Mention]:
    end, named, verbs = 0, False, 0
    for token in _TOKEN.finditer(block):
        between, end = block[end : token.start()], token.end()
        if token.lastgroup in _VERBS:
            if (verbs := verbs + 1) > _MAX_VERBS_PER_PARAGRAPH:
                return
            kind, named = _kind(block, token), False
        elif not anywhere and len(between) > _PROSE_CHARS and kind not in _IN_PART.values():
            return  # prose has moved on to something else
        elif named and (not _continues_list(between) or _OWN_CLAUSE.match(block, end)):
            kind = ""
        elif kind not in ("", "other") and (target := _target(token)) is not None:
            named = True
            yield kind, target


def _continues_list(between: str) -> bool:
    between = re.sub(r"\([^()]*\)", "", between[-300:])
    return not re.search(r"[.!?]\s|\(", between) and bool(_LIST_SEPARATOR.search(between))


def _target(token: re.Match[str]) -> str | int | None:
    if token["number"]:
        return int(token["number"])
    link = LINK.match(token[0])
    written = link[2].strip("<>() ") if link else token["file"]
    name = linked_name(re.split(r"(?<=\.md)[#?]", written)[0])
    if name.lower().endswith((".md", ".markdown", ".mdx")):
        return None if re.search(r"xxx|nnn|yyyy", name, re.I) else name
    number = link and re.match(r"adr[-_ #]{0,2}(\d{1,6})\b", link[1], re.I)
    return int(number[1]) if number else None


def read_adrs(files: Mapping[str, bytes], choices: Choices) -> Log:
    """`files` maps relative POSIX paths to content. Raises Ambiguous for an unclear date order."""
    log = Log("adr", chosen_statuses=choices.statuses)
    pages = _pages(files, log)
    exports = {page.path: found for page in pages if (found := round_trip.load(page))}
    log.records = [_record(page) for page in pages]
    for page, record in zip(pages, log.records, strict=True):
        if page.path in exports:
            exports[page.path].restore(record)

    def to_parse(part: str) -> list[tuple[Outline, LogRecord]]:
        """The records whose `part` comes from the page: all but our own unedited exports."""
        pairs = zip(pages, log.records, strict=True)
        return [(p, r) for p, r in pairs if p.path not in exports or exports[p.path].edited(part)]

    _set_statuses(to_parse("status"), log)
    _set_dates(to_parse("date"), choices, log)
    # log4brains names a successor in the status.
    ended = [pair for pair in to_parse("status") if pair[1].status == "superseded"]
    _set_links(list({p.path: (p, r) for p, r in to_parse("notes") + ended}.values()), log)
    return log


def _reason_to_skip(name: str, data: bytes) -> str:
    path = PurePosixPath(name.lower())
    if path.name.startswith(".") or "__macosx" in path.parts:
        return "a hidden file"
    if path.suffix not in (".md", ".markdown", ".mdx"):
        return "not a Markdown file"
    if b"irp_exact:" in data:
        return ""
    if path.parent.name in ("template", "templates"):
        return "a template, not a decision"
    return next((why for pattern, why in _NOT_RECORDS if re.fullmatch(pattern, path.stem)), "")


def _pages(files: Mapping[str, bytes], log: Log) -> list[Outline]:
    pages = []
    for path, data in sorted(files.items()):
        reason = _reason_to_skip(path, data)
        if not reason and len(data) > 20 * limits.BODY_CHARS:
            reason = "too long to be one decision"
        if not reason:
            page = parse_outline(path, data)
            if not (reason := _content_problem(page)):
                pages.append(page)
                continue
        log.skipped.append(Remark(path, reason))
    return pages


def _content_problem(page: Outline) -> str:
    if "irp_exact" in page.matter:
        return ""
    if not page.text.strip() and not page.title:
        return "empty"
    if page.text.count("\ufffd") + page.text.count("\x01") > len(page.text) // 5:
        return "not text"
    if len(page.text) > limits.BODY_CHARS:
        return f"longer than {limits.BODY_CHARS:,} characters"
    return ""


def _record(page: Outline) -> LogRecord:
    what = content.title_and_status(page)[0][: limits.WHAT_CHARS]
    fields = {
        "what": what,
        "why": content.why(page) or what,
        "body": page.text,
        "source_ref": page.path,
        "timestamp": "",
    }
    own_id = page.labels.get("irp id", "")
    return LogRecord(
        page.path, fields | content.details(page), id=own_id, ref=page.path, labels=page.labels
    )


def _set_statuses(pairs: list[tuple[Outline, LogRecord]], log: Log) -> None:
    for page, record in pairs:
        text = content.status_text(page)
        said = content.status_line(text)
        status = chosen_status(log, said) or content.parse_adr_status(text)
        record.status = status or "proposed"
        if not status:
            count_unknown(log, said)
            problem = f"the status '{plain(text)[:60]}' is not known, so it is read as proposed"
            log.warnings.append(Remark(page.path, problem))


def _set_dates(pairs: list[tuple[Outline, LogRecord]], choices: Choices, log: Log) -> None:
    written = [content.date_text(page) for page, _ in pairs]
    stated = read_dates(written, choices.date_order)
    named = read_dates([content.date_in_name(page.path) for page, _ in pairs], "")
    for (page, record), text, date, fallback in zip(pairs, written, stated, named, strict=True):
        record.fields["timestamp"] = date or fallback or ""
        if text and not date:
            log.warnings.append(Remark(page.path, f"'{text}' is not a date"))


def _set_links(pairs: list[tuple[Outline, LogRecord]], log: Log) -> None:
    records = {record.ref: record for record in log.records}
    index = _RecordIndex(records)
    for page, record in pairs:
        for kind, target in _mentions(page):
            path = index.find(target, page.path)
            if path is None:
                name = f"ADR {target}" if isinstance(target, int) else target
                problem = f"links to {name}, which matches no single record in the folder"
                log.warnings.append(Remark(page.path, problem))
            elif kind == "amended_by":
                _link(records[path], "amends", record)
            else:
                _link(record, kind, records[path])
        for kind, id in dict.fromkeys(_cited_ids(page)):
            number = re.fullmatch(r"ADR[-_]?(\d{1,6})", id)
            if not (number and index.find(int(number[1]), page.path)):
                record.cited.append((kind, id))
        if record.status == "in_force" and record.links.get("superseded_by"):
            record.status = "superseded"


def _link(record: LogRecord, kind: str, other: LogRecord) -> None:
    if other is not record and not {other.ref, other.id} & set(record.links.get(kind, [])):
        record.links.setdefault(kind, []).append(other.ref)
