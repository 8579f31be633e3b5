"""Ranks candidates by embedding, and runs the inference model on excerpts of the closest."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from conflicts.engine.candidates import Candidate, closest_first
from conflicts.engine.evidence import differing_values, values_agree
from conflicts.engine.meaning.score import States
from conflicts.engine.replacement import is_long
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Abandoned, Models, Readers, Text
from conflicts.engine.values import equal
from decisions.search.index import Mask
from decisions.search.tokens import stems, tokenise
from decisions.search.vectors import Vector, cosine, view_texts, whole_text

# A side of up to this many characters is read whole; reading time grows with the length.
_MAX_EXCERPT_LENGTH = 240
_SENTENCES_COMPARED = 5
_CHARACTERS_SEARCHED = 3000
# An earlier entry's `why` is read when it brings the entry this much closer than its `what` is.
_WHY_GAIN = 0.08
RECORD_FROM = 150  # characters of `why`
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[^a-z])|\n+")

_FOUND_BY_MEANING = 10
# The cosine's share in a candidate's closeness. It is lower for long records, rich in words.
_COSINE_SHARE, _LONG_COSINE_SHARE = 0.8, 0.4
# A pair is read if it is among the first few, near enough, and not far behind the first.
_MAX_READ, _MAX_LONG_READ = 4, 1
_MIN_COSINE = 0.2
_MAX_LAG = 0.14
_CLOSE_ENOUGH = 0.62  # a pair this close is never counted as lagging behind another
_MAX_FLAGGED_READ = 3  # further pairs, which a rule has flagged


def sentences_of(*texts: str) -> list[str]:
    parts = (part for text in texts for part in _SENTENCE_END.split(text[:_CHARACTERS_SEARCHED]))
    return [" ".join(part.split())[:_MAX_EXCERPT_LENGTH] for part in parts if part.strip()]


def nearness(proposal: Text, vector: Vector, models: Models) -> float:
    """The cosine of the whole proposal, averaged with that of its closest sentence."""
    whole, *parts = (cosine(each, vector) for each in vectors_of(proposal, models))
    return (whole + max(parts, default=whole)) / 2


def vectors_of(proposal: Text, models: Models) -> list[Vector]:
    """The vector of the whole proposal, followed by those of its first sentences."""
    return [models.vector(text) for text in _whole_and_parts(proposal.what, proposal.why)]


@lru_cache(maxsize=64)
def _whole_and_parts(what: str, why: str) -> list[str]:
    return [whole_text(what, why), *sentences_of(what, why)[:_SENTENCES_COMPARED]]


def _in_earlier_words(pair: Pair) -> Text:
    """The proposal, with a team's own synonyms and equal values spelled as the earlier side does.

    The model knows no team's jargon, and is unsure whether 48 hours are two days.
    """
    what = pair.proposal.what
    respellings = {
        (ours.start, ours.end): pair.old.text[theirs.start : theirs.end]
        for ours in pair.new.values
        for theirs in pair.old.values
        if equal(ours, theirs)
    }
    for (start, end), spelling in sorted(respellings.items(), reverse=True):
        what = what[:start] + spelling + what[end:]
    what, why = (with_synonyms(text, pair) for text in (what, pair.proposal.why))
    return pair.proposal._replace(what=what, why=why)


def with_synonyms(text: str, pair: Pair) -> str:
    earlier = f"{pair.earlier.what} {pair.earlier.why[:_CHARACTERS_SEARCHED]}"
    for group in pair.vocabulary.synonyms:
        theirs = next((phrase for phrase in group if _phrase_spans(phrase, earlier)), None)
        for phrase in group if theirs else ():
            for start, end in reversed(_phrase_spans(phrase, text)) if phrase != theirs else ():
                text = f"{text[:start]}{theirs}{text[end:]}"
    return text


def _phrase_spans(phrase: str, text: str) -> list[tuple[int, int]]:
    wanted, (found, spans) = stems(phrase), _stems_and_spans(text[:_CHARACTERS_SEARCHED])
    return [
        (spans[at][0], spans[at + len(wanted) - 1][1])
        for at, stem in enumerate(found)
        if wanted and stem == wanted[0] and found[at : at + len(wanted)] == wanted
    ]


@lru_cache(maxsize=64)
def _stems_and_spans(text: str) -> tuple[list[str], list[tuple[int, int]]]:
    tokens = tokenise(text)
    return [token.stem for token in tokens], [(token.start, token.end) for token in tokens]


def _proposal_excerpt(proposal: Text, earlier: Text, vector: Vector, models: Models) -> str:
    """All of a short one. Of a long one, the first sentence and the one closest to `earlier`."""
    whole = whole_text(proposal.what, proposal.why)
    first, *later = sentences_of(proposal.what, proposal.why) or [""]
    if len(whole) <= _MAX_EXCERPT_LENGTH or not later:
        return whole[:_MAX_EXCERPT_LENGTH]
    shortlist = [*later[: _SENTENCES_COMPARED - 1], _most_like(later, earlier.what)]
    return whole_text(first, max(shortlist, key=lambda each: cosine(models.vector(each), vector)))


def earlier_excerpt(earlier: Text, proposal: Text, vector: Vector, models: Models) -> str:
    """The `what`. A `why` dilutes it, so is added only if it matches the proposal better."""
    first, *later = sentences_of(earlier.what) or [""]
    fits = len(earlier.what) <= _MAX_EXCERPT_LENGTH
    decided = " ".join(earlier.what.split()) if fits else first
    rest = [*([] if fits else later), *sentences_of(earlier.why)]
    if not rest:
        return decided
    # A record's title is often a mere heading, and the choice stands in its text.
    is_record = len(earlier.why) >= RECORD_FROM > len(proposal.why)
    if fits and not is_record:
        alone = nearness(proposal, models.vector(decided), models)
        if nearness(proposal, vector, models) - alone < _WHY_GAIN:
            return decided
    return whole_text(decided, _most_like(rest, f"{proposal.what} {proposal.why}"))


def _most_like(sentences: Sequence[str], text: str) -> str:
    """The sentence with the most letters in shared words. The first wins a tie."""
    words = set(stems(text[:_CHARACTERS_SEARCHED]))
    return max(sentences, key=lambda each: sum(map(len, words.intersection(stems(each)))))


class Inspection(NamedTuple):
    """The two excerpts that the inference model was given, and its hidden states."""

    new: str
    old: str
    states: States


def positions_by_meaning(proposal: Text, readers: Readers, scope: Mask) -> list[int]:
    asked = readers.models.vectors(view_texts(proposal.what, proposal.why))
    return list(readers.vectors.closest(asked, scope, _FOUND_BY_MEANING))


def _vector_of(entry: Text, readers: Readers) -> Vector:
    stored = readers.vectors.get(entry.seq)
    return readers.models.vector(whole_text(entry.what, entry.why)) if stored is None else stored


def ranked_by_meaning(candidates: Sequence[Candidate], readers: Readers) -> list[Candidate]:
    for candidate in candidates:
        pair = candidate.pair
        proposal, vector = _in_earlier_words(pair), _vector_of(pair.earlier, readers)
        candidate.cosine = nearness(proposal, vector, readers.models)
    # One share for all, since candidates are compared with each other.
    share = _LONG_COSINE_SHARE if candidates and is_long(candidates[0].pair) else _COSINE_SHARE
    for candidate in candidates:
        candidate.closeness += share * (candidate.cosine - candidate.closeness)
    return closest_first(candidates)


def contenders(candidates: Sequence[Candidate], exempt: Collection[str] = ()) -> list[Candidate]:
    """The candidates that may warn. Exempt entries are dropped, so they outrank no others."""
    return [c for c in candidates if _is_for_the_model(c) and c.pair.earlier.id not in exempt]


def _lag(candidate: Candidate, eligible: Sequence[Candidate]) -> float:
    others = (each.closeness for each in eligible if _can_outrank(each))
    return max(0, min(max(others, default=0), _CLOSE_ENOUGH) - candidate.closeness)


def _can_outrank(candidate: Candidate) -> bool:
    """A duplicate of the proposal must not make other candidates look distant."""
    return not (candidate.finding and candidate.finding.kind == "duplicate")


def worth_reading(readable: Sequence[Candidate]) -> list[Candidate]:
    """The contenders to run the model on. Entries with the same text count as one rank."""
    wordings = list(dict.fromkeys(each.pair.earlier.what for each in readable))
    closest = [
        each
        for each in readable
        if wordings.index(each.pair.earlier.what)
        < (_MAX_LONG_READ if is_long(each.pair) else _MAX_READ)
        and each.cosine >= _MIN_COSINE
        and _lag(each, readable) <= _MAX_LAG
    ][: 2 * _MAX_READ]
    flagged = [each for each in readable if each.finding and each not in closest]
    return closest + flagged[:_MAX_FLAGGED_READ]


def _is_for_the_model(candidate: Candidate) -> bool:
    """An open question conflicts with nothing, and the plan's own check compares tasks."""
    pair = candidate.pair
    between_tasks = pair.proposal.type == pair.earlier.type == "task"
    return not (pair.new.defers or pair.old.defers or between_tasks)


