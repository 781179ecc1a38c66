"""What `embedder=` takes."""

from __future__ import annotations

import enum
from typing import Any, Final, Protocol, runtime_checkable

DEFAULT_MODEL = "all-MiniLM-L6-v2"


@runtime_checkable
class Embedder(Protocol):
    def embed_documents(self, texts: list[str]) -> Any: ...

    def embed_query(self, text: str) -> Any: ...


class _Stored(enum.Enum):
    STORED = enum.auto()


STORED: Final = _Stored.STORED
"""Use whichever named model the store was made with, or the default for a new store."""

EmbedderChoice = str | Embedder | _Stored | None
