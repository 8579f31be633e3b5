"""Turns a project's settings and entries into what the engine takes."""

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
from decisions.projects import settings_of
from decisions.search.index_cache import ledger_view

_setups: dict[object, tuple[object, Setup]] = {}

# A check reads no more than this, and is spared the query for their sizes.
_MOST_FOR_A_CHECK = 50


# -- Reads a project's settings and vocabulary into the form that the engine takes.


def unset_domain() -> dict[str, Any]:
    """The settings of a domain that has none of its own."""
    return {name: [] for name in VOCABULARY_LISTS} | {"sensitivity": None}


def snapshot_of(project: Project) -> dict[str, Any]:
    """Every setting, as plain data, with each domain's own under `domains`."""
    rows = {row.domain_id: row for row in project.word_lists.all()}

    def lists(domain_id: int | None) -> dict[str, Any]:
        return {name: getattr(rows.get(domain_id), name, []) for name in VOCABULARY_LISTS}

    def own(domain_id: int) -> dict[str, Any]:
        return lists(domain_id) | {
            "sensitivity": getattr(rows.get(domain_id), "sensitivity", "") or None
        }

    domains = {domain.name: own(domain.pk) for domain in project.domains.all()}
    return lists(None) | settings_of(project) | {"domains": domains}


def setup_of(project: Project) -> Setup:
    """Kept by each worker until the project's revision moves on."""
    stamp = (project.revision, project.epoch)
    kept = _setups.get(project.uid)
    if kept is None or kept[0] != stamp:
        kept = _setups[project.uid] = (stamp, Setup(snapshot_of(project)))
    names = {name.casefold(): name for name in kept[1].values["domains"]}
    vars(project).setdefault("domain_names", names)  # spares each check a query
    return kept[1]


# -- A project's entries as the engine sees them.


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
    batches = position_batches(project, seqs) if len(seqs) > _MOST_FOR_A_CHECK else [seqs]
    return [each for batch in batches if batch for each in _texts_at(project, batch)]


def _texts_at(project: Project, seqs: Sequence[int]) -> list[Text]:
    # On every keystroke's path, where building model instances costs more than the check.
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