def inspect(candidate: Candidate, readers: Readers) -> Inspection:
    if not readers.wanted():
        raise Abandoned
    earlier, models = candidate.pair.earlier, readers.models
    proposal, vector = _in_earlier_words(candidate.pair), _vector_of(earlier, readers)
    new = _proposal_excerpt(proposal, earlier, vector, models)
    old = earlier_excerpt(earlier, proposal, vector, models)
    return Inspection(new, old, models.states(old, new))


def features_of(
    candidate: Candidate, candidates: Sequence[Candidate], clash: float
) -> dict[str, float]:
    """`candidates` are the contenders. `clash` is the clash head's logit."""
    pair, finding = candidate.pair, candidate.finding
    others = [each for each in candidates if each.pair.earlier.what != pair.earlier.what]
    best_other = max((each.closeness for each in others if _can_outrank(each)), default=0)
    lead = candidate.closeness - best_other
    return {
        "bias": 1,
        "clash": clash,
        "cosine": candidate.cosine,
        # Capped, so that a ledger of one decision does not make every pair look certain.
        "lead": min(max(lead, 0), _MAX_LAG),
        "lag": _lag(candidate, candidates),
        "shared_words": candidate.likeness.title,
        "rule_strength": finding.strength if finding and finding.kind != "duplicate" else 0,
        "values_differ": float(bool(differing_values(pair))),
        "values_agree": float(values_agree(pair)),
    }
