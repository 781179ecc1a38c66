from __future__ import annotations

import numkong
import numpy as np
from numpy.typing import NDArray

from .growing import Growing, Positions, Spans

Vectors = NDArray[np.float32]

NO_VECTORS: Vectors = np.empty((0, 0), np.float32)
_HALF_PRECISION_FROM = 100_000


def unit(vectors: Vectors) -> Vectors:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(norms > 0, norms, 1), np.float32)


def _quantized(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    steps = np.abs(vectors).max(axis=1, initial=1e-9) / 127
    return np.rint(vectors / steps[:, None]).astype(np.int8), steps


class VectorIndex:
    """Unit vectors, any number to a row. One-byte codes are scanned, and the best rescored."""

    def __init__(self) -> None:
        self.width = 0
        self._spans = Spans()
        self._owners = Growing(np.int32)
        self._steps = Growing(np.float32)
        self._codes = Growing(np.int8, 0)
        self._exact = Growing(np.float32, 0)
        self._one_each = True

    @property
    def nbytes(self) -> int:
        return self._codes.values.nbytes + self._exact.values.nbytes

    def extend(self, counts: Positions, vectors: Vectors) -> None:
        if len(vectors):
            if not self.width:
                self.width = vectors.shape[1]
                self._codes = Growing(np.int8, self.width)
                self._exact = Growing(np.float32, self.width)
            if len(self._exact) < _HALF_PRECISION_FROM <= len(self._exact) + len(vectors):
                self._exact.convert(np.float16)
            codes, steps = _quantized(vectors)
            self._codes.extend(codes)
            self._steps.extend(steps)
            self._exact.extend(vectors)
            self._owners.extend(np.repeat(np.arange(len(counts)) + len(self._spans), counts))
        self._one_each &= bool((counts == 1).all())
        self._spans.extend(counts)

    def of(self, position: int) -> Vectors:
        return self._exact.values[self._spans.of(position)].astype(np.float32)

    def gather(self, positions: Positions) -> tuple[Vectors, Positions]:
        """These rows' vectors, and for each the index of its row in `positions`."""
        items, owners = self._spans.gather(positions)
        return self._exact.values[items].astype(np.float32, copy=False), owners

    def scan(self, query: Vectors) -> Vectors:
        """Each row's best cosine to within about 0.002, or -inf if it has no vector."""
        if not self.width:
            return np.full(len(self._spans), -np.inf, np.float32)
        codes, step = _quantized(query[None])
        cosines = np.asarray(numkong.dot(self._codes.values, codes)).astype(np.float32).ravel()
        cosines *= self._steps.values
        cosines *= step
        return self._best(cosines, self._owners.values, len(self._spans))

    def cosines(self, query: Vectors, positions: Positions) -> Vectors:
        """These rows' best cosines, exactly."""
        if not self.width:
            return np.full(len(positions), -np.inf, np.float32)
        vectors, owners = self.gather(positions)
        # Not a matrix product: its threads would spin against the embedder's.
        return self._best(np.vecdot(vectors, query), owners, len(positions))

    def _best(self, cosines: Vectors, owners: Positions, rows: int) -> Vectors:
        if self._one_each:
            return cosines
        best = np.full(rows, -np.inf, np.float32)
        np.maximum.at(best, owners, cosines)
        return best
