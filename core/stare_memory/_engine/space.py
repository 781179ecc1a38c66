from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from .._index.entry import Entry
from .._index.snapshot import Snapshot
from .._index.vectors import Vectors
from .._index.working_set import WorkingSet
from ..errors import EmbedderMismatchError
from .embedding import Embedding
from .engine import PURGE, Engine
from .log import Log, batched
from .transaction import Transaction

Result = TypeVar("Result")

NAMESPACE, STORE_EMBEDDER = "namespace:", "embedder"
OWN_VECTORS = "own_vectors"

_GARBAGE_ALLOWED = 512


class Space:
    """One namespace's log, tied to the store's catalog and embedder."""

    def __init__(
        self,
        engine: Engine,
        labels: tuple[str, ...],
        embedding: Callable[[], Embedding],
        *,
        collection: bool = False,
    ) -> None:
        self.engine = engine
        self.labels = labels
        self.name = hashlib.sha256(json.dumps([collection, labels]).encode()).hexdigest()[:32]
        self._embedding = embedding
        self._key = f"collection:{self.name}" if collection else NAMESPACE + self.name
        self._embedder_key = f"{STORE_EMBEDDER}:{self.name}" if collection else STORE_EMBEDDER

    def embedding(self) -> Embedding:
        """The embedder, checked against the stored vectors."""
        embedding = self._embedding()
        (stored,) = self.engine.catalog.get(self._embedder_key)
        if stored:
            embedding.verify(stored["identity"])
        return embedding

    def generation(self) -> int:
        (stored,) = self.engine.catalog.get(self._embedder_key)
        return int(stored["generation"]) if stored else 0

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        log = self.engine.log(self.name)
        with log.reading() as state:
            yield Snapshot(state, self.engine.config, self.engine.now())
        self.engine.keep_warm(log, self.labels)

    def write(
        self,
        plan: Callable[[Transaction], Result],
        *,
        embedded_by: str | None = None,
    ) -> Result:
        with self.writing(plan, embedded_by=embedded_by) as (result, _):
            return result

    @contextmanager
    def writing(
        self, plan: Callable[[Transaction], Result], *, embedded_by: str | None = None
    ) -> Iterator[tuple[Result, Snapshot]]:
        """Commit what `plan` stages. `embedded_by` names the embedder of any new vectors."""
        log, now = self.engine.log(self.name), self.engine.now()

        def planned(change: Transaction) -> Result:
            result = plan(change)
            if change:
                self._check_widths(change)
                self._register(change, embedded_by)
            return result

        with log.turn():
            self.refresh_vectors()
            with log.committed(planned) as (result, state):
                yield result, Snapshot(state, self.engine.config, now)
                swollen = state.garbage > max(_GARBAGE_ALLOWED, len(state.position_of))
        self.engine.keep_warm(log, self.labels)
        self.engine.upkeep(log if swollen else None)

    def clear(self, *, receipts: bool) -> int:
        log = self.engine.log(self.name)
        with log.turn():
            count = log.rewrite(lambda _: (), receipts=receipts)
            keys = [self._key] if not (receipts and self._has_receipts(log)) else []
            if self._embedder_key != STORE_EMBEDDER:
                keys.append(self._embedder_key)
            self.engine.catalog.remove(keys)
        self.engine.keep_warm(log, self.labels)
        return count

    def refresh_vectors(self, ready: dict[tuple[str, str], Vectors] | None = None) -> None:
        """Bring the vectors to the store's embedder, if a `reembed` has not reached them yet."""
        log, generation, known = self.engine.log(self.name), self.generation(), ready or {}

        def reembedded(state: WorkingSet) -> Iterator[Entry]:
            embedding = self.embedding()
            for batch in batched(state.entries(), 256):
                embed_missing(embedding, batch, known)
                for entry in batch:
                    flags = tuple(flag for flag in entry.record.flags if flag != OWN_VECTORS)
                    vectors = known.get((entry.id, entry.record.text), entry.vectors)
                    yield replace(
                        entry.changed(flags=flags), vectors=vectors, generation=generation
                    )

        if generation and _is_behind(log, generation):
            with log.turn():
                if _is_behind(log, generation):
                    log.rewrite(reembedded, receipts=True)

    def _has_receipts(self, log: Log) -> bool:
        with log.reading() as state:
            return bool(state.receipts)

    def _check_widths(self, change: Transaction) -> None:
        widths = [e.vectors.shape[1] for e in change.entries.values() if len(e.vectors)]
        for width in set(widths):
            check_width(width, change.state.vectors.width or widths[0])

    def _register(self, change: Transaction, embedded_by: str | None) -> None:
        """Runs before the commit, so that the catalog never misses a namespace or a purge."""
        catalog, entries = self.engine.catalog, change.entries.values()
        if not (change.gone or change.receipts) and all(
            entry.record.drawer == "working" and entry.id not in change.state.position_of
            for entry in entries
        ):
            return
        listed, embedder, purge = catalog.get(self._key, self._embedder_key, PURGE + self.name)
        missing: dict[str, Any] = {} if listed else {self._key: self.labels}
        if embedded_by and not embedder:
            missing[self._embedder_key] = {
                "identity": self._embedding().identity(),
                "generation": 0,
            }
        if missing:
            catalog.put(missing)
        if embedded_by and (current := self.embedding().name) != embedded_by:
            raise EmbedderMismatchError(
                f"These texts were embedded by {embedded_by}, and the store uses {current}."
            )
        if change.destroys and not purge:
            due_at = self.engine.now() + self.engine.config.purge_after
            catalog.put({PURGE + self.name: True}, due_at=due_at)


def embed_missing(
    embedding: Embedding, entries: Sequence[Entry], known: dict[tuple[str, str], Vectors]
) -> None:
    records = [e.record for e in entries if len(e.vectors) and (e.id, e.record.text) not in known]
    known.update(zip(((r.id, r.text) for r in records), embedding.memories(records), strict=True))


def check_width(width: int, stored: int) -> None:
    if stored and width != stored:
        raise EmbedderMismatchError(
            f"This namespace holds vectors of width {stored}, and this one has width {width}. "
            "Use the embedder that made them, or move to another with reembed()."
        )


def _is_behind(log: Log, generation: int) -> bool:
    with log.reading() as state:
        return state.generation < generation and state.vectors.width > 0
