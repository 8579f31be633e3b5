"""A conflict's sides as its page shows them. Other text on the page refers to them by name."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from django.db.models import QuerySet

from conflicts.judging.outcomes import side_names
from conflicts.judging.status import QUOTABLE, first_pair
from conflicts.kinds import KINDS
from conflicts.models import Conflict, Evidence
from conflicts.sweeps.passages import without_markup
from conflicts.sweeps.quotes import ReadableQuote, readable
from decisions.comments.threads import author_name, thread_of_entry
from decisions.ledger.identity import current_seqs, earlier_original
from decisions.ledger.lookup import at_positions
from decisions.ledger.payloads import texts
from decisions.models import Comment, Project, Record
from decisions.queries import prepared

# Questions and reasons cut a long statement short, but never to fewer characters than this.
_OPENING_CHARS = 30


@prepared
def _latest_comment(project: Project, subjects: Sequence[str]) -> QuerySet[Comment]:
    comments = Comment.objects.filter(project=project, subject__in=subjects)
    return comments.select_related("author").order_by("-pk")[:1]


class Quote(NamedTuple):
    row: Evidence
    record: Record | None  # as it stands today
    is_reworded: bool

    @property
    def statement(self) -> ReadableQuote:
        """What it says today. A quoted line is shown as the whole sentence that it is part of."""
        if self.record and self.is_reworded:
            return ReadableQuote(self.record.title, [])
        line = readable(self.row)
        if not (sentence := without_markup(self.row.sentence)):
            return line
        start = max(sentence.find(line.text), 0)
        phrases = (line.text[first:last] for first, last in line.spans)
        found = ((sentence.find(phrase, start), len(phrase)) for phrase in phrases)
        return ReadableQuote(sentence, [[at, at + size] for at, size in found if at >= 0])

    @property
    def reason(self) -> str:
        if self.record and (self.is_reworded or self.record.title == self.row.quote):
            why: str = self.record.fields["why"]
            return "" if why == self.record.title else why
        return ""

    @property
    def original_entry(self) -> Record | None:
        return earlier_original(self.record) if self.record else None

    @property
    def latest_comment(self) -> dict[str, str] | None:
        """An owner who was asked from the proposal form replies on the entry, not the conflict."""
        if self.record is None:
            return None
        thread = thread_of_entry(self.record)
        for latest in _latest_comment(thread.project, thread.subjects):
            url = thread.url_of(latest)
            return {"text": latest.text, "author": author_name(latest), "url": url}
        return None


class Side(NamedTuple):
    name: str
    quotes: list[Quote]

    @property
    def record(self) -> Record | None:
        return self.quotes[0].record


def shown_sides(conflict: Conflict, evidence: list[Evidence]) -> tuple[list[Side], list[Record]]:
    """All the sides, and the entries of `conflict.pair`. That pair comes first, earlier first."""
    quoted = [row.seq for row in evidence if row.seq]
    now = dict(zip(first_pair(conflict, quoted), conflict.pair, strict=False))
    now = now or current_seqs(conflict.project, quoted)
    seqs = list({*now.values(), *conflict.pair})
    records = {each.seq: each for each in at_positions(conflict.project, seqs)}
    groups = [
        [_quote(conflict, row, records.get(now.get(row.seq or 0, 0))) for row in rows]
        for _, rows in groupby(evidence, key=lambda row: row.position)
    ]
    places = {records[seq]: place for place, seq in enumerate(conflict.pair)}
    groups.sort(key=lambda quotes: places.get(quotes[0].record, 2) if quotes[0].record else 2)
    names = side_names([quotes[0].record or quotes[0].row for quotes in groups])
    return list(map(Side, names, groups)), [records[seq] for seq in conflict.pair]


def _quote(conflict: Conflict, row: Evidence, record: Record | None) -> Quote:
    if record is None:
        return Quote(row, None, False)
    if conflict.origin in (Conflict.Origin.CHECK, Conflict.Origin.PLAN):  # these quote all of it
        return Quote(row, record, record.title != row.quote)
    parts = [part for name in QUOTABLE for part in texts(record.fields.get(name))]
    is_quoted = any(row.quote in part for part in (record.title, *parts))
    grew = record.seq != row.seq and row.quote != record.title and row.quote in record.title
    return Quote(row, record, grew or not is_quoted)


def with_names(text: str, sides: Sequence[Side]) -> str:
    """The text, with a side's name wherever it quotes that side's statement."""
    statements = [
        (side.name, _flat(statement))
        for side in sides
        for quote in side.quotes
        for statement in (quote.row.quote, readable(quote.row).text, quote.statement.text)
    ]
    used: list[str] = []

    def name_for(found: re.Match[str]) -> str:
        words = _flat(found[1])
        is_cut = words.endswith("…") and len(words) > _OPENING_CHARS
        names = [
            name
            for name, statement in statements
            if statement == words or (is_cut and statement.startswith(words[:-1]))
        ]
        if not names:
            return found[0]
        # Two long statements may open alike: they are then quoted in order.
        used.append(next((name for name in names if name not in used), names[0]))
        return used[-1]

    named = re.sub(r"“((?:[^“”]|“[^“”]*”)*)”", name_for, text)
    named = re.sub(r"the earlier (\w+) and the newer \1\b", r"the two \1s", named)
    return sentence_case(named, sides)


def sentence_case(text: str, sides: Sequence[Side]) -> str:
    """With a capital where a sentence opens with a name such as "the task", but not a file's."""
    for name in (side.name for side in sides if side.name.startswith("the ")):
        text = re.sub(rf"(^|\. ){re.escape(name)}", lambda at: at[0].replace("the", "The", 1), text)
    return text


def _flat(statement: str) -> str:
    return " ".join(statement.split()).removesuffix(".")


def reason_shown(conflict: Conflict, sides: Sequence[Side]) -> str:
    """Why it was raised, unless that would be true of any conflict of its kind."""
    is_stock = conflict.reason == KINDS[conflict.kind].why
    return "" if is_stock else with_names(conflict.reason, sides)
