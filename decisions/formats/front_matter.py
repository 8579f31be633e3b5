"""The YAML block at the top of a Markdown file."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

_DEPTH = 16
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"\ufeff?\s{0,20}^---[ \t]*\r?\n|\ufeff---[ \t]*\r?\n", re.M)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*\r?$\n?", re.M)
_PAIR = re.compile(r"^([\w-][\w -]{0,60}):(?:[ \t](.*)|\r?)$", re.M)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The front matter as strings, lists and dicts, and the text after it.

    Aliases read as empty. Broken YAML gives its simple `key: value` lines. Prose between two
    horizontal rules is not front matter, and stays in the text.
    """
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
    if depth > _DEPTH:
        raise ValueError("nested too deeply")
    items = []
    for inner in events:
        if isinstance(inner, yaml.CollectionEndEvent):
            break
        items.append(_value(inner, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    return {k: v for k, v in zip(items[::2], items[1::2], strict=False) if isinstance(k, str)}
