"""Ranks decisions for a question, by id, by words and by meaning."""

import math
import re
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
from django.db.models import QuerySet

from decisions.accounts.people import Roster
from decisions.errors import ModelsUnavailable
from decisions.ledger.ids import NUMBER_MENTION
from decisions.ledger.lookup import at_positions
from decisions.ledger.payloads import key_of
from decisions.ml.status import models_installed
from decisions.models import Project, Record, Status
from decisions.queries import prepared
from decisions.search.filters import Filters, owned_by, passing_filters, search, with_numbers_in
from decisions.search.index import LedgerView, Mask, Positions
from decisions.search.index_cache import ledger_view
from decisions.search.periods import Period, period_asked
from decisions.search.questions import (
    IN_LABEL,
    IN_REASON,
    Question,
    Strengths,
    WordMatcher,
    is_indexed,
    read_question,
    without_leaving_title,
)
from decisions.search.tokens import folded, is_unspaced, models_read, words
from decisions.search.vector_store import VIEWS_VERSION, closest_entries
from decisions.text.languages import language_code

_MOST_COMPARED = 50

# The index knows no word order, so a phrase is looked for in the text of entries with its words.
MOST_READ_FOR_A_PHRASE = 3000
# An entry is a result if it has this share of the best one's score, or of its words.
_SHARE_OF_BEST = 0.6
# How much a long reason dilutes a match.
_LENGTH_PENALTY = 0.15
# Initials may fit by chance, so an acronym scores less than the words themselves.
_AS_ACRONYM = 0.6
_MOST_READ_FOR_AN_ACRONYM = 10

FoundBy = Literal["words", "meaning", "replacement"]


class MeaningWeights(NamedTuple):
    unrelated: float  # below this cosine, a decision is about something else
    close: float  # the cosine from which it may be listed for its meaning alone
    weight: float  # beside the words' score, which is at most 1


_WORDS_LEAD = MeaningWeights(unrelated=0.2, close=0.33, weight=2)
# For a question of several words that no entry has all of, where a shared word is often chance.
# Chosen on the `tune` half of `benchmarks/search_quality.py`.
_MEANING_LEADS = MeaningWeights(unrelated=0.1, close=0.22, weight=6)
# To be listed for its meaning alone, it must also be nearly as close as the closest.
_SHARE_OF_CLOSEST = 0.8
_MOST_BY_MEANING_ALONE = 5
# The share of a replaced decision's score that its successor gets.
_INHERITED = 0.8
_MOST_FOLLOWED = 100


def closeness(
    project: Project, view: LedgerView, question: Question, allowed: Mask
) -> dict[int, float]:
    """The cosines of the decisions closest in meaning, best first. Empty without usable models."""
    is_readable = question.words and models_read(language_code(project.language), question.text)
    if not (is_readable and models_installed()):
        return {}
    scope = allowed & _with_vectors(project, view)
    if not scope.any():
        return {}
    return closest_entries(project, view, question.subject, scope, _MOST_COMPARED)


def _with_vectors(project: Project, view: LedgerView) -> Mask:
    """A project that checks by meaning has every vector. Others have only those made earlier."""
    if project.uses_meaning:
        return view.confirmed("decision")
    stored = project.vectors.filter(model_version=VIEWS_VERSION).values_list("seq", flat=True)
    return view.remember("with vectors", lambda: view.mask_of(np.fromiter(stored, np.int64)))


