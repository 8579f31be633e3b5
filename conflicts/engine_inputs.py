"""Converts a project's settings, vocabulary and entries into the engine's types."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from django.db.models import QuerySet

from conflicts.engine.candidates import Corpus
from conflicts.engine.pipeline import read_ahead
from conflicts.engine.setup import VOCABULARY_LISTS, Setup
from conflicts.engine.types import Text
from decisions.ledger import payloads
from decisions.ledger.chain import head_of
from decisions.ledger.lookup import RECORD_BYTES, position_batches
from decisions.ledger.payloads import Fields, text, texts
from decisions.models import Project, Record
from decisions.projects import approver_names, settings_of
from decisions.queries import prepared
from decisions.search.index import LedgerIndex
from decisions.search.index_cache import ledger_view

_setups: dict[object, tuple[object, Setup]] = {}

# The entries that checks have read, by epoch and position. A correction, an undo or a rollback
# replaces the project's index, and so drops its entries from here.
_cached_texts: WeakKeyDictionary[LedgerIndex, dict[tuple[int, int], Text]] = WeakKeyDictionary()
_MAX_CACHED_TEXTS, _MAX_CACHED_CHARS = 2000, 2000

# A check loads no more entries than this, and so skips the query that sizes the batches.
_MAX_UNBATCHED = 50


def unset_domain() -> dict[str, Any]:
    """The settings of a domain that has none of its own."""
    return {name: [] for name in VOCABULARY_LISTS} | {"sensitivity": None, "approvers": []}


def snapshot_of(project: Project) -> dict[str, Any]:
    """Every setting, as plain data, with each domain's own under `domains`."""
    rows = {row.domain_id: row for row in project.word_lists.all()}

    def lists(domain_id: int | None) -> dict[str, Any]:
        return {name: getattr(rows.get(domain_id), name, []) for name in VOCABULARY_LISTS}

    def own(domain_id: int) -> dict[str, Any]:
        return lists(domain_id) | {
            "sensitivity": getattr(rows.get(domain_id), "sensitivity", "") or None
        }

    domains = {
        domain.name: own(domain.pk) | {"approvers": approver_names(project, domain.name)}
        for domain in project.domains.all()
    }
    return lists(None) | settings_of(project) | {"domains": domains}


def setup_of(project: Project) -> Setup:
    """The project's `Setup`, cached in each process until the project's revision changes."""
    stamp = (project.revision, project.epoch)
    cached = _setups.get(project.uid)
    if cached is None or cached[0] != stamp:
        cached = _setups[project.uid] = (stamp, Setup(snapshot_of(project)))
    names = {name.casefold(): name for name in cached[1].values["domains"]}
    vars(project).setdefault("domain_names", names)  # saves each check a query
    return cached[1]


def text_of(project: Project, fields: Fields, seq: int = 0) -> Text:
    tags = tuple(texts(fields.get("tags")))
    return Text(
        what=fields["what"],
        why=fields.get("why", ""),
        tags=tags,
        domain=project.domain_of(text(fields.get("domain")), tags),
        alternatives=tuple(texts(fields.get("alternatives"))),
        limits=tuple(texts(fields.get("limits"))),
        type=fields.get("type", "decision"),
        id=fields.get("id", ""),
        seq=seq,
    )


@prepared
def _stored(project: Project, seqs: Sequence[int]) -> QuerySet[Record, tuple[int, str, str]]:
    records = Record.objects.filter(project=project, seq__in=seqs)
    return records.order_by().values_list("seq", "entry__payload", "mended")


def _read_texts(project: Project, seqs: Sequence[int]) -> Iterator[tuple[Text, bool]]:
    """Each entry, in no order, and whether it may be cached: it is short and was never edited."""
    for batch in position_batches(project, seqs) if len(seqs) > _MAX_UNBATCHED else [seqs]:
        for seq, payload, mended in _stored(project, batch) if batch else ():
            entry = text_of(project, payloads.current_fields(payload, mended), seq)
            yield entry, not mended and len(payload) <= _MAX_CACHED_CHARS


def load_texts(project: Project, seqs: Sequence[int]) -> list[Text]:
    loaded = {entry.seq: entry for entry, _ in _read_texts(project, seqs)}
    return [loaded[seq] for seq in seqs]


def _load_cached(project: Project, index: LedgerIndex, seqs: Sequence[int]) -> list[Text]:
    cache, epoch = _cached_texts.setdefault(index, {}), project.epoch
    loaded = {seq: entry for seq in seqs if (entry := cache.get((epoch, seq)))}
    for entry, may_cache in _read_texts(project, [seq for seq in seqs if seq not in loaded]):
        loaded[entry.seq] = entry
        if len(cache) >= _MAX_CACHED_TEXTS:
            cache.clear()
        if may_cache:
            cache[epoch, entry.seq] = entry
    return [loaded[seq] for seq in seqs]


def corpus_of(project: Project, setup: Setup) -> Corpus:
    view = ledger_view(project)
    return Corpus(view, partial(_load_cached, project, view.index), setup.window_size)


def warm_caches() -> None:
    """Reads as many small projects as the caches hold, to spare their first checks that work."""
    room = _MAX_CACHED_TEXTS
    for project in Project.objects.order_by("pk"):
        if not 0 < (size := head_of(project).seq) <= room:
            continue
        room -= size
        setup = setup_of(project)
        corpus = corpus_of(project, setup)
        short = project.records.alias(size=RECORD_BYTES).filter(size__lte=_MAX_CACHED_CHARS)
        seqs = short.in_force().values_list("seq", flat=True)
        read_ahead(corpus.load(list(seqs)), corpus, setup)
