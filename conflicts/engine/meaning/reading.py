"""Ranks candidates by meaning, and has the model read the relevant sentences of the closest."""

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
from decisions.search.vectors import Vector, cosine, whole_text

# A side of up to this many characters is read whole; reading time grows with the length.
_LONGEST_EXCERPT = 240
_SENTENCES_COMPARED = 5
_CHARACTERS_SEARCHED = 3000
# An earlier entry's `why` is read when it brings the entry this much closer than its `what` is.
_WHY_GAIN = 0.08
RECORD_FROM = 150  # characters of `why`
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[^a-z])|\n+")

_FOUND_BY_WHOLE, _FOUND_BY_SENTENCE = 8, 3
# The cosine's share in a candidate's closeness. Long records have words enough to go by.
_COSINE_SHARE, _LONG_COSINE_SHARE = 0.8, 0.4
# A pair is read if it is among the first few, near enough, and not far behind the first.
_MOST_READ, _MOST_LONG_READ = 4, 1
_LEAST_COSINE = 0.2
_FARTHEST_BEHIND = 0.14
_CLOSE_ENOUGH = 0.62  # from here a pair is behind nothing, however close another is
_MOST_RULED_READ = 3  # others that a rule has flagged


# -- What the model is shown of a pair: the sentences that matter, in words that both sides share.


def sentences_of(*texts: str) -> list[str]:
    parts = (part for text in texts for part in _SENTENCE_END.split(text[:_CHARACTERS_SEARCHED]))
    return [" ".join(part.split())[:_LONGEST_EXCERPT] for part in parts if part.strip()]


def nearness(proposal: Text, vector: Vector, models: Models) -> float:
    """The cosine of the whole proposal, averaged with that of its closest sentence."""
    whole, *parts = (cosine(each, vector) for each in vectors_of(proposal, models))
    return (whole + max(parts, default=whole)) / 2


def vectors_of(proposal: Text, models: Models) -> list[Vector]:
    """Of the whole, and then of each of its first sentences."""
    return [models.vector(text) for text in _whole_and_parts(proposal.what, proposal.why)]


@lru_cache(maxsize=64)
def _whole_and_parts(what: str, why: str) -> list[str]:
    return [whole_text(what, why), *sentences_of(what, why)[:_SENTENCES_COMPARED]]


def in_earlier_words(pair: Pair) -> Text:
    """The proposal, with a team's own synonyms and equal values spelled as the earlier side does.

    The model knows no team's jargon, and is unsure whether 48 hours are two days.
    """
    what = pair.proposal.what
    twins = {
        (ours.start, ours.end): pair.old.text[theirs.start : theirs.end]
        for ours in pair.new.values
        for theirs in pair.old.values
        if equal(ours, theirs)
    }
    for (start, end), spelling in sorted(twins.items(), reverse=True):
        what = what[:start] + spelling + what[end:]
    what, why = (with_synonyms(text, pair) for text in (what, pair.proposal.why))
    return pair.proposal._replace(what=what, why=why)


def with_synonyms(text: str, pair: Pair) -> str:
    earlier = f"{pair.earlier.what} {pair.earlier.why[:_CHARACTERS_SEARCHED]}"
    for group in pair.vocabulary.synonyms:
        theirs = next((phrase for phrase in group if _places(phrase, earlier)), None)
        for phrase in group if theirs else ():
            for start, end in reversed(_places(phrase, text)) if phrase != theirs else ():
                text = f"{text[:start]}{theirs}{text[end:]}"
    return text


def _places(phrase: str, text: str) -> list[tuple[int, int]]:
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


def proposal_excerpt(proposal: Text, earlier: Text, vector: Vector, models: Models) -> str:
    """All of a short one. Of a long one, the first sentence and the one closest to `earlier`."""
    whole = whole_text(proposal.what, proposal.why)
    first, *later = sentences_of(proposal.what, proposal.why) or [""]
    if len(whole) <= _LONGEST_EXCERPT or not later:
        return whole[:_LONGEST_EXCERPT]
    shortlist = [*later[: _SENTENCES_COMPARED - 1], _most_like(later, earlier.what)]
    return whole_text(first, max(shortlist, key=lambda each: cosine(models.vector(each), vector)))


def earlier_excerpt(earlier: Text, proposal: Text, vector: Vector, models: Models) -> str:
    """A reason blurs what was decided, so it is read only where it is what the proposal meets."""
    first, *later = sentences_of(earlier.what) or [""]
    fits = len(earlier.what) <= _LONGEST_EXCERPT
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
    """By the letters of shared words, so that short words count for little. On a tie, the first."""
    words = set(stems(text[:_CHARACTERS_SEARCHED]))
    return max(sentences, key=lambda each: sum(map(len, words.intersection(stems(each)))))