class WordScores:
    """A rare word counts for more than a common one, and one in the title most."""

    def __init__(
        self,
        project: Project,
        view: LedgerView,
        question: Question,
        passing: Mask,
        for_member: bool,
    ) -> None:
        self._project, self._view = project, view
        self.matcher = WordMatcher(view, project.language)
        self.allowed = passing.copy()  # those that also have every phrase
        self.missing: list[str] = []
        self.is_partial = False
        self._scores = np.zeros(view.head + 1, np.float32)
        self._covered = np.zeros(view.head + 1, np.float32)
        self._asked = 0.0
        for phrase in question.phrases:
            strengths = self._to_the_letter(phrase)
            self.allowed &= strengths > 0
            self._add(phrase, strengths)
        for literal in question.literals:
            self._add(literal, self._to_the_letter(literal))
        roster = Roster(project) if for_member and question.words else None
        for word in question.words:
            is_last = question.text.lower().endswith(word)
            strengths = self.matcher.of_word(word, is_being_typed=is_last)
            if roster:
                strengths = np.maximum(strengths, self._owned_by_a(word, roster))
            self._add(word, strengths)
        self._by_acronym = self._of_acronym(question.initials) if question.initials else None
        if self._by_acronym is not None:
            self.missing = []

    @property
    def coverage(self) -> float:
        """From 0 to 1: how much of the question the fullest match holds."""
        return float((self._covered * self.allowed).max()) / (self._asked or 1)

    def of_results(self) -> Strengths:
        """From 0 to 1, and 0 for an entry that falls far short of the best."""
        scores, covered = self._scores * self.allowed, self._covered * self.allowed
        if self._by_acronym is None and not scores.any():
            return scores
        is_result = (scores >= _SHARE_OF_BEST * scores.max()) | (
            covered >= _SHARE_OF_BEST * covered.max()
        )
        lengths = self._view.column("length").astype(np.float32)
        diluted = 1 - _LENGTH_PENALTY * lengths / (lengths + lengths.mean() + 1)
        results = np.asarray(scores * is_result * diluted / self._asked, np.float32)
        return results if self._by_acronym is None else np.maximum(results, self._by_acronym)

    def _of_acronym(self, initials: str) -> Strengths | None:
        """None unless an entry writes it in capitals: the index cannot tell "CAP" from "cap"."""
        strengths = self.matcher.of_whole_word(initials) * self.allowed
        seqs = np.flatnonzero(strengths)
        if not len(seqs):
            return None
        best = seqs[np.argsort(strengths[seqs], kind="stable")[-_MOST_READ_FOR_AN_ACRONYM:]]
        written = re.compile(rf"\b{re.escape(initials.upper())}s?\b")
        records = at_positions(self._project, best.tolist())
        if not any(written.search(f"{each.title} {each.fields.get('why')}") for each in records):
            return None
        self.matcher.highlight(initials)
        return np.asarray(strengths * _AS_ACRONYM, np.float32)

    def _add(self, part: str, strengths: Strengths) -> None:
        held = strengths > 0
        holders = int(np.count_nonzero(held))
        rarity = np.float32(math.log(1 + (self._view.head + 1) / (holders + 1)))
        self._scores += rarity * strengths
        self._covered += rarity * held
        self._asked += float(rarity)
        # A pair of Chinese characters may straddle two words, and mean nothing to the reader.
        if not (held & self.allowed).any() and not is_unspaced(part):
            self.missing.append(part)

    def _to_the_letter(self, text: str) -> Strengths:
        records = self._project.records.all()
        pattern = self.matcher.pattern_for(text)
        if is_indexed(text):
            strengths = self.matcher.of_all_words_in(text) * self.allowed
            records = records.filter(
                seq__in=self._likeliest(strengths), haystack__regex=without_leaving_title(pattern)
            )
        else:
            strengths = np.full(self._view.head + 1, IN_REASON, np.float32)
            records = records.filter(haystack__contains=text.casefold())
        holders = np.fromiter(records.values_list("seq", flat=True), np.int64)
        return strengths * self._view.mask_of(holders)

    def _likeliest(self, strengths: Strengths) -> list[int]:
        seqs = np.flatnonzero(strengths)
        if len(seqs) > MOST_READ_FOR_A_PHRASE:
            self.is_partial = True
            seqs = seqs[np.argsort(strengths[seqs], kind="stable")[-MOST_READ_FOR_A_PHRASE:]]
        return list(seqs.tolist())

    def _owned_by_a(self, name: str, roster: Roster) -> Strengths:
        """The ledger may hold only a member's account name, where pages show the full one."""
        strengths = np.zeros(self._view.head + 1, np.float32)
        wanted = folded(name).removesuffix("'s")
        for member in roster.members:
            if wanted in words(folded(f"{member.get_full_name()} {member.get_username()}")):
                strengths[owned_by(self._view, roster, member.get_username())] = IN_LABEL
        return strengths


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


def listed(project: Project, filters: Filters, *, for_member: bool) -> Answer:
    """What the list of decisions shows. With no type and no question, that is every entry."""
    if filters.type or filters.q:
        return answer(project, filters, for_member=for_member)
    return Answer(search(project, filters, for_member=for_member))


