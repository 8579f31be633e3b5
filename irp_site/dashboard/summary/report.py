"""A period's summary, grouped by domain, and its plain text and Markdown forms."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.template.defaultfilters import pluralize

from decisions.exports.markdown import inline
from decisions.search.periods import Period, day_in_words
from irp_site.dashboard.summary.changes import Changes
from irp_site.dashboard.summary.open_items import open_conflicts, still_open
from irp_site.dashboard.summary.sections import (
    NAME_CHARS,
    NO_DOMAIN,
    Excerpt,
    Item,
    Mention,
    Scope,
    Section,
    one_line,
)

CHANGES_SHOWN = 50
OPEN_SHOWN = 20

STILL_OPEN = "Still open today"
NOTHING_CHANGED = "Nothing was decided, replaced or retired in this period."

# How each list is counted in a sentence: for one item, and for several.
_COUNTED = {
    "decided": ("decided", "decided"),
    "replaced": ("replaced", "replaced"),
    "retired": ("retired", "retired"),
    "reinstated": ("reinstated", "reinstated"),
    "overdue": ("overdue proposal", "overdue proposals"),
    "reviews": ("review due", "reviews due"),
    "deferrals": ("deferred conflict", "deferred conflicts"),
    "waiting": ("proposal waiting", "proposals waiting"),
    "conflicts": ("open conflict", "open conflicts"),
}


class Total(NamedTuple):
    key: str
    figure: str
    words: str


def total_of(key: str, count: int) -> Total:
    return Total(key, f"{count:,}", _COUNTED[key][count != 1])


class Group(NamedTuple):
    """One domain's share of a summary."""

    domain: str  # empty for the entries that have none
    hue: str
    parts: dict[str, list[Excerpt]]  # by heading, none of them empty


class Summary:
    def __init__(self, scope: Scope, period: Period) -> None:
        self.scope, self.period = scope, period
        self._changes = Changes(scope)
        self._changed = self._changes.sections(period)
        self._open = still_open(scope, open_conflicts(scope))
        self.sections = {section.key: section for section in (*self._changed, *self._open)}
        self.as_of = f"As of {day_in_words(scope.today)}"
        self.open_keys = {section.key for section in self._open}
        self.has_changes = any(self._changed)
        self.title = f"{one_line(scope.domain or scope.project.name, NAME_CHARS)}: {period.name}"

    def totals(self) -> list[tuple[str, list[Total]]]:
        """Those of the period, and those of today, each under its label."""
        parts = {"In the period": self._changed, self.as_of: self._open}
        return [
            (label, [total_of(each.key, len(each)) for each in sections if each])
            for label, sections in parts.items()
            if any(sections)
        ]

    def groups(self) -> list[Group]:
        """The domains that changed most come first, and the entries without a domain last."""
        scope, (decided, *changed) = self.scope, self._changed
        plan = [("Decided", self._not_among(decided, changed), CHANGES_SHOWN)]
        plan += [("Changed", section, CHANGES_SHOWN) for section in changed]
        plan += [(STILL_OPEN, section, OPEN_SHOWN) for section in self._open]
        parts: dict[int, dict[str, list[Excerpt]]] = defaultdict(dict)
        activity: dict[int, int] = defaultdict(int)
        for heading, section, size in (each for each in plan if each[1]):
            if scope.domain:
                section = replace(section, domains=np.full(len(section), scope.code or NO_DOMAIN))
            for code, excerpt in section.excerpts_by_domain(size).items():
                parts[code].setdefault(heading, []).append(excerpt)
                activity[code] += excerpt.total * (heading != STILL_OPEN)
        order = sorted(parts, key=lambda code: (code == NO_DOMAIN, -activity[code], code))
        return [
            Group(scope.domain or scope.name_of(code), scope.codes.hues[code], parts[code])
            for code in order
        ]

    def _not_among(self, decided: Section, changed: list[Section]) -> Section:
        """A decision that is one side of a change is shown there, and not a second time."""
        replaced, retired, _ = (section.numbers for section in changed)
        sides = np.concatenate([replaced, retired, self._changes.history.successor[replaced]])
        firsts = self.scope.view.column("first_seq")
        return decided.only(~np.isin(firsts[decided.numbers], firsts[sides]))

    def notes(self) -> list[str]:
        """Caveats about what the summary covers."""
        zone = self.scope.project.timezone
        notes = [f"Days are those of the {zone} time zone, and the wording is as last corrected."]
        if any(self._open):
            notes.insert(0, f"What is still open is as of {day_in_words(self.scope.today)}.")
        if max(map(len, self._changed)) > CHANGES_SHOWN or max(map(len, self._open)) > OPEN_SHOWN:
            notes.append(
                f"It lists up to {CHANGES_SHOWN} changes and {OPEN_SHOWN} open items of each kind."
            )
        if self.period.last >= self.scope.today:
            notes.append("This period is not over yet.")
        if count := self._changes.undated():
            have = pluralize(count, " has,s have")
            notes.append(f"{count:,} decision{have} no date, and no summary lists those.")
        return notes


