from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Literal

import numpy as np

from .._index.entry import Entry, fingerprint, peers_key, slot_key
from .._index.growing import Mask
from .._index.vectors import VectorIndex, Vectors
from .._index.working_set import WorkingSet
from ..errors import NotFoundError
from ..records import Record

_KEYS: dict[str, Callable[[Record], int]] = {"fingerprint": fingerprint, "slot": slot_key}
_NEAREST = 64


class Transaction:
    """Staged changes over a working set. Its reads see them; nobody else does until the commit."""

    def __init__(self, state: WorkingSet, lock: AbstractContextManager[object]) -> None:
        self.state = state
        self.lock = lock
        self.entries: dict[str, Entry] = {}
        self.gone: set[str] = set()
        self.receipts: set[str] = set()
        self.destroys = False
        """Whether the commit leaves behind something that a purge must remove."""
        self._arrivals = state.next_arrival
        self._keyed: defaultdict[int, list[str]] = defaultdict(list)
        self._claims: defaultdict[int, tuple[list[str], VectorIndex]] = defaultdict(
            lambda: ([], VectorIndex())
        )

    def __bool__(self) -> bool:
        return bool(self.entries or self.gone or self.receipts)

    def get(self, id: str) -> Entry | None:
        if id in self.entries or id in self.gone:
            return self.entries.get(id)
        with self.lock:
            position = self.state.position_of.get(id)
            return None if position is None else self.state.entry(position)

    def __getitem__(self, id: str) -> Entry:
        if (entry := self.get(id)) is None:
            raise NotFoundError.of(id)
        return entry

    def has_receipt(self, key: str) -> bool:
        return key in self.receipts or key in self.state.receipts

    def next_arrival(self) -> int:
        self._arrivals += 1
        return self._arrivals - 1

    def add(self, entry: Entry) -> None:
        """Stage a record with a new text."""
        self.update(entry)
        for key in filter(None, (key_of(entry.record) for key_of in _KEYS.values())):
            self._keyed[key].append(entry.id)
        if entry.record.claims:
            ids, index = self._claims[peers_key(entry.record)]
            ids.append(entry.id)
            index.extend(np.array([len(entry.claim_vectors)]), entry.claim_vectors)

    def update(self, entry: Entry) -> None:
        self.gone.discard(entry.id)
        self.entries[entry.id] = entry

    def delete(self, id: str) -> None:
        self.entries.pop(id, None)
        self.gone.add(id)
        self.destroys = True

    def sharing(self, column: Literal["fingerprint", "slot"], record: Record) -> list[Entry]:
        """The other records with this one's key, in order of arrival."""
        if not (key := _KEYS[column](record)):
            return []
        with self.lock:
            matches = (self.state.columns.numbers(column) == key) & self.state.alive.values
            ids = [self.state.value(position, "id") for position in np.flatnonzero(matches)]
        entries = filter(None, map(self.get, {*ids, *self._keyed.get(key, ())} - {record.id}))
        same = (entry for entry in entries if _KEYS[column](entry.record) == key)
        return sorted(same, key=lambda entry: entry.arrival)

    def judged_by(self, id: str) -> list[Entry]:
        """The stored records with a decision that names this id."""
        with self.lock:
            ids = sorted(self.state.references.judged_by.get(id, ()))
        return list(filter(None, map(self.get, ids)))

    def nearest_claims(self, entry: Entry, vector: Vectors) -> Iterator[Entry]:
        """Records whose claims may be compared with this one's, nearest first."""
        key, state = peers_key(entry.record), self.state
        ids, staged = self._claims[key]
        nearest = [
            (cosine, ids[p]) for cosine, p in _nearest(staged, vector, np.ones(len(ids), bool))
        ]
        with self.lock:
            peers = (state.columns.numbers("peers") == key) & state.alive.values
            peers &= ~(state.columns.times("valid_until") <= entry.last_said.timestamp())
            stored = _nearest(state.claim_vectors, vector, peers)
            nearest += [(cosine, state.value(p, "id")) for cosine, p in stored]
        for id in dict.fromkeys(id for _, id in sorted(nearest, reverse=True)):
            other = self.get(id)
            if other and id != entry.id and peers_key(other.record) == key:
                yield other


def _nearest(index: VectorIndex, vector: Vectors, among: Mask) -> Iterator[tuple[float, int]]:
    positions = index.nearest(vector, index.scan(vector), among, _NEAREST)
    return zip(index.cosines(vector, positions).tolist(), positions.tolist(), strict=True)
