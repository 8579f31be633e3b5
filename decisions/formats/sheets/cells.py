"""Lists and formula guards in a cell's text. Each writer here has its reader beside it."""

import re
from typing import Any

from decisions.errors import BadInput
from decisions.formats.sheets.columns import Kind
from decisions.ledger import payloads

# Text that already starts with apostrophes gains one too, so that removing one is always right.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
_NOTION_LINK = re.compile(r" \((?:https://(?:www\.)?notion\.so/[^\s()]*|[^\s()]*\.(?:md|html))\)")
_NOTHING = {"-", "–", "—", "n/a", "none"}


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def joined(items: list[str], kind: Kind) -> str:
    """Plainly where that reads back the same, and else as JSON."""
    plain = ("\n" if kind == "phrases" else ", ").join(items)
    return plain if split(plain, kind) == items else payloads.dump(items)


def split(text: str, kind: Kind) -> list[str]:
    if text.startswith("[") and isinstance(items := json_in(text), list):
        return payloads.texts(items)
    if kind != "phrases":
        items = re.split(r"[,;\n]", _NOTION_LINK.sub("", text))
    elif "\n" in text or ";" in text:
        items = [_BULLET.sub("", item) for item in text.split("\n" if "\n" in text else ";")]
    else:
        # Commas separate names, but not the clauses of a sentence.
        items = text.split(",")
        if re.search(r"\d,\d", text) or any(len(item.split()) > 3 for item in items):
            items = [text]
    return [kept for item in items if (kept := item.strip()) and kept.casefold() not in _NOTHING]


def json_in(text: str) -> Any:
    """None unless the text is JSON that the ledger can store."""
    try:
        value = payloads.parse(text)
        payloads.require_storable({"cell": value})
    except (ValueError, RecursionError, BadInput):
        return None
    return value
