"""Decisions as Markdown: one readable file, and a digest for an agent's instructions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from decisions.errors import BadInput
from decisions.imports.formats.markdown import EVERY_MARK, escaped
from decisions.imports.formats.records import LogRecord
from decisions.ledger.payloads import WHERE_DECIDED_ROW, texts, where_decided

LABELS = {
    "in_force": "In force",
    "proposed": "Waiting for a decision",
    "rejected": "Rejected",
    "superseded": "Replaced",
    "retired": "Retired",
    "done": "Done",
}
_LINKS = {
    "superseded_by": "Replaced by",
    "supersedes": "Replaces",
    "amends": "Amends",
    "rests_on": "Rests on",
}
DIGEST_ADVICE = (
    "Follow these. If a task conflicts with one, say so and cite its id before going on."
)
_DIGEST_REASON_CHARS = 240

_ANY_STATUS = "|".join(LABELS.values())
_EXPORTS = {
    "Markdown export": re.compile(
        rf"\A\s*# Decisions of .*\n\s*## .*\n\s*\*\*(?:{_ANY_STATUS})\*\* · "
    ),
    "digest": re.compile(rf"(?m)^#+ Decisions in force for .*\n\s*{re.escape(DIGEST_ADVICE)}"),
}


def inline(text: str) -> str:
    """User text on one line, with all Markdown escaped, for a heading, a list or a table."""
    return escaped(" ".join(text.split()), EVERY_MARK)


def _quoted(text: str) -> str:
    """The author's Markdown as a block quote, which contains any unclosed code fence."""
    return "\n".join(f"> {line}".rstrip() for line in escaped(text).splitlines())


def chunks(name: str, records: Iterable[LogRecord], left_out: str = "") -> Iterator[bytes]:
    yield f"# Decisions of {inline(name)}\n".encode()
    for record in records:
        yield "".join(f"\n{block}\n" for block in _blocks(record)).encode()
    if left_out:
        yield f"\n---\n\nThis file leaves out {left_out}, which ledger.jsonl holds.\n".encode()


def _blocks(record: LogRecord) -> Iterator[str]:
    fields, title = record.fields, inline(record.fields["what"]) or "Untitled"
    yield f"## {title}" if record.status in ("in_force", "proposed") else f"## ~~{title}~~"
    facts = [
        record.id,
        fields["timestamp"] or "Date unknown",
        fields.get("owner"),
        fields.get("domain"),
    ]
    yield " · ".join([f"**{LABELS[record.status]}**", *map(inline, filter(None, facts))])
    lists = {label: record.links.get(kind) for kind, label in _LINKS.items()}
    lists |= {"Tags": fields.get("tags"), "Turned down": fields.get("alternatives")}
    lists[WHERE_DECIDED_ROW] = texts(where_decided(fields))
    if rows := [
        f"- {label}: {inline(', '.join(items))}" for label, items in lists.items() if items
    ]:
        yield "\n".join(rows)
    yield from (_quoted(fields[name]) for name in ("why", "body") if fields.get(name))


def digest(name: str, records: Iterable[LogRecord]) -> bytes:
    by_domain = defaultdict(list)
    for record in (record for record in records if record.status == "in_force"):
        why = " ".join(record.fields["why"].split())
        why = why if len(why) <= _DIGEST_REASON_CHARS else f"{why[:_DIGEST_REASON_CHARS]}…"
        line = f"- **{inline(record.fields['what'])}** ({inline(record.id)}) {inline(why)}"
        by_domain[record.fields.get("domain") or "General"].append(line.rstrip())
    blocks = [
        f"# Decisions in force for {inline(name)}",
        DIGEST_ADVICE,
    ]
    for domain, lines in sorted(by_domain.items()):
        blocks += [f"## {inline(domain)}", "\n".join(lines)]
    return ("\n\n".join(blocks) + "\n").encode()


def reject_own_export(text: str) -> None:
    """Our Markdown exports leave out too much to be imported again."""
    for name, opening in _EXPORTS.items():
        if opening.search(text):
            raise BadInput(
                f"This is irp-web's own {name}, which is for reading and cannot be imported. "
                "Export the project as ledger.jsonl, Excel, CSV or a MADR folder, and import that."
            )
