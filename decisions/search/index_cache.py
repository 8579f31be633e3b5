"""Each worker's in-memory index of a project, cached in step with the ledger."""

import json
import threading

from decisions.ledger.chain import GENESIS, Head, head_of
from decisions.ledger.lookup import spans
from decisions.models import Project, Status
from decisions.queries import fetch
from decisions.search.index import EntryStatus, Facets, Indexed, LedgerIndex, LedgerView

_NEW = """
    SELECT seq, status, left_at, left_day, first_seq, type, day, terms, facets
    FROM decisions_record
    WHERE project_id = %s AND seq BETWEEN %s AND %s ORDER BY seq
"""
_STATUSES = """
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


class _Cached:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reset(epoch=-1)

    def reset(self, epoch: int) -> None:
        self.index, self.head, self.epoch = LedgerIndex(), Head(0, GENESIS), epoch
        self.view = LedgerView(self.index, 0)


_cache: dict[object, _Cached] = {}


def ledger_view(project: Project) -> LedgerView:
    """The project's index as of now. Later entries do not change what the view sees."""
    cached = _cache.get(project.uid) or _cache.setdefault(project.uid, _Cached())
    with cached.lock:
        head = head_of(project)
        follows = head == cached.head or (
            head.seq > cached.head.seq and _in_chain(project, cached.head)
        )
        if project.epoch > cached.epoch or not follows:
            cached.reset(project.epoch)
        if head != cached.head:
            try:
                cached.index = _catch_up(
                    project, cached.index, after=cached.head.seq, upto=head.seq
                )
            except BaseException:
                cached.reset(epoch=-1)  # half a catch-up cannot be resumed
                raise
            cached.head, cached.view = head, LedgerView(cached.index, head.seq)
        return cached.view


def _in_chain(project: Project, head: Head) -> bool:
    """False when the index holds an entry whose transaction was rolled back."""
    query = "SELECT 1 FROM decisions_entry WHERE project_id = %s AND seq = %s AND hash = %s"
    return head.seq == 0 or bool(fetch(query, [project.pk, head.seq, head.hash]))


def _catch_up(project: Project, index: LedgerIndex, *, after: int, upto: int) -> LedgerIndex:
    index.grow(upto)
    has_corrections = False
    for first, last in spans(project.records, "terms", after, upto):
        for row in fetch(_NEW, [project.pk, first, last]):
            seq, status, left_at, left_day, first_seq, type, day, terms, facets = row
            has_corrections = has_corrections or type == "correction"
            if status != Status.UNDONE:
                index.add(seq, type, day, terms, _facets(project, facets))
                index.set_first_seq(seq, first_seq)
            index.set_status(seq, EntryStatus(status, left_at, left_day))
    if after:
        for seq, *entry_status in fetch(_STATUSES, [project.pk, after]):
            if seq <= after and entry_status[0] == Status.UNDONE:  # an index cannot drop an entry
                return _catch_up(project, LedgerIndex(), after=0, upto=upto)
            if seq <= after:
                index.set_status(seq, EntryStatus(*entry_status))
    return _corrected(project, index, after, upto) if after and has_corrections else index


def _corrected(project: Project, index: LedgerIndex, after: int, upto: int) -> LedgerIndex:
    entries = [
        Indexed(seq, type, day, terms, _facets(project, facets))
        for seq, type, day, terms, facets in fetch(_CORRECTED, [project.pk, after])
        if seq <= upto
    ]
    if not entries:
        return index
    index = index.with_corrected(entries)
    # If an entry's date was corrected, what it replaced left force on another day.
    for seq, *entry_status in fetch(_ENDED_BY_CORRECTED, [project.pk, after]):
        if seq <= upto:
            index.set_status(seq, EntryStatus(*entry_status))
    return index


def _facets(project: Project, stored: str) -> Facets:
    domain, owner, confidence, source, tags = json.loads(stored)
    return Facets(project.domain_of(domain, tags), owner, confidence, source, tags)
