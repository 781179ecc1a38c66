from __future__ import annotations

import numpy as np

from .codes import ByteCodes, SignCodes, products
from .codes import Vectors as Vectors
from .growing import Growing, Mask, Positions, Spans, top

NO_VECTORS: Vectors = np.empty((0, 0), np.float32)

_LARGE = 200_000
_FEWEST_SIGNS = 256
_SHORTLIST_SHARE, _SHORTLIST_PER_RESULT = 0.004, 30


def unit(vectors: Vectors) -> Vectors:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(norms > 0, norms, 1), np.float32)


class VectorIndex:
    """Unit vectors, any number to a row. Small codes are scanned, and the best rescored."""

    def __init__(self) -> None:
        self.width = 0
        self._spans = Spans()
        self._owners = Growing(np.int32)
        self._codes: ByteCodes | SignCodes = ByteCodes(0)
        self._exact = Growing(np.float32, 0)
        self._one_each = True

    @property
    def nbytes(self) -> int:
        return self._codes.nbytes + self._exact.values.nbytes

    @property
    def is_coarse(self) -> bool:
        return isinstance(self._codes, SignCodes)

    def extend(self, counts: Positions, vectors: Vectors) -> None:
        if len(vectors):
            if not self.width:
                self.width = vectors.shape[1]
                self._codes, self._exact = ByteCodes(self.width), Growing(np.float32, self.width)
            self._codes.extend(vectors)
            self._exact.extend(vectors)
            if len(self._exact) - len(vectors) < _LARGE <= len(self._exact):
                self._shrink()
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
        """Each row's best cosine as its codes give it, or -inf if it has no vector."""
        if not self.width:
            return np.full(len(self._spans), -np.inf, np.float32)
        return self._best(self._codes.scan(query), self._owners.values, len(self._spans))

    def nearest(self, query: Vectors, scanned: Vectors, among: Mask, count: int) -> Positions:
        """The best rows of a scan, in no order. Those with no vector are the last to be chosen."""
        ranked = np.where(among, scanned if self._one_each else np.maximum(scanned, -2), -np.inf)
        if not self.is_coarse:
            return top(ranked, count)
        length = max(int(_SHORTLIST_SHARE * len(ranked)), _SHORTLIST_PER_RESULT * count)
        shortlist = top(ranked, length)
        return shortlist[top(np.maximum(self.cosines(query, shortlist), -2), count)]

    def cosines(self, query: Vectors, positions: Positions) -> Vectors:
        """These rows' best cosines, exactly."""
        if not self.width:
            return np.full(len(positions), -np.inf, np.float32)
        items, owners = (positions, positions) if self._one_each else self._spans.gather(positions)
        return self._best(products(self._exact.values[items], query), owners, len(positions))

    def _shrink(self) -> None:
        if self.width >= _FEWEST_SIGNS:
            self._codes = SignCodes(self._exact.values)
            self._codes.extend(self._exact.values)
        self._exact.convert(np.float16)

    def _best(self, cosines: Vectors, owners: Positions, rows: int) -> Vectors:
        if self._one_each:
            return cosines
        best = np.full(rows, -np.inf, np.float32)
        np.maximum.at(best, owners, cosines)
        return best
