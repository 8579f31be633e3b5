"""The vectors of each entry's views: stored once, and held in memory by each worker."""

import threading
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from decisions.jobs.queue import start_job
from decisions.ledger import payloads
from decisions.ledger.lock import locked
from decisions.ledger.lookup import batches
from decisions.ml.catalogue import EMBEDDER_VERSION
from decisions.ml.status import models_installed, site_models
from decisions.models import EntryVector, Project, Record
from decisions.search.index import LedgerView, Mask, Origin
from decisions.search.index_cache import ledger_view
from decisions.search.vectors import VectorIndex, Views, view_texts

VECTORS_JOB = "vectors"
# Raise the number when `view_texts` changes. Sites then make their vectors again.
VIEWS_VERSION = f"{EMBEDDER_VERSION}+views.1"
_COMPARED_TYPES = ("decision", "proposal", "requirement", "task")
# Making a vector takes some 15 ms, so a check makes no more than this many for itself.
_MOST_MADE_AT_ONCE = 150
_STORED_AT_ONCE = 100


class _Cached:
    def __init__(self) -> None:
        self.lock, self.index = threading.Lock(), VectorIndex()
        self.corrections_seen = 0


# Keyed on the word index, so that both are invalidated together.
_cache: WeakKeyDictionary[Origin, _Cached] = WeakKeyDictionary()


def vector_for(fields: payloads.Fields) -> Views:
    return site_models().vectors(_texts_of(fields))


def _texts_of(fields: payloads.Fields) -> tuple[str, ...]:
    return view_texts(fields["what"], fields.get("why", ""))


def closest_entries(
    project: Project, view: LedgerView, text: str, scope: Mask, count: int
) -> dict[int, float]:
    """The entries closest in meaning to `text`, best first, each with a score like a cosine."""
    index, _ = vectors_of(project, view, scope)
    return index.closest(site_models().vectors(view_texts(text)), scope, count)


def vectors_of(project: Project, view: LedgerView, wanted: Mask) -> tuple[VectorIndex, int]:
    """The index, and how many of the wanted entries it still lacks. Writes nothing."""
    cached = _cache.setdefault(view.index.origin, _Cached())
    with cached.lock:
        for seq in view.index.corrected[cached.corrections_seen :]:
            cached.index.forget(seq)
            cached.corrections_seen += 1
        for seqs in batches(cached.index.lacking(wanted)):
            stored = project.vectors.filter(model_version=VIEWS_VERSION, seq__in=seqs)
            for seq, values in stored.values_list("seq", "values"):
                cached.index.add(seq, np.frombuffer(values, np.int8))
        lacking = cached.index.lacking(wanted)
        corrections_seen = cached.corrections_seen
    if len(lacking) > _MOST_MADE_AT_ONCE:
        return cached.index, len(lacking)
    records, outdated = _records(project, lacking), 0
    if sum(len(_texts_of(record.fields)) for record in records) > _MOST_MADE_AT_ONCE:
        return cached.index, len(lacking)
    for record in records:
        vector = vector_for(record.fields)  # outside the lock, where other checks would pile up
        with cached.lock:
            if cached.corrections_seen == corrections_seen:  # or else its text may be outdated
                cached.index.add(record.seq, vector)
            else:
                outdated += 1
    return cached.index, outdated


def _records(project: Project, seqs: Sequence[int]) -> list[Record]:
    return list(project.records.readable().filter(seq__in=seqs))


def store_vectors(vectors: Sequence[tuple[Record, Views]]) -> None:
    rows = [
        EntryVector(
            entry_id=record.pk,
            project_id=record.project_id,
            seq=record.seq,
            model_version=VIEWS_VERSION,
            values=vector.tobytes(),
        )
        for record, vector in vectors
    ]
    EntryVector.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["entry"],
        update_fields=["model_version", "values"],
    )


def comparable_entries(view: LedgerView) -> Mask:
    """Proposals, and entries that are in force or once were. A replay needs the latter too."""
    return np.asarray(np.any([view.confirmed(type) for type in _COMPARED_TYPES], axis=0))


def store_missing_vectors(
    project: Project, progress: Callable[[int, int], None] = lambda done, total: None
) -> int:
    """Embeds and stores missing vectors, newest first, in short writes. Returns their number."""
    view = ledger_view(project)
    stored = project.vectors.filter(model_version=VIEWS_VERSION).values_list("seq", flat=True)
    missing = comparable_entries(view) & ~view.mask_of(np.fromiter(stored, np.int64))
    seqs = np.flatnonzero(missing)[::-1].tolist()
    for done in range(0, len(seqs), _STORED_AT_ONCE):
        progress(done, len(seqs))
        records = _records(project, seqs[done : done + _STORED_AT_ONCE])
        made = [(record, vector_for(record.fields)) for record in records]
        with locked(project):
            rows = project.records.filter(pk__in=[record.pk for record in records])
            now = dict(rows.values_list("seq", "corrected_at"))
            store_vectors([(r, vector) for r, vector in made if now[r.seq] == r.corrected_at])
    return len(seqs)


def store_vectors_later(project: Project) -> None:
    """Safe to call after any import: without models, or with another method, it does nothing."""
    if project.uses_meaning and models_installed():
        start_job(project, VECTORS_JOB, {}, user=None)
