"""Keeps people's text from becoming HTML, an image or a link in the Markdown that we write."""

import re

_TAG_OR_IMAGE = r"<(?=[A-Za-z/!?\\])|!(?=\[)"
# The bracket before an address, in a link or a definition. With no definition, [this] is text.
_LINK = r"\](?=[(:])"
_LIVE = f"{_TAG_OR_IMAGE}|{_LINK}"
# What to escape. The author's lists and emphasis still work in prose, and a quote stays easy to
# search for. A backslash before a mark is escaped too, or it would cancel ours.
PROSE = re.compile(rf"(?<!\\)\\++(?={_LIVE})|{_LIVE}")
TABLE_CELL = re.compile(rf"[\\<|]|!(?=\[)|{_LINK}")
EVERY_MARK = re.compile(r"[\\`*_\[\]<>|~#&]")


def escaped(text: str, marks: re.Pattern[str] = PROSE) -> str:
    return marks.sub(lambda found: "".join(f"\\{mark}" for mark in found[0]), text)


def unescaped(prose: str, *, links: bool = True) -> str:
    """`links` is false for an older export, where a backslash in a link is the author's own."""
    marks = _LIVE if links else _TAG_OR_IMAGE
    return re.sub(rf"(?<!\\)((?:\\\\)*+)\\(?={marks})", lambda found: found[1][::2], prose)
