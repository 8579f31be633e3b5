"""The model that turns a text into a vector, so that similar texts are close: MPNet."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decisions.ml import catalogue
from decisions.ml.runtime import TokenReader, open_session

_GRAPH, _TOKENIZER = "embedder.onnx", "embedder.json"
_MOST_TOKENS = 96
_FIRST_POSITION = 2  # the model keeps 0 and 1 for padding
# Later layers blend each word into its sentence. This one keeps each word's own meaning.
_WORD_LAYER = 8
# MPNet tells this many distances apart exactly, and as many more on a log scale up to `_FARTHEST`.
_EXACT_DISTANCES, _FARTHEST = 8, 128


class Embedder:
    def __init__(self, prepared: Path) -> None:
        self._tokens = TokenReader(prepared / _TOKENIZER, _MOST_TOKENS)
        self._session = open_session(prepared / _GRAPH)

    def _states(self, ids: Sequence[int]) -> list[NDArray[np.float32]]:
        indices = np.arange(len(ids))
        inputs = {
            "ids": np.array(ids),
            "positions": indices + _FIRST_POSITION,
            "distances": _relative_position_buckets(indices[None, :] - indices[:, None]),
        }
        return list(self._session.run(None, inputs))

    def vector(self, text: str) -> NDArray[np.float32]:
        """The text's embedding, normalised to length 1."""
        return _unit(self._states(self._tokens.ids(text))[-1].mean(axis=0))

    def word_vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A contextual embedding for each word. Words past the token limit get zeros."""
        opening, closing = self._tokens.ids("")
        tokens = [self._tokens.ids(word)[1:-1] for word in words]
        owners = np.repeat(np.arange(len(words)), [len(each) for each in tokens])[:_MOST_TOKENS]
        ids = [id for each in tokens for id in each][:_MOST_TOKENS]
        states = self._states([opening, *ids, closing])[0][1:-1]
        sums = np.zeros((len(words), states.shape[1]), np.float32)
        np.add.at(sums, owners, states)
        return _unit(sums)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def _relative_position_buckets(offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    exact, far = _EXACT_DISTANCES, np.abs(offsets)
    scaled = np.log(np.maximum(far, exact) / exact) / np.log(_FARTHEST / exact) * exact
    one_way = np.minimum(np.minimum(far, exact) + scaled.astype(np.int64), 2 * exact - 1)
    return np.asarray(one_way + 2 * exact * (offsets > 0))


def prepare(folder: Path, prepared: Path) -> None:
    from decisions.ml.graph import Graph

    shutil.copyfile(catalogue.EMBEDDER_TOKENIZER.path_in(folder), prepared / _TOKENIZER)
    graph = Graph(
        catalogue.EMBEDDER_CONFIG.path_in(folder), catalogue.EMBEDDER_WEIGHTS.path_in(folder)
    )
    words = graph.look_up("embeddings.word_embeddings", "ids")
    positions = graph.look_up("embeddings.position_embeddings", "positions")
    states = [graph.norm(graph.op("Add", words, positions), "embeddings.LayerNorm")]
    by_distance = graph.weight("encoder.relative_attention_bias.weight").T
    bias = graph.op("Gather", by_distance, "distances", axis=1)
    for number in range(graph.config["num_hidden_layers"]):
        layer, before = f"encoder.layer.{number}", states[-1]
        query, key, value = (graph.by_head(before, f"{layer}.attention.attn.{n}") for n in "qkv")
        scores = graph.op("Add", graph.dots(query, key, graph.head_width**-0.5), bias)
        attended = graph.dense(graph.attend(scores, value), f"{layer}.attention.attn.o")
        mixed = graph.norm(graph.op("Add", attended, before), f"{layer}.attention.LayerNorm")
        states.append(graph.feed_forward(mixed, layer))
    inputs = ["ids", "positions", "distances"]
    graph.save(prepared / _GRAPH, inputs, [states[_WORD_LAYER], states[-1]])
