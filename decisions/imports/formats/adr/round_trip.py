"""Lets our own ADR export be imported again exactly, and detects edits made to it.

The front matter holds the record as JSON, with a digest of each visible part. A part whose digest
no longer matches was edited, and is read from the page instead.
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
# log4brains reads these from a list below the title, so the export repeats them there.
LISTED = {"status": "Status", "date": "Date", "owner": "Deciders", "tags": "Tags"}
_MARK = re.compile(r"^<!-- irp:(why|alternatives|body) -->[ \t]*$", re.M)


def section(name: str, text: str) -> str:
    safe_text = escaped(payloads.text(text.replace("\r\n", "\n").replace("\r", "\n")))
    return f"<!-- irp:{name} -->\n{HEADINGS[name]}\n\n{safe_text}"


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
    # Editors and Git change spacing on their own, which does not count as an edit.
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
    """The JSON stored in an exported page, and the page's visible parts as they are now."""

    stored: dict[str, Any]
    parts: dict[str, str]

    def edited(self, name: str) -> bool:
        return bool(self.stored["seen"].get(name, "") != _digest(self.parts.get(name, "")))

    def unescaped_part(self, name: str) -> str:
        """A part without our Markdown escapes. The earliest exports have none."""
        part = self.parts.get(name, "")
        if name in MATTER or not self.stored.get("escaped"):
            return part
        return unescaped(part, links=bool(self.stored.get("links_escaped")))

    def restore(self, record: LogRecord) -> None:
        """Replaces the parsed record with the exported one, keeping any edits."""
        parsed, fields = record.fields, dict(self.stored["fields"])
        for name in ("what", "why", "body", "confidence", "review_on"):
            if self.edited(name) or name in self.stored["shown"]:
                fields[name] = self.unescaped_part(name)
        for name in ("owner", "tags", "domain"):
            if self.edited(name):
                fields[name] = parsed.get(name, [] if name == "tags" else "")
        if self.edited("alternatives"):
            lines = self.unescaped_part("alternatives").split("\n")
            fields["alternatives"] = [x[item.end() :] for x in lines if (item := ITEM.match(x))]
        if self.edited("what") and not fields["what"]:
            fields["what"] = parsed["what"]
        # If a marker is gone or text was added outside the markers, keep the whole page.
        if "why" not in self.parts:
            fields["why"] = parsed["why"]
        if "why" not in self.parts or self.edited("notes"):
            fields["body"] = parsed["body"]
        if self.edited("why"):
            fields["why"] = fields["why"][: limits.WHY_CHARS]
        record.fields = {"source_ref": record.where, "timestamp": ""} | fields
        record.status, record.is_exported = self.stored["status"], True
        record.links = {kind: list(ids) for kind, ids in self.stored["links"].items()}
        # Someone who copies a file to start a new record removes or changes its id.
        if record.id == payloads.text(self.stored["id"]):
            record.id = self.stored["id"]


def load(page: Outline) -> Export | None:
    """None unless the page is our own export, with its data intact."""
    try:
        stored = payloads.parse(page.matter["irp_exact"])
        list(payloads.walk(stored))
        is_valid = (
            stored["status"] in get_args(LogStatus)
            and isinstance(stored["id"], str)
            and isinstance(stored["shown"], list)
            and isinstance(stored["seen"], dict)
            and all(isinstance(stored["fields"].get(n, ""), str) for n in ("what", "why"))
            and ("what" in stored["fields"] or "what" in stored["shown"])
            and all(
                kind in LINKS and isinstance(ids, list) and all(isinstance(i, str) for i in ids)
                for kind, ids in stored["links"].items()
            )
        )
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, BadInput):
        return None
    if not is_valid:
        return None
    export = Export(stored, _parts(page.matter, page.text))
    _take_listed_edits(export, page)
    return export


def _take_listed_edits(export: Export, page: Outline) -> None:
    """A value is in the front matter and the list. The list wins if it alone was edited."""
    for name, label in LISTED.items():
        listed = f"listed {name}"
        if export.parts.get(listed) and export.edited(listed) and not export.edited(name):
            export.parts[name] = page.labels[label.lower()] = export.unescaped_part(listed)
        elif label.lower() in page.labels:
            page.labels[label.lower()] = export.parts[name]
