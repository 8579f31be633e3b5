"""The export formats, and the function that writes a project in any of them."""

import re
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from django.urls import reverse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import linebreaks

from decisions.errors import NotFound
from decisions.exports import adr, markdown, sheets
from decisions.exports.selection import Selection
from decisions.imports.formats import jsonl
from decisions.imports.formats.archives import write_zip
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import text
from decisions.models import Project
from decisions.search.current_state import state_chunks, state_to_serve
from decisions.search.filters import Filters
from decisions.web.streaming import in_chunks, through_file

_FEED_ENTRIES = 50
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _atom_feed(project: Project, absolute: Callable[[str], str]) -> bytes:
    """The latest entries as an Atom feed."""

    def clean(value: str) -> str:
        return _NOT_IN_XML.sub(" ", value)

    feed = Atom1Feed(
        title=clean(f"Decisions of {project.name}"),
        link=absolute(project.get_absolute_url()),
        description="",
        feed_url=absolute(reverse("api:export", args=[project.slug, "atom"])),
        feed_guid=project.uid.urn,
    )
    latest = (
        project.records.not_undone().order_by("-seq").values_list("seq", flat=True)[:_FEED_ENTRIES]
    )
    records = briefs_at(project, list(latest))
    times = {record.seq: record.entry.recorded_at for record in records}
    for record in records:
        marked = record.status not in ("in_force", "recorded")
        why = record.fields["why"] or text(record.fields.get("reason"))
        feed.add_item(
            title=clean(f"[{record.get_status_display()}] " * marked + record.title),
            link=absolute(record.get_absolute_url()),
            description=linebreaks(clean(why), autoescape=True),
            unique_id=uuid.uuid5(project.uid, str(record.seq)).urn,
            author_name=clean(record.owner or record.entry.recorded_by),
            updateddate=times.get(record.corrected_at, record.entry.recorded_at),
            categories=[clean(tag) for tag in record.fields["tags"]],
        )
    return feed.writeString("utf-8").encode()


class Format(NamedTuple):
    label: str
    file_name: str
    media_type: str


_TEXT = "; charset=utf-8"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMATS = {
    "xlsx": Format("Excel", "decisions.xlsx", _XLSX),
    "csv": Format("CSV", "decisions.csv", f"text/csv{_TEXT}"),
    "markdown": Format("Markdown", "decisions.md", f"text/markdown{_TEXT}"),
    "adr": Format("MADR folder", "decisions-adr.zip", "application/zip"),
    "digest": Format("Digest for agents", "digest.md", f"text/markdown{_TEXT}"),
    "jsonl": Format("ledger.jsonl", "ledger.jsonl", jsonl.MEDIA_TYPE),
    "current": Format("current.json", "current.json", "application/json"),
    "atom": Format("Atom feed", "feed.atom", f"application/atom+xml{_TEXT}"),
}
# The formats that list decisions, and how many times each iterates over them.
PASSES = {"xlsx": 2, "csv": 2, "markdown": 1, "adr": 2, "digest": 1}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise NotFound(f"There is no such export: choose one of {', '.join(FORMATS)}.")
    return FORMATS[name]


def export(
    project: Project, format: str, filters: Filters, absolute: Callable[[str], str] = str
) -> Iterable[bytes]:
    """`filters` apply to the formats that list decisions. `absolute` makes a path a full URL."""
    if format == "jsonl":
        return jsonl.write(project)
    if format == "current":
        return state_chunks(project, state_to_serve(project))
    if format == "atom":
        return [_atom_feed(project, absolute)]
    return write_records(project, format, Selection(project, filters, format=format))


def write_records(project: Project, format: str, records: Selection) -> Iterable[bytes]:
    writers: dict[str, Callable[[], Iterable[bytes]]] = {
        "xlsx": lambda: through_file(partial(sheets.save_xlsx, records)),
        "csv": lambda: sheets.csv_chunks(records),
        "markdown": lambda: markdown.chunks(project.name, records, records.left_out),
        "adr": lambda: through_file(partial(write_zip, adr.each_file(records))),
        "digest": lambda: [markdown.digest(project.name, records)],
    }
    return in_chunks(writers[format]())
