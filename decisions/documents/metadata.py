"""A document's title and status, which documents are compared, and which one a name refers to."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from django.db.models import QuerySet

from decisions import limits
from decisions.imports.formats.markdown import linked_name, split_front_matter
from decisions.imports.formats.statuses import parse_status
from decisions.models import Document, Project
from decisions.queries import prepared

_TOP_LINES = 40
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.M | re.S)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # a YAML escape can spell them

LABELS = {
    "live": "Current",
    "superseded": "Replaced",
    "not_compared": "Not compared",
    "removed": "Removed",
}
_EXTENSION = re.compile(r"\.(?:md|markdown|txt)$")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# "progress-log" and "progress-2027-03" are notes. "progress-bar" is an ordinary document.
_PROGRESS = re.compile(
    rf"progress(?:[-_ ](?:notes?|logs?|reports?|updates?|week(?:ly)?|sprint|{_MONTH}"
    r"|(?:[qw]|week|sprint)?[0-9]++))*"
)
_CONFLICT_REPORT = re.compile(r"known|conflict-[0-9].*")
# A template for writing documents. "email-template" is an ordinary document.
_TEMPLATE = re.compile(
    r"(?:(?:[0-9x]*|m?adr|prd|rfc|spec|doc(?:ument)?|decision|record)[-_. ])*template"
)


def parse_metadata(path: str, text: str) -> dict[str, Any]:
    """A `Document`'s title, status and other fields, from its front matter and first lines."""
    matter, body = split_front_matter(text)
    values = {re.sub(r"[ -]", "_", key.strip().casefold()): value for key, value in matter.items()}
    top = [line[:1000].strip() for line in _FENCED.sub("", body).split("\n") if line.strip()]
    top = top[:_TOP_LINES]
    heading = next((line.strip("# ") for line in top if line.startswith("# ")), "")
    return {
        "title": _text(values.get("title")) or _text(heading) or PurePosixPath(path).stem,
        "status": _text(values.get("status"))
        or _text(next(filter(_is_status, _statuses(top)), "")),
        "tags": [tag.lstrip("#") for tag in _items(values.get("tags"))],
        "supersedes": _items(values.get("supersedes")),
    } | {name: _text(values.get(name)) for name in ("authority", "updated", "doc_type")}


def _is_archived(status: str) -> bool:
    return bool(re.match(r"\W*(?:archived|obsoleted?)\b", status, re.I))


def _is_status(text: str) -> bool:
    return _is_archived(text) or parse_status(text) is not None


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
            below = [text.lstrip("-+> ") for text in after if not _is_rule(text)][:2]
            # adr-tools may leave "Accepted" above the line that ends it.
            yield from (text for text in below[1:] if text.casefold().startswith("superseded by"))
            yield from below[:1]
        elif "status" in labels:
            column = labels.index("status")
            yield from _cells(line)[column + 1 : column + 2]
            rows = [cells for text in after[1:] if (cells := _cells(text))]
            # With several rows, the column describes them and not the document.
            if len(rows) == 1 and _is_rule(after[0]):
                yield from rows[0][column : column + 1]


class Resolver:
    """Finds a document by a name or link. Prefers one not removed, then the shallowest."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._paths: dict[str, Document] = {}
        self._endings: dict[str, Document] = {}
        for document in sorted(documents, key=lambda d: (d.removed, d.path.count("/"), d.path)):
            path = document.path.casefold()
            for spelling in (path, _EXTENSION.sub("", path)):
                self._paths.setdefault(spelling, document)
                parts = spelling.split("/")
                for start in range(len(parts)):
                    self._endings.setdefault("/".join(parts[start:]), document)

    def resolve(self, name: str, relative_to: str = "") -> Document | None:
        """`relative_to` is the path of the document that uses the name."""
        name = name.strip()
        if link := re.fullmatch(r"\[[^\]]*\]\((.*)\)", name):
            name = link[1]
        name = name.removeprefix("[[").removesuffix("]]").replace("\\|", "|").replace("\\", "/")
        folder = posixpath.dirname(relative_to.casefold())
        for spelling in (name, linked_name(re.split(r"[#|]", name)[0]).strip()):
            if not (key := spelling.casefold()):
                continue
            beside = posixpath.normpath(posixpath.join(folder, key))
            ending = re.sub(r"^(?:\.\./|/)+", "", posixpath.normpath(key))
            found = self._paths.get(beside) or self._paths.get(ending) or self._endings.get(ending)
            if found:
                return found
        return None


def comparison_statuses(documents: Sequence[Document]) -> dict[str, str]:
    """Maps each path to a key of `LABELS`. Pass all of a project's documents."""
    resolver = Resolver(documents)
    replaced = {
        older.path
        for document in documents
        if not document.removed
        for name in document.supersedes
        if (older := resolver.resolve(name, document.path)) and older.path != document.path
    }
    return {document.path: _comparison_status(document, replaced) for document in documents}


def _comparison_status(document: Document, replaced: set[str]) -> str:
    if document.removed:
        return "removed"
    ended = parse_status(document.status) in ("superseded", "retired", "rejected")
    if ended or _is_archived(document.status) or document.path in replaced:
        return "superseded"
    parts = _EXTENSION.sub("", document.path.casefold()).split("/")
    is_note = document.doc_type.casefold() == "progress" or any(map(_PROGRESS.fullmatch, parts))
    is_template = document.doc_type.casefold() == "template" or _TEMPLATE.fullmatch(parts[-1])
    # Deeper down, `conflicts/` may be a feature's folder, as in `sync/conflicts/merging.md`.
    is_report = "conflicts" in parts[:-1] and (
        parts[0] == "conflicts" or _CONFLICT_REPORT.fullmatch(parts[-1])
    )
    return "not_compared" if is_note or is_template or is_report else "live"


@prepared
def _documents_in(project: Project) -> QuerySet[Document]:
    found = Document.objects.filter(project=project).select_related("current")
    return found.defer("current__text").order_by("removed", "path")


@prepared
def _status_fields_in(project: Project) -> QuerySet[Document]:
    """Every document, with only the fields that decide its comparison status."""
    fields = ("project", "path", "status", "doc_type", "supersedes", "removed")
    return Document.objects.filter(project=project).only(*fields)


def documents_of(project: Project) -> list[tuple[Document, str]]:
    """Each with its comparison status, by path, removed ones last. Their text is not loaded."""
    documents = _documents_in(project)
    statuses = comparison_statuses(documents)
    return [(document, statuses[document.path]) for document in documents]


def comparison_status_of(project: Project, document: Document) -> str:
    return comparison_statuses(_status_fields_in(project))[document.path]
