"""Matches each record of a log to the entry that an earlier import made from it.

A record's *name* is its id, else its file's name, else its decision and date. Rows get renumbered,
and two logs can use the same names, so text counts for more than a name does.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from django.db.models import Q

from decisions.imports.edits import EditFinder, content_digest, imported_digest, wordings_of
from decisions.imports.formats.records import Choices, Log, LogRecord, Remark
from decisions.imports.id_clashes import PastUndos
from decisions.imports.similarity import (
    RELATED,
    Question,
    Summary,
    Unclear,
    cell_texts,
    find_pairs,
    is_same_file,
    question_about,
    summarise,
    text_hashes,
)
from decisions.ledger import payloads
from decisions.ledger.identity import current_named, versions_at
from decisions.ledger.ids import is_ours, own_number
from decisions.ledger.lookup import at_positions, batches, each_at
from decisions.ledger.payloads import Fields, key_of
from decisions.models import Project, Record, Status

LIVE = ("in_force", "proposed")
# Ends the import key of a record whose name belongs to another decision.
KEY_SUFFIX = re.compile(r"@[0-9a-f]{16,}\Z")


@dataclass
class Match:
    logged: LogRecord
    key: str  # identifies the record in every import of its source
    earlier: Record | None = None
    id: str = ""  # the id that it has, or will have, in the project
    # If it was revised, accepted or reinstated here: the imported entry that `earlier` came from.
    origin: Record | None = None
    edits: list[str] = field(default_factory=list)  # the fields that it has changed

    @cached_property
    def digest(self) -> str:
        return content_digest(self.logged)

    @property
    def is_edited(self) -> bool:
        return bool(self.edits)

    @property
    def is_file(self) -> bool:
        return self.key.startswith("file:")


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
    # A corrected record's earlier wordings are read from its entry.
    if not record.mended and Record.entry.field.is_cached(record):
        record.fields = {sys.intern(name): value for name, value in record.fields.items()}
        Record.entry.field.delete_cached_value(record)
    return record


def _has_same_statement(match: Match, record: Record) -> bool:
    """A file's title is often only its topic, such as "Database", and proves nothing."""
    words = match.logged.fields["what"].split()
    return not match.is_file and any(w["what"].split() == words for w in wordings_of(record))


def _is_identical(match: Match, record: Record) -> bool:
    if imported_digest(record) == match.digest:
        return True
    return text_hashes(match.logged.fields) in map(text_hashes, wordings_of(record))


def _content_marks(fields: Fields, digest: str, *, is_stored: bool) -> Iterator[Hashable]:
    """Values that a record and its entry share whatever their names are, the surest first."""
    yield digest
    if fields.get("type") not in payloads.PLAN_TYPES:  # two tasks often have one title
        hashes = text_hashes(fields)
        yield hashes
        # When another column is read as the decision, two cells change places.
        for cell in cell_texts(fields):
            yield (hashes.text, cell) if is_stored else (cell, hashes.text)


class _ImportedEntries:
    """The project's imported entries, grouped by the decision that they belong to. It has no text.

    A record that its log rejected or reopened, and later accepted, has several numbers. Its
    entries still share an import key, so they form one group.
    """

    def __init__(self, project: Project) -> None:
        self.seqs: dict[int, list[int]] = defaultdict(list)  # by group, oldest first
        self.by_name: dict[str, list[int]] = defaultdict(list)
        self.group_by_key: dict[str, int] = {}
        self._group_by_first: dict[int, int] = {}
        nameless = Q(key="", type__in=("decision", "proposal"))
        rows = project.records.not_undone().holders().filter(Q(import_key__gt="") | nameless)
        for seq, first, key in sorted(rows.values_list("seq", "first_seq", "import_key")):
            first = first or seq
            group = self._group_by_first.setdefault(first, self.group_by_key.get(key, first))
            self.seqs[group].append(seq)
            if key:
                self.group_by_key.setdefault(key, group)
                self.by_name[KEY_SUFFIX.sub("", key)].append(seq)

    def group_of(self, record: Record) -> int:
        first = record.first_seq or record.seq
        return self._group_by_first.get(first, first)


