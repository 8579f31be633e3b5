"""The timeline page: a chart of changes by period and domain, which filters the feed under it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from html import escape
from itertools import groupby, pairwise
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString

from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, validated
from decisions.formatting import url_for
from decisions.ledger.payloads import key_of
from decisions.search.filters import Filters
from decisions.search.index import Positions
from decisions.search.periods import Period, day_in_words
from decisions.web.forms import on_screen
from decisions.web.guards import project_page
from irp_site.dashboard.summary.changes import (
    DECIDED,
    REINSTATED,
    REPLACED,
    RETIRED,
    Changes,
    Events,
)
from irp_site.dashboard.summary.rows import domain_chip, statements
from irp_site.dashboard.summary.sections import NAME_CHARS, NO_DOMAIN, Item, Scope, one_line

_MAX_BARS, _RECENT_MONTHS = 24, 18
_MONTHS_PER_BAR = (1, 3, *(12 * years for years in (1, 2, 5, 10, 25, 50, 100, 250, 1000)))
_END = date.max.toordinal() + 1

_DOMAINS_IN_VIEW, _DOMAINS_OFFERED = 12, 200
_CHANGES_PER_PAGE = 40


class Bar(NamedTuple):
    days: Period
    label: str
    year: str  # empty if the label or an earlier bar shows it


def bars_between(first: date, last: date) -> list[Bar]:
    """The finest periods that cover both days, the outer ones cut to fit."""
    edges, style = next(cut for cut in _cuts(first, last) if len(cut[0]) <= _MAX_BARS + 1)
    bars: list[Bar] = []
    for start, end in pairwise(edges):
        begins = max(first, date.fromordinal(start))
        days = Period(begins, min(last, date.fromordinal(end - 1)))
        is_new = style != "year" and (not bars or bars[-1].days.first.year != begins.year)
        bars.append(Bar(days, _label(begins, style), str(begins.year) if is_new else ""))
    return bars


def _label(day: date, style: str) -> str:
    if style == "day":
        return f"{day.day} {day:%b}"
    if style == "month":
        return f"{day:%b}"
    return f"Q{(day.month + 2) // 3}" if style == "quarter" else str(day.year)


def _cuts(first: date, last: date) -> Iterator[tuple[list[int], str]]:
    """Ways to cut the days into periods, finest first: the edges as ordinals, and a label style."""
    start, end = first.toordinal(), last.toordinal()
    if end - start < 7 * _MAX_BARS:
        yield list(range(start, end + 2)), "day"
        yield list(range(start, end + 8, 7)), "day"
    low, high = _month_of(first), _month_of(last)
    for size in _MONTHS_PER_BAR:
        months = range(low - low % size, high + size + 1, size)
        if len(months) <= _MAX_BARS + 1:
            yield [_start_of(n) for n in months], {1: "month", 3: "quarter"}.get(size, "year")


def _month_of(day: date) -> int:
    return day.year * 12 + day.month - 1


def _start_of(month: int) -> int:
    year = month // 12
    if year > date.max.year:
        return _END
    return date(year, month % 12 + 1, 1).toordinal() if year else 1


class Timeline:
    """The changes that the address asks for. A decision and what it replaced count as one."""

    def __init__(self, scope: Scope, days: Filters, without: str) -> None:
        self.scope, self.days, self.changes = scope, days, Changes(scope)
        self._domains = scope.codes.of_entry
        self._query = {"since": days.since, "until": days.until, "domain": key_of(scope.domain)}
        self._query["without"] = without
        events = scope.view.remember("timeline", self._all_events)
        first, last = (days.since or date.min).toordinal(), (days.until or date.max).toordinal()
        self._undated = events.between(0, 0)
        self._in_period = self._undated if without == "date" else events.between(first, last)
        # -1 is for a domain that no entry has.
        self._code = (
            (scope.code or -1) if scope.domain else NO_DOMAIN if without == "domain" else None
        )
        self.events = self._in_domain(self._in_period)

    def _all_events(self) -> Events:
        history = self.changes.history
        events, is_folded = history.events, self.scope.view.mask_of(history.replaced_outright)
        return events.only((events.kinds != REPLACED) | ~is_folded[events.seqs])

    def _in_domain(self, events: Events) -> Events:
        if self._code is None:
            return events
        return events.only(self._domains[events.seqs] == self._code)

    def url(self, **changed: object) -> str:
        """This page's address, with other filters."""
        given = {name: value for name, value in (self._query | changed).items() if value}
        return f"{url_for('timeline', self.scope.project.slug)}?{urlencode(given)}".rstrip("?")

    @property
    def undated(self) -> int:
        return len(self._in_domain(self._undated).seqs)

    def _bars(self) -> tuple[list[Bar], list[Bar], list[Bar]]:
        """One bar for all that is old, if any, then the calendar's, then one for the future.

        So an old log or a mistyped year does not squeeze the last months together.
        """
        if self.days.since and self.days.until:
            return [], bars_between(self.days.since, self.days.until), []
        days, today = self._in_period.days, self.scope.today
        first, last = date.fromordinal(int(days[0])), date.fromordinal(int(days[-1]))
        earlier, later = [], []
        if first <= today < last:
            later, last = [Bar(Period(today + timedelta(1), last), "Later", "")], today
        start = date.fromordinal(_start_of(max(0, _month_of(last) - _RECENT_MONTHS + 1)))
        if first < start:
            earlier, first = [Bar(Period(first, start - timedelta(1)), "Earlier", "")], start
        return earlier, bars_between(first, last), later

    def chart(self) -> SafeString:
        """The newest bar first, as in the feed."""
        earlier, calendar, later = self._bars()
        if len(bars := [*earlier, *calendar, *later]) == 1:
            return SafeString()
        ends = np.searchsorted(self.events.days, [bar.days.last.toordinal() + 1 for bar in bars])
        domains = np.split(self._domains[self.events.seqs], ends[:-1])
        scale = max(map(len, domains[len(earlier) :][: len(calendar)]))
        base = self.url(since=None, until=None)
        base = escape(f"{base}{'&' if '?' in base else '?'}")
        html = []
        for bar, codes in zip(bars, domains, strict=True):
            label = f"<span>{bar.label}</span><span>{bar.year}</span>"
            if not (count := len(codes)):
                html.append(f'<span class="bar" aria-hidden="true">{label}</span>')
                continue
            first, last = bar.days
            name = f"{count:,} change{'s' * (count > 1)}: {bar.days.name}"
            # A bar for many periods may be off the scale. Cut to fit, it would mislead.
            stack = self._stack(codes, scale) if count <= scale else ""
            html.append(
                f'<a class="bar{"" if stack else " off-scale"}" '
                f'href="{base}since={first}&amp;until={last}" aria-label="{name}" '
                f'title="{name}"><small>{count:,}</small>{stack}{label}</a>'
            )
        return SafeString("".join(reversed(html)))

    def _stack(self, codes: Positions, height: int) -> str:
        """Domains that share a colour share a block."""
        sizes: dict[str, int] = defaultdict(int)
        for hue, count in zip(self.scope.codes.hues, np.bincount(codes).tolist(), strict=False):
            if count:
                sizes[hue] += count
        blocks, top = "", height
        for hue, size in sizes.items():
            top -= size
            blocks += f'<rect class="{hue}" y="{top}" width="1" height="{size}"/>'
        return f'<svg viewBox="0 0 1 {height}" preserveAspectRatio="none">{blocks}</svg>'

    def legend(self) -> tuple[SafeString, SafeString]:
        """A filter for each domain, the busiest first: those in view, and those under More."""
        counts = np.bincount(self._domains[self._in_period.seqs], minlength=1).tolist()
        used = [code for code, count in enumerate(counts) if count]
        used.sort(key=lambda code: (code == NO_DOMAIN, -counts[code]))
        rest = [code for code in used[_DOMAINS_IN_VIEW:] if code != self._code]
        in_view = [code for code in used if code in used[:_DOMAINS_IN_VIEW] or code == self._code]

        def link(code: int) -> str:
            name, is_chosen = self.scope.name_of(code), code == self._code
            wanted = {"domain": key_of(name), "without": "" if code else "domain"}
            url = self.url(domain="", without="") if is_chosen else self.url(**wanted)
            return (
                f'<a class="dot {self.scope.codes.hues[code]}" href="{escape(url)}"'
                f"""{' aria-current="true"' * is_chosen}>"""
                f"{escape(one_line(name, NAME_CHARS)) or 'No domain'} "
                f'<span class="quiet">{counts[code]:,}</span></a>'
            )

        lists = (in_view, rest[:_DOMAINS_OFFERED])
        shown, more = (SafeString("".join(map(link, codes))) for codes in lists)
        return shown, more

    def feed(self, start: int) -> list[tuple[str, SafeString]]:
        """A page of changes, newest first: each month's name, and its rows."""
        end = len(self.events.seqs) - start
        shown = self.events.only(slice(max(0, end - _CHANGES_PER_PAGE), end))
        days, seqs, kinds = (column[::-1].tolist() for column in shown)
        items, codes = self._items(seqs, kinds), self._domains[shown.seqs][::-1].tolist()
        chips = {code: domain_chip(self.scope, code) for code in set(codes)}
        rows = [
            (date.fromordinal(day).replace(day=1) if day else None, _row(item, day, chips[code]))
            for day, item, code in zip(days, items, codes, strict=True)
        ]
        return [
            (f"{month:%B %Y}" if month else "No date", SafeString("".join(row for _, row in some)))
            for month, some in groupby(rows, lambda row: row[0])
        ]

    def _items(self, seqs: list[int], kinds: list[int]) -> list[Item]:
        changes, events = self.changes, list(zip(kinds, seqs, strict=True))
        replaced = changes.predecessors([seq for kind, seq in events if kind < REPLACED])
        describers = {
            DECIDED: changes.as_decided,
            REINSTATED: changes.as_reinstated,
            REPLACED: changes.as_replaced,
            RETIRED: changes.as_retired,
        }
        items = {}
        for kind in set(kinds):
            some = [seq for each, seq in events if each == kind]
            for seq, item in zip(some, describers[kind](some), strict=True):
                has_replaced = kind < REPLACED and seq in replaced
                items[kind, seq] = (
                    item._replace(predecessors=replaced[seq]) if has_replaced else item
                )
        return [items[event] for event in events]


