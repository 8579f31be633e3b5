"""What our own export keeps so that it reads back exactly, and how edits to it are noticed.

The front matter holds the record as JSON, with a digest of each part that a person sees. A part
whose digest no longer matches was edited, and is read from the page.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, get_args

from decisions import limits
from decisions.errors import BadInput
from decisions.imports.formats.adr.outline import ITEM, Outline
from decisions.imports.formats.markdown import escaped, unescaped
from decisions.imports.formats.records import LINKS, LogRecord, LogStatus
from decisions.ledger import payloads

HEADINGS = {
    "why": "## Decision Outcome",
    "alternatives": "## Considered Options",
    "body": "## More Information",
}
MATTER = {"status": "status", "date": "date", "owner": "decision-makers"} | {
    name: name for name in ("tags", "domain", "confidence", "review_on")
}
# What log4brains reads, from a list below the title. It repeats the front matter.
LISTED = {"status": "Status", "date": "Date", "owner": "Deciders", "tags": "Tags"}
_MARK = re.compile(r"^<!-- irp:(why|alternatives|body) -->[ \t]*$", re.M)


def section(name: str, text: str) -> str:
    harmless = escaped(payloads.text(text.replace("\r\n", "\n").replace("\r", "\n")))
    return f"<!-- irp:{name} -->\n{HEADINGS[name]}\n\n{harmless}"


def _parts(matter: dict[str, Any], text: str) -> dict[str, str]:
    top, *rest = _MARK.split(text)
    title, _, notes = top.strip().partition("\n")
    parts = {"what": title[2:].strip() if title.startswith("# ") else "", "notes": notes.strip()}
    for name, label in LISTED.items():
        if line := re.search(rf"^[-*] {label}:(.*)\n?", parts["notes"], re.M):
            parts[f"listed {name}"] = line[1].strip()
            parts["notes"] = parts["notes"].replace(line[0], "", 1)
    for name, content in zip(rest[::2], rest[1::2], strict=True):
        parts[name] = content.strip().removeprefix(HEADINGS[name]).strip()
    return parts | {name: ", ".join(payloads.texts(matter.get(k))) for name, k in MATTER.items()}


def _digest(part: str) -> str:
    # Editors and Git change spacing on their own, which is no edit.
    return payloads.digest(part.split())[:10] if part.strip() else ""


def dump(record: LogRecord, matter: dict[str, Any], text: str) -> str:
    parts = _parts(matter, text)
    # Text that the page already gives exactly is not written twice.
    shown = [
        n for n in ("what", "why", "body") if parts.get(n) and parts[n] == record.fields.get(n)
    ]
    return json.dumps(
        {
            "id": record.id,
            "status": record.status,
            "links": record.links,
            "fields": {name: value for name, value in record.fields.items() if name not in shown},
            "shown": shown,
            "escaped": True,
            "links_escaped": True,
            "seen": {name: digest for name, part in parts.items() if (digest := _digest(part))},
        }
    )


@dataclass
class Export:
    kept: dict[str, Any]
    parts: dict[str, str]

    def edited(self, name: str) -> bool:
        return bool(self.kept["seen"].get(name, "") != _digest(self.parts.get(name, "")))

    def written(self, name: str) -> str:
        """A part as its author meant it. Version 0.1.0 escaped nothing."""
        part = self.parts.get(name, "")
        if name in MATTER or not self.kept.get("escaped"):
            return part
        return unescaped(part, links=bool(self.kept.get("links_escaped")))

    def restore(self, record: LogRecord) -> None:
        """Turns the record as read from the page into the exported one, but for any edits."""
        loose, fields = record.fields, dict(self.kept["fields"])
        for name in ("what", "why", "body", "confidence", "review_on"):
            if self.edited(name) or name in self.kept["shown"]:
                fields[name] = self.written(name)
        for name in ("owner", "tags", "domain"):
            if self.edited(name):
                fields[name] = loose.get(name, [] if name == "tags" else "")
        if self.edited("alternatives"):
            lines = self.written("alternatives").split("\n")
            fields["alternatives"] = [x[item.end() :] for x in lines if (item := ITEM.match(x))]
        if self.edited("what") and not fields["what"]:
            fields["what"] = loose["what"]
        # With a marker gone, or text outside the marked parts, only the whole page loses nothing.
        if "why" not in self.parts:
            fields["why"] = loose["why"]
        if "why" not in self.parts or self.edited("notes"):
            fields["body"] = loose["body"]
        if self.edited("why"):
            fields["why"] = fields["why"][: limits.WHY_CHARS]
        record.fields = {"source_ref": record.where, "timestamp": ""} | fields
        record.status = self.kept["status"]
        record.links = {kind: list(ids) for kind, ids in self.kept["links"].items()}
        # Someone who copies a file to start a new record removes or changes its id.
        if record.id == payloads.text(self.kept["id"]):
            record.id = self.kept["id"]


def load(page: Outline) -> Export | None:
    """None unless the page is our own export, with its data intact."""
    try:
        kept = payloads.parse(page.matter["irp_exact"])
        list(payloads.walk(kept))
        sound = (
            kept["status"] in get_args(LogStatus)
            and isinstance(kept["id"], str)
            and isinstance(kept["shown"], list)
            and isinstance(kept["seen"], dict)
            and all(isinstance(kept["fields"].get(n, ""), str) for n in ("what", "why"))
            and ("what" in kept["fields"] or "what" in kept["shown"])
            and all(
                kind in LINKS and isinstance(ids, list) and all(isinstance(i, str) for i in ids)
                for kind, ids in kept["links"].items()
            )
        )
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, BadInput):
        return None
    if not sound:
        return None
    export = Export(kept, _parts(page.matter, page.text))
    _take_listed_edits(export, page)
    return export


def _take_listed_edits(export: Export, page: Outline) -> None:
    """Of the two places that hold a value, the one that was edited wins, or the front matter."""
    for name, label in LISTED.items():
        listed = f"listed {name}"
        if export.parts.get(listed) and export.edited(listed) and not export.edited(name):
            export.parts[name] = page.labels[label.lower()] = export.written(listed)
        elif label.lower() in page.labels:
            page.labels[label.lower()] = export.parts[name]
