"""Markdown syntax that readers and writers share: escaping, links and front matter."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import yaml

_TAG_OR_IMAGE = r"<(?=[A-Za-z/!?\\])|!(?=\[)"
# The bracket before an address, in a link or a definition. With no definition, [this] is text.
_LINK = r"\](?=[(:])"
_UNSAFE = f"{_TAG_OR_IMAGE}|{_LINK}"
# What to escape in each context. PROSE leaves lists and emphasis working, and text searchable.
# A backslash before a mark is escaped too, or it would cancel our escape.
PROSE = re.compile(rf"(?<!\\)\\++(?={_UNSAFE})|{_UNSAFE}")
TABLE_CELL = re.compile(rf"[\\<|]|!(?=\[)|{_LINK}")
EVERY_MARK = re.compile(r"[\\`*_\[\]<>|~#&]")

_MAX_YAML_DEPTH = 16
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"\ufeff?\s{0,20}^---[ \t]*\r?\n|\ufeff---[ \t]*\r?\n", re.M)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*\r?$\n?", re.M)
_TOML = re.compile(r"\ufeff?\s{0,20}\+\+\+[ \t]*\r?\n(.*?)^\+\+\+[ \t]*\r?$\n?", re.M | re.S)
_TOML_PAIR = re.compile(r"^([\w-]{1,60}) ?= ?(.*)", re.M)
_PAIR = re.compile(r"^([\w-][\w -]{0,60}):(?:[ \t](.*)|\r?)$", re.M)

# YAML's own escapes, which read back exactly. They work between double quotes only.
_ESCAPES = {"<": r"\x3C", "![": r"!\x5B", "](": r"\x5D(", "]:": r"\x5D:"}
_Dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})

_SCRIPT_CHARS = "0123456789+-−=()"
_SCRIPTS = {"sup": ("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "^"), "sub": ("₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", "_")}
# Ordinals, signs such as ® and a footnote's [1] read correctly on the line.
_SAME_ON_THE_LINE = re.compile(r"st|nd|rd|th|[eè]me|er|re|[eoa]|TM|SM|\W*|\[.*", re.S)


def script_text(text: str, position: str) -> str:
    """A superscript ("sup") or subscript ("sub") as plain text, so that 10⁶ is never 106."""
    script, (glyphs, mark) = text.strip(), _SCRIPTS[position]
    if _SAME_ON_THE_LINE.fullmatch(script):
        return text
    if set(script) <= set(_SCRIPT_CHARS):
        return text.translate(str.maketrans(_SCRIPT_CHARS, glyphs))
    return text.replace(script, f"{mark}{script}" if script.isalpha() else f"{mark}({script})")


def escaped(text: str, marks: re.Pattern[str] = PROSE) -> str:
    """Stops user text from becoming HTML, an image or a link in the Markdown that we write."""
    return marks.sub(lambda found: "".join(f"\\{mark}" for mark in found[0]), text)


def unescaped(prose: str, *, links: bool = True) -> str:
    """`links` is false for an older export, where a backslash in a link is the author's own."""
    marks = _UNSAFE if links else _TAG_OR_IMAGE
    return re.sub(rf"(?<!\\)((?:\\\\)*+)\\(?={marks})", lambda found: found[1][::2], prose)


def linked_name(written: str) -> str:
    """Decodes percent escapes except NUL, which no file name has and PostgreSQL cannot store."""
    return unquote(written).replace("\0", "%00")


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """YAML or TOML front matter as strings, lists and dicts, and the text after it.

    Aliases read as empty. A broken block gives its simple one-line pairs. Prose between two
    horizontal rules is not front matter, and stays in the text.
    """
    if toml := _TOML.match(text):
        return _load_toml(toml[1]), text[toml.end() :]
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return {}, text
    block, rest = text[opening.end() : closing.start()], text[closing.end() :]
    try:
        value = _load(block)
    except (yaml.YAMLError, ValueError):
        value = {k: v.strip().strip("\"'") for k, v in _PAIR.findall(block)} or None
    return (value, rest) if isinstance(value, dict) else ({}, text)


def _load_toml(block: str) -> dict[str, Any]:
    try:
        top = tomllib.loads(block)
    except (ValueError, RecursionError):
        return {key: value.strip().strip("\"'") for key, value in _TOML_PAIR.findall(block)}
    # Zola and Hugo keep a site's own keys in a table, such as [extra].
    nested = {k: v for table in top.values() if isinstance(table, dict) for k, v in table.items()}
    return {
        key: list(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in (nested | top).items()
        if not isinstance(value, dict)
    }


def _load(block: str) -> Any:
    # Built from parser events, so no tag runs, no alias expands and depth is checked as it grows.
    events = yaml.parse(block, Loader=_LOADER)
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            return _value(event, events, 0)
    return {}


def _value(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Any:
    if not isinstance(event, yaml.CollectionStartEvent):
        return event.value if isinstance(event, yaml.ScalarEvent) else ""
    if depth > _MAX_YAML_DEPTH:
        raise ValueError("nested too deeply")
    items = []
    for inner in events:
        if isinstance(inner, yaml.CollectionEndEvent):
            break
        items.append(_value(inner, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    return {k: v for k, v in zip(items[::2], items[1::2], strict=False) if isinstance(k, str)}


def _represent(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = '"' if any(mark in text for mark in _ESCAPES) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: yaml.SafeDumper, items: list[str]) -> yaml.SequenceNode:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _represent)
_Dumper.add_representer(list, _represent_list)


def front_matter(matter: dict[str, Any]) -> str:
    """YAML front matter that is harmless even if a viewer renders it as Markdown.

    log4brains does so, and takes the status from the first list above any heading. Lists therefore
    go in brackets, and a blank line stops the closing `---` from making a heading.
    """
    head = yaml.dump(matter, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    for mark, escape in _ESCAPES.items():
        head = head.replace(mark, escape)
    return f"---\n{head}\n---\n"
