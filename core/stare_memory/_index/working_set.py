from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache
from numpy.typing import NDArray

from ..backends._protocol import SCHEMA
from ..models import MINILM_WIDTH
from ..records import Record
from .columns import Columns
from .common_ground import CommonGround
from .entry import GONE, RECEIPT, RECORD, Entry, decode
from .graph import Entities, Episodes, References
from .growing import Growing, Positions, lengths_of
from .postings import Postings
from .vectors import VectorIndex

_INDEXED_APART = ["terms", "vectors", "claim_vectors"]
_OVERHEAD_BYTES, _OVERHEAD_PER_ROW = 40_000, 500


class WorkingSet:
    """One log in memory. Each row keeps its position; a later row for its id makes it dead.

    Not thread-safe, even for reading, because indexes catch up when they are asked for.
    """

    def __init__(self) -> None:
        self.columns = Columns()
        self.alive = Growing(bool)
        self.replaces = Growing(np.int32)
        self.position_of: dict[str, int] = {}
        self.receipts: set[str] = set()
        self.vectors = VectorIndex()
        self.claim_vectors = VectorIndex()
        self.postings = Postings()
        self.next_arrival = 0
        self.generation = 0
        self._episodes, self._entities, self._references = Episodes(), Entities(), References()
        self._common_ground = CommonGround()
        self._decoded: LRUCache[int, dict[str, Any]] = LRUCache(2048)
        self._metadata: dict[int, Any] = {}

    @property
    def count(self) -> int:
        return self.columns.count

    @property
    def garbage(self) -> int:
        return self.count - len(self.position_of) - len(self.receipts)

    @property
    def nbytes(self) -> int:
        indexes = self.columns.nbytes + self.vectors.nbytes + self.claim_vectors.nbytes
        return indexes + _OVERHEAD_BYTES + _OVERHEAD_PER_ROW * self.count

    @property
    def episodes(self) -> Episodes:
        self._episodes.catch_up(self)
        return self._episodes

    @property
    def entities(self) -> Entities:
        self._entities.catch_up(self)
        return self._entities

    @property
    def references(self) -> References:
        self._references.catch_up(self)
        return self._references

    @property
    def common_ground(self) -> CommonGround:
        self._common_ground.catch_up(self)
        return self._common_ground

    def admitted_since(self, start: int) -> Iterator[tuple[Positions, int]]:
        """For a running count: rows that came, with 1, and that went, with -1; none pending."""
        replaced, status = self.replaces.values[start:], self.columns.coded("status")
        for rows, change in ((np.arange(start, self.count), 1), (replaced[replaced >= 0], -1)):
            if len(rows):
                yield rows[~status.equals("pending", rows)], change

    def apply(self, table: pa.Table) -> None:
        for rows in table.combine_chunks().to_batches():
            self._track_ids(rows)
            width = pc.max(rows["width"]).as_py() or 1
            _extend(self.vectors, rows["vectors"], width)
            _extend(self.claim_vectors, rows["claim_vectors"], MINILM_WIDTH)
            self.postings.extend(rows["terms"])
            self.next_arrival = max(self.next_arrival, (pc.max(rows["arrival"]).as_py() or 0) + 1)
            self.generation = max(self.generation, pc.max(rows["generation"]).as_py() or 0)
            self.columns.extend(rows.drop_columns(_INDEXED_APART))

    def value(self, position: SupportsInt, name: str) -> Any:
        columns, index = self.columns.locate(int(position))
        return columns[name][index].as_py() if name in columns else None

    def fields(self, position: int) -> dict[str, Any]:
        """A row's record as stored, in a dict that the caller may change."""
        if (fields := self._decoded.get(position)) is None:
            fields = self._decoded[position] = decode(*self.columns.locate(position))
        metadata = json.loads(text) if (text := fields.get("metadata")) else {}
        return fields | {"metadata": metadata, "scores": dict(fields["scores"])}

    def metadata(self, position: int) -> Any:
        """Shared between calls, so not to be changed."""
        if position not in self._metadata:
            self._metadata[position] = json.loads(self.value(position, "metadata") or "{}")
        return self._metadata[position]

    def entry(self, position: int) -> Entry:
        return Entry(
            Record(**self.fields(position)),
            int(self.columns.numbers("arrival")[position]),
            self.generation,
            self.vectors.of(position),
            self.claim_vectors.of(position),
        )

    def in_arrival_order(self, positions: Positions | None = None) -> Positions:
        positions = np.flatnonzero(self.alive.values) if positions is None else positions
        return positions[np.argsort(self.columns.numbers("arrival")[positions], kind="stable")]

    def entries(self) -> Iterator[Entry]:
        return map(self.entry, self.in_arrival_order().tolist())

    def rows(self, positions: Positions) -> pa.Table:
        """As the log holds them, without the cost of making records."""
        table = self.columns.take(positions)
        columns = {name: table[name] for name in table.column_names} | {
            "generation": np.full(len(positions), self.generation),
            "terms": _lists(*self.postings.held_by(positions), len(positions)),
            "vectors": _lists(*self.vectors.gather(positions), len(positions)),
            "claim_vectors": _lists(*self.claim_vectors.gather(positions), len(positions)),
        }
        return pa.Table.from_pydict(columns, SCHEMA)

    def _track_ids(self, rows: pa.RecordBatch) -> None:
        start, types, ids = self.count, rows["row"].to_pylist(), rows["id"].to_pylist()
        replaces = []
        for position, (type, id) in enumerate(zip(types, ids, strict=True), start):
            if type == RECEIPT:
                self.receipts.add(id)
                replaces.append(-1)
            else:
                replaces.append(self.position_of.pop(id, -1))
                if type != GONE:
                    self.position_of[id] = position
        self.alive.extend([type == RECORD for type in types])
        self.replaces.extend(replaces)
        replaced = self.replaces.values[start:]
        self.alive.values[replaced[replaced >= 0]] = False


def _lists(items: NDArray[Any], owners: Positions, count: int) -> pa.ListArray:
    offsets = owners.searchsorted(np.arange(count + 1)) * math.prod(items.shape[1:])
    return pa.ListArray.from_arrays(offsets.astype(np.int32), items.ravel())


def _extend(index: VectorIndex, column: pa.ListArray, width: int) -> None:
    counts = lengths_of(column) // width
    index.extend(counts, column.flatten().to_numpy().reshape(-1, width))
