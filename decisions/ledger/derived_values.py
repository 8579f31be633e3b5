"""Computes an entry's record and links from its payload, and statuses from links."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Max, Min, QuerySet

from decisions.ledger import payloads
from decisions.ledger.dates import written_day_of
from decisions.ledger.ids import number_spellings
from decisions.ledger.lookup import states_of
from decisions.ledger.payloads import Fields, key_of, text, texts
from decisions.models import Entry, Link, Project, Record, Status
from decisions.queries import prepared
from decisions.search.index import pack_terms

# Raise this when the tokeniser changes, or a rule by which records or conflicts are derived.
# `migrate` then rebuilds each project whose `derived_version` differs.
DERIVED_VERSION = 5

FIRST_STATUS = {"decision": Status.IN_FORCE, "proposal": Status.PROPOSED}
FIRST_STATUS |= dict.fromkeys(payloads.PLAN_TYPES, Status.IN_FORCE)

# Links that end an entry: the status that each gives, and the only type it acts on, if any.
ENDINGS = {
    "supersedes": (Status.SUPERSEDED, None),
    "retires": (Status.RETIRED, None),
    "accepts": (Status.ACCEPTED, "proposal"),
    "rejects": (Status.REJECTED, "proposal"),
    "completes": (Status.DONE, "task"),
}
_LINK_ORDER = (*payloads.LINK_FIELDS, "retires")


_as_json = json.JSONEncoder(ensure_ascii=False).encode
_ALSO_SEARCHED = (
    "reason",
    "body",
    "alternatives",
    "domain",
    "owner",
    "confirmed_by",
    "files",
    "limits",
)


class RecordValues(NamedTuple):
    """The columns of a record that depend on its payload and not on its position."""

    key: str
    original_key: str
    import_key: str
    type: str
    status: str
    day: int
    review_on: date | None
    digest: str
    terms: str
    facets: str
    haystack: str


class LinkValues(NamedTuple):
    day: int
    kind: str
    source: str
    target: str


def record_of(project: Project, entry: Entry) -> Record:
    """The entry's record before any link has acted on it."""
    value = payloads.parse(entry.payload)
    fields = payloads.normalised(value)
    values = record_values(project, value, fields)._asdict()
    record = Record(entry=entry, project=project, seq=entry.seq, changed_at=entry.seq, **values)
    record.fields = fields
    record.break_cycle()
    return record


def record_values(project: Project, value: Fields, fields: Fields) -> RecordValues:
    decided_on = written_day_of(fields["timestamp"], project.zone)
    tags, imported = fields["tags"], fields.get("imported")
    rest = [part for name in _ALSO_SEARCHED if name in fields for part in texts(fields[name])]
    rest += number_spellings(fields)
    facets = [
        text(fields.get("domain")),
        payloads.owner_of(fields),
        fields["confidence"],
        fields["source"],
        tags,
    ]
    return RecordValues(
        key=key_of(fields["id"]),
        original_key=key_of(text(fields.get("original_id"))),
        import_key=key_of(text(imported.get("key"))) if isinstance(imported, dict) else "",
        type=key_of(fields["type"]),
        status=first_status(fields).value,
        day=decided_on.toordinal() if decided_on else 0,
        review_on=written_day_of(text(fields["review_on"]), project.zone)
        if "review_on" in fields
        else None,
        digest=payloads.digest(value),
        terms=pack_terms(
            fields["what"],
            " ".join([fields["why"], *tags, *texts(fields.get("limits"))]),
            rest,
            project.language,
        ),
        facets=_as_json(facets),
        haystack="\n".join([fields["id"], fields["what"], fields["why"], *tags, *rest]).casefold(),
    )


def first_status(fields: Fields) -> Status:
    if payloads.is_unconfirmed(fields):
        return Status.UNCONFIRMED
    return FIRST_STATUS.get(fields["type"], Status.RECORDED)


def links_of(record: Record) -> list[Link]:
    return [
        Link(project=record.project, seq=record.seq, **values._asdict())
        for values in link_values(record.fields, record.key, record.day)
    ]


def link_values(fields: Fields, key: str, day: int) -> list[LinkValues]:
    successors = texts(fields["successor"]) if "successor" in fields else []
    replacer = key_of(successors[0]) if successors else key
    return [
        LinkValues(day, kind, replacer if kind == "supersedes" else key, key_of(target))
        for kind, target in payloads.links_of(fields)
    ]


def apply_endings(record: Record, links: Sequence[Link]) -> bool:
    """Set the record's status from the links to it, given oldest first. The first one wins."""
    if record.type == "retirement" or record.status in (Status.UNCONFIRMED, Status.UNDONE):
        return False
    endings = [
        link
        for link in links
        if link.kind in ENDINGS and ENDINGS[link.kind][1] in (None, record.type)
    ]
    if endings:
        record.status = ENDINGS[endings[0].kind][0]
        record.left_at = max(record.seq, endings[0].seq)
        record.left_day = min(link.day for link in endings)
        record.changed_at = max(record.seq, endings[-1].seq)
    return bool(endings)


def ended_keys(project: Project) -> set[str]:
    return set(project.links.filter(kind__in=ENDINGS).values_list("target", flat=True))


@prepared
def _links_by_kind(project: Project, keys: Sequence[str]) -> QuerySet[Link, Any]:
    links = Link.objects.filter(project=project, target__in=keys).values_list("target", "kind")
    return links.annotate(Min("seq"), Max("seq"), Min("day"))


def endings_of(project: Project, keys: Sequence[str]) -> dict[str, list[Link]]:
    """The links that end each key, oldest first. Only the first and last of each kind."""
    endings: dict[str, list[Link]] = defaultdict(list)
    for target, kind, first, last, day in _links_by_kind(project, keys):
        if kind in ENDINGS:
            endings[target] += [Link(kind=kind, seq=seq, day=day) for seq in {first, last}]
    for links in endings.values():
        links.sort(key=lambda link: (link.seq, _LINK_ORDER.index(link.kind)))
    return endings


def apply_to_holders(
    project: Project, endings: dict[str, list[Link]], in_memory: dict[int, Record]
) -> None:
    """Saves the new status of every entry whose key is in `endings`."""
    changes = []
    for pk, seq, key, type, status, _ in states_of(project, endings):
        row = in_memory.get(seq) or Record(seq=seq, type=type, status=status)
        if status != Status.UNDONE and apply_endings(row, endings[key]):
            changes.append((str(row.status), row.left_at, row.left_day, row.changed_at, pk))
    if changes:
        # bulk_update builds one CASE per row, which is many times slower on a large import.
        with connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE decisions_record SET status = %s, left_at = %s, left_day = %s, "
                "changed_at = %s WHERE entry_id = %s",
                changes,
            )
