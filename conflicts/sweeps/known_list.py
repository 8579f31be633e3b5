"""The list of known mismatches: what each item matches, and the conflicts that it suppresses."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet

from conflicts.engine.setup import Setup
from conflicts.engine_inputs import setup_of
from conflicts.judging.status import update_status
from conflicts.models import Conflict, Evidence, KnownMismatch, SuppressedFinding
from conflicts.sweeps.findings import SweepClash, concepts_in
from conflicts.sweeps.quotes import (
    follow_document,
    has_lapsed,
    is_edited_out,
    lines_containing,
    text_of,
)
from decisions.errors import BadInput, Stale
from decisions.imports.formats.conversion import CONVERTED_SUFFIXES
from decisions.ledger.append import name_of
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import at_positions, batches
from decisions.models import Document, Project
from decisions.queries import prepared

LIST_PATH = "conflicts/known.md"
_SOURCE = re.compile(r"[\w./-]{1,300}+(?<=\.md)|[\w./-]{1,300}+(?<=\.txt)|IRP(?:-[0-9]++){4}")
_NUMBER = re.compile(r"(?<![\w.:-])[0-9]++(?:\.[0-9]++)?+")

_MAX_SUPPRESSED = 1000

# A warning on a proposal, or on the plan, takes a verdict instead.
_LISTABLE = (Conflict.Origin.SWEEP, Conflict.Origin.MODEL, Conflict.Origin.PERSON)


class Mention(NamedTuple):
    side: str
    source: str  # a document's path, or an entry's id
    seq: int | None
    phrase: str
    quote: str


class Mismatch(NamedTuple):
    """What an item is matched against: a new finding, or an existing conflict."""

    kind: str
    concepts: frozenset[str]
    mentions: list[Mention]

    def as_json(self) -> dict[str, Any]:
        mentions = [list(mention) for mention in self.mentions]
        return {"kind": self.kind, "concepts": sorted(self.concepts), "mentions": mentions}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Mismatch":
        mentions = [Mention(*mention) for mention in stored["mentions"]]
        return cls(stored["kind"], frozenset(stored["concepts"]), mentions)


def _mismatch_in_clash(clash: SweepClash) -> Mismatch:
    mentions = [
        Mention(str(n), at.source.name, at.source.seq, side.phrase, at.quote(side.phrase)[1])
        for n, side in enumerate(clash.sides)
        for at in side.places
    ]
    return Mismatch(clash.kind, clash.concepts, mentions)


def _mismatch_in_conflict(conflict: Conflict, setup: Setup) -> Mismatch:
    evidence = list(conflict.evidence.all())
    if not has_lapsed(evidence):
        evidence = [row for row in evidence if not is_edited_out(row)]
    concepts = conflict.checked.get("concepts")
    if concepts is None and evidence:  # a person reported it
        concepts = frozenset.intersection(*(concepts_in(row.quote, setup) for row in evidence))
    return Mismatch(conflict.kind, frozenset(concepts or ()), list(map(_mention, evidence)))


def _mention(row: Evidence) -> Mention:
    source = re.sub(r":[0-9]+$", "", row.source) if row.document_id else row.source
    phrase = row.quote[slice(*row.spans[0])] if row.spans else row.quote
    return Mention(row.position, source, row.seq, phrase, row.quote)


class KnownItem(NamedTuple):
    """One item of the list, with the files, numbers and concepts that it names."""

    text: str
    kept_in: KnownMismatch | Document
    sources: set[str]
    numbers: set[str]
    concepts: frozenset[str]

    def matches(self, mismatch: Mismatch, conflict_id: int | None = None) -> bool:
        """One that was marked on a conflict matches that conflict, and nothing else."""
        if isinstance(self.kept_in, KnownMismatch) and self.kept_in.conflict_id:
            return bool(self.kept_in.conflict_id == conflict_id)
        return bool(mismatch.mentions) and _describes(self, mismatch)


@prepared
def _typed_items(project: Project) -> QuerySet[KnownMismatch]:
    return KnownMismatch.objects.filter(project=project).order_by("pk")


class KnownList:
    def __init__(self, project: Project, documents: Sequence[Document], setup: Setup) -> None:
        listed: list[tuple[str, KnownMismatch | Document]] = [
            (row.text, row) for row in _typed_items(project)
        ]
        for document in filter(is_known_list, documents):
            listed += [(text, document) for text in _items_in(text_of(document))]
        names = _file_names(project) if listed else {}
        self.items = [_parse_item(text, kept_in, setup, names) for text, kept_in in listed]

    def covers(self, clash: SweepClash) -> bool:
        if not self.items:
            return False
        mismatch = _mismatch_in_clash(clash)
        return any(item.matches(mismatch) for item in self.items)


def is_known_list(document: Document) -> bool:
    return f"/{document.path}".casefold().endswith(f"/{LIST_PATH}")


def _items_in(text: str) -> Iterator[str]:
    """Splits the list into items, which may span lines. Skips headings and table rules."""
    for item in re.split(r"\n(?=\s*+(?:[-*+|#]|[0-9]+\.)|\n)", text):
        if item.strip("|:- \n") and not item.lstrip().startswith("#"):
            yield re.sub(r"^(?:[-*+]|[0-9]+\.) ", "", item.strip())


def _file_names(project: Project) -> dict[str, str]:
    """Each document's file name, by the other ways in which people write it. Longest first."""
    names: dict[str, str] = {}
    for path, title in project.documents.values_list("path", "title"):
        name = posixpath.basename(path).lower()
        stem = name.rpartition(".")[0]
        written = [stem + suffix for suffix in CONVERTED_SUFFIXES]
        written += [path.lower(), name] if " " in path else []
        # Without "in", a title may as well be the subject.
        written += [
            f"in {the}{each}" for each in (stem, title.lower()) if each for the in ("", "the ")
        ]
        names |= dict.fromkeys(written, name.casefold())
    return dict(sorted(names.items(), key=lambda item: -len(item[0])))


