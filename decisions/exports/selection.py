"""The decisions and proposals that an export lists."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import cast, get_args

import numpy as np
from django.db.models import F
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from decisions.accounts.access import Access
from decisions.imports.formats.records import LogRecord, LogStatus
from decisions.imports.formats.sheets.cells import FIELDS_OF
from decisions.ledger.dates import MONTH_ONLY
from decisions.ledger.identity import current_among, log_numbers, versions_at, versions_named
from decisions.ledger.lookup import batches, each_at
from decisions.ledger.numbering import NUMBERED_TYPES
from decisions.ledger.payloads import (
    PLAN_TYPES,
    Fields,
    text,
    texts,
    where_decided,
    with_where_decided,
)
from decisions.models import Project, Record, Status
from decisions.search.filters import Filters, search
from decisions.search.index import LedgerView, Mask, Positions
from decisions.search.index_cache import ledger_view
from decisions.search.ranking import Answer, listed

_LISTED_STATUSES = get_args(LogStatus)
_SHEETS = ("csv", "xlsx")
_FORMATS_WITH_PLANS = (*_SHEETS, "markdown")
_COUNTED_TYPES = (*NUMBERED_TYPES, *PLAN_TYPES, "note", "correction", "review", "retirement")
Progress = Callable[[int, int], None]


class ExportFilters(Filters):
    is_question: bool = False  # search as the list page does, and list each decision once
    for_member: bool = False


def as_asked_by(access: Access, filters: Filters, *, is_question: bool = False) -> ExportFilters:
    asked = filters.model_dump(
        mode="json", exclude_defaults=True, include=set(Filters.model_fields)
    )
    return ExportFilters(**asked, is_question=is_question, for_member=access.is_member)


def _is_question(filters: Filters) -> bool:
    return isinstance(filters, ExportFilters) and filters.is_question


def entries_found(project: Project, filters: Filters) -> Answer:
    for_member = isinstance(filters, ExportFilters) and filters.for_member
    if _is_question(filters):
        return listed(project, filters, for_member=for_member)
    return Answer(search(project, filters, for_member=for_member))


def _having_any(view: LedgerView, column: str, values: Collection[str]) -> Mask:
    def work_out() -> Mask:
        return np.asarray(np.any([view.having(column, value) for value in values], axis=0))

    return view.remember(("having any", column, *values), work_out)


def _held_by(format: str, view: LedgerView, found: Mask, filters: Filters) -> Mask:
    """The entries of `found` that an export in this format has a place for."""
    statuses = ["in_force"] if format == "digest" else _LISTED_STATUSES
    found = found & _having_any(view, "status", statuses)
    held = found & _having_any(view, "type", NUMBERED_TYPES)
    # An export of everything has the plan only if there are no decisions.
    if format in _FORMATS_WITH_PLANS and (filters.type or _is_question(filters) or not held.any()):
        held |= found & _having_any(view, "type", PLAN_TYPES)
    return view.once_each(held) if _is_question(filters) else held


def _counted(view: LedgerView, entries: Mask) -> str:
    """Such as "2 notes and 1 task". Each entry counts under the first kind that fits it."""
    kinds = {
        "unconfirmed guess,unconfirmed guesses": view.having("status", Status.UNCONFIRMED),
        "accepted proposal,accepted proposals": view.having("status", Status.ACCEPTED),
        "earlier version,earlier versions": ~view.current(),
        **{f"{type},{type}s": view.having("type", type) for type in _COUNTED_TYPES},
        "other entry,other entries": entries,
    }
    parts = []
    for names, mask in kinds.items():
        if count := int(np.count_nonzero(entries & mask)):
            parts.append(f"{count:,} {pluralize(count, names)}")
        entries = entries & ~mask
    return str(get_text_list(parts, "and"))


def left_out_of_list(view: LedgerView, seqs: Positions, formats: Iterable[str]) -> dict[str, str]:
    """For each format, which of a list's entries its export leaves out, or "" for none."""
    found, filters = view.mask_of(seqs), ExportFilters(is_question=True)
    omitted = {name: found & ~_held_by(name, view, found, filters) for name in formats}
    return {name: _counted(view, mask) if mask.any() else "" for name, mask in omitted.items()}


