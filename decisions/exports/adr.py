"""Writes records as a folder of MADR files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from decisions.imports.formats.adr import round_trip
from decisions.imports.formats.markdown import escaped, front_matter
from decisions.imports.formats.records import LogRecord
from decisions.ledger import payloads

_STATUSES = {"in_force": "accepted", "retired": "deprecated"}
_OPPOSITES = {"supersedes": "superseded_by", "superseded_by": "supersedes", "amends": "amended_by"}


def each_file(records: Iterable[LogRecord]) -> Iterator[tuple[str, bytes]]:
    """A file for each record, numbered in the order given. Links hold ids.

    It iterates `records` twice, since a file links to later ones.
    """
    titles: list[tuple[str, str, str]] = []
    incoming: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for record in records:
        titles.append((record.id, _slug(record), _link_text(_title(record))))
        for kind, other in _links(record):
            if kind in _OPPOSITES and record.id:
                incoming[other].append((_OPPOSITES[kind], record.id))
    width = max(4, len(str(len(titles))))
    names = [f"{n:0{width}}-{slug}.md" for n, (_, slug, _) in enumerate(titles, 1)]
    labels = {
        id: f"[{title}]({name})" for name, (id, _, title) in zip(names, titles, strict=True) if id
    }
    files = {id: name for name, (id, _, _) in zip(names, titles, strict=True) if id}
    for name, record in zip(names, records, strict=True):
        links = dict.fromkeys(_links(record) + incoming.get(record.id, []))
        successors = (files.get(other) for kind, other in links if kind == "superseded_by")
        notes = [
            f"* {kind.replace('_', ' ').capitalize()} {labels.get(other) or _link_text(other)}"
            for kind, other in links
        ]
        yield name, _file(record, notes, next(filter(None, successors), "")).encode()


def _links(record: LogRecord) -> list[tuple[str, str]]:
    return [(kind, other) for kind, others in record.links.items() for other in others]


def _line(value: Any) -> str:
    return " ".join(payloads.text(value).split())


def _title(record: LogRecord) -> str:
    return _line(record.fields.get("what")) or "Untitled"


def _link_text(text: str) -> str:
    return re.sub(r"[\[\]<>\\`]", "", _line(text))[:200]


def _slug(record: LogRecord) -> str:
    letters = unicodedata.normalize("NFKD", _title(record)).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:60].strip("-") or "decision"


def _front_matter_values(record: LogRecord) -> dict[str, Any]:
    fields = record.fields
    return {
        "status": _STATUSES.get(record.status, record.status),
        "date": _line(fields.get("timestamp"))[:10],
        "decision-makers": _line(payloads.owner_of(fields)),
        "tags": [_line(tag) for tag in payloads.texts(fields.get("tags"))],
        **{name: _line(fields.get(name)) for name in ("domain", "confidence", "review_on")},
        "irp_id": payloads.text(record.id),
    }


def _metadata_list(shown: dict[str, Any], status: str) -> str:
    # log4brains splits tags at spaces.
    typed = shown | {"tags": ", ".join(tag.replace(" ", "-") for tag in shown["tags"])}
    values = {key: escaped(value) for key, value in typed.items()} | {"status": status}
    pairs = ((label, values[round_trip.MATTER[name]]) for name, label in round_trip.LISTED.items())
    return "\n".join(f"- {label}: {value}" for label, value in pairs if value)


def _file(record: LogRecord, notes: list[str], successor: str) -> str:
    fields, shown = record.fields, _front_matter_values(record)
    status = listed_status = shown["status"]
    if record.status == "superseded" and successor:
        # Each tool has its own way to name a successor.
        shown["status"] = f"superseded by ADR-{successor.partition('-')[0]}"
        listed_status = f"superseded by [{successor.removesuffix('.md')}]({successor})"
    blocks = [f"# {escaped(_title(record))}", _metadata_list(shown, listed_status)]
    if record.status != "in_force":
        blocks.append(f"> **{status.capitalize()}.** This decision is not in force.")
    blocks += ["\n".join(notes), round_trip.section("why", payloads.text(fields.get("why")))]
    if options := payloads.texts(fields.get("alternatives")):
        blocks.append(
            round_trip.section("alternatives", "\n".join(f"* {_line(o)}" for o in options))
        )
    if body := payloads.text(fields.get("body")):
        blocks.append(round_trip.section("body", body))
    text = "\n\n".join(filter(None, blocks)).rstrip() + "\n"
    matter = {key: value for key, value in shown.items() if value}
    matter["irp_exact"] = round_trip.dump(record, matter, text)
    return front_matter(matter) + text
