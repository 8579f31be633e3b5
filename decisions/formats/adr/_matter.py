"""Writes front matter that is harmless even where a viewer takes it for Markdown."""

from typing import Any

import yaml

# YAML's own escapes, which read back exactly. They work between double quotes only.
_ESCAPES = {"<": r"\x3C", "![": r"!\x5B", "](": r"\x5D(", "]:": r"\x5D:"}
_Dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})


def _represent(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = '"' if any(mark in text for mark in _ESCAPES) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: yaml.SafeDumper, items: list[str]) -> yaml.SequenceNode:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _represent)
_Dumper.add_representer(list, _represent_list)


def front_matter(matter: dict[str, Any]) -> str:
    """log4brains takes it for Markdown, and looks for the status in the first list above any
    heading. So lists go in brackets, and a blank line keeps the last rule from making a heading.
    """
    head = yaml.dump(matter, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    for mark, escape in _ESCAPES.items():
        head = head.replace(mark, escape)
    return f"---\n{head}\n---\n"
