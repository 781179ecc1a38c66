"""What a namespace has heard, as hashes that outlive the records."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._engine.transaction import Transaction
from .._index.entry import receipt
from .._write import placing
from ..namespace import Namespace
from ._values import digest

_LISTENING = "listening"


class Ledger:
    """Stored marks, and those staged to go in with the next records."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace, self._space = namespace, namespace._space
        self._catalog_key = f"{_LISTENING}:{self._space.name}"
        self._stored: Container[str] = ()
        self._staged: set[str] = set()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._space.reading() as snapshot:
            self._stored = snapshot.state.receipts
            yield

    def has(self, *mark: object) -> bool:
        key = _key(mark)
        return key in self._staged or key in self._stored

    def count(self, *mark: object) -> int:
        """The last of this mark's serial numbers, which run from 1."""
        low, high = 0, 1
        while self.has(*mark, high):
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.has(*mark, middle) else (low, middle)
        return low

    def add(self, *mark: object) -> None:
        self._staged.add(_key(mark))

    def was_erased(self) -> bool:
        """Erasing destroys the marks, and leaves the catalog's note that there were some."""
        return self._is_noted() and not self.has(_LISTENING)

    def commit(self, items: Sequence[dict[str, Any]]) -> None:
        """Store the records and the staged marks together."""
        drafts = self._namespace.analyse(items)
        if is_first := not self._is_noted():
            self.add(_LISTENING)

        def plan(change: Transaction) -> list[placing.Placed]:
            placer = placing.Placer(self._space, change)
            placed = [placer.place(draft) for draft in drafts]
            change.receipts.update(key for key in self._staged if not change.has_receipt(key))
            return placed

        placing.commit(self._space, plan, placing.embedder_of(drafts))
        if is_first:
            self._space.engine.catalog.put({self._catalog_key: True})

    def _is_noted(self) -> bool:
        return bool(self._space.engine.catalog.get(self._catalog_key)[0])


def _key(mark: tuple[object, ...]) -> str:
    return receipt("once", digest(*mark))
