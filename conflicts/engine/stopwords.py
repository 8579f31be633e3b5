"""Decides whether two statements share a subject apart from the stopwords that a team added.

If so, the team's stopwords are ignored for that pair: "free" says little alone, but it is half of
"free tier". For any other pair a stopword has no weight, so a match that rests on one is dropped.
"""

from functools import cache
from itertools import pairwise

from conflicts.engine.lexicon import Lexicon
from conflicts.engine.parser.statements import Statement
from conflicts.engine.subjects import MIN_SHARED, Pair
from conflicts.engine.values import equal, match_up
from decisions.search.tokens import stems, tokenise
from decisions.text.languages import default_stopwords


def is_otherwise_alike(pair: Pair) -> bool:
    """`pair` must have all stopwords applied, including the team's."""
    if pair.shared >= MIN_SHARED or _names_alternative_or_limit(pair):
        return True
    new, old = pair.new, pair.old
    # Words as written, since some are read as grammar and so are no concept: "gives up", "waive".
    words = _unstopped_words(pair, new) & _unstopped_words(pair, old)
    if _share_a_phrase(pair, words):
        return True
    # The remaining overlap is weak, so it counts only if the sides say little else.
    ours, theirs = _counterparts(pair)
    says_more = [
        bool(pair.strong(new.terms, besides=old.concepts | ours)),
        bool(pair.strong(old.terms, besides=new.concepts | theirs)),
    ]
    shares_a_thing = pair.total(new.concepts & old.concepts - pair.lexicon.classes["light"])
    shares_a_value = any(match_up([a], [b], equal) for a in new.values for b in old.values)
    if ours or shares_a_thing or shares_a_value:
        return not all(says_more)
    return bool(words or pair.shared or _bounds(new) & _bounds(old)) and not any(says_more)


def _bounds(side: Statement) -> set[str]:
    """Words such as "limited to" are read as a part of the amount."""
    return {each.bound for clause in side.clauses for each in clause.quantities if each.bound}


@cache
def _function_words(language: str) -> frozenset[str]:
    """Words that never link two statements, even if a team took them off its stopwords."""
    return frozenset(default_stopwords(language))


def _unstopped_words(pair: Pair, side: Statement) -> set[str]:
    """Stems that have weight, except within values: a shared "days" is no shared subject."""
    return {
        token.stem
        for token in tokenise(side.text, pair.lexicon.language)
        if pair.weight(pair.lexicon.concepts.get((token.stem,), token.stem))
        and token.word not in _function_words(pair.lexicon.language)
        and not any(value.start <= token.start < value.end for value in side.values)
    }


def _share_a_phrase(pair: Pair, words: set[str]) -> bool:
    """Whether one of `words` has the same next word, or preceding stopword, on both sides."""
    language, vocabulary = pair.lexicon.language, pair.vocabulary
    added = vocabulary.stop_stems - vocabulary.untuned.stop_stems
    ours, theirs = (set(pairwise(stems(side.text, language))) for side in (pair.new, pair.old))
    return any(a in words or (a in added and b in words) for a, b in ours & theirs)


def _counterparts(pair: Pair) -> tuple[set[str], set[str]]:
    """On each side, the words that have a counterpart on the other."""
    pairs = [
        (ours, theirs)
        for ours in pair.new.concepts - pair.old.concepts
        for theirs in pair.old.concepts - pair.new.concepts
        if pair.weight(ours) or pair.weight(theirs)
        if _is_counterpart(pair.lexicon, ours, theirs)
        or _is_counterpart(pair.lexicon, theirs, ours)
    ]
    return {ours for ours, _ in pairs}, {theirs for _, theirs in pairs}


def _is_counterpart(lexicon: Lexicon, word: str, other: str) -> bool:
    """Whether `other` is the word's opposite, rival or category, or is incompatible with it."""
    return (
        other in lexicon.opposites.get(word, ())
        or other in lexicon.incompatible.get(word, ())
        or any(
            other in lexicon.rivals[group] or other == lexicon.kinds[group]
            for group in lexicon.rival_groups.get(word, ())
        )
    )


def _names_alternative_or_limit(pair: Pair) -> bool:
    """The proposal names what the earlier entry rejected, or one of its limits."""
    details = " ".join([*pair.earlier.alternatives, *pair.earlier.limits])
    language = pair.lexicon.language
    named = set(stems(details, language)).intersection(stems(pair.new.text, language))
    return any(pair.weight(each) == 1 for each in named)
