"""Turns a log of records with statuses into the entries that bring the ledger to that state."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from decisions.imports.formats.records import PLAN_LINKS, Choices, Line, Log, LogRecord, Remark
from decisions.imports.formats.statuses import LABELS
from decisions.imports.matching import LIVE, Match, Matching
from decisions.ledger.correction_entries import CORRECTABLE_TYPES, holder_number
from decisions.ledger.fields import CORRECTABLE
from decisions.ledger.ids import unused_ids
from decisions.ledger.lookup import at_positions
from decisions.ledger.payloads import EDIT_SCHEMA, PLAN_TYPES, Fields, key_of
from decisions.models import Project, Record, Status

_MAX_COMMAS_IN_TITLE = 8


def _plain(title: str) -> str:
    return " ".join(title.casefold().replace(",", " ").replace(";", " ").split())


class _PlanLinks:
    """Resolves a plan row's links, each of which names an id or a title."""

    def __init__(
        self, project: Project, matches: Sequence[Match], by_name: Mapping[str, Match]
    ) -> None:
        self._project, self._matches, self._by_name = project, matches, by_name

    @cached_property
    def _titled(self) -> dict[tuple[str, str], list[str]]:
        """Ids by (type, title). The sheet's own rows override the project's existing entries."""
        existing: dict[tuple[str, str], list[str]] = defaultdict(list)
        own: dict[tuple[str, str], list[str]] = defaultdict(list)
        records = self._project.records.readable()
        for record in records.filter(type__in=PLAN_TYPES, status__in=("in_force", "done")):
            existing[record.type, _plain(record.title)].append(record.id)
        for match in self._matches:
            fields = match.logged.fields
            own[fields.get("type", ""), _plain(fields["what"])].append(match.id)
        return existing | own

    def of(self, fields: Fields) -> Fields:
        """A name that fits no entry, or several, stays as written and is reported later."""
        links: Fields = {}
        for link, type in PLAN_LINKS.items():
            if ids := list(dict.fromkeys(self._ids(fields.get(link, []), type))):
                links[link] = ids[0] if link == "milestone" and len(ids) == 1 else ids
        return links

    def _ids(self, names: list[str], type: str) -> Iterator[str]:
        start = 0
        while start < len(names):
            id, used = self._first(names[start : start + _MAX_COMMAS_IN_TITLE + 1], type)
            yield id
            start += used

    def _first(self, names: list[str], type: str) -> tuple[str, int]:
        if match := self._by_name.get(names[0]):
            return match.id, 1
        # A title that contains commas was split into several names.
        for used in range(len(names), 0, -1):
            ids = self._titled.get((type, _plain(" ".join(names[:used]))), [])
            if len(ids) == 1:
                return ids[0], used
        return names[0], 1


def _type_of(logged: LogRecord) -> str:
    usual = "proposal" if logged.status in ("proposed", "rejected") else "decision"
    return str(logged.fields.get("type", usual))


def _keep_status_if_unsure(match: Match) -> None:
    """A doubt makes a new record a proposal, but never changes an existing entry's status."""
    if match.logged.is_unsure and match.earlier and not match.origin:
        held = match.earlier.status
        match.logged.status = next((status for status in LABELS if status == held), "proposed")


def _oldest_first(matches: list[Match]) -> list[Match]:
    def day(match: Match) -> str:
        written = str(match.logged.fields.get("timestamp", ""))
        return written[:10] if written[:4].isdigit() else ""

    days = list(filter(None, map(day, matches)))
    newest_on_top = sum(a > b for a, b in pairwise(days)) > sum(a < b for a, b in pairwise(days))
    return sorted(reversed(matches) if newest_on_top else matches, key=day)


