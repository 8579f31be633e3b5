"""Converts the HTML of Google Docs, Confluence and Word into readable Markdown."""

import re
from typing import Any
from urllib.parse import parse_qs, quote

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from decisions import limits
from decisions.errors import TooLarge
from decisions.imports.formats.markdown import script_text

_MAX_SIBLINGS = 20_000
_IGNORED_TAGS = {
    "head",
    "title",
    "script",
    "style",
    "template",
    "noscript",
    "nav",
    "button",
    "select",
    "img",
    "svg",
    "video",
    "audio",
    "iframe",
    "object",
    "xml",
    "del",
}

_INVISIBLE = re.compile("[\0\u00ad\u200b\ufeff\ud800-\udfff]")
# Only what Markdown would take for markup: `snake_case` and `2 * 3` stay as typed.
_MARKUP = re.compile(
    r"\\(?=[^\w\s]|_|$)|`|(?<!\s)\*|\*(?!\s)|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?])"
    r"|\](?=[(:])|~(?=~)|&(?=#?\w+;)"
)
_BLOCK_MARK = re.compile(r"^(?=#{1,6} |>)")
# A two-column table often holds name-value pairs. It has a header if its second cell matches this.
_COLUMN_NAME = re.compile(
    r"\b(?:price|cost|fee|value|amount|limit|target|date|owner|status|priority|description"
    r"|definition|meaning|answer|detail|note|requirement|decision)s?\b",
    re.IGNORECASE,
)
_LABEL_WORDS = 4
_MAX_SPAN = 100


_IGNORED_CLASSES = {"toc-macro", "msoDel", "MsoCommentReference", "msocomtxt", "aui-icon"}
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_LISTS = ("ul", "ol")
_EMPHASIS_STYLES = {
    "s": re.compile(r"text-decoration[\w-]*:[^;]*line-through"),
    "b": re.compile(r"(?<![\w-])font-weight:(?:bold|[6-9]00)"),
    "i": re.compile(r"(?<![\w-])font-style:italic"),
    "sup": re.compile(r"vertical-align:super"),
    "sub": re.compile(r"vertical-align:sub"),
}
_HIDDEN_STYLE = re.compile(r"display:none|visibility:hidden|mso-hide:all")
_SYNONYMS = {"strong": "b", "em": "i", "strike": "s"}
_CLASS_RULE = re.compile(r"\.([\w-]{1,40})\s?\{([^{}]{0,1000})\}")
_GOOGLE_LEVEL = re.compile(r"lst-kix_\w+-(\d)")
_WORD_LEVEL = re.compile(r"mso-list:l\d+level(\d)")


def _normalise(html: str) -> BeautifulSoup:
    """Rewrites each editor's own markup as plain, semantic HTML."""
    soup = BeautifulSoup(f"<html>{html}", "lxml")
    # Moving a tag takes time for each of its siblings.
    if any(len(tag.contents) > _MAX_SIBLINGS for tag in soup.find_all(True)):
        raise TooLarge("The document is too long to convert at once: split it.")
    # A page downloaded from Google Docs has its bold and struck text in classes.
    rules = dict(_CLASS_RULE.findall("".join(str(s.string) for s in soup.find_all("style"))))
    _keep_confluence_content(soup)
    for tag in soup.find_all(True):
        if not tag.decomposed and _is_ignored(tag):
            tag.decompose()
    for tag in soup.find_all(True):
        _restyle(soup, tag, rules)
    _join_emphasis(soup)
    _nest_lists(soup)
    return soup


def _classes(tag: Tag) -> list[str]:
    return [name for name in tag.get_attribute_list("class") if name]


def _style(tag: Tag) -> str:
    return "".join(str(tag.get("style", "")).lower().split())


def _is_ignored(tag: Tag) -> bool:
    hidden = tag.get("hidden") in ("", "hidden") or bool(_HIDDEN_STYLE.search(_style(tag)))
    hidden = hidden and "expand-content" not in _classes(tag)
    return hidden or tag.name in _IGNORED_TAGS or not _IGNORED_CLASSES.isdisjoint(_classes(tag))


