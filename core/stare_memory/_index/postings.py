from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .growing import Growing, Positions


class _Segment(NamedTuple):
    keys: NDArray[np.uint64]
    """Sorted; a term in the high half and a position in the low half."""
    counts: NDArray[np.uint16]


class Postings:
    """An inverted index in segments that merge as they grow, so that a write never rebuilds it."""

    def __init__(self) -> None:
        self.lengths = Growing(np.float32)
        self._segments: list[_Segment] = []

    def extend(self, terms: pa.ListArray) -> None:
        lengths = pc.list_value_length(terms).fill_null(0).to_numpy()
        positions = np.arange(len(self.lengths), len(self.lengths) + len(terms), dtype=np.uint64)
        keys = terms.flatten().to_numpy().astype(np.uint64) << 32 | np.repeat(positions, lengths)
        keys, counts = np.unique(keys, return_counts=True)
        newest = _Segment(keys, np.minimum(counts, 2**16 - 1).astype(np.uint16))
        while self._segments and _should_merge(self._segments[-1], newest):
            older = self._segments.pop()
            keys = np.concatenate([older.keys, newest.keys])
            order = np.argsort(keys, kind="stable")
            newest = _Segment(keys[order], np.concatenate([older.counts, newest.counts])[order])
        self._segments.append(newest)
        self.lengths.extend(lengths)

    def of(self, term: int) -> tuple[Positions, NDArray[np.uint16]]:
        """The rows that hold a term, ascending, and how often each does."""
        bounds = np.array([term << 32, term << 32 | 0xFFFFFFFF], np.uint64)
        found = [(part, slice(*part.keys.searchsorted(bounds))) for part in self._segments]
        keys = np.concatenate([part.keys[span] for part, span in found])
        counts = np.concatenate([part.counts[span] for part, span in found])
        return (keys & 0xFFFFFFFF).view(np.int64), counts


def _should_merge(older: _Segment, newer: _Segment) -> bool:
    return len(older.keys) <= min(max(8 * len(newer.keys), 512), 2**22)
