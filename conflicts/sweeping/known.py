"""Mismatches that people know of. The sweep reads this list and never edits it."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from conflicts.engine.setup import Setup
from conflicts.sweeping.clashes import Clash, concepts_in
from decisions.models import Document, Project

_SOURCE = re.compile(r"[\w./-]{1,300}+(?<=\.md)|[\w./-]{1,300}+(?<=\.txt)|IRP(?:-[0-9]++){4}")
_NUMBER = re.compile(r"(?<![\w.:-])[0-9]++(?:\.[0-9]++)?+")


class _Known(NamedTuple):
    text: str
    sources: set[str]
    numbers: set[str]
    concepts: frozenset[str]


class KnownList:
    def __init__(self, project: Project, documents: Sequence[Document], setup: Setup) -> None:
        lines = list(project.known_mismatches.values_list("text", flat=True))
        for document in documents:
            is_list = f"/{document.path}".casefold().endswith("/conflicts/known.md")
            if is_list and document.current and not document.removed:
                # An item may run over several lines; a heading is no item.
                items = re.split(r"\n(?=\s*+(?:[-*+|#]|[0-9]+\.)|\n)", document.current.text)
                lines += [
                    item for item in items if item.strip() and not item.lstrip().startswith("#")
                ]
        self._items = [_read(line, setup) for line in lines]

    def covers(self, clash: Clash) -> bool:
        return any(_matches(item, clash) for item in self._items)


def _read(line: str, setup: Setup) -> _Known:
    sources = {
        posixpath.basename(name).casefold() for name in _SOURCE.findall(line.replace(". ", " "))
    }
    rest = _SOURCE.sub(
        " ", re.sub(r"(?<=\.md):[0-9]+|CONFLICT-[0-9]+|[0-9]{4}-[0-9-]{5}", " ", line)
    )
    concepts = frozenset().union(*(concepts_in(part, setup) for part in re.split(r"[|\n]", rest)))
    return _Known(line.casefold(), sources, set(_NUMBER.findall(rest)), concepts)


def _matches(item: _Known, clash: Clash) -> bool:
    """It names the subject; and any files or numbers that it names are this clash's."""
    if clash.kind == "orphaned_reference":
        return posixpath.basename(clash.sides[0].phrase).casefold() in item.text
    sources = [
        {posixpath.basename(p.source.name).casefold() for p in s.places} for s in clash.sides
    ]
    named = sum(not item.sources.isdisjoint(side) for side in sources)
    if named < min(2, len(item.sources)):
        return False
    values = {number for side in clash.sides for number in _NUMBER.findall(side.phrase)}
    if clash.kind == "number" and len(item.numbers) > 1 and not values <= item.numbers:
        return False
    shared = len(clash.concepts & item.concepts)
    pinned = named == 2 or (values and values <= item.numbers)
    return shared >= (1 if pinned else max(1, min(2, len(clash.concepts)))) or (
        named == 2 and len(item.concepts) < 2
    )
