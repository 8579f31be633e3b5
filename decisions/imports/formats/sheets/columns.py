"""The fields that a column can hold, and how headers are mapped to them."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from decisions.imports.formats import vocabulary
from decisions.imports.formats.records import Ambiguous, Column, LogStatus
from decisions.imports.formats.statuses import LABELS, parse_status
from decisions.ledger.payloads import PLAN_TYPES, WHERE_DECIDED, WHERE_DECIDED_ROW

# The `header_score` of a row that names the decision's text and one other field.
MIN_HEADER_SCORE = 3
_SAMPLED_CELLS = 200
_STATUS_WORDS = 3  # a longer cell only starts like a status
_YES, _NO, _APPROVAL = (
    set(map(vocabulary.folded, vocabulary.words("grammar", key)))
    for key in ("yes", "no", "approval")
)

Kind = Literal["text", "date", "words", "phrases", "link", "special"]


def _holds_statuses(header: str, cells: list[str]) -> bool:
    """Whether a column holds the status under another header, such as "Approved?"."""
    filled = [cell for cell in cells if cell.strip()][:_SAMPLED_CELLS]
    is_asked = _yes_no_meanings(header) is not None
    known = sum(
        (is_asked and _yes_or_no(cell) is not None)
        or (len(cell.split()) <= _STATUS_WORDS and parse_status(cell) is not None)
        for cell in filled
    )
    return 2 * known > len(filled)


def answers_as_statuses(header: str, cells: set[str]) -> dict[str, str]:
    """The status that each yes, no or blank stands for, under a header that asks for one."""
    meanings = _yes_no_meanings(header)
    answers = {cell: answer for cell in cells if (answer := _yes_or_no(cell)) is not None}
    if meanings is None or not answers:
        return {}
    yes, no, blank = (LABELS[status] for status in meanings)
    return {"": blank} | {cell: yes if answer else no for cell, answer in answers.items()}


def _yes_no_meanings(header: str) -> tuple[LogStatus, LogStatus, LogStatus] | None:
    """The statuses for yes, no and a blank. None for a header such as "Implemented?"."""
    words = re.findall(r"[^\W\d_]+", vocabulary.folded(header[:200]))
    asked = " ".join(w for w in words if w not in ("is", "was", "y", "n", "yes", "no"))
    if asked in _APPROVAL:
        return "in_force", "rejected", "proposed"
    if asked in ("active", "current", "in force"):
        return "in_force", "retired", "proposed"
    status = parse_status(asked) if " " not in asked else None
    if status == "rejected" or status == "retired" or status == "superseded":
        return status, "in_force", "in_force"
    return None


def _yes_or_no(cell: str) -> bool | None:
    word = vocabulary.folded(cell[:20]).strip(" .!\ufe0f")
    return True if word in _YES else False if word in _NO else None


class Field(NamedTuple):
    name: str
    label: str  # also its header in an export
    kind: Kind
    width: int  # in an export; 0 leaves it out
    headers: str = ""  # others that people use, the likeliest first


# fmt: off
ALL_FIELDS = (
    Field("id", "ID", "special", 22, "decision id, uid, ref, reference, decision number, decision no, key, number, no, #"),  # noqa: E501
    Field("what", "Decision", "text", 60),  # see _WHAT_HEADERS
    Field("status", "Status", "special", 13, "decision status, state"),
    Field("superseded_by", "Replaced by", "link", 22, "superseded by, superceded by"),
    Field("timestamp", "Date", "date", 12, "decision date, date decided, decided on, decided at, date of decision, date made, date approved, approval date, approved on, approved at, agreed on, date agreed, made on, decided, timestamp, ts, date raised, when, meeting date, date logged, logged on, created, created time, created at, created on, date created"),  # noqa: E501
    Field("why", "Rationale", "text", 60, "reason, why, reasoning, justification, decision rationale, context, background"),  # noqa: E501
    Field("owner", "Owner", "text", 18, "decision owner, decision maker, decider, decided by, made by, approved by, approver, who, who decided, dri, directly responsible individual, accountable, responsible, decision lead, lead"),  # noqa: E501
    Field("domain", "Domain", "text", 16, "category, decision area, area, product area, workstream, team, squad, department"),  # noqa: E501
    Field("tags", "Tags", "words", 22, "label, keyword"),
    Field("confidence", "Confidence", "text", 12),
    Field("review_on", "Review date", "date", 12, "review on, review by, next review, revisit on"),
    Field("alternatives", "Alternatives", "phrases", 36, "alternatives considered, options considered, possible options, other options, option"),  # noqa: E501
    Field("supersedes", "Supersedes", "link", 22, "supercedes, replaces"),
    Field("amends", "Amends", "link", 22),
    Field("rests_on", "Rests on", "link", 22),
    Field("body", "Body", "text", 60, "full text"),
    Field("other", "Other fields", "special", 30),
    Field("row_type", "Row type", "special", 0, "raid type, raid, raid category, entry type, item type, type"),  # noqa: E501
    Field("due", "Due", "date", 0, "due date, due on, deadline, target date"),
    Field("capacity_days", "Capacity", "special", 0, "capacity in days"),
    Field("priority", "Priority", "special", 0, "moscow, moscow priority"),
    Field("category", "Requirement category", "special", 0),
    Field("effort_days", "Effort", "special", 0, "effort in days, estimate, estimated days, days"),
    Field("milestone", "Milestone", "special", 0, "release"),
    Field("serves", "Serves", "special", 0, "requirement, requirement id, implements"),
    Field("depends_on", "Depends on", "special", 0, "dependencies, dependency, blocked by, predecessor"),  # noqa: E501
    Field("files", "Files", "special", 0, "paths, resources"),
)
# It is a row of the context, so an export writes it as it does any other such row.
_IMPORTED = (*ALL_FIELDS, Field(WHERE_DECIDED, WHERE_DECIDED_ROW, "special", 0, "decided in, decision link, discussion link, meeting link, slack thread, slack link, thread"))  # noqa: E501
# fmt: on
FIELDS: dict[str, str] = {field.name: field.label for field in _IMPORTED}
KINDS: dict[str, Kind] = {field.name: field.kind for field in ALL_FIELDS}
EXPORTED = [field for field in ALL_FIELDS if field.width]
# What the "Other fields" column carries, as JSON. Nothing here can change what is in force.
OTHER_FIELDS = ("context", "limits", "confirmed_by", "source_ref")
# An earlier line wins. Two headers from one line are ambiguous.
_WHAT_HEADERS = (
    "decision, decision made, decision taken, decision description, decision statement, what",
    "title, outcome, decision title, decision name, decision summary, decision outcome",
    "chosen option, selected option, option chosen, chosen solution, agreed solution",
    "name, summary, description",
    "solution, proposed solution, potential solution",
    "task",
)
_SAMPLE_CHARS = 80
_REPEAT = re.compile(r" \(\d+\)$")
# Where the language files keep each field's headers, and the rank of the first.
_TRANSLATED = (
    ("columns", "title", "what", 10),
    ("columns", "what", "what", 0),
    *(("columns", name, name, 20) for name in ("id", "why", "owner", "domain", "review_on")),
    *(("labels", name, name, 20) for name in ("status", "tags")),
    *(("links", name, name, 20) for name in ("superseded_by", "supersedes")),
    ("labels", "date", "timestamp", 20),
    ("labels", "context", "why", 30),
    ("labels", "deciders", "owner", 30),
    ("labels", "options", "alternatives", 20),
)


def _key(header: str) -> str:
    """Without case, punctuation, a remark in brackets or a plural."""
    words = re.findall(r"[^\W_]+", re.sub(r"\(.*?\)", "", vocabulary.folded(header[:200])))
    return "".join(word.removesuffix("s") for word in words) or header.strip()


def _translated() -> dict[str, tuple[str, int]]:
    """Headers in other languages. Each ranks below the English ones of its kind."""
    known: dict[str, tuple[str, int]] = {}
    for table, key, field, rank in _TRANSLATED:
        for words in vocabulary.lists(table, key):
            known |= {_key(w): (field, rank + n) for n, w in enumerate(words) if "…" not in w}
    return known


def _known() -> dict[str, tuple[str, int]]:
    known = {
        _key(header): (field.name, rank)
        for field in _IMPORTED
        # Backwards, so that a name which repeats the label does not take the label's rank away.
        for rank, header in [*enumerate([field.label, *field.headers.split(", "), field.name])][
            ::-1
        ]
        # These two field names are misleading as headers: "Category" is usually the domain.
        if header and (header != field.name or header not in ("other", "category"))
    }
    for rank, line in enumerate(_WHAT_HEADERS):
        known |= {_key(header): ("what", rank) for header in line.split(", ")}
    return _translated() | known


_KNOWN = _known()


def header_score(cells: list[str], chosen: Mapping[str, str]) -> int:
    """How much a row looks like a header: the fields it names, with `what` counting twice."""
    named = {_plain(header): field for header, field in chosen.items() if field}
    fields = {named.get(_plain(cell)) or _guess(cell)[0] for cell in cells if cell} - {""}
    return len(fields) + ("what" in fields)


def _plain(header: str) -> str:
    return " ".join(header.casefold().split())


def _guess(header: str) -> tuple[str, int]:
    return _KNOWN.get(_key(header), ("", 0))


def map_columns(
    headers: list[str],
    rows: list[list[str]],
    chosen: Mapping[str, str],
    defaults: Mapping[str, str] | None = None,
) -> list[Column]:
    """The user's choices come first, then the source's `defaults`, then guesses."""
    samples = (next((row[n] for row in rows if row[n].strip()), "") for n in range(len(headers)))
    columns = [Column(h, "", s[:_SAMPLE_CHARS]) for h, s in zip(headers, samples, strict=True)]
    assigned, problems = _apply_choices(chosen, columns)
    _apply_defaults(defaults or {}, columns, assigned)
    taken = {column.field for column in columns}
    guesses = sorted(
        (not column.sample, _guess(column.header)[1], n)
        for n, column in enumerate(columns)
        if n not in assigned
    )
    text_candidates = []
    for empty, rank, n in guesses:
        field = _guess(headers[n])[0]
        if field == "what" and field not in taken:
            text_candidates.append(((empty, rank), n))
        elif field and field not in taken:
            columns[n].field = field
            taken.add(field)
    for n, column in enumerate(columns):
        if n not in assigned and not column.field and is_category(column.header):
            column.field = "" if "category" in taken else "category"
    _repeat_tags(columns, assigned)
    if "what" not in taken and (own := _plan_text(columns, assigned, text_candidates)):
        own.field = "what"
    elif "what" not in taken:
        rivals = [n for rank, n in text_candidates if rank == text_candidates[0][0]]
        if len(rivals) == 1 and _holds_verdicts([row[rivals[0]] for row in rows]):
            rivals = [n for _, n in text_candidates]
        if len(rivals) != 1:
            problems.append(_question([headers[n] for n in rivals], headers))
        else:
            columns[rivals[0]].field = "what"
    if "status" not in taken:
        _find_status(columns, rows, assigned)
    if problems:
        refusal = Ambiguous(" ".join(map(str, problems)), columns)
        raise refusal.on_pages(" ".join(problem.page_text() for problem in problems))
    return columns


def _find_status(columns: list[Column], rows: list[list[str]], assigned: set[int]) -> None:
    for n, column in enumerate(columns):
        is_free = n not in assigned and not column.field
        if is_free and _holds_statuses(column.header, [row[n] for row in rows]):
            column.field = "status"
            return


def _apply_defaults(defaults: Mapping[str, str], columns: list[Column], assigned: set[int]) -> None:
    taken = {column.field for column in columns} - {""}
    for n, column in enumerate(columns):
        if n not in assigned and column.header in defaults and defaults[column.header] not in taken:
            column.field = defaults[column.header]
            assigned.add(n)


def _repeat_tags(columns: list[Column], assigned: set[int]) -> None:
    tagged = {column.header for column in columns if column.field == "tags"}
    for n, column in enumerate(columns):
        if n not in assigned and _REPEAT.sub("", column.header) in tagged:
            column.field = "tags"  # Jira gives each label a column of its own


def names_field(header: str, field: str) -> bool:
    return _guess(header)[0] == field


def is_category(header: str) -> bool:
    return _key(header) == "category"


def type_named(text: str) -> str:
    """The type of plan entry that a header or a Type cell names, if any."""
    return key if (key := _key(text)) in PLAN_TYPES else ""


def _plan_text(
    columns: list[Column], assigned: set[int], text_candidates: list[tuple[tuple[bool, int], int]]
) -> Column | None:
    """The column headed Task, Requirement or Milestone, where it holds the text and not a link."""
    named = {type_named(c.header): n for n, c in enumerate(columns) if n not in assigned}
    own = next((named[type] for type in reversed(PLAN_TYPES) if type in named), None)
    if own is None:
        return None
    typed = any(column.field == "row_type" and type_named(column.sample) for column in columns)
    outranked = any(typed or rank == 0 or n < own for (_, rank), n in text_candidates if n != own)
    return None if outranked else columns[own]


def _apply_choices(
    chosen: Mapping[str, str], columns: list[Column]
) -> tuple[set[int], list[Ambiguous]]:
    """Returns the indexes of the chosen columns, and any problems. Valid choices still apply."""
    places = {_plain(column.header): n for n, column in enumerate(columns)}
    assigned, problems = set(), []
    for header, name in chosen.items():
        if (n := places.get(_plain(header))) is None:
            listed = _listed([column.header for column in columns])
            problems.append(Ambiguous(f"No column is headed '{header}'. The headers are {listed}."))
            continue
        column, field = columns[n], name if name in FIELDS else _guess(name)[0]
        rival = next((c for c in columns if c.field == field and c is not column), None)
        if name and not field:
            column.problem = f"'{name}' is not a field."
            problems.append(
                Ambiguous(f"{column.problem} For '{header}', use one of: {', '.join(FIELDS)}.")
            )
        elif rival and field not in ("", "tags"):
            column.problem = f"'{rival.header}' is also set to {FIELDS[field]}: change one of them."
            problems.append(
                Ambiguous(
                    f"Both '{rival.header}' and '{header}' are set to {field}.",
                    hint=f'Keep one as it is with --column "{header}=".',
                )
            )
        column.field = field
        assigned.add(n)
    return assigned, problems


def _holds_verdicts(cells: list[str]) -> bool:
    """Some logs put "Approved" under Decision, and the decision under Title."""
    filled = [cell.strip().casefold() for cell in cells[:50] if cell.strip()]
    return bool(filled) and all(
        cell in ("yes", "no", "go", "no go") or (len(cell.split()) < 3 and parse_status(cell))
        for cell in filled
    )


def _question(rivals: list[str], headers: list[str]) -> Ambiguous:
    cause = (
        f"More than one column could hold the decision: {_listed(rivals)}."
        if rivals
        else f"No column is known to hold the decision. The headers are {_listed(headers)}."
    )
    return Ambiguous(cause, hint='Name it with --column "HEADER=what".')


def _listed(headers: list[str]) -> str:
    return ", ".join(f"'{header[:40]}'" for header in headers[:30])


PLAN_COLUMNS = [field for field in ALL_FIELDS if not field.width]


def exported_fields(headers: list[str]) -> dict[str, str]:
    """The field of each column in our own export, so an extra column is never guessed at."""
    has_plan = PLAN_COLUMNS[0].label in headers
    ours = {field.label: field.name for field in (ALL_FIELDS if has_plan else EXPORTED)}
    return {header: ours.get(header, "") for header in headers}
