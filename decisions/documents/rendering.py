"""Renders a document in blocks, with quotes highlighted, so that notes can be shown beside them."""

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


def _highlight(tokens: list[Token], line: int, quote: str) -> None:
    """Marks a quote across emphasis and links, or its whole line if it is not found."""
    quoted = "".join(_text(each) for each in Parser().parse(quote) or []).strip()
    candidates = [each for each in tokens if each.map and each.map[0] < line <= each.map[1]]
    candidates = [each for each in candidates if each.children and quote]
    exact = [each for each in candidates if quoted and quoted in _text(each)]
    for token in exact[:1] or candidates:
        text = _text(token)
        start, length = (text.find(quoted), len(quoted)) if exact else (0, len(text))
        token.children = list(_marked(token.children or [], start, start + length))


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


class QuotedNote(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def quote(self) -> str: ...


_Note = TypeVar("_Note", bound=QuotedNote)


class Stretch(NamedTuple, Generic[_Note]):
    """One quoted passage with its notes, and then the text up to the next such passage."""

    quoted: str
    notes: list[_Note]
    rest: str


class _Block(NamedTuple):
    """A block, one item of a list, or one row of a table."""

    line: int
    tokens: list[Token]
    around: list[Token]  # the list's or the table's own tokens
    position: int = 0


def stretches_of(
    project: Project, text: str, notes: Sequence[_Note], title: str = ""
) -> list[Stretch[_Note]] | None:
    """Splits the rendered text at each note. None if it has too much formatting to lay out."""
    body = split_front_matter(text)[1]
    body = "\n" * (text.count("\n") - body.count("\n")) + body  # lines keep their numbers
    tokens = Prose(project, [body]).blocks_of(body)
    if tokens is None:
        return None
    blocks = list(_split_blocks(tokens))
    starts = [1, *(block.line for block in blocks[1:]), text.count("\n") + 2]
    beside: dict[int, list[_Note]] = {}
    for note in sorted(notes, key=lambda note: note.line) if blocks else []:
        index = bisect_right(starts, note.line, 1, len(blocks)) - 1
        beside.setdefault(index, []).append(note)
        _highlight(blocks[index].tokens, note.line, note.quote)
    for index, block in enumerate(blocks):
        early = range(starts[index], min(starts[index + 1], _ANCHORED_LINES + 1))
        _anchor(block, sorted({*early, *(note.line for note in beside.get(index, []))}))
    has_title = len(tokens) > 1 and tokens[0].markup == "#" and tokens[1].content == title
    first = int(has_title and 0 not in beside)  # the page shows the title itself
    cuts = [*beside, len(blocks)]
    return [Stretch("", [], _html(blocks[first : cuts[0]]))] + [
        Stretch(_html(blocks[at : at + 1]), beside[at], _html(blocks[at + 1 : end]))
        for at, end in pairwise(cuts)
    ]


def _split_blocks(tokens: list[Token]) -> Iterator[_Block]:
    for block in _top_level(tokens):
        if not (tag := _PARTS.get(block[0].type)):
            yield _Block(_line(block), block, [])
            continue
        inner = block[1:-1]
        parts = list(_top_level([each for each in inner if each.tag not in ("thead", "tbody")]))
        around = [block[0], *(parts[0] if tag == "tr" else []), block[-1]]
        yield from (_Block(_line(part), part, around, at) for at, part in enumerate(parts))


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    start, depth = 0, 0
    for index, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            yield tokens[start:index]
            start = index


def _line(tokens: list[Token]) -> int:
    return (tokens[0].map or [0])[0] + 1


def _anchor(block: _Block, lines: list[int]) -> None:
    """A citation such as `#L14` leads here as it does in the line view."""
    anchors = "".join(f'<span id="L{line}"></span>' for line in lines)
    token = Token("html_inline", "", 0, content=anchors)
    holder = next((each for each in block.tokens if each.type == "inline"), None)
    if holder is None:
        block.tokens.insert(int(bool(block.around)), token)
    else:
        holder.children = [token, *(holder.children or [])]


def _html(blocks: list[_Block]) -> SafeString:
    tokens: list[Token] = []
    for _, run in groupby(blocks, key=lambda block: id(block.around)):
        together = list(run)
        inner = [token for block in together for token in block.tokens]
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
