from __future__ import annotations

import asyncio
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from pydantic import ConfigDict, PrivateAttr

from stare_memory import InvalidInputError
from stare_memory.adapting import Memory, Naming, Users, described
from stare_memory.records import Mode

from ._documents import document_of, where_of
from ._run import HINT, current_user

_SETTINGS = ("k", "mode", "where", "filter", "task", "as_of", "weights", "rerank", "explain")


class StareRetriever(BaseRetriever):
    """One user's memories as documents. `invoke` takes each setting too, and `user_id`."""

    model_config = ConfigDict(extra="forbid")

    k: int = 4
    mode: Mode = "auto"
    where: Any = None
    """A filter over record fields."""
    filter: Any = None
    """A filter over metadata keys, or a function of a `Document`."""
    task: str | None = None
    as_of: Any = None
    weights: dict[str, float] | None = None
    rerank: bool = False
    explain: bool = False
    """Adds `score`, `similarity`, `why`, `scores` and `kind` to the metadata."""

    _users: Users = PrivateAttr()

    def __init__(
        self,
        memory: Memory,
        k: int = 4,
        *,
        user_id: object = None,
        namespace: Naming | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**{"k": k, **settings})
        self._users = Users(memory, user_id, namespace, hint=HINT)

    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return super().invoke(input, config, **{"user_id": current_user(config), **kwargs})

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return await super().ainvoke(input, config, **{"user_id": current_user(config), **kwargs})

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return self._search(query, **kwargs)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._search, query, **kwargs)

    def _search(
        self, query: str, user_id: object = None, verbose: bool = False, **given: Any
    ) -> list[Document]:
        if unknown := sorted(given.keys() - _SETTINGS):
            raise InvalidInputError(f"Unknown settings {unknown}. Choose from {list(_SETTINGS)}.")
        options = {name: getattr(self, name) for name in _SETTINGS} | given
        explain = options.pop("explain")
        parts = (options.pop("where"), where_of(options.pop("filter")))
        filters = [part for part in parts if part is not None]
        where = {"$and": filters} if filters else None
        hits = self._users.namespace(user_id).recall(query, where=where, **options)
        return [document_of(hit.record, described(hit, explain=explain)) for hit in hits]
