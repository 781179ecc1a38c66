from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
    get_text_at_path,
    validate_op_namespace,
)
from langgraph.store.base import Item as GraphItem

from stare_memory import EmbedderError, InvalidInputError, WrongTypeError
from stare_memory.adapting import Item, Items, Memory, plain

from ._matching import fields_test, path_matches

Embedded = dict[str, Any]


class StareStore(BaseStore):
    """LangGraph's key-value store, kept on disk. Only the same key replaces an item."""

    supports_ttl = True

    def __init__(
        self, memory: Memory, index: IndexConfig | None = None, ttl: TTLConfig | None = None
    ) -> None:
        self.index_config, self.ttl_config = index, ttl
        self.embeddings = ensure_embeddings(index.get("embed")) if index else None
        self._items = Items(memory, "langgraph")
        self._swept_at = self._items.now()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        texts, queries = self._to_embed(ops)
        vectors, asked = [], []
        if model := self.embeddings:
            vectors = model.embed_documents(texts) if texts else []
            asked = [model.embed_query(query) for query in queries]
        return self._run(ops, _paired(texts, vectors), _paired(queries, asked))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        texts, queries = self._to_embed(ops)
        vectors, asked = [], []
        if model := self.embeddings:
            vectors = await model.aembed_documents(texts) if texts else []
            asked = await asyncio.gather(*map(model.aembed_query, queries))
        return await asyncio.to_thread(
            self._run, ops, _paired(texts, vectors), _paired(queries, asked)
        )

    def sweep_ttl(self) -> int:
        """Delete the expired items, which reads already omit. Returns how many."""
        self._swept_at = self._items.now()
        return self._items.sweep()

    async def asweep_ttl(self) -> int:
        return await asyncio.to_thread(self.sweep_ttl)

    def _to_embed(self, ops: list[Op]) -> tuple[list[str], list[str]]:
        for op in ops:
            _check(op)
        if not self.embeddings:
            return [], []
        texts = (text for op in _last_puts(ops) for text in self._texts(op))
        queries = (op.query for op in ops if isinstance(op, SearchOp) and op.query)
        return list(dict.fromkeys(texts)), list(dict.fromkeys(queries))

    def _texts(self, op: PutOp) -> list[str]:
        if not self.index_config or op.value is None or op.index is False:
            return []
        paths = (self.index_config.get("fields") or ["$"]) if op.index is None else op.index
        value = plain(op.value)
        return [text for path in paths for text in get_text_at_path(value, path)]

    def _run(self, ops: list[Op], vectors: Embedded, queries: Embedded) -> list[Result]:
        """Reads see the state before the batch, as in `InMemoryStore`."""
        used: list[Item] = []
        results = [self._read(op, queries, used) for op in ops]
        self._items.refresh(used)
        puts = _last_puts(ops)
        self._items.write(
            [
                Item(op.namespace, op.key, op.value, op.ttl, [vectors[t] for t in self._texts(op)])
                for op in puts
                if op.value is not None
            ],
            [(op.namespace, op.key) for op in puts if op.value is None],
        )
        minutes = (self.ttl_config or {}).get("sweep_interval_minutes")
        if minutes and self._items.now() >= self._swept_at + timedelta(minutes=minutes):
            self.sweep_ttl()
        return results

    def _read(self, op: Op, queries: Embedded, used: list[Item]) -> Result:
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if isinstance(op, SearchOp):
            found = self._search(op, queries.get(op.query or ""))
            used += found if op.refresh_ttl else []
            return [SearchItem(**_fields(item), score=item.score) for item in found]
        if isinstance(op, GetOp) and (item := self._items.get(op.namespace, op.key)):
            used += [item] if op.refresh_ttl else []
            return GraphItem(**_fields(item))
        return None

    def _search(self, op: SearchOp, vector: Any) -> list[Item]:
        keep = fields_test(op.filter) if op.filter else None
        if vector is None:
            return self._items.page(op.namespace_prefix, keep, op.limit, op.offset)
        found = self._items.nearest(op.namespace_prefix, keep, vector, op.offset + op.limit)
        scored = [item for item in found if item.score is not None]
        # As in InMemoryStore, the offset skips only scored items, and the others pad the page.
        return [*scored[op.offset :], *found[len(scored) :]][: op.limit]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        paths = (p for p in self._items.paths() if all(path_matches(c, p) for c in conditions))
        return sorted({path[: op.max_depth] for path in paths})[op.offset : op.offset + op.limit]


def _check(op: Op) -> None:
    if not isinstance(op, GetOp | PutOp | SearchOp | ListNamespacesOp):
        raise WrongTypeError(f"Unknown operation: {type(op).__name__}.")
    validate_op_namespace(op)
    if isinstance(op, SearchOp | ListNamespacesOp) and min(op.limit, op.offset) < 0:
        raise InvalidInputError(f"limit and offset cannot be negative: {op.limit}, {op.offset}.")


def _last_puts(ops: list[Op]) -> list[PutOp]:
    puts = {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}
    return list(puts.values())


def _paired(texts: list[str], vectors: Sequence[Any]) -> Embedded:
    if len(vectors) != len(texts):
        raise EmbedderError(f"The embedder returned {len(vectors)} vectors for {len(texts)} texts.")
    return dict(zip(texts, vectors, strict=True))


def _fields(item: Item) -> dict[str, Any]:
    times = {"created_at": item.created_at, "updated_at": item.updated_at}
    return {"namespace": item.path, "key": item.key, "value": item.value, **times}
