"""Local transformer encoders on onnxruntime, for the default embedder and for plugins."""

from ._encoder import MINILM, MINILM_WIDTH, QUICK_MINILM, Encoder

__all__ = ["MINILM", "MINILM_WIDTH", "QUICK_MINILM", "Encoder"]
