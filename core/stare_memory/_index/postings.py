from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .growing import Growing, Positions, Spans, lengths_of

_LOW_HALF = 0xFFFFFFFF


class Matches(NamedTuple):
    """One item for each row that holds a term: the term's index, the row, and how often."""

    terms: Positions
    positions: Positions
    counts: NDArray[np.uint16]


class _Segment(NamedTuple):
    keys: NDArray[np.uint64]
    """Sorted; a term in the high half and a position in the low half."""
    counts: NDArray[np.uint16]


class Postings:
    """An inverted index in segments that merge as they grow, so that a write never rebuilds it."""

    def __init__(self) -> None:
        self.lengths = Growing(np.float32)
        self._terms, self._spans = Growing(np.uint32), Spans()
        self._segments = [_Segment(np.empty(0, np.uint64), np.empty(0, np.uint16))]

    def extend(self, terms: pa.ListArray) -> None:
        lengths = lengths_of(terms)
        positions = np.arange(len(self.lengths), len(self.lengths) + len(terms), dtype=np.uint64)
        flat = terms.flatten().to_numpy()
        self._terms.extend(flat)
        self._spans.extend(lengths)
        keys = flat.astype(np.uint64) << 32 | np.repeat(positions, lengths)
        keys, counts = np.unique(keys, return_counts=True)
        newest = _Segment(keys, np.minimum(counts, 2**16 - 1).astype(np.uint16))
        while self._segments and _should_merge(self._segments[-1], newest):
            older = self._segments.pop()
            keys = np.concatenate([older.keys, newest.keys])
            order = np.argsort(keys, kind="stable")
            newest = _Segment(keys[order], np.concatenate([older.counts, newest.counts])[order])
        self._segments.append(newest)
        self.lengths.extend(lengths)

    def held_by(self, positions: Positions) -> tuple[NDArray[np.uint32], Positions]:
        """These rows' terms, and for each the index of its row in `positions`."""
        items, owners = self._spans.gather(positions)
        return self._terms.values[items], owners

    def of(self, terms: Sequence[int]) -> Matches:
        bounds = np.array([(t << 32, t << 32 | _LOW_HALF) for t in terms] or [(0, 0)], np.uint64)
        runs = [
            (index, part.keys[start:end], part.counts[start:end])
            for part in self._segments
            for index, (start, end) in enumerate(part.keys.searchsorted(bounds).tolist())
            if start < end or not index
        ]
        indexes, keys, counts = zip(*runs, strict=True)
        positions = (np.concatenate(keys) & _LOW_HALF).view(np.int64)
        return Matches(np.repeat(indexes, list(map(len, keys))), positions, np.concatenate(counts))


def _should_merge(older: _Segment, newer: _Segment) -> bool:
    return len(older.keys) <= min(max(8 * len(newer.keys), 512), 2**22)
