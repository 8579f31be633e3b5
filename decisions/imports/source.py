"""Reads files with the user's choices, and remembers those choices for the log's next import."""

from dataclasses import replace
from typing import Any, NamedTuple

from decisions.errors import BadInput
from decisions.imports.formats.archives import Files
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.doubts import add_doubts
from decisions.imports.formats.records import Ambiguous, Choices, LedgerLines, Log, Remark
from decisions.imports.review import Review
from decisions.jobs.progress import Progress, unwatched
from decisions.ledger.payloads import digest, key_of, text
from decisions.models import Project

_TEXTS = ("date_order", "encoding", "sheet", "split")
# Stored as pairs, since PostgreSQL reorders an object's keys.
_MAPPINGS = ("columns", "statuses", "answers", "corrections")

_MAX_LOGS_REMEMBERED = 50
_RECORDS_FROM_EACH_END = 20
_SHARED_HEADERS = 0.5

_PARTIAL_READ_FIELDS = ("columns", "encoding", "sheet", "sheets", "split", "splits")


def choices_to_json(choices: Choices) -> dict[str, Any]:
    return {
        **{name: text(getattr(choices, name)) for name in _TEXTS},
        **{n: [list(map(text, pair)) for pair in getattr(choices, n).items()] for n in _MAPPINGS},
        "rename_clashes": choices.rename_clashes,
    }


def choices_from_json(stored: dict[str, Any]) -> Choices:
    values: dict[str, Any] = {name: stored.get(name, "") for name in _TEXTS}
    values |= {name: dict(stored.get(name, [])) for name in _MAPPINGS}
    return Choices(rename_clashes=stored.get("rename_clashes", False), **values)


class _LogFingerprint(NamedTuple):
    """Recognises a log under any file name, by digests of how it reads with default choices."""

    name: str
    headers: list[str]
    texts: list[str]

    def is_same_log(self, other: "_LogFingerprint") -> bool:
        if self.texts and other.texts:
            return not set(self.texts).isdisjoint(other.texts)
        return self.name == other.name and self.headers == other.headers

    def shared_headers(self, other: "_LogFingerprint") -> float:
        ours, theirs = set(self.headers), set(other.headers)
        return len(ours & theirs) / (len(ours | theirs) or 1)


def _fingerprint(names: list[str], log: Log) -> _LogFingerprint:
    ends = log.records[:_RECORDS_FROM_EACH_END] + log.records[-_RECORDS_FROM_EACH_END:]
    return _LogFingerprint(
        digest(sorted(names)),
        [digest(column.header.casefold()) for column in log.columns],
        sorted({digest(record.fields["what"]) for record in ends}),
    )


def _reading_choices(choices: Choices) -> Choices:
    """Without the answers about edits and clashing ids, which hold for one import only."""
    return replace(choices, rename_clashes=False, answers={})


def _recall(project: Project, marks: _LogFingerprint) -> tuple[Choices, bool]:
    """The choices for this log, or else for one with its columns; and whether it is this log."""
    found = []
    for row in project.remembered_choices.all():
        theirs = _LogFingerprint(*row.marks)
        is_same, shared = marks.is_same_log(theirs), marks.shared_headers(theirs)
        if is_same or shared >= _SHARED_HEADERS:
            found.append((is_same, shared, row.pk, row.choices))
    if not found:
        return Choices(), False
    is_same, _, _, stored = max(found)
    return choices_from_json(stored), is_same


def _remember(project: Project, marks: _LogFingerprint, choices: Choices) -> None:
    rows = project.remembered_choices.order_by("-pk")
    outdated = [
        row.pk
        for age, row in enumerate(rows, 1)
        if age >= _MAX_LOGS_REMEMBERED or marks.is_same_log(_LogFingerprint(*row.marks))
    ]
    rows.filter(pk__in=outdated).delete()
    if (choices := _reading_choices(choices)) != Choices():
        project.remembered_choices.create(marks=list(marks), choices=choices_to_json(choices))


def asks_date_order(refusal: Exception | None) -> bool:
    return isinstance(refusal, Ambiguous) and refusal.code == "date_order"


def _plain(header: str) -> str:
    return " ".join(header.casefold().split())


