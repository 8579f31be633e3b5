"""Decisions per month, for the overview's chart."""

from datetime import date
from typing import NamedTuple

import numpy as np

from decisions.models import Project
from decisions.reading.indexing import ledger_view

_MONTHS = 12


class Month(NamedTuple):
    first: date
    last: date
    decisions: int
    share: int  # of the busiest month, in percent


def monthly_activity(project: Project) -> list[Month]:
    """The twelve months up to the latest decision, so that an old log still shows its shape."""
    view = ledger_view(project)
    days = view.days[view.having("type", "decision") & ~view.having("status", "unconfirmed")]
    days = days[(days > 366) & (days <= project.today().toordinal())]
    if not len(days):
        return []
    latest = date.fromordinal(int(days.max()))
    end = latest.year * 12 + latest.month
    edges = [date(n // 12, n % 12 + 1, 1).toordinal() for n in range(end - _MONTHS, end + 1)]
    counts = np.histogram(days, bins=edges)[0].tolist()
    return [
        Month(
            date.fromordinal(edges[n]),
            date.fromordinal(edges[n + 1] - 1),
            count,
            round(100 * count / max(counts)),
        )
        for n, count in enumerate(counts)
    ]
