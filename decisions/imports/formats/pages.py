"""Reads text pages in any supported markup: one that may be a whole log, or a folder of ADRs."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from decisions import limits
from decisions.errors import BadInput
from decisions.exports.markdown import reject_own_export
from decisions.imports.formats import conversion
from decisions.imports.formats.adr.reader import MARKDOWN_SUFFIXES, read_adrs
from decisions.imports.formats.archives import Files, require_at_most, require_text_size
from decisions.imports.formats.conversion import (
    Converted,
    asciidoc_to_markdown,
    confluence_byline,
    is_confluence_export,
    rst_to_markdown,
    tidy_confluence,
)
from decisions.imports.formats.encodings import decode, encoding_in_batch, encoding_of
from decisions.imports.formats.one_page.reader import LOG_NAME, count_decisions, read_page
from decisions.imports.formats.records import Choices, Doubt, Log, Remark

_RST, _ASCIIDOC = (".rst", ".rest"), (".adoc", ".asciidoc")
_WORD = (".docx", ".doc")
TEXT_SUFFIXES = (*MARKDOWN_SUFFIXES, *_RST, *_ASCIIDOC)
SUFFIXES = (*TEXT_SUFFIXES, *conversion.CONVERTED_SUFFIXES)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
# An ADR copied from a web page keeps the names of its sections, but not their `##`.
_BARE_HEADING = re.compile(r"(?m)^(Status|Context|Decision|Consequences)[ \t]*\r?$(?!\n[-=]{3})")
_FRONT_PAGE = re.compile(r"(?i)readme|index")


def _is_decision(page: str) -> bool:
    """Whether a tidied page has a status or a decision. A Confluence space holds much else."""
    return bool(re.search(r"(?mi)^(?:Status: |#+ (?:status|decision(?: outcome)?)\W*$)", page))


def read_one(name: str, data: bytes, choices: Choices, limit_memory: bool, markup: str = "") -> Log:
    """`markup` is a suffix, for a file whose name does not show its format."""
    _require_worker_limits([data], limit_memory)
    markup = markup or PurePosixPath(name).suffix.lower()
    text, notes = _markdown(markup, data, choices.encoding)
    is_record, is_pasted = markup in TEXT_SUFFIXES, not PurePosixPath(name).suffix
    log = read_page(
        _markdown_path(name),
        text,
        choices,
        is_record=is_record,
        is_pasted=is_pasted,
        limit_memory=limit_memory,
    )
    log.doubts += [Doubt("text", note) for note in notes]
    log.encoding = (
        "" if markup in _WORD else encoding_of(data, choices.encoding).removesuffix("-sig")
    )
    log.text = text
    return _with_original_names(log, {_markdown_path(name): name})


def read_folder(files: Files, choices: Choices, limit_memory: bool) -> Log:
    sources = {name: data for name, data in files.items() if name.lower().endswith(SUFFIXES)}
    _require_worker_limits(list(sources.values()), limit_memory)
    is_space = any(map(is_confluence_export, sources.values()))
    converted, left_out = _texts(sources, choices, is_space)
    texts = {name: page.text for name, page in converted.items()}
    # One page may be a whole log. Only pages that are named like one are checked.
    counts = {
        name: count_decisions(name, text)
        for name, text in texts.items()
        if LOG_NAME.search(PurePosixPath(name).name) and "irp_exact:" not in text
    }
    logs = [name for name, count in counts.items() if count > 1]
    records = [n for n in texts if n not in logs and not _FRONT_PAGE.match(PurePosixPath(n).name)]
    if is_space:
        others = [name for name in records if not _is_decision(texts[name])]
        left_out |= dict.fromkeys(others, "a page with no status, so not a decision")
        records = [name for name in records if name not in left_out]
    if len(logs) == 1 and not any(_is_decision(texts[n]) or _is_adr(n) for n in records):
        log = read_one(logs[0], files[logs[0]], choices, limit_memory)
        cause = f"Only {logs[0]} is read from these files."
        log.skipped += [Remark(name, cause) for name in files if name != logs[0]]
        return log
    left_out |= {n: f"a log of {counts[n]} decisions: import it by itself" for n in logs}
    names = {_markdown_path(name): name for name in texts if name not in left_out}
    pages = {name: data for name, data in files.items() if name not in sources}
    pages |= {path: texts[name].encode(errors="replace") for path, name in names.items()}
    log = _with_original_names(read_adrs(pages, replace(choices, encoding="utf-8")), names)
    log.skipped += [Remark(name, cause) for name, cause in left_out.items()]
    log.doubts += [
        Doubt("text", f"{n}: {note}") for n in names.values() for note in converted[n].notes
    ]
    log.encoding = choices.encoding
    return log


def _is_adr(name: str) -> bool:
    return bool(re.match(r"(?i)(?:adr[-_ ]?)?\d", PurePosixPath(name).name))


def _texts(
    files: Files, choices: Choices, is_space: bool
) -> tuple[dict[str, Converted], dict[str, str]]:
    """Each page as Markdown, and why the others are left out."""
    texts, left_out = {}, {}
    has_source = any(not name.lower().endswith(conversion.CONVERTED_SUFFIXES) for name in files)
    for name, data in sorted(files.items()):
        is_converted = name.lower().endswith(conversion.CONVERTED_SUFFIXES)
        if _markdown_path(name) != name and _markdown_path(name) in files:
            left_out[name] = f"another form of {_markdown_path(name)}"
        elif is_converted and has_source and not (is_space and is_confluence_export(data)):
            left_out[name] = "not a Markdown file"  # an attachment, or a site built from the rest
        else:
            try:
                encoding = encoding_in_batch(data, choices.encoding)
                texts[name] = _markdown(PurePosixPath(name).suffix.lower(), data, encoding)
            except BadInput as refusal:
                left_out[name] = str(refusal)
    return texts, left_out


def _markdown(markup: str, data: bytes, encoding: str) -> Converted:
    text, notes = conversion.convert_file(f"page{markup}", data, encoding)
    if markup in conversion.CONVERTED_SUFFIXES and is_confluence_export(data):
        text += confluence_byline(decode(data, encoding))
    return Converted(_normalised(markup, text, data), notes)


def _normalised(markup: str, text: str, data: bytes) -> str:
    reject_own_export(text)
    if markup not in MARKDOWN_SUFFIXES:
        text = _COLOUR.sub("", text).replace("\xa0", " ")
    if markup == ".txt":
        text = _BARE_HEADING.sub(r"## \1", text)
        if re.search(r"(?m)^## Status\s", text) and re.match(r"\s*[^#\s][^:\n]*\n", text):
            text = f"# {text.lstrip()}"
    if markup in _RST:
        return rst_to_markdown(text)
    if markup in _ASCIIDOC:
        return asciidoc_to_markdown(text)
    is_confluence = is_confluence_export(data) and b"irp_exact:" not in data
    return tidy_confluence(text) if is_confluence else text


def _markdown_path(name: str) -> str:
    path = PurePosixPath(name)
    if path.suffix.lower() in MARKDOWN_SUFFIXES:
        return name
    return str(path.with_suffix(".md")) if path.suffix.lower() in SUFFIXES else f"{name}.md"


def _with_original_names(log: Log, names: dict[str, str]) -> Log:
    for record in log.records:
        record.where = names.get(record.where, record.where)
        if source := names.get(record.fields.get("source_ref", "")):
            record.fields["source_ref"] = source
    log.skipped = [Remark(names.get(where, where), text) for where, text in log.skipped]
    log.warnings = [Remark(names.get(where, where), text) for where, text in log.warnings]
    return log


def _require_worker_limits(pages: list[bytes], limit_memory: bool) -> None:
    if limit_memory:
        require_text_size(sum(map(len, pages)))
        ends = sum(max(page.count(b"\n"), page.count(b"\r")) for page in pages)
        require_at_most(ends, limits.ADR_LINES, "lines")
