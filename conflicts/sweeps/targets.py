"""Selects a sweep's targets by period or path, and loads the ledger's statements."""

import re
from collections.abc import Container, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

from conflicts.engine_inputs import load_texts
from conflicts.sweeps.passages import Passage, Source
from decisions.documents.metadata import Resolver
from decisions.errors import BadInput
from decisions.imports.formats.conversion import markdown_name
from decisions.ledger.lookup import batches
from decisions.models import Document, Project
from decisions.search.index_cache import ledger_view

SPAN = re.compile(r"([0-9]{1,4})([hdw]?)")
_UNITS = {"h": "hour", "d": "day", "": "day", "w": "week"}

DEFAULT_SINCE = "7d"
_MAX_REASON_CHARS = 1500  # every entry is held in memory
_HOURS = {"h": 1, "d": 24, "": 24, "w": 168}


def period_in_words(since: str) -> str:
    """`since` is a span or a date."""
    if not (span := SPAN.fullmatch(since)):
        return f"since {since}"
    count, unit = int(span[1]), _UNITS[span[2]]
    return f"in the last {unit}" if count == 1 else f"in the last {count} {unit}s"


def cutoff(since: str, now: datetime) -> datetime | None:
    """The start of the period, or None for `all`."""
    if since == "all":
        return None
    if span := SPAN.fullmatch(since):
        return now - timedelta(hours=int(span[1]) * _HOURS[span[2]])
    try:
        return datetime.combine(date.fromisoformat(since), time(), UTC)
    except ValueError:
        raise BadInput(
            "must be a span such as 7d, 12h or 2w, a date, or all.", field="since"
        ) from None


def named_documents(documents: Sequence[Document], paths: Sequence[str]) -> set[str]:
    """Each path names a folder, or a document: by its path, its uploaded file or its title."""
    present = [document for document in documents if not document.removed]
    resolver, named = Resolver(present), set()
    for path in paths:
        folder = path.removeprefix("./").rstrip("/") + "/"
        found = [each.path for each in present if each.path.startswith(folder)]
        if not found and (
            document := resolver.resolve(path) or resolver.resolve(markdown_name(path))
        ):
            found = [document.path]
        title = path.casefold().split()
        found = found or [each.path for each in present if each.title.casefold().split() == title]
        if not found:
            raise BadInput(
                f"names {path}, which is not among this project's documents.", field="paths"
            )
        named.update(found)
    return named


def source_of(document: Document, is_target: bool, project: Project) -> Source:
    return Source(
        document.path,
        is_target,
        document_id=document.pk,
        tags=frozenset(tag.casefold() for tag in document.tags),
        doc_type=document.doc_type.casefold(),
        domain=project.domain_of("", document.tags),
    )


def changed_entries(project: Project, since: datetime) -> set[int]:
    """The positions of the entries that were recorded or corrected since then."""
    first = project.entries.filter(recorded_at__gte=since).order_by("seq").first()
    if first is None:
        return set()
    return set(project.records.changed_after(first.seq - 1).values_list("seq", flat=True))


def ledger_passages(
    project: Project, are_targets: bool, changed: Container[int] = ()
) -> Iterator[Passage]:
    """The `changed` ones are targets for documents only: the check has compared them already."""
    for seqs in batches(np.flatnonzero(ledger_view(project).in_force()).tolist()):
        for text in load_texts(project, seqs):
            if what := " ".join(text.what.split()):
                is_target = are_targets or text.seq in changed
                source = Source(text.id, is_target, seq=text.seq, domain=text.domain)
                source.meets_decisions = are_targets
                source.entry = text._replace(what=what, why=text.why[:_MAX_REASON_CHARS])
                yield Passage(source, 0, text.what, what)
