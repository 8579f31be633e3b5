"""What follows from one entry's own line: its record and its links."""

import json
from datetime import date
from typing import NamedTuple

from decisions.ledger import payloads
from decisions.ledger.days import written_day_of
from decisions.ledger.own_numbers import number_spellings
from decisions.ledger.payloads import Fields, key_of, text, texts
from decisions.models import Entry, Link, Project, Record, Status
from decisions.text.index import pack_terms

# Raise this when the tokeniser changes, or a rule by which records or conflicts are derived.
# `migrate` then rebuilds each project whose `derived_version` differs.
DERIVED_VERSION = 3

FIRST_STATUS = {"decision": Status.IN_FORCE, "proposal": Status.PROPOSED}
FIRST_STATUS |= dict.fromkeys(payloads.PLAN_TYPES, Status.IN_FORCE)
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
    """The columns of a record that follow from its line, wherever in the ledger that stands."""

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
    tags, mark = fields["tags"], fields.get("imported")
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
        import_key=key_of(text(mark.get("key"))) if isinstance(mark, dict) else "",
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
