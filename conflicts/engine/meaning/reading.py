"""Ranks candidates by embedding, and picks the sentences that the inference model reads."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from conflicts.engine.candidates import Candidate, closest_first
from conflicts.engine.evidence import differing_values, values_agree
from conflicts.engine.meaning.score import States, fitted_projection
from conflicts.engine.replacement import are_records
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Abandoned, Readers, Text
from conflicts.engine.values import equal
from decisions.search.index import Mask
from decisions.search.tokens import stems, tokenise
from decisions.search.vectors import (
    LONGEST_SENTENCE,
    Vector,
    Views,
    centred,
    cosine,
    hub_penalties,
    sentences_of,
    similarity,
    view_texts,
    whole_text,
)

Excerpts = tuple[str, str]  # the earlier side's, and the proposal's

_CHARACTERS_SEARCHED = 3000
# With a `why` of this many characters, the `what` may be a mere heading.
RECORD_FROM = 150
# A shorter `why` is read only if it is about as close to the other side as its `what` is, or if
# it brings the two sides much closer.
_MAX_WHY_LAG, _WHY_GAIN = 0.02, 0.1
_LONGEST_HEADING = 70  # characters. It is read before each sentence of the `why`, as context.
_LONGEST_PARAGRAPH = 520  # characters
# A sentence that is this much closer than its paragraph is read alone too, or it would drown.
_STANDS_OUT = 0.12
_MAX_READINGS = 3  # of one pair
_MAX_READING_LAG = 0.2

_FOUND_BY_MEANING = 10
# The cosine's share in a candidate's closeness. It is lower for long records, rich in words.
_COSINE_SHARE, _LONG_COSINE_SHARE = 0.65, 0.4
# A pair is read if it is among the first few, near enough, and not far behind the first.
_MAX_READ, _MAX_LONG_READ = 6, 1
_MIN_COSINE = 0.1
_MAX_LAG = 0.1
_CLOSE_ENOUGH = 0.52  # a pair this close is never counted as lagging behind another
_MAX_FLAGGED_READ = 3  # further pairs, which a rule has flagged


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


def record_excerpt(record: Text, statement: str) -> str:
    """A record's title, which may be a mere heading, and its sentence most like `statement`."""
    first, *later = sentences_of(record.what[:_CHARACTERS_SEARCHED]) or [""]
    if len(record.what) <= LONGEST_SENTENCE:
        first, later = record.what, []
    rest = [*later, *sentences_of(record.why[:_CHARACTERS_SEARCHED])]
    return whole_text(first, _most_like(rest, statement) if rest else "")


def _most_like(sentences: Sequence[str], text: str) -> str:
    """The sentence with the most letters in shared words. The first wins a tie."""
    words = set(stems(text[:_CHARACTERS_SEARCHED]))
    return max(sentences, key=lambda each: sum(map(len, words.intersection(stems(each)))))


class _Passage(NamedTuple):
    """A part of one side that may be the one that decides."""

    text: str
    vector: Vector
    is_aside: bool = False  # a short reason, which would mostly dilute the `what`


def _passages(side: Text, views: Views, other: Text, readers: Readers) -> list[_Passage]:
    """A short `what` comes first and whole. The rest goes sentence by sentence."""
    texts, title = view_texts(side.what, side.why), whole_text(side.what, "")
    is_short, is_aside = len(title) <= LONGEST_SENTENCE, len(side.why) < RECORD_FROM
    vectors = dict(zip(texts, views, strict=True))
    later = [each for each in sentences_of(side.why[:_CHARACTERS_SEARCHED]) if each not in vectors]
    sentences = [*texts[2:]]
    if later and not is_aside:  # a long text has more sentences than stored views
        sentences.append(_most_like(later, f"{other.what} {other.why}"))
        vectors[sentences[-1]] = readers.models.vector(sentences[-1])
    passages = [_Passage(title, vectors[title])] if is_short or not sentences else []
    for sentence in sentences:
        if sentence not in title:
            text = whole_text(title, sentence) if len(title) <= _LONGEST_HEADING else sentence
            passages.append(_Passage(text, vectors[sentence], is_aside))
        elif not is_short:
            passages.append(_Passage(sentence, vectors[sentence]))
    return passages


def _views_of(side: Text, readers: Readers) -> Views:
    return readers.models.vectors(view_texts(side.what, side.why))


def _earlier_views(entry: Text, readers: Readers) -> Views:
    stored = readers.vectors.views(entry.seq)
    fits = stored is not None and len(stored) == len(view_texts(entry.what, entry.why))
    return stored if stored is not None and fits else _views_of(entry, readers)


def _cosine_of_wholes(earlier: Text, proposal: Text, readers: Readers) -> float:
    return cosine(_earlier_views(earlier, readers)[0], _views_of(proposal, readers)[0])


