"""Finds the ids that a plan row's links mean: each names an id or a title."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from decisions.formats.logged import PLAN_LINKS
from decisions.importing.matching import Matched
from decisions.ledger.payloads import PLAN_TYPES, Fields
from decisions.models import Project

_MOST_COMMAS = 8


def _plain(title: str) -> str:
    return " ".join(title.casefold().replace(",", " ").replace(";", " ").split())


class PlanLinks:
    def __init__(
        self, project: Project, matches: Sequence[Matched], by_name: Mapping[str, Matched]
    ) -> None:
        self._project, self._matches, self._by_name = project, matches, by_name

    @cached_property
    def _titled(self) -> dict[tuple[str, str], list[str]]:
        """The sheet's own rows come before those that the project already holds."""
        held: dict[tuple[str, str], list[str]] = defaultdict(list)
        own: dict[tuple[str, str], list[str]] = defaultdict(list)
        records = self._project.records.readable()
        for record in records.filter(type__in=PLAN_TYPES, status__in=("in_force", "done")):
            held[record.type, _plain(record.title)].append(record.id)
        for match in self._matches:
            fields = match.logged.fields
            own[fields.get("type", ""), _plain(fields["what"])].append(match.id)
        return held | own

    def of(self, fields: Fields) -> Fields:
        """A name that fits no entry, or several, stays as written and is reported later."""
        links: Fields = {}
        for link, type in PLAN_LINKS.items():
            if ids := list(dict.fromkeys(self._ids(fields.get(link, []), type))):
                links[link] = ids[0] if link == "milestone" and len(ids) == 1 else ids
        return links

    def _ids(self, names: list[str], type: str) -> Iterator[str]:
        start = 0
        while start < len(names):
            id, used = self._first(names[start : start + _MOST_COMMAS + 1], type)
            yield id
            start += used

    def _first(self, names: list[str], type: str) -> tuple[str, int]:
        if match := self._by_name.get(names[0]):
            return match.id, 1
        # A title with commas in it arrives in pieces.
        for used in range(len(names), 0, -1):
            ids = self._titled.get((type, _plain(" ".join(names[:used]))), [])
            if len(ids) == 1:
                return ids[0], used
        return names[0], 1
