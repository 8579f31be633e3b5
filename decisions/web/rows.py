"""Renders the row that stands for an entry in every list.

The markup is built here and not in a template, which would take most of a list's time.
Its styles are under `.record` in parts.css.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from html import escape
from urllib.parse import quote

from django.utils.safestring import SafeString

from decisions.accounts.people import Roster, full_name, signed_name
from decisions.formatting import format_day, shortened, url_for
from decisions.ledger.corrections import is_correctable
from decisions.ledger.identity import IdShortener
from decisions.ledger.ids import own_number
from decisions.ledger.payloads import text
from decisions.models import Entry, Project, Record, Status
from decisions.search.questions import excerpt
from decisions.search.ranking import Answer
from decisions.templatetags.ledger import badge, decided, marked
from decisions.web.context import Lookups

_TITLE_CHARS = 220
_LABEL_CHARS = 40
_MOST_AVATARS = 3
_MOST_MATCHED_LABELS = 3
_HUES = 10  # the .hue-N classes in parts.css
_FOUND_BY = {
    "meaning": "Found by meaning",
    "replacement": "Took the place of a match",
    "details": "Found in its details",
}


@lru_cache(maxsize=1024)
def avatar_of(name: str, *, is_decorative: bool = False) -> SafeString:
    # Without the account name in brackets, so that a person has one colour everywhere.
    person = name.partition(" (")[0]
    words = re.findall(r"[^\W_]+", person) or ["?"]
    initials = (words[0][0] + words[-1][0] if len(words) > 1 else words[0][0]).upper()
    hue = hue_at(zlib.crc32(person.casefold().encode()))
    label = escape(name)
    role = (
        'aria-hidden="true"'
        if is_decorative
        else f'role="img" aria-label="{label}" title="{label}"'
    )
    return SafeString(f'<span class="avatar {hue}" {role}>{initials}</span>')


def hue_of(lookups: Lookups, project: Project, domain: str) -> str:
    """The class that colours a domain. Colours go by first use, so the first ten all differ."""
    position = lookups.domain_position(project, domain)
    return "" if position is None else hue_at(position)


def hue_at(position: int) -> str:
    return f"hue-{position % _HUES}"


def status_badge(lookups: Lookups, record: Record) -> SafeString:
    if lookups.is_back_in_force(record):
        return SafeString('<span class="badge">Since reinstated</span>')
    if lookups.is_withdrawn(record):
        return SafeString('<span class="badge rejected">Withdrawn</span>')
    return badge(record)


def owner_names(
    record: Record, roster: Roster | None, longest: int = 0, *, is_signed: bool = False
) -> list[str]:
    """Who was typed as the owner. `longest` cuts an outsider's name, and never a member's.

    An account is named only for its own act: it recorded the entry, or the owners all signed it.
    """
    if not (owner := record.owner):
        return []
    return [
        shortened(each, longest or len(each))
        if isinstance(each, str)
        else (signed_name if is_signed or each.pk == record.entry.user_id else full_name)(each)
        for each in (roster.people_in(owner) if roster else [owner])
    ]


def recorder_of(entry: Entry, roster: Roster | None) -> str:
    """The account that really wrote the entry."""
    for member in roster.members if roster else ():
        if (member.pk, member.get_username()) == (entry.user_id, entry.recorded_by):
            return signed_name(member)
    return entry.recorded_by


class RowRenderer:
    """Renders rows of one project, and works out once what they share.

    `roster` and `conflict_numbers` (by position) are for members only. With `answer`, a row shows
    why the search found it. With `selected` positions, each row that can be edited has a checkbox.
    With `by_review`, a row's day is that of its review.
    """

    def __init__(
        self,
        project: Project,
        lookups: Lookups,
        roster: Roster | None,
        *,
        answer: Answer | None = None,
        conflict_numbers: Mapping[int, int] | None = None,
        with_reason: bool = True,
        by_review: bool = False,
        selected: Collection[int] | None = None,
    ) -> None:
        self._project, self._lookups, self._roster = project, lookups, roster
        self._answer, self._matcher = answer, answer.matcher if answer else None
        self._conflict_numbers = conflict_numbers or {}
        self._with_reason, self._selected, self._by_review = with_reason, selected, by_review
        self._entries_url = url_for("entry", project.slug, 0).removesuffix("0/")
        self._list_url = url_for("decisions", project.slug)
        self._domains: dict[str, str] = {"": ""}
        self._owners: dict[tuple[str, int | None], str] = {}

    def render(self, records: Iterable[Record]) -> SafeString:
        rows = [(record, record.title, self._reason(record)) for record in records]
        self._lookups.load_withdrawals(self._project, (row[0] for row in rows))
        shorten = IdShortener(self._project, (each for row in rows for each in row[1:]))
        return SafeString(
            "".join(self._row(record, shorten(title), shorten(why)) for record, title, why in rows)
        )

    def _reason(self, record: Record) -> str:
        fields = record.fields
        return text(fields.get("why")) or text(fields.get("reason")) if self._with_reason else ""

    def _row(self, record: Record, title: str, why: str) -> str:
        title, fields = shortened(title, _TITLE_CHARS), record.fields
        reason = self._marked(excerpt(why, self._matcher)) if why and why != title else ""
        title = self._marked(title)
        own = shortened(own_number(fields), _LABEL_CHARS)
        own = own and self._own_number(own)
        domain = self._domain(record.domain)
        found = self._why_found(record, shown=title + reason + own + domain)
        return (
            f'<li class="row record {record.status}" data-row>{self._checkbox(record)}'
            f'<span class="number">{f"#{record.number}" if record.number else ""}</span> '
            f'<div class="grow"><a class="title" href="{self._entries_url}'
            f'{record.first_seq or record.seq}/">{title}</a> '
            + (f'<p class="row-reason">{reason}</p>' if reason else "")
            + f'</div> <div class="meta">{found} {" ".join(self._badges(record))} {own} {domain} '
            f'<span class="owners">{self._avatars(record)}</span> '
            f'<span class="day">{self._day(record)}</span></div></li>\n'
        )

    def _own_number(self, number: str) -> str:
        label = "" if number[0].isalpha() else "Source no. "  # "ADR-7" says what it is
        shown = f"{label}{self._marked(number)}"
        return f'<span class="id" title="Its number in the source">{shown}</span>'

    def _day(self, record: Record) -> str:
        if self._by_review and (day := record.review_on):
            return f"Due {format_day(day)}"
        return escape(decided(record))

    def _marked(self, words: str) -> str:
        spans = self._matcher.spans_in(words) if self._matcher else ()
        return marked(words, spans) if spans else escape(words)

    def _checkbox(self, record: Record) -> str:
        if self._selected is None:
            return ""
        if not is_correctable(record):
            return '<span class="pick"></span>'
        checked = " checked" if record.seq in self._selected else ""
        return (
            f'<label class="pick"><input type="checkbox" name="entry" value="{record.seq}" '
            f'aria-label="Select #{record.number}"{checked}></label>'
        )

    def _badges(self, record: Record) -> Iterator[str]:
        """Only what is unusual."""
        if number := self._conflict_numbers.get(record.seq):
            url = url_for("conflict", self._project.slug, number)
            yield f'<a class="badge high" href="{url}">Open conflict</a>'
        if record.is_agent_proposal:
            yield '<span class="badge">By an agent</span>'
        if not self._by_review and (review := record.review_state):
            style = "badge medium" if review == "due" else "badge"
            yield f'<span class="{style}">Review {review}</span>'
        if record.type != "decision" or record.status != Status.IN_FORCE:
            yield status_badge(self._lookups, record)

    def _domain(self, domain: str) -> str:
        if domain not in self._domains:
            label = self._lookups.spelling(self._project, "domain", domain)
            self._domains[domain] = (
                f'<a class="domain {hue_of(self._lookups, self._project, domain)}" '
                f'href="{self._list_url}?domain={quote(domain, safe="")}">'
                f"{self._marked(shortened(label, _LABEL_CHARS))}</a>"
            )
        return self._domains[domain]

    def _avatars(self, record: Record) -> str:
        key = record.owner, record.entry.user_id
        if key not in self._owners:
            names = owner_names(record, self._roster, _LABEL_CHARS)
            self._owners[key] = "".join(map(avatar_of, names[:_MOST_AVATARS]))
        return self._owners[key]

    def _why_found(self, record: Record, *, shown: str) -> str:
        """The id, owners and tags that match, which a row otherwise leaves out, or else a label."""
        if not (self._answer and self._matcher):
            return ""
        # A tag that is already highlighted in the text would only repeat it.
        labels = [
            ("id", record.id),
            *(("owner", name) for name in owner_names(record, self._roster)),
            *(("tag", tag) for tag in record.fields["tags"] if f">{tag}<" not in shown),
        ]
        matched = [
            f'<span class="{kind}">{self._marked(shortened(label, _LABEL_CHARS))}</span>'
            for kind, label in labels
            if self._matcher.spans_in(label)
        ][:_MOST_MATCHED_LABELS]
        found_by: str = self._answer.found_by(record.seq)
        if found_by == "words" and not matched and "<mark>" not in shown:
            found_by = "details"
        if found_by in _FOUND_BY:
            matched.append(f'<span class="badge">{_FOUND_BY[found_by]}</span>')
        return " ".join(matched)
