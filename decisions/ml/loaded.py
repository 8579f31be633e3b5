"""The interface to the models, and the models opened in this process."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from decisions.errors import ModelsUnavailable
from decisions.ml import catalogue, install
from decisions.search.vectors import Vector, Views, packed

NOT_OPENED = "the models could not be opened."
_CACHE_SIZE, _BATCH_CACHE_SIZE = 4096, 1024
_Model = TypeVar("_Model")
_log = logging.getLogger(__name__)


class Models(ABC):
    """Every call raises `ModelsUnavailable` if it gets no result."""

    def __init__(self) -> None:
        # A check is repeated as the person types on, and again when they record.
        self.vector = lru_cache(_CACHE_SIZE)(self._vector)
        self.states = lru_cache(_CACHE_SIZE)(self._states)
        self.vectors = lru_cache(_BATCH_CACHE_SIZE)(self._vectors)
        self.states_of = lru_cache(_BATCH_CACHE_SIZE)(self._states_of)

    @abstractmethod
    def run(self, operation: str, texts: Sequence[str]) -> NDArray[Any]:
        """One call to one model. `operation` is the name of the method that asks."""

    @property
    @abstractmethod
    def failed_to_open(self) -> bool:
        """Whether the runtime last failed to open intact files. This does not call the models."""

    def _vector(self, text: str) -> Vector:
        return self.run("vector", [text])

    def _states(self, premise: str, hypothesis: str) -> NDArray[np.float16]:
        return self.run("states", [premise, hypothesis])

    def _vectors(self, texts: tuple[str, ...]) -> Views:
        """`vector` for each text, in one call."""
        return self.run("vectors", texts)

    def _states_of(self, pairs: tuple[tuple[str, str], ...]) -> NDArray[np.float16]:
        """`states` for each premise and hypothesis, in one call."""
        return self.run("states_of", [text for pair in pairs for text in pair])

    def word_vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        return self.run("word_vectors", words)


class LocalModels(Models):
    """Each model is opened on first use, and again after its files have changed.

    `failure_flag` is a file that exists while one fails to open, for other processes to see.
    """

    def __init__(self, folder: Path, failure_flag: Path | None = None) -> None:
        super().__init__()
        self._failure_flag = failure_flag
        self._failed: set[object] = set()
        self._folder, self._prepared = folder, catalogue.prepared_in(folder)
        self._opening = threading.Lock()
        self._opened: dict[object, Any] = {}
        self._verified: list[tuple[int, int, int]] | None = None

    def run(self, operation: str, texts: Sequence[str]) -> NDArray[Any]:
        # Imported late, as the runtime is an optional dependency.
        try:
            from decisions.ml.embedder import Embedder
            from decisions.ml.inference import Inference
        except ImportError as error:
            _log.exception("The model runtime could not be loaded.")
            self._note_failure("runtime", True)
            raise ModelsUnavailable(NOT_OPENED) from error
        if "runtime" in self._failed:
            self._note_failure("runtime", False)

        match operation:
            case "vector":
                return packed(self._open(Embedder).vector(*texts))
            case "states":
                return self._open(Inference).states(*texts).astype(np.float16)
            case "vectors":
                return np.array([self.vector(text) for text in texts])
            case "states_of":
                return np.array(list(map(self.states, texts[::2], texts[1::2])))
            case "word_vectors":
                return self._open(Embedder).word_vectors(texts)
        raise ValueError(f"The models have no operation {operation!r}.")

    def _open(self, model: Callable[[Path], _Model]) -> _Model:
        with self._opening:
            # The weights are mapped into memory, so a change on disk would reach an open model.
            files = self._file_versions()
            if not files or files != self._verified:
                self._opened, self._verified = {}, None
                if fault := install.known_fault(self._folder):  # spares hashing on every call
                    raise ModelsUnavailable(fault)
                install.verify(self._folder)
                self._verified = files
            if model not in self._opened:
                try:
                    self._opened[model] = model(self._prepared)
                except Exception as error:  # the runtime's errors have no common class
                    _log.exception("A model in %s could not be opened.", self._prepared)
                    self._note_failure(model, True)
                    raise ModelsUnavailable(NOT_OPENED) from error
                self._note_failure(model, False)
            return cast(_Model, self._opened[model])

    @property
    def failed_to_open(self) -> bool:
        return bool(self._failed)

    def _note_failure(self, part: object, has_failed: bool) -> None:
        self._failed = self._failed | {part} if has_failed else self._failed - {part}
        if self._failure_flag:
            with suppress(OSError):  # each check still gives the cause
                if self._failed:
                    self._failure_flag.touch()
                else:
                    self._failure_flag.unlink()

    def _file_versions(self) -> list[tuple[int, int, int]]:
        try:
            found = [(self._prepared / name).stat() for name in catalogue.PREPARED_FILES]
        except OSError:
            return []
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in found]


@cache
def models_in(folder: Path) -> LocalModels:
    return LocalModels(folder)
