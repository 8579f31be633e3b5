"""The real models, with their answers kept on disk, so that only new texts cost time."""

import json
import sqlite3

import numpy as np

from decisions.ml.catalogue import prepared_in
from decisions.ml.loaded import models_in
from tests.support.models import FOLDER


class StoredModels:
    def __init__(self):
        self._models = models_in(FOLDER)
        self.word_vectors = self._models.word_vectors
        self._answers = sqlite3.connect(f"{prepared_in(FOLDER)}.answers", timeout=60)
        self._answers.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS answers (question TEXT PRIMARY KEY, answer BLOB)"
        )

    def _kept(self, ask, texts, dtype):
        key = json.dumps(texts)
        row = self._answers.execute("SELECT answer FROM answers WHERE question = ?", [key])
        if found := row.fetchone():
            return np.frombuffer(found[0], dtype)
        answer = ask(*texts)
        with self._answers:
            self._answers.execute("REPLACE INTO answers VALUES (?, ?)", [key, answer.tobytes()])
        return answer

    def vector(self, text):
        return self._kept(self._models.vector, [text], np.int8)

    def states(self, premise, hypothesis):
        return self._kept(self._models.states, [premise, hypothesis], np.float16)
