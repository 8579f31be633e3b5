"""What a document says about itself: its title, status and other front matter."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from decisions import limits
from decisions.formats.front_matter import split_front_matter
from decisions.formats.statuses import standing_of

_TOP_LINES = 40
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.M | re.S)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # a YAML escape can spell them


def facts_of(path: str, text: str) -> dict[str, Any]:
    """Values for the fields of a `Document`."""
    matter, body = split_front_matter(text)
    said = {re.sub(r"[ -]", "_", key.strip().casefold()): value for key, value in matter.items()}
    top = [line[:1000].strip() for line in _FENCED.sub("", body).split("\n") if line.strip()]
    top = top[:_TOP_LINES]
    heading = next((line.strip("# ") for line in top if line.startswith("# ")), "")
    return {
        "title": _text(said.get("title")) or _text(heading) or PurePosixPath(path).stem,
        "status": _text(said.get("status")) or _text(next(filter(_is_status, _statuses(top)), "")),
        "tags": [tag.lstrip("#") for tag in _items(said.get("tags"))],
        "supersedes": _items(said.get("supersedes")),
    } | {name: _text(said.get(name)) for name in ("authority", "updated", "doc_type")}


def is_shelved(status: str) -> bool:
    return bool(re.match(r"\W*(?:archived|obsoleted?)\b", status, re.I))


def _is_status(text: str) -> bool:
    return is_shelved(text) or standing_of(text) is not None


def _text(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(_items(value))
    if not isinstance(value, str):
        return ""
    return " ".join(_UNSTORABLE.sub("", value).split())[: limits.PATH_CHARS]


def _items(value: Any) -> list[str]:
    # YAML reads an unquoted [[link]] as a list in a list.
    if isinstance(value, list):
        found = [item for inner in value for item in _items(inner)]
    else:
        found = [_text(item) for item in value.split(",")] if isinstance(value, str) else []
    kept = (item for item in found if item not in ("", "~", "null"))
    return list(dict.fromkeys(kept))[: limits.LIST_ITEMS]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip("|").split("|")] if "|" in line else []


def _is_rule(line: str) -> bool:
    return bool(re.fullmatch(r"[-=:| ]{3,}", line))


def _statuses(top: list[str]) -> Iterator[str]:
    """Whatever is labelled as the status, in the ways that ADRs do it."""
    lines = [re.sub(r"[*`]|\b_+|_+\b", "", line).strip() for line in top]
    for index, line in enumerate(lines):
        after = lines[index + 1 : index + 4]
        labels = [cell.casefold().rstrip(":") for cell in _cells(line)]
        if inline := re.match(r"[-+>#\s]*status\s*:\s*(\S.*)", line, re.I):
            yield inline[1]
        elif re.fullmatch(r"[#\s]*status[:#\s]*", line, re.I):
            said = [text.lstrip("-+> ") for text in after if not _is_rule(text)][:2]
            # adr-tools may leave "Accepted" above the line that ends it.
            yield from (text for text in said[1:] if text.casefold().startswith("superseded by"))
            yield from said[:1]
        elif "status" in labels:
            column = labels.index("status")
            yield from _cells(line)[column + 1 : column + 2]
            rows = [cells for text in after[1:] if (cells := _cells(text))]
            # With several rows, the column describes them and not the document.
            if len(rows) == 1 and _is_rule(after[0]):
                yield from rows[0][column : column + 1]