def _parse_item(
    text: str, kept_in: KnownMismatch | Document, setup: Setup, names: dict[str, str]
) -> KnownItem:
    line, lowered, sources = text, text.lower(), set()
    for written in (each for each in names if each in lowered):
        whole = rf"(?<![\w.-]){re.escape(written)}(?::[0-9]+)?(?![\w/-]|\.\w)"
        line, found = re.subn(whole, " ", line, flags=re.IGNORECASE)
        sources |= {names[written]} if found else set()
    sources |= {
        posixpath.basename(name).casefold() for name in _SOURCE.findall(line.replace(". ", " "))
    }
    rest = _SOURCE.sub(
        " ", re.sub(r"(?<=\.md):[0-9]+|CONFLICT-[0-9]+|[0-9]{4}-[0-9-]{5}", " ", line)
    )
    concepts = frozenset().union(*(concepts_in(part, setup) for part in re.split(r"[|\n]", rest)))
    return KnownItem(text, kept_in, sources, set(_NUMBER.findall(rest)), concepts)


def _describes(item: KnownItem, mismatch: Mismatch) -> bool:
    """Whether the item names the subject, and any files or numbers in it match too."""
    if mismatch.kind == "orphaned_reference":
        cited = posixpath.basename(mismatch.mentions[0].phrase)
        return bool(cited) and cited.casefold() in item.text.casefold()
    sources = defaultdict(set)
    for mention in mismatch.mentions:
        sources[mention.side].add(posixpath.basename(mention.source).casefold())
    named = min(2, sum(not item.sources.isdisjoint(side) for side in sources.values()))
    if named < min(2, len(item.sources)):
        return False
    values = {number for each in mismatch.mentions for number in _NUMBER.findall(each.phrase)}
    if mismatch.kind == "number" and len(item.numbers) > 1 and not values <= item.numbers:
        return False
    shared = len(mismatch.concepts & item.concepts)
    pinned = named == 2 or (values and values <= item.numbers)
    return shared >= (1 if pinned else max(1, min(2, len(mismatch.concepts)))) or (
        named == 2 and len(item.concepts) < 2
    )


def _suppressed_in(project: Project) -> list[Mismatch]:
    """Findings that the list suppressed, and whose quotes all still exist."""
    rows = project.suppressed_findings.order_by("pk")
    return _still_quoted(project, [Mismatch.from_json(row.mismatch) for row in rows])


def store_suppressed(project: Project, clashes: Iterable[SweepClash]) -> None:
    """Adds to the stored findings, because a sweep may cover only part of the project."""
    found = [*map(_mismatch_in_clash, clashes), *_suppressed_in(project)]
    distinct = {frozenset((m.source, m.quote) for m in each.mentions): each for each in found}
    project.suppressed_findings.all().delete()
    SuppressedFinding.objects.bulk_create(
        SuppressedFinding(project=project, mismatch=each.as_json())
        for each in list(distinct.values())[:_MAX_SUPPRESSED]
    )


