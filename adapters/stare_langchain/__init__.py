"""stare-memory for LangChain and LangGraph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stare_memory import needs_extra

with needs_extra("langchain"):
    from ._retriever import StareRetriever
    from ._tools import memory_tools
    from ._vector_store import StareVectorStore

if TYPE_CHECKING:
    from ._middleware import StareMiddleware
    from ._store import StareStore

__all__ = ["StareMiddleware", "StareRetriever", "StareStore", "StareVectorStore", "memory_tools"]

# These need langchain or langgraph, and the others only langchain-core.
_ON_DEMAND = {"StareMiddleware": "._middleware", "StareStore": "._store"}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("langchain"):
        return getattr(import_module(_ON_DEMAND[name], __name__), name)