def _closest_passages(earlier: Text, proposal: Text, readers: Readers) -> dict[Excerpts, float]:
    """With their cosines. Closest first, but for two short `what`s, which always lead."""
    olds = _passages(earlier, _earlier_views(earlier, readers), proposal, readers)
    news = _passages(proposal, _views_of(proposal, readers), earlier, readers)
    opening, first = (olds[0].text, news[0].text), cosine(olds[0].vector, news[0].vector)
    closeness = {opening: first}
    why_counts = _cosine_of_wholes(earlier, proposal, readers) >= first + _WHY_GAIN
    for old, new in product(olds, news):
        value = cosine(old.vector, new.vector)
        if why_counts or value >= first - _MAX_WHY_LAG or not (old.is_aside or new.is_aside):
            closeness[old.text, new.text] = value
    ranked = sorted(closeness, key=lambda each: -closeness[each])
    least = closeness[ranked[0]] - _MAX_READING_LAG
    chosen = [each for each in ranked if closeness[each] >= least]
    if max(len(earlier.what), len(proposal.what)) <= LONGEST_SENTENCE:
        chosen = [opening, *(each for each in chosen if each != opening)]
    return {each: closeness[each] for each in chosen[:_MAX_READINGS]}


def _paragraph(side: Text) -> str:
    """The whole of a heading with its text, or of a ramble, if the model can take it in."""
    whole = whole_text(side.what, side.why)
    is_wordy = len(side.what) > LONGEST_SENTENCE or len(side.why) >= RECORD_FROM
    return whole if is_wordy and len(whole) <= _LONGEST_PARAGRAPH else ""


def excerpts_of(pair: Pair, readers: Readers) -> dict[Excerpts, Excerpts]:
    """What the model reads, each with the passages to show if it sees a clash there.

    A paragraph is read whole, since its sentences need each other: one gives an option, and the
    next turns it down. Two do not fit together, so each meets a passage of the other.
    """
    earlier, proposal = pair.earlier, _in_earlier_words(pair)
    closest = _closest_passages(earlier, proposal, readers)
    fullest = max(closest, key=lambda each: len(each[0]) + len(each[1]))
    if are_records(pair):
        return {fullest: fullest}
    old, new = _paragraph(earlier), _paragraph(proposal)
    if not (old or new):
        return {each: each for each in closest}
    # A bare heading would show nothing, so prefer it with its closest sentence.
    first, *others = closest
    shown = next((each for each in others if all(map(str.startswith, each, first))), first)
    excerpts = {(old or each[0], new or each[1]): shown for each in closest}
    if old and new:
        excerpts = {(old, fullest[1]): shown, (fullest[0], new): shown}
    best = max(closest, key=lambda each: closest[each])
    wholes = _cosine_of_wholes(earlier, proposal, readers)
    return excerpts | ({best: best} if closest[best] >= wholes + _STANDS_OUT else {})


class Inspection(NamedTuple):
    """The passages in which the two sides meet, and the inference model's hidden states."""

    new: str
    old: str
    states: States


def positions_by_meaning(proposal: Text, readers: Readers, scope: Mask) -> list[int]:
    return list(readers.vectors.closest(_views_of(proposal, readers), scope, _FOUND_BY_MEANING))


def ranked_by_meaning(
    candidates: Sequence[Candidate], readers: Readers, scope: Mask
) -> list[Candidate]:
    # One way to measure for all, since candidates are compared with each other.
    by_records = bool(candidates) and are_records(candidates[0].pair)
    share = _LONG_COSINE_SHARE if by_records else _COSINE_SHARE
    centre = readers.vectors.centre(scope)
    for candidate in candidates:
        new = _views_of(_in_earlier_words(candidate.pair), readers)
        old = _earlier_views(candidate.pair.earlier, readers)
        measures, penalty = similarity(new, old), float(hub_penalties(old[:1], centre)[0])
        candidate.cosine = float(measures.mean[0])
        if by_records:  # those from one template share whole sentences, which say little
            candidate.cosine, penalty = float(2 * measures.wholes[0] + measures.titles[0]) / 3, 0
        candidate.closeness += share * (candidate.cosine - penalty - candidate.closeness)
        if not by_records:  # the projection was fitted on shorter texts
            candidate.order_bonus = float(
                centred(new, centre) @ fitted_projection() @ centred(old, centre)
            )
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
        < (_MAX_LONG_READ if are_records(each.pair) else _MAX_READ)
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


def inspect(candidate: Candidate, readers: Readers) -> list[Inspection]:
    if not readers.wanted():
        raise Abandoned
    excerpts = excerpts_of(candidate.pair, readers)
    read = zip(excerpts.values(), readers.models.states_of(tuple(excerpts)), strict=True)
    return [Inspection(new, old, states) for (old, new), states in read]


def features_of(
    candidate: Candidate, candidates: Sequence[Candidate], clash: float, readings: int
) -> dict[str, float]:
    """`candidates` are the contenders. `clash` is the highest logit of `readings` excerpts."""
    pair, finding = candidate.pair, candidate.finding
    others = [each for each in candidates if each.pair.earlier.what != pair.earlier.what]
    best_other = max((each.closeness for each in others if _can_outrank(each)), default=0)
    lead = candidate.closeness - best_other
    return {
        "bias": 1,
        "clash": clash,
        "readings": math.log(readings),  # the highest of several is higher by chance
        "cosine": candidate.cosine,
        # Capped, so that a ledger of one decision does not make every pair look certain.
        "lead": min(max(lead, 0), _MAX_LAG),
        "lag": _lag(candidate, candidates),
        "shared_words": candidate.likeness.title,
        "rule_strength": finding.strength if finding and finding.kind != "duplicate" else 0,
        "values_differ": float(bool(differing_values(pair))),
        "values_agree": float(values_agree(pair)),
    }
