"""The decisions and proposals that an export lists."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import cast, get_args

from decisions.imports.formats.records import LogRecord, LogStatus
from decisions.imports.formats.sheets.cells import FIELDS_OF
from decisions.ledger.dates import MONTH_ONLY
from decisions.ledger.identity import current_among, log_numbers, versions_named
from decisions.ledger.lookup import batches, each_at
from decisions.ledger.payloads import (
    PLAN_TYPES,
    Fields,
    text,
    texts,
    where_decided,
    with_where_decided,
)
from decisions.models import Project, Record
from decisions.search.filters import Filters
from decisions.search.ranking import positions_to_export

_LISTED_STATUSES = get_args(LogStatus)
_SHEETS = ("csv", "xlsx")
_FORMATS_WITH_PLANS = (*_SHEETS, "markdown")
Progress = Callable[[int, int], None]


class Selection:
    """The records that pass the filters, oldest first. An accepted proposal is its decision.

    A decision from an imported log is listed once, under its number in that log.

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
        passing = positions_to_export(project, filters)[::-1].tolist()
        self._statuses = _statuses_at(project, passing, ("decision", "proposal"))
        # Plan entries are listed if the filter asks for them, or if there are no decisions.
        if format in _FORMATS_WITH_PLANS and (filters.type or not self._statuses):
            self._statuses |= _statuses_at(project, passing, PLAN_TYPES)
        self._is_sheet = format in _SHEETS
        self._numbers = log_numbers(project)
        outdated = _outdated_versions(project, self._numbers, self._statuses)
        self._seqs = [seq for seq in passing if seq in self._statuses and seq not in outdated]
        self._links = _links_in(project, self._numbers)

    def __iter__(self) -> Iterator[LogRecord]:
        for record in each_at(self._project, self._seqs):
            self._progress(self._read, len(self._seqs))
            self._read += 1
            number = self._numbers.get(record.key, "")
            links = dict(self._links.get(number or record.key, {})) if record.key else {}
            listed = _log_record(record, self._statuses[record.seq], links)
            listed.id = listed.ref = number or record.id
            if self._is_sheet:
                listed.fields |= _sheet_fields(record)
            yield listed


def _sheet_fields(record: Record) -> Fields:
    planned = ("type", *FIELDS_OF[record.type]) if record.type in PLAN_TYPES else ()
    return {name: record.fields[name] for name in ("context", *planned) if name in record.fields}


def _statuses_at(project: Project, seqs: list[int], types: Collection[str]) -> dict[int, LogStatus]:
    return {
        seq: cast(LogStatus, status)
        for batch in batches(seqs)
        for seq, type, status in project.records.filter(seq__in=batch).values_list(
            "seq", "type", "status"
        )
        if type in types and status in _LISTED_STATUSES
    }


def _outdated_versions(
    project: Project, numbers: dict[str, str], listed: Collection[int]
) -> set[int]:
    """The listed positions for which another version with the same log number stands."""
    outdated: set[int] = set()
    for versions in versions_named(project, set(numbers.values())).values():
        if own := [v for v in versions if v.seq in listed and v.key in numbers]:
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
