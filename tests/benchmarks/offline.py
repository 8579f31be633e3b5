"""Runs the engine on ledgers held in memory, with default settings: no server, no database."""

import json
from collections import Counter

from conflicts.engine.candidates import Corpus
from conflicts.engine.check import check
from conflicts.engine.setup import Setup
from conflicts.engine.types import Readers, Text
from decisions.search.index import Facets, LedgerIndex, LedgerView, Standing, pack_terms
from decisions.search.vectors import VectorIndex, whole_text
from decisions.text.languages import default_stopwords

DEFAULTS = {
    "check_method": "ranked",
    "check_scope": "all",
    "sensitivity": "normal",
    "window_size": 10,
    "language": "en",
    "stopwords": default_stopwords(),
}
_DEFAULT_SETUP = Setup(DEFAULTS)


class MemoryLedger:
    def __init__(self, models=None, **settings):
        self.readers = models and Readers(models, VectorIndex())
        settings = ({"check_method": "meaning"} if models else {}) | settings
        self.setup = Setup(DEFAULTS | settings) if settings else _DEFAULT_SETUP
        self.index, self.texts = LedgerIndex(), []

    def add(self, what, why="", supersedes=(), **fields):
        seq = len(self.texts) + 1
        self.texts.append(Text(what, why, id=str(seq), seq=seq, **fields))
        self.index.grow(seq)
        terms = pack_terms(what, why, language=self.setup.language)
        self.index.add(seq, "decision", 1, terms, Facets("", "", "", "", []))
        self.index.set_standing(seq, Standing("in_force", 0, 0))
        if self.readers:
            self.readers.vectors.add(seq, self.readers.models.vector(whole_text(what, why)))
        for id in supersedes:
            self.index.set_standing(int(id), Standing("superseded", seq, 1))
        return str(seq)

    def corpus(self):
        view = LedgerView(self.index, len(self.texts))
        return Corpus(view, self._load, self.setup.window_size, self.readers)

    def _load(self, seqs):
        return [self.texts[seq - 1] for seq in seqs]

    def check(self, what, why="", **fields):
        return check(Text(what, why, **fields), self.corpus(), self.setup)


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def score_cases(path, models=None):
    """Each proposal against one ledger of every earlier decision. Duplicates are not scored."""
    cases, ledger, n = rows(path), MemoryLedger(models), Counter()
    reasons = {case["earlier"]["what"]: case["earlier"]["why"] for case in cases}
    ids = {what: ledger.add(what, why) for what, why in reasons.items()}
    for case in (case for case in cases if case["label"] != "duplicate"):
        warned = {m.earlier.id: m.kind for m in ledger.check(case["proposal"]).warnings}
        kind, real = warned.pop(ids[case["earlier"]["what"]], None), case["label"] != "none"
        n.update(checks=1, stray=len(warned), real=real, warned=bool(kind))
        n.update(hit=real and bool(kind), typed=kind == case["label"])
    return {
        "precision": round(n["hit"] / n["warned"], 3),
        "recall": round(n["hit"] / n["real"], 3),
        "f1": round(2 * n["hit"] / (n["warned"] + n["real"]), 3),
        "right_kind": round(n["typed"] / n["hit"], 3),
        "stray": round(n["stray"] / n["checks"], 3),
    }
