"""One conflict as a Markdown file."""

from conflicts.kinds import KINDS
from conflicts.models import Conflict, Evidence
from decisions.exports.markdown import inline
from decisions.imports.formats.markdown import TABLE_CELL, escaped


def file_name(conflict: Conflict) -> str:
    found = conflict.created_at.astimezone(conflict.project.zone)
    return f"{conflict.name}_{found:%Y-%m-%d_%H%M}.md"


def next_step(conflict: Conflict, evidence: list[Evidence]) -> str:
    return f"{KINDS[conflict.kind].next_step} {by_authority(conflict, evidence)}".strip()


def by_authority(conflict: Conflict, evidence: list[Evidence]) -> str:
    """Suggest the document with the highest authority. It is only a hint, and decides nothing."""
    ranked = {
        int(row.document.authority): row.document.path
        for row in evidence
        if row.document and row.document.authority.isdecimal() and len(row.document.authority) < 9
    }
    if len(ranked) > 1 and conflict.kind != "underspecified":
        return f"By authority, {ranked[min(ranked)]} is a candidate to supersede."
    return ""


def _cell(text: str) -> str:
    """The text verbatim, escaping only what would end the cell or become HTML or an image."""
    return escaped(" ".join(text.splitlines()), TABLE_CELL)


def _source(row: Evidence) -> str:
    notes = (
        [f"authority {inline(row.document.authority)}"]
        if row.document and row.document.authority
        else []
    )
    notes += ["since edited out"] if row.document and not row.line else []
    # Nothing can be escaped in a code span, so what could end it is replaced.
    source = " ".join(row.source.splitlines()).replace("`", "'").replace("\\", "/")
    source = source.replace("|", r"\|")
    return " · ".join([f"`{source}`", *notes])


def report_of(conflict: Conflict) -> str:
    evidence = list(conflict.evidence.select_related("document"))
    tags = [tag for row in evidence if row.document for tag in row.document.tags] or [
        conflict.domain
    ]
    title = (
        conflict.subject
        or " ".join(conflict.matched_on[:4]).capitalize()
        or KINDS[conflict.kind].name
    )
    tagged = inline(", ".join(dict.fromkeys(tags))) or "none"
    table = [
        "| Position | Verbatim quote | Source |",
        "|:--:|---|---|",
        *(f'| **{row.position}** | "{_cell(row.quote)}" | {_source(row)} |' for row in evidence),
    ]
    blocks = [
        f"# {conflict.name} · {inline(title)}",
        f"**Type** {conflict.kind} · **Severity** {conflict.severity}"
        f" · **Status** {conflict.status} · **Tags** {tagged}",
        f"> **Judgment question** — {inline(conflict.question)}",
        "\n".join(table),
        f"**Proposal** — {inline(next_step(conflict, evidence))}",
    ]
    return "\n\n".join(blocks) + "\n"
