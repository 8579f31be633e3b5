"""The natural language inference model, DeBERTa, which reads two statements together."""

import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decisions.ml import catalogue
from decisions.ml.runtime import TokenReader, open_session

_GRAPH, _TOKENIZER = "inference.onnx", "inference.json"
# Up to this length, DeBERTa has a vector of its own for each distance between two tokens.
_MOST_TOKENS = 128
# The states after these layers, of 24, predict a conflict better than the model's own output.
_LAYERS_READ = (20, 22)
_ATTENTION_TERMS = 3  # word to word, word to distance, and distance to word


class Inference:
    def __init__(self, prepared: Path) -> None:
        self._tokens = TokenReader(prepared / _TOKENIZER, _MOST_TOKENS)
        self._session = open_session(prepared / _GRAPH)

    def states(self, premise: str, hypothesis: str) -> NDArray[np.float32]:
        """Features of the pair: each side's mean hidden state, at each of `_LAYERS_READ`."""
        ids = self._tokens.ids(premise, hypothesis)
        count, indices = len(ids), np.arange(len(ids))
        distances = np.arange(_MOST_TOKENS - count, _MOST_TOKENS + count - 1)
        between = indices[:, None] - indices[None, :] + count - 1
        inputs = {
            "ids": np.array(ids),
            "distances": distances,
            "by_query": between + indices[:, None] * len(distances),
            "by_key": between + indices[None, :] * len(distances),
        }
        separator = ids.index(ids[-1])
        sides = (slice(separator), slice(separator + 1, None))
        layers = self._session.run(None, inputs)
        return np.concatenate([layer[side].mean(axis=0) for layer in layers for side in sides])


def prepare(folder: Path, prepared: Path) -> None:
    from decisions.ml.graph import Graph

    shutil.copyfile(catalogue.INFERENCE_TOKENIZER.path_in(folder), prepared / _TOKENIZER)
    graph = Graph(
        catalogue.INFERENCE_CONFIG.path_in(folder), catalogue.INFERENCE_WEIGHTS.path_in(folder)
    )
    table = graph.weight("deberta.encoder.rel_embeddings.weight")
    table = table[len(table) // 2 - _MOST_TOKENS + 1 : len(table) // 2 + _MOST_TOKENS]
    spread = np.sqrt(table.var(axis=1, keepdims=True) + graph.config["layer_norm_eps"])
    table = (table - table.mean(axis=1, keepdims=True)) / spread
    table *= graph.weight("deberta.encoder.LayerNorm.weight")
    table += graph.weight("deberta.encoder.LayerNorm.bias")
    scale = (_ATTENTION_TERMS * graph.head_width) ** -0.5

    def with_distances(side: str, projection: str, picks: str) -> str:
        # Projected here, once: doing it for each pair would cost more than the pair itself.
        rows = table @ graph.weight(f"{projection}.weight").T + graph.weight(f"{projection}.bias")
        by_head = rows.reshape(len(rows), graph.heads, -1).transpose(1, 0, 2)
        dots = graph.dots(side, graph.op("Gather", by_head, "distances", axis=1), scale)
        return graph.op("Gather", graph.op("Reshape", dots, [graph.heads, -1]), picks, axis=1)

    words = graph.look_up("deberta.embeddings.word_embeddings", "ids")
    states = [graph.norm(words, "deberta.embeddings.LayerNorm")]
    for number in range(max(_LAYERS_READ)):
        layer, before = f"deberta.encoder.layer.{number}", states[-1]
        names = [f"{layer}.attention.self.{name}_proj" for name in ("query", "key", "value")]
        query, key, value = (graph.by_head(before, name) for name in names)
        scores = graph.op(
            "Sum",
            graph.dots(query, key, scale),
            with_distances(query, names[1], "by_query"),
            with_distances(key, names[0], "by_key"),
        )
        attended = graph.dense(graph.attend(scores, value), f"{layer}.attention.output.dense")
        mixed = graph.norm(graph.op("Add", attended, before), f"{layer}.attention.output.LayerNorm")
        states.append(graph.feed_forward(mixed, layer))
    inputs = ["ids", "distances", "by_query", "by_key"]
    graph.save(prepared / _GRAPH, inputs, [states[number] for number in _LAYERS_READ])
