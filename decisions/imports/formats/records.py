"""What readers take (`Choices`) and return (`LedgerLines`, or a `Log` of records)."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any, Literal, NamedTuple, Self, TypeVar, overload

from decisions.errors import BadInput
from decisions.ledger.payloads import Fields, dump, parse

_Item = TypeVar("_Item")
_BATCH_ITEMS = 2000
_BATCH_CHARS = 2 * 2**20

LogStatus = Literal["in_force", "proposed", "rejected", "superseded", "retired", "done"]
LINKS = ("supersedes", "superseded_by", "amends", "rests_on")
# The entry type that each plan link points to. They stay in `fields`, so a change is an edit.
PLAN_LINKS = {"milestone": "milestone", "serves": "requirement", "depends_on": "task"}
# The ways to find the decisions in one page, each with its menu label.
SPLITS = {
    "heading": "A decision under each heading",
    "table": "A decision in each table row",
    "bullet": "A decision in each list item",
    "day": "Decisions grouped by day",
    "whole": "The whole text is one decision",
}


class Spool(Sequence[_Item]):
    """An append-only list that spills to a temporary file, so its length costs no memory.

    Items that were spilled come back as copies.
    """

    def __init__(self, items: Iterable[_Item] = ()) -> None:
        self._file: IO[bytes] | None = None
        self._offsets = [0]
        self._stored = 0
        self._last: list[_Item] = []
        self._last_chars = 0
        self += items

    def append(self, item: _Item, chars: int = 0) -> None:
        """Pass `chars`, the item's approximate text size, if it can be large."""
        self._last.append(item)
        self._last_chars += chars
        if len(self._last) >= _BATCH_ITEMS or self._last_chars >= _BATCH_CHARS:
            self._store()

    def _store(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.seek(self._offsets[-1])
        pickle.dump(self._pack(self._last), self._file, pickle.HIGHEST_PROTOCOL)
        self._offsets.append(self._file.tell())
        self._stored += len(self._last)
        self._last, self._last_chars = [], 0

    def _pack(self, items: list[_Item]) -> list[Any]:
        return items

    def _unpack(self, stored: list[Any]) -> list[_Item]:
        return stored

    def batches(self) -> Iterator[list[_Item]]:
        if self._file:
            for offset in self._offsets[:-1]:
                self._file.seek(offset)
                yield self._unpack(pickle.load(self._file))
        if self._last:
            yield self._last

    def __iadd__(self, items: Iterable[_Item]) -> Self:
        for item in items:
            self.append(item)
        return self

    def __iter__(self) -> Iterator[_Item]:
        return chain.from_iterable(self.batches())

    def __len__(self) -> int:
        return self._stored + len(self._last)

    @overload
    def __getitem__(self, index: int) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[_Item]: ...
    def __getitem__(self, index: int | slice) -> Any:
        wanted = range(len(self))[index]
        if isinstance(wanted, int):
            return next(islice(self, wanted, None))
        if wanted.step < 0:
            return list(self)[index]
        return list(islice(self, wanted.start, wanted.stop, wanted.step))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Spool) and list(self) == list(other)


class Remark(NamedTuple):
    """A warning, or the reason for skipping something, with its place in the file."""

    where: str  # "line 3", "row 12" or a file's name
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"


class Doubt(NamedTuple):
    """Something that was guessed, or may have been misread, for a person to check."""

    # "title", "date", "status", "link", "record" (is it a decision at all?) or "text" (left unread)
    field: str
    message: str  # one plain sentence
    source: str = ""  # the words of the file that it rests on
    # A status, or a link as its kind and the other record's ref or id: "supersedes D-1".
    # It takes effect only when a person confirms it.
    suggestion: str = ""


class Line(NamedTuple):
    """One entry to append: its value, and the exact text when that must be kept."""

    where: str
    value: Fields
    text: str = ""


class LineSpool(Spool[Line]):
    """Stores only each line's text: parsing it again is quicker than pickling its value."""

    def _pack(self, items: list[Line]) -> list[Any]:
        return [(where, text or dump(value)) for where, value, text in items]

    def _unpack(self, stored: list[Any]) -> list[Line]:
        return [Line(where, parse(text), text) for where, text in stored]