class History:
    """The entries to append for a log, given what earlier imports of it added."""

    def __init__(self, project: Project, log: Log, choices: Choices) -> None:
        self.project, self.source = project, log.source
        matching = Matching(project, log, choices)
        matches, self.warnings = matching.matches, matching.remarks
        self.questions = matching.questions
        for match in matches:
            _keep_status_if_unsure(match)
        self.matches = _oldest_first(matches)
        named = [id for m in matches for ids in ([m.id], *m.logged.links.values()) for id in ids]
        self.ids = unused_ids(project, avoiding=map(key_of, named))
        self.by_name = {n: m for m in reversed(matches) for n in (m.logged.id, m.logged.ref) if n}
        left = [m.earlier.left_at for m in matches if m.earlier and m.earlier.left_at]
        self.ending_entries = {record.seq: record for record in at_positions(project, left)}
        self.named_as_replaced = {n for m in matches for n in m.logged.links.get("supersedes", ())}
        # A replacement that the ledger already holds is not undone because it is now in doubt.
        for match in matches:
            for kind, _, name in (doubt.suggestion.partition(" ") for doubt in match.logged.doubts):
                if kind in ("supersedes", "superseded_by"):
                    self.named_as_replaced.add(name if kind == "supersedes" else match.logged.ref)
        self.needing_entry = {match.key for match in self.matches if self._needs_entry(match)}
        for match in self.matches:
            if match.key in self.needing_entry and (match.earlier or not match.id):
                match.id = next(self.ids)
        self.replaces = self._replacements()
        self.plan_links = _PlanLinks(project, self.matches, self.by_name)
        self.ended: set[str] = set()
        self.unchanged = 0

    def _needs_entry(self, match: Match) -> bool:
        earlier, logged = match.earlier, match.logged
        if earlier and earlier.is_live and logged.status == "done":
            return match.is_edited or earlier.type != "task"
        if earlier is None or logged.status not in LIVE:
            return earlier is None
        if match.origin and match.origin.type == "proposal" and logged.status == "proposed":
            if match.is_edited:
                self._leave_out(match, "It was accepted or revised here, so the edit is left out.")
            return False
        if earlier.is_live:
            return match.is_edited or earlier.type != _type_of(logged)
        if self._stays_replaced(match):
            if match.is_edited:
                self._leave_out(match, "It has been replaced, so the edit is left out.")
            return False
        ending_entry = self.ending_entries.get(earlier.left_at)
        if ending_entry and ending_entry.fields["source"] == self.source:
            return True  # the log took it out of force, and now says that it holds again
        status_label = earlier.get_status_display().lower()
        if match.is_edited:
            self._leave_out(match, f"It was {status_label} here, so the edit is left out.")
        elif earlier.status == Status.REJECTED and logged.status == "in_force":
            self._leave_out(match, "It was rejected here, so it does not come into force.")
        return False

    def _leave_out(self, match: Match, cause: str) -> None:
        self.warnings.append(Remark(match.logged.where, cause))

    def _stays_replaced(self, match: Match) -> bool:
        """Its own status may be out of date, while its successor still says that it replaces it."""
        names = {match.logged.id, match.logged.ref}
        return bool(match.logged.links.get("superseded_by") or names & self.named_as_replaced)

    def _replacements(self) -> dict[str, list[str]]:
        """For each record's key, the names that it replaces, whichever side recorded it."""
        replaces: dict[str, list[str]] = defaultdict(list)
        for match in self.matches:
            replaces[match.key] += match.logged.links.get("supersedes", [])
            for name in match.logged.links.get("superseded_by", []):
                if successor := self.by_name.get(name):
                    replaces[successor.key].append(match.logged.ref or match.id)
                    self.by_name.setdefault(match.id, match)
        return replaces

    def _ids_of(self, names: list[str]) -> list[str]:
        return list(dict.fromkeys(self.by_name[n].id if n in self.by_name else n for n in names))

    def _is_live(self, name: str) -> bool:
        match = self.by_name.get(name)
        if match is None or match.key in self.needing_entry:
            return True
        return match.earlier is not None and match.earlier.is_live

    def lines(self) -> list[Line]:
        groups = [(match, list(self._entries(match))) for match in self.matches]
        endings = [list(self._ending(match)) for match in self.matches]
        self.unchanged = sum(
            not own and not end for (_, own), end in zip(groups, endings, strict=True)
        )
        return [
            Line(match.logged.where, entry)
            for (match, own), end in zip(groups, endings, strict=True)
            for entry in own + end
        ]

    def _entries(self, match: Match) -> Iterator[Fields]:
        logged, is_binding = match.logged, _type_of(match.logged) != "proposal"
        is_new = match.earlier is None
        names = [
            n
            for n in self.replaces[match.key]
            if self._is_live(n) and (is_new or n in self.by_name)
        ]
        replaced = [id for id in self._ids_of(names) if id != match.id]
        if is_binding:
            self.ended.update(replaced)
        if match.key not in self.needing_entry:
            yield from self._correction(match)
            if replaced and is_binding:
                yield self._note(
                    match, f"{match.id} replaces this", supersedes=replaced, successor=match.id
                )
            return
        links = {kind: self._ids_of(logged.links.get(kind, [])) for kind in ("amends", "rests_on")}
        links["supersedes" if is_binding else "would_supersede"] = replaced
        entry: Fields = {
            "type": _type_of(logged),
            "id": match.id,
            "what": "",
            "why": "",
            "confidence": "",
        }
        entry |= {"timestamp": "", "source": self.source, "tags": []} | logged.fields
        mark = {"key": match.key, "digest": match.digest}
        if (known := match.origin or match.earlier) and known.import_key not in ("", match.key):
            mark["was"] = known.import_key
        entry |= {"source": self.source, "imported": mark}
        entry |= self.plan_links.of(logged.fields)
        # A row that took the number of one that it replaces must not count as a version of it.
        if logged.id and logged.id not in (match.id, *replaced):
            entry["original_id"] = logged.id
        if match.earlier:
            yield from self._link_to_earlier(match.earlier, entry, links)
        yield entry | {kind: ids for kind, ids in links.items() if ids}

    def _correction(self, match: Match) -> Iterator[Fields]:
        """An edit to a record that is out of force becomes a correction, not a replacement."""
        earlier, logged = match.earlier, match.logged
        if earlier is None or logged.status in LIVE or not match.is_edited:
            return
        names = [n for n in match.edits if n in CORRECTABLE and earlier.type in CORRECTABLE_TYPES]
        # A page's body includes its status line, so a change to the body alone is ignored.
        if names and names != ["body"]:
            holder = holder_number(earlier)
            yield (
                {"type": "correction", "id": next(self.ids), "schema": EDIT_SCHEMA}
                | {"about": earlier.id}
                | ({"holder": holder} if holder > 1 else {})
                | {"changes": {name: logged.fields.get(name) or None for name in names}}
                | {"reason": "Edited in its source."}
                | self._dated(True)
            )
            if names != match.edits:
                self._leave_out(match, "It is out of force, so its extra columns are left out.")
        elif not (earlier.is_live and match.edits == ["body"]):
            self._leave_out(match, "It is out of force, so its entry keeps its earlier details.")

    def _link_to_earlier(
        self, earlier: Record, entry: Fields, links: dict[str, list[str]]
    ) -> Iterator[Fields]:
        """Links a record's new entry to its earlier one, or retires the earlier one."""
        if not earlier.is_live:
            links["reinstates"] = (
                [earlier.id] if earlier.type == entry["type"] == "decision" else []
            )
        elif earlier.type == entry["type"]:
            links["supersedes"] = [earlier.id, *links.get("supersedes", [])]
        elif earlier.type == "proposal" and entry["type"] == "decision":
            links["accepts"] = [earlier.id]
        elif entry["type"] != "proposal":
            yield self._retirement(earlier.id, f"Its source has made it a {entry['type']}.", True)
        else:
            yield self._retirement(earlier.id, "Its source has reopened it as a proposal.", True)

    def _ending(self, match: Match) -> Iterator[Fields]:
        """The entry that takes a record out of force, if no successor does."""
        status, earlier = match.logged.status, match.earlier
        if status in LIVE or match.id in self.ended or (earlier and not earlier.is_live):
            return
        if status == "done":
            yield self._note(match, "Marked as done in its source", completes=match.id)
        elif status == "superseded":
            successors = ", ".join(match.logged.links.get("superseded_by", []))
            reason = (
                f"Replaced by {successors}" if successors else "Marked as replaced in its source"
            )
            yield self._note(match, reason, supersedes=[match.id])
        elif status == "rejected" and (earlier is None or earlier.type == "proposal"):
            yield self._note(match, "Marked as rejected in its source", rejects=match.id)
        else:
            yield self._retirement(match.id, "Marked as out of force in its source.", bool(earlier))

    def _dated(self, is_change: bool) -> Fields:
        # A first import cannot know when a status changed; a later one has seen it change.
        return {"timestamp": self.project.today().isoformat() * is_change, "source": self.source}

    def _note(self, match: Match, what: str, **links: object) -> Fields:
        note = {"type": "note", "id": next(self.ids), "what": what, "why": "", "tags": []}
        return note | links | self._dated(bool(match.earlier))

    def _retirement(self, id: str, reason: str, is_change: bool) -> Fields:
        return {"type": "retirement", "id": id, "reason": reason} | self._dated(is_change)
