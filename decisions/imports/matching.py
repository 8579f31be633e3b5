"""Matches each record of a log to the entry that an earlier import made from it."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from django.db.models import Q

from decisions.imports.formats.dates import read_dates
from decisions.imports.formats.records import Ambiguous, Choices, Log, LogRecord, Remark
from decisions.imports.id_clashes import PastUndos
from decisions.imports.similarity import (
    RELATED,
    Question,
    Unclear,
    find_pairs,
    question_about,
    summarise,
)
from decisions.ledger import payloads
from decisions.ledger.correction_entries import changes_to
from decisions.ledger.dates import day_of
from decisions.ledger.identity import current_named
from decisions.ledger.lookup import at_positions, batches, each_at
from decisions.ledger.payloads import Fields, key_of
from decisions.models import Project, Record, Status

# A change to these is not an edit.
_NOT_CONTENT = {"type", "source_ref", "number"}
_PAGE_FIELDS = {"what", "why", "timestamp", "owner", "tags", "alternatives", "body"}
_NOT_FIELDS = {"", "id", "status", "other", "row_type", "context"}
_LINKS = {"supersedes", "superseded_by", "amends", "rests_on"}

_CONTINUING_LINKS = ("accepts", "reinstates", "supersedes")

LIVE = ("in_force", "proposed")


def _versions_of(record: Record) -> list[Fields]:
    """A log may have been written before any of the entry's corrections."""
    return [*(change.before for change in changes_to(record)), record.fields]


def _import_mark(record: Record) -> Fields:
    mark = record.fields.get("imported")
    return mark if isinstance(mark, dict) else {}


def _content_digest(logged: LogRecord) -> str:
    """Leaves out the path, since moving a file to another folder is not an edit."""
    return payloads.digest({k: v for k, v in logged.fields.items() if k != "source_ref"})


class _EditFinder:
    """Compares a record with its entry, ignoring fields for which the sheet has no column."""

    def __init__(self, project: Project, log: Log) -> None:
        self._project = project
        mapped = {column.field for column in log.columns} - _NOT_FIELDS - _LINKS
        self._compared = mapped or _PAGE_FIELDS
        self._context_headers = {column.header for column in log.columns if not column.field}

    def of(self, logged: LogRecord, *records: Record) -> list[str]:
        """The fields that differ from the last entry. Empty if it equals any version of any."""
        digest, differing = _content_digest(logged), list[str]()
        for record in records:
            if _import_mark(record).get("digest") == digest:
                return []
            for version in _versions_of(record):
                if not (differing := self._differing(logged.fields, version)):
                    return []
        return differing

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
        if _words(ours) == _words(theirs):
            return True
        if name == "owner":
            return _words(ours) == _words(payloads.owner_of(stored))
        if name == "domain":
            shown = self._project.domain_of(payloads.text(theirs), stored["tags"])
            return _words(ours) == _words(shown)
        if name in ("timestamp", "review_on", "due"):
            return self._day(ours) == self._day(theirs)
        return name == "confidence" and _words(ours).casefold() == _words(theirs).casefold()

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


def _continuations(project: Project, ended: Sequence[Record]) -> dict[int, tuple[str, Record]]:
    """For each ended record's position, the entry that accepted, reinstated or edited it."""
    by_key = {record.key: record for record in ended}
    links: dict[int, list[tuple[str, Record]]] = {}
    for batch in batches(list(by_key)):
        rows = project.links.filter(kind__in=_CONTINUING_LINKS, target__in=batch)
        for seq, kind, target in rows.values_list("seq", "kind", "target"):
            links.setdefault(seq, []).append((kind, by_key[target]))
    found = {}
    for later in each_at(project, sorted(links)):
        for kind, record in links[later.seq]:
            if later.seq <= record.seq or later.type in ("note", "retirement"):
                continue
            if record.import_key and _import_mark(later).get("was") == record.import_key:
                found[record.seq] = ("supersedes", later)
            elif kind != "supersedes":
                found[record.seq] = (kind, later)
    return found


@dataclass
class Match:
    logged: LogRecord
    key: str  # identifies the record in every import of its source
    earlier: Record | None = None
    id: str = ""  # the id that it has, or will have, in the project
    # If it was accepted or reinstated on this site: the imported entry that `earlier` came from.
    origin: Record | None = None
    edits: list[str] = field(default_factory=list)  # the fields that it has changed

    @property
    def digest(self) -> str:
        return _content_digest(self.logged)

    @property
    def is_edited(self) -> bool:
        return bool(self.edits)


def file_key(path: str) -> str:
    return key_of(f"file:{PurePosixPath(path).name}")