@dataclass
class LedgerLines:
    """What a reader of ledger files returns: entries that are ready to append."""

    lines: Sequence[Line] = field(default_factory=list)
    skipped: Spool[Remark] = field(default_factory=Spool)
    doubts: list[Doubt] = field(default_factory=list)  # about the whole file
    encoding: str = ""  # only where it was guessed

    def outline(self) -> "Log":
        """How it was read, in the form that a preview shows."""
        return Log("", encoding=self.encoding, doubts=self.doubts)


@dataclass
class LogRecord:
    """A decision as a spreadsheet or ADR holds it: one record with a status, and no history."""

    where: str  # "row 12", or a file's path
    # `what`, `why`, `timestamp` (ISO, or "" if unknown) and any other field of an entry but its
    # id and links. `type` is left out for decisions and proposals.
    fields: Fields
    status: LogStatus = "in_force"
    id: str = ""  # only where the source gives one
    # How other records in the same source refer to it: a file's path; for a row, its id.
    ref: str = ""
    # For each of LINKS, the refs or ids that it names. Either end may record a replacement.
    links: dict[str, list[str]] = field(default_factory=dict)
    # A doubt about its "status" or "record" makes it a proposal, unless a person settles it.
    doubts: list[Doubt] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # a page's named values, used or not
    is_exported: bool = False  # whether it comes from our own export, where nothing is guessed
    # Set by the review: whether a doubt made it a proposal, and the old value of corrected fields.
    is_unsure: bool = False
    as_read: Fields = field(default_factory=dict)
    # The fields that come from `body` alone. They count as edited only if the body was.
    from_body: frozenset[str] = frozenset()
    # Each (link, id) that its prose names. It counts only if the project has that id.
    cited: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class Column:
    header: str
    field: str  # "" where the column is kept under its own header
    sample: str
    problem: str = ""  # what is wrong with the field chosen for it


@dataclass
class Log:
    """What a reader of spreadsheets, ADRs or pages returns."""

    source: str  # "adr", "spreadsheet", or "log" for one page or a list of records
    records: list[LogRecord] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)  # about the whole file
    columns: list[Column] = field(default_factory=list)
    chosen_statuses: dict[str, LogStatus] = field(default_factory=dict)  # from `Choices.statuses`
    # The number of records with each status that is neither built in nor mapped by the user.
    unknown_statuses: dict[str, int] = field(default_factory=dict)
    uses_date_order: bool = False  # whether it has a date such as 03/04/2027
    encoding: str = ""  # the codec that was detected or chosen; "" for a workbook
    sheet: str = ""  # the worksheet or Notion database that was read
    sheets: list[str] = field(default_factory=list)  # all that are available
    # For a log in one page: the split that was used, and the record count of each usable one.
    split: str = ""
    splits: dict[str, int] = field(default_factory=dict)
    text: str = ""  # that page as Markdown, to find what was left unread


@dataclass
class Choices:
    """The user's answers to whatever is ambiguous in a file."""

    date_order: Literal["", "day-first", "month-first"] = ""
    # A field for each header that the reader should not guess; "" keeps the column as it is.
    columns: dict[str, str] = field(default_factory=dict)
    rename_clashes: bool = False
    # What a status word means, in any case. It overrides the built-in meaning.
    statuses: dict[str, LogStatus] = field(default_factory=dict)
    encoding: str = ""  # "" to detect it
    sheet: str = ""  # a worksheet or Notion database; "" for the likeliest
    split: str = ""  # one of SPLITS, or "" for our guess
    # "edit" or "new", by `where`, for a record that could be either. The key "" answers for all.
    answers: dict[str, str] = field(default_factory=dict)
    # Corrections to single records. `decisions.imports.review` describes their names.
    corrections: dict[str, str] = field(default_factory=dict)


class Ambiguous(BadInput):
    """The file can be read in several ways. `hint` names the flag that chooses one."""

    def __init__(
        self, message: str, columns: list[Column] | None = None, *, code: str = "", hint: str = ""
    ) -> None:
        super().__init__(message, code=code, hint=hint)
        self.columns = columns or []
        # As on Log, for as much as had been read when the question arose.
        self.encoding = ""
        self.sheet = ""
        self.sheets: list[str] = []
        self.split = ""
        self.splits: dict[str, int] = {}
