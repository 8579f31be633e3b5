"""Tracks conflicts' quotes as documents change, and works out what an edit did to a conflict."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations, product
from typing import Any, Literal, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import differing_values, pair_of, values_agree
from conflicts.engine.pipeline import finding_for
from conflicts.engine.setup import SWEEP
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Text
from conflicts.engine_inputs import setup_of
from conflicts.judging.notifications import notify_owners
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor
from conflicts.judging.status import QUOTABLE, update_status
from conflicts.judging.verdicts import judge
from conflicts.models import Conflict, Evidence
from conflicts.sweeps.findings import as_written
from conflicts.sweeps.passages import Passage, Source, passages_of, without_markup
from conflicts.sweeps.sections import OPENER, for_rules, points_back
from decisions.errors import Stale
from decisions.ledger.identity import current_seqs
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import at_positions, batches
from decisions.ledger.payloads import texts
from decisions.models import Document, Project, Record
from decisions.queries import prepared

# The share of its words that a new statement keeps, to count as the quote's new wording.
_REWORDED_FROM = 0.4
_REVISIONS_SEARCHED = 20
_MOST_STATEMENTS = 12
_BY_AMOUNT = ("number", "timeline")
_RATIONALES = {
    "agree": "The text was edited, and the sides now agree.",
    "removed": "The quoted text was removed.",
    "unsure": "The quoted text was edited.",
}


class ReadableQuote(NamedTuple):
    text: str
    spans: list[list[int]]


def readable(row: Evidence) -> ReadableQuote:
    """A quote for a page, without its document's Markdown."""
    text = without_markup(row.quote) if row.document_id else row.quote
    if text == row.quote:
        return ReadableQuote(text, row.spans)
    phrases = (without_markup(row.quote[start:end]) for start, end in row.spans)
    return ReadableQuote(text, [[at, at + len(p)] for p in phrases if (at := text.find(p)) >= 0])


def without_bars(quote: str) -> str:
    """A table's row as a line of text. Any other quote is unchanged."""
    if not quote.startswith("|"):
        return quote
    return " · ".join(filter(None, map(str.strip, quote.split("|"))))


@lru_cache(maxsize=4)
def _passages_in(text: str) -> tuple[Passage, ...]:
    """Cached, because one save may need the same text for each of many conflicts."""
    return tuple(passages_of(Source("", True), text))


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
    return [p.line for p in _passages_in(text) if p.text == row.sentence]


def text_of(document: Document) -> str:
    return document.current.text if document.current and not document.removed else ""


@prepared
def owed_edits(project: Project) -> QuerySet[Evidence]:
    """The quotes that wait for the edit that a verdict calls for."""
    return Evidence.objects.filter(conflict__project=project).awaiting_edit().order_by()


def is_edited_out(row: Evidence) -> bool:
    return bool(row.document_id) and not row.line


