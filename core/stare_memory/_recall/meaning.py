"""How close each record is to a query in meaning."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .._index.growing import Mask, Positions
from .._index.snapshot import Snapshot
from .._index.vectors import Vectors
from ..hooktypes import Floats

_SAMPLE = 2048
_KNEE = 8
# A few records cannot say how cosines spread, so a typical spread stands in for the missing ones.
_TYPICAL_SPREAD, _TYPICAL_WEIGHT = 0.1, 10
# Not all of it, so that asking for the namespace's main subject still finds that subject.
_COMMON_GROUND_REMOVED, _RECORDS_FOR_HALF = 0.85, 15


class Meaning:
    """Products with a vector, and their distance from its average in this namespace."""

    def __init__(self, snapshot: Snapshot, vector: Vectors) -> None:
        self._index, self._vector = snapshot.state.vectors, vector
        self._admitted = snapshot.admitted

    @cached_property
    def rough(self) -> Floats:
        return self._index.scan(self._vector)

    def nearest(self, visible: Mask, count: int) -> Positions:
        return self._index.nearest(self._vector, self.rough, visible, count)

    def cosines(self, positions: Positions, missing: float = np.nan) -> Floats:
        """`missing` stands in for a record with no vector."""
        cosines = self._index.cosines(self._vector, positions).astype(np.float64)
        return np.where(np.isfinite(cosines), np.minimum(np.maximum(cosines, -1), 1), missing)

    def standardised(self, positions: Positions) -> Floats:
        """Zero at position -1, and for a record that has no vector or does not count."""
        mean, spread = self._distribution
        cosines = self._near_enough(positions)
        counts = (positions >= 0) & self._admitted[positions] & np.isfinite(cosines)
        scores = np.where(counts, (cosines - mean) / spread, 0)
        # Each further step says less, above all below average, and must not bury a match in words.
        knee = np.where(scores < 0, -1, _KNEE)
        return np.asarray(knee * np.log1p(scores / knee))

    def _near_enough(self, positions: Positions) -> Floats:
        if not self._index.is_coarse:
            return self.rough[positions]
        return self.cosines(np.maximum(positions, 0).ravel()).reshape(positions.shape)

    @cached_property
    def _distribution(self) -> tuple[float, float]:
        step = 1 + len(self.rough) // _SAMPLE
        sample = self._near_enough(np.arange(0, len(self.rough), step))
        sample = sample[self._admitted[::step] & np.isfinite(sample)]
        if not len(sample):
            return 0, 1
        mean = float(sample.sum()) / len(sample)
        squares = float(np.square(sample - mean).sum()) + _TYPICAL_WEIGHT * _TYPICAL_SPREAD**2
        return mean, math.sqrt(squares / (len(sample) + _TYPICAL_WEIGHT))


def distinctive(snapshot: Snapshot, vector: Vectors) -> Vectors:
    """A query without most of what the namespace's records all share, such as a chat's topic."""
    common = snapshot.state.common_ground
    if not common.total.any():
        return vector
    removed = _COMMON_GROUND_REMOVED * common.count / (common.count + _RECORDS_FOR_HALF)
    along = removed * (common.total @ vector) / (common.total @ common.total)
    return np.asarray(vector - along * common.total, np.float32)
