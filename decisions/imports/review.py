"""Applies a person's corrections to a log's records, and works out which doubts remain.

`Choices.corrections` maps a name to a value. Each name starts with the key of a record:

    KEY:title, KEY:left_out     a new title, or "yes"
    KEY:date:BASIS              a date, or "" for unknown
    KEY:status:BASIS            a status
    KEY:checked:BASIS           "yes", which settles the doubts that have no answer of their own
    KEY:KIND:KEY                "yes" or "no", for a link between two records
    KEY:new_kind, KEY:new_link  a link as it was typed, until its target is found

BASIS is a digest of what was read, so a correction lapses once the file says something else.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from decisions import limits
from decisions.imports.formats.dates import TwoReadings, read_date
from decisions.imports.formats.records import LINKS, Doubt, Log, LogRecord, LogStatus, Remark
from decisions.imports.formats.statuses import LABELS

YES, NO = "yes", "no"
STATUS_DOUBTS = ("status", "record")
_OUTSIDE = "="  # starts the key of an entry that is not in the log


class Link(NamedTuple):
    """A link between two keys. A replacement always runs from the newer record."""

    source: str
    kind: str
    target: str

    def __str__(self) -> str:
        return ":".join(self)


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def _record_keys(log: Log) -> list[str]:
    """Digests of each title and of its place, with a count added where the title repeats."""
    has_files = log.source == "adr" and log.split in ("", "whole")
    titles, seen = Counter(record.fields["what"] for record in log.records), Counter[str]()
    keys = []
    for record in log.records:
        fields = record.fields
        place = PurePosixPath(record.ref).name if has_files else record.id
        key = f"{_digest(fields['what'])}-{_digest(place or fields.get('timestamp'))}"
        seen[key] += 1
        keys.append(f"{key}-{seen[key]}" if titles[fields["what"]] > 1 else key)
    return keys


def _iso_date(written: str) -> str | None:
    """None unless it is empty, or a date that can be read in only one way."""
    found = read_date(written)
    if not isinstance(found, TwoReadings):
        return found
    readings = set(found) - {None}
    return readings.pop() if len(readings) == 1 else None


class Review:
    """`records` are as they were read, and `corrected` as they will be imported.

    Methods name a record by its position `n`. `log` has the corrected records that are not left
    out, each with only the doubts that remain. `is_entry` says whether the project has an id.
    """

    def __init__(
        self, read: Log, corrections: dict[str, str], is_entry: Callable[[str], bool]
    ) -> None:
        self._read, self.records = read, read.records
        self.problems: dict[str, str] = {}  # by the name of the correction
        self.corrections = self._with_current_keys(corrections) if corrections else {}
        self._resolve_typed_links(is_entry)
        self._added: dict[int, list[Link]] = defaultdict(list)  # under both of their ends
        self.changed: set[int] = set()
        for name, value in self.corrections.items():
            self._note(name, value)
        self.left_out = {n for n in self.changed if self.corrections.get(self.name(n, "left_out"))}
        self.corrected = [self._corrected(n) for n in range(len(self.records))]
        kept = [record for n, record in enumerate(self.corrected) if n not in self.left_out]
        cause = "It was left out in the preview."
        skipped = [Remark(self.records[n].where, cause) for n in sorted(self.left_out)]
        self.log = replace(read, records=kept, skipped=[*read.skipped, *skipped])

    @cached_property
    def keys(self) -> list[str]:
        return _record_keys(self._read)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key: n for n, key in enumerate(self.keys)}

    @cached_property
    def _named(self) -> dict[str, int]:
        last_first = list(enumerate(self.records))[::-1]
        places = {record.where: n for n, record in last_first}
        return places | {name: n for n, r in last_first for name in (r.id, r.ref) if name}

    def position_of(self, where: str) -> int | None:
        return self._named.get(where)

    def name(self, n: int, field: str) -> str:
        """The name of a record's correction of one field."""
        record, name = self.records[n], f"{self.keys[n]}:{field}"
        if field == "date":
            return f"{name}:{_digest(record.fields.get('timestamp', ''))}"
        if field == "status":
            sources = sorted(d.source for d in record.doubts if d.field in STATUS_DOUBTS)
            return f"{name}:{_digest(record.status, sources)}"
        if field == "checked":
            return f"{name}:{_digest(sorted((d.field, d.source) for d in self.checkable(n)))}"
        return name

    def checkable(self, n: int) -> list[Doubt]:
        """The doubts that a person settles by saying that the record is right."""
        return [
            doubt
            for doubt in self.records[n].doubts
            if doubt.field not in STATUS_DOUBTS and not self._suggested(n, doubt)
        ]

    def _with_current_keys(self, corrections: dict[str, str]) -> dict[str, str]:
        """Follows a record that has been renumbered, or whose title has gained or lost a twin."""
        unique = {key.partition("-")[0]: key for key in self.keys if key.count("-") == 1}

        def current(key: str) -> str:
            if key in self._positions or key.startswith(_OUTSIDE):
                return key
            for twin in (f"{key}-1", key.removesuffix("-1")):
                if twin in self._positions:
                    return twin
            return unique.get(key.partition("-")[0], key) if key.count("-") == 1 else key

        return {":".join(map(current, name.split(":"))): v for name, v in corrections.items()}

    def _resolve_typed_links(self, is_entry: Callable[[str], bool]) -> None:
        for name in [name for name in self.corrections if name.endswith(":new_link")]:
            if (n := self._positions.get(name.partition(":")[0])) is None:
                continue
            typed, kind_name = self.corrections[name], self.name(n, "new_kind")
            kind, other = self.corrections.get(kind_name, LINKS[0]), self._find(typed)
            if other == n or (other is None and not is_entry(typed)):
                self.problems[name] = "No other single record has this title, id or place."
            elif kind in LINKS:
                target = typed if other is None else self._link_name(other)
                self.corrections[str(self._link(n, kind, target))] = YES
                del self.corrections[name]
                self.corrections.pop(kind_name, None)

    def _find(self, typed: str) -> int | None:
        if typed in self._named:
            return self._named[typed]
        wanted, found = typed.casefold().split(), []
        for n, record in enumerate(self.records):
            title = self.corrections.get(self.name(n, "title")) or record.fields["what"]
            if any(wanted == name.casefold().split() for name in (title, record.id, record.where)):
                found.append(n)
        return found[0] if len(found) == 1 else None

    def _note(self, name: str, value: str) -> None:
        key, field, last = (*name.split(":"), "", "")[:3]
        if field in LINKS:
            ends = [self._positions[end] for end in (key, last) if end in self._positions]
            self.changed.update(ends)
            # A link to a record that has gone from the log is dropped.
            if value == YES and (len(ends) == 2 or _OUTSIDE in key + last):
                for n in ends:
                    self._added[n].append(Link(key, field, last))
        elif (at := self._positions.get(key)) is not None and name == self.name(at, field):
            self.changed.add(at)

    def _link(self, n: int, kind: str, name: str) -> Link:
        at = self._named.get(name)
        other = _OUTSIDE + quote(name, errors="replace") if at is None else self.keys[at]
        if kind == "superseded_by":
            return Link(other, "supersedes", self.keys[n])
        return Link(self.keys[n], kind, other)

    def _link_name(self, n: int) -> str:
        """Gives a ref to a record that has none, so that a link can name it."""
        record = self.records[n]
        record.ref = record.ref or record.id or record.where
        return record.ref

    def _suggested(self, n: int, doubt: Doubt) -> Link | None:
        kind, _, name = doubt.suggestion.partition(" ")
        return self._link(n, kind, name) if doubt.field == "link" and kind in LINKS else None

    def _stated(self, n: int) -> Iterator[Link]:
        for kind, names in self.records[n].links.items():
            yield from (self._link(n, kind, name) for name in names)

    @cached_property
    def _all_stated(self) -> set[Link]:
        return {link for n, r in enumerate(self.records) if r.links for link in self._stated(n)}

    @cached_property
    def _replaced(self) -> set[str]:
        return {
            link.target
            for link in self._all_stated
            if link.kind == "supersedes"
            and self.corrections.get(str(link)) != NO
            and (n := self._positions.get(link.source)) is not None
            and n not in self.left_out
            and self.corrected[n].status not in ("proposed", "rejected")
        }

    def status_as_read(self, n: int) -> LogStatus:
        """Its own status, unless the file says that another record has replaced it."""
        status = self.records[n].status
        return "superseded" if status == "in_force" and self.keys[n] in self._replaced else status

    def gains_a_successor(self, n: int) -> bool:
        """Whether a person has confirmed that a decided record of this log replaces it."""
        return any(
            link[1:] == ("supersedes", self.keys[n])
            and self.answer(link) == YES
            and (newer := self._positions.get(link.source)) is not None
            and self.corrected[newer].status not in ("proposed", "rejected")
            for link in self._added.get(n, [])
        )

    def links(self, n: int) -> list[Link]:
        """A record's suggested links, then those that a person added, then the file's own."""
        suggested = filter(None, (self._suggested(n, doubt) for doubt in self.records[n].doubts))
        return list(dict.fromkeys([*suggested, *self._added.get(n, []), *self._stated(n)]))

    def title_of(self, key: str) -> str:
        n = self._positions.get(key)
        return unquote(key[1:]) if n is None else str(self.corrected[n].fields["what"])

    def answer(self, link: Link) -> str:
        """Whether the link will be made: YES, NO, or "" for a suggestion that is still open."""
        source, target = self._positions.get(link.source), self._positions.get(link.target)
        if source in self.left_out or target in self.left_out:
            return NO
        if chosen := self.corrections.get(str(link)):
            return chosen
        if link not in self._all_stated:
            return ""
        # A person who puts a record in force overrules what the file says has replaced it.
        is_kept = target is not None and self._status(target) == "in_force"
        return NO if link.kind == "supersedes" and is_kept else YES

    def _status(self, n: int) -> LogStatus | None:
        chosen = self.corrections.get(self.name(n, "status")) if n in self.changed else None
        return chosen if chosen in LABELS else None

    def _corrected(self, n: int) -> LogRecord:
        read = self.records[n]
        if not (read.doubts or n in self.changed or (self.changed and read.links)):
            return read
        record, settled = replace(read), set[str]()
        if self.changed:
            record.links = self._corrected_links(n)
        if n in self.changed:
            settled = set(self._apply(n, record))
        record.doubts = list(self._open_doubts(n, settled))
        doubted = {doubt.field for doubt in record.doubts}
        is_doubtful = "status" in doubted or ("record" in doubted and record.status == "in_force")
        # A requirement, milestone or task cannot be a proposal.
        if is_doubtful and "type" not in record.fields and record.status != "proposed":
            record.status, record.is_unsure = "proposed", True
        return record

    def _corrected_links(self, n: int) -> dict[str, list[str]]:
        links = {
            kind: [name for name in names if self.answer(self._link(n, kind, name)) == YES]
            for kind, names in self.records[n].links.items()
        }
        for link in self._added.get(n, []):
            if self.answer(link) != YES or link in self._all_stated:
                continue
            if link.source == self.keys[n]:
                at = self._positions.get(link.target)
                name = unquote(link.target[1:]) if at is None else self._link_name(at)
                links.setdefault(link.kind, []).append(name)
            elif link.source.startswith(_OUTSIDE):
                links.setdefault("superseded_by", []).append(unquote(link.source[1:]))
            else:
                self._link_name(n)
        return {kind: names for kind, names in links.items() if names}

    def _apply(self, n: int, record: LogRecord) -> Iterator[str]:
        """Corrects `record`, and yields the fields whose doubts are settled by that."""
        read, changes = self.records[n], {}
        record.ref = read.ref
        if (title := self.corrections.get(name := self.name(n, "title"))) is not None:
            if len(title) > limits.WHAT_CHARS:
                self.problems[name] = f"The title is over {limits.WHAT_CHARS:,} characters long."
            else:
                changes["what"] = title
                if read.fields.get("why") == read.fields["what"]:
                    changes["why"] = title
                yield "title"
        if (written := self.corrections.get(name := self.name(n, "date"))) is not None:
            if (day := _iso_date(written)) is None:
                self.problems[name] = "Write the date as year, month and day, such as 2027-03-14."
            else:
                changes["timestamp"] = day
                yield "date"
        record.fields = read.fields | changes
        record.as_read = {field: read.fields.get(field, "") for field in changes}
        successors = [
            link.source
            for link in self._added.get(n, [])
            if link[1:] == ("supersedes", self.keys[n]) and self.answer(link) == YES
        ]
        if any(key.startswith(_OUTSIDE) for key in successors):
            record.status = "superseded"
        if (status := self._status(n)) or successors:
            record.status = status or record.status
            yield from STATUS_DOUBTS
        if self.corrections.get(self.name(n, "checked")):
            yield from ("title", "date", "text", "link")

    def _open_doubts(self, n: int, settled: Iterable[str]) -> Iterator[Doubt]:
        for doubt in () if n in self.left_out else self.records[n].doubts:
            link = self._suggested(n, doubt)
            if not (self.answer(link) if link else doubt.field in settled):
                yield doubt
