"""A period's summary, and its plain text and Markdown forms."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from decisions.exports.markdown import inline
from decisions.search.periods import Period, day_in_words
from irp_site.dashboard.summary.changes import Changes
from irp_site.dashboard.summary.open_items import waiting_and_overdue
from irp_site.dashboard.summary.sections import (
    NAME_CHARS,
    Excerpt,
    Item,
    Mention,
    Scope,
    Section,
    one_line,
)

CHANGES_SHOWN = 50
WAITING_SHOWN = 20


class Part(NamedTuple):
    heading: str
    excerpts: list[Excerpt]  # none of them empty
    if_empty: str


class Summary:
    def __init__(self, scope: Scope, period: Period) -> None:
        self.scope, self.period = scope, period
        self._changes = Changes(scope, period)
        self._changed, self._waiting = self._changes.sections(), waiting_and_overdue(scope)

    @property
    def title(self) -> str:
        subject = self.scope.domain or self.scope.project.name
        return f"{one_line(subject, NAME_CHARS)}: {self.period.name}"

    @property
    def sections(self) -> dict[str, Section]:
        return {section.key: section for section in (*self._changed, *self._waiting)}

    def parts(self) -> list[Part]:
        return [
            Part(
                "What changed",
                [section.excerpt(CHANGES_SHOWN) for section in self._changed if section],
                "Nothing was decided, replaced or retired in this period.",
            ),
            Part(
                f"Waiting and overdue today, {day_in_words(self.scope.today)}",
                [section.excerpt(WAITING_SHOWN) for section in self._waiting if section],
                "Nothing is waiting or overdue.",
            ),
        ]

    def notes(self) -> list[str]:
        """Caveats about what the summary covers."""
        zone = self.scope.project.timezone
        notes = [f"Days are those of the {zone} time zone, and the wording is as last corrected."]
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

    def __init__(self, absolute: Callable[[str], str]) -> None:
        self.absolute = absolute

    def write(self, summary: Summary, address: str) -> str:
        blocks = [self.heading(1, f"Summary of {summary.title}")]
        for part in summary.parts():
            blocks.append(self.heading(2, part.heading))
            blocks += [block for each in part.excerpts for block in self._blocks(each)]
            blocks += [] if part.excerpts else [part.if_empty]
        blocks.append(self.escaped(" ".join(summary.notes())))
        blocks.append(self.source(self.absolute(address)))
        return "\n\n".join(blocks) + "\n"

    def _blocks(self, excerpt: Excerpt) -> Iterator[str]:
        yield self.heading(3, f"{excerpt.heading} ({excerpt.total:,})")
        yield "\n".join(line for item in excerpt.items for line in self._lines(item))
        if excerpt.left_out:
            yield f"Left out: {excerpt.left_out:,} more, which the link below leads to."

    def _lines(self, item: Item) -> Iterator[str]:
        said = self._mention(item.subject)
        if item.successors:
            said = f"From {said} to {' and '.join(map(self._mention, item.successors))}"
        facts = " · ".join(filter(None, [*item.facts, item.remark]))
        yield f"- {said} ({self.escaped(facts)})"
        if item.reason:
            yield f"  - Why: {self.escaped(item.reason)}"

    def _mention(self, mention: Mention) -> str:
        return self.link(mention) + (f" ({mention.remark})" if mention.remark else "")

    def escaped(self, text: str) -> str:
        return text

    def heading(self, level: int, text: str) -> str:
        return text.upper() if level == 2 else text

    def link(self, mention: Mention) -> str:
        return f"“{mention.title}”"

    def source(self, url: str) -> str:
        return url


class Markdown(PlainText):
    label = "Markdown"

    def escaped(self, text: str) -> str:
        return inline(text)

    def heading(self, level: int, text: str) -> str:
        return f"{'#' * level} {inline(text)}"

    def link(self, mention: Mention) -> str:
        title = inline(mention.title)
        return f"[{title}]({self.absolute(mention.url)})" if mention.url else title

    def source(self, url: str) -> str:
        return f"<{url}>"


WRITERS = {"text": PlainText, "markdown": Markdown}
