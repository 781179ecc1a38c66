"""Bulk import and `reembed` on a Ray cluster. Workers compute, and only the caller writes."""

from __future__ import annotations

import asyncio
import itertools
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

import numpy as np

from stare_memory import (
    STORED,
    Config,
    Draft,
    Embedder,
    InvalidInputError,
    MemoryStore,
    Namespace,
    StareError,
    WrongTypeError,
    needs_extra,
)
from stare_memory.embedders import EmbedderChoice

with needs_extra("ray"):
    import ray

Item = str | Mapping[str, Any]
Key = TypeVar("Key")


class RayStore(MemoryStore):
    """A `MemoryStore` that uses the cluster which `ray.init` has connected to.

    The embedder, the plugins and the config are pickled and sent to the workers.
    """

    def __init__(
        self,
        uri: str | os.PathLike[str],
        *,
        embedder: EmbedderChoice = None,
        plugins: Iterable[object] = (),
        config: Config | Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        self._chosen_embedder, self._chosen_plugins = embedder, tuple(plugins)
        super().__init__(
            uri, embedder=embedder, plugins=self._chosen_plugins, config=config, clock=clock
        )

    def bulk_import(
        self, items: Mapping[str | tuple[str, ...], Iterable[Item]], *, batch_size: int = 256
    ) -> Counter[str]:
        """Store each namespace's items in order, a batch to a commit. Counts the outcomes."""
        if not isinstance(items, Mapping) or any(map(_is_not_a_list, items.values())):
            raise WrongTypeError("items must map a namespace's labels to a list of texts or dicts.")
        if not isinstance(batch_size, int) or batch_size < 1:
            raise InvalidInputError(f"batch_size must be a whole number above 0: {batch_size!r}")
        namespaces = [self.namespace(*k if isinstance(k, tuple) else [k]) for k in items]
        workers = _Workers(
            embedder=self._named_embedder(),
            plugins=self._chosen_plugins,
            config=replace(self.config, storage_options={}),
            # One present for all, or the workers' clocks would decide what supersedes what.
            now=self.now(),
        )
        jobs = (
            (namespace, batch)
            for namespace, its_items in zip(namespaces, items.values(), strict=True)
            for batch in _batched(its_items, batch_size)
        )
        outcomes: Counter[str] = Counter()
        try:
            for namespace, drafts in workers.analyse(jobs):
                outcomes.update(write.outcome for write in namespace.remember_many(drafts))
        except StareError as error:
            error.add_note(f"The first {outcomes.total()} items were imported before this batch.")
            raise
        return outcomes

    def reembed(
        self,
        embedder: str | Embedder | None,
        *,
        progress: Callable[[int, int], object] | None = None,
        via: Embedder | None = None,
    ) -> None:
        """Move every namespace to another embedder, with the workers doing the embedding."""
        # The texts are stored ones, which no plugin may prepare a second time.
        bare = Config(disabled_plugins=entry_points(group="stare_memory").names)
        via = via or _Workers(embedder=embedder, plugins=(), config=bare, now=self.now())
        super().reembed(embedder, progress=progress, via=via)
        self._chosen_embedder = embedder

    async def areembed(self, embedder: str | Embedder | None, **options: Any) -> None:
        await asyncio.to_thread(self.reembed, embedder, **options)

    def _named_embedder(self) -> EmbedderChoice:
        if self._chosen_embedder is not STORED:
            return self._chosen_embedder
        # This refuses a store whose embedder is an object, and has no name to load it by.
        self.namespace("ray").analyse([{"text": "?", "kind": "document"}])
        return self.embedder_name


class _Workers:
    """Tasks hold no state, so Ray simply runs again those of a worker that dies."""

    model_name = "on Ray"

    def __init__(self, **settings: Any) -> None:
        if not ray.is_initialized():
            raise StareError("Ray is not running. Call ray.init() first.")
        try:
            self._settings = ray.put(settings)
        except TypeError as error:
            raise InvalidInputError(
                "Ray cannot pickle the embedder, a plugin or the config. "
                "Give a model's name, or load the model on first use."
            ) from error
        self._task = ray.remote(_analyse).options(max_retries=5)
        self._cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))

    def analyse(self, jobs: Iterable[tuple[Key, list[Item]]]) -> Iterator[tuple[Key, list[Draft]]]:
        """Results in the order of the jobs, of which only a few are read ahead."""
        # In a list, so that Ray does not unpickle the settings for every task.
        tasks = ((key, self._task.remote([self._settings], batch)) for key, batch in jobs)
        running = deque(itertools.islice(tasks, 2 * self._cpus))
        while running:
            key, task = running.popleft()
            drafts = _result(task)
            running.extend(itertools.islice(tasks, 1))
            yield key, drafts

    def embed_documents(self, texts: list[str]) -> Any:
        items = ({"id": "passage", "text": text, "kind": "document"} for text in texts)
        jobs = enumerate(_batched(items, max(16, -(-len(texts) // self._cpus))))
        found: list[Any] = [draft.vectors for _, drafts in self.analyse(jobs) for draft in drafts]
        return np.concatenate(found)

    def embed_query(self, text: str) -> Any:
        raise NotImplementedError("Queries are embedded where they are asked.")


def _analyse(settings: list[Any], items: list[Item]) -> list[Draft] | StareError:
    try:
        return _scratch(settings[0]).analyse(items)
    except StareError as error:
        return error


@lru_cache(maxsize=1)
def _scratch(reference: Any) -> Namespace:
    settings = ray.get(reference)
    now = settings.pop("now")
    return MemoryStore("memory://", clock=lambda: now, **settings).namespace("scratch")


def _result(task: Any) -> list[Draft]:
    try:
        result: list[Draft] | StareError = ray.get(task)
    except ray.exceptions.RayError as error:
        raise StareError(f"A Ray task failed: {error}") from error
    if isinstance(result, StareError):
        raise result
    return result


def _batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def _is_not_a_list(items: object) -> bool:
    return isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable)
