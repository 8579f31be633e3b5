"""The ranked check: every decision in force, by how much it shares with the proposal."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from conflicts.engine.corpus import Corpus
from conflicts.engine.keyword import spans_of
from conflicts.engine.setup import Setup
from conflicts.engine.types import Match, Text
from decisions.text.index import TITLE_WEIGHT, Mask
from decisions.text.ledger_index import LedgerView
from decisions.text.tokens import Token, tokenise

_CANDIDATES = 20
_WARN_FROM = 0.3


def _kept(text: str, setup: Setup) -> list[Token]:
    return [token for token in tokenise(text, setup.language) if token.word not in setup.stopwords]


def _vector(text: Text, view: LedgerView, setup: Setup) -> dict[str, float]:
    counts = Counter(token.stem for token in _kept(text.what, setup) * TITLE_WEIGHT)
    counts.update(token.stem for token in _kept(text.why, setup))
    weights = {
        stem: (1 + math.log(n))
        * (1 + math.log((view.head + 1) / (view.index.words.count(stem, view.head) + 1)))
        for stem, n in counts.items()
    }
    norm = math.hypot(*weights.values())
    return {stem: weight / norm for stem, weight in weights.items()}


def ranked_matches(
    proposal: Text, corpus: Corpus, setup: Setup, exempt: Collection[str], scope: Mask
) -> list[Match]:
    view = corpus.view
    query = _vector(proposal, view, setup)
    rough = np.zeros(view.head + 1)
    for stem, weight in query.items():
        seqs, counts = view.index.words.lookup(stem, view.head)
        rough[seqs] += weight * weight * np.sqrt(counts)
    rough *= scope / np.sqrt(view.column("length") + 1)
    best = np.argsort(rough, kind="stable")[::-1][:_CANDIDATES]
    matches = []
    for earlier in corpus.load([int(seq) for seq in best if rough[seq] > 0]):
        theirs = _vector(earlier, view, setup)
        score = sum(weight * theirs.get(stem, 0) for stem, weight in query.items())
        mine, others = (_kept(f"{t.what}\n{t.why}", setup) for t in (proposal, earlier))
        shared = list(dict.fromkeys(token.word for token in mine if token.stem in theirs))
        written = {token.word for token in others if token.stem in query}
        warns = score >= _WARN_FROM and earlier.id not in exempt
        if shared:
            matches.append(
                Match(
                    earlier,
                    level="conflict" if warns else "related",
                    kind="overlap",
                    score=min(score, 1),
                    reason=f"Both mention {', '.join(shared[:5])}.",
                    matched_on=shared,
                    severity="low" if warns else None,
                    proposal_spans=spans_of(proposal.what, shared, setup.language),
                    earlier_spans=spans_of(earlier.what, written, setup.language),
                )
            )
    return matches
