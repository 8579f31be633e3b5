"""The line of an entry's reason that a list shows."""

import re

from decisions.search.questions import WordMatcher
from decisions.web.markdown import Parser

_SHOWN_CHARS = 170
_CHARS_BEFORE_A_MATCH = 50
# A reason may be very long, and a page has thirty.
_SEARCHED_CHARS = 1200
_MARKUP = re.compile(r"[*_`\[<\\&]|^\s*(?:[#>+-]|\d+\.)", re.MULTILINE)


def excerpt(reason: str, matcher: WordMatcher | None = None) -> str:
    """Its start as plain text, or the part around the first match if that comes later."""
    read = _SEARCHED_CHARS if matcher else 3 * _SHOWN_CHARS
    text = _plain(reason[:read])
    spans = matcher.spans_in(text) if matcher and len(text) > _SHOWN_CHARS else []
    if spans and spans[0][1] > _SHOWN_CHARS:
        first = spans[0][0]
        start = max(first - _CHARS_BEFORE_A_MATCH, 0)
        text = f"…{text[text.find(' ', start, first) + 1 or start :]}"
    if len(text) <= _SHOWN_CHARS:
        return f"{text}…" if text and len(reason) > read else text
    end = text.rfind(" ", _SHOWN_CHARS - _CHARS_BEFORE_A_MATCH, _SHOWN_CHARS + 1)
    return f"{text[: end if end > 0 else _SHOWN_CHARS]}…"


def _plain(markdown: str) -> str:
    if _MARKUP.search(markdown):
        blocks = (block.children or [] for block in Parser().parse(markdown) or [])
        markdown = " ".join(
            "".join(" " if each.type.endswith("break") else each.content for each in block)
            for block in blocks
        )
    return " ".join(markdown.split())
