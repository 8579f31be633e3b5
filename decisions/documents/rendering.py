"""Renders a document with its quotes highlighted and numbered, and places for margin notes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Generic, NamedTuple, Protocol, TypeVar

from django.utils.safestring import SafeString
from markdown_it.token import Token

from decisions.imports.formats.markdown import split_front_matter
from decisions.ledger.chain import head_of
from decisions.models import Project
from decisions.web.markdown import Parser, Prose, html_of

_BLOCKS = ("paragraph_open", "heading_open", "tr_open", "fence", "code_block", "hr")
_ANCHORED_LINES = 5_000
_MAX_CACHED_CHARS = 100_000
_CACHED_DOCUMENTS = 32
# Where notes go. `Prose` replaces every NUL in a text, so only we can write one.
_SLOT = "\0"
# CSS shows the link where notes have a margin, and the button where they are popovers.
_MARKER = (
    '<span class="marker" id="passage-{0}">'
    '<a href="#note-{0}" data-number="{0}" aria-label="Note {0}"></a>'
    '<button popovertarget="note-{0}" data-number="{0}" aria-label="Note {0}"></button></span>'
)


class QuotedNote(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def quote(self) -> str: ...


_Note = TypeVar("_Note", bound=QuotedNote)


class Fragment(NamedTuple, Generic[_Note]):
    """Numbered notes, and the HTML after them. Only all fragments together are well-formed."""

    notes: list[tuple[int, _Note]]
    html: SafeString


class _Span(NamedTuple):
    """Characters of an inline token's text, and the number of the marker that follows them."""

    start: int
    end: int
    number: int | None


class _Block(NamedTuple):
    """A paragraph, heading, table row or piece of code."""

    line: int
    at: int  # its first token
    notes_at: int  # a table would clip its rows' notes, so they go before it
    inlines: list[Token]


def render_with_notes(
    project: Project, text: str, notes: Sequence[_Note], title: str = ""
) -> list[Fragment[_Note]] | None:
    """Notes are numbered in reading order. None if the text has too much formatting to lay out."""
    lines = dict(enumerate(text.split("\n"), 1)) if notes else {}
    notes = sorted(notes, key=lambda n: (n.line, lines.get(n.line, "").find(n.quote)))
    quotes = tuple((note.line, note.quote) for note in notes)
    if len(text) <= _MAX_CACHED_CHARS:
        version = f"{project.uid} {project.slug} {head_of(project).hash}"
        rendered = _render_cached(project, version, text, quotes, title)
    else:
        rendered = _render(project, text, quotes, title)
    if rendered is None:
        return None
    return [Fragment([(n, notes[n - 1]) for n in numbers], html) for numbers, html in rendered]


_Quotes = tuple[tuple[int, str], ...]  # each with its line
_Rendered = list[tuple[list[int], SafeString]]


@lru_cache(maxsize=_CACHED_DOCUMENTS)
def _render_cached(
    project: Project, version: str, text: str, quotes: _Quotes, title: str
) -> _Rendered | None:
    """`version` is only part of the key: the text's links to entries depend on the ledger."""
    return _render(project, text, quotes, title)


