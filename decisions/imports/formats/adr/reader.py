"""Reads a folder of ADRs: which files are records, their statuses and the links between them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from decisions import limits
from decisions.imports.formats.adr import content, round_trip
from decisions.imports.formats.adr.content import number_in_name
from decisions.imports.formats.adr.outline import Outline, parse_outline
from decisions.imports.formats.dates import depend_on_order, read_dates
from decisions.imports.formats.links import Linker, Target, id_key, is_link_field
from decisions.imports.formats.records import Choices, Doubt, Log, LogRecord, Remark
from decisions.imports.formats.statuses import (
    LABELS,
    chosen_status,
    is_status,
    parse_status,
    report_unknown,
)

_ID_IN_NAME = re.compile(r"[a-z]{1,8}(?:-[a-z]{1,8})?[-_]?\d+", re.I)
_NOT_RECORDS = (
    (r"readme(\W.*)?", "a README, not a decision"),
    (r"_?(index|toc|summary|_sidebar)", "an index, not a decision"),
    (
        r"((\w{1,20}[-. ]){1,2}(?=0+[\W_]|xx|m?adr|decision))?(m?adr(?=[\W_]+(0+|x+)[\W_]))?"
        r"[\W\d_x]*((m?adr|dr|decision|record)[-_ .])*template([-_ .](bare|minimal|short|full))*",
        "a template, not a decision",
    ),
    (r"(issue|pull_request)_template", "a template, not a decision"),
    (r"licen[sc]e|changelog|contributing", "a project file, not a decision"),
)

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")


class _RecordIndex:
    """Finds a folder's records by path, by file name, by id or by number."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._named: dict[str | int | None, list[str]] = defaultdict(list)
        for path in self._paths:
            self._named[posixpath.basename(path).lower()].append(path)
            self._named[number_in_name(path)].append(path)
            if id := _ID_IN_NAME.match(posixpath.basename(path)):
                self._named[id_key(id[0])].append(path)

    def find(self, target: Target, source: str) -> str | None:
        folder = posixpath.dirname(source)
        if isinstance(target, str):
            if (path := posixpath.normpath(posixpath.join(folder, target))) in self._paths:
                return path
            # Files get moved into subfolders without their links being updated.
            is_file = target.lower().endswith(MARKDOWN_SUFFIXES)
            target = posixpath.basename(target).lower() if is_file else id_key(target)
        found = self._named.get(target, [])
        if len(found) > 1:
            found = [path for path in found if posixpath.dirname(path) == folder]
        return found[0] if len(found) == 1 else None


def read_adrs(files: Mapping[str, bytes], choices: Choices) -> Log:
    """`files` maps relative POSIX paths to content. Raises Ambiguous for an unclear date order."""
    log = Log("adr", chosen_statuses=choices.statuses)
    pages = _pages(files, log)
    exports = {page.path: found for page in pages if (found := round_trip.load(page))}
    log.records = [_record(page) for page in pages]
    for page, record in zip(pages, log.records, strict=True):
        if page.path in exports:
            exports[page.path].restore(record)
            record.doubts, record.from_body = [], frozenset()

    def to_parse(part: str) -> list[tuple[Outline, LogRecord]]:
        """The records whose `part` comes from the page: all but our own unedited exports."""
        pairs = zip(pages, log.records, strict=True)
        return [(p, r) for p, r in pairs if p.path not in exports or exports[p.path].edited(part)]

    untitled = [r for p, r in to_parse("what") if not p.title]
    _report_untitled(untitled, log)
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
    lacks_suffix = not path.suffix and number_in_name(name) and data.lstrip().startswith(b"# ")
    if path.suffix not in MARKDOWN_SUFFIXES and not lacks_suffix:
        return "not a Markdown file"
    if b"irp_exact:" in data:
        return ""
    if re.fullmatch(r"(issue_|pull_request_)?templates?", path.parent.name):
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
    is_unfilled = "date" in page.labels and not re.search(r"\d", page.labels["date"])
    if is_unfilled and re.search(r"(?i)\btemplate\b", f"{page.path} {page.title}"):
        return "a template, not a decision"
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
    record = LogRecord(page.path, fields | content.details(page), id=own_id, ref=page.path)
    record.labels = page.labels
    if not page.matter:
        record.from_body = frozenset({"why", "owner", "tags", "domain", "alternatives"})
    elif not {"decision", "context"} & page.labels.keys():
        record.from_body = frozenset({"why"})
    return record


def _report_untitled(records: list[LogRecord], log: Log) -> None:
    """Where most files have no title, that is the folder's habit and one doubt is enough."""
    total = len(log.records)
    if len(records) > max(1, total / 2):
        message = f"{len(records):,} of {total:,} files have no title, so their names are used."
        log.doubts.append(Doubt("title", message))
        return
    for record in records:
        message = "It has no title, so the file's name is used."
        record.doubts.append(Doubt("title", message, posixpath.basename(record.where)))


def _set_statuses(pairs: list[tuple[Outline, LogRecord]], log: Log) -> None:
    for page, record in pairs:
        text = content.status_text(page)
        said = content.status_line(text)
        chosen = chosen_status(log, said)
        status = chosen or content.parse_adr_status(text)
        record.status = status or "proposed"
        if not status:
            report_unknown(log, record, said)
        # "Submitted in May; approved in June" is a history, whose last step may be the status.
        last = parse_status(said.rpartition(";")[2])
        if record.status == "proposed" and last and last != "proposed" and not chosen:
            message = f"Its status has several steps, and the last is “{LABELS[last]}”."
            record.doubts.append(Doubt("status", message, said, last))
        folder = PurePosixPath(page.path).parent.name
        filed_as = parse_status(folder) if is_status(folder) else None
        if not text and filed_as and filed_as != "in_force":
            message = f"It has no status, but its folder suggests {LABELS[filed_as].lower()}."
            record.doubts.append(Doubt("status", message, page.path, filed_as))


def _set_dates(pairs: list[tuple[Outline, LogRecord]], choices: Choices, log: Log) -> None:
    written = [content.date_text(page) for page, _ in pairs]
    stated = read_dates(written, choices.date_order)
    log.uses_date_order = depend_on_order(written)
    named = read_dates([content.date_in_name(page.path) for page, _ in pairs], "")
    for (page, record), text, date, fallback in zip(pairs, written, stated, named, strict=True):
        record.fields["timestamp"] = date or fallback or ""
        if text and not date:
            record.doubts.append(Doubt("date", "Its date is not a full date.", text))
        elif date and content.is_dated_by_an_edit(page) and date[:7] != (fallback or "")[:7]:
            record.doubts.append(Doubt("date", "Its only date is that of its last edit.", text))


def _set_links(pairs: list[tuple[Outline, LogRecord]], log: Log) -> None:
    records = {record.ref: record for record in log.records}
    index = _RecordIndex(records)
    linker = Linker(log, lambda target, source: records.get(index.find(target, source.ref) or ""))
    for page, record in pairs:
        status = content.status_text(page)
        linker.read(record, status.split("\n"), is_field=True)
        fields = [f"{name}: {value}" for name, value in page.labels.items() if is_link_field(name)]
        linker.read(record, fields)
        for section in page.sections:
            heading = [section.name, ""] if is_link_field(section.name) else []
            linker.read(record, heading + section.lines, is_field=section.name == "status")
        linker.read_successor(record, status)
        if record.status == "in_force" and record.links.get("superseded_by"):
            record.status = "superseded"
    linker.finish()
