"""The real models with an on-disk cache of their outputs, so that only new texts cost time."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from conflicts.engine.meaning.score import States
from decisions.ml.catalogue import prepared_in
from decisions.ml.loaded import models_in
from decisions.search.vectors import Vector, Views


class CachedModels:
    def __init__(self, folder: Path) -> None:
        self._models = models_in(folder)
        self._cache = sqlite3.connect(f"{prepared_in(folder)}.answers", timeout=60)
        self._cache.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS answers (question TEXT PRIMARY KEY, answer BLOB)"
        )

    def vector(self, text: str) -> Vector:
        return self._cached(self._models.vector, [text], np.int8)

    def states(self, premise: str, hypothesis: str) -> States:
        return self._cached(self._models.states, [premise, hypothesis], np.float16)

    def vectors(self, texts: Sequence[str]) -> Views:
        return np.array([self.vector(text) for text in texts])

    def states_of(self, pairs: Sequence[tuple[str, str]]) -> States:
        return np.array([self.states(*pair) for pair in pairs])

    def word_vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        return self._models.word_vectors(words)

    def _cached(self, model: Callable[..., NDArray], texts: list[str], dtype: type) -> NDArray:
        key = json.dumps(texts)
        rows = self._cache.execute("SELECT answer FROM answers WHERE question = ?", [key])
        if row := rows.fetchone():
            return np.frombuffer(row[0], dtype)
        output = model(*texts)
        with self._cache:
            self._cache.execute("REPLACE INTO answers VALUES (?, ?)", [key, output.tobytes()])
        return output
