from __future__ import annotations

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

Positions = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Growing:
    """An array that is extended along its first axis in amortised constant time."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._buffer = np.empty((0, *shape), dtype)
        self.values: NDArray[Any] = self._buffer

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, more: ArrayLike) -> None:
        more = np.asarray(more, self._buffer.dtype)
        start, end = len(self), len(self) + len(more)
        if end > len(self._buffer):
            self._buffer = np.empty((end + start // 2, *self.values.shape[1:]), more.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = more
        self.values = self._buffer[:end]

    def convert(self, dtype: DTypeLike) -> None:
        self.values = self._buffer = self.values.astype(dtype)


class Spans:
    """Where each row's run of items lies in a flat array."""

    def __init__(self) -> None:
        self._bounds = Growing(np.int64)
        self._bounds.extend([0])

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def extend(self, counts: ArrayLike) -> None:
        self._bounds.extend(self._bounds.values[-1] + np.cumsum(counts))

    def of(self, position: int) -> slice:
        return slice(*self._bounds.values[position : position + 2])

    def gather(self, positions: Positions) -> tuple[Positions, Positions]:
        """The items of these rows, and for each the index of its row in `positions`."""
        starts = self._bounds.values[positions]
        counts = self._bounds.values[positions + 1] - starts
        owners = np.repeat(np.arange(len(positions)), counts)
        return np.arange(len(owners)) + (starts + counts - np.cumsum(counts))[owners], owners


def lengths_of(lists: pa.ListArray) -> Positions:
    offsets = lists.offsets.to_numpy()
    return np.asarray(offsets[1:] - offsets[:-1])


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Sorted. For a few hundred numbers, several times as fast as `np.unique`, which hashes."""
    values = np.sort(values, axis=None)
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


def top(values: NDArray[Any], count: int) -> Positions:
    """The positions of the `count` highest values above -inf, in no particular order."""
    bound = -np.inf
    if len(values) > 64 * count > 0:
        # The best of a sample bound the answer from below, which saves partitioning the rest.
        bound = np.partition(values[:: math.isqrt(len(values) // count)], -count)[-count]
    positions = np.flatnonzero(values >= bound if bound > -np.inf else values > bound)
    if len(positions) > count:
        positions = positions[np.argpartition(values[positions], -count)[-count:]]
    return positions
