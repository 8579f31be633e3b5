"""Tracks conflicts' quotes as documents change, and works out what an edit did to a conflict."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import combinations, product
from typing import Literal, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import pair_of, values_agree
from conflicts.engine.pipeline import finding_for
from conflicts.engine.setup import SWEEP
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Text
from conflicts.engine_inputs import setup_of
from conflicts.judging.notifications import notify_owners
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor
from conflicts.judging.status import update_status
from conflicts.judging.verdicts import judge
from conflicts.models import Conflict, Evidence
from conflicts.sweeps.findings import as_written
from conflicts.sweeps.passages import Passage, Source, passages_of
from conflicts.sweeps.sections import OPENER, for_rules
from decisions.errors import Stale
from decisions.ledger.lock import locked, requires_lock
from decisions.models import Document, Project

# The share of its words that a new statement keeps, to count as the quote's new wording.
_REWORDED_FROM = 0.4
_REVISIONS_SEARCHED = 20
_MOST_STATEMENTS = 12
_RATIONALES = {
    "agree": "The text was edited, and the sides now agree.",
    "removed": "The quoted text was removed.",
    "unsure": "The quoted text was edited.",
}


def lines_containing(quote: str, text: str) -> list[int]:
    """A number must be whole: "Limit: 30" is not in "Limit: 300"."""
    if quote not in text:
        return []
    before = r"(?<![0-9])" if quote[:1].isdigit() else ""
    after = r"(?![.,]?[0-9])" if quote[-1:].isdigit() else ""
    whole = re.compile(before + re.escape(quote) + after)
    return [n for n, line in enumerate(text.split("\n"), start=1) if whole.search(line)]


def _lines_quoted(row: Evidence, text: str) -> list[int]:
    """A bare "Yes." counts only as the answer to its own question."""
    lines = lines_containing(row.quote, text)
    if not (lines and row.sentence.endswith(f"? {row.quote}") and OPENER.fullmatch(row.quote)):
        return lines
    return [p.line for p in passages_of(Source("", True), text) if p.text == row.sentence]


def text_of(document: Document) -> str:
    return document.current.text if document.current and not document.removed else ""


def is_edited_out(row: Evidence) -> bool:
    return bool(row.document_id) and not row.line


def has_lapsed(evidence: Sequence[Evidence]) -> bool:
    """Whether so much was edited out that what is left no longer disagrees."""
    still_quoted = {row.position for row in evidence if not is_edited_out(row)}
    return len(still_quoted) < min(2, len({row.position for row in evidence}))


@requires_lock
def update_quote_lines(project: Project, documents: Iterable[Document]) -> None:
    """Updates each quote's line number, to 0 if it is gone.

    A quote that comes back may reopen its conflict.
    """
    restored: dict[int, set[int]] = defaultdict(set)
    editors: dict[int, str] = {}
    for document in documents:
        for row in document.evidence.all():
            holding = _lines_quoted(row, text_of(document))
            line = min(holding, key=lambda n: abs(n - row.line), default=0)
            if line == row.line:
                continue
            if not row.line:
                restored[row.conflict_id].add(row.pk)
                editors[row.conflict_id] = document.current.recorded_by if document.current else ""
            row.line, row.source = line, f"{document.path}:{line}" if line else row.source
            row.save(update_fields=["line", "source"])
    for conflict in project.conflicts.filter(pk__in=restored).prefetch_related("evidence"):
        evidence = list(conflict.evidence.all())
        is_whole = not has_lapsed(evidence)
        for row in evidence:  # as it was before this change
            row.line = 0 if row.pk in restored[conflict.pk] else row.line
        if is_whole and has_lapsed(evidence) and reopen(project, conflict):
            notify_owners(conflict, User.objects.filter(username=editors[conflict.pk]).first())


@requires_lock
def reopen(project: Project, conflict: Conflict) -> bool:
    """For a disagreement that went away and is back. One dismissed or accepted stays closed."""
    outcomes = list(conflict.judgments.values_list("outcome", flat=True))
    by_verdict = conflict.status == Conflict.Status.RESOLVED and not conflict.closed_because
    if not by_verdict or outcomes[-1:] == ["document"]:
        return False
    conflict.returned_after = len(outcomes)
    conflict.save(update_fields=["returned_after"])
    update_status(project, [conflict])
    return not conflict.is_settled


class Edit(NamedTuple):
    # "agree" needs positive evidence. If merely no rule fires, the result is "unsure".
    result: Literal["agree", "disagree", "removed", "unsure"]
    rewordings: list[tuple[Evidence, Passage]]
    others: list[Conflict]  # those that are open, and quote a new wording


class _CurrentText(NamedTuple):
    """What a quote's place says today. A table's row says several things."""

    row: Evidence
    statements: tuple[str, ...]


def edit_of(conflict: Conflict) -> Edit | None:
    """What an edit did to it. None unless it is unsettled and a side was edited out."""
    if conflict.is_settled:
        return None
    evidence = list(conflict.evidence.select_related("document__current"))
    if not has_lapsed(evidence):
        return None
    wording: dict[object, _CurrentText] = {}
    rewordings: dict[object, tuple[Evidence, Passage]] = {}
    for row in evidence:
        passages = _statements_for(row, row.document) if row.document else []
        statements = tuple(passage.text for passage in passages[:_MOST_STATEMENTS])
        if row.document is None or (row.line and not passages):
            statements = (row.sentence or row.quote,)
        if statements:
            wording[row.position, statements] = _CurrentText(row, statements)
        if is_edited_out(row) and passages:
            rewordings[row.document_id, passages[0].line, passages[0].raw] = row, passages[0]
    if not (reworded := list(rewordings.values())):
        return Edit("removed", [], [])
    others = _others_quoting(conflict, reworded)
    opposed = [
        (one, other)
        for one, other in combinations(list(wording.values())[:_MOST_STATEMENTS], 2)
        if one.row.position != other.row.position
    ]
    vocabulary = setup_of(conflict.project).vocabulary(conflict.domain)
    agreeing = 0
    for one, other in opposed:
        pairs = [
            pair_of(Text(for_rules(a)), Text(for_rules(b)), vocabulary)
            for a, b in product(one.statements, other.statements)
        ]
        if any(_clash(conflict, pair) for pair in pairs):
            return Edit("disagree", reworded, others)
        agreeing += any(_agree(conflict, pair, (one.row, other.row)) for pair in pairs)
    is_agreed = 0 < agreeing == len(opposed) and not others
    return Edit("agree" if is_agreed else "unsure", reworded, others)


def close_as_edited(conflict: Conflict, actor: Actor, *, seen: int | None) -> None:
    with locked(conflict.project):
        conflict.refresh_from_db(fields=["status"])
        edit = edit_of(conflict)
        if edit is None or edit.result == "disagree":
            raise Stale(f"{conflict.name} has changed since you opened it: look at it again first.")
        verdict = Verdict(outcome="moot", rationale=_RATIONALES[edit.result])
        judge(conflict, verdict, actor, seen=seen)


def _statements_for(row: Evidence, document: Document) -> list[Passage]:
    """Those that hold the quote, or else the new ones most like it. A table's row has several."""
    passages = list(passages_of(Source(document.path, True), text_of(document)))
    if row.line:
        holding = (each for each in passages if row.quote in each.raw)
        return [each for each in holding if 0 <= row.line - each.line <= each.raw.count("\n")]
    earlier = document.revisions.order_by("-number").values_list("text", flat=True)
    texts = earlier[:_REVISIONS_SEARCHED].iterator(chunk_size=1)
    before = next((text for text in texts if _lines_quoted(row, text)), "")
    old, lines = list(passages_of(Source(document.path, True), before)), _lines_quoted(row, before)
    # As written, an answer has its question, so that "No." is like the "Yes." that it replaces.
    quoted = (as_written(each) for each in old if each.line in lines and row.quote in each.raw)
    words = next(quoted, row.sentence or row.quote).casefold().split()
    unchanged = set(map(as_written, old))
    similarity = {
        wording: SequenceMatcher(None, words, wording.casefold().split()).ratio()
        for wording in map(as_written, passages)
        if wording not in unchanged
    }
    best = max(similarity, key=similarity.__getitem__, default="")
    is_alike = similarity.get(best, 0) >= _REWORDED_FROM
    return [each for each in passages if is_alike and as_written(each) == best]


