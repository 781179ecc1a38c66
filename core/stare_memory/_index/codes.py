"""Small copies of unit vectors, which a query can be scanned against quickly."""

from __future__ import annotations

import numkong
import numpy as np
from numpy.typing import NDArray

from .growing import Growing, Mask

Vectors = NDArray[np.float32]

_ROWS_IN_CACHE = 2**15


def products(rows: NDArray[np.generic], query: NDArray[np.generic]) -> Vectors:
    """Not a matrix product: its threads would spin against the embedder's."""
    found = numkong.dot(rows, query.astype(rows.dtype)[None]) if len(rows) else ()
    return np.asarray(found).astype(np.float32).ravel()


class ByteCodes:
    """A byte for each dimension. Cosines are right to within about 0.002."""

    def __init__(self, width: int) -> None:
        self._codes, self._steps = Growing(np.int8, width), Growing(np.float32)

    @property
    def nbytes(self) -> int:
        return self._codes.values.nbytes

    def extend(self, vectors: Vectors) -> None:
        codes, steps = self._quantized(vectors)
        self._codes.extend(codes)
        self._steps.extend(steps)

    def scan(self, query: Vectors) -> Vectors:
        codes, step = self._quantized(query[None])
        cosines = products(self._codes.values, codes[0])
        cosines *= self._steps.values
        cosines *= step
        return cosines

    @staticmethod
    def _quantized(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
        steps = np.abs(vectors).max(axis=1, initial=1e-9) / 127
        return np.rint(vectors / steps[:, None]).astype(np.int8), steps


class SignCodes:
    """A bit for each dimension. Cosines are only good for choosing a shortlist."""

    def __init__(self, sample: Vectors) -> None:
        # Some embedders put every vector on the same side of most axes.
        self._centre = sample.mean(axis=0, dtype=np.float32)
        self._planes = [Growing(np.uint64) for _ in _words(sample[:1] > 0)]

    @property
    def nbytes(self) -> int:
        return sum(plane.values.nbytes for plane in self._planes)

    def extend(self, vectors: Vectors) -> None:
        for plane, words in zip(self._planes, _words(vectors > self._centre), strict=True):
            plane.extend(words)

    def scan(self, query: Vectors) -> Vectors:
        """Compares signs only where the query is furthest from the centre, and so surest."""
        offsets = query - self._centre
        is_sure = np.abs(offsets) >= np.median(np.abs(offsets))
        words = _words(np.stack([offsets > 0, is_sure]))
        differing = np.zeros(len(self._planes[0]), np.uint16)
        for start in range(0, len(differing), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            for plane, (signs, sure) in zip(self._planes, words, strict=True):
                differing[rows] += np.bitwise_count((plane.values[rows] ^ signs) & sure)
        cosines = differing * np.float32(-2 / is_sure.sum())
        cosines += 1
        return np.asarray(cosines)


def _words(bits: Mask) -> NDArray[np.uint64]:
    """A row for each 64 columns of these bits."""
    packed = np.packbits(bits, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64).T
