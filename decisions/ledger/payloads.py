"""An entry's JSON: reading it as other tools write it, and writing it so that they can read it."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from decisions import limits
from decisions.errors import BadInput, TooLarge

Fields = dict[str, Any]

VERDICT_SOURCE = "judgment"  # the `source` of every entry that a verdict writes
AGENT_SOURCE = "mcp"  # the `source` of a proposal that an agent made
PLAN_TYPES = ("milestone", "requirement", "task")
TYPES = ("decision", "proposal", "note", "retirement", *PLAN_TYPES)
LINK_FIELDS = (
    "supersedes",
    "would_supersede",
    "amends",
    "rests_on",
    "about",
    "accepts",
    "rejects",
    "reinstates",
    "successor",
    "serves",
    "depends_on",
    "milestone",
    "completes",
)
# Edits, the entry types that change an earlier entry's fields, with the link kind of each.
EDIT_LINKS = {"correction": "corrects", "review": "reviews"}
# An edit must name this schema, since other tools may use the same types for other things.
EDIT_SCHEMA = "irp-web/mend/1"  # stored in ledgers, so it never changes
UNDO_SCHEMA = "irp-web/undo/1"
SIGN_OFF_SCHEMA = "irp-web/sign-off/1"
# The fields that an approval covers. Changing one of them resets all approvals.
WORDING = ("what", "why", "alternatives", "limits", "body")
SIGN_OFF_TYPES = ("approvers", "approval")
SIGN_OFF_LINK = "signs_off"
# Stored as a key of `context`, because a new top-level field could clash with a custom one.
WHERE_DECIDED = "where_decided"
WHERE_DECIDED_ROW = "Where it was decided"
_OLDER_NAMES = {"what": "decision", "why": "reasoning"}
# No database or page can hold these.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# irp-capture splits lines at the first three; UTF-8 cannot carry the rest.
_ESCAPED = re.compile("[\u0085\u2028\u2029\ud800-\udfff]")


def _finite(digits: str) -> float | None:
    return number if math.isfinite(number := float(digits)) else None


_decoder = json.JSONDecoder(parse_constant=lambda name: None, parse_float=_finite)
_encode = json.JSONEncoder(ensure_ascii=False).encode
_encode_sorted = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def parse(payload: str) -> Any:
    """Numbers that JSON cannot express, such as NaN, are read as null."""
    return _decoder.decode(payload)


def one_line(payload: str) -> str:
    """Escapes the characters that would split the JSON line or cannot be encoded."""
    if payload.isascii():
        return payload
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", payload)


def dump(value: Any) -> str:
    return one_line(_encode(value))


def digest(value: Any) -> str:
    """Equal for equal JSON values, whatever their spacing or order of keys."""
    return hashlib.sha256(_encode_sorted(value).encode()).hexdigest()[:32]


def walk(value: Any, depth: int = 1) -> Iterator[Any]:
    """Every key and plain value inside `value`. Refuses nesting past the limit."""
    if not isinstance(value, dict | list):
        yield value
        return
    if depth > limits.JSON_DEPTH:
        raise TooLarge(f"The JSON is nested more than {limits.JSON_DEPTH} levels deep.")
    for item in [*value, *value.values()] if isinstance(value, dict) else value:
        yield from walk(item, depth + 1)


def _reject_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def parse_request(body: bytes) -> Fields:
    try:
        value = json.loads(body, parse_constant=_reject_constant, parse_float=_finite)
    except RecursionError:
        raise TooLarge(f"The JSON is nested more than {limits.JSON_DEPTH} levels deep.") from None
    except ValueError as error:
        raise BadInput(f"The body is not valid JSON ({error}).") from None
    if not isinstance(value, dict):
        raise BadInput("The body must be a JSON object.")
    require_storable(value)
    return value


def require_storable(fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if any(isinstance(v, str) and _UNSTORABLE.search(v) for v in walk([name, value])):
            field = text(name)
            refusal = BadInput("holds a NUL or half a surrogate pair: remove it.", field=field)
            message = "holds a character that cannot be stored: type it again."
            raise refusal.on_pages(message, field=field)


def text(value: Any) -> str:
    """Any JSON value as text that is safe to store and show."""
    if value is None:
        return ""
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    is_plain = written.isascii() and "\0" not in written
    return written if is_plain else _UNSTORABLE.sub("\ufffd", written)


def single_spaced(written: str) -> str:
    """Trimmed, with each run of spaces and line breaks as one space."""
    return " ".join(written.split())


def texts(value: Any) -> list[str]:
    """A field that may be one value, a list or null, as a list."""
    if value is None:
        return []
    items = value if isinstance(value, list) else [value]
    return [written for item in items if (written := text(item)).strip()]


def key_of(name: str) -> str:
    """An id or a type in a form that fits a database index."""
    return name if len(name) <= limits.NAME_CHARS else f"{name[:100]}…{digest(name)}"


def _what(value: Fields) -> str:
    return text(value.get("what") or value.get("decision"))


def _why(value: Fields) -> str:
    return text(value.get("why") or value.get("reasoning"))


def type_of(value: Fields) -> str:
    return text(value.get("type")) or ("decision" if _what(value) and _why(value) else "unknown")


def normalised(value: Fields) -> Fields:
    """The entry with its common fields always present, and of one type."""
    return value | {
        "type": type_of(value),
        "id": text(value.get("id")),
        "what": _what(value),
        "why": _why(value),
        "confidence": text(value.get("confidence")),
        "timestamp": text(value.get("timestamp")),
        "source": text(value.get("source")),
        "tags": texts(value.get("tags")),
    }


def is_edit(fields: Fields) -> bool:
    """Whether a normalised entry is a correction or a review that acts on another."""
    return (
        fields["type"] in EDIT_LINKS
        and fields.get("schema") == EDIT_SCHEMA
        and isinstance(fields.get("changes"), dict)
        and isinstance(fields.get("about"), str)
        and bool(fields["about"].strip())
        and not is_unconfirmed(fields)
    )


def is_sign_off(fields: Fields) -> bool:
    """Whether a normalised entry names a proposal's approvers, or gives the answer of one."""
    return (
        fields["type"] in SIGN_OFF_TYPES
        and fields.get("schema") == SIGN_OFF_SCHEMA
        and isinstance(fields.get("about"), str)
    )