def _others_quoting(conflict: Conflict, reworded: list[tuple[Evidence, Passage]]) -> list[Conflict]:
    on_the_lines = Q()
    for row, passage in reworded:
        lines = passage.line, passage.line + passage.raw.count("\n")
        on_the_lines |= Q(evidence__document=row.document_id, evidence__line__range=lines)
    others = conflict.project.conflicts.unsettled().exclude(pk=conflict.pk)
    return list(others.filter(on_the_lines).distinct().order_by("number"))


def _clash(conflict: Conflict, pair: Pair) -> bool:
    # They are known to be about one subject, so they count as close as can be.
    finding = finding_for(Candidate(pair, 1.0), setup_of(conflict.project).sensitivity, SWEEP)
    return finding is not None and finding.kind not in ("duplicate", "overlap")


def _agree(conflict: Conflict, pair: Pair, rows: tuple[Evidence, Evidence]) -> bool:
    """Whether both sides now agree on the disputed point, given that no rule fires."""
    new, old = pair.new, pair.old
    if new.text.casefold().rstrip(".") == old.text.casefold().rstrip("."):
        return True
    by_rule = conflict.origin == Conflict.Origin.SWEEP and conflict.basis != "meaning"
    if not by_rule or conflict.checked.get("is_guess") or new.defers or old.defers:
        return False
    if conflict.kind in ("number", "timeline"):
        return len(new.values) == len(old.values) and values_agree(pair)
    if new.stance != old.stance:
        return False
    if conflict.kind == "rival":  # both name one of the disputed choices, and not the other
        choices = [row.quote[slice(*row.spans[0])].casefold() for row in rows if row.spans]
        ours, theirs = ({c for c in choices if c in s.text.casefold()} for s in (new, old))
        return len(ours) == 1 and ours == theirs
    return conflict.kind != "underspecified" and new.concepts == old.concepts
