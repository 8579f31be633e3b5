"""Writes a transformer's published weights as an ONNX graph, in 8 bits and without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors import safe_open

Floats = NDArray[np.float32]
RUNTIME_OPS = "com.microsoft"
# Weights and inputs are quantised in blocks of this many values, each with its own scale.
# With one scale for a whole matrix, a few outliers cost enough precision to change results.
_BLOCK = 128
_HIGHEST, _ZERO = 127, 128
_ROUND_INPUTS = 4  # MatMulNBits' `accuracy_level` for int8 arithmetic
_OPSET, _IR_VERSION = 20, 9


class Graph:
    """Each method adds operations, and returns the name of their result. The batch size is 1."""

    def __init__(self, config: Path, weights: Path) -> None:
        self.config = json.loads(config.read_bytes())
        self.width: int = self.config["hidden_size"]
        self.heads: int = self.config["num_attention_heads"]
        self.head_width = self.width // self.heads
        self._weights: Any = safe_open(weights, "np")
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def weight(self, name: str) -> Floats:
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is an earlier result's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def look_up(self, table: str, rows: str) -> str:
        found = self.op("Gather", self.weight(f"{table}.weight").astype(np.float16), rows)
        return self.op("Cast", found, to=onnx.TensorProto.FLOAT)

    def dense(self, states: str, layer: str) -> str:
        matrix = self.weight(f"{layer}.weight")
        blocks = matrix.reshape(len(matrix), -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(-1, keepdims=True) / _HIGHEST, np.float32(1e-12))
        product = self.op(
            "MatMulNBits",
            states,
            (np.rint(blocks / scales) + _ZERO).astype(np.uint8),
            scales.ravel(),
            K=matrix.shape[1],
            N=len(matrix),
            bits=8,
            block_size=_BLOCK,
            accuracy_level=_ROUND_INPUTS,
            domain=RUNTIME_OPS,
        )
        return self.op("Add", product, self.weight(f"{layer}.bias"))

    def norm(self, states: str, layer: str) -> str:
        scale, shift = self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", states, scale, shift, epsilon=epsilon)

    def by_head(self, states: str, layer: str) -> str:
        split = self.op("Reshape", self.dense(states, layer), [-1, self.heads, self.head_width])
        return self.op("Transpose", split, perm=[1, 0, 2])

    def dots(self, left: str, right: str, scale: float) -> str:
        return self.op("FusedMatMul", left, right, transB=1, alpha=scale, domain=RUNTIME_OPS)

    def attend(self, scores: str, values: str) -> str:
        mixed = self.op("MatMul", self.op("Softmax", scores), values)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [-1, self.width])

    def feed_forward(self, states: str, layer: str) -> str:
        wide = self.op("Gelu", self.dense(states, f"{layer}.intermediate.dense"))
        narrow = self.dense(wide, f"{layer}.output.dense")
        return self.norm(self.op("Add", narrow, states), f"{layer}.output.LayerNorm")

    def save(self, path: Path, inputs: list[str], outputs: list[str]) -> None:
        graph = helper.make_graph(
            self._nodes,
            path.stem,
            [helper.make_tensor_value_info(n, onnx.TensorProto.INT64, None) for n in inputs],
            [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs],
            self._constants,
        )
        self._constants.clear()
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(RUNTIME_OPS, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        # Weights in a file of their own are mapped, so that workers share the word table.
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