def is_undo(value: Fields) -> bool:
    """Whether an entry undoes earlier ones."""
    return (
        value.get("type") == "undo"
        and value.get("schema") == UNDO_SCHEMA
        and isinstance(value.get("entries"), list)
        and not is_unconfirmed(value)
    )


def where_decided(fields: Fields) -> str:
    context = fields.get("context")
    written = context.get(WHERE_DECIDED_ROW) if isinstance(context, dict) else None
    return text(written) if isinstance(written, str) else ""


def with_where_decided(context: Any, where: str) -> Any:
    """The context with "where decided" set or removed. None if that leaves it empty."""
    if where:
        rows = context if isinstance(context, dict) else {"Context": context} if context else {}
        return rows | {WHERE_DECIDED_ROW: where}
    if where_decided({"context": context}):
        return {name: row for name, row in context.items() if name != WHERE_DECIDED_ROW} or None
    return context


def as_correctable(fields: Fields) -> Fields:
    """An entry's values under the names by which a correction changes them."""
    return fields | {"owner": owner_of(fields), WHERE_DECIDED: where_decided(fields)}


def with_changes(fields: Fields, changes: Fields) -> Fields:
    """A normalised entry with the changes applied. Null removes a field."""
    older = {old: changes[n] for n, old in _OLDER_NAMES.items() if n in changes and old in fields}
    changes = changes | older
    if WHERE_DECIDED in changes:
        where = text(changes.pop(WHERE_DECIDED))
        changes["context"] = with_where_decided(fields.get("context"), where)
    removed = {name for name, value in changes.items() if value is None}
    return normalised({n: value for n, value in (fields | changes).items() if n not in removed})


def current_fields(payload: str, mended: str) -> Fields:
    """An entry's current fields: its payload, with the changes in `Record.mended` applied."""
    fields = normalised(parse(payload))
    if not mended:
        return fields
    current = with_changes(fields, parse(mended))
    if _names_approvers(fields) and wording_of(current) != wording_of(fields):
        current.pop("confirmed_by", None)  # they said yes to other words
    return current


def _names_approvers(fields: Fields) -> bool:
    """Whether `confirmed_by` is who accepted a proposal here, and does not stand for the owner."""
    is_continued = fields.get("accepts") or fields.get("reinstates")
    return bool(is_continued and fields.get("owner") and "imported" not in fields)


def wording_of(fields: Fields) -> str:
    """A digest of the fields that an approval covers, ignoring whitespace."""
    return digest([" ".join(texts(fields.get(name))).split() for name in WORDING])


def stated_confidence(stored: Any) -> str:
    """Empty for "medium": the API and irp-capture store that when nobody chose a confidence."""
    return "" if text(stored).strip().casefold() == "medium" else text(stored)


def owner_of(fields: Fields) -> str:
    return ", ".join(texts(fields.get("owner") or fields.get("confirmed_by")))


def is_unconfirmed(fields: Fields) -> bool:
    return fields.get("bootstrapped") is True


def links_of(fields: Fields) -> list[tuple[str, str]]:
    """Each (kind, id) that a normalised entry names. An unconfirmed entry acts on nothing."""
    if is_unconfirmed(fields):
        return []
    links = [(kind, id) for kind in LINK_FIELDS if kind in fields for id in texts(fields[kind])]
    if fields["type"] == "retirement" and fields["id"]:
        links.append(("retires", fields["id"]))
    elif is_edit(fields):
        links = [(EDIT_LINKS[fields["type"]] if k == "about" else k, id) for k, id in links]
    elif is_sign_off(fields):
        links = [(SIGN_OFF_LINK if kind == "about" else kind, id) for kind, id in links]
    return list(dict.fromkeys(links))