class Selection:
    """The records that pass the filters, oldest first. An accepted proposal is its decision.

    A decision from an imported log is listed once, under its number in that log. `left_out` counts
    the entries that pass but are not listed, and `notice` says if the search fell back to words.

    Each iteration reloads their texts, and gives the same records despite concurrent writes.
    `progress` receives the number read in all iterations, and the number in one.
    """

    def __init__(
        self,
        project: Project,
        filters: Filters,
        progress: Progress = lambda read, total: None,
        format: str = "",
    ) -> None:
        self._project, self._progress, self._read = project, progress, 0
        answer = entries_found(project, filters)
        view = ledger_view(project)
        found = view.mask_of(answer.seqs)
        held = view.newest_first(_held_by(format, view, found, filters))[::-1].tolist()
        self._statuses = _statuses_at(project, held)
        self._is_sheet = format in _SHEETS
        self._numbers = log_numbers(project)
        outdated = _outdated_versions(project, self._numbers, self._statuses)
        self._seqs = [seq for seq in held if seq in self._statuses and seq not in outdated]
        self.left_out = _counted(view, found & ~view.mask_of(np.array(self._seqs, np.int64)))
        self.notice = answer.notice
        self._links = _links_in(project, _unlisted_versions(project, self._seqs) | self._numbers)

    def __iter__(self) -> Iterator[LogRecord]:
        for record in each_at(self._project, self._seqs):
            self._progress(self._read, len(self._seqs))
            self._read += 1
            number = self._numbers.get(record.key, "")
            links = dict(self._links.get(number or record.key, {})) if record.key else {}
            row = _log_record(record, self._statuses[record.seq], links)
            row.id = row.ref = number or record.id
            if self._is_sheet:
                row.fields |= _sheet_fields(record)
            yield row


def _sheet_fields(record: Record) -> Fields:
    planned = ("type", *FIELDS_OF[record.type]) if record.type in PLAN_TYPES else ()
    return {name: record.fields[name] for name in ("context", *planned) if name in record.fields}


def _statuses_at(project: Project, seqs: list[int]) -> dict[int, LogStatus]:
    return {
        seq: cast(LogStatus, status)
        for batch in batches(seqs)
        for seq, status in project.records.filter(seq__in=batch).values_list("seq", "status")
        if status in _LISTED_STATUSES
    }


def _unlisted_versions(project: Project, seqs: list[int]) -> dict[str, str]:
    """The key of the listed entry that stands for each earlier version, so links lead to it."""
    continuing = project.records.filter(first_seq__gt=0, seq__gt=F("first_seq"))
    shown = set(seqs)
    later = versions_at(project, shown.intersection(continuing.values_list("seq", flat=True)))
    return {
        earlier.key: own.key
        for seq, versions in later.items()
        for own in versions
        if own.seq == seq and own.key
        for earlier in versions
        if earlier.key and earlier.seq < seq and earlier.seq not in shown
    }


def _outdated_versions(
    project: Project, numbers: dict[str, str], shown: Collection[int]
) -> set[int]:
    """The listed positions for which another version with the same log number stands."""
    outdated: set[int] = set()
    for versions in versions_named(project, set(numbers.values())).values():
        if own := [v for v in versions if v.seq in shown and v.key in numbers]:
            outdated |= {v.seq for v in own if not v.is_live} - {current_among(own).seq}
    return outdated


def _links_in(project: Project, numbers: dict[str, str]) -> dict[str, dict[str, list[str]]]:
    links: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    rows = project.links.filter(kind__in=["supersedes", "would_supersede", "amends", "rests_on"])
    notes = set(project.records.filter(type__in=("note", "undo")).values_list("key", flat=True))
    reinstated = set(project.links.filter(kind="reinstates").values_list("target", flat=True))
    for kind, source, target in rows.order_by("pk").values_list("kind", "source", "target"):
        is_renamed = source in numbers or target in numbers
        # Its one row shows the decision as it is now, without a replacement that it outlived.
        is_outlived = kind == "supersedes" and target in numbers and target in reinstated
        source, target = numbers.get(source, source), numbers.get(target, target)
        if source in notes or is_outlived or (is_renamed and source == target):
            continue
        targets = links[source][kind.replace("would_supersede", "supersedes")]
        if not (is_renamed and target in targets):
            targets.append(target)
            if kind == "supersedes":
                links[target]["superseded_by"].append(source)
    return links


def _log_record(record: Record, status: LogStatus, links: dict[str, list[str]]) -> LogRecord:
    fields = record.fields
    optional = {
        "owner": record.owner,
        "domain": record.domain,
        "alternatives": texts(fields.get("alternatives")),
        "review_on": record.review_on.isoformat() if record.review_on else "",
        "body": text(fields.get("body")),
        "context": with_where_decided(None, where_decided(fields)),
    }
    written = {name: fields[name] for name in ("what", "why", "timestamp", "confidence", "tags")}
    if record.decided_on and not MONTH_ONLY.fullmatch(fields["timestamp"]):
        written["timestamp"] = record.decided_on.isoformat()
    return LogRecord(
        where=f"entry {record.seq}",
        fields=written | {name: value for name, value in optional.items() if value},
        status=status,
        id=record.id,
        ref=record.id,
        links=links,
    )
