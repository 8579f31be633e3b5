"""Renders people's Markdown: no raw HTML, no remote images, and ids as links."""

import re
from collections.abc import Iterable, Iterator

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from decisions.models import Project
from decisions.reading.lookup import find_all

_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_HYPHENATED = re.compile(r"(\w++(?:-\w++)++)")
_MOST_IDS = 500


class Prose:
    """Renders the texts of one page. Their ids are looked up together, in one query."""

    def __init__(self, project: Project, texts: Iterable[str]) -> None:
        words = dict.fromkeys(word for text in texts for word in _HYPHENATED.findall(text))
        ids = [word for word in words if any(map(str.isdigit, word))][:_MOST_IDS]
        self.urls = {id: r.get_absolute_url() for id, r in find_all(project, ids).items()}

    def render(self, text: str, *, keep_breaks: bool = True) -> SafeString:
        blocks = _markdown.parse(text)
        for block in blocks:
            block.attrs.pop("style", None)  # table alignment, which the CSP would refuse
            if block.tag == "h1":
                block.tag = "h2"  # the page has its own
            if block.type in ("table_open", "fence", "code_block"):
                block.attrs["tabindex"] = "0"  # they scroll sideways
            if block.children:
                block.children = list(self._inline(block.children))
        options = {**_markdown.options, "breaks": keep_breaks}
        return SafeString(_markdown.renderer.render(blocks, options, {}))  # type: ignore[arg-type]

    def _inline(self, tokens: list[Token]) -> Iterator[Token]:
        in_link = False
        for token in tokens:
            if token.type in ("link_open", "link_close"):
                in_link = token.type == "link_open"
                yield token
            elif token.type == "image":
                label = f"Image: {token.content}" if token.content else "Image"
                source = str(token.attrs["src"])
                shown = not in_link and source.startswith(("http://", "https://"))
                yield from _linked(label, source if shown else None)
            elif token.type == "text" and not in_link:
                for piece in _HYPHENATED.split(token.content):
                    yield from _linked(piece, self.urls.get(piece))
            else:
                yield token


def _linked(label: str, url: str | None) -> list[Token]:
    text = Token("text", "", 0, content=label)
    if url is None:
        return [text]
    return [Token("link_open", "a", 1, attrs={"href": url}), text, Token("link_close", "a", -1)]
