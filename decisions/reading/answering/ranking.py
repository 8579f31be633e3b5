"""Puts together what was found by id, by words and by meaning."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

import numpy as np

from decisions.ledger.payloads import key_of
from decisions.models import Project, Status
from decisions.pretrained.errors import ModelsUnavailable
from decisions.reading.answering.by_meaning import closeness
from decisions.reading.answering.by_period import period_asked
from decisions.reading.answering.by_words import WordScores
from decisions.reading.indexing import ledger_view
from decisions.reading.periods import Period
from decisions.reading.search import Filters, passing_filters
from decisions.text.index import Mask, Positions
from decisions.text.ledger_index import LedgerView
from decisions.text.questions import Question, read_question
from decisions.text.word_matches import Strengths, WordMatcher

FoundBy = Literal["words", "meaning", "replacement"]
# Below this cosine, a decision is about something else.
_UNRELATED = 0.2
# To be listed for its meaning alone, it must be this close, and nearly as close as the closest.
_CLOSE, _SHARE_OF_CLOSEST = 0.33, 0.8
_MOST_BY_MEANING_ALONE = 5
_MEANING_WEIGHT = 2.0
# What a decision inherits of the score of one that it replaced.
_INHERITED = 0.8
_MOST_FOLLOWED = 100


@dataclass(frozen=True)
class Answer:
    seqs: Positions  # best first
    matcher: WordMatcher | None = None  # None if nothing was asked about
    missing: list[str] = field(default_factory=list)  # the parts that no entry has
    is_partial: bool = False  # too many entries have a phrase's words to read them all
    coverage: float = 0
    indirect: dict[int, FoundBy] = field(default_factory=dict)
    period: Period | None = None  # the one that the question names
    notice: str = ""  # why it was searched by words alone

    def found_by(self, seq: int) -> FoundBy:
        return self.indirect.get(seq, "words")


def answer(project: Project, filters: Filters, *, for_member: bool = False) -> Answer:
    """`filters.q` is the question. Only a member may find an owner by their full name."""
    period, rest = period_asked(filters.q, project.today())
    if period is None:
        return _answer(project, filters, for_member)
    since, until = (
        max(period.first, filters.since or date.min),
        min(period.last, filters.until or date.max),
    )
    narrowed = {"q": rest, "since": since, "until": until, "type": filters.type or "decision"}
    return replace(_answer(project, filters.model_copy(update=narrowed), for_member), period=period)


def _answer(project: Project, filters: Filters, for_member: bool) -> Answer:
    view = ledger_view(project)
    passing = passing_filters(project, view, filters, for_member=for_member)
    question = read_question(filters.q, project.language)
    if not question.has_subject:
        seqs = view.newest_first(passing & ~_shown_as_decisions(view, passing, filters))
        if question.text:
            seqs = seqs[np.argsort(~view.in_force()[seqs], kind="stable")]
        return Answer(seqs)
    by_words = WordScores(project, view, question, passing, for_member)
    scores = by_words.of_results()
    named = _named_by_id(project, view, question, is_last_resort=not scores.any()) & passing
    try:
        cosines, notice = closeness(project, view, question, by_words.allowed), ""
    except ModelsUnavailable as error:
        cosines, notice = {}, f"Only the wording was searched: {error}"
    indirect = _add_meaning(scores, cosines)
    indirect |= _add_successors(view, scores, by_words.allowed)
    seqs = np.flatnonzero((scores > 0) & ~_shown_as_decisions(view, scores > 0, filters) | named)
    order = np.lexsort((view.days[seqs], scores[seqs], view.in_force()[seqs], named[seqs]))
    return Answer(
        seqs[order[::-1]],
        by_words.matcher,
        missing=[] if named.any() else by_words.missing,
        is_partial=by_words.is_partial,
        coverage=1 if named.any() else by_words.coverage,
        indirect={seq: way for seq, way in indirect.items() if not named[seq]},
        notice=notice,
    )


def _shown_as_decisions(view: LedgerView, listed: Mask, filters: Filters) -> Mask:
    """The accepted proposals whose decisions stand for them."""
    accepted = view.having("status", Status.ACCEPTED) & listed
    if filters.status == Status.ACCEPTED or filters.type == "proposal":
        return np.zeros_like(accepted)
    seqs = np.flatnonzero(accepted)
    deciders = view.column("left_at")[seqs].clip(max=view.head)
    return view.mask_of(seqs[view.having("type", "decision")[deciders]])


def _named_by_id(
    project: Project, view: LedgerView, question: Question, *, is_last_resort: bool
) -> Mask:
    """By a whole id. Where nothing else was found, by part of one."""
    pieces = [*question.pieces, *question.phrases]
    keys = {key_of(spelt) for piece in pieces for spelt in (piece, piece.upper(), piece.lower())}
    records = project.records.values_list("seq", flat=True)
    seqs = list(records.filter(key__in=keys))
    if not seqs and is_last_resort and len(pieces) == 1 and not pieces[0].isalpha():
        seqs = list(records.filter(key__icontains=pieces[0]))
    return view.mask_of(np.array(seqs, np.int64))


def _add_meaning(scores: Strengths, cosines: dict[int, float]) -> dict[int, FoundBy]:
    close = max(_CLOSE, _SHARE_OF_CLOSEST * max(cosines.values(), default=0))
    unworded = [seq for seq, cosine in cosines.items() if cosine >= close and not scores[seq]]
    added: dict[int, FoundBy] = dict.fromkeys(unworded[:_MOST_BY_MEANING_ALONE], "meaning")
    for seq, cosine in cosines.items():
        if scores[seq] or seq in added:
            scores[seq] += _MEANING_WEIGHT * max(cosine - _UNRELATED, 0)
    return added


def _add_successors(view: LedgerView, scores: Strengths, allowed: Mask) -> dict[int, FoundBy]:
    """Whoever asks about Heroku needs the decision that moved off it, however that is worded."""
    ended = view.having("status", Status.SUPERSEDED) | view.having("status", Status.ACCEPTED)
    left_at, in_force = view.column("left_at"), view.in_force()
    is_wanted = view.confirmed("decision") & allowed
    seqs = np.flatnonzero(ended & (scores > 0))
    added: dict[int, FoundBy] = {}
    passed: set[int] = set()
    for seq in seqs[np.argsort(-scores[seqs], kind="stable")[:_MOST_FOLLOWED]].tolist():
        latest = seq
        while latest not in passed and ended[latest] and 0 < left_at[latest] <= view.head:
            passed.add(latest)
            latest = int(left_at[latest])
            is_own_decision = left_at[seq] == latest and not is_wanted[seq]
            if is_wanted[latest] and (in_force[latest] or is_own_decision):
                if not scores[latest]:
                    added[latest] = "replacement"
                scores[latest] = max(scores[latest], _INHERITED * scores[seq])
    return added