def _clashing(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Version 0.1 also stored the sentence after the one that clashes, with no words marked."""
    marked = {(row.position, row.document_id) for row in evidence if row.spans and row.document_id}
    return [
        row
        for row in evidence
        if row.spans or (row.position, row.document_id) not in marked or not points_back(row.quote)
    ]


def has_lapsed(evidence: Sequence[Evidence]) -> bool:
    """Whether so much was edited out that what is left no longer disagrees."""
    still_quoted = {row.position for row in _clashing(evidence) if not is_edited_out(row)}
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
    others: Sequence[Conflict] = ()  # those that are open, and quote a new wording


class _CurrentText(NamedTuple):
    """What a quote's place says today. A table's row says several things."""

    row: Evidence
    statements: tuple[str, ...]


@requires_lock
def follow_document(project: Project, document: Document) -> None:
    """Updates the conflicts that quote a document which was just saved or removed."""
    update_quote_lines(project, [document])
    quoting = project.conflicts.filter(pk__in=document.evidence.values("conflict"))
    editor = document.current.recorded_by if document.current else ""
    for conflict in update_edited(project, quoting):
        notify_owners(conflict, User.objects.filter(username=editor).first())


def on_ledger_changed(project: Project, records: Sequence[Record] | None, **signal: Any) -> None:
    """Signal handler: rewording a decision may also end or restore its clash with a document."""
    if records is None or any(record.is_undo for record in records):
        update_edited(project, _quoting_documents(project))
    elif any(record.is_edit or 0 < record.first_seq < record.seq for record in records):
        changed = project.records.changed_after(records[0].seq - 1).filter(first_seq__gt=0)
        versions = project.records.filter(first_seq__in=changed.values("first_seq"))
        affected = _quoting_documents(project).filter(evidence__seq__in=versions.values("seq"))
        for conflict in update_edited(project, affected.distinct()):
            notify_owners(conflict, records[-1].entry.user)


def _quoting_documents(project: Project) -> QuerySet[Conflict]:
    quotes = Evidence.objects.filter(document__project=project)
    return project.conflicts.filter(pk__in=quotes.values("conflict"))


@requires_lock
def update_edited(project: Project, conflicts: QuerySet[Conflict]) -> list[Conflict]:
    """Closes those that edits have settled, and returns those that it opens again."""
    reopened = []
    for pks in batches(list(conflicts.values_list("pk", flat=True))):
        batch = list(project.conflicts.filter(pk__in=pks).prefetch_related("evidence__document"))
        titles = _new_titles(project, [row for each in batch for row in each.evidence.all()])
        changed = []
        for conflict in batch:
            reason = _edited_away(conflict, list(conflict.evidence.all()), titles)
            if reason != conflict.edited_away:
                conflict.edited_away = reason
                conflict.save(update_fields=["edited_away"])
                changed.append(conflict)
        if changed:
            settled = [conflict for conflict in changed if conflict.is_settled]
            update_status(project, changed)
            reopened += [conflict for conflict in settled if not conflict.is_settled]
    return reopened


def _edited_away(conflict: Conflict, evidence: list[Evidence], titles: Mapping[int, str]) -> str:
    present = {row.position for row in evidence if not (row.document and row.document.removed)}
    if len(present) < min(2, len({row.position for row in evidence})):
        return Conflict.Closed.REMOVED
    edit = _read_edit(conflict, evidence, titles)
    if edit is None or edit.result == "disagree":
        return ""
    # Once it is closed, an edit that the rules cannot judge does not bring it back.
    return Conflict.Closed.AGREED if edit.result == "agree" else conflict.edited_away


def _new_titles(project: Project, evidence: Sequence[Evidence]) -> dict[int, str]:
    """By row, the statement of each entry that no longer has the words quoted from it."""
    now = current_seqs(project, {row.seq for row in evidence if row.seq})
    records = {record.seq: record for record in at_positions(project, list(set(now.values())))}
    return {
        row.pk: record.title
        for row in evidence
        if (record := records.get(now.get(row.seq or 0, 0)))
        and not any(
            row.quote in part for name in QUOTABLE for part in texts(record.fields.get(name))
        )
    }


def edit_of(conflict: Conflict) -> Edit | None:
    """What an edit did to it. None if no side was edited, or if something else settled it."""
    if conflict.is_settled and not (conflict.closed_because and conflict.edited_away):
        return None
    evidence = list(conflict.evidence.select_related("document__current"))
    if not any(row.document_id for row in evidence):
        return None
    edit = _read_edit(conflict, evidence, _new_titles(conflict.project, evidence))
    if edit and edit.rewordings:
        return edit._replace(others=_others_quoting(conflict, edit.rewordings))
    return edit


def _read_edit(
    conflict: Conflict, evidence: list[Evidence], titles: Mapping[int, str]
) -> Edit | None:
    is_retitled = any(row.pk in titles for row in evidence)
    if not any(row.document_id for row in evidence) or not (is_retitled or has_lapsed(evidence)):
        return None
    wording: dict[object, _CurrentText] = {}
    rewordings: dict[object, tuple[Evidence, Passage]] = {}
    for row in _clashing(evidence):
        passages = _statements_for(row, row.document) if row.document else []
        statements = tuple(passage.text for passage in passages[:_MOST_STATEMENTS])
        if row.document is None or (row.line and not passages):
            statements = (titles.get(row.pk) or row.sentence or row.quote,)
        if statements:
            wording[row.position, statements] = _CurrentText(row, statements)
        if is_edited_out(row) and passages:
            rewordings[row.document_id, passages[0].line, passages[0].raw] = row, passages[0]
    if not (reworded := list(rewordings.values())) and has_lapsed(evidence):
        return Edit("removed", [])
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
            return Edit("disagree", reworded)
        agreeing += any(_agree(conflict, pair, (one.row, other.row)) for pair in pairs)
    return Edit("agree" if 0 < agreeing == len(opposed) else "unsure", reworded)


def close_as_edited(conflict: Conflict, actor: Actor, *, seen: int | None) -> None:
    with locked(conflict.project):
        conflict.refresh_from_db(fields=["status", "closed_because", "edited_away"])
        if conflict.closed_because and conflict.edited_away:
            return  # it has closed by itself
        edit = edit_of(conflict)
        if edit is None or edit.result == "disagree":
            raise Stale(f"{conflict.name} has changed since you opened it: look at it again first.")
        verdict = Verdict(outcome="moot", rationale=_RATIONALES[edit.result])
        judge(conflict, verdict, actor, seen=seen)


def _statements_for(row: Evidence, document: Document) -> list[Passage]:
    """Those that hold the quote, or else the new ones most like it. A table's row has several."""
    passages = _passages_in(text_of(document))
    if row.line:
        holding = (each for each in passages if row.quote in each.raw)
        return [each for each in holding if 0 <= row.line - each.line <= each.raw.count("\n")]
    earlier = document.revisions.order_by("-number").values_list("text", flat=True)
    past = earlier[:_REVISIONS_SEARCHED].iterator(chunk_size=1)
    before = next((text for text in past if _lines_quoted(row, text)), "")
    old, lines = _passages_in(before), _lines_quoted(row, before)
    # As written, an answer has its question, so that "No." is like the "Yes." that it replaces.
    quoted = (as_written(each) for each in old if each.line in lines and row.quote in each.raw)
    words = next(quoted, row.sentence or row.quote).casefold().split()
    added = Counter(map(as_written, passages)) - Counter(map(as_written, old))
    similarity = {
        wording: SequenceMatcher(None, words, wording.casefold().split()).ratio()
        for wording in added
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
    if finding is not None and finding.kind not in ("duplicate", "overlap"):
        return True
    return bool(conflict.edited_away and conflict.kind in _BY_AMOUNT and differing_values(pair))


def _agree(conflict: Conflict, pair: Pair, rows: tuple[Evidence, Evidence]) -> bool:
    """Whether both sides now agree on the disputed point, given that no rule fires."""
    new, old = pair.new, pair.old
    if new.text.casefold().rstrip(".") == old.text.casefold().rstrip("."):
        return True
    by_rule = conflict.origin == Conflict.Origin.SWEEP and conflict.basis != "meaning"
    by_rule = by_rule and not conflict.checked.get("is_guess")
    if new.defers or old.defers:
        return False
    if conflict.kind in _BY_AMOUNT:
        # Unless a rule raised it, the values are known to be the point only if they differed.
        one, other = (Text(row.sentence or readable(row).text) for row in rows)
        was_the_point = by_rule or bool(differing_values(pair_of(one, other, pair.vocabulary)))
        return was_the_point and len(new.values) == len(old.values) and values_agree(pair)
    if not by_rule or new.stance != old.stance:
        return False
    if conflict.kind == "rival":  # both name one of the disputed choices, and not the other
        choices = [row.quote[slice(*row.spans[0])].casefold() for row in rows if row.spans]
        ours, theirs = ({c for c in choices if c in s.text.casefold()} for s in (new, old))
        return len(ours) == 1 and ours == theirs
    return conflict.kind != "underspecified" and new.concepts == old.concepts
