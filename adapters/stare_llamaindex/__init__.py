"""stare-memory for LlamaIndex."""

from stare_memory import needs_extra

with needs_extra("llamaindex"):
    from ._memory import StareMemory, StareMemoryBlock
    from ._retriever import StareRetriever
    from ._vector_store import StareVectorStore

__all__ = ["StareMemory", "StareMemoryBlock", "StareRetriever", "StareVectorStore"]