def _keep_confluence_content(soup: BeautifulSoup) -> None:
    """An exported page has breadcrumbs, attachments and a footer around its title and text."""
    title, content = soup.find(id="title-text"), soup.find(id="main-content")
    if title and content:
        heading = soup.new_tag("h1", string=title.get_text().split(" : ", 1)[-1])
        content.extract()
        soup.clear()
        soup.extend([heading, content])


def _restyle(soup: BeautifulSoup, tag: Tag, rules: dict[str, str]) -> None:
    tag.name = _SYNONYMS.get(tag.name, tag.name)
    style = _style(tag) + "".join(f";{rules.get(name, '')}" for name in _classes(tag))
    if tag.name == "b" and re.search(r"(?<![\w-])font-weight:(?:normal|400)", style):
        tag.name = "div" if tag.find(["p", "table", *_LISTS, *_HEADINGS]) else "span"
    elif tag.name == "p" and {"title", "MsoTitle"} & set(_classes(tag)):
        tag.name = "h1"
    elif tag.name == "span" and "mso-list:ignore" not in style:
        for name, pattern in _EMPHASIS_STYLES.items():
            if pattern.search(style):
                tag.wrap(soup.new_tag(name))
        tag.unwrap()
    elif tag.name == "ol" and not re.fullmatch(r"[0-9]{1,6}", str(tag.get("start", "1"))):
        del tag["start"]
    elif tag.name == "a":
        address = str(tag.get("href", ""))
        if address.startswith("https://www.google.com/url?"):
            address = parse_qs(address.partition("?")[2]).get("q", [address])[0]
        tag.attrs = {"href": address}


def _join_emphasis(soup: BeautifulSoup) -> None:
    """Editors cut a bold phrase into runs, and `**a****b**` is not bold."""
    for tag in soup.find_all(list(_EMPHASIS_STYLES)):
        before = tag.previous_sibling
        if tag.find_parent([tag.name, *_HEADINGS] if tag.name in ("b", "i") else [tag.name]):
            tag.unwrap()
        elif isinstance(before, Tag) and before.name == tag.name:
            before.extend(list(tag.contents))
            tag.extract()


def _nest_lists(soup: BeautifulSoup) -> None:
    for paragraph in soup.find_all("p"):
        if level := _WORD_LEVEL.search(_style(paragraph)):
            # Word's items are paragraphs, with the bullet typed out.
            marker = paragraph.find("span")
            numbered = marker and re.match(r"\W*\w+[.)]", marker.extract().get_text())
            paragraph.name = "li"
            paragraph.wrap(soup.new_tag("ol" if numbered else "ul"))["data-level"] = level[1]
    for items in soup.find_all(_LISTS):
        before = items.find_previous_sibling()
        if level := _GOOGLE_LEVEL.search(" ".join(_classes(items))):
            items["data-level"] = str(int(level[1]) + 1)
        if items.has_attr("data-level"):
            _join_list(items, before)
        elif before and before.name == "li":  # Google Docs pastes a sublist beside its item
            before.append(items)


def _join_list(items: Tag, before: Tag | None) -> None:
    """Puts a list that only states its level inside, or at the end of, the one before it."""
    level = str(items["data-level"])
    while before and before.name in _LISTS and before.contents:
        if before.get("data-level") == level and before.name == items.name:
            before.extend(list(items.extract().contents))
            return
        last = before.contents[-1]
        if str(before.get("data-level", level)) >= level or not isinstance(last, Tag):
            return
        last.append(items)
        before = items.find_previous_sibling()


def convert(html: str) -> str:
    """The Markdown must also read well as plain text, since conflicts quote its lines."""
    converter = _Converter(heading_style="atx", bullets="-", wrap=True, wrap_width=None)
    text = converter.convert_soup(_normalise(_INVISIBLE.sub("", html)))
    text = re.sub(r"\n(?: *\n){2,}", "\n\n", text).strip()
    return f"{text}\n" if text else ""


