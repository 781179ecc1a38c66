"""A store that loads no model, and processes that start quickly, for work on storage alone."""

import multiprocessing
import warnings
import zlib
from multiprocessing.context import ForkServerContext
from typing import Any

import numpy as np

from stare_memory import MemoryStore

warnings.filterwarnings("ignore", "lancedb fork support is experimental")


class Words:
    """Embeds a text as a bag of hashed words. Another name gives other vectors."""

    def __init__(self, name: str = "words", width: int = 32) -> None:
        self.model_name = name
        self.width = width

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        words = (f"{self.model_name} {word}".encode() for word in text.split())
        counts = np.bincount([zlib.crc32(word) % self.width for word in words], None, self.width)
        return list(counts.astype(float))


def open_light(uri: Any, *, config: dict[str, Any] | None = None, **options: Any) -> MemoryStore:
    settings = {
        "disabled_plugins": ("reader", "dates", "entities", "judge", "intent"),
        **(config or {}),
    }
    return MemoryStore(uri, config=settings, **{"embedder": Words(), **options})


def processes() -> ForkServerContext:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "stare_memory.backends.folder"])
    return context