def _still_quoted(project: Project, mismatches: Sequence[Mismatch]) -> list[Mismatch]:
    mentions = {mention for each in mismatches for mention in each.mentions}
    if not mentions:
        return []
    documents = project.documents.filter(path__in={each.source for each in mentions})
    texts = {each.path: text_of(each) for each in documents.select_related("current")}
    records = at_positions(project, list({each.seq for each in mentions if each.seq}))
    live = {record.seq for record in records if record.is_live}
    still_there = {
        each
        for each in mentions
        if each.seq in live or lines_containing(each.quote, texts.get(each.source, ""))
    }
    return [each for each in mismatches if still_there.issuperset(each.mentions)]


class ItemMatches(NamedTuple):
    item: KnownItem
    conflicts: list[Conflict]
    suppressed: list[Mismatch]  # found by a sweep, and never made a conflict
    near: list[Conflict]  # open, and on its subject


def can_be_marked(conflict: Conflict) -> bool:
    return conflict.origin in _LISTABLE and not conflict.is_settled


def mark_as_known(conflict: Conflict, *, user: User | None) -> None:
    if conflict.origin not in _LISTABLE:
        raise BadInput("This warning cannot be marked as known: choose “Keep both” instead.")
    project = conflict.project
    with locked(project):
        conflict.refresh_from_db(fields=["status"])
        if conflict.is_settled:
            raise Stale(f"{conflict.name} has been closed since you opened it.")
        project.known_mismatches.create(
            text=conflict.question, conflict=conflict, added_by=name_of(user)
        )
        apply_known_list(project)


def add_known(project: Project, text: str, *, user: User | None) -> None:
    with locked(project):
        listed = project.known_mismatches.filter(conflict=None).values_list("text", flat=True)
        if text.casefold().split() not in (each.casefold().split() for each in listed):
            project.known_mismatches.create(text=text, added_by=name_of(user))
        apply_known_list(project)


def remove_known(project: Project, item: int | None) -> None:
    with locked(project):
        project.known_mismatches.filter(pk=item or 0).delete()
        apply_known_list(project)


@requires_lock
def apply_known_list(project: Project) -> None:
    """Closes what the list matches, and reopens what it no longer does."""
    items = _items_of(project)
    known = {
        conflict.pk
        for conflict, mismatch in (_listable(project) if items else ())
        if any(item.matches(mismatch, conflict.pk) for item in items)
    }
    marked = set(project.conflicts.filter(is_known=True).values_list("pk", flat=True))
    for pks, is_known in ((known - marked, True), (marked - known, False)):
        for batch in batches(sorted(pks)):
            changed = project.conflicts.filter(pk__in=batch)
            changed.update(is_known=is_known)
            update_status(project, list(changed))


def matches_of_items(project: Project) -> list[ItemMatches]:
    if not (items := _items_of(project)):
        return []
    conflicts = list(_listable(project))
    filed = {(m.source, m.quote) for _, each in conflicts for m in each.mentions}
    suppressed = [
        each
        for each in _suppressed_in(project)
        if not filed.issuperset((m.source, m.quote) for m in each.mentions)
    ]
    return [
        ItemMatches(
            item,
            [conflict for conflict, mismatch in conflicts if item.matches(mismatch, conflict.pk)],
            list(filter(item.matches, suppressed)),
            [c for c, each in conflicts if not c.is_settled and item.concepts & each.concepts],
        )
        for item in items
    ]


@prepared
def _list_documents(project: Project) -> QuerySet[Document]:
    lists = Document.objects.filter(project=project, path__iendswith=LIST_PATH)
    return lists.select_related("current")


def _items_of(project: Project) -> list[KnownItem]:
    return KnownList(project, _list_documents(project), setup_of(project)).items


def _listable(project: Project) -> Iterator[tuple[Conflict, Mismatch]]:
    setup = setup_of(project)
    conflicts = project.conflicts.filter(origin__in=_LISTABLE).order_by("number")
    for conflict in conflicts.prefetch_related("evidence"):
        yield conflict, _mismatch_in_conflict(conflict, setup)


def on_document_changed(project: Project, document: Document, **signal: Any) -> None:
    """Signal handler that updates the conflicts which depend on this document."""
    follow_document(project, document)
    if is_known_list(document):
        apply_known_list(project)