class Matching:
    """Matches by identical text, then by name, then by similarity.

    Raises `Unclear` if a doubtful match has no answer in `choices`.
    """

    def __init__(self, project: Project, log: Log, choices: Choices) -> None:
        self._project, self._choices, self._source = project, choices, log.source
        self._stopwords, self._undos = set(project.stopwords), PastUndos(project)
        self._imported = _ImportedEntries(project)
        self.matches = [Match(*pair) for pair in zip(log.records, _keys(log), strict=True)]
        self.remarks: list[Remark] = []
        self.questions: list[Question] = []
        self._named = self._entries_by_name() if project.records.exists() else {}
        self._claims: dict[int, list[Match]] = {}  # by group
        self._is_renumbered = False
        self._find_entries()
        if not all(question.answer for question in self.questions):
            raise Unclear(self.questions)
        self._advance_to_current()
        self._resolve_outside_links()
        edits = EditFinder(project, log)
        for match in self.matches:
            self._settle_names(match)
            match.edits = edits.of(match.logged, *filter(None, (match.origin, match.earlier)))

    def _find_entries(self) -> None:
        self._by_name(_is_identical)
        self._by_content()
        self._by_name(_has_same_statement)
        self._unedited = len(self.matches) - len(self._unmatched())
        if not self._is_renumbered:
            self._by_name(self._is_related)
            self._is_renumbered = self._has_lost_its_names()
        self._by_similarity()
        asked = {question.where for question in self.questions}
        for match in self._unmatched():
            if (free := self._free_namesakes(match)) and match.logged.where not in asked:
                self._ask(match, max(free, key=lambda r: (r.is_live, r.seq)))

    def _has_lost_its_names(self) -> bool:
        """Whether a log that is mostly known has dropped its ids, or reused a name."""
        if 2 * self._unedited < len(self.matches):
            return False
        if any(map(self._free_namesakes, self._unmatched())):
            return True
        keys = self._imported.group_by_key
        had_ids = {group for key, group in keys.items() if key.startswith("id:")}
        return any(not self._claims[group][0].logged.id for group in had_ids & self._claims.keys())

    def _unmatched(self) -> list[Match]:
        return [match for match in self.matches if not match.earlier]

    def _claim(self, match: Match, record: Record) -> None:
        match.earlier = record
        self._claims.setdefault(self._imported.group_of(record), []).append(match)

    def _entries_by_name(self) -> dict[str, list[Record]]:
        """For each record's key, the entries that have had its name, the likeliest first."""
        holders: dict[str, list[int]] = defaultdict(list)
        records = self._project.records.not_undone().holders()
        for ids in batches(sorted({key_of(match.logged.id) for match in self.matches} - {""})):
            for column in ("key", "original_key"):
                # The index of original keys is partial, and SQLite must see its condition.
                having = records.filter(**{f"{column}__gt": "", f"{column}__in": ids})
                for id, seq in having.values_list(column, "seq"):
                    holders[id].append(seq)
        seqs = {
            m.key: {*self._imported.by_name.get(m.key, ()), *holders.get(key_of(m.logged.id), ())}
            for m in self.matches
        }
        wanted = sorted({seq for own in seqs.values() for seq in own})
        found = {r.seq: _without_payload(r) for r in each_at(self._project, wanted)}
        return {
            match.key: sorted(
                (found[seq] for seq in seqs[match.key]),
                key=lambda r: (r.status == Status.UNCONFIRMED, r.id != match.logged.id, -r.seq),
            )
            for match in self.matches
            if seqs[match.key]
        }

    def _free_namesakes(self, match: Match) -> list[Record]:
        return [record for record in self._named.get(match.key, ()) if self._is_free(match, record)]

    def _is_free(self, match: Match, record: Record) -> bool:
        if not (rivals := self._claims.get(self._imported.group_of(record))):
            return True
        # Our export may list several versions of one decision, each under its own id.
        id = match.logged.id
        is_version = id == record.id and (is_ours(id) or match.logged.status not in LIVE)
        return bool(id) and is_version and all(rival.earlier != record for rival in rivals)

    def _by_name(self, fits: Callable[[Match, Record], bool]) -> None:
        for match in self._unmatched():
            if record := next((r for r in self._free_namesakes(match) if fits(match, r)), None):
                self._claim(match, record)

    def _unclaimed(self) -> Iterator[Record]:
        """The latest imported entry of each decision that no record has been matched to."""
        seqs = [own[-1] for group, own in self._imported.seqs.items() if group not in self._claims]
        return each_at(self._project, sorted(seqs))

    def _by_content(self) -> None:
        """Finds records that were renumbered, renamed, or are now read from another column."""
        if not self._imported.seqs or not (unmatched := self._unmatched()):
            return
        marks = [
            list(_content_marks(m.logged.fields, m.digest, is_stored=False)) for m in unmatched
        ]
        entries: dict[Hashable, list[Record]] = {mark: [] for own in marks for mark in own}
        titles = {
            text_hashes(match.logged.fields).text
            for match in unmatched
            if "type" not in match.logged.fields
            and not any(_has_same_statement(match, r) for r in self._free_namesakes(match))
        }
        for record in self._unclaimed():
            for fields in wordings_of(record):
                for mark in _content_marks(fields, imported_digest(record), is_stored=True):
                    if mark in entries:
                        entries[mark].append(_without_payload(record))
                if record.is_live and text_hashes(fields).text in titles:
                    self._is_renumbered |= record.import_key.startswith("id:")
        for surest in (slice(1), slice(1, 2), slice(2, None)):
            for match, own in zip(unmatched, marks, strict=True):
                for found in (entries[mark] for mark in own[surest]):
                    while found and not match.earlier:
                        if self._imported.group_of(record := found.pop()) not in self._claims:
                            self._claim(match, record)
                            self._is_renumbered |= self._has_new_id(match, record)

    def _has_new_id(self, match: Match, record: Record) -> bool:
        is_namesake = record in self._named.get(match.key, ())
        return record.import_key.startswith("id:") and not is_namesake

    def _is_related(self, match: Match, held: Record) -> bool:
        """A shared name proves nothing: two logs may both have a row 7. An edit keeps some text."""
        if match.logged.as_read.get("what") == held.fields["what"]:
            return True  # its title was corrected in the preview
        fields, others = match.logged.fields, len(self.matches) - 1
        if match.is_file:
            same_folder = 2 * self._unedited > others if others else None
            return any(
                is_same_file(fields, wording, self._stopwords, same_folder=same_folder)
                for wording in wordings_of(held)
            )
        ours = summarise(fields, self._stopwords)
        return any(
            ours.text == theirs.text
            or (ours.reason and ours.reason == theirs.reason)
            or ours.shared_words(theirs) >= RELATED
            for theirs in (summarise(wording, self._stopwords) for wording in wordings_of(held))
        )

    def _ask(self, match: Match, held: Record) -> None:
        is_namesake = held in self._named.get(match.key, ())
        shared = ("file" if match.is_file else "id") if is_namesake else ""
        self.questions.append(question_about(match.logged, held, self._choices, shared=shared))
        if self.questions[-1].answer == "edit":
            self._claim(match, held)

    def _by_similarity(self) -> None:
        """Pairs edited records with entries that have gone from the log.

        Unless this log's ids have changed, an entry with an id may well belong to another log. It
        is then only asked about, and only if it is very like a record.
        """
        fresh = [m for m in self._unmatched() if self._is_renumbered or not self._free_namesakes(m)]
        if not fresh:
            return
        missing: dict[int, Summary] = {}
        with_ids: dict[int, Summary] = {}
        for record in self._unclaimed():
            is_live = record.is_live or record.status == Status.ACCEPTED
            if self._is_renumbered or not record.import_key.startswith("id:"):
                missing[record.seq] = summarise(record.fields, self._stopwords, is_live=is_live)
            elif self._claims and is_live and record.type not in payloads.PLAN_TYPES:
                with_ids[record.seq] = summarise(record.fields, self._stopwords)
        new = {
            n: summarise(m.logged.fields, self._stopwords, is_live=m.logged.status in LIVE)
            for n, m in enumerate(fresh if missing or with_ids else ())
        }
        # Two logs may share a few decisions, and each keep its own ids for them.
        same_log = len(self._claims) >= (len(fresh) if self._is_renumbered else 1)
        found = list(find_pairs(new, missing, same_log=same_log))
        for n, _, _ in found:
            del new[n]
        alike = find_pairs(new, with_ids, same_log=False)
        found = sorted([*found, *((n, seq, False) for n, seq, is_clear in alike if is_clear)])
        held = each_at(self._project, [seq for _, seq, _ in found])
        for (n, _, is_clear), record in zip(found, held, strict=True):
            match, is_namesake = fresh[n], record in self._named.get(fresh[n].key, ())
            if is_namesake or (is_clear and match.is_file):
                is_clear = self._is_related(match, record)
            if is_clear:
                self._claim(match, _without_payload(record))
            else:
                self._ask(match, _without_payload(record))

    def _advance_to_current(self) -> None:
        """Moves each match on to the version of its decision that stands for it today."""
        ended: list[tuple[Match, Record, list[int]]] = []
        for group, claims in self._claims.items():
            # Where the log lists several versions, the earlier ones stay as they are.
            record, match = max(
                ((m.earlier, m) for m in claims if m.earlier), key=lambda pair: pair[0].seq
            )
            if record.left_at:
                imported = [seq for seq in self._imported.seqs.get(group, ()) if seq > record.seq]
                ended.append((match, record, [record.seq, *imported]))
        versions = versions_at(self._project, [seqs[-1] for _, _, seqs in ended])
        for _, _, seqs in ended:
            since = [v for v in versions[seqs[-1]] if v.seq > seqs[-1]]
            seqs += [version.seq for version in since if version.status != Status.UNDONE]
        wanted = sorted({seq for _, _, seqs in ended for seq in seqs[1:]})
        later = {r.seq: _without_payload(r) for r in each_at(self._project, wanted)}
        for match, record, seqs in ended:
            for found in (later[seq] for seq in seqs[1:]):
                if not self._may_advance(match, record, found):
                    break
                match.origin = None if found.import_key else match.origin or record
                match.earlier = record = found

    def _may_advance(self, match: Match, record: Record, later: Record) -> bool:
        """A log that still has a record out of force must not override its return to force."""
        if match.logged.status in LIVE:
            return True
        if later.id in match.logged.links.get("superseded_by", ()):
            return False
        is_reinstated_here = later.fields.get("reinstates") and not later.import_key
        if not is_reinstated_here or record.key in self._undos.restored:
            return True
        if record.import_key != match.key or not record.left_at:
            return False
        return bool(
            at_positions(self._project, [record.left_at])[0].fields["source"] != self._source
        )

    def _settle_names(self, match: Match) -> None:
        """Gives the match an id and an import key that no other decision has."""
        logged, earlier = match.logged, match.earlier
        namesakes = self._named.get(match.key, ())
        own_group = self._imported.group_of(earlier) if earlier else 0
        if earlier:
            match.id = earlier.id
            if logged.id and all(self._imported.group_of(r) != own_group for r in namesakes):
                known_as = own_number(earlier.fields) or earlier.id
                cause = f"{logged.id} is already here as {known_as}, so it is not added again."
                self.remarks.append(Remark(logged.where, cause))
        elif logged.id and namesakes:
            cause = f"{logged.id} is taken, so it gets a fresh id."
            self.remarks.append(Remark(logged.where, cause))
        elif key_of(logged.id) not in self._undos.spent:
            match.id = logged.id
        is_taken = self._imported.group_by_key.get(match.key, own_group) != own_group
        if is_taken or (namesakes and not earlier):
            known = match.origin or earlier
            match.key = (known and known.import_key) or key_of(f"{match.key}@{match.digest}")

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
