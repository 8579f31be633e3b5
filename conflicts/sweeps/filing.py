"""Files a sweep's findings as conflicts, so that nothing is reported twice."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from string import ascii_uppercase

from conflicts.judging.notifications import notify_owners
from conflicts.judging.recording import Actor, add_conflict, conflict_between
from conflicts.kinds import KINDS
from conflicts.methods import model_version
from conflicts.models import Conflict, Evidence
from conflicts.sweeps.findings import (
    Guess,
    LanguageModelGuess,
    ModelGuess,
    Side,
    SweepClash,
    as_written,
    question_about,
    subject_shown,
)
from conflicts.sweeps.passages import Passage, plain
from conflicts.sweeps.quotes import (
    has_lapsed,
    is_edited_out,
    lines_containing,
    reopen,
    text_of,
    update_edited,
    update_quote_lines,
)
from conflicts.sweeps.sections import OPENER
from decisions.ledger.lock import requires_lock
from decisions.ledger.lookup import batches
from decisions.ml.language_model import endpoint
from decisions.models import Project

_LAST_CHOOSABLE = "B"  # a verdict keeps A or B

_MAX_EVIDENCE = 30
_MAX_SIDES = 5
# The share of concepts that two findings need in common: to be the same conflict, and for
# one to join the other as a further side.
_SAME_SUBJECT_FROM, _JOINS_FROM = 0.6, 0.5
_HAS_THIRD_SIDES = ("number", "timeline", "rival", "terminology")


def _vacant_sides(evidence: Sequence[Evidence]) -> set[str]:
    """The letters of the sides whose quotes have all been edited out."""
    still_quoted = {row.position for row in evidence if not is_edited_out(row)}
    return {row.position for row in evidence} - still_quoted


def _fill_vacancies(conflict: Conflict, clash: SweepClash, vacated: Collection[str]) -> None:
    """Gives an edited side's letter to its new wording, once the new quotes are added.

    `vacated` holds the sides that were vacant before.
    """
    evidence = Evidence.objects.filter(conflict=conflict)
    rows, letters = list(evidence), conflict.checked["sides"]
    vacant = _vacant_sides(rows)
    further = sorted({row.position for row in rows if row.position > _LAST_CHOOSABLE} - vacant)
    moves = {old: new for old, new in zip(further, sorted(vacant), strict=False) if new < old}
    for old, new in moves.items():
        evidence.filter(position=old).update(position=new)
    filled = (set(vacated) - vacant) | set(moves.values())
    if not conflict.judgments.exists():  # a verdict keeps the words that it was given on
        evidence.filter(position__in=filled, line=0).exclude(document=None).delete()
    letters = {key: moves.get(at, at) for key, at in letters.items() if at not in moves.values()}
    conflict.checked["sides"] = letters
    sides = sorted(clash.sides, key=lambda side: letters.get(side.key, ""))
    if [letters.get(side.key) for side in sides] == ["A", _LAST_CHOOSABLE]:
        conflict.question = question_about(clash._replace(sides=sides))
    conflict.save(update_fields=["checked", "question"])


def _evidence_row(letter: str, side: Side, place: Passage) -> Evidence:
    line, quote = place.quote(side.phrase)
    source, words = place.source, map(re.escape, side.phrase.split())
    marked = re.search(r"[\s*_`]+".join(words), quote) if side.phrase else None  # "**30** days"
    sentence = plain(place.raw) if "\n" in place.raw else ""
    if OPENER.fullmatch(quote):  # a bare "Yes." is known by its question
        sentence = as_written(place)
    return Evidence(
        position=letter,
        quote=quote,
        source=source.name if source.seq else f"{source.name}:{line}",
        seq=source.seq,
        document_id=source.document_id,
        line=0 if source.seq else line,
        sentence="" if source.seq else sentence,
        spans=[list(marked.span())] if marked else [],
    )


def _identity(row: Evidence) -> tuple[object, ...]:
    return row.document_id, row.seq, row.quote


def _raised_by(clash: SweepClash) -> dict[str, str]:
    if isinstance(clash, LanguageModelGuess):
        model = site.model if (site := endpoint()) else ""
        return {"basis": "language_model", "method": "language_model", "model_version": model}
    if isinstance(clash, ModelGuess):
        return {"basis": "meaning", "model_version": model_version()}
    return {"basis": "rule"}


class Filer:
    """Opens a conflict for each finding, or adds it to the one that already covers it."""

    def __init__(self, project: Project, actor: Actor) -> None:
        self.project, self.actor = project, actor
        self.opened: list[int] = []
        self.seen_again: set[int] = set()
        self._by_concept: dict[str, list[Conflict]] = defaultdict(list)
        self._by_quote: dict[tuple[object, ...], set[Conflict]] = defaultdict(set)
        self._sizes: dict[int, int] = defaultdict(int)
        self._vacated: dict[int, set[str]] = {}  # for each conflict with an edited quote
        known = project.conflicts.filter(origin__in=["sweep", "model", "person"]).order_by("number")
        for conflict in known.prefetch_related("evidence"):
            rows = list(conflict.evidence.all())
            self._index(conflict, rows)
            if any(map(is_edited_out, rows)):
                self._vacated[conflict.number] = _vacant_sides(rows)

    def _index(self, conflict: Conflict, rows: list[Evidence]) -> None:
        if conflict.number not in self._sizes:
            for concept in conflict.checked.get("concepts", ()):
                self._by_concept[concept].append(conflict)
        self._sizes[conflict.number] += len(rows)
        for row in rows:
            self._by_quote[_identity(row)].add(conflict)

    @requires_lock
    def file(self, clash: SweepClash, origin: str) -> None:
        sources = [side.places[0].source for side in clash.sides]
        seqs = sorted(source.seq for source in sources if source.seq)
        recorded = conflict_between(self.project, *seqs) if len(seqs) == 2 else None
        if conflict := recorded or self.same_quotes(clash) or self._same_subject(clash):
            reopened = self._has_returned(conflict, clash) and reopen(self.project, conflict)
            if reopened:
                notify_owners(conflict, self.actor.user)
                self.opened.append(conflict.number)
            self.seen_again |= {conflict.number} - set(self.opened)
            is_alike = reopened or conflict.kind == clash.kind
            if not recorded and "sides" in conflict.checked and is_alike:
                self._add_evidence(conflict, clash)
                if conflict.number in self._vacated and not conflict.is_settled:
                    _fill_vacancies(conflict, clash, self._vacated[conflict.number])
        else:
            self._open(clash, origin, seqs)

    @requires_lock
    def finish(self) -> None:
        """Follows any edits made during the sweep, and reopens what new evidence brings back."""
        project = self.project
        quoted = project.documents.filter(pk__in=Evidence.objects.values("document"))
        update_quote_lines(project, quoted.select_related("current"))
        for numbers in batches([*self.opened, *self.seen_again]):
            for conflict in update_edited(project, project.conflicts.filter(number__in=numbers)):
                notify_owners(conflict, self.actor.user)
                self.seen_again.discard(conflict.number)
                self.opened.append(conflict.number)

    def _has_returned(self, conflict: Conflict, clash: SweepClash) -> bool:
        """Whether a conflict that was edited away has reappeared, reworded or elsewhere."""
        if not conflict.is_settled or not has_lapsed(list(conflict.evidence.order_by("pk"))):
            return False
        # The edit may have come after this sweep read the documents.
        documents = self.project.documents.select_related("current")
        rows = (_evidence_row("", side, side.places[0]) for side in clash.sides)
        return all(
            lines_containing(row.quote, text_of(documents.get(pk=row.document_id)))
            for row in rows
            if row.document_id
        )

    def same_quotes(self, clash: SweepClash) -> Conflict | None:
        if len(clash.sides) < 2:
            return None
        ours, theirs = (
            set().union(
                *(self._by_quote[_identity(_evidence_row("", side, p))] for p in side.places)
            )
            for side in clash.sides
        )
        return min(ours & theirs, key=lambda conflict: conflict.number, default=None)

    def _same_subject(self, clash: SweepClash) -> Conflict | None:
        """The same subject and sides; or, while it is still open, a third side."""
        keys = {side.key for side in clash.sides}
        candidates = {c for concept in clash.concepts for c in self._by_concept[concept]}
        for conflict in sorted(candidates, key=lambda each: each.number):
            concepts, sides = set(conflict.checked["concepts"]), conflict.checked["sides"].keys()
            alike = len(concepts & clash.concepts) / len(concepts | clash.concepts)
            by_value = clash.kind in _HAS_THIRD_SIDES
            within = concepts <= clash.concepts or clash.concepts <= concepts
            if conflict.kind != clash.kind or not (
                alike > _SAME_SUBJECT_FROM or (by_value and within)
            ):
                continue
            joins = by_value and not conflict.is_settled and not keys.isdisjoint(sides)
            if keys <= sides or (joins and alike >= _JOINS_FROM and len(sides) < _MAX_SIDES):
                return conflict
        return None

    def _add_evidence(self, conflict: Conflict, clash: SweepClash) -> None:
        letters, rows = conflict.checked["sides"], []
        for side in clash.sides:
            fresh = [_evidence_row("", side, place) for place in side.places]
            fresh = [row for row in fresh if conflict not in self._by_quote[_identity(row)]]
            for row in fresh:
                unused = (each for each in ascii_uppercase if each not in letters.values())
                row.position = letters.setdefault(side.key, next(unused, ascii_uppercase[-1]))
                row.conflict = conflict
            rows += fresh
        if rows and self._sizes[conflict.number] < _MAX_EVIDENCE:
            self._index(conflict, Evidence.objects.bulk_create(rows))
            conflict.save(update_fields=["checked"])

    def _open(self, clash: SweepClash, origin: str, seqs: list[int]) -> None:
        lettered = list(zip(ascii_uppercase, clash.sides, strict=False))
        rows = [
            _evidence_row(letter, side, place) for letter, side in lettered for place in side.places
        ]
        a, b = clash.sides[0], clash.sides[-1]
        conflict = add_conflict(
            self.project,
            rows,
            self.actor,
            kind=clash.kind,
            severity=clash.severity,
            origin=origin,
            subject=subject_shown(clash),
            question=question_about(clash),
            reason=clash.reason or KINDS[clash.kind].why,
            matched_on=clash.words,
            domain=a.places[0].source.domain or b.places[0].source.domain,
            **_raised_by(clash),
            checked={
                "is_guess": isinstance(clash, Guess),
                "concepts": sorted(clash.concepts),
                "sides": {side.key: letter for letter, side in lettered},
            },
            **dict(zip(("earlier_seq", "newer_seq"), seqs if len(seqs) == 2 else (), strict=False)),
        )
        self.opened.append(conflict.number)
        self._index(conflict, rows)
