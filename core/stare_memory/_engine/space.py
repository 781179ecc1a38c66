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
from .engine import CLEARED, NAMESPACE, PURGE, Engine, upkeep
from .log import Log, batched
from .transaction import Transaction

Result = TypeVar("Result")

STORE_EMBEDDER = "embedder"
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
        self._is_collection = collection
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
        with self._log() as log, log.reading() as state:
            yield Snapshot(state, self.engine.config, self.engine.now())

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
        now, relies_on_catalog = self.engine.now(), False

        def planned(change: Transaction) -> tuple[Result, Transaction]:
            nonlocal relies_on_catalog
            result = plan(change)
            _check_widths(change)
            _stamp(change, generation)
            if log.stores(change):
                self._register(change, embedded_by)
                was_empty = len(change.state.position_of) == len(log.working)
                relies_on_catalog = was_empty or change.destroys
            return result, change

        with self._log() as log, log.turn():
            generation = self.refresh_vectors()
            with log.committed(planned) as ((result, change), state):
                yield result, Snapshot(state, self.engine.config, now)
                swollen = state.garbage > max(_GARBAGE_ALLOWED, len(state.position_of))
            with upkeep():
                if relies_on_catalog:
                    # Again, since a `clear` or `purge` may have retracted the keys meanwhile.
                    self._enlist(change, embedded_by)
                if swollen:
                    log.compact()
        with upkeep():
            self.engine.purge_due()

    def clear(self, *, receipts: bool) -> int:
        catalog, purge, cleared = self.engine.catalog, PURGE + self.name, CLEARED + self.name

        def was_written_to() -> bool:
            with log.reading() as state:
                return state.count > len(state.receipts)

        with self._log() as log, log.turn():
            with log.reading() as state:
                is_stored = state.count > len(log.working)
                keeps_receipts = receipts and bool(state.receipts)
            # If this is cut short, upkeep finishes it; and `erase` must still find the receipts.
            if is_stored:
                catalog.put({purge: True}, due_at=self.engine.now())
            if keeps_receipts and not self._is_collection:
                catalog.put({cleared: self.labels})
            count = log.rewrite(lambda _: (), receipts=receipts)
            own = self._embedder_key if self._is_collection else NAMESPACE + self.name
            keys = [own, purge] if keeps_receipts else [own, purge, cleared]
            catalog.retract(keys, unless=was_written_to)
        return count

    def refresh_vectors(self, ready: dict[tuple[str, str], Vectors] | None = None) -> int:
        """Bring the vectors to the store's embedder, if a `reembed` has not reached them yet."""
        generation, known = self.generation(), ready or {}

        def reembedded(state: WorkingSet) -> Iterator[Entry]:
            embedding = self.embedding()
            for batch in batched(state.entries(), 256):
                embed_missing(embedding, batch, known)
                for entry in batch:
                    if len(entry.vectors):
                        flags = tuple(flag for flag in entry.record.flags if flag != OWN_VECTORS)
                        vectors = known[entry.id, entry.record.text]
                        entry = replace(entry.changed(flags=flags), vectors=vectors)
                    yield replace(entry, generation=generation)

        if generation:
            with self._log() as log:
                if _is_behind(log, generation):
                    with log.turn():
                        if _is_behind(log, generation):
                            log.rewrite(reembedded, receipts=True)
        return generation

    @contextmanager
    def _log(self) -> Iterator[Log]:
        log = self.engine.log(self.name)
        try:
            yield log
        finally:
            self.engine.cache.keep(log, self.labels)

    def _register(self, change: Transaction, embedded_by: str | None) -> None:
        """Runs before the commit, so that the catalog never misses a namespace or a purge."""
        embedder = self._enlist(change, embedded_by)
        if embedded_by:
            embedding = self._embedding()
            embedding.verify(embedder["identity"])
            if embedding.name != embedded_by:
                raise EmbedderMismatchError(
                    f"These texts were embedded by {embedded_by}, "
                    f"and the store uses {embedding.name}."
                )

    def _enlist(self, change: Transaction, embedded_by: str | None) -> Any:
        """Put what a change needs in the catalog, and return the embedder's entry there."""
        catalog, key, purge_key = self.engine.catalog, NAMESPACE + self.name, PURGE + self.name
        listed, embedder, purge = catalog.get(key, self._embedder_key, purge_key)
        missing: dict[str, Any] = {} if listed or self._is_collection else {key: self.labels}
        if embedded_by and not embedder:
            identity = self._embedding().identity()
            missing[self._embedder_key] = {"identity": identity, "generation": 0}
        if missing:
            embedder = catalog.put(missing).get(self._embedder_key, embedder)
        if change.destroys and not purge:
            due_at = self.engine.now() + self.engine.config.purge_after
            catalog.put({purge_key: True}, due_at=due_at)
        return embedder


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


def _check_widths(change: Transaction) -> None:
    widths = [e.vectors.shape[1] for e in change.entries.values() if len(e.vectors)]
    for width in set(widths):
        check_width(width, change.state.vectors.width or widths[0])


def _stamp(change: Transaction, generation: int) -> None:
    """With the generation that the log was brought to: a later one would hide that it is behind."""
    for entry in [entry for entry in change.entries.values() if entry.generation != generation]:
        change.update(replace(entry, generation=generation))


def _is_behind(log: Log, generation: int) -> bool:
    with log.reading() as state:
        return state.generation < generation and state.vectors.width > 0
