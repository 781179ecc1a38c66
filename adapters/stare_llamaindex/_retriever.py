from __future__ import annotations

import asyncio
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import MetadataFilters

from stare_memory import Hit, Where
from stare_memory.adapting import Memory, Naming, Users, described
from stare_memory.records import Mode

from ._filters import where_of
from ._nodes import node_of

_FOR_THE_MODEL = ("status", "unconfirmed")


class StareRetriever(BaseRetriever):
    """One user's memories as nodes, in STARE order. Each score is the cosine."""

    def __init__(
        self,
        memory: Memory,
        k: int = 4,
        *,
        user_id: object = None,
        namespace: Naming | None = None,
        similarity_top_k: int | None = None,
        mode: Mode = "auto",
        where: Where | None = None,
        filters: MetadataFilters | None = None,
        task: str | None = None,
        as_of: datetime | None = None,
        weights: Mapping[str, float] | None = None,
        rerank: bool = False,
        explain: bool = False,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self.similarity_top_k = k if similarity_top_k is None else similarity_top_k
        self._explain = explain
        parts = [part for part in (where, where_of(filters)) if part is not None]
        self._recall = partial(
            Users(memory, user_id, namespace).namespace().recall,
            mode=mode,
            where={"$and": parts} if parts else None,
            task=task,
            as_of=as_of,
            weights=weights,
            rerank=rerank,
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._recall(query_bundle.query_str, self.similarity_top_k)
        return [self._scored(hit) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

    def _scored(self, hit: Hit) -> NodeWithScore:
        node, notes = node_of(hit.record), described(hit, explain=self._explain)
        node.metadata |= notes
        node.excluded_embed_metadata_keys += notes
        node.excluded_llm_metadata_keys += [key for key in notes if key not in _FOR_THE_MODEL]
        return NodeWithScore(node=node, score=hit.similarity)