class PlainText:
    """For mail and chat, which would show Markdown's backslashes.

    Users' text never starts a line, so it cannot pass for a heading or an item.
    """

    label = "Plain text"
    gap = "\n"  # under a list's heading

    def __init__(self, absolute: Callable[[str], str]) -> None:
        self.absolute = absolute

    def write(self, summary: Summary, address: str) -> str:
        blocks = [self.heading(1, f"Summary of {summary.title}")]
        for label, totals in summary.totals():
            blocks.append(f"{label}: " + " · ".join(f"{t.figure} {t.words}" for t in totals))
        blocks += [] if summary.has_changes else [NOTHING_CHANGED]
        for group in summary.groups():
            blocks.append(self.heading(2, one_line(group.domain, NAME_CHARS) or "No domain"))
            for heading, excerpts in group.parts.items():
                lines = (line for each in excerpts for line in self._lines(each, heading))
                blocks.append(self.heading(3, heading) + self.gap + "\n".join(lines))
        blocks.append(self.escaped(" ".join(summary.notes())))
        blocks.append(self.source(self.absolute(address)))
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _lines(self, excerpt: Excerpt, heading: str) -> Iterator[str]:
        for item in excerpt.items:
            facts = " · ".join(filter(None, [item.when, item.owner]))
            yield f"- {self._statement(item)} ({self.escaped(facts)})"
            if item.reason and heading != STILL_OPEN:
                yield f"  - Why: {self.escaped(item.reason)}"
        if excerpt.left_out:
            _, figure, words = total_of(excerpt.key, excerpt.left_out)
            yield f"- Left out: {figure} more {words}, which the link below leads to."

    def _statement(self, item: Item) -> str:
        said = self._mention(item.subject)
        if item.successors:
            return f"From {said} to {' and '.join(map(self._mention, item.successors))}"
        return f"{item.label}: {said}" if item.label else said

    def _mention(self, mention: Mention) -> str:
        return self.link(mention) + (f" ({mention.remark.lower()})" if mention.remark else "")

    def escaped(self, text: str) -> str:
        return text

    def heading(self, level: int, text: str) -> str:
        return f"━━ {text} ━━" if level == 2 else text

    def link(self, mention: Mention) -> str:
        return f"{mention.number} “{mention.title}”".lstrip()

    def source(self, url: str) -> str:
        return url


class Markdown(PlainText):
    label = "Markdown"
    gap = "\n\n"

    def escaped(self, text: str) -> str:
        return inline(text)

    def heading(self, level: int, text: str) -> str:
        return f"{'#' * level} {inline(text)}"

    def link(self, mention: Mention) -> str:
        title = f"{mention.number} {inline(mention.title)}".lstrip()
        return f"[{title}]({self.absolute(mention.url)})" if mention.url else title

    def source(self, url: str) -> str:
        return f"<{url}>"


WRITERS = {"text": PlainText, "markdown": Markdown}