def _answer(project: Project, filters: Filters, for_member: bool) -> Answer:
    view = ledger_view(project)
    passing = passing_filters(project, view, filters, for_member=for_member)
    question = read_question(filters.q, project.language)
    listable = passing & _listable(view, filters)
    numbered = with_numbers_in(project, view, filters.q)
    if numbered.any() and NUMBER_MENTION.fullmatch(question.text):
        return Answer(view.newest_first(view.once_each(numbered & listable)), coverage=1)
    if not question.has_subject:
        seqs = view.newest_first(view.once_each(listable))
        if question.text:
            seqs = seqs[np.argsort(~view.in_force()[seqs], kind="stable")]
        return Answer(seqs)
    by_words = WordScores(project, view, question, passing, for_member)
    scores = by_words.of_results()
    shown_as = view.representatives(listable)
    is_last_resort = not (scores.any() or NUMBER_MENTION.search(question.text))
    named = numbered | _named_by_id(project, view, question, is_last_resort=is_last_resort)
    named = view.mask_of(shown_as[named]) & listable
    try:
        cosines, notice = closeness(project, view, question, by_words.allowed), ""
    except ModelsUnavailable as error:
        cosines, notice = {}, f"Only the wording was searched: {error}"
    in_other_words = len(question.words) > 1 and not math.isclose(
        by_words.coverage, 1, abs_tol=1e-3
    )
    indirect = _add_meaning(scores, cosines, _MEANING_LEADS if in_other_words else _WORDS_LEAD)
    _merge_versions(scores, shown_as, by_words.allowed)
    indirect |= _add_successors(view, scores, by_words.allowed, shown_as)
    seqs = np.flatnonzero((scores > 0) | named)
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


def _listable(view: LedgerView, filters: Filters) -> Mask:
    """Current entries, and earlier versions only where the filters ask about the past."""
    mask = view.current()
    if filters.as_of:
        mask = mask | view.having("type", "decision")
    if filters.status == Status.ACCEPTED or filters.type == "proposal":
        mask = mask | view.having("status", Status.ACCEPTED)
    return mask


def _merge_versions(scores: Strengths, shown_as: Positions, allowed: Mask) -> None:
    """Moves the score of each earlier version to the entry that is listed for its decision."""
    earlier = np.flatnonzero((scores > 0) & (shown_as != np.arange(len(scores))))
    listed = shown_as[earlier]
    np.maximum.at(scores, listed, _INHERITED * scores[earlier] * allowed[listed])
    scores[earlier] = 0


@prepared
def _with_keys(project: Project, keys: set[str]) -> QuerySet[Record, int]:
    return Record.objects.filter(project=project, key__in=keys).values_list("seq", flat=True)


def _named_by_id(
    project: Project, view: LedgerView, question: Question, *, is_last_resort: bool
) -> Mask:
    """Entries matched by a whole id or, if nothing else was found, by part of one."""
    terms = [*question.terms, *question.phrases]
    keys = {key_of(spelt) for term in terms for spelt in (term, term.upper(), term.lower())}
    seqs = _with_keys(project, keys) if keys else []
    if not seqs and is_last_resort and len(terms) == 1 and not terms[0].isalpha():
        seqs = list(project.records.filter(key__icontains=terms[0]).values_list("seq", flat=True))
    return view.mask_of(np.array(seqs, np.int64))


def _add_meaning(
    scores: Strengths, cosines: dict[int, float], weights: MeaningWeights
) -> dict[int, FoundBy]:
    close = max(weights.close, _SHARE_OF_CLOSEST * max(cosines.values(), default=0))
    unworded = [
        seq for seq, similarity in cosines.items() if similarity >= close and not scores[seq]
    ]
    added: dict[int, FoundBy] = dict.fromkeys(unworded[:_MOST_BY_MEANING_ALONE], "meaning")
    for seq, similarity in cosines.items():
        if scores[seq] or seq in added:
            scores[seq] += weights.weight * max(similarity - weights.unrelated, 0)
    return added


def _add_successors(
    view: LedgerView, scores: Strengths, allowed: Mask, shown_as: Positions
) -> dict[int, FoundBy]:
    """Also scores the successors of matches: "Heroku" should find the decision to move off it."""
    ended, left_at = view.having("status", Status.SUPERSEDED), view.column("left_at")
    is_wanted = view.in_force() & allowed
    seqs = np.flatnonzero(ended & (scores > 0))
    added: dict[int, FoundBy] = {}
    passed: set[int] = set()
    for seq in seqs[np.argsort(-scores[seqs], kind="stable")[:_MOST_FOLLOWED]].tolist():
        latest = seq
        while latest not in passed and ended[latest] and 0 < left_at[latest] <= view.head:
            passed.add(latest)
            latest = int(shown_as[left_at[latest]] or left_at[latest])
            if is_wanted[latest]:
                if not scores[latest]:
                    added[latest] = "replacement"
                scores[latest] = max(scores[latest], _INHERITED * scores[seq])
    return added
