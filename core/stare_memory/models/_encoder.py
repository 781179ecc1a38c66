from __future__ import annotations

import ctypes
import hashlib
import os
import tempfile
import threading
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import ModelError

# Read when onnxruntime is imported. Its telemetry thread also hangs a forked worker's exit.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

Input = str | tuple[str, str]

_GRAPH_VERSION = 3
_TOKENS_PER_BATCH = 1024
_MAX_THREADS = 4


class Encoder:
    """A BERT or DeBERTa-v3 model from the hub, compiled once to ONNX and then run offline.

    `adapter` is a safetensors file of low-rank updates and a linear head on the pooled output.
    Pooling "classifier" uses the model's own sequence-classification head. A `quantized` model
    multiplies single bytes: "by token" is the quicker, and "by block" the more exact.
    """

    def __init__(
        self,
        repo: str,
        revision: str,
        *,
        max_tokens: int,
        pooling: Literal["mean", "classifier"] = "mean",
        adapter: Path | None = None,
        quantized: Literal["by token", "by block"] | None = None,
    ) -> None:
        self.repo = repo
        self.revision = revision
        self.max_tokens = max_tokens
        self.pooling = pooling
        self.adapter = adapter
        self.quantized = quantized
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None
        self._last: tuple[str, NDArray[np.float32]] | None = None
        _encoders.add(self)

    @property
    def name(self) -> str:
        if self.adapter:
            return f"{self.repo} + {self.adapter.stem}"
        return f"{self.repo}, quantized" if self.quantized else self.repo

    @property
    def installed(self) -> bool:
        return (self.folder / "model.onnx").exists()

    @cached_property
    def folder(self) -> Path:
        from huggingface_hub.constants import HF_ASSETS_CACHE

        recipe = (_GRAPH_VERSION, self.revision, self.max_tokens, self.pooling, self.quantized)
        digest = hashlib.sha256(repr(recipe).encode())
        if self.adapter:
            digest.update(self.adapter.read_bytes())
        model = self.repo.rpartition("/")[2]
        return Path(HF_ASSETS_CACHE, "stare-memory", f"{model}-{digest.hexdigest()[:12]}")

    def install(self) -> None:
        """Download and compile the model, unless that has been done."""
        if self.installed:
            return
        from filelock import FileLock

        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "lock"):
                if not self.installed:
                    self._compile()
        except Exception as error:
            raise ModelError(
                f"Could not install the model {self.name}: {error}\n"
                "Run `stare models download` where huggingface.co can be reached."
            ) from error

    def __call__(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        """One output row for each text or pair of texts."""
        tokenizer, session = self._load()
        encodings = [
            tokenizer.encode(item) if isinstance(item, str) else tokenizer.encode(*item)
            for item in inputs
        ]
        outputs = np.empty((len(inputs), session.get_outputs()[0].shape[1]), np.float32)
        longest_first = sorted(range(len(inputs)), key=lambda i: -len(encodings[i]))
        while longest_first:
            length = len(encodings[longest_first[0]])
            size = max(1, _TOKENS_PER_BATCH // length)
            batch = [i for i in longest_first[:size] if len(encodings[i]) >= 0.8 * length]
            del longest_first[: len(batch)]
            ids, segments, mask = np.zeros((3, len(batch), length), np.int32)
            for row, i in enumerate(batch):
                used = slice(len(encodings[i]))
                ids[row, used], segments[row, used] = encodings[i].ids, encodings[i].type_ids
                mask[row, used] = 1
            outputs[batch] = session.run(None, {"ids": ids, "segments": segments, "mask": mask})[0]
        return outputs

    def one(self, text: str) -> NDArray[np.float32]:
        """One text's output. The last is kept, since a query is read by several parties."""
        last = self._last
        if last is None or last[0] != text:
            last = self._last = text, self([text])[0]
        return last[1].copy()

    def token_count(self, text: str) -> int:
        return len(self._load()[0].encode(text, add_special_tokens=False))

    def _compile(self) -> None:
        from huggingface_hub import hf_hub_download

        from ._graph import compile_graph

        config, weights, tokenizer = (
            Path(hf_hub_download(self.repo, name, revision=self.revision))
            for name in ("config.json", "model.safetensors", "tokenizer.json")
        )
        (self.folder / "tokenizer.json").write_bytes(tokenizer.read_bytes())
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            compile_graph(self, config, weights, Path(scratch, "model.onnx"))
            # The graph comes last, since it marks the model as installed.
            for draft in sorted(Path(scratch).iterdir(), key=lambda path: path.suffix == ".onnx"):
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
                draft.replace(self.folder / draft.name)

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            if self._loaded is None:
                self.install()
                try:
                    self._loaded = self._tokenizer(), self._session()
                except Exception as error:
                    raise ModelError(
                        f"Could not load {self.name}; delete {self.folder} to rebuild it: {error}"
                    ) from error
            return self._loaded

    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.max_tokens)
        return tokenizer

    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(_MAX_THREADS, os.cpu_count() or 1)
        # Each model has its own pool, and an idle one that spins starves the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(
            self.folder / "model.onnx",
            options,
            providers=["CPUExecutionProvider"],
            # The fused operator is not vectorised, and is slower than its parts.
            disabled_optimizers=["SkipLayerNormFusion"],
        )


_encoders: weakref.WeakSet[Encoder] = weakref.WeakSet()


def _reload_after_fork() -> None:
    for encoder in _encoders:
        # A session's threads do not survive a fork, and freeing it, even at exit, waits for them.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(encoder._loaded))
        encoder._lock, encoder._loaded = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reload_after_fork)

MINILM = Encoder(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    max_tokens=256,
)
QUICK_MINILM = Encoder(MINILM.repo, MINILM.revision, max_tokens=256, quantized="by block")
"""Twice as fast, with cosines within about 0.01. It embeds questions and claims, not records."""
MINILM_WIDTH = 384