def _row(item: Item, day: int, chip: str) -> str:
    """Only a change of course gives its reason. The month's heading has the year."""
    is_change = bool(item.label or item.predecessors or item.successors)
    when = item.when.rpartition(" ")[0] if day else ""
    return (
        f'<li class="item-row" data-row><span class="when">{escape(when)}</span> '
        f'{statements(item, with_reason=is_change)}<div class="byline">{chip}</div></li>\n'
    )


def _period_name(days: Filters) -> str:
    if days.since and days.until:
        return Period(days.since, days.until).name
    if days.since:
        return f"from {day_in_words(days.since)}"
    return f"up to {day_in_words(days.until)}" if days.until else ""


@project_page(Level.PUBLIC)
def timeline(request: HttpRequest, access: Access) -> HttpResponse:
    query = request.GET
    asked = {name: query[name] for name in ("since", "until") if query.get(name)}
    try:
        days, problem = validated(Filters, asked), ""
    except BadInput as refusal:
        days, problem = Filters(), on_screen(refusal)
    without = query["without"] if query.get("without") in ("date", "domain") else ""
    shown = Timeline(Scope(access, query.get("domain", "")), days, without)
    page = Paginator(range(len(shown.events.seqs)), _CHANGES_PER_PAGE).get_page(query.get("page"))
    context: dict[str, Any] = {
        "problem": problem,
        "page": page,
        "domain": one_line(shown.scope.domain, NAME_CHARS),
        "period": "no date" if without == "date" else _period_name(days),
        "is_filtered": bool(days.since or days.until or without or shown.scope.domain),
        "months": shown.feed((page.number - 1) * _CHANGES_PER_PAGE),
    }
    if without != "date":
        context |= {
            "undated": shown.undated,
            "undated_url": shown.url(since="", until="", without="date"),
        }
        context["legend"], context["more_domains"] = shown.legend()
        context["chart"] = page.paginator.count and shown.chart()
    if days.since and days.until and days.since <= days.until:
        for name, step in (("earlier", -1), ("later", 1)):
            other = Period(days.since, days.until).shifted(step)
            context[name] = other and shown.url(since=other.first, until=other.last)
    return render(request, "dashboard/timeline.html", context)
