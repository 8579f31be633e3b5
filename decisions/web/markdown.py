"""Renders people's Markdown: no raw HTML, no remote images, and a limit on parsing time."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import OptionsDict

from decisions.formatting import url_for
from decisions.imports.formats.markdown import linked_name
from decisions.imports.matching import KEY_SUFFIX, file_key
from decisions.ledger.identity import IdShortener
from decisions.ledger.ids import NUMBER_MENTION
from decisions.ledger.lookup import positions_of
from decisions.models import Project, Record
from decisions.queries import prepared

# Parsing time grows with the number of markup characters. This allows the longest body if one in
# seven of its characters is markup.
_MAX_MARKS = 72_000
# CPU time of this thread, so that a busy machine does not use it up.
MAX_SECONDS = 1.5
_MARKUP = re.compile(r"[*_`\[<\\&]|^\s*(?:[#>+-]|\d+\.)", re.MULTILINE)
_MARKS = "\n\r!#$%&*+-:<=>@[\\]^_`{|}~"

_HYPHENATED = re.compile(r"\b\w++(?:-\w++)++")
_ID_OR_NUMBER = re.compile(f"{_HYPHENATED.pattern}|{NUMBER_MENTION.pattern}")
_FILE = re.compile(r"[(/ ]([^\s(/]{1,200}?\.md)\b")
_BLANK_LINES = re.compile(r"\n{3,}")
_MAX_LINKS = 500
# Across all of a page's links, since thousands of short references can repeat one long URL.
_MAX_URL_CHARS = 1_000_000
_PLAIN_HTML = (
    '<p class="hint">There is too much formatting here to lay out, so this is the text as it was '
    'written.</p><pre class="as-written">{}</pre>'
)


class _ParseTimeout(Exception):
    pass


def _check_deadline(state: Any, *arguments: Any) -> bool:
    """A rule that matches nothing. The parser tries it before each step."""
    if time.thread_time() > state.env["deadline"]:
        raise _ParseTimeout
    return False


markdown = MarkdownIt("commonmark", {"html": False, "alerts": True})
markdown.enable(["table", "strikethrough"])
markdown.inline.ruler.before("text", "clock", _check_deadline)
# With `alt`, it also runs while another rule looks ahead for the end of its block.
markdown.block.ruler.before(
    "table", "clock", _check_deadline, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)


class Parser:
    """Some texts take minutes to parse, so all the texts of a page share one budget."""

    def __init__(self) -> None:
        self._marks, self._seconds = _MAX_MARKS, MAX_SECONDS

    def parse(self, text: str) -> list[Token] | None:
        """None for a text that would take too long."""
        marks = sum(map(text.count, _MARKS))
        if marks > self._marks:
            return None
        self._marks -= marks
        deadline = time.thread_time() + self._seconds
        try:
            return markdown.parse(text, {"deadline": deadline})
        except _ParseTimeout:
            return None
        finally:
            self._seconds = deadline - time.thread_time()


@prepared
def _first_seqs(project: Project, numbers: Sequence[int]) -> QuerySet[Record, tuple[int, int]]:
    records = Record.objects.filter(project=project, number__in=numbers)
    return records.values_list("number", "first_seq")


def number_urls(project: Project, texts: Iterable[str]) -> dict[str, str]:
    """The address of each decision that these texts mention, by its mention, such as "#51"."""
    mentioned = dict.fromkeys(int(n) for text in texts for n in NUMBER_MENTION.findall(text))
    rows = _first_seqs(project, list(mentioned)[:_MAX_LINKS]) if mentioned else []
    return {f"#{number}": url_for("entry", project.slug, seq) for number, seq in rows}


def _file_urls(project: Project, files: set[str], near: int) -> dict[str, str]:
    """Each file's latest entry. Of two folders' files, the one imported with `near` wins."""
    namesakes = Q(import_key__startswith="file:", import_key__contains="@")
    records = project.records.not_undone().filter(Q(import_key__in=files) | namesakes)
    rows = list(records.values_list("first_seq", "seq", "import_key"))
    span = project.import_spans.filter(first_seq__lte=near, last_seq__gte=near).first()
    rows.sort(key=lambda row: (bool(span and span.first_seq <= row[0] <= span.last_seq), row[1]))
    return {
        name: reverse("entry", args=[project.slug, seq])
        for _, seq, key in rows
        if (name := KEY_SUFFIX.sub("", key)) in files
    }


class Prose:
    """Renders the texts of one page. What they link to is looked up once for them all."""

    def __init__(self, project: Project, texts: Sequence[str], *, seq: int = 0) -> None:
        """`seq` is the position of the imported entry that holds the texts, if any."""
        words = dict.fromkeys(word for text in texts for word in _HYPHENATED.findall(text))
        ids = [word for word in words if any(map(str.isdigit, word))][:_MAX_LINKS]
        self.urls = {
            id: reverse("entry", args=[project.slug, seq])
            for id, seq in positions_of(project, ids).items()
        }
        self.shorten_ids = IdShortener(project, texts)
        self.urls |= {
            n: self.urls[id] for id, n in self.shorten_ids.names.items() if id in self.urls
        }
        self.urls |= number_urls(project, texts)
        self._parser, self._url_chars = Parser(), 0
        names = {name for text in texts for name in _FILE.findall(text)}
        files = {file_key(linked_name(name)) for name in sorted(names)[:_MAX_LINKS]}
        self.urls |= _file_urls(project, files, seq) if files else {}

    def render(self, text: str, *, link_numbers: bool = True) -> SafeString:
        blocks = self._parser.parse(text)
        if blocks is None:
            return _plain_html(text)
        return html_of(self._made_safe(blocks, link_numbers), keep_breaks=True)

    def render_document(self, text: str, *, link_numbers: bool = False) -> SafeString:
        """A whole file: without its comments, and without the title that the page shows."""
        blocks = self._parser.parse(_without_comments(text))
        if blocks is None:
            return _plain_html(text)
        blocks = blocks[3:] if blocks and blocks[0].tag == "h1" else blocks
        return html_of(self._made_safe(blocks, link_numbers))

    def blocks_of(self, text: str) -> list[Token] | None:
        """Ready for `html_of`, each with the lines that it has in the text."""
        blocks = self._parser.parse(_without_comments(text, keep_lines=True))
        return None if blocks is None else self._made_safe(blocks, link_numbers=False)

    def _made_safe(self, blocks: list[Token], link_numbers: bool) -> list[Token]:
        for block in blocks:
            block.attrs.pop("style", None)  # table alignment, which the CSP would refuse
            if block.tag == "h1":
                block.tag = "h2"  # the page has its own
            if block.type in ("table_open", "fence", "code_block"):
                block.attrs["tabindex"] = "0"  # they scroll sideways
            if block.children:
                block.children = list(self._inline(block.children, link_numbers))
        return blocks

    def _target(self, href: str) -> str | None:
        """A relative link leads somewhere only if it names a file that was imported."""
        self._url_chars += len(href)
        if self._url_chars > _MAX_URL_CHARS:
            return None
        if href.lower().startswith(("http://", "https://", "mailto:")):
            return href
        return self.urls.get(file_key(linked_name(href.partition("#")[0])))

    def _inline(self, tokens: list[Token], link_numbers: bool) -> Iterator[Token]:
        target: str | None = None
        for token in tokens:
            # The parser replaces NUL in its input, but decodes "%00" in an autolink's text.
            token.content = token.content.replace("\0", "\ufffd")
            if token.type == "link_open":
                target = self._target(str(token.attrs["href"]))
                yield from [token.copy(attrs={"href": target})] if target else []
            elif token.type == "link_close":
                yield from [token] if target else []
                target = None
            elif token.type == "image":
                label = f"Image: {token.content}" if token.content else "Image"
                yield from _linked(label, None if target else self._target(str(token.attrs["src"])))
            elif token.type == "text" and not target:
                yield from self._with_ids_linked(token.content, link_numbers)
            else:
                yield token

    def _with_ids_linked(self, text: str, link_numbers: bool) -> Iterator[Token]:
        mentions = _ID_OR_NUMBER if link_numbers else _HYPHENATED
        text = self.shorten_ids(text) if link_numbers else text
        start = 0
        for found in mentions.finditer(text):
            if url := self.urls.get(found[0]):
                yield from _linked(text[start : found.start()], None) + _linked(found[0], url)
                start = found.end()
        yield from _linked(text[start:], None)


def html_of(blocks: list[Token], keep_breaks: bool = False) -> SafeString:
    options = OptionsDict({**markdown.options, "breaks": keep_breaks})  # type: ignore[typeddict-item]
    return SafeString(markdown.renderer.render(blocks, options, {}))


def _plain_html(text: str) -> SafeString:
    return format_html(_PLAIN_HTML, _BLANK_LINES.sub("\n\n", text))


def _without_comments(text: str, keep_lines: bool = False) -> str:
    """Removes HTML comments, except inside code, which the odd-numbered parts hold."""
    parts = re.split(r"(```(?:[^`]|`(?!``))*+```|`[^`\n]++`)", text)
    for n in range(0, len(parts), 2):
        kept, *commented = parts[n].split("<!--")
        ends = (part.partition("-->") for part in commented)
        parts[n] = kept + "".join(
            "\n" * keep_lines * inside.count("\n") + rest if closed else f"<!--{inside}"
            for inside, closed, rest in ends
        )
    return "".join(parts)


def _linked(label: str, url: str | None) -> list[Token]:
    text = Token("text", "", 0, content=label)
    if url is None:
        return [text]
    return [Token("link_open", "a", 1, attrs={"href": url}), text, Token("link_close", "a", -1)]


def plain_text(markdown: str) -> str:
    """One line without the markup, for lists and excerpts. Cut a long text first."""
    if _MARKUP.search(markdown):
        blocks = (block.children or [] for block in Parser().parse(markdown) or [])
        markdown = " ".join(
            "".join(" " if each.type.endswith("break") else each.content for each in block)
            for block in blocks
        )
    return " ".join(markdown.split())
