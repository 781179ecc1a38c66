from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from llama_index.core.indices.query.embedding_utils import get_top_k_mmr_embeddings
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)
from pydantic import PrivateAttr

from stare_memory import Hit, InvalidInputError, Namespace, Record, Where
from stare_memory.adapting import Memory, VectorMode, Vectors

from ._filters import where_of
from ._nodes import node_of, text_of

Scored = list[tuple[Record, float]]

_RECALL_OPTIONS = ("weights", "as_of", "rerank")
_POOL_FACTOR, _SMALLEST_POOL = 4, 50


class StareVectorStore(BasePydanticVectorStore):
    """A vector store that ranks by STARE and retires replaced facts. Scores are cosines."""

    stores_text: bool = True

    _vectors: Vectors = PrivateAttr()

    def __init__(
        self,
        memory: Memory,
        collection: str = "default",
        mode: VectorMode = "memory",
        scope_keys: Iterable[str] | None = None,
    ) -> None:
        super().__init__(stores_text=True)
        self._vectors = Vectors(memory, None, collection, mode, scope_keys)

    @classmethod
    def class_name(cls) -> str:
        return "StareVectorStore"

    @property
    def client(self) -> Namespace:
        """The records behind it, for `history`, `restore` and the rest of the core API."""
        return self._vectors.namespace

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return self._vectors.add([text_of(node) for node in nodes])

    def get_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        return [node_of(record) for record in self._vectors.find(node_ids, where_of(filters))]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        self._vectors.delete(None, {"source": {"$eq": ref_doc_id, "$exists": True}})

    def delete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        self._vectors.delete(node_ids, where_of(filters))

    def clear(self) -> None:
        self.client.clear()

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        scored = self._scored(query, kwargs)
        return VectorStoreQueryResult(
            nodes=[node_of(record) for record, _ in scored],
            similarities=[score for _, score in scored],
            ids=[record.id for record, _ in scored],
        )

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return await asyncio.to_thread(self.add, nodes, **kwargs)

    async def aget_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        return await asyncio.to_thread(self.get_nodes, node_ids, filters)

    async def adelete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        await asyncio.to_thread(self.delete, ref_doc_id)

    async def adelete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        await asyncio.to_thread(self.delete_nodes, node_ids, filters)

    async def aclear(self) -> None:
        await self.client.aclear()

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        return await asyncio.to_thread(self.query, query, **kwargs)

    def _scored(self, query: VectorStoreQuery, kwargs: dict[str, Any]) -> Scored:
        if query.query_embedding is None and not (query.query_str or "").strip():
            # Some callers query by filter alone.
            where = _where(query)
            return [(r, 0.0) for r in self.client.list(where, limit=query.similarity_top_k)]
        match query.mode:
            case VectorStoreQueryMode.DEFAULT:
                options = {name: kwargs[name] for name in _RECALL_OPTIONS if name in kwargs}
                hits = self._hits(query, query.similarity_top_k, **options)
                return [(hit.record, hit.similarity) for hit in hits]
            case VectorStoreQueryMode.TEXT_SEARCH | VectorStoreQueryMode.SPARSE:
                hits = self._by_words(query, query.sparse_top_k or query.similarity_top_k)
                return [(hit.record, hit.score) for hit in hits]
            case VectorStoreQueryMode.HYBRID:
                return self._hybrid(query)
            case VectorStoreQueryMode.MMR:
                return self._varied(query, kwargs)
        raise InvalidInputError(
            f"The query mode {getattr(query.mode, 'value', query.mode)!r} is not supported. "
            "Use default, mmr, hybrid, text_search or sparse."
        )

    def _hits(self, query: VectorStoreQuery, k: int, **options: Any) -> list[Hit]:
        text, vector = query.query_str or "", query.query_embedding
        return self._vectors.search(text, k, _where(query), vector=vector, **options)

    def _by_words(self, query: VectorStoreQuery, k: int) -> list[Hit]:
        if not (query.query_str or "").strip():
            raise InvalidInputError("A search by words needs query_str.")
        return self._hits(query, k, mode="keyword")

    def _hybrid(self, query: VectorStoreQuery) -> Scored:
        """`alpha` parts cosine, and the rest the word score as a share of the best."""
        alpha = 0.5 if query.alpha is None else query.alpha
        if not 0 <= alpha <= 1:
            raise InvalidInputError(f"alpha must be in 0..1, not {alpha}.")
        k = query.hybrid_top_k or query.similarity_top_k
        by_words = self._by_words(query, query.sparse_top_k or _pool(k)) if alpha < 1 else []
        by_meaning = self._hits(query, _pool(k), mode="similarity") if alpha > 0 else []
        words = {hit.record.id: hit.score / by_words[0].score for hit in by_words}
        hits = {hit.record.id: hit for hit in [*by_words, *by_meaning]}
        scored = [
            (hit.record, alpha * hit.similarity + (1 - alpha) * words.get(id, 0))
            for id, hit in hits.items()
        ]
        return sorted(scored, key=lambda pair: -pair[1])[:k]

    def _varied(self, query: VectorStoreQuery, kwargs: dict[str, Any]) -> Scored:
        if query.query_embedding is None:
            raise InvalidInputError("The mmr mode needs query_embedding.")
        k = query.similarity_top_k
        factor = kwargs.get("mmr_prefetch_factor")
        size = kwargs.get("mmr_prefetch_k") or (int(k * factor) if factor else _pool(k))
        pool = self._vectors.vectors_of(self._hits(query, max(k, size), mode="similarity"))
        scores, places = get_top_k_mmr_embeddings(
            query.query_embedding,
            [vector for _, vector in pool],
            similarity_top_k=k,
            mmr_threshold=kwargs.get("mmr_threshold", query.mmr_threshold),
        )
        return [(pool[i][0].record, float(s)) for i, s in zip(places, scores, strict=True)][:k]


def _pool(k: int) -> int:
    return max(_POOL_FACTOR * k, _SMALLEST_POOL)


def _where(query: VectorStoreQuery) -> Where | None:
    parts = [where_of(query.filters)]
    # `as_retriever()` sends an empty list of node ids to mean all of them.
    if query.node_ids:
        parts.append({"id": {"$in": query.node_ids}})
    if query.doc_ids:
        parts.append({"source": {"$in": query.doc_ids}})
    given = [part for part in parts if part]
    return {"$and": given} if given else None
