"""The entry point of the check. The same ledger, settings and proposal give the same result."""

from collections.abc import Collection

import numpy as np

from conflicts.engine.candidates import Corpus
from conflicts.engine.meaning.pipeline import (
    candidates_by_meaning,
    meaning_matches,
    warns_by_meaning,
)
from conflicts.engine.pipeline import MAX_MATCHES, may_warn, ranked_matches
from conflicts.engine.setup import Setup
from conflicts.engine.types import Match, Outcome, Readers, Span, Text
from decisions.search.index import Mask
from decisions.search.tokens import models_read, tokenise

_KEYWORD_RULE = "shared_keyword"
_LOAD_BATCH_SIZE = 25
_WORDS_IN_REASON = 5
_SCORE_DIGITS = 3


def _words(text: Text, language: str) -> list[str]:
    whole = "\n".join([text.what, text.why, *text.tags])
    return list(dict.fromkeys(token.word for token in tokenise(whole, language)))


def _spans_of(what: str, words: Collection[str], language: str) -> list[Span]:
    return [(token.start, token.end) for token in tokenise(what, language) if token.word in words]


def _keyword_matches(
    proposal: Text, corpus: Corpus, setup: Setup, exempt: Collection[str]
) -> list[Match]:
    """The `keyword` method: the newest decision in the window that shares a word."""
    words = _words(proposal, setup.language)
    for start in range(0, len(corpus.window), _LOAD_BATCH_SIZE):
        for earlier in corpus.load(corpus.window[start : start + _LOAD_BATCH_SIZE]):
            stopwords = setup.vocabulary(proposal.domain or earlier.domain).stopwords
            keywords = [word for word in words if word not in stopwords]
            theirs = set(_words(earlier, setup.language))
            shared = [word for word in keywords if word in theirs]
            if shared and earlier.id not in exempt:
                return [
                    Match(
                        earlier,
                        level="conflict",
                        kind="overlap",
                        score=len(shared) / len(keywords),
                        reason=f"Both mention {', '.join(shared[:_WORDS_IN_REASON])}.",
                        matched_on=shared,
                        severity="low",
                        proposal_spans=_spans_of(proposal.what, shared, setup.language),
                        earlier_spans=_spans_of(earlier.what, shared, setup.language),
                        rule=_KEYWORD_RULE,
                    )
                ]
    return []


def check(proposal: Text, corpus: Corpus, setup: Setup, exempt: Collection[str] = ()) -> Outcome:
    """`exempt` holds the ids that the proposal says it replaces or amends: they never warn."""
    view, method, scope = corpus.view, setup.check_method, scope_of(corpus, setup)
    if method == "keyword":
        matches = _keyword_matches(proposal, corpus, setup, exempt)
    elif readers := _readers_for(proposal, corpus, setup):
        candidates = candidates_by_meaning(proposal, corpus, setup, scope, readers)
        matches = meaning_matches(candidates, setup, exempt, readers)
    else:
        method, matches = "ranked", ranked_matches(proposal, corpus, setup, exempt, scope)
    window = set(corpus.window)
    for match in matches:
        match.score = round(match.score, _SCORE_DIGITS)
        match.in_window = match.earlier.seq in window
        match.method = method

    def order(match: Match) -> tuple[bool, bool, float, int, int]:
        seq = match.earlier.seq
        return (match.warns, match.kind == "duplicate", match.score, int(view.days[seq]), seq)

    return Outcome(
        sorted(matches, key=order, reverse=True)[:MAX_MATCHES],
        checked=int(np.count_nonzero(scope)),
        superseded=corpus.out_of_force,
        method=method,
    )


def scope_of(corpus: Corpus, setup: Setup) -> Mask:
    """The entries that a proposal is compared with."""
    view, by_keyword = corpus.view, setup.check_method == "keyword"
    windowed = by_keyword or setup.check_scope == "window"
    scope = view.mask_of(np.array(corpus.window, np.int64)) if windowed else corpus.in_force
    if not by_keyword and view.index.codes.keys() & {"requirement", "task"}:
        return scope | corpus.planned
    return scope


def _readers_for(proposal: Text, corpus: Corpus, setup: Setup) -> Readers | None:
    wanted = setup.check_method == "meaning" and models_read(setup.language, proposal.what)
    return corpus.readers if wanted else None


def warns_about(
    earlier: Text, proposal: Text, corpus: Corpus, setup: Setup, exempt: Collection[str]
) -> bool:
    """Whether `check` warns about this entry. Skips ranking the ledger where it can."""
    if setup.check_method == "keyword":
        matches = _keyword_matches(proposal, corpus, setup, exempt)
        return any(match.earlier.seq == earlier.seq for match in matches)
    if (
        setup.check_scope == "window"
        and earlier.seq not in corpus.window
        and earlier.type == "decision"
    ):
        return False
    if readers := _readers_for(proposal, corpus, setup):
        found = candidates_by_meaning(proposal, corpus, setup, scope_of(corpus, setup), readers)
        warns = warns_by_meaning(earlier, found, setup, exempt, readers)
    else:
        warns = None if may_warn(proposal, earlier, corpus, setup) else False
    if warns is not None:
        return warns
    warnings = check(proposal, corpus, setup, exempt).warnings
    return any(match.earlier.seq == earlier.seq for match in warnings)
