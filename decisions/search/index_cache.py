"""Each worker's in-memory index of a project, kept in step with the ledger."""

import json
import threading
from collections.abc import Iterator
from typing import Any

from django.db import connection

from decisions.ledger.chain import GENESIS, Head, head_of
from decisions.ledger.lookup import spans
from decisions.models import Project, Status
from decisions.search.index import Facets, Indexed, LedgerIndex, LedgerView, Standing

_NEW = """
    SELECT seq, status, left_at, left_day, type, day, terms, facets FROM decisions_record
    WHERE project_id = %s AND seq BETWEEN %s AND %s ORDER BY seq
"""
_STANDINGS = """
    SELECT seq, status, left_at, left_day FROM decisions_record
    WHERE project_id = %s AND changed_at > %s
"""
# "corrected_at > 0" lets SQLite use the partial index.
_CORRECTED = """
    SELECT seq, type, day, terms, facets FROM decisions_record
    WHERE project_id = %s AND corrected_at > 0 AND corrected_at > %s AND status <> 'undone'
"""
_ENDED_BY_CORRECTED = """
    SELECT ended.seq, ended.status, ended.left_at, ended.left_day
    FROM decisions_record mended CROSS JOIN decisions_link link CROSS JOIN decisions_record ended
    WHERE mended.project_id = %s AND mended.corrected_at > 0 AND mended.corrected_at > %s
    AND link.project_id = mended.project_id AND link.source = mended.key
    AND ended.project_id = mended.project_id AND ended.key = link.target
"""


class _Kept:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reset(epoch=-1)

    def reset(self, epoch: int) -> None:
        self.index, self.head, self.epoch = LedgerIndex(), Head(0, GENESIS), epoch
        self.view = LedgerView(self.index, 0)


_kept: dict[object, _Kept] = {}


def ledger_view(project: Project) -> LedgerView:
    """The project's index as of now. Later entries do not change what the view sees."""
    kept = _kept.get(project.uid) or _kept.setdefault(project.uid, _Kept())
    with kept.lock:
        head = head_of(project)
        follows = head == kept.head or (head.seq > kept.head.seq and _in_chain(project, kept.head))
        if project.epoch > kept.epoch or not follows:
            kept.reset(project.epoch)
        if head != kept.head:
            try:
                kept.index = _catch_up(project, kept.index, after=kept.head.seq, upto=head.seq)
            except BaseException:
                kept.reset(epoch=-1)  # half a catch-up cannot be resumed
                raise
            kept.head, kept.view = head, LedgerView(kept.index, head.seq)
        return kept.view


def _in_chain(project: Project, head: Head) -> bool:
    """False when the index holds an entry whose transaction was rolled back."""
    query = "SELECT 1 FROM decisions_entry WHERE project_id = %s AND seq = %s AND hash = %s"
    return head.seq == 0 or bool(list(_rows(query, project.pk, head.seq, head.hash)))


def _catch_up(project: Project, index: LedgerIndex, *, after: int, upto: int) -> LedgerIndex:
    index.grow(upto)
    has_corrections = False
    for first, last in spans(project.records, "terms", after, upto):
        for row in _rows(_NEW, project.pk, first, last):
            seq, status, left_at, left_day, type, day, terms, facets = row
            has_corrections = has_corrections or type == "correction"
            if status != Status.UNDONE:
                index.add(seq, type, day, terms, _facets(project, facets))
            index.set_standing(seq, Standing(status, left_at, left_day))
    if after:
        for seq, *standing in _rows(_STANDINGS, project.pk, after):
            if seq <= after and standing[0] == Status.UNDONE:  # an index forgets no entry
                return _catch_up(project, LedgerIndex(), after=0, upto=upto)
            if seq <= after:
                index.set_standing(seq, Standing(*standing))
    return _corrected(project, index, after, upto) if after and has_corrections else index


def _corrected(project: Project, index: LedgerIndex, after: int, upto: int) -> LedgerIndex:
    entries = [
        Indexed(seq, type, day, terms, _facets(project, facets))
        for seq, type, day, terms, facets in _rows(_CORRECTED, project.pk, after)
        if seq <= upto
    ]
    if not entries:
        return index
    index = index.with_corrected(entries)
    # What a redated entry replaced has left force on another day.
    for seq, *standing in _rows(_ENDED_BY_CORRECTED, project.pk, after):
        if seq <= upto:
            index.set_standing(seq, Standing(*standing))
    return index


def _facets(project: Project, stored: str) -> Facets:
    domain, owner, confidence, source, tags = json.loads(stored)
    return Facets(project.domain_of(domain, tags), owner, confidence, source, tags)


def _rows(query: str, *values: Any) -> Iterator[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        yield from cursor.fetchall()