def _render(project: Project, text: str, quotes: _Quotes, title: str) -> _Rendered | None:
    body = split_front_matter(text)[1]
    body = "\n" * (text.count("\n") - body.count("\n")) + body  # lines keep their numbers
    tokens = Prose(project, [body]).blocks_of(body)
    if tokens is None:
        return None
    blocks = _blocks_in(tokens) or [_Block(1, 0, 0, [])]
    starts = [1, *(block.line for block in blocks[1:]), text.count("\n") + 2]
    quoted: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
    notes_before: dict[int, list[int]] = defaultdict(list)
    for number, (line, quote) in enumerate(quotes, 1):
        index = bisect_right(starts, line, 1, len(blocks)) - 1
        quoted[index].append((number, line, quote))
        notes_before[blocks[index].notes_at].append(number)

    html_before = dict.fromkeys(notes_before, _SLOT)
    for index, block in enumerate(blocks):
        own = quoted.get(index, [])
        early = range(starts[index], min(starts[index + 1], _ANCHORED_LINES + 1))
        # A citation such as `#L14` leads here as it does in the line view.
        lines = sorted({*early, *(line for _, line, _ in own)})
        anchors = "".join(f'<span id="L{line}"></span>' for line in lines)
        if block.inlines:
            _highlight(block.inlines, own)
            # Markdown needs a header row, even for a table that had none.
            if tokens[block.at + 1].tag == "th" and not any(each.content for each in block.inlines):
                tokens[block.at].attrs["hidden"] = ""
            block.inlines[0].children = [_html(anchors), *(block.inlines[0].children or [])]
        else:
            markers = "".join(_MARKER.format(number) for number, _, _ in own)
            html_before[block.at] = html_before.get(block.at, "") + anchors + markers

    has_title = len(tokens) > 1 and tokens[0].markup == "#" and tokens[1].content == title
    first = 3 if has_title and 0 not in quoted else 0  # the page shows the title itself
    shown: list[Token] = []
    for at in range(first, len(tokens) + 1):
        shown += [_html(html_before[at])] if at in html_before else []
        shown += tokens[at : at + 1]
    parts = map(SafeString, html_of(shown).split(_SLOT))
    return list(zip([[], *notes_before.values()], parts, strict=True))


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)


def _blocks_in(tokens: list[Token]) -> list[_Block]:
    blocks: list[_Block] = []
    table = 0
    for at, token in enumerate(tokens):
        if token.type == "table_open":
            table = at
        elif token.type in _BLOCKS and token.map:
            blocks.append(_Block(token.map[0] + 1, at, table if token.tag == "tr" else at, []))
        elif token.type == "inline" and token.map and blocks:
            blocks[-1].inlines.append(token)
    return blocks


def _highlight(inlines: list[Token], quotes: list[tuple[int, int, str]]) -> None:
    """Marks each quote across emphasis and links, or the whole block if it is not found."""
    if not quotes:
        return
    texts = [_text(token) for token in inlines]
    spans: dict[int, list[_Span]] = defaultdict(list)
    last = len(inlines) - 1
    for number, _, quote in quotes:
        plain = "".join(_text(each) for each in Parser().parse(quote) or []).strip()
        found = next((n for n, text in enumerate(texts) if plain and plain in text), None)
        if found is not None:
            start = texts[found].find(plain)
            spans[found].append(_Span(start, start + len(plain), number))
            continue
        for n, text in enumerate(texts):
            spans[n].append(
                _Span(0 if quote else len(text), len(text), number if n == last else None)
            )
    for n, own in spans.items():
        inlines[n].children = list(_marked(inlines[n].children or [], own))


def _text(token: Token) -> str:
    return "".join(each.content for each in token.children or [] if each.type == "text")


def _marked(children: list[Token], spans: list[_Span]) -> Iterator[Token]:
    cuts = {edge for span in spans for edge in (span.start, span.end)}
    waiting = sorted((span.end, span.number) for span in spans if span.number)
    at, is_in_link = 0, False

    def markers(upto: int) -> Iterator[Token]:
        while waiting and waiting[0][0] <= upto and not is_in_link:  # links cannot nest
            yield _html(_MARKER.format(waiting.pop(0)[1]))

    for child in children:
        if child.type != "text":
            yield child
            if child.tag == "a":
                is_in_link = child.nesting == 1
                yield from markers(at)
            continue
        offset, at = at, at + len(child.content)
        for start, end in pairwise(sorted({offset, at, *(c for c in cuts if offset < c < at)})):
            piece = child.copy(content=child.content[start - offset : end - offset])
            if any(span.start <= start < span.end for span in spans):
                yield from (_html("<mark>"), piece, _html("</mark>"))
            else:
                yield piece
            yield from markers(end)
    yield from markers(at)
