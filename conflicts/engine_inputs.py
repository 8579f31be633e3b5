"""Converts a project's settings, vocabulary and entries into the engine's types."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db import connection

from conflicts.engine.candidates import Corpus
from conflicts.engine.setup import VOCABULARY_LISTS, Setup
from conflicts.engine.types import Text
from decisions.ledger import payloads
from decisions.ledger.lookup import position_batches
from decisions.ledger.payloads import Fields, text, texts
from decisions.models import Project
from decisions.projects import approver_names, settings_of
from decisions.search.index_cache import ledger_view

_setups: dict[object, tuple[object, Setup]] = {}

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


def load_texts(project: Project, seqs: Sequence[int]) -> list[Text]:
    batches = position_batches(project, seqs) if len(seqs) > _MAX_UNBATCHED else [seqs]
    return [each for batch in batches if batch for each in _texts_at(project, batch)]


def _texts_at(project: Project, seqs: Sequence[int]) -> list[Text]:
    # Raw SQL: this runs on every keystroke, and model instances would cost more than the check.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT e.seq, e.payload, r.mended FROM decisions_entry e "
            "JOIN decisions_record r ON r.entry_id = e.id WHERE e.project_id = %s "
            f"AND e.seq IN ({', '.join(['%s'] * len(seqs))})",
            [project.pk, *seqs],
        )
        stored = {seq: (payload, mended) for seq, payload, mended in cursor.fetchall()}
    return [text_of(project, payloads.current_fields(*stored[n]), n) for n in seqs]


def corpus_of(project: Project, setup: Setup) -> Corpus:
    return Corpus(ledger_view(project), partial(load_texts, project), setup.window_size)
