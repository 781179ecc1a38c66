"""Compile safetensors weights to an ONNX graph, with no torch and no code from the hub."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper, save_model
from safetensors.numpy import load_file

if TYPE_CHECKING:
    from ._encoder import Encoder

Weights = dict[str, NDArray[Any]]

_FUSED_OPS = {
    "BiasGelu",
    "FusedMatMul",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "MultiHeadAttention",
}
# Seven bits: AVX2 sums pairs of products in 16 bits, which eight would overflow.
_LARGEST_WEIGHT_CODE = 63
_BLOCK = 32


def compile_graph(encoder: Encoder, config_file: Path, weights_file: Path, target: Path) -> None:
    """The weights go beside `target`, where onnxruntime maps them instead of parsing them."""
    config = json.loads(config_file.read_text("utf-8"))
    weights = {
        name.removeprefix("bert.").removeprefix("deberta."): value.astype(np.float32)
        for name, value in load_file(weights_file).items()
    }
    if encoder.adapter:
        _merge_adapter(weights, load_file(encoder.adapter))
    family = {"bert": _Bert, "deberta-v2": _Deberta}[config["model_type"]]
    model = family(encoder, config, weights).build()
    # onnx refuses a name that the working directory has too, and makes the file private.
    beside = target.with_name(f"{encoder.folder.name}.weights")
    save_model(model, target, save_as_external_data=True, location=beside.name)
    shutil.copymode(target, beside)


def _merge_adapter(weights: Weights, adapter: Weights) -> None:
    for name, value in adapter.items():
        if name.endswith(".down"):
            layer = name.removesuffix(".down")
            up = adapter[f"{layer}.up"].astype(np.float32)
            weights[f"{layer}.weight"] += up @ value.astype(np.float32)
        elif name.startswith("head."):
            weights[name] = value.astype(np.float32)


class _Bert:
    projections = ("query", "key", "value")
    score_terms = 1

    def __init__(self, encoder: Encoder, config: dict[str, Any], weights: Weights) -> None:
        self.encoder = encoder
        self.weights = weights
        self.layers: int = config["num_hidden_layers"]
        self.heads: int = config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self.epsilon: float = config["layer_norm_eps"]
        self.scale = (self.score_terms * self.width / self.heads) ** -0.5
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.length = self.op("Shape", "ids", start=1)

    def build(self) -> ModelProto:
        states = self.op(
            "LayerNormalization",
            self.embed(),
            *self.parameters("embeddings.LayerNorm"),
            epsilon=self.epsilon,
        )
        for layer in range(self.layers):
            states = self.layer(states, f"encoder.layer.{layer}")
        output, width = self.pool(states)
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT32, ["batch", "tokens"])
            for name in ("ids", "segments", "mask")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["batch", width])]
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def embed(self) -> str:
        segment = self.op(
            "Gather", self.weights["embeddings.token_type_embeddings.weight"], "segments"
        )
        places = self.weights["embeddings.position_embeddings.weight"]
        place = self.op("Slice", places, np.array([0]), self.length)
        return self.op("Add", self.op("Add", self.words(), segment), place)

    def words(self) -> str:
        table = self.weights["embeddings.word_embeddings.weight"]
        table = table.astype(np.float16 if self.encoder.quantized else np.float32)
        return self.op("Cast", self.op("Gather", table, "ids"), to=TensorProto.FLOAT)

    def layer(self, states: str, name: str) -> str:
        parts = [self.parameters(f"{name}.attention.self.{part}") for part in self.projections]
        weight, bias = map(np.concatenate, zip(*parts, strict=True))
        query, key, value = self.thirds(self.op("Add", self.product(states, weight), bias))
        attended = self.op(
            "MultiHeadAttention",
            *(query, key, value, "", "mask", self.position_bias(query, key, name)),
            num_heads=self.heads,
            scale=self.scale,
        )
        states = self.residual(attended, states, f"{name}.attention.output")
        weight, bias = self.parameters(f"{name}.intermediate.dense")
        expanded = self.op("BiasGelu", self.product(states, weight), bias)
        return self.residual(expanded, states, f"{name}.output")

    def thirds(self, values: str) -> list[str]:
        names = [f"{values}_{part}" for part in range(3)]
        self.nodes.append(helper.make_node("Split", [values], names, axis=-1, num_outputs=3))
        return names

    def position_bias(self, query: str, key: str, layer: str) -> str:
        return ""

    def residual(self, update: str, states: str, name: str) -> str:
        weight, bias = self.parameters(f"{name}.dense")
        return self.op(
            "LayerNormalization",
            self.op("Add", self.op("Add", self.product(update, weight), bias), states),
            *self.parameters(f"{name}.LayerNorm"),
            epsilon=self.epsilon,
        )

    def pool(self, states: str) -> tuple[str, int]:
        if self.encoder.pooling == "classifier":
            first = self.op("Gather", states, np.array(0), axis=1)
            pooled, head = self.op("Tanh", self.linear(first, "pooler.dense")), "classifier"
        else:
            mask = self.op("Cast", "mask", to=TensorProto.FLOAT)
            mask = self.op("Unsqueeze", mask, np.array([2]))
            total, count = (
                self.op("ReduceSum", values, np.array([1]), keepdims=0)
                for values in (self.op("Mul", states, mask), mask)
            )
            pooled, head = self.op("Div", total, count), "head"
        if f"{head}.weight" not in self.weights:
            return pooled, self.width
        weight, bias = self.parameters(head)
        return self.op("Gemm", pooled, weight, bias, transB=1), len(bias)

    def linear(self, values: str, name: str) -> str:
        weight, bias = self.parameters(name)
        return self.op("Add", self.product(values, weight), bias)

    def product(self, values: str, weight: NDArray[np.float32]) -> str:
        if self.encoder.quantized == "by token":
            return self.product_by_token(values, weight)
        if self.encoder.quantized == "by block":
            return self.product_by_block(values, weight)
        return self.op("MatMul", values, weight.T)

    def product_by_block(self, values: str, weight: NDArray[np.float32]) -> str:
        outputs, inputs = weight.shape
        blocks = weight.reshape(outputs, -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2, initial=1e-12) / 127
        codes = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        return self.op("MatMulNBits", values, codes, scales, **layout, accuracy_level=4)

    def product_by_token(self, values: str, weight: NDArray[np.float32]) -> str:
        # A scale for each token keeps an answer independent of the rest of its batch.
        peak = self.op("ReduceMax", self.op("Abs", values), np.array([-1]))
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        codes = self.op("QuantizeLinear", self.op("Div", values, peak), step, zero)
        scales = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT_CODE
        weight_codes = np.rint(weight.T / scales).astype(np.int8)
        product = self.op("MatMulIntegerToFloat", codes, weight_codes, step, scales, zero)
        return self.op("Mul", product, peak)

    def parameters(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = f"{kind}_{len(self.nodes)}"
        domain = "com.microsoft" if kind in _FUSED_OPS else ""
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value, name))
        return name


class _Deberta(_Bert):
    """DeBERTa-v3 for up to 128 tokens, within which each distance has its own embedding."""

    projections = ("query_proj", "key_proj", "value_proj")
    score_terms = 3

    def embed(self) -> str:
        return self.words()

    def position_bias(self, query: str, key: str, layer: str) -> str:
        reach = self.encoder.max_tokens
        distances = self.weights["encoder.rel_embeddings.weight"]
        distances = distances[len(distances) // 2 - reach :][: 2 * reach]
        gain, shift = self.parameters("encoder.LayerNorm")
        centred = distances - distances.mean(axis=1, keepdims=True)
        distances = centred / np.sqrt(centred.var(axis=1, keepdims=True) + self.epsilon)
        distances = distances * gain + shift

        steps = self.op("Range", np.array(0), self.op("Squeeze", self.length), np.array(1))
        offsets = self.op("Sub", self.op("Unsqueeze", steps, np.array([1])), steps)
        window = self.op("Sub", np.array([reach]), self.length)
        window_end = self.op("Add", np.array([reach]), self.length)
        batch = self.op("Shape", "ids", end=1)
        shape = self.op("Concat", batch, np.array([self.heads]), self.length, self.length, axis=0)

        def against_distances(content: str, projection: str, places: str) -> str:
            weight, bias = self.parameters(f"{layer}.attention.self.{projection}")
            table = (distances @ weight.T + bias) * np.float32(self.scale)
            table = table.reshape(2 * reach, self.heads, -1).transpose(1, 0, 2)
            near = self.op("Slice", table, window, window_end, np.array([1]))
            heads = self.op("Reshape", content, np.array([0, 0, self.heads, -1]))
            heads = self.op("Transpose", heads, perm=[0, 2, 1, 3])
            scores = self.op("FusedMatMul", heads, near, transB=1)
            return self.op("GatherElements", scores, self.op("Expand", places, shape), axis=3)

        to_position = against_distances(query, "key_proj", self.op("Add", self.length, offsets))
        to_content = against_distances(key, "query_proj", self.op("Sub", self.length, offsets))
        return self.op("Add", to_position, self.op("Transpose", to_content, perm=[0, 1, 3, 2]))
