from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from stare_memory import Hit, InvalidInputError, Namespace, WrongTypeError
from stare_memory.adapting import Memory, Text, VectorMode, Vectors

from ._documents import Filter, document_of, where_of

Scored = list[tuple[Document, float]]

_SENT_BY_LANGCHAIN = ("batch_size", "current_time")


class StareVectorStore(VectorStore):
    """A vector store that ranks by STARE and retires replaced facts. Scores are cosines."""

    def __init__(
        self,
        memory: Memory,
        embedding: Embeddings | None = None,
        collection: str = "default",
        mode: VectorMode = "memory",
        scope_keys: Iterable[str] | None = None,
    ) -> None:
        self._embedding = embedding
        self._vectors = Vectors(memory, embedding, collection, mode, scope_keys)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        memory: Memory = "memory://",
        **kwargs: Any,
    ) -> Self:
        store = cls(memory, embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings | None:
        return self._embedding

    @property
    def namespace(self) -> Namespace:
        """The records behind it, for `history`, `restore` and the rest of the core API."""
        return self._vectors.namespace

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        ids: Sequence[str | None] | None = None,
        *,
        embeddings: Sequence[Sequence[float]] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        if unknown := sorted(kwargs.keys() - _SENT_BY_LANGCHAIN):
            raise InvalidInputError(f"Unknown options {unknown}. Use metadatas, ids or embeddings.")
        if isinstance(texts, str):
            raise WrongTypeError("texts must be a list of texts, not one str.")
        texts = list(texts)
        columns = {"metadatas": metadatas or None, "ids": ids or None, "embeddings": embeddings}
        rows = zip(
            texts, *(_aligned(*column, len(texts)) for column in columns.items()), strict=True
        )
        return self._vectors.add(
            [
                Text(text, {} if data is None else data, id, vector)
                for text, data, id, vector in rows
            ]
        )

    def add_documents(
        self, documents: Iterable[Document], ids: Sequence[str | None] | None = None, **kwargs: Any
    ) -> list[str]:
        documents = list(documents)
        if strays := [type(item).__name__ for item in documents if not isinstance(item, Document)]:
            raise WrongTypeError(f"Each of documents must be a Document, not {strays[0]}.")
        given = _aligned("ids", ids or None, len(documents))
        return self.add_texts(
            [document.page_content for document in documents],
            [document.metadata for document in documents],
            [doc.id if id is None else id for doc, id in zip(documents, given, strict=True)],
            **kwargs,
        )

    def add_embeddings(
        self,
        text_embeddings: Iterable[tuple[str, Sequence[float]]],
        metadatas: list[dict[str, Any]] | None = None,
        ids: Sequence[str | None] | None = None,
    ) -> list[str]:
        """Add texts with their ready vectors, as FAISS does."""
        pairs = list(text_embeddings)
        vectors = [vector for _, vector in pairs]
        return self.add_texts([text for text, _ in pairs], metadatas, ids, embeddings=vectors)

    async def aadd_embeddings(self, *args: Any, **kwargs: Any) -> list[str]:
        return await asyncio.to_thread(self.add_embeddings, *args, **kwargs)

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return [document_of(record) for record in self.namespace.get_many(ids)]

    def delete(
        self, ids: list[str] | None = None, *, filter: Filter | None = None, **kwargs: Any
    ) -> bool:
        if kwargs:
            raise InvalidInputError(f"delete takes ids and filter, not {sorted(kwargs)}.")
        if ids is None and not filter:
            raise InvalidInputError("delete needs ids or a filter. clear() deletes everything.")
        self._vectors.delete(ids, where_of(filter))
        return True

    def clear(self) -> None:
        self.namespace.clear()

    async def aclear(self) -> None:
        await self.namespace.aclear()

    def similarity_search(
        self, query: str, k: int = 4, filter: Filter | None = None, **kwargs: Any
    ) -> list[Document]:
        return [document_of(hit.record) for hit in self._hits(query, k, filter, **kwargs)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Filter | None = None, **kwargs: Any
    ) -> Scored:
        hits = self._hits(query, k, filter, **kwargs)
        return [(document_of(hit.record), hit.similarity) for hit in hits]

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter | None = None, **kwargs: Any
    ) -> list[Document]:
        return self.similarity_search("", k, filter, vector=embedding, **kwargs)

    def similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter | None = None, **kwargs: Any
    ) -> Scored:
        return self.similarity_search_with_score("", k, filter, vector=embedding, **kwargs)

    def max_marginal_relevance_search(
        self,
        query: str,
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        filter: Filter | None = None,
        **kwargs: Any,
    ) -> list[Document]:
        if not 0 <= lambda_mult <= 1:
            raise InvalidInputError(f"lambda_mult must be in 0..1, not {lambda_mult}.")
        pool = self._vectors.vectors_of(self._hits(query, max(k, fetch_k), filter, **kwargs))
        return [document_of(hit.record) for hit in _varied(pool, k, lambda_mult)]

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        filter: Filter | None = None,
        **kwargs: Any,
    ) -> list[Document]:
        return self.max_marginal_relevance_search(
            "", k, fetch_k, lambda_mult, filter, vector=embedding, **kwargs
        )

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: max(cosine, 0.0)

    def _hits(
        self,
        query: str,
        k: int,
        filter: Filter | None,
        *,
        score_threshold: float | None = None,
        fetch_k: int | None = None,
        **options: Any,
    ) -> list[Hit]:
        """`fetch_k` is accepted for FAISS's callers, and needless: filters apply before top-k."""
        if unknown := sorted(options.keys() - {"vector", "mode", "weights", "as_of", "rerank"}):
            raise InvalidInputError(
                f"Unknown search options {unknown}. "
                "Use filter, score_threshold, mode, weights, as_of or rerank."
            )
        hits = self._vectors.search(query, k, where_of(filter), **options)
        return [hit for hit in hits if score_threshold is None or hit.similarity >= score_threshold]


def _aligned(name: str, values: Sequence[Any] | None, count: int) -> Sequence[Any]:
    if values is None:
        return [None] * count
    if isinstance(values, str | dict):
        raise WrongTypeError(f"{name} must be a list, not {type(values).__name__}.")
    if len(values) != count:
        raise InvalidInputError(f"There are {len(values)} {name} for {count} texts.")
    return values


def _varied(pool: list[tuple[Hit, Any]], k: int, relevance: float) -> list[Hit]:
    """Maximal marginal relevance, starting from the best hit."""
    if not pool or k <= 0:
        return []
    cosines = np.array([hit.similarity for hit, _ in pool])
    vectors = np.array([vector for _, vector in pool])
    chosen, overlap = [0], np.full(len(pool), -np.inf)
    while len(chosen) < min(k, len(pool)):
        overlap = np.maximum(overlap, np.vecdot(vectors, vectors[chosen[-1]]))
        gains = relevance * cosines - (1 - relevance) * overlap
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return [pool[index][0] for index in chosen]
