"""Compares a log's record with its entry, to find which fields were edited."""

from contextlib import suppress
from typing import Any

from decisions.imports.formats.adr.outline import unescaped_marks
from decisions.imports.formats.dates import read_dates
from decisions.imports.formats.records import Ambiguous, Log, LogRecord
from decisions.ledger import payloads
from decisions.ledger.correction_entries import changes_to
from decisions.ledger.dates import day_of
from decisions.ledger.payloads import Fields
from decisions.models import Project, Record

# A change to these is not an edit.
_NOT_CONTENT = {"type", "source_ref", "number"}
_PAGE_FIELDS = {"what", "why", "timestamp", "owner", "tags", "alternatives", "body"}
_NOT_FIELDS = {"", "id", "status", "other", "row_type", "context"}
_LINKS = {"supersedes", "superseded_by", "amends", "rests_on"}


def wordings_of(record: Record) -> list[Fields]:
    """A log may have been written before any of the entry's corrections."""
    return [*(change.before for change in changes_to(record)), record.fields]


def imported_digest(record: Record) -> str:
    """The `content_digest` of the log's record when it was imported."""
    mark = record.fields.get("imported")
    return payloads.text(mark.get("digest")) if isinstance(mark, dict) else ""


def content_digest(logged: LogRecord) -> str:
    """Leaves out the path, since moving a file to another folder is not an edit."""
    return payloads.digest({k: v for k, v in logged.fields.items() if k != "source_ref"})


class EditFinder:
    """Compares a record with its entry, ignoring fields for which the sheet has no column."""

    def __init__(self, project: Project, log: Log) -> None:
        self._project = project
        mapped = {column.field for column in log.columns} - _NOT_FIELDS - _LINKS
        self._compared = mapped or _PAGE_FIELDS
        self._context_headers = {column.header for column in log.columns if not column.field}

    def of(self, logged: LogRecord, *records: Record) -> list[str]:
        """The fields that differ from the last entry. Empty if it equals any version of any."""
        digest, differing = content_digest(logged), list[str]()
        for record in records:
            if imported_digest(record) == digest:
                return []
            for version in wordings_of(record):
                if not (differing := self._edited(logged, version)):
                    return []
        return differing

    def _edited(self, logged: LogRecord, stored: Fields) -> list[str]:
        """Where the source's text is the same, a better reading of it is not an edit."""
        is_same_text = _words(logged.fields.get("body")) == _words(stored.get("body"))
        ignored = logged.from_body if is_same_text else frozenset()
        return [name for name in self._differing(logged.fields, stored) if name not in ignored]

    def _differing(self, imported: Fields, stored: Fields) -> list[str]:
        names = self._compared | {name for name in imported if imported[name]}
        differing = [
            name
            for name in sorted(names - _NOT_CONTENT - {"context"})
            if not self._is_same(name, imported, stored)
        ]
        ours, theirs = _context(imported), _context(stored)
        if any(
            _words(ours.get(n)) != _words(theirs.get(n))
            for n in ours.keys() | self._context_headers
        ):
            differing.append("context")
        return differing

    def _is_same(self, name: str, imported: Fields, stored: Fields) -> bool:
        """An export writes some fields as the pages show them, not as they are stored."""
        ours, theirs = imported.get(name), stored.get(name)
        # Earlier imports kept Markdown's backslashes.
        if _words(ours) in (_words(theirs), unescaped_marks(_words(theirs))):
            return True
        if name == "owner":
            return _words(ours) == _words(payloads.owner_of(stored))
        if name == "domain":
            shown = self._project.domain_of(payloads.text(theirs), stored["tags"])
            return _words(ours) == _words(shown)
        if name in ("timestamp", "review_on", "due"):
            return self._day(ours) == self._day(theirs)
        if name == "confidence":
            ours, theirs = map(payloads.stated_confidence, (ours, theirs))
            return _words(ours).casefold() == _words(theirs).casefold()
        return False

    def _day(self, value: Any) -> str:
        written = payloads.text(value)
        if day := day_of(written, self._project.zone):
            return day.isoformat()
        with suppress(Ambiguous):
            written = read_dates([written], "")[0] or written
        # An export leaves out a date that cannot be read.
        return written if written[:4].isdigit() else ""


def _context(fields: Fields) -> Fields:
    context = fields.get("context") or {}
    return context if isinstance(context, dict) else {"Context": context}


def _words(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(", ".join(payloads.texts(value)).split())
