"""Explains a model's warning: its kind, its reason, and the words that link the two sides."""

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
from decisions.text.languages import default_stopwords

# The minimum cosine for any link but the strongest.
_LINKED_FROM = 0.42
_MAX_LINKS = 6
_MAX_GAP_LENGTH = len(" of the ")  # linked words this close are highlighted as one phrase
_MAX_PHRASE_LENGTH = 4  # words

_CERTAIN = 0.9
_BY_VALUE = ("number", "timeline")
_REASONS = {
    "contradiction": "This seems to go against what was decided about “{old}”",
    "number": "This seems to change the amount that was decided for “{old}”",
    "timeline": "This seems to change the timing that was decided for “{old}”",
    "reversal": "This seems to undo what was decided about “{old}”",
    "rival": "This seems to make another choice than was made about “{old}”",
    "terminology": "This seems to give another meaning to “{old}”",
}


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


def spans_in(text: str, tokens: Sequence[Token]) -> list[Span]:
    """Where `text` has these words, with neighbours joined."""
    wanted, spans = {token.stem for token in tokens}, list[Span]()
    for token in tokenise(text):
        if token.stem in wanted:
            joins = spans and token.start - spans[-1][1] <= _MAX_GAP_LENGTH
            spans.append((spans.pop()[0] if joins else token.start, token.end))
    return spans


def _phrase_of(text: str, linked: Sequence[Token]) -> str:
    """The run of content words that holds most of these: "health condition", not "condition"."""
    tokens, runs = tokenise(text), list[list[Token]]()
    for token in (tokens[at] for at in _content_positions(tokens)):
        if runs and text[runs[-1][-1].end : token.start] in (" ", "-"):
            runs[-1].append(token)
        else:
            runs.append([token])
    phrases = [
        run[start : start + _MAX_PHRASE_LENGTH]
        for run in runs
        for start in range(max(0, len(run) - _MAX_PHRASE_LENGTH), -1, -1)
    ]
    best = max(phrases, key=lambda words: (len(set(words) & set(linked)), linked[0] in words))
    return text[best[0].start : best[-1].end]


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
    ours, theirs = [link.new for link in links], [link.old for link in links]
    new_spans, old_spans = (
        _highlights(pair.proposal.what, ours),
        _highlights(pair.earlier.what, theirs),
    )
    if kind in _BY_VALUE and (values := differing_values(pair)):
        kind, new_spans, old_spans = values[0], [values[1]], [values[2]]
        new, old = pair.said(values[1], values[2])
        reason = VALUES_DIFFER.format(new=new, old=old)
    else:
        new = _phrase_of(inspection.new, _in_what(ours, pair.proposal))
        old = _phrase_of(inspection.old, _in_what(theirs, pair.earlier))
        aside = "" if new.casefold() == old.casefold() else f" (here, “{new}”)"
        reason = f"{_REASONS[kind].format(old=old)}{aside}."
    candidate.finding = RuleFinding("", kind, chance, reason, new_spans, old_spans)
    candidate.basis = "meaning"
    candidate.linked_words = tuple(dict.fromkeys(token.word for token in (*ours, *theirs)))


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


def _highlights(what: str, tokens: Sequence[Token]) -> list[Span]:
    """The spans to highlight: all of `what`, if the linked words occur only in the `why`."""
    return spans_in(what, tokens) or [(0, len(what))]


def _in_what(tokens: list[Token], side: Text) -> list[Token]:
    """Prefers the tokens in `what`, which starts the excerpt and is what readers recognise."""
    return [token for token in tokens if token.end <= len(side.what)] or tokens
