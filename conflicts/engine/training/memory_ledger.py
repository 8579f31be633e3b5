"""Runs the engine on ledgers held in memory, with default settings: no server, no database."""

from collections.abc import Iterable, Sequence
from typing import Any

from conflicts.engine.candidates import Corpus
from conflicts.engine.check import check
from conflicts.engine.setup import Setup
from conflicts.engine.types import BatchModels, Outcome, Readers, Text
from decisions.search.index import EntryStatus, Facets, LedgerIndex, LedgerView, pack_terms
from decisions.search.vectors import VectorIndex, view_texts
from decisions.text.languages import default_stopwords

DEFAULTS: dict[str, Any] = {
    "check_method": "ranked",
    "check_scope": "all",
    "sensitivity": "normal",
    "window_size": 10,
    "language": "en",
    "stopwords": default_stopwords(),
}
_DEFAULT_SETUP = Setup(DEFAULTS)


class MemoryLedger:
    def __init__(self, models: BatchModels | None = None, **settings: Any) -> None:
        self.readers = Readers(models, VectorIndex()) if models else None
        settings = ({"check_method": "meaning"} if models else {}) | settings
        self.setup = Setup(DEFAULTS | settings) if settings else _DEFAULT_SETUP
        self.index = LedgerIndex()
        self.texts: list[Text] = []

    def add(self, what: str, why: str = "", supersedes: Iterable[str] = (), **fields: Any) -> str:
        seq = len(self.texts) + 1
        self.texts.append(Text(what, why, id=str(seq), seq=seq, **fields))
        self.index.grow(seq)
        terms = pack_terms(what, why, language=self.setup.language)
        self.index.add(seq, "decision", 1, terms, Facets("", "", "", "", []))
        self.index.set_status(seq, EntryStatus("in_force", 0, 0))
        if self.readers:
            self.readers.vectors.add(seq, self.readers.models.vectors(view_texts(what, why)))
        for id in supersedes:
            self.index.set_status(int(id), EntryStatus("superseded", seq, 1))
        return str(seq)

    def corpus(self) -> Corpus:
        view = LedgerView(self.index, len(self.texts))
        return Corpus(view, self._load, self.setup.window_size, self.readers)

    def _load(self, seqs: Sequence[int]) -> list[Text]:
        return [self.texts[seq - 1] for seq in seqs]

    def check(self, what: str, why: str = "", **fields: Any) -> Outcome:
        return check(Text(what, why, **fields), self.corpus(), self.setup)