# -- Ranks the candidates by meaning too, and has the model read the closest.


class Inspection(NamedTuple):
    """One pair as the model read it."""

    new: str
    old: str
    states: States


def positions_by_meaning(proposal: Text, readers: Readers, scope: Mask) -> list[int]:
    whole, *sentences = vectors_of(proposal, readers.models)
    found = readers.vectors.closest(whole, scope, _FOUND_BY_WHOLE)
    for vector in sentences if len(sentences) > 1 else ():
        found += readers.vectors.closest(vector, scope, _FOUND_BY_SENTENCE)
    return found


def vector_of(entry: Text, readers: Readers) -> Vector:
    stored = readers.vectors.get(entry.seq)
    return readers.models.vector(whole_text(entry.what, entry.why)) if stored is None else stored


def ranked_by_meaning(candidates: Sequence[Candidate], readers: Readers) -> list[Candidate]:
    for candidate in candidates:
        pair = candidate.pair
        proposal, vector = in_earlier_words(pair), vector_of(pair.earlier, readers)
        candidate.cosine = nearness(proposal, vector, readers.models)
    # One share for all, since candidates are compared with each other.
    share = _LONG_COSINE_SHARE if candidates and is_long(candidates[0].pair) else _COSINE_SHARE
    for candidate in candidates:
        candidate.closeness += share * (candidate.cosine - candidate.closeness)
    return closest_first(candidates)


def contenders(candidates: Sequence[Candidate], exempt: Collection[str] = ()) -> list[Candidate]:
    """Those that could be warned about. What a proposal replaces must not put them in the shade."""
    return [c for c in candidates if _is_for_the_model(c) and c.pair.earlier.id not in exempt]


def _lag(candidate: Candidate, field: Sequence[Candidate]) -> float:
    others = (each.closeness for each in field if _may_outshine(each))
    return max(0, min(max(others, default=0), _CLOSE_ENOUGH) - candidate.closeness)


def _may_outshine(candidate: Candidate) -> bool:
    """A copy of the proposal says nothing of what else it is about."""
    return not (candidate.finding and candidate.finding.kind == "duplicate")


def worth_reading(readable: Sequence[Candidate]) -> list[Candidate]:
    """Of the contenders. Entries that say the same share one place."""
    wordings = list(dict.fromkeys(each.pair.earlier.what for each in readable))
    closest = [
        each
        for each in readable
        if wordings.index(each.pair.earlier.what)
        < (_MOST_LONG_READ if is_long(each.pair) else _MOST_READ)
        and each.cosine >= _LEAST_COSINE
        and _lag(each, readable) <= _FARTHEST_BEHIND
    ][: 2 * _MOST_READ]
    ruled = [each for each in readable if each.finding and each not in closest]
    return closest + ruled[:_MOST_RULED_READ]


def _is_for_the_model(candidate: Candidate) -> bool:
    """An open question clashes with nothing, and two tasks are the plan's business."""
    pair = candidate.pair
    between_tasks = pair.proposal.type == pair.earlier.type == "task"
    return not (pair.new.defers or pair.old.defers or between_tasks)


def inspect(candidate: Candidate, readers: Readers) -> Inspection:
    if not readers.wanted():
        raise Abandoned
    earlier, models = candidate.pair.earlier, readers.models
    proposal, vector = in_earlier_words(candidate.pair), vector_of(earlier, readers)
    new = proposal_excerpt(proposal, earlier, vector, models)
    old = earlier_excerpt(earlier, proposal, vector, models)
    return Inspection(new, old, models.states(old, new))


def features_of(
    candidate: Candidate, candidates: Sequence[Candidate], clash: float
) -> dict[str, float]:
    """`candidates` are the contenders. `clash` is the head's reading of the model's states."""
    pair, finding = candidate.pair, candidate.finding
    others = [each for each in candidates if each.pair.earlier.what != pair.earlier.what]
    best_other = max((each.closeness for each in others if _may_outshine(each)), default=0)
    lead = candidate.closeness - best_other
    return {
        "bias": 1,
        "clash": clash,
        "cosine": candidate.cosine,
        # Capped, so that a ledger of one decision does not make every pair look certain.
        "lead": min(max(lead, 0), _FARTHEST_BEHIND),
        "lag": _lag(candidate, candidates),
        "shared_words": candidate.likeness.title,
        "rule_strength": finding.strength if finding and finding.kind != "duplicate" else 0,
        "values_differ": float(bool(differing_values(pair))),
        "values_agree": float(values_agree(pair)),
    }
