"""Renders a document in blocks, with quotes highlighted, so that notes can stand beside them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Generic, NamedTuple, Protocol, TypeVar

from django.utils.safestring import SafeString
from markdown_it.token import Token

from decisions.imports.formats.markdown import split_front_matter
from decisions.models import Project
from decisions.web.markdown import Parser, Prose, html_of

_PARTS = {"bullet_list_open": "li", "ordered_list_open": "li", "table_open": "tr"}
_ANCHORED_LINES = 5_000


# -- Marks a quote in parsed Markdown, across whatever emphasis and links it holds.


def _highlight(tokens: list[Token], line: int, quote: str) -> None:
    """Where the quote cannot be found, as with a table's row, all the text of its line."""
    said = "".join(_text(each) for each in Parser().parse(quote) or []).strip()
    holders = [each for each in tokens if each.map and each.map[0] < line <= each.map[1]]
    holders = [each for each in holders if each.children and quote]
    exact = [each for each in holders if said and said in _text(each)]
    for holder in exact[:1] or holders:
        text = _text(holder)
        start, length = (text.find(said), len(said)) if exact else (0, len(text))
        holder.children = list(_marked(holder.children or [], start, start + length))


def _text(token: Token) -> str:
    return "".join(each.content for each in token.children or [] if each.type == "text")


def _marked(children: list[Token], start: int, end: int) -> Iterator[Token]:
    at = 0
    for child in children:
        if child.type != "text":
            yield child
            continue
        text, first, last = child.content, max(start - at, 0), max(end - at, 0)
        at += len(text)
        if not text[first:last]:
            yield child
            continue
        yield child.copy(content=text[:first])
        yield Token("mark_open", "mark", 1)
        yield child.copy(content=text[first:last])
        yield Token("mark_close", "mark", -1)
        yield child.copy(content=text[last:])


# -- A document cut into stretches, so that a note can stand beside the passage that it is about.


class Quoting(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def quote(self) -> str: ...


_Note = TypeVar("_Note", bound=Quoting)


class Stretch(NamedTuple, Generic[_Note]):
    """One quoted passage with its notes, and then the text up to the next such passage."""

    quoted: str
    notes: list[_Note]
    rest: str


class _Piece(NamedTuple):
    """A block, one item of a list, or one row of a table."""

    line: int
    tokens: list[Token]
    around: list[Token]  # the list's or the table's own tokens
    position: int = 0


def stretches_of(
    project: Project, text: str, notes: Sequence[_Note], title: str = ""
) -> list[Stretch[_Note]] | None:
    """None if the text has too much formatting to lay out."""
    body = split_front_matter(text)[1]
    body = "\n" * (text.count("\n") - body.count("\n")) + body  # lines keep their numbers
    tokens = Prose(project, [body]).blocks_of(body)
    if tokens is None:
        return None
    pieces = list(_pieces(tokens))
    starts = [1, *(piece.line for piece in pieces[1:]), text.count("\n") + 2]
    beside: dict[int, list[_Note]] = {}
    for note in sorted(notes, key=lambda note: note.line) if pieces else []:
        index = bisect_right(starts, note.line, 1, len(pieces)) - 1
        beside.setdefault(index, []).append(note)
        _highlight(pieces[index].tokens, note.line, note.quote)
    for index, piece in enumerate(pieces):
        early = range(starts[index], min(starts[index + 1], _ANCHORED_LINES + 1))
        _anchor(piece, sorted({*early, *(note.line for note in beside.get(index, []))}))
    has_title = len(tokens) > 1 and tokens[0].markup == "#" and tokens[1].content == title
    first = int(has_title and 0 not in beside)  # the page shows the title itself
    cuts = [*beside, len(pieces)]
    return [Stretch("", [], _html(pieces[first : cuts[0]]))] + [
        Stretch(_html(pieces[at : at + 1]), beside[at], _html(pieces[at + 1 : end]))
        for at, end in pairwise(cuts)
    ]


def _pieces(tokens: list[Token]) -> Iterator[_Piece]:
    for block in _blocks(tokens):
        if not (tag := _PARTS.get(block[0].type)):
            yield _Piece(_line(block), block, [])
            continue
        inner = block[1:-1]
        parts = list(_blocks([each for each in inner if each.tag not in ("thead", "tbody")]))
        around = [block[0], *(parts[0] if tag == "tr" else []), block[-1]]
        yield from (_Piece(_line(part), part, around, at) for at, part in enumerate(parts))


def _blocks(tokens: list[Token]) -> Iterator[list[Token]]:
    start, depth = 0, 0
    for index, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            yield tokens[start:index]
            start = index


def _line(tokens: list[Token]) -> int:
    return (tokens[0].map or [0])[0] + 1


def _anchor(piece: _Piece, lines: list[int]) -> None:
    """A citation such as `#L14` leads here as it does in the line view."""
    anchors = "".join(f'<span id="L{line}"></span>' for line in lines)
    token = Token("html_inline", "", 0, content=anchors)
    holder = next((each for each in piece.tokens if each.type == "inline"), None)
    if holder is None:
        piece.tokens.insert(int(bool(piece.around)), token)
    else:
        holder.children = [token, *(holder.children or [])]


def _html(pieces: list[_Piece]) -> SafeString:
    tokens: list[Token] = []
    for _, run in groupby(pieces, key=lambda piece: id(piece.around)):
        together = list(run)
        inner = [token for piece in together for token in piece.tokens]
        if not together[0].around:
            tokens += inner
            continue
        opening, *header, closing = together[0].around
        position = together[0].position
        if opening.tag == "ol":
            opening = opening.copy(attrs={"start": int(opening.attrs.get("start", 1)) + position})
        if position and header:
            inner = _for_screen_readers(header) + inner
        tokens += [opening, *inner, closing]
    return html_of(tokens)


def _for_screen_readers(header: list[Token]) -> list[Token]:
    """The column names again, for a table that goes on after a note."""
    cells = [
        token.copy(children=[each for each in token.children or [] if each.type == "text"])
        for token in header[1:]
    ]
    return [header[0].copy(attrs={"class": "offstage"}), *cells]