def _keys(log: Log) -> list[str]:
    def first_choice(record: LogRecord) -> str:
        if record.id:
            return f"id:{record.id}"
        # The records of one page have no files of their own, and move as the page grows.
        if log.source == "adr" and log.split in ("", "whole"):
            return file_key(record.ref)
        if type := record.fields.get("type"):
            return f"{type}:{payloads.digest((record.fields | record.as_read)['what'])}"
        fields = record.fields | record.as_read  # a correction must not make it another record
        return f"row:{payloads.digest([fields['what'], fields.get('timestamp')])}"

    keys, seen = [], Counter[str]()
    for key in map(first_choice, log.records):
        seen[key] += 1
        keys.append(key_of(key if seen[key] == 1 else f"{key}#{seen[key]}"))
    return keys


def _without_payload(record: Record) -> Record:
    """Drops the cached entry, which would double the memory that a large log's records take."""
    if not record.mended:  # its versions are read from its entry
        record.fields = {sys.intern(name): value for name, value in record.fields.items()}
        Record.entry.field.delete_cached_value(record)
    return record


def _has_same_statement(logged: LogRecord, record: Record) -> bool:
    words = logged.fields["what"].split()
    return any(version["what"].split() == words for version in _versions_of(record))


class Matching:
    """Matches by import key, then by id, then by similarity.

    Raises `Unclear` if a doubtful match has no answer in `choices`.
    """

    def __init__(self, project: Project, log: Log, choices: Choices) -> None:
        self._project, self._log, self._choices = project, log, choices
        self._records, self._stopwords = project.records.not_undone(), set(project.stopwords)
        self._undos = PastUndos(project)
        self.matches = [Match(*pair) for pair in zip(log.records, _keys(log), strict=True)]
        self.remarks: list[Remark] = []
        self.questions: list[Question] = []
        if self._records.exists():
            self._by_key()
            self._past_undos()
            self._by_similarity()
            if not all(question.answer for question in self.questions):
                raise Unclear(self.questions)
            self._follow_links()
        self._resolve_outside_links()
        edits = _EditFinder(project, log)
        for match in self.matches:
            match.id = match.earlier.id if match.earlier else self._own_id(match)
            match.edits = edits.of(match.logged, *filter(None, (match.origin, match.earlier)))

    def _own_id(self, match: Match) -> str:
        is_spent = key_of(match.logged.id) in self._undos.spent
        return "" if is_spent or match.key == _renamed_key(match.logged) else match.logged.id

    def _past_undos(self) -> None:
        """The copy that an undo restored replaces its original, unless the log lists both."""
        if not self._undos.restored:
            return
        own = {name for match in self.matches for name in (match.logged.id, match.logged.ref)}
        copies = self._undos.copies_of(match.earlier.id for match in self.matches if match.earlier)
        for match in self.matches:
            if match.earlier and (copy := copies.get(match.earlier.id)) and copy.id not in own:
                match.earlier = copy

    def _resolve_outside_links(self) -> None:
        """Points each link that leaves the log at the current entry of the decision it names."""
        records = [match.logged for match in self.matches]
        own = {name for logged in records for name in (logged.id, logged.ref)}
        named = {name for logged in records for names in logged.links.values() for name in names}
        named |= {name for logged in records for _, name in logged.cited}
        ids = {name: now.id for name, now in current_named(self._project, named - own).items()}
        for logged in records:
            for kind, name in logged.cited:
                if name in ids:
                    logged.links.setdefault(kind, []).append(name)
                elif kind == "supersedes" and name not in own and not name.startswith("ADR"):
                    cause = f"It says that it replaces {name}, which is not in this project."
                    self.remarks.append(Remark(logged.where, cause))
            for names in logged.links.values():
                names[:] = dict.fromkeys(ids.get(name, name) for name in names)

    def _grouped(self, column: str, names: list[str]) -> dict[str, list[Record]]:
        """The records for each value of `column`, oldest first."""
        found = defaultdict(list)
        for batch in batches(sorted(set(names))):
            records = self._records.readable().holders().filter(**{f"{column}__in": batch})
            for record in sorted(map(_without_payload, records), key=lambda record: record.seq):
                found[getattr(record, column)].append(record)
        return found

    def _by_key(self) -> None:
        imported = self._grouped("import_key", [match.key for match in self.matches])
        ids = {match.logged.id for match in self.matches}
        for match in self.matches:
            if own := imported.get(match.key):
                # Our export lists each version of an edited record, under an id of its own.
                successors = match.logged.links.get("superseded_by", ())
                is_listed = bool(match.logged.id) and (
                    own[-1].id in ids or own[-1].id in successors
                )
                named = [record for record in own if record.id == match.logged.id and is_listed]
                match.earlier = (named or own)[-1]
        unmatched = [
            match
            for match in self.matches
            if match.logged.id and not (match.earlier and self._is_related(match, match.earlier))
        ]
        keys = [key_of(match.logged.id) for match in unmatched]
        holders, renamed = self._grouped("key", keys), self._grouped("original_key", keys)
        for match, key in zip(unmatched, keys, strict=True):
            self._by_id(match, holders.get(key, []), renamed.get(key, []))

    def _by_id(self, match: Match, holders: list[Record], renamed: list[Record]) -> None:
        logged = match.logged
        holders.sort(key=lambda record: record.status == Status.UNCONFIRMED)
        same = [record for record in holders if _has_same_statement(logged, record)]
        related = [r for r in renamed if r.import_key != match.key and self._is_related(match, r)]
        if same and not match.earlier:
            match.earlier = same[0]
        elif related:
            match.earlier, match.key = related[-1], related[-1].import_key or match.key
        elif held := match.earlier or next(iter(holders), None):
            match.earlier = held
            if self._ask(match, held, by_id=True) != "edit":
                match.key, match.earlier = _renamed_key(logged), None
                cause = f"{logged.id} is taken, so it gets a fresh id."
                self.remarks.append(Remark(logged.where, cause))

    def _is_related(self, match: Match, held: Record) -> bool:
        """A shared id proves nothing: two logs may both have a row 7. An edit keeps some text."""
        if _import_mark(held).get("digest") == match.digest:
            return True
        if match.logged.as_read.get("what") == held.fields["what"]:
            return True
        ours = summarise(match.logged.fields, self._stopwords)
        return any(
            ours.text == theirs.text
            or (ours.reason and ours.reason == theirs.reason)
            or ours.shared_words(theirs) >= RELATED
            for theirs in (summarise(version, self._stopwords) for version in _versions_of(held))
        )

    def _ask(self, match: Match, held: Record, *, by_id: bool) -> str:
        self.questions.append(question_about(match.logged, held, self._choices, by_id=by_id))
        return self.questions[-1].answer

    def _by_similarity(self) -> None:
        """A record without an id gets a different key when its text or date is edited."""
        fresh = [m for m in self.matches if not m.earlier and m.key != _renamed_key(m.logged)]
        if not fresh or not (seqs := self._missing_from_log()):
            return
        missing, continued = {}, set()
        for record in each_at(self._project, sorted(seqs.values())):
            is_live = record.is_live or record.status == Status.ACCEPTED
            missing[record.seq] = summarise(record.fields, self._stopwords, is_live=is_live)
            continued.add(payloads.text(_import_mark(record).get("was")))
        continued |= {
            payloads.text(_import_mark(m.earlier).get("was")) for m in self.matches if m.earlier
        }
        for key in continued & seqs.keys():
            del missing[seqs[key]]
        new = {
            n: summarise(m.logged.fields, self._stopwords, is_live=m.logged.status in LIVE)
            for n, m in enumerate(fresh)
        }
        found = sorted(find_pairs(new, missing, same_log=any(m.earlier for m in self.matches)))
        held = at_positions(self._project, [seq for _, seq, _ in found])
        for (n, _, is_clear), record in zip(found, held, strict=True):
            if is_clear or self._ask(fresh[n], record, by_id=False) == "edit":
                fresh[n].earlier = _without_payload(record)

    def _missing_from_log(self) -> dict[str, int]:
        """The latest position of each record without an id that this log does not hold."""
        imported = ~Q(import_key="") & ~Q(import_key__startswith="id:")
        nameless = Q(key="", type__in=("decision", "proposal"))
        rows = self._records.filter(imported | nameless).order_by("seq")
        latest = {key or f"at:{seq}": seq for key, seq in rows.values_list("import_key", "seq")}
        held = {match.earlier.import_key for match in self.matches if match.earlier}
        return {key: seq for key, seq in latest.items() if key not in held}

    def _follow_links(self) -> None:
        """Advances each match to the entry that represents its record today."""
        taken = {match.earlier.seq for match in self.matches if match.earlier}
        ended = [(m, m.earlier) for m in self.matches if m.earlier and m.earlier.left_at]
        while ended:
            later = _continuations(self._project, [record for _, record in ended])
            moved = []
            for match, record in ended:
                kind, found = later.get(record.seq, ("", None))
                if found is None or found.seq in taken:
                    continue
                # A log that still has it out of force must not override a reinstatement.
                if kind == "reinstates" and not self._may_follow_reinstatement(match, record):
                    continue
                match.origin = None if kind == "supersedes" else match.origin or record
                match.earlier = found
                taken.add(found.seq)
                moved.append((match, found))
            ended = [(match, record) for match, record in moved if record.left_at]

    def _may_follow_reinstatement(self, match: Match, record: Record) -> bool:
        if match.logged.status in LIVE:
            return True
        ending_entry = at_positions(self._project, [record.left_at])[0]
        return record.import_key == match.key and ending_entry.fields["source"] != self._log.source


def _renamed_key(logged: LogRecord) -> str:
    return logged.id and key_of(f"id:{logged.id}@{payloads.digest(logged.fields['what'])}")