class Source:
    """Reads one import's files. After `read`, even a failed one, `choices` are those it used.

    With `recalling`, choices remembered from an earlier import fill in what the user left open.
    """

    def __init__(
        self,
        project: Project,
        choices: Choices,
        *,
        recalling: bool = True,
        progress: Progress = unwatched,
        limit_memory: bool = False,
    ) -> None:
        self._project, self._recalling = project, recalling
        self._progress, self._modest = progress, limit_memory
        self.choices = self._given = choices
        self.is_recalled = False
        self.review: Review | None = None  # once a log has been read

    def read(self, files: Files) -> LedgerLines | Log:
        """A log comes back with the user's corrections applied, and the doubts that remain."""
        read = self._read_with_choices(files)
        if isinstance(read, LedgerLines):
            return read
        add_doubts(read)
        self.review = Review(read, self.choices.corrections, self._is_entry)
        self.choices = replace(self.choices, corrections=self.review.corrections)
        return self.review.log

    def _is_entry(self, id: str) -> bool:
        return self._project.records.filter(key=key_of(id)).not_undone().exists()

    def _read_with_choices(self, files: Files) -> LedgerLines | Log:
        remembered = self._read_or_recall(files)
        if isinstance(remembered, LedgerLines | Log):
            return remembered
        read = self._try_read(files, self.choices)
        headers = {_plain(c.header) for c in getattr(read, "columns", [])}
        missing = [h for h in remembered.columns if headers and _plain(h) not in headers]
        lost = [header for header in missing if remembered.columns[header]]
        if missing and isinstance(read, Ambiguous):
            kept = {h: field for h, field in remembered.columns.items() if h not in missing}
            self._merge_choices(replace(remembered, columns=kept))
            read = self._try_read(files, self.choices)
        if isinstance(read, BadInput):
            raise read
        if isinstance(read, Log):
            cause = "The last import read it, and this file does not have it."
            read.warnings += [Remark(f"column '{header}'", cause) for header in lost]
        return read

    def remember(self) -> None:
        """Call it in the import's transaction."""
        _remember(self._project, self._marks, self.choices)

    def outline(self, files: Files) -> Log:
        """As much as can be read of files that were refused, so that menus can be offered."""
        dated = replace(self.choices, date_order=self.choices.date_order or "day-first")
        read = self._try_read(files, dated)
        if isinstance(read, BadInput) and dated.columns:
            read = self._try_read(files, replace(dated, columns={}))
        if isinstance(read, BadInput) and not _as_log(read).columns:
            with_defaults = self._try_read(files, Choices("day-first"))
            read = with_defaults if isinstance(with_defaults, Log) else read
        return _as_log(read)

    def _try_read(self, files: Files, choices: Choices) -> LedgerLines | Log | BadInput:
        try:
            return read_files(files, choices, self._progress, limit_memory=self._modest)
        except BadInput as refusal:
            return refusal.with_traceback(None)  # its frames hold all that was read

    def _read_or_recall(self, files: Files) -> LedgerLines | Log | Choices:
        """The files as read by default, if no choice applies. Otherwise the remembered choices."""
        read = self._try_read(files, Choices())
        is_undated = isinstance(read, BadInput) and asks_date_order(read)
        log = _as_log(self._try_read(files, Choices("day-first")) if is_undated else read)
        self._marks = _fingerprint(list(files), log)
        remembered = Choices()
        if self._recalling and not isinstance(read, LedgerLines):
            remembered, is_same_log = _recall(self._project, self._marks)
            # A different file may have another encoding, and its dates may show their order.
            if isinstance(read, Log) and not is_same_log:
                remembered.date_order = ""
            if self._marks.texts and not is_same_log:
                remembered.corrections = {}
            if log.encoding.startswith("utf"):
                remembered.encoding = ""
            if log.columns or log.records:
                if remembered.sheet not in log.sheets:
                    remembered.sheet = ""
                if log.splits and remembered.split not in log.splits:
                    remembered.split = ""
        self._merge_choices(remembered)
        # Corrections apply after reading, so they are no reason to read the files again.
        if replace(_reading_choices(self.choices), corrections={}) != Choices():
            return remembered
        if isinstance(read, BadInput):
            raise read
        return read

    def _merge_choices(self, remembered: Choices) -> None:
        """The user's current choices override the remembered ones."""
        given = self._given
        headers, fields = set(map(_plain, given.columns)), set(given.columns.values()) - {""}
        columns = {
            header: field
            for header, field in remembered.columns.items()
            if _plain(header) not in headers and field not in fields
        }
        self.choices = replace(
            given,
            date_order=given.date_order or remembered.date_order,
            columns=columns | given.columns,
            statuses=remembered.statuses | given.statuses,
            corrections=remembered.corrections | given.corrections,
            encoding=given.encoding or remembered.encoding,
            sheet=given.sheet or remembered.sheet,
            split=given.split or remembered.split,
        )
        self.is_recalled = self.choices != given


def _as_log(read: LedgerLines | Log | BadInput) -> Log:
    if isinstance(read, Log):
        return read
    return Log(
        "", **{name: getattr(read, name) for name in _PARTIAL_READ_FIELDS if hasattr(read, name)}
    )
