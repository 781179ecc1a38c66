from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Self

from . import limits
from ._engine import checks
from ._engine.aio import in_thread
from ._engine.embedding import Embedding
from ._engine.engine import CLEARED, NAMESPACE, PURGE, Engine, upkeep
from ._engine.reembedding import Progress, reembed
from ._engine.space import STORE_EMBEDDER, Space
from .config import Config
from .embedders import Embedder, EmbedderChoice
from .errors import InvalidInputError, LimitError
from .models import MINILM, QUICK_MINILM, Encoder
from .namespace import Namespace


class MemoryStore:
    """Namespaces of memories in a folder, `memory://`, `s3://…` or `postgresql://…`.

    It is safe to share between threads, and any number of processes may open the same place.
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
        self._embedder = embedder
        self._embedding = Embedding(embedder)
        self._engine = Engine(uri, plugins, Config.of(config), clock)
        try:
            self._check_models()
            (stored,) = self._engine.catalog.get(STORE_EMBEDDER)
            if stored:
                self._embedding.verify(stored["identity"], embedding=False)
            with upkeep():
                self._engine.purge_due()
        except BaseException:
            self._engine.close()
            raise

    @property
    def config(self) -> Config:
        return self._engine.config

    @property
    def embedder_name(self) -> str:
        (stored,) = self._engine.catalog.get(STORE_EMBEDDER)
        return str(stored["identity"]["name"]) if stored else self._embedding.name

    def now(self) -> datetime:
        """The present, by this store's clock."""
        return self._engine.now()

    def namespace(self, *labels: str) -> Namespace:
        """One user's memory. Several labels nest, as in `namespace("acme", "ann")`."""
        return Namespace(self._space(_checked(labels)))

    def collection(self, *labels: str, embedder: EmbedderChoice = None) -> Namespace:
        """A namespace that no user id reaches, with its own vector width and embedder."""
        embedding = Embedding(self._embedder if embedder is None else embedder)
        return Namespace(Space(self._engine, _checked(labels), lambda: embedding, collection=True))

    def namespaces(self) -> list[tuple[str, ...]]:
        """The labels of every namespace that has been written to and not cleared or erased."""
        return sorted(map(tuple, self._engine.catalog.starting(NAMESPACE).values()))

    def erase(self, *labels: str) -> int:
        """Destroy a namespace and all below it. Returns the number of records removed."""
        known = {_checked(labels), *self.namespaces(), *self._engine.cache.with_working_records()}
        known |= set(map(tuple, self._engine.catalog.starting(CLEARED).values()))
        below = [found for found in known if found[: len(labels)] == labels]
        count = sum(self._space(found).clear(receipts=False) for found in below)
        self._engine.catalog.purge()
        return count

    def purge(self) -> None:
        """Destroy every remaining trace of what was forgotten, now."""
        self._engine.purge([PURGE + name for name in self._engine.catalog.starting(PURGE)])

    def reembed(
        self,
        embedder: str | Embedder | None,
        *,
        progress: Progress | None = None,
        via: Embedder | None = None,
    ) -> None:
        """Move every namespace to another embedder. Interrupted, it loses nothing.

        `via` computes the bulk of the vectors in the embedder's place, as on a cluster.
        """
        embedding = Embedding(embedder)
        bulk = embedding if via is None else Embedding(via)

        def switch() -> None:
            self._embedder, self._embedding = embedder, embedding

        spaces = [self._space(labels) for labels in self.namespaces()]
        reembed(self._engine, spaces, embedding, bulk, switch, progress)

    def plugins(self) -> dict[str, list[str]]:
        """Each loaded plugin's name and hooks, in the order in which they run."""
        return self._engine.plugins.describe()

    def models(self, *, required: bool = False) -> list[Encoder]:
        """The local models of the core and the plugins: all, or those that defaults use."""
        answers = self._engine.plugins.answers("stare_models", required=required)
        return [MINILM, QUICK_MINILM, *(model for models in answers for model in models)]

    def close(self) -> None:
        try:
            if self._engine.is_open:
                with upkeep():
                    self._engine.purge_due()
        finally:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _space(self, labels: tuple[str, ...]) -> Space:
        return Space(self._engine, labels, lambda: self._embedding)

    def _check_models(self) -> None:
        from huggingface_hub.constants import HF_HUB_OFFLINE

        if HF_HUB_OFFLINE and self.config.require_models:
            for model in self.models(required=True):
                model.install()

    anamespaces = in_thread(namespaces)
    aerase = in_thread(erase)
    apurge = in_thread(purge)
    areembed = in_thread(reembed)
    aclose = in_thread(close)


def _checked(labels: tuple[str, ...]) -> tuple[str, ...]:
    if not labels:
        raise InvalidInputError("A namespace needs at least one label.")
    if len(labels) > limits.LABELS:
        raise LimitError(
            f"A namespace has {len(labels)} labels, over the limit of {limits.LABELS}."
        )
    return tuple(checks.name("A label", label) for label in labels)
