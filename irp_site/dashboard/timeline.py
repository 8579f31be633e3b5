"""The timeline page: a column for each calendar period, and a lane for each domain."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.dateformat import format as format_date
from numpy.typing import NDArray

from decisions.accounts.access import Access, Level
from decisions.errors import BadInput, validated
from decisions.ledger.lookup import briefs_at
from decisions.models import Project, Record
from decisions.search.filters import Filters
from decisions.search.index import LedgerView, Mask, Positions
from decisions.search.index_cache import ledger_view
from decisions.web.forms import on_screen
from decisions.web.guards import project_page
from irp_site.dashboard.overview import by_domain

_MAX_PERIODS = 20
_MONTHS = (1, 3, 6, *(12 * years for years in (1, 2, 5, 10, 25, 50, 100, 250, 1000)))
_STYLES = {1: "M", 3: "quarter", 6: "half"}
_END = date.max.toordinal() + 1

NO_DOMAIN = ""
_MAX_MARKS, _MARKS_PER_CELL = 100, 3

_LANES_PER_PAGE = 15
_ROWS_PER_PAGE = 30


class Period(NamedTuple):
    first: date
    last: date
    label: str
    year: str  # empty if the label or the previous period already shows it

    @property
    def name(self) -> str:
        first, last = (format_date(day, "j M Y") for day in (self.first, self.last))
        return first if first == last else f"{first} to {last}"


def periods_between(first: date, last: date) -> list[Period]:
    """The finest periods that cover both days, the outer ones cut to fit."""
    edges, style = next(
        cut for cut in _candidate_boundaries(first, last) if len(cut[0]) <= _MAX_PERIODS + 1
    )
    periods: list[Period] = []
    for start, end in pairwise(edges):
        begins = max(first, date.fromordinal(start))
        ends = min(last, date.fromordinal(end - 1))
        named = begins if style == "j M" else date.fromordinal(start)
        is_new = style != "Y" and (not periods or periods[-1].first.year != begins.year)
        periods.append(
            Period(begins, ends, _label(named, style), str(begins.year) if is_new else "")
        )
    return periods


def _label(start: date, style: str) -> str:
    if style == "quarter":
        return f"Q{(start.month + 2) // 3}"
    if style == "half":
        return "Jan–Jun" if start.month == 1 else "Jul–Dec"
    return format_date(start, style)


def _candidate_boundaries(first: date, last: date) -> Iterator[tuple[list[int], str]]:
    start, end = first.toordinal(), last.toordinal()
    if end - start < 7 * _MAX_PERIODS:
        yield list(range(start, end + 2)), "j M"
        yield list(range(start - first.weekday(), end + 8, 7)), "j M"
    low, high = (day.year * 12 + day.month - 1 for day in (first, last))
    for size in _MONTHS:
        months = range(low - low % size, high + size + 1, size)
        if len(months) <= _MAX_PERIODS + 1:
            yield [_start_of(n) for n in months], _STYLES.get(size, "Y")


def _start_of(month: int) -> int:
    year = month // 12
    if year > date.max.year:
        return _END
    return date(year, month % 12 + 1, 1).toordinal() if year else 1


class Column(NamedTuple):
    period: Period
    heading: str
    is_vacant: bool = False
    is_today: bool = False


def columns_for(days: NDArray[np.int32], today: date, *, reaches_today: bool) -> list[Column]:
    """`days` are ordinals, in order. Future ones share a column, so today stays near the end."""
    past, ahead = np.split(days, [np.searchsorted(days, today.toordinal(), "right")])
    if not len(past) and not reaches_today:
        return _calendar(ahead, date.fromordinal(int(ahead[-1])), today)
    last = today if reaches_today else date.fromordinal(int(past[-1]))
    columns = _calendar(past, last, today)
    if len(ahead):
        period = Period(today + timedelta(1), date.fromordinal(int(ahead[-1])), "", "")
        columns.append(Column(period, "Dated ahead"))
    return columns


def _calendar(days: NDArray[np.int32], last: date, today: date) -> list[Column]:
    """A column for each period, with each run of empty periods merged into one."""
    periods = periods_between(date.fromordinal(int(days[0])) if len(days) else last, last)
    ends = np.searchsorted(days, [period.last.toordinal() for period in periods], "right")
    plain = [
        Column(period, _heading(period), count == 0, period.last == today)
        for period, count in zip(periods, np.diff(ends, prepend=0).tolist(), strict=True)
    ]
    columns = []
    for is_gap, run in groupby(plain, lambda column: column.is_vacant and not column.is_today):
        together = list(run)
        columns += [_merge_empty(together)] if is_gap else together
    return columns


def _merge_empty(columns: list[Column]) -> Column:
    first, last = columns[0], columns[-1]
    if first is last:
        return first
    period = Period(first.period.first, last.period.last, "", "")
    return Column(period, f"{first.heading} to {last.heading}", is_vacant=True)


def _heading(period: Period) -> str:
    """With its year, since the column that names the year may be scrolled out of sight."""
    first, last = period.first, period.last
    if period.label.isdigit():
        return str(first.year) if first.year == last.year else f"{first.year}–{last.year}"
    is_week = period.label[0].isdigit() and first != last
    return f"{'Week of ' if is_week else ''}{period.label} {first.year}"


class Cell(NamedTuple):
    column: Column
    decisions: int
    marks: list[Record]  # the newest few


class Lane(NamedTuple):
    domain: str
    cells: list[Cell]


def _decided_between(view: LedgerView, since: date | None, until: date | None) -> Mask:
    low, high = (since or date.min).toordinal(), (until or date.max).toordinal()
    mask: Mask = view.decisions() & (view.days >= low) & (view.days <= high)
    return mask


def undated(view: LedgerView) -> Mask:
    mask: Mask = view.decisions() & (view.days == 0)
    return mask


def in_domain(view: LedgerView, domain: str) -> Mask:
    if domain != NO_DOMAIN:
        return view.having("domain", domain)
    postings, mask = view.index.facets["domain"], view.everything()
    for key in postings.terms():
        mask[postings.lookup(key, view.head)[0]] = False
    return mask


def _lane_domains(view: LedgerView, shown: Mask) -> list[str]:
    """The busiest first, and last the lane for decisions that have none."""
    counts = by_domain(view, shown)
    has_rest = sum(count for _, count in counts) < np.count_nonzero(shown)
    return [name for name, _ in counts] + [NO_DOMAIN] * bool(has_rest)


def _lanes(
    project: Project, view: LedgerView, shown: Mask, domains: Sequence[str], columns: list[Column]
) -> list[Lane]:
    """The most recently active lanes come first, so that the first screen is not empty."""
    starts = [column.period.first.toordinal() for column in columns[1:]]
    ordered = {name: view.newest_first(shown & in_domain(view, name))[::-1] for name in domains}
    rows = {
        name: np.split(seqs, np.searchsorted(view.days[seqs], starts))
        for name, seqs in sorted(ordered.items(), key=lambda lane: -view.days[lane[1][-1]])
    }
    records = {
        record.seq: record for record in briefs_at(project, _titled_positions(list(rows.values())))
    }
    return [
        Lane(
            name,
            [
                Cell(column, len(seqs), [records[seq] for seq in _newest(seqs) if seq in records])
                for column, seqs in zip(columns, row, strict=True)
            ],
        )
        for name, row in rows.items()
    ]


def _newest(cell: Positions) -> list[int]:
    return [int(seq) for seq in cell[::-1][:_MARKS_PER_CELL]]


def _titled_positions(rows: list[list[Positions]]) -> list[int]:
    """Those shown by title: each cell's newest before any cell's second, and late columns first."""
    cells = [_newest(cell) for column in list(zip(*rows, strict=True))[::-1] for cell in column]
    ranked = [cell[rank] for rank in range(_MARKS_PER_CELL) for cell in cells if rank < len(cell)]
    return ranked[:_MAX_MARKS]


@project_page(Level.PUBLIC)
def timeline(request: HttpRequest, access: Access) -> HttpResponse:
    project, view = access.project, ledger_view(access.project)
    asked = {name: request.GET[name] for name in ("since", "until") if request.GET.get(name)}
    try:
        days, problem = validated(Filters, asked), ""
    except BadInput as refusal:
        days, problem = Filters(), on_screen(refusal)
    shown = _decided_between(view, days.since, days.until)
    context: dict[str, Any] = {"days": days, "problem": problem}
    if (without := request.GET.get("without")) in ("date", "domain"):
        lacking = undated(view) if without == "date" else shown & in_domain(view, NO_DOMAIN)
        context |= _listing(request, project, view.newest_first(lacking)) | {"without": without}
        return render(request, "dashboard/timeline_without.html", context)
    context |= {"dated": int(shown.sum()), "undated": int(undated(view).sum())}
    if shown.any():
        today = project.today()
        reaches_today = (days.since or date.min) <= today <= (days.until or date.max)
        columns = columns_for(np.sort(view.days[shown]), today, reaches_today=reaches_today)
        domains = Paginator(_lane_domains(view, shown), _LANES_PER_PAGE)
        page = domains.get_page(request.GET.get("page"))
        lanes = _lanes(project, view, shown, list(page), columns)
        context |= {"columns": columns, "lanes": lanes, "page": page}
    return render(request, "dashboard/timeline.html", context)


def _listing(request: HttpRequest, project: Project, seqs: Positions) -> dict[str, Any]:
    """Lists decisions that lack a date or a domain, which the main list cannot filter for."""
    page = Paginator(range(len(seqs)), _ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return {"page": page, "records": briefs_at(project, [int(seqs[n]) for n in page])}
