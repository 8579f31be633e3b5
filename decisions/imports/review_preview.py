"""What the preview shows of a `Review`: each record's doubts, and the inputs that correct it."""

from collections.abc import Iterator
from typing import Any

from decisions.imports.formats.records import Doubt
from decisions.imports.formats.statuses import LABELS
from decisions.imports.review import NO, STATUS_DOUBTS, YES, Review
from decisions.ledger import payloads
from decisions.models import Status

PAGE = 25
_MAX_DOUBTS = 10  # of one record, or of the file
_MAX_LINKS = 20
_MAX_CHARS = 300
_MAX_NAME_CHARS = 1000
_LINK_LABELS = {
    "supersedes": "Replaces",
    "superseded_by": "Is replaced by",
    "amends": "Amends",
    "rests_on": "Rests on",
}
Row = dict[str, Any]


def _line(text: str) -> str:
    words = " ".join(payloads.text(text[: 2 * _MAX_CHARS]).split())
    return words if len(words) <= _MAX_CHARS else f"{words[:_MAX_CHARS]}…"


def doubts_row(doubts: list[Doubt]) -> Row:
    listed = [
        {"message": _line(d.message), "source": _line(d.source)} for d in doubts[:_MAX_DOUBTS]
    ]
    return {"doubts": listed, "unlisted_doubts": len(doubts) - len(listed)}


def review_listings(review: Review, view: dict[str, Any], added: list[Row]) -> Row:
    """The doubtful and the corrected records. Each row of `added` gains its record's inputs."""
    # A correction that could not be used must be seen, so it goes first.
    faulty = {name.partition(":")[0] for name in review.problems}
    first = [n for n in sorted(review.changed) if review.keys[n] in faulty]
    doubtful = [n for n, record in enumerate(review.corrected) if record.doubts]
    doubtful = list(dict.fromkeys(first + doubtful))
    lists = {"doubtful": doubtful, "corrected": sorted(review.changed - set(doubtful))}
    pages, shown = {}, set[int]()
    for name, positions in lists.items():
        start = view.get(f"{name}_from", 0)
        start = start if start < len(positions) and not faulty else 0
        end = min(start + PAGE, len(positions))
        shown.update(positions[start:end])
        pages[name] = {
            "rows": [_row(review, n) for n in positions[start:end]],
            "count": len(positions),
            "first": start + 1,
            "last": end,
            "previous": max(0, start - PAGE) if start else None,
            "next": end if end < len(positions) else None,
        }
    for row in added:
        if (n := review.position_of(row["where"])) is not None:
            row["key"] = review.keys[n]
            row["inputs"] = [] if n in shown else list(_inputs(review, n))
            shown.add(n)
    return pages | {"file": doubts_row(review.log.doubts), "has_bad_correction": bool(faulty)}


def _row(review: Review, n: int) -> Row:
    record, is_left_out = review.corrected[n], n in review.left_out
    status = record.status
    if status == "in_force" and review.name(n, "status") not in review.corrections:
        status = "superseded" if review.status_as_read(n) == "superseded" else status
    if status == "in_force" and review.gains_a_successor(n):
        status = "superseded"
    return {
        "key": review.keys[n],
        "what": _line(record.fields["what"]),
        "where": _line(record.where),
        "status": "undone" if is_left_out else status,
        "label": "Left out" if is_left_out else str(Status(status).label),
        "inputs": list(_inputs(review, n)),
        **doubts_row(record.doubts),
    }


def _inputs(review: Review, n: int) -> Iterator[Row]:
    """Posting an input's `default` removes its correction. `is_asked` keeps it in view."""
    read = review.records[n]
    doubted = {doubt.field for doubt in review.corrected[n].doubts}

    def described(field: str, label: str, default: str = "", **more: Any) -> Row:
        name = review.name(n, field)
        value, problem = review.corrections.get(name, default), review.problems.get(name, "")
        row = {"name": name, "field": field, "label": label, "default": default, "value": value}
        is_asked = more.pop("is_asked", field in doubted) or value != default
        return row | {"problem": problem, "is_asked": is_asked} | more

    # A title that does not fit is not offered, or an edit would save it cut short.
    title = _line(read.fields["what"])
    yield described("title", "Title", title * (len(title) <= _MAX_CHARS), placeholder=title)
    day = _line(read.fields.get("timestamp", ""))
    yield described("date", "Date", day, placeholder="Year-month-day")
    if "type" not in read.fields:
        doubts = [doubt for doubt in read.doubts if doubt.field in STATUS_DOUBTS]
        suggested = {doubt.suggestion for doubt in doubts}
        options = [["", "Not sure"]] if doubts else []
        options += [[s, label + " (suggested)" * (s in suggested)] for s, label in LABELS.items()]
        is_asked = not doubted.isdisjoint(STATUS_DOUBTS)
        default = "" if doubts else review.status_as_read(n)
        yield described("status", "Status", default, options=options, is_asked=is_asked)
    yield from _link_inputs(review, n)
    yield described("new_kind", "Add a link", "supersedes", options=list(_LINK_LABELS.items()))
    yield described("new_link", "The other record", placeholder="Its title, id or place")
    if checkable := review.checkable(n):
        is_asked = any(doubt in review.corrected[n].doubts for doubt in checkable)
        yield described("checked", "It is right as it is", is_checkbox=True, is_asked=is_asked)
    is_asked = "record" in doubted
    yield described("left_out", "Leave it out", is_checkbox=True, is_asked=is_asked)


def _link_inputs(review: Review, n: int) -> Iterator[Row]:
    for link in review.links(n)[:_MAX_LINKS]:
        if len(name := str(link)) > _MAX_NAME_CHARS:
            continue
        is_own = link.source == review.keys[n]
        verb = _LINK_LABELS[link.kind]
        other = _line(review.title_of(link.target if is_own else link.source))
        if is_own:
            label = f"{verb} “{other}”"
        elif link.kind == "supersedes":
            label = f"{_LINK_LABELS['superseded_by']} “{other}”"
        else:
            label = f"“{other}” {verb.lower()} it"
        answer = review.answer(link)
        options = [["", "Not sure: no link for now"]] * (not answer) + [[YES, "Yes"], [NO, "No"]]
        row = {"name": name, "field": "link", "label": label, "default": "", "value": answer}
        yield row | {"options": options, "is_asked": not answer or name in review.corrections}
