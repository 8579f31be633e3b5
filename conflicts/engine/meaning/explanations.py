"""Explains a model's warning: the sentences that it read, and the words that link them."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from conflicts.engine.candidates import Candidate
from conflicts.engine.evidence import RuleFinding, differing_values, values_agree
from conflicts.engine.lexicon import labelled
from conflicts.engine.meaning.reading import Inspection
from conflicts.engine.rules.base import VALUES_DIFFER
from conflicts.engine.setup import Vocabulary
from conflicts.engine.subjects import Pair
from conflicts.engine.types import Models, Span, Text
from decisions.search.tokens import Token, stem, stems, tokenise
from decisions.search.vectors import sentences_of
from decisions.text.languages import default_stopwords

# The minimum cosine for any link but the strongest.
_LINKED_FROM = 0.42
_MAX_LINKS = 6

_CERTAIN = 0.9
_BY_VALUE = ("number", "timeline")
# The model gives no reason, so a warning claims no more than this.
MAY_CLASH = "These two may clash."
# A sentence was read if the excerpt has this share of its words. Synonyms may be respelled there.
_READ_SHARE = 0.75
_CHARACTERS_SEARCHED = 3000


class Link(NamedTuple):
    """Two words that connect the statements, such as "fee" and "charge"."""

    new: Token
    old: Token


@cache
def _function_words() -> frozenset[str]:
    stances = [word for role, words in labelled("grammar") if role == "not" for word in words]
    return frozenset(map(stem, [*default_stopwords(), *stances]))


def _links_between(new: str, old: str, models: Models, besides: Collection[str] = ()) -> list[Link]:
    """Strongest first. Ignores a team's stopwords, so that stopping every link ends a warning.

    `besides` holds stems to leave out.
    """
    sides = [
        [token for token in tokenise(side) if token.stem not in besides] for side in (new, old)
    ]
    if not all(sides):
        return []
    ours, theirs = (models.word_vectors([token.word for token in side]) for side in sides)
    rows, columns = (_content_positions(side) for side in sides)
    cosines = np.einsum("ik,jk->ij", ours[rows], theirs[columns])
    best = {(row, int(each.argmax())) for row, each in enumerate(cosines)}
    best |= {(int(each.argmax()), column) for column, each in enumerate(cosines.T)}
    first, *others = sorted(best, key=lambda place: (-cosines[place], place))[:_MAX_LINKS]
    kept = [first, *(place for place in others if cosines[place] >= _LINKED_FROM)]
    return [Link(sides[0][rows[row]], sides[1][columns[column]]) for row, column in kept]


def _content_positions(tokens: Sequence[Token]) -> list[int]:
    places = [
        at
        for at, token in enumerate(tokens)
        if token.stem not in _function_words() and not token.word.isdigit()
    ]
    return places or list(range(len(tokens)))


def _unstopped(links: Sequence[Link], vocabulary: Vocabulary) -> list[Link]:
    return [link for link in links if vocabulary.stop_stems.isdisjoint(t.stem for t in link)]


def is_otherwise_linked(pair: Pair, models: Models) -> bool:
    """Whether the titles have similar content words, not counting team stopwords or units."""
    stopped = pair.vocabulary.stop_stems - pair.vocabulary.untuned.stop_stems
    if stopped.isdisjoint(stems(f"{pair.new.text} {pair.old.text}")):
        return False
    ours, theirs = (
        [side.text[slice(*term.span)].lower() for term in pair.strong(side.terms)]
        for side in (pair.new, pair.old)
    )
    if not ours or not theirs:
        return False
    cosines = np.einsum("ik,jk->ij", models.word_vectors(ours), models.word_vectors(theirs))
    return bool(cosines.max() >= _LINKED_FROM)


def _sentences_read(text: str, excerpt: str) -> list[tuple[Span, float]]:
    """Where each sentence of `text` is, and the share of its words that the excerpt has."""
    read, found, start = set(stems(excerpt)), [], 0
    for sentence in sentences_of(text[:_CHARACTERS_SEARCHED]):
        pattern = re.compile(r"\s*".join(map(re.escape, sentence.split())))
        if place := pattern.search(text, start):
            words, start = set(stems(sentence)), place.end()
            found.append((place.span(), len(words & read) / max(len(words), 1)))
    return found


def _passage_read(side: Text, excerpt: str) -> tuple[list[Span], str]:
    """The spans of the `what` that the model read, and the sentence of the `why`, if any."""
    in_what, in_why = _sentences_read(side.what, excerpt), _sentences_read(side.why, excerpt)
    spans = [span for span, share in in_what if share >= _READ_SHARE]
    # A `why` that only repeats words of the `what` would seem to have been read too.
    own = set(stems(side.what[:_CHARACTERS_SEARCHED]))
    reasons = [side.why[slice(*span)] for span, share in in_why if share >= _READ_SHARE]
    why = max((each for each in reasons if not own.issuperset(stems(each))), key=len, default="")
    if not spans and not why and in_what:
        spans = [max(in_what, key=lambda each: each[1])[0]]
    return spans, why


def _is_within(span: Span, spans: Sequence[Span]) -> bool:
    return any(start <= span[0] < end for start, end in spans)


def explain_clash(
    candidate: Candidate, inspection: Inspection, kind: str, chance: float, models: Models
) -> None:
    """Sets the candidate's finding, unless the values agree or only stopwords link the sides."""
    pair = candidate.pair
    links = _links(inspection, pair.vocabulary, chance, models)
    if not links or (kind in _BY_VALUE and values_agree(pair)):
        is_duplicate = candidate.finding and candidate.finding.kind == "duplicate"
        candidate.finding = candidate.finding if is_duplicate else None
        return
    new_spans, new_why = _passage_read(pair.proposal, inspection.new)
    old_spans, old_why = _passage_read(pair.earlier, inspection.old)
    values = differing_values(pair) if kind in _BY_VALUE else None
    if values and _is_within(values[1], new_spans) and _is_within(values[2], old_spans):
        kind, new_spans, old_spans = values[0], [values[1]], [values[2]]
        new, old = pair.said(values[1], values[2])
        reason = VALUES_DIFFER.format(new=new, old=old)
    else:
        reason, candidate.whys_read = MAY_CLASH, (new_why, old_why)
    candidate.finding = RuleFinding("", kind, chance, reason, new_spans, old_spans)
    candidate.basis = "meaning"
    words = [*(link.new.word for link in links), *(link.old.word for link in links)]
    candidate.linked_words = tuple(dict.fromkeys(words))


def _links(
    inspection: Inspection, vocabulary: Vocabulary, chance: float, models: Models
) -> list[Link]:
    """The links without stopwords. If the model is certain, one stopword cannot silence it."""
    found = _links_between(inspection.new, inspection.old, models)
    kept, stopped = _unstopped(found, vocabulary), vocabulary.stop_stems
    stopped_in_links = {token.stem for link in found for token in link} & stopped
    is_one_added = (
        len(stopped_in_links) == 1 and not stopped_in_links & vocabulary.untuned.stop_stems
    )
    if kept or chance < _CERTAIN or not is_one_added:
        return kept
    return _links_between(inspection.new, inspection.old, models, besides=stopped)


def explain_duplicate(candidate: Candidate) -> None:
    reason = "This seems to have been decided already, in other words."
    candidate.finding = RuleFinding("", "duplicate", 0, reason, [], [])
    candidate.basis = "meaning"