class _Converter(MarkdownConverter):
    table_chars = 0

    def escape(self, text: str, parent_tags: Any) -> str:
        text = re.sub(r"\s+", " ", _INVISIBLE.sub("", text))
        return _MARKUP.sub(r"\\\g<0>", text)

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        address = str(el.get("href", ""))
        is_link = address.startswith(("http://", "https://", "mailto:"))
        if not is_link or not text.strip() or "_noformat" in parent_tags:
            return "" if text == "↑" else text  # a footnote's back link
        return f"[{text}]({quote(address, safe='%/:?#@!$&+,;=~', errors='replace')})"

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        return script_text(text, el.name)

    convert_sub = convert_sup

    def convert_p(self, el: Tag, text: str, parent_tags: Any) -> str:
        if "_inline" in parent_tags:
            return f" {text.strip()} "
        text = _BLOCK_MARK.sub(r"\\", text.strip())
        after = el.find_next_sibling()
        if after and after.name in ("ul", "ol") and "li" in parent_tags:
            return f"\n\n{text}\n"
        return f"\n\n{text}\n\n" if text else ""

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: Any) -> str:
        if "_inline" in parent_tags or not text.strip():
            return f" {text} "
        return f"\n\n{'#' * min(max(n, 1), 6)} {' '.join(text.split())}\n\n"

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if node.name == "table":
            return self._table(node, parent_tags)
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]

    def _table(self, table: Tag, parent_tags: set[str]) -> str:
        rows = [
            cells
            for row in table.find_all("tr")
            if row.find_parent("table") is table
            and (cells := row.find_all(["td", "th"], recursive=False))
        ]
        caption = table.find("caption", recursive=False)
        above = f"\n\n{self.process_tag(caption, parent_tags)}" if caption else "\n\n"
        if all(len(row) == 1 for row in rows) or table.find("table"):
            # A call-out or a page's layout, not data.
            blocks = (self._content(cell, parent_tags) for row in rows for cell in row)
            return above + "\n\n".join(blocks) + "\n\n"
        grid = self._grid(rows, parent_tags)
        width = max(map(len, grid))
        self._count(width * len(grid))
        if not _is_header(rows[0], grid[0]) or len(grid) == 1:
            grid.insert(0, [])
        grid.insert(1, ["---"] * width)
        lines = (f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in grid)
        return above + "\n".join(lines) + "\n\n"

    def _content(self, cell: Tag, parent_tags: set[str]) -> str:
        name, cell.name = cell.name, "div"
        text = self.process_tag(cell, parent_tags).strip()
        cell.name = name
        return text

    def _grid(self, rows: list[Any], parent_tags: set[str]) -> list[list[str]]:
        """A cell that spans rows is repeated in each, so that every row can be read alone."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        for index, row in enumerate(rows):
            column = 0
            for cell in row:
                while column in grid[index]:
                    column += 1
                text = _on_one_line(self._content(cell, parent_tags))
                spanned = range(column, column + _span(cell, "colspan"))
                for below in grid[index : index + _span(cell, "rowspan")]:
                    self._count(len(text) + len(spanned))
                    below.update(dict.fromkeys(spanned, "") | {column: text})
        return [[row.get(column, "") for column in range(max(row) + 1)] for row in grid]

    def _count(self, chars: int) -> None:
        self.table_chars += chars
        if self.table_chars > limits.DOCUMENT_BYTES:
            raise TooLarge("The document's tables are too large: split it.")


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, ""))
    return min(int(value), _MAX_SPAN) if re.fullmatch(r"[1-9][0-9]{0,5}", value) else 1


def _on_one_line(text: str) -> str:
    """A cell's paragraphs and bullets must not run together into one phrase."""
    lines = [re.sub(r"^(?:-|#+) ", "", line.strip()) for line in text.split("\n")]
    lines = [line for line in lines if line and line != "```"]
    ended = [line if line[-1] in ".,;:!?" else f"{line};" for line in lines[:-1]]
    return " ".join(ended + lines[-1:]).replace("|", "\\|")


def _is_header(cells: list[Tag], texts: list[str]) -> bool:
    """Few people mark a header. In doubt it is data, since headers are never compared."""
    if all(cell.name == "th" or cell.find_parent("thead") for cell in cells):
        return True
    if all(text.startswith("**") and text.endswith("**") for text in texts if text):
        return True
    are_labels = all(len(t.split()) <= _LABEL_WORDS and not re.search(r"\d|\.$", t) for t in texts)
    names_columns = len(texts) > 2 or bool(_COLUMN_NAME.match(texts[-1]))
    return are_labels and names_columns and cells[0].name != "th"
